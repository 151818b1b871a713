// Compares the run of a patched copy with the run of the original.
#pragma once

#include "advice/edit/patch.h"
#include "results/record/record.h"

// How the patch moves the bytes of one variable of the original's run.
typedef struct WgElementMove {
    const WgKernelRecord *kernel;
    const WgSharedVariable *variable;
    WgRemap remap;
    uint32_t extra_bytes; // by which those after a part move
} WgElementMove;

typedef WG_VEC(WgElementMove) WgMoves;

typedef struct WgComparison {
    const WgRecord *before, *after; // both finished
    const WgSources *sources;
    const WgPatch *patch;
    const char *folder; // of the copy
    const WgMoves *moves;
} WgComparison;

typedef enum WgProofFault {
    WG_PROOF_SOUND,
    WG_PROOF_NO_BUILD, // for the caller to find
    WG_PROOF_NO_ROOM,  // likewise
    WG_PROOF_NO_RUN,
    WG_PROOF_OTHER_RESULTS,
    WG_PROOF_OTHER_ELEMENTS,
    WG_PROOF_NEW_FINDING,
    WG_PROOF_MORE_WAVEFRONTS,
    WG_PROOF_NO_GAIN, // likewise, with all that follow
    WG_PROOF_HIGHER_BOUND,
    WG_PROOF_TOO_CLOSE,
    WG_PROOF_FEWER_BLOCKS,
    WG_PROOF_TOO_DEAR,
} WgProofFault;

// "the patched copy leaves other bytes in global memory"
const char *wg_proof_fault_text(WgProofFault fault);

typedef struct WgVerdict {
    WgProofFault fault;
    const WgKernelRecord *kernel; // that shows it, where that says which edit is to blame; or NULL
    const char *variable;         // likewise
} WgVerdict;

typedef WG_VEC(WgVerdict) WgVerdicts;

// Adds nothing when the copy is sound. One fault may hide others. False when memory runs out.
bool wg_proof_check(const WgComparison *comparison, WgVerdicts *verdicts);

// Whether two runs mean the same kernel.
bool wg_same_kernel(const WgKernelRecord *a, const WgKernelRecord *b);
// The kernel of another run that is the same as this one, or NULL.
const WgKernelRecord *wg_matching_kernel(const WgRecord *record, const WgKernelRecord *kernel);
// Whether two runs launched the same kernels, and these left the same bytes and printed the same text.
bool wg_same_results(const WgRecord *a, const WgRecord *b);
// Drops what only a proof needs, before the record becomes a report.
void wg_forget_touches(WgRecord *record);
// Of a kernel's variables with one name or, unless it is NULL, of one member; nothing if the kernel is NULL.
WgCostTotals wg_variable_costs(const WgRecord *record, const WgKernelRecord *kernel, const char *variable,
                               const WgMember *member);
