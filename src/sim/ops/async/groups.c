// Commits and waits.
#include "sim/ops/async/groups.h"

static void tell(WgBlock *block, const WgOp *op, WgSyncKind kind, uint32_t number) {
    const WgAsync *async = op->detail;
    wg_block_sync(block, (WgSync){.kind = kind,
                                  .instruction = op->instruction,
                                  .target = block->rank,
                                  .mask = block->mask,
                                  .number = number,
                                  .async = *async});
}

static void run_commit(WgBlock *block, const WgOp *op) {
    tell(block, op, WG_SYNC_COMMIT, 0);
}

static void run_wait_group(WgBlock *block, const WgOp *op) {
    tell(block, op, WG_SYNC_WAIT_GROUP, op->instruction->operands[0].value);
}

static void run_wait_all(WgBlock *block, const WgOp *op) {
    tell(block, op, WG_SYNC_COMMIT, 0);
    tell(block, op, WG_SYNC_WAIT_GROUP, 0);
}

static void run_nothing(WgBlock *block, const WgOp *op) {
    (void)block;
    (void)op;
}

static bool decode(WgDecoder *decoder, WgOp *op, WgAsync async, WgHandler *handler) {
    WgAsync *detail = wg_decode_detail(decoder, op, sizeof *detail);
    if (!detail)
        return false;
    *detail = async;
    op->handler = handler;
    return true;
}

bool wg_decode_commit(WgDecoder *decoder, WgOp *op, WgAsync async) {
    return decode(decoder, op, async, run_commit);
}

bool wg_decode_wait(WgDecoder *decoder, WgOp *op, WgAsync async) {
    return decode(decoder, op, async, op->instruction->operand_count ? run_wait_group : run_wait_all);
}

bool wg_decode_no_effect(WgOp *op) {
    op->handler = run_nothing;
    return true;
}
