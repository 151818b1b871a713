// The types of PTX, and what a literal means in each.
#include "base/bits.h"
#include "isa/ptx/module.h"

#include <string.h>

typedef enum Nature { PLAIN, SIGNED, FLOAT } Nature;

static const struct {
    const char *name;
    unsigned bits;
    Nature nature;
} types[WG_TYPE_COUNT] = {
    [WG_NO_TYPE] = {"", 0, PLAIN},     [WG_PRED] = {"pred", 1, PLAIN},
    [WG_B1] = {"b1", 1, PLAIN},        [WG_B8] = {"b8", 8, PLAIN},
    [WG_B16] = {"b16", 16, PLAIN},     [WG_B32] = {"b32", 32, PLAIN},
    [WG_B64] = {"b64", 64, PLAIN},     [WG_B128] = {"b128", 128, PLAIN},
    [WG_U4] = {"u4", 4, PLAIN},        [WG_U8] = {"u8", 8, PLAIN},
    [WG_U16] = {"u16", 16, PLAIN},     [WG_U32] = {"u32", 32, PLAIN},
    [WG_U64] = {"u64", 64, PLAIN},     [WG_U16X2] = {"u16x2", 32, PLAIN},
    [WG_S4] = {"s4", 4, SIGNED},       [WG_S8] = {"s8", 8, SIGNED},
    [WG_S16] = {"s16", 16, SIGNED},    [WG_S32] = {"s32", 32, SIGNED},
    [WG_S64] = {"s64", 64, SIGNED},    [WG_S16X2] = {"s16x2", 32, SIGNED},
    [WG_F16] = {"f16", 16, FLOAT},     [WG_F16X2] = {"f16x2", 32, FLOAT},
    [WG_BF16] = {"bf16", 16, FLOAT},   [WG_BF16X2] = {"bf16x2", 32, FLOAT},
    [WG_TF32] = {"tf32", 32, FLOAT},   [WG_F32] = {"f32", 32, FLOAT},
    [WG_F32X2] = {"f32x2", 64, FLOAT}, [WG_F64] = {"f64", 64, FLOAT},
    [WG_E4M3] = {"e4m3", 8, FLOAT},    [WG_E4M3X2] = {"e4m3x2", 16, FLOAT},
    [WG_E5M2] = {"e5m2", 8, FLOAT},    [WG_E5M2X2] = {"e5m2x2", 16, FLOAT},
    [WG_E2M1] = {"e2m1", 4, FLOAT},    [WG_E2M1X2] = {"e2m1x2", 8, FLOAT},
    [WG_E2M3] = {"e2m3", 8, FLOAT},    [WG_E2M3X2] = {"e2m3x2", 16, FLOAT},
    [WG_E3M2] = {"e3m2", 8, FLOAT},    [WG_E3M2X2] = {"e3m2x2", 16, FLOAT},
    [WG_UE8M0] = {"ue8m0", 8, FLOAT},  [WG_UE8M0X2] = {"ue8m0x2", 16, FLOAT},
    [WG_UE5M3] = {"ue5m3", 8, FLOAT},  [WG_UE5M3X2] = {"ue5m3x2", 16, FLOAT},
    [WG_U8X4] = {"u8x4", 32, PLAIN},   [WG_S8X4] = {"s8x4", 32, SIGNED},
};

unsigned wg_type_bits(WgType type) {
    return types[type].bits;
}

bool wg_type_is_signed(WgType type) {
    return types[type].nature == SIGNED;
}

bool wg_type_is_float(WgType type) {
    return types[type].nature == FLOAT;
}

const char *wg_type_name(WgType type) {
    return types[type].name;
}

WgType wg_type_named(const char *name, size_t length) {
    for (WgType type = WG_PRED; type < WG_TYPE_COUNT; type++)
        if (strlen(types[type].name) == length && !memcmp(types[type].name, name, length))
            return type;
    return WG_NO_TYPE;
}

typedef union Single {
    float value;
    uint32_t bits;
} Single;

typedef union Double {
    double value;
    uint64_t bits;
} Double;

uint64_t wg_literal_bits(const WgOperand *literal, WgType type) {
    uint64_t bits = literal->value;
    unsigned width = wg_type_bits(type);
    if (type == WG_NO_TYPE)
        return bits;
    if (type == WG_PRED)
        return bits != 0;
    if (literal->kind == WG_OPERAND_INTEGER && type == WG_F32)
        return (Single){.value = (float)(int64_t)bits}.bits;
    if (literal->kind == WG_OPERAND_INTEGER && type == WG_F64)
        return (Double){.value = (double)(int64_t)bits}.bits;
    if (literal->kind == WG_OPERAND_FLOAT32 && type == WG_F64)
        return (Double){.value = (Single){.bits = (uint32_t)bits}.value}.bits;
    if (literal->kind == WG_OPERAND_FLOAT64 && width == 32)
        return (Single){.value = (float)(Double){.bits = bits}.value}.bits;
    return bits & wg_low_bits(width);
}
