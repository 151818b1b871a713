#include "check/cost/sites.h"

#include "base/lanes.h"
#include "check/naming.h"

#include <stdlib.h>
#include <string.h>

enum { MATRIX_ROWS = 8, LANES_IN_A_ROW = 4 };

const WgCallPath *wg_call_path(WgCostSites *sites, const WgInstruction *call, const WgCallPath *outer) {
    const uintptr_t key[] = {call->place ? (uintptr_t)call->place : (uintptr_t)call, (uintptr_t)outer};
    WgCallPath *path = wg_map_get(&sites->index, key, sizeof key);
    if (path)
        return path;
    path = wg_arena_copy(&sites->arena, &(WgCallPath){call, outer}, 1, sizeof *path);
    return path && wg_map_put(&sites->index, key, sizeof key, path) ? path : NULL;
}

static WgCostSite *find_site(WgCostSites *sites, const WgRequester *requester, WgSiteOp op, uint32_t bytes) {
    const WgInstruction *instruction = requester->instruction;
    const void *place = instruction->place ? (const void *)instruction->place : instruction;
    uint32_t call_number;
    if (!wg_call_number(&sites->call_numbers, instruction, &call_number))
        return NULL;
    const uint64_t key[] = {(uintptr_t)place,
                            call_number,
                            (uintptr_t)requester->path,
                            instruction->function->index,
                            requester->variable,
                            requester->is_global,
                            op,
                            bytes};
    WgCostSite *site = wg_map_get(&sites->index, key, sizeof key);
    if (site)
        return site;
    site = wg_arena_alloc(&sites->arena, 1, sizeof *site);
    if (!site || !WG_PUSH(&sites->all, site) || !wg_map_put(&sites->index, key, sizeof key, site))
        return NULL;
    bool is_wmma =
        wg_instruction_is(instruction, WG_OP_WMMA_LOAD) || wg_instruction_is(instruction, WG_OP_WMMA_STORE);
    *site = (WgCostSite){.instruction = instruction,
                         .variable = requester->variable,
                         .path = requester->path,
                         .call_number = call_number,
                         .totals = {.op = op, .bytes = bytes, .is_wmma = is_wmma},
                         .global = {.op = op, .bytes = bytes, .is_wmma = is_wmma},
                         .highest_hash = UINT64_MAX};
    return site;
}

static WgSiteOp site_op(const WgRequester *requester) {
    if (requester->remote)
        return WG_SITE_REMOTE;
    switch (wg_request_op(requester)) {
    case WG_BANK_LOAD: return WG_SITE_LOAD;
    case WG_BANK_STORE: return WG_SITE_STORE;
    case WG_BANK_MATRIX:
        return requester->instruction->operands[0].written ? WG_SITE_LDMATRIX : WG_SITE_STMATRIX;
    case WG_BANK_ASYNC_COPY: return WG_SITE_ASYNC_COPY;
    default: return WG_SITE_ATOMIC;
    }
}

static WgSiteOp global_site_op(const WgInstruction *instruction) {
    switch (instruction->opcode->access) {
    case WG_STORES: return WG_SITE_STORE;
    case WG_UPDATES: return WG_SITE_ATOMIC;
    case WG_COPIES:
        return wg_instruction_is(instruction, WG_OP_CP_ASYNC) ? WG_SITE_ASYNC_COPY : WG_SITE_BULK_COPY;
    default: return WG_SITE_LOAD;
    }
}

// What another block's memory costs has not been measured; it is counted as one's own.
WgCostSite *wg_cost_site(WgCostSites *sites, const WgRequester *requester) {
    WgSiteOp op = requester->is_global ? global_site_op(requester->instruction) : site_op(requester);
    WgCostSite *site = find_site(sites, requester, op, wg_request_bytes(requester));
    if (site) {
        site->totals.written_bytes = WG_MAX(site->totals.written_bytes, requester->written_bytes);
        site->totals.inexact |= !requester->exact || requester->remote;
    }
    return site;
}

WgCostSite *wg_cost_range_site(WgCostSites *sites, const WgAccess *range, const WgCallPath *path) {
    WgRequester requester = {range->instruction, .variable = range->variable,
                             .is_global = range->space == WG_GLOBAL, .path = path};
    WgSiteOp op = range->async == WG_ASYNC_MMA    ? WG_SITE_MMA
                  : range->async == WG_ASYNC_COPY ? WG_SITE_ASYNC_COPY
                                                  : WG_SITE_BULK_COPY;
    WgCostSite *site =
        find_site(sites, &requester, op,
                  op == WG_SITE_ASYNC_COPY ? wg_access_bytes(range->instruction) : WG_MATRIX_ROW_BYTES);
    if (site) {
        site->totals.written_bytes = WG_MATRIX_ROW_BYTES;
        site->totals.inexact = true;
    }
    return site;
}

// Each matrix costs what the one load that carries the line does, so they are all given its rows.
static void deal_rows(WgWarpAccess *request, uint32_t matrices) {
    uint32_t rows[MATRIX_ROWS];
    for (size_t row = 0; row < MATRIX_ROWS; row++)
        rows[row] = request->address[row * LANES_IN_A_ROW];
    request->active = (uint32_t)wg_low_bits(matrices * MATRIX_ROWS);
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        request->address[lane] = request->active >> lane & 1 ? rows[lane % MATRIX_ROWS] : 0;
}

uint32_t wg_requesting_lanes(const WgRequester *requester, const WgWarpLanes *lanes) {
    const WgRequestForm *form = requester->form;
    if (!form->joins_lanes || (form->only_whole_warps && lanes->active != UINT32_MAX))
        return lanes->active;
    uint32_t last = WG_WARP_LANES - 1 - (uint32_t)__builtin_clz(lanes->active), differing = 0;
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        differing |= ((lanes->base + lanes->offsets[lane]) ^ (lanes->base + lanes->offsets[last])) &
                     (uint32_t)wg_lane_selector(lanes->active, lane);
    return differing < wg_request_bytes(requester) ? 1u << last : lanes->active;
}

void wg_cost_request(const WgRequester *requester, const WgWarpLanes *lanes, WgWarpAccess *restrict request) {
    request->op = wg_request_op(requester);
    request->bytes = wg_request_bytes(requester);
    uint32_t active = request->active = wg_requesting_lanes(requester, lanes),
             alignment = ~(request->bytes - 1);
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        request->address[lane] =
            (lanes->base + lanes->offsets[lane]) & alignment & (uint32_t)wg_lane_selector(active, lane);
    if (requester->form->matrices)
        deal_rows(request, requester->form->matrices);
}

bool wg_cost_add(const WgCostSites *sites, WgCostSite *site, const WgWarpAccess *request, uint32_t warp,
                 uint64_t count) {
    WgBankCost cost = wg_bank_cost(sites->arch, request);
    site->totals.requests += count;
    site->totals.wavefronts += count * cost.wavefronts;
    site->totals.conflicts += count * cost.conflicts;
    return wg_patterns_add(&site->totals.patterns, request, cost.ways, warp, count);
}

// Adds a call, and those by which it was itself inlined, to the callers.
static bool add_caller(const WgCheckContext *context, const WgInstruction *call, WgArena *arena,
                       WgInlineChain *chain) {
    WgSourcePlace place;
    WgInlineChain outer;
    if (!wg_user_place(context, call, arena, &place, &outer))
        return false;
    size_t inner = chain->caller_count, count = inner + 1 + outer.caller_count;
    WgSourcePlace *callers = wg_arena_alloc(arena, count, sizeof *callers);
    for (size_t i = 0; callers && i < count; i++)
        callers[i] = i < inner ? chain->callers[i] : i == inner ? place : outer.callers[i - inner - 1];
    chain->callers = callers;
    chain->caller_count = count;
    return callers;
}

// An access in a library's function is placed at the user's call.
static bool place_site(const WgCostSite *site, const WgCheckContext *context, WgArena *arena,
                       WgSourcePlace *place, WgInlineChain *chain) {
    WgCallSite call_site = {site->instruction, NULL};
    const WgCallPath *path = site->path;
    for (; path && context->in_library[site->instruction->id] && !call_site.call; path = path->outer)
        call_site.call = wg_own_place(path->call) ? path->call : NULL;
    bool done = wg_call_site_place(context, call_site, arena, place, chain);
    chain->call_number = chain->caller_count ? site->call_number : 0;
    for (; done && path; path = path->outer)
        done = !wg_own_place(path->call) || add_caller(context, path->call, arena, chain);
    return done;
}

static bool gather_global_site(WgCostSite *site, const WgCheckContext *context, WgArena *scratch,
                               WgRecord *record, WgKernelRecord *kernel) {
    WgGlobalSite entry = site->global;
    entry.inexact = site->totals.inexact || site->totals.is_wmma;
    site->global.totals = (WgSectorTotals){0};
    return place_site(site, context, scratch, &entry.place, &entry.inlined) &&
           wg_record_global_site(record, kernel, &entry);
}

static bool gather_site(WgCostSite *site, const WgCheckContext *context, WgArena *scratch, WgRecord *record,
                        WgKernelRecord *kernel) {
    WgSite entry = site->totals;
    if (site->variable != WG_NO_VARIABLE &&
        !(entry.variable = wg_variable_entry(context, site->variable, record, kernel)))
        return false;
    bool done = place_site(site, context, scratch, &entry.place, &entry.inlined) &&
                wg_record_site(record, kernel, &entry);
    wg_patterns_free(&site->totals.patterns);
    site->highest_hash = UINT64_MAX;
    site->totals.requests = site->totals.wavefronts = site->totals.conflicts =
        site->totals.global_wavefronts = 0;
    return done;
}

bool wg_cost_sites_gather(WgCostSites *sites, const WgCheckContext *context, WgRecord *record,
                          WgKernelRecord *kernel) {
    WgArena scratch = {0};
    bool done = true;
    for (size_t i = 0; done && i < sites->all.count; i++) {
        WgCostSite *site = sites->all.items[i];
        if (site->global.totals.requests)
            done = gather_global_site(site, context, &scratch, record, kernel);
        else if (site->totals.requests)
            done = gather_site(site, context, &scratch, record, kernel);
    }
    wg_arena_free(&scratch);
    return done;
}

void wg_cost_sites_free(WgCostSites *sites) {
    for (size_t i = 0; i < sites->all.count; i++)
        wg_patterns_free(&sites->all.items[i]->totals.patterns);
    free((void *)sites->all.items);
    wg_map_free(&sites->index);
    wg_call_numbers_free(&sites->call_numbers);
    wg_arena_free(&sites->arena);
}
