// The driver's kernels: their attributes, their occupancy and their launches.
#include "host/cuda/driver/driver.h"
#include "host/cuda/launches.h"
#include "host/cuda/submit.h"

_Static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute), "the two APIs share this struct");

// ---- Attributes ----

static cudaError_t pick(int *value, CUfunction_attribute attribute, const struct cudaFuncAttributes *all) {
    const int values[] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = all->maxThreadsPerBlock,
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = all->sharedSizeBytes,
        [CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES] = all->constSizeBytes,
        [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = all->localSizeBytes,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = all->numRegs,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = all->ptxVersion,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = all->binaryVersion,
        [CU_FUNC_ATTRIBUTE_CACHE_MODE_CA] = all->cacheModeCA,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = all->maxDynamicSharedSizeBytes,
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = all->preferredShmemCarveout,
        [CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET] = all->clusterDimMustBeSet,
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = all->requiredClusterWidth,
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT] = all->requiredClusterHeight,
        [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH] = all->requiredClusterDepth,
        [CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] = all->nonPortableClusterSizeAllowed,
        [CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE] = all->clusterSchedulingPolicyPreference,
    };
    return attribute < WG_COUNT(values) ? WG_GIVE(value, values[attribute]) : cudaErrorInvalidValue;
}

static cudaError_t get_attribute(int *value, CUfunction_attribute attribute, const void *function) {
    struct cudaFuncAttributes all;
    return cudaFuncGetAttributes(&all, function) ?: pick(value, attribute, &all);
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    return WG_DRIVER_CALL(get_attribute(value, attribute, function));
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device) {
    return WG_DRIVER_QUERY(wg_check_device(device) ?: get_attribute(value, attribute, kernel));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    return WG_DRIVER_CALL(cudaFuncSetAttribute(function, (enum cudaFuncAttribute)attribute, value));
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device) {
    return WG_DRIVER_QUERY(
        cudaKernelSetAttributeForDevice(kernel, (enum cudaFuncAttribute)attribute, value, device));
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache cache) {
    return WG_DRIVER_CALL(cudaFuncSetCacheConfig(function, (enum cudaFuncCache)cache));
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache cache, CUdevice device) {
    return WG_DRIVER_QUERY(wg_check_device(device)
                               ?: cudaFuncSetCacheConfig(kernel, (enum cudaFuncCache)cache));
}

CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig banks) {
    return WG_DRIVER_CALL(cudaFuncSetSharedMemConfig(function, (enum cudaSharedMemConfig)banks));
}

CUresult cuFuncGetName(const char **name, CUfunction function) {
    return WG_DRIVER_CALL(cudaFuncGetName(name, function));
}

CUresult cuKernelGetName(const char **name, CUkernel kernel) {
    return WG_DRIVER_QUERY(cudaFuncGetName(name, kernel));
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size) {
    return WG_DRIVER_QUERY(cudaFuncGetParamInfo(kernel, index, offset, size));
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    return WG_DRIVER_CALL(cudaFuncGetParamInfo(function, index, offset, size));
}

// ---- Launches ----

static cudaLaunchConfig_t translate(const CUlaunchConfig *config) {
    return (cudaLaunchConfig_t){
        .gridDim = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .blockDim = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .dynamicSmemBytes = config->sharedMemBytes,
        .stream = config->hStream,
        .attrs = (cudaLaunchAttribute *)config->attrs,
        .numAttrs = config->numAttrs,
    };
}

static cudaError_t launch(const CUlaunchConfig *given, CUfunction function, void **arguments, void **extra) {
    cudaError_t code = wg_driver_started() ?: wg_driver_has_context();
    if (code || !given)
        return code ?: cudaErrorInvalidValue;
    cudaLaunchConfig_t config = translate(given);
    WgWork work;
    return wg_work_launch(&work, function, wg_request_from_config(&config), arguments, extra)
               ?: wg_submit(config.stream, &work) ?: wg_record_launch_events(&config);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra) {
    return (CUresult)WG_LAUNCH_CALL(function, launch(config, function, arguments, extra));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
    CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x, block_y,
                             block_z, shared_bytes, stream, NULL,    0};
    return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z,
                                   unsigned shared_bytes, CUstream stream, void **arguments) {
    dim3 grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    return WG_DRIVER_CALL(
        cudaLaunchCooperativeKernel(function, grid, block, arguments, shared_bytes, stream));
}

// ---- Occupancy ----

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t dynamic_bytes) {
    return WG_DRIVER_CALL(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, dynamic_bytes));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function, int threads,
                                                              size_t dynamic_bytes, unsigned flags) {
    return WG_DRIVER_CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads,
                                                                                 dynamic_bytes, flags));
}

static cudaError_t resident_clusters(int *count, CUfunction function, cudaLaunchConfig_t config) {
    return cudaOccupancyMaxActiveClusters(count, function, &config);
}

CUresult cuOccupancyMaxActiveClusters(int *count, CUfunction function, const CUlaunchConfig *config) {
    return WG_DRIVER_CALL(config ? resident_clusters(count, function, translate(config))
                                 : cudaErrorInvalidValue);
}

static cudaError_t largest_cluster(int *size, CUfunction function, cudaLaunchConfig_t config) {
    return cudaOccupancyMaxPotentialClusterSize(size, function, &config);
}

CUresult cuOccupancyMaxPotentialClusterSize(int *size, CUfunction function, const CUlaunchConfig *config) {
    return WG_DRIVER_CALL(config ? largest_cluster(size, function, translate(config))
                                 : cudaErrorInvalidValue);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction function, int blocks,
                                                 int threads) {
    return WG_DRIVER_CALL(cudaOccupancyAvailableDynamicSMemPerBlock(bytes, function, blocks, threads));
}

// The largest block among those that keep the most threads resident.
static cudaError_t best_block(int *grid, int *block, CUfunction function, CUoccupancyB2DSize bytes_for,
                              size_t dynamic_bytes, int limit) {
    int most = 0, best_blocks = 0, best_threads = 0;
    cudaError_t code = get_attribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
    for (int threads = limit ? WG_MIN(limit, most) : most; !code && threads > 0;
         threads = (threads - 1) / WG_WARP_SIZE * WG_WARP_SIZE) {
        int blocks = 0;
        code = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads,
                                                             bytes_for ? bytes_for(threads) : dynamic_bytes);
        if (blocks * threads > best_blocks * best_threads) {
            best_blocks = blocks;
            best_threads = threads;
        }
    }
    return code ?: WG_GIVE(grid, best_blocks * wg_the_model()->multiprocessors) ?: WG_GIVE(block, best_threads);
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction function,
                                          CUoccupancyB2DSize bytes_for, size_t dynamic_bytes, int limit) {
    return WG_DRIVER_CALL(best_block(grid, block, function, bytes_for, dynamic_bytes, limit));
}
