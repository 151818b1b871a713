// Frames: the registers and the stretch of local memory of one call.
#pragma once

#include "sim/machine/block.h"

enum { WG_MOST_CALL_DEPTH = 1024 };

// A frame for the running threads, or for the kernel when `caller` is NULL.
// NULL when the stack overflows, or when memory runs out, which ends the launch.
WgFrame *wg_frame_enter(WgBlock *block, const WgRoutine *routine, WgFrame *caller, const WgMask *threads);
// Gives the caller.
WgFrame *wg_frame_leave(WgBlock *block, WgFrame *frame, uint32_t thread_count);
