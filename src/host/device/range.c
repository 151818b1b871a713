#include "host/device/range.h"

#include "base/bits.h"

#include <stdlib.h>

// The same bytes with positive, ascending strides, and with the dimensions that leave no gap folded into
// `bytes`. The range must have a hull.
static WgStridedRange simplify(const WgStridedRange *range) {
    WgStridedRange sorted = {.address = wg_range_hull(range).start};
    for (uint32_t d = 0; d < range->rank; d++) {
        if (range->counts[d] == 1)
            continue;
        uint32_t at = sorted.rank++;
        for (; at && sorted.strides[at - 1] > llabs(range->strides[d]); at--) {
            sorted.strides[at] = sorted.strides[at - 1];
            sorted.counts[at] = sorted.counts[at - 1];
        }
        sorted.strides[at] = llabs(range->strides[d]);
        sorted.counts[at] = range->counts[d];
    }
    WgStridedRange simple = {.address = sorted.address, .bytes = range->bytes};
    for (uint32_t d = 0; d < sorted.rank; d++) {
        if (!simple.rank && (uint64_t)sorted.strides[d] <= simple.bytes) {
            simple.bytes += (sorted.counts[d] - 1) * (uint64_t)sorted.strides[d];
            continue;
        }
        simple.strides[simple.rank] = sorted.strides[d];
        simple.counts[simple.rank++] = sorted.counts[d];
    }
    return simple;
}

WgByteRun wg_range_hull(const WgStridedRange *range) {
    WgByteRun hull = {range->address, 0};
    bool is_empty = !range->bytes, leaves = __builtin_add_overflow(range->address, range->bytes, &hull.end);
    for (uint32_t d = 0; d < range->rank; d++) {
        int64_t reach;
        is_empty |= !range->counts[d];
        leaves |= __builtin_mul_overflow(range->counts[d] - 1, range->strides[d], &reach);
        uint64_t *edge = reach < 0 ? &hull.start : &hull.end;
        leaves |= __builtin_add_overflow(*edge, reach, edge);
    }
    return is_empty ? (WgByteRun){0} : leaves ? (WgByteRun){range->address, UINT64_MAX} : hull;
}

uint64_t wg_range_run_count(const WgStridedRange *range) {
    if (wg_byte_run_is_empty(wg_range_hull(range)))
        return 0;
    WgStridedRange simple = simplify(range);
    uint64_t count = 1;
    for (uint32_t d = 0; d < simple.rank; d++)
        if (__builtin_mul_overflow(count, simple.counts[d], &count))
            return UINT64_MAX;
    return count;
}

bool wg_range_visit(const WgStridedRange *range, bool (*visit)(void *context, WgByteRun run), void *context) {
    if (wg_byte_run_is_empty(wg_range_hull(range)))
        return true;
    WgStridedRange simple = simplify(range);
    uint64_t index[WG_RANGE_RANK] = {0}, address = simple.address;
    while (visit(context, (WgByteRun){address, address + simple.bytes})) {
        uint32_t d = 0;
        for (; d < simple.rank && ++index[d] == simple.counts[d]; d++) {
            address -= (simple.counts[d] - 1) * (uint64_t)simple.strides[d];
            index[d] = 0;
        }
        if (d == simple.rank)
            return true;
        address += (uint64_t)simple.strides[d];
    }
    return false;
}

static bool add_run(void *set, WgByteRun run) {
    return wg_byte_set_add(set, run);
}

bool wg_range_add_to(const WgStridedRange *range, WgByteSet *set) {
    return wg_range_visit(range, add_run, set);
}
