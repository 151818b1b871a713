#include "host/cuda/launches.h"

#include "host/cuda/binaries.h"
#include "host/cuda/later.h"
#include "host/cuda/launchers.h"
#include "host/cuda/streams.h"
#include "host/cuda/submit.h"
#include "host/cuda/waits.h"
#include "host/preload/notice.h"

#include <stdlib.h>
#include <string.h>

static const cudaError_t problem_codes[] = {
    [WG_LAUNCH_BAD_SHAPE] = cudaErrorInvalidValue,
    [WG_LAUNCH_BAD_BLOCK] = cudaErrorInvalidValue,
    [WG_LAUNCH_BAD_SHARED] = cudaErrorInvalidValue,
    [WG_LAUNCH_BAD_CLUSTER] = cudaErrorInvalidClusterSize,
    [WG_LAUNCH_NO_REGISTERS] = cudaErrorLaunchOutOfResources,
    [WG_LAUNCH_NOT_RESIDENT] = cudaErrorCooperativeLaunchTooLarge,
};

// ---- The work ----

// The driver also takes all parameters in one buffer, described by pairs of a tag and a value.
static const void *packed_parameters(void **extra, size_t *size) {
    const void *buffer = NULL;
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            *size = *(const size_t *)extra[1];
    }
    return buffer;
}

static cudaError_t take_parameters(WgKernelWork *launch, void **arguments, void **extra) {
    const WgFunction *function = wg_kernel_function(launch->kernel);
    size_t size = 0;
    const void *packed = packed_parameters(extra, &size);
    if (function->parameter_count && !arguments == !packed)
        return wg_because(cudaErrorInvalidValue, "%s needs its parameters, given in one way",
                          wg_kernel_name(launch->kernel));
    char *parameters = wg_launch_make_parameters(launch);
    if (packed)
        memcpy(parameters, packed, WG_MIN(size, function->parameter_bytes));
    for (uint32_t i = 0; arguments && i < function->parameter_count; i++)
        memcpy(parameters + function->parameters[i]->offset, arguments[i], function->parameters[i]->size);
    return cudaSuccess;
}

cudaError_t wg_launch_validate(const WgKernelWork *launch) {
    WgError reason;
    WgLaunchProblem problem = wg_kernel_validate(launch->kernel, &launch->request, &reason);
    if (!problem)
        return cudaSuccess;
    WgError message;
    wg_error_set(&message, "%.400s did not run: %.500s", wg_kernel_name(launch->kernel), reason.message);
    wg_notice_failed_launch("a launch", 0, message.message); // first, as only one is sent
    wg_note_lost_launch(launch, "CUDA refuses its launch");
    return wg_because(problem_codes[problem], "%s", message.message);
}

cudaError_t wg_work_launch(WgWork *work, const void *function, WgLaunchRequest request, void **arguments,
                           void **extra) {
    *work = (WgWork){.type = cudaGraphNodeTypeKernel, .launch = {.function = function, .request = request}};
    WgKernelWork *launch = &work->launch;
    cudaError_t code = wg_find_kernel(function, &launch->kernel) ?: wg_launch_validate(launch);
    if (code)
        return code;
    wg_need_memory(wg_launchers_note(launch->kernel));
    return take_parameters(launch, arguments, extra);
}

cudaError_t wg_enter_launch(WgApiCall call, const void *function) {
    cudaError_t refusal = wg_enter(call);
    WgKernelWork launch = {0};
    if (refusal && wg_device_failure() && !wg_find_kernel(function, &launch.kernel))
        wg_note_lost_launch(&launch, "an earlier kernel had failed");
    return refusal;
}

void wg_request_set_attribute(WgLaunchRequest *request, cudaLaunchAttributeID id,
                              const cudaLaunchAttributeValue *value) {
    // The others are hints.
    if (id == cudaLaunchAttributeProgrammaticStreamSerialization)
        request->is_dependent = value->programmaticStreamSerializationAllowed;
    if ((int)id == WG_LAUNCH_ATTRIBUTE_CLUSTER_MODE)
        memcpy(&request->cluster_mode, value, sizeof request->cluster_mode);
    if ((int)id == WG_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE)
        memcpy(&request->shared_mode, value, sizeof request->shared_mode);
    if (id == cudaLaunchAttributeCooperative)
        request->cooperative = value->cooperative;
    if (id == cudaLaunchAttributeClusterDimension)
        request->cluster = (WgDim3){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
}

WgLaunchRequest wg_request_from_config(const cudaLaunchConfig_t *config) {
    WgLaunchRequest request = {
        .grid = wg_from_dim3(config->gridDim),
        .block = wg_from_dim3(config->blockDim),
        .dynamic_shared_bytes = config->dynamicSmemBytes,
    };
    for (unsigned i = 0; i < config->numAttrs; i++)
        wg_request_set_attribute(&request, config->attrs[i].id, &config->attrs[i].val);
    return request;
}

// The event stands for the kernel's end here, so what waits for it never starts early.
cudaError_t wg_record_launch_events(const cudaLaunchConfig_t *config) {
    cudaError_t code = cudaSuccess;
    for (unsigned i = 0; !code && i < config->numAttrs; i++)
        if (config->attrs[i].id == cudaLaunchAttributeProgrammaticEvent)
            code = cudaEventRecord(config->attrs[i].val.programmaticEvent.event, config->stream);
    return code;
}

// ---- The API ----

static bool is_from_cuda12(const WgKernel *kernel) {
    static const char version[] = ".version 8.";
    const WgPtxSource *source = wg_kernel_function(kernel)->source;
    return memmem(source->text, source->size, version, strlen(version));
}

// CUDA 12 has a code of its own for a bad grid or block.
static cudaError_t in_own_version(cudaError_t code, const WgKernelWork *launch) {
    WgError reason;
    bool differs = code == cudaErrorInvalidValue && launch->kernel && is_from_cuda12(launch->kernel) &&
                   wg_kernel_validate(launch->kernel, &launch->request, &reason) == WG_LAUNCH_BAD_SHAPE;
    return differs ? cudaErrorInvalidConfiguration : code;
}

// Where the last kernel<<<...>>> of this thread stands, until it is launched.
static _Thread_local const void *launch_expression;

static cudaError_t launch(const cudaLaunchConfig_t *config, const void *function, void **arguments) {
    if (!config)
        return cudaErrorInvalidValue;
    WgWork work;
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    cudaError_t code = wg_work_launch(&work, function, wg_request_from_config(config), arguments, NULL);
    if (!code && !wg_kernel_is_library_code(work.launch.kernel))
        wg_work_note_call(&work, launch_expression);
    launch_expression = NULL;
    code = in_own_version(code, &work.launch) ?: wg_submit(config->stream, &work);
    code = code ?: wg_record_launch_events(config);
    bool blocks = !code && blocking && *blocking == '1' && !wg_stream_is_capturing(config->stream);
    return blocks ? wg_stream_wait(wg_stream(config->stream)) : code;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function, void **arguments) {
    return WG_LAUNCH_CALL(function, launch(config, function, arguments));
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
    cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, NULL, 0};
    return WG_LAUNCH_CALL(function, launch(&config, function, arguments));
}

cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
    cudaLaunchAttribute cooperative = {.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
    cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, &cooperative, 1};
    return WG_LAUNCH_CALL(function, launch(&config, function, arguments));
}

// ---- What nvcc makes of kernel<<<...>>>(...) ----

// The configuration is pushed before the arguments are evaluated, which may launch other kernels.
enum { NESTED_LAUNCHES = 16 };
static _Thread_local cudaLaunchConfig_t pushed[NESTED_LAUNCHES];
static _Thread_local const void *pushers[NESTED_LAUNCHES];
static _Thread_local unsigned pushed_count, pushed_top;

WG_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                               cudaStream_t stream) {
    // An exception among the arguments leaves an entry behind, so the oldest gives way.
    pushers[pushed_top % NESTED_LAUNCHES] = __builtin_return_address(0);
    pushed[pushed_top++ % NESTED_LAUNCHES] = (cudaLaunchConfig_t){grid, block, shared_bytes, stream, NULL, 0};
    pushed_count = WG_MIN(pushed_count + 1, NESTED_LAUNCHES);
    return 0;
}

WG_EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                                 cudaStream_t *stream) {
    if (!pushed_count)
        return WG_QUERY(cudaErrorMissingConfiguration);
    pushed_count--;
    const cudaLaunchConfig_t *config = &pushed[--pushed_top % NESTED_LAUNCHES];
    launch_expression = pushers[pushed_top % NESTED_LAUNCHES];
    *grid = config->gridDim;
    *block = config->blockDim;
    *shared_bytes = config->dynamicSmemBytes;
    *stream = config->stream;
    return cudaSuccess;
}

WG_EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                                         size_t shared_bytes, cudaStream_t stream) {
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
