// What the user asked of a run. The command hands it to the program's processes in the environment.
#pragma once

#include "base/error.h"

#include <stdint.h>

#define WG_DEFAULT_ARCH "sm_90"

typedef struct WgSettings {
    const char *arch;           // whose costs are counted; NULL for the default
    uint32_t bank_bytes;        // 8 for Kepler's wide mode; otherwise 0
    uint32_t threads;           // of the processor; 0 for all that the process may use
    uint32_t disabled_checks;   // bit N turns off WgFindingKind N
    const char *kernel_pattern; // a glob; other kernels run unchecked. NULL for all.
    const char *skip_patterns;  // globs, one a line, for kernels that do not run; or NULL
    uint64_t stop_after;        // launches of selected kernels, after which the process ends; 0 for none
    uint64_t launch_limit;      // checked launches of each kernel; 0 for all
    uint64_t sample_blocks;     // checked blocks of each launch; 0 for all
    bool skip_unsampled;
    double timeout;     // seconds that one launch may take; 0 for no limit
    bool progress;      // show a line on standard error during long runs
    bool digest;        // record what `fix` compares: each launch's results, and its touches
    int64_t fixed_time; // the first answer of time(); 0 for the true one
    const char *folder; // where checkpoints go; NULL for none
} WgSettings;

// Sets WARPGRIND_RUN_* in this process's environment, for the programs that it starts.
bool wg_settings_export(const WgSettings *settings, WgError *error);
// The strings stay the environment's. Fails in a process that `warpgrind run` did not start.
bool wg_settings_import(WgSettings *settings, WgError *error);
// What the names of this process's files in the folder start with; mostly "". A worker of pytest sets it, to
// tell its own results and its children's from those of other workers.
const char *wg_settings_group(void);
