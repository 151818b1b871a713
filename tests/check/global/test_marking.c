// The marking of series, the vector loops and the packing of layouts, against loops over each thread and bit.
#include "base/hash.h"
#include "check/global/layout.h"
#include "check/global/marking.h"
#include "check/global/packing.h"
#include "sim/mask.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

enum { TRIALS = 3000, THREADS = 96, SPAN = 1 << 17 };

// Series lie around the end of a page, for cells of any size.
static const uint64_t middle = UINT64_C(0x7f0000040000);

static uint32_t below(uint64_t *seed, uint32_t count) {
    return (uint32_t)(wg_random(seed) % count);
}

static WgMask make_mask(uint64_t *seed) {
    WgMask mask = {0};
    uint32_t one_in = below(seed, 2) ? 1 : 1 + below(seed, 8);
    wg_mask_add(&mask, 0);
    for (uint32_t thread = 1; thread < THREADS; thread++)
        if (!below(seed, one_in))
            wg_mask_add(&mask, thread);
    return mask;
}

// Rows of a tile, or scattered.
static WgLaneLayout *make_layout(uint64_t *seed, uint32_t bytes, uint32_t shift) {
    WgMask mask = make_mask(seed);
    uint32_t offsets[THREADS] = {0}, width = 1u << below(seed, 8), pitch = width * (1 + below(seed, 3));
    bool scatters = !below(seed, 4);
    WgAccess access = {.mask = &mask, .bytes = bytes, .offsets = offsets};
    WG_EACH_THREAD (thread, &mask) {
        offsets[thread] =
            bytes * (scatters && thread ? below(seed, 300) : thread / width * pitch + thread % width);
        access.highest = WG_MAX(access.highest, offsets[thread]);
    }
    size_t room = wg_layout_room(&access, 0) * sizeof(uint32_t);
    WgLaneLayout *layout = calloc(1, room);
    assert_non_null(layout);
    wg_layout_make(WG_SIMD_BEST(wg_trace_loops), layout, &access, 0);
    if (below(seed, 3))
        wg_layout_find_runs(layout, shift);
    return layout;
}

// Often such that runs join up, or overlap.
static WgRepetition make_repetition(uint64_t *seed, const WgLaneLayout *layout) {
    int64_t lengths[] = {0, layout->bytes, layout->run_count ? wg_layout_runs(layout)[1] : 0, layout->extent,
                         (int64_t)layout->bytes * below(seed, 200)};
    int64_t stride = lengths[below(seed, WG_COUNT(lengths))] * (below(seed, 4) ? 1 : 2);
    return (WgRepetition){below(seed, 3) ? stride : -stride, 1 + below(seed, 3)};
}

// Counts how often each cell is touched, from that at `middle - SPAN / 2`.
static void count_touches(const WgSeries *series, WgRepetition clusters, uint32_t shift, uint16_t *touches) {
    const WgLaneLayout *layout = series->layout;
    for (uint32_t cluster = 0; cluster < clusters.count; cluster++)
        for (uint32_t time = 0; time < (series->stride ? series->count : 1); time++)
            for (uint32_t i = 0; i < layout->threads; i++) {
                uint64_t at = wg_series_address(series, time) + (uint64_t)clusters.stride * cluster +
                              wg_layout_offsets(layout)[i] - (middle - SPAN / 2);
                for (uint64_t cell = at >> shift; cell < (at + layout->bytes) >> shift; cell++)
                    touches[cell]++;
            }
}

static uint64_t word_at(const WgBitSet *set, uint64_t cell) {
    const uint64_t *words = wg_bits_page(set, cell >> WG_BIT_PAGE_SHIFT);
    return words ? words[cell / 64 % WG_BIT_PAGE_WORDS] : 0;
}

static void check_series(uint64_t *seed) {
    static const WgTracedSite site;
    static uint16_t touches[SPAN];
    uint32_t shift = below(seed, 3), bytes = 1u << (shift + below(seed, 3));
    WgLaneLayout *layout = make_layout(seed, bytes, shift);
    WgRepetition own = make_repetition(seed, layout), clusters = make_repetition(seed, layout);
    WgSeries series = {&site, .layout = layout, .address = middle - (uint64_t)bytes * below(seed, 200),
                       .stride = own.stride, .count = own.count};
    bool seeks_repeats = below(seed, 2);
    WgCellSet set = {0};
    WgBitSet repeats = {0};
    wg_mark_series(&set, shift, &series, clusters, seeks_repeats ? &repeats : NULL);
    memset(touches, 0, sizeof touches);
    count_touches(&series, clusters, shift, touches);
    for (uint32_t first = 0; first < (uint32_t)SPAN >> shift; first += 64) {
        uint64_t once = 0, twice = 0, cell = ((middle - SPAN / 2) >> shift) + first;
        for (uint32_t i = 0; i < 64; i++) {
            once |= (uint64_t)(touches[first + i] > 0) << i;
            twice |= (uint64_t)(touches[first + i] > 1) << i;
        }
        assert_int_equal(word_at(&set.bits, cell), once);
        // Where some threads of a pattern collide, all its cells are taken for repeats.
        assert_int_equal(word_at(&repeats, cell), !seeks_repeats ? 0 : layout->collides ? once : twice);
    }
    wg_cell_set_free(&set);
    wg_bits_free(&repeats);
    free(layout);
}

static void a_series_marks_the_cells_of_its_threads(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (unsigned trial = 0; trial < TRIALS; trial++)
        check_series(&seed);
}

static void check_packing(const WgTraceLoops *loops, uint64_t *seed) {
    WgMask mask = make_mask(seed);
    uint32_t values[THREADS], packed[THREADS], addend = (uint32_t)wg_random(seed), count = 0;
    for (size_t i = 0; i < THREADS; i++)
        values[i] = (uint32_t)wg_random(seed);
    assert_int_equal(loops->pack(packed, &mask, values, addend, UINT16_MAX), wg_mask_count(&mask));
    WG_EACH_THREAD (thread, &mask)
        assert_int_equal(packed[count++], (uint16_t)(values[thread] + addend));
}

// It heeds just the stored bytes of the active threads, and which thread stored them.
static void check_digest(const WgTraceLoops *loops, uint64_t *seed) {
    WgMask mask = make_mask(seed);
    uint32_t values[THREADS], thread = 1 + below(seed, THREADS - 1), bit = below(seed, 32);
    for (size_t i = 0; i < THREADS; i++)
        values[i] = (uint32_t)i;
    uint32_t digest = loops->digest(0, middle, &mask, values, 2);
    values[thread] ^= 1u << bit;
    assert_int_equal(loops->digest(0, middle, &mask, values, 2) != digest,
                     wg_mask_has(&mask, thread) && bit < 16);
    values[0] = thread;
    values[thread] = 0;
    assert_int_not_equal(loops->digest(0, middle, &mask, values, 2), digest);
}

static void check_counts(const WgTraceLoops *loops, uint64_t *seed) {
    uint64_t words[19], expected = 0;
    uint32_t shift = 3 + below(seed, 3), width = 1u << shift;
    for (size_t i = 0; i < WG_COUNT(words); i++) {
        words[i] = UINT64_MAX;
        for (uint32_t halvings = below(seed, 7); halvings--;)
            words[i] &= wg_random(seed);
        for (uint32_t first = 0; first < 64; first += width)
            expected += (words[i] >> first & wg_low_bits(width)) != 0;
    }
    assert_int_equal(loops->count_groups(words, WG_COUNT(words), shift), expected);

    uint64_t others[WG_COUNT(words)] = {[3] = wg_random(seed)}, runs = 0, before = 0;
    for (size_t bit = 0; bit < 64 * WG_COUNT(words); bit++) {
        uint64_t is_set = (words[bit / 64] | others[bit / 64]) >> bit % 64 & 1;
        runs += is_set && !before;
        before = is_set;
    }
    assert_int_equal(loops->count_runs(words, others, WG_COUNT(words)), runs);
}

static void vector_loops_equal_plain_ones(void **state) {
    (void)state;
    for (WgSimdLevel level = WG_SIMD_PORTABLE; level <= wg_simd_level(); level++) {
        uint64_t seed = level;
        for (unsigned trial = 0; trial < TRIALS; trial++) {
            check_packing(WG_SIMD_AT(wg_trace_loops, level), &seed);
            check_digest(WG_SIMD_AT(wg_trace_loops, level), &seed);
            check_counts(WG_SIMD_AT(wg_trace_loops, level), &seed);
        }
    }
}

// Its words differ in fields of every width and place.
static void check_packed_layout(uint64_t *seed) {
    WgLaneLayout head = {.warps = 1,
                         .warp_count = 1,
                         .threads = (uint16_t)(1 + below(seed, WG_WARP_SIZE)),
                         .value_words = (uint16_t)below(seed, 3)};
    size_t size = wg_layout_size(&head);
    WgLaneLayout *layout = malloc(size), *packed = malloc(size + WG_PACKING_WORDS * sizeof(uint32_t)),
                 *again = malloc(size);
    assert_true(layout && packed && again);
    *layout = head;
    uint32_t width = below(seed, 33), field = (uint32_t)(wg_low_bits(width) << below(seed, 33 - width));
    uint32_t common = (uint32_t)wg_random(seed), count = head.threads * (1u + head.value_words);
    for (size_t i = 0; i <= count; i++)
        layout->words[i] = common ^ ((uint32_t)wg_random(seed) & field);
    assert_in_range(wg_layout_pack(packed, layout), sizeof head,
                    sizeof head + 4 * (1 + WG_PACKING_WORDS + 2) + count * width / 8);
    wg_layout_unpack(again, packed);
    assert_memory_equal(again, layout, size);
    free(layout);
    free(packed);
    free(again);
}

static void a_packed_layout_is_small_and_loses_nothing(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (unsigned trial = 0; trial < TRIALS; trial++)
        check_packed_layout(&seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_series_marks_the_cells_of_its_threads),
                                       cmocka_unit_test(vector_loops_equal_plain_ones),
                                       cmocka_unit_test(a_packed_layout_is_small_and_loses_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
