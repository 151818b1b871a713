// The routines for one type and one width of integer; see exports.c. It takes Real, TYPE, TYPED and GEMM, and
// TYPED_INDEX for a type that has more than products.

#define ARRAY(address, step) \
    { address, TYPE, step }
#define STRIDED(address, step, stride) \
    { address, TYPE, step, stride }
#define LISTED(address, step) \
    { address, TYPE, step, 0, true }
// cuBLAS also takes a type as the compute type of that type.
#define SERVE_TYPED(routine, ...) \
    SERVE(routine, .scalars = TYPE, .execution = TYPE, .compute = (cublasComputeType_t)TYPE, __VA_ARGS__)

WG_EXPORT cublasStatus_t GEMM(PRODUCT_PARAMETERS, const Real *alpha, const Real *a, Int lda, const Real *b,
                              Int ldb, const Real *beta, Real *c, Int ldc) {
    return SERVE_TYPED(wg_gemm, PRODUCT, .a = ARRAY(a, lda), .b = ARRAY(b, ldb), .c = ARRAY(c, ldc));
}

WG_EXPORT cublasStatus_t TYPED(gemmBatched)(PRODUCT_PARAMETERS, const Real *alpha, const Real *const a[],
                                            Int lda, const Real *const b[], Int ldb, const Real *beta,
                                            Real *const c[], Int ldc, Int batch) {
    return SERVE_TYPED(wg_gemm, PRODUCT, BATCH, .a = LISTED(a, lda), .b = LISTED(b, ldb),
                       .c = LISTED(c, ldc));
}

WG_EXPORT cublasStatus_t TYPED(gemmStridedBatched)(PRODUCT_PARAMETERS, const Real *alpha, const Real *a,
                                                   Int lda, long long a_stride, const Real *b, Int ldb,
                                                   long long b_stride, const Real *beta, Real *c, Int ldc,
                                                   long long c_stride, Int batch) {
    return SERVE_TYPED(wg_gemm, PRODUCT, BATCH, .a = STRIDED(a, lda, a_stride),
                       .b = STRIDED(b, ldb, b_stride), .c = STRIDED(c, ldc, c_stride));
}

#ifdef TYPED_INDEX

cublasStatus_t TYPED(gemmGroupedBatched)(GROUP_PARAMETERS, const Real alpha[], const Real *const a[],
                                         const Int lda[], const Real *const b[], const Int ldb[],
                                         const Real beta[], Real *const c[], const Int ldc[], Int count,
                                         const Int sizes[]) {
    return SERVE_GROUPS(.a = {a, TYPE}, .b = {b, TYPE}, .c = {c, TYPE}, .compute = (cublasComputeType_t)TYPE);
}

// ---- Vectors ----

cublasStatus_t TYPED(nrm2_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, Real *result) {
    return SERVE_TYPED(wg_nrm2, .n = n, .x = ARRAY(x, incx), .result = result);
}

cublasStatus_t TYPED(asum_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, Real *result) {
    return SERVE_TYPED(wg_asum, .n = n, .x = ARRAY(x, incx), .result = result);
}

cublasStatus_t TYPED_INDEX(amax_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, Int *result) {
    return SERVE(wg_iamax, .n = n, .x = ARRAY(x, incx), .result = result, .scalars = INDEX_TYPE);
}

cublasStatus_t TYPED_INDEX(amin_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, Int *result) {
    return SERVE(wg_iamin, .n = n, .x = ARRAY(x, incx), .result = result, .scalars = INDEX_TYPE);
}

cublasStatus_t TYPED(dot_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, const Real *y, Int incy,
                             Real *result) {
    return SERVE_TYPED(wg_dot_product, .n = n, .x = ARRAY(x, incx), .y = ARRAY(y, incy), .result = result);
}

cublasStatus_t TYPED(scal_v2)(cublasHandle_t handle, Int n, const Real *alpha, Real *x, Int incx) {
    return SERVE_TYPED(wg_scal, .n = n, .alpha = alpha, .x = ARRAY(x, incx));
}

cublasStatus_t TYPED(axpy_v2)(cublasHandle_t handle, Int n, const Real *alpha, const Real *x, Int incx,
                              Real *y, Int incy) {
    return SERVE_TYPED(wg_axpy, .n = n, .alpha = alpha, .x = ARRAY(x, incx), .y = ARRAY(y, incy));
}

cublasStatus_t TYPED(copy_v2)(cublasHandle_t handle, Int n, const Real *x, Int incx, Real *y, Int incy) {
    return SERVE_TYPED(wg_copy, .n = n, .x = ARRAY(x, incx), .y = ARRAY(y, incy));
}

cublasStatus_t TYPED(swap_v2)(cublasHandle_t handle, Int n, Real *x, Int incx, Real *y, Int incy) {
    return SERVE_TYPED(wg_swap, .n = n, .x = ARRAY(x, incx), .y = ARRAY(y, incy));
}

cublasStatus_t TYPED(rot_v2)(cublasHandle_t handle, Int n, Real *x, Int incx, Real *y, Int incy,
                             const Real *cosine, const Real *sine) {
    return SERVE_TYPED(wg_rot, .n = n, .x = ARRAY(x, incx), .y = ARRAY(y, incy), .alpha = cosine,
                       .beta = sine);
}

// ---- A matrix and a vector ----

cublasStatus_t TYPED(gemv_v2)(cublasHandle_t handle, cublasOperation_t trans, Int m, Int n, const Real *alpha,
                              const Real *a, Int lda, const Real *x, Int incx, const Real *beta, Real *y,
                              Int incy) {
    return SERVE_TYPED(wg_gemv, .transa = trans, .m = m, .n = n, .alpha = alpha, .beta = beta,
                       .a = ARRAY(a, lda), .x = ARRAY(x, incx), .y = ARRAY(y, incy));
}

cublasStatus_t TYPED(gemvBatched)(cublasHandle_t handle, cublasOperation_t trans, Int m, Int n,
                                  const Real *alpha, const Real *const a[], Int lda, const Real *const x[],
                                  Int incx, const Real *beta, Real *const y[], Int incy, Int batch) {
    return SERVE_TYPED(wg_gemv, BATCH, .transa = trans, .m = m, .n = n, .alpha = alpha, .beta = beta,
                       .a = LISTED(a, lda), .x = LISTED(x, incx), .y = LISTED(y, incy));
}

cublasStatus_t TYPED(gemvStridedBatched)(cublasHandle_t handle, cublasOperation_t trans, Int m, Int n,
                                         const Real *alpha, const Real *a, Int lda, long long a_stride,
                                         const Real *x, Int incx, long long x_stride, const Real *beta,
                                         Real *y, Int incy, long long y_stride, Int batch) {
    return SERVE_TYPED(wg_gemv, BATCH, .transa = trans, .m = m, .n = n, .alpha = alpha, .beta = beta,
                       .a = STRIDED(a, lda, a_stride), .x = STRIDED(x, incx, x_stride),
                       .y = STRIDED(y, incy, y_stride));
}

cublasStatus_t TYPED(ger_v2)(cublasHandle_t handle, Int m, Int n, const Real *alpha, const Real *x, Int incx,
                             const Real *y, Int incy, Real *a, Int lda) {
    return SERVE_TYPED(wg_ger, .m = m, .n = n, .alpha = alpha, .x = ARRAY(x, incx), .y = ARRAY(y, incy),
                       .a = ARRAY(a, lda));
}

cublasStatus_t TYPED(symv_v2)(cublasHandle_t handle, cublasFillMode_t uplo, Int n, const Real *alpha,
                              const Real *a, Int lda, const Real *x, Int incx, const Real *beta, Real *y,
                              Int incy) {
    return SERVE_TYPED(wg_symv, .uplo = uplo, .n = n, .alpha = alpha, .beta = beta, .a = ARRAY(a, lda),
                       .x = ARRAY(x, incx), .y = ARRAY(y, incy));
}

cublasStatus_t TYPED(syr_v2)(cublasHandle_t handle, cublasFillMode_t uplo, Int n, const Real *alpha,
                             const Real *x, Int incx, Real *a, Int lda) {
    return SERVE_TYPED(wg_syr, .uplo = uplo, .n = n, .alpha = alpha, .x = ARRAY(x, incx), .a = ARRAY(a, lda));
}

#define TRIANGLE_PARAMETERS cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag
#define TRIANGLE .uplo = uplo, .transa = trans, .diag = diag

cublasStatus_t TYPED(trmv_v2)(cublasHandle_t handle, TRIANGLE_PARAMETERS, Int n, const Real *a, Int lda,
                              Real *x, Int incx) {
    return SERVE_TYPED(wg_trmv, TRIANGLE, .n = n, .a = ARRAY(a, lda), .x = ARRAY(x, incx));
}

cublasStatus_t TYPED(trsv_v2)(cublasHandle_t handle, TRIANGLE_PARAMETERS, Int n, const Real *a, Int lda,
                              Real *x, Int incx) {
    return SERVE_TYPED(wg_trsv, TRIANGLE, .n = n, .a = ARRAY(a, lda), .x = ARRAY(x, incx));
}

// ---- Matrices ----

cublasStatus_t TYPED(geam)(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, Int m,
                           Int n, const Real *alpha, const Real *a, Int lda, const Real *beta, const Real *b,
                           Int ldb, Real *c, Int ldc) {
    return SERVE_TYPED(wg_geam, .transa = transa, .transb = transb, .m = m, .n = n, .alpha = alpha,
                       .beta = beta, .a = ARRAY(a, lda), .b = ARRAY(b, ldb), .c = ARRAY(c, ldc));
}

cublasStatus_t TYPED(dgmm)(cublasHandle_t handle, cublasSideMode_t side, Int m, Int n, const Real *a, Int lda,
                           const Real *x, Int incx, Real *c, Int ldc) {
    return SERVE_TYPED(wg_dgmm, .side = side, .m = m, .n = n, .a = ARRAY(a, lda), .x = ARRAY(x, incx),
                       .c = ARRAY(c, ldc));
}

cublasStatus_t TYPED(symm_v2)(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo, Int m,
                              Int n, const Real *alpha, const Real *a, Int lda, const Real *b, Int ldb,
                              const Real *beta, Real *c, Int ldc) {
    return SERVE_TYPED(wg_symm, .side = side, .uplo = uplo, .m = m, .n = n, .alpha = alpha, .beta = beta,
                       .a = ARRAY(a, lda), .b = ARRAY(b, ldb), .c = ARRAY(c, ldc));
}

cublasStatus_t TYPED(syrk_v2)(cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, Int n,
                              Int k, const Real *alpha, const Real *a, Int lda, const Real *beta, Real *c,
                              Int ldc) {
    return SERVE_TYPED(wg_syrk, .uplo = uplo, .transa = trans, .n = n, .k = k, .alpha = alpha, .beta = beta,
                       .a = ARRAY(a, lda), .c = ARRAY(c, ldc));
}

cublasStatus_t TYPED(trmm_v2)(cublasHandle_t handle, cublasSideMode_t side, TRIANGLE_PARAMETERS, Int m, Int n,
                              const Real *alpha, const Real *a, Int lda, const Real *b, Int ldb, Real *c,
                              Int ldc) {
    return SERVE_TYPED(wg_trmm, TRIANGLE, .side = side, .m = m, .n = n, .alpha = alpha, .a = ARRAY(a, lda),
                       .b = ARRAY(b, ldb), .c = ARRAY(c, ldc));
}

cublasStatus_t TYPED(trsm_v2)(cublasHandle_t handle, cublasSideMode_t side, TRIANGLE_PARAMETERS, Int m, Int n,
                              const Real *alpha, const Real *a, Int lda, Real *b, Int ldb) {
    return SERVE_TYPED(wg_trsm, TRIANGLE, .side = side, .m = m, .n = n, .alpha = alpha, .a = ARRAY(a, lda),
                       .b = ARRAY(b, ldb));
}

cublasStatus_t TYPED(trsmBatched)(cublasHandle_t handle, cublasSideMode_t side, TRIANGLE_PARAMETERS, Int m,
                                  Int n, const Real *alpha, const Real *const a[], Int lda, Real *const b[],
                                  Int ldb, Int batch) {
    return SERVE_TYPED(wg_trsm, TRIANGLE, BATCH, .side = side, .m = m, .n = n, .alpha = alpha,
                       .a = LISTED(a, lda), .b = LISTED(b, ldb));
}

#endif

#undef Real
#undef TYPE
#undef TYPED
#undef TYPED_INDEX
#undef GEMM
