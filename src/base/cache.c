// An entry is its answer followed by a checksum of the answer and the key. There is a fixed number of files,
// and a key's hash picks one, so the cache never needs to be cleaned.
#include "base/cache.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/tools.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_COUNT = 1 << 14, ENTRY_LIMIT = 64 << 20 };

void wg_cache_key_add(WgCacheKey *key, const void *bytes, size_t size) {
    key->halves[0] = wg_hash_bytes(key->halves[0], bytes, size);
    key->halves[1] = wg_hash_bytes(~key->halves[1], bytes, size);
}

void wg_cache_key_add_program(WgCacheKey *key, const char *path) {
    struct stat status = {0};
    stat(path, &status);
    const int64_t build[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    wg_cache_key_add(key, path, strlen(path));
    wg_cache_key_add(key, build, sizeof build);
}

static bool path_of(WgCacheKey key, WgPath *path) {
    char name[32];
    snprintf(name, sizeof name, "listings/%04x", (unsigned)(key.halves[0] % FILE_COUNT));
    return wg_cache_path(name, path);
}

static WgCacheKey checksum(WgCacheKey key, const char *answer, size_t size) {
    wg_cache_key_add(&key, answer, size);
    return key;
}

static bool is_whole(WgCacheKey key, const WgText *entry) {
    if (entry->count < sizeof key)
        return false;
    size_t size = entry->count - sizeof key;
    WgCacheKey expected = checksum(key, entry->items, size);
    return !memcmp(entry->items + size, &expected, sizeof expected);
}

bool wg_cache_get(WgCacheKey key, WgText *answer) {
    WgPath path;
    WgError ignored;
    if (!path_of(key, &path) || !wg_file_read(path.text, ENTRY_LIMIT, answer, &ignored) ||
        !is_whole(key, answer)) {
        wg_text_free(answer);
        return false;
    }
    answer->count -= sizeof key;
    answer->items[answer->count] = '\0';
    return true;
}

// Each key has a byte of one empty file.
int wg_cache_lock(WgCacheKey key) {
    WgPath path;
    if (!wg_cache_path("listings.lock", &path))
        return -1;
    wg_make_folders_above(&path);
    int lock = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    struct flock byte = {.l_type = F_WRLCK, .l_start = (off_t)(key.halves[0] % INT32_MAX), .l_len = 1};
    if (lock >= 0)
        fcntl(lock, F_OFD_SETLKW, &byte);
    return lock;
}

// Closing is not enough, since the user's program may have forked meanwhile.
void wg_cache_unlock(int lock) {
    if (lock < 0)
        return;
    fcntl(lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(lock);
}

void wg_cache_put(WgCacheKey key, const WgText *answer) {
    WgPath path;
    WgError ignored;
    WgText entry = {0};
    WgCacheKey sum = checksum(key, wg_text_string(answer), answer->count);
    wg_text_append(&entry, wg_text_string(answer), answer->count);
    wg_text_append(&entry, (const char *)&sum, sizeof sum);
    if (!entry.failed && path_of(key, &path)) {
        wg_make_folders_above(&path);
        wg_file_replace(path.text, entry.items, entry.count, &ignored);
    }
    wg_text_free(&entry);
}
