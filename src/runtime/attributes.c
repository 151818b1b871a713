// What the device says about itself.
#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>

// Those that are the same on every card, by their driver's numbers, which the runtime shares. The rest are 0,
// so that programs which ask first keep away from what is missing here: textures, IPC, virtual memory.
static const int fixed[CU_DEVICE_ATTRIBUTE_MAX] = {
    [cudaDevAttrMaxThreadsPerBlock] = WG_MAX_THREADS,
    [cudaDevAttrMaxBlockDimX] = WG_MAX_THREADS,
    [cudaDevAttrMaxBlockDimY] = WG_MAX_THREADS,
    [cudaDevAttrMaxBlockDimZ] = WG_MAX_BLOCK_DEPTH,
    [cudaDevAttrMaxGridDimX] = INT32_MAX,
    [cudaDevAttrMaxGridDimY] = WG_MAX_GRID_HEIGHT,
    [cudaDevAttrMaxGridDimZ] = WG_MAX_GRID_HEIGHT,
    [cudaDevAttrMaxSharedMemoryPerBlock] = WG_DEFAULT_SHARED_LIMIT,
    [cudaDevAttrTotalConstantMemory] = 65536,
    [cudaDevAttrWarpSize] = WG_WARP_SIZE,
    [cudaDevAttrMaxPitch] = INT32_MAX,
    [cudaDevAttrMaxRegistersPerBlock] = WG_REGISTER_FILE,
    [cudaDevAttrMaxRegistersPerMultiprocessor] = WG_REGISTER_FILE,
    [cudaDevAttrTextureAlignment] = 512,
    [cudaDevAttrSurfaceAlignment] = 512,
    [cudaDevAttrTexturePitchAlignment] = 32,
    [cudaDevAttrGpuOverlap] = 1,
    [cudaDevAttrCanMapHostMemory] = 1,
    [cudaDevAttrConcurrentKernels] = 1,
    [cudaDevAttrPciBusId] = 1,
    [cudaDevAttrAsyncEngineCount] = 3,
    [cudaDevAttrUnifiedAddressing] = 1,
    [cudaDevAttrStreamPrioritiesSupported] = 1,
    [cudaDevAttrGlobalL1CacheSupported] = 1,
    [cudaDevAttrLocalL1CacheSupported] = 1,
    [cudaDevAttrManagedMemory] = 1,
    [cudaDevAttrConcurrentManagedAccess] = 1,
    [cudaDevAttrComputePreemptionSupported] = 1,
    [cudaDevAttrCanUseHostPointerForRegisteredMem] = 1,
    [cudaDevAttrCooperativeLaunch] = 1,
    [cudaDevAttrHostRegisterSupported] = 1,
    [cudaDevAttrHostRegisterReadOnlySupported] = 1,
    [cudaDevAttrMemoryPoolsSupported] = 1,
};

static int attribute_value(int attribute) {
    const WgModel *model = wg_the_model();
    bool ampere = model->sm >= 80, hopper = wg_model_has_clusters(model);
    switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return model->sm / 10;
    case cudaDevAttrComputeCapabilityMinor: return model->sm % 10;
    case cudaDevAttrMultiProcessorCount: return model->multiprocessors;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return model->resident_threads;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return model->resident_blocks;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return model->shared_bytes;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return wg_model_block_shared_bytes(model);
    case cudaDevAttrReservedSharedMemoryPerBlock: return model->reserved_shared_bytes;
    case cudaDevAttrClockRate: return model->clock_khz;
    case cudaDevAttrMemoryClockRate: return model->memory_clock_khz;
    case cudaDevAttrGlobalMemoryBusWidth: return model->memory_bus_bits;
    case cudaDevAttrL2CacheSize: return model->l2_bytes;
    case cudaDevAttrMaxPersistingL2CacheSize: return ampere ? model->l2_bytes / 8 * 5 : 0;
    case cudaDevAttrMaxAccessPolicyWindowSize: return ampere ? (128 << 20) - 4096 : 0;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio:
        return !ampere ? 32 : model->sm % 10 || model->sm > 100 ? 64 : 2;
    case cudaDevAttrMemSyncDomainCount: return hopper ? 4 : 1;
    case cudaDevAttrClusterLaunch:
    case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED: return hopper;
    default: return fixed[attribute];
    }
}

static cudaError_t get_attribute(int *value, int attribute) {
    if (attribute <= 0 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return cudaErrorInvalidValue;
    return WG_GIVE(value, attribute_value(attribute));
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
    return WG_QUERY(wg_check_device(device) ?: get_attribute(value, attr));
}

typedef struct Property {
    size_t offset, size;
    enum cudaDeviceAttr attribute;
} Property;

#define FIELD(member) offsetof(struct cudaDeviceProp, member), sizeof(((struct cudaDeviceProp *)0)->member)

static const Property properties[] = {
    {FIELD(sharedMemPerBlock), cudaDevAttrMaxSharedMemoryPerBlock},
    {FIELD(regsPerBlock), cudaDevAttrMaxRegistersPerBlock},
    {FIELD(warpSize), cudaDevAttrWarpSize},
    {FIELD(memPitch), cudaDevAttrMaxPitch},
    {FIELD(maxThreadsPerBlock), cudaDevAttrMaxThreadsPerBlock},
    {FIELD(maxThreadsDim[0]), cudaDevAttrMaxBlockDimX},
    {FIELD(maxThreadsDim[1]), cudaDevAttrMaxBlockDimY},
    {FIELD(maxThreadsDim[2]), cudaDevAttrMaxBlockDimZ},
    {FIELD(maxGridSize[0]), cudaDevAttrMaxGridDimX},
    {FIELD(maxGridSize[1]), cudaDevAttrMaxGridDimY},
    {FIELD(maxGridSize[2]), cudaDevAttrMaxGridDimZ},
    {FIELD(totalConstMem), cudaDevAttrTotalConstantMemory},
    {FIELD(major), cudaDevAttrComputeCapabilityMajor},
    {FIELD(minor), cudaDevAttrComputeCapabilityMinor},
    {FIELD(textureAlignment), cudaDevAttrTextureAlignment},
    {FIELD(texturePitchAlignment), cudaDevAttrTexturePitchAlignment},
    {FIELD(surfaceAlignment), cudaDevAttrSurfaceAlignment},
    {FIELD(multiProcessorCount), cudaDevAttrMultiProcessorCount},
    {FIELD(canMapHostMemory), cudaDevAttrCanMapHostMemory},
    {FIELD(concurrentKernels), cudaDevAttrConcurrentKernels},
    {FIELD(pciBusID), cudaDevAttrPciBusId},
    {FIELD(asyncEngineCount), cudaDevAttrAsyncEngineCount},
    {FIELD(unifiedAddressing), cudaDevAttrUnifiedAddressing},
    {FIELD(memoryBusWidth), cudaDevAttrGlobalMemoryBusWidth},
    {FIELD(l2CacheSize), cudaDevAttrL2CacheSize},
    {FIELD(persistingL2CacheMaxSize), cudaDevAttrMaxPersistingL2CacheSize},
    {FIELD(maxThreadsPerMultiProcessor), cudaDevAttrMaxThreadsPerMultiProcessor},
    {FIELD(streamPrioritiesSupported), cudaDevAttrStreamPrioritiesSupported},
    {FIELD(globalL1CacheSupported), cudaDevAttrGlobalL1CacheSupported},
    {FIELD(localL1CacheSupported), cudaDevAttrLocalL1CacheSupported},
    {FIELD(sharedMemPerMultiprocessor), cudaDevAttrMaxSharedMemoryPerMultiprocessor},
    {FIELD(regsPerMultiprocessor), cudaDevAttrMaxRegistersPerMultiprocessor},
    {FIELD(managedMemory), cudaDevAttrManagedMemory},
    {FIELD(concurrentManagedAccess), cudaDevAttrConcurrentManagedAccess},
    {FIELD(computePreemptionSupported), cudaDevAttrComputePreemptionSupported},
    {FIELD(canUseHostPointerForRegisteredMem), cudaDevAttrCanUseHostPointerForRegisteredMem},
    {FIELD(cooperativeLaunch), cudaDevAttrCooperativeLaunch},
    {FIELD(sharedMemPerBlockOptin), cudaDevAttrMaxSharedMemoryPerBlockOptin},
    {FIELD(maxBlocksPerMultiProcessor), cudaDevAttrMaxBlocksPerMultiprocessor},
    {FIELD(accessPolicyMaxWindowSize), cudaDevAttrMaxAccessPolicyWindowSize},
    {FIELD(reservedSharedMemPerBlock), cudaDevAttrReservedSharedMemoryPerBlock},
    {FIELD(hostRegisterSupported), cudaDevAttrHostRegisterSupported},
    {FIELD(hostRegisterReadOnlySupported), cudaDevAttrHostRegisterReadOnlySupported},
    {FIELD(memoryPoolsSupported), cudaDevAttrMemoryPoolsSupported},
    {FIELD(clusterLaunch), cudaDevAttrClusterLaunch},
};

static cudaError_t get_properties(struct cudaDeviceProp *all) {
    if (!all)
        return cudaErrorInvalidValue;
    *all = (struct cudaDeviceProp){.uuid = {"Warpgrind"}, .totalGlobalMem = wg_the_model()->memory_bytes};
    snprintf(all->name, sizeof all->name, "%s (Warpgrind)", wg_the_model()->name);
    for (const Property *property = properties; property < properties + WG_COUNT(properties); property++) {
        int64_t value = attribute_value(property->attribute);
        memcpy((char *)all + property->offset, &value, property->size);
    }
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    return WG_QUERY(wg_check_device(device) ?: get_properties(prop));
}
