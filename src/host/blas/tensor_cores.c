#include "host/blas/tensor_cores.h"

#include "base/bits.h"
#include "host/cuda/runtime.h"
#include "isa/tensor/product.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// One step is a warp's part of a wgmma.
enum { ROWS = 16, COLUMNS = 64, DEPTH = 16 };
enum {
    A_REGISTERS = ROWS * DEPTH / 2 / WG_LANES,
    B_REGISTERS = COLUMNS * DEPTH / 2 / WG_LANES,
    D_REGISTERS = ROWS * COLUMNS / WG_LANES,
};
typedef uint32_t Register[WG_LANES];

static WgMma step_of(WgType type) {
    return (WgMma){WG_F32, type, type, WG_F32, ROWS, COLUMNS, DEPTH, .summation = WG_SUM_FUSED};
}

// Where a step's elements lie, alike for half and bf16. Working that out each time took as long as the sums.
static struct { WgSpot a[ROWS][DEPTH], b[COLUMNS][DEPTH], d[COLUMNS][ROWS]; } spots;

static void find_spots(void) {
    WgMma mma = step_of(WG_F16);
    for (unsigned k = 0; k < DEPTH; k++) {
        for (unsigned row = 0; row < ROWS; row++)
            spots.a[row][k] = wg_mma_spot(&mma, WG_ROLE_A, 0, row, k);
        for (unsigned column = 0; column < COLUMNS; column++)
            spots.b[column][k] = wg_mma_spot(&mma, WG_ROLE_B, 0, column, k);
    }
    for (unsigned column = 0; column < COLUMNS; column++)
        for (unsigned row = 0; row < ROWS; row++)
            spots.d[column][row] = wg_mma_spot(&mma, WG_ROLE_D, 0, row, column);
}

// Lays out rows of `lines` from the `first` on, one step after another. What lies past its edges is zero.
static void pack(WgRole role, const WgMatrix *lines, int64_t first, Register *packed) {
    unsigned count = role == WG_ROLE_A ? ROWS : COLUMNS,
             registers = role == WG_ROLE_A ? A_REGISTERS : B_REGISTERS;
    memset(packed, 0, wg_align_up(lines->columns, DEPTH) / DEPTH * registers * sizeof *packed);
    for (unsigned line = 0; line < count && first + line < lines->rows; line++) {
        const WgSpot *line_spots = role == WG_ROLE_A ? spots.a[line] : spots.b[line];
        const char *start = wg_element_address(lines, first + line, 0);
        for (int64_t k = 0; k < lines->columns; k++) {
            WgSpot spot = line_spots[k % DEPTH];
            uint16_t bits;
            memcpy(&bits, start + k * lines->column_step * (int64_t)sizeof bits, sizeof bits);
            packed[k / DEPTH * registers + spot.index][spot.lane] |= (uint32_t)bits << spot.shift;
        }
    }
}

static void point_at(Register *registers, size_t count, const void **pointers) {
    for (size_t i = 0; i < count; i++)
        pointers[i] = registers[i];
}

static void multiply_tile(const WgMma *mma, Register *a, Register *b, size_t steps, WgMatrix tile) {
    Register sums[2][D_REGISTERS] = {0};
    for (size_t step = 0; step < steps; step++) {
        const void *left[A_REGISTERS], *right[B_REGISTERS], *addends[D_REGISTERS];
        point_at(a + step * A_REGISTERS, A_REGISTERS, left);
        point_at(b + step * B_REGISTERS, B_REGISTERS, right);
        point_at(sums[step % 2], D_REGISTERS, addends);
        wg_mma_run(mma, &(WgMmaOperands){left, right, addends, .d = sums[(step + 1) % 2]});
    }
    for (unsigned column = 0; column < WG_MIN(tile.columns, COLUMNS); column++) {
        char *start = wg_element_address(&tile, 0, column);
        for (unsigned row = 0; row < WG_MIN(tile.rows, ROWS); row++) {
            WgSpot spot = spots.d[column][row];
            memcpy(start + row * tile.row_step * (int64_t)sizeof(float),
                   &sums[steps % 2][spot.index][spot.lane], sizeof(float));
        }
    }
}

void wg_tensor_cores_multiply(const WgMatrix *a, const WgMatrix *b, const WgMatrix *product) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_spots);
    WgMma mma = step_of(a->type == CUDA_R_16F ? WG_F16 : WG_BF16);
    wg_mma_vectorise(&mma, wg_simd_level());
    size_t steps = wg_align_up(a->columns, DEPTH) / DEPTH,
           groups = wg_align_up(product->columns, COLUMNS) / COLUMNS;
    Register *rows = malloc(steps * (A_REGISTERS + groups * B_REGISTERS) * sizeof *rows);
    wg_need_memory(rows);
    Register *columns = rows + steps * A_REGISTERS;
    WgMatrix turned = wg_transposed(*b);
    for (size_t group = 0; group < groups; group++)
        pack(WG_ROLE_B, &turned, (int64_t)group * COLUMNS, columns + group * steps * B_REGISTERS);
    for (int64_t row = 0; row < product->rows; row += ROWS) {
        pack(WG_ROLE_A, a, row, rows);
        for (size_t group = 0; group < groups; group++)
            multiply_tile(&mma, rows, columns + group * steps * B_REGISTERS, steps,
                          wg_matrix_from(*product, row, (int64_t)group * COLUMNS));
    }
    free(rows);
}
