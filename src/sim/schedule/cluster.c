#include "sim/schedule/cluster.h"

#include "sim/machine/definedness/definedness.h"
#include "sim/machine/frame.h"
#include "sim/machine/grid.h"
#include "sim/machine/groups.h"
#include "sim/machine/provenance/provenance.h"
#include "sim/machine/specialiser.h"

#include <stdlib.h>

static bool create_block(WgWorker *worker, WgCluster *cluster, uint32_t rank) {
    const WgLaunch *launch = worker->launch;
    WgBlock *block = &cluster->blocks[rank];
    block->worker = worker;
    block->regions = worker->regions;
    memcpy(block->tiers, worker->tiers, sizeof block->tiers);
    block->cluster = cluster;
    block->rank = rank;
    block->thread_count = launch->block.x * launch->block.y * launch->block.z;
    block->warp_count = wg_warps_end(worker->all_threads.warps);
    block->mask = &block->running;
    block->live_in_others = block->live_in_suspended =
        wg_block_allocate(block, worker->slot_words, sizeof *block->live_in_others);
    block->shared.size = worker->grid->shared_bytes;
    block->shared.capacity = (uint32_t)wg_align_up(block->shared.size, WG_SHARED_GRANULE);
    block->shared.bytes = wg_block_allocate(block, block->shared.capacity + WG_SHARED_SLACK, 1);
    return !worker->failed;
}

WgCluster *wg_cluster_create(WgWorker *worker) {
    WgDim3 size = worker->grid->cluster_size;
    WgCluster *cluster = wg_arena_alloc(&worker->arena, 1, sizeof *cluster);
    if (!cluster)
        return NULL;
    cluster->block_count = size.x * size.y * size.z;
    cluster->blocks = wg_arena_alloc(&worker->arena, cluster->block_count, sizeof *cluster->blocks);
    for (uint32_t rank = 0; cluster->blocks && rank < cluster->block_count; rank++)
        if (!create_block(worker, cluster, rank))
            return NULL;
    return cluster->blocks ? cluster : NULL;
}

static WgDim3 unflatten(uint64_t index, WgDim3 size) {
    if (index < size.x)
        return (WgDim3){(uint32_t)index, 0, 0};
    return (WgDim3){(uint32_t)(index % size.x), (uint32_t)(index / size.x % size.y),
                    (uint32_t)(index / size.x / size.y)};
}

// Memory starts as zeros, so that results do not depend on which block ran here before.
static void clear_memory(WgBlock *block) {
    memset(block->shared.bytes, 0, block->shared.capacity);
    if (block->local.size)
        memset(block->local.bytes, 0, block->local.size);
    wg_start_definedness(block);
    wg_forget_provenances(block);
}

// Runs the hoisted ops. The worker's other blocks share the first one's lanes, into which all would write the
// same. Shared addresses differ from rank to rank, so only blocks of rank 0 share them.
static void set_fixed_values(WgBlock *block) {
    WgWorker *worker = block->worker;
    const WgRoutine *kernel = worker->program->kernel;
    uint32_t count = kernel->flow.fixed_count;
    WgValue *fixed = block->kernel_frame->values + kernel->flow.slot_count - count;
    if (worker->fixed_values && !block->rank) {
        memcpy(fixed, worker->fixed_values, count * sizeof *fixed);
        return;
    }
    block->frame = block->kernel_frame;
    block->values = block->frame->values;
    block->running = worker->all_threads;
    for (const WgOp *op = kernel->fixed_ops; op < kernel->fixed_ops + count; op++)
        op->run(block, op);
    block->running.warps = 0;
    block->frame = NULL;
    if (!block->rank)
        worker->fixed_values = fixed;
}

static void place_block(WgBlock *block) {
    WgDim3 size = block->worker->grid->cluster_size, id = block->cluster->id,
           within = unflatten(block->rank, size);
    block->index = (WgDim3){id.x * size.x + within.x, id.y * size.y + within.y, id.z * size.z + within.z};
    block->observer = block->cluster->observer;
}

static bool run_specialised(WgCluster *cluster, WgClusterStart *start) {
    const WgProgram *program = cluster->blocks->worker->program;
    for (WgTier tier = 0; cluster->block_count == 1 && tier < WG_TIERS; tier++) {
        const WgSpecialiser *specialiser = program->specialisers[tier];
        if (specialiser && specialiser->run_block && specialiser->run_block(cluster->blocks, start))
            return true;
    }
    return false;
}

static void start_block(WgBlock *block) {
    WgWorker *worker = block->worker;
    block->epoch = ++worker->epoch;
    block->clock = block->fuel = block->poll_fuel = block->barriers_in_use = 0;
    block->live = worker->all_threads;
    block->running.warps = 0;
    block->groups.count = 0;
    if (block->cluster_arrived.warps | block->cluster_released.warps)
        block->cluster_arrived = block->cluster_released = (WgMask){0};
    clear_memory(block);
    block->frame = NULL;
    bool is_first = !block->kernel_frame;
    block->kernel_frame = wg_frame_enter(block, worker->program->kernel, NULL, &block->live);
    if (block->kernel_frame && is_first)
        set_fixed_values(block);
    if (block->kernel_frame)
        wg_suspend(block, &block->live, block->kernel_frame, 0, WG_READY, 0);
    else
        wg_block_fail(block, NULL, "the kernel needs more local memory than a thread can have");
}

static const WgInstruction *find_caller(const void *context, uint32_t rank, uint32_t thread, uint32_t depth) {
    const WgBlock *block = &((const WgCluster *)context)->blocks[rank];
    const WgFrame *frame = block->running.warps && wg_mask_has(&block->running, thread) ? block->frame : NULL;
    for (size_t i = 0; !frame && i < block->groups.count; i++)
        if (wg_mask_has(&block->groups.items[i].mask, thread))
            frame = block->groups.items[i].frame;
    for (; frame && depth; depth--)
        frame = frame->caller;
    if (!frame || !frame->caller)
        return NULL;
    // The op may hold a rewritten copy, and observers look at the instructions around the module's own.
    const WgInstruction *call = frame->caller->routine->ops[frame->call_pc].instruction,
                        *first = call->function->instructions;
    return first + (call->id - first->id);
}

void wg_cluster_start(WgCluster *cluster, uint64_t index, WgObserver *observer) {
    *cluster = (WgCluster){
        .blocks = cluster->blocks,
        .block_count = cluster->block_count,
        .index = index,
        .id = unflatten(index, cluster->blocks->worker->grid->clusters),
        .observer = observer,
    };
    WgClusterStart start;
    start.index = index;
    start.worker = cluster->blocks->worker->number;
    start.block_count = cluster->block_count;
    start.caller = find_caller;
    start.context = cluster;
    start.tape = NULL;
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        place_block(&cluster->blocks[rank]);
        start.blocks[rank] = cluster->blocks[rank].index;
    }
    cluster->has_ended = run_specialised(cluster, &start);
    if (cluster->has_ended)
        return;
    for (uint32_t rank = 0; rank < cluster->block_count; rank++)
        start_block(&cluster->blocks[rank]);
    if (observer)
        observer->start(observer, &start);
}

void wg_cluster_finish(WgCluster *cluster) {
    WgGrid *grid = cluster->blocks->worker->grid;
    if (cluster->result.outcome)
        wg_block_sync(cluster->blocks, (WgSync){.kind = WG_SYNC_ABORT});
    if (cluster->observer)
        cluster->observer->finish(cluster->observer);
    bool failed = cluster->printed.failed || cluster->asserted.failed;
    bool printed = cluster->printed.items || cluster->asserted.items;
    if (!cluster->result.outcome && !printed && !failed)
        return;
    pthread_mutex_lock(&grid->lock);
    if (cluster->result.outcome && (!grid->result.outcome || cluster->index < grid->result_cluster)) {
        grid->result = cluster->result;
        grid->result_cluster = cluster->index;
    }
    failed = failed || (printed && !WG_PUSH(&grid->printed, (WgPrinted){cluster->index, cluster->printed,
                                                                        cluster->asserted}));
    pthread_mutex_unlock(&grid->lock);
    if (failed) {
        wg_text_free(&cluster->printed);
        wg_text_free(&cluster->asserted);
        wg_block_fail(cluster->blocks, NULL, "out of memory");
    }
}

void wg_cluster_destroy(WgCluster *cluster) {
    for (uint32_t rank = 0; rank < cluster->block_count; rank++) {
        free(cluster->blocks[rank].groups.items);
        wg_forget_provenances(&cluster->blocks[rank]);
    }
}
