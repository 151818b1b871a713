// The requests that the machine code makes for one access of the PTX.
//
// A machine instruction may stand for several PTX accesses, even of different iterations, so an access is
// described by ratios: "4 executions make 1 request of 16 bytes". That is enough, because accesses that are
// joined lie a constant apart in every lane, and such a shift does not change what a request costs.
#pragma once

#include "isa/ptx/module.h"
#include "warpgrind.h"

enum { WG_MAX_FORMS = 5, WG_MAX_VERSIONS = 7 };

// One kind of request. Its addresses are the access's, rounded down to a multiple of `bytes`.
typedef struct WgRequestForm {
    WgBankOp op;
    uint32_t bytes;        // 0: as written
    uint32_t count;        // of requests, in the version's `iterations`
    uint32_t matrices;     // not 0: a plain load became a matrix load, whose rows start at every fourth lane
    bool joins_lanes;      // an atomic on one address: the warp adds up first, and one lane goes to memory
    bool only_whole_warps; // that happens only when all 32 lanes are active
} WgRequestForm;

typedef struct WgCodeVersion {
    uint32_t iterations; // executions of the PTX access that one pass through this code stands for
    uint32_t form_count; // 0 when another access took this one in, or nothing needs it
    WgRequestForm forms[WG_MAX_FORMS];
} WgCodeVersion;

// There are several versions only where a loop was unrolled into a long body and shorter ones for what
// remains, and the cost depends on which lanes run which. A lane goes through the first as often as it can,
// and then through each other one if it can. Each has half the iterations of the one before; the last has
// one.
typedef struct WgSassAccess {
    const WgCodeVersion *versions;
    uint32_t version_count;
    bool hoisted; // out of an innermost loop, so only the first iteration makes the requests
    bool exact;
    // If not NULL, the branch that ends its loop. `exact` is then false, but the count is right in a run
    // where the lanes of each warp agree at that branch.
    const WgInstruction *exact_unless_divergent;
} WgSassAccess;
