// C++ types, as a record describes them.
#pragma once

#include "results/source/clang/unit.h"

// Canonical, and of what a reference refers to.
WgClangType wg_cursor_type(const WgTranslationUnit *unit, WgClangCursor cursor);
// 0 for a type that has no size.
uint32_t wg_clang_type_bytes(const WgTranslationUnit *unit, WgClangType type);
// Whether a value of the type may lead to other memory: a pointer, or a struct with one in it.
bool wg_clang_type_holds_pointers(WgTranslationUnit *unit, WgClangType type);

static inline bool wg_clang_type_is_array(WgClangType type) {
    return type.kind == WG_CLANG_ARRAY || type.kind == WG_CLANG_OPEN_ARRAY;
}

static inline bool wg_clang_type_is_reference(WgClangType type) {
    return type.kind == WG_CLANG_REFERENCE || type.kind == WG_CLANG_RVALUE_REFERENCE;
}

static inline bool wg_clang_type_is_integer(WgClangType type) {
    return (type.kind >= WG_CLANG_BOOL && type.kind <= WG_CLANG_INT128) || type.kind == WG_CLANG_ENUM;
}

// A WgDeclaration, as JSON, of an object of the type. With `is_pointee` it is of an array of them, whose
// first dimension is 0.
json_t *wg_clang_declaration(WgTranslationUnit *unit, WgClangCursor declared, WgClangType type,
                             bool is_pointee);
