// BLAS's routines, for any type and width of integer. Each checks its arguments as cuBLAS does and submits a
// task. They are for use within WG_BLAS_CALL.
#pragma once

#include "host/blas/call.h"

// A vector or a matrix as a call passes it.
typedef struct WgBlasArray {
    const void *address;
    cudaDataType type;
    int64_t step;   // the increment, or the leading dimension
    int64_t stride; // between batches
    bool is_listed; // the address is that of a pointer for each batch
} WgBlasArray;

// The arguments of any routine, named as in the manual. Each routine reads those that it has.
typedef struct WgBlasArguments {
    cublasHandle_t handle;
    cublasOperation_t transa, transb;
    cublasSideMode_t side;
    cublasFillMode_t uplo;
    cublasDiagType_t diag;
    int64_t m, n, k;
    bool is_batched;
    int64_t batch;
    const void *alpha, *beta;
    WgBlasArray a, b, c, x, y;
    void *result;
    cudaDataType scalars;   // the type of alpha and beta, or of the result
    cudaDataType execution; // for the vector routines that name one
    cublasComputeType_t compute;
    cublasGemmAlgo_t algorithm;
} WgBlasArguments;

typedef cublasStatus_t WgBlasRoutine(const WgBlasArguments *arguments);

WgBlasRoutine wg_nrm2, wg_asum, wg_iamax, wg_iamin, wg_dot_product, wg_scal, wg_axpy, wg_copy, wg_swap,
    wg_rot;
WgBlasRoutine wg_gemv, wg_ger, wg_symv, wg_syr, wg_trmv, wg_trsv;
WgBlasRoutine wg_gemm, wg_gemm_batched_ex, wg_geam, wg_dgmm, wg_symm, wg_syrk, wg_trmm, wg_trsm;
// For a group of cublasGemmGroupedBatched.
WgBlasRoutine wg_check_gemm;

// cublasSetVector and its like, which need no handle. The stream is NULL for those that wait.
typedef struct WgBlasTransfer {
    const void *from;
    void *to;
    int64_t element_bytes, rows, columns, from_step, to_step;
    enum cudaMemcpyKind direction;
    const cudaStream_t *stream;
} WgBlasTransfer;

cublasStatus_t wg_transfer_vector(WgBlasTransfer transfer);
cublasStatus_t wg_transfer_matrix(WgBlasTransfer transfer);
