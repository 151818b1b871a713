#include "host/launch/element.h"

#include "base/bits.h"
#include "isa/alu/formats.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    WgType type;
    const char *names[4]; // the first is the one that is shown
} elements[] = {
    {WG_S8, {"i8", "s8", "signed char", "char"}},
    {WG_S16, {"i16", "s16", "short"}},
    {WG_S32, {"i32", "s32", "int"}},
    {WG_S64, {"i64", "s64", "long", "long long"}},
    {WG_U8, {"u8", "unsigned char", "bool"}},
    {WG_U16, {"u16", "unsigned short"}},
    {WG_U32, {"u32", "unsigned int", "unsigned"}},
    {WG_U64, {"u64", "unsigned long", "unsigned long long"}},
    {WG_F16, {"f16", "half", "__half"}},
    {WG_BF16, {"bf16", "__nv_bfloat16"}},
    {WG_F32, {"f32", "float"}},
    {WG_F64, {"f64", "double"}},
    {WG_E4M3, {"e4m3", "__nv_fp8_e4m3"}},
    {WG_E5M2, {"e5m2", "__nv_fp8_e5m2"}},
};

WgType wg_element_named(const char *name) {
    for (size_t i = 0; i < WG_COUNT(elements); i++)
        for (size_t j = 0; j < WG_COUNT(elements[i].names) && elements[i].names[j]; j++)
            if (!strcmp(name, elements[i].names[j]))
                return elements[i].type;
    return WG_NO_TYPE;
}

const char *wg_element_name(WgType type) {
    for (size_t i = 0; i < WG_COUNT(elements); i++)
        if (elements[i].type == type)
            return elements[i].names[0];
    return wg_type_name(type);
}

typedef union Double {
    double value;
    uint64_t bits;
} Double;

uint64_t wg_element_from_real(WgType type, double value) {
    return type == WG_F64 ? (Double){.value = value}.bits : wg_float_to(type, value);
}

double wg_element_real(WgType type, uint64_t bits) {
    return type == WG_F64 ? (Double){.bits = bits}.value : wg_float_from(type, (uint32_t)bits);
}

static bool parse_real(WgType type, const char *text, uint64_t *bits) {
    char *end;
    *bits = wg_element_from_real(type, strtod(text, &end));
    return end > text && (!*end || !strcmp(end, "f"));
}

// Gives EINVAL for what is no integer, and ERANGE for one that does not fit.
static int parse_integer(unsigned width, const char *text, uint64_t *bits) {
    if (!strcmp(text, "true") || !strcmp(text, "false")) {
        *bits = *text == 't';
        return 0;
    }
    bool negative = *text == '-';
    const char *digits = text + (negative || *text == '+');
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, strncasecmp(digits, "0x", 2) ? 10 : 16);
    if (!isdigit((unsigned char)*digits) || *end)
        return EINVAL;
    *bits = (negative ? -magnitude : magnitude) & wg_low_bits(width);
    return errno || magnitude > (negative ? UINT64_C(1) << (width - 1) : wg_low_bits(width)) ? ERANGE : 0;
}

bool wg_element_parse(WgType type, const char *text, uint64_t *bits, WgError *error) {
    static const WgType real_of[WG_TYPE_COUNT] = {[WG_B16] = WG_F16, [WG_B32] = WG_F32, [WG_B64] = WG_F64};
    if (wg_type_is_float(type))
        return parse_real(type, text, bits) || WG_FAIL(error, "`%s` is not a number", text);
    int problem = parse_integer(wg_type_bits(type), text, bits);
    if (problem == ERANGE)
        return WG_FAIL(error, "%s does not fit in %u bits", text, wg_type_bits(type));
    return !problem || (real_of[type] && parse_real(real_of[type], text, bits)) ||
           WG_FAIL(error, "`%s` is not an integer", text);
}

void wg_element_print(WgText *text, WgType type, uint64_t bits) {
    if (wg_type_is_float(type))
        wg_text_printf(text, "%.*g", type == WG_F64 ? 17 : 9, wg_element_real(type, bits));
    else if (wg_type_is_signed(type))
        wg_text_printf(text, "%" PRId64, wg_sign_extend(bits, wg_type_bits(type)));
    else
        wg_text_printf(text, "%" PRIu64, bits);
}
