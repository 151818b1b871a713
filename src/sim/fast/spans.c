#include "sim/fast/spans.h"

static bool visit_by_footprint(const WgMemoryVisit *visit) {
    const WgTransfer *transfer = visit->transfer;
    WgSpan span;
    if (!wg_start_span(visit->block, visit->op, transfer->address, transfer->mask, transfer->bytes, &span) ||
        !wg_visit_span(visit, transfer->address->base + transfer->offset, span.footprint->bits, &span))
        return false;
    if (span.space == WG_GLOBAL)
        wg_fetch_ahead(visit->block, visit->op, (uintptr_t)span.memory, span.footprint);
    return true;
}

// Addresses that were computed lane by lane, as by a division or from a table, may still lie alike in block
// after block. They then get lane offsets for this access. `offsets` is set in the warps of the mask.
static bool visit_as_before(const WgMemoryVisit *visit, uint64_t base, uint32_t *offsets) {
    enum { PATIENCE = 256 };
    WgBlock *block = visit->block;
    WgFastWorker *fast = wg_fast_worker(block);
    WgOpMemo *memo = wg_memo(block, visit->op);
    if (!fast->paths.lane_offsets || memo->memory.strange_lanes > PATIENCE || wg_memo_gave_up(memo))
        return false;
    WgTransfer transfer = *visit->transfer;
    WG_EACH_BIT (warp, block->worker->all_lanes.warps & ~transfer.mask->warps)
        memset(offsets + warp * WG_WARP_SIZE, 0, WG_WARP_SIZE * sizeof *offsets);
    WgValue address = *transfer.address;
    address.lane_offsets = wg_recognise_offsets(&fast->pool, offsets);
    if (!address.lane_offsets) {
        memo->memory.strange_lanes++;
        return false;
    }
    memo->memory.strange_lanes -= memo->memory.strange_lanes > 0;
    address.base = base;
    transfer.address = &address;
    WgMemoryVisit alike = *visit;
    alike.transfer = &transfer;
    return visit_by_footprint(&alike);
}

// Scattered addresses miss the processor's caches if they lie far apart, or are the block's first. Their
// lines can be on the way while the observer hears of them, and locked instructions would wait for them one
// by one.
static void fetch_scattered(const WgMemoryVisit *visit, uint64_t base, const WgSpan *span) {
    enum { FAR_APART = 256 << 10 };
    WgBlock *block = visit->block;
    const WgRegion *region = &block->regions[visit->op->index];
    WgOpMemo *memo = wg_memo(block, visit->op);
    bool is_first = memo->memory.paced_epoch != block->epoch;
    memo->memory.paced_epoch = block->epoch;
    if (base - region->start < region->size &&
        (is_first || (int64_t)span->highest - span->lowest > FAR_APART))
        wg_fast_worker(block)->moves->fetch((uintptr_t)region->bytes + (base - region->start), span->offsets,
                                            span->mask);
}

static __attribute__((noinline)) bool visit_by_distances(const WgMemoryVisit *visit) {
    const WgTransfer *transfer = visit->transfer;
    const WgValue *address = transfer->address;
    _Alignas(64) uint32_t offsets[WG_MAX_THREADS];
    uint64_t base = wg_lane(address, wg_mask_first(transfer->mask));
    WgDistances distances = wg_fast_worker(visit->block)
                                ->loops->distances(address->lanes, address->slot_class == WG_SLOT_WIDE, base,
                                                   transfer->mask, offsets);
    WgSpan span = {.mask = transfer->mask,
                   .offsets = offsets,
                   .lowest = distances.lowest,
                   .highest = distances.highest,
                   .pads_offsets = true};
    if (!distances.fit)
        return false;
    if (visit_as_before(visit, base, offsets))
        return true;
    fetch_scattered(visit, base + transfer->offset, &span);
    return wg_visit_span(visit, base + transfer->offset, distances.bits, &span);
}

static __attribute__((noinline)) bool visit_by_offsets(const WgMemoryVisit *visit) {
    const WgTransfer *transfer = visit->transfer;
    const WgLaneOffsets *lane_offsets = transfer->address->lane_offsets;
    wg_plan_windows(&wg_fast_worker(visit->block)->pool, lane_offsets);
    WgDistances extent = wg_fast_worker(visit->block)->loops->extent(lane_offsets, transfer->mask);
    WgSpan span = {.mask = transfer->mask,
                   .offsets = lane_offsets->by_thread,
                   .lowest = extent.lowest,
                   .highest = extent.highest,
                   .lane_offsets = lane_offsets};
    return wg_visit_span(visit, transfer->address->base + transfer->offset, extent.bits, &span);
}

bool wg_visit_together(const WgMemoryVisit *visit) {
    WgFastPaths paths = wg_fast_worker(visit->block)->paths;
    if (!visit->transfer->address->lane_offsets)
        return paths.vectors && visit_by_distances(visit);
    return (paths.lane_offsets && visit_by_footprint(visit)) || (paths.vectors && visit_by_offsets(visit));
}
