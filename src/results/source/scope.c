#include "results/source/scope.h"

#include "base/bits.h"
#include "results/source/types.h"

#include <stdlib.h>

enum { MAX_DEPTH = 64 };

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

const WgSourceToken *wg_source_declared_name(WgSourceSpan span) {
    const WgSourceToken *name = NULL, *end = wg_source_find_outside_angles(span, "=");
    for (const WgSourceToken *token = span.first; (token = wg_source_skip_attributes(token, end)) < end;
         token = wg_source_skip(token, end))
        if (token->kind == WG_SOURCE_NAME && !wg_source_is(token, "__shared__"))
            name = token;
    return name;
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

// One of `words`, earlier in the statement; NULL if there is none.
static const WgSourceToken *earlier_word(const WgSourceToken *token, const WgSourceToken *first,
                                         const char *words) {
    while (token > first && !wg_source_is_any(--token, "; }"))
        if (wg_source_is_any(token, words))
            return token;
    return NULL;
}

// Of `typedef struct {...} Name`.
static WgSourceSpan body_before(const WgSourceToken *name, WgSourceSpan file) {
    const WgSourceToken *open = name - 1;
    while (open > file.first && !wg_source_is(open, "{"))
        open--;
    return (WgSourceSpan){earlier_word(open, file.first, "typedef"), name};
}

// A `const` in a function's parameters does not count for the first statement of its body.
static bool is_constant_or_alias(const WgSourceToken *name, WgSourceSpan file) {
    const WgSourceToken *word = earlier_word(name, file.first, "const constexpr using {");
    return earlier_word(name, file.first, "enum") || (word && !wg_source_is(word, "{"));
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
        is_constant_or_alias(token, file))
        return (WgSourceSpan){token + 2, wg_source_find((WgSourceSpan){token + 2, file.end}, "; , }")};
    const WgSourceToken *keyword = earlier_word(token, file.first, "struct");
    if (keyword && wg_source_is(token + 1, "{") && wg_source_skip_attributes(keyword + 1, token) == token)
        return (WgSourceSpan){keyword, wg_source_skip(token + 1, file.end)};
    if (wg_source_is(token + 1, ";") && token > file.first && wg_source_is(token - 1, "}"))
        return body_before(token, file);
    if (wg_source_is(token + 1, ";"))
        return (WgSourceSpan){earlier_word(token, file.first, "typedef"), token};
    return (WgSourceSpan){0};
}

static WgSourceSpan last_definition(const WgSourceToken *name, WgSourceSpan file) {
    WgSourceSpan value = {0};
    for (const WgSourceToken *token = file.end; !value.first && token > file.first;)
        if (wg_source_same(--token, name))
            value = definition_at(token, file);
    return value;
}

WgSourceSpan wg_scope_argument(const WgSourceScope *scope, const WgSourceToken *name) {
    for (size_t i = 0; i < scope->argument_count; i++)
        if (wg_source_same(scope->arguments[i].name, name))
            return scope->arguments[i].value;
    return (WgSourceSpan){0};
}

WgSourceSpan wg_scope_look_up(WgSourceScope *scope, const WgSourceToken *name) {
    if (++scope->lookups > WG_MAX_LOOKUPS)
        return (WgSourceSpan){0};
    WgSourceSpan value = wg_scope_argument(scope, name);
    if (!value.first)
        value = last_definition(name, scope->before);
    for (size_t i = 0; !value.first && i < scope->file_count; i++) {
        const WgSourceTokens *file = &scope->files[i];
        if (file->items != scope->before.first)
            value = last_definition(name, (WgSourceSpan){file->items, file->items + file->count - 1});
    }
    return value;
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
        *value = wg_scope_type(evaluator->scope, inside).bytes;
        return *value;
    }
    if (token->kind == WG_SOURCE_NAME)
        return !is_size && evaluate_span(evaluator, wg_scope_look_up(evaluator->scope, token), value);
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
    return evaluate_span(&(Evaluator){.scope = scope}, expression, value);
}
