#include "check/machine.h"

#include "base/hash.h"
#include "sim/mask.h"

typedef struct Mbarrier {
    bool initialised;
    uint32_t arrivals, phases;
    uint32_t seen[MAX_THREADS];
} Mbarrier;

typedef struct Block {
    uint32_t at[MAX_THREADS]; // rounds * count + operation
    WgMask live, cluster_arrived;
    WgMask arrived[WG_BARRIERS], waiting[WG_BARRIERS];
    uint32_t barrier_at[WG_BARRIERS];
    Mbarrier mbarriers[MBARRIERS];
    uint8_t memory[SHARED_BYTES];
} Block;

typedef struct Machine {
    const Program *program;
    WgObserver *const *observers;
    uint64_t random, value_seed;
    uint32_t grouping; // how threads at one operation run: all together, by warps, or anyhow
    bool impatient;    // all wait, so polls give up
    Block blocks[MAX_BLOCKS];
    uint32_t global_flags[FLAGS];
} Machine;

// Some threads of one block at one operation.
typedef struct Group {
    uint32_t block, target, at;
    const Operation *operation;
    WgMask mask;
} Group;

#define TELL(machine, event, ...)           \
    for (int i = 0; i < 2; i++)             \
        if ((machine)->observers[i]->event) \
    (machine)->observers[i]->event((machine)->observers[i], ##__VA_ARGS__)

static const uint32_t no_offsets[MAX_THREADS];

static void tell_access(Machine *machine, const WgAccess *access) {
    for (int i = 0; i < 2; i++)
        if (machine->observers[i]->hears >> wg_access_sort(access) & 1)
            machine->observers[i]->access(machine->observers[i], access);
}

static uint32_t below(Machine *machine, uint32_t limit) {
    return (uint32_t)(wg_random(&machine->random) % limit);
}

static WgSync sync_of(const Group *group, WgSyncKind kind) {
    const Operation *operation = group->operation;
    return (WgSync){.kind = kind,
                    .instruction = operation->instruction,
                    .block = group->block,
                    .target = group->target,
                    .mask = &group->mask,
                    .number = operation->number,
                    .order = operation->order,
                    .scope = operation->scope,
                    .async = operation->async};
}

static bool tell(Machine *machine, WgSync sync) {
    TELL(machine, sync, &sync);
    return true;
}

static WgMask both(const WgMask *a, const WgMask *b) {
    WgMask result = {0};
    WG_EACH_BIT (warp, a->warps & b->warps)
        wg_mask_set_warp(&result, warp, a->lanes[warp] & b->lanes[warp]);
    return result;
}

// ---- Accesses ----

static uint32_t mbarrier_address(const Operation *operation) {
    return FIRST_MBARRIER + 8 * operation->number;
}

static void stored(const WgAccess *access, uint32_t thread, uint8_t *bytes) {
    memset(bytes, ((const uint8_t *)access->stored_context)[thread], access->bytes);
}

static bool access_shared(Machine *machine, const Group *group) {
    const Operation *operation = group->operation;
    uint8_t *memory = machine->blocks[group->target].memory, values[MAX_THREADS];
    if (operation->polls && !memory[operation->offsets[0]] && !machine->impatient && below(machine, 8))
        return false;
    if (operation->async == WG_ASYNC_MBARRIER &&
        !machine->blocks[group->target].mbarriers[operation->number].initialised)
        return machine->impatient;
    WgAccess access = {.instruction = operation->instruction,
                       .block = group->block,
                       .target = group->target,
                       .kind = operation->access,
                       .order = operation->order,
                       .scope = operation->scope,
                       .space = WG_SHARED,
                       .async = operation->async,
                       .mbarrier = mbarrier_address(operation),
                       .bytes = operation->bytes,
                       .mask = &group->mask,
                       .base = group->at / machine->program->count % 2 * operation->round_step,
                       .offsets = operation->offsets,
                       .lowest = UINT32_MAX,
                       .variable = WG_NO_VARIABLE,
                       .memory = memory,
                       .stored = operation->access == WG_WRITE ? stored : NULL,
                       .stored_context = values};
    if (operation->patterned)
        access.pattern = wg_hash_bytes(operation->instruction->id, &group->mask, sizeof group->mask) | 1;
    WG_EACH_THREAD (thread, &group->mask) {
        access.lowest = WG_MIN(access.lowest, access.base + access.offsets[thread]);
        access.highest = WG_MAX(access.highest, access.base + access.offsets[thread]);
        values[thread] = (uint8_t)(1 + wg_hash_mix(machine->value_seed, group->at * MAX_THREADS + thread) %
                                           operation->values);
    }
    tell_access(machine, &access);
    WG_EACH_THREAD (thread, &group->mask)
        if (access.kind != WG_READ)
            memset(memory + access.base + access.offsets[thread], values[thread], access.bytes);
    return true;
}

static bool access_sometimes(Machine *machine, Group group) {
    uint64_t random = machine->value_seed + group.at;
    WG_EACH_BIT (warp, group.mask.warps)
        wg_mask_set_warp(&group.mask, warp, group.mask.lanes[warp] & (uint32_t)wg_random(&random));
    return !group.mask.warps || access_shared(machine, &group);
}

static bool access_global(Machine *machine, const Group *group) {
    const Operation *operation = group->operation;
    uint32_t *flag = &machine->global_flags[(operation->offsets[0] - FIRST_FLAG) / 4];
    if (operation->polls && !*flag && !machine->impatient)
        return false;
    static const WgRegion flags = {.start = 0x10000, .size = 0x10000};
    WgAccess access = {.instruction = operation->instruction,
                       .space = WG_GLOBAL,
                       .kind = operation->access,
                       .order = operation->order,
                       .scope = operation->scope,
                       .block = group->block,
                       .region = &flags,
                       .window = operation->offsets[0],
                       .mask = &group->mask,
                       .bytes = 4,
                       .offsets = no_offsets};
    tell_access(machine, &access);
    *flag |= operation->access != WG_READ;
    return true;
}

static bool access_range(Machine *machine, const Group *group) {
    const Operation *operation = group->operation;
    Block *target = &machine->blocks[group->target];
    if (operation->async == WG_ASYNC_MBARRIER && !target->mbarriers[operation->number].initialised)
        return machine->impatient;
    WgAccess access = {.instruction = operation->instruction,
                       .block = group->block,
                       .target = group->target,
                       .mask = &group->mask,
                       .kind = operation->access,
                       .async = operation->async,
                       .mbarrier = mbarrier_address(operation),
                       .mbarrier_block = group->target,
                       .space = WG_SHARED,
                       .is_range = true,
                       .base = operation->offsets[0],
                       .offsets = no_offsets,
                       .bytes = operation->bytes,
                       .variable = WG_NO_VARIABLE};
    tell_access(machine, &access);
    return true;
}

// ---- Barriers ----

static WgMask runnable(const Block *block) {
    WgMask mask = block->live;
    for (uint32_t number = 0; number < WG_BARRIERS; number++)
        wg_mask_remove(&mask, &block->waiting[number]);
    return mask;
}

// Takes all the live threads among `members`, if they have come to the group's operation.
static bool gather(const Machine *machine, Group *group, const WgMask *members) {
    const Block *block = &machine->blocks[group->block];
    WgMask ready = runnable(block);
    group->mask = both(members, &block->live);
    WG_EACH_THREAD (thread, &group->mask)
        if (block->at[thread] != group->at || !wg_mask_has(&ready, thread))
            return false;
    return true;
}

static bool sync_warp(Machine *machine, Group *group) {
    uint32_t warp = wg_mask_first(&group->mask) / WG_WARP_SIZE;
    WgMask members = {0};
    wg_mask_set_warp(&members, warp, group->operation->threads.lanes[warp]);
    if (!gather(machine, group, &members))
        return false;
    WgSync sync = sync_of(group, WG_SYNC_WARP);
    sync.mask = &members;
    return tell(machine, sync);
}

static bool arrive_at_barrier(Machine *machine, Group *group) {
    const Operation *operation = group->operation;
    Block *block = &machine->blocks[group->block];
    uint32_t number = operation->number;
    if (block->arrived[number].warps && block->barrier_at[number] != group->at)
        return false;
    WgMask waiters = both(&group->mask, &operation->waiters);
    if (waiters.warps)
        group->mask = waiters;
    WgSync sync = sync_of(group, WG_SYNC_BARRIER_ARRIVE);
    sync.waits = waiters.warps;
    sync.thread_count = wg_mask_count(&operation->threads);
    block->barrier_at[number] = group->at;
    wg_mask_join(&block->arrived[number], &group->mask);
    wg_mask_join(&block->waiting[number], &waiters);
    return tell(machine, sync);
}

static void open_barriers(Machine *machine, uint32_t rank) {
    Block *block = &machine->blocks[rank];
    for (uint32_t number = 0; number < WG_BARRIERS; number++) {
        if (!block->arrived[number].warps)
            continue;
        const Operation *operation =
            &machine->program->operations[block->barrier_at[number] % machine->program->count];
        WgMask missing = both(&operation->threads, &block->live);
        wg_mask_remove(&missing, &block->arrived[number]);
        if (missing.warps)
            continue;
        tell(machine, (WgSync){.kind = WG_SYNC_BARRIER_PASS,
                               .block = rank,
                               .mask = &block->waiting[number],
                               .number = number,
                               .thread_count = wg_mask_count(&operation->threads)});
        block->arrived[number] = block->waiting[number] = (WgMask){0};
    }
}

static bool arrive_in_cluster(Machine *machine, const Group *group) {
    WgMask *arrived = &machine->blocks[group->block].cluster_arrived;
    if (both(arrived, &group->mask).warps)
        return false;
    wg_mask_join(arrived, &group->mask);
    return tell(machine, sync_of(group, WG_SYNC_CLUSTER_ARRIVE));
}

static void open_cluster_barrier(Machine *machine) {
    bool any = false;
    for (uint32_t rank = 0; rank < machine->program->block_count; rank++) {
        WgMask missing = machine->blocks[rank].live;
        wg_mask_remove(&missing, &machine->blocks[rank].cluster_arrived);
        if (missing.warps)
            return;
        any |= machine->blocks[rank].cluster_arrived.warps != 0;
    }
    if (any)
        tell(machine, (WgSync){.kind = WG_SYNC_CLUSTER_PHASE});
    for (uint32_t rank = 0; rank < machine->program->block_count; rank++)
        machine->blocks[rank].cluster_arrived = (WgMask){0};
}

// ---- Mbarriers ----

static bool tell_mbarrier(Machine *machine, const Group *group, WgSyncKind kind) {
    WgSync sync = sync_of(group, kind);
    sync.number = mbarrier_address(group->operation);
    if (kind == WG_SYNC_MBARRIER_PHASE)
        sync.mask = NULL;
    return tell(machine, sync);
}

static bool use_mbarrier(Machine *machine, const Group *group) {
    const Operation *operation = group->operation;
    Mbarrier *mbarrier = &machine->blocks[group->target].mbarriers[operation->number];
    if (operation->kind == MBARRIER_INIT) {
        if (!mbarrier->initialised || operation->repeats)
            tell_mbarrier(machine, group, WG_SYNC_MBARRIER_INIT);
        return mbarrier->initialised = true;
    }
    if (!mbarrier->initialised)
        return machine->impatient;
    if (operation->kind == MBARRIER_INVAL || operation->kind == MBARRIER_BYTES)
        return tell_mbarrier(machine, group,
                             operation->kind == MBARRIER_INVAL ? WG_SYNC_MBARRIER_INVAL
                                                               : WG_SYNC_MBARRIER_BYTES);
    if (operation->kind == MBARRIER_WAIT) {
        if (mbarrier->seen[wg_mask_first(&group->mask)] == mbarrier->phases)
            return machine->impatient;
        WG_EACH_THREAD (thread, &group->mask)
            mbarrier->seen[thread] = mbarrier->phases;
        return tell_mbarrier(machine, group, WG_SYNC_MBARRIER_WAIT);
    }
    tell_mbarrier(machine, group,
                  operation->kind == MBARRIER_ARRIVE ? WG_SYNC_MBARRIER_ARRIVE
                                                     : WG_SYNC_MBARRIER_ASYNC_ARRIVE);
    mbarrier->arrivals += wg_mask_count(&group->mask);
    if (mbarrier->arrivals < machine->program->arrivals[operation->number])
        return true;
    mbarrier->arrivals = 0;
    mbarrier->phases++;
    return tell_mbarrier(machine, group, WG_SYNC_MBARRIER_PHASE);
}

// ---- Scheduling ----

static bool exit_threads(Machine *machine, uint32_t block, const WgMask *mask) {
    wg_mask_remove(&machine->blocks[block].live, mask);
    return tell(machine, (WgSync){.kind = WG_SYNC_EXIT, .block = block, .mask = mask});
}

// False when the group has to wait. It may change the group's threads.
static bool perform(Machine *machine, Group *group) {
    const Operation *operation = group->operation;
    switch (operation->kind) {
    case ACCESS:
        return operation->sometimes ? access_sometimes(machine, *group) : access_shared(machine, group);
    case GLOBAL_ACCESS: return access_global(machine, group);
    case RANGE_ACCESS: return gather(machine, group, &operation->threads) && access_range(machine, group);
    case SYNCTHREADS:
        return gather(machine, group, &operation->threads) && tell(machine, sync_of(group, WG_SYNC_BLOCK));
    case NAMED_BARRIER: return arrive_at_barrier(machine, group);
    case SYNCWARP: return sync_warp(machine, group);
    case FENCE: return tell(machine, sync_of(group, WG_SYNC_FENCE));
    case PROXY_FENCE: return tell(machine, sync_of(group, WG_SYNC_PROXY_FENCE));
    case INIT_FENCE: return tell(machine, sync_of(group, WG_SYNC_INIT_FENCE));
    case CLUSTER_ARRIVE: return arrive_in_cluster(machine, group);
    case CLUSTER_WAIT:
        return !both(&machine->blocks[group->block].cluster_arrived, &group->mask).warps &&
               tell(machine, sync_of(group, WG_SYNC_CLUSTER_WAIT));
    case COMMIT: return tell(machine, sync_of(group, WG_SYNC_COMMIT));
    case WAIT_GROUP: return tell(machine, sync_of(group, WG_SYNC_WAIT_GROUP));
    case EXIT: return exit_threads(machine, group->block, &group->mask);
    default: return use_mbarrier(machine, group);
    }
}

static bool is_own(const Program *program, uint32_t thread, uint32_t at) {
    const Operation *operation = &program->operations[at % program->count];
    uint32_t only_round = operation->rounds == FIRST_ROUND ? 0 : program->rounds - 1;
    return wg_mask_has(&operation->threads, thread) &&
           (operation->rounds == EVERY_ROUND || at / program->count == only_round);
}

// Moves a thread to the next operation that is its own, or to the end.
static void advance(const Program *program, Block *block, uint32_t thread, uint32_t from) {
    while (from < program->rounds * program->count && !is_own(program, thread, from))
        from++;
    block->at[thread] = from;
}

static bool run_group(Machine *machine, uint32_t rank, uint32_t leader) {
    const Program *program = machine->program;
    Block *block = &machine->blocks[rank];
    Group group = {.block = rank, .at = block->at[leader]};
    group.operation = &program->operations[group.at % program->count];
    group.target = rank ^ group.operation->remote;
    WgMask ready = runnable(block);
    WG_EACH_THREAD (thread, &ready) {
        bool joins =
            machine->grouping < 2 ||
            (machine->grouping == 2 ? thread / WG_WARP_SIZE == leader / WG_WARP_SIZE : below(machine, 2));
        if (thread == leader || (joins && block->at[thread] == group.at))
            wg_mask_add(&group.mask, thread);
    }
    if (group.at == program->rounds * program->count)
        return exit_threads(machine, rank, &group.mask);
    if (!perform(machine, &group))
        return false;
    WG_EACH_THREAD (thread, &group.mask)
        advance(program, block, thread, group.at + 1);
    return true;
}

// Tries the threads from a random one on; in one grouping, from the one that lags most.
static bool step(Machine *machine) {
    uint32_t candidates[MAX_BLOCKS * MAX_THREADS], count = 0, first = 0, lowest = UINT32_MAX;
    for (uint32_t rank = 0; rank < machine->program->block_count; rank++) {
        WgMask ready = runnable(&machine->blocks[rank]);
        WG_EACH_THREAD (thread, &ready) {
            if (machine->blocks[rank].at[thread] < lowest) {
                lowest = machine->blocks[rank].at[thread];
                first = count;
            }
            candidates[count++] = rank * MAX_THREADS + thread;
        }
    }
    if (machine->grouping && count)
        first = below(machine, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t candidate = candidates[(first + i) % count];
        if (run_group(machine, candidate / MAX_THREADS, candidate % MAX_THREADS))
            return true;
    }
    return false;
}

static void start_block(Machine *machine, uint32_t rank) {
    const Program *program = machine->program;
    WgMask idle = {0};
    for (uint32_t thread = 0; thread < program->thread_count; thread++) {
        advance(program, &machine->blocks[rank], thread, 0);
        wg_mask_add(wg_mask_has(&program->live, thread) ? &machine->blocks[rank].live : &idle, thread);
    }
    exit_threads(machine, rank, &idle);
}

void run_program(const Program *program, Schedule schedule, WgObserver *const observers[2]) {
    Machine machine = {.program = program,
                       .observers = observers,
                       .random = schedule.seed,
                       .value_seed = schedule.value_seed};
    machine.grouping = below(&machine, 4);
    TELL(&machine, start, &(WgClusterStart){.block_count = program->block_count});
    for (uint32_t rank = 0; rank < program->block_count; rank++)
        start_block(&machine, rank);
    for (uint32_t steps = 0;; steps++) {
        if (steps == schedule.turn) {
            machine.random ^= schedule.value_seed;
            machine.grouping = below(&machine, 4);
        }
        bool moved = step(&machine);
        if (!moved && machine.impatient)
            break;
        machine.impatient = !moved;
        for (uint32_t rank = 0; rank < program->block_count; rank++)
            open_barriers(&machine, rank);
        open_cluster_barrier(&machine);
    }
    if (machine.blocks[0].live.warps | machine.blocks[1].live.warps)
        tell(&machine, (WgSync){.kind = WG_SYNC_ABORT});
    TELL(&machine, finish);
}
