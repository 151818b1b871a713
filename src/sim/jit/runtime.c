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

static __attribute__((noinline)) void stage(WgBlock *block, const WgLoadSite *site, const WgSpan *span) {
    const WgMove *move = site->op->detail;
    const WgMoveLoops *moves = wg_fast_worker(block)->moves;
    uint32_t *arrays[WG_MOST_ELEMENTS], next = site->first_staging;
    bool are_words = true;
    for (uint32_t i = 0; i < move->count; i++) {
        arrays[i] = (uint32_t *)scratch_of(block)->stagings[next];
        next += 1 + move->elements[i].wide;
        are_words &= move->elements[i].bytes == 4 && !move->elements[i].wide;
    }
    if (are_words && move->count == 1)
        moves->load_words(arrays[0], span, false);
    else if (are_words && (move->count == 2 || move->count == 4))
        moves->load_vectors(arrays, span);
    else
        for (uint32_t i = 0; i < move->count; i++)
            moves->load(arrays[i], span, move->elements[i], false);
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

static __attribute__((noinline)) const uint8_t *
prepare_unexpected(WgBlock *block, const WgLoadSite *site, const WgLaneOffsets *lane_offsets, uint64_t base) {
    const WgValue address = {.lane_offsets = lane_offsets, .base = base, .provenance = site->provenance};
    const WgMove *move = site->op->detail;
    WgPendingLoad *pending = &scratch_of(block)->loads[site->number];
    if (!wg_shared_span(block, site->op, &move->transfer, &address, &pending->span))
        return NULL;
    pending->repeat = wg_find_repeat(block, site->op, &move->transfer, &address, &pending->span);
    const WgSpan *span = pending->repeat ? &pending->repeat->span : &pending->span;
    return wg_footprint_is_defined(block, site->op, span) ? finish_preparing(block, site, span) : NULL;
}

const uint8_t *wg_prepare_shared_load(WgBlock *block, const WgLoadSite *site,
                                      const WgLaneOffsets *lane_offsets, uint64_t base) {
    if (block->pointers.highest && may_load_pointer(block, site->op->detail))
        return NULL;
    const WgValue address = {.lane_offsets = lane_offsets, .base = base, .provenance = site->provenance};
    WgRepeat *repeat = wg_expected_repeat(block, site->op, &address);
    if (!repeat)
        return prepare_unexpected(block, site, lane_offsets, base);
    scratch_of(block)->loads[site->number].repeat = repeat;
    if (!wg_is_known_defined(&repeat->span) && !wg_footprint_is_defined(block, site->op, &repeat->span))
        return NULL;
    return finish_preparing(block, site, &repeat->span);
}

const uint8_t *wg_prepare_global_load(WgBlock *block, const WgLoadSite *site,
                                      const WgLaneOffsets *lane_offsets, uint64_t base) {
    const WgValue address = {.lane_offsets = lane_offsets, .base = base};
    const WgMove *move = site->op->detail;
    WgPendingLoad *pending = &scratch_of(block)->loads[site->number];
    WgSpan *span = &pending->span;
    pending->repeat = NULL;
    if (may_load_pointer(block, move) || !wg_global_span(block, site->op, &move->transfer, &address, span) ||
        (!wg_is_wholly_written(span->region->written) && !wg_footprint_is_defined(block, site->op, span)))
        return NULL;
    return finish_preparing(block, site, span);
}

void wg_announce_loads(WgBlock *block, const WgLoadSite *sites, uint32_t count) {
    const WgPendingLoad *pending = scratch_of(block)->loads;
    for (const WgLoadSite *site = sites; site < sites + count; site++, pending++) {
        if (pending->repeat) {
            wg_announce_repeat(block, pending->repeat);
            continue;
        }
        const WgTransfer *transfer = &((const WgMove *)site->op->detail)->transfer;
        if (pending->span.space == WG_GLOBAL)
            wg_announce_global(block, site->op, transfer, &pending->span);
        else if (wg_is_heard(block, WG_SHARED_LANES))
            wg_announce(block, site->op, transfer, &pending->span, wg_provenance_variable(site->provenance),
                        NULL);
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
