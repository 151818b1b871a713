// The line that shows, on standard error, how far a long run has come.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct WgProgress {
    bool on_terminal; // the line is redrawn in place; otherwise a new one is written, and seldom
    bool visible;
    double started, drawn;
    double due; // by wg_seconds()
} WgProgress;

WgProgress wg_progress_start(void);
// Does nothing until a line is due.
void wg_progress_show(WgProgress *progress, const char *kernel, uint64_t launch, uint64_t done,
                      uint64_t total);
// Call it before the program may write again.
void wg_progress_hide(WgProgress *progress);
