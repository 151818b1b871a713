// cuBLASLt's descriptors, as they lie in the memory that the program gives them. A descriptor only keeps its
// attributes; cublaslt.c checks them when they are used.
#pragma once

#include "host/blas/api.h"

typedef struct WgLtLayout {
    uint32_t type;
    int32_t order, batch;
    uint32_t batch_mode;
    uint64_t rows, columns;
    int64_t leading, batch_stride, plane_offset;
} WgLtLayout;

// For products of small floats: A, B, C, D, the auxiliary matrix, and D once more.
enum { WG_LT_SCALES = 6 };

typedef struct WgLtMatmul {
    int32_t compute, scale_type, pointer_mode, transa, transb, transc, fill;
    uint32_t epilogue;
    void *bias, *auxiliary;
    int64_t bias_stride, auxiliary_leading, auxiliary_stride, alpha_stride;
    int32_t bias_type, auxiliary_type; // -1 for D's
    void *scales[WG_LT_SCALES], *maxima[2];
    // Only kept:
    int32_t scale_modes[WG_LT_SCALES], multiprocessors;
    int8_t fast_accumulation;
    void *emulation;
} WgLtMatmul;
