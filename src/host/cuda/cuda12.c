// What programs built with CUDA 12 call, where CUDA 13 has dropped the function or changed its parameters.
#include "host/cuda/api.h"
#include "host/cuda/per_thread.h"

// Exports a function as that version's `name`. The name must be listed in standins/versions.map.
#define AS_CUDA12(name, function) __asm__(".symver " #function ", " #name "@libcudart.so.12")

// ---- Dropped ----

WG_EXPORT cudaError_t cudaThreadSynchronize(void) {
    return cudaDeviceSynchronize();
}

WG_EXPORT cudaError_t cudaThreadExit(void) {
    return cudaDeviceReset();
}

WG_EXPORT cudaError_t cudaThreadSetLimit(enum cudaLimit limit, size_t value) {
    return cudaDeviceSetLimit(limit, value);
}

WG_EXPORT cudaError_t cudaThreadGetLimit(size_t *value, enum cudaLimit limit) {
    return cudaDeviceGetLimit(value, limit);
}

WG_EXPORT cudaError_t cudaThreadSetCacheConfig(enum cudaFuncCache cache) {
    return cudaDeviceSetCacheConfig(cache);
}

WG_EXPORT cudaError_t cudaThreadGetCacheConfig(enum cudaFuncCache *cache) {
    return cudaDeviceGetCacheConfig(cache);
}

WG_EXPORT cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                                  unsigned long long *id, cudaGraph_t *graph,
                                                  const cudaGraphNode_t **dependencies, size_t *count) {
    return cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, NULL, count);
}
WG_PER_THREAD_VERSION(cudaStreamGetCaptureInfo_v2_ptsz, cudaStreamGetCaptureInfo_v2)

// ---- Changed ----

// The release whose header this file follows.
WG_EXPORT cudaError_t wg_cuda12_version(int *version) {
    if (!version)
        return cudaErrorInvalidValue;
    *version = 12060;
    return cudaSuccess;
}
AS_CUDA12(cudaRuntimeGetVersion, wg_cuda12_version);

static struct cudaMemLocation location_of(int device) {
    return device == cudaCpuDeviceId ? (struct cudaMemLocation){cudaMemLocationTypeHost, 0}
                                     : (struct cudaMemLocation){cudaMemLocationTypeDevice, device};
}

WG_EXPORT cudaError_t wg_cuda12_prefetch(const void *pointer, size_t size, int device, cudaStream_t stream) {
    return cudaMemPrefetchAsync(pointer, size, location_of(device), 0, stream);
}
AS_CUDA12(cudaMemPrefetchAsync, wg_cuda12_prefetch);
AS_CUDA12(cudaMemPrefetchAsync_ptsz, wg_cuda12_prefetch);

WG_EXPORT cudaError_t wg_cuda12_advise(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                                       int device) {
    return cudaMemAdvise(pointer, size, advice, location_of(device));
}
AS_CUDA12(cudaMemAdvise, wg_cuda12_advise);

WG_EXPORT cudaError_t wg_cuda12_copy_batch(void **to, void **from, size_t *sizes, size_t count,
                                           struct cudaMemcpyAttributes *hints, size_t *hint_starts,
                                           size_t hint_count, size_t *failed, cudaStream_t stream) {
    if (failed)
        *failed = SIZE_MAX; // no copy in particular
    return cudaMemcpyBatchAsync(to, (const void *const *)from, sizes, count, hints, hint_starts, hint_count,
                                stream);
}
AS_CUDA12(cudaMemcpyBatchAsync, wg_cuda12_copy_batch);
WG_PER_THREAD_VERSION(wg_cuda12_copy_batch_ptsz, wg_cuda12_copy_batch)
AS_CUDA12(cudaMemcpyBatchAsync_ptsz, wg_cuda12_copy_batch_ptsz);

WG_EXPORT cudaError_t wg_cuda12_update_capture(cudaStream_t stream, cudaGraphNode_t *dependencies,
                                               size_t count, unsigned flags) {
    return cudaStreamUpdateCaptureDependencies(stream, dependencies, NULL, count, flags);
}
AS_CUDA12(cudaStreamUpdateCaptureDependencies, wg_cuda12_update_capture);
WG_PER_THREAD_VERSION(wg_cuda12_update_capture_ptsz, wg_cuda12_update_capture)
AS_CUDA12(cudaStreamUpdateCaptureDependencies_ptsz, wg_cuda12_update_capture_ptsz);

WG_EXPORT cudaError_t wg_cuda12_add_node(cudaGraphNode_t *node, cudaGraph_t graph,
                                         const cudaGraphNode_t *after, size_t count,
                                         struct cudaGraphNodeParams *given) {
    return cudaGraphAddNode(node, graph, after, NULL, count, given);
}
AS_CUDA12(cudaGraphAddNode, wg_cuda12_add_node);

WG_EXPORT cudaError_t wg_cuda12_add_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                                          const cudaGraphNode_t *to, size_t count) {
    return cudaGraphAddDependencies(graph, from, to, NULL, count);
}
AS_CUDA12(cudaGraphAddDependencies, wg_cuda12_add_edges);

WG_EXPORT cudaError_t wg_cuda12_remove_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                                             const cudaGraphNode_t *to, size_t count) {
    return cudaGraphRemoveDependencies(graph, from, to, NULL, count);
}
AS_CUDA12(cudaGraphRemoveDependencies, wg_cuda12_remove_edges);

WG_EXPORT cudaError_t wg_cuda12_edges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                                      size_t *count) {
    return cudaGraphGetEdges(graph, from, to, NULL, count);
}
AS_CUDA12(cudaGraphGetEdges, wg_cuda12_edges);

WG_EXPORT cudaError_t wg_cuda12_dependencies(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count) {
    return cudaGraphNodeGetDependencies(node, nodes, NULL, count);
}
AS_CUDA12(cudaGraphNodeGetDependencies, wg_cuda12_dependencies);

WG_EXPORT cudaError_t wg_cuda12_dependents(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count) {
    return cudaGraphNodeGetDependentNodes(node, nodes, NULL, count);
}
AS_CUDA12(cudaGraphNodeGetDependentNodes, wg_cuda12_dependents);
