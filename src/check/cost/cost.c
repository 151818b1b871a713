// The cost check: turns each access, as the PTX has it, into the requests that the machine code makes of it.
#include "check/cost/lockstep.h"
#include "check/cost/memo.h"

#include <stdlib.h>
#include <string.h>

enum { WAVEFRONT_BYTES = 128 };

// A requester with its site. An instruction has few, so they are found in a list.
typedef struct Account {
    WgRequester requester;
    WgCostSite *site;
    struct Account *next;
} Account;

// What one block's warps carry from one execution of an instruction to the next.
typedef struct Carried {
    uint32_t owed[WG_MAX_FORMS][WG_MAX_WARPS]; // executions paid for in advance, times the form's count
    WgRun *runs;                               // by warp, if there are several versions
    uint32_t loaded[WG_MAX_WARPS], loaded_lap[WG_MAX_WARPS]; // lanes that have made a hoisted load, and when
    uint32_t open_runs;
    WgLockstep lockstep;
    struct Counter *counter;
    struct Carried *next_in_use;
    bool in_use;
} Carried;

typedef struct Counter {
    WgLoweredAccess lowered;
    Account *accounts;
    const WgInstruction *instruction;
    uint32_t written_bytes; // of its latest execution
    Carried *carried[WG_MAX_CLUSTER];
} Counter;

typedef struct CostCheck {
    WgCheck check;
    const WgCheckContext *context;
    Counter **counters;  // by instruction id
    Carried *in_use;     // by the present cluster
    uint64_t cluster;    // counts them, from 1
    uint64_t *parted_in; // by instruction id: the latest cluster in which a warp parted at that branch
    bool memoise;
    WgArena arena;
    WgCostSites sites;
    WgCostMemo memo;
} CostCheck;

static void *allocate(CostCheck *cost, size_t count, size_t size) {
    void *memory = wg_arena_alloc(&cost->arena, count, size);
    cost->check.failed |= !memory;
    return memory;
}

// ---- Counters and accounts ----

static Counter *make_counter(CostCheck *cost, const WgInstruction *instruction) {
    const WgLoweredAccess *lowered = wg_lowered_access(cost->context->kernel.lowering, instruction);
    Counter *counter = allocate(cost, 1, sizeof *counter);
    WgCodeVersion *written = lowered ? NULL : allocate(cost, 1, sizeof *written);
    if (!counter || (!lowered && !written))
        return NULL;
    if (written)
        *written = wg_version_as_written(instruction);
    counter->instruction = instruction;
    counter->lowered = lowered ? *lowered : (WgLoweredAccess){.versions = written, .version_count = 1};
    return cost->counters[instruction->id] = counter;
}

static Account *open_account(CostCheck *cost, Counter *counter, const WgRequestForm *form, uint16_t variable,
                             bool remote) {
    WgRequester requester = {counter->instruction,
                             form,
                             counter->written_bytes,
                             variable,
                             remote,
                             counter->lowered.exact || counter->lowered.exact_unless_parted};
    Account *account = allocate(cost, 1, sizeof *account);
    WgCostSite *site = wg_cost_site(&cost->sites, &requester);
    cost->check.failed |= !site;
    if (!account || !site)
        return NULL;
    *account = (Account){requester, site, counter->accounts};
    return counter->accounts = account;
}

static inline Account *find_account(CostCheck *cost, Counter *counter, const WgRequestForm *form,
                                    uint16_t variable, bool remote) {
    for (Account *account = counter->accounts; account; account = account->next)
        if (account->requester.form == form && account->requester.variable == variable &&
            account->requester.remote == remote && account->requester.written_bytes == counter->written_bytes)
            return account;
    return open_account(cost, counter, form, variable, remote);
}

static Carried *carried_by(CostCheck *cost, Counter *counter, uint32_t block) {
    if (!counter->carried[block])
        counter->carried[block] = allocate(cost, 1, sizeof(Carried));
    Carried *carried = counter->carried[block];
    if (carried && !carried->in_use) {
        memset(carried->owed, 0, sizeof carried->owed);
        memset(carried->loaded, 0, sizeof carried->loaded);
        carried->counter = counter;
        carried->next_in_use = cost->in_use;
        carried->in_use = true;
        cost->in_use = carried;
    }
    return carried;
}

// ---- Requests ----

static inline void count_warp(CostCheck *cost, const Account *account, const WgWarpLanes *lanes,
                              uint32_t count) {
    if (!account)
        return;
    if (cost->memoise) {
        cost->check.failed |= !wg_memo_request(&cost->memo, &account->requester, account->site, lanes, count);
        return;
    }
    WgWarpAccess request;
    wg_cost_request(&account->requester, lanes, &request);
    cost->check.failed |= !wg_cost_add(&cost->sites, account->site, &request, lanes->warp, count);
}

// A request whose lanes differ in their variable goes to the first lane's.
static uint16_t variable_of(const WgSharedAccess *access, uint32_t warp) {
    if (!access->variables)
        return access->variable;
    return access->variables[warp * WG_WARP_SIZE + (uint32_t)__builtin_ctz(access->mask->lanes[warp])];
}

static inline void count_warps(CostCheck *cost, Counter *counter, const WgSharedAccess *access,
                               const WgRequestForm *form, uint32_t warps, uint32_t count) {
    bool remote = access->target != access->block;
    if (cost->memoise && access->pattern && !access->variables) {
        const Account *account = find_account(cost, counter, form, access->variable, remote);
        if (account && !wg_memo_event(&cost->memo, &account->requester, account->site, access, warps, count))
            cost->check.failed = true;
        return;
    }
    WG_EACH_BIT (warp, warps)
        count_warp(cost, find_account(cost, counter, form, variable_of(access, warp), remote),
                   &(WgWarpLanes){warp, access->mask->lanes[warp], access->base,
                                  access->offsets + (size_t)warp * WG_WARP_SIZE},
                   count);
}

// Spreads each form's requests evenly over the executions that they serve, beginning with the first.
static void count_fractions(CostCheck *cost, Counter *counter, const WgSharedAccess *access) {
    const WgCodeVersion *version = counter->lowered.versions;
    Carried *carried = carried_by(cost, counter, access->block);
    for (uint32_t f = 0; carried && f < version->form_count; f++) {
        const WgRequestForm *form = &version->forms[f];
        uint32_t whole = form->count / version->iterations, part = form->count % version->iterations, due = 0;
        WG_EACH_BIT (warp, access->mask->warps) {
            uint32_t *owed = &carried->owed[f][warp];
            due |= (uint32_t)(*owed < part) << warp;
            *owed += (*owed < part ? version->iterations : 0) - part;
        }
        if (whole)
            count_warps(cost, counter, access, form, access->mask->warps, whole);
        if (due)
            count_warps(cost, counter, access, form, due, 1);
    }
}

// A load that was moved out of its loop is made in the first iteration only.
static void count_hoisted(CostCheck *cost, Counter *counter, const WgSharedAccess *access) {
    const WgCodeVersion *version = counter->lowered.versions;
    Carried *carried = carried_by(cost, counter, access->block);
    uint32_t due = 0;
    WG_EACH_BIT (warp, carried ? access->mask->warps : 0) {
        if (carried->loaded_lap[warp] == access->laps[warp] &&
            !(access->mask->lanes[warp] & ~carried->loaded[warp]))
            continue;
        carried->loaded[warp] = access->mask->lanes[warp];
        carried->loaded_lap[warp] = access->laps[warp];
        due |= 1u << warp;
    }
    for (uint32_t f = 0; due && f < version->form_count; f++)
        count_warps(cost, counter, access, &version->forms[f], due, version->forms[f].count);
}

// ---- Loops with several versions ----

typedef struct Replay {
    WgRunListener listener;
    CostCheck *cost;
    const Carried *carried;
    uint32_t warp;
} Replay;

static void count_replayed(const WgRunListener *listener, const WgRequestForm *form, uint32_t lanes,
                           const uint32_t *addresses, uint32_t count) {
    const Replay *replay = (const Replay *)listener;
    uint16_t variable = replay->carried->runs[replay->warp].variable;
    count_warp(replay->cost, find_account(replay->cost, replay->carried->counter, form, variable, false),
               &(WgWarpLanes){replay->warp, lanes, 0, addresses}, count);
}

static Replay replay_of(CostCheck *cost, const Carried *carried, uint32_t warp) {
    return (Replay){{count_replayed, &carried->counter->lowered}, cost, carried, warp};
}

static void follow_warps(CostCheck *cost, Carried *carried, const WgSharedAccess *access) {
    if (!carried->runs && !(carried->runs = allocate(cost, WG_MAX_WARPS, sizeof *carried->runs)))
        return;
    uint32_t rows = carried->counter->lowered.versions->iterations;
    WG_EACH_BIT (warp, access->mask->warps) {
        WgRun *run = &carried->runs[warp];
        if (!run->addresses && !(run->addresses = allocate(cost, rows, sizeof *run->addresses)))
            return;
        Replay replay = replay_of(cost, carried, warp);
        wg_run_add(run, access, warp, variable_of(access, warp), &replay.listener);
        carried->open_runs |= 1u << warp;
    }
}

static void close_runs(CostCheck *cost, Carried *carried, uint32_t warps) {
    WG_EACH_BIT (warp, carried->open_runs & warps) {
        Replay replay = replay_of(cost, carried, warp);
        wg_run_close(&carried->runs[warp], &replay.listener);
    }
    carried->open_runs &= ~warps;
}

typedef struct Together {
    WgLockstepListener listener;
    CostCheck *cost;
    Carried *carried;
} Together;

static void count_together(const WgLockstepListener *listener, const WgRequestForm *form,
                           const WgSharedAccess *event, uint32_t count) {
    const Together *together = (const Together *)listener;
    count_warps(together->cost, together->carried->counter, event, form, event->mask->warps, count);
}

static void follow_apart(const WgLockstepListener *listener, const WgSharedAccess *event) {
    const Together *together = (const Together *)listener;
    follow_warps(together->cost, together->carried, event);
}

static Together together_of(CostCheck *cost, Carried *carried) {
    return (Together){{count_together, follow_apart, &carried->counter->lowered}, cost, carried};
}

static void follow_runs(CostCheck *cost, Counter *counter, const WgSharedAccess *access) {
    Carried *carried = carried_by(cost, counter, access->block);
    if (!carried)
        return;
    WgLockstep *lockstep = &carried->lockstep;
    Together together = together_of(cost, carried);
    wg_lockstep_prepare(lockstep, access, &together.listener);
    bool apart = !cost->memoise || !wg_lockstep_can_hold(access);
    WG_EACH_BIT (warp, carried->open_runs & access->mask->warps)
        apart |= wg_run_continues(&carried->runs[warp], access, warp);
    if (apart) {
        follow_warps(cost, carried, access);
        return;
    }
    close_runs(cost, carried, access->mask->warps);
    if (!lockstep->events)
        lockstep->events = allocate(cost, counter->lowered.versions->iterations, sizeof *lockstep->events);
    if (lockstep->events)
        wg_lockstep_add(lockstep, access, &together.listener);
}

static void end_loops(CostCheck *cost, Carried *carried) {
    Together together = together_of(cost, carried);
    if (carried->lockstep.held)
        wg_lockstep_close(&carried->lockstep, &together.listener);
    close_runs(cost, carried, UINT32_MAX);
}

// ---- Events ----

// A program can change Kepler's bank width from one launch to the next.
static void on_start(WgObserver *self, const WgClusterStart *start) {
    (void)start;
    CostCheck *cost = (CostCheck *)self;
    cost->cluster++;
    uint32_t bank_bytes = cost->context->bank_bytes;
    const WgArch *arch = cost->sites.arch;
    if (bank_bytes == arch->rule->bank_bytes || !(arch = wg_arch_with_bank_bytes(arch, bank_bytes)))
        return;
    cost->check.failed |= !wg_memo_flush(&cost->memo);
    cost->sites.arch = arch;
}

static void on_access(WgObserver *self, const WgSharedAccess *access) {
    CostCheck *cost = (CostCheck *)self;
    Counter *counter = cost->counters[access->instruction->id];
    if (!counter && !(counter = make_counter(cost, access->instruction)))
        return;
    const WgCodeVersion *version = counter->lowered.versions;
    counter->written_bytes = access->bytes;
    if (counter->lowered.exact_unless_parted)
        carried_by(cost, counter, access->block); // so that the end of the cluster looks at it
    if (counter->lowered.hoisted)
        count_hoisted(cost, counter, access);
    else if (counter->lowered.version_count > 1 && access->target == access->block)
        follow_runs(cost, counter, access);
    else if (version->iterations > 1)
        count_fractions(cost, counter, access);
    else
        for (uint32_t f = 0; f < version->form_count; f++)
            count_warps(cost, counter, access, &version->forms[f], access->mask->warps,
                        version->forms[f].count);
}

// Bulk copies and wgmma are taken to move whole rows of banks, with no conflict.
static void on_range_access(WgObserver *self, const WgRangeAccess *range) {
    CostCheck *cost = (CostCheck *)self;
    WgCostSite *site = wg_cost_range_site(&cost->sites, range);
    if (!site) {
        cost->check.failed = true;
        return;
    }
    uint64_t before = wg_align_up(range->bytes_before, WAVEFRONT_BYTES);
    site->totals.requests += !range->bytes_before;
    site->totals.wavefronts +=
        (wg_align_up(range->bytes_before + range->bytes, WAVEFRONT_BYTES) - before) / WAVEFRONT_BYTES;
}

static void on_parting(WgObserver *self, const WgInstruction *branch) {
    CostCheck *cost = (CostCheck *)self;
    cost->parted_in[branch->id] = cost->cluster;
}

static void settle_exactness(const CostCheck *cost, const Counter *counter) {
    const WgInstruction *branch = counter->lowered.exact_unless_parted;
    if (branch && cost->parted_in[branch->id] == cost->cluster)
        for (const Account *account = counter->accounts; account; account = account->next)
            account->site->totals.inexact = true;
}

static void on_finish(WgObserver *self) {
    CostCheck *cost = (CostCheck *)self;
    for (; cost->in_use; cost->in_use = cost->in_use->next_in_use) {
        cost->in_use->in_use = false;
        end_loops(cost, cost->in_use);
        settle_exactness(cost, cost->in_use->counter);
    }
}

static bool gather(WgCheck *self, WgRecord *record, WgKernelRecord *kernel) {
    CostCheck *cost = (CostCheck *)self;
    return wg_memo_flush(&cost->memo) && wg_cost_sites_gather(&cost->sites, cost->context, record, kernel);
}

static void close_check(WgCheck *self) {
    CostCheck *cost = (CostCheck *)self;
    wg_memo_free(&cost->memo);
    wg_cost_sites_free(&cost->sites);
    wg_arena_free(&cost->arena);
    free((void *)cost->counters);
    free(cost->parted_in);
    free(cost);
}

WgCheck *wg_cost_check_open(const WgCheckContext *context, WgFindings *findings) {
    (void)findings;
    CostCheck *cost = calloc(1, sizeof *cost);
    if (!cost)
        return NULL;
    cost->check = (WgCheck){
        .events = {.start = on_start,
                   .access = on_access,
                   .range_access = on_range_access,
                   .finish = on_finish,
                   .parting = on_parting},
        .gather = gather,
        .close = close_check,
    };
    cost->context = context;
    cost->memoise = context->kernel.fast_paths & WG_FAST_MEMO;
    cost->sites.arch = context->kernel.arch;
    cost->memo.sites = &cost->sites;
    cost->memo.loops = WG_SIMD_BEST(wg_cost_loops);
    cost->counters = (Counter **)calloc(context->kernel.module->instruction_count, sizeof *cost->counters);
    cost->parted_in = calloc(context->kernel.module->instruction_count, sizeof *cost->parted_in);
    if (cost->counters && cost->parted_in)
        return &cost->check;
    close_check(&cost->check);
    return NULL;
}
