// The geometry of tiled tensor copies, as measured on an H100.
#include "isa/tensor/box.h"

#include "base/bits.h"

#include <string.h>

static WgBoxAxis axis_of(const WgTensorMap *map, const int32_t *coordinates, unsigned axis, uint64_t stride) {
    uint32_t step = map->skipped[axis] + 1u;
    return (WgBoxAxis){.first = coordinates[axis],
                       .size = map->last_index[axis] + INT64_C(1),
                       .count = map->last_in_box[axis] / step + 1,
                       .step = step,
                       .stride = stride};
}

// Axis 0 is the row. Its step is ignored.
static void open_plain_row(WgBox *box, int64_t first) {
    const WgTensorMap *map = &box->map;
    int64_t element = wg_tensor_element_bytes(map->element), count = map->last_in_box[0] + 1;
    int64_t begin = WG_MIN(WG_MAX(-first, 0), count);
    int64_t end = WG_MAX(WG_MIN(map->last_index[0] - first + 1, count), begin);
    box->row_bytes = count * element;
    box->pitch = WG_MAX(box->row_bytes, wg_swizzle_span(map->swizzle));
    box->begin = begin * element;
    box->tensor_end = end * element;
    box->origin += (first + begin) * element;
}

// Axis 0 counts groups of channels, and each group is a row.
static void open_interleaved_row(WgBox *box, const int32_t *coordinates) {
    box->row_bytes = box->pitch = box->tensor_end = box->map.interleave == WG_INTERLEAVE_32B ? 32 : 16;
    box->axes[box->axis_count++] = axis_of(&box->map, coordinates, 0, box->row_bytes);
}

const char *wg_box_refusal_text(WgBoxRefusal refusal) {
    switch (refusal) {
    case WG_BOX_WRONG_RANK: return "the instruction and the tensor map have different numbers of dimensions";
    case WG_BOX_MISALIGNED:
        return "a tensor copy's box must start a multiple of 16 bytes into the tensor's row";
    case WG_BOX_NEGATIVE: return "a box that is stored cannot start at a negative coordinate";
    default: return "the tensor map was not made by cuTensorMapEncodeTiled, or is damaged";
    }
}

static bool is_damaged(const WgTensorMap *map) {
    return !map->address || map->last_axis >= WG_TENSOR_MAX_RANK || map->element > WG_TENSOR_TF32_FTZ ||
           map->interleave > WG_INTERLEAVE_32B || map->swizzle > WG_SWIZZLE_128B ||
           (map->last_in_box[0] + 1) * wg_tensor_element_bytes(map->element) % WG_CHUNK_BYTES;
}

static WgBoxRefusal judge_start(const WgTensorMap *map, const int32_t *coordinates, unsigned rank,
                                bool stored) {
    if (rank != map->last_axis + 1u)
        return WG_BOX_WRONG_RANK;
    if (!map->interleave && (uint32_t)coordinates[0] * wg_tensor_element_bytes(map->element) % WG_CHUNK_BYTES)
        return WG_BOX_MISALIGNED;
    for (unsigned axis = 0; stored && axis < rank; axis++)
        if (coordinates[axis] < 0)
            return WG_BOX_NEGATIVE;
    return WG_BOX_ACCEPTED;
}

WgBoxRefusal wg_box_open(WgBox *box, const WgTensorMap *map, const int32_t *coordinates, unsigned rank,
                         bool stored) {
    if (is_damaged(map)) {
        *box = (WgBox){0};
        return WG_BOX_DAMAGED;
    }
    *box = (WgBox){.map = *map, .rows = 1, .origin = map->address};
    if (map->interleave)
        open_interleaved_row(box, coordinates);
    else
        open_plain_row(box, coordinates[0]);
    box->end = stored ? wg_align_up(box->tensor_end, WG_CHUNK_BYTES) : box->tensor_end;
    for (unsigned axis = 1; axis <= map->last_axis; axis++) {
        WgBoxAxis next = axis_of(map, coordinates, axis, map->strides[axis - 1]);
        if (map->interleave && axis + 1 == map->last_axis)
            next.count = 1; // one slice of channels, whatever the box says
        box->axes[box->axis_count++] = next;
    }
    for (unsigned axis = 0; axis < box->axis_count; axis++)
        box->rows *= box->axes[axis].count;
    return judge_start(map, coordinates, rank, stored);
}

uint64_t wg_box_footprint(const WgBox *box) {
    return wg_align_up(box->rows * box->pitch, wg_swizzle_span(box->map.swizzle));
}

bool wg_box_row(const WgBox *box, uint64_t row, uint64_t *address) {
    *address = box->origin;
    for (const WgBoxAxis *axis = box->axes; axis < box->axes + box->axis_count; axis++) {
        uint64_t outer = axis + 1 < box->axes + box->axis_count ? row / axis->count : 0;
        int64_t index = axis->first + (int64_t)((row - outer * axis->count) * axis->step);
        if (index < 0 || index >= axis->size)
            return false;
        *address += index * axis->stride;
        row = outer;
    }
    return box->begin < box->end;
}

static void round_to_tf32(uint8_t *bytes, uint32_t size) {
    for (uint32_t offset = 0; offset < size; offset += sizeof(uint32_t)) {
        uint32_t bits;
        memcpy(&bits, bytes + offset, sizeof bits);
        bool is_nan = (bits & INT32_MAX) > 0x7f800000;
        bits = (is_nan ? INT32_MAX : bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffu;
        memcpy(bytes + offset, &bits, sizeof bits);
    }
}

void wg_box_read_row(const WgBox *box, const uint8_t *inside, uint8_t *row) {
    uint32_t size = box->end - box->begin;
    if (!inside || size < box->row_bytes) {
        uint16_t fill = box->map.fills_with_nan ? 0x7ff7 : 0; // repeated, a NaN of every width
        for (uint32_t offset = 0; offset < box->row_bytes; offset += sizeof fill)
            memcpy(row + offset, &fill, sizeof fill);
    }
    if (!inside)
        return;
    memcpy(row + box->begin, inside, size);
    if (box->map.element >= WG_TENSOR_TF32)
        round_to_tf32(row + box->begin, size);
}
