#include "runtime/work.h"

#include "runtime/allocation.h"
#include "runtime/binaries.h"
#include "runtime/graph/graph.h"
#include "runtime/streams.h"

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

cudaError_t wg_enter_launch(const void *function) {
    cudaError_t refusal = wg_enter();
    WgKernelWork launch = {0};
    if (refusal && wg_device_has_failed() && !wg_find_kernel(function, &launch.kernel))
        wg_note_lost_launch(&launch, "an earlier kernel had failed");
    return refusal;
}

void wg_work_run(const WgWork *work) {
    if (wg_device_has_failed()) {
        if (work->type == cudaGraphNodeTypeKernel)
            wg_note_lost_launch(&work->launch, "an earlier kernel had failed");
        return;
    }
    switch (work->type) {
    case cudaGraphNodeTypeKernel: wg_fail_device(wg_launch_run(&work->launch)); break;
    case cudaGraphNodeTypeMemcpy: wg_copy_run(&work->copy); break;
    case cudaGraphNodeTypeMemset: wg_fill_run(&work->fill); break;
    case cudaGraphNodeTypeGraph: wg_graph_run(work->child); break;
    case cudaGraphNodeTypeEventRecord: wg_event_stamp(work->event); break;
    case cudaGraphNodeTypeMemAlloc: wg_graph_memory_set_live(work->memory, true); break;
    case cudaGraphNodeTypeMemFree: wg_graph_memory_set_live(work->memory, false); break;
    case cudaGraphNodeTypeHost:
        wg_device_flush_output(wg_the_device());
        work->host.fn(work->host.userData);
        break;
    default: break;
    }
}
