// Fences and the cluster's barrier. Each op has its WgSync, all but the mask, as its detail.
#include "sim/machine/grid.h"
#include "sim/machine/groups.h"
#include "sim/ops/control/control.h"

static void tell_sync(WgBlock *block, const WgOp *op) {
    WgSync sync = *(const WgSync *)op->detail;
    sync.mask = block->mask;
    wg_block_sync(block, sync);
}

static void run_fence(WgBlock *block, const WgOp *op) {
    if (((const WgSync *)op->detail)->scope == WG_SCOPE_DEVICE)
        atomic_fetch_add(&block->worker->grid->fences, 1);
    tell_sync(block, op);
}

void wg_cluster_barrier_advance(WgCluster *cluster) {
    uint32_t any_arrived = 0;
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        const WgBlock *block = &cluster->blocks[rank];
        any_arrived |= block->cluster_arrived.warps;
        WG_EACH_BIT (warp, block->live.warps)
            if (block->live.lanes[warp] & ~block->cluster_arrived.lanes[warp])
                return;
    }
    if (!any_arrived)
        return;
    wg_block_sync(cluster->blocks, (WgSync){.kind = WG_SYNC_CLUSTER_PHASE});
    cluster->changes++;
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        WgBlock *block = &cluster->blocks[rank];
        wg_mask_join(&block->cluster_released, &block->cluster_arrived);
        block->cluster_arrived = (WgMask){0};
        wg_wake(block, WG_AT_CLUSTER_BARRIER);
    }
}

static void run_cluster_arrive(WgBlock *block, const WgOp *op) {
    tell_sync(block, op);
    wg_mask_join(&block->cluster_arrived, block->mask);
    wg_cluster_barrier_advance(block->cluster);
}

static void run_cluster_wait(WgBlock *block, const WgOp *op) {
    WgMask early = block->running;
    wg_mask_remove(&early, &block->cluster_released);
    wg_mask_remove(&block->running, &early);
    wg_mask_remove(&block->cluster_released, &block->running);
    wg_suspend_here(block, &early, block->pc - 1, WG_AT_CLUSTER_BARRIER);
    if (block->running.warps)
        tell_sync(block, op);
    else
        wg_stop_running(block);
}

static void run_nothing(WgBlock *block, const WgOp *op) {
    (void)block, (void)op;
}

bool wg_decode_sync(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    WgSync *sync = wg_decode_detail(decoder, op, sizeof *sync);
    if (!sync)
        return false;
    *sync = (WgSync){.kind = WG_SYNC_FENCE,
                     .instruction = instruction,
                     .order = instruction->order,
                     .scope = instruction->scope};
    op->handler = run_fence;
    if (wg_instruction_is(instruction, WG_OP_BARRIER_CLUSTER)) {
        op->steers = wg_instruction_has(instruction, WG_MOD_WAIT);
        op->handler = op->steers ? run_cluster_wait : run_cluster_arrive;
        sync->kind = op->steers ? WG_SYNC_CLUSTER_WAIT : WG_SYNC_CLUSTER_ARRIVE;
    } else if (wg_instruction_is(instruction, WG_OP_GRIDDEPCONTROL)) {
        sync->kind = WG_SYNC_GRID_WAIT;
        op->handler = wg_instruction_has(instruction, WG_MOD_WAIT) ? tell_sync : run_nothing;
    } else if (wg_instruction_has(instruction, WG_MOD_MBARRIER_INIT)) {
        sync->kind = WG_SYNC_INIT_FENCE;
    } else if (wg_instruction_has(instruction, WG_MOD_PROXY)) {
        bool async = wg_instruction_has(instruction, WG_MOD_ASYNC) ||
                     wg_instruction_has(instruction, WG_MOD_ASYNC_GENERIC);
        sync->kind = WG_SYNC_PROXY_FENCE;
        op->handler = async && instruction->space != WG_GLOBAL ? tell_sync : run_nothing;
    }
    return true;
}
