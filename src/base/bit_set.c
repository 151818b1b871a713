#include "base/bit_set.h"

#include "base/bits.h"

#include <stdlib.h>

void wg_bits_free(WgBitSet *set) {
    WG_EACH_BIT_PAGE(page, set)
    free(page->words);
    free(set->slots);
    *set = (WgBitSet){0};
}

static bool grow(WgBitSet *set) {
    WgBitSet larger = {.count = set->count, .capacity = WG_MAX(4, 2 * set->capacity), .failed = set->failed};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    WG_EACH_BIT_PAGE(page, set)
    *wg_bit_slot(&larger, page->number) = *page;
    free(set->slots);
    *set = larger;
    return true;
}

uint64_t *wg_bits_new_page(WgBitSet *set, uint64_t number) {
    uint64_t *words =
        2 * set->count < set->capacity || grow(set) ? calloc(WG_BIT_PAGE_WORDS, sizeof *words) : NULL;
    set->failed |= !words;
    if (words) {
        *wg_bit_slot(set, number) = (WgBitPage){number, words};
        set->count++;
    }
    return words;
}

void wg_bits_unite(WgBitSet *set, const WgBitSet *other) {
    set->failed |= other->failed;
    WG_EACH_BIT_PAGE(page, other) {
        uint64_t *words = wg_bits_open_page(set, page->number);
        for (size_t i = 0; words && i < WG_BIT_PAGE_WORDS; i++)
            words[i] |= page->words[i];
    }
}

uint32_t wg_bit_page_find(const uint64_t *words, uint32_t from, bool value) {
    uint64_t flip = value ? 0 : UINT64_MAX, wanted = UINT64_MAX << from % 64;
    for (uint32_t index = from / 64; index < WG_BIT_PAGE_WORDS; index++, wanted = UINT64_MAX)
        if ((words[index] ^ flip) & wanted)
            return 64 * index + (uint32_t)__builtin_ctzll((words[index] ^ flip) & wanted);
    return 1 << WG_BIT_PAGE_SHIFT;
}

uint32_t wg_bit_page_count(const uint64_t *words) {
    uint32_t count = 0;
    for (size_t i = 0; i < WG_BIT_PAGE_WORDS; i++)
        count += words[i] ? (uint32_t)__builtin_popcountll(words[i]) : 0;
    return count;
}
