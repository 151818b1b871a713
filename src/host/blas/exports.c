// cuBLAS names each routine once for each type and each width of integer. indexed.inc has them all for one
// width, and takes those that have a type from typed.inc.
#include "host/blas/routines.h"

// The body of each. The arguments that follow the routine are fields of WgBlasArguments.
#define SERVE(routine, ...) WG_BLAS_CALL(handle, routine(&(WgBlasArguments){.handle = handle, __VA_ARGS__}))
#define BATCH .is_batched = true, .batch = batch

// A grouped product is a batched one for each group. Either all are submitted or none.
static cublasStatus_t submit_groups(cublasHandle_t handle, int64_t count,
                                    WgBlasArguments (*group)(const void *, int64_t), const void *arrays) {
    cublasStatus_t status = wg_check_least("group_count", count, 0);
    if (handle->pointer_mode != CUBLAS_POINTER_MODE_HOST)
        return wg_blas_because(CUBLAS_STATUS_NOT_SUPPORTED,
                               "grouped products take their scalars from the host");
    for (int64_t i = 0; i < count && !status; i++) {
        WgBlasArguments arguments = group(arrays, i);
        status = wg_check_gemm(&arguments);
    }
    for (int64_t i = 0, first = 0; i < count && !status; i++) {
        WgBlasArguments arguments = group(arrays, i);
        WgBlasArray *lists[] = {&arguments.a, &arguments.b, &arguments.c};
        for (size_t list = 0; list < WG_COUNT(lists); list++)
            lists[list]->address = (const char *)lists[list]->address + first * sizeof(void *);
        status = wg_gemm(&arguments);
        first += arguments.batch;
    }
    return status;
}

#define Int int
#define INDEX_TYPE CUDA_R_32I
#define INDEXED(name) name
#include "host/blas/indexed.inc"

#define Int int64_t
#define INDEX_TYPE CUDA_R_64I
#define INDEXED(name) name##_64
#include "host/blas/indexed.inc"
