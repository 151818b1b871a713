// Makes and edits tensor maps. What is refused was measured with the driver, which differs a little from
// cuda.h: it takes any swizzle with any interleave and a map that is not aligned, and limits the size of the
// box.
#include "isa/tensor/map.h"

#include "base/bits.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(sizeof(WgTensorMap) <= WG_TENSOR_MAP_BYTES, "a map fits its opaque bytes");

enum { MAX_BOX = 256, MAX_STEP = 8, MAX_PROMOTION = 3, MAX_BOX_BYTES = 228 * 1024 };

unsigned wg_tensor_element_bytes(WgTensorElement element) {
    switch (element) {
    case WG_TENSOR_U8: return 1;
    case WG_TENSOR_U16:
    case WG_TENSOR_F16:
    case WG_TENSOR_BF16: return 2;
    case WG_TENSOR_U64:
    case WG_TENSOR_S64:
    case WG_TENSOR_F64: return 8;
    default: return 4;
    }
}

static unsigned global_alignment(unsigned interleave) {
    return interleave == WG_INTERLEAVE_32B ? 32 : 16;
}

static bool check_address(uint64_t address, unsigned interleave, WgError *error) {
    return address % global_alignment(interleave) == 0 ||
           WG_FAIL(error, "the tensor's address is no multiple of %u", global_alignment(interleave));
}

static bool check_modes(const WgTiledRequest *request, WgError *error) {
    if (request->element > WG_TENSOR_TF32_FTZ)
        return WG_FAIL(error, "sm_90 has no element type %u", request->element);
    if (request->swizzle > WG_SWIZZLE_128B)
        return WG_FAIL(error, "sm_90 has no swizzle %u", request->swizzle);
    if (request->interleave > WG_INTERLEAVE_32B)
        return WG_FAIL(error, "there is no interleave %u", request->interleave);
    if (request->l2_promotion > MAX_PROMOTION)
        return WG_FAIL(error, "there is no L2 promotion %u", request->l2_promotion);
    if (request->fill > (request->element >= WG_TENSOR_F16))
        return WG_FAIL(error, "the fill must be zero, or NaN for a floating-point type");
    unsigned least_rank = request->interleave ? 3 : 1;
    if (request->rank < least_rank || request->rank > WG_TENSOR_MAX_RANK)
        return WG_FAIL(error, "the rank is %u, and must be %u to 5", request->rank, least_rank);
    if (!request->sizes || !request->box || !request->steps || (request->rank > 1 && !request->strides))
        return WG_FAIL(error, "an array argument is null");
    return true;
}

static bool check_axis(const WgTiledRequest *request, unsigned axis, WgError *error) {
    if (request->sizes[axis] - 1 > UINT32_MAX)
        return WG_FAIL(error, "globalDim[%u] is %" PRIu64 ", and must be 1 to 2^32", axis,
                       request->sizes[axis]);
    if (request->box[axis] - 1 >= MAX_BOX)
        return WG_FAIL(error, "boxDim[%u] is %u, and must be 1 to %d", axis, request->box[axis], MAX_BOX);
    if (request->steps[axis] - 1 >= MAX_STEP)
        return WG_FAIL(error, "elementStrides[%u] is %u, and must be 1 to %d", axis, request->steps[axis],
                       MAX_STEP);
    uint64_t stride = axis ? request->strides[axis - 1] : 0;
    if (stride % global_alignment(request->interleave) || stride >> 40)
        return WG_FAIL(error,
                       "globalStrides[%u] is %" PRIu64 " bytes, and must be a multiple of %u below 2^40",
                       axis - 1, stride, global_alignment(request->interleave));
    return true;
}

static bool check_box(const WgTiledRequest *request, WgError *error) {
    uint64_t bytes = wg_tensor_element_bytes(request->element);
    unsigned row_bytes = request->box[0] * bytes, span = wg_swizzle_span(request->swizzle);
    if (row_bytes % WG_CHUNK_BYTES)
        return WG_FAIL(error, "a row of the box has %u bytes, which is no multiple of 16", row_bytes);
    if (request->swizzle && !request->interleave && row_bytes > span)
        return WG_FAIL(error, "a row of the box has %u bytes, more than the swizzle's %u", row_bytes, span);
    for (unsigned axis = 0; axis < request->rank; axis++)
        bytes *= request->box[axis] / request->steps[axis];
    return bytes <= MAX_BOX_BYTES ||
           WG_FAIL(error, "the box has %" PRIu64 " bytes, more than shared memory", bytes);
}

bool wg_tensor_map_encode_tiled(void *opaque, const WgTiledRequest *request, WgError *error) {
    if (!opaque)
        return WG_FAIL(error, "the map is null");
    if (!check_modes(request, error) || !check_address(request->address, request->interleave, error))
        return false;
    for (unsigned axis = 0; axis < request->rank; axis++)
        if (!check_axis(request, axis, error))
            return false;
    if (!check_box(request, error))
        return false;

    WgTensorMap map;
    memset(&map, 0, sizeof map); // the padding too, since programs compare and hash maps
    map.address = request->address;
    map.last_axis = request->rank - 1;
    map.element = request->element;
    map.interleave = request->interleave;
    map.swizzle = request->swizzle;
    map.fills_with_nan = request->fill;
    for (unsigned axis = 0; axis < request->rank; axis++) {
        map.last_index[axis] = request->sizes[axis] - 1;
        map.last_in_box[axis] = request->box[axis] - 1;
        map.skipped[axis] = request->steps[axis] - 1;
        if (axis)
            map.strides[axis - 1] = request->strides[axis - 1];
    }
    memset(opaque, 0, WG_TENSOR_MAP_BYTES);
    memcpy(opaque, &map, sizeof map);
    return true;
}

bool wg_tensor_map_replace_address(void *opaque, uint64_t address, WgError *error) {
    if (!opaque)
        return WG_FAIL(error, "the map is null");
    WgTensorMap map;
    memcpy(&map, opaque, sizeof map);
    if (!check_address(address, map.interleave, error))
        return false;
    map.address = address;
    memcpy(opaque, &map, sizeof map);
    return true;
}

// tensormap.replace numbers three types differently from cuda.h.
static uint8_t element_from_ptx(uint64_t number) {
    switch (number) {
    case 8: return WG_TENSOR_F32_FTZ;
    case 9: return WG_TENSOR_F64;
    case 10: return WG_TENSOR_BF16;
    default: return number;
    }
}

void wg_tensor_map_replace(WgTensorMap *map, WgMapField field, unsigned axis, uint64_t value) {
    switch (field) {
    case WG_MAP_ADDRESS: map->address = value; break;
    case WG_MAP_RANK: map->last_axis = value; break;
    case WG_MAP_BOX: map->last_in_box[axis] = value - 1; break;
    case WG_MAP_SIZE: map->last_index[axis] = value - 1; break;
    case WG_MAP_STEP: map->skipped[axis] = value - 1; break;
    case WG_MAP_ELEMENT: map->element = element_from_ptx(value); break;
    case WG_MAP_INTERLEAVE: map->interleave = value; break;
    case WG_MAP_SWIZZLE: map->swizzle = value; break;
    case WG_MAP_FILL: map->fills_with_nan = value; break;
    case WG_MAP_STRIDE:
        if (axis < WG_COUNT(map->strides))
            map->strides[axis] = value & ~(uint64_t)(WG_CHUNK_BYTES - 1);
        break;
    }
}
