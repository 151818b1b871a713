// Small arithmetic that every folder needs.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WG_COUNT(array) (sizeof(array) / sizeof *(array))
#define WG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WG_MAX(a, b) ((a) > (b) ? (a) : (b))

// Runs the body with `index` at each set bit of a 32-bit mask, lowest first.
#define WG_EACH_BIT(index, mask)                                               \
    for (uint32_t index##_left = (mask), (index) = 0;                          \
         index##_left && ((index) = (uint32_t)__builtin_ctz(index##_left), 1); \
         index##_left &= index##_left - 1)

static inline uint64_t wg_align_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) / alignment * alignment;
}

// The lowest `count` bits set, for any count up to 64.
static inline uint64_t wg_low_bits(unsigned count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

// The first bit from `index` on that has this value, or `end`.
static inline uint32_t wg_find_bit(const uint64_t *words, uint32_t index, uint32_t end, bool value) {
    for (; index < end; index = index / 64 * 64 + 64) {
        uint64_t left = (value ? words[index / 64] : ~words[index / 64]) >> index % 64;
        if (left)
            return WG_MIN(index + (uint32_t)__builtin_ctzll(left), end);
    }
    return end;
}

static inline int64_t wg_sign_extend(uint64_t value, unsigned bits) {
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}
