// What the assembler made of each shared access of a kernel. Only costs use this.
//
// A machine instruction may stand for several PTX accesses, even of different iterations, so an access is
// described by ratios: "4 executions make 1 request of 16 bytes". That is enough, because accesses that are
// joined lie a constant apart in every lane, and such a shift does not change what a request costs.
#pragma once

#include "analysis/sass/assembler.h"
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

typedef struct WgSass WgSass;

// Call it once for each kernel that is launched; the module must outlive the result, which is read-only from
// then on. A missing or failing assembler is no error: accesses are then counted as written, and marked
// inexact. NULL when ptxas rejects the PTX for its own target, or memory runs out.
WgSass *wg_sass_open(const WgModule *module, const WgFunction *kernel, const WgTarget *target,
                     WgError *error);
void wg_sass_free(WgSass *sass);

// Why the assembler could not be asked, as a note for the report; NULL if it was, or was not needed.
const char *wg_sass_note(const WgSass *sass);

// NULL where the assembler has not said, and for a NULL `sass`: count it as written, and as inexact.
const WgSassAccess *wg_sass_access(const WgSass *sass, const WgInstruction *instruction);
// One request for each execution.
WgCodeVersion wg_version_as_written(const WgInstruction *instruction);
