// The driver's memory pools, which are the runtime's.
#include "host/cuda/driver/driver.h"

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device) {
    return WG_DRIVER_QUERY(cudaDeviceGetDefaultMemPool(pool, device));
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device) {
    return WG_DRIVER_QUERY(cudaDeviceGetMemPool(pool, device));
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
    return WG_DRIVER_QUERY(cudaDeviceSetMemPool(device, pool));
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    return WG_DRIVER_QUERY(cudaMemPoolCreate(pool, (const struct cudaMemPoolProps *)properties));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    return WG_DRIVER_QUERY(cudaMemPoolDestroy(pool));
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    return WG_DRIVER_QUERY(cudaMemPoolGetAttribute(pool, (enum cudaMemPoolAttr)attribute, value));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    return WG_DRIVER_QUERY(cudaMemPoolSetAttribute(pool, (enum cudaMemPoolAttr)attribute, value));
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *accesses, size_t count) {
    return WG_DRIVER_QUERY(cudaMemPoolSetAccess(pool, (const struct cudaMemAccessDesc *)accesses, count));
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept) {
    return WG_DRIVER_QUERY(cudaMemPoolTrimTo(pool, kept));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream) {
    return WG_DRIVER_QUERY(cudaMallocFromPoolAsync((void **)address, size, pool, stream));
}
