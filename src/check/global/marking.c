#include "check/global/marking.h"

#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum { NEAR_PAGES = 128 };

void wg_cell_set_free(WgCellSet *set) {
    wg_bits_free(&set->bits);
    free(set->near);
    set->near = NULL;
}

// ---- Words ----

// Passed by value, so that stores to the set cannot change it.
typedef struct Marker {
    WgBitSet *set, *repeats;
    WgBitPage *near;
    uint32_t shift;
} Marker;

// No address has a page number as high as that of an empty place.
static bool open_near_pages(WgCellSet *set) {
    set->near = malloc(NEAR_PAGES * sizeof *set->near);
    set->bits.failed |= !set->near;
    for (size_t i = 0; set->near && i < NEAR_PAGES; i++)
        set->near[i] = (WgBitPage){UINT64_MAX, NULL};
    return set->near;
}

static __attribute__((noinline)) bool fetch_page(WgBitSet *set, WgBitPage *page, uint64_t number) {
    uint64_t *words = wg_bits_open_page(set, number);
    if (words)
        *page = (WgBitPage){number, words};
    return words;
}

// `bits` are of the word that holds `cell`.
INLINE void mark_word(Marker marker, uint64_t cell, uint64_t bits) {
    uint64_t number = cell >> WG_BIT_PAGE_SHIFT;
    WgBitPage *page = &marker.near[number % NEAR_PAGES];
    if (__builtin_expect(page->number != number, 0) && !fetch_page(marker.set, page, number))
        return;
    uint64_t *word = &page->words[cell / 64 % WG_BIT_PAGE_WORDS];
    if (marker.repeats && *word & bits)
        wg_bits_add_word(marker.repeats, cell / 64, *word & bits);
    *word |= bits;
}

// Whole words, which are mostly clear or need no look.
static void mark_words(Marker marker, uint64_t index, uint64_t end) {
    for (uint64_t count; index < end; index += count) {
        count = WG_MIN(end - index, WG_BIT_PAGE_WORDS - index % WG_BIT_PAGE_WORDS);
        if (count == WG_BIT_PAGE_WORDS && !wg_bits_page(marker.set, index / WG_BIT_PAGE_WORDS)) {
            wg_bits_fill_page(marker.set, index / WG_BIT_PAGE_WORDS);
            continue;
        }
        uint64_t *words = wg_bits_open_page(marker.set, index / WG_BIT_PAGE_WORDS);
        if (!words)
            return;
        words += index % WG_BIT_PAGE_WORDS;
        for (size_t i = 0; marker.repeats && i < count; i++)
            if (words[i])
                wg_bits_add_word(marker.repeats, index + i, words[i]);
        memset(words, UINT8_MAX, count * sizeof *words);
    }
}

INLINE void mark_bytes(Marker marker, uint64_t start, uint64_t bytes) {
    uint64_t first = start >> marker.shift, last = (start + bytes - 1) >> marker.shift;
    uint64_t head = UINT64_MAX << first % 64, tail = UINT64_MAX >> (63 - last % 64);
    if (first / 64 == last / 64) {
        mark_word(marker, first, head & tail);
        return;
    }
    mark_word(marker, first, head);
    mark_words(marker, first / 64 + 1, last / 64);
    mark_word(marker, last, tail);
}

// ---- Runs ----

// How a layout comes again: within a cluster, and from one to the next.
typedef struct Lattice {
    WgRepetition inner, outer;
} Lattice;

static inline uint64_t magnitude(int64_t stride) {
    return stride < 0 ? -(uint64_t)stride : (uint64_t)stride;
}

// Whether the repetitions of a run leave no gap, and need not be told apart.
static inline bool joins(WgRepetition repetition, uint64_t bytes, bool seeks_repeats) {
    uint64_t distance = magnitude(repetition.stride);
    return repetition.count > 1 && (distance == bytes || (distance < bytes && !seeks_repeats));
}

static inline void join_up(WgByteRun *run, WgRepetition *repetition, bool seeks_repeats) {
    if (!joins(*repetition, run->end - run->start, seeks_repeats))
        return;
    *(repetition->stride < 0 ? &run->start : &run->end) +=
        (uint64_t)repetition->stride * (repetition->count - 1);
    repetition->count = 1;
}

INLINE void mark_run(Marker marker, uint64_t start, uint64_t bytes, Lattice lattice) {
    WgByteRun run = {start, start + bytes};
    join_up(&run, &lattice.inner, marker.repeats);
    join_up(&run, &lattice.outer, marker.repeats);
    join_up(&run, &lattice.inner, marker.repeats); // as when a grid strides over an array
    for (uint64_t i = 0; i < lattice.inner.count; i++)
        for (uint64_t j = 0; j < lattice.outer.count; j++)
            mark_bytes(marker,
                       run.start + i * (uint64_t)lattice.inner.stride + j * (uint64_t)lattice.outer.stride,
                       run.end - run.start);
}

static void mark_runs(Marker marker, uint64_t address, const WgLaneLayout *layout, Lattice lattice) {
    const uint32_t *runs = wg_layout_runs(layout);
    for (size_t i = 0; i < layout->run_count; i++)
        mark_run(marker, address + runs[2 * i], runs[2 * i + 1], lattice);
}

// Threads of one instruction race on all that it touches.
static void mark_collisions(Marker marker, uint64_t address, const WgLaneLayout *layout, Lattice lattice) {
    WgCellSet repeats = {.bits = *marker.repeats};
    if (open_near_pages(&repeats))
        mark_runs((Marker){&repeats.bits, NULL, repeats.near, marker.shift}, address, layout, lattice);
    *marker.repeats = repeats.bits;
    free(repeats.near);
}

INLINE void mark_patches(Marker marker, uint64_t address, const WgLaneLayout *layout, Lattice lattice) {
    const WgCellPatch *patches = wg_layout_patches(layout), *end = patches + layout->patch_count;
    for (uint64_t j = 0; j < lattice.outer.count; j++) {
        for (uint64_t i = 0; i < lattice.inner.count; i++) {
            uint64_t start =
                (address + i * (uint64_t)lattice.inner.stride + j * (uint64_t)lattice.outer.stride) >>
                marker.shift;
            for (const WgCellPatch *patch = patches; patch < end; patch++) {
                uint64_t cell = start + patch->first,
                         beyond = (uint64_t)patch->cells >> 1 >> (63 - cell % 64);
                mark_word(marker, cell, (uint64_t)patch->cells << cell % 64);
                if (beyond)
                    mark_word(marker, cell + 64, beyond);
            }
        }
    }
}

// ---- Scattered layouts ----

// Addresses that follow the data may still be neighbours.
static bool is_one_run(const WgLaneLayout *layout) {
    if (layout->extent != (uint64_t)layout->threads * layout->bytes)
        return false;
    const uint32_t *offsets = wg_layout_offsets(layout);
    uint32_t differing = 0;
    for (uint32_t i = 0; i < layout->threads; i++)
        differing |= offsets[i] ^ i * layout->bytes;
    return !differing;
}

// The commonest: one cell for each thread.
INLINE void mark_single_cells(Marker marker, uint64_t address, const WgLaneLayout *layout) {
    const uint32_t *offsets = wg_layout_offsets(layout), *end = offsets + layout->threads;
#pragma GCC unroll 2
    for (; offsets < end; offsets++) {
        uint64_t cell = (address + *offsets) >> marker.shift;
        mark_word(marker, cell, UINT64_C(1) << cell % 64);
    }
}

// The same within one page, where nothing seeks repeats. Neighbouring threads mostly share a word, and would
// wait for each other's stores, so this goes by bytes.
static void mark_cells_in_page(Marker marker, uint64_t address, const WgLaneLayout *layout) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first byte has its low bits");
    static const uint8_t bits[8] = {1, 2, 4, 8, 16, 32, 64, 128};
    uint64_t number = address >> marker.shift >> WG_BIT_PAGE_SHIFT;
    uint8_t *bytes = (uint8_t *)wg_bits_open_page(marker.set, number);
    uint32_t start = (uint32_t)(address - (number << WG_BIT_PAGE_SHIFT << marker.shift));
    const uint32_t *offsets = wg_layout_offsets(layout), *end = offsets + (bytes ? layout->threads : 0);
#pragma GCC unroll 2
    for (; offsets < end; offsets++) {
        uint32_t cell = (start + *offsets) >> marker.shift;
        bytes[cell / 8] |= bits[cell % 8];
    }
}

static void mark_threads(Marker marker, uint64_t address, const WgLaneLayout *layout, Lattice lattice) {
    const uint32_t *offsets = wg_layout_offsets(layout);
    for (uint32_t i = 0; i < layout->threads; i++)
        mark_run(marker, address + offsets[i], layout->bytes, lattice);
}

// ---- Series ----

INLINE void mark_scattered(Marker marker, uint64_t address, const WgLaneLayout *layout, Lattice lattice) {
    uint32_t cell_bytes = 1u << marker.shift;
    if (is_one_run(layout))
        mark_run(marker, address, layout->extent, lattice);
    else if (lattice.inner.count > 1 || lattice.outer.count > 1 || address % cell_bytes ||
             layout->bytes != cell_bytes)
        mark_threads(marker, address, layout, lattice);
    else if (marker.repeats ||
             (address ^ (address + layout->extent - 1)) >> marker.shift >> WG_BIT_PAGE_SHIFT)
        mark_single_cells(marker, address, layout);
    else
        mark_cells_in_page(marker, address, layout);
}

INLINE void mark_layout(Marker marker, uint64_t address, const WgLaneLayout *layout, Lattice lattice) {
    if (!layout->run_count) {
        mark_scattered(marker, address, layout, lattice);
        return;
    }
    bool is_aligned =
        (address | (uint64_t)lattice.inner.stride | (uint64_t)lattice.outer.stride) % (1u << marker.shift) ==
        0;
    // Runs that join up are a few long ones.
    uint32_t first_run = wg_layout_runs(layout)[1];
    if (layout->patch_count && is_aligned && !joins(lattice.inner, first_run, false) &&
        !joins(lattice.outer, first_run, false))
        mark_patches(marker, address, layout, lattice);
    else
        mark_runs(marker, address, layout, lattice);
    if (marker.repeats && layout->collides)
        mark_collisions(marker, address, layout, lattice);
}

void wg_mark_series(WgCellSet *set, uint32_t shift, const WgSeries *series, WgRepetition clusters,
                    WgBitSet *repeats) {
    if (!set->near && !open_near_pages(set))
        return;
    Lattice lattice = {{series->stride, series->count}, clusters};
    // A thread does not race with itself, but its asynchronous writes do, and so do two clusters.
    if (!series->stride)
        lattice.inner.count = WG_MIN(series->count, series->site->race.async ? 2u : 1u);
    if (!clusters.stride)
        lattice.outer.count = WG_MIN(clusters.count, repeats ? 2u : 1u);
    // Most are reads, whose loops are shorter with no test for repeats.
    if (repeats)
        mark_layout((Marker){&set->bits, repeats, set->near, shift}, series->address, series->layout,
                    lattice);
    else
        mark_layout((Marker){&set->bits, NULL, set->near, shift}, series->address, series->layout, lattice);
}
