// In the source only values are followed, since libclang shows nothing of a built-in type. Types are read
// from the names of the kernels that nvcc built.
#include "advice/edit/templates.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 4, MAX_INSTANTIATIONS = 256 };

static const WgNode *next_parameter(const WgNode *node) {
    while (node && node->kind != WG_NODE_TEMPLATE_PARAMETER)
        node = node->next;
    return node;
}

static bool has_values(const WgNode *function) {
    for (const WgNode *node = next_parameter(function->first_child); node; node = next_parameter(node->next))
        if (node->is_integer)
            return true;
    return false;
}

const WgNode *wg_template_argument(const WgNode *function, const WgNode *name, uint64_t identity) {
    const WgNode *argument = name->first_child;
    for (const WgNode *parameter = next_parameter(function->first_child); parameter;
         parameter = next_parameter(parameter->next)) {
        if (!parameter->is_integer)
            continue;
        for (; argument && !argument->is_integer && !argument->is_dependent; argument = argument->next)
            if (argument->kind == WG_NODE_TEMPLATE_NAME) // whose own arguments would be taken for these
                return NULL;
        if (parameter->identity == identity)
            return argument ? argument : parameter->last_child;
        argument = argument ? argument->next : NULL;
    }
    return NULL;
}

static bool bind_arguments(WgRangeScope *scope, const WgNode *function, const WgNode *name) {
    for (const WgNode *parameter = next_parameter(function->first_child); parameter;
         parameter = next_parameter(parameter->next)) {
        if (!parameter->is_integer)
            continue;
        const WgNode *value = wg_template_argument(function, name, parameter->identity);
        WgInterval range = value ? wg_range_of(scope, value) : (WgInterval){0, 1};
        if (!wg_is_exact(range))
            return false;
        wg_range_bind(scope, parameter->identity, range.low);
    }
    return true;
}

static bool list_all(const WgSyntax *syntax, const WgNode *function, WgInstantiations *list, uint32_t depth) {
    bool is_whole = depth < MAX_DEPTH && function->kind == WG_NODE_FUNCTION &&
                    !wg_is_in_header(syntax, function) && !wg_is_left_out_anywhere(syntax, function->name);
    for (size_t i = 0; is_whole && i < syntax->nodes.count; i++) {
        const WgNode *name = syntax->nodes.items[i];
        if (!wg_node_is(name, WG_NODE_NAME, function->name))
            continue;
        const WgNode *user = wg_node_function(name);
        WgInstantiations outer = {0};
        is_whole = user && has_values(user) ? list_all(syntax, user, &outer, depth + 1)
                                            : WG_PUSH(&outer, (WgInstantiation){.scope.syntax = syntax});
        for (size_t j = 0; is_whole && j < outer.count; j++)
            is_whole = bind_arguments(&outer.items[j].scope, function, name) &&
                       list->count < MAX_INSTANTIATIONS &&
                       WG_PUSH(list, (WgInstantiation){name, outer.items[j].scope});
        free(outer.items);
    }
    return is_whole;
}

bool wg_list_instantiations(const WgSyntax *syntax, const WgNode *function, WgInstantiations *list) {
    return list_all(syntax, function, list, 0);
}

// Past one argument of "float, 16, (Mode)1, Pair<int, int> >", and its comma; NULL after the last.
static const char *next_argument(const char *at) {
    for (int depth = 0; *at && depth >= 0; at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (!depth && *at == ',')
            return at + 1 + (at[1] == ' ');
    }
    return NULL;
}

// In a demangled name; NULL for a function that is no template.
static const char *first_argument(const WgNode *function, const char *name) {
    size_t length = strlen(function->name);
    while ((name = strstr(name, function->name)) && name[length] != '<')
        name += length;
    return name ? name + length + 1 : NULL;
}

const char *wg_instance_arguments(const WgNode *function, const char *kernel_name, int *length) {
    const char *first = first_argument(function, kernel_name), *end = first;
    if (!first)
        return NULL;
    for (int depth = 1; *end && depth; end++)
        depth += (*end == '<') - (*end == '>');
    *length = (int)(end - first) + 1;
    return first - 1;
}

// Of the type with which the text starts; 0 for any but these.
static uint32_t type_bytes(const char *text) {
    static const struct {
        const char *name;
        uint32_t bytes;
    } types[] = {{"char", 1},   {"signed char", 1}, {"short", 2},   {"__half", 2},  {"__nv_bfloat16", 2},
                 {"int", 4},    {"float", 4},       {"__half2", 4}, {"long", 8},    {"long long", 8},
                 {"double", 8}, {"float2", 8},      {"int2", 8},    {"float4", 16}, {"int4", 16},
                 {"uint4", 16}, {"double2", 16}};
    text += strncmp(text, "unsigned ", strlen("unsigned ")) == 0 ? strlen("unsigned ") : 0;
    size_t length = strcspn(text, ",>");
    for (size_t i = 0; i < WG_COUNT(types); i++)
        if (strlen(types[i].name) == length && strncmp(text, types[i].name, length) == 0)
            return types[i].bytes;
    return 0;
}

uint32_t wg_element_bytes_in(const WgNode *variable, const char *kernel_name) {
    static const char prefix[] = "type-parameter-0-";
    const WgNode *function = wg_node_function(variable);
    const char *element = variable->type->element;
    if (variable->type->element_bytes || !function || !function->is_kernel ||
        strncmp(element, prefix, strlen(prefix)) != 0)
        return variable->type->element_bytes;
    char *end;
    const char *at = first_argument(function, kernel_name);
    for (unsigned long position = strtoul(element + strlen(prefix), &end, 10); at && position; position--)
        at = next_argument(at);
    return at && !*end ? type_bytes(at) : 0;
}

void wg_bind_template_arguments(WgRangeScope *scope, const WgNode *function, const WgKernelRecord *kernel) {
    const char *at = first_argument(function, kernel->name);
    for (const WgNode *parameter = next_parameter(function->first_child); parameter && at;
         parameter = next_parameter(parameter->next), at = next_argument(at)) {
        const char *digits = *at == '(' && strchr(at, ')') ? strchr(at, ')') + 1 : at;
        char *end;
        long long value = strtoll(digits, &end, 10);
        bool is_true = strncmp(at, "true", strlen("true")) == 0;
        if (parameter->is_integer && (end > digits || is_true || strncmp(at, "false", strlen("false")) == 0))
            wg_range_bind(scope, parameter->identity, is_true ? 1 : (double)value);
    }
}

static const double *value_in(const WgRangeScope *scope, uint64_t identity) {
    for (uint32_t i = 0; i < scope->binding_count; i++)
        if (scope->bindings[i].identity == identity)
            return &scope->bindings[i].value;
    return NULL;
}

bool wg_same_instance(const WgNode *function, const WgRangeScope *a, const WgRangeScope *b) {
    for (const WgNode *node = next_parameter(function->first_child); node;
         node = next_parameter(node->next)) {
        const double *own = value_in(a, node->identity), *other = value_in(b, node->identity);
        if (node->is_integer && (!own || !other || *own != *other))
            return false;
    }
    return true;
}
