// Every floating-point format as a row of one table, and the way between its bits and a double, which holds
// any of their values exactly.
#pragma once

#include "isa/ptx/module.h"

// The NaNs that the GPU produces.
enum { WG_HALF_NAN = 0x7fff, WG_FLOAT_NAN = 0x7fffffff };

// From the top: a sign bit if it has one, the exponent, the fraction, and padding.
typedef struct WgFloatFormat {
    int bits; // that a value takes in a register
    int exponent_bits, fraction_bits, padding;
    uint64_t largest; // the finite magnitude, without padding; any above it is infinity or a NaN
    bool is_unsigned;
    bool lacks_zero; // the lowest exponent is a normal one
} WgFloatFormat;

// In the header, so that a row is a constant in vector code.
static const WgFloatFormat wg_float_formats[] = {
    // These three have neither infinity nor NaN, and the largest number takes the place of both.
    [WG_E2M1] = {4, 2, 1, 0, 0x7},
    [WG_E2M3] = {8, 2, 3, 0, 0x1f},
    [WG_E3M2] = {8, 3, 2, 0, 0x1f},
    // These three have no infinity, and one NaN.
    [WG_UE8M0] = {8, 8, 0, 0, 0xfe, .is_unsigned = true, .lacks_zero = true},
    [WG_UE5M3] = {8, 5, 3, 0, 0xfe, .is_unsigned = true},
    [WG_E4M3] = {8, 4, 3, 0, 0x7e},

    [WG_E5M2] = {8, 5, 2, 0, 0x7b},
    [WG_F16] = {16, 5, 10, 0, 0x7bff},
    [WG_BF16] = {16, 8, 7, 0, 0x7f7f},
    [WG_TF32] = {32, 8, 10, 13, 0x3fbff},
    [WG_F32] = {32, 8, 23, 0, 0x7f7fffff},
    [WG_F64] = {64, 11, 52, 0, 0x7fefffffffffffff},
};

static inline int wg_exponent_bias(const WgFloatFormat *format) {
    return (1 << (format->exponent_bits - 1)) - 1;
}

// Of a packed type; any other type is its own element.
WgType wg_element_type(WgType type);

// `flags` are an instruction's modifiers. Reading obeys .ftz.
double wg_format_read(WgType type, uint64_t bits, uint64_t flags);
// Writing obeys the rounding, .ftz, .sat, .relu and .satfinite. Every NaN becomes the type's canonical one.
uint64_t wg_format_write(WgType type, double value, uint64_t flags);

// A NaN in another format, made quiet, with its sign and as much of its payload as fits.
uint64_t wg_format_carry_nan(WgType to, WgType from, uint64_t bits);

// In the direction that a rounding modifier of either kind names.
double wg_round_to_integer(double value, uint64_t flags);

// Without modifiers, for types of up to 32 bits. Narrowing rounds to nearest even.
float wg_float_from(WgType type, uint32_t bits);
uint32_t wg_float_to(WgType type, double value);
