#include "exec/block.h"

void wg_block_outcome(WgBlock *block, const WgOp *op, WgOutcome outcome) {
    if (!block->cluster->result.outcome)
        block->cluster->result = (WgLaunchResult){outcome, op->instruction};
}

// A caller that is missing from its own mask gets no error from the GPU.
void wg_block_fault(WgBlock *block, const WgOp *op, WgFault fault) {
    if (fault.kind == WG_FAULT_MISALIGNED)
        wg_block_outcome(block, op, WG_MISALIGNED_ADDRESS);
    else if (fault.kind == WG_FAULT_OUT_OF_RANGE)
        wg_block_outcome(block, op, WG_ILLEGAL_ADDRESS);
    else if (fault.kind != WG_FAULT_NOT_IN_MASK)
        wg_block_outcome(block, op, WG_ILLEGAL_INSTRUCTION);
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
