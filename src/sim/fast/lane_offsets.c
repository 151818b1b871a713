#include "sim/fast/lane_offsets.h"

#include "base/hash.h"
#include "sim/fast/loops.h"
#include "sim/machine/memory/store_order.h"

#include <stdlib.h>

enum { POOL_BYTES = 12 << 20, LONGEST_MAP_BYTES = 256 << 10, DATA_MISS_WEIGHT = 256 };

uint64_t wg_next_number(void) {
    static atomic_uint_fast64_t last;
    return 1 + atomic_fetch_add_explicit(&last, 1, memory_order_relaxed);
}

static void place(WgPoolTable *table, struct WgPoolEntry entry) {
    uint64_t i = entry.hash;
    while (table->entries[i & (table->capacity - 1)].item)
        i++;
    table->entries[i & (table->capacity - 1)] = entry;
    table->count++;
}

const void *wg_pool_table_add(WgPoolTable *table, uint64_t hash, const void *item) {
    if (2 * table->count >= table->capacity) {
        WgPoolTable grown = {.capacity = WG_MAX(64, 2 * table->capacity)};
        grown.entries = calloc(grown.capacity, sizeof *grown.entries);
        if (!grown.entries)
            return NULL;
        for (uint32_t i = 0; i < table->capacity; i++)
            if (table->entries[i].item)
                place(&grown, table->entries[i]);
        free(table->entries);
        *table = grown;
    }
    place(table, (struct WgPoolEntry){hash, item});
    return item;
}

void *wg_pool_allocate(WgOffsetPool *pool, size_t size) {
    return pool->arena.size < POOL_BYTES ? wg_arena_alloc(&pool->arena, 1, size) : NULL;
}

void *wg_pool_keep(WgOffsetPool *pool, const void *item, size_t size) {
    return pool->arena.size < POOL_BYTES ? wg_arena_copy(&pool->arena, item, 1, size) : NULL;
}

static bool same_offsets(const void *item, const void *key) {
    const WgLaneOffsets *a = item, *b = key;
    return a->words == b->words && !memcmp(a->by_thread, b->by_thread, a->words * sizeof *a->by_thread);
}

static const WgLaneOffsets *intern(WgOffsetPool *pool, const uint32_t *offsets, uint32_t words,
                                   uint64_t hash) {
    WgLaneOffsets lane_offsets = {.by_thread = offsets, .words = words, .hash = hash};
    if (!lane_offsets.hash && !memcmp(offsets, wg_uniform.by_thread, words * sizeof *offsets))
        return &wg_uniform;
    const WgLaneOffsets *known =
        wg_pool_table_find(&pool->interned, lane_offsets.hash, same_offsets, &lane_offsets);
    if (known)
        return known;
    lane_offsets.rises = true;
    for (uint32_t i = 0; i < words; i++) {
        lane_offsets.rises &= (int32_t)offsets[i] >= lane_offsets.highest;
        lane_offsets.lowest = WG_MIN(lane_offsets.lowest, (int32_t)offsets[i]);
        lane_offsets.highest = WG_MAX(lane_offsets.highest, (int32_t)offsets[i]);
        lane_offsets.bits |= offsets[i];
    }
    lane_offsets.number = wg_next_number();
    lane_offsets.by_thread = wg_pool_keep(pool, offsets, words * sizeof *offsets);
    const WgLaneOffsets *kept =
        lane_offsets.by_thread ? wg_pool_keep(pool, &lane_offsets, sizeof lane_offsets) : NULL;
    return kept ? wg_pool_table_add(&pool->interned, lane_offsets.hash, kept) : NULL;
}

const WgLaneOffsets *wg_intern_offsets(WgOffsetPool *pool, const uint32_t *offsets) {
    return intern(pool, offsets, pool->lane_count,
                  pool->loops->hash_words(offsets, pool->lane_count / WG_WARP_SIZE));
}

const WgLaneOffsets *wg_recognise_offsets(WgOffsetPool *pool, const uint32_t *offsets) {
    uint64_t hash = pool->loops->hash_words(offsets, pool->lane_count / WG_WARP_SIZE);
    uint16_t *sighting = &pool->sightings[hash % WG_COUNT(pool->sightings)], mark = (uint16_t)(hash >> 48);
    if (*sighting == mark)
        return intern(pool, offsets, pool->lane_count, hash);
    *sighting = mark;
    return NULL;
}

const WgLaneOffsets *wg_intern_predicate(WgOffsetPool *pool, const uint32_t *truth) {
    return intern(pool, truth, WG_MAX_WARPS, pool->loops->hash_words(truth, 1));
}

static uint64_t hash_query(const WgOffsetQuery *query) {
    uint64_t sum = query->operation;
    for (unsigned i = 0; i < WG_SYMBOLIC_INPUTS; i++)
        sum = sum * 0x2545f491 + ((uintptr_t)query->lane_offsets[i] << 13) + query->bases[i];
    return wg_hash_mix(0, sum);
}

static bool same_query(const void *item, const void *key) {
    const WgOffsetQuery *a = &((const WgOffsetAnswer *)item)->query, *b = key;
    uint64_t differing = a->operation ^ b->operation;
    for (unsigned i = 0; i < WG_SYMBOLIC_INPUTS; i++)
        differing |=
            ((uintptr_t)a->lane_offsets[i] ^ (uintptr_t)b->lane_offsets[i]) | (a->bases[i] ^ b->bases[i]);
    return !differing;
}

WgOffsetAnswer *wg_pool_recall(const WgOffsetPool *pool, const WgOffsetQuery *query) {
    return (WgOffsetAnswer *)wg_pool_table_find(&pool->answers, hash_query(query), same_query, query);
}

WgOffsetAnswer *wg_pool_remember(WgOffsetPool *pool, const WgOffsetAnswer *answer) {
    WgOffsetAnswer *kept = wg_pool_keep(pool, answer, sizeof *answer);
    if (!kept || !wg_pool_table_add(&pool->answers, hash_query(&answer->query), kept))
        return NULL;
    return kept->next = kept;
}

static WgHalfLayout spread_of(const WgFootprint *footprint) {
    bool adjacent = true, broadcast = true;
    WG_EACH_BIT (warp, footprint->mask.warps) {
        const uint32_t *offsets = footprint->lane_offsets->by_thread + warp * WG_WARP_SIZE;
        for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++) {
            uint32_t in_half = lane % (WG_WARP_SIZE / 2), distance = offsets[lane] - offsets[lane - in_half];
            adjacent &= distance == in_half * footprint->bytes;
            broadcast &= distance == 0;
        }
        if (!adjacent && !broadcast)
            break;
    }
    return adjacent ? WG_ADJACENT : broadcast ? WG_BROADCAST : WG_SCATTERED;
}

static bool has_pairs(const WgFootprint *footprint) {
    const uint32_t *offsets = footprint->lane_offsets->by_thread;
    uint32_t differing = 0;
    WG_EACH_BIT (warp, footprint->mask.warps)
        for (uint32_t thread = warp * WG_WARP_SIZE; thread < (warp + 1) * WG_WARP_SIZE; thread += 2)
            differing |= offsets[thread] + footprint->bytes - offsets[thread + 1];
    return !differing;
}

static void map_bytes(WgOffsetPool *pool, WgFootprint *footprint) {
    uint64_t length = (uint64_t)((int64_t)footprint->highest - footprint->lowest) + footprint->bytes;
    if (length > LONGEST_MAP_BYTES || footprint->bits % footprint->bytes || footprint->bytes > 64)
        return;
    uint64_t map[LONGEST_MAP_BYTES / 64 + 2], touched = 0;
    uint32_t words = (uint32_t)(length + 63) / 64;
    memset(map, 0, (words + 2) * sizeof *map);
    WG_EACH_THREAD (thread, &footprint->mask) {
        uint32_t at = footprint->lane_offsets->by_thread[thread] - (uint32_t)footprint->lowest;
        touched += map[1 + at / 64] >> at % 64 & 1 ? 0 : footprint->bytes;
        map[1 + at / 64] |= wg_low_bits(footprint->bytes) << at % 64;
    }
    footprint->dense = touched == length;
    // Past a few words a thread, asking thread by thread is quicker.
    if (!footprint->dense && words <= 2 * wg_mask_count(&footprint->mask)) {
        footprint->map = wg_pool_keep(pool, map, (words + 2) * sizeof *map);
        footprint->map_words = words;
    }
}

static const uint8_t *find_writers(WgOffsetPool *pool, const uint32_t *offsets, const WgWindows *windows) {
    uint8_t writers[WG_MAX_THREADS * WG_MOST_WINDOW_VECTORS];
    uint32_t lanes = pool->window_lanes, size = pool->lane_count * windows->vectors;
    memset(writers, WG_NO_WRITER, size);
    for (uint32_t first = 0; first < pool->lane_count; first += lanes) {
        uint32_t start = (uint32_t)windows->starts[first / lanes];
        for (uint32_t lane = 0; lane < lanes; lane++) {
            uint8_t *writer = &writers[first * windows->vectors + (offsets[first + lane] - start) / 4];
            if (*writer != WG_NO_WRITER)
                return NULL;
            *writer = (uint8_t)lane;
        }
    }
    return wg_pool_keep(pool, writers, size);
}

// With more vectors than half its threads, a window is slower than taking each thread by itself.
void wg_plan_windows(WgOffsetPool *pool, const WgLaneOffsets *lane_offsets) {
    uint32_t lanes = pool->window_lanes, vectors = 0;
    if (lane_offsets->has_planned_windows || lane_offsets == &wg_uniform || lane_offsets->bits % 4 || !lanes)
        return;
    WgLaneOffsets *own = (WgLaneOffsets *)lane_offsets; // the pool's
    own->has_planned_windows = true;
    int32_t starts[WG_MAX_THREADS / 8], last_start = INT32_MIN;
    for (uint32_t first = 0; first < pool->lane_count; first += lanes) {
        int32_t lowest = INT32_MAX, highest = INT32_MIN;
        for (uint32_t thread = first; thread < first + lanes; thread++) {
            lowest = WG_MIN(lowest, (int32_t)own->by_thread[thread]);
            highest = WG_MAX(highest, (int32_t)own->by_thread[thread]);
        }
        starts[first / lanes] = lowest;
        last_start = WG_MAX(last_start, lowest);
        vectors = WG_MAX(vectors, ((uint32_t)highest - (uint32_t)lowest) / (4 * lanes) + 1);
        if (vectors > lanes / 2)
            return;
    }
    size_t size = pool->lane_count / lanes * sizeof *starts;
    WgWindows *windows = wg_pool_allocate(pool, sizeof *windows + size);
    if (!windows)
        return;
    windows->vectors = vectors;
    windows->last_start = last_start;
    memcpy(windows->starts, starts, size);
    windows->writers = find_writers(pool, own->by_thread, windows);
    own->windows = windows;
}

static void list_threads(WgOffsetPool *pool, WgFootprint *footprint) {
    if (footprint->bytes != 4 || !footprint->partial)
        return;
    uint16_t threads[WG_MAX_THREADS];
    WG_EACH_STORING_THREAD (thread, &footprint->mask, 4)
        threads[footprint->thread_count++] = (uint16_t)thread;
    footprint->threads = wg_pool_keep(pool, threads, footprint->thread_count * sizeof *threads);
    const WgWindows *windows = footprint->lane_offsets->windows;
    if (!windows || !footprint->threads)
        return;
    // A window takes about as long as one thread, and one more for each of its vectors.
    uint32_t count = (uint32_t)__builtin_popcount(footprint->mask.warps) * WG_WARP_SIZE / pool->window_lanes;
    footprint->has_few_threads = footprint->thread_count < count * (1 + windows->vectors);
}

static void list_lines(WgOffsetPool *pool, WgFootprint *footprint) {
    enum { MOST_LINES = 128 };
    int32_t lines[2 * MOST_LINES], ends[MOST_LINES];
    uint32_t count = 0;
    WG_EACH_THREAD (thread, &footprint->mask) {
        int32_t offset = (int32_t)footprint->lane_offsets->by_thread[thread];
        if (!count || (uint32_t)offset - (uint32_t)lines[count - 1] >= WG_LINE_BYTES) {
            if (count == MOST_LINES)
                return;
            lines[count++] = offset;
        }
        ends[count - 1] = offset;
    }
    uint32_t total = count;
    for (uint32_t i = 0; i < count; i++) {
        bool is_continued = i + 1 < count && (uint32_t)lines[i + 1] - (uint32_t)lines[i] == WG_LINE_BYTES;
        if (!is_continued && (uint32_t)ends[i] - (uint32_t)lines[i] >= WG_LINE_BYTES / 2)
            lines[total++] = ends[i];
    }
    footprint->lines = wg_pool_keep(pool, lines, total * sizeof *lines);
    if (footprint->lines) {
        footprint->line_counts[0] = count;
        footprint->line_counts[1] = total;
    }
}

static void measure(WgOffsetPool *pool, WgFootprint *footprint) {
    const uint32_t *offsets = footprint->lane_offsets->by_thread;
    uint32_t first = offsets[wg_mask_first(&footprint->mask)];
    footprint->number = wg_next_number();
    footprint->lowest = footprint->highest = (int32_t)first;
    WG_EACH_THREAD (thread, &footprint->mask) {
        footprint->lowest = WG_MIN(footprint->lowest, (int32_t)offsets[thread]);
        footprint->highest = WG_MAX(footprint->highest, (int32_t)offsets[thread]);
        footprint->bits |= offsets[thread] - first;
    }
    footprint->spread = spread_of(footprint);
    footprint->has_pairs = footprint->bytes == 8 && has_pairs(footprint);
    footprint->partial = pool->loops->partial_warps(&footprint->mask);
    map_bytes(pool, footprint);
}

typedef struct FootprintKey {
    const WgLaneOffsets *lane_offsets;
    const WgMask *mask;
    uint32_t bytes;
} FootprintKey;

static inline bool same_footprint(const void *item, const void *key) {
    const FootprintKey *wanted = key;
    return wg_footprint_is(item, wanted->lane_offsets, wanted->mask, wanted->bytes);
}

static uint64_t hash_footprint(const FootprintKey *key) {
    uint64_t sum = key->mask->warps;
    WG_EACH_BIT (warp, key->mask->warps)
        sum = sum * 9 + key->mask->lanes[warp];
    return wg_hash_mix(key->lane_offsets->hash + key->bytes, sum);
}

const WgFootprint *wg_find_footprint(WgOffsetPool *pool, WgOpMemo *memo, const WgLaneOffsets *lane_offsets,
                                     const WgMask *mask, uint32_t bytes, bool mask_follows_data) {
    if (wg_memo_gave_up(memo))
        return memo->memory.footprint = NULL;
    FootprintKey key = {lane_offsets, mask, bytes};
    uint64_t hash = hash_footprint(&key);
    const WgFootprint *known = wg_pool_table_find(&pool->footprints, hash, same_footprint, &key);
    if (known) {
        memo->hits += memo->hits < UINT32_MAX;
        return memo->memory.footprint = known;
    }
    memo->misses += mask_follows_data ? DATA_MISS_WEIGHT : 1;
    WgFootprint *fresh = wg_pool_keep(
        pool, &(WgFootprint){.mask = *mask, .bytes = bytes, .lane_offsets = lane_offsets}, sizeof *fresh);
    if (!fresh)
        return NULL;
    measure(pool, fresh);
    wg_plan_windows(pool, lane_offsets);
    if (!mask_follows_data) {
        list_threads(pool, fresh);
        list_lines(pool, fresh);
    }
    return memo->memory.footprint = wg_pool_table_add(&pool->footprints, hash, fresh);
}

void wg_pool_free(WgOffsetPool *pool) {
    free(pool->interned.entries);
    free(pool->answers.entries);
    free(pool->footprints.entries);
    free(pool->repeats.entries);
    free(pool->known_loads.entries);
    wg_arena_free(&pool->arena);
}
