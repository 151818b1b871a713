// The driver API, in terms of the runtime's. The two share their handles, most of their structs and the
// numbers of their errors. Contexts are only names: all of them share the one device and its memory.
#pragma once

#include "host/cuda/runtime.h"

// The body of a function that needs cuInit, and of one that also needs a current context.
#define WG_DRIVER_QUERY(answer) ((CUresult)WG_QUERY(wg_driver_started() ?: (answer)))
#define WG_DRIVER_CALL(answer) ((CUresult)WG_CALL(wg_driver_started() ?: wg_driver_has_context() ?: (answer)))

cudaError_t wg_driver_started(void);
cudaError_t wg_driver_has_context(void);
CUcontext wg_current_context(void);
