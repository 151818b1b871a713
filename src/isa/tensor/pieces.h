// 8x8 matrices of 16 bits, between rows of 16 bytes and a register: what ldmatrix, stmatrix and movmatrix
// move. Lane `4 * row + quarter` holds a quarter of the row, so a register is just its eight rows one after
// another.
#pragma once

#include <stdint.h>
#include <string.h>

enum { WG_PIECE_ROWS = 8, WG_PIECE_ROW_BYTES = 16, WG_PIECE_BYTES = 128 };

typedef uint16_t WgPieceRow __attribute__((vector_size(WG_PIECE_ROW_BYTES)));

// Three rounds of interleaving row i with row i + 4, which is one instruction for each new row.
static inline void wg_transpose_piece(void *piece) {
    WgPieceRow rows[WG_PIECE_ROWS], next[WG_PIECE_ROWS];
    memcpy(rows, piece, sizeof rows);
#pragma GCC unroll 3
    for (int round = 0; round < 3; round++) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            WgPieceRow a = rows[i], b = rows[i + 4];
            next[2 * i] = (WgPieceRow){a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
            next[2 * i + 1] = (WgPieceRow){a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
        }
        memcpy(rows, next, sizeof rows);
    }
    memcpy(piece, rows, sizeof rows);
}
