#include "results/source/declarations.h"

#include "base/bits.h"
#include "results/record/store.h"
#include "results/source/types.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// One name that a `__shared__` statement declares.
typedef struct Declarator {
    const char *file;
    const WgSourceToken *file_start;
    WgSourceSpan type;
    WgSourceSpan name; // with its dimensions
    bool is_pointer;
    WgSourceSpan heading; // of the function around it; empty at file scope
} Declarator;

typedef struct Finder {
    WgRecord *record;
    WG_VEC(WgSourceTokens) files;
    WG_VEC(Declarator) declarators;
} Finder;

// ---- Collecting the declarations of a file ----

static bool collect_statement(Finder *finder, Declarator declarator, WgSourceSpan statement) {
    for (WgSourceSpan rest = statement; rest.first < rest.end;) {
        const WgSourceToken *end = wg_source_find_outside_angles(rest, ",");
        const WgSourceToken *name = wg_source_declared_name((WgSourceSpan){rest.first, end});
        if (!name)
            break;
        declarator.name = (WgSourceSpan){name, end};
        declarator.is_pointer = name > statement.first && wg_source_is(name - 1, "*");
        if (rest.first == statement.first)
            declarator.type = (WgSourceSpan){statement.first, name - declarator.is_pointer};
        if (!WG_PUSH(&finder->declarators, declarator))
            return false;
        rest.first = end + 1;
    }
    return true;
}

// NULL for the heading of a class or a namespace.
static const WgSourceToken *function_name(WgSourceSpan heading) {
    for (const WgSourceToken *token = heading.first;
         (token = wg_source_skip_attributes(token, heading.end)) < heading.end;
         token = wg_source_skip(token, heading.end))
        if (token->kind == WG_SOURCE_NAME && wg_source_is(token + 1, "("))
            return token;
    return NULL;
}

static bool collect_file(Finder *finder, const char *file, const WgSourceTokens *tokens) {
    Declarator declarator = {.file = file, .file_start = tokens->items};
    const WgSourceToken *statement = tokens->items, *end = tokens->items + tokens->count - 1;
    int function_depth = 0; // of braces, within the function
    for (const WgSourceToken *token = statement; token < end; token++) {
        if (wg_source_is(token, "__shared__") && !token->directive) {
            token = wg_source_find((WgSourceSpan){token, end}, "; }");
            if (!collect_statement(finder, declarator, (WgSourceSpan){statement, token}))
                return false;
        }
        if (!token->directive && wg_source_is(token, "{")) {
            WgSourceSpan heading = {statement, token};
            if (!function_depth && function_name(heading))
                declarator.heading = heading;
            function_depth += declarator.heading.first != NULL;
        } else if (!token->directive && wg_source_is(token, "}") && function_depth && !--function_depth) {
            declarator.heading = (WgSourceSpan){0};
        }
        if (token->directive || wg_source_is_any(token, "; { }"))
            statement = token + 1;
    }
    return true;
}

static bool add_file(Finder *finder, const WgSourceFile *source) {
    if (!WG_PUSH(&finder->files, (WgSourceTokens){0}))
        return false;
    WgSourceTokens *tokens = &finder->files.items[finder->files.count - 1];
    return wg_source_tokenize(source->text, tokens) && collect_file(finder, source->file, tokens);
}

// ---- Reading one declaration ----

static bool symbol_names(const char *symbol, const WgSourceToken *function) {
    char mangled[256];
    snprintf(mangled, sizeof mangled, "%u%.*s", function->length, (int)function->length, function->text);
    if (strstr(symbol, mangled) || wg_source_is(function, symbol))
        return true;
    // A macro that defines a kernel, as in KERNEL(name, ...).
    return wg_source_is(function + 1, "(") && function[2].kind == WG_SOURCE_NAME &&
           wg_source_is_any(function + 3, ", )") && symbol_names(symbol, function + 2);
}

// The dimensions, of which one may follow from the size, and the element's size, which may follow from them.
static bool read_shape(WgSourceScope *scope, const Declarator *declarator, const WgSharedVariable *variable,
                       WgDeclaration *shape) {
    uint32_t *unknown = shape->element_bytes ? NULL : &shape->element_bytes;
    uint64_t known = shape->element_bytes ? shape->element_bytes : 1;
    const WgSourceToken *token = declarator->name.first + 1, *end = declarator->name.end;
    for (; token < end && wg_source_is(token, "["); token = wg_source_skip(token, end)) {
        if (shape->rank == WG_MAX_DIMENSIONS)
            return false;
        uint32_t *dimension = &shape->dimensions[shape->rank++];
        int64_t value;
        if (wg_scope_evaluate(scope, (WgSourceSpan){token + 1, wg_source_skip(token, end) - 1}, &value) &&
            value > 0) {
            *dimension = (uint32_t)value;
            known = WG_MIN(known * *dimension, UINT32_MAX);
        } else if (unknown) {
            return false;
        } else {
            unknown = dimension;
        }
    }
    if (!unknown)
        return known == variable->bytes;
    *unknown = (uint32_t)(variable->bytes / known);
    return (*unknown && variable->bytes % known == 0) || (variable->dynamic && unknown == shape->dimensions);
}

typedef struct Reading {
    const Declarator *declarator;
    WgDeclaration declaration;
    WgText type;
    WgTypeLayout layout;
    bool fits;
} Reading;

static Reading read_declarator(const Finder *finder, const Declarator *declarator,
                               const WgKernelRecord *kernel, WgSourceSpan kernel_name,
                               const WgSharedVariable *variable) {
    WgSourceScope scope = {.before = {declarator->file_start, declarator->name.first},
                           .files = finder->files.items,
                           .file_count = finder->files.count};
    const WgSourceToken *function = function_name(declarator->heading);
    if (function && symbol_names(kernel->symbol, function))
        wg_scope_bind_template(&scope, declarator->heading, kernel_name);
    Reading reading = {.declarator = declarator};
    reading.declaration.place = (WgSourcePlace){declarator->file, declarator->name.first->line, 0};
    wg_scope_spell_type(&scope, declarator->type, &reading.type);
    wg_text_add(&reading.type, declarator->is_pointer ? " *" : "");
    reading.layout = declarator->is_pointer ? (WgTypeLayout){.bytes = 8, .is_builtin = true}
                                            : wg_scope_type(&scope, declarator->type);
    reading.declaration.element_bytes = reading.layout.bytes;
    reading.declaration.is_struct = !reading.layout.is_builtin;
    WgDeclaration shaped = reading.declaration;
    reading.fits = read_shape(&scope, declarator, variable, &shaped);
    reading.type.failed |= scope.failed;
    if (reading.fits)
        reading.declaration = shaped;
    return reading;
}

// ---- Choosing among those of one name ----

// A function's static variable has that function's name in its symbol; a dynamic one has only its own.
static bool may_declare(const Declarator *declarator, const WgSharedVariable *variable) {
    if (!wg_source_is(declarator->name.first, variable->name) ||
        variable->dynamic != (wg_source_find(declarator->type, "extern") < declarator->type.end))
        return false;
    if (variable->dynamic)
        return true;
    const WgSourceToken *function = function_name(declarator->heading);
    return function ? symbol_names(variable->symbol, function) : !strstr(variable->symbol, "_ZZ");
}

// The fewest lines from the declaration down to a use of the variable or up to the kernel's heading.
static uint32_t distance(const Declarator *declarator, const WgKernelRecord *kernel,
                         const WgSharedVariable *variable) {
    uint32_t line = declarator->name.first->line, nearest = UINT32_MAX;
    for (size_t i = 0; i < kernel->sites.count; i++) {
        const WgSite *site = kernel->sites.items[i];
        if (site->variable == variable && site->place.line >= line &&
            !wg_compare_strings(site->place.file, declarator->file))
            nearest = WG_MIN(nearest, site->place.line - line);
    }
    if (kernel->place.line <= line && !wg_compare_strings(kernel->place.file, declarator->file))
        nearest = WG_MIN(nearest, line - kernel->place.line);
    return nearest;
}

static bool is_likelier(const Reading *a, const Reading *b, const WgKernelRecord *kernel,
                        const WgSharedVariable *variable) {
    if (!b->declarator || a->fits != b->fits)
        return !b->declarator || a->fits;
    const WgSourceToken *functions[] = {function_name(a->declarator->heading),
                                        function_name(b->declarator->heading)};
    bool a_in_kernel = functions[0] && symbol_names(kernel->symbol, functions[0]);
    bool b_in_kernel = functions[1] && symbol_names(kernel->symbol, functions[1]);
    if (a_in_kernel != b_in_kernel)
        return a_in_kernel;
    return distance(a->declarator, kernel, variable) < distance(b->declarator, kernel, variable);
}

static uint32_t narrowest_access(const WgKernelRecord *kernel, const WgSharedVariable *variable) {
    uint32_t bytes = 0;
    for (size_t i = 0; i < kernel->sites.count; i++)
        if (kernel->sites.items[i]->variable == variable && (!bytes || kernel->sites.items[i]->bytes < bytes))
            bytes = kernel->sites.items[i]->bytes;
    return bytes;
}

static void assume_flat(const WgKernelRecord *kernel, WgSharedVariable *variable) {
    WgDeclaration *declaration = &variable->declaration;
    if (!declaration->element_bytes || (!variable->dynamic && variable->bytes % declaration->element_bytes)) {
        declaration->type = NULL;
        declaration->element_bytes = narrowest_access(kernel, variable);
    }
    declaration->rank = 1;
    declaration->dimensions[0] = variable->bytes / WG_MAX(declaration->element_bytes, 1);
}

static bool keep_members(WgRecord *record, const WgTypeLayout *layout, WgDeclaration *declaration) {
    if (!layout->member_count)
        return true;
    WgMember *members = wg_arena_alloc(&record->arena, layout->member_count, sizeof *members);
    for (size_t i = 0; members && i < layout->member_count; i++) {
        members[i] = layout->members[i].member;
        members[i].name = wg_arena_strndup(&record->arena, members[i].name, layout->members[i].name_length);
        if (!members[i].name)
            return false;
    }
    declaration->members = members;
    declaration->member_count = members ? layout->member_count : 0;
    return members;
}

static bool declare_variable(const Finder *finder, const WgKernelRecord *kernel, WgSourceSpan kernel_name,
                             WgSharedVariable *variable) {
    Reading best = {0};
    for (size_t i = 0; i < finder->declarators.count; i++) {
        if (!may_declare(&finder->declarators.items[i], variable))
            continue;
        Reading reading =
            read_declarator(finder, &finder->declarators.items[i], kernel, kernel_name, variable);
        bool likelier =
            reading.type.failed || (!best.type.failed && is_likelier(&reading, &best, kernel, variable));
        wg_text_free(likelier ? &best.type : &reading.type);
        if (likelier)
            best = reading;
    }
    variable->declaration = best.declaration;
    if (best.declarator && !(variable->declaration.type = wg_store_text(finder->record, &best.type)))
        return false;
    if (!best.fits)
        assume_flat(kernel, variable);
    return wg_store_place(finder->record, &variable->declaration.place) &&
           (!variable->declaration.type ||
            keep_members(finder->record, &best.layout, &variable->declaration));
}

static bool declare_kernel(const Finder *finder, const WgKernelRecord *kernel) {
    WgSourceTokens name = {0};
    bool done = wg_source_tokenize(kernel->name, &name);
    for (size_t i = 0; done && i < kernel->variables.count; i++)
        done = declare_variable(finder, kernel, (WgSourceSpan){name.items, name.items + name.count - 1},
                                kernel->variables.items[i]);
    free(name.items);
    return done;
}

bool wg_record_find_declarations(WgRecord *record, const WgRecord *headers) {
    Finder finder = {.record = record};
    bool done = true;
    for (size_t i = 0; done && i < record->sources.count; i++)
        done = add_file(&finder, record->sources.items[i]);
    for (size_t i = 0; done && i < headers->sources.count; i++)
        if (!wg_record_find_source(record, headers->sources.items[i]->file))
            done = add_file(&finder, headers->sources.items[i]);
    for (size_t i = 0; done && i < record->kernels.count; i++)
        done = declare_kernel(&finder, record->kernels.items[i]);
    for (size_t i = 0; i < finder.files.count; i++)
        free(finder.files.items[i].items);
    free(finder.files.items);
    free(finder.declarators.items);
    return done;
}
