// Each thread's last error, and the notes for errors that the program never looks at.
#pragma once

#include "host/cuda/api.h"
#include "host/device/device.h"

// "cudaErrorInvalidValue"
const char *wg_error_name(cudaError_t code);

void wg_errors_keep(cudaError_t code);
// `reason` may be empty.
void wg_errors_watch(cudaError_t code, const char *call, const char *reason);
// The program has asked for this code or for its text.
void wg_errors_seen(cudaError_t code);
// For the end of the process; may be called on any thread.
void wg_errors_note_ignored(WgDevice *device);
