#include "host/blas/tensor_cores.h"

#include "base/bits.h"
#include "host/cuda/runtime.h"
#include "isa/tensor/product.h"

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

// Lays out rows of `lines` from the `first` on, one step after another. What lies past its edges is zero.
static void pack(const WgMma *mma, WgRole role, const WgMatrix *lines, int64_t first, Register *packed) {
    unsigned count = role == WG_ROLE_A ? ROWS : COLUMNS,
             registers = role == WG_ROLE_A ? A_REGISTERS : B_REGISTERS;
    memset(packed, 0, wg_align_up(lines->columns, DEPTH) / DEPTH * registers * sizeof *packed);
    for (unsigned line = 0; line < count && first + line < lines->rows; line++) {
        for (unsigned position = 0; position < DEPTH; position++) {
            WgSpot spot = wg_mma_spot(mma, role, 0, line, position);
            for (int64_t k = position; k < lines->columns; k += DEPTH) {
                uint16_t bits;
                memcpy(&bits, wg_element_address(lines, first + line, k), sizeof bits);
                packed[k / DEPTH * registers + spot.index][spot.lane] |= (uint32_t)bits << spot.shift;
            }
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
        for (unsigned row = 0; row < WG_MIN(tile.rows, ROWS); row++) {
            WgSpot spot = wg_mma_spot(mma, WG_ROLE_D, 0, row, column);
            memcpy(wg_element_address(&tile, row, column), &sums[steps % 2][spot.index][spot.lane],
                   sizeof(float));
        }
    }
}

void wg_tensor_cores_multiply(const WgMatrix *a, const WgMatrix *b, const WgMatrix *product) {
    WgType type = a->type == CUDA_R_16F ? WG_F16 : WG_BF16;
    WgMma mma = {WG_F32, type, type, WG_F32, ROWS, COLUMNS, DEPTH, .summation = WG_SUM_FUSED};
    wg_mma_vectorise(&mma, wg_simd_level());
    size_t steps = wg_align_up(a->columns, DEPTH) / DEPTH,
           groups = wg_align_up(product->columns, COLUMNS) / COLUMNS;
    Register *rows = malloc(steps * (A_REGISTERS + groups * B_REGISTERS) * sizeof *rows);
    wg_need_memory(rows);
    Register *columns = rows + steps * A_REGISTERS;
    WgMatrix turned = wg_transposed(*b);
    for (size_t group = 0; group < groups; group++)
        pack(&mma, WG_ROLE_B, &turned, (int64_t)group * COLUMNS, columns + group * steps * B_REGISTERS);
    for (int64_t row = 0; row < product->rows; row += ROWS) {
        pack(&mma, WG_ROLE_A, a, row, rows);
        for (size_t group = 0; group < groups; group++)
            multiply_tile(&mma, rows, columns + group * steps * B_REGISTERS, steps,
                          wg_matrix_from(*product, row, (int64_t)group * COLUMNS));
    }
    free(rows);
}
