// Just enough of C++'s lexical grammar to tell code from comments and strings. Nothing is preprocessed, and
// any text at all can be read.
#pragma once

#include "base/vec.h"

#include <stdint.h>

typedef enum WgSourceTokenKind {
    WG_SOURCE_END,
    WG_SOURCE_NAME,
    WG_SOURCE_NUMBER,
    WG_SOURCE_STRING, // or character
    WG_SOURCE_COMMENT,
    WG_SOURCE_SYMBOL, // one character, or "::", "<<" or ">>"
} WgSourceTokenKind;

typedef struct WgSourceToken {
    const char *text;
    uint32_t length, line;
    uint32_t directive; // the line of the # whose directive it is part of, or 0
    WgSourceTokenKind kind;
} WgSourceToken;

typedef struct WgSourceLexer {
    const char *cursor;
    uint32_t line, directive;
} WgSourceLexer; // starts as {text, 1}

WgSourceToken wg_source_next(WgSourceLexer *lexer);

// The tokens from `first` up to, but without, `end`.
typedef struct WgSourceSpan {
    const WgSourceToken *first, *end;
} WgSourceSpan;

typedef WG_VEC(WgSourceToken) WgSourceTokens;

// Appends all but the comments, then a WG_SOURCE_END. False when memory runs out.
bool wg_source_tokenize(const char *text, WgSourceTokens *tokens);

bool wg_source_is(const WgSourceToken *token, const char *text);
// `words` are separated by single spaces.
bool wg_source_is_any(const WgSourceToken *token, const char *words);
bool wg_source_same(const WgSourceToken *a, const WgSourceToken *b);
// The token after this one, or after the whole group that it opens with (, [ or {. At most `end`.
const WgSourceToken *wg_source_skip(const WgSourceToken *token, const WgSourceToken *end);
// The first of `words` outside any group, or the span's end.
const WgSourceToken *wg_source_find(WgSourceSpan span, const char *words);
