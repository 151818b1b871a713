// Plans what to measure on the device. A probe finds the cost of one warp's addresses. Accesses of one basic
// block that lie a constant apart cost the same, in global memory if that is whole lines. So they share a
// probe, and each has a share of its counts.
#pragma once

#include "analysis/placement/placement.h"
#include "analysis/sass/sass.h"
#include "base/vec.h"
#include "isa/tensor/fragment.h"

typedef struct WgCountingProbe {
    const WgInstruction *instruction; // before which it stands, and whose addresses it takes
    WgBankOp op;
    uint32_t bytes;
    uint32_t lanes; // that give an address, if they are active
    bool joins_lanes, only_whole_warps;
    bool is_global; // then `op` is a store, as which L1 serves all
    // For an access that the assembler took out of its loop: an instruction that runs before each entry to
    // the loop. The probe counts once after it.
    const WgInstruction *armed_at;
    const WgFragmentPlan *fragment; // for wmma, whose lanes all name the start of the tile
    uint32_t alias;                 // see wg_find_alias
} WgCountingProbe;

// Each `iterations` runs of the probe stand for `requests` requests, which cost `weight` times what one
// found.
typedef struct WgShare {
    uint32_t probe;
    const WgInstruction *instruction;
    WgRequestForm form;
    uint32_t written_bytes;
    uint32_t iterations, requests, weight;
    bool exact;
} WgShare;

// The counters of one probe and one variable. The last variable stands for addresses in none.
enum {
    WG_COUNT_RUNS,
    WG_COUNT_WAVEFRONTS,
    WG_COUNT_CONFLICTS,
    WG_COUNT_GLOBAL_WAVEFRONTS, // this and the next only for cp.async
    WG_COUNT_INEXACT_RUNS,
    WG_COUNT_KINDS,
    // A probe of global memory has no variable, and these in place of the last three.
    WG_COUNT_SECTORS = WG_COUNT_CONFLICTS,
    WG_COUNT_IDEAL_SECTORS,
    WG_COUNT_LOOKUPS,
};

// The counters are 64 bits each, in rows. Multiprocessors spread over the rows, so that their additions do
// not queue. A row starts with the number of blocks that ran.
typedef struct WgProbes {
    const WgPlacement *placement;
    WG_VEC(WgCountingProbe) probes;
    WG_VEC(WgShare) shares;
    uint32_t rows; // a power of two
    size_t row_length;
    WgArena arena;
} WgProbes;

static inline size_t wg_counter_index(const WgProbes *probes, size_t probe, uint32_t variable) {
    return 1 + (probe * (probes->placement->count + 1) + variable) * WG_COUNT_KINDS;
}

static inline size_t wg_counter_count(const WgProbes *probes) {
    return probes->rows * probes->row_length;
}

// The operand in brackets whose addresses it takes.
static inline const WgOperand *wg_probed_address(const WgCountingProbe *probe) {
    bool is_source = probe->is_global && wg_instruction_is(probe->instruction, WG_OP_CP_ASYNC);
    return wg_access_address(probe->instruction) + is_source;
}

// `reached` is by function. False, with the reason, when the kernel cannot be counted.
bool wg_probes_plan(const WgModule *module, const bool *reached, const WgPlacement *placement,
                    const WgSass *sass, bool counts_shared, WgProbes *probes, WgError *error);
void wg_probes_free(WgProbes *probes);
