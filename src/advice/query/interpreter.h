// The interpreter of the expression language. It builds no tree: it evaluates as it parses, for the 32 lanes
// of one warp at once, and is run again for each warp.
#pragma once

#include "advice/query/tokens.h"
#include "advice/query/types.h"

// A declared array, or the one that an index with no declaration refers to.
typedef struct WgCArray {
    const char *name;
    const WgCType *type;
} WgCArray;

typedef struct WgCValue {
    const WgCType *type;
    const WgCArray *array;        // that a pointer or a place is in
    bool is_place;                // an object in shared memory, and not its contents
    bool varies;                  // may differ between threads
    int64_t lanes[WG_WARP_LANES]; // integers; byte offsets for a pointer or a place
} WgCValue;

typedef struct WgCName {
    const char *name;
    const WgCType *type; // if it names a type; otherwise it has a value
    WgCValue value;
    const struct WgCName *next;
} WgCName;

typedef struct WgInterpreter {
    const WgQuery *query;
    const WgQueryToken *token; // the next
    WgArena *arena;
    WgQueryError *error;
    const WgCName *names;        // the latest first
    const WgCArray *last_array;  // that was declared
    const WgCType *default_type; // of an array that was not
    uint32_t first_thread;
    uint32_t active; // only these lanes can fail: the others are past the block, or in a branch not taken
    unsigned depth;
} WgInterpreter;

// ---- interpreter.c ----

bool wg_c_sees(const WgInterpreter *in, const char *text);
bool wg_c_accept(WgInterpreter *in, const char *text);
bool wg_c_expect(WgInterpreter *in, const char *text);
// Fails with "expected `what`", naming what stands there instead.
bool wg_c_unexpected(WgInterpreter *in, const char *what);
// Guards recursion; the caller lowers `depth` again.
bool wg_c_descend(WgInterpreter *in);
// A copy in the arena; NULL, with the error set, when memory runs out.
void *wg_c_keep(WgInterpreter *in, const void *object, size_t size);
bool wg_c_define(WgInterpreter *in, WgCName name);
const WgCName *wg_c_look_up(const WgInterpreter *in, const char *name);
WgCValue wg_c_constant(const WgCType *type, int64_t number);

// ---- declarations.c ----

bool wg_c_starts_type(const WgInterpreter *in);
// As in a cast: specifiers, then any stars.
bool wg_c_type_name(WgInterpreter *in, const WgCType **type);
// Up to and with its semicolon.
bool wg_c_declaration(WgInterpreter *in);
// An array of `default_type` with no size, for a name that was not declared, or for none.
bool wg_c_implicit_array(WgInterpreter *in, const char *name, WgCValue *value);

// ---- expressions.c ----

bool wg_c_expression(WgInterpreter *in, WgCValue *value);

// ---- operators.c: each takes the token to blame ----

bool wg_c_require_integer(WgInterpreter *in, const WgQueryToken *at, const WgCValue *value);
// Turns an array into a pointer to its first element, and leaves other values alone.
bool wg_c_decay(WgInterpreter *in, WgCValue *value);
bool wg_c_convert(WgInterpreter *in, const WgQueryToken *at, WgCValue *value, const WgCType *type);
bool wg_c_address_of(WgInterpreter *in, const WgQueryToken *at, WgCValue *value);
bool wg_c_subscript(WgInterpreter *in, const WgQueryToken *at, WgCValue *value, const WgCValue *index);
// `left` gets the result. && and || are the caller's, since they decide what is evaluated.
bool wg_c_binary(WgInterpreter *in, const WgQueryToken *at, const char *symbol, WgCValue *left,
                 WgCValue *right);
const WgCType *wg_c_common_type(const WgCType *a, const WgCType *b);
uint32_t wg_c_true_lanes(const WgCValue *value);
