#include "host/blas/routines.h"

#include "base/bits.h"

#define SUCCESS CUBLAS_STATUS_SUCCESS

// ---- Operands ----

static WgMatrix matrix(const char *name, WgBlasArray array, int64_t rows, int64_t columns) {
    return (WgMatrix){name,         (char *)array.address,       array.type, rows, columns, 1, array.step,
                      array.stride, .is_listed = array.is_listed};
}

// op(array), which has these rows and columns.
static WgMatrix operated(const char *name, WgBlasArray array, cublasOperation_t operation, int64_t rows,
                         int64_t columns) {
    return operation == CUBLAS_OP_N ? matrix(name, array, rows, columns)
                                    : wg_transposed(matrix(name, array, columns, rows));
}

// With a negative increment, the first element is the last in memory.
static WgMatrix vector(const char *name, WgBlasArray array, int64_t length) {
    WgMatrix column = matrix(name, array, WG_MAX(length, 0), 1);
    column.row_step = array.step;
    column.column_step = 0;
    if (array.step < 0 && length > 0 && array.is_listed)
        column.skipped = (1 - length) * array.step;
    else if (array.step < 0 && length > 0)
        column.address = wg_element_address(&column, 1 - length, 0);
    return column;
}

static WgMatrix half_stored(const char *name, WgBlasArray array, cublasFillMode_t uplo, int64_t order) {
    WgMatrix square = matrix(name, array, order, order);
    square.part = uplo == CUBLAS_FILL_MODE_LOWER ? WG_LOWER_TRIANGLE : WG_UPPER_TRIANGLE;
    return square;
}

static WgMatrix symmetric(const WgBlasArguments *x, int64_t order) {
    WgMatrix square = half_stored("A", x->a, x->uplo, order);
    square.is_symmetric = true;
    return square;
}

// op(A)
static WgMatrix triangular(const WgBlasArguments *x, int64_t order) {
    WgMatrix square = half_stored("A", x->a, x->uplo, order);
    square.has_unit_diagonal = x->diag == CUBLAS_DIAG_UNIT;
    return x->transa == CUBLAS_OP_N ? square : wg_transposed(square);
}

// The order of the square matrix that stands on the given side.
static int64_t side_order(const WgBlasArguments *x) {
    return x->side == CUBLAS_SIDE_LEFT ? x->m : x->n;
}

// ---- Checks ----

static cublasStatus_t check_leading(const char *name, WgBlasArray array, int64_t rows) {
    return wg_check_least(name, array.step, WG_MAX(rows, 1));
}

static cublasStatus_t check_increment(const char *name, WgBlasArray array) {
    return array.step ? SUCCESS : wg_blas_because(CUBLAS_STATUS_INVALID_VALUE, "%s is 0", name);
}

// A routine that lacks one of these leaves it zero, which is valid.
static cublasStatus_t check_options(const WgBlasArguments *x) {
    return wg_check_choice("transa", x->transa, CUBLAS_OP_C) ?: wg_check_choice("transb", x->transb, CUBLAS_OP_C)
        ?: wg_check_choice("side", x->side, CUBLAS_SIDE_RIGHT) ?: wg_check_choice("uplo", x->uplo, CUBLAS_FILL_MODE_UPPER)
        ?: wg_check_choice("diag", x->diag, CUBLAS_DIAG_UNIT) ?: wg_check_least("m", x->m, 0)
        ?: wg_check_least("n", x->n, 0) ?: wg_check_least("k", x->k, 0) ?: wg_check_least("batchCount", x->batch, 0);
}

// Some routines leave this to the launch of their kernel.
static cublasStatus_t check_late_batch(const WgBlasArguments *x) {
    return x->batch < 0 ? wg_blas_because(CUBLAS_STATUS_EXECUTION_FAILED, "batchCount is negative") : SUCCESS;
}

// Vectors of 16-bit floats are worked on as floats. So is their alpha, but not their result.
static cublasStatus_t check_vector_types(const WgBlasArguments *x, bool has_y) {
    cudaDataType type = x->x.type, wide = type == CUDA_R_16F || type == CUDA_R_16BF ? CUDA_R_32F : type;
    wg_refuse_unserved_type(type);
    if ((wide == CUDA_R_32F || wide == CUDA_R_64F) && x->execution == wide &&
        x->scalars == (x->result ? type : wide) && (!has_y || x->y.type == type))
        return SUCCESS;
    return wg_blas_because(CUBLAS_STATUS_NOT_SUPPORTED, "cuBLAS has no such routine for these types");
}

// ---- Submitting ----

enum { NO_FACTOR = 0, ALPHA = 1, BETA = 2 };

static bool scalars_are_on_device(const WgBlasArguments *x) {
    return x->handle->pointer_mode == CUBLAS_POINTER_MODE_DEVICE;
}

// Reads the `given` factors into the task. With no element of the result to compute, nothing happens.
static cublasStatus_t submit(const WgBlasArguments *x, unsigned given, WgBlasTask task) {
    const WgMatrix *result = task.d.name ? &task.d : &task.b;
    task.batch = x->is_batched ? x->batch : 1;
    task.in_doubles = x->scalars == CUDA_R_64F || x->scalars == CUDA_R_32I;
    if (!result->rows || !result->columns || !task.batch)
        return SUCCESS;
    return (given & ALPHA ? wg_read_factor("alpha", x->alpha, x->scalars, scalars_are_on_device(x), &task.alpha) : SUCCESS)
        ?: (given & BETA ? wg_read_factor("beta", x->beta, x->scalars, scalars_are_on_device(x), &task.beta) : SUCCESS)
        ?: wg_task_submit(x->handle->stream, &task);
}

// A factor that is not given is 1 for alpha, and `beta` for beta.
static cublasStatus_t submit_product(const WgBlasArguments *x, unsigned given, WgMatrix a, WgMatrix b,
                                     double beta, WgMatrix c) {
    return submit(
        x, given,
        (WgBlasTask){WG_TASK_PRODUCT, .alpha.value = 1, .beta.value = beta, .a = a, .b = b, .c = c, .d = c});
}

// ---- Vectors ----

static cublasStatus_t reduce(const WgBlasArguments *x, WgBlasTaskKind kind) {
    bool is_dot = kind == WG_TASK_DOT;
    WgBlasTask task = {kind, .a = vector("x", x->x, is_dot || x->x.step > 0 ? x->n : 0),
                       .b = vector("y", x->y, is_dot ? x->n : 0),
                       .d = {"result", x->result, x->scalars, 1, 1, .is_on_host = !scalars_are_on_device(x)}};
    return wg_check_given("result", x->result) ?: submit(x, NO_FACTOR, task);
}

cublasStatus_t wg_nrm2(const WgBlasArguments *x) {
    return check_vector_types(x, false) ?: reduce(x, WG_TASK_NORM);
}

cublasStatus_t wg_asum(const WgBlasArguments *x) {
    return reduce(x, WG_TASK_SUM_OF_MAGNITUDES);
}

cublasStatus_t wg_iamax(const WgBlasArguments *x) {
    return reduce(x, WG_TASK_INDEX_OF_LARGEST);
}

cublasStatus_t wg_iamin(const WgBlasArguments *x) {
    return reduce(x, WG_TASK_INDEX_OF_SMALLEST);
}

cublasStatus_t wg_dot_product(const WgBlasArguments *x) {
    return check_vector_types(x, true) ?: reduce(x, WG_TASK_DOT);
}

cublasStatus_t wg_scal(const WgBlasArguments *x) {
    WgMatrix scaled = vector("x", x->x, x->x.step > 0 ? x->n : 0);
    return check_vector_types(x, false)
               ?: submit(x, ALPHA, (WgBlasTask){WG_TASK_SCALE, .a = scaled, .d = scaled});
}

cublasStatus_t wg_axpy(const WgBlasArguments *x) {
    WgMatrix y = vector("y", x->y, x->n);
    return check_vector_types(x, true)
               ?: submit(x, ALPHA,
                         (WgBlasTask){WG_TASK_SUM, .beta.value = 1, .a = vector("x", x->x, x->n), .c = y,
                                      .d = y});
}

static cublasStatus_t submit_pair(const WgBlasArguments *x, unsigned given, WgBlasTaskKind kind) {
    return submit(x, given, (WgBlasTask){kind, .a = vector("x", x->x, x->n), .b = vector("y", x->y, x->n)});
}

cublasStatus_t wg_copy(const WgBlasArguments *x) {
    return submit_pair(x, NO_FACTOR, WG_TASK_COPY);
}

cublasStatus_t wg_swap(const WgBlasArguments *x) {
    return submit_pair(x, NO_FACTOR, WG_TASK_SWAP);
}

cublasStatus_t wg_rot(const WgBlasArguments *x) {
    return submit_pair(x, ALPHA | BETA, WG_TASK_ROTATE);
}

// ---- A matrix and a vector ----

// cuBLAS checks less here than its manual says.
cublasStatus_t wg_gemv(const WgBlasArguments *x) {
    if (x->m <= 0 || x->n <= 0)
        return SUCCESS;
    int64_t rows = x->transa == CUBLAS_OP_N ? x->m : x->n, columns = x->m + x->n - rows;
    return check_leading("lda", x->a, x->m) ?: check_late_batch(x)
        ?: submit_product(x, ALPHA | BETA, operated("A", x->a, x->transa, rows, columns), vector("x", x->x, columns), 0,
                          vector("y", x->y, rows));
}

cublasStatus_t wg_ger(const WgBlasArguments *x) {
    return check_options(x) ?: check_increment("incx", x->x) ?: check_increment("incy", x->y) ?: check_leading("lda", x->a, x->m)
        ?: submit_product(x, ALPHA, vector("x", x->x, x->m), wg_transposed(vector("y", x->y, x->n)), 1,
                          matrix("A", x->a, x->m, x->n));
}

cublasStatus_t wg_symv(const WgBlasArguments *x) {
    return check_options(x) ?: check_increment("incx", x->x) ?: check_increment("incy", x->y)
        ?: wg_check_least("lda", x->a.step, x->n)
        ?: submit_product(x, ALPHA | BETA, symmetric(x, x->n), vector("x", x->x, x->n), 0, vector("y", x->y, x->n));
}

static cublasStatus_t check_square_and_vector(const WgBlasArguments *x) {
    return check_options(x) ?: check_increment("incx", x->x) ?: check_leading("lda", x->a, x->n);
}

cublasStatus_t wg_syr(const WgBlasArguments *x) {
    WgMatrix column = vector("x", x->x, x->n);
    return check_square_and_vector(x)
               ?: submit_product(x, ALPHA, column, wg_transposed(column), 1,
                                 half_stored("A", x->a, x->uplo, x->n));
}

cublasStatus_t wg_trmv(const WgBlasArguments *x) {
    WgMatrix column = vector("x", x->x, x->n);
    return check_square_and_vector(x) ?: submit_product(x, NO_FACTOR, triangular(x, x->n), column, 0, column);
}

cublasStatus_t wg_trsv(const WgBlasArguments *x) {
    return check_square_and_vector(x)
               ?: submit(x, NO_FACTOR,
                         (WgBlasTask){WG_TASK_SOLVE, .alpha.value = 1, .a = triangular(x, x->n),
                                      .d = vector("x", x->x, x->n)});
}

// ---- Matrices ----

static cublasStatus_t check_algorithm(cublasGemmAlgo_t algorithm) {
    if ((algorithm >= CUBLAS_GEMM_DEFAULT && algorithm <= CUBLAS_GEMM_ALGO23) ||
        (algorithm >= CUBLAS_GEMM_DEFAULT_TENSOR_OP && algorithm <= CUBLAS_GEMM_ALGO15_TENSOR_OP) ||
        algorithm == CUBLAS_GEMM_AUTOTUNE)
        return SUCCESS;
    return wg_blas_because(CUBLAS_STATUS_INVALID_VALUE, "algo cannot be %d", algorithm);
}

static bool is_in_words(WgBlasArray array) {
    return array.step % 4 == 0 && (array.is_listed || (uintptr_t)array.address % 4 == 0);
}

static cublasStatus_t check_integer_layout(const WgBlasArguments *x) {
    if (!is_in_words(x->a) || !is_in_words(x->b))
        return wg_blas_because(CUBLAS_STATUS_NOT_SUPPORTED,
                               "with 8-bit integers, A, B, lda and ldb must be multiples of 4");
    if (x->transa != CUBLAS_OP_N && x->transb != CUBLAS_OP_N && (x->m | x->n | x->k | x->c.step) % 4)
        return wg_blas_because(
            CUBLAS_STATUS_NOT_SUPPORTED,
            "with two transposed matrices of 8-bit integers, m, n, k and ldc must be multiples of 4");
    return SUCCESS;
}

cublasStatus_t wg_check_gemm(const WgBlasArguments *x) {
    return check_options(x) ?: check_leading("lda", x->a, x->transa == CUBLAS_OP_N ? x->m : x->k)
        ?: check_leading("ldb", x->b, x->transb == CUBLAS_OP_N ? x->k : x->n) ?: check_leading("ldc", x->c, x->m)
        ?: check_algorithm(x->algorithm);
}

cublasStatus_t wg_gemm(const WgBlasArguments *given) {
    WgBlasArguments own = *given, *x = &own;
    return wg_check_gemm(x) ?: wg_check_product_types(x->a.type, x->c.type, x->compute, &x->scalars)
        ?: (x->a.type != x->b.type ? wg_blas_because(CUBLAS_STATUS_NOT_SUPPORTED, "A and B have different types") : SUCCESS)
        ?: (x->scalars == CUDA_R_32I ? check_integer_layout(x) : SUCCESS)
        ?: submit_product(x, ALPHA | BETA, operated("A", x->a, x->transa, x->m, x->k), operated("B", x->b, x->transb, x->k, x->n), 0,
                          matrix("C", x->c, x->m, x->n));
}

cublasStatus_t wg_gemm_batched_ex(const WgBlasArguments *x) {
    return check_late_batch(x) ?: wg_gemm(x);
}

static cublasStatus_t check_in_place(const char *name, WgBlasArray term, cublasOperation_t operation,
                                     WgBlasArray sum) {
    if (term.address != sum.address || (operation == CUBLAS_OP_N && term.step == sum.step))
        return SUCCESS;
    return wg_blas_because(CUBLAS_STATUS_INVALID_VALUE,
                           "C is %s, so that must have C's leading dimension and not be transposed", name);
}

cublasStatus_t wg_geam(const WgBlasArguments *x) {
    WgBlasTask task = {WG_TASK_SUM, .a = operated("A", x->a, x->transa, x->m, x->n),
                       .c = operated("B", x->b, x->transb, x->m, x->n), .d = matrix("C", x->c, x->m, x->n)};
    return check_options(x) ?: check_leading("lda", x->a, x->transa == CUBLAS_OP_N ? x->m : x->n)
        ?: check_leading("ldb", x->b, x->transb == CUBLAS_OP_N ? x->m : x->n) ?: check_leading("ldc", x->c, x->m)
        ?: check_in_place("A", x->a, x->transa, x->c) ?: check_in_place("B", x->b, x->transb, x->c) ?: submit(x, ALPHA | BETA, task);
}

cublasStatus_t wg_dgmm(const WgBlasArguments *x) {
    WgMatrix diagonal = vector("x", x->x, side_order(x));
    WgBlasTask task = {WG_TASK_SCALE,
                       .alpha.on_device = x->side == CUBLAS_SIDE_LEFT ? diagonal : wg_transposed(diagonal),
                       .a = matrix("A", x->a, x->m, x->n), .d = matrix("C", x->c, x->m, x->n)};
    return check_options(x) ?: check_leading("lda", x->a, x->m) ?: check_leading("ldc", x->c, x->m) ?: submit(x, NO_FACTOR, task);
}

static cublasStatus_t check_sided(const WgBlasArguments *x) {
    return check_options(x) ?: check_leading("lda", x->a, side_order(x)) ?: check_leading("ldb", x->b, x->m);
}

// C from B and a square matrix on the given side of it.
static cublasStatus_t submit_sided(const WgBlasArguments *x, unsigned given, WgMatrix square) {
    WgMatrix b = matrix("B", x->b, x->m, x->n);
    bool is_left = x->side == CUBLAS_SIDE_LEFT;
    return check_sided(x) ?: check_leading("ldc", x->c, x->m)
        ?: submit_product(x, given, is_left ? square : b, is_left ? b : square, 0, matrix("C", x->c, x->m, x->n));
}

cublasStatus_t wg_symm(const WgBlasArguments *x) {
    return submit_sided(x, ALPHA | BETA, symmetric(x, side_order(x)));
}

cublasStatus_t wg_trmm(const WgBlasArguments *x) {
    return submit_sided(x, ALPHA, triangular(x, side_order(x)));
}

cublasStatus_t wg_syrk(const WgBlasArguments *x) {
    WgMatrix a = operated("A", x->a, x->transa, x->n, x->k);
    return check_options(x) ?: check_leading("lda", x->a, x->transa == CUBLAS_OP_N ? x->n : x->k) ?: check_leading("ldc", x->c, x->n)
        ?: submit_product(x, ALPHA | BETA, a, wg_transposed(a), 0, half_stored("C", x->c, x->uplo, x->n));
}

// X A = B is A' X' = B'.
cublasStatus_t wg_trsm(const WgBlasArguments *x) {
    WgMatrix a = triangular(x, side_order(x)), b = matrix("B", x->b, x->m, x->n);
    bool is_left = x->side == CUBLAS_SIDE_LEFT;
    return check_sided(x)
               ?: submit(x, ALPHA,
                         (WgBlasTask){WG_TASK_SOLVE, .a = is_left ? a : wg_transposed(a),
                                      .d = is_left ? b : wg_transposed(b)});
}

// ---- Between the host and the device ----

cublasStatus_t wg_transfer_matrix(WgBlasTransfer x) {
    if (x.rows < 0 || x.columns < 0 || x.element_bytes <= 0 || x.from_step <= 0 || x.to_step <= 0)
        return CUBLAS_STATUS_INVALID_VALUE;
    if (!x.rows || !x.columns)
        return SUCCESS;
    if (x.from_step < x.rows || x.to_step < x.rows)
        return CUBLAS_STATUS_MAPPING_ERROR;
    size_t size = (size_t)x.element_bytes, to_pitch = x.to_step * size, from_pitch = x.from_step * size;
    size_t width = x.rows * size, height = (size_t)x.columns;
    if (x.from_step == x.rows && x.to_step == x.rows)
        to_pitch = from_pitch = width *= height, height = 1;
    cudaError_t code =
        x.stream
            ? cudaMemcpy2DAsync(x.to, to_pitch, x.from, from_pitch, width, height, x.direction, *x.stream)
            : cudaMemcpy2D(x.to, to_pitch, x.from, from_pitch, width, height, x.direction);
    return code ? CUBLAS_STATUS_MAPPING_ERROR : SUCCESS;
}

// A matrix of one row.
cublasStatus_t wg_transfer_vector(WgBlasTransfer x) {
    x.rows = 1;
    return x.columns < 0 ? CUBLAS_STATUS_MAPPING_ERROR : wg_transfer_matrix(x);
}
