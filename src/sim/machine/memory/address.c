#include "sim/machine/memory/address.h"

#include "sim/machine/definedness/definedness.h"
#include "sim/machine/grid.h"
#include "sim/machine/provenance/provenance.h"

// One piece of memory: a block's shared memory, a thread's local memory, or a global allocation.
typedef struct Piece {
    uint8_t *bytes; // NULL: there is none at that address
    uint64_t size;
    uint64_t at; // the address, from the piece's start
    WgSpace space;
    WgBlock *owner;
    WgStorage *storage;
    const WgRegion *region;
} Piece;

static inline bool holds(const Piece *piece, uint64_t bytes) {
    return piece->bytes && piece->at < piece->size && bytes <= piece->size - piece->at;
}

static inline bool region_holds(const WgRegion *region, uint64_t address) {
    return address - region->start < region->size;
}

// Leaves in `region` the allocation at or near the address, or one of no size.
static void find_region(const WgWorker *worker, uint64_t address, WgRegion *region) {
    const WgHost *host = worker->program->host;
    if (region_holds(&worker->grid->parameters, address))
        *region = worker->grid->parameters;
    else if (region_holds(&worker->grid->workspace, address))
        *region = worker->grid->workspace;
    else if (!host->find_region(host->context, address, region))
        *region = (WgRegion){0};
}

static inline Piece global_piece(WgBlock *block, const WgOp *op, uint64_t address, WgAccessKind kind) {
    WgRegion *region = &block->regions[op->index];
    if (!region_holds(region, address) || block->worker->program->frees)
        find_region(block->worker, address, region);
    bool usable = !region->freed && (kind == WG_READ || !region->read_only);
    return (Piece){usable ? region->bytes : NULL, region->size, address - region->start, WG_GLOBAL,
                   .region = region};
}

static inline Piece shared_piece(WgBlock *block, uint32_t address, bool may_be_remote) {
    const WgCluster *cluster = block->cluster;
    // An address just below a block's memory is an underrun of that block's.
    uint32_t rank = (address + (1u << (WG_RANK_SHIFT - 1))) >> WG_RANK_SHIFT;
    WgBlock *owner = block;
    if (rank < cluster->block_count && (may_be_remote || rank == block->rank)) {
        owner = &cluster->blocks[rank];
        address -= wg_rank_bits(owner);
    }
    WgStorage *storage = &owner->shared;
    return (Piece){storage->bytes, storage->capacity, address, WG_SHARED, owner, .storage = storage};
}

// For local memory, the piece is thread 0's.
static inline Piece find_piece(WgBlock *block, const WgOp *op, WgSpace space, uint64_t address,
                               WgAccessKind kind) {
    if (space == WG_GENERIC) {
        space = wg_space_of(address);
        address -= space == WG_LOCAL ? WG_LOCAL_WINDOW : space == WG_GLOBAL ? 0 : WG_SHARED_WINDOW;
    }
    if (space == WG_SHARED || space == WG_SHARED_CLUSTER)
        return shared_piece(block, (uint32_t)address, space == WG_SHARED_CLUSTER);
    if (space == WG_LOCAL)
        return (Piece){block->local.bytes,      block->frame->local_end, (uint32_t)address, WG_LOCAL, block,
                       .storage = &block->local};
    return global_piece(block, op, address, kind);
}

static __attribute__((noinline)) void announce_mixed(WgBlock *block, const WgOp *op,
                                                     const WgTransfer *transfer, const WgSpan *span) {
    const WgProvenance *provenances = transfer->address->provenances;
    WgProvenance first = provenances[wg_mask_first(span->mask)], differing = 0;
    WG_EACH_BIT (warp, span->mask->warps) {
        const WgProvenance *lanes = provenances + warp * WG_WARP_SIZE;
        if (span->mask->lanes[warp] == UINT32_MAX)
            for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
                differing |= lanes[lane] ^ first;
        else
            WG_EACH_BIT (lane, span->mask->lanes[warp])
                differing |= lanes[lane] ^ first;
    }
    uint16_t variables[WG_MAX_THREADS];
    if (differing)
        WG_EACH_THREAD (thread, span->mask)
            variables[thread] = wg_provenance_variable(provenances[thread]);
    wg_announce(block, op, transfer, span, wg_provenance_variable(first), differing ? variables : NULL);
}

bool wg_announce_global(WgBlock *block, const WgOp *op, const WgTransfer *transfer, const WgSpan *span) {
    bool is_heard = wg_is_heard_in_global(block, transfer, span);
    if (is_heard)
        wg_announce(block, op, transfer, span, WG_NO_VARIABLE, NULL);
    return is_heard;
}

void wg_announce_range(WgBlock *block, const WgOp *op, const WgTransfer *transfer, WgSharedRange range) {
    if (!range.bytes || !wg_is_heard(block, WG_SHARED_RANGES))
        return;
    WgSpan span = {.mask = transfer->mask,
                   .offsets = wg_uniform.by_thread,
                   .space = WG_SHARED,
                   .owner = range.owner,
                   .storage = &range.owner->shared};
    WgAccess event = wg_access_event(block, op, transfer, &span, range.variable, NULL);
    event.is_range = true;
    event.base = event.lowest = event.highest = range.address;
    event.bytes = range.bytes;
    event.chunks = range.chunks;
    block->observer->access(block->observer, &event);
}

static void announce_extent(WgBlock *block, const WgOp *op, uint32_t thread, const WgExtent *extent,
                            const Piece *piece) {
    WgMask mask = {0};
    wg_mask_add(&mask, thread);
    WgTransfer transfer = {.kind = extent->kind,
                           .order = extent->kind == WG_ATOMIC ? WG_RELAXED : WG_WEAK,
                           .scope = WG_SCOPE_DEVICE,
                           .async = extent->async};
    if (extent->async == WG_ASYNC_MBARRIER) {
        Piece mbarrier = shared_piece(block, extent->mbarrier, true);
        transfer.mbarrier = (uint32_t)mbarrier.at;
        transfer.mbarrier_block = mbarrier.owner->rank;
    }
    WgSpan span = {.mask = &mask,
                   .memory = piece->bytes + piece->at,
                   .offsets = wg_uniform.by_thread,
                   .bytes = (uint32_t)extent->bytes,
                   .space = WG_GLOBAL,
                   .region = piece->region};
    if (span.bytes && wg_is_heard_in_global(block, &transfer, &span)) {
        WgAccess access = wg_access_event(block, op, &transfer, &span, WG_NO_VARIABLE, NULL);
        access.is_range = true;
        block->observer->access(block->observer, &access);
    }
}

static __attribute__((noinline)) void visit_local(const WgMemoryVisit *visit, WgSpan *span) {
    _Alignas(64) uint32_t offsets[WG_MAX_THREADS];
    uint32_t stride = visit->block->local_stride;
    if (visit->block->observer && visit->transfer->address->provenance)
        wg_check_local_span(visit->block, visit->op, visit->transfer, span);
    if (wg_is_heard(visit->block, WG_ANY_LOCAL))
        wg_announce(visit->block, visit->op, visit->transfer, span, WG_NO_VARIABLE, NULL);
    visit->block->worker->primitives.loops.stagger(offsets, span->offsets, stride, span->mask->warps);
    WgSpan spread = {.mask = span->mask,
                     .memory = span->memory,
                     .offsets = offsets,
                     .lowest = span->lowest,
                     .highest = span->highest + (int32_t)(visit->block->local.size - stride),
                     .bytes = span->bytes,
                     .space = WG_LOCAL,
                     .base = span->base,
                     .owner = span->owner,
                     .storage = span->storage};
    visit->visitor(visit->block, visit->op, &spread, visit->context);
}

static inline void visit_global(const WgMemoryVisit *visit, const WgSpan *span) {
    WgBlock *block = visit->block;
    bool is_heard = !visit->transfer->silent && wg_announce_global(block, visit->op, visit->transfer, span);
    visit->visitor(block, visit->op, span, visit->context);
    if (is_heard && visit->transfer->order != WG_WEAK)
        block->observer->landed(block->observer);
}

// `span` has its threads and offsets; the piece is at the lowest of them.
static inline void visit_piece(const WgMemoryVisit *visit, const Piece *piece, WgSpan *span) {
    WgBlock *block = visit->block;
    const WgTransfer *transfer = visit->transfer;
    span->memory = (uint8_t *)((uintptr_t)piece->bytes + piece->at - (uint64_t)span->lowest);
    span->base = (uint32_t)piece->at - (uint32_t)span->lowest;
    span->bytes = transfer->bytes;
    span->space = piece->space;
    span->owner = piece->owner;
    span->storage = piece->storage;
    span->region = piece->region;
    if (piece->space == WG_LOCAL) {
        visit_local(visit, span);
        return;
    }
    if (piece->space == WG_GLOBAL) {
        visit_global(visit, span);
        return;
    }
    if (wg_is_heard(block, WG_SHARED_LANES) && !transfer->silent) {
        WgProvenance provenance = transfer->address->provenance;
        if (provenance != WG_MIXED_PROVENANCE)
            wg_announce(block, visit->op, transfer, span, wg_provenance_variable(provenance), NULL);
        else
            announce_mixed(block, visit->op, transfer, span);
    }
    visit->visitor(block, visit->op, span, visit->context);
}

bool wg_visit_span(const WgMemoryVisit *visit, uint64_t base, uint32_t bits, WgSpan *span) {
    const WgTransfer *transfer = visit->transfer;
    uint64_t lowest = base + (uint64_t)span->lowest;
    Piece piece = find_piece(visit->block, visit->op, transfer->space, lowest, transfer->kind);
    if ((lowest | bits) & (transfer->bytes - 1) ||
        !holds(&piece, (uint64_t)((int64_t)span->highest - span->lowest) + transfer->bytes))
        return false;
    visit_piece(visit, &piece, span);
    return true;
}

static WgLocation location_in(const Piece *piece, uint64_t address) {
    return (WgLocation){piece->bytes + address, piece->space,  piece->owner,
                        piece->storage,         piece->region, address};
}

// Describes a fault of one thread, or counts one more like it.
static void note_fault(WgFault *fault, uint32_t thread, const Piece *piece, const WgExtent *extent) {
    uint64_t address = piece->space == WG_GLOBAL ? extent->address : piece->at;
    if (!fault->count++) {
        fault->thread = thread;
        fault->space = piece->space;
        fault->access = extent->kind;
        fault->address = address;
        fault->bytes = (uint32_t)extent->bytes;
        fault->needed = extent->alignment;
        fault->variable =
            piece->space == WG_SHARED ? wg_provenance_variable(extent->provenance) : WG_NO_VARIABLE;
    }
    fault->highest = WG_MAX(fault->highest, address);
}

static void tell_fault(WgBlock *block, const WgOp *op, WgFault *fault) {
    if (!fault->count)
        return;
    WgRegion region = {0};
    if (fault->space == WG_GLOBAL)
        find_region(block->worker, fault->address, &region);
    fault->region = region.start ? &region : NULL;
    wg_block_fault(block, op, *fault);
    fault->region = NULL;
}

// Checks one thread's extent, and counts its fault if it has one.
static bool admit(WgFault faults[2], uint32_t thread, const Piece *piece, const WgExtent *extent) {
    bool inside = holds(piece, extent->bytes), aligned = extent->address % extent->alignment == 0;
    if (inside && aligned)
        return true;
    // A GPU tests alignment first. That an access which starts inside then ends outside is no second fault.
    if (!aligned)
        note_fault(&faults[WG_FAULT_MISALIGNED], thread, piece, extent);
    if (aligned || !holds(piece, 1))
        note_fault(&faults[WG_FAULT_OUT_OF_RANGE], thread, piece, extent);
    // The store is dropped, but it is one fault, and the reads that miss it are no second one.
    if (inside && extent->kind != WG_READ && piece->space != WG_LOCAL)
        wg_define(location_in(piece, piece->at), extent->bytes);
    return false;
}

// Takes from `left` the threads that are in the same piece as its first, and within 31 bits of it.
static void visit_next_piece(const WgMemoryVisit *visit, const uint64_t *addresses, WgMask *left) {
    const WgTransfer *transfer = visit->transfer;
    uint64_t base = addresses[wg_mask_first(left)];
    Piece piece = find_piece(visit->block, visit->op, transfer->space, base, transfer->kind);
    uint32_t offsets[WG_MAX_THREADS] = {0};
    WgMask mask = {0};
    WgSpan span = {.mask = &mask, .offsets = offsets};
    WG_EACH_THREAD (thread, left) {
        int64_t distance = (int64_t)(addresses[thread] - base);
        if (distance != (int32_t)distance || piece.at + (uint64_t)distance >= piece.size)
            continue;
        wg_mask_add(&mask, thread);
        offsets[thread] = (uint32_t)distance;
        span.lowest = WG_MIN(span.lowest, (int32_t)distance);
        span.highest = WG_MAX(span.highest, (int32_t)distance);
    }
    wg_mask_add(&mask, wg_mask_first(left));
    wg_mask_remove(left, &mask);
    if (!holds(&piece, transfer->bytes)) { // another processor thread has just freed it
        visit->visitor(visit->block, visit->op, &(WgSpan){.mask = &mask, .bytes = transfer->bytes},
                       visit->context);
        return;
    }
    piece.at += (uint64_t)span.lowest;
    visit_piece(visit, &piece, &span);
}

// The plain way, which handles every case.
static __attribute__((noinline)) void visit_by_thread(const WgMemoryVisit *visit) {
    WgTransfer transfer = *visit->transfer;
    WgValue address = *transfer.address; // a copy, which the visitor cannot overwrite
    WgProvenance provenances[WG_MAX_THREADS];
    uint64_t addresses[WG_MAX_THREADS];
    WgFault faults[2] = {{.kind = WG_FAULT_MISALIGNED}, {.kind = WG_FAULT_OUT_OF_RANGE}};
    WgMask admitted = {0}, dropped = {0};
    WG_EACH_THREAD (thread, transfer.mask) {
        addresses[thread] = wg_lane(&address, thread) + transfer.offset;
        provenances[thread] = wg_provenance(&address, thread);
        WgExtent extent = {transfer.space, transfer.kind,  addresses[thread],
                           transfer.bytes, transfer.bytes, .provenance = provenances[thread]};
        Piece piece = find_piece(visit->block, visit->op, extent.space, extent.address, extent.kind);
        wg_mask_add(admit(faults, thread, &piece, &extent) ? &admitted : &dropped, thread);
    }
    tell_fault(visit->block, visit->op, &faults[0]);
    tell_fault(visit->block, visit->op, &faults[1]);
    address.provenances = provenances;
    transfer.address = &address;
    WgMemoryVisit copy = *visit;
    copy.transfer = &transfer;
    while (admitted.warps)
        visit_next_piece(&copy, addresses, &admitted);
    if (dropped.warps)
        visit->visitor(visit->block, visit->op, &(WgSpan){.mask = &dropped, .bytes = transfer.bytes},
                       visit->context);
}

void wg_visit_memory(WgBlock *block, const WgOp *op, const WgTransfer *transfer, WgSpanVisitor *visitor,
                     void *context) {
    const WgMemoryVisit visit = {block, op, transfer, visitor, context};
    const WgPrimitives *primitives = &block->worker->primitives;
    if (!primitives->visit_together || !primitives->visit_together(&visit))
        visit_by_thread(&visit);
}

WgLocation wg_locate(WgBlock *block, const WgOp *op, uint32_t thread, WgExtent extent) {
    WgFault faults[2] = {{.kind = WG_FAULT_MISALIGNED}, {.kind = WG_FAULT_OUT_OF_RANGE}};
    Piece piece = find_piece(block, op, extent.space, extent.address, extent.kind);
    extent.alignment = WG_MAX(extent.alignment, 1);
    if (!admit(faults, thread, &piece, &extent)) {
        tell_fault(block, op, &faults[0]);
        tell_fault(block, op, &faults[1]);
        return (WgLocation){.space = piece.space};
    }
    if (piece.space == WG_GLOBAL && block->observer)
        announce_extent(block, op, thread, &extent, &piece);
    uint64_t at = piece.at + (piece.space == WG_LOCAL ? (uint64_t)thread * block->local_stride : 0);
    return location_in(&piece, at);
}

const uint8_t *wg_peek(WgBlock *block, const WgOp *op, uint32_t thread, uint64_t address,
                       uint64_t *available) {
    Piece piece = find_piece(block, op, WG_GENERIC, address, WG_READ);
    *available = holds(&piece, 1) ? piece.size - piece.at : 0;
    return *available ? piece.bytes + piece.at + (piece.space == WG_LOCAL ? thread * block->local_stride : 0)
                      : NULL;
}
