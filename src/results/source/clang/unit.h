// A parsed source, and the small questions about its cursors that all of the reader asks.
//
// The reader's process does nothing else, so when memory runs out it sets `failed` and goes on with whatever
// is harmless; its answer is then dropped.
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "results/source/facts.h"
#include "results/source/libclang.h"

// libclang's kinds of cursor.
enum {
    WG_CURSOR_UNION = 3,
    WG_CURSOR_FIELD = 6,
    WG_CURSOR_FUNCTION = 8,
    WG_CURSOR_VARIABLE = 9,
    WG_CURSOR_METHOD = 21,
    WG_CURSOR_CONSTRUCTOR = 24,
    WG_CURSOR_DESTRUCTOR = 25,
    WG_CURSOR_CONVERSION = 26,
    WG_CURSOR_FUNCTION_TEMPLATE = 30,
    WG_CURSOR_IMPLICIT = 100, // mostly a conversion that the language makes by itself
    WG_CURSOR_NAME = 101,
    WG_CURSOR_MEMBER = 102,
    WG_CURSOR_CALL = 103,
    WG_CURSOR_PARENTHESES = 111,
    WG_CURSOR_UNARY = 112,
    WG_CURSOR_SUBSCRIPT = 113,
    WG_CURSOR_BINARY = 114,
    WG_CURSOR_COMPOUND_ASSIGNMENT = 115,
    WG_CURSOR_CHOICE = 116,
    WG_CURSOR_C_CAST = 117,
    WG_CURSOR_STATIC_CAST = 124,
    WG_CURSOR_REINTERPRET_CAST = 126,
    WG_CURSOR_CONST_CAST = 127,
    WG_CURSOR_FUNCTIONAL_CAST = 128,
    WG_CURSOR_THIS = 132,
    WG_CURSOR_SIZEOF = 136,
    WG_CURSOR_LAMBDA = 144,
    WG_CURSOR_LABEL = 201,
    WG_CURSOR_BLOCK = 202,
    WG_CURSOR_CASE = 203,
    WG_CURSOR_DEFAULT = 204,
    WG_CURSOR_IF = 205,
    WG_CURSOR_SWITCH = 206,
    WG_CURSOR_WHILE = 207,
    WG_CURSOR_DO = 208,
    WG_CURSOR_FOR = 209,
    WG_CURSOR_RETURN = 214,
    WG_CURSOR_ASSEMBLY = 215,
    WG_CURSOR_RANGE_FOR = 225,
    WG_CURSOR_DECLARATIONS = 231,
    WG_CURSOR_DEVICE_ATTRIBUTE = 413,
    WG_CURSOR_GLOBAL_ATTRIBUTE = 414,
    WG_CURSOR_SHARED_ATTRIBUTE = 416,
};

typedef struct WgIncludedFile {
    void *file;       // libclang's
    const char *path; // real, and encoded as a record's are
    const char *text;
    bool is_library;
} WgIncludedFile;

// Something in one function's body that libclang may have read otherwise than nvcc.
typedef struct WgLocalDoubt {
    WgLineRange lines;
    const char *words;
} WgLocalDoubt;

typedef struct WgTranslationUnit {
    WgLibclang clang;
    void *parsed;
    WG_VEC(WgIncludedFile) files; // all but the system's headers
    WG_VEC(WgLineRange) switched; // lines that a flag of which we do not know may switch on or off
    WG_VEC(WgLocalDoubt) doubts;
    json_t *kept; // see wg_tu_keep
    WgArena arena;
    bool failed;
} WgTranslationUnit;

typedef struct WgCursors {
    const WgClangCursor *items;
    size_t count;
} WgCursors;

WgCursors wg_tu_children(WgTranslationUnit *unit, WgClangCursor cursor);
bool wg_tu_has_child(WgTranslationUnit *unit, WgClangCursor cursor, int kind);

// Both last as long as the unit. The first frees the string, and the second takes over the value.
const char *wg_tu_string(WgTranslationUnit *unit, WgClangString string);
json_t *wg_tu_keep(WgTranslationUnit *unit, json_t *value);
// A JSON string of any bytes.
json_t *wg_json_bytes(const char *bytes);

const char *wg_tu_name(WgTranslationUnit *unit, WgClangCursor cursor);
// As the PTX's symbol reads when demangled.
const char *wg_tu_full_name(WgTranslationUnit *unit, WgClangCursor declaration);

// A macro counts where it is used. The file is UINT32_MAX in a system's header.
WgLineRange wg_tu_line(const WgTranslationUnit *unit, WgClangLocation location);
WgLineRange wg_tu_lines(const WgTranslationUnit *unit, WgClangCursor cursor);
// Whether it lies outside the system's and the libraries' headers.
bool wg_tu_is_own(const WgTranslationUnit *unit, WgClangCursor cursor);
// The first of the unit's doubts that lies in the function, or NULL.
const char *wg_tu_doubt_in(const WgTranslationUnit *unit, WgClangCursor function);
bool wg_tu_is_switched(const WgTranslationUnit *unit, WgClangCursor cursor);

static inline bool wg_cursor_is_function(WgClangCursor cursor) {
    return cursor.kind == WG_CURSOR_FUNCTION || cursor.kind == WG_CURSOR_METHOD ||
           (cursor.kind >= WG_CURSOR_CONSTRUCTOR && cursor.kind <= WG_CURSOR_CONVERSION);
}
