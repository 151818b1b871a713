#include "host/blas/matrix.h"

#include "base/bits.h"
#include "base/error.h"
#include "host/cuda/served.h"
#include "isa/alu/numbers.h"

size_t wg_element_bytes(cudaDataType type) {
    switch (type) {
    case CUDA_R_8I:
    case CUDA_R_8U: return 1;
    case CUDA_R_16F:
    case CUDA_R_16BF: return 2;
    case CUDA_R_32F:
    case CUDA_R_32I: return 4;
    case CUDA_R_64F:
    case CUDA_R_64I: return 8;
    default: return 0;
    }
}

WgMatrix wg_transposed(WgMatrix matrix) {
    WgMatrix turned = matrix;
    turned.rows = matrix.columns, turned.columns = matrix.rows;
    turned.row_step = matrix.column_step, turned.column_step = matrix.row_step;
    if (matrix.part != WG_WHOLE_MATRIX)
        turned.part = matrix.part == WG_LOWER_TRIANGLE ? WG_UPPER_TRIANGLE : WG_LOWER_TRIANGLE;
    return turned;
}

// A bad step may make any address, so the sum wraps.
static char *moved(const char *address, int64_t count, int64_t step, cudaDataType type) {
    return (char *)((uintptr_t)address + (uint64_t)count * (uint64_t)step * wg_element_bytes(type));
}

char *wg_element_address(const WgMatrix *matrix, int64_t row, int64_t column) {
    return moved(moved(matrix->address, row, matrix->row_step, matrix->type), column, matrix->column_step,
                 matrix->type);
}

// The rows of a strip that lie in memory.
static WgStrip stored_rows(const WgMatrix *matrix, WgStrip strip) {
    int64_t first = strip.row, end = strip.row + strip.count;
    if (matrix->part == WG_LOWER_TRIANGLE)
        first = WG_MIN(WG_MAX(first, strip.column + matrix->has_unit_diagonal), end);
    if (matrix->part == WG_UPPER_TRIANGLE)
        end = WG_MAX(WG_MIN(end, strip.column + !matrix->has_unit_diagonal), first);
    return (WgStrip){first, strip.column, end - first};
}

// ---- Opening ----

// Gives the host address of (0, 0), found from the strip and those of the `columns - 1` columns after it.
static char *declare(const WgMatrix *matrix, WgStrip strip, int64_t columns, WgRangeUse use) {
    uint64_t size = wg_element_bytes(matrix->type);
    char *start = wg_element_address(matrix, strip.row, strip.column);
    char *bytes = warpgrind_access(&(WgStridedRange){
        .name = matrix->name,
        .use = use,
        .rank = 2,
        .address = (uintptr_t)start,
        .bytes = size,
        .counts = {matrix->row_step ? strip.count : 1, matrix->column_step ? columns : 1},
        .strides = {(int64_t)(matrix->row_step * size), (int64_t)(matrix->column_step * size)},
    });
    return bytes ? (char *)((uintptr_t)bytes - (uintptr_t)start + (uintptr_t)matrix->address) : NULL;
}

static char *declare_triangle(const WgMatrix *matrix, WgRangeUse use) {
    char *bytes = matrix->address;
    for (int64_t column = 0; column < matrix->columns; column++) {
        WgStrip stored = stored_rows(matrix, (WgStrip){0, column, matrix->rows});
        if (stored.count && !(bytes = declare(matrix, stored, 1, use)))
            return NULL;
    }
    return bytes;
}

static bool find_batch(const WgMatrix *matrix, int64_t batch, char **address) {
    if (!matrix->is_listed) {
        *address = moved(matrix->address, batch, matrix->batch_step, matrix->type);
        return true;
    }
    WgError name;
    wg_error_set(&name, "the list of %s", matrix->name);
    const char *entry =
        warpgrind_access(&(WgStridedRange){.name = name.message,
                                           .use = WG_RANGE_READ,
                                           .address = (uintptr_t)matrix->address + batch * sizeof(void *),
                                           .bytes = sizeof(void *)});
    if (!entry)
        return false;
    memcpy((void *)address, entry, sizeof *address);
    *address = moved(*address, matrix->skipped, 1, matrix->type);
    return true;
}

bool wg_matrix_open(const WgMatrix *matrix, int64_t batch, WgRangeUse use, WgMatrix *opened) {
    *opened = *matrix;
    if (matrix->is_on_host || !matrix->rows || !matrix->columns)
        return true;
    if (!find_batch(matrix, batch, &opened->address))
        return false;
    // The checks are quickest with the contiguous dimension first.
    WgMatrix stored = matrix->column_step == 1 && matrix->row_step != 1 ? wg_transposed(*opened) : *opened;
    opened->address = stored.part == WG_WHOLE_MATRIX
                          ? declare(&stored, (WgStrip){0, 0, stored.rows}, stored.columns, use)
                          : declare_triangle(&stored, use);
    return opened->address;
}

// ---- Elements ----

bool wg_next_strip(const WgMatrix *matrix, WgStrip *strip) {
    strip->row += strip->count;
    if (strip->row == matrix->rows)
        strip->row = 0, strip->column++;
    strip->count = WG_MIN(matrix->rows - strip->row, WG_STRIP_ROWS);
    return strip->count && strip->column < matrix->columns;
}

WgMatrix wg_matrix_from(WgMatrix matrix, int64_t row, int64_t column) {
    matrix.address = wg_element_address(&matrix, row, column);
    matrix.rows -= row;
    matrix.columns -= column;
    return matrix;
}

// cuBLAS does not promise to work on elements that are not aligned, but a wrong program must not crash here.
#define LOAD(Element, expression)                          \
    for (int64_t i = 0; i < count; i++) {                  \
        Element element;                                   \
        memcpy(&element, at + i * stride, sizeof element); \
        values[i] = (expression);                          \
    }                                                      \
    return

static void load(cudaDataType type, const char *at, int64_t step, int64_t count, double *values) {
    int64_t stride = step * (int64_t)wg_element_bytes(type);
    switch (type) {
    case CUDA_R_8I: LOAD(int8_t, element);
    case CUDA_R_8U: LOAD(uint8_t, element);
    case CUDA_R_16F: LOAD(uint16_t, f16_in(element));
    case CUDA_R_16BF: LOAD(uint16_t, bf16_in(element));
    case CUDA_R_32F: LOAD(float, element);
    case CUDA_R_32I: LOAD(int32_t, element);
    default: LOAD(double, element);
    }
}

#define STORE(Element, expression)                         \
    for (int64_t i = 0; i < count; i++) {                  \
        double value = values[i];                          \
        Element element = (Element)(expression);           \
        memcpy(at + i * stride, &element, sizeof element); \
    }                                                      \
    return

static void store(cudaDataType type, char *at, int64_t step, int64_t count, const double *values) {
    int64_t stride = step * (int64_t)wg_element_bytes(type);
    switch (type) {
    case CUDA_R_8I: STORE(int8_t, isnan(value) ? 0 : rint(fmin(fmax(value, INT8_MIN), INT8_MAX)));
    case CUDA_R_8U: STORE(uint8_t, value);
    case CUDA_R_16F: STORE(uint16_t, f16_out((float)value));
    case CUDA_R_16BF: STORE(uint16_t, bf16_out((float)value));
    case CUDA_R_32F: STORE(float, value);
    case CUDA_R_32I: STORE(uint32_t, llrint(value));
    case CUDA_R_64I: STORE(int64_t, value);
    default: STORE(double, value);
    }
}

void wg_strip_load(const WgMatrix *matrix, WgStrip strip, double *values) {
    WgStrip stored = stored_rows(matrix, strip);
    load(matrix->type, wg_element_address(matrix, stored.row, strip.column), matrix->row_step, stored.count,
         values + (stored.row - strip.row));
    for (int64_t i = 0; i < strip.count && stored.count < strip.count; i++) {
        int64_t row = strip.row + i;
        if (row >= stored.row && row < stored.row + stored.count)
            continue;
        if (matrix->is_symmetric)
            load(matrix->type, wg_element_address(matrix, strip.column, row), 0, 1, values + i);
        else
            values[i] = row == strip.column;
    }
}

void wg_strip_store(const WgMatrix *matrix, WgStrip strip, const double *values) {
    WgStrip stored = stored_rows(matrix, strip);
    store(matrix->type, wg_element_address(matrix, stored.row, strip.column), matrix->row_step, stored.count,
          values + (stored.row - strip.row));
}
