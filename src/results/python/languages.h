// Which language a kernel was written in, as its symbol and its source tell.
#pragma once

#include "results/record/record.h"

typedef enum WgLanguage {
    WG_LANGUAGE_CUDA, // also in a Python string
    WG_LANGUAGE_TRITON,
    WG_LANGUAGE_GLUON,
    WG_LANGUAGE_NUMBA,
    WG_LANGUAGE_CUTE,
    WG_LANGUAGE_WARP,
    WG_LANGUAGE_TILELANG,
    WG_LANGUAGE_COUNT,
} WgLanguage;

// The kernel may be NULL.
WgLanguage wg_kernel_language(const WgRecord *record, const WgKernelRecord *kernel);
// Whether a framework wrote it, and not the user.
bool wg_is_framework_kernel(const WgKernelRecord *kernel);
// Whether the file is a copy in Warpgrind's cache of what was compiled.
bool wg_is_cached_copy(const char *path);
