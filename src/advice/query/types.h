// C's types with CUDA's additions, laid out as nvcc does on a 64-bit host.
#pragma once

#include "banks/nearest.h"
#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum WgCKind {
    WG_C_INTEGER,
    WG_C_FLOAT,
    WG_C_VECTOR,
    WG_C_STRUCT,
    WG_C_UNION,
    WG_C_ARRAY,
    WG_C_POINTER
} WgCKind;

typedef struct WgCType {
    const char *name; // NULL for an array or a pointer
    WgCKind kind;
    uint32_t bytes, alignment;
    bool is_unsigned;
    const struct WgCType *element; // of a vector, array or pointer
    uint32_t length;               // of a vector or array; 0 for `[]`
    const struct WgCMember *members;
} WgCType;

typedef struct WgCMember {
    const char *name;
    const WgCType *type;
    uint32_t offset;
    const struct WgCMember *next;
} WgCMember;

const WgCType *wg_c_integer(uint32_t bytes, bool is_unsigned);

// The types that need no declaration, by a name of one word. NULL for another name.
const WgCType *wg_c_builtin(const char *name);
void wg_c_offer_builtins(WgNearest *nearest);

// Finds a struct's member, or a vector's x, y, z or w; otherwise offers their names.
bool wg_c_member(const WgCType *type, const char *name, WgCMember *member, WgNearest *nearest);

// Past all array dimensions.
const WgCType *wg_c_innermost(const WgCType *type);
