#include "host/blas/compute.h"

#include "base/bits.h"
#include "host/blas/tensor_cores.h"
#include "host/cuda/runtime.h"
#include "host/cuda/served.h"

#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// ---- Factors ----

// Makes a single number on the device a number from the host.
static bool open_factor(const WgFactor *factor, int64_t batch, WgFactor *opened) {
    *opened = *factor;
    const WgMatrix *matrix = &factor->on_device;
    if (!matrix->name)
        return true;
    if (!wg_matrix_open(matrix, batch, WG_RANGE_READ, &opened->on_device))
        return false;
    if (!matrix->row_step && !matrix->column_step) {
        wg_strip_load(&opened->on_device, (WgStrip){.count = 1}, &opened->value);
        opened->on_device.name = NULL;
    }
    return true;
}

// BLAS does not read what it multiplies by zero.
static bool is_zero(const WgFactor *factor) {
    return !factor->on_device.name && factor->value == 0;
}

static void multiply_by(const WgFactor *factor, WgStrip strip, double *values) {
    double factors[WG_STRIP_ROWS];
    if (factor->on_device.name)
        wg_strip_load(&factor->on_device, strip, factors);
    for (int64_t i = 0; i < strip.count; i++)
        values[i] *= factor->on_device.name ? factors[i] : factor->value;
}

static void add_multiple(const WgFactor *factor, const WgMatrix *matrix, WgStrip strip, double *sums) {
    double values[WG_STRIP_ROWS];
    if (is_zero(factor))
        return;
    wg_strip_load(matrix, strip, values);
    multiply_by(factor, strip, values);
    for (int64_t i = 0; i < strip.count; i++)
        sums[i] += values[i];
}

// ---- Operands as OpenBLAS takes them ----

typedef struct Dense {
    WgMatrix matrix; // by columns, or by rows if it is transposed
    bool is_transposed;
    void *owned;
} Dense;

static Dense allocate_dense(cudaDataType type, int64_t rows, int64_t columns) {
    char *bytes = calloc((size_t)WG_MAX(rows * columns, 1), wg_element_bytes(type));
    wg_need_memory(bytes);
    WgMatrix matrix = {
        .address = bytes, .type = type, .rows = rows, .columns = columns, .row_step = 1, .column_step = rows};
    return (Dense){.matrix = matrix, .owned = bytes};
}

static void convert(const WgMatrix *from, const WgMatrix *to) {
    double values[WG_STRIP_ROWS];
    for (WgStrip strip = {0}; wg_next_strip(from, &strip);) {
        wg_strip_load(from, strip, values);
        wg_strip_store(to, strip, values);
    }
}

static Dense copied(const WgMatrix *matrix, cudaDataType type) {
    Dense dense = allocate_dense(type, matrix->rows, matrix->columns);
    convert(matrix, &dense.matrix);
    return dense;
}

static bool is_dense(const WgMatrix *matrix, cudaDataType type) {
    return matrix->type == type && matrix->part == WG_WHOLE_MATRIX && matrix->row_step == 1 &&
           matrix->column_step >= matrix->rows && matrix->column_step <= INT_MAX &&
           (uintptr_t)matrix->address % wg_element_bytes(type) == 0;
}

static Dense as_dense(const WgMatrix *matrix, cudaDataType type, bool must_copy) {
    bool is_transposed = matrix->column_step == 1 && matrix->row_step != 1;
    WgMatrix stored = is_transposed ? wg_transposed(*matrix) : *matrix;
    Dense dense = is_dense(&stored, type) && !must_copy ? (Dense){.matrix = stored} : copied(&stored, type);
    if (is_transposed)
        dense.matrix = wg_transposed(dense.matrix);
    dense.is_transposed = is_transposed;
    return dense;
}

static int leading_dimension(const Dense *dense) {
    return (int)(dense->is_transposed ? dense->matrix.row_step : dense->matrix.column_step);
}

static int cblas_operation(const Dense *dense) {
    return dense->is_transposed ? WG_CBLAS_TRANSPOSED : WG_CBLAS_PLAIN;
}

// ---- Epilogues ----

// cuBLASLt's GELU is the approximation by tanh.
static const double gelu_scale = M_2_SQRTPI * M_SQRT1_2, gelu_cubic = 0.044715;

// (1 + tanh(y)) / 2, without its cancellation.
static double gelu_gate(double x) {
    return 1 / (1 + exp(-2 * gelu_scale * (x + gelu_cubic * x * x * x)));
}

static double gelu_slope(double x) {
    double gate = gelu_gate(x);
    return gate + x * gate * (1 - gate) * 2 * gelu_scale * (1 + 3 * gelu_cubic * x * x);
}

// ReLU's auxiliary matrix has a bit for each element.
static uint8_t *mask_of(const WgBlasTask *task, WgStrip strip) {
    return (uint8_t *)wg_element_address(&task->auxiliary, strip.row / CHAR_BIT, strip.column);
}

static void apply_relu(const WgBlasTask *task, WgStrip strip, double *values) {
    if (task->epilogue & WG_AUXILIARY) {
        uint8_t *mask = mask_of(task, strip);
        memset(mask, 0, (size_t)(strip.count + CHAR_BIT - 1) / CHAR_BIT);
        for (int64_t i = 0; i < strip.count; i++)
            mask[i / CHAR_BIT] |= (values[i] >= 0) << i % CHAR_BIT;
    }
    for (int64_t i = 0; i < strip.count; i++)
        values[i] = values[i] < 0 ? 0 : values[i];
}

static void apply_epilogue(const WgBlasTask *task, WgStrip strip, double *values) {
    if (task->epilogue & WG_BIAS)
        add_multiple(&(WgFactor){.value = 1}, &task->bias, strip, values);
    if (task->epilogue & WG_RELU)
        apply_relu(task, strip, values);
    if (task->epilogue & WG_GELU) {
        if (task->epilogue & WG_AUXILIARY)
            wg_strip_store(&task->auxiliary, strip, values);
        for (int64_t i = 0; i < strip.count; i++)
            values[i] *= gelu_gate(values[i]);
    }
    if (task->epilogue & WG_RELU_GRADIENT) {
        const uint8_t *mask = mask_of(task, strip);
        for (int64_t i = 0; i < strip.count; i++)
            values[i] = mask[i / CHAR_BIT] >> i % CHAR_BIT & 1 ? values[i] : 0;
    }
    if (task->epilogue & WG_GELU_GRADIENT) {
        double inputs[WG_STRIP_ROWS];
        wg_strip_load(&task->auxiliary, strip, inputs);
        for (int64_t i = 0; i < strip.count; i++)
            values[i] *= gelu_slope(inputs[i]);
    }
}

static void store_row_sums(const WgMatrix *matrix, const WgMatrix *sums) {
    for (WgStrip strip = {0}; wg_next_strip(sums, &strip);) {
        double values[WG_STRIP_ROWS] = {0};
        for (int64_t column = 0; column < matrix->columns; column++)
            add_multiple(&(WgFactor){.value = 1}, matrix, (WgStrip){strip.row, column, strip.count}, values);
        wg_strip_store(sums, strip, values);
    }
}

// ---- Products ----

// Threads take panels of the result's columns. Their width is fixed, so every sum has one order.
enum { PANEL_COLUMNS = 384, MAX_HELPERS = 63 };

typedef struct Product {
    const WgOpenblas *openblas;
    WgBlasTask task; // opened
    Dense a, b;      // unless the product is zero
    Dense row_sums;  // of each panel, for the gradient of a bias
    bool is_zero;
    int64_t panels;
    _Atomic int64_t next_panel;
} Product;

// Larger products go to OpenBLAS, which is far quicker.
static bool uses_tensor_cores(const WgBlasTask *task) {
    static const double most_terms = 2048.0 * 2048 * 2048;
    return (task->a.type == CUDA_R_16F || task->a.type == CUDA_R_16BF) && task->b.type == task->a.type &&
           (double)task->batch * (double)task->d.rows * (double)task->d.columns * (double)task->a.columns <=
               most_terms;
}

static void call_gemm(const Product *product, int64_t first_column, const WgMatrix *panel) {
    const Dense *a = &product->a, *b = &product->b;
    int m = (int)panel->rows, n = (int)panel->columns, k = (int)a->matrix.columns;
    WgMatrix columns = wg_matrix_from(b->matrix, 0, first_column);
    const void *left = a->matrix.address, *right = columns.address;
    if (uses_tensor_cores(&product->task))
        wg_tensor_cores_multiply(&a->matrix, &columns, panel);
    else if (product->task.in_doubles)
        product->openblas->dgemm(WG_CBLAS_COLUMN_MAJOR, cblas_operation(a), cblas_operation(b), m, n, k, 1,
                                 left, leading_dimension(a), right, leading_dimension(b), 0,
                                 (double *)panel->address, m);
    else
        product->openblas->sgemm(WG_CBLAS_COLUMN_MAJOR, cblas_operation(a), cblas_operation(b), m, n, k, 1,
                                 left, leading_dimension(a), right, leading_dimension(b), 0,
                                 (float *)panel->address, m);
}

static void finish_panel(const Product *product, int64_t index, const WgMatrix *panel) {
    const WgBlasTask *task = &product->task;
    for (WgStrip own = {0}; wg_next_strip(panel, &own);) {
        WgStrip strip = {own.row, index * PANEL_COLUMNS + own.column, own.count};
        double values[WG_STRIP_ROWS];
        wg_strip_load(panel, own, values);
        if (!product->is_zero)
            multiply_by(&task->alpha, strip, values);
        add_multiple(&task->beta, &task->c, strip, values);
        apply_epilogue(task, strip, values);
        wg_strip_store(&task->d, strip, values);
        if (task->epilogue & WG_BIAS_GRADIENT_OF_D) {
            strip.column = index;
            add_multiple(&(WgFactor){.value = 1}, &product->row_sums.matrix, strip, values);
            wg_strip_store(&product->row_sums.matrix, strip, values);
        }
    }
}

static cudaDataType working_type(const WgBlasTask *task) {
    return task->in_doubles ? CUDA_R_64F : CUDA_R_32F;
}

static void *work_on_panels(void *context) {
    Product *product = context;
    const WgMatrix *d = &product->task.d;
    Dense panel = allocate_dense(working_type(&product->task), d->rows, WG_MIN(d->columns, PANEL_COLUMNS));
    for (int64_t index; (index = product->next_panel++) < product->panels;) {
        panel.matrix.columns = WG_MIN(d->columns - index * PANEL_COLUMNS, PANEL_COLUMNS);
        if (!product->is_zero)
            call_gemm(product, index * PANEL_COLUMNS, &panel.matrix);
        finish_panel(product, index, &panel.matrix);
    }
    free(panel.owned);
    return NULL;
}

static void share_panels(Product *product, unsigned threads) {
    pthread_t helpers[MAX_HELPERS];
    int64_t started = 0, wanted = WG_MIN(WG_MIN((int64_t)threads, product->panels) - 1, MAX_HELPERS);
    while (started < wanted && !pthread_create(&helpers[started], NULL, work_on_panels, product))
        started++;
    work_on_panels(product);
    while (started)
        pthread_join(helpers[--started], NULL);
}

// What is read comes first, as the result may take its place.
static bool open_product(const WgBlasTask *task, int64_t batch, WgBlasTask *opened) {
    unsigned epilogue = task->epilogue;
    bool reads_auxiliary = epilogue & (WG_RELU_GRADIENT | WG_GELU_GRADIENT);
    bool reads_factors =
        !is_zero(&opened->alpha) || epilogue & (WG_BIAS_GRADIENT_OF_A | WG_BIAS_GRADIENT_OF_B);
    return (!reads_factors || (wg_matrix_open(&task->a, batch, WG_RANGE_READ, &opened->a) &&
                               wg_matrix_open(&task->b, batch, WG_RANGE_READ, &opened->b))) &&
           (is_zero(&opened->beta) || wg_matrix_open(&task->c, batch, WG_RANGE_READ, &opened->c)) &&
           (!(epilogue & (WG_BIAS | WG_BIAS_GRADIENT)) ||
            wg_matrix_open(&task->bias, batch, epilogue & WG_BIAS ? WG_RANGE_READ : WG_RANGE_WRITTEN,
                           &opened->bias)) &&
           (!(epilogue & WG_AUXILIARY) ||
            wg_matrix_open(&task->auxiliary, batch, reads_auxiliary ? WG_RANGE_READ : WG_RANGE_WRITTEN,
                           &opened->auxiliary)) &&
           wg_matrix_open(&task->d, batch, WG_RANGE_WRITTEN, &opened->d);
}

static void multiply(const WgBlasTask *task, const WgOpenblas *openblas, unsigned threads) {
    Product product = {openblas, *task, .is_zero = is_zero(&task->alpha) || !task->a.columns,
                       .panels = (task->d.columns + PANEL_COLUMNS - 1) / PANEL_COLUMNS};
    if (!product.is_zero) {
        cudaDataType type = uses_tensor_cores(task) ? task->a.type : working_type(task);
        product.a = as_dense(&task->a, type, task->a.address == task->d.address);
        product.b = as_dense(&task->b, type, task->b.address == task->d.address);
    }
    if (task->epilogue & WG_BIAS_GRADIENT_OF_D)
        product.row_sums = allocate_dense(CUDA_R_64F, task->d.rows, product.panels);
    share_panels(&product, threads);
    if (task->epilogue & WG_BIAS_GRADIENT) {
        WgMatrix summed = task->epilogue & WG_BIAS_GRADIENT_OF_A   ? task->a
                          : task->epilogue & WG_BIAS_GRADIENT_OF_B ? wg_transposed(task->b)
                                                                   : product.row_sums.matrix;
        store_row_sums(&summed, &task->bias);
    }
    free(product.a.owned);
    free(product.b.owned);
    free(product.row_sums.owned);
}

// ---- The other tasks ----

static void solve(const WgBlasTask *task, const WgOpenblas *openblas) {
    Dense a = copied(&task->a, CUDA_R_64F), x = copied(&task->d, CUDA_R_64F);
    int rows = (int)task->d.rows;
    openblas->dtrsm(WG_CBLAS_COLUMN_MAJOR, WG_CBLAS_LEFT,
                    task->a.part == WG_LOWER_TRIANGLE ? WG_CBLAS_LOWER : WG_CBLAS_UPPER, WG_CBLAS_PLAIN,
                    WG_CBLAS_NON_UNIT, rows, (int)task->d.columns, task->alpha.value, a.owned, rows, x.owned,
                    rows);
    convert(&x.matrix, &task->d);
    free(a.owned);
    free(x.owned);
}

static void sum(const WgBlasTask *task) {
    for (WgStrip strip = {0}; wg_next_strip(&task->d, &strip);) {
        double values[WG_STRIP_ROWS] = {0};
        if (task->kind == WG_TASK_SCALE || !is_zero(&task->alpha)) {
            wg_strip_load(&task->a, strip, values);
            multiply_by(&task->alpha, strip, values);
        }
        add_multiple(&task->beta, &task->c, strip, values);
        wg_strip_store(&task->d, strip, values);
    }
}

static void rotate(const WgBlasTask *task) {
    double cosine = task->alpha.value, sine = task->beta.value, x[WG_STRIP_ROWS], y[WG_STRIP_ROWS];
    for (WgStrip strip = {0}; wg_next_strip(&task->a, &strip);) {
        wg_strip_load(&task->a, strip, x);
        wg_strip_load(&task->b, strip, y);
        for (int64_t i = 0; i < strip.count; i++) {
            double old = x[i];
            x[i] = cosine * old + sine * y[i];
            y[i] = cosine * y[i] - sine * old;
        }
        wg_strip_store(&task->a, strip, x);
        wg_strip_store(&task->b, strip, y);
    }
}

static void move(const WgBlasTask *task) {
    size_t size = wg_element_bytes(task->a.type);
    for (int64_t row = 0; row < task->a.rows; row++) {
        char *a = wg_element_address(&task->a, row, 0), *b = wg_element_address(&task->b, row, 0),
             old[sizeof(double)];
        memcpy(old, b, size);
        memmove(b, a, size);
        if (task->kind == WG_TASK_SWAP)
            memcpy(a, old, size);
    }
}

// A long double holds the square of any double.
static double total(const WgBlasTask *task) {
    long double sum = 0;
    double x[WG_STRIP_ROWS], y[WG_STRIP_ROWS];
    for (WgStrip strip = {0}; wg_next_strip(&task->a, &strip);) {
        wg_strip_load(&task->a, strip, x);
        wg_strip_load(task->kind == WG_TASK_DOT ? &task->b : &task->a, strip, y);
        for (int64_t i = 0; i < strip.count; i++)
            sum += task->kind == WG_TASK_SUM_OF_MAGNITUDES ? fabs(x[i]) : (long double)x[i] * y[i];
    }
    return (double)(task->kind == WG_TASK_NORM ? sqrtl(sum) : sum);
}

// The first of equals, counted from 1.
static double extreme_index(const WgBlasTask *task) {
    double sign = task->kind == WG_TASK_INDEX_OF_LARGEST ? 1 : -1, best = 0, x[WG_STRIP_ROWS];
    int64_t found = 0;
    for (WgStrip strip = {0}; wg_next_strip(&task->a, &strip);) {
        wg_strip_load(&task->a, strip, x);
        for (int64_t i = 0; i < strip.count; i++)
            if (!found || sign * fabs(x[i]) > best)
                best = sign * fabs(x[i]), found = strip.row + i + 1;
    }
    return (double)found;
}

// ---- One batch ----

static bool open_operands(const WgBlasTask *task, int64_t batch, WgBlasTask *opened) {
    *opened = *task;
    if (!open_factor(&task->alpha, batch, &opened->alpha) || !open_factor(&task->beta, batch, &opened->beta))
        return false;
    switch (task->kind) {
    case WG_TASK_PRODUCT: return open_product(task, batch, opened);
    case WG_TASK_SOLVE:
        return wg_matrix_open(&task->a, batch, WG_RANGE_READ, &opened->a) &&
               wg_matrix_open(&task->d, batch, WG_RANGE_UPDATED, &opened->d);
    case WG_TASK_SUM:
    case WG_TASK_SCALE:
        return ((task->kind == WG_TASK_SUM && is_zero(&opened->alpha)) ||
                wg_matrix_open(&task->a, batch, WG_RANGE_READ, &opened->a)) &&
               (is_zero(&opened->beta) || wg_matrix_open(&task->c, batch, WG_RANGE_READ, &opened->c)) &&
               wg_matrix_open(&task->d, batch, WG_RANGE_WRITTEN, &opened->d);
    case WG_TASK_ROTATE:
        return wg_matrix_open(&task->a, batch, WG_RANGE_UPDATED, &opened->a) &&
               wg_matrix_open(&task->b, batch, WG_RANGE_UPDATED, &opened->b);
    case WG_TASK_SWAP:
        return wg_matrix_open(&task->a, batch, WG_RANGE_WRITTEN, &opened->a) &&
               wg_matrix_open(&task->b, batch, WG_RANGE_WRITTEN, &opened->b);
    case WG_TASK_COPY:
        return wg_matrix_open(&task->a, batch, WG_RANGE_MOVED, &opened->a) &&
               wg_matrix_open(&task->b, batch, WG_RANGE_WRITTEN, &opened->b);
    default:
        return wg_matrix_open(&task->a, batch, WG_RANGE_READ, &opened->a) &&
               wg_matrix_open(&task->b, batch, WG_RANGE_READ, &opened->b) &&
               wg_matrix_open(&task->d, batch, WG_RANGE_WRITTEN, &opened->d);
    }
}

static void run_batch(const WgBlasTask *task, const WgOpenblas *openblas, unsigned threads) {
    const WgStrip one = {.count = 1};
    switch (task->kind) {
    case WG_TASK_PRODUCT: multiply(task, openblas, threads); break;
    case WG_TASK_SOLVE: solve(task, openblas); break;
    case WG_TASK_SUM:
    case WG_TASK_SCALE: sum(task); break;
    case WG_TASK_ROTATE: rotate(task); break;
    case WG_TASK_COPY:
    case WG_TASK_SWAP: move(task); break;
    case WG_TASK_DOT:
    case WG_TASK_NORM:
    case WG_TASK_SUM_OF_MAGNITUDES: wg_strip_store(&task->d, one, &(double){total(task)}); break;
    case WG_TASK_INDEX_OF_LARGEST:
    case WG_TASK_INDEX_OF_SMALLEST: wg_strip_store(&task->d, one, &(double){extreme_index(task)}); break;
    }
}

// ---- All batches ----

// These have no padding, as they are compared by their bytes.
typedef struct MatrixDescription {
    int64_t words[13];
} MatrixDescription;
typedef struct ProductDescription {
    double alpha, beta;
    int64_t batch, in_doubles, epilogue;
    MatrixDescription matrices[8];
} ProductDescription;

static MatrixDescription describe(const WgMatrix *matrix) {
    return (MatrixDescription){{(int64_t)matrix->address, matrix->type, matrix->rows, matrix->columns,
                                matrix->row_step, matrix->column_step, matrix->batch_step, matrix->is_listed,
                                matrix->skipped, matrix->is_on_host, matrix->part, matrix->is_symmetric,
                                matrix->has_unit_diagonal}};
}

static bool is_repeated_product(const WgBlasTask *task) {
    ProductDescription description = {task->alpha.value,
                                      task->beta.value,
                                      task->batch,
                                      task->in_doubles,
                                      task->epilogue,
                                      {describe(&task->alpha.on_device), describe(&task->beta.on_device),
                                       describe(&task->a), describe(&task->b), describe(&task->c),
                                       describe(&task->d), describe(&task->bias),
                                       describe(&task->auxiliary)}};
    return task->kind == WG_TASK_PRODUCT && warpgrind_is_repeat(&description, sizeof description);
}

static bool is_triangular(const WgMatrix *matrix) {
    return matrix->part != WG_WHOLE_MATRIX && !matrix->is_symmetric;
}

// Of all products, only those with a triangle may work in place.
static void require_separate_result(const WgBlasTask *task) {
    const WgMatrix *d = &task->d;
    if (task->kind != WG_TASK_PRODUCT || is_triangular(&task->a) || is_triangular(&task->b))
        return;
    bool is_dense = d->part == WG_WHOLE_MATRIX && d->row_step;
    uint64_t elements = is_dense ? (uint64_t)(d->rows * d->columns * task->batch) : 0;
    warpgrind_require_apart(
        &(WgSeparateResult){d->name, {task->a.name, task->b.name}, elements * wg_element_bytes(d->type)});
}

void wg_task_run(const WgBlasTask *task, const WgOpenblas *openblas, unsigned threads) {
    WgBlasTask *batches = calloc((size_t)WG_MAX(task->batch, 1), sizeof *batches);
    wg_need_memory(batches);
    int64_t opened = 0;
    while (opened < task->batch && open_operands(task, opened, &batches[opened]))
        opened++;
    if (opened == task->batch) {
        require_separate_result(task);
        if (!is_repeated_product(task))
            for (int64_t batch = 0; batch < task->batch; batch++)
                run_batch(&batches[batch], openblas, threads);
    }
    free(batches);
}
