// Collects changes, applies them and writes them to disk.
#include "advice/edit/patch.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool comes_after(const WgSourceChange *a, const WgSourceChange *b) {
    if (a->source != b->source)
        return strcmp(a->source->path, b->source->path) > 0;
    return a->start != b->start ? a->start > b->start : a->end > b->end;
}

static void add_change(WgPatch *patch, WgSourceChange change) {
    size_t at = 0;
    for (size_t i = 0; i < patch->changes.count; i++) {
        const WgSourceChange *other = &patch->changes.items[i];
        bool same_file = other->source == change.source;
        if (same_file && other->start == change.start && other->end == change.end &&
            strcmp(other->text, change.text) == 0)
            return;
        patch->overlaps |= same_file && other->start < change.end && change.start < other->end;
        at += !comes_after(other, &change);
    }
    change.text = wg_arena_strdup(&patch->arena, change.text);
    if (!change.text || !WG_PUSH(&patch->changes, change)) {
        patch->failed = true;
        return;
    }
    memmove(&patch->changes.items[at + 1], &patch->changes.items[at],
            (patch->changes.count - at - 1) * sizeof change);
    patch->changes.items[at] = change;
}

void wg_patch_replace(WgPatch *patch, WgSourceSpot start, WgSourceSpot end, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        patch->failed = true;
        return;
    }
    add_change(patch, (WgSourceChange){start.source, start.offset, end.offset, text});
    free(text);
}

void wg_patch_add(WgPatch *patch, const WgPatch *other) {
    for (size_t i = 0; i < other->changes.count; i++)
        add_change(patch, other->changes.items[i]);
    patch->failed |= other->failed;
}

void wg_patch_free(WgPatch *patch) {
    free(patch->changes.items);
    wg_arena_free(&patch->arena);
    *patch = (WgPatch){0};
}

bool wg_patch_touches(const WgPatch *patch, const WgSource *source) {
    for (size_t i = 0; i < patch->changes.count; i++)
        if (patch->changes.items[i].source == source)
            return true;
    return false;
}

void wg_patch_apply(const WgPatch *patch, const WgSource *source, WgText *text) {
    uint32_t copied = 0;
    for (size_t i = 0; i < patch->changes.count; i++) {
        const WgSourceChange *change = &patch->changes.items[i];
        if (change->source != source)
            continue;
        wg_text_append(text, source->text + copied, change->start - copied);
        wg_text_add(text, change->text);
        copied = change->end;
    }
    wg_text_append(text, source->text + copied, source->size - copied);
}

static int64_t count_lines(const char *text, size_t size) {
    int64_t lines = 0;
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n';
    return lines;
}

uint32_t wg_patch_old_line(const WgPatch *patch, const WgSource *source, uint32_t new_line) {
    int64_t line = new_line;
    for (size_t i = 0; i < patch->changes.count; i++) {
        const WgSourceChange *change = &patch->changes.items[i];
        if (change->source != source)
            continue;
        int64_t first = wg_spot_line((WgSourceSpot){source, change->start});
        int64_t added = count_lines(change->text, strlen(change->text)) -
                        count_lines(source->text + change->start, change->end - change->start);
        if (line > first)
            line = line - added > first ? line - added : first;
    }
    return line;
}

static bool may_replace(const WgSource *source, WgError *error) {
    WgText now = {0};
    bool same =
        wg_file_read(source->path, SIZE_MAX, &now, error) &&
        ((now.count == source->size && memcmp(wg_text_string(&now), source->text, source->size) == 0) ||
         WG_FAIL(error, "%s has changed since it was read; nothing was written", source->path));
    wg_text_free(&now);
    return same && (access(source->path, W_OK) == 0 ||
                    WG_FAIL(error, "cannot write %s: %s", source->path, strerror(errno)));
}

// The room is taken first, so that a full disk leaves the old text.
static bool overwrite(const char *path, const struct stat *old, const char *text, size_t size,
                      WgError *error) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return WG_FAIL(error, "cannot write %s: %s", path, strerror(errno));
    int cause = size ? posix_fallocate(descriptor, 0, (off_t)size) : 0;
    for (size_t done = 0; !cause && done < size;) {
        ssize_t written = write(descriptor, text + done, size - done);
        cause = written < 0 && errno != EINTR ? errno : 0;
        done += written > 0 ? written : 0;
    }
    if ((ftruncate(descriptor, cause ? old->st_size : (off_t)size) || fsync(descriptor)) && !cause)
        cause = errno;
    close(descriptor);
    return !cause || WG_FAIL(error, "cannot write %s: %s", path, strerror(cause));
}

// A new file would be ours, and would have only one name.
static bool update(const char *path, const char *text, size_t size, WgError *error) {
    struct stat old;
    if (stat(path, &old))
        return WG_FAIL(error, "cannot write %s: %s", path, strerror(errno));
    if (old.st_nlink > 1 || old.st_uid != geteuid() || old.st_gid != getegid())
        return overwrite(path, &old, text, size, error);
    // A folder may give new files a group of its own.
    return wg_file_replace(path, text, size, error) &&
           (!chown(path, (uid_t)-1, old.st_gid) || errno == EPERM ||
            WG_FAIL(error, "cannot keep the group of %s: %s", path, strerror(errno)));
}

static bool replace(const WgPatch *patch, const WgSource *source, WgError *error) {
    WgText text = {0};
    wg_patch_apply(patch, source, &text);
    bool done = text.failed ? wg_out_of_memory(error) : update(source->path, text.items, text.count, error);
    wg_text_free(&text);
    return done;
}

// Half a patch may not compile, or may compute wrongly.
static void restore(const WgPatch *patch, WgSource *const *files, size_t count, WgError *error) {
    for (size_t i = 0; i < count; i++) {
        WgError cause = *error, ignored;
        if (wg_patch_touches(patch, files[i]) &&
            !update(files[i]->path, files[i]->text, files[i]->size, &ignored))
            wg_error_set(error, "%s; %s is patched already and could not be put back", cause.message,
                         files[i]->path);
    }
}

bool wg_patch_write(const WgPatch *patch, const WgSources *sources, WgError *error) {
    WgSource *const *files = sources->files.items;
    for (size_t i = 0; i < sources->files.count; i++)
        if (wg_patch_touches(patch, files[i]) && !may_replace(files[i], error))
            return false;
    for (size_t i = 0; i < sources->files.count; i++) {
        if (wg_patch_touches(patch, files[i]) && !replace(patch, files[i], error)) {
            restore(patch, files, i, error);
            return false;
        }
    }
    return true;
}
