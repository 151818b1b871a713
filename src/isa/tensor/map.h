// Tensor maps: the 128 opaque bytes that tell a tensor copy which box of which tensor to move.
#pragma once

#include "base/error.h"
#include "isa/tensor/swizzle.h"

enum { WG_TENSOR_MAP_BYTES = 128, WG_TENSOR_MAX_RANK = 5 };

// The next two are numbered as in cuda.h.
typedef enum WgTensorElement {
    WG_TENSOR_U8,
    WG_TENSOR_U16,
    WG_TENSOR_U32,
    WG_TENSOR_S32,
    WG_TENSOR_U64,
    WG_TENSOR_S64,
    WG_TENSOR_F16,
    WG_TENSOR_F32,
    WG_TENSOR_F64,
    WG_TENSOR_BF16,
    WG_TENSOR_F32_FTZ,
    WG_TENSOR_TF32,
    WG_TENSOR_TF32_FTZ,
} WgTensorElement;

typedef enum WgInterleave { WG_INTERLEAVE_NONE, WG_INTERLEAVE_16B, WG_INTERLEAVE_32B } WgInterleave;

unsigned wg_tensor_element_bytes(WgTensorElement element);

// What we keep in those bytes. Kernels may build a map from zeros with tensormap.replace, so every count is
// stored less one, as the GPU does.
typedef struct WgTensorMap {
    uint64_t address;
    uint64_t reserved; // CUTLASS and Triton clear a bit of this word, to work around a fault of the driver
    uint64_t strides[WG_TENSOR_MAX_RANK - 1];
    uint32_t last_index[WG_TENSOR_MAX_RANK];
    uint8_t last_in_box[WG_TENSOR_MAX_RANK], skipped[WG_TENSOR_MAX_RANK];
    uint8_t last_axis, element, interleave, swizzle, fills_with_nan;
} WgTensorMap;

// The arguments of cuTensorMapEncodeTiled, unchecked.
typedef struct WgTiledRequest {
    uint32_t element, rank;
    uint64_t address;
    const uint64_t *sizes;   // `rank` of them, in elements
    const uint64_t *strides; // `rank - 1` of them, in bytes
    const uint32_t *box, *steps;
    uint32_t interleave, swizzle, l2_promotion, fill;
} WgTiledRequest;

// Both give false where the driver gives CUDA_ERROR_INVALID_VALUE, and say which argument is wrong.
bool wg_tensor_map_encode_tiled(void *opaque, const WgTiledRequest *request, WgError *error);
bool wg_tensor_map_replace_address(void *opaque, uint64_t address, WgError *error);

typedef enum WgMapField {
    WG_MAP_ADDRESS,
    WG_MAP_RANK,
    WG_MAP_BOX,
    WG_MAP_SIZE,
    WG_MAP_STRIDE,
    WG_MAP_STEP,
    WG_MAP_ELEMENT,
    WG_MAP_INTERLEAVE,
    WG_MAP_SWIZZLE,
    WG_MAP_FILL,
} WgMapField;

// As tensormap.replace does, with its numbering. `axis` is below WG_TENSOR_MAX_RANK.
void wg_tensor_map_replace(WgTensorMap *map, WgMapField field, unsigned axis, uint64_t value);
