// clusterlaunchcontrol.try_cancel. It always fails, as it may on a GPU at any time, so every cluster is
// launched and does its own work. A success would make the results depend on the order in which clusters run.
#include "sim/ops/async/bulk.h"

enum { RESPONSE_BYTES = 16 };

static void run_try_cancel(WgBlock *block, const WgOp *op) {
    WG_EACH_THREAD (thread, block->mask) {
        WG_EACH_BIT (rank, wg_receivers(block, op, thread)) {
            WgDelivery delivery;
            wg_open_delivery(&delivery, block, op, thread, rank, RESPONSE_BYTES, RESPONSE_BYTES);
            if (delivery.location.memory) {
                wg_deliver_run(&delivery, delivery.location.address, RESPONSE_BYTES);
                memset(delivery.location.memory, 0, RESPONSE_BYTES); // see query_cancel in isa/alu/bits.c
            }
            wg_mbarrier_complete(&delivery.mbarrier, RESPONSE_BYTES);
        }
    }
}

bool wg_decode_try_cancel(WgDecoder *decoder, WgOp *op) {
    WgBulk *bulk = wg_decode_detail(decoder, op, sizeof *bulk);
    if (!bulk)
        return false;
    bool to_all = wg_instruction_has(op->instruction, WG_MOD_MULTICAST_CLUSTER_ALL);
    *bulk = (WgBulk){.to_shared = true, .mbarrier_operand = 1, .multicasts = to_all, .reaches_all = to_all};
    op->handler = run_try_cancel;
    return true;
}
