#include "host/blas/descriptors.h"

#include "base/bits.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

// All only kept: there is one algorithm.
typedef struct Preference {
    uint64_t workspace, implementations;
    uint32_t search, reductions, alignments[4];
    float waves;
} Preference;

_Static_assert(sizeof(WgLtLayout) <= sizeof(cublasLtMatrixLayoutOpaque_t) &&
                   sizeof(WgLtMatmul) <= sizeof(cublasLtMatmulDescOpaque_t) &&
                   sizeof(Preference) <= sizeof(cublasLtMatmulPreferenceOpaque_t),
               "a program may keep a descriptor in a variable of its own");

// ---- Attributes ----

typedef struct Attribute {
    size_t offset, size; // 0 for a number that names none
} Attribute;

#define FIELD(Type, field) \
    { offsetof(Type, field), sizeof(((Type *)0)->field) }
#define LAYOUT(name, field) [CUBLASLT_MATRIX_LAYOUT_##name] = FIELD(WgLtLayout, field)
#define MATMUL(name, field) [CUBLASLT_MATMUL_DESC_##name] = FIELD(WgLtMatmul, field)
#define PREFERENCE(name, field) [CUBLASLT_MATMUL_PREF_##name] = FIELD(Preference, field)

enum { ATTRIBUTES = 40, EMULATION_DESCRIPTOR = 38 }; // which came with cuBLAS 13.1

static const Attribute layout_attributes[ATTRIBUTES] = {
    LAYOUT(TYPE, type),
    LAYOUT(ORDER, order),
    LAYOUT(ROWS, rows),
    LAYOUT(COLS, columns),
    LAYOUT(LD, leading),
    LAYOUT(BATCH_COUNT, batch),
    LAYOUT(STRIDED_BATCH_OFFSET, batch_stride),
    LAYOUT(PLANE_OFFSET, plane_offset),
    LAYOUT(BATCH_MODE, batch_mode),
};

static const Attribute matmul_attributes[ATTRIBUTES] = {
    MATMUL(COMPUTE_TYPE, compute),
    MATMUL(SCALE_TYPE, scale_type),
    MATMUL(POINTER_MODE, pointer_mode),
    MATMUL(TRANSA, transa),
    MATMUL(TRANSB, transb),
    MATMUL(TRANSC, transc),
    MATMUL(FILL_MODE, fill),
    MATMUL(EPILOGUE, epilogue),
    MATMUL(BIAS_POINTER, bias),
    MATMUL(BIAS_BATCH_STRIDE, bias_stride),
    MATMUL(BIAS_DATA_TYPE, bias_type),
    MATMUL(EPILOGUE_AUX_POINTER, auxiliary),
    MATMUL(EPILOGUE_AUX_LD, auxiliary_leading),
    MATMUL(EPILOGUE_AUX_BATCH_STRIDE, auxiliary_stride),
    MATMUL(EPILOGUE_AUX_DATA_TYPE, auxiliary_type),
    MATMUL(ALPHA_VECTOR_BATCH_STRIDE, alpha_stride),
    MATMUL(SM_COUNT_TARGET, multiprocessors),
    MATMUL(FAST_ACCUM, fast_accumulation),
    MATMUL(AMAX_D_POINTER, maxima[0]),
    MATMUL(EPILOGUE_AUX_AMAX_POINTER, maxima[1]),
    MATMUL(A_SCALE_POINTER, scales[0]),
    MATMUL(A_SCALE_MODE, scale_modes[0]),
    MATMUL(B_SCALE_POINTER, scales[1]),
    MATMUL(B_SCALE_MODE, scale_modes[1]),
    MATMUL(C_SCALE_POINTER, scales[2]),
    MATMUL(C_SCALE_MODE, scale_modes[2]),
    MATMUL(D_SCALE_POINTER, scales[3]),
    MATMUL(D_SCALE_MODE, scale_modes[3]),
    MATMUL(EPILOGUE_AUX_SCALE_POINTER, scales[4]),
    MATMUL(EPILOGUE_AUX_SCALE_MODE, scale_modes[4]),
    MATMUL(D_OUT_SCALE_POINTER, scales[5]),
    MATMUL(D_OUT_SCALE_MODE, scale_modes[5]),
    [EMULATION_DESCRIPTOR] = FIELD(WgLtMatmul, emulation),
};

static const Attribute preference_attributes[ATTRIBUTES] = {
    PREFERENCE(SEARCH_MODE, search),
    PREFERENCE(MAX_WORKSPACE_BYTES, workspace),
    PREFERENCE(REDUCTION_SCHEME_MASK, reductions),
    PREFERENCE(MIN_ALIGNMENT_A_BYTES, alignments[0]),
    PREFERENCE(MIN_ALIGNMENT_B_BYTES, alignments[1]),
    PREFERENCE(MIN_ALIGNMENT_C_BYTES, alignments[2]),
    PREFERENCE(MIN_ALIGNMENT_D_BYTES, alignments[3]),
    PREFERENCE(MAX_WAVES_COUNT, waves),
    PREFERENCE(IMPL_MASK, implementations),
};

static cublasStatus_t set(void *descriptor, const Attribute *table, unsigned name, const void *value,
                          size_t size) {
    if (!descriptor || !value || name >= ATTRIBUTES || !size || size != table[name].size)
        return CUBLAS_STATUS_INVALID_VALUE;
    memcpy((char *)descriptor + table[name].offset, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

// A size of 0 asks for the size.
static cublasStatus_t get(const void *descriptor, const Attribute *table, unsigned name, void *value,
                          size_t size, size_t *written) {
    if (!descriptor || name >= ATTRIBUTES || !table[name].size ||
        (size ? !value || size != table[name].size : !written))
        return CUBLAS_STATUS_INVALID_VALUE;
    if (size)
        memcpy(value, (const char *)descriptor + table[name].offset, size);
    if (written)
        *written = table[name].size;
    return CUBLAS_STATUS_SUCCESS;
}

// ---- Lives ----

static cublasStatus_t initialize(void *descriptor, size_t room, const void *first, size_t size) {
    if (!descriptor || room < size)
        return descriptor ? CUBLAS_STATUS_ALLOC_FAILED : CUBLAS_STATUS_INVALID_VALUE;
    memcpy(descriptor, first, size);
    return CUBLAS_STATUS_SUCCESS;
}

// `descriptor` points to the program's variable.
#define ALLOCATE(descriptor)                                                            \
    (!(descriptor)                                        ? CUBLAS_STATUS_INVALID_VALUE \
     : (*(descriptor) = calloc(1, sizeof **(descriptor))) ? CUBLAS_STATUS_SUCCESS       \
                                                          : CUBLAS_STATUS_ALLOC_FAILED)

static cublasStatus_t destroy(void *descriptor) {
    free(descriptor);
    return CUBLAS_STATUS_SUCCESS;
}

// ---- Layouts ----

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, size_t size,
                                                 cudaDataType type, uint64_t rows, uint64_t columns,
                                                 int64_t leading) {
    WgLtLayout first = {.type = type, .batch = 1, .rows = rows, .columns = columns, .leading = leading};
    return initialize(layout, size, &first, sizeof first);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
    return ALLOCATE(layout) ?: cublasLtMatrixLayoutInit(*layout, type, rows, columns, leading);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
    return destroy(layout);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t name, const void *value,
                                                size_t size) {
    return set(layout, layout_attributes, name, value, size);
}

cublasStatus_t cublasLtMatrixLayoutGetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t name, void *value,
                                                size_t size, size_t *written) {
    return get(layout, layout_attributes, name, value, size, written);
}

// ---- Products ----

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t matmul, size_t size,
                                               cublasComputeType_t compute, cudaDataType scale_type) {
    WgLtMatmul first = {.compute = compute,
                        .scale_type = scale_type,
                        .fill = CUBLAS_FILL_MODE_FULL,
                        .epilogue = CUBLASLT_EPILOGUE_DEFAULT,
                        .bias_type = -1,
                        .auxiliary_type = -1};
    return initialize(matmul, size, &first, sizeof first);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmul, cublasComputeType_t compute,
                                        cudaDataType scale_type) {
    return ALLOCATE(matmul) ?: cublasLtMatmulDescInit(*matmul, compute, scale_type);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmul) {
    return destroy(matmul);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmul,
                                              cublasLtMatmulDescAttributes_t name, const void *value,
                                              size_t size) {
    return set(matmul, matmul_attributes, name, value, size);
}

cublasStatus_t cublasLtMatmulDescGetAttribute(cublasLtMatmulDesc_t matmul,
                                              cublasLtMatmulDescAttributes_t name, void *value, size_t size,
                                              size_t *written) {
    return get(matmul, matmul_attributes, name, value, size, written);
}

// ---- Preferences ----

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t preference, size_t size) {
    Preference first = {.implementations = UINT64_MAX,
                        .reductions = CUBLASLT_REDUCTION_SCHEME_MASK,
                        .alignments = {256, 256, 256, 256}};
    return initialize(preference, size, &first, sizeof first);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
    return ALLOCATE(preference) ?: cublasLtMatmulPreferenceInit(*preference);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
    return destroy(preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void *value, size_t size) {
    return set(preference, preference_attributes, name, value, size);
}

cublasStatus_t cublasLtMatmulPreferenceGetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t name, void *value,
                                                    size_t size, size_t *written) {
    return get(preference, preference_attributes, name, value, size, written);
}
