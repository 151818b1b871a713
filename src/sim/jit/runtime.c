#include "sim/jit/runtime.h"

#include "sim/fast/defined_spans.h"
#include "sim/fast/spans.h"
#include "sim/ops/memory/load_store.h"

static inline WgScratch *scratch_of(const WgBlock *block) {
    return block->tiers[WG_TIER_JIT];
}

static inline unsigned ways_of(const WgFootprint *footprint) {
    return WG_LOAD_STAGED | (footprint->lowest == footprint->highest ? WG_LOAD_UNIFORM : 0) |
           (footprint->spread == WG_ADJACENT ? WG_LOAD_ADJACENT : 0) |
           (footprint->spread == WG_BROADCAST ? WG_LOAD_BROADCAST : 0);
}

// It may be one that has a provenance, which only the interpreter looks up.
static inline bool may_load_pointer(const WgBlock *block, const WgMove *move) {
    return block->pointers.highest && move->elements[0].bytes == 8;
}

unsigned wg_ways_to_load(WgBlock *block, const WgOp *op, const WgValue *address) {
    const WgMove *move = op->detail;
    WgSpan span;
    return !may_load_pointer(block, move) &&
                   wg_start_span(block, op, address, block->mask, move->transfer.bytes, &span)
               ? ways_of(span.footprint)
               : 0;
}

static inline uint32_t *staging_of(const WgBlock *block, uint32_t number) {
    return (uint32_t *)scratch_of(block)->stagings[number];
}

static __attribute__((noinline)) void stage_elements(WgBlock *block, const WgLoadSite *site,
                                                     const WgSpan *span) {
    const WgMove *move = site->op->detail;
    const WgMoveLoops *moves = wg_fast_worker(block)->moves;
    uint32_t *arrays[WG_MOST_ELEMENTS], next = site->first_staging;
    bool are_words = true;
    for (uint32_t i = 0; i < move->count; i++) {
        arrays[i] = staging_of(block, next);
        next += 1 + move->elements[i].wide;
        are_words &= move->elements[i].bytes == 4 && !move->elements[i].wide;
    }
    if (are_words && (move->count == 2 || move->count == 4))
        moves->load_vectors(arrays, span);
    else
        for (uint32_t i = 0; i < move->count; i++)
            moves->load(arrays[i], span, move->elements[i], false);
}

static inline void stage(WgBlock *block, const WgLoadSite *site, const WgSpan *span) {
    if (site->is_word)
        wg_fast_worker(block)->moves->load_words(staging_of(block, site->first_staging), span);
    else
        stage_elements(block, site, span);
}

static inline const uint8_t *finish_preparing(WgBlock *block, const WgLoadSite *site, const WgSpan *span) {
    if (site->way == WG_LOAD_UNIFORM)
        return span->lowest == span->highest ? span->memory + span->lowest : NULL;
    if (site->way == WG_LOAD_STAGED)
        stage(block, site, span);
    else if (span->footprint->spread != (site->way == WG_LOAD_ADJACENT ? WG_ADJACENT : WG_BROADCAST))
        return NULL;
    return span->memory;
}

static inline const WgLoadSite *next_in_bundle(const WgLoadSite *site) {
    return site->next ? site + (site->next - site->number) : NULL;
}

// ---- Shared memory ----

// The repeats of a bundle's loads, which are the same whenever the first one's is.
typedef struct WgBundle {
    const WgLoadSite *first;
    struct WgBundle *other; // of another version of the region
    const uint8_t *memory;
    uint64_t version, epoch; // in which all their bytes are defined, as for a repeat
    WgRepeat *repeats[];
} WgBundle;

static inline WgBundle *find_bundle(const WgRepeat *leader, const WgLoadSite *first) {
    WgBundle *bundle = leader->bundle;
    while (bundle && bundle->first != first)
        bundle = bundle->other;
    return bundle;
}

// Gives its span, or NULL. `repeat` is the one that was expected, if that holds.
static const WgSpan *test_shared_load(WgBlock *block, const WgLoadSite *site, const WgValue *address,
                                      WgRepeat *repeat) {
    const WgMove *move = site->op->detail;
    WgPendingLoad *pending = &scratch_of(block)->loads[site->number];
    if (!repeat && !wg_shared_span(block, site->op, &move->transfer, address, &pending->span))
        return NULL;
    pending->repeat =
        repeat ? repeat : wg_find_repeat(block, site->op, &move->transfer, address, &pending->span);
    const WgSpan *span = pending->repeat ? &pending->repeat->span : &pending->span;
    return wg_is_known_defined(span) || wg_footprint_is_defined(block, site->op, span) ? span : NULL;
}

static void remember_bundle(WgBlock *block, const WgLoadSite *first, const uint8_t *memory) {
    const WgPendingLoad *pending = scratch_of(block)->loads;
    WgRepeat *leader = pending[first->number].repeat;
    size_t count = 0;
    for (const WgLoadSite *site = first; site; site = next_in_bundle(site), count++)
        if (!pending[site->number].repeat)
            return;
    WgBundle *bundle = find_bundle(leader, first);
    if (!bundle) {
        if (!(bundle = wg_pool_allocate(&wg_fast_worker(block)->pool,
                                        sizeof *bundle + count * sizeof *bundle->repeats)))
            return;
        *bundle = (WgBundle){.first = first, .other = leader->bundle, .memory = memory};
        leader->bundle = bundle;
    }
    bundle->version = block->shared.has_taints ? 0 : block->shared.version;
    bundle->epoch = block->epoch;
    count = 0;
    for (const WgLoadSite *site = first; site; site = next_in_bundle(site))
        bundle->repeats[count++] = pending[site->number].repeat;
}

static __attribute__((noinline)) const uint8_t *test_shared_bundle(WgBlock *block, const WgLoadSite *first,
                                                                   const WgLaneOffsets *lane_offsets,
                                                                   uint64_t base, WgRepeat *repeat) {
    const WgValue address = {.lane_offsets = lane_offsets, .base = base, .provenance = first->provenance};
    const uint8_t *memory = NULL;
    for (const WgLoadSite *site = first; site; site = next_in_bundle(site)) {
        const WgSpan *span = test_shared_load(
            block, site, &address, site == first ? repeat : wg_expected_repeat(block, site->op, &address));
        const uint8_t *own = span ? finish_preparing(block, site, span) : NULL;
        if (!own || (memory && (intptr_t)own - (intptr_t)memory != site->distance))
            return NULL;
        memory = memory ? memory : own;
    }
    if (first->next)
        remember_bundle(block, first, memory);
    return memory;
}

const uint8_t *wg_prepare_shared_load(WgBlock *block, const WgLoadSite *first,
                                      const WgLaneOffsets *lane_offsets, uint64_t base) {
    if (block->pointers.highest && may_load_pointer(block, first->op->detail))
        return NULL;
    const WgValue address = {.lane_offsets = lane_offsets, .base = base, .provenance = first->provenance};
    WgRepeat *repeat = wg_expected_repeat(block, first->op, &address);
    if (repeat && !first->next && wg_is_known_defined(&repeat->span)) {
        scratch_of(block)->loads[first->number].repeat = repeat;
        return finish_preparing(block, first, &repeat->span);
    }
    WgBundle *bundle = repeat ? find_bundle(repeat, first) : NULL;
    if (!bundle || block->shared.has_taints ||
        (bundle->version != block->shared.version && bundle->epoch != block->epoch))
        return test_shared_bundle(block, first, lane_offsets, base, repeat);
    bundle->epoch = block->epoch;
    WgRepeat *const *next = bundle->repeats;
    for (const WgLoadSite *site = first; site; site = next_in_bundle(site), next++) {
        scratch_of(block)->loads[site->number].repeat = *next;
        if (site->way == WG_LOAD_STAGED)
            stage(block, site, &(*next)->span);
    }
    return bundle->memory;
}

// ---- Global memory ----

// The later loads of a bundle have the first one's span, moved by a multiple of their size.
static inline WgSpan moved(WgSpan span, const WgLoadSite *site) {
    span.memory = (uint8_t *)((uintptr_t)span.memory + (uint64_t)site->distance);
    return span;
}

static bool bundle_fits(const WgLoadSite *first, const WgSpan *span) {
    int64_t at = (int64_t)((uintptr_t)span->memory - (uintptr_t)span->region->bytes);
    return at + span->lowest + first->least_distance >= 0 &&
           (uint64_t)(at + span->highest + first->greatest_distance) + span->bytes <= span->region->size;
}

static __attribute__((noinline)) bool bundle_is_written(WgBlock *block, const WgLoadSite *first,
                                                        const WgSpan *span) {
    for (const WgLoadSite *site = first; site; site = next_in_bundle(site)) {
        WgSpan own = moved(*span, site);
        if (!wg_footprint_is_defined(block, site->op, &own))
            return false;
    }
    return true;
}

// Neighbouring words, as of a structure, are staged as if they were one vector.
static __attribute__((noinline)) void stage_bundle(WgBlock *block, const WgLoadSite *site,
                                                   const WgSpan *span) {
    while (site) {
        uint32_t *arrays[4], count = 0;
        for (const WgLoadSite *word = site; word && count < WG_COUNT(arrays) && word->is_word &&
                                            word->distance == site->distance + 4 * (int32_t)count;
             word = next_in_bundle(word))
            arrays[count++] = staging_of(block, word->first_staging);
        count = count == 4 ? 4 : count >= 2 ? 2 : 1;
        WgSpan own = moved(*span, site);
        own.bytes *= count;
        if (count == 1)
            stage(block, site, &own);
        else
            wg_fast_worker(block)->moves->load_vectors(arrays, &own);
        while (count--)
            site = next_in_bundle(site);
    }
}

const uint8_t *wg_prepare_global_load(WgBlock *block, const WgLoadSite *first,
                                      const WgLaneOffsets *lane_offsets, uint64_t base) {
    const WgValue address = {.lane_offsets = lane_offsets, .base = base};
    const WgMove *move = first->op->detail;
    WgSpan *span = &scratch_of(block)->loads[first->number].span;
    if (may_load_pointer(block, move) || !wg_global_span(block, first->op, &move->transfer, &address, span) ||
        (first->next && !bundle_fits(first, span)) ||
        (!wg_is_wholly_written(span->region->written) && !bundle_is_written(block, first, span)))
        return NULL;
    if (!first->next)
        return finish_preparing(block, first, span);
    for (const WgLoadSite *site = first; (site = next_in_bundle(site));)
        if (site->starts_line || site->distance == first->least_distance ||
            site->distance == first->greatest_distance)
            wg_fetch_ahead(block, site->op, (uintptr_t)span->memory + (uint64_t)site->distance,
                           span->footprint);
    if (first->way != WG_LOAD_STAGED)
        return finish_preparing(block, first, span);
    stage_bundle(block, first, span);
    return span->memory;
}

// ---- Effects ----

static inline void announce_global(WgBlock *block, const WgLoadSite *site, WgPendingLoad *first) {
    const WgSpan *span = &first->span;
    const WgTransfer *transfer = &((const WgMove *)site->op->detail)->transfer;
    WgAccess *event = &first->event;
    if (!wg_is_heard_in_global(block, transfer, span))
        return;
    if (site->leader == site->number) {
        *event = wg_access_event(block, site->op, transfer, span, WG_NO_VARIABLE, NULL);
    } else {
        event->instruction = site->op->instruction;
        event->scope = transfer->scope;
        event->memory = span->memory + ((int64_t)span->lowest + site->distance);
        event->window = (uint64_t)(event->memory - span->region->bytes);
    }
    block->observer->access(block->observer, event);
}

void wg_announce_loads(WgBlock *block, const WgLoadSite *sites, uint32_t count) {
    WgPendingLoad *loads = scratch_of(block)->loads, *pending = loads;
    for (const WgLoadSite *site = sites; site < sites + count; site++, pending++) {
        if (!site->is_shared)
            announce_global(block, site, &loads[site->leader]);
        else if (pending->repeat)
            wg_announce_repeat(block, pending->repeat);
        else if (wg_is_heard(block, WG_SHARED_LANES))
            wg_announce(block, site->op, &((const WgMove *)site->op->detail)->transfer, &pending->span,
                        wg_provenance_variable(site->provenance), NULL);
    }
}

void wg_open_blended(WgBlock *block, WgValue *value, WgProvenance provenance) {
    wg_set_provenance(block, value, provenance);
    wg_open_lanes(block, value);
}

void wg_write_blended(WgBlock *block, WgValue *value, WgProvenance provenance,
                      const WgLaneOffsets *lane_offsets, uint64_t base) {
    wg_set_provenance(block, value, provenance);
    wg_write_offsets(block, value, lane_offsets, base);
}
