#include "sim/jit/runtime.h"

#include "sim/fast/defined_spans.h"
#include "sim/fast/spans.h"
#include "sim/ops/memory/load_store.h"

// It may be one that has a provenance, which only the interpreter looks up.
static inline bool may_load_pointer(const WgBlock *block, const WgMove *move) {
    return block->pointers.highest && move->elements[0].bytes == 8;
}

unsigned wg_ways_to_load(WgBlock *block, const WgOp *op, const WgValue *address) {
    const WgMove *move = op->detail;
    WgSpan span;
    return !may_load_pointer(block, move) &&
                   wg_start_span(block, op, address, block->mask, move->transfer.bytes, &span)
               ? wg_ways_of(span.footprint)
               : 0;
}

static inline uint32_t *staging_of(const WgBlock *block, uint32_t number) {
    return (uint32_t *)wg_scratch(block)->stagings[number];
}

static __attribute__((noinline)) void stage_elements(WgBlock *block, const WgLoadSite *site,
                                                     const WgSpan *span) {
    const WgMove *move = site->op->detail;
    const WgMoveLoops *moves = wg_fast_worker(block)->moves;
    uint32_t *arrays[WG_MOST_ELEMENTS], next = site->first_staging;
    for (uint32_t i = 0; i < move->count; i++) {
        arrays[i] = staging_of(block, next);
        next += 1 + move->elements[i].wide;
    }
    if (wg_moves_words(move) && (move->count == 2 || move->count == 4))
        moves->load_vectors(arrays, span);
    else
        for (uint32_t i = 0; i < move->count; i++)
            moves->load(arrays[i], span, move->elements[i], false);
}

void wg_stage_load(WgBlock *block, const WgLoadSite *site, const WgSpan *span) {
    if (site->is_word)
        wg_fast_worker(block)->moves->load_words(staging_of(block, site->first_staging), span);
    else
        stage_elements(block, site, span);
}

static inline const uint8_t *finish_preparing(WgBlock *block, const WgLoadSite *site, const WgSpan *span) {
    if (site->way == WG_LOAD_UNIFORM)
        return span->lowest == span->highest ? span->memory + span->lowest : NULL;
    if (site->way == WG_LOAD_STAGED)
        wg_stage_load(block, site, span);
    else if (span->footprint->spread != (site->way == WG_LOAD_ADJACENT ? WG_ADJACENT : WG_BROADCAST))
        return NULL;
    return span->memory;
}

static inline const WgLoadSite *next_in_bundle(const WgLoadSite *site) {
    return site->next ? site + (site->next - site->number) : NULL;
}

// ---- Shared memory ----

// Gives its span, or NULL.
static const WgSpan *test_shared_load(WgBlock *block, const WgLoadSite *site, const WgValue *address) {
    const WgMove *move = site->op->detail;
    WgPendingLoad *pending = &wg_scratch(block)->loads[site->number];
    if (!(pending->repeat = wg_expected_repeat(block, site->op, address))) {
        if (!wg_shared_span(block, site->op, &move->transfer, address, &pending->span))
            return NULL;
        pending->repeat = wg_find_repeat(block, site->op, &move->transfer, address, &pending->span);
    }
    const WgSpan *span = pending->repeat ? &pending->repeat->span : &pending->span;
    return wg_is_known_defined(span) || wg_footprint_is_defined(block, site->op, span) ? span : NULL;
}

// This and its like for global memory give the bundle's memory, or NULL.
static const uint8_t *test_shared_bundle(WgBlock *block, const WgLoadSite *first, const WgValue *address) {
    const uint8_t *memory = NULL;
    for (const WgLoadSite *site = first; site; site = next_in_bundle(site)) {
        const WgSpan *span = test_shared_load(block, site, address);
        const uint8_t *own = span ? finish_preparing(block, site, span) : NULL;
        if (!own || (memory && (intptr_t)own - (intptr_t)memory != site->distance))
            return NULL;
        memory = memory ? memory : own;
    }
    return memory;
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
void wg_stage_bundle(WgBlock *block, const WgLoadSite *first, const WgSpan *span) {
    for (const WgLoadSite *site = first; site;) {
        uint32_t *arrays[4], count = 0;
        for (const WgLoadSite *word = site; word && count < WG_COUNT(arrays) && word->is_word &&
                                            word->distance == site->distance + 4 * (int32_t)count;
             word = next_in_bundle(word))
            arrays[count++] = staging_of(block, word->first_staging);
        count = count == 4 ? 4 : count >= 2 ? 2 : 1;
        WgSpan own = moved(*span, site);
        own.bytes *= count;
        if (count == 1)
            wg_stage_load(block, site, &own);
        else
            wg_fast_worker(block)->moves->load_vectors(arrays, &own);
        while (count--)
            site = next_in_bundle(site);
    }
}

void wg_fetch_for_bundle(WgBlock *block, const WgLoadSite *first, uintptr_t memory,
                         const WgFootprint *footprint) {
    for (const WgLoadSite *site = first; (site = next_in_bundle(site));)
        if (site->starts_line || site->distance == first->least_distance ||
            site->distance == first->greatest_distance)
            wg_fetch_ahead(block, site->op, memory + (uint64_t)site->distance, footprint);
}

static const uint8_t *test_global_bundle(WgBlock *block, const WgLoadSite *first, const WgValue *address) {
    const WgMove *move = first->op->detail;
    WgSpan *span = &wg_scratch(block)->loads[first->number].span;
    if (!wg_global_span(block, first->op, &move->transfer, address, span) || !bundle_fits(first, span) ||
        (!wg_is_wholly_written(span->region->written) && !bundle_is_written(block, first, span)))
        return NULL;
    wg_fetch_for_bundle(block, first, (uintptr_t)span->memory, span->footprint);
    if (first->way != WG_LOAD_STAGED)
        return finish_preparing(block, first, span);
    wg_stage_bundle(block, first, span);
    return span->memory;
}

WgAccess wg_bundled_event(const WgBlock *block, const WgLoadSite *site, const WgSpan *span) {
    WgSpan own = moved(*span, site);
    return wg_access_event(block, site->op, &((const WgMove *)site->op->detail)->transfer, &own,
                           WG_NO_VARIABLE, NULL);
}

// ---- A region's loads ----

bool wg_test_each_load(WgBlock *block, const WgRegionLoads *loads) {
    WgScratch *scratch = wg_scratch(block);
    for (const WgLoadSite *site = loads->sites; site < loads->sites + loads->count; site++) {
        if (site->leader != site->number)
            continue;
        WgSymbolic given = scratch->addresses[site->bundle];
        const WgValue address = {
            .lane_offsets = given.lane_offsets, .base = given.base, .provenance = site->provenance};
        if (!(scratch->memories[site->bundle] =
                  (site->is_shared ? test_shared_bundle : test_global_bundle)(block, site, &address)))
            return false;
    }
    return true;
}

void wg_announce_each_load(WgBlock *block, const WgRegionLoads *loads) {
    for (const WgLoadSite *site = loads->sites; site < loads->sites + loads->count; site++) {
        const WgTransfer *transfer = &((const WgMove *)site->op->detail)->transfer;
        const WgPendingLoad *pending =
            &wg_scratch(block)->loads[site->is_shared ? site->number : site->leader];
        if (!site->is_shared && wg_is_heard_in_global(block, transfer, &pending->span)) {
            WgAccess event = wg_bundled_event(block, site, &pending->span);
            block->observer->access(block->observer, &event);
        } else if (site->is_shared && pending->repeat) {
            wg_announce_repeat(block, pending->repeat);
        } else if (site->is_shared && wg_is_heard(block, WG_SHARED_LANES)) {
            wg_announce(block, site->op, transfer, &pending->span, wg_provenance_variable(site->provenance),
                        NULL);
        }
    }
}

// ---- Registers ----

void wg_open_blended(WgBlock *block, WgValue *value, WgProvenance provenance) {
    wg_set_provenance(block, value, provenance);
    wg_open_lanes(block, value);
}

void wg_write_blended(WgBlock *block, WgValue *value, WgProvenance provenance,
                      const WgLaneOffsets *lane_offsets, uint64_t base) {
    wg_set_provenance(block, value, provenance);
    wg_write_offsets(block, value, lane_offsets, base);
}
