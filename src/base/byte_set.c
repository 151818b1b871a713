#include "base/byte_set.h"

#include "base/bits.h"

#include <stdlib.h>

bool wg_byte_set_add(WgByteSet *set, WgByteRun run) {
    if (wg_byte_run_is_empty(run))
        return true;
    if (!set->count)
        return WG_PUSH(set, run);
    WgByteRun *last = &set->items[set->count - 1];
    if (run.start < last->start || run.start > last->end)
        return WG_PUSH(set, run);
    last->end = WG_MAX(last->end, run.end);
    return true;
}

static int compare_starts(const void *left, const void *right) {
    const WgByteRun *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void wg_byte_set_sort(WgByteSet *set) {
    size_t count = set->count, sorted = 1;
    while (sorted < count && set->items[sorted - 1].end < set->items[sorted].start)
        sorted++;
    if (sorted >= count)
        return;
    qsort(set->items, count, sizeof *set->items, compare_starts);
    set->count = 0;
    for (size_t i = 0; i < count; i++)
        wg_byte_set_add(set, set->items[i]); // has room
}

// The first run from `from` on that ends after `address`. It is mostly near, so the search gallops.
static size_t seek(const WgByteSet *set, size_t from, uint64_t address) {
    size_t to = from;
    for (size_t step = 1; to < set->count && set->items[to].end <= address; step *= 2) {
        from = to + 1;
        to = WG_MIN(to + step, set->count);
    }
    while (from < to) {
        size_t middle = from + (to - from) / 2;
        if (set->items[middle].end <= address)
            from = middle + 1;
        else
            to = middle;
    }
    return from;
}

static WgByteRun common(WgByteRun a, WgByteRun b) {
    return (WgByteRun){WG_MAX(a.start, b.start), WG_MIN(a.end, b.end)};
}

bool wg_byte_set_add_part(WgByteSet *set, const WgByteSet *other, WgByteRun window) {
    for (size_t i = seek(other, 0, window.start); i < other->count && other->items[i].start < window.end; i++)
        if (!wg_byte_set_add(set, common(other->items[i], window)))
            return false;
    return true;
}

bool wg_byte_set_unite(WgByteSet *set, const WgByteSet *other) {
    WgByteSet both = {0};
    if (!WG_RESERVE(&both, set->count + other->count))
        return false;
    for (size_t i = 0, j = 0; i < set->count || j < other->count;) {
        bool own = j == other->count || (i < set->count && set->items[i].start < other->items[j].start);
        wg_byte_set_add(&both, own ? set->items[i++] : other->items[j++]); // has room
    }
    free(set->items);
    *set = both;
    return true;
}

void wg_byte_set_free(WgByteSet *set) {
    free(set->items);
    *set = (WgByteSet){0};
}

WgByteRun wg_byte_set_hull(const WgByteSet *set) {
    return set->count ? (WgByteRun){set->items[0].start, set->items[set->count - 1].end} : (WgByteRun){0};
}

WgByteRun wg_byte_set_overlap(const WgByteSet *a, const WgByteSet *b) {
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        if (a->items[i].end <= b->items[j].start)
            i = seek(a, i, b->items[j].start);
        else if (b->items[j].end <= a->items[i].start)
            j = seek(b, j, a->items[i].start);
        else
            return common(a->items[i], b->items[j]);
    }
    return (WgByteRun){0};
}

bool wg_byte_set_covers(const WgByteSet *set, const WgByteSet *other) {
    for (size_t i = 0, j = 0; j < other->count; j++) {
        i = seek(set, i, other->items[j].start);
        if (i == set->count || set->items[i].start > other->items[j].start ||
            set->items[i].end < other->items[j].end)
            return false;
    }
    return true;
}
