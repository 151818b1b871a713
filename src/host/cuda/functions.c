// A kernel's attributes, and how many of its blocks fit on the device.
#include "host/cuda/binaries.h"
#include "host/cuda/later.h"
#include "host/cuda/launches.h"
#include "host/device/sample.h"

// ---- Attributes ----

static size_t constant_bytes(WgKernel *kernel) {
    const WgModule *module = wg_kernel_ptx(kernel);
    size_t bytes = 0;
    for (uint32_t i = 0; i < module->variable_count; i++)
        if (module->variables[i]->space == WG_CONST)
            bytes = wg_align_up(bytes, module->variables[i]->alignment) + module->variables[i]->size;
    return bytes;
}

static struct cudaFuncAttributes attributes_of(WgKernel *kernel) {
    const WgKernelAttributes *set = wg_kernel_attributes(kernel);
    WgResources usage = wg_kernel_usage(kernel);
    return (struct cudaFuncAttributes){
        .sharedSizeBytes = wg_kernel_static_shared_bytes(kernel),
        .constSizeBytes = constant_bytes(kernel),
        .localSizeBytes = usage.local_bytes,
        .maxThreadsPerBlock = wg_kernel_max_threads(kernel),
        .numRegs = usage.registers,
        .ptxVersion = wg_kernel_function(kernel)->source->sm,
        .binaryVersion = wg_the_model()->sm,
        .maxDynamicSharedSizeBytes = set->max_dynamic_shared_bytes,
        .preferredShmemCarveout = set->carveout,
        .clusterDimMustBeSet = wg_kernel_function(kernel)->needs_cluster,
        .requiredClusterWidth = set->cluster.x,
        .requiredClusterHeight = set->cluster.y,
        .requiredClusterDepth = set->cluster.z,
        .nonPortableClusterSizeAllowed = set->large_clusters,
    };
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function) {
    WgKernel *kernel;
    return WG_CALL(wg_find_kernel(function, &kernel) ?: WG_GIVE(attributes, attributes_of(kernel)));
}

static cudaError_t set_dynamic_limit(WgKernel *kernel, int bytes) {
    uint32_t most = wg_model_block_shared_bytes(wg_the_model()) - wg_kernel_static_shared_bytes(kernel);
    if ((uint32_t)bytes > most)
        return wg_because(cudaErrorInvalidValue,
                          "it asks for %d bytes of dynamic shared memory, and this GPU can give %s %u", bytes,
                          wg_kernel_name(kernel), most);
    wg_kernel_attributes(kernel)->max_dynamic_shared_bytes = bytes;
    wg_kernel_attributes(kernel)->has_opted_in = true;
    return cudaSuccess;
}

// `axis` counts from x.
static cudaError_t set_cluster(WgKernel *kernel, unsigned axis, int blocks) {
    const WgFunction *function = wg_kernel_function(kernel);
    uint32_t compiled = function->cluster_size[axis], most = function->max_cluster_blocks;
    if (blocks < 0 || (compiled && (uint32_t)blocks != compiled) || (most && (uint32_t)blocks > most))
        return wg_because(cudaErrorInvalidValue, "%s was compiled for other clusters",
                          wg_kernel_name(kernel));
    WgDim3 *cluster = &wg_kernel_attributes(kernel)->cluster;
    uint32_t *const sizes[] = {&cluster->x, &cluster->y, &cluster->z};
    *sizes[axis] = blocks;
    return cudaSuccess;
}

static cudaError_t set_attribute(WgKernel *kernel, enum cudaFuncAttribute attribute, int value) {
    WgKernelAttributes *set = wg_kernel_attributes(kernel);
    switch ((int)attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize: return set_dynamic_limit(kernel, value);
    case cudaFuncAttributePreferredSharedMemoryCarveout:
        if (value < cudaSharedmemCarveoutDefault || value > cudaSharedmemCarveoutMaxShared)
            return cudaErrorInvalidValue;
        set->carveout = value;
        return cudaSuccess;
    case cudaFuncAttributeRequiredClusterWidth: return set_cluster(kernel, 0, value);
    case cudaFuncAttributeRequiredClusterHeight: return set_cluster(kernel, 1, value);
    case cudaFuncAttributeRequiredClusterDepth: return set_cluster(kernel, 2, value);
    case cudaFuncAttributeNonPortableClusterSizeAllowed: set->large_clusters = value; return cudaSuccess;
    case cudaFuncAttributeClusterSchedulingPolicyPreference: return cudaSuccess;
    case WG_FUNCTION_ATTRIBUTE_SHARED_MEMORY_MODE:
        if (value < 0 || value > WG_LAST_SHARED_MEMORY_MODE)
            return cudaErrorInvalidValue;
        set->shared_mode = value;
        return cudaSuccess;
    default: return cudaErrorInvalidValue;
    }
}

cudaError_t cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute attribute, int value) {
    WgKernel *kernel;
    return WG_CALL(wg_find_kernel(function, &kernel) ?: set_attribute(kernel, attribute, value));
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute attribute, int value,
                                            int device) {
    return WG_CALL(wg_check_device(device) ?: cudaFuncSetAttribute(kernel, attribute, value));
}

int wg_cache_carveout(enum cudaFuncCache cache) {
    static const int percentages[] = {[cudaFuncCachePreferNone] = cudaSharedmemCarveoutDefault,
                                      [cudaFuncCachePreferShared] = cudaSharedmemCarveoutMaxShared,
                                      [cudaFuncCachePreferL1] = cudaSharedmemCarveoutMaxL1,
                                      [cudaFuncCachePreferEqual] = 50};
    return percentages[cache];
}

static cudaError_t set_cache(WgKernel *kernel, enum cudaFuncCache cache) {
    if (cache > cudaFuncCachePreferEqual)
        return cudaErrorInvalidValue;
    wg_kernel_attributes(kernel)->cache_carveout = wg_cache_carveout(cache);
    return cudaSuccess;
}

cudaError_t cudaFuncSetCacheConfig(const void *function, enum cudaFuncCache cache) {
    WgKernel *kernel;
    return WG_CALL(wg_find_kernel(function, &kernel) ?: set_cache(kernel, cache));
}

static cudaError_t set_banks(WgKernel *kernel, enum cudaSharedMemConfig banks) {
    static const uint32_t bytes[] = {
        [cudaSharedMemBankSizeFourByte] = 4, [cudaSharedMemBankSizeEightByte] = 8};
    if (banks >= WG_COUNT(bytes))
        return cudaErrorInvalidValue;
    wg_kernel_attributes(kernel)->bank_bytes = bytes[banks];
    return cudaSuccess;
}

cudaError_t cudaFuncSetSharedMemConfig(const void *function, enum cudaSharedMemConfig banks) {
    WgKernel *kernel;
    return WG_CALL(wg_find_kernel(function, &kernel) ?: set_banks(kernel, banks));
}

cudaError_t cudaFuncGetName(const char **name, const void *function) {
    WgKernel *kernel;
    return WG_CALL(wg_find_kernel(function, &kernel) ?: WG_GIVE(name, wg_kernel_function(kernel)->name));
}

static cudaError_t describe_parameter(const WgFunction *function, size_t index, size_t *offset,
                                      size_t *size) {
    if (index >= function->parameter_count)
        return cudaErrorInvalidValue;
    if (size)
        *size = function->parameters[index]->size;
    return WG_GIVE(offset, function->parameters[index]->offset);
}

cudaError_t cudaFuncGetParamInfo(const void *function, size_t index, size_t *offset, size_t *size) {
    WgKernel *kernel;
    return WG_CALL(wg_find_kernel(function, &kernel)
                       ?: describe_parameter(wg_kernel_function(kernel), index, offset, size));
}

// ---- Occupancy ----

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *function,
                                                                   int threads, size_t dynamic_bytes,
                                                                   unsigned flags) {
    WgKernel *kernel;
    bool valid = threads > 0 && flags <= cudaOccupancyDisableCachingOverride;
    return WG_CALL(wg_find_kernel(function, &kernel)
                       ?: valid ? WG_GIVE(blocks, wg_kernel_occupancy(kernel, threads, dynamic_bytes))
                                : cudaErrorInvalidValue);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function, int threads,
                                                          size_t dynamic_bytes) {
    return WG_CALL(
        cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, dynamic_bytes, 0));
}

static cudaError_t available_bytes(size_t *bytes, WgKernel *kernel, int blocks, int threads) {
    if (blocks <= 0 || threads <= 0 || wg_kernel_occupancy(kernel, threads, 0) < (uint32_t)blocks)
        return cudaErrorInvalidValue;
    // Like CUDA, this forgets the bytes that the system reserves in each block.
    size_t fits = WG_MIN(wg_the_model()->shared_bytes / blocks - wg_kernel_static_shared_bytes(kernel),
                         wg_kernel_dynamic_limit(kernel));
    return WG_GIVE(bytes, fits);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *function, int blocks,
                                                      int threads) {
    WgKernel *kernel;
    return WG_CALL(wg_find_kernel(function, &kernel) ?: available_bytes(bytes, kernel, blocks, threads));
}

// Of the device. As in CUDA, the kernel's own directives do not lower it.
static uint32_t largest_cluster(WgKernel *kernel, const cudaLaunchConfig_t *config) {
    WgLaunchRequest request = wg_request_from_config(config);
    return wg_model_has_clusters(wg_the_model()) ? wg_kernel_largest_cluster(kernel, &request) : 0;
}

static cudaError_t check_cluster(WgKernel *kernel, const cudaLaunchConfig_t *config) {
    if (!config)
        return cudaErrorInvalidValue;
    WgLaunchRequest request = wg_request_from_config(config);
    WgError reason;
    if (wg_kernel_validate_cluster(kernel, &request, &reason) != WG_LAUNCH_VALID)
        return wg_because(cudaErrorInvalidClusterSize, "%s", reason.message);
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *size, const void *function,
                                                 const cudaLaunchConfig_t *config) {
    WgKernel *kernel;
    return WG_CALL(wg_find_kernel(function, &kernel) ?: check_cluster(kernel, config) ?: WG_GIVE(size, largest_cluster(kernel, config)));
}

// A real GPU may hold fewer, since a cluster must fit within one group of multiprocessors.
static cudaError_t resident_clusters(int *count, WgKernel *kernel, const cudaLaunchConfig_t *config) {
    WgLaunchRequest given = wg_request_from_config(config), request = wg_kernel_resolve(kernel, &given);
    uint64_t size = wg_volume(request.cluster);
    if (WG_MAX(size, 1) > largest_cluster(kernel, config))
        return cudaErrorInvalidClusterSize;
    uint64_t threads = wg_volume(given.block), bytes = request.dynamic_shared_bytes;
    uint32_t blocks = request.shared_mode >= WG_BEYOND_PORTABLE ? wg_kernel_residents(kernel, threads, bytes)
                                                                : wg_kernel_occupancy(kernel, threads, bytes);
    return WG_GIVE(count, size ? blocks * wg_the_model()->multiprocessors / size : 0);
}

cudaError_t cudaOccupancyMaxActiveClusters(int *count, const void *function,
                                           const cudaLaunchConfig_t *config) {
    WgKernel *kernel;
    return WG_CALL(wg_find_kernel(function, &kernel) ?: check_cluster(kernel, config) ?: resident_clusters(count, kernel, config));
}
