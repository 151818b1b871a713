// Who called into this library: through which function, and from which line of the user's source.
#pragma once

#include "results/record/record.h"

enum { WG_CALLER_FRAMES = 64 };

// Return addresses, innermost first, from the first that is outside this library.
typedef struct WgCaller {
    void *frames[WG_CALLER_FRAMES];
    int count;
    uint32_t script_line; // where a Python script made the call
    const char *script;   // NULL if none did
} WgCaller;

WgCaller wg_caller_here(void);

// The exported function through which the innermost frame's object was entered, or NULL.
const char *wg_caller_entry(const WgCaller *caller);

// The script's line, or else the innermost line outside library headers and outside what nvcc writes for a
// launch. That runs addr2line, which is slow. Without debug information the place is empty.
WgSourcePlace wg_caller_place(const WgCaller *caller, WgArena *arena);

// Whether the machine code after the call plainly reads what it returned. Runs objdump, which is slow too.
bool wg_caller_reads_result(const WgCaller *caller);
