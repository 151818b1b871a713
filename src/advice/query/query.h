// A question to `warpgrind banks`, and the accesses that it describes. docs/banks.md gives the language.
#pragma once

#include "advice/layout/layout.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"

enum {
    WG_QUERY_MAX_DEPTH = 64,
    WG_QUERY_MAX_TOKENS = 2048,
    WG_QUERY_MAX_BYTES = 1 << 24, // of an array; far above any GPU's shared memory
    WG_QUERY_MAX_THREADS = 1024,
};

typedef struct WgQueryOp {
    const char *name;
    WgBankOp op;
    uint32_t lanes;    // of each warp, that give an address
    uint32_t first_sm; // that has the instruction
} WgQueryOp;

// NULL past the last; the first is "load".
const WgQueryOp *wg_query_op_at(size_t index);

typedef struct WgQueryConstant {
    const char *name;
    int32_t value;
} WgQueryConstant;

typedef struct WgQuery {
    const char *expression; // or NULL, and then
    const char *words;      // one word for each lane: "0,96,128"
    const char *type;       // of the access; NULL for what the expression says, or else float
    const WgQueryOp *op;
    uint32_t block[3]; // at most WG_QUERY_MAX_THREADS threads
    const WgQueryConstant *constants;
    size_t constant_count;
} WgQuery;

// An error, and the place in the user's text that it is about.
typedef struct WgQueryError {
    WgError error;
    const char *text; // NULL when it has no place
    size_t offset, length;
} WgQueryError;

// Appends the message, then the line of text with a caret under the place.
void wg_query_error_text(WgText *text, const WgQueryError *error);

// What the block does. A value wider than its alignment, such as a float3, takes several requests in each
// warp.
typedef struct WgQueryAccesses {
    const WgQueryOp *op;
    uint32_t block[3];
    WgArrayInstance array; // at address 0; its uses are the requests
    uint32_t *warps;       // of each request
    const char *element_type;
    bool is_struct, is_declared;
    uint32_t value_bytes, request_bytes; // of one lane
    WgArena arena;
} WgQueryAccesses;

// Free `accesses->arena` afterwards, whatever the result.
bool wg_query_evaluate(const WgQuery *query, WgQueryAccesses *accesses, WgQueryError *error);
