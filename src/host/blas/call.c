#include "host/blas/call.h"

#include "base/vec.h"
#include "host/blas/compute.h"
#include "host/cuda/allocation.h"
#include "host/cuda/refusal.h"
#include "host/cuda/served.h"
#include "host/preload/caller.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Under the runtime's lock; a task reads the first two once they are set.
static struct {
    WgOpenblas openblas;
    unsigned threads;
    bool has_noted_rounding;
    WG_VEC(const void *) noted_callers;
} library;

static _Thread_local WgError reason;

// ---- Statuses ----

static const struct {
    const char *name, *text;
} statuses[] = {
#define STATUS(name, text) [name] = {#name, text}
    STATUS(CUBLAS_STATUS_SUCCESS, "success"),
    STATUS(CUBLAS_STATUS_NOT_INITIALIZED, "the library was not initialized"),
    STATUS(CUBLAS_STATUS_ALLOC_FAILED, "the resource allocation failed"),
    STATUS(CUBLAS_STATUS_INVALID_VALUE, "an unsupported value or parameter was passed to the function"),
    STATUS(CUBLAS_STATUS_ARCH_MISMATCH,
           "the function requires an architectural feature absent from the device"),
    STATUS(CUBLAS_STATUS_MAPPING_ERROR, "an access to GPU memory space failed"),
    STATUS(CUBLAS_STATUS_EXECUTION_FAILED, "the function failed to launch on the GPU"),
    STATUS(CUBLAS_STATUS_INTERNAL_ERROR, "an internal operation failed"),
    STATUS(CUBLAS_STATUS_NOT_SUPPORTED, "the requested functionality is not supported"),
    STATUS(CUBLAS_STATUS_LICENSE_ERROR, "the license check failed"),
};

const char *cublasGetStatusName(cublasStatus_t status) {
    return (status < WG_COUNT(statuses) ? statuses[status].name : NULL) ?: "unrecognized status";
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return (status < WG_COUNT(statuses) ? statuses[status].text : NULL) ?: "unrecognized status";
}

// ---- Entering and leaving ----

// As the program's source spells it: the header adds _v2.
static WgError call_name(void) {
    const char *name = wg_current_call().name, *revision = strstr(name, "_v2");
    WgError spelled;
    wg_error_set(&spelled, "%.*s%s", revision ? (int)(revision - name) : (int)strlen(name), name,
                 revision ? revision + strlen("_v2") : "");
    return spelled;
}

cublasStatus_t wg_blas_enter(WgApiCall call, const void *handle) {
    wg_enter(call);
    reason.message[0] = '\0';
    return wg_handle_is(WG_HANDLE_BLAS, handle)
               ? CUBLAS_STATUS_SUCCESS
               : wg_blas_because(CUBLAS_STATUS_NOT_INITIALIZED,
                                 "the handle was never created, or is destroyed");
}

// Finding the line is slow, so each call site is noted once.
static void note_call(const char *what, const char *why, const char *help) {
    const void *site = wg_current_call().caller;
    for (size_t i = 0; i < library.noted_callers.count; i++)
        if (library.noted_callers.items[i] == site)
            return;
    wg_need_memory(WG_PUSH(&library.noted_callers, site));
    WgArena arena = {0};
    WgCaller caller = wg_caller_here();
    const char *message = wg_arena_printf(&arena, "%s %s: %s", call_name().message, what, why);
    wg_need_memory(message);
    wg_remark(&(WgRemark){
        .kind = WG_REMARK_NOTE, .message = message, .help = help, .place = wg_caller_place(&caller, &arena)});
    wg_arena_free(&arena);
}

// cuBLAS prints such mistakes itself.
static void note_failure(cublasStatus_t status) {
    WgError what;
    wg_error_set(&what, "failed with %s", cublasGetStatusName(status));
    note_call(what.message, reason.message, NULL);
}

// The access itself is the finding, which cannot know of the mode.
static void note_pointer_mode(const char *name, const void *pointer, bool is_on_device) {
    WgAllocation allocation;
    bool is_known = wg_find_allocation(pointer, &allocation);
    if (!pointer || wg_is_forked() || (is_on_device ? is_known : !is_known || allocation.is_host_visible))
        return;
    WgError why;
    wg_error_set(&why, "%s is not in the memory of the %s", name, is_on_device ? "device" : "host");
    note_call("is in the wrong pointer mode", why.message,
              "choose the other with cublasSetPointerMode, or in cuBLASLt with the product's descriptor");
}

cublasStatus_t wg_blas_leave(cublasStatus_t answer) {
    if (answer && *reason.message && !wg_is_forked())
        note_failure(answer);
    wg_leave(cudaSuccess);
    return answer;
}

// ---- Arguments ----

cublasStatus_t wg_blas_because(cublasStatus_t status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason.message, sizeof reason.message, format, arguments);
    va_end(arguments);
    return status;
}

cublasStatus_t wg_check_least(const char *name, int64_t value, int64_t least) {
    return value >= least
               ? CUBLAS_STATUS_SUCCESS
               : wg_blas_because(CUBLAS_STATUS_INVALID_VALUE,
                                 "%s is %" PRId64 ", and must be at least %" PRId64, name, value, least);
}

cublasStatus_t wg_check_choice(const char *name, int64_t value, int64_t last) {
    return value >= 0 && value <= last
               ? CUBLAS_STATUS_SUCCESS
               : wg_blas_because(CUBLAS_STATUS_INVALID_VALUE, "%s cannot be %" PRId64, name, value);
}

cublasStatus_t wg_check_given(const char *name, const void *pointer) {
    return pointer ? CUBLAS_STATUS_SUCCESS : wg_blas_because(CUBLAS_STATUS_INVALID_VALUE, "%s is NULL", name);
}

void wg_blas_refuse(const char *what) {
    wg_refuse(WG_USE_A_GPU, "`%s` is not supported on the CPU with %s", call_name().message, what);
}

void wg_refuse_unserved_type(cudaDataType type) {
    if (type == CUDA_C_16F || type == CUDA_C_16BF || type == CUDA_C_32F || type == CUDA_C_64F ||
        type == CUDA_C_8I)
        wg_blas_refuse("complex numbers");
    if (type >= CUDA_R_8F_E4M3 && type <= CUDA_R_4F_E2M1)
        wg_blas_refuse("floats of 8 bits or fewer");
}

// The pedantic and fast forms differ only in how exact they may be.
static cudaDataType accumulator_of(cublasComputeType_t compute) {
    switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: return CUDA_R_16F;
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
    case CUBLAS_COMPUTE_32F_EMULATED_16BFX9: return CUDA_R_32F;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC: return CUDA_R_64F;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC: return CUDA_R_32I;
    default: return (cudaDataType)compute; // as before CUDA 11
    }
}

cublasStatus_t wg_check_product_types(cudaDataType factors, cudaDataType result, cublasComputeType_t compute,
                                      cudaDataType *scale) {
    static const struct {
        cudaDataType factors, result, accumulator;
    } products[] = {
        {CUDA_R_16F, CUDA_R_16F, CUDA_R_16F},  {CUDA_R_16F, CUDA_R_16F, CUDA_R_32F},
        {CUDA_R_16F, CUDA_R_32F, CUDA_R_32F},  {CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F},
        {CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F}, {CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
        {CUDA_R_64F, CUDA_R_64F, CUDA_R_64F},  {CUDA_R_8I, CUDA_R_32F, CUDA_R_32F},
        {CUDA_R_8I, CUDA_R_32I, CUDA_R_32I},
    };
    wg_refuse_unserved_type(factors);
    *scale = accumulator_of(compute);
    for (size_t i = 0; i < WG_COUNT(products); i++)
        if (products[i].factors == factors && products[i].result == result &&
            products[i].accumulator == *scale)
            return CUBLAS_STATUS_SUCCESS;
    return wg_blas_because(CUBLAS_STATUS_NOT_SUPPORTED,
                           "cuBLAS has no product with these types of matrix and this compute type");
}

cublasStatus_t wg_read_factor(const char *name, const void *pointer, cudaDataType type, bool is_on_device,
                              WgFactor *factor) {
    WgMatrix number = {name, (char *)pointer, type, .rows = 1, .columns = 1};
    *factor = (WgFactor){0};
    note_pointer_mode(name, pointer, is_on_device);
    if (is_on_device)
        factor->on_device = number;
    else if (pointer)
        wg_strip_load(&number, (WgStrip){.count = 1}, &factor->value);
    return wg_check_given(name, pointer);
}

// ---- Submitting ----

static void run(void *task) {
    wg_task_run(task, &library.openblas, library.threads);
}

static void load_openblas(void) {
    WgError error;
    if (!library.threads && !wg_openblas_load(&library.openblas, &error))
        wg_refuse(WG_OPENBLAS_HELP, "`%s` needs OpenBLAS to run on the CPU: %s", call_name().message,
                  error.message);
    if (!library.threads)
        library.threads = wg_device_settings(wg_the_device())->threads;
}

static void note_rounding(void) {
    if (!library.has_noted_rounding)
        wg_remark(&(WgRemark){.kind = WG_REMARK_NOTE,
                              .message =
                                  "cuBLAS's calls ran on the CPU: their results are within its rounding, but "
                                  "not bit-equal to a GPU's"});
    library.has_noted_rounding = true;
}

cublasStatus_t wg_task_submit(cudaStream_t stream, const WgBlasTask *task) {
    if (wg_is_forked())
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if (wg_task_needs_openblas(task)) {
        if (WG_MAX(task->d.rows, task->d.columns) > INT_MAX || task->a.columns > INT_MAX)
            wg_blas_refuse("a dimension of 2^31 or more");
        load_openblas();
    }
    note_rounding();
    if (task->kind >= WG_TASK_DOT)
        note_pointer_mode(task->d.name, task->d.address, !task->d.is_on_host);
    WgBlasTask *kept = malloc(sizeof *kept);
    wg_need_memory(kept);
    *kept = *task;
    WgError name = call_name();
    cudaError_t code = warpgrind_serve(
        stream, &(WgServedCall){.name = name.message, .run = run, .release = free, .context = kept});
    if (code)
        return wg_blas_because(CUBLAS_STATUS_EXECUTION_FAILED, "its stream gave %s", cudaGetErrorName(code));
    code = task->d.is_on_host ? cudaStreamSynchronize(stream) : cudaSuccess;
    if (code == cudaErrorStreamCaptureUnsupported)
        return wg_blas_because(
            CUBLAS_STATUS_INTERNAL_ERROR,
            "a result on the host must be waited for, which a capturing stream does not allow");
    return code ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}
