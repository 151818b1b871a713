#include "sim/jit/load_groups.h"

#include "base/hash.h"
#include "sim/fast/defined_spans.h"
#include "sim/fast/spans.h"
#include "sim/machine/move.h"

enum {
    MOST_KNOWN = 512,   // ways in which one region's loads come
    MOST_MISSES = 1024, // beyond its hits, before it tries only the way that it expects
};

typedef struct KnownBundle {
    WgSymbolic address;
    uint64_t least_shift, shift_range; // both 0 in shared memory
    const uint8_t *memory;
    uint64_t shift; // this time
} KnownBundle;

typedef struct GlobalBundle {
    const WgLoadSite *first;
    const uint64_t *shift;
    WgSpan span;
    WgRegion region; // the host frees no allocation while a launch may use it
} GlobalBundle;

typedef struct StagedLoad {
    const WgLoadSite *site;
    const WgSpan *span;
} StagedLoad;

typedef struct WgKnownLoads {
    const WgRegionLoads *loads;
    const WgBlock *block;
    const WgMask *mask;
    struct WgKnownLoads *next; // what followed it last time
    uint64_t version, epoch;   // in which its shared bytes are defined, as for a repeat
    uint32_t global_count, staged_count;
    GlobalBundle *global;
    StagedLoad *staged; // of shared memory
    WgLoadGroup event;
    _Alignas(8) uint8_t slot[WG_ACCESS_SLOT_BYTES];
    KnownBundle bundles[];
} KnownLoads;

const WgRegionLoads *wg_keep_loads(const WgLoadSite *sites, uint32_t count, WgArena *arena) {
    WgRegionLoads loads = {.sites = wg_arena_copy(arena, sites, count, sizeof *sites), .count = count};
    for (const WgLoadSite *site = sites; site < sites + count; site++) {
        loads.bundle_count += site->leader == site->number;
        loads.has_eight_bytes |= ((const WgMove *)site->op->detail)->elements[0].bytes == 8;
    }
    return loads.sites ? wg_arena_copy(arena, &loads, 1, sizeof loads) : NULL;
}

// ---- Finding ----

// Sets the bundles' shifts, and the scratch memory's `memories`, for its `addresses`. False, with both
// spoilt, if those are not of this way.
static inline bool try_shifting(KnownLoads *known, const WgBlock *block, const WgRegionLoads *loads) {
    if (known->loads != loads || known->block != block)
        return false;
    WgScratch *scratch = wg_scratch(block);
    for (uint32_t i = 0, count = loads->bundle_count; i < count; i++) {
        KnownBundle *bundle = &known->bundles[i];
        uint64_t shift = scratch->addresses[i].base - bundle->address.base;
        if (scratch->addresses[i].lane_offsets != bundle->address.lane_offsets || shift % WG_GROUP_STEP ||
            shift - bundle->least_shift > bundle->shift_range)
            return false;
        bundle->shift = shift;
        scratch->memories[i] = (const uint8_t *)((uintptr_t)bundle->memory + shift);
    }
    return wg_mask_equal(block->mask, known->mask);
}

typedef struct LoadsKey {
    const WgBlock *block;
    const WgRegionLoads *loads;
} LoadsKey;

static bool matches(const void *item, const void *key) {
    return try_shifting((KnownLoads *)item, ((const LoadsKey *)key)->block, ((const LoadsKey *)key)->loads);
}

static uint64_t hash_loads(const WgBlock *block, const WgRegionLoads *loads) {
    uint64_t hash = wg_hash_mix((uintptr_t)block, (uintptr_t)loads);
    WG_EACH_BIT (warp, block->mask->warps)
        hash = hash * 9 + block->mask->lanes[warp] + warp;
    for (const WgLoadSite *site = loads->sites; site < loads->sites + loads->count; site++) {
        WgSymbolic address = wg_scratch(block)->addresses[site->bundle];
        if (site->leader == site->number)
            hash = wg_hash_mix(hash + (uintptr_t)address.lane_offsets,
                               site->is_shared ? address.base : address.base % WG_GROUP_STEP);
    }
    return wg_hash_mix(0, hash);
}

static __attribute__((noinline)) KnownLoads *look_up(const WgBlock *block, const WgRegionLoads *loads) {
    return (KnownLoads *)wg_pool_table_find(&wg_fast_worker(block)->pool.known_loads,
                                            hash_loads(block, loads), matches, &(LoadsKey){block, loads});
}

// ---- Making, from loads that have just passed their tests ----

// Shared loads need a repeat, and those of a kernel's parameters have no event.
static bool can_be_grouped(const WgBlock *block, const WgRegionLoads *loads) {
    for (const WgLoadSite *site = loads->sites; site < loads->sites + loads->count; site++) {
        const WgPendingLoad *pending = wg_scratch(block)->loads;
        if (site->is_shared
                ? !pending[site->number].repeat
                : pending[site->leader].span.region->start == block->worker->grid->parameters.start)
            return false;
    }
    return true;
}

static void add_global_bundle(KnownLoads *known, const WgLoadSite *first, const WgSpan *span) {
    KnownBundle *bundle = &known->bundles[first->bundle];
    GlobalBundle *global = &known->global[known->global_count++];
    *global = (GlobalBundle){first, &bundle->shift, *span, *span->region};
    global->span.region = &global->region;
    global->span.mask = known->mask;
    uint64_t at = (uintptr_t)span->memory - (uintptr_t)span->region->bytes;
    uint64_t start = at + (uint64_t)((int64_t)span->lowest + first->least_distance);
    uint64_t end = at + (uint64_t)((int64_t)span->highest + first->greatest_distance) + span->bytes;
    bundle->least_shift = -start;
    bundle->shift_range = span->region->size - (end - start);
}

static bool add_load(WgBlock *block, KnownLoads *known, const WgLoadSite *site, struct WgGroupedLoad *load) {
    const WgScratch *scratch = wg_scratch(block);
    const WgPendingLoad *pending = &scratch->loads[site->number];
    KnownBundle *bundle = &known->bundles[site->bundle];
    if (site->leader == site->number) {
        *bundle = (KnownBundle){scratch->addresses[site->bundle], .memory = scratch->memories[site->bundle]};
        known->mask = &(site->is_shared ? &pending->repeat->span : &pending->span)->footprint->mask;
        if (!site->is_shared)
            add_global_bundle(known, site, &pending->span);
    }
    known->event.sorts |= 1u << (site->is_shared ? WG_SHARED_LANES : WG_WEAK_GLOBAL);
    if (site->is_shared) {
        if (site->way == WG_LOAD_STAGED)
            known->staged[known->staged_count++] = (StagedLoad){site, &pending->repeat->span};
        load->first = &pending->repeat->event;
        return true;
    }
    const GlobalBundle *global = known->global;
    while (global->shift != &bundle->shift)
        global++;
    WgAccess event = wg_bundled_event(block, site, &global->span);
    load->shift = &bundle->shift;
    load->first = wg_pool_keep(&wg_fast_worker(block)->pool, &event, sizeof event);
    return load->first;
}

// NULL when the pool is full.
static KnownLoads *make_known(WgBlock *block, const WgRegionLoads *loads) {
    WgOffsetPool *pool = &wg_fast_worker(block)->pool;
    size_t global_count = 0, staged_count = 0;
    for (const WgLoadSite *site = loads->sites; site < loads->sites + loads->count; site++) {
        global_count += !site->is_shared && site->leader == site->number;
        staged_count += site->is_shared && site->way == WG_LOAD_STAGED;
    }
    KnownLoads *known = wg_pool_allocate(pool, sizeof *known + loads->bundle_count * sizeof *known->bundles);
    struct WgGroupedLoad *grouped;
    if (!known || !(known->staged = wg_pool_allocate(pool, staged_count * sizeof *known->staged)) ||
        !(known->global = wg_pool_allocate(pool, global_count * sizeof *known->global)) ||
        !(grouped = wg_pool_allocate(pool, loads->count * sizeof *grouped)))
        return NULL;
    known->loads = loads;
    known->block = block;
    known->next = known;
    known->event = (WgLoadGroup){grouped, loads->count, .number = wg_next_number(), .slot = known->slot};
    for (uint32_t i = 0; i < loads->count; i++)
        if (!add_load(block, known, &loads->sites[i], &grouped[i]))
            return NULL;
    return (KnownLoads *)wg_pool_table_add(&pool->known_loads, hash_loads(block, loads), known);
}

// ---- Using ----

static inline bool is_known_defined(const WgBlock *block, KnownLoads *known) {
    if (known->event.sorts & 1 << WG_SHARED_LANES &&
        !wg_stays_defined(&block->shared, block, known->version, &known->epoch))
        return false;
    for (uint32_t i = 0; i < known->global_count; i++)
        if (!wg_is_wholly_written(known->global[i].region.written))
            return false;
    return true;
}

static inline void fetch_and_stage(WgBlock *block, const KnownLoads *known) {
    for (const StagedLoad *load = known->staged; load < known->staged + known->staged_count; load++)
        wg_stage_load(block, load->site, load->span);
    for (const GlobalBundle *bundle = known->global; bundle < known->global + known->global_count; bundle++) {
        const WgLoadSite *first = bundle->first;
        uintptr_t memory = (uintptr_t)bundle->span.memory + *bundle->shift;
        if (first->way != WG_LOAD_UNIFORM) {
            wg_fetch_ahead(block, first->op, memory, bundle->span.footprint);
            if (first->next)
                wg_fetch_for_bundle(block, first, memory, bundle->span.footprint);
        }
        if (first->way == WG_LOAD_STAGED) {
            WgSpan span = bundle->span;
            span.memory = (uint8_t *)memory;
            wg_stage_bundle(block, first, &span);
        }
    }
}

// `known` may be NULL.
static __attribute__((noinline)) bool test_and_remember(WgBlock *block, const WgRegionLoads *loads,
                                                        KnownLoads *known, WgOpMemo *memo) {
    if (!wg_test_each_load(block, loads))
        return false;
    if (!known && memo->memory.known_count < MOST_KNOWN && can_be_grouped(block, loads)) {
        memo->memory.known_count++;
        known = make_known(block, loads);
    }
    wg_scratch(block)->known = known;
    if (!known) {
        memo->memory.known_misses += memo->memory.known_misses < MOST_MISSES;
        return true;
    }
    known->version = block->shared.has_taints ? 0 : block->shared.version;
    known->epoch = block->epoch;
    if (memo->memory.known_loads)
        memo->memory.known_loads->next = known;
    memo->memory.known_loads = known;
    return true;
}

bool wg_prepare_loads(WgBlock *block, const WgRegionLoads *loads) {
    // It may be a pointer that has a provenance, which only the interpreter looks up.
    if (block->pointers.highest && loads->has_eight_bytes)
        return false;
    WgOpMemo *memo = wg_memo(block, loads->sites->op);
    KnownLoads *latest = memo->memory.known_loads, *known = latest ? latest->next : NULL;
    if (known && !try_shifting(known, block, loads)) {
        known = memo->memory.known_misses < MOST_MISSES ? look_up(block, loads) : NULL;
        memo->memory.known_misses -= known && memo->memory.known_misses;
    }
    if (!known || !is_known_defined(block, known))
        return test_and_remember(block, loads, known, memo);
    wg_scratch(block)->known = memo->memory.known_loads = latest->next = known;
    __builtin_prefetch(known->next);
    fetch_and_stage(block, known);
    return true;
}

void wg_announce_loads(WgBlock *block, const WgRegionLoads *loads) {
    const KnownLoads *known = wg_scratch(block)->known;
    if (!known)
        wg_announce_each_load(block, loads);
    else if (block->observer && block->observer->hears & known->event.sorts)
        block->observer->loads(block->observer, &known->event);
}
