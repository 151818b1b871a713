// What came after CUDA 13.0, whose headers are the oldest that this is compiled against.
#pragma once

#include "host/cuda/api.h"

enum {
    WG_LAUNCH_ATTRIBUTE_CLUSTER_MODE = 17,       // cudaLaunchAttributePortableClusterSizeMode
    WG_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE = 18, // cudaLaunchAttributeSharedMemoryMode
    WG_FUNCTION_ATTRIBUTE_SHARED_MEMORY_MODE = 16,
    WG_LAST_SHARED_MEMORY_MODE = 4,
};

WG_EXPORT cudaError_t cudaFuncGetParamCount(const void *function, size_t *count);
WG_EXPORT cudaError_t cudaLaunchHostFunc_v2(cudaStream_t stream, cudaHostFn_t function, void *data,
                                            unsigned waiting);
WG_EXPORT cudaError_t cudaMemcpyWithAttributesAsync(void *to, const void *from, size_t size,
                                                    struct cudaMemcpyAttributes *hints, cudaStream_t stream);
