// The driver's functions by name, as libraries that do not link it ask for them.
#include "host/cuda/driver/driver.h"
#include "host/cuda/driver/revisions.h"
#include "host/cuda/per_thread.h"
#include "host/cuda/refusal.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static int compare_names(const void *name, const void *row) {
    return strcmp(name, ((const WgRevisions *)row)->name);
}

// The revision that was the latest in that release. One that is not supported is found all the same, and
// refuses when it is called.
static CUdriverProcAddressQueryResult find(const char *name, int release, bool per_thread, void **function) {
    const WgRevisions *row = bsearch(name, wg_revisions, wg_revisions_count, sizeof *row, compare_names);
    int revision = row ? 0 : 1; // graphics and the profiler have one, and headers of their own
    while (row && revision < WG_MAX_REVISIONS && row->releases[revision] &&
           row->releases[revision] <= release)
        revision++;
    char full[128];
    snprintf(full, sizeof full, revision > 1 ? "%s_v%d" : "%s", name, revision);
    bool is_driver_call = !strncmp(name, "cu", 2) && isupper((unsigned char)name[2]);
    *function = is_driver_call && revision ? wg_own_function(full) : NULL;
    if (*function && per_thread)
        *function = for_per_thread_streams(full, *function);
    return *function  ? CU_GET_PROC_ADDRESS_SUCCESS
           : revision ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND
                      : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *result) {
    bool per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ||
                      (flags == CU_GET_PROC_ADDRESS_DEFAULT && wg_per_thread_caller);
    if (!name || !function)
        return CUDA_ERROR_INVALID_VALUE;
    CUdriverProcAddressQueryResult found = find(name, version, per_thread, function);
    if (result)
        *result = found;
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
