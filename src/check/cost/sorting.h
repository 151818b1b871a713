// Sorts the lanes of many requests at once, one request in each place of a vector. Who includes this has
// defined:
//
//     Values                          the type of a vector
//     lesser, greater                 of two vectors, place by place
//     load_keys(keys, source, lane)   gives a vector for each of the QUARTER lanes from that one
//     LANES, QUARTER                  32 and 8
#pragma once

// Batcher's odd-even merge of two sorted runs, of 2^order keys each, that lie end to end. Their keys are
// `stride` apart.
static inline __attribute__((always_inline)) void merge_runs(Values *keys, size_t stride, unsigned order) {
    size_t run = (size_t)1 << order;
#pragma GCC unroll 4
    for (unsigned halvings = 0; halvings <= order; halvings++) {
        size_t distance = run >> halvings;
#pragma GCC unroll 16
        for (size_t i = 0; i < 2 * run - distance; i++) {
            if ((i & distance) != (halvings ? distance : 0))
                continue;
            Values a = keys[i * stride], b = keys[(i + distance) * stride];
            keys[i * stride] = lesser(a, b);
            keys[(i + distance) * stride] = greater(a, b);
        }
    }
}

// In an order that mostly keeps to what registers can hold.
static inline __attribute__((always_inline)) void sort_keys(Values keys[LANES], const void *source) {
#pragma GCC unroll 4
    for (size_t first = 0; first < LANES; first += QUARTER) {
        load_keys(keys + first, source, first);
#pragma GCC unroll 4
        for (size_t pair = first; pair < first + QUARTER; pair += 2)
            merge_runs(keys + pair, 1, 0);
        merge_runs(keys + first, 1, 1);
        merge_runs(keys + first + 4, 1, 1);
        merge_runs(keys + first, 1, 2);
        if (first & QUARTER)
            merge_runs(keys + first - QUARTER, 1, 3);
    }
    // The same merge, with the even keys and the odd ones taken apart.
    merge_runs(keys, 2, 3);
    merge_runs(keys + 1, 2, 3);
#pragma GCC unroll 16
    for (size_t i = 1; i + 1 < LANES; i += 2)
        merge_runs(keys + i, 1, 0);
}
