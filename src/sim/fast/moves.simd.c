// Plain loops of fixed length, which the compiler turns into vector instructions.
#include "sim/fast/moves.h"

#include "sim/fast/few_lanes.h"
#include "sim/fast/transposes.h"
#include "sim/fast/windows.h"

enum { LANES = WG_WARP_SIZE, HALF = WG_WARP_SIZE / 2, BATCH = 8 };
// With fewer active lanes, taking each by itself beats taking the whole warp without a branch.
enum { MANY_LANES = 8 };

// The functions below are inlined with a constant `form`, so each becomes a loop for one kind of element.
INLINE void load_one(void *lanes, size_t thread, const uint8_t *from, WgElement form) {
    uint64_t value =
        form.bytes == 1   ? (form.is_signed ? (uint64_t) * (const int8_t *)from : *from)
        : form.bytes == 2 ? (form.is_signed ? (uint64_t) * (const int16_t *)from : *(const uint16_t *)from)
        : form.bytes == 4 ? (form.is_signed ? (uint64_t) * (const int32_t *)from : *(const uint32_t *)from)
                          : *(const uint64_t *)from;
    if (form.wide)
        ((uint64_t *)lanes)[thread] = value;
    else
        ((uint32_t *)lanes)[thread] = (uint32_t)value;
}

INLINE void store_one(const void *lanes, size_t lane, uint8_t *to, WgElement form) {
    uint64_t value = form.wide ? ((const uint64_t *)lanes)[lane] : ((const uint32_t *)lanes)[lane];
    if (form.bytes == 1)
        *to = (uint8_t)value;
    else if (form.bytes == 2)
        *(uint16_t *)to = (uint16_t)value;
    else if (form.bytes == 4)
        *(uint32_t *)to = (uint32_t)value;
    else
        *(uint64_t *)to = value;
}

INLINE bool is_adjacent(const int32_t *offsets, uint32_t bytes) {
    if ((uint32_t)offsets[HALF - 1] - (uint32_t)offsets[0] != (HALF - 1) * bytes)
        return false;
    uint32_t differing = 0;
    for (uint32_t i = 0; i < HALF; i++)
        differing |= (uint32_t)offsets[i] - (uint32_t)offsets[0] - i * bytes;
    return !differing;
}

// Of the halves of whole warps. With no footprint each half is asked apart.
INLINE WgHalfLayout spread_of(const WgSpan *span, WgElement form) {
    WgHalfLayout spread = span->footprint ? span->footprint->spread : WG_SCATTERED;
    return spread == WG_ADJACENT && span->bytes != form.bytes ? WG_SCATTERED : spread;
}

INLINE void load_half(void *lanes, size_t first, const uint8_t *memory, const int32_t *offsets,
                      WgHalfLayout spread, WgElement form) {
    const uint8_t *start = memory + offsets[first];
    if (spread == WG_BROADCAST) { // NOLINT(bugprone-branch-clone): it does not look into `omp simd` loops
#pragma omp simd
        for (size_t i = 0; i < HALF; i++)
            load_one(lanes, first + i, start, form);
    } else if (spread == WG_ADJACENT || is_adjacent(offsets + first, form.bytes)) {
#pragma omp simd
        for (size_t i = 0; i < HALF; i++)
            load_one(lanes, first + i, start + i * form.bytes, form);
    } else {
#pragma GCC unroll 16
        for (size_t i = 0; i < HALF; i++)
            load_one(lanes, first + i, memory + offsets[first + i], form);
    }
}

INLINE void load_listed(void *lanes, const WgSpan *span, uint32_t offset, WgElement form) {
    const uint8_t *memory = span->memory + offset;
    const int32_t *offsets = (const int32_t *)span->offsets;
    WgThreadList list;
    wg_list_threads(span->mask, &list);
    for (size_t i = 0; i < list.count; i++)
        load_one(lanes, list.threads[i], memory + offsets[list.threads[i]], form);
}

INLINE void load_spread(void *lanes, const WgSpan *span, uint32_t offset, WgHalfLayout spread, WgElement form,
                        bool spoils) {
    const uint8_t *memory = span->memory + offset;
    const int32_t *offsets = (const int32_t *)span->offsets;
    const WgMask *mask = span->mask;
    WG_EACH_BIT (warp, mask->warps) {
        size_t first = (size_t)warp * LANES;
        if (mask->lanes[warp] == UINT32_MAX) {
            load_half(lanes, first, memory, offsets, spread, form);
            load_half(lanes, first + HALF, memory, offsets, spread, form);
            continue;
        }
        if (spread == WG_SCATTERED && spoils && __builtin_popcount(mask->lanes[warp]) >= MANY_LANES) {
#pragma GCC unroll 32
            for (size_t i = 0; i < LANES; i++)
                load_one(lanes, first + i, memory + offsets[first + i], form);
            continue;
        }
        WG_EACH_BIT (lane, mask->lanes[warp])
            load_one(lanes, first + lane, memory + offsets[first + lane], form);
    }
}

INLINE void load_form(void *lanes, const WgSpan *span, uint32_t offset, WgElement form, bool spoils) {
    if (wg_has_few_lanes(span->mask)) {
        load_listed(lanes, span, offset, form);
        return;
    }
    switch (spread_of(span, form)) {
    case WG_ADJACENT: load_spread(lanes, span, offset, WG_ADJACENT, form, spoils); break;
    case WG_BROADCAST: load_spread(lanes, span, offset, WG_BROADCAST, form, spoils); break;
    default: load_spread(lanes, span, offset, WG_SCATTERED, form, spoils);
    }
}

static void load(void *lanes, const WgSpan *span, WgElement element, bool spoils) {
    if (span->bytes == 4 && element.bytes == 4 && !element.wide &&
        wg_load_windows((uint32_t *[]){lanes}, span, 1))
        return;
    if (element.bytes == 4 && !element.wide)
        load_form(lanes, span, element.offset, (WgElement){.bytes = 4}, spoils);
    else if (element.bytes == 8)
        load_form(lanes, span, element.offset, (WgElement){.bytes = 8, .wide = true}, spoils);
    else if (element.bytes == 2 && !element.wide && !element.is_signed)
        load_form(lanes, span, element.offset, (WgElement){.bytes = 2}, false);
    else if (element.bytes == 1 && !element.wide && !element.is_signed)
        load_form(lanes, span, element.offset, (WgElement){.bytes = 1}, false);
    else if (element.bytes == 4 && element.is_signed)
        load_form(lanes, span, element.offset, (WgElement){.bytes = 4, .is_signed = true, .wide = true},
                  false);
    else
        WG_EACH_THREAD (thread, span->mask)
            load_one(lanes, thread, wg_span_bytes(span, thread) + element.offset, element);
}

// Stores a batch of lanes, downwards. The offsets go into registers first: on a machine hardened against
// speculation, a load waits for the addresses of all earlier stores.
INLINE void scatter(const void *lanes, size_t first, uint8_t *memory, const volatile int32_t *offsets,
                    WgElement form) {
    int64_t batch[BATCH];
#pragma GCC unroll 8
    for (size_t i = 0; i < BATCH; i++)
        batch[i] = offsets[first + i];
#pragma GCC unroll 8
    for (size_t i = BATCH; i > 0; i--)
        store_one(lanes, first + i - 1, memory + batch[i - 1], form);
}

// For up to 16 bytes a thread, where a batch is no larger than a phase.
INLINE void store_form(const void *lanes, size_t warp_stride, const WgSpan *span, uint32_t offset,
                       WgElement form) {
    uint8_t *memory = span->memory + offset;
    const WgMask *mask = span->mask;
    bool adjacent = spread_of(span, form) == WG_ADJACENT;
    uint32_t flip = wg_store_flip(span->bytes);
    WG_EACH_BIT (warp, mask->warps) {
        const void *from = (const uint8_t *)lanes + warp * warp_stride;
        const int32_t *offsets = (const int32_t *)span->offsets + (size_t)warp * LANES;
#ifdef __AVX512F__
        if (adjacent && form.bytes == 8) {
            for (size_t first = 0; first < LANES; first += BATCH)
                _mm512_mask_storeu_epi64(wg_window_bytes(memory, offsets[first], 0),
                                         (__mmask8)(mask->lanes[warp] >> first),
                                         _mm512_loadu_si512((const uint64_t *)from + first));
            continue;
        }
#endif
        if (mask->lanes[warp] != UINT32_MAX) {
            WG_EACH_BIT (turn, wg_store_turns(mask->lanes[warp], flip))
                store_one(from, turn ^ flip, memory + offsets[turn ^ flip], form);
            continue;
        }
        for (size_t turn = 0; turn < LANES; turn += HALF) {
            size_t first = turn ^ (flip & HALF);
            uint8_t *start = memory + offsets[first];
            if (adjacent || is_adjacent(offsets + first, form.bytes)) {
#pragma omp simd
                for (size_t i = 0; i < HALF; i++)
                    store_one(from, first + i, start + i * form.bytes, form);
            } else {
                scatter(from, first + (flip & BATCH), memory, offsets, form);
                scatter(from, first + (~flip & BATCH), memory, offsets, form);
            }
        }
    }
}

INLINE void move_listed(uint32_t *lanes, const WgSpan *span, const uint16_t *thread, size_t count,
                        bool stores) {
    uint8_t *memory = span->memory;
    const int32_t *offsets = (const int32_t *)span->offsets;
    const uint16_t *end = thread + count;
    for (; end - thread >= BATCH / 2; thread += BATCH / 2) { // as in scatter
        uint32_t *own[BATCH / 2], *words[BATCH / 2];
#pragma GCC unroll 4
        for (size_t i = 0; i < BATCH / 2; i++) {
            own[i] = &lanes[thread[i]];
            words[i] = (uint32_t *)(memory + offsets[thread[i]]);
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < BATCH / 2; i++)
            *(stores ? words : own)[i] = *(stores ? own : words)[i];
    }
    for (; thread < end; thread++) {
        uint32_t *word = (uint32_t *)(memory + offsets[*thread]);
        *(stores ? word : &lanes[*thread]) = *(stores ? &lanes[*thread] : word);
    }
}

// The active lanes are first packed together, with no branch on them, which a processor cannot foresee where
// they follow the data. They are stored from the last to the first, so the first warp is packed last.
static void store_packed(const uint32_t *lanes, const WgSpan *span) {
    _Alignas(64) uint32_t words[WG_MAX_THREADS + BATCH], offsets[WG_MAX_THREADS + BATCH];
    const uint32_t *all_offsets = span->offsets;
    const WgSetBits *set_bits = wg_set_bits();
    const WgMask *mask = span->mask;
    size_t count = 0;
    WG_EACH_BIT (turn, wg_store_turns(mask->warps, WG_MAX_WARPS - 1)) {
        uint32_t warp = WG_MAX_WARPS - 1 - turn, active = mask->lanes[warp];
        WgEightWords own[LANES / BATCH], places[LANES / BATCH];
#pragma GCC unroll 4
        for (size_t i = 0; i < LANES / BATCH; i++) { // all loads first, as in scatter
            size_t first = (size_t)warp * LANES + i * BATCH;
            WgSetBits chosen = set_bits[(uint8_t)(active >> i * BATCH)];
            wg_pack_words(&own[i], lanes + first, chosen);
            wg_pack_words(&places[i], all_offsets + first, chosen);
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < LANES / BATCH; i++) {
            size_t at = count + (size_t)__builtin_popcount(active & (uint32_t)wg_low_bits(i * BATCH));
            *(WgEightWords *)&words[at] = own[i];
            *(WgEightWords *)&offsets[at] = places[i];
        }
        count += (size_t)__builtin_popcount(active);
    }
    if (!count)
        return;
    // Storing the last word again changes nothing.
    uint32_t last_word = words[count - 1], last_offset = offsets[count - 1];
    for (size_t i = 0; i < BATCH; i++) {
        words[count + i] = last_word;
        offsets[count + i] = last_offset;
    }
    uint8_t *memory = span->memory;
    for (size_t end = wg_align_up(count, BATCH); end; end -= BATCH)
        scatter(words, end - BATCH, memory, (const int32_t *)offsets, (WgElement){.bytes = 4});
}

INLINE bool has_partial_warps(const WgMask *mask) {
    return wg_words_other_than(mask->lanes, UINT32_MAX) & mask->warps;
}

static void store_by_thread(const void *lanes, size_t warp_stride, const WgSpan *span, WgElement element) {
    WG_EACH_STORING_THREAD (thread, span->mask, span->bytes)
        store_one((const uint8_t *)lanes + thread / LANES * warp_stride, thread % LANES,
                  wg_span_bytes(span, thread) + element.offset, element);
}

static void store(const void *lanes, size_t warp_stride, const WgSpan *span, WgElement element) {
    bool words = span->bytes == 4 && element.bytes == 4 && !element.wide;
    if (words && wg_store_windows(&(WgWarpsInput){lanes, warp_stride}, span, 1))
        return;
    if (words && warp_stride && has_partial_warps(span->mask))
        store_packed(lanes, span);
    else if (span->bytes > 16)
        store_by_thread(lanes, warp_stride, span, element); // NOLINT(bugprone-branch-clone): as in no form
    else if (element.bytes == 4 && !element.wide)
        store_form(lanes, warp_stride, span, element.offset, (WgElement){.bytes = 4});
    else if (element.bytes == 8)
        store_form(lanes, warp_stride, span, element.offset, (WgElement){.bytes = 8, .wide = true});
    else if (element.bytes == 2 && !element.wide)
        store_form(lanes, warp_stride, span, element.offset, (WgElement){.bytes = 2});
    else if (element.bytes == 1 && !element.wide)
        store_form(lanes, warp_stride, span, element.offset, (WgElement){.bytes = 1});
    else
        store_by_thread(lanes, warp_stride, span, element);
}

// ---- One word a thread ----

// A loop would become a call of memmove.
INLINE void copy_half(void *to, const void *from) {
    typedef uint32_t Words __attribute__((vector_size(WG_VECTOR_BYTES), aligned(4), may_alias));
#pragma GCC unroll 4
    for (size_t i = 0; i < HALF * sizeof(uint32_t) / sizeof(Words); i++)
        ((Words *)to)[i] = ((const Words *)from)[i];
}

// Of a footprint whose warps are whole.
INLINE void move_halves(uint32_t *lanes, const WgSpan *span, bool stores) {
    uint8_t *memory = span->memory;
    const int32_t *offsets = (const int32_t *)span->offsets;
    WG_EACH_BIT (warp, span->mask->warps) {
        uint32_t *own = lanes + (size_t)warp * LANES;
        uint8_t *low = memory + offsets[(size_t)warp * LANES],
                *high = memory + offsets[(size_t)warp * LANES + HALF];
        if (stores) {
            copy_half(high, own + HALF);
            copy_half(low, own);
        } else {
            copy_half(own, low);
            copy_half(own + HALF, high);
        }
    }
}

static __attribute__((noinline)) void load_any_words(uint32_t *lanes, const WgSpan *span) {
    const WgFootprint *footprint = span->footprint;
    if (!footprint->has_few_threads && wg_load_windows(&lanes, span, 1))
        return;
    if (footprint->threads)
        move_listed(lanes, span, footprint->threads, footprint->thread_count, false);
    else
        load_form(lanes, span, 0, (WgElement){.bytes = 4}, false);
}

static __attribute__((noinline)) void store_any_words(const uint32_t *lanes, const WgSpan *span) {
    const WgFootprint *footprint = span->footprint;
    WgWarpsInput in = {lanes, LANES * sizeof *lanes};
    if (!footprint->has_few_threads && wg_store_windows(&in, span, 1))
        return;
    if (footprint->threads)
        move_listed((uint32_t *)lanes, span, footprint->threads, footprint->thread_count, true);
    else
        store_form(lanes, in.stride, span, 0, (WgElement){.bytes = 4});
}

static void load_words(uint32_t *lanes, const WgSpan *span) {
    if (!span->footprint->partial && span->footprint->spread == WG_ADJACENT)
        move_halves(lanes, span, false);
    else
        load_any_words(lanes, span);
}

static void store_words(const uint32_t *lanes, const WgSpan *span) {
    if (!span->footprint->partial && span->footprint->spread == WG_ADJACENT)
        move_halves((uint32_t *)lanes, span, true);
    else
        store_any_words(lanes, span);
}

// ---- Vectors ----

// AVX-512 deals out a window with no gaps in fewer instructions than a transposition takes.
INLINE bool prefers_windows(const WgSpan *span, size_t words) {
    return has_partial_warps(span->mask) ||
           (WG_VECTOR_BYTES == 64 && span->lane_offsets && span->lane_offsets->windows &&
            span->lane_offsets->windows->vectors <= words);
}

// Each thread's vector moves in one piece, and those of BATCH threads are transposed in registers.
INLINE void load_vectors_of(uint32_t *const lanes[], const WgSpan *span, size_t words) {
    const uint8_t *memory = span->memory;
    uint32_t *to[4];
    memcpy(to, lanes, words * sizeof *to);
    if (prefers_windows(span, words) && wg_load_windows(lanes, span, words))
        return;
    WG_EACH_BIT (warp, span->mask->warps) {
        size_t first = (size_t)warp * LANES;
        const int32_t *offsets = (const int32_t *)span->offsets + first;
        if (span->mask->lanes[warp] != UINT32_MAX) {
            WG_EACH_BIT (lane, span->mask->lanes[warp])
                for (size_t word = 0; word < words; word++)
                    memcpy(&to[word][first + lane], memory + offsets[lane] + 4 * word, 4);
            continue;
        }
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANES; lane += BATCH)
            wg_gather_vectors(to, first + lane, memory, offsets + lane, words);
    }
}

static void load_vectors(uint32_t *const lanes[], const WgSpan *span) {
    if (span->bytes == 16)
        load_vectors_of(lanes, span, 4);
    else
        load_vectors_of(lanes, span, 2);
}

INLINE void store_vectors_of(const WgWarpsInput in[], const WgSpan *span, size_t words, bool has_pairs) {
    if (prefers_windows(span, words) && wg_store_windows(in, span, words))
        return;
    uint8_t *memory = span->memory;
    uint32_t flip = wg_store_flip(4 * words);
    WG_EACH_BIT (warp, span->mask->warps) {
        const uint32_t *from[4];
        for (size_t word = 0; word < words; word++)
            from[word] = wg_input_warp(in[word], warp);
        const int32_t *offsets = (const int32_t *)span->offsets + (size_t)warp * LANES;
        if (span->mask->lanes[warp] != UINT32_MAX) {
            WG_EACH_BIT (turn, wg_store_turns(span->mask->lanes[warp], flip))
                for (size_t word = 0; word < words; word++)
                    memcpy(memory + offsets[turn ^ flip] + 4 * word, &from[word][turn ^ flip], 4);
            continue;
        }
#pragma GCC unroll 4
        for (size_t turn = 0; turn < LANES; turn += BATCH) {
            size_t lane = turn ^ (flip & BATCH); // a phase is one batch or two
            wg_scatter_vectors(memory, offsets + lane, from, lane, words, has_pairs);
        }
    }
}

static void store_vectors(const WgWarpsInput in[], const WgSpan *span) {
    if (span->bytes == 16)
        store_vectors_of(in, span, 4, false);
    else if (span->footprint && span->footprint->has_pairs)
        store_vectors_of(in, span, 2, true);
    else
        store_vectors_of(in, span, 2, false);
}

INLINE uint64_t moved_word(const uint64_t *map, size_t word, uint32_t shift) {
    return map[word + 1] << shift | map[word] >> 1 >> (63 - shift);
}

static bool covers(const uint64_t *bitmap, uint32_t address, const WgFootprint *footprint) {
    uint64_t missing = 0;
    for (size_t word = 0; word <= footprint->map_words; word++)
        missing |= moved_word(footprint->map, word, address % 64) & ~bitmap[address / 64 + word];
    return !missing;
}

static void cover(uint64_t *bitmap, uint32_t address, const WgFootprint *footprint) {
    size_t words = footprint->map_words;
#pragma omp simd
    for (size_t word = 0; word <= words; word++)
        bitmap[address / 64 + word] |= moved_word(footprint->map, word, address % 64);
}

static void fetch(uintptr_t memory, const uint32_t *offsets, const WgMask *mask) {
    WgThreadList list;
    wg_list_threads(mask, &list);
    for (size_t i = 0; i < list.count; i++)
        __builtin_prefetch((void *)(memory + (uint64_t)(int32_t)offsets[list.threads[i]]));
}

const WgMoveLoops WG_SIMD_NAME(wg_move_loops) = {
#ifdef __AVX2__
    .window_lanes = WG_VECTOR_WORDS,
#endif
    .load = load,
    .store = store,
    .load_words = load_words,
    .store_words = store_words,
    .load_vectors = load_vectors,
    .store_vectors = store_vectors,
    .fetch = fetch,
    .covers = covers,
    .cover = cover,
};
