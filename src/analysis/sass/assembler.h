// Asks ptxas and nvdisasm about one kernel. Answers are cached by content, in the user's cache folder.
#pragma once

#include "base/text.h"
#include "isa/ptx/module.h"

typedef struct WgTarget {
    unsigned sm; // of the costs: 13, 86, 90
    // The user's own options for ptxas ("-O1 --maxrregcount 64 -g"), split at spaces, or NULL. Those that
    // name a target, a file or a kernel are ignored.
    const char *ptxas_flags;
    bool reads_cubin; // itself where it can, rather than through nvdisasm
} WgTarget;

typedef struct WgResources {
    bool known;           // false without an assembler for the target; the rest is then 0
    uint32_t registers;   // of one thread
    uint32_t local_bytes; // of one thread: its stack frame, spills included
    uint32_t barriers;    // of one block
} WgResources;

// For cudaFuncGetAttributes and occupancy; runs ptxas alone. False only when memory runs out.
bool wg_kernel_resources(const WgModule *module, const WgFunction *kernel, const WgTarget *target,
                         WgResources *resources, WgError *error);

// False when ptxas finds a fault in one of the module's texts, or memory runs out. It generates no code, so
// it is quick. PTX that the installed ptxas is too old or too new for passes, as does all PTX if there is
// none.
bool wg_assembler_verify(const WgModule *module, WgError *error);

typedef enum WgAssemblerAnswer {
    WG_ANSWERED,
    WG_NO_ANSWER,
    WG_PTX_REJECTED, // for the GPU that it was written for, which would therefore not load it
    WG_ANSWER_OUT_OF_MEMORY,
} WgAssemblerAnswer;

// nvdisasm's listing of what `kernel` needs from `source`: its own text, or that of a callee. Without an
// answer, `error` says why.
WgAssemblerAnswer wg_assembler_listing(const WgModule *module, const WgFunction *kernel,
                                       const WgPtxSource *source, const WgTarget *target, WgText *listing,
                                       WgError *error);
