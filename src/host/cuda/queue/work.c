#include "host/cuda/queue/work.h"

#include "host/cuda/allocation.h"
#include "host/preload/notice.h"

#include <stdlib.h>
#include <string.h>

char *wg_launch_make_parameters(WgKernelWork *launch) {
    const WgFunction *function = wg_kernel_function(launch->kernel);
    size_t pointer_bytes =
        wg_align_up((function->parameter_count + 1) * sizeof(void *), _Alignof(max_align_t));
    char *block = calloc(1, pointer_bytes + function->parameter_bytes), *parameters = block + pointer_bytes;
    wg_need_memory(block);
    launch->arguments = (void **)block;
    launch->request.parameters = parameters;
    for (uint32_t i = 0; i < function->parameter_count; i++)
        launch->arguments[i] = parameters + function->parameters[i]->offset;
    return parameters;
}

void wg_work_note_call(WgWork *work, const void *return_address) {
    WgHostCall call = {.name = work->served ? wg_keep_name(work->served->call.name) : wg_current_call().name};
    switch (work->type) {
    case cudaGraphNodeTypeKernel: call.purpose = WG_CALL_LAUNCHES, call.kernel = work->launch.kernel; break;
    case cudaGraphNodeTypeMemcpy: call.purpose = WG_CALL_COPIES; break;
    case cudaGraphNodeTypeMemset: call.purpose = WG_CALL_FILLS; break;
    case cudaGraphNodeTypeMemAlloc: call.purpose = WG_CALL_ALLOCATES; break;
    case cudaGraphNodeTypeMemFree: call.purpose = WG_CALL_FREES; break;
    default: call.purpose = WG_CALL_SERVES; break;
    }
    if (work->call || (call.purpose == WG_CALL_SERVES && !work->served))
        return;
    wg_need_memory(call.name);
    call.seems_to_wait = (call.purpose == WG_CALL_COPIES || call.purpose == WG_CALL_FILLS) &&
                         !strstr(call.name, "Async") && !strstr(call.name, "Graph");
    work->call = wg_keep_call(call, return_address);
    wg_need_memory(work->call);
}

WgWork wg_work_clone(const WgWork *work) {
    WgWork clone = *work;
    if (work->type == cudaGraphNodeTypeKernel)
        memcpy(wg_launch_make_parameters(&clone.launch), work->launch.request.parameters,
               wg_kernel_function(work->launch.kernel)->parameter_bytes);
    if (work->type == cudaGraphNodeTypeMemAlloc)
        wg_graph_memory_hold(work->memory);
    if (work->served)
        work->served->holders++;
    return clone;
}

static void drop_served(WgServedWork *served) {
    if (--served->holders)
        return;
    if (served->call.release)
        served->call.release(served->call.context);
    wg_arena_free(&served->arena);
    free(served);
}

void wg_work_free(WgWork *work) {
    free(work->staged);
    if (work->served)
        drop_served(work->served);
    if (work->type == cudaGraphNodeTypeKernel)
        free((void *)work->launch.arguments);
    if (work->type == cudaGraphNodeTypeMemAlloc)
        wg_graph_memory_drop(work->memory);
}

void wg_note_lost_launch(const WgKernelWork *launch, const char *cause) {
    WgError message;
    wg_error_set(&message, "%.900s did not run, because %s", wg_kernel_name(launch->kernel), cause);
    wg_remark(&(WgRemark){.kind = WG_REMARK_UNCHECKED, .message = message.message});
    wg_notice_failed_launch("a launch", 0, message.message);
}

void wg_host_function_run(const WgWork *work) {
    if (work->callback)
        work->callback(work->callback_stream, work->status, work->host.userData);
    else
        work->host.fn(work->host.userData);
}
