// st.bulk, which clears a run of shared memory. Unlike the other bulk instructions, it is done when it ends.
#include "sim/ops/async/async.h"

enum { TARGET, SIZE, VALUE, UNIT_BYTES = 8 };

static void clear(WgBlock *block, const WgOp *op, uint32_t thread, uint64_t bytes) {
    WgExtent extent = wg_operand_extent(block, op, TARGET, thread, WG_SHARED, WG_WRITE);
    extent.bytes = bytes;
    extent.alignment = UNIT_BYTES;
    if (bytes % UNIT_BYTES)
        wg_block_fault(block, op,
                       (WgFault){.kind = WG_FAULT_MISALIGNED,
                                 .thread = thread,
                                 .count = 1,
                                 .space = WG_SHARED,
                                 .access = WG_WRITE,
                                 .address = extent.address & ((1 << WG_RANK_SHIFT) - 1),
                                 .bytes = bytes,
                                 .needed = UNIT_BYTES,
                                 .variable = wg_provenance_variable(extent.provenance),
                                 .detail = "the size of st.bulk must be a multiple of 8 bytes"});
    WgLocation target = wg_locate(block, op, thread, extent);
    if (!target.memory)
        return;
    WgMask mask = {0};
    wg_mask_add(&mask, thread);
    wg_announce_range(
        block, op, &(WgTransfer){.kind = WG_WRITE, .mask = &mask},
        (WgSharedRange){block, target.address, bytes, .variable = wg_provenance_variable(extent.provenance)});
    wg_define(target, bytes);
    memset(target.memory, 0, bytes);
}

static void run_bulk_store(WgBlock *block, const WgOp *op) {
    const WgValue *size = wg_operand(block, op, SIZE, 0);
    if (block->tainted)
        wg_check_use(block, op, WG_USE_ADDRESS, size, UINT32_MAX, block->mask);
    WG_EACH_THREAD (thread, block->mask)
        if (wg_lane(size, thread))
            clear(block, op, thread, wg_lane(size, thread));
}

bool wg_decode_bulk_store(WgDecoder *decoder, WgOp *op) {
    op->handler = run_bulk_store;
    return !op->instruction->operands[VALUE].value || wg_decode_refuse(decoder, op);
}
