// One piece of work for the device. A stream queues it, or records it as a node of a graph. All of this
// needs the lock.
#pragma once

#include "host/cuda/queue/calls.h"
#include "host/cuda/runtime.h"
#include "host/cuda/served.h"

typedef WG_VEC(cudaGraphNode_t) WgNodes; // a set, in the order of adding

typedef struct WgKernelWork {
    const void *function; // as the program named it
    WgKernel *kernel;
    WgLaunchRequest request;
    void **arguments; // owned: a pointer to each of the request's parameters, which follow them
} WgKernelWork;

// Shared by the clones of the work.
typedef struct WgServedWork {
    WgServedCall call;
    unsigned holders;
    WgArena arena; // for the names and ranges
} WgServedWork;

typedef struct WgWork {
    enum cudaGraphNodeType type;
    const WgHostCall *call; // that described it; NULL where it touches no memory
    union {
        WgKernelWork launch;
        struct cudaMemcpy3DParms copy;
        struct cudaMemsetParams fill;
        struct cudaHostNodeParams host;
        cudaEvent_t event;
        cudaGraph_t child; // owned by the node
        void *memory;      // that it allocates or frees
    };
    void *staged;         // owned: what a copy that had to wait took from pageable memory
    WgServedWork *served; // if not NULL, this stands for `host`
    // Of cudaStreamAddCallback, in the place of `host.fn`:
    cudaStreamCallback_t callback;
    cudaStream_t callback_stream;
    cudaError_t status;
} WgWork;

// Sets its `call`, unless that is set, to the one that is under way. `return_address` is as for wg_keep_call.
void wg_work_note_call(WgWork *work, const void *return_address);
// Neither touches a child graph.
WgWork wg_work_clone(const WgWork *work);
void wg_work_free(WgWork *work);
// Needs no lock.
void wg_host_function_run(const WgWork *work);

// Gives the launch parameters of its own, all zero.
char *wg_launch_make_parameters(WgKernelWork *launch);
// Lists the launch among what was not checked.
void wg_note_lost_launch(const WgKernelWork *launch, const char *cause);
