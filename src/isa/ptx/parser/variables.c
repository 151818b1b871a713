// Declarations of variables, parameters and registers.
#include "base/bits.h"
#include "isa/ptx/parser/parser.h"

// What comes before the names.
typedef struct Specifiers {
    WgSpace space;
    WgType type;
    uint32_t alignment, width;
    bool is_managed, is_pointer;
    bool is_opaque; // a texture, sampler or surface
} Specifiers;

typedef struct Shape {
    uint64_t extents[WG_PTX_MAX_DIMENSIONS + 1]; // a vector type adds one
    unsigned rank;
} Shape;

static const struct {
    const char *directive;
    WgSpace space;
} spaces[] = {{".global", WG_GLOBAL}, {".const", WG_CONST},        {".local", WG_LOCAL}, {".param", WG_PARAM},
              {".shared", WG_SHARED}, {".shared::cta", WG_SHARED}, {".tex", WG_GLOBAL}};

static WgSpace space_ahead(const WgParser *p) {
    for (size_t i = 0; i < WG_COUNT(spaces); i++)
        if (wg_slice_is(p->token.text, spaces[i].directive))
            return spaces[i].space;
    return WG_GENERIC;
}

bool wg_ptx_at_variable(const WgParser *p) {
    return space_ahead(p) != WG_GENERIC;
}

static uint32_t parse_alignment(WgParser *p) {
    uint32_t alignment = (uint32_t)wg_ptx_integer(p, "an alignment", WG_PTX_MAX_ALIGNMENT);
    if (__builtin_popcount(alignment) != 1)
        wg_ptx_fail_at(p, p->previous_line, "an alignment must be a power of two, and %u is not", alignment);
    return alignment;
}

static void parse_attributes(WgParser *p, Specifiers *specifiers) {
    wg_ptx_expect(p, '(');
    do {
        if (wg_ptx_accept_text(p, ".managed"))
            specifiers->is_managed = true;
        else if (wg_ptx_accept_text(p, ".unified"))
            wg_ptx_skip_past(p, ')');
        else
            wg_ptx_expected(p, "`.managed` or `.unified`");
    } while (wg_ptx_accept(p, ','));
    wg_ptx_expect(p, ')');
}

// After .ptr, the space and alignment are those of what the parameter points to.
static void skip_pointee(WgParser *p) {
    if (wg_ptx_at_variable(p))
        wg_ptx_next(p);
    if (wg_ptx_accept_text(p, ".align"))
        parse_alignment(p);
}

static void parse_specifier(WgParser *p, Specifiers *specifiers) {
    WgSlice word = p->token.text;
    WgType type = wg_type_named(word.start + 1, word.length - 1);
    wg_ptx_next(p);
    if (type != WG_NO_TYPE && !specifiers->type) {
        specifiers->type = type;
    } else if (wg_slice_is(word, ".align")) {
        specifiers->alignment = parse_alignment(p);
    } else if (wg_slice_is(word, ".v2") || wg_slice_is(word, ".v4")) {
        specifiers->width = (uint32_t)(word.start[2] - '0');
    } else if (wg_slice_is(word, ".attribute")) {
        parse_attributes(p, specifiers);
    } else if (wg_slice_is(word, ".ptr")) {
        specifiers->is_pointer = true;
        skip_pointee(p);
    } else if (wg_slice_is(word, ".texref") || wg_slice_is(word, ".samplerref") ||
               wg_slice_is(word, ".surfref")) {
        specifiers->type = WG_B64;
        specifiers->is_opaque = true;
    } else {
        wg_ptx_fail_at(p, p->previous_line, "unexpected `%.*s` in a declaration", WG_SPAN_ARGS(word));
    }
}

static Specifiers parse_specifiers(WgParser *p, WgSpace space) {
    Specifiers specifiers = {.space = space, .width = 1};
    while (p->token.kind == WG_TOKEN_DIRECTIVE)
        parse_specifier(p, &specifiers);
    if (!specifiers.type)
        wg_ptx_expected(p, "a type");
    bool in_register = space == WG_GENERIC;
    if (wg_type_bits(specifiers.type) < 8 && !(in_register && specifiers.type == WG_PRED))
        wg_ptx_fail_at(p, p->previous_line, "nothing here can have the type .%s",
                       wg_type_name(specifiers.type));
    return specifiers;
}

static WgVariable describe(WgParser *p, const Specifiers *specifiers, WgSlice name) {
    uint32_t size = wg_type_bits(specifiers->type) / 8 * specifiers->width;
    return (WgVariable){.name = wg_ptx_intern(p, name),
                        .space = specifiers->space,
                        .type = specifiers->type,
                        .size = size,
                        .alignment = specifiers->alignment ? specifiers->alignment : size,
                        .ptx_line = p->previous_line,
                        .is_managed = specifiers->is_managed,
                        .is_pointer = specifiers->is_pointer,
                        .owner = p->body.function};
}

// Leaves the size at 0 when the first extent is left out.
static Shape parse_shape(WgParser *p, WgVariable *variable, uint32_t width) {
    Shape shape = {0};
    uint64_t known = variable->size,
             limit = variable->space == WG_SHARED ? WG_PTX_MAX_SHARED : WG_PTX_MAX_VARIABLE;
    while (wg_ptx_accept(p, '[')) {
        if (shape.rank == WG_PTX_MAX_DIMENSIONS)
            wg_ptx_fail_at(p, p->previous_line, "an array may have %d dimensions", WG_PTX_MAX_DIMENSIONS);
        uint64_t extent = !shape.rank && p->token.kind == ']' ? 0 : wg_ptx_integer_constant(p);
        wg_ptx_expect(p, ']');
        if (shape.rank && !extent)
            wg_ptx_fail_at(p, p->previous_line, "only the first dimension of an array may be empty");
        if (extent > limit / known)
            wg_ptx_fail_at(p, p->previous_line, "`%.200s` is larger than the limit of %llu bytes",
                           variable->name, (unsigned long long)limit);
        known *= WG_MAX(extent, 1);
        variable->size *= extent;
        variable->is_array = true;
        shape.extents[shape.rank++] = extent;
    }
    if (width > 1)
        shape.extents[shape.rank++] = width;
    return shape;
}

static uint32_t place(WgParser *p, WgVariable *variable, uint32_t top, uint32_t limit, const char *what) {
    uint64_t offset = wg_align_up(top, variable->alignment);
    if (offset + variable->size > limit)
        wg_ptx_fail_at(p, variable->ptx_line, "%s take more than the limit of %u bytes", what, limit);
    variable->offset = (uint32_t)offset;
    return (uint32_t)(offset + variable->size);
}

static void place_in_frame(WgParser *p, WgVariable *variable) {
    WgBody *body = &p->body;
    body->frame_top = place(p, variable, body->frame_top, WG_PTX_MAX_FRAME, "this function's variables");
    if (variable->space == WG_LOCAL)
        body->frame_floor = body->frame_top;
    body->function->frame_bytes = WG_MAX(body->function->frame_bytes, body->frame_top);
    body->function->frame_alignment = WG_MAX(body->function->frame_alignment, variable->alignment);
}

static WgVariable *add_unbound(WgParser *p, const WgVariable *described) {
    WgSymbol symbol = {.variable = *described};
    WgVariable *variable = wg_ptx_keep(p, &symbol, 1, sizeof symbol);
    WG_PTX_PUSH(p, &p->variables, variable);
    return variable;
}

// Gives the variable that this declaration defines, or NULL when an earlier one stands.
static WgVariable *declare(WgParser *p, const WgVariable *described, WgLinkage linkage) {
    // What a function declares is its own, whatever linkage it claims.
    WgSymbol *symbol =
        wg_ptx_symbol(p, wg_slice_of(described->name), described->owner ? WG_LINK_NONE : linkage, false);
    WgVariable *variable = &symbol->variable;
    uint32_t alignment = WG_MAX(variable->alignment, described->alignment);
    if (!variable->name) {
        WG_PTX_PUSH(p, &p->variables, variable);
    } else if (described->owner || variable->space != described->space) {
        wg_ptx_fail_at(p, described->ptx_line, "`%.200s` is declared twice", variable->name);
    } else if (linkage == WG_LINK_EXTERN ||
               (linkage == WG_LINK_WEAK && !variable->is_extern && described->size <= variable->size)) {
        variable->alignment = alignment;
        return NULL;
    } else if (!variable->is_extern && !symbol->is_weak) {
        wg_ptx_fail_at(p, described->ptx_line, "`%.200s` is defined twice", variable->name);
    }
    *variable = *described;
    variable->alignment = alignment;
    variable->is_extern = linkage == WG_LINK_EXTERN;
    variable->is_public = linkage == WG_LINK_VISIBLE || linkage == WG_LINK_WEAK;
    symbol->is_weak = linkage == WG_LINK_WEAK;
    return variable;
}

static void parse_variable(WgParser *p, const Specifiers *specifiers, WgLinkage linkage) {
    WgVariable described = describe(p, specifiers, wg_ptx_word(p, "a name"));
    Shape shape = parse_shape(p, &described, specifiers->width);
    bool in_frame = described.space == WG_LOCAL || described.space == WG_PARAM;
    if (in_frame && !described.owner)
        wg_ptx_fail_at(p, described.ptx_line, "`%.200s` must be declared inside a function", described.name);
    WgVariable *variable = declare(p, &described, linkage);
    if (!variable)
        variable = &described;
    if (in_frame)
        place_in_frame(p, variable);
    if (!wg_ptx_accept(p, '='))
        return;
    if (specifiers->is_opaque)
        wg_ptx_skip_braces(p);
    else
        wg_ptx_initializer(p, variable, shape.extents, shape.rank);
}

void wg_ptx_variables(WgParser *p, WgLinkage linkage) {
    WgSpace space = space_ahead(p);
    wg_ptx_next(p);
    Specifiers specifiers = parse_specifiers(p, space);
    do
        parse_variable(p, &specifiers, linkage);
    while (wg_ptx_accept(p, ','));
    wg_ptx_expect(p, ';');
}

static WgRegisterBinding *parse_register(WgParser *p, const Specifiers *specifiers) {
    WgSlice name = wg_ptx_word(p, "a register's name");
    WgRegisterBinding *binding;
    if (wg_ptx_accept(p, '<')) {
        binding = wg_ptx_bind_range(
            p, name, (uint32_t)wg_ptx_integer(p, "a count of registers", WG_PTX_MAX_REGISTERS));
        wg_ptx_expect(p, '>');
    } else {
        binding = wg_ptx_bind(p, name, WG_BINDS_REGISTER);
    }
    binding->type = specifiers->type;
    binding->width = specifiers->width;
    return binding;
}

void wg_ptx_registers(WgParser *p) {
    Specifiers specifiers = parse_specifiers(p, WG_GENERIC);
    do
        parse_register(p, &specifiers);
    while (wg_ptx_accept(p, ','));
    wg_ptx_expect(p, ';');
}

WgVariable *wg_ptx_temporary(WgParser *p, WgType type) {
    if (type == WG_PRED)
        wg_ptx_fail_at(p, p->previous_line, "a predicate cannot be passed to or from a function");
    WgVariable described =
        describe(p, &(Specifiers){.space = WG_PARAM, .type = type, .width = 1}, wg_slice_of("_"));
    WgVariable *variable = add_unbound(p, &described);
    place_in_frame(p, variable);
    return variable;
}

static WgVariable *parse_register_parameter(WgParser *p, bool is_result) {
    Specifiers specifiers = parse_specifiers(p, WG_GENERIC);
    WgRegisterBinding *binding = parse_register(p, &specifiers);
    if (binding->width > 1 || binding->kind != WG_BINDS_REGISTER)
        wg_ptx_fail_at(p, p->previous_line, "a .reg parameter must be one scalar");
    WgVariable *variable = wg_ptx_temporary(p, binding->type);
    variable->name = binding->name;
    WG_PTX_PUSH(p, &p->body.register_parameters, (WgRegisterParameter){binding, variable, is_result});
    return variable;
}

WgVariable *wg_ptx_parameter(WgParser *p, bool is_result) {
    WgFunction *function = p->body.function;
    if (!function->is_kernel && wg_ptx_accept_text(p, ".reg"))
        return parse_register_parameter(p, is_result);
    if (!wg_ptx_accept_text(p, ".param"))
        wg_ptx_expected(p, "`.param`");
    Specifiers specifiers = parse_specifiers(p, WG_PARAM);
    WgVariable described = describe(p, &specifiers, wg_ptx_word(p, "a parameter's name"));
    parse_shape(p, &described, specifiers.width);
    WgVariable *variable =
        strcmp(described.name, "_") ? declare(p, &described, WG_LINK_NONE) : add_unbound(p, &described);
    variable->is_kernel_parameter = function->is_kernel;
    if (function->is_kernel)
        function->parameter_bytes =
            place(p, variable, function->parameter_bytes, WG_PTX_MAX_PARAMETERS, "this kernel's parameters");
    else
        place_in_frame(p, variable);
    return variable;
}
