// Initial values of .global and .const variables, with the addresses among them.
#include "base/bits.h"
#include "isa/ptx/parser/parser.h"

static void store(WgParser *p, uint64_t offset, uint64_t bits, unsigned size) {
    size_t end = offset + size;
    if (p->initial_total + end > WG_PTX_MAX_INITIAL_DATA)
        wg_ptx_fail_at(p, p->previous_line, "initial values take more than the limit of %d MiB",
                       WG_PTX_MAX_INITIAL_DATA >> 20);
    if (!WG_RESERVE(&p->initial, end))
        wg_ptx_out_of_memory(p);
    memset(p->initial.items + p->initial.count, 0, end - p->initial.count);
    memcpy(p->initial.items + offset, &bits, WG_MIN(size, sizeof bits));
    p->initial.count = end;
}

// `name + offset` or `generic(name) + offset`.
static void parse_address(WgParser *p, WgRelocation relocation) {
    WgSlice name = wg_ptx_word(p, "a name");
    if (wg_slice_is(name, "generic") && wg_ptx_accept(p, '(')) {
        relocation.generic = true;
        name = wg_ptx_word(p, "a name");
        wg_ptx_expect(p, ')');
    }
    const WgRegisterBinding *binding = wg_ptx_lookup(p, name);
    if (!binding || binding->kind != WG_BINDS_SYMBOL)
        wg_ptx_fail_at(p, p->previous_line, "`%.*s` is not a declared variable or function",
                       WG_SPAN_ARGS(name));
    if (binding->symbol->is_function)
        relocation.function = &binding->symbol->function;
    else
        relocation.variable = &binding->symbol->variable;
    if (relocation.variable && relocation.variable->space != WG_GLOBAL &&
        relocation.variable->space != WG_CONST)
        wg_ptx_fail_at(p, p->previous_line, "`%.*s` has no address before a launch", WG_SPAN_ARGS(name));
    relocation.addend = (int64_t)wg_ptx_offset(p);
    store(p, relocation.offset, 0, relocation.size);
    WG_PTX_PUSH(p, &p->relocations, relocation);
}

static bool at_address(const WgParser *p) {
    return p->token.kind == WG_TOKEN_WORD && !wg_slice_is(p->token.text, "WARP_SZ");
}

// `0xFF00(value)` is that byte of the value.
static void parse_masked(WgParser *p, uint64_t offset, WgOperand mask) {
    uint32_t shift = mask.value ? (uint32_t)__builtin_ctzll(mask.value) : 0;
    if (mask.kind != WG_OPERAND_INTEGER || mask.value >> shift != 0xff)
        wg_ptx_fail_at(p, p->previous_line, "a mask must pick one byte");
    if (at_address(p))
        parse_address(p, (WgRelocation){.offset = offset, .size = 1, .shift = shift});
    else
        store(p, offset, wg_ptx_integer_constant(p) >> shift, 1);
    wg_ptx_expect(p, ')');
}

static void parse_value(WgParser *p, WgType type, uint64_t offset) {
    unsigned size = wg_type_bits(type) / 8;
    if (at_address(p)) {
        parse_address(p, (WgRelocation){.offset = offset, .size = WG_MIN(size, 8)});
        return;
    }
    WgOperand value = wg_ptx_constant(p);
    if (wg_ptx_accept(p, '('))
        parse_masked(p, offset, value);
    else
        store(p, offset, wg_literal_bits(&value, type), size);
}

// Gives the bytes that the values span.
static uint64_t parse_values(WgParser *p, WgType type, uint64_t offset, const uint64_t *shape,
                             unsigned rank) {
    uint64_t stride = wg_type_bits(type) / 8, count = 0;
    if (!rank) {
        parse_value(p, type, offset);
        return stride;
    }
    for (unsigned i = 1; i < rank; i++)
        stride *= shape[i];
    wg_ptx_expect(p, '{');
    while (!wg_ptx_accept(p, '}')) {
        if (count)
            wg_ptx_expect(p, ',');
        if (count == (shape[0] ? shape[0] : WG_PTX_MAX_VARIABLE / stride))
            wg_ptx_fail_at(p, p->token.line, "more initial values than the array holds");
        parse_values(p, type, offset + count++ * stride, shape + 1, rank - 1);
    }
    return count * stride;
}

void wg_ptx_initializer(WgParser *p, WgVariable *variable, const uint64_t *shape, unsigned rank) {
    if (variable->space != WG_GLOBAL && variable->space != WG_CONST)
        wg_ptx_fail_at(p, p->previous_line, "only .global and .const variables can have initial values");
    p->initial.count = p->relocations.count = 0;
    uint64_t spanned = parse_values(p, variable->type, 0, shape, rank);
    if (!variable->size)
        variable->size = spanned;
    variable->initial = wg_ptx_keep(p, p->initial.items, p->initial.count, 1);
    variable->initial_size = p->initial.count;
    variable->relocations = wg_ptx_keep(p, p->relocations.items, p->relocations.count, sizeof(WgRelocation));
    variable->relocation_count = (uint32_t)p->relocations.count;
    p->initial_total += p->initial.count;
}
