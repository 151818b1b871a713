#include "cli/destination.h"

#include "base/file.h"
#include "base/tools.h"
#include "cli/commands.h"

#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { START_BYTES = 1024 };

// Both patterns are globs. `start` matches how Warpgrind's own files begin.
static const struct {
    const char *option, *extension, *names, *start;
} formats[] = {
    [WG_FORMAT_JSON] = {"--json", ".json", "*.json", "{\"format\":[0-9]*,\"version\":*\"arch\":*"},
    [WG_FORMAT_HTML] = {"--html", ".html", "*.@(html|htm)", "<!DOCTYPE html>*<title>Warpgrind *"},
    [WG_FORMAT_SARIF] = {"--sarif", ".sarif", "*.sarif?(.json)", "{*sarif-2.1.0*\"name\": \"Warpgrind\"*"},
    [WG_FORMAT_ANSWER] = {"--json", ".json", "*.json", "{*\"arch\":\"sm_*\",\"family\":*"},
    [WG_FORMAT_SVG] = {"--svg", ".svg", "*.svg", "<svg *role=\"img\">?<style>text{font:14px *"},
    [WG_FORMAT_CALIBRATION] = {"--output", ".tsv", "*.tsv", "# warpgrind *against the rule for *"},
    [WG_FORMAT_BUFFER] = {"--save", ".npy or .bin", "*.@(npy|bin|raw|dat)", "\x93NUMPY*"},
};

static bool is_named(const char *path, const char *names) {
    return !fnmatch(names, path, FNM_EXTMATCH | FNM_CASEFOLD);
}

// Gives 0 or an errno value. Files are written beside their path and renamed, so the folder decides. Only
// trying tells: permissions say nothing of /proc, or to root.
static int try_creating(const char *path) {
    char *probe;
    if (!*path || asprintf(&probe, "%s.XXXXXX.draft", path) < 0)
        return *path ? ENOMEM : ENOENT;
    int descriptor = mkstemps(probe, strlen(".draft")), cause = descriptor < 0 ? errno : 0;
    if (descriptor >= 0) {
        close(descriptor);
        unlink(probe);
    }
    free(probe);
    return cause;
}

// Bare bytes have no signature. They are told from text by their control characters.
static bool may_be_bare_bytes(const char *start, size_t size) {
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)start[i] < '\t')
            return true;
    return false;
}

// Why a file that is not empty must stay, or NULL.
static const char *reason_to_keep(WgFileFormat format, const char *path) {
    char start[START_BYTES + 1] = "";
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(start, 1, START_BYTES, file) : 0;
    if (file)
        fclose(file);
    if (!strncmp(start, ELFMAG, SELFMAG))
        return "looks like a program";
    if (is_named(path, formats[format].names) || !fnmatch(formats[format].start, start, 0) ||
        (format == WG_FORMAT_BUFFER && may_be_bare_bytes(start, size)))
        return NULL;
    return fnmatch(formats[WG_FORMAT_JSON].start, start, 0) ? "holds something else"
                                                            : "looks like a saved run";
}

// Without links or dots, also for a file that does not exist yet.
static WgPath resolve(const char *path) {
    WgPath resolved, folder;
    if (realpath(path, resolved.text))
        return resolved;
    const char *slash = strrchr(path, '/');
    snprintf(folder.text, sizeof folder.text, "%s", path);
    size_t length = realpath(dirname(folder.text), resolved.text) ? strlen(resolved.text) : 0;
    snprintf(resolved.text + length, sizeof resolved.text - length, "%s%s", length ? "/" : "",
             length && slash ? slash + 1 : path);
    return resolved;
}

static bool cannot_write(const char *path, int cause, WgError *error) {
    return WG_FAIL(error, "cannot write %s: %s", path, strerror(cause));
}

bool wg_destination_check(WgFileFormat format, const char *path, WgError *error) {
    struct stat status;
    bool exists = !stat(path, &status);
    if (exists && S_ISDIR(status.st_mode))
        return cannot_write(path, EISDIR, error);
    if (exists && wg_file_descriptor(path) >= 0)
        return true;
    if (exists && !S_ISREG(status.st_mode))
        return !access(path, W_OK) || cannot_write(path, errno, error);

    WgPath target = resolve(path); // a link's own name says nothing of what would be lost
    const char *reason = exists && status.st_size ? reason_to_keep(format, target.text) : NULL;
    if (is_named(target.text, "*.@(cu|cuh|ptx|c|cc|cpp|cxx|h|hpp|py)"))
        reason = "looks like a source";
    if (reason)
        return WG_FAIL(error,
                       "%s takes the file to write, and %s %s; name a new file, or one that ends in %s",
                       formats[format].option, path, reason, formats[format].extension);
    int cause = exists && access(path, W_OK) ? errno : try_creating(exists ? target.text : path);
    return !cause || cannot_write(path, cause, error);
}

const char *wg_accept_path(WgFileFormat format, const char *path) {
    WgError error;
    if (!wg_destination_check(format, path, &error))
        exit(wg_command_fail("%s", error.message));
    return path;
}

bool wg_destinations_clash(const char *path, const char *other) {
    return path && other && strcmp(path, "/dev/null") != 0 &&
           !strcmp(resolve(path).text, resolve(other).text);
}
