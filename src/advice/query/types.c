// The table of built-in types.
#include "advice/query/types.h"

#include "base/bits.h"

#include <string.h>

#define INTEGER(name, bytes, is_unsigned) \
    { name, WG_C_INTEGER, bytes, bytes, is_unsigned, NULL, 0, NULL }
#define FLOAT(name, bytes) \
    { name, WG_C_FLOAT, bytes, bytes, false, NULL, 0, NULL }
#define VECTOR(name, element, bytes, length, alignment) \
    { name, WG_C_VECTOR, (bytes) * (length), alignment, false, element, length, NULL }
// Vectors of three are aligned only as their elements are, and none to more than 16.
#define VECTORS(name, element, bytes)                                                             \
    VECTOR(name "1", element, bytes, 1, bytes), VECTOR(name "2", element, bytes, 2, 2 * (bytes)), \
        VECTOR(name "3", element, bytes, 3, bytes),                                               \
        VECTOR(name "4", element, bytes, 4, WG_MIN(4 * (bytes), 16))

enum { I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64 };

static const WgCType types[] = {
    [I8] = INTEGER("char", 1, false),
    [U8] = INTEGER("uchar", 1, true),
    [I16] = INTEGER("short", 2, false),
    [U16] = INTEGER("ushort", 2, true),
    [I32] = INTEGER("int", 4, false),
    [U32] = INTEGER("unsigned", 4, true),
    [I64] = INTEGER("long", 8, false),
    [U64] = INTEGER("ulong", 8, true),
    [F16] = FLOAT("half", 2),
    [F32] = FLOAT("float", 4),
    [F64] = FLOAT("double", 8),
    INTEGER("bool", 1, true),
    INTEGER("uint", 4, true),
    INTEGER("size_t", 8, true),
    INTEGER("int8_t", 1, false),
    INTEGER("uint8_t", 1, true),
    INTEGER("int16_t", 2, false),
    INTEGER("uint16_t", 2, true),
    INTEGER("int32_t", 4, false),
    INTEGER("uint32_t", 4, true),
    INTEGER("int64_t", 8, false),
    INTEGER("uint64_t", 8, true),
    FLOAT("__half", 2),
    FLOAT("__nv_bfloat16", 2),
    FLOAT("nv_bfloat16", 2),
    FLOAT("bfloat16", 2),
    FLOAT("__nv_fp8_e4m3", 1),
    FLOAT("__nv_fp8_e5m2", 1),
    VECTOR("half2", &types[F16], 2, 2, 4),
    VECTOR("__half2", &types[F16], 2, 2, 4),
    VECTOR("__nv_bfloat162", &types[F16], 2, 2, 4),
    VECTOR("nv_bfloat162", &types[F16], 2, 2, 4),
    VECTOR("cuComplex", &types[F32], 4, 2, 8),
    VECTOR("cuFloatComplex", &types[F32], 4, 2, 8),
    VECTOR("cuDoubleComplex", &types[F64], 8, 2, 16),
    VECTORS("float", &types[F32], 4),
    VECTORS("double", &types[F64], 8),
    VECTORS("char", &types[I8], 1),
    VECTORS("uchar", &types[U8], 1),
    VECTORS("short", &types[I16], 2),
    VECTORS("ushort", &types[U16], 2),
    VECTORS("int", &types[I32], 4),
    VECTORS("uint", &types[U32], 4),
    VECTORS("long", &types[I64], 8),
    VECTORS("ulong", &types[U64], 8),
    VECTORS("longlong", &types[I64], 8),
    VECTORS("ulonglong", &types[U64], 8),
};

const WgCType *wg_c_integer(uint32_t bytes, bool is_unsigned) {
    return &types[I8 + 2 * __builtin_ctz(bytes) + is_unsigned];
}

const WgCType *wg_c_builtin(const char *name) {
    for (size_t i = 0; i < WG_COUNT(types); i++)
        if (strcmp(types[i].name, name) == 0)
            return &types[i];
    return NULL;
}

void wg_c_offer_builtins(WgNearest *nearest) {
    for (size_t i = 0; i < WG_COUNT(types); i++)
        wg_nearest_offer(nearest, types[i].name);
}

bool wg_c_member(const WgCType *type, const char *name, WgCMember *member, WgNearest *nearest) {
    static const char *const components[] = {"x", "y", "z", "w"};
    for (uint32_t i = 0; type->kind == WG_C_VECTOR && i < type->length && i < WG_COUNT(components); i++) {
        *member = (WgCMember){components[i], type->element, i * type->element->bytes, NULL};
        if (strcmp(member->name, name) == 0)
            return true;
        wg_nearest_offer(nearest, member->name);
    }
    for (const WgCMember *next = type->members; next; next = next->next) {
        *member = *next;
        if (strcmp(member->name, name) == 0)
            return true;
        wg_nearest_offer(nearest, member->name);
    }
    return false;
}

const WgCType *wg_c_innermost(const WgCType *type) {
    while (type->kind == WG_C_ARRAY)
        type = type->element;
    return type;
}
