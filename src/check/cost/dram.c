#include "check/cost/dram.h"

#include "banks/sectors.h"
#include "base/hash.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_MAPS = 64, KNOWN_PATTERNS = 256, MOST_RUN_BYTES = 1 << 20, WORD_BITS = 64 };

// Of one allocation, for reading or for writing. It is clear between launches.
struct WgSectorMap {
    uint64_t sectors;
    atomic_bool is_touched;
    _Atomic uint64_t words[];
};

typedef struct Run {
    uint32_t first, count;
} Run;

// The sectors of a pattern, from that of its lowest address.
typedef struct WgSectorRuns {
    uint64_t pattern;
    uint32_t start; // of that address in its sector
    uint32_t count;
    const Run *runs;
} WgSectorRuns;

// ---- Bitmaps ----

static WgSectorMap *find_map(WgSectorMaps *maps, const WgRegion *region, bool writes, bool has_bits) {
    const uint64_t key[] = {region->start, region->size, writes};
    WgSectorMap *map = wg_map_get(&maps->index, key, sizeof key);
    if (map || !WG_RESERVE(&maps->all, maps->all.count + 1))
        return map;
    uint64_t sectors =
        wg_align_up(region->start % WG_SECTOR_BYTES + region->size, WG_SECTOR_BYTES) / WG_SECTOR_BYTES;
    size_t words = has_bits ? sectors / WORD_BITS + 1 : 0;
    if (!(map = calloc(1, sizeof *map + words * sizeof *map->words)))
        return NULL;
    map->sectors = sectors;
    maps->all.items[maps->all.count++] = map;
    return wg_map_put(&maps->index, key, sizeof key, map) ? map : NULL;
}

static __attribute__((noinline)) bool move_cursor(WgDramCounter *counter, WgSectorCursor *cursor,
                                                  const WgAccess *access) {
    pthread_mutex_lock(&counter->maps->lock);
    WgSectorMap *map = find_map(counter->maps, access->region, access->kind != WG_READ, counter->marks);
    pthread_mutex_unlock(&counter->maps->lock);
    *cursor =
        (WgSectorCursor){map, counter->launch, access->region->start, access->region->size, .solid_end = 0};
    if (map && !atomic_exchange(&map->is_touched, true))
        counter->allocated += map->sectors;
    return map;
}

static __attribute__((noinline)) bool set_new_bits(WgDramCounter *counter, _Atomic uint64_t *word,
                                                   uint64_t bits) {
    uint64_t before = atomic_fetch_or_explicit(word, bits, memory_order_relaxed);
    counter->sectors += (uint64_t)__builtin_popcountll(bits & ~before);
    return before || WG_PUSH(&counter->touched, word);
}

static inline bool set_bits(WgDramCounter *counter, _Atomic uint64_t *word, uint64_t bits) {
    return !(bits & ~atomic_load_explicit(word, memory_order_relaxed)) || set_new_bits(counter, word, bits);
}

// Those of the word that holds `sector`, from there up to `end`.
static inline uint64_t bits_of(uint64_t sector, uint64_t end) {
    return wg_low_bits((unsigned)WG_MIN(end - sector, WORD_BITS)) << sector % WORD_BITS;
}

static inline bool mark_run(WgDramCounter *counter, WgSectorMap *map, uint64_t first, uint64_t end) {
    bool done = true;
    for (uint64_t sector = first; sector < end; sector += WORD_BITS - sector % WORD_BITS)
        done &= set_bits(counter, &map->words[sector / WORD_BITS], bits_of(sector, end));
    return done;
}

static inline bool has_gap(const WgSectorMap *map, uint64_t sector, uint64_t end) {
    return bits_of(sector, end) &
           ~atomic_load_explicit(&map->words[sector / WORD_BITS], memory_order_relaxed);
}

// Gathers and sweeps over a table soon have all of its sectors, and then need not be looked at.
static bool is_solid(WgSectorCursor *cursor, uint64_t first, uint64_t end) {
    if (first >= cursor->solid_first && end <= cursor->solid_end)
        return true;
    if (cursor->gap >= first && cursor->gap < end && has_gap(cursor->map, cursor->gap, end))
        return false;
    for (uint64_t sector = first; sector < end; sector += WORD_BITS - sector % WORD_BITS) {
        if (has_gap(cursor->map, sector, end)) {
            cursor->gap = sector;
            return false;
        }
    }
    bool overlaps = first <= cursor->solid_end && end >= cursor->solid_first;
    cursor->solid_first = overlaps ? WG_MIN(first, cursor->solid_first) : first;
    cursor->solid_end = overlaps ? WG_MAX(end, cursor->solid_end) : end;
    return true;
}

// ---- Accesses ----

// `start` is the offset of the lowest address from the first sector of the map.
static bool mark_threads(WgDramCounter *counter, WgSectorMap *map, const WgAccess *access, uint64_t start) {
    uint32_t base = access->base - access->lowest;
    uint64_t word = start / WG_SECTOR_BYTES / WORD_BITS, bits = 0;
    bool done = true;
    WG_EACH_THREAD (thread, access->mask) {
        uint64_t sector = (start + (uint32_t)(base + access->offsets[thread])) / WG_SECTOR_BYTES;
        if (sector / WORD_BITS != word) {
            done &= set_bits(counter, &map->words[word], bits);
            word = sector / WORD_BITS;
            bits = 0;
        }
        bits |= UINT64_C(1) << sector % WORD_BITS;
    }
    return set_bits(counter, &map->words[word], bits) && done;
}

static int by_first(const void *left, const void *right) {
    const Run *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

// Joins each run to the one before if they touch. Gives how many are left.
static uint32_t join_runs(Run *runs, uint32_t count) {
    uint32_t kept = 0;
    for (uint32_t i = 1; i < count; i++) {
        Run *last = &runs[kept];
        if (runs[i].first >= last->first && runs[i].first - last->first <= last->count)
            last->count = WG_MAX(last->count, runs[i].first - last->first + runs[i].count);
        else
            runs[++kept] = runs[i];
    }
    return kept + 1;
}

static __attribute__((noinline)) bool list_runs(WgDramCounter *counter, WgSectorRuns *known,
                                                const WgAccess *access, uint32_t start) {
    if (counter->arena.size > MOST_RUN_BYTES) {
        wg_arena_free(&counter->arena);
        memset(counter->runs, 0, KNOWN_PATTERNS * sizeof *counter->runs);
    }
    Run runs[WG_MAX_THREADS];
    uint32_t count = 0, base = access->base - access->lowest;
    WG_EACH_THREAD (thread, access->mask)
        runs[count++] = (Run){
            (uint32_t)(((uint64_t)start + (uint32_t)(base + access->offsets[thread])) / WG_SECTOR_BYTES), 1};
    count = join_runs(runs, count);
    qsort(runs, count, sizeof *runs, by_first);
    count = join_runs(runs, count);
    const Run *kept = wg_arena_copy(&counter->arena, runs, count, sizeof *runs);
    *known = (WgSectorRuns){kept ? access->pattern : 0, start, count, kept};
    return kept;
}

static bool mark_pattern(WgDramCounter *counter, WgSectorMap *map, const WgAccess *access, uint64_t start) {
    if (!counter->runs && !(counter->runs = calloc(KNOWN_PATTERNS, sizeof *counter->runs)))
        return false;
    uint32_t within = start % WG_SECTOR_BYTES;
    WgSectorRuns *known =
        &counter->runs[(wg_hash_mix(0, access->pattern << 5 | within) >> 40) % KNOWN_PATTERNS];
    if ((known->pattern != access->pattern || known->start != within) &&
        !list_runs(counter, known, access, within))
        return false;
    bool done = true;
    for (const Run *run = known->runs; run < known->runs + known->count; run++) {
        uint64_t first = start / WG_SECTOR_BYTES + run->first;
        done &= mark_run(counter, map, first, first + run->count);
    }
    return done;
}

bool wg_dram_mark(WgDramCounter *counter, WgSectorCursor *cursor, const WgAccess *access) {
    const WgRegion *region = access->region;
    if ((!cursor->map || cursor->launch != counter->launch || cursor->start != region->start ||
         cursor->size != region->size) &&
        !move_cursor(counter, cursor, access))
        return false;
    if (!counter->marks)
        return true;
    uint64_t start = region->start % WG_SECTOR_BYTES + access->window + access->lowest;
    uint64_t first = start / WG_SECTOR_BYTES;
    uint64_t end = (start + (access->highest - access->lowest) + access->bytes - 1) / WG_SECTOR_BYTES + 1;
    if (access->is_range || end - first <= 2)
        return mark_run(counter, cursor->map, first, end);
    if (!counter->memoise)
        return mark_threads(counter, cursor->map, access, start);
    bool is_worth_a_look = (end - first) / WORD_BITS <= WG_MAX_THREADS || cursor->solid_end;
    if (is_worth_a_look && is_solid(cursor, first, end))
        return true;
    return (access->pattern ? mark_pattern : mark_threads)(counter, cursor->map, access, start);
}

// ---- Launches ----

void wg_dram_end_launch(WgDramCounter *counter) {
    for (size_t i = 0; i < counter->touched.count; i++)
        atomic_store_explicit(counter->touched.items[i], 0, memory_order_relaxed);
    counter->touched.count = 0;
    counter->launch++;
}

void wg_sector_maps_trim(WgSectorMaps *maps) {
    for (size_t i = 0; i < maps->all.count; i++)
        atomic_store_explicit(&maps->all.items[i]->is_touched, false, memory_order_relaxed);
    if (maps->all.count > KEPT_MAPS)
        wg_sector_maps_free(maps);
}

void wg_dram_counter_free(WgDramCounter *counter) {
    free((void *)counter->touched.items);
    free(counter->runs);
    wg_arena_free(&counter->arena);
}

void wg_sector_maps_free(WgSectorMaps *maps) {
    for (size_t i = 0; i < maps->all.count; i++)
        free(maps->all.items[i]);
    free((void *)maps->all.items);
    wg_map_free(&maps->index);
    maps->index = (WgMap){0};
    memset(&maps->all, 0, sizeof maps->all);
}
