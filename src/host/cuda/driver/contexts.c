// The driver's start, its device and its contexts.
#include "host/cuda/driver/driver.h"
#include "host/cuda/streams.h"

#include <stdio.h>

enum { CONTEXT_DEPTH = 32, CONTEXT_API_VERSION = 3020 };

struct CUctx_st {
    unsigned flags;
};

static struct {
    bool started;
    struct CUctx_st primary;
    unsigned primary_users, created;
} driver;

static _Thread_local struct {
    CUcontext stack[CONTEXT_DEPTH];
    unsigned depth;
} current;

cudaError_t wg_driver_started(void) {
    return driver.started || wg_process_uses_runtime() ? cudaSuccess : cudaErrorInitializationError;
}

CUcontext wg_current_context(void) {
    if (current.depth)
        return current.stack[current.depth - 1];
    return wg_thread_uses_runtime() ? &driver.primary : NULL;
}

cudaError_t wg_driver_has_context(void) {
    return wg_current_context() ? cudaSuccess : cudaErrorDeviceUninitialized;
}

static cudaError_t start(unsigned flags) {
    driver.started |= !flags;
    return flags ? cudaErrorInvalidValue : cudaSuccess;
}

CUresult cuInit(unsigned flags) {
    return (CUresult)WG_QUERY(start(flags));
}

CUresult cuDriverGetVersion(int *version) {
    return (CUresult)cudaDriverGetVersion(version);
}

// ---- The device ----

CUresult cuDeviceGetCount(int *count) {
    return WG_DRIVER_QUERY(cudaGetDeviceCount(count));
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    return WG_DRIVER_QUERY(wg_check_device(ordinal) ?: WG_GIVE(device, ordinal));
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    return WG_DRIVER_QUERY(cudaDeviceGetAttribute(value, (enum cudaDeviceAttr)attribute, device));
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
    return cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)
               ?: cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

static cudaError_t give_text(char *text, int size, const char *value) {
    return text && size > 0 && snprintf(text, size, "%s", value) >= 0 ? cudaSuccess : cudaErrorInvalidValue;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    struct cudaDeviceProp all;
    return WG_DRIVER_QUERY(cudaGetDeviceProperties(&all, device) ?: give_text(name, size, all.name));
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    struct cudaDeviceProp all;
    return WG_DRIVER_QUERY(cudaGetDeviceProperties(&all, device) ?: WG_GIVE(uuid, all.uuid));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    return WG_DRIVER_QUERY(wg_check_device(device) ?: WG_GIVE(bytes, wg_the_model()->memory_bytes));
}

CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice device) {
    return WG_DRIVER_QUERY(cudaDeviceGetPCIBusId(text, size, device));
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    return WG_DRIVER_QUERY(cudaDeviceCanAccessPeer(can, device, peer));
}

// ---- Making and ending contexts ----

static cudaError_t check_context(CUcontext context) {
    return context == &driver.primary || wg_handle_is(WG_HANDLE_CONTEXT, context)
               ? cudaSuccess
               : cudaErrorDeviceUninitialized;
}

static bool primary_is_active(void) {
    return driver.primary_users || wg_process_uses_runtime();
}

// Memory goes with the last context.
static cudaError_t reset_if_unused(void) {
    return driver.created || primary_is_active() ? cudaSuccess : cudaDeviceReset();
}

static cudaError_t push(CUcontext context) {
    if (current.depth == CONTEXT_DEPTH)
        return cudaErrorMemoryAllocation;
    current.stack[current.depth++] = context;
    return cudaSuccess;
}

static cudaError_t create(CUcontext *context, unsigned flags) {
    if (!context)
        return cudaErrorInvalidValue;
    *context = wg_handle_create(WG_HANDLE_CONTEXT, sizeof **context);
    (*context)->flags = flags;
    driver.created++;
    return push(*context);
}

// The form that CUDA 12's headers call.
WG_EXPORT CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    return WG_DRIVER_QUERY(wg_check_device(device) ?: create(context, flags));
}

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *parameters, unsigned flags, CUdevice device) {
    (void)parameters;
    return cuCtxCreate_v2(context, flags, device);
}

static cudaError_t destroy(CUcontext context) {
    if (!wg_handle_is(WG_HANDLE_CONTEXT, context))
        return cudaErrorDeviceUninitialized;
    current.depth -= wg_current_context() == context;
    wg_handle_destroy(WG_HANDLE_CONTEXT, context);
    driver.created--;
    return reset_if_unused();
}

CUresult cuCtxDestroy(CUcontext context) {
    return WG_DRIVER_QUERY(destroy(context));
}

static cudaError_t retain_primary(CUcontext *context) {
    driver.primary_users += context != NULL;
    return WG_GIVE(context, &driver.primary);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    return WG_DRIVER_QUERY(wg_check_device(device) ?: retain_primary(context));
}

static cudaError_t release_primary(void) {
    if (!driver.primary_users)
        return cudaErrorDeviceUninitialized;
    driver.primary_users--;
    return reset_if_unused();
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    return WG_DRIVER_QUERY(wg_check_device(device) ?: release_primary());
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    return WG_DRIVER_QUERY(wg_check_device(device) ?: cudaDeviceReset());
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
    unsigned *kept = &driver.primary.flags;
    return WG_DRIVER_QUERY(wg_check_device(device) ?: WG_GIVE(kept, flags));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    return WG_DRIVER_QUERY(wg_check_device(device) ?: WG_GIVE(flags, driver.primary.flags) ?: WG_GIVE(active, primary_is_active()));
}

// ---- The current context ----

CUresult cuCtxPushCurrent(CUcontext context) {
    return WG_DRIVER_QUERY(check_context(context) ?: push(context));
}

static cudaError_t pop(CUcontext *context) {
    if (context)
        *context = wg_current_context();
    current.depth -= current.depth > 0;
    return cudaSuccess;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    return WG_DRIVER_QUERY(wg_driver_has_context() ?: pop(context));
}

CUresult cuCtxSetCurrent(CUcontext context) {
    return WG_DRIVER_QUERY(context ? check_context(context) ?: pop(NULL) ?: push(context) : pop(NULL));
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    return WG_DRIVER_QUERY(WG_GIVE(context, wg_current_context()));
}

CUresult cuCtxGetDevice(CUdevice *device) {
    return WG_DRIVER_CALL(WG_GIVE(device, 0));
}

CUresult cuCtxGetFlags(unsigned *flags) {
    return WG_DRIVER_CALL(check_context(wg_current_context()) ?: WG_GIVE(flags, wg_current_context()->flags));
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    return WG_DRIVER_CALL(WG_GIVE(id, (uintptr_t)(context ? context : wg_current_context())));
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned *version) {
    (void)context;
    return WG_DRIVER_CALL(WG_GIVE(version, CONTEXT_API_VERSION));
}

CUresult cuCtxSynchronize(void) {
    return WG_DRIVER_CALL(cudaDeviceSynchronize());
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
    return WG_DRIVER_CALL(cudaDeviceGetLimit(value, (enum cudaLimit)limit));
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    return WG_DRIVER_CALL(cudaDeviceSetLimit((enum cudaLimit)limit, value));
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *cache) {
    return WG_DRIVER_CALL(cudaDeviceGetCacheConfig((enum cudaFuncCache *)cache));
}

CUresult cuCtxSetCacheConfig(CUfunc_cache cache) {
    return WG_DRIVER_CALL(cudaDeviceSetCacheConfig((enum cudaFuncCache)cache));
}

CUresult cuCtxGetSharedMemConfig(CUsharedconfig *banks) {
    return WG_DRIVER_CALL(cudaDeviceGetSharedMemConfig((enum cudaSharedMemConfig *)banks));
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig banks) {
    return WG_DRIVER_CALL(cudaDeviceSetSharedMemConfig((enum cudaSharedMemConfig)banks));
}

CUresult cuCtxGetStreamPriorityRange(int *lowest, int *highest) {
    return WG_DRIVER_CALL(cudaDeviceGetStreamPriorityRange(lowest, highest));
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    return WG_DRIVER_QUERY(wg_check_stream(stream)
                               ?: WG_GIVE(context, wg_current_context() ?: &driver.primary));
}

WG_EXPORT CUresult cuProfilerStart(void) {
    return WG_DRIVER_CALL(cudaSuccess);
}

WG_EXPORT CUresult cuProfilerStop(void) {
    return WG_DRIVER_CALL(cudaSuccess);
}
