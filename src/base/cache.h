// Answers kept on disk, by a hash of all that they depend on. Whatever goes wrong is only a miss.
#pragma once

#include "base/text.h"

typedef struct WgCacheKey {
    uint64_t halves[2];
} WgCacheKey; // starts as {0}

void wg_cache_key_add(WgCacheKey *key, const void *bytes, size_t size);
// Adds which build of a program this is: its path, size and time.
void wg_cache_key_add_program(WgCacheKey *key, const char *path);

// Waits while another process holds this key, so that they do not both work out its answer.
int wg_cache_lock(WgCacheKey key);
void wg_cache_unlock(int lock);

// `answer` must be empty, and stays so on a miss.
bool wg_cache_get(WgCacheKey key, WgText *answer);
void wg_cache_put(WgCacheKey key, const WgText *answer);
