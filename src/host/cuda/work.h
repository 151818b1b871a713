// One piece of work for the device. A stream queues it, or records it as a node of a graph. All of this
// needs the lock.
#pragma once

#include "host/cuda/runtime.h"

typedef struct WgKernelWork {
    const void *function; // as the program named it
    WgKernel *kernel;
    WgLaunchRequest request;
    void **arguments; // owned: a pointer to each of the request's parameters, which follow them
} WgKernelWork;

typedef struct WgWork {
    enum cudaGraphNodeType type;
    union {
        WgKernelWork launch;
        struct cudaMemcpy3DParms copy;
        struct cudaMemsetParams fill;
        struct cudaHostNodeParams host;
        cudaEvent_t event;
        cudaGraph_t child; // owned
        void *memory;      // that it allocates or frees
    };
    void *staged; // owned: what a copy that had to wait took from pageable memory
    // Of cudaStreamAddCallback, in the place of `host.fn`:
    cudaStreamCallback_t callback;
    cudaStream_t callback_stream;
    cudaError_t status;
} WgWork;

// These check their arguments as CUDA does. On success the work must be submitted or freed.
cudaError_t wg_work_launch(WgWork *work, const void *function, WgLaunchRequest request, void **arguments,
                           void **extra);
cudaError_t wg_work_copy(WgWork *work, const struct cudaMemcpy3DParms *copy);
cudaError_t wg_work_copy_bytes(WgWork *work, void *to, const void *from, size_t size,
                               enum cudaMemcpyKind kind);
cudaError_t wg_work_copy_to_symbol(WgWork *work, const void *symbol, const void *from, size_t size,
                                   size_t offset, enum cudaMemcpyKind kind);
cudaError_t wg_work_copy_from_symbol(WgWork *work, void *to, const void *symbol, size_t size, size_t offset,
                                     enum cudaMemcpyKind kind);
cudaError_t wg_work_fill(WgWork *work, const struct cudaMemsetParams *fill);

WgWork wg_work_clone(const WgWork *work);
void wg_work_free(WgWork *work);
// Needs no lock.
void wg_host_function_run(const WgWork *work);

// Lists the launch among what was not checked.
void wg_note_lost_launch(const WgKernelWork *launch, const char *cause);
// WG_CALL for the calls that launch: one that an earlier kernel's fault refuses is noted as lost.
#define WG_LAUNCH_CALL(function, answer) wg_leave(wg_enter_launch(WG_THIS_CALL, function) ?: (answer))
cudaError_t wg_enter_launch(WgApiCall call, const void *function);

// Queues the work, or captures it; either way it is no longer the caller's.
cudaError_t wg_submit(cudaStream_t stream, WgWork *work);
// For the copies and fills that have no "Async" in their names, which use the default stream.
cudaError_t wg_submit_synchronous(WgWork *work);

// launches.c
WgLaunchRequest wg_request_from_config(const cudaLaunchConfig_t *config);
void wg_request_set_attribute(WgLaunchRequest *request, cudaLaunchAttributeID id,
                              const cudaLaunchAttributeValue *value);
cudaError_t wg_launch_validate(const WgKernelWork *launch);
WgKernelWork wg_launch_clone(const WgKernelWork *launch);
WgRun *wg_launch_start(const WgKernelWork *launch);
// After its last turn. Gives the error that the kernel leaves.
cudaError_t wg_launch_finish(WgRun *run);

// copies.c
WgHostWait wg_work_waits(const WgWork *work, bool is_async);
// For a copy that will run after its call has returned, when CUDA is done with a pageable source.
void wg_copy_stage(WgWork *work);
void wg_copy_run(const struct cudaMemcpy3DParms *copy);
void wg_fill_run(const struct cudaMemsetParams *fill);

static inline WgDim3 wg_from_dim3(dim3 size) {
    return (WgDim3){size.x, size.y, size.z};
}
