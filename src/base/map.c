#include "base/map.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

static WgMapEntry *entry_for(const WgMap *map, const void *key, size_t key_size, uint64_t hash) {
    for (size_t i = hash;; i++) {
        WgMapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key ||
            (entry->hash == hash && entry->key_size == key_size && !memcmp(entry->key, key, key_size)))
            return entry;
    }
}

static bool grow(WgMap *map) {
    WgMap grown = *map;
    grown.capacity = map->capacity ? 2 * map->capacity : 16;
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const WgMapEntry *old = &map->entries[i];
        if (old->key)
            *entry_for(&grown, old->key, old->key_size, old->hash) = *old;
    }
    free(map->entries);
    *map = grown;
    return true;
}

void *wg_map_get(const WgMap *map, const void *key, size_t key_size) {
    return map->count ? entry_for(map, key, key_size, wg_hash_bytes(0, key, key_size))->value : NULL;
}

bool wg_map_put(WgMap *map, const void *key, size_t key_size, void *value) {
    if (2 * map->count >= map->capacity && !grow(map))
        return false;
    uint64_t hash = wg_hash_bytes(0, key, key_size);
    WgMapEntry *entry = entry_for(map, key, key_size, hash);
    if (!entry->key) {
        const void *copy = wg_arena_copy(&map->keys, key, key_size, 1);
        if (!copy)
            return false;
        *entry = (WgMapEntry){.key = copy, .key_size = key_size, .hash = hash};
        map->count++;
    }
    entry->value = value;
    return true;
}

void wg_map_free(WgMap *map) {
    free(map->entries);
    wg_arena_free(&map->keys);
    *map = (WgMap){0};
}
