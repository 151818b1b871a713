// The driver's functions by name, as libraries that do not link it ask for them.
#include "host/cuda/driver/driver.h"
#include "host/cuda/per_thread.h"
#include "host/cuda/refusal.h"

#include <stdio.h>
#include <string.h>

enum { NEWEST_REVISION = 4 };

// A function's later revisions end in _v2, _v3 and so on. Mostly one is supported, and is the answer. These
// are the supported revisions that a program written for an older CUDA must not get.
static const struct {
    const char *name;
    int since;
} recent[] = {{"cuCtxCreate_v4", 12050}, {"cuMemPrefetchAsync_v2", 13000}, {"cuGetProcAddress_v2", 12000}};

static bool is_too_new(const char *name, int version) {
    for (size_t i = 0; i < WG_COUNT(recent); i++)
        if (!strcmp(recent[i].name, name))
            return version < recent[i].since;
    return false;
}

// A function has at most one of the two; the other name is an alias.
static void *for_per_thread_streams(const char *name, void *plain) {
    static const char *const suffixes[] = {"ptsz", "ptds"};
    for (size_t i = 0; i < WG_COUNT(suffixes); i++) {
        char full[160];
        snprintf(full, sizeof full, "%s_%s", name, suffixes[i]);
        void *function = wg_own_function(full);
        if (function && function != plain)
            return function;
    }
    return plain;
}

// A function that is not supported is found all the same, and refuses when it is called.
static void *find(const char *name, int version, bool per_thread) {
    void *refusal = NULL;
    for (int revision = NEWEST_REVISION; revision >= 1; revision--) {
        char full[128];
        snprintf(full, sizeof full, revision > 1 ? "%s_v%d" : "%s", name, revision);
        void *function = is_too_new(full, version) ? NULL : wg_own_function(full);
        if (function && !wg_is_refusal(function))
            return per_thread ? for_per_thread_streams(full, function) : function;
        refusal = function ? function : refusal;
    }
    return refusal;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *result) {
    bool per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ||
                      (flags == CU_GET_PROC_ADDRESS_DEFAULT && wg_per_thread_caller);
    if (!name || !function)
        return CUDA_ERROR_INVALID_VALUE;
    *function = strncmp(name, "cuda", strlen("cuda")) ? find(name, version, per_thread) : NULL;
    if (result)
        *result = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *result) {
    return WG_QUERY((cudaError_t)cuGetProcAddress(name, function, (int)version, flags,
                                                  (CUdriverProcAddressQueryResult *)result));
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *result) {
    return cudaGetDriverEntryPointByVersion(name, function, CUDA_VERSION, flags, result);
}

// The first revision, which the header now hides behind the second.
#undef cuGetProcAddress
WG_EXPORT CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
    return cuGetProcAddress_v2(name, function, version, flags, NULL)
               ?: *function ? CUDA_SUCCESS
                            : CUDA_ERROR_NOT_FOUND;
}
