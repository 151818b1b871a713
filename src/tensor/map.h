// Tensor maps: the 128 opaque bytes that tell a tensor copy which box of which tensor to move.
#pragma once

#include "base/error.h"

#include <stdint.h>

enum { WG_TENSOR_MAP_BYTES = 128, WG_TENSOR_MAX_RANK = 5 };

// The next three are numbered as in cuda.h.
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
typedef enum WgSwizzle { WG_SWIZZLE_NONE, WG_SWIZZLE_32B, WG_SWIZZLE_64B, WG_SWIZZLE_128B } WgSwizzle;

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
