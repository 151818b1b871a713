// cp.async.bulk.tensor and cp.reduce.async.bulk.tensor in tiled mode.
#include "isa/tensor/box.h"
#include "sim/ops/async/bulk.h"
#include "sim/ops/async/ranges.h"

enum { SHARED_ALIGNMENT = 128, MAP_ALIGNMENT = 64 };

typedef struct TensorCopy {
    WgBlock *block;
    const WgOp *op;
    uint32_t thread;
    WgBox box;
    WgExtent row;   // in global memory: the latest
    uint32_t start; // of the box in shared memory
    WgChunks chunks;
    bool faulted; // in global memory; the other rows would only repeat it
} TensorCopy;

static void refuse(TensorCopy *copy, WgFaultKind kind, const char *detail) {
    WgFault fault = {.kind = kind,
                     .bytes = WG_MIN(wg_box_footprint(&copy->box), UINT32_MAX),
                     .needed = WG_CHUNK_BYTES,
                     .detail = detail};
    wg_refuse_copy(copy->block, copy->op, copy->thread, WG_ILLEGAL_INSTRUCTION, fault);
}

static bool open_box(TensorCopy *copy, unsigned operand) {
    const WgBulk *bulk = copy->op->detail;
    WgExtent extent = wg_operand_extent(copy->block, copy->op, operand, copy->thread, WG_GENERIC, WG_READ);
    extent.bytes = WG_TENSOR_MAP_BYTES;
    extent.alignment = MAP_ALIGNMENT;
    WgLocation location = wg_locate(copy->block, copy->op, copy->thread, extent);
    if (!location.memory) {
        wg_abandon_copy(copy->block, copy->op, copy->thread, 0);
        return false;
    }
    WgTensorMap map;
    memcpy(&map, location.memory, sizeof map);
    int32_t coordinates[WG_TENSOR_MAX_RANK] = {0};
    unsigned rank = copy->op->operands[operand].count - 1;
    for (unsigned axis = 0; axis < rank; axis++)
        coordinates[axis] =
            (int32_t)wg_lane(wg_operand(copy->block, copy->op, operand, 1 + axis), copy->thread);

    WgBoxRefusal refusal = wg_box_open(&copy->box, &map, coordinates, rank, bulk->from_shared);
    if (refusal)
        refuse(copy, refusal == WG_BOX_MISALIGNED ? WG_FAULT_MISALIGNED : WG_FAULT_COPY,
               wg_box_refusal_text(refusal));
    else if (location.space != WG_GLOBAL)
        refuse(copy, WG_FAULT_COPY,
               "a tensor map must lie in global or constant memory, or be a __grid_constant__ parameter");
    else if (!wg_reduction_exists(bulk->reduction, map.element))
        refuse(copy, WG_FAULT_COPY, "this reduction does not exist for the tensor map's element type");
    else
        return true;
    return false;
}

// The part of a row that lies inside the tensor; it may have no memory.
static WgLocation find_row(TensorCopy *copy, uint64_t row) {
    if (copy->faulted || !wg_box_row(&copy->box, row, &copy->row.address))
        return (WgLocation){0};
    WgLocation found = wg_locate(copy->block, copy->op, copy->thread, copy->row);
    copy->faulted = !found.memory;
    return found;
}

static uint32_t chunk_address(const TensorCopy *copy, uint64_t row, uint32_t offset) {
    return wg_swizzle(copy->box.map.swizzle, copy->start + row * copy->box.pitch + offset, 0);
}

static uint32_t take_chunk(TensorCopy *copy, uint64_t row, uint32_t offset) {
    uint32_t address = chunk_address(copy, row, offset);
    wg_chunks_add(&copy->chunks, address);
    return address;
}

static void begin_chunks(TensorCopy *copy, uint32_t start) {
    copy->start = start;
    wg_chunks_begin(&copy->chunks, start, start + wg_box_footprint(&copy->box));
}

// The pattern of a swizzle repeats after eight spans, and goes by the address, not by the tile.
static void check_period(const TensorCopy *copy, unsigned operand, uint32_t start, WgAccessKind access) {
    uint32_t period = 8 * wg_swizzle_span(copy->box.map.swizzle);
    if (start % period == 0)
        return;
    WgProvenance provenance = wg_provenance(wg_operand(copy->block, copy->op, operand, 0), copy->thread);
    wg_block_fault(copy->block, copy->op,
                   (WgFault){.kind = WG_FAULT_SWIZZLE_PERIOD,
                             .thread = copy->thread,
                             .count = 1,
                             .space = WG_SHARED,
                             .access = access,
                             .address = start,
                             .bytes = WG_CHUNK_BYTES,
                             .needed = period,
                             .variable = wg_provenance_variable(provenance)});
}

// For the rows that lie in one allocation.
static void pass_taints(const TensorCopy *copy, WgBlock *receiver, const WgRegion *region) {
    const WgBox *box = &copy->box;
    for (uint64_t row = 0, address; row < box->rows; row++) {
        if (!wg_box_row(box, row, &address) || address - region->start >= region->size ||
            box->end - box->begin > region->size - (address - region->start))
            continue;
        WgLocation from = wg_location_plus((WgLocation){region->bytes, WG_GLOBAL, .region = region},
                                           address - region->start);
        for (uint32_t offset = box->begin; offset < box->end; offset += WG_CHUNK_BYTES)
            wg_copy_taints(copy->block, copy->op, copy->thread,
                           wg_shared_location(receiver, chunk_address(copy, row, offset)),
                           wg_location_plus(from, offset - box->begin),
                           WG_MIN(box->end - offset, (uint32_t)WG_CHUNK_BYTES), false);
    }
}

static void deliver_box(TensorCopy *copy, const WgDelivery *delivery) {
    const WgBox *box = &copy->box;
    uint8_t *shared = delivery->location.storage->bytes;
    check_period(copy, WG_BULK_TARGET, delivery->location.address, WG_WRITE);
    begin_chunks(copy, delivery->location.address);
    WgRegion unwritten = {0}; // an allocation in which a row is
    for (uint64_t row = 0; row < box->rows; row++) {
        uint8_t bytes[WG_MAX_ROW_BYTES];
        WgLocation source = find_row(copy, row);
        wg_box_read_row(box, source.memory, bytes);
        if (source.memory && !wg_is_defined(copy->block, source, box->end - box->begin))
            unwritten = *source.region;
        for (uint32_t offset = 0; offset < box->row_bytes; offset += WG_CHUNK_BYTES)
            memcpy(shared + take_chunk(copy, row, offset), bytes + offset, WG_CHUNK_BYTES);
    }
    for (uint32_t address, size; wg_chunks_take(&copy->chunks, &address, &size);)
        wg_deliver_run(delivery, address, size);
    if (unwritten.bytes)
        pass_taints(copy, delivery->location.owner, &unwritten);
}

static void load_box(TensorCopy *copy) {
    WG_EACH_BIT (rank, wg_receivers(copy->block, copy->op, copy->thread)) {
        WgDelivery delivery;
        wg_open_delivery(&delivery, copy->block, copy->op, copy->thread, rank, wg_box_footprint(&copy->box),
                         SHARED_ALIGNMENT);
        if (delivery.location.memory)
            deliver_box(copy, &delivery);
        wg_mbarrier_complete(&delivery.mbarrier, copy->box.rows * copy->box.row_bytes);
    }
}

static void store_box(TensorCopy *copy) {
    const WgBulk *bulk = copy->op->detail;
    const WgBox *box = &copy->box;
    WgBlock *block = copy->block;
    WgExtent extent = wg_operand_extent(block, copy->op, WG_BULK_SOURCE, copy->thread, WG_SHARED, WG_READ);
    extent.bytes = wg_box_footprint(box);
    extent.alignment = SHARED_ALIGNMENT;
    WgLocation source = wg_locate(block, copy->op, copy->thread, extent);
    if (!source.memory)
        return;
    check_period(copy, WG_BULK_SOURCE, source.address, WG_READ);
    begin_chunks(copy, source.address);
    bool is_defined = wg_is_defined(block, source, extent.bytes), was_used = false;
    for (uint64_t row = 0; row < box->rows; row++) {
        WgLocation target = find_row(copy, row);
        if (!target.memory)
            continue;
        bool goes_by_chunk =
            !was_used && (!is_defined || (bulk->reduction && !wg_is_defined(block, target, box->end)));
        for (uint32_t offset = 0; offset < box->end; offset += WG_CHUNK_BYTES) {
            WgLocation from = wg_shared_location(block, take_chunk(copy, row, offset)),
                       to = wg_location_plus(target, offset);
            wg_reduce(bulk->reduction, box->map.element, to.memory, from.memory, WG_CHUNK_BYTES);
            if (goes_by_chunk && !was_used)
                was_used =
                    wg_copy_out(block, copy->op, copy->thread, to, from,
                                WG_MIN(box->tensor_end - offset, (uint32_t)WG_CHUNK_BYTES), bulk->reduction);
        }
        if (!goes_by_chunk || was_used)
            wg_define(target, box->tensor_end);
    }
    for (uint32_t address, size; wg_chunks_take(&copy->chunks, &address, &size);)
        wg_tell_source(block, copy->op, copy->thread, address, size, NULL);
}

void wg_run_tensor_copy(WgBlock *block, const WgOp *op) {
    const WgBulk *bulk = op->detail;
    WG_EACH_THREAD (thread, block->mask) {
        TensorCopy copy = {.block = block, .op = op, .thread = thread};
        if (!open_box(&copy, bulk->to_shared ? WG_BULK_SOURCE : WG_BULK_TARGET))
            continue;
        copy.row = wg_global_side(block, op, thread);
        copy.row.bytes = copy.box.end - copy.box.begin;
        (bulk->to_shared ? load_box : store_box)(&copy);
    }
}
