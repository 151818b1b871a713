// Text to tokens. The text ends with a NUL, so looking one character ahead is always safe.
#include "isa/ptx/parser/parser.h"

#include <locale.h>
#include <stdlib.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static bool is_name_character(char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '$';
}

static const char *skip_block_comment(WgParser *p, const char *at) {
    uint32_t line = p->line;
    for (at += 2; at[0] != '*' || at[1] != '/'; at++) {
        if (!*at)
            wg_ptx_fail_at(p, line, "this comment never ends");
        p->line += *at == '\n';
    }
    return at + 2;
}

// The preprocessor's line markers mean nothing here. Its other directives are errors.
static bool is_line_marker(const char *at) {
    return at[0] == '#' && (!strncmp(at + 1, "line", 4) || (at[1] == ' ' && is_digit(at[2])));
}

static const char *skip_space(WgParser *p, const char *at) {
    for (;;) {
        if (*at == ' ' || (*at >= '\t' && *at <= '\r'))
            p->line += *at++ == '\n';
        else if ((at[0] == '/' && at[1] == '/') || is_line_marker(at))
            at = strchrnul(at, '\n');
        else if (at[0] == '/' && at[1] == '*')
            at = skip_block_comment(p, at);
        else
            return at;
    }
}

static const char *scan_name(const char *at, bool with_dots) {
    for (;;) {
        if (is_name_character(*at) || (with_dots && at[0] == '.' && is_name_character(at[1])))
            at++;
        else if (at[0] == ':' && at[1] == ':')
            at += 2;
        else
            return at;
    }
}

static unsigned digit_value(char c) {
    if (is_digit(c))
        return (unsigned)(c - '0');
    return is_letter(c) ? (unsigned)((c | 0x20) - 'a' + 10) : UINT32_MAX;
}

static const char *scan_digits(WgParser *p, const char *at, unsigned base) {
    uint64_t value = 0;
    for (; digit_value(*at) < base; at++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(*at), &value))
            wg_ptx_fail_at(p, p->line, "this number does not fit in 64 bits");
    p->token.value = value;
    return at;
}

static const char *scan_hex_float(WgParser *p, const char *at, int kind, long digits) {
    const char *end = scan_digits(p, at, 16);
    if (end - at != digits)
        wg_ptx_fail_at(p, p->line, "a constant that starts with `%.2s` needs %ld hexadecimal digits", at - 2,
                       digits);
    p->token.kind = kind;
    return end;
}

static const char *scan_decimal_float(WgParser *p, const char *at) {
    // The user's program, in which this may run, can have set a locale with a decimal comma.
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        wg_ptx_out_of_memory(p);
    char *end;
    double value = strtod_l(at, &end, plain);
    freelocale(plain);
    memcpy(&p->token.value, &value, sizeof value);
    p->token.kind = WG_TOKEN_FLOAT64;
    return end;
}

static const char *scan_number(WgParser *p, const char *at) {
    int prefix = at[0] == '0' ? at[1] | 0x20 : 0;
    if (prefix == 'f')
        return scan_hex_float(p, at + 2, WG_TOKEN_FLOAT32, 8);
    if (prefix == 'd')
        return scan_hex_float(p, at + 2, WG_TOKEN_FLOAT64, 16);
    const char *end = at;
    while (is_digit(*end))
        end++;
    if (*end == '.' || (*end | 0x20) == 'e')
        return scan_decimal_float(p, at);
    if (prefix == 'x' || prefix == 'b')
        end = scan_digits(p, at + 2, prefix == 'x' ? 16 : 2);
    else
        end = scan_digits(p, at, at[0] == '0' ? 8 : 10);
    p->token.kind = WG_TOKEN_INTEGER;
    p->token.is_unsigned = *end == 'U' || p->token.value > INT64_MAX;
    return end + (*end == 'U');
}

static const char *scan_string(WgParser *p, const char *at) {
    for (at++; *at != '"'; at++) {
        at += *at == '\\';
        if (!*at || *at == '\n')
            wg_ptx_fail_at(p, p->line, "this string never ends");
    }
    return at + 1;
}

static bool is_double_operator(const char *at) {
    if (at[1] == '=')
        return strchr("<>=!", at[0]);
    return at[1] == at[0] && strchr("<>&|", at[0]);
}

static const char *scan_token(WgParser *p, const char *at) {
    WgToken *token = &p->token;
    if (is_digit(*at) || (at[0] == '.' && is_digit(at[1]) && at[2] != 'd')) {
        const char *end = scan_number(p, at);
        if (is_name_character(*end))
            wg_ptx_fail_at(p, p->line, "malformed number");
        return end;
    }
    if (is_name_character(*at) || (at[0] == '%' && is_name_character(at[1]))) {
        token->kind = WG_TOKEN_WORD;
        return scan_name(at + 1, true);
    }
    if (at[0] == '.' && is_name_character(at[1])) {
        token->kind = WG_TOKEN_DIRECTIVE;
        return scan_name(at + 1, false);
    }
    if (*at == '"') {
        token->kind = WG_TOKEN_STRING;
        return scan_string(p, at);
    }
    if (at == p->source->text + p->source->size) {
        token->kind = WG_TOKEN_END;
        return at;
    }
    if (*at <= ' ' || *at > '~')
        wg_ptx_fail_at(p, p->line, "unexpected byte 0x%02x; PTX is text", (unsigned char)*at);
    token->kind = is_double_operator(at) ? WG_TOKEN_OPERATOR : *at;
    return at + 1 + (token->kind == WG_TOKEN_OPERATOR);
}

void wg_ptx_next(WgParser *p) {
    p->previous_end = p->cursor;
    p->previous_line = p->line;
    const char *start = skip_space(p, p->cursor);
    p->cursor = scan_token(p, start);
    p->token.text = (WgSlice){start, (size_t)(p->cursor - start)};
    p->token.line = p->token.kind == WG_TOKEN_END ? p->previous_line : p->line;
}

void wg_ptx_start(WgParser *p) {
    p->cursor = p->source->text;
    if (!strncmp(p->cursor, "\xef\xbb\xbf", 3))
        p->cursor += 3;
    wg_ptx_next(p);
}

void wg_ptx_expected(WgParser *p, const char *what) {
    if (p->token.kind == WG_TOKEN_END)
        wg_ptx_fail_at(p, p->token.line, "expected %s, but the text ends here", what);
    if (p->token.kind == WG_TOKEN_STRING)
        wg_ptx_fail_at(p, p->token.line, "expected %s, found a string", what);
    wg_ptx_fail_at(p, p->token.line, "expected %s, found `%.*s`", what, WG_SPAN_ARGS(p->token.text));
}

bool wg_ptx_accept(WgParser *p, int kind) {
    if (p->token.kind != kind)
        return false;
    wg_ptx_next(p);
    return true;
}

bool wg_ptx_accept_text(WgParser *p, const char *text) {
    if (!wg_slice_is(p->token.text, text))
        return false;
    wg_ptx_next(p);
    return true;
}

void wg_ptx_expect(WgParser *p, char punctuation) {
    if (!wg_ptx_accept(p, punctuation))
        wg_ptx_expected(p, (char[]){'`', punctuation, '`', 0});
}

WgSlice wg_ptx_word(WgParser *p, const char *what) {
    WgSlice text = p->token.text;
    if (!wg_ptx_accept(p, WG_TOKEN_WORD))
        wg_ptx_expected(p, what);
    return text;
}

uint64_t wg_ptx_integer(WgParser *p, const char *what, uint64_t limit) {
    WgToken token = p->token;
    if (!wg_ptx_accept(p, WG_TOKEN_INTEGER))
        wg_ptx_expected(p, what);
    if (token.value > limit)
        wg_ptx_fail_at(p, token.line, "%.*s is too large for %s: the limit is %llu", WG_SPAN_ARGS(token.text),
                       what, (unsigned long long)limit);
    return token.value;
}

// LLVM writes the bytes of a path that are not printable ASCII in octal.
static const char *unescape(const char *at, char *byte) {
    if (digit_value(*at) >= 8) {
        *byte = *at;
        return at + 1;
    }
    unsigned value = 0;
    for (int i = 0; i < 3 && digit_value(*at) < 8; i++)
        value = 8 * value + digit_value(*at++);
    *byte = (char)value;
    return at;
}

const char *wg_ptx_string(WgParser *p) {
    WgSlice quoted = p->token.text;
    if (!wg_ptx_accept(p, WG_TOKEN_STRING))
        wg_ptx_expected(p, "a string");
    char *plain = wg_ptx_alloc(p, &p->scratch, quoted.length, 1);
    const char *at = quoted.start + 1;
    for (char *out = plain; *at != '"'; out++) {
        if (*at == '\\')
            at = unescape(at + 1, out);
        else
            *out = *at++;
    }
    return plain;
}

void wg_ptx_skip_past(WgParser *p, char punctuation) {
    while (p->token.kind != punctuation && p->token.kind != WG_TOKEN_END)
        wg_ptx_next(p);
    wg_ptx_expect(p, punctuation);
}

void wg_ptx_skip_braces(WgParser *p) {
    wg_ptx_expect(p, '{');
    for (size_t depth = 1; depth; wg_ptx_next(p)) {
        if (p->token.kind == WG_TOKEN_END)
            wg_ptx_expected(p, "`}`");
        depth += p->token.kind == '{';
        depth -= p->token.kind == '}';
    }
}
