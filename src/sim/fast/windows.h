// Moving words between registers and memory by permutations, for moves.simd.c; see WgWindows. Each function
// takes one, two or four neighbouring words of each thread, and as many narrow registers. It gives false,
// with nothing done, if the span's windows do not serve.
#pragma once

#include "sim/fast/moves.h"
#include "sim/fast/words.h"
#include "sim/machine/memory/store_order.h"

#define INLINE static inline __attribute__((always_inline))

#ifdef __AVX2__

INLINE const WgWindows *wg_windows_of(const WgSpan *span, size_t words) {
    const WgLaneOffsets *lane_offsets = span->lane_offsets;
    return lane_offsets && lane_offsets->bits % (4 * words) == 0 ? lane_offsets->windows : NULL;
}

// It may lie outside the memory, where inactive threads point.
INLINE uint8_t *wg_window_bytes(const uint8_t *memory, int32_t start, size_t vector) {
    return (uint8_t *)((uintptr_t)memory + (uint64_t)start + vector * WG_VECTOR_BYTES);
}

// Whether windows of so many vectors all lie in the span's memory, those of inactive threads too.
INLINE bool wg_windows_fit(const WgSpan *span, size_t vectors) {
    const uint8_t *start = span->storage ? span->storage->bytes : span->region->bytes;
    uint64_t size = span->storage ? span->storage->capacity + WG_SHARED_SLACK : span->region->size;
    int64_t base = (int64_t)((uintptr_t)span->memory - (uintptr_t)start);
    return base + span->lane_offsets->lowest >= 0 &&
           (uint64_t)(base + span->lane_offsets->windows->last_start) + vectors * WG_VECTOR_BYTES <= size;
}

// `vectors` is a power of two.
INLINE WgWords wg_pick_words(const WgWords *window, size_t vectors, WgWords sources) {
    if (vectors == 1)
        return wg_permute_words(window[0], sources);
    WgWords picked = wg_permute_pair(window[vectors - 2], window[vectors - 1], sources);
#pragma GCC unroll 4
    for (uint32_t end = (uint32_t)vectors - 2; end; end -= 2)
        picked = wg_blend_words(wg_choose_at_most(sources, end * WG_VECTOR_WORDS - 1),
                                wg_permute_pair(window[end - 2], window[end - 1], sources), picked);
    return picked;
}

INLINE bool wg_load_windows_of(uint32_t *const lanes[], const WgSpan *span, size_t words, size_t vectors) {
    if (!wg_windows_fit(span, vectors))
        return false;
    const int32_t *starts = span->lane_offsets->windows->starts;
    const uint32_t *offsets = span->offsets;
    const uint8_t *memory = span->memory;
    const WgMask *mask = span->mask;
    uint32_t *to[4];
    memcpy(to, lanes, words * sizeof *to);
    WG_EACH_BIT (warp, mask->warps) {
        uint32_t active = mask->lanes[warp];
#pragma GCC unroll 4
        for (size_t lane = 0; lane < WG_WARP_SIZE; lane += WG_VECTOR_WORDS) {
            size_t thread = (size_t)warp * WG_WARP_SIZE + lane;
            int32_t start = starts[thread / WG_VECTOR_WORDS];
            WgWords sources = (*(const WgWords *)(offsets + thread) - (uint32_t)start) / 4;
            WgWords window[WG_MOST_WINDOW_VECTORS];
#pragma GCC unroll 8
            for (size_t i = 0; i < vectors; i++)
                window[i] = *(const WgWords *)wg_window_bytes(memory, start, i);
#pragma GCC unroll 4
            for (uint32_t word = 0; word < words; word++)
                wg_store_chosen(to[word] + thread, wg_choose_by_bits(active >> lane),
                                wg_pick_words(window, vectors, sources + word));
        }
    }
    return true;
}

INLINE bool wg_load_any_windows(uint32_t *const lanes[], const WgSpan *span, size_t words) {
    uint32_t vectors = span->lane_offsets->windows->vectors;
    return vectors == 1   ? wg_load_windows_of(lanes, span, words, 1)
           : vectors == 2 ? wg_load_windows_of(lanes, span, words, 2)
           : vectors <= 4 ? wg_load_windows_of(lanes, span, words, 4)
                          : wg_load_windows_of(lanes, span, words, WG_VECTOR_WORDS / 2);
}

// Other processor threads may be writing the words between, which are read and not used.
static __attribute__((noinline, no_sanitize("thread"))) bool
wg_load_whole_windows(uint32_t *const lanes[], const WgSpan *span, size_t words) {
    return words == 1   ? wg_load_any_windows(lanes, span, 1)
           : words == 2 ? wg_load_any_windows(lanes, span, 2)
                        : wg_load_any_windows(lanes, span, 4);
}

INLINE bool wg_load_windows(uint32_t *const lanes[], const WgSpan *span, size_t words) {
    return wg_windows_of(span, words) && wg_load_whole_windows(lanes, span, words);
}

// No two threads of a window collide, so the windows take their turns as their lanes would.
INLINE void wg_store_windows_of(const WgWarpsInput in[], const WgSpan *span, size_t words, size_t vectors) {
    const int32_t *starts = span->lane_offsets->windows->starts;
    const uint8_t *writers = span->lane_offsets->windows->writers, *memory = span->memory;
    const WgMask *mask = span->mask;
    WgWords word_numbers = wg_lane_numbers() % (uint32_t)words;
    WG_EACH_BIT (warp, mask->warps) {
        uint32_t active = mask->lanes[warp];
#pragma GCC unroll 4
        for (size_t turn = 0; turn < WG_WARP_SIZE; turn += WG_VECTOR_WORDS) {
            size_t lane = turn ^ (wg_store_flip(4 * (uint32_t)words) & (WG_WARP_SIZE - WG_VECTOR_WORDS));
            size_t window = ((size_t)warp * WG_WARP_SIZE + lane) / WG_VECTOR_WORDS;
            int32_t start = starts[window];
            WgWords own[4];
#pragma GCC unroll 4
            for (size_t word = 0; word < words; word++)
                own[word] = *(const WgWords *)((const uint32_t *)wg_input_warp(in[word], warp) + lane);
            for (size_t i = 0; i < vectors; i++) {
                WgWords sources = wg_words_of_bytes(writers + (window * vectors + i) * WG_VECTOR_WORDS);
                if (words > 1)
                    sources = wg_permute_words(sources, wg_lane_numbers() - word_numbers);
                WgWords placed = wg_permute_words(own[words - 1], sources);
#pragma GCC unroll 4
                for (size_t word = words - 1; word > 0; word--)
                    placed = wg_blend_words(wg_choose_at_most(word_numbers, (uint32_t)word - 1),
                                            wg_permute_words(own[word - 1], sources), placed);
                wg_store_chosen(wg_window_bytes(memory, start, i),
                                wg_choose_by_named_bits(active >> lane, sources), placed);
            }
        }
    }
}

INLINE bool wg_store_windows(const WgWarpsInput in[], const WgSpan *span, size_t words) {
    const WgWindows *windows = wg_windows_of(span, words);
    if (!windows || !windows->writers)
        return false;
    // Only the block's own memory can be written back.
    if (!WG_STORES_ARE_MASKED && (span->space != WG_SHARED || !wg_windows_fit(span, windows->vectors)))
        return false;
    switch (windows->vectors) {
    case 1: wg_store_windows_of(in, span, words, 1); break;
    case 2: wg_store_windows_of(in, span, words, 2); break;
    default: wg_store_windows_of(in, span, words, windows->vectors);
    }
    return true;
}

#else

INLINE bool wg_load_windows(uint32_t *const lanes[], const WgSpan *span, size_t words) {
    (void)lanes, (void)span, (void)words;
    return false;
}

INLINE bool wg_store_windows(const WgWarpsInput in[], const WgSpan *span, size_t words) {
    (void)in, (void)span, (void)words;
    return false;
}

#endif
