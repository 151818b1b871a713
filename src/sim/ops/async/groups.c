// Commits and waits.
#include "sim/machine/op.h"

static void tell(WgBlock *block, const WgOp *op, WgSyncKind kind, uint32_t number) {
    wg_block_sync(block, (WgSync){.kind = kind,
                                  .instruction = op->instruction,
                                  .target = block->rank,
                                  .mask = block->mask,
                                  .number = number,
                                  .async = op->instruction->opcode->async});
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

bool wg_decode_commit(WgDecoder *decoder, WgOp *op) {
    (void)decoder;
    op->handler = run_commit;
    return true;
}

// Without an operand it commits too, and leaves no group pending.
bool wg_decode_wait(WgDecoder *decoder, WgOp *op) {
    (void)decoder;
    op->handler = op->instruction->operand_count ? run_wait_group : run_wait_all;
    return true;
}
