// cp.async.bulk and cp.reduce.async.bulk.
#include "sim/ops/async/bulk.h"

#include "sim/ops/async/ranges.h"

enum { SIZE_OPERAND = 2, OFFSET_MASK = (1 << WG_RANK_SHIFT) - 1 };

uint32_t wg_receivers(WgBlock *block, const WgOp *op, uint32_t thread) {
    const WgBulk *bulk = op->detail;
    if (bulk->reaches_all)
        return (uint32_t)wg_low_bits(block->cluster->block_count);
    return bulk->multicasts ? (uint16_t)wg_lane(wg_operand(block, op, bulk->mbarrier_operand + 1, 0), thread)
                            : 1;
}

static WgExtent receiver_extent(WgBlock *block, const WgOp *op, unsigned operand, uint32_t thread,
                                uint32_t rank) {
    const WgBulk *bulk = op->detail;
    WgExtent extent = wg_operand_extent(block, op, operand, thread, WG_SHARED_CLUSTER, WG_WRITE);
    if (bulk->multicasts)
        extent.address = rank << WG_RANK_SHIFT | (extent.address & OFFSET_MASK);
    return extent;
}

// After a fault, reading what the copy should have brought is not a second finding.
static void excuse_readers(WgBlock *block, WgExtent extent) {
    uint32_t address = extent.address & OFFSET_MASK, rank = extent.address >> WG_RANK_SHIFT;
    if (rank >= block->cluster->block_count)
        return;
    WgBlock *owner = &block->cluster->blocks[rank];
    if (address < owner->shared.size)
        wg_define(wg_shared_location(owner, address), WG_MIN(extent.bytes, owner->shared.size - address));
}

void wg_open_delivery(WgDelivery *delivery, WgBlock *block, const WgOp *op, uint32_t thread, uint32_t rank,
                      uint64_t bytes, uint32_t alignment) {
    const WgBulk *bulk = op->detail;
    WgExtent extent = receiver_extent(block, op, WG_BULK_TARGET, thread, rank);
    extent.bytes = bytes;
    extent.alignment = alignment;
    delivery->variable = wg_provenance_variable(extent.provenance);
    delivery->location = wg_locate(block, op, thread, extent);
    if (!delivery->location.memory)
        excuse_readers(block, extent);
    wg_mbarrier_find(&delivery->mbarrier, block, op, thread,
                     receiver_extent(block, op, bulk->mbarrier_operand, thread, rank));
}

static void tell_run(WgBlock *block, const WgOp *op, uint32_t thread, WgAccessKind kind, WgSharedRange range,
                     const WgMbarrier *mbarrier) {
    WgMask mask = {0};
    wg_mask_add(&mask, thread);
    WgTransfer transfer = {
        .kind = kind, .async = mbarrier ? WG_ASYNC_MBARRIER : WG_ASYNC_BULK, .mask = &mask};
    if (mbarrier) {
        if (mbarrier->state.health != WG_MBARRIER_VALID)
            return; // no wait could ever cover the access
        transfer.mbarrier = mbarrier->location.address;
        transfer.mbarrier_block = mbarrier->location.owner->rank;
    }
    wg_announce_range(block, op, &transfer, range);
}

// The bytes of a copy that are really moved.
typedef struct Part {
    uint32_t start, bytes;
} Part;

WgExtent wg_global_side(WgBlock *block, const WgOp *op, uint32_t thread) {
    const WgBulk *bulk = op->detail;
    WgExtent extent = {WG_GLOBAL, bulk->reduction ? WG_ATOMIC : WG_WRITE, .alignment = WG_CHUNK_BYTES,
                       .async = WG_ASYNC_BULK};
    if (bulk->to_shared) {
        uint32_t first_receiver =
            (uint32_t)__builtin_ctz(wg_receivers(block, op, thread) | 1u << WG_MAX_CLUSTER);
        extent.kind = WG_READ;
        extent.async = WG_ASYNC_MBARRIER;
        extent.mbarrier =
            (uint32_t)receiver_extent(block, op, bulk->mbarrier_operand, thread, first_receiver).address;
    }
    return extent;
}

static WgLocation locate_global_part(WgBlock *block, const WgOp *op, uint32_t thread, uint64_t address,
                                     Part part) {
    WgExtent extent = wg_global_side(block, op, thread);
    extent.address = address;
    extent.bytes = part.bytes;
    if (address % WG_CHUNK_BYTES == 0) {
        extent.address += part.start;
        extent.alignment = 1;
    }
    return wg_locate(block, op, thread, extent);
}

void wg_deliver_run(const WgDelivery *delivery, uint32_t address, uint32_t bytes) {
    const WgMbarrier *mbarrier = &delivery->mbarrier;
    const WgBulk *bulk = mbarrier->op->detail;
    WgSharedRange range = {delivery->location.owner, address, bytes, .variable = delivery->variable};
    tell_run(mbarrier->block, mbarrier->op, mbarrier->thread, bulk->reduction ? WG_ATOMIC : WG_WRITE, range,
             mbarrier);
    if (!bulk->reduction)
        wg_define(wg_shared_location(delivery->location.owner, address), bytes);
}

void wg_tell_source(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t address, uint32_t bytes,
                    const WgMbarrier *mbarrier) {
    WgProvenance provenance = wg_provenance(wg_operand(block, op, WG_BULK_SOURCE, 0), thread);
    WgSharedRange range = {block, address, bytes, .variable = wg_provenance_variable(provenance)};
    tell_run(block, op, thread, WG_READ, range, mbarrier);
}

void wg_refuse_copy(WgBlock *block, const WgOp *op, uint32_t thread, WgOutcome outcome, WgFault fault) {
    const WgBulk *bulk = op->detail;
    WgExtent shared = wg_operand_extent(block, op, bulk->to_shared ? WG_BULK_TARGET : WG_BULK_SOURCE, thread,
                                        WG_SHARED_CLUSTER, bulk->to_shared ? WG_WRITE : WG_READ);
    fault.thread = thread;
    fault.count = 1;
    fault.space = WG_SHARED;
    fault.access = shared.kind;
    fault.address = shared.address & OFFSET_MASK;
    fault.variable = wg_provenance_variable(shared.provenance);
    wg_block_outcome(block, op, outcome);
    wg_block_fault(block, op, fault);
    wg_abandon_copy(block, op, thread, fault.bytes);
}

void wg_abandon_copy(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t bytes) {
    const WgBulk *bulk = op->detail;
    WG_EACH_BIT (rank, bulk->to_shared ? wg_receivers(block, op, thread) : 0) {
        WgExtent target = receiver_extent(block, op, WG_BULK_TARGET, thread, rank);
        target.bytes = bytes;
        excuse_readers(block, target);
        WgMbarrier mbarrier;
        if (wg_mbarrier_find(&mbarrier, block, op, thread,
                             receiver_extent(block, op, bulk->mbarrier_operand, thread, rank)))
            wg_mbarrier_break(&mbarrier);
    }
}

static void copy_to_shared(WgBlock *block, const WgOp *op, uint32_t thread, const WgLocation *source,
                           uint32_t bytes, Part part) {
    const WgBulk *bulk = op->detail;
    WG_EACH_BIT (rank, wg_receivers(block, op, thread)) {
        WgDelivery delivery;
        wg_open_delivery(&delivery, block, op, thread, rank, bytes, WG_CHUNK_BYTES);
        const WgLocation *target = &delivery.location;
        if (target->memory) {
            wg_deliver_run(&delivery, target->address, bytes);
            if (!bulk->reduction && (!source->memory || part.bytes < bytes))
                memset(target->memory, 0, bytes);
            if (source->memory)
                wg_reduce(bulk->reduction, bulk->element, target->memory + part.start, source->memory,
                          part.bytes);
        }
        if (bulk->from_shared && source->memory)
            wg_tell_source(block, op, thread, source->address, bytes, &delivery.mbarrier);
        if (source->memory && target->memory)
            wg_copy_taints(block, op, thread, wg_location_plus(*target, part.start), *source, part.bytes,
                           bulk->reduction);
        wg_mbarrier_complete(&delivery.mbarrier, bytes);
    }
}

static uint64_t address_of(WgBlock *block, const WgOp *op, unsigned operand, uint32_t thread) {
    return wg_operand_extent(block, op, operand, thread, WG_GLOBAL, WG_READ).address;
}

static void copy_from_global(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t bytes) {
    const WgBulk *bulk = op->detail;
    Part part = {0, bytes};
    if (bulk->ignores_ends) {
        part.start = wg_lane(wg_operand(block, op, SIZE_OPERAND + 1, 0), thread) % WG_CHUNK_BYTES;
        uint32_t ignored =
            part.start + wg_lane(wg_operand(block, op, SIZE_OPERAND + 2, 0), thread) % WG_CHUNK_BYTES;
        part.bytes = bytes - WG_MIN(ignored, bytes);
    }
    WgLocation source = {0};
    if (part.bytes)
        source = locate_global_part(block, op, thread, address_of(block, op, WG_BULK_SOURCE, thread), part);
    copy_to_shared(block, op, thread, &source, bytes, part);
}

static void copy_part_to_global(WgBlock *block, const WgOp *op, uint32_t thread, WgLocation whole,
                                Part part) {
    const WgBulk *bulk = op->detail;
    WgLocation target =
        locate_global_part(block, op, thread, address_of(block, op, WG_BULK_TARGET, thread), part);
    if (!whole.memory || !target.memory)
        return;
    WgLocation source = wg_location_plus(whole, part.start);
    wg_tell_source(block, op, thread, source.address, part.bytes, NULL);
    wg_copy_out(block, op, thread, target, source, part.bytes, bulk->reduction);
    wg_reduce(bulk->reduction, bulk->element, target.memory, source.memory, part.bytes);
}

static void copy_masked(WgBlock *block, const WgOp *op, uint32_t thread, WgLocation source, uint32_t bytes) {
    uint32_t mask = (uint16_t)wg_lane(wg_operand(block, op, op->instruction->operand_count - 1, 0), thread);
    Part run = {0};
    for (uint32_t byte = 0; byte <= bytes; byte++) {
        if (byte < bytes && mask >> byte % WG_CHUNK_BYTES & 1) {
            run.bytes++;
            continue;
        }
        if (run.bytes)
            copy_part_to_global(block, op, thread, source, run);
        run = (Part){byte + 1, 0};
    }
}

static void copy_from_shared(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t bytes) {
    const WgBulk *bulk = op->detail;
    WgExtent extent = wg_operand_extent(block, op, WG_BULK_SOURCE, thread, WG_SHARED, WG_READ);
    extent.bytes = bytes;
    extent.alignment = WG_CHUNK_BYTES;
    WgLocation source = wg_locate(block, op, thread, extent);
    if (bulk->to_shared)
        copy_to_shared(block, op, thread, &source, bytes, (Part){0, bytes});
    else if (bulk->is_masked && source.memory)
        copy_masked(block, op, thread, source, bytes);
    else
        copy_part_to_global(block, op, thread, source, (Part){0, bytes});
}

void wg_run_bulk_copy(WgBlock *block, const WgOp *op) {
    const WgBulk *bulk = op->detail;
    const WgValue *size = wg_operand(block, op, SIZE_OPERAND, 0);
    if (block->tainted)
        wg_check_use(block, op, WG_USE_ADDRESS, size, UINT32_MAX, block->mask);
    WG_EACH_THREAD (thread, block->mask) {
        uint32_t bytes = wg_lane(size, thread);
        if (bytes % WG_CHUNK_BYTES) {
            wg_refuse_copy(block, op, thread, WG_MISALIGNED_ADDRESS,
                           (WgFault){.kind = WG_FAULT_MISALIGNED,
                                     .bytes = bytes,
                                     .needed = WG_CHUNK_BYTES,
                                     .detail = "the size of a bulk copy must be a multiple of 16 bytes"});
        } else if (bytes) {
            (bulk->from_shared ? copy_from_shared : copy_from_global)(block, op, thread, bytes);
        }
    }
}
