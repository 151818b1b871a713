#include "sim/machine/registers/special.h"

#include "base/clock.h"
#include "sim/machine/grid.h"

typedef enum Special {
    // These vary by thread, and index the worker's `thread_offsets`.
    TID_X,
    TID_Y,
    TID_Z,
    LANE,
    WARP,
    LANEMASK_EQ,
    LANEMASK_LE,
    LANEMASK_LT,
    LANEMASK_GE,
    LANEMASK_GT,
    // These come in threes.
    NTID,
    CTAID = NTID + 3,
    NCTAID = CTAID + 3,
    CLUSTERID = NCTAID + 3,
    NCLUSTERID = CLUSTERID + 3,
    CLUSTER_CTAID = NCLUSTERID + 3,
    CLUSTER_NCTAID = CLUSTER_CTAID + 3,
    ZERO = CLUSTER_NCTAID + 3,
    WARP_SLOTS,
    SMID,
    NSMID,
    GRIDID,
    CLUSTER_RANK,
    CLUSTER_SIZE,
    EXPLICIT_CLUSTER,
    DYNAMIC_SHARED,
    TOTAL_SHARED,
    ALL_SHARED,
    RESERVED_BEGIN,
    RESERVED_END,
    RESERVED_BYTES,
    RESERVED_SCRATCH,
    WORKSPACE_HIGH,
    WORKSPACE_LOW,
    // These tick.
    CLOCK,
    CLOCK_HIGH,
    TIMER,
    TIMER_HIGH,
} Special;

static const struct {
    const char *name;
    Special special;
    WgSlotClass slot_class;
} scalars[] = {
    {"%laneid", LANE, WG_SLOT_NARROW},
    {"%warpid", WARP, WG_SLOT_NARROW},
    {"%nwarpid", WARP_SLOTS, WG_SLOT_NARROW},
    {"%lanemask_eq", LANEMASK_EQ, WG_SLOT_NARROW},
    {"%lanemask_le", LANEMASK_LE, WG_SLOT_NARROW},
    {"%lanemask_lt", LANEMASK_LT, WG_SLOT_NARROW},
    {"%lanemask_ge", LANEMASK_GE, WG_SLOT_NARROW},
    {"%lanemask_gt", LANEMASK_GT, WG_SLOT_NARROW},
    {"%smid", SMID, WG_SLOT_NARROW},
    {"%nsmid", NSMID, WG_SLOT_NARROW},
    {"%gridid", GRIDID, WG_SLOT_WIDE},
    {"%cluster_ctarank", CLUSTER_RANK, WG_SLOT_NARROW},
    {"%cluster_nctarank", CLUSTER_SIZE, WG_SLOT_NARROW},
    {"%is_explicit_cluster", EXPLICIT_CLUSTER, WG_SLOT_PREDICATE},
    {"%dynamic_smem_size", DYNAMIC_SHARED, WG_SLOT_NARROW},
    {"%total_smem_size", TOTAL_SHARED, WG_SLOT_NARROW},
    {"%aggr_smem_size", ALL_SHARED, WG_SLOT_NARROW},
    {"%reserved_smem_offset_begin", RESERVED_BEGIN, WG_SLOT_NARROW},
    {"%reserved_smem_offset_end", RESERVED_END, WG_SLOT_NARROW},
    {"%reserved_smem_offset_cap", RESERVED_BYTES, WG_SLOT_NARROW},
    {"%reserved_smem_offset_0", RESERVED_BEGIN, WG_SLOT_NARROW},
    {"%reserved_smem_offset_1", RESERVED_SCRATCH, WG_SLOT_NARROW},
    // Cooperative groups find the grid's barrier through these two.
    {"%envreg1", WORKSPACE_HIGH, WG_SLOT_NARROW},
    {"%envreg2", WORKSPACE_LOW, WG_SLOT_NARROW},
    {"%clock", CLOCK, WG_SLOT_NARROW},
    {"%clock_hi", CLOCK_HIGH, WG_SLOT_NARROW},
    {"%clock64", CLOCK, WG_SLOT_WIDE},
    {"%globaltimer", TIMER, WG_SLOT_WIDE},
    {"%globaltimer_lo", TIMER, WG_SLOT_NARROW},
    {"%globaltimer_hi", TIMER_HIGH, WG_SLOT_NARROW},
};

static const struct {
    const char *prefix;
    Special x;
} vectors[] = {
    {"%tid.", TID_X},
    {"%ntid.", NTID},
    {"%ctaid.", CTAID},
    {"%nctaid.", NCTAID},
    {"%clusterid.", CLUSTERID},
    {"%nclusterid.", NCLUSTERID},
    {"%cluster_ctaid.", CLUSTER_CTAID},
    {"%cluster_nctaid.", CLUSTER_NCTAID},
};

enum { CYCLES_A_READING = 32, SCRATCH_OFFSET = 64, WARPS_A_MULTIPROCESSOR = 64 };

bool wg_special_bind(const char *name, WgBinding *binding) {
    *binding = (WgBinding){.kind = WG_BIND_SPECIAL, .value = ZERO, .slot_class = WG_SLOT_NARROW};
    for (size_t i = 0; i < WG_COUNT(scalars); i++) {
        if (!strcmp(name, scalars[i].name)) {
            binding->value = scalars[i].special;
            binding->slot_class = scalars[i].slot_class;
            return true;
        }
    }
    for (size_t i = 0; i < WG_COUNT(vectors); i++) {
        size_t length = strlen(vectors[i].prefix);
        if (!strncmp(name, vectors[i].prefix, length)) {
            char axis = name[length];
            if (axis >= 'x' && axis <= 'z')
                binding->value = vectors[i].x + (unsigned)(axis - 'x');
            return true;
        }
    }
    return !strncmp(name, "%envreg", strlen("%envreg"));
}

bool wg_special_ticks(const WgBinding *binding) {
    return binding->kind == WG_BIND_SPECIAL && binding->value >= CLOCK;
}

bool wg_special_is_launch_invariant(const WgBinding *binding) {
    return binding->value < CTAID || (binding->value >= NCTAID && binding->value < CLUSTERID);
}

static uint32_t thread_value(Special special, WgDim3 size, uint32_t thread) {
    uint32_t own = 1u << thread % WG_WARP_SIZE, below = own - 1;
    switch (special) {
    case TID_X: return thread % size.x;
    case TID_Y: return thread / size.x % size.y;
    case TID_Z: return thread / (size.x * size.y);
    case LANE: return thread % WG_WARP_SIZE;
    case WARP: return thread / WG_WARP_SIZE;
    case LANEMASK_EQ: return own;
    case LANEMASK_LE: return own | below;
    case LANEMASK_LT: return below;
    case LANEMASK_GE: return ~below;
    default: return ~(own | below);
    }
}

static void read_by_thread(WgBlock *block, Special special, WgValue *value) {
    WgWorker *worker = block->worker;
    WgDim3 size = worker->launch->block;
    value->base = thread_value(special, size, 0);
    value->lane_offsets = worker->thread_offsets[special];
    if (value->lane_offsets)
        return;
    // Lanes past the last thread repeat it, which keeps the offsets' range tight.
    uint32_t *lanes = value->lanes, offsets[WG_MAX_THREADS];
    for (uint32_t thread = 0; thread < block->warp_count * WG_WARP_SIZE; thread++) {
        lanes[thread] = thread_value(special, size, WG_MIN(thread, block->thread_count - 1));
        offsets[thread] = lanes[thread] - (uint32_t)value->base;
    }
    if (worker->primitives.intern)
        value->lane_offsets = worker->thread_offsets[special] = worker->primitives.intern(block, offsets);
}

static uint32_t along(const WgDim3 *triple, unsigned axis) {
    return axis == 0 ? triple->x : axis == 1 ? triple->y : triple->z;
}

static uint32_t axis_value(const WgBlock *block, Special special) {
    const WgGrid *grid = block->worker->grid;
    const WgDim3 *triples[] = {&grid->launch->block, &block->index, &grid->launch->grid, &block->cluster->id,
                               &grid->clusters,      &block->index, &grid->cluster_size};
    unsigned axis = (special - NTID) % 3;
    uint32_t value = along(triples[(special - NTID) / 3], axis);
    return special - axis == CLUSTER_CTAID ? value % along(&grid->cluster_size, axis) : value;
}

// The clock counts readings and turns of loops, so that a run gives the same results each time.
static uint64_t scalar_value(WgBlock *block, Special special) {
    const WgLaunch *launch = block->worker->launch;
    uint32_t reserved = block->worker->program->placement->first_offset;
    uint32_t multiprocessors = WG_MAX(launch->multiprocessors, 1);
    switch (special) {
    case WARP_SLOTS: return WARPS_A_MULTIPROCESSOR;
    case SMID: return (block->cluster->index * block->cluster->block_count + block->rank) % multiprocessors;
    case NSMID: return multiprocessors;
    case GRIDID: return launch->serial;
    case CLUSTER_RANK: return block->rank;
    case CLUSTER_SIZE: return block->cluster->block_count;
    case EXPLICIT_CLUSTER: return launch->cluster.x != 0;
    case DYNAMIC_SHARED: return launch->dynamic_shared_bytes;
    case TOTAL_SHARED: return block->shared.capacity - reserved;
    case ALL_SHARED: return block->shared.capacity;
    case RESERVED_BEGIN: return block->rank << WG_RANK_SHIFT;
    case RESERVED_END: return block->rank << WG_RANK_SHIFT | reserved;
    case RESERVED_BYTES: return reserved;
    case RESERVED_SCRATCH: return block->rank << WG_RANK_SHIFT | SCRATCH_OFFSET;
    case WORKSPACE_HIGH: return launch->cooperative ? block->worker->grid->workspace.start >> 32 : 0;
    case WORKSPACE_LOW: return launch->cooperative ? block->worker->grid->workspace.start : 0;
    case CLOCK: return block->clock += CYCLES_A_READING;
    case CLOCK_HIGH: return block->clock >> 32;
    case TIMER: return (uint64_t)(wg_seconds() * 1e9);
    case TIMER_HIGH: return (uint64_t)(wg_seconds() * 1e9) >> 32;
    default: return 0;
    }
}

void wg_special_read(WgBlock *block, const WgBinding *binding, WgValue *value) {
    Special special = (Special)binding->value;
    value->filled = 0;
    value->splat_size = 0;
    if (special < NTID) {
        read_by_thread(block, special, value);
        return;
    }
    uint64_t bits = special < ZERO ? axis_value(block, special) : scalar_value(block, special);
    value->lane_offsets = &wg_uniform;
    value->base = binding->slot_class == WG_SLOT_WIDE ? bits : (uint32_t)bits;
}
