// Kernels and functions: their headers, and the statements of their bodies.
#include "base/bits.h"
#include "isa/ptx/parser/parser.h"

static const WgVariable *const *parse_parameters(WgParser *p, bool are_results, uint32_t *count) {
    p->parameters.count = 0;
    if (wg_ptx_accept(p, '(') && !wg_ptx_accept(p, ')')) {
        do {
            const WgVariable *parameter = wg_ptx_parameter(p, are_results);
            WG_PTX_PUSH(p, &p->parameters, parameter);
        } while (wg_ptx_accept(p, ','));
        wg_ptx_expect(p, ')');
    }
    if (p->parameters.count > WG_PTX_MAX_ITEMS && !p->body.function->is_kernel)
        wg_ptx_fail_at(p, p->previous_line, "a function may have %d parameters", WG_PTX_MAX_ITEMS);
    *count = (uint32_t)p->parameters.count;
    return wg_ptx_keep(p, (const void *)p->parameters.items, *count, sizeof *p->parameters.items);
}

static uint32_t parse_count(WgParser *p) {
    return (uint32_t)wg_ptx_integer(p, "a count", UINT16_MAX);
}

static void parse_extents(WgParser *p, uint32_t extents[3]) {
    for (int i = 0; i < 3; i++)
        extents[i] = !i || wg_ptx_accept(p, ',') ? parse_count(p) : 1;
}

// Directives that change nothing here, with or without a count.
static bool skip_tuning(WgParser *p) {
    static const char *const ignored[] = {".maxnctapersm", ".noreturn", ".abi_preserve",
                                          ".abi_preserve_control"};
    for (size_t i = 0; i < WG_COUNT(ignored); i++) {
        if (wg_ptx_accept_text(p, ignored[i])) {
            wg_ptx_accept(p, WG_TOKEN_INTEGER);
            return true;
        }
    }
    return false;
}

static void parse_tuning(WgParser *p, WgFunction *function) {
    for (;;) {
        if (wg_ptx_accept_text(p, ".maxntid"))
            parse_extents(p, function->max_threads);
        else if (wg_ptx_accept_text(p, ".reqntid"))
            parse_extents(p, function->required_threads);
        else if (wg_ptx_accept_text(p, ".reqnctapercluster"))
            parse_extents(p, function->cluster_size);
        else if (wg_ptx_accept_text(p, ".maxclusterrank"))
            function->max_cluster_blocks = parse_count(p);
        else if (wg_ptx_accept_text(p, ".explicitcluster"))
            function->needs_cluster = true;
        else if (wg_ptx_accept_text(p, ".blocksareclusters"))
            function->blocks_are_clusters = true;
        else if (wg_ptx_accept_text(p, ".maxnreg"))
            function->max_registers = parse_count(p);
        else if (wg_ptx_accept_text(p, ".minnctapersm"))
            function->min_blocks = parse_count(p);
        else if (wg_ptx_accept_text(p, ".pragma"))
            wg_ptx_skip_past(p, ';');
        else if (!skip_tuning(p))
            return;
    }
}

// The function's name belongs to the file, though it stands between results and parameters, which do not.
static WgSymbol *parse_name(WgParser *p, WgFunction *header, WgLinkage linkage) {
    WgSlice name = wg_ptx_word(p, "a name");
    header->name = wg_ptx_intern(p, name);
    WgLexicalScope *own = p->scope;
    p->scope = (WgLexicalScope *)own->parent;
    WgSymbol *symbol = wg_ptx_symbol(p, name, linkage, true);
    p->scope = own;
    return symbol;
}

static WgSymbol *parse_header(WgParser *p, WgFunction *header, WgLinkage linkage) {
    header->is_kernel = wg_slice_is(p->token.text, ".entry");
    wg_ptx_next(p);
    if (wg_ptx_accept_text(p, ".attribute")) {
        wg_ptx_skip_past(p, ')');
        wg_ptx_expect(p, ')');
    }
    if (!header->is_kernel)
        header->results = parse_parameters(p, true, &header->result_count);
    WgSymbol *symbol = parse_name(p, header, linkage);
    header->parameters = parse_parameters(p, false, &header->parameter_count);
    parse_tuning(p, header);
    return symbol;
}

static void parse_directive(WgParser *p) {
    if (wg_slice_is(p->token.text, ".loc")) {
        wg_ptx_loc(p);
    } else if (wg_ptx_accept_text(p, ".reg")) {
        wg_ptx_registers(p);
    } else if (wg_ptx_accept_text(p, ".pragma")) {
        wg_ptx_skip_past(p, ';');
    } else if (wg_ptx_accept_text(p, ".file")) {
        wg_ptx_file(p);
    } else {
        WgLinkage linkage = wg_ptx_accept_text(p, ".extern") ? WG_LINK_EXTERN : WG_LINK_NONE;
        if (!wg_ptx_at_variable(p))
            wg_ptx_expected(p, "an instruction or a declaration");
        wg_ptx_variables(p, linkage);
    }
}

static const WgOperand *parse_guard(WgParser *p) {
    WgOperand guard = wg_ptx_operand(p);
    if (guard.kind != WG_OPERAND_REGISTER || p->body.registers.items[guard.index].type != WG_PRED)
        wg_ptx_fail_at(p, p->previous_line, "a guard must be a predicate register");
    return wg_ptx_keep(p, &guard, 1, sizeof guard);
}

static void parse_statement(WgParser *p) {
    if (p->token.kind == WG_TOKEN_DIRECTIVE) {
        parse_directive(p);
        return;
    }
    WgToken start = p->token;
    const WgOperand *guard = wg_ptx_accept(p, '@') ? parse_guard(p) : NULL;
    WgSlice word = wg_ptx_word(p, guard ? "an instruction" : "an instruction or `}`");
    if (!guard && wg_ptx_accept(p, ':'))
        wg_ptx_label(p, word);
    else
        wg_ptx_instruction(p, &start, guard, word);
}

static void parse_statements(WgParser *p) {
    const WgLexicalScope *outside = p->scope;
    do {
        if (wg_ptx_accept(p, '{'))
            wg_ptx_open_scope(p);
        else if (wg_ptx_accept(p, '}'))
            wg_ptx_close_scope(p);
        else if (!wg_ptx_accept(p, ';'))
            parse_statement(p);
    } while (p->scope != outside);
}

static bool runs_off_the_end(const WgBody *body) {
    if (body->ends_with_label || !body->instructions.count)
        return true;
    const WgInstruction *last = &body->instructions.items[body->instructions.count - 1];
    return last->guard || !wg_instruction_does(last, WG_JUMPS | WG_LEAVES);
}

static void parse_body(WgParser *p) {
    WgBody *body = &p->body;
    WgFunction *function = body->function;
    p->places.current = NULL;
    wg_ptx_add_prologue(p);
    const char *start = p->token.text.start;
    parse_statements(p);
    function->body = wg_ptx_range_from(p, start);
    if (runs_off_the_end(body))
        wg_ptx_add_return(p);
    wg_ptx_resolve_labels(p);
    function->has_body = true;
    function->instruction_count = (uint32_t)body->instructions.count;
    function->instructions =
        wg_ptx_keep(p, body->instructions.items, body->instructions.count, sizeof(WgInstruction));
    function->register_count = (uint32_t)body->registers.count;
    function->registers = wg_ptx_keep(p, body->registers.items, body->registers.count, sizeof(WgRegister));
}

static void begin_function(WgBody *body, WgFunction *header) {
    wg_map_free(&body->labels);
    body->function = header;
    body->instructions.count = body->registers.count = 0;
    body->label_uses.count = body->register_parameters.count = 0;
    body->frame_top = body->frame_floor = 0;
    body->ends_with_label = false;
    body->carry = NULL;
}

// Whether this declaration replaces what is known of the function.
static bool replaces(WgParser *p, const WgSymbol *symbol, const WgFunction *header, WgLinkage linkage) {
    const WgFunction *known = &symbol->function;
    if (!known->name)
        return true;
    if (p->token.kind != '{' || (known->has_body && linkage == WG_LINK_WEAK))
        return false;
    if (known->has_body && !symbol->is_weak)
        wg_ptx_fail_at(p, header->ptx_line, "`%.200s` is defined twice", known->name);
    return true;
}

// Operands already point at the symbol, so the header moves into it, and its parameters with it.
static void install(WgParser *p, WgSymbol *symbol, const WgFunction *header, size_t first_variable) {
    if (!symbol->function.name)
        WG_PTX_PUSH(p, &p->functions, symbol);
    for (size_t i = symbol->first_variable; i < symbol->end_variable; i++)
        p->variables.items[i] = NULL;
    symbol->function = *header;
    symbol->first_variable = first_variable;
    p->body.function = &symbol->function;
    for (size_t i = first_variable; i < p->variables.count; i++)
        p->variables.items[i]->owner = &symbol->function;
}

void wg_ptx_function(WgParser *p, WgLinkage linkage) {
    WgFunction header = {.source = p->source, .ptx_line = p->token.line, .frame_alignment = 1};
    size_t first_variable = p->variables.count;
    begin_function(&p->body, &header);
    wg_ptx_open_scope(p);
    WgSymbol *symbol = parse_header(p, &header, linkage);
    bool has_body = p->token.kind == '{';
    // nvcc ends a declaration with `;`, but the grammar lets the next directive end it too.
    if (!has_body && p->token.kind != ';' && p->token.kind != WG_TOKEN_DIRECTIVE)
        wg_ptx_expected(p, "`{` or `;`");
    if (replaces(p, symbol, &header, linkage)) {
        install(p, symbol, &header, first_variable);
        symbol->is_weak = linkage == WG_LINK_WEAK;
        if (has_body)
            parse_body(p);
        symbol->end_variable = p->variables.count;
    } else {
        p->variables.count = first_variable;
        if (has_body)
            wg_ptx_skip_braces(p);
    }
    wg_ptx_close_scope(p);
    p->body.function = NULL;
}
