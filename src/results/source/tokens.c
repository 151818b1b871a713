#include "results/source/tokens.h"

#include <string.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c) {
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80);
}

static void skip_space(WgSourceLexer *lexer) {
    for (;; lexer->cursor++) {
        if (*lexer->cursor == '\\' && lexer->cursor[1] == '\n') {
            lexer->cursor++;
            lexer->line++;
        } else if (*lexer->cursor == '\n') {
            lexer->line++;
            lexer->directive = 0;
        } else if (!*lexer->cursor || !strchr(" \t\r\f\v", *lexer->cursor)) {
            return;
        }
    }
}

// An open quote ends with its line, as it may be an apostrophe in text that #if leaves out.
static const char *end_of_quote(const char *start) {
    const char *at = start + 1;
    while (*at && *at != *start && *at != '\n')
        at += *at == '\\' && at[1] ? 2 : 1;
    return at + (*at == *start);
}

static const char *end_of_token(const char *at, WgSourceTokenKind *kind) {
    if (at[0] == '/' && (at[1] == '/' || at[1] == '*')) {
        *kind = WG_SOURCE_COMMENT;
        if (at[1] == '/')
            return at + strcspn(at, "\n");
        const char *close = strstr(at + 2, "*/");
        return close ? close + 2 : at + strlen(at);
    }
    if (*at == '"' || *at == '\'') {
        *kind = WG_SOURCE_STRING;
        return end_of_quote(at);
    }
    if (is_name_character(*at)) {
        *kind = is_digit(*at) ? WG_SOURCE_NUMBER : WG_SOURCE_NAME;
        while (is_name_character(*at) || (*kind == WG_SOURCE_NUMBER && (*at == '.' || *at == '\'')))
            at++;
        return at;
    }
    *kind = WG_SOURCE_SYMBOL;
    return at + (at[1] == *at && strchr(":<>", *at) ? 2 : 1);
}

WgSourceToken wg_source_next(WgSourceLexer *lexer) {
    skip_space(lexer);
    if (*lexer->cursor == '#' && !lexer->directive)
        lexer->directive = lexer->line;
    WgSourceToken token = {.text = lexer->cursor, .line = lexer->line};
    if (!*token.text)
        return token;
    token.directive = lexer->directive;
    for (const char *end = end_of_token(token.text, &token.kind); lexer->cursor < end; lexer->cursor++)
        lexer->line += *lexer->cursor == '\n';
    token.length = (uint32_t)(lexer->cursor - token.text);
    return token;
}

bool wg_source_tokenize(const char *text, WgSourceTokens *tokens) {
    WgSourceLexer lexer = {.cursor = text, .line = 1};
    WgSourceToken token;
    do {
        token = wg_source_next(&lexer);
        if (token.kind != WG_SOURCE_COMMENT && !WG_PUSH(tokens, token))
            return false;
    } while (token.kind != WG_SOURCE_END);
    return true;
}

bool wg_source_is(const WgSourceToken *token, const char *text) {
    return !strncmp(token->text, text, token->length) && !text[token->length];
}

bool wg_source_is_any(const WgSourceToken *token, const char *words) {
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == token->length && !memcmp(words, token->text, length))
            return true;
    }
    return false;
}

bool wg_source_same(const WgSourceToken *a, const WgSourceToken *b) {
    return a->length == b->length && !memcmp(a->text, b->text, a->length);
}

const WgSourceToken *wg_source_skip(const WgSourceToken *token, const WgSourceToken *end) {
    for (int depth = 0; token < end;) {
        depth += wg_source_is_any(token, "( [ {") - wg_source_is_any(token, ") ] }");
        token++;
        if (depth <= 0)
            return token;
    }
    return end;
}

const WgSourceToken *wg_source_find(WgSourceSpan span, const char *words) {
    while (span.first < span.end && !wg_source_is_any(span.first, words))
        span.first = wg_source_skip(span.first, span.end);
    return span.first;
}
