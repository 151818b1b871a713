// What one warp's request to global memory costs, by rules measured on Hopper.
//
// It moves each aligned sector of 32 bytes that a lane touches. On its way it passes two stages of L1. The
// first looks up four lines of 128 bytes in a cycle. The second has the banks of shared memory, and takes
// the wavefronts that a store to these addresses would take there.
#pragma once

#include "base/text.h"
#include "warpgrind.h"

enum { WG_SECTOR_BYTES = 32, WG_LINE_BYTES = 128, WG_LINES_A_LOOKUP = 4 };

typedef struct WgSectorCost {
    uint32_t sectors;
    uint32_t ideal_sectors; // the distinct bytes over 32, rounded up
    uint32_t lookups, wavefronts;
} WgSectorCost;

// The access's op does not matter, and its size is a power of two up to 32.
WgSectorCost wg_sector_cost(const WgWarpAccess *access);

// Lanes of an atomic that share an address take turns, and each turn moves the sector again. This gives
// those further sectors, which no layout spares. The addresses are aligned.
uint32_t wg_repeated_sectors(const WgWarpAccess *access);

// The access moved down by whole lines until its lowest address is in the first, which changes no cost.
// Addresses may wrap around.
WgWarpAccess wg_access_in_first_line(const WgWarpAccess *access);

// ---- Why a request takes more than its ideal ----

typedef enum WgSpread {
    WG_SPREAD_AXES, // the lanes run down a column, and the block's other axis along the row
    WG_SPREAD_STRUCTS,
    WG_SPREAD_STRIDE,
    WG_SPREAD_SHORT_ROWS,
    WG_SPREAD_MISALIGNED,
    WG_SPREAD_SCATTERED,
} WgSpread;

#define WG_UNKNOWN_STEP UINT32_MAX

// What the addresses of one warp do not tell.
typedef struct WgSpreadHints {
    bool has_rows; // the block has a second dimension
    // Bytes to the address of the thread in the block's next row, or without rows in the next warp.
    uint32_t row_step;
    bool names_member; // its source line selects a member of an element
} WgSpreadHints;

typedef struct WgSpreadCause {
    WgSpread spread;
    uint32_t step;      // between neighbouring lanes; 0 unless most are the same distance apart
    uint32_t row_bytes; // of the first run of neighbouring addresses
} WgSpreadCause;

WgSpreadCause wg_find_spread(const WgWarpAccess *access, WgSpreadHints hints);
void wg_spread_text(WgText *cause_text, WgText *cure_text, const WgWarpAccess *access, WgSpreadHints hints);
