// Stream-ordered allocation. A pool only keeps the accounts: reusing its memory would hide stale pointers.
#include "host/cuda/allocation.h"
#include "host/cuda/capture.h"
#include "host/cuda/submit.h"

#include <string.h>

struct CUmemPoolHandle_st {
    unsigned number;
    uint64_t attributes[cudaMemPoolAttrUsedMemHigh + 1];
};

static struct {
    WG_VEC(cudaMemPool_t) all; // by number - 1; NULL once destroyed. The first is the default.
    cudaMemPool_t current;
} pools;

static cudaMemPool_t add_pool(void) {
    cudaMemPool_t pool = wg_handle_create(WG_HANDLE_POOL, sizeof *pool);
    wg_need_memory(WG_PUSH(&pools.all, pool));
    pool->number = pools.all.count;
    for (int reuse = cudaMemPoolReuseFollowEventDependencies; reuse < cudaMemPoolAttrReleaseThreshold;
         reuse++)
        pool->attributes[reuse] = 1;
    return pool;
}

static cudaMemPool_t default_pool(void) {
    return pools.all.count ? pools.all.items[0] : add_pool();
}

static cudaMemPool_t current_pool(void) {
    return pools.current ? pools.current : default_pool();
}

static cudaError_t check_pool(cudaMemPool_t pool) {
    return wg_handle_is(WG_HANDLE_POOL, pool) ? cudaSuccess : cudaErrorInvalidValue;
}

static void update_figures(cudaMemPool_t pool) {
    uint64_t *figures = pool->attributes, used = *wg_pool_bytes(pool->number);
    figures[cudaMemPoolAttrUsedMemCurrent] = figures[cudaMemPoolAttrReservedMemCurrent] = used;
    figures[cudaMemPoolAttrUsedMemHigh] = WG_MAX(figures[cudaMemPoolAttrUsedMemHigh], used);
    figures[cudaMemPoolAttrReservedMemHigh] = WG_MAX(figures[cudaMemPoolAttrReservedMemHigh], used);
}

// ---- Allocating ----

static cudaError_t check_stream(cudaStream_t stream) {
    return wg_check_stream(stream)
               ?: wg_stream_is_capturing(stream) ? cudaSuccess
                                                 : wg_captures_forbid_unsafe_call();
}

static cudaError_t allocate(void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
    if (size && wg_stream_is_capturing(stream))
        return wg_graph_memory_create(pointer, size)
                   ?: wg_submit(stream, &(WgWork){.type = cudaGraphNodeTypeMemAlloc, .memory = *pointer});
    cudaError_t code = wg_allocate(pointer, WG_MEMORY_DEVICE, size, pool->number);
    if (code || !size)
        return code;
    *wg_pool_bytes(pool->number) += size;
    update_figures(pool);
    return wg_submit(stream, &(WgWork){.type = cudaGraphNodeTypeMemAlloc, .memory = *pointer});
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
    return WG_CALL(check_pool(pool) ?: check_stream(stream) ?: allocate(pointer, size, pool, stream));
}

cudaError_t cudaMallocAsync(void **pointer, size_t size, cudaStream_t stream) {
    return WG_CALL(cudaMallocFromPoolAsync(pointer, size, current_pool(), stream));
}

static cudaError_t release(void *pointer, cudaStream_t stream) {
    if (!pointer)
        return cudaSuccess;
    if (wg_stream_is_capturing(stream) && !wg_is_graph_memory(pointer))
        return wg_because(cudaErrorInvalidValue, "a graph can free only what a graph allocated");
    return wg_check_release(pointer)
               ?: wg_submit(stream, &(WgWork){.type = cudaGraphNodeTypeMemFree, .memory = pointer});
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) {
    return WG_CALL(check_stream(stream) ?: release(pointer, stream));
}

// ---- Pools ----

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
    return WG_CALL(wg_check_device(device) ?: WG_GIVE(pool, default_pool()));
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device) {
    return WG_CALL(wg_check_device(device) ?: WG_GIVE(pool, current_pool()));
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
    cudaMemPool_t *current = &pools.current;
    return WG_CALL(wg_check_device(device) ?: check_pool(pool) ?: WG_GIVE(current, pool));
}

static cudaError_t create_pool(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties) {
    if (!properties)
        return cudaErrorInvalidValue;
    default_pool();
    return WG_GIVE(pool, add_pool());
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties) {
    return WG_CALL(create_pool(pool, properties));
}

static cudaError_t destroy_pool(cudaMemPool_t pool) {
    if (pool == default_pool())
        return cudaErrorInvalidValue;
    if (pool == pools.current)
        pools.current = NULL;
    pools.all.items[pool->number - 1] = NULL;
    wg_handle_destroy(WG_HANDLE_POOL, pool);
    return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
    return WG_CALL(check_pool(pool) ?: destroy_pool(pool));
}

// The switches for reuse are ints, and the sizes 64 bits wide.
static cudaError_t copy_attribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value, bool set) {
    if (!value || !attribute || attribute >= WG_COUNT(pool->attributes))
        return cudaErrorInvalidValue;
    if (set && (attribute == cudaMemPoolAttrUsedMemCurrent || attribute == cudaMemPoolAttrReservedMemCurrent))
        return cudaErrorInvalidValue;
    update_figures(pool);
    uint64_t *own = &pool->attributes[attribute];
    memcpy(set ? own : value, set ? value : own,
           attribute < cudaMemPoolAttrReleaseThreshold ? sizeof(int) : sizeof *own);
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value) {
    return WG_CALL(check_pool(pool) ?: copy_attribute(pool, attribute, value, true));
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value) {
    return WG_CALL(check_pool(pool) ?: copy_attribute(pool, attribute, value, false));
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t kept) {
    (void)kept;
    return WG_CALL(check_pool(pool));
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const struct cudaMemAccessDesc *accesses, size_t count) {
    return WG_CALL(check_pool(pool) ?: count && !accesses ? cudaErrorInvalidValue : cudaSuccess);
}

// Nothing is kept in reserve.
cudaError_t cudaDeviceGraphMemTrim(int device) {
    return WG_CALL(wg_check_device(device));
}
