// Driver calls in revisions that the headers of CUDA 13.0 hide behind a later one, or do not have yet.
#include "host/cuda/driver/driver.h"
#include "host/cuda/later.h"

// Exports the function under a name that the header would rename.
#define REVISION(name) __asm__(#name) WG_EXPORT

CUresult wg_create_context(CUcontext *, CUexecAffinityParam *, int, unsigned, CUdevice)
    REVISION(cuCtxCreate_v3);
CUresult wg_create_context(CUcontext *context, CUexecAffinityParam *affinities, int count, unsigned flags,
                           CUdevice device) {
    return cuCtxCreate(context, &(CUctxCreateParams){affinities, count, NULL}, flags, device);
}

CUresult wg_device_uuid(CUuuid *, CUdevice) REVISION(cuDeviceGetUuid);
CUresult wg_device_uuid(CUuuid *uuid, CUdevice device) {
    return cuDeviceGetUuid(uuid, device);
}

CUresult wg_release_primary(CUdevice) REVISION(cuDevicePrimaryCtxRelease);
CUresult wg_release_primary(CUdevice device) {
    return cuDevicePrimaryCtxRelease(device);
}

CUresult wg_reset_primary(CUdevice) REVISION(cuDevicePrimaryCtxReset);
CUresult wg_reset_primary(CUdevice device) {
    return cuDevicePrimaryCtxReset(device);
}

CUresult wg_set_primary_flags(CUdevice, unsigned) REVISION(cuDevicePrimaryCtxSetFlags);
CUresult wg_set_primary_flags(CUdevice device, unsigned flags) {
    return cuDevicePrimaryCtxSetFlags(device, flags);
}

CUresult wg_elapsed_time(float *, CUevent, CUevent) REVISION(cuEventElapsedTime);
CUresult wg_elapsed_time(float *milliseconds, CUevent start, CUevent end) {
    return cuEventElapsedTime(milliseconds, start, end);
}

CUresult wg_prefetch(CUdeviceptr, size_t, CUdevice, CUstream) REVISION(cuMemPrefetchAsync);
CUresult wg_prefetch(CUdeviceptr address, size_t size, CUdevice device, CUstream stream) {
    CUmemLocation location = {.type = device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST
                                                              : CU_MEM_LOCATION_TYPE_DEVICE};
    location.id = WG_MAX(device, 0);
    return cuMemPrefetchAsync(address, size, location, 0, stream);
}

// All contexts share the one device.

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext context) {
    return context ? WG_DRIVER_QUERY(WG_GIVE(device, 0)) : cuCtxGetDevice(device);
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
    return context ? WG_DRIVER_QUERY(cudaDeviceSynchronize()) : cuCtxSynchronize();
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green) {
    if (green)
        *green = NULL;
    return cuStreamGetCtx(stream, context);
}

WG_EXPORT CUresult cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void *data, unsigned waiting) {
    return WG_DRIVER_CALL(cudaLaunchHostFunc_v2(stream, function, data, waiting));
}

WG_EXPORT CUresult cuFuncGetParamCount(CUfunction function, size_t *count) {
    return WG_DRIVER_CALL(cudaFuncGetParamCount(function, count));
}

WG_EXPORT CUresult cuKernelGetParamCount(CUkernel kernel, size_t *count) {
    return WG_DRIVER_QUERY(cudaFuncGetParamCount(kernel, count));
}
