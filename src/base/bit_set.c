#include "base/bit_set.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

void wg_bits_free(WgBitSet *set) {
    WG_EACH_BIT_PAGE(page, set)
    if (page->words != set->full)
        free(page->words);
    free(set->full);
    free(set->slots);
    *set = (WgBitSet){0};
}

static bool grow(WgBitSet *set) {
    WgBitSet larger = {.full = set->full,
                       .count = set->count,
                       .capacity = WG_MAX(4, 2 * set->capacity),
                       .failed = set->failed};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    WG_EACH_BIT_PAGE(page, set)
    *wg_bit_slot(&larger, page->number) = *page;
    free(set->slots);
    *set = larger;
    return true;
}

static bool has_room(WgBitSet *set) {
    return 2 * set->count < set->capacity || grow(set);
}

// `words` is NULL if memory ran out.
static uint64_t *add_page(WgBitSet *set, uint64_t number, uint64_t *words) {
    set->failed |= !words;
    if (words) {
        *wg_bit_slot(set, number) = (WgBitPage){number, words};
        set->count++;
    }
    return words;
}

uint64_t *wg_bits_new_page(WgBitSet *set, uint64_t number) {
    return add_page(set, number, has_room(set) ? calloc(WG_BIT_PAGE_WORDS, sizeof(uint64_t)) : NULL);
}

void wg_bits_fill_page(WgBitSet *set, uint64_t number) {
    uint64_t *words = wg_bits_page(set, number);
    if (!words && set->full) {
        add_page(set, number, has_room(set) ? set->full : NULL);
        return;
    }
    if (!words)
        words = set->full = wg_bits_new_page(set, number);
    if (words)
        memset(words, UINT8_MAX, WG_BIT_PAGE_WORDS * sizeof *words);
}

void wg_bits_unite(WgBitSet *set, const WgBitSet *other) {
    set->failed |= other->failed;
    WG_EACH_BIT_PAGE(page, other) {
        if (page->words == other->full) {
            wg_bits_fill_page(set, page->number);
            continue;
        }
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
