#include "results/source/scope.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LOOKUPS = 100, MAX_DEPTH = 64 };

const WgSourceToken *wg_source_skip_attributes(const WgSourceToken *token, const WgSourceToken *end) {
    while (token < end &&
           wg_source_is_any(token, "__align__ alignas __attribute__ __declspec __launch_bounds__ "
                                   "__cluster_dims__ __maxnreg__ __builtin_align__"))
        token = wg_source_skip(token + 1, end);
    return token;
}

const WgSourceToken *wg_source_find_outside_angles(WgSourceSpan span, const char *words) {
    const WgSourceToken *token = span.first;
    for (int depth = 0; token < span.end; token = wg_source_skip(token, span.end)) {
        if ((depth == 0 || (depth == 1 && wg_source_is(token, ">>"))) && wg_source_is_any(token, words))
            break;
        depth += wg_source_is(token, "<") - wg_source_is(token, ">") - 2 * wg_source_is(token, ">>");
    }
    return token;
}

static WgSourceSpan next_list_item(const WgSourceToken *separator, const WgSourceToken *end) {
    if (separator == end || !wg_source_is_any(separator, "< ,"))
        return (WgSourceSpan){end, end};
    return (WgSourceSpan){separator + 1,
                          wg_source_find_outside_angles((WgSourceSpan){separator + 1, end}, ", > >>")};
}

void wg_scope_bind_template(WgSourceScope *scope, WgSourceSpan heading, WgSourceSpan instance) {
    heading.first = wg_source_find(heading, "template");
    WgSourceSpan parameter = next_list_item(wg_source_find(heading, "<"), heading.end);
    WgSourceSpan argument = next_list_item(wg_source_find(instance, "<"), instance.end);
    while (parameter.first < parameter.end && argument.first < argument.end &&
           scope->argument_count < WG_MAX_TEMPLATE_ARGUMENTS) {
        scope->arguments[scope->argument_count++] =
            (WgTemplateArgument){.name = wg_source_find(parameter, "=") - 1, .value = argument};
        parameter = next_list_item(parameter.end, heading.end);
        argument = next_list_item(argument.end, instance.end);
    }
}

// ---- Definitions ----

static bool statement_has(const WgSourceToken *token, const WgSourceToken *first, const char *words) {
    while (token > first && !wg_source_is_any(--token, "; } ("))
        if (wg_source_is_any(token, words))
            return true;
    return false;
}

// What the name at `token` is defined as there; no `first` when this is not its definition.
static WgSourceSpan definition_at(const WgSourceToken *token, WgSourceSpan file) {
    WgSourceSpan value = {token + 1, token + 1};
    if (token > file.first && token->directive && wg_source_is(token - 1, "define")) {
        while (value.end < file.end && value.end->directive == token->directive)
            value.end++;
        return value;
    }
    if (wg_source_is(token + 1, "=") && token + 2 < file.end && !wg_source_is(token + 2, "=") &&
        statement_has(token, file.first, "const constexpr enum using"))
        return (WgSourceSpan){token + 2, wg_source_find((WgSourceSpan){token + 2, file.end}, "; , }")};
    if (wg_source_is(token + 1, ";") && statement_has(token, file.first, "typedef")) {
        for (value = (WgSourceSpan){token, token}; !wg_source_is(value.first - 1, "typedef");)
            value.first--;
        return value;
    }
    return (WgSourceSpan){0};
}

static WgSourceSpan last_definition(const WgSourceToken *name, WgSourceSpan file) {
    WgSourceSpan value = {0};
    for (const WgSourceToken *token = file.end; !value.first && token > file.first;)
        if (wg_source_same(--token, name))
            value = definition_at(token, file);
    return value;
}

static WgSourceSpan template_argument(const WgSourceScope *scope, const WgSourceToken *name) {
    for (size_t i = 0; i < scope->argument_count; i++)
        if (wg_source_same(scope->arguments[i].name, name))
            return scope->arguments[i].value;
    return (WgSourceSpan){0};
}

static WgSourceSpan look_up(WgSourceScope *scope, const WgSourceToken *name) {
    if (++scope->lookups > MAX_LOOKUPS)
        return (WgSourceSpan){0};
    WgSourceSpan value = template_argument(scope, name);
    if (!value.first)
        value = last_definition(name, scope->before);
    for (size_t i = 0; !value.first && i < scope->file_count; i++) {
        const WgSourceTokens *file = &scope->files[i];
        if (file->items != scope->before.first)
            value = last_definition(name, (WgSourceSpan){file->items, file->items + file->count - 1});
    }
    return value;
}

// ---- Types ----

void wg_scope_spell_type(const WgSourceScope *scope, WgSourceSpan type, WgText *text) {
    static const char ignored[] = "__shared__ __device__ extern static volatile const typename";
    static const WgSourceScope no_scope;
    bool after_word = false;
    for (const WgSourceToken *token = type.first;
         (token = wg_source_skip_attributes(token, type.end)) < type.end;
         token = wg_source_skip(token, type.end)) {
        if (wg_source_is_any(token, ignored) || wg_source_is_any(token, "{ [ ("))
            continue;
        bool is_word = token->kind != WG_SOURCE_SYMBOL;
        wg_text_add(text, after_word && is_word ? " " : "");
        WgSourceSpan argument = template_argument(scope, token);
        if (argument.first)
            wg_scope_spell_type(&no_scope, argument, text);
        else
            wg_text_append(text, token->text, token->length);
        after_word = is_word || wg_source_is(token, ",");
    }
}

// The last word decides: "unsigned long long", "std::uint8_t". A digit after a scalar makes CUDA's vector.
static uint32_t builtin_bytes(const char *type) {
    static const struct {
        uint32_t bytes;
        const char *names;
    } scalars[] = {
        {1, "bool char uchar int8_t uint8_t __nv_fp8_e4m3 __nv_fp8_e5m2"},
        {2, "short ushort int16_t uint16_t half __half half_t nv_bfloat16 __nv_bfloat16 bfloat16_t"},
        {4, "int uint signed unsigned float int32_t uint32_t"},
        {8, "long ulong longlong ulonglong double int64_t uint64_t size_t cuComplex cuFloatComplex"},
        {16, "cuDoubleComplex"},
    };
    const char *word = type;
    for (const char *at = type; *at; at++)
        word = *at == ' ' || *at == ':' ? at + 1 : word;
    if (!strcmp(word, "int") && (strstr(type, "short ") || strstr(type, "long ")))
        return strstr(type, "short ") ? 2 : 8;
    WgSourceToken whole = {.text = word, .length = (uint32_t)strlen(word)};
    WgSourceToken stem = {.text = word, .length = whole.length - (whole.length > 0)};
    for (size_t i = 0; i < WG_COUNT(scalars); i++) {
        if (wg_source_is_any(&whole, scalars[i].names))
            return scalars[i].bytes;
        if (wg_source_is_any(&stem, scalars[i].names) && strchr("1234", word[stem.length]))
            return scalars[i].bytes * (uint32_t)(word[stem.length] - '0');
    }
    return 0;
}

uint32_t wg_scope_type_bytes(WgSourceScope *scope, WgSourceSpan type) {
    WgText name = {0};
    wg_scope_spell_type(scope, type, &name);
    uint32_t bytes =
        name.count && name.items[name.count - 1] == '*' ? 8 : builtin_bytes(wg_text_string(&name));
    for (const WgSourceToken *token = type.first; !bytes && token < type.end; token++) {
        if (wg_source_is(token, wg_text_string(&name))) {
            WgSourceSpan alias = look_up(scope, token);
            bytes = alias.first ? wg_scope_type_bytes(scope, alias) : 0;
        }
    }
    wg_text_free(&name);
    return bytes;
}

// ---- Constants ----

typedef struct Evaluator {
    WgSourceScope *scope;
    WgSourceSpan rest;
    int depth;
} Evaluator;

static bool evaluate_above(Evaluator *evaluator, int lowest, int64_t *value);

static bool evaluate_span(const Evaluator *outer, WgSourceSpan span, int64_t *value) {
    Evaluator inner = {outer->scope, span, outer->depth + 1};
    return span.first && inner.depth < MAX_DEPTH && evaluate_above(&inner, 0, value) &&
           inner.rest.first == span.end;
}

static bool evaluate_operand(Evaluator *evaluator, int64_t *value) {
    WgSourceSpan *rest = &evaluator->rest;
    if (rest->first >= rest->end)
        return false;
    bool is_size = wg_source_is(rest->first, "sizeof");
    const WgSourceToken *token = rest->first + is_size;
    rest->first = wg_source_skip(token, rest->end);
    if (wg_source_is(token, "(")) {
        WgSourceSpan inside = {token + 1, rest->first - 1};
        if (!is_size)
            return evaluate_span(evaluator, inside, value);
        *value = wg_scope_type_bytes(evaluator->scope, inside);
        return *value;
    }
    if (token->kind == WG_SOURCE_NAME)
        return !is_size && evaluate_span(evaluator, look_up(evaluator->scope, token), value);
    *value = strtoll(token->text, NULL, 0);
    return token->kind == WG_SOURCE_NUMBER && *value <= INT32_MAX;
}

static int precedence(const WgSourceToken *token) {
    static const char *const levels[] = {"<< >>", "+ -", "* / %"};
    for (size_t i = 0; i < WG_COUNT(levels); i++)
        if (wg_source_is_any(token, levels[i]))
            return (int)i + 1;
    return 0;
}

// Values stay within 32 bits, so no step can overflow.
static bool apply(char operation, int64_t *left, int64_t right) {
    if ((operation == '/' || operation == '%') && !right)
        return false;
    if ((operation == '<' || operation == '>') && (*left < 0 || right < 0 || right > 31))
        return false;
    switch (operation) {
    case '+': *left += right; break;
    case '-': *left -= right; break;
    case '*': *left *= right; break;
    case '/': *left /= right; break;
    case '%': *left %= right; break;
    case '<': *left <<= right; break;
    default: *left >>= right; break;
    }
    return llabs(*left) <= INT32_MAX;
}

static bool evaluate_above(Evaluator *evaluator, int lowest, int64_t *value) {
    if (!evaluate_operand(evaluator, value))
        return false;
    while (evaluator->rest.first < evaluator->rest.end && precedence(evaluator->rest.first) > lowest) {
        const WgSourceToken *operation = evaluator->rest.first++;
        int64_t right;
        if (!evaluate_above(evaluator, precedence(operation), &right) ||
            !apply(*operation->text, value, right))
            return false;
    }
    return true;
}

bool wg_scope_evaluate(WgSourceScope *scope, WgSourceSpan expression, int64_t *value) {
    scope->lookups = 0;
    return evaluate_span(&(Evaluator){.scope = scope}, expression, value);
}
