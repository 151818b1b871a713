#include "base/hash.h"

#include <string.h>

uint64_t wg_hash_bytes(uint64_t seed, const void *bytes, size_t size) {
    const unsigned char *next = bytes;
    uint64_t hash = wg_hash_mix(seed, size + 1);
    for (; size >= 8; size -= 8, next += 8) {
        uint64_t word;
        memcpy(&word, next, 8);
        hash = wg_hash_mix(hash, word);
    }
    uint64_t tail = 0;
    for (size_t i = 0; i < size; i++)
        tail |= (uint64_t)next[i] << 8 * i;
    return wg_hash_mix(wg_hash_mix(hash, tail), 0);
}

uint64_t wg_hash_string(uint64_t seed, const char *string) {
    return wg_hash_bytes(seed, string, strlen(string));
}
