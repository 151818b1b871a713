// cublasLtMatmul, and the search for its algorithm, of which there is one. What is refused, and with which
// status, is as on an H100.
#include "base/bits.h"
#include "host/blas/call.h"
#include "host/blas/descriptors.h"

#include <limits.h>
#include <string.h>

#define SUCCESS CUBLAS_STATUS_SUCCESS
#define INVALID(...) wg_blas_because(CUBLAS_STATUS_INVALID_VALUE, __VA_ARGS__)
#define UNSUPPORTED(...) wg_blas_because(CUBLAS_STATUS_NOT_SUPPORTED, __VA_ARGS__)

typedef struct Problem {
    WgLtMatmul matmul;
    WgLtLayout a, b, c, d;
} Problem;

static WgMatrix matrix(const char *name, const void *address, const WgLtLayout *layout, int32_t operation) {
    bool by_rows = layout->order == CUBLASLT_ORDER_ROW;
    WgMatrix stored = {name,
                       (char *)address,
                       layout->type,
                       (int64_t)layout->rows,
                       (int64_t)layout->columns,
                       by_rows ? layout->leading : 1,
                       by_rows ? 1 : layout->leading,
                       layout->batch_stride,
                       .is_listed = layout->batch_mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY};
    return operation == CUBLAS_OP_N ? stored : wg_transposed(stored);
}

static bool has_mask(const WgLtMatmul *matmul) {
    return matmul->epilogue & (WG_RELU | WG_RELU_GRADIENT);
}

static bool has_alpha_vector(const WgLtMatmul *matmul) {
    return matmul->pointer_mode == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST;
}

// Sums of 8-bit integers may be scaled by floats, and go back to 8 bits.
static bool is_requantized(const Problem *x) {
    return x->a.type == CUDA_R_8I && x->d.type == CUDA_R_8I;
}

static cudaDataType bias_type(const Problem *x) {
    return is_requantized(x) ? CUDA_R_32F : x->d.type;
}

// ---- What the descriptors alone decide ----

static cublasStatus_t check_layout(const char *name, const WgLtLayout *layout, const WgLtLayout *result) {
    wg_refuse_unserved_type(layout->type);
    if (layout->order >= CUBLASLT_ORDER_COL32 && layout->order <= CUBLASLT_ORDER_COL32_2R_4R4)
        wg_blas_refuse("a tiled order of elements");
    if ((layout->order != CUBLASLT_ORDER_COL && layout->order != CUBLASLT_ORDER_ROW) ||
        !wg_element_bytes(layout->type) || layout->batch_mode > CUBLASLT_BATCH_MODE_POINTER_ARRAY ||
        WG_MAX(layout->rows, layout->columns) > INT_MAX)
        return UNSUPPORTED("%s has an unknown order, type or batch mode, or is too large", name);
    int64_t line = (int64_t)(layout->order == CUBLASLT_ORDER_ROW ? layout->columns : layout->rows);
    if (layout->leading < line)
        return INVALID("the leading dimension of %s is %lld, and must be at least %lld", name,
                       (long long)layout->leading, (long long)line);
    return layout->batch == result->batch
               ? SUCCESS
               : INVALID("%s has a batch count of %d, and D of %d", name, layout->batch, result->batch);
}

static cublasStatus_t check_shapes(const Problem *x) {
    WgMatrix a = matrix("A", NULL, &x->a, x->matmul.transa), b = matrix("B", NULL, &x->b, x->matmul.transb);
    if (x->c.rows != x->d.rows || x->c.columns != x->d.columns || x->c.order != x->d.order ||
        x->c.type != x->d.type)
        return INVALID("C and D differ in size, order or type");
    if (a.columns != b.rows || a.rows != (int64_t)x->d.rows || b.columns != (int64_t)x->d.columns)
        return INVALID("op(A) is %lld by %lld, op(B) is %lld by %lld, and D is %lld by %lld",
                       (long long)a.rows, (long long)a.columns, (long long)b.rows, (long long)b.columns,
                       (long long)x->d.rows, (long long)x->d.columns);
    return SUCCESS;
}

static cublasStatus_t check_types(const Problem *x) {
    const WgLtMatmul *matmul = &x->matmul;
    cudaDataType scale;
    if (x->a.type != x->b.type)
        return INVALID("A and B have different types");
    cublasStatus_t status = wg_check_product_types(x->a.type, is_requantized(x) ? CUDA_R_32I : x->d.type,
                                                   matmul->compute, &scale);
    if ((!status || (is_requantized(x) && scale == CUDA_R_32F)) &&
        (cudaDataType)matmul->scale_type != (is_requantized(x) ? CUDA_R_32F : scale))
        return INVALID("the scale type does not suit the compute type");
    if (status)
        return status;
    for (size_t i = 0; i < WG_LT_SCALES; i++)
        if (matmul->scales[i] || matmul->maxima[i % WG_COUNT(matmul->maxima)])
            return INVALID("scales and maxima are only for floats of 8 bits or fewer");
    if (matmul->bias_type != -1 && (cudaDataType)matmul->bias_type != bias_type(x))
        return INVALID("the bias must have D's type");
    if (matmul->auxiliary_type != -1 && (uint32_t)matmul->auxiliary_type != x->d.type)
        return INVALID("the auxiliary matrix must have D's type");
    return SUCCESS;
}

static cublasStatus_t check_modes(const Problem *x) {
    const WgLtMatmul *matmul = &x->matmul;
    if (matmul->fill != CUBLAS_FILL_MODE_FULL)
        return INVALID("the fill mode must be CUBLAS_FILL_MODE_FULL");
    if (matmul->transc != CUBLAS_OP_N)
        return UNSUPPORTED("C cannot be transposed");
    if (is_requantized(x) && (matmul->transa == CUBLAS_OP_N || matmul->transb != CUBLAS_OP_N))
        return UNSUPPORTED("for a result of 8-bit integers, A must be transposed and B must not");
    if (matmul->pointer_mode > CUBLASLT_POINTER_MODE_DEVICE &&
        !(has_alpha_vector(matmul) && is_requantized(x)))
        return UNSUPPORTED(
            "alpha can be a vector only for a result of 8-bit integers, with beta on the host");
    return SUCCESS;
}

static bool is_epilogue(uint32_t epilogue) {
    uint32_t activation = epilogue & ~(WG_BIAS | WG_AUXILIARY), gradient = epilogue & ~WG_BIAS_GRADIENT_OF_D;
    return epilogue == CUBLASLT_EPILOGUE_DEFAULT || epilogue == WG_BIAS || activation == WG_RELU ||
           activation == WG_GELU || gradient == CUBLASLT_EPILOGUE_DRELU ||
           gradient == CUBLASLT_EPILOGUE_DGELU || epilogue == WG_BIAS_GRADIENT_OF_A ||
           epilogue == WG_BIAS_GRADIENT_OF_B;
}

static cublasStatus_t check_epilogue(const Problem *x) {
    const WgLtMatmul *matmul = &x->matmul;
    uint32_t epilogue = matmul->epilogue;
    if (epilogue == CUBLASLT_EPILOGUE_DEFAULT)
        return SUCCESS;
    if (!is_epilogue(epilogue) || x->d.type == CUDA_R_32I ||
        (x->d.order == CUBLASLT_ORDER_ROW && epilogue != WG_RELU && epilogue != WG_GELU))
        return UNSUPPORTED("there is no epilogue %u for this type and order of D", epilogue);
    if ((epilogue == WG_BIAS_GRADIENT_OF_A && (matmul->transa != CUBLAS_OP_N || is_requantized(x))) ||
        (epilogue == WG_BIAS_GRADIENT_OF_B && (matmul->transb == CUBLAS_OP_N || is_requantized(x))))
        return UNSUPPORTED("the gradient of a bias needs an A that is not transposed, or a B that is");
    if (epilogue & (WG_GELU | WG_AUXILIARY) && is_requantized(x))
        wg_blas_refuse("GELU or an auxiliary matrix beside a result of 8-bit integers");
    if (!(epilogue & WG_AUXILIARY) || !matmul->auxiliary) // the search may come before it is set
        return SUCCESS;
    int64_t unit = has_mask(matmul) ? 128 : 16 / (int64_t)wg_element_bytes(x->d.type);
    if (matmul->auxiliary_leading % unit)
        return INVALID("the auxiliary leading dimension must be a multiple of %d", (int)unit);
    return wg_check_least("the auxiliary leading dimension", matmul->auxiliary_leading, (int64_t)x->d.rows);
}

// Without a layout, C has D's.
static cublasStatus_t read_problem(cublasLtMatmulDesc_t matmul, cublasLtMatrixLayout_t a,
                                   cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                                   cublasLtMatrixLayout_t d, Problem *x) {
    if (!matmul || !a || !b || !d)
        return INVALID("a descriptor is NULL");
    memcpy(&x->matmul, matmul, sizeof x->matmul);
    memcpy(&x->a, a, sizeof x->a);
    memcpy(&x->b, b, sizeof x->b);
    memcpy(&x->c, c ? c : d, sizeof x->c);
    memcpy(&x->d, d, sizeof x->d);
    return wg_check_choice("transa", x->matmul.transa, CUBLAS_OP_C) ?: wg_check_choice("transb", x->matmul.transb, CUBLAS_OP_C)
        ?: wg_check_choice("the pointer mode", x->matmul.pointer_mode, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST)
        ?: check_layout("A", &x->a, &x->d) ?: check_layout("B", &x->b, &x->d) ?: check_layout("C", &x->c, &x->d)
        ?: check_layout("D", &x->d, &x->d) ?: check_shapes(x) ?: check_types(x) ?: check_modes(x) ?: check_epilogue(x);
}

static cublasStatus_t describe_algorithm(cublasLtMatmulHeuristicResult_t *result, int *count) {
    *result = (cublasLtMatmulHeuristicResult_t){.wavesCount = 1};
    if (count)
        *count = 1;
    return SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int *count) {
    Problem problem = {0};
    if (count)
        *count = 0;
    return WG_BLAS_CALL(handle, wg_check_least("requestedAlgoCount", wanted, 1) ?: wg_check_given("preference", preference)
                                    ?: wg_check_given("heuristicResultsArray", results) ?: wg_check_given("returnAlgoCount", count)
                                    ?: read_problem(matmul, a, b, c, d, &problem) ?: describe_algorithm(results, count));
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul,
                                       cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                       cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                       const cublasLtMatmulAlgo_t *algorithm,
                                       cublasLtMatmulHeuristicResult_t *result) {
    Problem problem = {0};
    return WG_BLAS_CALL(handle, wg_check_given("algo", algorithm) ?: wg_check_given("result", result)
                                    ?: read_problem(matmul, a, b, c, d, &problem) ?: describe_algorithm(result, NULL));
}

// ---- The product ----

static cublasStatus_t read_factors(const WgLtMatmul *matmul, const void *alpha, const void *beta,
                                   WgBlasTask *task) {
    cublasLtPointerMode_t mode = matmul->pointer_mode;
    cublasStatus_t status =
        wg_read_factor("alpha", alpha, matmul->scale_type, mode != CUBLASLT_POINTER_MODE_HOST, &task->alpha);
    if (has_alpha_vector(matmul)) {
        task->alpha.on_device.rows = task->d.rows;
        task->alpha.on_device.row_step = 1;
        task->alpha.on_device.batch_step = matmul->alpha_stride;
    }
    return status
               ?: wg_read_factor("beta", beta, matmul->scale_type, mode == CUBLASLT_POINTER_MODE_DEVICE,
                                 &task->beta);
}

static cublasStatus_t check_pointers(const Problem *x, const WgBlasTask *task) {
    const WgLtMatmul *matmul = &x->matmul;
    bool has_bias = matmul->epilogue & (WG_BIAS | WG_BIAS_GRADIENT),
         has_auxiliary = matmul->epilogue & WG_AUXILIARY;
    if (has_bias != !!matmul->bias)
        return INVALID(has_bias ? "the epilogue needs a bias pointer"
                                : "a bias pointer is set, and the epilogue has no use for it");
    if (has_auxiliary && !matmul->auxiliary)
        return UNSUPPORTED("the epilogue needs an auxiliary pointer");
    if (task->c.address == task->d.address && x->c.leading != x->d.leading)
        return INVALID("C is D, and their leading dimensions differ");
    return wg_check_given("D", task->d.address)
               ?: task->beta.value != 0 ? wg_check_given("C", task->c.address)
                                        : SUCCESS;
}

static void describe_epilogue(const Problem *x, WgBlasTask *task) {
    const WgLtMatmul *matmul = &x->matmul;
    int64_t rows = task->d.rows, columns = task->d.columns;
    task->epilogue = matmul->epilogue;
    task->bias = (WgMatrix){"the bias",
                            matmul->bias,
                            bias_type(x),
                            matmul->epilogue == WG_BIAS_GRADIENT_OF_B ? columns : rows,
                            1,
                            1,
                            .batch_step = matmul->bias_stride};
    int64_t per_element = has_mask(matmul) ? CHAR_BIT : 1;
    task->auxiliary = (WgMatrix){"the auxiliary matrix",
                                 matmul->auxiliary,
                                 has_mask(matmul) ? CUDA_R_8U : x->d.type,
                                 (rows + per_element - 1) / per_element,
                                 columns,
                                 1,
                                 matmul->auxiliary_leading / per_element,
                                 .batch_step = matmul->auxiliary_stride / per_element};
}

static cublasStatus_t submit(const Problem *x, const void *alpha, const void *a, const void *b,
                             const void *beta, const void *c, void *d, cudaStream_t stream) {
    WgBlasTask task = {WG_TASK_PRODUCT,
                       .batch = x->d.batch,
                       .a = matrix("A", a, &x->a, x->matmul.transa),
                       .b = matrix("B", b, &x->b, x->matmul.transb),
                       .c = matrix("C", c, &x->c, CUBLAS_OP_N),
                       .d = matrix("D", d, &x->d, CUBLAS_OP_N),
                       .in_doubles = x->a.type == CUDA_R_64F || x->a.type == CUDA_R_8I};
    describe_epilogue(x, &task);
    bool is_empty = task.batch <= 0 || !task.d.rows || !task.d.columns;
    return read_factors(&x->matmul, alpha, beta, &task) ?: check_pointers(x, &task)
        ?: is_empty ? wg_blas_because(CUBLAS_STATUS_EXECUTION_FAILED, "D has no elements") : wg_task_submit(stream, &task);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul, const void *alpha,
                              const void *a, cublasLtMatrixLayout_t a_layout, const void *b,
                              cublasLtMatrixLayout_t b_layout, const void *beta, const void *c,
                              cublasLtMatrixLayout_t c_layout, void *d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace, size_t workspace_size,
                              cudaStream_t stream) {
    (void)algorithm, (void)workspace, (void)workspace_size;
    Problem problem = {0};
    return WG_BLAS_CALL(handle, read_problem(matmul, a_layout, b_layout, c_layout, d_layout, &problem)
                                    ?: submit(&problem, alpha, a, b, beta, c, d, stream));
}
