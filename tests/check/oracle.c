#include "check/oracle.h"

#include "sim/mask.h"
#include "support/observer.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NODES = 12288, MAX_ACCESSES = 2048, MAX_ISSUERS = 8, CLUSTER_THREADS = MAX_BLOCKS * MAX_THREADS };

// Node 0 is none.
typedef struct Nodes {
    uint64_t bits[MAX_NODES / 64];
} Nodes;

// How far a release reaches. In a cluster of one block, every scope is the first.
typedef enum Reach { IN_BLOCK, IN_CLUSTER, REACHES } Reach;

// A node for each reach.
typedef struct Fences {
    uint32_t released[REACHES]; // by release fences
    uint32_t observed[REACHES]; // comes before the next acquire fence that reaches as far
} Fences;

typedef enum Role { DATA_ACCESS, INIT, INVAL, ARRIVAL, WAIT } Role;

// An access is a node with no edge into it. Edges leave it once it is complete, which for an asynchronous one
// is later. What comes before it is what comes before all of its `issues`.
typedef struct Access {
    const WgInstruction *instruction;
    uint32_t node, issues[MAX_ISSUERS], issuers[MAX_ISSUERS], issuer_count;
    uint32_t commits_before[MAX_ISSUERS];
    uint32_t target; // MAX_BLOCKS for global memory
    uint32_t address, bytes, interval;
    WgAccessKind kind;
    WgMemoryOrder order;
    WgScope scope;
    WgAsync async;
    bool is_range, has_value;
    uint8_t value;             // of each byte
    uint32_t release[REACHES]; // the node that a strong write releases
    Role role;
    // An initialisation or an arrival is also over for whoever this node, its effect on the mbarrier,
    // precedes.
    uint32_t effect;
    uint32_t observed; // by its first issuer, at the time
} Access;

typedef struct Thread {
    uint32_t last;
    Fences fences;
    bool saw_flag[MAX_BLOCKS][SHARED_BYTES]; // with another thread's release
    uint32_t commits[WG_ASYNC_MBARRIER];
    bool exited;
} Thread;

// `arrived` is a node with an edge from each arrival so far.
typedef struct Barrier {
    uint32_t arrived, completed, arrivals;
    Fences fences;
    uint32_t effects; // on an mbarrier, with the copies that signal it
    const Access *init;
    uint32_t effects_at_init;
} Barrier;

enum { MAX_INTERVALS = 4 * MAX_OPERATIONS + 1 };

typedef struct Run {
    uint32_t node_count, access_count, block_count;
    uint32_t interval; // barriers of the whole cluster so far
    Thread threads[CLUSTER_THREADS];
    Barrier named[MAX_BLOCKS][WG_BARRIERS], mbarriers[MAX_BLOCKS][MBARRIERS], cluster;
    Barrier presence; // the cluster's barrier, as if no arrival were relaxed
    uint32_t starts[MAX_BLOCKS], ends[MAX_BLOCKS];
    bool aborted;
    bool handed_off[MAX_INTERVALS][MAX_BLOCKS][SHARED_BYTES];
    Nodes proxy_fences;
} Run;

typedef struct Oracle {
    WgObserver observer;
    Verdicts *verdicts;
    Run run;
    Nodes ancestors[MAX_NODES];
    Access accesses[MAX_ACCESSES];
} Oracle;

void add_verdict(Verdicts *verdicts, const WgInstruction *a, const WgInstruction *b, Verdict verdict) {
    uint32_t x = a->place->line - 1, y = b->place->line - 1;
    uint8_t *pair = &verdicts->pairs[WG_MIN(x, y)][WG_MAX(x, y)];
    *pair = WG_MAX(*pair, verdict);
}

// ---- The graph ----

static bool has(const Nodes *nodes, uint32_t node) {
    return nodes->bits[node / 64] >> node % 64 & 1;
}

static void include(Nodes *nodes, uint32_t node) {
    nodes->bits[node / 64] |= UINT64_C(1) << node % 64;
}

// A new node with an edge from each of the two.
static uint32_t join(Oracle *oracle, uint32_t a, uint32_t b) {
    uint32_t node = oracle->run.node_count++;
    assert_true(node < MAX_NODES);
    for (size_t i = 0; i < MAX_NODES / 64; i++)
        oracle->ancestors[node].bits[i] = oracle->ancestors[a].bits[i] | oracle->ancestors[b].bits[i];
    include(&oracle->ancestors[node], node);
    return node;
}

static void add_edge(Oracle *oracle, uint32_t from, uint32_t *to) {
    if (from)
        *to = join(oracle, *to, from);
}

static bool precedes(const Oracle *oracle, uint32_t a, uint32_t b) {
    return has(&oracle->ancestors[b], a);
}

static Thread *thread_of(Oracle *oracle, uint32_t block, uint32_t index) {
    return &oracle->run.threads[block * MAX_THREADS + index];
}

static Reach reach_of(const Oracle *oracle, WgScope scope) {
    return scope != WG_SCOPE_BLOCK && oracle->run.block_count > 1 ? IN_CLUSTER : IN_BLOCK;
}

static uint32_t released_by(const Thread *thread, WgMemoryOrder order, Reach reach) {
    return order == WG_RELEASE || order == WG_ACQ_REL ? thread->last : thread->fences.released[reach];
}

static uint32_t all_observed(Oracle *oracle, const Thread *thread) {
    uint32_t observed = thread->fences.observed[IN_BLOCK];
    add_edge(oracle, thread->fences.observed[IN_CLUSTER], &observed);
    return observed;
}

static void gather_fences(Oracle *oracle, const Thread *thread, Fences *met) {
    for (Reach reach = 0; reach < REACHES; reach++) {
        add_edge(oracle, thread->fences.released[reach], &met->released[reach]);
        add_edge(oracle, thread->fences.observed[reach], &met->observed[reach]);
    }
}

static bool acquires(WgMemoryOrder order) {
    return order == WG_ACQUIRE || order == WG_ACQ_REL;
}

static void release(Oracle *oracle, const WgSync *sync, WgMemoryOrder order, uint32_t *into) {
    bool is_remote = sync->kind == WG_SYNC_CLUSTER_ARRIVE || sync->target != sync->block;
    Reach reach = reach_of(oracle, is_remote ? WG_SCOPE_CLUSTER : WG_SCOPE_BLOCK);
    WG_EACH_THREAD (index, sync->mask)
        add_edge(oracle, released_by(thread_of(oracle, sync->block, index), order, reach), into);
}

static void acquire(Oracle *oracle, const WgSync *sync, WgMemoryOrder order, uint32_t from) {
    WG_EACH_THREAD (index, sync->mask) {
        Thread *thread = thread_of(oracle, sync->block, index);
        if (!thread->exited)
            add_edge(oracle, from, acquires(order) ? &thread->last : &thread->fences.observed[IN_BLOCK]);
    }
}

// ---- Accesses ----

static bool writes_to(const Access *write, const Access *location) {
    return (write->kind == WG_WRITE || (write->kind == WG_ATOMIC && !write->async)) && !write->is_range &&
           write->target == location->target && write->address == location->address;
}

static bool is_strong(const Access *access) {
    return access->order != WG_WEAK && !access->async;
}

// Follows the release sequence back from the write that the read sees.
static void read_flag(Oracle *oracle, const Access *read, Reach reach) {
    Thread *reader = &oracle->run.threads[read->issuers[0]];
    const Access *seen = NULL, *next = NULL;
    uint32_t released = 0;
    for (const Access *write = read; write-- != oracle->accesses && write->interval == read->interval;) {
        if (!writes_to(write, read))
            continue;
        if (!is_strong(write) || (next && next->kind == WG_WRITE && next->issuers[0] != write->issuers[0]))
            break;
        if (reach == IN_BLOCK ? write->issuers[0] / MAX_THREADS == read->issuers[0] / MAX_THREADS
                              : reach_of(oracle, write->scope) == IN_CLUSTER)
            add_edge(oracle, write->release[reach], &released);
        seen = seen ? seen : write;
        next = write;
    }
    if (!released)
        return;
    for (const Access *write = oracle->accesses; write != read; write++)
        if (writes_to(write, read) && is_strong(write))
            add_edge(oracle, write->node, &released);
    add_edge(oracle, released, acquires(read->order) ? &reader->last : &reader->fences.observed[reach]);
    if (seen->issuers[0] == read->issuers[0] || read->target == MAX_BLOCKS)
        return;
    if (acquires(read->order))
        oracle->run.handed_off[read->interval][read->target][read->address] = true;
    else
        reader->saw_flag[read->target][read->address] = true;
}

static void add_issuer(Oracle *oracle, Access *access, uint32_t block, uint32_t index) {
    uint32_t i = access->issuer_count++;
    Thread *thread = thread_of(oracle, block, index);
    access->issuers[i] = block * MAX_THREADS + index;
    if (is_strong(access) && access->kind != WG_WRITE && !wg_instruction_is(access->instruction, WG_OP_RED))
        for (Reach reach = 0; reach <= reach_of(oracle, access->scope); reach++)
            read_flag(oracle, access, reach);
    access->issues[i] = thread->last;
    access->observed = i ? access->observed : all_observed(oracle, thread);
    if (access->async != WG_ASYNC_MBARRIER)
        access->commits_before[i] = thread->commits[access->async];
    if (!access->async)
        add_edge(oracle, access->node, &thread->last);
    for (Reach reach = 0; reach < REACHES; reach++)
        access->release[reach] = released_by(thread, access->order, reach);
}

static Access *add_access(Oracle *oracle, Access access) {
    assert_true(oracle->run.access_count < MAX_ACCESSES);
    access.node = join(oracle, 0, 0);
    access.interval = oracle->run.interval;
    oracle->accesses[oracle->run.access_count] = access;
    return &oracle->accesses[oracle->run.access_count++];
}

static Barrier *mbarrier_at(Oracle *oracle, uint32_t block, uint32_t address) {
    return &oracle->run.mbarriers[block][(address - FIRST_MBARRIER) / 8];
}

static Access *touch_mbarrier(Oracle *oracle, Access access, uint32_t block, uint32_t index) {
    access.bytes = 8;
    access.has_value = access.role == INIT || access.role == INVAL;
    access.kind = access.has_value ? WG_WRITE : WG_READ;
    if (access.role == INIT || access.role == ARRIVAL) {
        access.effect = join(oracle, 0, 0);
        add_edge(oracle, access.effect, &mbarrier_at(oracle, access.target, access.address)->effects);
    }
    Access *added = add_access(oracle, access);
    add_issuer(oracle, added, block, index);
    return added;
}

static void signal_mbarrier(Oracle *oracle, const Access *copy, uint32_t target, uint32_t address) {
    Access use = {.instruction = copy->instruction,
                  .target = target,
                  .address = address,
                  .async = copy->async,
                  .role = ARRIVAL};
    touch_mbarrier(oracle, use, copy->issuers[0] / MAX_THREADS, copy->issuers[0] % MAX_THREADS);
    add_edge(oracle, copy->node, &mbarrier_at(oracle, target, address)->effects);
}

static void on_shared_access(WgObserver *self, const WgAccess *event) {
    WG_EACH_THREAD (thread, event->mask) {
        uint8_t value[16] = {0};
        if (event->stored)
            event->stored(event, thread, value);
        Access access = {.instruction = event->instruction,
                         .target = event->target,
                         .address = event->base + event->offsets[thread],
                         .bytes = event->bytes,
                         .kind = event->kind,
                         .order = event->order,
                         .scope = event->scope,
                         .async = event->async,
                         .has_value = event->stored,
                         .value = value[0]};
        Oracle *oracle = (Oracle *)self;
        Access *added = add_access(oracle, access);
        add_issuer(oracle, added, event->block, thread);
        if (event->async != WG_ASYNC_MBARRIER)
            continue;
        signal_mbarrier(oracle, added, event->target, event->mbarrier);
        add_edge(oracle, added->issues[0], &mbarrier_at(oracle, event->target, event->mbarrier)->arrived);
    }
}

static void on_global_access(WgObserver *self, const WgAccess *event) {
    WG_EACH_THREAD (thread, event->mask) {
        Access access = {.instruction = event->instruction,
                         .target = MAX_BLOCKS,
                         .address = (uint32_t)wg_global_address(event, thread),
                         .kind = event->kind,
                         .order = event->order,
                         .scope = event->scope};
        add_issuer((Oracle *)self, add_access((Oracle *)self, access), event->block, thread);
    }
}

static void on_range_access(WgObserver *self, const WgAccess *event) {
    Oracle *oracle = (Oracle *)self;
    Access *access = add_access(oracle, (Access){.instruction = event->instruction,
                                                 .target = event->target,
                                                 .address = event->base,
                                                 .bytes = event->bytes,
                                                 .kind = event->kind,
                                                 .async = event->async,
                                                 .is_range = true});
    WG_EACH_THREAD (thread, event->mask)
        add_issuer(oracle, access, event->block, thread);
    if (event->async == WG_ASYNC_MBARRIER)
        signal_mbarrier(oracle, access, event->mbarrier_block, event->mbarrier);
}

static void on_access(WgObserver *self, const WgAccess *event) {
    (event->space == WG_GLOBAL ? on_global_access
     : event->is_range         ? on_range_access
                               : on_shared_access)(self, event);
}

// ---- Synchronisation ----

// Adds edges from the thread's accesses of that kind that at least `commits` commits have followed.
static void complete(Oracle *oracle, const Thread *thread, WgAsync async, uint32_t commits, uint32_t *into) {
    for (const Access *access = oracle->accesses; access < oracle->accesses + oracle->run.access_count;
         access++)
        for (uint32_t i = 0; access->async == async && i < access->issuer_count; i++)
            if (&oracle->run.threads[access->issuers[i]] == thread &&
                !precedes(oracle, access->node, *into) &&
                thread->commits[async] - access->commits_before[i] >= commits)
                add_edge(oracle, access->node, into);
}

static void release_exited(Oracle *oracle, uint32_t block, uint32_t *into) {
    for (uint32_t index = 0; index < MAX_THREADS; index++)
        if (thread_of(oracle, block, index)->exited)
            add_edge(oracle, thread_of(oracle, block, index)->last, into);
}

static void fence(Oracle *oracle, Thread *thread, WgMemoryOrder order, Reach widest) {
    if (order != WG_RELEASE) {
        for (Reach reach = 0; reach <= widest; reach++) {
            add_edge(oracle, thread->fences.observed[reach], &thread->last);
            thread->fences.observed[reach] = 0;
        }
        for (uint32_t block = 0; block < MAX_BLOCKS; block++)
            for (uint32_t address = 0; address < SHARED_BYTES; address++)
                oracle->run.handed_off[oracle->run.interval][block][address] |=
                    thread->saw_flag[block][address];
    }
    for (Reach reach = 0; order != WG_ACQUIRE && reach <= widest; reach++)
        thread->fences.released[reach] = thread->last = join(oracle, thread->last, 0);
}

static void fence_inits(Oracle *oracle, Thread *thread) {
    for (uint32_t block = 0; block < MAX_BLOCKS; block++)
        for (uint32_t i = 0; i < MBARRIERS; i++) {
            const Barrier *mbarrier = &oracle->run.mbarriers[block][i];
            if (mbarrier->init && (precedes(oracle, mbarrier->init->node, thread->last) ||
                                   precedes(oracle, mbarrier->init->effect, thread->last)))
                for (Reach reach = 0; reach < REACHES; reach++)
                    add_edge(oracle, mbarrier->effects_at_init, &thread->fences.released[reach]);
        }
}

// It also acquires what relaxed operations have observed, and a hand-off does not reach across it.
static void start_interval(Oracle *oracle) {
    oracle->run.interval++;
    for (Thread *thread = oracle->run.threads; thread < oracle->run.threads + MAX_THREADS; thread++) {
        add_edge(oracle, all_observed(oracle, thread), &thread->last);
        thread->fences = (Fences){0};
        memset(thread->saw_flag, 0, sizeof thread->saw_flag);
    }
}

static void sync_threads(Oracle *oracle, const WgSync *sync) {
    WG_EACH_THREAD (index, sync->mask) {
        Thread *thread = thread_of(oracle, sync->block, index);
        switch (sync->kind) {
        case WG_SYNC_EXIT: thread->exited = true; break;
        case WG_SYNC_FENCE: fence(oracle, thread, sync->order, reach_of(oracle, sync->scope)); break;
        case WG_SYNC_PROXY_FENCE:
            include(&oracle->run.proxy_fences, thread->last = join(oracle, thread->last, 0));
            break;
        case WG_SYNC_INIT_FENCE: fence_inits(oracle, thread); break;
        case WG_SYNC_COMMIT: thread->commits[sync->async]++; break;
        default: complete(oracle, thread, sync->async, sync->number + 1, &thread->last);
        }
    }
}

static void sync_mbarrier(Oracle *oracle, const WgSync *sync) {
    Barrier *mbarrier = mbarrier_at(oracle, sync->target, sync->number);
    if (sync->kind == WG_SYNC_MBARRIER_PHASE) {
        mbarrier->completed = join(oracle, mbarrier->arrived, mbarrier->effects);
        return;
    }
    Role role = sync->kind == WG_SYNC_MBARRIER_INIT    ? INIT
                : sync->kind == WG_SYNC_MBARRIER_INVAL ? INVAL
                : sync->kind == WG_SYNC_MBARRIER_WAIT  ? WAIT
                                                       : ARRIVAL;
    WG_EACH_THREAD (index, sync->mask) {
        Thread *thread = thread_of(oracle, sync->block, index);
        Access use = {
            .instruction = sync->instruction, .target = sync->target, .address = sync->number, .role = role};
        const Access *access = touch_mbarrier(oracle, use, sync->block, index);
        if (role == INIT)
            *mbarrier =
                (Barrier){.effects = mbarrier->effects, .init = access, .effects_at_init = mbarrier->effects};
        if (sync->kind == WG_SYNC_MBARRIER_ASYNC_ARRIVE)
            complete(oracle, thread, WG_ASYNC_COPY, 0, &mbarrier->arrived);
    }
    if (sync->kind == WG_SYNC_MBARRIER_ARRIVE)
        release(oracle, sync, sync->order, &mbarrier->arrived);
    if (sync->kind == WG_SYNC_MBARRIER_WAIT)
        acquire(oracle, sync, sync->order, mbarrier->completed);
}

static void sync_named(Oracle *oracle, const WgSync *sync) {
    Barrier *barrier = &oracle->run.named[sync->block][sync->number];
    if (sync->kind == WG_SYNC_BARRIER_ARRIVE) {
        release(oracle, sync, WG_RELEASE, &barrier->arrived);
        WG_EACH_THREAD (index, sync->mask)
            gather_fences(oracle, thread_of(oracle, sync->block, index), &barrier->fences);
        WG_EACH_BIT (warp, sync->mask->warps)
            barrier->arrivals += (uint32_t)__builtin_popcount(sync->mask->lanes[warp]);
        return;
    }
    if (barrier->arrivals < sync->thread_count)
        release_exited(oracle, sync->block, &barrier->arrived);
    acquire(oracle, sync, WG_ACQUIRE, barrier->arrived);
    WG_EACH_THREAD (index, sync->mask)
        thread_of(oracle, sync->block, index)->fences = barrier->fences;
    *barrier = (Barrier){0};
}

static void meet(Oracle *oracle, const WgSync *sync) {
    uint32_t met = 0;
    if (sync->kind == WG_SYNC_BLOCK && oracle->run.block_count == 1)
        start_interval(oracle);
    if (sync->kind == WG_SYNC_BLOCK)
        release_exited(oracle, sync->block, &met);
    release(oracle, sync, WG_RELEASE, &met);
    acquire(oracle, sync, WG_ACQUIRE, met);
    Fences fences = {0};
    for (uint32_t index = 0; index < MAX_THREADS; index++) {
        const Thread *thread = thread_of(oracle, sync->block, index);
        if (wg_mask_has(sync->mask, index) || (sync->kind == WG_SYNC_BLOCK && thread->exited))
            gather_fences(oracle, thread, &fences);
    }
    WG_EACH_THREAD (index, sync->mask)
        thread_of(oracle, sync->block, index)->fences = fences;
}

static void on_sync(WgObserver *self, const WgSync *sync) {
    Oracle *oracle = (Oracle *)self;
    Barrier *cluster = &oracle->run.cluster, *presence = &oracle->run.presence;
    switch (sync->kind) {
    case WG_SYNC_BLOCK:
    case WG_SYNC_WARP: meet(oracle, sync); break;
    case WG_SYNC_BARRIER_ARRIVE:
    case WG_SYNC_BARRIER_PASS: sync_named(oracle, sync); break;
    case WG_SYNC_CLUSTER_ARRIVE:
        release(oracle, sync, sync->order, &cluster->arrived);
        release(oracle, sync, WG_RELEASE, &presence->arrived);
        break;
    case WG_SYNC_CLUSTER_PHASE:
        for (uint32_t block = 0; block < MAX_BLOCKS; block++) {
            release_exited(oracle, block, &cluster->arrived);
            add_edge(oracle, oracle->run.starts[block], &cluster->arrived);
        }
        cluster->completed = cluster->arrived;
        presence->completed = presence->arrived;
        break;
    case WG_SYNC_CLUSTER_WAIT:
        acquire(oracle, sync, WG_ACQUIRE, cluster->completed);
        add_edge(oracle, presence->completed, &oracle->run.ends[sync->block]);
        break;
    case WG_SYNC_ABORT: oracle->run.aborted = true; break;
    case WG_SYNC_INIT_FENCE:
    case WG_SYNC_EXIT:
    case WG_SYNC_FENCE:
    case WG_SYNC_PROXY_FENCE:
    case WG_SYNC_COMMIT:
    case WG_SYNC_WAIT_GROUP: sync_threads(oracle, sync); break;
    default: sync_mbarrier(oracle, sync);
    }
}

// ---- Every pair ----

static bool overlap(const Access *a, const Access *b) {
    return a->target == b->target && a->address < b->address + b->bytes && b->address < a->address + a->bytes;
}

static bool is_ordered(const Oracle *oracle, const Access *earlier, const Access *later) {
    for (uint32_t i = 0; i < later->issuer_count; i++)
        if (!precedes(oracle, earlier->node, later->issues[i]) &&
            !precedes(oracle, earlier->effect, later->issues[i]))
            return earlier->role == ARRIVAL && precedes(oracle, earlier->effect, later->observed);
    return true;
}

static bool is_replaced(const Access *store, const Access *read, uint32_t byte) {
    for (const Access *copy = store + 1; copy < read; copy++)
        if (copy->async && copy->kind == WG_WRITE && copy->target == store->target &&
            byte - copy->address < copy->bytes)
            return true;
    return false;
}

static bool lacks_proxy_fence(const Oracle *oracle, const Access *store, const Access *read) {
    bool is_read = false;
    for (uint32_t byte = store->address; byte < store->address + store->bytes; byte++)
        is_read |= byte - read->address < read->bytes && !is_replaced(store, read, byte);
    for (uint32_t i = 0; is_read && i < read->issuer_count; i++) {
        bool fenced = false;
        for (uint32_t node = store->node; node < oracle->run.node_count && !fenced; node++)
            fenced = has(&oracle->run.proxy_fences, node) && precedes(oracle, store->node, node) &&
                     precedes(oracle, node, read->issues[i]);
        if (!fenced)
            return true;
    }
    return false;
}

static Verdict judge(const Oracle *oracle, const Access *a, const Access *b) {
    if (!overlap(a, b) || (a->kind == WG_READ && b->kind == WG_READ))
        return NO_RACE;
    if (is_ordered(oracle, a, b)) {
        if (!b->is_range || a->async || a->role || !lacks_proxy_fence(oracle, a, b))
            return NO_RACE;
        return a->kind == WG_READ ? WARNING : ERROR;
    }
    if (a->order != WG_WEAK && b->order != WG_WEAK) {
        if (a->order == WG_VOLATILE || b->order == WG_VOLATILE)
            return oracle->run.handed_off[b->interval][b->target][WG_MAX(a->address, b->address)] ? NO_RACE
                                                                                                  : WARNING;
        bool one_block = a->issuers[0] / MAX_THREADS == b->issuers[0] / MAX_THREADS;
        if (one_block || (a->scope != WG_SCOPE_BLOCK && b->scope != WG_SCOPE_BLOCK))
            return NO_RACE;
    }
    return a->has_value && b->has_value && a->role == b->role && a->value == b->value ? WARNING : ERROR;
}

static void judge_lifetimes(Oracle *oracle) {
    Run *run = &oracle->run;
    for (uint32_t thread = 0; thread < run->block_count * MAX_THREADS; thread++) {
        add_edge(oracle, run->threads[thread].exited ? run->threads[thread].last : 0,
                 &run->ends[thread / MAX_THREADS]);
        add_edge(oracle, all_observed(oracle, &run->threads[thread]), &run->ends[thread / MAX_THREADS]);
    }
    for (const Access *a = oracle->accesses; a < oracle->accesses + run->access_count; a++) {
        if (a->target == MAX_BLOCKS)
            continue;
        uint32_t operation = a->instruction->place->line - 1, start = run->starts[a->target],
                 end = run->ends[a->target];
        bool remote = !a->async && a->issuers[0] / MAX_THREADS != a->target;
        bool copies = !a->role && (a->async == WG_ASYNC_BULK || a->async == WG_ASYNC_MBARRIER);
        if (remote && !a->role && !precedes(oracle, start, a->issues[0]) &&
            !precedes(oracle, start, a->observed))
            oracle->verdicts->too_early[operation] = true;
        if ((remote || copies) && !run->aborted && !precedes(oracle, a->node, end) &&
            !precedes(oracle, a->effect, end))
            oracle->verdicts->too_late[operation] = true;
    }
}

static void on_finish(WgObserver *self) {
    Oracle *oracle = (Oracle *)self;
    judge_lifetimes(oracle);
    for (const Access *b = oracle->accesses; b < oracle->accesses + oracle->run.access_count; b++)
        for (const Access *a = oracle->accesses; a < b; a++) {
            Verdict verdict = judge(oracle, a, b);
            if (verdict != NO_RACE)
                add_verdict(oracle->verdicts, a->instruction, b->instruction, verdict);
        }
}

static void on_start(WgObserver *self, const WgClusterStart *start) {
    Run *run = &((Oracle *)self)->run;
    memset(run, 0, sizeof *run);
    run->node_count = 1;
    run->block_count = start->block_count;
    for (uint32_t block = 0; block < run->block_count; block++) {
        run->starts[block] = join((Oracle *)self, 0, 0);
        for (uint32_t index = 0; index < MAX_THREADS; index++)
            thread_of((Oracle *)self, block, index)->last = run->starts[block];
    }
}

WgObserver *open_oracle(Verdicts *verdicts) {
    Oracle *oracle = calloc(1, sizeof *oracle);
    assert_non_null(oracle);
    oracle->observer = (WgObserver){.start = on_start,
                                    .access = on_access,
                                    .loads = hear_each_load,
                                    .hears = WG_HEAR_SHARED | WG_HEAR_GLOBAL,
                                    .sync = on_sync,
                                    .finish = on_finish};
    oracle->verdicts = verdicts;
    return &oracle->observer;
}

void close_oracle(WgObserver *oracle) {
    free(oracle);
}
