// One kernel run with no host code: from PTX and descriptions of its arguments to a record and its buffers.
#pragma once

#include "host/device/device.h"

// A buffer to show after the run.
typedef struct WgBufferOutput {
    uint32_t argument; // from 1 up
    const char *path;  // NULL for standard output, as text
} WgBufferOutput;

typedef struct WgJob {
    const WgPtxSource *sources;
    size_t source_count;
    const char *kernel;      // a name or a glob; may be NULL when there is only one
    WgLaunchRequest request; // without parameters; the block may be all 0 if the kernel requires a size
    bool shared_given;
    const char *const *arguments;
    size_t argument_count;
    uint64_t seed;
    const WgBufferOutput *outputs;
    size_t output_count;
} WgJob;

// Adds what it finds to `record`. After a failure, `help` may have lines that belong under the error: the
// kernel's signature, or the kernels to choose from.
bool wg_job_run(const WgJob *job, WgDevice *device, WgRecord *record, WgOutcome *outcome, WgText *help,
                WgError *error);
