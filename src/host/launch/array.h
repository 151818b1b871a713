// An array in memory, and the files that hold one: NumPy's .npy, or bare bytes.
#pragma once

#include "host/launch/element.h"

enum { WG_MAX_ARRAY_RANK = 8 };

typedef struct WgNpyArray {
    WgType type;
    unsigned rank;
    uint64_t shape[WG_MAX_ARRAY_RANK]; // the last varies fastest
    uint64_t count;
    uint8_t *bytes;
} WgNpyArray;

static inline uint64_t wg_array_size(const WgNpyArray *array) {
    return array->count * wg_element_bytes(array->type);
}

// Adds a dimension. False when there are too many, or too many elements for any memory.
bool wg_array_extend(WgNpyArray *array, uint64_t extent);

bool wg_is_npy(const WgText *content);
bool wg_is_npz(const WgText *content);
// `array` points into `content`, whose elements this makes little-endian and puts in C's order.
bool wg_npy_parse(WgText *content, WgNpyArray *array, WgError *error);

// Writes a .npy file if the path ends so, and bare bytes otherwise.
bool wg_array_save(const WgNpyArray *array, const char *path, WgError *error);
// An element a line.
void wg_array_print(const WgNpyArray *array, WgText *text);
