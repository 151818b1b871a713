// Splits an expression into tokens, and points at a place in it.
#include "advice/query/tokens.h"

#include "base/bits.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONTEXT_BEFORE = 50, CONTEXT_AFTER = 24 }; // characters shown around an error

void wg_query_error_set(WgQueryError *error, const WgQueryToken *place, const char *format, ...) {
    *error = (WgQueryError){.text = place->source, .offset = place->offset, .length = place->length};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->error.message, sizeof error->error.message, format, arguments);
    va_end(arguments);
}

void wg_query_error_text(WgText *text, const WgQueryError *error) {
    wg_text_add(text, error->error.message);
    if (!error->text)
        return;
    const char *place = error->text + error->offset, *start = place;
    while (start > error->text && start[-1] != '\n' && place - start < CONTEXT_BEFORE)
        start--;
    size_t after = WG_MIN(strcspn(place, "\r\n"), CONTEXT_AFTER);
    wg_text_add(text, "\n  ");
    for (const char *at = start; at < place + after; at++)
        wg_text_append(text, isprint((unsigned char)*at) ? at : isspace((unsigned char)*at) ? " " : "?", 1);
    wg_text_printf(text, "\n  %*s^", (int)(place - start), "");
    for (size_t i = 1; i < WG_MIN(error->length, after); i++)
        wg_text_add(text, "~");
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r\n");
        const char *comment_end = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
        if (comment_end)
            at = comment_end + 2;
        else if (strncmp(at, "//", 2) == 0)
            at += strcspn(at, "\n");
        else
            return at;
    }
}

static size_t word_length(const char *at) {
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    return length;
}

static size_t symbol_length(const char *at) {
    static const char pairs[][3] = {"<<", ">>", "<=", ">=", "==", "!=", "&&",
                                    "||", "->", "++", "--", "+=", "-=", "*="};
    for (size_t i = 0; i < WG_COUNT(pairs); i++)
        if (strncmp(at, pairs[i], 2) == 0)
            return 2;
    return strchr("+-*/%&|^~!<>=?:;,.()[]{}", *at) ? 1 : 0;
}

// C gives a literal the first type that holds it; only a decimal one skips the unsigned types.
static bool read_number(WgQueryToken *token, WgQueryError *error) {
    bool is_binary = strncasecmp(token->text, "0b", 2) == 0;
    const char *digits = token->text + (is_binary ? 2 : 0);
    char *suffix;
    errno = 0;
    token->number = strtoull(digits, &suffix, is_binary ? 2 : 0);
    if (suffix == digits || strlen(suffix) > 3 || suffix[strspn(suffix, "uUlL")])
        return WG_QUERY_FAIL(error, token, "`%.40s` is not an integer", token->text);
    if (errno)
        return WG_QUERY_FAIL(error, token, "this number needs more than 64 bits");
    bool may_be_unsigned = strpbrk(suffix, "uU") || token->text[0] == '0';
    token->is_long = strpbrk(suffix, "lL") || token->number > (may_be_unsigned ? UINT32_MAX : INT32_MAX);
    token->is_unsigned =
        strpbrk(suffix, "uU") || token->number > (uint64_t)(token->is_long ? INT64_MAX : INT32_MAX);
    return true;
}

static bool read_token(WgQueryToken *token, WgArena *arena, WgQueryError *error) {
    const char *at = token->source + token->offset;
    token->length = word_length(at);
    if (token->length) {
        token->kind = isdigit((unsigned char)*at) ? WG_QUERY_NUMBER : WG_QUERY_NAME;
        if (token->kind == WG_QUERY_NUMBER && at[token->length] == '.')
            token->length += 1 + word_length(at + token->length + 1);
    } else if (*at) {
        token->kind = WG_QUERY_SYMBOL;
        token->length = symbol_length(at);
        if (!token->length)
            return WG_QUERY_FAIL(error, token,
                                 *at == '#' ? "there is no preprocessor here; write `const int N = 32;`"
                                            : "this character has no meaning in an index expression");
    }
    token->text = wg_arena_strndup(arena, at, token->length);
    if (!token->text)
        return wg_out_of_memory(&error->error);
    return token->kind != WG_QUERY_NUMBER || read_number(token, error);
}

static bool read_tokens(const char *source, WgQueryToken *tokens, WgArena *arena, WgQueryError *error) {
    const char *at = strncmp(source, "\xef\xbb\xbf", 3) == 0 ? source + 3 : source;
    int depth = 0;
    for (WgQueryToken *token = tokens;; token++) {
        at = skip_blanks(at);
        *token = (WgQueryToken){.source = source, .offset = at - source};
        if (!read_token(token, arena, error))
            return false;
        if (token->kind == WG_QUERY_END)
            return true;
        depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
        if (depth > WG_QUERY_MAX_DEPTH)
            return WG_QUERY_FAIL(error, token, "nesting is too deep: the limit is a depth of %d",
                                 WG_QUERY_MAX_DEPTH);
        if (token == tokens + WG_QUERY_MAX_TOKENS)
            return WG_QUERY_FAIL(
                error, token,
                "the expression is too long: the limits are %d tokens and a nesting depth of %d",
                WG_QUERY_MAX_TOKENS, WG_QUERY_MAX_DEPTH);
        at += token->length;
    }
}

const WgQueryToken *wg_query_tokenize(const char *source, WgArena *arena, WgQueryError *error) {
    WgQueryToken *tokens = wg_arena_alloc(arena, strnlen(source, WG_QUERY_MAX_TOKENS) + 1, sizeof *tokens);
    bool done = tokens ? read_tokens(source, tokens, arena, error) : wg_out_of_memory(&error->error);
    return done ? tokens : NULL;
}
