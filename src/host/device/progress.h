// The line that shows, on standard error, how far a long run has come.
#pragma once

#include "results/record/record.h"

typedef struct WgProgress {
    bool on_terminal; // the line is redrawn in place; otherwise a new one is written, and seldom
    bool visible;
    double started, drawn;
    double due; // by wg_seconds()
} WgProgress;

// What the line says of one launch. The fields after `total` start as 0.
typedef struct WgLaunchProgress {
    const char *kernel;
    uint64_t number, total; // among the kernel's launches; its blocks
    uint64_t done;
    double advanced;    // when `done` last grew
    WgSourcePlace loop; // that it was last seen in
    bool waits;         // there, for global memory to change
    bool host_runs;     // and may write to the terminal, so that no line can be drawn in place
    bool stall_told;
} WgLaunchProgress;

// A kernel's name from after its return type and its namespaces, which may fill a line.
const char *wg_unqualified_name(const char *name);

WgProgress wg_progress_start(void);
// Does nothing until a line is due. One is due at once when no block has ended for some seconds.
void wg_progress_show(WgProgress *progress, WgLaunchProgress *launch, uint64_t done);
// Call it before the program may write again.
void wg_progress_hide(WgProgress *progress);
