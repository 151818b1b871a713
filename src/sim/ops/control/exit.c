// The end of threads, and of all waiting for them.
#include "sim/machine/frame.h"
#include "sim/machine/groups.h"
#include "sim/ops/control/control.h"
#include "sim/ops/control/warp.h"

void wg_run_exit(WgBlock *block, const WgOp *op) {
    uint32_t warps = block->running.warps;
    bool others_go_on = block->groups.count || block->cluster->block_count > 1;
    if (others_go_on) {
        wg_block_sync(
            block, (WgSync){.kind = WG_SYNC_EXIT, .instruction = op->instruction, .mask = &block->running});
        wg_mask_remove(&block->live, &block->running);
    }
    if (others_go_on || block->frame->caller) {
        uint32_t count = wg_mask_count(&block->running);
        for (WgFrame *frame = block->frame; frame;)
            frame = wg_frame_leave(block, frame, count);
    }
    wg_stop_running(block);
    if (others_go_on) {
        wg_barriers_after_exit(block);
        wg_cluster_barrier_advance(block->cluster);
        wg_complete_warp_syncs(block, warps);
        wg_wake(block, WG_AT_COLLECTIVE);
    }
}
