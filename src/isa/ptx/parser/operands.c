// Operands as they are written, with their names resolved.
#include "isa/ptx/opcodes.h"
#include "isa/ptx/parser/forms.h"

WgOperand wg_ptx_group(WgParser *p, WgOperandKind kind, const WgOperand *items, size_t count) {
    return (WgOperand){
        .kind = kind, .count = (uint32_t)count, .items = wg_ptx_keep(p, items, count, sizeof *items)};
}

static bool is_special(WgSlice name) {
    if (name.start[0] != '%')
        return false;
    for (size_t i = 0; i < wg_special_register_count; i++)
        if (wg_ptx_matches(wg_slice_of(wg_special_registers[i]), (WgSlice){name.start + 1, name.length - 1}))
            return true;
    return false;
}

static WgOperand whole_register(WgParser *p, WgRegisterBinding *binding) {
    if (binding->width == 1)
        return wg_ptx_register(p, binding, 0);
    WgOperand elements[4];
    for (unsigned i = 0; i < binding->width; i++)
        elements[i] = wg_ptx_register(p, binding, i);
    return wg_ptx_group(p, WG_OPERAND_VECTOR, elements, binding->width);
}

// `v.x` and `v.r` are the first element of a vector register.
static bool find_element(WgParser *p, WgSlice name, WgOperand *element) {
    static const char letters[] = "xyzwrgba";
    if (name.length < 3 || name.start[name.length - 2] != '.')
        return false;
    const char *letter = strchr(letters, name.start[name.length - 1]);
    WgRegisterBinding *binding = wg_ptx_lookup(p, (WgSlice){name.start, name.length - 2});
    unsigned index = letter ? (unsigned)(letter - letters) % 4 : UINT32_MAX;
    if (!binding || binding->kind != WG_BINDS_REGISTER || binding->width == 1 || index >= binding->width)
        return false;
    *element = wg_ptx_register(p, binding, index);
    return true;
}

static WgOperand parse_symbol(WgParser *p, const WgSymbol *symbol) {
    if (symbol->is_function)
        return (WgOperand){.kind = WG_OPERAND_FUNCTION, .function = &symbol->function};
    WgOperand address = {.kind = WG_OPERAND_VARIABLE, .variable = &symbol->variable};
    if (wg_ptx_accept(p, '[')) {
        address.value = wg_ptx_integer_constant(p) * (wg_type_bits(symbol->variable.type) / 8);
        wg_ptx_expect(p, ']');
    }
    address.value += wg_ptx_offset(p);
    return address;
}

static WgOperand parse_name(WgParser *p) {
    WgSlice name = wg_ptx_word(p, "a name");
    WgRegisterBinding *binding = wg_ptx_lookup(p, name);
    if (binding)
        return binding->kind == WG_BINDS_REGISTER ? whole_register(p, binding)
                                                  : parse_symbol(p, binding->symbol);
    if (wg_slice_is(name, "_"))
        return (WgOperand){.kind = WG_OPERAND_SINK};
    if (is_special(name))
        return (WgOperand){.kind = WG_OPERAND_SPECIAL, .name = wg_ptx_intern(p, name)};
    WgOperand element;
    if (find_element(p, name, &element))
        return element;
    wg_ptx_fail_at(p, p->previous_line, "`%.*s` is not declared", WG_SPAN_ARGS(name));
}

static bool at_name(const WgParser *p) {
    return p->token.kind == WG_TOKEN_WORD && !wg_slice_is(p->token.text, "WARP_SZ");
}

static WgOperand parse_negated(WgParser *p) {
    WgOperand operand = at_name(p) ? parse_name(p) : wg_ptx_constant(p);
    if (operand.kind == WG_OPERAND_INTEGER)
        operand.value = !operand.value;
    else if (operand.kind == WG_OPERAND_REGISTER)
        operand.negated = true;
    else
        wg_ptx_fail_at(p, p->previous_line, "only a predicate can follow `!`");
    return operand;
}

static WgOperand parse_scalar(WgParser *p) {
    if (at_name(p))
        return parse_name(p);
    return wg_ptx_accept(p, '!') ? parse_negated(p) : wg_ptx_constant(p);
}

static void push_items(WgParser *p, char closer) {
    do {
        if (p->items.count == WG_PTX_MAX_ITEMS)
            wg_ptx_fail_at(p, p->token.line, "a list may have %d items", WG_PTX_MAX_ITEMS);
        WgOperand item = parse_scalar(p);
        WG_PTX_PUSH(p, &p->items, item);
    } while (wg_ptx_accept(p, ','));
    wg_ptx_expect(p, closer);
}

WgOperand wg_ptx_items(WgParser *p, WgOperandKind kind, char closer) {
    p->items.count = 0;
    if (kind != WG_OPERAND_LIST || !wg_ptx_accept(p, closer))
        push_items(p, closer);
    return wg_ptx_group(p, kind, p->items.items, p->items.count);
}

static WgOperand parse_address(WgParser *p) {
    WgOperand base = parse_scalar(p);
    uint64_t offset = wg_ptx_offset(p);
    if (base.kind == WG_OPERAND_VARIABLE) {
        offset += base.value;
        base.value = 0;
    }
    p->items.count = 0;
    WG_PTX_PUSH(p, &p->items, base);
    if (wg_ptx_accept(p, ',')) {
        wg_ptx_expect(p, '{');
        push_items(p, '}');
    }
    wg_ptx_expect(p, ']');
    wg_ptx_accept_text(p, ".unified");
    WgOperand address = wg_ptx_group(p, WG_OPERAND_ADDRESS, p->items.items, p->items.count);
    address.value = offset;
    return address;
}

WgOperand wg_ptx_operand(WgParser *p) {
    if (wg_ptx_accept(p, '['))
        return parse_address(p);
    if (wg_ptx_accept(p, '{'))
        return wg_ptx_items(p, WG_OPERAND_VECTOR, '}');
    WgOperand first = parse_scalar(p);
    if (!wg_ptx_accept(p, '|'))
        return first;
    WgOperand pair[] = {first, parse_scalar(p)};
    return wg_ptx_group(p, WG_OPERAND_PAIR, pair, 2);
}

WgOperand wg_ptx_part(WgParser *p) {
    bool minus = wg_ptx_accept(p, '-');
    if (!at_name(p)) {
        uint64_t value = wg_ptx_integer_constant(p);
        return (WgOperand){.kind = WG_OPERAND_INTEGER, .value = minus ? -value : value};
    }
    WgSlice word = wg_ptx_word(p, "a register");
    const char *end = word.start + word.length, *dot = memchr(word.start, '.', word.length);
    WgRegisterBinding *binding =
        wg_ptx_lookup(p, (WgSlice){word.start, (size_t)((dot ? dot : end) - word.start)});
    WgSlice selector = dot ? (WgSlice){dot + 1, (size_t)(end - dot - 1)} : wg_slice_of("b0");
    if (!binding || binding->kind != WG_BINDS_REGISTER || selector.length > strlen("b3210") ||
        !(wg_ptx_matches(wg_slice_of("b#"), selector) || wg_ptx_matches(wg_slice_of("h#"), selector)))
        wg_ptx_fail_at(p, p->previous_line, "`%.*s` is neither a register nor a part of one",
                       WG_SPAN_ARGS(word));
    WgOperand part = wg_ptx_register(p, binding, 0);
    part.negated = minus;
    part.name = dot ? wg_ptx_intern(p, selector) : NULL;
    return part;
}
