// The calls of the program that made operations, each kept once for the life of the process, so that a
// finding can name one long after it. This needs the lock, and gives NULL when memory runs out.
#pragma once

#include "host/device/device.h"
#include "host/preload/caller.h"

typedef enum WgCallPurpose {
    WG_CALL_LAUNCHES,
    WG_CALL_COPIES,
    WG_CALL_FILLS,
    WG_CALL_ALLOCATES,
    WG_CALL_FREES,
    WG_CALL_SERVES,
} WgCallPurpose;

typedef struct WgHostCall {
    const char *name; // of the function, or of the served work
    WgKernel *kernel; // that it launches, or NULL
    WgCallPurpose purpose;
    bool seems_to_wait; // a copy or fill without "Async" in its name
    WgCaller caller;
} WgHostCall;

// Fills in the caller. Walking the stack takes a third as long as a small launch, so a `return_address` that
// is not NULL stands for all of it.
const WgHostCall *wg_keep_call(WgHostCall call, const void *return_address);
// One copy of each text.
const char *wg_keep_name(const char *name);
