// Choosing the device, its flags, limits and configuration, and its reset.
#include "host/cuda/capture.h"
#include "host/cuda/waits.h"

#include <stdio.h>
#include <string.h>

#define BUS_ID "0000:01:00.0"

typedef struct Configuration {
    unsigned flags;
    enum cudaFuncCache cache;
    size_t limits[cudaLimitPersistingL2CacheSize + 1];
} Configuration;

#define INITIAL_CONFIGURATION                                  \
    {                                                          \
        .limits = {                                            \
            [cudaLimitStackSize] = 1024,                       \
            [cudaLimitPrintfFifoSize] = 8650752,               \
            [cudaLimitMallocHeapSize] = WG_DEFAULT_HEAP_BYTES, \
            [cudaLimitDevRuntimePendingLaunchCount] = 2048,    \
            [cudaLimitMaxL2FetchGranularity] = 64,             \
        }                                                      \
    }

static Configuration configuration = INITIAL_CONFIGURATION;

// ---- The one device ----

cudaError_t cudaGetDeviceCount(int *count) {
    return WG_QUERY(WG_GIVE(count, 1));
}

cudaError_t cudaGetDevice(int *device) {
    return WG_QUERY(WG_GIVE(device, 0));
}

cudaError_t cudaSetDevice(int device) {
    return WG_QUERY(wg_check_device(device));
}

cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *prop) {
    return WG_QUERY(prop ? WG_GIVE(device, 0) : cudaErrorInvalidValue);
}

cudaError_t cudaSetValidDevices(int *devices, int count) {
    return WG_QUERY(count < 0 || count > 1 || (count && !devices) ? cudaErrorInvalidValue
                    : count                                       ? wg_check_device(*devices)
                                                                  : cudaSuccess);
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device) {
    return WG_QUERY(wg_check_device(device)
                        ?: !text || size <= 0 || snprintf(text, size, BUS_ID) >= size ? cudaErrorInvalidValue
                                                                                      : cudaSuccess);
}

cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *text) {
    return WG_QUERY(text && !strcmp(text, BUS_ID) ? WG_GIVE(device, 0) : cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer) {
    return WG_QUERY(wg_check_device(device) ?: wg_check_device(peer) ?: WG_GIVE(can, 0));
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
    (void)flags;
    return WG_CALL(wg_check_device(peer) ?: cudaErrorPeerAccessUnsupported);
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
    return WG_CALL(wg_check_device(peer) ?: cudaErrorPeerAccessNotEnabled);
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    return WG_GIVE(version, CUDART_VERSION);
}

cudaError_t cudaDriverGetVersion(int *version) {
    return WG_GIVE(version, CUDA_VERSION);
}

// ---- Flags and limits ----

static cudaError_t set_flags(unsigned flags) {
    if (flags & ~cudaDeviceMask)
        return cudaErrorInvalidValue;
    configuration.flags = flags;
    return cudaSuccess;
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
    return WG_CALL(set_flags(flags));
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
    return WG_CALL(WG_GIVE(flags, configuration.flags | cudaDeviceMapHost));
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
    return WG_CALL(wg_check_device(device)
                       ?: flags & cudaInitDeviceFlagsAreValid ? set_flags(device_flags)
                                                              : cudaSuccess);
}

static cudaError_t check_limit(enum cudaLimit limit) {
    if ((size_t)limit >= WG_COUNT(configuration.limits))
        return cudaErrorInvalidValue;
    return limit == cudaLimitDevRuntimeSyncDepth ? cudaErrorUnsupportedLimit : cudaSuccess;
}

static cudaError_t set_limit(enum cudaLimit limit, size_t value) {
    configuration.limits[limit] = value;
    if (limit == cudaLimitMallocHeapSize)
        wg_device_limit_heap(wg_the_device(), value);
    return limit == cudaLimitStackSize ? wg_stream_wait(wg_stream(cudaStreamLegacy)) : cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
    return WG_CALL(check_limit(limit) ?: set_limit(limit, value));
}

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit) {
    if ((CUlimit)limit == CU_LIMIT_SHMEM_SIZE)
        return WG_CALL(WG_GIVE(value, wg_model_block_shared_bytes(wg_the_model())));
    return WG_CALL(check_limit(limit) ?: WG_GIVE(value, configuration.limits[limit]));
}

// ---- Caches and banks ----

static cudaError_t set_cache(enum cudaFuncCache cache) {
    if (cache > cudaFuncCachePreferEqual)
        return cudaErrorInvalidValue;
    configuration.cache = cache;
    wg_device_prefer_carveout(wg_the_device(), wg_cache_carveout(cache));
    return cudaSuccess;
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache cache) {
    return WG_CALL(set_cache(cache));
}

cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *cache) {
    return WG_CALL(WG_GIVE(cache, configuration.cache));
}

cudaError_t cudaCtxResetPersistingL2Cache(void) {
    return WG_CALL(cudaSuccess);
}

static cudaError_t set_banks(enum cudaSharedMemConfig banks) {
    if (banks > cudaSharedMemBankSizeEightByte)
        return cudaErrorInvalidValue;
    wg_device_set_bank_bytes(wg_the_device(), banks == cudaSharedMemBankSizeEightByte ? 8 : 4);
    return cudaSuccess;
}

cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig banks) {
    return WG_CALL(set_banks(banks));
}

cudaError_t cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *banks) {
    return WG_CALL(WG_GIVE(banks, wg_device_bank_bytes(wg_the_device()) == 8
                                      ? cudaSharedMemBankSizeEightByte
                                      : cudaSharedMemBankSizeFourByte));
}

// ---- Waiting and resetting ----

cudaError_t cudaDeviceSynchronize(void) {
    return WG_CALL(wg_captures_forbid_waiting() ?: wg_synchronize());
}

static cudaError_t reset(void) {
    wg_reset();
    configuration = (Configuration)INITIAL_CONFIGURATION;
    return cudaSuccess;
}

cudaError_t cudaDeviceReset(void) {
    return WG_QUERY(reset());
}

WG_EXPORT cudaError_t cudaProfilerStart(void) {
    return WG_CALL(cudaSuccess);
}

WG_EXPORT cudaError_t cudaProfilerStop(void) {
    return WG_CALL(cudaSuccess);
}
