// What a kernel's parameters are, from its PTX and, where it has one, its C++ name.
#pragma once

#include "base/text.h"
#include "isa/ptx/module.h"

typedef enum WgParameterKind {
    WG_PARAMETER_NUMBER,
    WG_PARAMETER_POINTER,
    WG_PARAMETER_WORD, // 64 bits, of which nothing says whether they are a pointer
    WG_PARAMETER_STRUCT,
} WgParameterKind;

typedef struct WgParameter {
    const WgVariable *variable;
    WgParameterKind kind;
    const char *c_type; // or NULL
    WgType type;        // of the number, or of what a pointer points to; WG_NO_TYPE when any will do
} WgParameter;

typedef struct WgSignature {
    const char *name; // demangled
    const WgParameter *parameters;
    uint32_t count;
} WgSignature;

// False when memory runs out.
bool wg_signature_of(const WgFunction *kernel, const char *demangled, WgArena *arena, WgSignature *signature);
// The name, then a line for each parameter with an argument that would fit it.
void wg_signature_describe(const WgSignature *signature, WgText *text);
