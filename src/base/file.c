#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool wg_file_read(const char *path, size_t limit, WgText *content, WgError *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return WG_FAIL(error, "%s: %s", path, strerror(errno));
    char chunk[1 << 14];
    size_t total = 0, size;
    do {
        size = fread(chunk, 1, sizeof chunk, file);
        wg_text_append(content, chunk, size);
        total += size;
    } while (size == sizeof chunk && total <= limit);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return WG_FAIL(error, "%s: %s", path, strerror(cause));
    if (total > limit)
        return WG_FAIL(error, "%s: larger than the limit of %zu bytes", path, limit);
    return !content->failed || wg_out_of_memory(error);
}

static bool write_all(int descriptor, const char *bytes, size_t size) {
    while (size) {
        ssize_t written = write(descriptor, bytes, size);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
        }
    }
    return true;
}

// These two give 0 or an errno value.
static int write_in_place(const char *path, const void *bytes, size_t size) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    int cause = write_all(descriptor, bytes, size) ? 0 : errno;
    close(descriptor);
    return cause;
}

static int write_and_rename(const char *path, const struct stat *old, const void *bytes, size_t size) {
    char *draft;
    if (asprintf(&draft, "%s.%d.tmp", path, gettid()) < 0)
        return ENOMEM;
    int descriptor = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    bool done = descriptor >= 0 && write_all(descriptor, bytes, size) &&
                (!old || (!fchmod(descriptor, old->st_mode & 07777) && !fsync(descriptor))) &&
                !rename(draft, path);
    int cause = done ? 0 : errno;
    if (descriptor >= 0)
        close(descriptor);
    if (descriptor >= 0 && !done)
        unlink(draft);
    free(draft);
    return cause;
}

int wg_file_descriptor(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (!strcmp(path, "/dev/stdout"))
        return STDOUT_FILENO;
    if (!strcmp(path, "/dev/stderr"))
        return STDERR_FILENO;
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        if (strncmp(path, folders[i], strlen(folders[i])) != 0)
            continue;
        char *end;
        long descriptor = strtol(path + strlen(folders[i]), &end, 10);
        return *end ? -1 : (int)descriptor;
    }
    return -1;
}

bool wg_file_replace(const char *path, const void *bytes, size_t size, WgError *error) {
    struct stat old;
    int cause;
    if (stat(path, &old)) {
        cause = write_and_rename(path, NULL, bytes, size);
    } else if (wg_file_descriptor(path) >= 0 && (S_ISREG(old.st_mode) || S_ISSOCK(old.st_mode))) {
        cause = write_all(wg_file_descriptor(path), bytes, size) ? 0 : errno;
    } else if (!S_ISREG(old.st_mode)) {
        cause = write_in_place(path, bytes, size);
    } else {
        char *target = realpath(path, NULL);
        cause = target ? write_and_rename(target, &old, bytes, size) : errno;
        free(target);
    }
    return !cause || WG_FAIL(error, "cannot write %s: %s", path, strerror(cause));
}
