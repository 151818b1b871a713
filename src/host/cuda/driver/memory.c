// The driver's memory: allocation, copies, fills and tensor maps.
#include "host/cuda/allocation.h"
#include "host/cuda/driver/driver.h"
#include "host/cuda/queue/transfer.h"
#include "host/cuda/submit.h"
#include "isa/tensor/map.h"

// ---- Allocation ----

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    return WG_DRIVER_CALL(size ? cudaMalloc((void **)address, size) : cudaErrorInvalidValue);
}

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                         unsigned element_bytes) {
    return WG_DRIVER_CALL(element_bytes ? cudaMallocPitch((void **)address, pitch, width, height)
                                        : cudaErrorInvalidValue);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    return WG_DRIVER_CALL(cudaMallocManaged((void **)address, size, flags));
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    return WG_DRIVER_CALL(cudaMallocAsync((void **)address, size, stream));
}

CUresult cuMemFree(CUdeviceptr address) {
    return WG_DRIVER_CALL(cudaFree((void *)address));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    return WG_DRIVER_CALL(cudaFreeAsync((void *)address, stream));
}

CUresult cuMemAllocHost(void **pointer, size_t size) {
    return WG_DRIVER_CALL(cudaMallocHost(pointer, size));
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
    return WG_DRIVER_CALL(cudaHostAlloc(pointer, size, flags));
}

CUresult cuMemFreeHost(void *pointer) {
    return WG_DRIVER_CALL(cudaFreeHost(pointer));
}

CUresult cuMemHostRegister(void *pointer, size_t size, unsigned flags) {
    return WG_DRIVER_CALL(cudaHostRegister(pointer, size, flags));
}

CUresult cuMemHostUnregister(void *pointer) {
    return WG_DRIVER_CALL(cudaHostUnregister(pointer));
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *pointer, unsigned flags) {
    return WG_DRIVER_CALL(cudaHostGetDevicePointer((void **)address, pointer, flags));
}

CUresult cuMemGetInfo(size_t *available, size_t *total) {
    return WG_DRIVER_CALL(cudaMemGetInfo(available, total));
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags,
                            CUstream stream) {
    struct cudaMemLocation same = {(enum cudaMemLocationType)location.type, location.id};
    return WG_DRIVER_CALL(cudaMemPrefetchAsync((void *)address, size, same, flags, stream));
}

// ---- Asking about a pointer ----

static cudaError_t give_range(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
    WgAllocation allocation;
    if (!wg_find_allocation((void *)address, &allocation))
        return cudaErrorSymbolNotFound;
    if (start)
        *start = allocation.region.start;
    if (size)
        *size = allocation.region.size;
    return cudaSuccess;
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
    return WG_DRIVER_CALL(give_range(start, size, address));
}

static cudaError_t give_pointer_attribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    WgAllocation allocation;
    if (!wg_find_allocation((void *)address, &allocation))
        return cudaErrorInvalidValue;
    bool on_host = allocation.kind == WG_MEMORY_PINNED || allocation.kind == WG_MEMORY_REGISTERED;
    bool managed = allocation.kind == WG_MEMORY_MANAGED;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return WG_GIVE((CUcontext *)value, wg_current_context());
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return WG_GIVE((unsigned *)value, on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return WG_GIVE((CUdeviceptr *)value, address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return on_host || managed ? WG_GIVE((CUdeviceptr *)value, address) : cudaErrorInvalidValue;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return WG_GIVE((unsigned *)value, managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return WG_GIVE((int *)value, 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return WG_GIVE((unsigned long long *)value, allocation.serial);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return WG_GIVE((CUdeviceptr *)value, allocation.region.start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return WG_GIVE((size_t *)value, allocation.region.size);
    default: return cudaErrorNotSupported;
    }
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    return WG_DRIVER_QUERY(give_pointer_attribute(value, attribute, address));
}

// As for memory that CUDA does not know.
static cudaError_t give_null_attribute(void *value, CUpointer_attribute attribute) {
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return WG_GIVE((int *)value, CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return WG_GIVE((unsigned *)value, 0);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return WG_GIVE((uint64_t *)value, 0);
    default: return cudaErrorNotSupported;
    }
}

static cudaError_t give_pointer_attributes(unsigned count, const CUpointer_attribute *attributes,
                                           void **values, CUdeviceptr address) {
    cudaError_t code = attributes && values ? cudaSuccess : cudaErrorInvalidValue;
    for (unsigned i = 0; !code && i < count; i++)
        if (give_pointer_attribute(values[i], attributes[i], address))
            code = give_null_attribute(values[i], attributes[i]);
    return code;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address) {
    return WG_DRIVER_QUERY(give_pointer_attributes(count, attributes, values, address));
}

// ---- Copies ----

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return WG_DRIVER_CALL(cudaMemcpy((void *)to, (void *)from, size, cudaMemcpyDefault));
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return WG_DRIVER_CALL(cudaMemcpyAsync((void *)to, (void *)from, size, cudaMemcpyDefault, stream));
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    return WG_DRIVER_CALL(cudaMemcpy((void *)to, from, size, cudaMemcpyHostToDevice));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return WG_DRIVER_CALL(cudaMemcpyAsync((void *)to, from, size, cudaMemcpyHostToDevice, stream));
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    return WG_DRIVER_CALL(cudaMemcpy(to, (void *)from, size, cudaMemcpyDeviceToHost));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return WG_DRIVER_CALL(cudaMemcpyAsync(to, (void *)from, size, cudaMemcpyDeviceToHost, stream));
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return WG_DRIVER_CALL(cudaMemcpy((void *)to, (void *)from, size, cudaMemcpyDeviceToDevice));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return WG_DRIVER_CALL(cudaMemcpyAsync((void *)to, (void *)from, size, cudaMemcpyDeviceToDevice, stream));
}

static void *side(CUmemorytype type, const void *on_host, CUdeviceptr on_device) {
    return type == CU_MEMORYTYPE_HOST    ? (void *)on_host
           : type == CU_MEMORYTYPE_ARRAY ? NULL
                                         : (void *)on_device;
}

static cudaError_t copy_rows(WgWork *work, const CUDA_MEMCPY2D *rows) {
    if (!rows)
        return cudaErrorInvalidValue;
    struct cudaMemcpy3DParms box = {
        .srcPtr = {.ptr = side(rows->srcMemoryType, rows->srcHost, rows->srcDevice), .pitch = rows->srcPitch},
        .dstPtr = {.ptr = side(rows->dstMemoryType, rows->dstHost, rows->dstDevice), .pitch = rows->dstPitch},
        .srcPos = {rows->srcXInBytes, rows->srcY, 0},
        .dstPos = {rows->dstXInBytes, rows->dstY, 0},
        .extent = {rows->WidthInBytes, rows->Height, 1},
        .kind = cudaMemcpyDefault,
    };
    return wg_work_copy(work, &box);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *rows, CUstream stream) {
    WgWork work;
    return WG_DRIVER_CALL(copy_rows(&work, rows) ?: wg_submit(stream, &work));
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *rows) {
    WgWork work;
    return WG_DRIVER_CALL(copy_rows(&work, rows) ?: wg_submit_synchronous(&work));
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *rows) {
    return WG_DRIVER_CALL((cudaError_t)cuMemcpy2D(rows));
}

// ---- Fills ----

// Without a stream, the call is a synchronous one.
static cudaError_t fill(CUdeviceptr to, unsigned value, unsigned element_bytes, size_t count,
                        const CUstream *stream) {
    WgWork work;
    return wg_work_fill(&work, &(struct cudaMemsetParams){(void *)to, 0, value, element_bytes, count, 1})
               ?: stream ? wg_submit(*stream, &work)
                         : wg_submit_synchronous(&work);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
    return WG_DRIVER_CALL(fill(to, value, sizeof value, count, NULL));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    return WG_DRIVER_CALL(fill(to, value, sizeof value, count, &stream));
}

CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
    return WG_DRIVER_CALL(fill(to, value, sizeof value, count, NULL));
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
    return WG_DRIVER_CALL(fill(to, value, sizeof value, count, &stream));
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
    return WG_DRIVER_CALL(fill(to, value, sizeof value, count, NULL));
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return WG_DRIVER_CALL(fill(to, value, sizeof value, count, &stream));
}

static cudaError_t fill_rows(struct cudaMemsetParams rows) {
    WgWork work;
    return wg_work_fill(&work, &rows) ?: wg_submit_synchronous(&work);
}

CUresult cuMemsetD2D8(CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height) {
    return WG_DRIVER_CALL(
        fill_rows((struct cudaMemsetParams){(void *)to, pitch, value, sizeof value, width, height}));
}

CUresult cuMemsetD2D32(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height) {
    return WG_DRIVER_CALL(
        fill_rows((struct cudaMemsetParams){(void *)to, pitch, value, sizeof value, width, height}));
}

// ---- Tensor maps ----

// A kernel that uses the unmade map fails far from the cause, so the reason is always worth a note.
static cudaError_t reject_map(const WgError *reason) {
    WgError message;
    wg_error_set(&message, "a tensor map was refused with CUDA_ERROR_INVALID_VALUE: %.900s", reason->message);
    wg_remark(&(WgRemark){.kind = WG_REMARK_NOTE, .message = message.message});
    return cudaErrorInvalidValue;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType element, cuuint32_t rank, void *address,
                                const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
                                const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                CUtensorMapFloatOOBfill beyond) {
    WgTiledRequest request = {element, rank,       (uint64_t)address, sizes,     strides, box,
                              steps,   interleave, swizzle,           promotion, beyond};
    WgError reason;
    return WG_DRIVER_QUERY(wg_tensor_map_encode_tiled(map, &request, &reason) ? cudaSuccess
                                                                              : reject_map(&reason));
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *map, void *address) {
    WgError reason;
    return WG_DRIVER_QUERY(
        wg_tensor_map_replace_address(map, (uint64_t)address, &reason) ? cudaSuccess : reject_map(&reason));
}
