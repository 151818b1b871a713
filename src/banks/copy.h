// What a cp.async costs. Its data passes through the same banks twice, once as a line of L1 and once as
// shared memory, so the global addresses matter too. Measured on Hopper: tests/banks/copies.hopper.tsv.
#pragma once

#include "warpgrind.h"

typedef struct WgCopyRequest {
    WgWarpAccess targets;
    uint64_t sources[WG_WARP_LANES]; // of the active lanes
    bool bypasses_l1;                // cp.async.cg
} WgCopyRequest;

// Wavefronts beyond one for each phase are conflicts as far as the shared addresses alone explain them. The
// rest are global wavefronts.
typedef struct WgCopyCost {
    uint32_t wavefronts, conflicts, global_wavefronts;
    bool exact; // false where lanes of a cp.async.cg share an address, for which no rule is known
} WgCopyCost;

// `shared_side` is wg_bank_cost of the targets.
WgCopyCost wg_copy_cost(const WgCopyRequest *request, WgBankCost shared_side);
