// Handles, their modes, and versions.
#include "host/blas/call.h"

// ---- Handles ----

static cublasStatus_t create(WgApiCall call, void **handle) {
    bool works = !wg_enter(call);
    if (works && handle)
        *handle = wg_handle_create(WG_HANDLE_BLAS, sizeof(struct cublasContext));
    wg_leave(cudaSuccess);
    return !handle ? CUBLAS_STATUS_INVALID_VALUE
           : works ? CUBLAS_STATUS_SUCCESS
                   : CUBLAS_STATUS_NOT_INITIALIZED;
}

static cublasStatus_t destroy(void *handle) {
    wg_handle_destroy(WG_HANDLE_BLAS, handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
    return create(WG_THIS_CALL, (void **)handle);
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
    return WG_BLAS_CALL(handle, destroy(handle));
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
    return create(WG_THIS_CALL, (void **)handle);
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
    return handle ? WG_BLAS_CALL(handle, destroy(handle)) : CUBLAS_STATUS_INVALID_VALUE;
}

// ---- Modes ----

#define SET(field, value, last) \
    WG_BLAS_CALL(handle,        \
                 wg_check_choice(#value, value, last) ?: (handle->field = (value), CUBLAS_STATUS_SUCCESS))
#define GET(field, pointer) \
    WG_BLAS_CALL(handle,    \
                 wg_check_given(#pointer, pointer) ?: (*(pointer) = handle->field, CUBLAS_STATUS_SUCCESS))

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
    return WG_BLAS_CALL(handle, (handle->stream = stream, CUBLAS_STATUS_SUCCESS));
}

cublasStatus_t cublasGetStream_v2(cublasHandle_t handle, cudaStream_t *stream) {
    return GET(stream, stream);
}

cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t mode) {
    return SET(pointer_mode, mode, CUBLAS_POINTER_MODE_DEVICE);
}

cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t *mode) {
    return GET(pointer_mode, mode);
}

cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode) {
    return SET(atomics_mode, mode, CUBLAS_ATOMICS_ALLOWED);
}

cublasStatus_t cublasGetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t *mode) {
    return GET(atomics_mode, mode);
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    return SET(math_mode, mode, 2 * CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION - 1);
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t *mode) {
    return GET(math_mode, mode);
}

cublasStatus_t cublasSetSmCountTarget(cublasHandle_t handle, int count) {
    return SET(multiprocessors, count, wg_the_model()->multiprocessors);
}

cublasStatus_t cublasGetSmCountTarget(cublasHandle_t handle, int *count) {
    return GET(multiprocessors, count);
}

cublasStatus_t cublasSetEmulationStrategy(cublasHandle_t handle, cublasEmulationStrategy_t strategy) {
    return SET(emulation, strategy, CUBLAS_EMULATION_STRATEGY_EAGER);
}

cublasStatus_t cublasGetEmulationStrategy(cublasHandle_t handle, cublasEmulationStrategy_t *strategy) {
    return GET(emulation, strategy);
}

// No task needs one.
cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t size) {
    (void)workspace, (void)size;
    return WG_BLAS_CALL(handle, CUBLAS_STATUS_SUCCESS);
}

// ---- Versions: that of the headers ----

cublasStatus_t cublasGetProperty(libraryPropertyType type, int *value) {
    static const int parts[] = {CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH};
    if (!value || type >= WG_COUNT(parts))
        return CUBLAS_STATUS_INVALID_VALUE;
    *value = parts[type];
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t handle, int *version) {
    (void)handle;
    if (!version)
        return CUBLAS_STATUS_INVALID_VALUE;
    *version = CUBLAS_VERSION;
    return CUBLAS_STATUS_SUCCESS;
}

size_t cublasGetCudartVersion(void) {
    return CUDART_VERSION;
}

cublasStatus_t cublasLtGetProperty(libraryPropertyType type, int *value) {
    return cublasGetProperty(type, value);
}

size_t cublasLtGetVersion(void) {
    return CUBLAS_VERSION;
}

size_t cublasLtGetCudartVersion(void) {
    return CUDART_VERSION;
}

const char *cublasLtGetStatusName(cublasStatus_t status) {
    return cublasGetStatusName(status);
}

const char *cublasLtGetStatusString(cublasStatus_t status) {
    return cublasGetStatusString(status);
}
