// Chooses among the repairs' options by building and running them.
#pragma once

#include "advice/fix/build.h"
#include "advice/fix/repairs.h"

typedef enum WgRunEnd {
    WG_RUN_DONE,
    WG_RUN_NO_BUILD,
    WG_RUN_ABANDONED, // the user interrupted it; the error says so
} WgRunEnd;

typedef struct WgProver {
    WgBuild build;
    const WgRecord *original; // finished, and with digests
    const WgSources *sources;
    const WgIdleKernels *idle; // of the original
    const WgArch *arch;
    const char *folder; // empty, for the copies
    // Builds a program and runs it as the original was run, silently.
    WgRunEnd (*run)(void *context, WgBuild build, bool one_thread, WgRecord *record, WgError *error);
    void (*list_idle)(WgBuild build, const WgArch *arch, const WgRecord *run, WgIdleKernels *idle);
    void *context;
} WgProver;

// Afterwards, the repairs that are chosen have been proved together, and have their `after`. Fails when
// nothing can be proved because the program's results differ from run to run.
bool wg_repairs_prove(WgRepairs *repairs, const WgProver *prover, WgError *error);
