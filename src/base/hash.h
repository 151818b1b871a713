// Hashes for tables, cache keys and fingerprints. Saved reports hold them, so they must never change.
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t wg_hash_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

uint64_t wg_hash_bytes(uint64_t seed, const void *bytes, size_t size);
uint64_t wg_hash_string(uint64_t seed, const char *string);

// The next number of a seeded sequence.
static inline uint64_t wg_random(uint64_t *state) {
    *state += UINT64_C(0x9e3779b97f4a7c15);
    return wg_hash_mix(wg_hash_mix(*state, *state >> 29), 0);
}
