// The tokens of the expression language, which are C's.
#pragma once

#include "advice/query/query.h"

typedef enum WgQueryTokenKind {
    WG_QUERY_END,
    WG_QUERY_NAME,
    WG_QUERY_NUMBER,
    WG_QUERY_SYMBOL
} WgQueryTokenKind;

typedef struct WgQueryToken {
    WgQueryTokenKind kind;
    const char *text;   // a copy, ending with a NUL
    const char *source; // all of the text that it came from
    size_t offset, length;
    uint64_t number;
    bool is_unsigned, is_long; // the number's type
} WgQueryToken;

// The tokens end with a WG_QUERY_END. NULL on an error.
const WgQueryToken *wg_query_tokenize(const char *source, WgArena *arena, WgQueryError *error);

void wg_query_error_set(WgQueryError *error, const WgQueryToken *place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Sets the error and gives false.
#define WG_QUERY_FAIL(error, place, ...) (wg_query_error_set(error, place, __VA_ARGS__), false)
