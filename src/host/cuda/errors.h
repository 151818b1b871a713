// Each thread's last error, and the notes for errors that the program never looks at.
#pragma once

#include "host/cuda/api.h"
#include "host/device/device.h"

void wg_errors_keep(cudaError_t code);
// `reason` may be empty.
void wg_errors_watch(cudaError_t code, const char *call, const char *reason);
// For the end of the process; may be called on any thread.
void wg_errors_note_ignored(WgDevice *device);
