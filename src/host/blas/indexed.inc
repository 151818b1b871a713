// The routines for one width of integer; see exports.c. It takes Int, INDEX_TYPE and INDEXED.

// ---- Between the host and the device ----

cublasStatus_t INDEXED(cublasSetVector)(Int n, Int size, const void *x, Int incx, void *y, Int incy) {
    return wg_transfer_vector((WgBlasTransfer){x, y, size, 1, n, incx, incy, cudaMemcpyHostToDevice, NULL});
}

cublasStatus_t INDEXED(cublasGetVector)(Int n, Int size, const void *x, Int incx, void *y, Int incy) {
    return wg_transfer_vector((WgBlasTransfer){x, y, size, 1, n, incx, incy, cudaMemcpyDeviceToHost, NULL});
}

cublasStatus_t INDEXED(cublasSetVectorAsync)(Int n, Int size, const void *x, Int incx, void *y, Int incy,
                                             cudaStream_t stream) {
    return wg_transfer_vector(
        (WgBlasTransfer){x, y, size, 1, n, incx, incy, cudaMemcpyHostToDevice, &stream});
}

cublasStatus_t INDEXED(cublasGetVectorAsync)(Int n, Int size, const void *x, Int incx, void *y, Int incy,
                                             cudaStream_t stream) {
    return wg_transfer_vector(
        (WgBlasTransfer){x, y, size, 1, n, incx, incy, cudaMemcpyDeviceToHost, &stream});
}

cublasStatus_t INDEXED(cublasSetMatrix)(Int rows, Int columns, Int size, const void *a, Int lda, void *b,
                                        Int ldb) {
    return wg_transfer_matrix(
        (WgBlasTransfer){a, b, size, rows, columns, lda, ldb, cudaMemcpyHostToDevice, NULL});
}

cublasStatus_t INDEXED(cublasGetMatrix)(Int rows, Int columns, Int size, const void *a, Int lda, void *b,
                                        Int ldb) {
    return wg_transfer_matrix(
        (WgBlasTransfer){a, b, size, rows, columns, lda, ldb, cudaMemcpyDeviceToHost, NULL});
}

cublasStatus_t INDEXED(cublasSetMatrixAsync)(Int rows, Int columns, Int size, const void *a, Int lda, void *b,
                                             Int ldb, cudaStream_t stream) {
    return wg_transfer_matrix(
        (WgBlasTransfer){a, b, size, rows, columns, lda, ldb, cudaMemcpyHostToDevice, &stream});
}

cublasStatus_t INDEXED(cublasGetMatrixAsync)(Int rows, Int columns, Int size, const void *a, Int lda, void *b,
                                             Int ldb, cudaStream_t stream) {
    return wg_transfer_matrix(
        (WgBlasTransfer){a, b, size, rows, columns, lda, ldb, cudaMemcpyDeviceToHost, &stream});
}

// ---- With their types as arguments ----

cublasStatus_t INDEXED(cublasNrm2Ex)(cublasHandle_t handle, Int n, const void *x, cudaDataType x_type,
                                     Int incx, void *result, cudaDataType result_type,
                                     cudaDataType execution) {
    return SERVE(wg_nrm2, .n = n, .x = {x, x_type, incx}, .result = result, .scalars = result_type,
                 .execution = execution);
}

cublasStatus_t INDEXED(cublasDotEx)(cublasHandle_t handle, Int n, const void *x, cudaDataType x_type,
                                    Int incx, const void *y, cudaDataType y_type, Int incy, void *result,
                                    cudaDataType result_type, cudaDataType execution) {
    return SERVE(wg_dot_product, .n = n, .x = {x, x_type, incx}, .y = {y, y_type, incy}, .result = result,
                 .scalars = result_type, .execution = execution);
}

cublasStatus_t INDEXED(cublasScalEx)(cublasHandle_t handle, Int n, const void *alpha, cudaDataType alpha_type,
                                     void *x, cudaDataType x_type, Int incx, cudaDataType execution) {
    return SERVE(wg_scal, .n = n, .alpha = alpha, .x = {x, x_type, incx}, .scalars = alpha_type,
                 .execution = execution);
}

cublasStatus_t INDEXED(cublasAxpyEx)(cublasHandle_t handle, Int n, const void *alpha, cudaDataType alpha_type,
                                     const void *x, cudaDataType x_type, Int incx, void *y,
                                     cudaDataType y_type, Int incy, cudaDataType execution) {
    return SERVE(wg_axpy, .n = n, .alpha = alpha, .x = {x, x_type, incx}, .y = {y, y_type, incy},
                 .scalars = alpha_type, .execution = execution);
}

#define PRODUCT_PARAMETERS \
    cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, Int m, Int n, Int k
#define PRODUCT .transa = transa, .transb = transb, .m = m, .n = n, .k = k, .alpha = alpha, .beta = beta

cublasStatus_t INDEXED(cublasSgemmEx)(PRODUCT_PARAMETERS, const float *alpha, const void *a,
                                      cudaDataType a_type, Int lda, const void *b, cudaDataType b_type,
                                      Int ldb, const float *beta, void *c, cudaDataType c_type, Int ldc) {
    return SERVE(wg_gemm, PRODUCT, .a = {a, a_type, lda}, .b = {b, b_type, ldb}, .c = {c, c_type, ldc},
                 .compute = CUBLAS_COMPUTE_32F);
}

cublasStatus_t INDEXED(cublasGemmEx)(PRODUCT_PARAMETERS, const void *alpha, const void *a,
                                     cudaDataType a_type, Int lda, const void *b, cudaDataType b_type,
                                     Int ldb, const void *beta, void *c, cudaDataType c_type, Int ldc,
                                     cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
    return SERVE(wg_gemm, PRODUCT, .a = {a, a_type, lda}, .b = {b, b_type, ldb}, .c = {c, c_type, ldc},
                 .compute = compute, .algorithm = algorithm);
}

cublasStatus_t INDEXED(cublasGemmBatchedEx)(PRODUCT_PARAMETERS, const void *alpha, const void *const a[],
                                            cudaDataType a_type, Int lda, const void *const b[],
                                            cudaDataType b_type, Int ldb, const void *beta, void *const c[],
                                            cudaDataType c_type, Int ldc, Int batch,
                                            cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
    return SERVE(wg_gemm_batched_ex, PRODUCT, BATCH, .a = {a, a_type, lda, 0, true},
                 .b = {b, b_type, ldb, 0, true}, .c = {c, c_type, ldc, 0, true}, .compute = compute,
                 .algorithm = algorithm);
}

cublasStatus_t INDEXED(cublasGemmStridedBatchedEx)(PRODUCT_PARAMETERS, const void *alpha, const void *a,
                                                   cudaDataType a_type, Int lda, long long a_stride,
                                                   const void *b, cudaDataType b_type, Int ldb,
                                                   long long b_stride, const void *beta, void *c,
                                                   cudaDataType c_type, Int ldc, long long c_stride,
                                                   Int batch, cublasComputeType_t compute,
                                                   cublasGemmAlgo_t algorithm) {
    return SERVE(wg_gemm_batched_ex, PRODUCT, BATCH, .a = {a, a_type, lda, a_stride},
                 .b = {b, b_type, ldb, b_stride}, .c = {c, c_type, ldc, c_stride}, .compute = compute,
                 .algorithm = algorithm);
}

// The arrays of a grouped product, beside what all its groups share.
struct INDEXED(Groups) {
    WgBlasArguments shared;
    const cublasOperation_t *transa, *transb;
    const Int *m, *n, *k, *lda, *ldb, *ldc, *sizes;
};

static WgBlasArguments INDEXED(group)(const void *arrays, int64_t i) {
    const struct INDEXED(Groups) *groups = arrays;
    WgBlasArguments x = groups->shared;
    size_t scalar = x.a.type == CUDA_R_64F ? sizeof(double) : sizeof(float);
    x.transa = groups->transa[i], x.transb = groups->transb[i];
    x.m = groups->m[i], x.n = groups->n[i], x.k = groups->k[i];
    x.a.step = groups->lda[i], x.b.step = groups->ldb[i], x.c.step = groups->ldc[i];
    x.alpha = (const char *)x.alpha + i * scalar, x.beta = (const char *)x.beta + i * scalar;
    x.is_batched = x.a.is_listed = x.b.is_listed = x.c.is_listed = true;
    x.batch = groups->sizes[i];
    return x;
}

#define GROUP_PARAMETERS                                                                       \
    cublasHandle_t handle, const cublasOperation_t transa[], const cublasOperation_t transb[], \
        const Int m[], const Int n[], const Int k[]
#define SERVE_GROUPS(...)                                                                                 \
    WG_BLAS_CALL(handle, submit_groups(handle, count, INDEXED(group),                                     \
                                       &(struct INDEXED(Groups)){                                         \
                                           {.handle = handle, .alpha = alpha, .beta = beta, __VA_ARGS__}, \
                                           transa,                                                        \
                                           transb,                                                        \
                                           m,                                                             \
                                           n,                                                             \
                                           k,                                                             \
                                           lda,                                                           \
                                           ldb,                                                           \
                                           ldc,                                                           \
                                           sizes}))

cublasStatus_t INDEXED(cublasGemmGroupedBatchedEx)(GROUP_PARAMETERS, const void *alpha, const void *const a[],
                                                   cudaDataType a_type, const Int lda[],
                                                   const void *const b[], cudaDataType b_type,
                                                   const Int ldb[], const void *beta, void *const c[],
                                                   cudaDataType c_type, const Int ldc[], Int count,
                                                   const Int sizes[], cublasComputeType_t compute) {
    return SERVE_GROUPS(.a = {a, a_type}, .b = {b, b_type}, .c = {c, c_type}, .compute = compute);
}

// ---- With their types in their names ----

#define Real float
#define TYPE CUDA_R_32F
#define TYPED(name) INDEXED(cublasS##name)
#define TYPED_INDEX(name) INDEXED(cublasIs##name)
#define GEMM TYPED(gemm_v2)
#include "host/blas/typed.inc"

#define Real double
#define TYPE CUDA_R_64F
#define TYPED(name) INDEXED(cublasD##name)
#define TYPED_INDEX(name) INDEXED(cublasId##name)
#define GEMM TYPED(gemm_v2)
#include "host/blas/typed.inc"

#define Real uint16_t
#define TYPE CUDA_R_16F
#define TYPED(name) INDEXED(cublasH##name)
#define GEMM TYPED(gemm)
#include "host/blas/typed.inc"

#undef Int
#undef INDEX_TYPE
#undef INDEXED
