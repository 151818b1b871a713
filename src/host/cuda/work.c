#include "host/cuda/work.h"

#include "host/cuda/allocation.h"
#include "host/cuda/binaries.h"
#include "host/cuda/graph/graph.h"

#include <stdlib.h>

WgWork wg_work_clone(const WgWork *work) {
    WgWork clone = *work;
    if (work->type == cudaGraphNodeTypeKernel)
        clone.launch = wg_launch_clone(&work->launch);
    if (work->type == cudaGraphNodeTypeGraph)
        clone.child = wg_graph_clone(work->child);
    if (work->type == cudaGraphNodeTypeMemAlloc)
        wg_graph_memory_hold(work->memory);
    return clone;
}

void wg_work_free(WgWork *work) {
    free(work->staged);
    if (work->type == cudaGraphNodeTypeKernel)
        free((void *)work->launch.arguments);
    if (work->type == cudaGraphNodeTypeGraph)
        wg_graph_destroy(work->child);
    if (work->type == cudaGraphNodeTypeMemAlloc)
        wg_graph_memory_drop(work->memory);
}

void wg_note_lost_launch(const WgKernelWork *launch, const char *cause) {
    WgError message;
    wg_error_set(&message, "%.900s did not run, because %s", wg_kernel_name(launch->kernel), cause);
    wg_remark(&(WgRemark){.kind = WG_REMARK_UNCHECKED, .message = message.message});
}

cudaError_t wg_enter_launch(WgApiCall call, const void *function) {
    cudaError_t refusal = wg_enter(call);
    WgKernelWork launch = {0};
    if (refusal && wg_device_failure() && !wg_find_kernel(function, &launch.kernel))
        wg_note_lost_launch(&launch, "an earlier kernel had failed");
    return refusal;
}

void wg_host_function_run(const WgWork *work) {
    if (work->callback)
        work->callback(work->callback_stream, work->status, work->host.userData);
    else
        work->host.fn(work->host.userData);
}
