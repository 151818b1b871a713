// Names in nested scopes. Each name heads a stack of bindings, from which those of closed scopes are dropped
// when the name is next looked at. A declaration like %r<100> binds nothing until a register of it is used.
#include "base/bits.h"
#include "isa/ptx/parser/parser.h"

typedef struct Name {
    const char *text;
    WgRegisterBinding *innermost;
} Name;

void wg_ptx_open_scope(WgParser *p) {
    uint32_t depth = p->scope ? p->scope->depth + 1 : 0;
    if (depth > WG_PTX_MAX_NESTING)
        wg_ptx_fail_at(p, p->previous_line, "braces nest deeper than the limit of %d", WG_PTX_MAX_NESTING);
    WgLexicalScope *scope = wg_ptx_alloc(p, &p->scratch, 1, sizeof *scope);
    *scope = (WgLexicalScope){.parent = p->scope, .depth = depth, .frame_top = p->body.frame_top};
    p->scope = scope;
}

void wg_ptx_close_scope(WgParser *p) {
    p->body.frame_top = WG_MAX(p->scope->frame_top, p->body.frame_floor);
    p->scope->closed = true;
    p->scope = (WgLexicalScope *)p->scope->parent;
}

static WgRegisterBinding *innermost(Name *name) {
    if (!name)
        return NULL;
    while (name->innermost && name->innermost->scope->closed)
        name->innermost = name->innermost->shadowed;
    return name->innermost;
}

static WgRegisterBinding *push_binding(WgParser *p, WgMap *map, WgSlice text, const WgLexicalScope *scope) {
    Name *name = wg_map_get(map, text.start, text.length);
    if (!name) {
        name = wg_ptx_alloc(p, &p->scratch, 1, sizeof *name);
        name->text = wg_ptx_intern(p, text);
        wg_ptx_put(p, map, text.start, text.length, name);
    }
    WgRegisterBinding *shadowed = innermost(name);
    if (shadowed && shadowed->scope == scope)
        wg_ptx_fail_at(p, p->previous_line, "`%.*s` is declared twice", WG_SPAN_ARGS(text));
    WgRegisterBinding *binding = wg_ptx_alloc(p, &p->scratch, 1, sizeof *binding);
    *binding = (WgRegisterBinding){.shadowed = shadowed, .scope = scope, .name = name->text, .width = 1};
    return name->innermost = binding;
}

WgRegisterBinding *wg_ptx_bind(WgParser *p, WgSlice name, WgSymbolKind kind) {
    WgRegisterBinding *binding = push_binding(p, &p->names, name, p->scope);
    binding->kind = kind;
    return binding;
}

WgRegisterBinding *wg_ptx_bind_range(WgParser *p, WgSlice prefix, uint32_t count) {
    WgRegisterBinding *range = push_binding(p, &p->ranges, prefix, p->scope);
    range->count = count;
    return range;
}

// The innermost declaration like %r<100> that covers `name`.
static const WgRegisterBinding *find_range(WgParser *p, WgSlice name) {
    enum { MAX_DIGITS = 9 };
    const WgRegisterBinding *best = NULL;
    uint32_t number = 0, weight = 1;
    for (size_t digits = 1; digits < name.length && digits <= MAX_DIGITS; digits++, weight *= 10) {
        char digit = name.start[name.length - digits];
        if (digit < '0' || digit > '9')
            break;
        number += weight * (uint32_t)(digit - '0');
        if (digit == '0' && digits > 1)
            continue;
        const WgRegisterBinding *range = innermost(wg_map_get(&p->ranges, name.start, name.length - digits));
        while (range && number >= range->count)
            range = range->shadowed;
        if (range && (!best || range->scope->depth > best->scope->depth))
            best = range;
    }
    return best;
}

WgRegisterBinding *wg_ptx_lookup(WgParser *p, WgSlice name) {
    WgRegisterBinding *binding = innermost(wg_map_get(&p->names, name.start, name.length));
    if (binding && binding->scope == p->scope)
        return binding;
    const WgRegisterBinding *range = find_range(p, name);
    if (!range || (binding && binding->scope->depth >= range->scope->depth))
        return binding;
    binding = push_binding(p, &p->names, name, range->scope);
    binding->kind = WG_BINDS_REGISTER;
    binding->type = range->type;
    binding->width = range->width;
    return binding;
}

WgOperand wg_ptx_register(WgParser *p, WgRegisterBinding *binding, unsigned element) {
    if (!binding->number[element]) {
        if (p->body.registers.count == WG_PTX_MAX_REGISTERS)
            wg_ptx_fail_at(p, p->previous_line, "this function uses more than the limit of %d registers",
                           WG_PTX_MAX_REGISTERS);
        WG_PTX_PUSH(p, &p->body.registers, (WgRegister){binding->name, binding->type});
        binding->number[element] = (uint32_t)p->body.registers.count;
    }
    return (WgOperand){.kind = WG_OPERAND_REGISTER, .index = binding->number[element] - 1};
}
