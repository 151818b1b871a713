// A hash table from byte strings to pointers. It copies its keys; the values stay the caller's.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct WgMapEntry {
    const void *key; // NULL in an empty entry
    size_t key_size;
    uint64_t hash;
    void *value;
} WgMapEntry;

typedef struct WgMap {
    WgMapEntry *entries;
    size_t count, capacity;
    WgArena keys;
} WgMap; // starts as {0}

// NULL when the key is absent.
void *wg_map_get(const WgMap *map, const void *key, size_t key_size);
// Adds or replaces; false when memory runs out.
bool wg_map_put(WgMap *map, const void *key, size_t key_size, void *value);
void wg_map_free(WgMap *map);
