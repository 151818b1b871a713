// Floating-point numbers as bits, and as the tensor cores take them apart.
#pragma once

#include "isa/ptx/module.h"

#include <string.h>

// The NaNs that the GPU produces.
enum { WG_HALF_NAN = 0x7fff, WG_FLOAT_NAN = 0x7fffffff };
#define WG_DOUBLE_NAN UINT64_C(0xfff8000000000000)

static inline float wg_as_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t wg_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double wg_as_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t wg_double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// From the top of `bits` bits: a sign, the exponent, the fraction, and (in tf32) bits that are ignored.
typedef struct WgFloatFormat {
    int bits, exponent_bits, fraction_bits;
} WgFloatFormat;

static inline WgFloatFormat wg_float_format(WgType type) {
    switch (type) {
    case WG_E4M3: return (WgFloatFormat){8, 4, 3};
    case WG_E5M2: return (WgFloatFormat){8, 5, 2};
    case WG_F16: return (WgFloatFormat){16, 5, 10};
    case WG_BF16: return (WgFloatFormat){16, 8, 7};
    case WG_TF32: return (WgFloatFormat){32, 8, 10};
    default: return (WgFloatFormat){32, 8, 23};
    }
}

static inline int wg_exponent_bias(WgFloatFormat format) {
    return (1 << (format.exponent_bits - 1)) - 1;
}
