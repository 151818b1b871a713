// A set of 64-bit numbers that lie in clumps, as pages of bits that are made on demand.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WG_BIT_PAGE_SHIFT = 16, WG_BIT_PAGE_WORDS = (1 << WG_BIT_PAGE_SHIFT) / 64 };

typedef struct WgBitPage {
    uint64_t number; // of its first member, shifted by WG_BIT_PAGE_SHIFT
    uint64_t *words; // NULL in an empty slot
} WgBitPage;

// When memory runs out, `failed` is set and members are lost.
typedef struct WgBitSet {
    WgBitPage *slots;
    uint64_t *full; // the words of all pages that were filled at once, or NULL
    uint32_t count, capacity;
    bool failed;
} WgBitSet; // starts as {0}

void wg_bits_free(WgBitSet *set);

// Runs the body with `page` at each one, in no order.
#define WG_EACH_BIT_PAGE(page, set)                                                                 \
    for (const WgBitPage *(page) = (set)->slots; (page) && (page) < (set)->slots + (set)->capacity; \
         (page)++)                                                                                  \
        if ((page)->words)

static inline WgBitPage *wg_bit_slot(const WgBitSet *set, uint64_t number) {
    for (uint64_t i = number * UINT64_C(0x9e3779b97f4a7c15) >> 40;; i++) {
        WgBitPage *slot = &set->slots[i & (set->capacity - 1)];
        if (slot->number == number || !slot->words)
            return slot;
    }
}

// NULL where the set has no member.
static inline uint64_t *wg_bits_page(const WgBitSet *set, uint64_t number) {
    return set->count ? wg_bit_slot(set, number)->words : NULL;
}

uint64_t *wg_bits_new_page(WgBitSet *set, uint64_t number);

// NULL when memory runs out.
static inline uint64_t *wg_bits_open_page(WgBitSet *set, uint64_t number) {
    uint64_t *words = wg_bits_page(set, number);
    return words ? words : wg_bits_new_page(set, number);
}

static inline bool wg_bits_have(const WgBitSet *set, uint64_t member) {
    const uint64_t *words = wg_bits_page(set, member >> WG_BIT_PAGE_SHIFT);
    return words && words[member / 64 % WG_BIT_PAGE_WORDS] >> member % 64 & 1;
}

// Adds `bits` to the members from 64 * `index` on. Gives those that were there already.
static inline uint64_t wg_bits_add_word(WgBitSet *set, uint64_t index, uint64_t bits) {
    uint64_t *words = wg_bits_open_page(set, index / WG_BIT_PAGE_WORDS);
    if (!words)
        return 0;
    uint64_t repeated = words[index % WG_BIT_PAGE_WORDS] & bits;
    words[index % WG_BIT_PAGE_WORDS] |= bits;
    return repeated;
}

// Adds all the members of a page. One that had none then takes no memory.
void wg_bits_fill_page(WgBitSet *set, uint64_t number);

void wg_bits_unite(WgBitSet *set, const WgBitSet *other);

// The first index from `from` on, within a page, whose bit is `value`; 1 << WG_BIT_PAGE_SHIFT if there is
// none.
uint32_t wg_bit_page_find(const uint64_t *words, uint32_t from, bool value);
uint32_t wg_bit_page_count(const uint64_t *words);
