// An abstract interpreter that goes through each statement once, and through a function once for each call.
// It keeps what is known of each local variable, and forgets that wherever a loop or a branch may change the
// variable. Nothing is known of what memory holds, so a pointer that is loaded from it may lead anywhere, and
// the lines that use it are left alone.
#include "results/source/clang/walk.h"

#include "results/record/json_write.h"
#include "results/source/clang/pointers.h"
#include "results/source/formula.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CALLS_DEEP = 12, MOST_NESTING = 1000, MOST_STEPS = 300000 };
// libclang's unary operators.
enum { LAST_INCREMENT = 4, UNARY_PLUS = 7, UNARY_MINUS, COMPLEMENT, NEGATION };

// What an expression stands for.
typedef struct Operand {
    enum { VALUE, IN_MEMORY, IN_VARIABLE } kind;
    WgKnown known;         // the value, or the address
    struct Local *local;   // for IN_VARIABLE
    bool is_member;        // of that variable,
    json_t *member_offset; // and where, or NULL
} Operand;

typedef struct Local {
    WgClangCursor declaration;
    WgKnown value;
    uint32_t parameter; // from 1, while it holds that parameter of the kernel unchanged
    bool has_escaped;   // code that is not followed may change it at any time
    bool is_reference;
    Operand referent;
} Local;

typedef struct Call {
    const struct Call *caller;
    unsigned depth;
    WgLineRange statement; // the current one
    Operand self;          // `*this`
    Operand result;
    unsigned returns;
    bool returns_reference;
} Call;

typedef struct Walker {
    WgTranslationUnit *unit;
    WgPartList parts;
    json_t *accesses;
    WG_VEC(Local *) locals; // of all calls in progress, since a lambda uses those around it
    Call *call;
    unsigned arm, arm_count, nesting, steps;
    const char *doubt;
} Walker;

static Operand evaluate(Walker *walker, WgClangCursor expression);
static void execute(Walker *walker, WgClangCursor statement);

static Operand value_operand(WgKnown value) {
    return (Operand){.kind = VALUE, .known = value};
}

static Operand memory_operand(WgKnown address) {
    return (Operand){.kind = IN_MEMORY, .known = address};
}

static WgClangType type_of(const Walker *walker, WgClangCursor cursor) {
    return wg_cursor_type(walker->unit, cursor);
}

// ---- Accesses ----

static json_t *statements_json(const Call *call) {
    json_t *statements = json_array();
    for (; call; call = call->caller)
        statements =
            wg_json_append(statements, json_pack("{s:I, s:I, s:I}", "file", (json_int_t)call->statement.file,
                                                 "first", (json_int_t)call->statement.first, "last",
                                                 (json_int_t)call->statement.last));
    return statements;
}

static void note_access(Walker *walker, WgKnown address, uint32_t bytes, bool writes) {
    if (!address.part && !address.is_wild)
        return;
    json_t *access =
        json_pack("{s:o, s:b, s:b, s:I, s:I}", "statements", statements_json(walker->call), "writes", writes,
                  "cast", address.is_cast, "bytes", (json_int_t)bytes, "arm", (json_int_t)walker->arm);
    if (address.part)
        access = wg_json_set(access, "part", json_integer(address.part->index));
    if (address.index_count > 1) {
        json_t *indices = json_array();
        for (uint32_t i = 0; i < address.index_count; i++)
            indices = wg_json_append(indices, json_incref(address.indices[i]) ?: json_null());
        access = wg_json_set(access, "indices", indices);
    }
    walker->unit->failed |= json_array_append_new(walker->accesses, access) != 0;
}

static void note_update(Walker *walker, WgKnown address) {
    note_access(walker, address, 0, false);
    note_access(walker, address, 0, true);
}

// A kernel's pointers lead to global memory.
static WgKnown load_parameter(Walker *walker, Operand place, WgClangType type) {
    WgTranslationUnit *unit = walker->unit;
    if (!wg_clang_type_is_integer(type))
        return (WgKnown){0};
    json_t *operands[] = {wg_constant(unit, place.local->parameter - 1),
                          place.is_member ? place.member_offset : wg_constant(unit, 0),
                          wg_constant(unit, wg_clang_type_bytes(unit, type))};
    return wg_converted(unit, (WgKnown){.formula = wg_formula_of(unit, "parameter", 3, operands)}, type,
                        type);
}

// An array gives its address.
static WgKnown load(Walker *walker, Operand place, WgClangType type) {
    if (place.kind == VALUE || (place.kind == IN_MEMORY && wg_clang_type_is_array(type)))
        return place.known;
    if (place.kind == IN_MEMORY) {
        note_access(walker, place.known, wg_clang_type_bytes(walker->unit, type), false);
        return wg_unknown(type);
    }
    if (place.local->parameter)
        return load_parameter(walker, place, type);
    return place.is_member || place.local->has_escaped ? wg_unknown(type) : place.local->value;
}

static WgKnown value_of(Walker *walker, WgClangCursor expression) {
    return load(walker, evaluate(walker, expression), type_of(walker, expression));
}

static void store(Walker *walker, Operand place, WgClangType type, WgKnown value) {
    if (place.kind != IN_VARIABLE) {
        note_access(walker, place.kind == VALUE ? (WgKnown){.is_wild = true} : place.known,
                    wg_clang_type_bytes(walker->unit, type), true);
        return;
    }
    place.local->parameter = 0;
    if (!place.is_member)
        place.local->value = wg_carved(&walker->parts, value, place.local->declaration);
}

static void let_escape(Operand place) {
    if (place.kind == IN_VARIABLE) {
        place.local->has_escaped = true;
        place.local->parameter = 0;
    }
}

// ---- Local variables ----

static Local *find_local(const Walker *walker, WgClangCursor declaration) {
    for (size_t i = walker->locals.count; i-- > 0;)
        if (walker->unit->clang.equalCursors(walker->locals.items[i]->declaration, declaration))
            return walker->locals.items[i];
    return NULL;
}

static void add_local(Walker *walker, Local local) {
    Local *kept = wg_arena_copy(&walker->unit->arena, &local, 1, sizeof local);
    walker->unit->failed |= !kept || !WG_PUSH(&walker->locals, kept);
}

static Local initialised(Walker *walker, WgClangCursor declaration, Operand initial) {
    const WgLibclang *clang = &walker->unit->clang;
    Local local = {.declaration = declaration, .referent = initial};
    local.is_reference =
        initial.kind != VALUE &&
        wg_clang_type_is_reference(clang->getCanonicalType(clang->getCursorType(declaration)));
    if (!local.is_reference)
        local.value =
            wg_carved(&walker->parts, load(walker, initial, type_of(walker, declaration)), declaration);
    else if (initial.kind == IN_MEMORY)
        local.referent.known = wg_carved(&walker->parts, initial.known, declaration);
    return local;
}

typedef enum Use { READ, MOVED, CHANGED } Use;

static void forget(Walker *walker, WgClangCursor name, Use use, bool for_good) {
    Local *local = find_local(walker, walker->unit->clang.getCursorReferenced(name));
    if (local && local->is_reference)
        local = local->referent.kind == IN_VARIABLE ? local->referent.local : NULL;
    WgClangType type = type_of(walker, name);
    if (!local || use == READ || (type.kind && walker->unit->clang.isConstQualifiedType(type)))
        return;
    if (use == MOVED)
        local->value = wg_advanced(walker->unit, local->value, NULL, 0);
    else
        local->value = (WgKnown){.is_wild = local->value.part || wg_unknown(type).is_wild};
    local->parameter = 0;
    local->has_escaped |= for_good;
}

// Forgets the variables that the code may change. One that is only read stands beneath an implicit
// conversion.
static void forget_changes(Walker *walker, WgClangCursor cursor, Use use, bool for_good) {
    WgTranslationUnit *unit = walker->unit;
    if (cursor.kind == WG_CURSOR_NAME)
        forget(walker, cursor, use, for_good);
    if (cursor.kind == WG_CURSOR_SIZEOF || walker->nesting >= MOST_NESTING)
        return;
    bool moves =
        cursor.kind == WG_CURSOR_COMPOUND_ASSIGNMENT ||
        (cursor.kind == WG_CURSOR_UNARY && unit->clang.getCursorUnaryOperatorKind(cursor) <= LAST_INCREMENT);
    Use inner = cursor.kind == WG_CURSOR_PARENTHESES || cursor.kind == WG_CURSOR_MEMBER ? use
                : cursor.kind == WG_CURSOR_IMPLICIT                                     ? READ
                : moves                                                                 ? MOVED
                                                                                        : CHANGED;
    WgCursors children = wg_tu_children(unit, cursor);
    walker->nesting++;
    for (size_t i = 0; i < children.count; i++)
        if (cursor.kind != WG_CURSOR_LAMBDA || i + 1 == children.count) // not its captures
            forget_changes(walker, children.items[i], inner, for_good);
    walker->nesting--;
}

// ---- Expressions ----

static json_t *constant_of(WgTranslationUnit *unit, WgClangCursor cursor) {
    const WgLibclang *clang = &unit->clang;
    void *result =
        wg_clang_type_is_integer(wg_cursor_type(unit, cursor)) ? clang->Cursor_Evaluate(cursor) : NULL;
    if (!result)
        return NULL;
    json_t *value = clang->EvalResult_getKind(result) == WG_CLANG_INTEGER_RESULT
                        ? wg_constant(unit, clang->EvalResult_getAsLongLong(result))
                        : NULL;
    clang->EvalResult_dispose(result);
    return value;
}

static Operand evaluate_leaf(Walker *walker, WgClangCursor leaf) {
    WgKnown value = wg_unknown(type_of(walker, leaf));
    value.formula = constant_of(walker->unit, leaf);
    return value_operand(value);
}

static bool is_shared_variable(WgTranslationUnit *unit, WgClangCursor declaration) {
    return declaration.kind == WG_CURSOR_VARIABLE &&
           wg_tu_has_child(unit, declaration, WG_CURSOR_SHARED_ATTRIBUTE);
}

static Operand evaluate_name(Walker *walker, WgClangCursor name) {
    const WgLibclang *clang = &walker->unit->clang;
    WgClangCursor declaration = clang->getCursorReferenced(name);
    Local *local = find_local(walker, declaration);
    if (local)
        return local->is_reference ? local->referent : (Operand){.kind = IN_VARIABLE, .local = local};
    if (is_shared_variable(walker->unit, declaration))
        return memory_operand(wg_address_of_variable(&walker->parts, declaration));
    Operand leaf = evaluate_leaf(walker, name);
    if (leaf.known.formula || wg_cursor_is_function(declaration))
        return leaf;
    // Otherwise it is a structured binding, say, which may refer to anything.
    return memory_operand((WgKnown){.is_wild = declaration.kind != WG_CURSOR_VARIABLE ||
                                               !clang->Cursor_hasVarDeclGlobalStorage(declaration)});
}

// `threadIdx.x` is a property to clang, and libclang does not name it, so the letter is read from the text.
static json_t *builtin_of(WgTranslationUnit *unit, WgClangCursor object) {
    static const char *const names[] = {"threadIdx", "blockIdx", "blockDim", "gridDim"};
    const WgLibclang *clang = &unit->clang;
    WgCursors inner;
    while (object.kind != WG_CURSOR_NAME && (inner = wg_tu_children(unit, object)).count == 1)
        object = inner.items[0];
    const char *name = wg_tu_name(unit, object);
    void *file;
    unsigned offset;
    size_t size = 0;
    clang->getSpellingLocation(clang->getCursorLocation(object), &file, NULL, NULL, &offset);
    const char *text = file ? clang->getFileContents(unit->parsed, file, &size) : NULL;
    size_t dot = offset + strlen(name);
    for (int64_t i = 0; text && dot + 1 < size && i < 4; i++)
        if (!strcmp(name, names[i]) && text[dot] == '.' && text[dot + 1] >= 'x' && text[dot + 1] <= 'z')
            return wg_formula_of(unit, "builtin", 1,
                                 (json_t *[]){wg_constant(unit, 3 * i + text[dot + 1] - 'x')});
    return NULL;
}

// The object whose member or method is named, and its type.
static Operand evaluate_object(Walker *walker, WgCursors children, WgClangCursor member, WgClangType *type,
                               bool *by_arrow) {
    const WgLibclang *clang = &walker->unit->clang;
    if (!children.count || !clang->isExpression(children.items[children.count - 1].kind)) {
        *type = type_of(walker, clang->getCursorSemanticParent(member));
        return walker->call->self;
    }
    WgClangCursor object = children.items[children.count - 1];
    *type = type_of(walker, object);
    *by_arrow = type->kind == WG_CLANG_POINTER;
    if (*by_arrow)
        *type = clang->getPointeeType(*type);
    if (object.kind == WG_CURSOR_THIS)
        return walker->call->self;
    return *by_arrow ? memory_operand(value_of(walker, object)) : evaluate(walker, object);
}

static Operand evaluate_member(Walker *walker, WgClangCursor member, WgCursors children) {
    WgTranslationUnit *unit = walker->unit;
    const WgLibclang *clang = &unit->clang;
    WgClangCursor field = clang->getCursorReferenced(member);
    if (field.kind == WG_CURSOR_VARIABLE)
        return evaluate_name(walker, member);
    if (field.kind != WG_CURSOR_FIELD)
        return value_operand((WgKnown){.formula = children.count ? builtin_of(unit, children.items[0]) : NULL,
                                       .is_wild = wg_unknown(type_of(walker, member)).is_wild});
    WgClangType record;
    bool by_arrow = false;
    Operand object = evaluate_object(walker, children, field, &record, &by_arrow);
    if (wg_clang_type_is_reference(clang->getCanonicalType(clang->getCursorType(field))))
        return memory_operand((WgKnown){.is_wild = true});
    if (object.kind == IN_MEMORY)
        return memory_operand(wg_address_of_member(&walker->parts, object.known, record, field, by_arrow));
    if (object.kind == VALUE)
        return memory_operand((WgKnown){0});
    long long bit = clang->getFieldDeclBitWidth(field) < 0
                        ? clang->Type_getOffsetOf(record, wg_tu_name(unit, field))
                        : -1;
    json_t *operands[] = {object.is_member ? object.member_offset : wg_constant(unit, 0),
                          bit < 0 ? NULL : wg_constant(unit, bit / 8)};
    return (Operand){.kind = IN_VARIABLE,
                     .local = object.local,
                     .is_member = true,
                     .member_offset = wg_formula_of(unit, "+", 2, operands)};
}

static Operand evaluate_subscript(Walker *walker, WgClangCursor subscript, WgCursors children) {
    bool is_swapped = type_of(walker, children.items[0]).kind != WG_CLANG_POINTER &&
                      type_of(walker, children.items[1]).kind == WG_CLANG_POINTER;
    WgKnown base = value_of(walker, children.items[is_swapped]),
            index = value_of(walker, children.items[!is_swapped]);
    WgKnown element = wg_advanced(walker->unit, base, index.formula,
                                  wg_clang_type_bytes(walker->unit, type_of(walker, subscript)));
    if (element.part && element.part == base.part && (base.is_at_start || base.index_count) &&
        base.index_count < WG_MAX_DIMENSIONS) {
        memcpy((void *)element.indices, (const void *)base.indices, sizeof base.indices);
        element.indices[base.index_count] = index.formula;
        element.index_count = base.index_count + 1;
    }
    return memory_operand(element);
}

static WgKnown apply(Walker *walker, const char *operation, WgKnown a, WgClangType a_type, WgKnown b,
                     WgClangType b_type) {
    WgTranslationUnit *unit = walker->unit;
    if (b_type.kind == WG_CLANG_POINTER && a_type.kind != WG_CLANG_POINTER)
        return apply(walker, operation, b, b_type, a, a_type);
    if (a_type.kind != WG_CLANG_POINTER)
        return wg_converted(unit, wg_combined(unit, operation, a, b), a_type, a_type);
    if (b_type.kind == WG_CLANG_POINTER)
        return (WgKnown){0};
    json_t *count = *operation == '-'
                        ? wg_formula_of(unit, "-", 2, (json_t *[]){wg_constant(unit, 0), b.formula})
                        : b.formula;
    return wg_advanced(unit, a, count, wg_clang_type_bytes(unit, unit->clang.getPointeeType(a_type)));
}

static Operand evaluate_binary(Walker *walker, WgClangCursor binary, WgCursors children) {
    char *operation = wg_arena_strdup(&walker->unit->arena, wg_tu_name(walker->unit, binary));
    WgClangType left_type = type_of(walker, children.items[0]),
                right_type = type_of(walker, children.items[1]);
    Operand left = evaluate(walker, children.items[0]);
    if (!operation || !strcmp(operation, ","))
        return evaluate(walker, children.items[1]);
    WgKnown value = value_of(walker, children.items[1]);
    bool assigns = binary.kind == WG_CURSOR_COMPOUND_ASSIGNMENT;
    if (assigns && *operation)
        operation[strlen(operation) - 1] = '\0';
    if (assigns || strcmp(operation, "=") != 0)
        value = apply(walker, operation, load(walker, left, left_type), left_type, value, right_type);
    if (assigns || !strcmp(operation, "="))
        store(walker, left, left_type, value);
    if (!strcmp(operation, "&&") || !strcmp(operation, "||"))
        forget_changes(walker, children.items[1], CHANGED, false);
    return value_operand(value);
}

static Operand evaluate_unary(Walker *walker, WgClangCursor unary, WgClangCursor child) {
    WgTranslationUnit *unit = walker->unit;
    int which = unit->clang.getCursorUnaryOperatorKind(unary);
    WgClangType type = type_of(walker, child);
    Operand operand = evaluate(walker, child);
    if (which == WG_CLANG_ADDRESS_OF) {
        let_escape(operand);
        WgKnown address = operand.kind == IN_MEMORY ? operand.known : (WgKnown){0};
        address.index_count = 0;
        return value_operand(address);
    }
    WgKnown value = load(walker, operand, type), zero = {.formula = wg_constant(unit, 0)};
    switch (which) {
    case WG_CLANG_DEREFERENCE: return memory_operand(value);
    case UNARY_PLUS: return value_operand(value);
    case UNARY_MINUS: return value_operand(apply(walker, "-", zero, type, value, type));
    case COMPLEMENT:
        return value_operand(
            apply(walker, "^", value, type, (WgKnown){.formula = wg_constant(unit, -1)}, type));
    case NEGATION: return value_operand(wg_combined(unit, "==", value, zero));
    default:
        value = wg_advanced(unit, value, NULL, 0);
        if (which <= LAST_INCREMENT)
            store(walker, operand, type, value);
        return value_operand(value);
    }
}

static WgKnown value_in_arm(Walker *walker, WgClangCursor expression) {
    unsigned arm = walker->arm;
    walker->arm = ++walker->arm_count;
    WgKnown value = value_of(walker, expression);
    forget_changes(walker, expression, READ, false);
    walker->arm = arm;
    return value;
}

static Operand evaluate_choice(Walker *walker, WgCursors children) {
    json_t *condition = value_of(walker, children.items[0]).formula;
    if (json_is_integer(condition))
        return evaluate(walker, children.items[json_integer_value(condition) ? 1 : 2]);
    WgKnown first = value_in_arm(walker, children.items[1]), second = value_in_arm(walker, children.items[2]);
    return value_operand(wg_either(walker->unit, condition, first, second));
}

// libclang does not say what a cast does, but the types do. One that keeps the type leaves the operand as it
// is.
static Operand evaluate_cast(Walker *walker, WgClangCursor cast, WgClangCursor child) {
    WgTranslationUnit *unit = walker->unit;
    const WgLibclang *clang = &unit->clang;
    WgClangType from = type_of(walker, child), to = type_of(walker, cast);
    Operand operand = evaluate(walker, child);
    if (!from.kind || !to.kind)
        return value_operand((WgKnown){.is_wild = true});
    if (clang->getUnqualifiedType(from).data[0] == clang->getUnqualifiedType(to).data[0])
        return operand;
    if (wg_clang_type_is_array(from) && to.kind == WG_CLANG_POINTER)
        return value_operand(operand.kind == IN_MEMORY ? operand.known : (WgKnown){0});
    // An explicit cast has a place, and no value, for its operand only when it is to a reference.
    bool is_place = operand.kind != VALUE && (cast.kind == WG_CURSOR_IMPLICIT
                                                  ? to.kind == WG_CLANG_RECORD || wg_clang_type_is_array(to)
                                                  : child.kind != WG_CURSOR_IMPLICIT);
    if (!is_place)
        return value_operand(wg_converted(unit, load(walker, operand, from), from, to));
    if (operand.kind == IN_VARIABLE) {
        let_escape(operand);
        return memory_operand((WgKnown){0});
    }
    if (from.kind == WG_CLANG_RECORD && to.kind == WG_CLANG_RECORD) // a base class, which may lie further on
        return memory_operand((WgKnown){
            .part = wg_reinterpreted(operand.known).part, .is_wild = operand.known.is_wild, .is_cast = true});
    return memory_operand(wg_reinterpreted(operand.known));
}

// ---- Calls ----

typedef struct Argument {
    Operand operand;
    WgClangType type;
    bool is_read_only;
} Argument;

// Code that is not followed may read and write whatever its arguments lead to. Where they lead to one part
// alone, that is what it touches.
static void call_unseen(Walker *walker, const Argument *arguments, size_t count, bool is_assembly) {
    WgTranslationUnit *unit = walker->unit;
    WgKnown target = {0};
    for (const Argument *argument = arguments; argument < arguments + count; argument++) {
        Operand operand = argument->operand;
        bool is_shared_struct =
            operand.kind == IN_MEMORY && argument->type.kind == WG_CLANG_RECORD && operand.known.part;
        WgKnown value = is_shared_struct ? operand.known : load(walker, operand, argument->type);
        if (!argument->is_read_only && operand.kind == IN_MEMORY && !value.part)
            store(walker, operand, argument->type, (WgKnown){0});
        if (!argument->is_read_only)
            let_escape(operand);
        target.is_wild |=
            value.is_wild || (value.part && target.part && value.part != target.part) ||
            (argument->type.kind == WG_CLANG_RECORD && wg_clang_type_holds_pointers(unit, argument->type));
        if (value.part && target.part)
            note_update(walker, target);
        if (value.part)
            target = (WgKnown){
                .part = wg_advanced(unit, value, NULL, 0).part, .is_wild = target.is_wild, .is_cast = true};
    }
    if (target.part)
        note_update(walker, target);
    if (target.is_wild || (is_assembly && !target.part))
        note_update(walker, (WgKnown){.is_wild = true});
}

static Argument evaluate_argument(Walker *walker, WgClangCursor expression) {
    WgClangType type = type_of(walker, expression);
    return (Argument){evaluate(walker, expression), type,
                      expression.kind == WG_CURSOR_IMPLICIT ||
                          (type.kind && walker->unit->clang.isConstQualifiedType(type))};
}

// A struct that is copied as a whole.
static bool copy_struct(Walker *walker, WgClangCursor callee, const Argument *arguments, size_t count) {
    const WgLibclang *clang = &walker->unit->clang;
    bool assigns = count == 2 && !strcmp(wg_tu_name(walker->unit, callee), "operator=");
    if (!(assigns || (count == 1 && callee.kind == WG_CURSOR_CONSTRUCTOR)) ||
        (wg_tu_is_own(walker->unit, callee) && !clang->CXXMethod_isDefaulted(callee)) ||
        (!clang->CXXMethod_isDefaulted(callee) &&
         wg_clang_type_holds_pointers(walker->unit, arguments->type)))
        return false;
    load(walker, arguments[count - 1].operand, arguments[count - 1].type);
    if (assigns)
        store(walker, arguments->operand, arguments->type, (WgKnown){0});
    return true;
}

static Operand call_library(Walker *walker, WgClangCursor call, WgClangCursor callee,
                            const Argument *arguments, size_t count) {
    WgTranslationUnit *unit = walker->unit;
    const char *name = wg_tu_name(unit, callee);
    WgClangType type = type_of(walker, call);
    if (count == 1 &&
        (!strcmp(name, "__cvta_generic_to_shared") || !strcmp(name, "__cvta_shared_to_generic")))
        return value_operand(wg_reinterpreted(load(walker, arguments->operand, arguments->type)));
    if (count == 2 && wg_clang_type_is_integer(type) && (!strcmp(name, "min") || !strcmp(name, "max")))
        return value_operand(wg_combined(unit, name, load(walker, arguments[0].operand, type),
                                         load(walker, arguments[1].operand, type)));
    if (!copy_struct(walker, callee, arguments, count))
        call_unseen(walker, arguments, count, false);
    if (callee.kind != WG_CURSOR_CONSTRUCTOR && strcmp(name, "operator=") != 0 &&
        wg_clang_type_is_reference(unit->clang.getCanonicalType(unit->clang.getCursorResultType(callee))))
        return memory_operand((WgKnown){.is_wild = true});
    return evaluate_leaf(walker, call);
}

// Its parameters are the newest locals. A constructor's initialisers come before its body.
static void run_body(Walker *walker, WgClangCursor function) {
    walker->doubt = walker->doubt ?: wg_tu_doubt_in(walker->unit, function);
    WgCursors children = wg_tu_children(walker->unit, function);
    for (size_t i = 0; i < children.count; i++) {
        WgClangCursor child = children.items[i];
        if (child.kind == WG_CURSOR_BLOCK ||
            (function.kind == WG_CURSOR_CONSTRUCTOR && walker->unit->clang.isExpression(child.kind)))
            execute(walker, child);
    }
}

// The object, if there is one, is the first argument.
static Operand call_own(Walker *walker, WgClangCursor function, const Argument *arguments, size_t count) {
    const WgLibclang *clang = &walker->unit->clang;
    size_t outer = walker->locals.count, parameters = (size_t)clang->Cursor_getNumArguments(function);
    bool has_object = count > parameters;
    WgClangType result = clang->getCanonicalType(clang->getCursorResultType(function));
    Call call = {.caller = walker->call,
                 .depth = walker->call->depth + 1,
                 .statement = wg_tu_lines(walker->unit, function),
                 .self = has_object ? arguments->operand : memory_operand((WgKnown){.is_wild = true}),
                 .returns_reference = wg_clang_type_is_reference(result)};
    call.statement.last = call.statement.first;
    for (size_t i = 0; i < parameters && i < count; i++)
        add_local(walker, initialised(walker, clang->Cursor_getArgument(function, (unsigned)i),
                                      arguments[i + has_object].operand));
    Call *caller = walker->call;
    walker->call = &call;
    run_body(walker, function);
    walker->call = caller;
    walker->locals.count = outer;
    if (call.returns == 1)
        return call.result;
    return call.returns_reference ? memory_operand((WgKnown){.is_wild = true})
                                  : value_operand(wg_unknown(result));
}

static Operand evaluate_call(Walker *walker, WgClangCursor call, WgCursors children) {
    WgTranslationUnit *unit = walker->unit;
    const WgLibclang *clang = &unit->clang;
    WgClangCursor callee = clang->getCursorReferenced(call), function = clang->getCursorDefinition(callee);
    size_t written =
               (size_t)(clang->Cursor_getNumArguments(call) > 0 ? clang->Cursor_getNumArguments(call) : 0),
           count = 0;
    Argument *arguments = wg_arena_alloc(&unit->arena, written + 1, sizeof *arguments);
    unit->failed |= !arguments;
    if (!arguments)
        return value_operand((WgKnown){0});
    if (children.count && children.items[0].kind == WG_CURSOR_MEMBER &&
        wg_cursor_is_function(clang->getCursorReferenced(children.items[0]))) {
        bool by_arrow = false;
        arguments->operand = evaluate_object(walker, wg_tu_children(unit, children.items[0]), callee,
                                             &arguments->type, &by_arrow);
        arguments[count++].is_read_only =
            arguments->type.kind && clang->isConstQualifiedType(arguments->type);
    }
    for (unsigned i = 0; i < written; i++)
        arguments[count++] = evaluate_argument(walker, clang->Cursor_getArgument(call, i));
    bool is_followed = wg_cursor_is_function(function) && wg_tu_is_own(unit, function) &&
                       !clang->CXXMethod_isDefaulted(function) && walker->call->depth < MOST_CALLS_DEEP;
    return is_followed ? call_own(walker, function, arguments, count)
                       : call_library(walker, call, callee, arguments, count);
}

// `asm`, and any expression of a kind that is not known here.
static Operand evaluate_other(Walker *walker, WgClangCursor cursor, WgCursors children) {
    WgTranslationUnit *unit = walker->unit;
    Argument *arguments = wg_arena_alloc(&unit->arena, children.count + 1, sizeof *arguments);
    size_t count = 0;
    unit->failed |= !arguments;
    for (size_t i = 0; arguments && i < children.count; i++)
        if (unit->clang.isExpression(children.items[i].kind))
            arguments[count++] = evaluate_argument(walker, children.items[i]);
        else
            execute(walker, children.items[i]);
    call_unseen(walker, arguments, count, cursor.kind == WG_CURSOR_ASSEMBLY);
    return count ? value_operand(wg_unknown(type_of(walker, cursor))) : evaluate_leaf(walker, cursor);
}

static Operand evaluate_kind(Walker *walker, WgClangCursor expression, WgCursors children) {
    WgClangCursor last = children.count ? children.items[children.count - 1] : (WgClangCursor){0};
    bool has_operand = children.count && walker->unit->clang.isExpression(last.kind);
    switch (expression.kind) {
    case WG_CURSOR_NAME: return evaluate_name(walker, expression);
    case WG_CURSOR_MEMBER: return evaluate_member(walker, expression, children);
    case WG_CURSOR_CALL: return evaluate_call(walker, expression, children);
    case WG_CURSOR_SIZEOF: return evaluate_leaf(walker, expression);
    case WG_CURSOR_THIS:
        let_escape(walker->call->self);
        return value_operand(walker->call->self.kind == IN_MEMORY ? walker->call->self.known : (WgKnown){0});
    case WG_CURSOR_LAMBDA:
        forget_changes(walker, expression, CHANGED, true);
        return value_operand((WgKnown){0});
    case WG_CURSOR_UNARY:
        return has_operand ? evaluate_unary(walker, expression, last) : evaluate_leaf(walker, expression);
    case WG_CURSOR_SUBSCRIPT:
        return (children.count == 2 ? evaluate_subscript : evaluate_other)(walker, expression, children);
    case WG_CURSOR_BINARY:
    case WG_CURSOR_COMPOUND_ASSIGNMENT:
        return (children.count == 2 ? evaluate_binary : evaluate_other)(walker, expression, children);
    case WG_CURSOR_CHOICE:
        return children.count == 3 ? evaluate_choice(walker, children)
                                   : evaluate_other(walker, expression, children);
    case WG_CURSOR_IMPLICIT:
    case WG_CURSOR_PARENTHESES: has_operand &= children.count == 1; __attribute__((fallthrough));
    case WG_CURSOR_C_CAST:
    case WG_CURSOR_STATIC_CAST:
    case WG_CURSOR_REINTERPRET_CAST:
    case WG_CURSOR_CONST_CAST:
    case WG_CURSOR_FUNCTIONAL_CAST:
        return has_operand ? evaluate_cast(walker, expression, last)
                           : evaluate_other(walker, expression, children);
    default: return evaluate_other(walker, expression, children);
    }
}

static bool may_enter(Walker *walker) {
    if (walker->nesting >= MOST_NESTING)
        walker->steps = MOST_STEPS;
    return walker->steps < MOST_STEPS && ++walker->steps;
}

static Operand evaluate(Walker *walker, WgClangCursor expression) {
    if (!may_enter(walker))
        return value_operand((WgKnown){0});
    walker->nesting++;
    Operand result = evaluate_kind(walker, expression, wg_tu_children(walker->unit, expression));
    walker->nesting--;
    return result;
}

// ---- Statements ----

static void declare(Walker *walker, WgClangCursor variable) {
    WgTranslationUnit *unit = walker->unit;
    if (is_shared_variable(unit, variable))
        wg_address_of_variable(&walker->parts, variable);
    if (variable.kind != WG_CURSOR_VARIABLE || unit->clang.Cursor_hasVarDeclGlobalStorage(variable))
        return;
    WgClangCursor initialiser = unit->clang.Cursor_getVarDeclInitializer(variable);
    bool has_initialiser = unit->clang.isExpression(initialiser.kind);
    Local local = initialised(walker, variable,
                              has_initialiser ? evaluate(walker, initialiser)
                                              : value_operand(wg_unknown(type_of(walker, variable))));
    if (has_initialiser && !local.value.formula &&
        unit->clang.isConstQualifiedType(type_of(walker, variable)))
        local.value.formula = constant_of(unit, initialiser);
    add_local(walker, local);
}

static void execute_return(Walker *walker, WgCursors children) {
    Call *call = walker->call;
    call->returns++;
    if (children.count)
        call->result = call->returns_reference ? evaluate(walker, children.items[0])
                                               : value_operand(value_of(walker, children.items[0]));
}

static void execute_arm(Walker *walker, WgClangCursor statement) {
    unsigned arm = walker->arm;
    walker->arm = ++walker->arm_count;
    execute(walker, statement);
    forget_changes(walker, statement, CHANGED, false);
    walker->arm = arm;
}

// nvcc places what a heading does on the line of its keyword.
static WgKnown execute_heading(Walker *walker, WgClangCursor owner, WgClangCursor part) {
    WgLineRange lines = wg_tu_lines(walker->unit, part);
    if (owner.kind != WG_CURSOR_DO)
        lines.first = wg_tu_lines(walker->unit, owner).first;
    walker->call->statement = lines;
    if (walker->unit->clang.isExpression(part.kind))
        return value_of(walker, part);
    if (part.kind == WG_CURSOR_VARIABLE)
        declare(walker, part);
    else
        execute(walker, part);
    return (WgKnown){0};
}

static void execute_if(Walker *walker, WgClangCursor statement, WgCursors children) {
    size_t at = 0;
    while (at + 1 < children.count && !walker->unit->clang.isExpression(children.items[at].kind))
        execute_heading(walker, statement, children.items[at++]);
    json_t *condition =
        at < children.count ? execute_heading(walker, statement, children.items[at++]).formula : NULL;
    // The branch that `if constexpr` discards is missing, so a lone branch of a false condition may be
    // either.
    if (json_is_integer(condition) && children.count - at == 2)
        execute(walker, children.items[at + !json_integer_value(condition)]);
    else if (json_is_integer(condition) && json_integer_value(condition) && at < children.count)
        execute(walker, children.items[at]);
    else
        while (at < children.count)
            execute_arm(walker, children.items[at++]);
}

// A `switch` counts as a loop, as its body may be entered at many places.
static void execute_loop(Walker *walker, WgClangCursor loop, WgCursors children) {
    size_t body = loop.kind == WG_CURSOR_DO ? 0 : children.count - 1;
    for (size_t i = 0; i < children.count; i++) {
        WgClangCursor child = children.items[i];
        if (child.kind != WG_CURSOR_DECLARATIONS)
            forget_changes(walker, loop, CHANGED, loop.kind == WG_CURSOR_SWITCH);
        if (i == body)
            execute(walker, child);
        else
            execute_heading(walker, loop, child);
    }
    forget_changes(walker, loop, CHANGED, false);
}

static void execute_kind(Walker *walker, WgClangCursor statement, WgCursors children) {
    switch (statement.kind) {
    case WG_CURSOR_IF: execute_if(walker, statement, children); break;
    case WG_CURSOR_FOR:
    case WG_CURSOR_RANGE_FOR:
    case WG_CURSOR_WHILE:
    case WG_CURSOR_DO:
    case WG_CURSOR_SWITCH: execute_loop(walker, statement, children); break;
    case WG_CURSOR_RETURN: execute_return(walker, children); break;
    case WG_CURSOR_ASSEMBLY: evaluate_other(walker, statement, children); break;
    case WG_CURSOR_DECLARATIONS:
        for (size_t i = 0; i < children.count; i++)
            declare(walker, children.items[i]);
        break;
    case WG_CURSOR_CASE:
    case WG_CURSOR_DEFAULT: walker->arm = ++walker->arm_count; __attribute__((fallthrough));
    default:
        for (size_t i = 0; i < children.count; i++)
            execute(walker, children.items[i]);
    }
}

static void execute(Walker *walker, WgClangCursor statement) {
    enum { FIRST_STATEMENT = 200, LAST_STATEMENT = 299 };
    bool is_expression = walker->unit->clang.isExpression(statement.kind);
    if ((!is_expression && (statement.kind < FIRST_STATEMENT || statement.kind > LAST_STATEMENT)) ||
        !may_enter(walker))
        return;
    walker->call->statement = wg_tu_lines(walker->unit, statement);
    if (statement.kind == WG_CURSOR_LABEL)
        walker->doubt = "the kernel has a `goto`, which is not followed";
    walker->nesting++;
    if (is_expression)
        evaluate(walker, statement);
    else
        execute_kind(walker, statement, wg_tu_children(walker->unit, statement));
    walker->nesting--;
}

static json_t *parameters_json(WgTranslationUnit *unit, WgClangCursor kernel) {
    json_t *parameters = json_array();
    for (int i = 0; i < unit->clang.Cursor_getNumArguments(kernel); i++) {
        WgClangCursor parameter = unit->clang.Cursor_getArgument(kernel, (unsigned)i);
        WgClangType type = wg_cursor_type(unit, parameter);
        // The type of `int bins[]` is given as it was written.
        json_t *declaration =
            type.kind == WG_CLANG_POINTER
                ? wg_clang_declaration(unit, parameter, unit->clang.getPointeeType(type), true)
            : wg_clang_type_is_array(type) ? wg_clang_declaration(unit, parameter, type, false)
                                           : json_null();
        parameters = wg_json_append(parameters, json_pack("{s:o, s:o}", "name",
                                                          wg_json_bytes(wg_tu_name(unit, parameter)),
                                                          "declaration", declaration));
    }
    return parameters;
}

json_t *wg_walk_kernel(WgTranslationUnit *unit, WgClangCursor kernel) {
    Call call = {.statement = wg_tu_lines(unit, kernel)};
    Walker walker = {.unit = unit,
                     .parts = {.unit = unit, .variables = json_array(), .parts = json_array()},
                     .accesses = json_array(),
                     .call = &call};
    for (int i = 0; i < unit->clang.Cursor_getNumArguments(kernel); i++)
        add_local(&walker, (Local){.declaration = unit->clang.Cursor_getArgument(kernel, (unsigned)i),
                                   .parameter = (uint32_t)i + 1});
    run_body(&walker, kernel);
    free((void *)walker.locals.items);
    free(walker.parts.seen.items);
    wg_map_free(&walker.parts.by_identity);
    json_t *facts =
        json_pack("{s:o, s:o, s:o, s:o}", "parameters", parameters_json(unit, kernel), "variables",
                  walker.parts.variables, "parts", walker.parts.parts, "accesses", walker.accesses);
    const char *doubt = walker.steps < MOST_STEPS ? walker.doubt : "the kernel is too large to follow";
    return doubt ? wg_json_set(facts, "doubt", wg_json_bytes(doubt)) : facts;
}
