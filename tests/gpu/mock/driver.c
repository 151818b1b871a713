// A libcuda.so.1 for machines with no GPU: the calls that `run --gpu` and program.c make, on Warpgrind's own
// executor with every check off. MOCK_DRIVER makes it misbehave: "no-device", or "no-twins" to refuse their
// launches.
#include "device/device.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)

struct CUfunc_st {
    WgKernel *kernel;
    WgDeviceModule *module;
};

static WgDevice *device;
static CUresult sticky; // after a kernel has faulted
static WgError error;

static bool misbehaves(const char *how) {
    const char *asked = getenv("MOCK_DRIVER");
    return asked && !strcmp(asked, how);
}

CUresult cuInit(unsigned flags) {
    (void)flags;
    if (misbehaves("no-device"))
        return CUDA_ERROR_NO_DEVICE;
    device = device ? device : wg_device_open(&(WgSettings){.threads = 1, .disabled_checks = UINT32_MAX}, NULL, &error);
    return device ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGetErrorString(CUresult result, const char **words) {
    *words = result == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : "the mock refused";
    return CUDA_SUCCESS;
}

// ---- One device, one context, and streams that are always idle ----

CUresult cuDeviceGet(CUdevice *handle, int number) {
    *handle = number;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice handle) {
    (void)handle;
    strncpy(name, "Mock", (size_t)size);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice handle) {
    (void)handle;
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9
             : attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT   ? 132
                                                                       : 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = (CUcontext)device;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice handle) {
    return handle ? CUDA_ERROR_INVALID_DEVICE : cuCtxGetCurrent(context);
}

CUresult cuCtxSetCurrent(CUcontext context) {
    return context == (CUcontext)device ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxGetDevice(CUdevice *handle) {
    return cuDeviceGet(handle, 0);
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    *id = 1;
    return cuCtxSetCurrent(context);
}

CUresult cuStreamSynchronize(CUstream stream) {
    (void)stream;
    return sticky;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    return cuStreamSynchronize(stream);
}

// ---- Memory ----

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    *address = (CUdeviceptr)wg_memory_allocate(wg_device_memory(device), WG_MEMORY_DEVICE, size, 0);
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemHostRegister(void *bytes, size_t size, unsigned flags) {
    return wg_memory_register(wg_device_memory(device), bytes, size, flags) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    if (!sticky)
        memcpy(to, (const void *)from, size);
    return cuStreamSynchronize(stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return cuMemcpyDtoHAsync((void *)to, from, size, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return cuMemcpyDtoHAsync((void *)to, (CUdeviceptr)from, size, stream);
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    WgAllocation allocation;
    if (!wg_memory_find(wg_device_memory(device), address, &allocation) ||
        !wg_region_holds(&allocation.region, address, 1))
        return CUDA_ERROR_INVALID_VALUE;
    *(uint64_t *)value = attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE ? allocation.region.size : allocation.region.start;
    return CUDA_SUCCESS;
}

// ---- Code ----

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values) {
    *module = (CUmodule)wg_device_load(device, &(WgPtxSource){.name = "mock.ptx", .text = image, .size = strlen(image)},
                                       1, NULL, &error);
    for (unsigned i = 0; !*module && i + 1 < count; i++)
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER && options[i + 1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            strncpy(values[i], error.message, (size_t)values[i + 1]);
    return *module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule handle, const char *name) {
    static struct CUfunc_st functions[256];
    static size_t count;
    WgDeviceModule *module = (WgDeviceModule *)handle;
    const WgFunction *found = wg_module_function(wg_device_module_ptx(module), name);
    if (!found || count == WG_COUNT(functions))
        return CUDA_ERROR_NOT_FOUND;
    functions[count] = (struct CUfunc_st){wg_device_kernel(module, found, &error), module};
    *function = &functions[count++];
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule handle, const char *name) {
    WgDeviceModule *module = (WgDeviceModule *)handle;
    const WgVariable *variable = wg_module_variable(wg_device_module_ptx(module), name);
    WgRegion region;
    if (!variable || !wg_device_variable(module, variable, &region, &error))
        return CUDA_ERROR_NOT_FOUND;
    *address = region.start;
    if (size)
        *size = region.size;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    *function = (CUfunction)kernel;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function) {
    *module = (CUmodule)function->module;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    bool known = attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    *value = known ? (int)wg_kernel_attributes(function->kernel)->max_dynamic_shared_bytes : 0;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        wg_kernel_attributes(function->kernel)->max_dynamic_shared_bytes = (uint32_t)value;
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra) {
    const WgFunction *code = wg_kernel_function(function->kernel);
    uint8_t packed[256];
    if (extra || code->parameter_bytes > sizeof packed)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (misbehaves("no-twins") && strstr(code->source->text, "__warpgrind"))
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    for (uint32_t i = 0; i < code->parameter_count; i++)
        memcpy(packed + code->parameters[i]->offset, parameters[i], code->parameters[i]->size);
    WgLaunchRequest request = {.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                               .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                               .dynamic_shared_bytes = config->sharedMemBytes,
                               .parameters = packed};
    WgOutcome outcome;
    if (wg_kernel_validate(function->kernel, &request, &error) ||
        !wg_kernel_launch(function->kernel, &request, &outcome, &error))
        return CUDA_ERROR_INVALID_VALUE;
    wg_device_flush_output(device);
    sticky = outcome == WG_FINISHED ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_ADDRESS;
    return CUDA_SUCCESS;
}
