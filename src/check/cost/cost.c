// The cost check: turns each access, as the PTX has it, into the requests that the machine code makes of it.
#include "check/cost/copies.h"
#include "check/cost/unrolled.h"

#include <stdlib.h>

enum { WAVEFRONT_BYTES = 128 };

// A program can change Kepler's bank width from one launch to the next.
static void on_start(WgObserver *self, const WgClusterStart *start) {
    (void)start;
    WgCostCheck *cost = (WgCostCheck *)self;
    cost->cluster++;
    cost->memo.has_high_addresses |= cost->context->shared_end >= WG_BATCH_ADDRESS_LIMIT;
    uint32_t bank_bytes = cost->context->bank_bytes;
    const WgArch *arch = cost->sites.arch;
    if (bank_bytes == arch->rule->bank_bytes || !(arch = wg_arch_with_bank_bytes(arch, bank_bytes)))
        return;
    cost->check.failed |= !wg_memo_flush(&cost->memo);
    cost->sites.arch = arch;
}

// Where an access always makes the same requests, its note comes to point at their count.
static void count_plainly(WgCostCheck *cost, WgCounter *counter, const WgAccess *access) {
    const WgCodeVersion *version = counter->assembled.versions;
    for (uint32_t f = 0; f < version->form_count; f++)
        wg_count_warps(cost, counter, access, &version->forms[f], access->mask->warps,
                       version->forms[f].count);
    if (!access->slot || !cost->memoise || version->form_count > 1 ||
        counter->assembled.exact_unless_divergent)
        return;
    if (!version->form_count) {
        wg_check_settle(&cost->check, access);
    } else if (!cost->check.failed) {
        wg_note_of(access)->tally = cost->memo.latest_tally;
        wg_note_of(access)->age = cost->memo.age;
        wg_note_of(access)->weight = version->forms->count;
    }
}

static __attribute__((noinline)) void count_access(WgCostCheck *cost, const WgAccess *access) {
    WgCounter *counter = cost->counters[access->instruction->id];
    if (!counter && !(counter = wg_make_counter(cost, access->instruction)))
        return;
    const WgCodeVersion *version = counter->assembled.versions;
    counter->written_bytes = access->bytes;
    if (counter->assembled.exact_unless_divergent)
        wg_carried_by(cost, counter, access->block); // so that the end of the cluster looks at it
    if (access->copy)
        wg_count_copies(cost, counter, access);
    else if (counter->assembled.hoisted)
        wg_count_hoisted(cost, counter, access);
    else if (counter->assembled.version_count > 1 && access->target == access->block)
        wg_follow_versions(cost, counter, access);
    else if (version->iterations > 1)
        wg_count_fractions(cost, counter, access);
    else
        count_plainly(cost, counter, access);
}

// Bulk copies and wgmma are taken to move whole rows of banks, with no conflict.
static void on_range(WgObserver *self, const WgAccess *range) {
    WgCostCheck *cost = (WgCostCheck *)self;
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

static void on_access(WgObserver *self, const WgAccess *access) {
    if (access->is_range) {
        on_range(self, access);
        return;
    }
    WgCostCheck *cost = (WgCostCheck *)self;
    const WgAccessNote *note = wg_note_of(access);
    if (note && note->tally && note->age == cost->memo.age)
        *note->tally += note->weight;
    else
        count_access(cost, access);
}

static void on_branch(WgObserver *self, const WgBranch *branch) {
    WgCostCheck *cost = (WgCostCheck *)self;
    cost->parted_in[branch->instruction->id] = cost->cluster;
}

static void settle_exactness(const WgCostCheck *cost, const WgCounter *counter) {
    const WgInstruction *branch = counter->assembled.exact_unless_divergent;
    if (branch && cost->parted_in[branch->id] == cost->cluster)
        for (const WgAccount *account = counter->accounts; account; account = account->next)
            account->site->totals.inexact = true;
}

static void on_finish(WgObserver *self) {
    WgCostCheck *cost = (WgCostCheck *)self;
    for (; cost->in_use; cost->in_use = cost->in_use->next_in_use) {
        cost->in_use->in_use = false;
        wg_end_loops(cost, cost->in_use);
        settle_exactness(cost, cost->in_use->counter);
    }
}

static bool gather(WgCheck *self, WgRecord *record, WgKernelRecord *kernel) {
    WgCostCheck *cost = (WgCostCheck *)self;
    return wg_memo_flush(&cost->memo) && wg_cost_sites_gather(&cost->sites, cost->context, record, kernel);
}

static void close_check(WgCheck *self) {
    WgCostCheck *cost = (WgCostCheck *)self;
    wg_memo_free(&cost->memo);
    wg_cost_sites_free(&cost->sites);
    wg_arena_free(&cost->arena);
    free((void *)cost->counters);
    free(cost->parted_in);
    free(cost->branches.counts);
    free(cost);
}

WgCheck *wg_cost_check_open(const WgCheckContext *context, WgFindings *findings) {
    (void)findings;
    WgCostCheck *cost = calloc(1, sizeof *cost);
    if (!cost)
        return NULL;
    cost->check = (WgCheck){
        .events = {.start = on_start,
                   .access = on_access,
                   .hears = WG_HEAR_SHARED,
                   .finish = on_finish,
                   .branches = &cost->branches,
                   .branch = on_branch},
        .gather = gather,
        .close = close_check,
    };
    cost->context = context;
    cost->memoise = context->kernel.fast_paths & WG_FAST_MEMO;
    cost->sites.arch = context->kernel.arch;
    cost->memo.sites = &cost->sites;
    cost->memo.loops = WG_SIMD_BEST(wg_cost_loops);
    cost->counters = (WgCounter **)calloc(context->kernel.module->instruction_count, sizeof *cost->counters);
    cost->parted_in = calloc(context->kernel.module->instruction_count, sizeof *cost->parted_in);
    cost->branches.counts = calloc(context->kernel.module->instruction_count, sizeof *cost->branches.counts);
    if (cost->counters && cost->parted_in && cost->branches.counts)
        return &cost->check;
    close_check(&cost->check);
    return NULL;
}
