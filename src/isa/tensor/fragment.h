// How ldmatrix, stmatrix, wmma.load and wmma.store move a fragment between memory and a warp's registers: the
// accesses that sm_90 makes, and where each lane's bytes go.
//
// A fragment is its registers one after another. Each lane's access is one run of it, but for a last shuffle.
#pragma once

#include "isa/tensor/mma.h"

enum { WG_MAX_FRAGMENT_REGISTERS = 8, WG_MAX_FRAGMENT_BYTES = 1024, WG_MAX_FRAGMENT_ACCESSES = 16 };

// A place in a matrix in memory: `line` strides and `byte` bytes from its start.
typedef struct WgTilePlace {
    uint16_t line, byte;
} WgTilePlace;

typedef enum WgShuffle {
    WG_SHUFFLE_NONE,
    WG_SHUFFLE_TRANSPOSE, // each register, as an 8x8 matrix
    WG_SHUFFLE_UNZIP,     // a lane's access holds its part of two registers
} WgShuffle;

typedef struct WgFragmentPlan {
    unsigned register_count, register_bytes; // of one lane
    unsigned access_count, access_bytes;
    uint32_t lanes; // that make accesses
    WgShuffle shuffle;
    uint16_t runs[WG_MAX_FRAGMENT_ACCESSES][WG_LANES];
    // For wmma, a lane's address is the sum of these two.
    WgTilePlace access_places[WG_MAX_FRAGMENT_ACCESSES], lane_places[WG_LANES];
    unsigned default_stride; // in elements
} WgFragmentPlan;

// ldmatrix and stmatrix of 1, 2 or 4 matrices.
void wg_plan_matrices(WgFragmentPlan *plan, unsigned count, bool transposed);

typedef struct WgWmmaTile {
    WgRole role;
    unsigned m, n, k;
    WgType type;
    bool by_column;
    bool is_shared; // by the instruction's state space; only then does ptxas use ldmatrix
} WgWmmaTile;

// False when there is no such fragment. An f16 A or B is declared as eight registers, and repeats to fill
// them.
bool wg_plan_wmma(WgFragmentPlan *plan, const WgWmmaTile *tile);

// After the accesses of a load, and before those of a store.
void wg_shuffle_loaded(const WgFragmentPlan *plan, uint8_t *fragment);
void wg_shuffle_for_store(const WgFragmentPlan *plan, uint8_t *fragment);

// The register, lane and byte that hold the byte which was loaded to `offset`.
WgSpot wg_fragment_spot(const WgFragmentPlan *plan, unsigned offset);
