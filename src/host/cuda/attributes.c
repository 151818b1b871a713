// What the device says about itself.
#include "host/cuda/runtime.h"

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
    case cudaDevAttrMaxAccessPolicyWindowSize: return ampere ? 128 << 20 : 0;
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
    size_t cuda12_offset; // that version's struct has more members
} Property;

#define FIELD(member) offsetof(struct cudaDeviceProp, member), sizeof(((struct cudaDeviceProp *)0)->member)

static const Property properties[] = {
    {FIELD(sharedMemPerBlock), cudaDevAttrMaxSharedMemoryPerBlock, 296},
    {FIELD(regsPerBlock), cudaDevAttrMaxRegistersPerBlock, 304},
    {FIELD(warpSize), cudaDevAttrWarpSize, 308},
    {FIELD(memPitch), cudaDevAttrMaxPitch, 312},
    {FIELD(maxThreadsPerBlock), cudaDevAttrMaxThreadsPerBlock, 320},
    {FIELD(maxThreadsDim[0]), cudaDevAttrMaxBlockDimX, 324},
    {FIELD(maxThreadsDim[1]), cudaDevAttrMaxBlockDimY, 328},
    {FIELD(maxThreadsDim[2]), cudaDevAttrMaxBlockDimZ, 332},
    {FIELD(maxGridSize[0]), cudaDevAttrMaxGridDimX, 336},
    {FIELD(maxGridSize[1]), cudaDevAttrMaxGridDimY, 340},
    {FIELD(maxGridSize[2]), cudaDevAttrMaxGridDimZ, 344},
    {FIELD(totalConstMem), cudaDevAttrTotalConstantMemory, 352},
    {FIELD(major), cudaDevAttrComputeCapabilityMajor, 360},
    {FIELD(minor), cudaDevAttrComputeCapabilityMinor, 364},
    {FIELD(textureAlignment), cudaDevAttrTextureAlignment, 368},
    {FIELD(texturePitchAlignment), cudaDevAttrTexturePitchAlignment, 376},
    {FIELD(surfaceAlignment), cudaDevAttrSurfaceAlignment, 568},
    {FIELD(multiProcessorCount), cudaDevAttrMultiProcessorCount, 388},
    {FIELD(canMapHostMemory), cudaDevAttrCanMapHostMemory, 400},
    {FIELD(concurrentKernels), cudaDevAttrConcurrentKernels, 576},
    {FIELD(pciBusID), cudaDevAttrPciBusId, 584},
    {FIELD(asyncEngineCount), cudaDevAttrAsyncEngineCount, 600},
    {FIELD(unifiedAddressing), cudaDevAttrUnifiedAddressing, 604},
    {FIELD(memoryBusWidth), cudaDevAttrGlobalMemoryBusWidth, 612},
    {FIELD(l2CacheSize), cudaDevAttrL2CacheSize, 616},
    {FIELD(persistingL2CacheMaxSize), cudaDevAttrMaxPersistingL2CacheSize, 620},
    {FIELD(maxThreadsPerMultiProcessor), cudaDevAttrMaxThreadsPerMultiProcessor, 624},
    {FIELD(streamPrioritiesSupported), cudaDevAttrStreamPrioritiesSupported, 628},
    {FIELD(globalL1CacheSupported), cudaDevAttrGlobalL1CacheSupported, 632},
    {FIELD(localL1CacheSupported), cudaDevAttrLocalL1CacheSupported, 636},
    {FIELD(sharedMemPerMultiprocessor), cudaDevAttrMaxSharedMemoryPerMultiprocessor, 640},
    {FIELD(regsPerMultiprocessor), cudaDevAttrMaxRegistersPerMultiprocessor, 648},
    {FIELD(managedMemory), cudaDevAttrManagedMemory, 652},
    {FIELD(concurrentManagedAccess), cudaDevAttrConcurrentManagedAccess, 676},
    {FIELD(computePreemptionSupported), cudaDevAttrComputePreemptionSupported, 680},
    {FIELD(canUseHostPointerForRegisteredMem), cudaDevAttrCanUseHostPointerForRegisteredMem, 684},
    {FIELD(cooperativeLaunch), cudaDevAttrCooperativeLaunch, 688},
    {FIELD(sharedMemPerBlockOptin), cudaDevAttrMaxSharedMemoryPerBlockOptin, 696},
    {FIELD(maxBlocksPerMultiProcessor), cudaDevAttrMaxBlocksPerMultiprocessor, 712},
    {FIELD(accessPolicyMaxWindowSize), cudaDevAttrMaxAccessPolicyWindowSize, 716},
    {FIELD(reservedSharedMemPerBlock), cudaDevAttrReservedSharedMemoryPerBlock, 720},
    {FIELD(hostRegisterSupported), cudaDevAttrHostRegisterSupported, 728},
    {FIELD(hostRegisterReadOnlySupported), cudaDevAttrHostRegisterReadOnlySupported, 736},
    {FIELD(memoryPoolsSupported), cudaDevAttrMemoryPoolsSupported, 744},
    {FIELD(clusterLaunch), cudaDevAttrClusterLaunch, 772},
};

static const Property cuda12_properties[] = {
    {0, sizeof(int), cudaDevAttrClockRate, 348},
    {0, sizeof(int), cudaDevAttrGpuOverlap, 384},
    {0, sizeof(int), cudaDevAttrMemoryClockRate, 608},
    {0, sizeof(int), cudaDevAttrSingleToDoublePrecisionPerfRatio, 668},
};
enum { CUDA12_PROPERTY_BYTES = 1032 };

static void fill_in(char *all, const Property *table, size_t count, bool for_cuda12) {
    for (const Property *property = table; property < table + count; property++) {
        int64_t value = attribute_value(property->attribute);
        memcpy(all + (for_cuda12 ? property->cuda12_offset : property->offset), &value, property->size);
    }
}

// Both versions of the struct start alike.
static cudaError_t get_properties(struct cudaDeviceProp *all, bool for_cuda12) {
    if (!all)
        return cudaErrorInvalidValue;
    memset(all, 0, for_cuda12 ? CUDA12_PROPERTY_BYTES : sizeof *all);
    snprintf(all->name, sizeof all->name, "%s (Warpgrind)", wg_the_model()->name);
    all->uuid = (cudaUUID_t){"Warpgrind"};
    all->totalGlobalMem = wg_the_model()->memory_bytes;
    fill_in((char *)all, properties, WG_COUNT(properties), for_cuda12);
    if (for_cuda12)
        fill_in((char *)all, cuda12_properties, WG_COUNT(cuda12_properties), true);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    return WG_QUERY(wg_check_device(device) ?: get_properties(prop, false));
}

// CUDA 12's name for it.
WG_EXPORT cudaError_t cudaGetDeviceProperties_v2(void *prop, int device) {
    return WG_QUERY(wg_check_device(device) ?: get_properties(prop, true));
}
