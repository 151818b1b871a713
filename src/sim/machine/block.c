#include "sim/machine/block.h"

void wg_block_outcome(WgBlock *block, const WgOp *op, WgOutcome outcome) {
    if (!block->cluster->result.outcome)
        block->cluster->result = (WgLaunchResult){.outcome = outcome, .instruction = op->instruction};
}

// A GPU maps memory in pages of 2 MiB, and so misses a short overrun that stays in an allocation's last page.
static bool stays_in_last_page(const WgFault *fault) {
    enum { PAGE_BYTES = 2 << 20, SHORT_OVERRUN = 64 << 10 };
    const WgRegion *region = fault->region;
    if (!region || region->freed || fault->address < region->start ||
        fault->address + fault->bytes <= region->start + region->size)
        return false;
    return fault->highest - region->start <
           WG_MIN(wg_align_up(region->size, PAGE_BYTES), region->size + SHORT_OVERRUN);
}

// The error that a GPU gives; WG_FINISHED for none.
static WgOutcome outcome_of(const WgFault *fault) {
    switch (fault->kind) {
    case WG_FAULT_MISALIGNED: return WG_MISALIGNED_ADDRESS;
    case WG_FAULT_OUT_OF_RANGE: return stays_in_last_page(fault) ? WG_FINISHED : WG_ILLEGAL_ADDRESS;
    case WG_FAULT_LOCAL_OVERRUN:
    case WG_FAULT_NOT_IN_MASK:
    case WG_FAULT_MASKS_DIFFER:
    case WG_FAULT_PARTIAL_WARP:
    case WG_FAULT_BARRIER_SKIPPED:
    case WG_FAULT_SWIZZLE_PERIOD: return WG_FINISHED;
    default: return WG_ILLEGAL_INSTRUCTION;
    }
}

void wg_block_fault(WgBlock *block, const WgOp *op, WgFault fault) {
    if (outcome_of(&fault) != WG_FINISHED)
        wg_block_outcome(block, op, outcome_of(&fault));
    fault.instruction = op->instruction;
    fault.block = block->rank;
    if (block->observer)
        block->observer->fault(block->observer, &fault);
}

void wg_block_fail(WgBlock *block, const WgOp *op, const char *reason) {
    WgWorker *worker = block->worker;
    if (!worker->failed && op && op->instruction)
        wg_instruction_fail(op->instruction, &worker->error, "%s", reason);
    else if (!worker->failed)
        wg_error_set(&worker->error, "%s", reason);
    worker->failed = worker->halted = true;
    block->limit = 0;
}

void *wg_block_allocate(WgBlock *block, size_t count, size_t item_size) {
    void *items = wg_arena_alloc(&block->worker->arena, count, item_size);
    if (!items)
        wg_block_fail(block, NULL, "out of memory");
    return items;
}
