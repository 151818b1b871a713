// What the names in a declaration stand for: macros, constants, type aliases and template arguments. These
// are guesses from unpreprocessed text, so callers check the answers against the sizes in the PTX.
#pragma once

#include "results/source/tokens.h"

enum { WG_MAX_TEMPLATE_ARGUMENTS = 32, WG_MAX_LOOKUPS = 200 };

typedef struct WgTemplateArgument {
    const WgSourceToken *name;
    WgSourceSpan value;
} WgTemplateArgument;

typedef struct WgSourceScope {
    WgSourceSpan before; // the declaration's file, up to the declaration
    const WgSourceTokens *files;
    size_t file_count;
    WgTemplateArgument arguments[WG_MAX_TEMPLATE_ARGUMENTS];
    size_t argument_count;
    unsigned lookups; // so far; definitions may be circular
    bool failed;      // memory ran out
} WgSourceScope;

// Pairs the parameters of the `template <...>` in a function's heading with the arguments in its demangled
// name.
void wg_scope_bind_template(WgSourceScope *scope, WgSourceSpan heading, WgSourceSpan instance);

// False when the span is no integer constant that can be worked out.
bool wg_scope_evaluate(WgSourceScope *scope, WgSourceSpan expression, int64_t *value);

// What a name stands for: an expression or a type. No `first` when unknown.
WgSourceSpan wg_scope_look_up(WgSourceScope *scope, const WgSourceToken *name);
// The same, among the template arguments alone.
WgSourceSpan wg_scope_argument(const WgSourceScope *scope, const WgSourceToken *name);

// The last word before the dimensions, the initialiser or the end; NULL if there is none.
const WgSourceToken *wg_source_declared_name(WgSourceSpan declarator);
// Past any attributes at `token`, such as __align__(16).
const WgSourceToken *wg_source_skip_attributes(const WgSourceToken *token, const WgSourceToken *end);
// The first of `words` outside any group or template argument list, or the span's end.
const WgSourceToken *wg_source_find_outside_angles(WgSourceSpan span, const char *words);
