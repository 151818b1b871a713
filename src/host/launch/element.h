// Numbers of the types that a kernel's arguments can have, to and from text.
#pragma once

#include "base/text.h"
#include "isa/ptx/module.h"

#define WG_ELEMENT_NAMES "i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, e4m3 and e5m2"

// One of the names above, or PTX's (`s32`), or C's (`unsigned int`). WG_NO_TYPE for any other.
WgType wg_element_named(const char *name);
const char *wg_element_name(WgType type);

static inline unsigned wg_element_bytes(WgType type) {
    return wg_type_bits(type) / 8;
}

// An integer may be signed or not, whatever its type, since PTX does not keep that apart for parameters. For
// a .b type the text decides between integer and floating point.
bool wg_element_parse(WgType type, const char *text, uint64_t *bits, WgError *error);
// Of a floating-point type.
uint64_t wg_element_from_real(WgType type, double value);
double wg_element_real(WgType type, uint64_t bits);
// With enough digits to read it back exactly.
void wg_element_print(WgText *text, WgType type, uint64_t bits);
