// An operand in the device's memory, of any type, and the way between its elements and doubles.
#pragma once

#include "host/blas/api.h"
#include "host/device/range.h"

#include <stdbool.h>

typedef enum WgMatrixPart { WG_WHOLE_MATRIX, WG_LOWER_TRIANGLE, WG_UPPER_TRIANGLE } WgMatrixPart;

// Element (i, j) of batch b is `i * row_step + j * column_step + b * batch_step` elements from the address. A
// vector is one column; a step of 0 repeats.
typedef struct WgMatrix {
    const char *name; // the parameter's, for findings
    char *address;
    cudaDataType type;
    int64_t rows, columns, row_step, column_step, batch_step;
    bool is_listed;  // the address is that of a pointer for each batch, and the steps start from there
    int64_t skipped; // elements from each listed pointer to (0, 0)
    bool is_on_host;
    // What lies in memory. The rest is never touched, and reads as the mirror image or else as zero.
    WgMatrixPart part;
    bool is_symmetric, has_unit_diagonal;
} WgMatrix;

// 0 for a type that is not served.
size_t wg_element_bytes(cudaDataType type);
WgMatrix wg_transposed(WgMatrix matrix);

// Declares the use of one batch to the checks, and makes `opened` that batch at its host address. Only for a
// task that is running. False if it is wild.
bool wg_matrix_open(const WgMatrix *matrix, int64_t batch, WgRangeUse use, WgMatrix *opened);

// ---- Of an opened matrix ----

// A piece of one column, short enough for the stack and the cache.
enum { WG_STRIP_ROWS = 512 };
typedef struct WgStrip {
    int64_t row, column, count;
} WgStrip;

// Starts from a zeroed strip, and goes through the matrix column by column. False after the last.
bool wg_next_strip(const WgMatrix *matrix, WgStrip *strip);
char *wg_element_address(const WgMatrix *matrix, int64_t row, int64_t column);
// The part of a whole matrix whose first element is that one.
WgMatrix wg_matrix_from(WgMatrix matrix, int64_t row, int64_t column);
void wg_strip_load(const WgMatrix *matrix, WgStrip strip, double *values);
// Rounds to nearest even; 8-bit integers saturate.
void wg_strip_store(const WgMatrix *matrix, WgStrip strip, const double *values);
