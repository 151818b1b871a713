// The state of mbarriers.
#include "sim/ops/async/mbarrier.h"

#include <stdlib.h>

_Static_assert(sizeof(WgMbarrierState) == 8, "an mbarrier is eight bytes");

// Without a `detail`, the fault is that the mbarrier is in another block.
static void report(const WgMbarrier *mbarrier, WgSpace space, uint64_t address, const char *detail) {
    // An H100 gives cudaErrorLaunchFailure, and an H200 cudaErrorIllegalInstruction for a remote one.
    wg_block_outcome(mbarrier->block, mbarrier->op, detail ? WG_TRAPPED : WG_ILLEGAL_INSTRUCTION);
    wg_block_fault(mbarrier->block, mbarrier->op,
                   (WgFault){.kind = detail ? WG_FAULT_MBARRIER : WG_FAULT_REMOTE_MBARRIER,
                             .thread = mbarrier->thread,
                             .count = 1,
                             .space = space,
                             .access = WG_ATOMIC,
                             .address = address,
                             .bytes = sizeof mbarrier->state,
                             .variable = mbarrier->variable,
                             .detail = detail});
}

// In another block, bytes can be counted, and a thread can arrive if it asks for no token.
static bool may_be_remote(const WgInstruction *instruction) {
    if (instruction->operands[0].written)
        return instruction->operands[0].kind == WG_OPERAND_SINK;
    return !wg_instruction_is(instruction, WG_OP_MBARRIER_INIT) &&
           !wg_instruction_is(instruction, WG_OP_MBARRIER_INVAL) &&
           !wg_instruction_is(instruction, WG_OP_CP_ASYNC_MBARRIER_ARRIVE);
}

bool wg_mbarrier_locate(WgMbarrier *mbarrier, WgBlock *block, const WgOp *op, uint32_t thread,
                        WgExtent extent) {
    extent.bytes = extent.alignment = sizeof mbarrier->state;
    *mbarrier = (WgMbarrier){block, op, thread, .variable = wg_provenance_variable(extent.provenance)};
    WgSpace space = extent.space == WG_GENERIC ? wg_space_of(extent.address) : extent.space;
    if (space != WG_SHARED && space != WG_SHARED_CLUSTER) {
        report(mbarrier, space, extent.address, "an mbarrier must lie in shared memory");
        return false;
    }
    bool own_only =
        extent.space == WG_SHARED || (extent.space == WG_GENERIC && !may_be_remote(op->instruction));
    extent.space = extent.space == WG_SHARED ? WG_SHARED_CLUSTER : extent.space;
    mbarrier->location = wg_locate(block, op, thread, extent);
    if (mbarrier->location.memory && mbarrier->location.owner != block && own_only) {
        wg_mbarrier_fault(mbarrier, NULL);
        return false;
    }
    return mbarrier->location.memory != NULL;
}

bool wg_mbarrier_peek(WgMbarrier *mbarrier, WgBlock *block, const WgOp *op, uint32_t thread,
                      WgExtent extent) {
    if (!wg_mbarrier_locate(mbarrier, block, op, thread, extent))
        return false;
    const WgLocation *location = &mbarrier->location;
    if (wg_is_defined(block, *location, sizeof mbarrier->state))
        memcpy(&mbarrier->state, location->memory, sizeof mbarrier->state);
    if (mbarrier->state.health != WG_MBARRIER_VALID && mbarrier->state.health != WG_MBARRIER_BROKEN)
        wg_mbarrier_fault(mbarrier, "the mbarrier is not initialised, or was invalidated or overwritten");
    return mbarrier->state.health == WG_MBARRIER_VALID;
}

bool wg_mbarrier_find(WgMbarrier *mbarrier, WgBlock *block, const WgOp *op, uint32_t thread,
                      WgExtent extent) {
    if (!wg_mbarrier_peek(mbarrier, block, op, thread, extent))
        return false;
    if (wg_mbarrier_is_due(mbarrier))
        wg_mbarrier_settle(mbarrier);
    return true;
}

void wg_mbarrier_save(const WgMbarrier *mbarrier) {
    memcpy(mbarrier->location.memory, &mbarrier->state, sizeof mbarrier->state);
    mbarrier->block->cluster->changes++;
}

void wg_mbarrier_break(WgMbarrier *mbarrier) {
    mbarrier->state.health = WG_MBARRIER_BROKEN;
    wg_mbarrier_save(mbarrier);
    wg_define(mbarrier->location, sizeof mbarrier->state);
}

void wg_mbarrier_fault(WgMbarrier *mbarrier, const char *detail) {
    report(mbarrier, WG_SHARED, mbarrier->location.address, detail);
    wg_mbarrier_break(mbarrier);
}

void wg_mbarrier_tell(const WgMbarrier *mbarrier, WgSync sync) {
    sync.instruction = mbarrier->op->instruction;
    sync.target = mbarrier->location.owner->rank;
    sync.number = mbarrier->location.address;
    wg_block_sync(mbarrier->block, sync);
}

bool wg_mbarrier_expect(WgMbarrier *mbarrier, int64_t bytes) {
    bytes += mbarrier->state.bytes;
    if (llabs(bytes) > WG_MAX_MBARRIER_COUNT) {
        wg_mbarrier_fault(mbarrier, "the mbarrier's count of bytes goes past 1,048,575");
        return false;
    }
    mbarrier->state.bytes = bytes;
    return true;
}

void wg_mbarrier_settle(WgMbarrier *mbarrier) {
    if (wg_mbarrier_is_due(mbarrier)) {
        mbarrier->state.parity ^= 1;
        mbarrier->state.pending = mbarrier->state.expected;
        wg_mbarrier_tell(mbarrier, (WgSync){.kind = WG_SYNC_MBARRIER_PHASE});
    }
    wg_mbarrier_save(mbarrier);
}

void wg_mbarrier_complete(WgMbarrier *mbarrier, uint64_t bytes) {
    if (mbarrier->state.health == WG_MBARRIER_VALID && wg_mbarrier_expect(mbarrier, -(int64_t)bytes))
        wg_mbarrier_save(mbarrier);
}
