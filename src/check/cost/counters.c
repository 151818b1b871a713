#include "check/cost/counters.h"

#include "sim/mask.h"

#include <string.h>

void *wg_cost_allocate(WgCostCheck *cost, size_t count, size_t size) {
    void *memory = wg_arena_alloc(&cost->arena, count, size);
    cost->check.failed |= !memory;
    return memory;
}

// ---- Counters and accounts ----

// The calls of a recursion are left out.
static const WgCallPath *find_path(WgCostCheck *cost, const WgAccess *access) {
    enum { DEEPEST = 8 };
    const WgInstruction *calls[DEEPEST];
    uint32_t depth = 0, thread = wg_mask_first(access->mask);
    while (depth < DEEPEST &&
           (calls[depth] = cost->cluster.caller(cost->cluster.context, access->block, thread, depth)))
        depth++;
    const WgCallPath *path = NULL;
    while (depth-- && !cost->check.failed) {
        bool recurs = false;
        for (const WgCallPath *outer = path; outer; outer = outer->outer)
            recurs |= outer->call->function == calls[depth]->function;
        path = recurs ? path : wg_call_path(&cost->sites, calls[depth], path);
        cost->check.failed |= !path;
    }
    return path;
}

static WgCounter *make_counter(WgCostCheck *cost, const WgInstruction *instruction) {
    const WgSassAccess *assembled = wg_sass_access(cost->context->kernel.sass, instruction);
    WgCounter *counter = wg_cost_allocate(cost, 1, sizeof *counter);
    WgCodeVersion *written = assembled ? NULL : wg_cost_allocate(cost, 1, sizeof *written);
    if (!counter || (!assembled && !written))
        return NULL;
    if (written)
        *written = wg_version_as_written(instruction);
    counter->instruction = instruction;
    counter->assembled = assembled ? *assembled : (WgSassAccess){.versions = written, .version_count = 1};
    counter->next = cost->counters[instruction->id];
    return cost->counters[instruction->id] = counter;
}

WgCounter *wg_find_counter(WgCostCheck *cost, const WgAccess *access) {
    const WgInstruction *instruction = access->instruction;
    bool is_global = access->space == WG_GLOBAL;
    const WgCallPath *path =
        instruction->function->is_kernel || cost->context->kernel.is_replay ? NULL : find_path(cost, access);
    WgCounter *counter = cost->counters[instruction->id];
    while (counter && (counter->is_global != is_global || counter->path != path))
        counter = counter->next;
    if (!counter && (counter = make_counter(cost, instruction))) {
        counter->is_global = is_global;
        counter->path = path;
    }
    return counter;
}

void wg_mark_inexact(const WgCounter *counter) {
    for (const WgAccount *account = counter->accounts; account; account = account->next)
        account->site->totals.inexact = true;
}

static WgAccount *open_account(WgCostCheck *cost, WgCounter *counter, const WgRequestForm *form,
                               uint16_t variable, bool remote) {
    WgRequester requester = {counter->instruction,
                             form,
                             counter->written_bytes,
                             variable,
                             remote,
                             counter->assembled.exact || counter->assembled.exact_unless_divergent,
                             counter->is_global,
                             counter->path};
    WgAccount *account = wg_cost_allocate(cost, 1, sizeof *account);
    WgCostSite *site = wg_cost_site(&cost->sites, &requester);
    cost->check.failed |= !site;
    if (!account || !site)
        return NULL;
    *account = (WgAccount){requester, site, counter->accounts};
    return counter->accounts = account;
}

inline WgAccount *wg_find_account(WgCostCheck *cost, WgCounter *counter, const WgRequestForm *form,
                                  uint16_t variable, bool remote) {
    for (WgAccount *account = counter->accounts; account; account = account->next)
        if (account->requester.form == form && account->requester.variable == variable &&
            account->requester.remote == remote && account->requester.written_bytes == counter->written_bytes)
            return account;
    return open_account(cost, counter, form, variable, remote);
}

WgCarried *wg_carried_by(WgCostCheck *cost, WgCounter *counter, uint32_t block) {
    if (!counter->carried[block])
        counter->carried[block] = wg_cost_allocate(cost, 1, sizeof(WgCarried));
    WgCarried *carried = counter->carried[block];
    if (carried && !carried->in_use) {
        memset(carried->owed, 0, sizeof carried->owed);
        memset(carried->loaded, 0, sizeof carried->loaded);
        carried->is_unsure = false;
        carried->counter = counter;
        carried->next_in_use = cost->in_use;
        carried->in_use = true;
        cost->in_use = carried;
    }
    return carried;
}

void wg_hear_tallied(WgCostCheck *cost, WgCounter *counter, const WgAccess *access) {
    if (counter->assembled.exact_unless_divergent)
        wg_carried_by(cost, counter, access->block);
    cost->check.failed |= !wg_dram_mark(&cost->dram, &counter->cursor, access);
}

// ---- Requests ----

inline void wg_count_warp(WgCostCheck *cost, const WgAccount *account, const WgWarpLanes *lanes,
                          uint32_t count) {
    if (!account)
        return;
    count *= cost->weight;
    if (account->requester.is_global) {
        wg_count_sectors(&cost->sectors, &account->requester, account->site, lanes, count);
        return;
    }
    if (cost->memoise) {
        cost->check.failed |= !wg_memo_request(&cost->memo, &account->requester, account->site, lanes, count);
        return;
    }
    WgWarpAccess request;
    wg_cost_request(&account->requester, lanes, &request);
    cost->check.failed |= !wg_cost_add(&cost->sites, account->site, &request, lanes->warp, count);
}

uint16_t wg_request_variable(const WgAccess *access, uint32_t warp) {
    if (!access->variables)
        return access->variable;
    return access->variables[warp * WG_WARP_SIZE + (uint32_t)__builtin_ctz(access->mask->lanes[warp])];
}

void wg_count_warps(WgCostCheck *cost, WgCounter *counter, const WgAccess *access, const WgRequestForm *form,
                    uint32_t warps, uint32_t count) {
    if (counter->is_global) {
        const WgAccount *account = wg_find_account(cost, counter, form, WG_NO_VARIABLE, false);
        cost->sectors.row_step = counter->row_step;
        cost->check.failed |=
            account && !wg_count_event_sectors(&cost->sectors, &account->requester, account->site, access,
                                               warps, count * cost->weight);
        return;
    }
    bool remote = access->target != access->block;
    if (cost->memoise && !access->variables) {
        const WgAccount *account = wg_find_account(cost, counter, form, access->variable, remote);
        if (account && !(access->pattern ? wg_memo_event : wg_memo_warps)(&cost->memo, &account->requester,
                                                                          account->site, access, warps,
                                                                          count * cost->weight))
            cost->check.failed = true;
        return;
    }
    WG_EACH_BIT (warp, warps)
        wg_count_warp(cost, wg_find_account(cost, counter, form, wg_request_variable(access, warp), remote),
                      &(WgWarpLanes){warp, access->mask->lanes[warp], access->base,
                                     access->offsets + (size_t)warp * WG_WARP_SIZE},
                      count);
}
