#include "host/cuda/later.h"

#include "host/cuda/binaries.h"

cudaError_t cudaFuncGetParamCount(const void *function, size_t *count) {
    WgKernel *kernel;
    return WG_CALL(wg_find_kernel(function, &kernel)
                       ?: WG_GIVE(count, wg_kernel_function(kernel)->parameter_count));
}

// `waiting` says whether the thread that runs it spins or sleeps beforehand.
cudaError_t cudaLaunchHostFunc_v2(cudaStream_t stream, cudaHostFn_t function, void *data, unsigned waiting) {
    (void)waiting;
    return WG_CALL(cudaLaunchHostFunc(stream, function, data));
}

cudaError_t cudaMemcpyWithAttributesAsync(void *to, const void *from, size_t size,
                                          struct cudaMemcpyAttributes *hints, cudaStream_t stream) {
    (void)hints;
    return WG_CALL(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream));
}
