#include "check/oracle.h"

#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NODES = 8192, MAX_ACCESSES = 2048, MAX_ISSUERS = 8, CLUSTER_THREADS = MAX_BLOCKS * MAX_THREADS };

// Node 0 is none.
typedef struct Nodes {
    uint64_t bits[MAX_NODES / 64];
} Nodes;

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
    uint8_t value;    // of each byte
    uint32_t release; // the node that a strong write releases
} Access;

typedef struct Thread {
    uint32_t last, release_fence;
    uint32_t observed;                       // comes before its next acquire fence
    bool saw_flag[MAX_BLOCKS][SHARED_BYTES]; // with another thread's release
    uint32_t commits[WG_ASYNC_MBARRIER];
    bool exited;
} Thread;

// `arrived` is a node with an edge from each arrival so far.
typedef struct Barrier {
    uint32_t arrived, completed, arrivals;
    uint32_t init;
    const WgInstruction *init_instruction;
} Barrier;

enum { MAX_INTERVALS = 4 * MAX_OPERATIONS + 1 };

typedef struct Run {
    uint32_t node_count, access_count, block_count;
    uint32_t interval; // barriers of the whole cluster so far
    Thread threads[CLUSTER_THREADS];
    Barrier named[MAX_BLOCKS][WG_BARRIERS], mbarriers[MAX_BLOCKS][MBARRIERS], cluster;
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

static uint32_t released_by(const Thread *thread, WgMemoryOrder order) {
    return order == WG_RELEASE || order == WG_ACQ_REL ? thread->last : thread->release_fence;
}

static bool acquires(WgMemoryOrder order) {
    return order == WG_ACQUIRE || order == WG_ACQ_REL;
}

static void release(Oracle *oracle, const WgSync *sync, WgMemoryOrder order, uint32_t *into) {
    WG_EACH_THREAD (index, sync->mask)
        add_edge(oracle, released_by(thread_of(oracle, sync->block, index), order), into);
}

static void acquire(Oracle *oracle, const WgSync *sync, WgMemoryOrder order, uint32_t from) {
    WG_EACH_THREAD (index, sync->mask) {
        Thread *thread = thread_of(oracle, sync->block, index);
        if (!thread->exited)
            add_edge(oracle, from, acquires(order) ? &thread->last : &thread->observed);
    }
}

// ---- Accesses ----

static bool writes_to(const Access *write, const Access *location) {
    return write->kind != WG_READ && !write->is_range && write->target == location->target &&
           write->address == location->address;
}

static bool is_strong(const Access *access) {
    return access->order != WG_WEAK && !access->async;
}

// Follows the release sequence back from the write that the read sees.
static void read_flag(Oracle *oracle, const Access *read) {
    Thread *reader = &oracle->run.threads[read->issuers[0]];
    const Access *seen = NULL, *next = NULL;
    uint32_t released = 0;
    for (const Access *write = read; write-- != oracle->accesses && write->interval == read->interval;) {
        if (!writes_to(write, read))
            continue;
        if (!is_strong(write) || (next && next->kind == WG_WRITE && next->issuers[0] != write->issuers[0]))
            break;
        add_edge(oracle, write->release, &released);
        seen = seen ? seen : write;
        next = write;
    }
    if (!released)
        return;
    for (const Access *write = oracle->accesses; write != read; write++)
        if (writes_to(write, read) && is_strong(write))
            add_edge(oracle, write->node, &released);
    add_edge(oracle, released, acquires(read->order) ? &reader->last : &reader->observed);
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
    if (is_strong(access) && access->kind != WG_WRITE && !wg_instruction_is(access->instruction, "red"))
        read_flag(oracle, access);
    access->issues[i] = thread->last;
    if (access->async != WG_ASYNC_MBARRIER)
        access->commits_before[i] = thread->commits[access->async];
    if (!access->async)
        add_edge(oracle, access->node, &thread->last);
    access->release = released_by(thread, access->order);
}

static Access *add_access(Oracle *oracle, Access access) {
    assert_true(oracle->run.access_count < MAX_ACCESSES);
    access.node = join(oracle, 0, 0);
    access.interval = oracle->run.interval;
    oracle->accesses[oracle->run.access_count] = access;
    return &oracle->accesses[oracle->run.access_count++];
}

static void on_access(WgObserver *self, const WgSharedAccess *event) {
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
        add_issuer((Oracle *)self, add_access((Oracle *)self, access), event->block, thread);
    }
}

static void on_global_access(WgObserver *self, const WgGlobalAccess *event) {
    WG_EACH_THREAD (thread, event->mask) {
        Access access = {.instruction = event->instruction,
                         .target = MAX_BLOCKS,
                         .address = (uint32_t)event->addresses[thread],
                         .kind = event->kind,
                         .order = event->order};
        add_issuer((Oracle *)self, add_access((Oracle *)self, access), event->block, thread);
    }
}

static Barrier *mbarrier_at(Oracle *oracle, uint32_t block, uint32_t address) {
    return &oracle->run.mbarriers[block][(address - FIRST_MBARRIER) / 8];
}

static void on_range_access(WgObserver *self, const WgRangeAccess *event) {
    Oracle *oracle = (Oracle *)self;
    Access *access = add_access(oracle, (Access){.instruction = event->instruction,
                                                 .target = event->target,
                                                 .address = event->address,
                                                 .bytes = event->bytes,
                                                 .kind = event->kind,
                                                 .async = event->async,
                                                 .is_range = true});
    WG_EACH_THREAD (thread, event->mask)
        add_issuer(oracle, access, event->block, thread);
    if (event->async == WG_ASYNC_MBARRIER)
        add_edge(oracle, access->node, &mbarrier_at(oracle, event->mbarrier_block, event->mbarrier)->arrived);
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

static void fence(Oracle *oracle, Thread *thread, WgMemoryOrder order) {
    if (order != WG_RELEASE) {
        add_edge(oracle, thread->observed, &thread->last);
        for (uint32_t block = 0; block < MAX_BLOCKS; block++)
            for (uint32_t address = 0; address < SHARED_BYTES; address++)
                oracle->run.handed_off[oracle->run.interval][block][address] |=
                    thread->saw_flag[block][address];
    }
    if (order != WG_ACQUIRE)
        thread->release_fence = thread->last = join(oracle, thread->last, 0);
}

// It also acquires what relaxed operations have observed, and a hand-off does not reach across it.
static void start_interval(Oracle *oracle) {
    oracle->run.interval++;
    for (Thread *thread = oracle->run.threads; thread < oracle->run.threads + MAX_THREADS; thread++) {
        add_edge(oracle, thread->observed, &thread->last);
        thread->observed = thread->release_fence = 0;
        memset(thread->saw_flag, 0, sizeof thread->saw_flag);
    }
}

static void sync_threads(Oracle *oracle, const WgSync *sync) {
    WG_EACH_THREAD (index, sync->mask) {
        Thread *thread = thread_of(oracle, sync->block, index);
        switch (sync->kind) {
        case WG_SYNC_EXIT: thread->exited = true; break;
        case WG_SYNC_FENCE: fence(oracle, thread, sync->order); break;
        case WG_SYNC_PROXY_FENCE:
            include(&oracle->run.proxy_fences, thread->last = join(oracle, thread->last, 0));
            break;
        case WG_SYNC_COMMIT: thread->commits[sync->async]++; break;
        default: complete(oracle, thread, sync->async, sync->number + 1, &thread->last);
        }
    }
}

static void sync_mbarrier(Oracle *oracle, const WgSync *sync) {
    Barrier *mbarrier = mbarrier_at(oracle, sync->target, sync->number);
    if (sync->kind == WG_SYNC_MBARRIER_PHASE) {
        mbarrier->completed = mbarrier->arrived;
        return;
    }
    WG_EACH_THREAD (index, sync->mask) {
        Thread *thread = thread_of(oracle, sync->block, index);
        if (sync->kind == WG_SYNC_MBARRIER_INIT) {
            mbarrier->init = thread->last = join(oracle, thread->last, 0);
            mbarrier->init_instruction = sync->instruction;
        } else if (!precedes(oracle, mbarrier->init, thread->last)) {
            add_verdict(oracle->verdicts, mbarrier->init_instruction, sync->instruction, ERROR);
        }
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
        WG_EACH_BIT (warp, sync->mask->warps)
            barrier->arrivals += (uint32_t)__builtin_popcount(sync->mask->lanes[warp]);
        return;
    }
    if (barrier->arrivals < sync->thread_count)
        release_exited(oracle, sync->block, &barrier->arrived);
    acquire(oracle, sync, WG_ACQUIRE, barrier->arrived);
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
}

static void on_sync(WgObserver *self, const WgSync *sync) {
    Oracle *oracle = (Oracle *)self;
    Barrier *cluster = &oracle->run.cluster;
    switch (sync->kind) {
    case WG_SYNC_BLOCK:
    case WG_SYNC_WARP: meet(oracle, sync); break;
    case WG_SYNC_BARRIER_ARRIVE:
    case WG_SYNC_BARRIER_PASS: sync_named(oracle, sync); break;
    case WG_SYNC_CLUSTER_ARRIVE: release(oracle, sync, sync->order, &cluster->arrived); break;
    case WG_SYNC_CLUSTER_PHASE:
        for (uint32_t block = 0; block < MAX_BLOCKS; block++)
            release_exited(oracle, block, &cluster->arrived);
        cluster->completed = cluster->arrived;
        break;
    case WG_SYNC_CLUSTER_WAIT: acquire(oracle, sync, WG_ACQUIRE, cluster->completed); break;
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
        if (!precedes(oracle, earlier->node, later->issues[i]))
            return false;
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
    if (is_ordered(oracle, a, b))
        return b->is_range && b->kind == WG_READ && !a->async && lacks_proxy_fence(oracle, a, b) ? ERROR
                                                                                                 : NO_RACE;
    if (is_strong(a) && is_strong(b)) {
        if (a->order == WG_VOLATILE || b->order == WG_VOLATILE)
            return oracle->run.handed_off[b->interval][b->target][WG_MAX(a->address, b->address)] ? NO_RACE
                                                                                                  : WARNING;
        bool one_block = a->issuers[0] / MAX_THREADS == b->issuers[0] / MAX_THREADS;
        if (a->bytes == b->bytes && (one_block || (a->scope != WG_SCOPE_BLOCK && b->scope != WG_SCOPE_BLOCK)))
            return NO_RACE;
    }
    return a->has_value && b->has_value && a->value == b->value ? WARNING : ERROR;
}

static void on_finish(WgObserver *self) {
    Oracle *oracle = (Oracle *)self;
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
}

WgObserver *open_oracle(Verdicts *verdicts) {
    Oracle *oracle = calloc(1, sizeof *oracle);
    assert_non_null(oracle);
    oracle->observer = (WgObserver){.start = on_start,
                                    .access = on_access,
                                    .range_access = on_range_access,
                                    .global_access = on_global_access,
                                    .sync = on_sync,
                                    .finish = on_finish};
    oracle->verdicts = verdicts;
    return &oracle->observer;
}

void close_oracle(WgObserver *oracle) {
    free(oracle);
}
