// The floating-point formats, between their bits and a double, which holds any of their values exactly.
#pragma once

#include "isa/ptx/module.h"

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
