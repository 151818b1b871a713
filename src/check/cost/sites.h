// Adds up what warps' requests cost, by source place, chain of calls, variable, operation and width.
#pragma once

#include "analysis/sass/sass.h"
#include "check/check.h"
#include "check/cost/calls.h"

// The calls by which a function was reached that was not inlined, innermost first. Equal ones are one object.
typedef struct WgCallPath {
    const WgInstruction *call;
    const struct WgCallPath *outer;
} WgCallPath;

// The requests of one form that one instruction makes to one variable.
typedef struct WgRequester {
    const WgInstruction *instruction;
    const WgRequestForm *form;
    uint32_t written_bytes;
    uint16_t variable;
    bool remote, exact;
    bool is_global;
    const WgCallPath *path; // or NULL
} WgRequester;

enum { WG_MATRIX_ROW_BYTES = 16 };

static inline uint32_t wg_request_bytes(const WgRequester *requester) {
    return requester->form->bytes ? requester->form->bytes : requester->written_bytes;
}

// Of the accesses that make up a wmma operand, only those of 16 bytes are matrix loads.
static inline WgBankOp wg_request_op(const WgRequester *requester) {
    WgBankOp op = requester->form->op;
    return op == WG_BANK_MATRIX && wg_request_bytes(requester) != WG_MATRIX_ROW_BYTES ? WG_BANK_LOAD : op;
}

// One warp of an access: lane n of `active` is at `base + offsets[n]`.
typedef struct WgWarpLanes {
    uint32_t warp, active, base;
    const uint32_t *offsets;
} WgWarpLanes;

typedef struct WgCostSite {
    const WgInstruction *instruction; // one of those at its place
    uint16_t variable;
    const WgCallPath *path;
    uint32_t call_number; // as calls.h has it
    WgSite totals;        // without place and variable
    WgGlobalSite global;  // likewise, for global memory; but whether it is exact, `totals` says
    // For pending.h: no pattern with a higher hash can get into its sample, and how many are held.
    uint64_t highest_hash;
    uint32_t pending;
} WgCostSite;

typedef struct WgCostSites {
    const WgArch *arch;
    WG_VEC(WgCostSite *) all;
    WgMap index;
    WgCallNumbers call_numbers;
    WgArena arena;
} WgCostSites; // starts as {0}, with `arch` set

// These three find a path or a site, or make it. NULL or false means that memory ran out, here and below.
const WgCallPath *wg_call_path(WgCostSites *sites, const WgInstruction *call, const WgCallPath *outer);
WgCostSite *wg_cost_site(WgCostSites *sites, const WgRequester *requester);
WgCostSite *wg_cost_range_site(WgCostSites *sites, const WgAccess *range, const WgCallPath *path);

// The active lanes, or only the last where the form joins those at one address.
uint32_t wg_requesting_lanes(const WgRequester *requester, const WgWarpLanes *lanes);
// What the hardware sees of a warp's access.
void wg_cost_request(const WgRequester *requester, const WgWarpLanes *lanes, WgWarpAccess *request);
bool wg_cost_add(const WgCostSites *sites, WgCostSite *site, const WgWarpAccess *request, uint32_t warp,
                 uint64_t count);

// Moves the totals into the record. The sites stay, empty.
bool wg_cost_sites_gather(WgCostSites *sites, const WgCheckContext *context, WgRecord *record,
                          WgKernelRecord *kernel);
void wg_cost_sites_free(WgCostSites *sites);
