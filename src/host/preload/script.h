// The line of a Python script on whose behalf a thread calls CUDA.
//
// Calls arrive with and without the interpreter's lock, and often hold ours, so no Python code may run here.
// What can is `faulthandler`, which is made to write a thread's stack from a signal handler. The script's
// hooks register it for a signal that is never sent, and its handler is then called as a plain function.
#pragma once

#include "results/record/record.h"

// `faulthandler` is registered for the signal, and writes to the descriptor, which is a file of our own.
void wg_script_watch(int signal, int descriptor);
// A thread that knows its line spares the search, until it gives NULL. The file may be "" for no line.
void wg_script_pin(const char *file, uint32_t line);
bool wg_script_is_pinned(void);

// The innermost line outside installed packages, or else the outermost. Empty on a thread that runs no
// Python. Equal files are one string, which lasts.
WgSourcePlace wg_script_place(void);
// The same from a stack as `faulthandler` writes it, which this changes and points into.
WgSourcePlace wg_script_place_in(char *stack);
