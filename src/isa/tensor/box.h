// The box that a tensor copy moves, as rows: each is contiguous in global memory and, before it is swizzled,
// in shared memory.
#pragma once

#include "isa/tensor/map.h"

typedef struct WgBoxAxis {
    int64_t first, size; // indices of the tensor
    uint32_t count, step;
    uint64_t stride; // bytes
} WgBoxAxis;

typedef struct WgBox {
    WgTensorMap map;
    uint64_t rows;
    uint32_t row_bytes;
    uint32_t pitch;             // in shared memory, where a row narrower than its swizzle leaves a gap
    uint32_t begin, tensor_end; // the bytes of a row that lie inside the tensor
    uint32_t end; // a store goes on to a multiple of 16 bytes, even past the end of the tensor's row
    uint64_t origin;
    WgBoxAxis axes[WG_TENSOR_MAX_RANK]; // that number the rows, fastest first
    unsigned axis_count;
} WgBox;

// Why the GPU refuses a copy.
typedef enum WgBoxRefusal {
    WG_BOX_ACCEPTED,
    WG_BOX_DAMAGED,
    WG_BOX_WRONG_RANK,
    WG_BOX_MISALIGNED,
    WG_BOX_NEGATIVE
} WgBoxRefusal;

const char *wg_box_refusal_text(WgBoxRefusal refusal);

// `coordinates` has WG_TENSOR_MAX_RANK entries. A refused box still has its size, unless the map is damaged.
WgBoxRefusal wg_box_open(WgBox *box, const WgTensorMap *map, const int32_t *coordinates, unsigned rank,
                         bool stored);

// The bytes of shared memory from the box's start to its end.
uint64_t wg_box_footprint(const WgBox *box);

// False when the whole row lies outside the tensor. Otherwise `address` is that of its byte `begin`.
bool wg_box_row(const WgBox *box, uint64_t row, uint64_t *address);

// The `row_bytes` that a load delivers. `inside` holds the bytes from `begin` to `end`, or is NULL.
void wg_box_read_row(const WgBox *box, const uint8_t *inside, uint8_t *row);

enum { WG_MAX_ROW_BYTES = 256 * 8 };
