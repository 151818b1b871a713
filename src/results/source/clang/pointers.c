#include "results/source/clang/pointers.h"

#include "results/record/json_write.h"
#include "results/source/formula.h"

#include <string.h>

enum { LONGEST_FORMULA = 200 };

// ---- Formulas ----

json_t *wg_constant(WgTranslationUnit *unit, int64_t value) {
    return wg_tu_keep(unit, json_integer(value));
}

json_t *wg_formula_of(WgTranslationUnit *unit, const char *operation, size_t count, json_t *const *operands) {
    for (size_t i = 0; i < count; i++)
        if (!operands[i])
            return NULL;
    json_t *formula = json_pack("[s]", operation);
    for (size_t i = 0; i < count; i++)
        formula = wg_json_append(formula, json_incref(operands[i]));
    formula = wg_tu_keep(unit, formula);
    int64_t value;
    if (wg_formula_value(formula, NULL, &value))
        return wg_constant(unit, value);
    return wg_formula_size(formula) <= LONGEST_FORMULA ? formula : NULL;
}

static json_t *sum(WgTranslationUnit *unit, json_t *a, json_t *b) {
    return json_is_integer(b) && !json_integer_value(b) ? a : wg_formula_of(unit, "+", 2, (json_t *[]){a, b});
}

// ---- Parts ----

typedef struct Description {
    WgClangCursor declared;
    WgClangType type;
    uint32_t bytes;
    bool is_carved, is_pointee, is_bounded;
} Description;

static json_t *part_json(WgTranslationUnit *unit, const WgReadPart *part, Description description) {
    json_t *object =
        json_pack("{s:o, s:I, s:O, s:I, s:I, s:b, s:b, s:o}", "name", wg_json_bytes(part->name), "variable",
                  (json_int_t)part->variable, "start", part->start, "bytes", (json_int_t)description.bytes,
                  "period", (json_int_t)part->period, "carved", description.is_carved, "bounded",
                  description.is_bounded, "declaration",
                  wg_clang_declaration(unit, description.declared, description.type, description.is_pointee));
    return part->parent ? wg_json_set(object, "parent", json_integer(part->parent->index)) : object;
}

// Gives the start of the part with this name and place, which it lists if it is new.
static WgKnown start_of(WgPartList *list, WgReadPart part, Description description, json_t *formula) {
    WgTranslationUnit *unit = list->unit;
    WgText key = {.failed = !part.name || !part.start};
    if (!key.failed)
        wg_text_printf(&key, "%u %u %u %s ", part.variable, part.period,
                       unit->clang.hashCursor(description.declared), part.name);
    wg_json_dump(&key, json_incref(part.start), JSON_COMPACT | JSON_ENCODE_ANY);
    WgReadPart *listed = key.failed ? NULL : wg_map_get(&list->by_identity, key.items, key.count);
    if (!listed && !key.failed) {
        part.index = (uint32_t)json_array_size(list->parts);
        listed = wg_arena_copy(&unit->arena, &part, 1, sizeof part);
        unit->failed |= !listed || json_array_append_new(list->parts, part_json(unit, &part, description)) ||
                        !wg_map_put(&list->by_identity, key.items, key.count, listed);
    }
    wg_text_free(&key);
    return (WgKnown){
        .formula = formula, .part = listed, .is_wild = !listed, .is_at_start = true, .is_aligned = true};
}

WgKnown wg_address_of_variable(WgPartList *list, WgClangCursor variable) {
    WgTranslationUnit *unit = list->unit;
    for (size_t i = 0; i < list->seen.count; i++) {
        const WgReadPart *whole = list->seen.items[i].whole;
        if (unit->clang.equalCursors(list->seen.items[i].declaration, variable))
            return (WgKnown){.formula = whole->start, .part = whole, .is_at_start = true, .is_aligned = true};
    }
    WgClangType type = wg_cursor_type(unit, variable), written = unit->clang.getCursorType(variable);
    uint32_t bytes = wg_clang_type_bytes(unit, type);
    bool is_array = wg_clang_type_is_array(type);
    // An array of bytes serves as a pool, as dynamic memory does.
    WgReadPart whole = {
        .name = wg_tu_name(unit, variable),
        .start = wg_formula_of(unit, "variable", 0, NULL),
        .variable = (uint32_t)json_array_size(list->variables),
        .is_array = is_array,
        .may_be_carved =
            is_array && (!bytes || wg_clang_type_bytes(unit, unit->clang.getArrayElementType(type)) == 1)};
    unit->failed |= json_array_append_new(
                        list->variables,
                        json_pack("{s:o, s:o, s:I, s:o}", "name", wg_json_bytes(whole.name), "full_name",
                                  wg_json_bytes(wg_tu_full_name(unit, variable)), "bytes", (json_int_t)bytes,
                                  "declaration", wg_clang_declaration(unit, variable, written, false))) != 0;
    WgKnown address = start_of(
        list, whole, (Description){.declared = variable, .type = written, .bytes = bytes}, whole.start);
    if (address.part)
        unit->failed |= !WG_PUSH(&list->seen, (WgSeenVariable){variable, address.part});
    return address;
}

static int keep_last(WgClangCursor field, void *last) {
    *(WgClangCursor *)last = field;
    return WG_CLANG_NEXT_SIBLING;
}

// A struct that is laid over a pool may end in an array that goes on for as long as the pool does.
static bool may_go_on(WgTranslationUnit *unit, const WgReadPart *part, WgClangType record,
                      WgClangCursor field) {
    WgClangCursor last = {0};
    unit->clang.Type_visitFields(record, keep_last, &last);
    while (part->parent)
        part = part->parent;
    return part->may_be_carved && last.kind && unit->clang.equalCursors(last, field);
}

static const char *member_name(WgTranslationUnit *unit, WgKnown object, const char *field, bool by_arrow) {
    const WgReadPart *part = object.part;
    if (!part->is_array || (by_arrow && object.is_at_start && !object.index_count))
        return wg_arena_printf(&unit->arena, "%s%s%s", part->name, part->is_array ? "->" : ".", field);
    if (object.index_count == 1 && json_is_integer(object.indices[0]))
        return wg_arena_printf(&unit->arena, "%s[%lld].%s", part->name, json_integer_value(object.indices[0]),
                               field);
    return wg_arena_printf(&unit->arena, "%s[].%s", part->name, field);
}

WgKnown wg_address_of_member(WgPartList *list, WgKnown object, WgClangType record, WgClangCursor field,
                             bool by_arrow) {
    WgTranslationUnit *unit = list->unit;
    const WgLibclang *clang = &unit->clang;
    if (!object.part)
        return (WgKnown){.is_wild = object.is_wild};
    const char *name = wg_tu_name(unit, field);
    long long bit = clang->Type_getOffsetOf(record, name);
    json_t *offset = bit >= 0 && clang->getFieldDeclBitWidth(field) < 0 ? wg_constant(unit, bit / 8) : NULL;
    WgKnown within = {
        .formula = sum(unit, object.formula, offset), .part = object.part, .is_cast = object.is_cast};
    WgClangType type = wg_cursor_type(unit, field);
    WgReadPart member = {.parent = object.part,
                         .name = member_name(unit, object, name, by_arrow),
                         .variable = object.part->variable,
                         .start = sum(unit, object.part->start, offset),
                         .is_array = wg_clang_type_is_array(type)};
    if (!offset || !wg_tu_is_own(unit, field) || object.is_cast)
        return within;
    bool is_one_object =
        !object.part->period &&
        (object.is_at_start || (object.index_count == 1 && json_is_integer(object.indices[0])));
    if (is_one_object && wg_formula_is_uniform(within.formula))
        member.start = within.formula;
    else if (object.is_at_start)
        member.period = object.part->period;
    else if (object.is_aligned && !object.part->period)
        member.period = wg_clang_type_bytes(unit, record);
    else
        return within;
    // The members of a union are there to share their bytes.
    bool is_open = clang->getCursorSemanticParent(field).kind == WG_CURSOR_UNION ||
                   (member.is_array && (clang->getArraySize(type) <= 1 ||
                                        (!member.period && may_go_on(unit, object.part, record, field))));
    Description description = {.declared = field,
                               .type = clang->getCursorType(field),
                               .bytes = is_open ? 0 : wg_clang_type_bytes(unit, type),
                               .is_bounded = member.is_array && !is_open};
    return start_of(list, member, description, within.formula);
}

WgKnown wg_carved(WgPartList *list, WgKnown value, WgClangCursor variable) {
    WgTranslationUnit *unit = list->unit;
    const WgLibclang *clang = &unit->clang;
    WgClangType type = clang->getCursorType(variable), canonical = clang->getCanonicalType(type);
    bool is_pointer = canonical.kind == WG_CLANG_POINTER;
    if (!value.part || !value.part->may_be_carved || !wg_formula_is_uniform(value.formula) ||
        variable.kind != WG_CURSOR_VARIABLE || (!is_pointer && !wg_clang_type_is_reference(canonical)))
        return value;
    WgClangType pointee = clang->getPointeeType(type.kind == canonical.kind ? type : canonical);
    WgReadPart array = {.name = wg_tu_name(unit, variable),
                        .start = value.formula,
                        .variable = value.part->variable,
                        .is_array = is_pointer || wg_clang_type_is_array(clang->getCanonicalType(pointee)),
                        .may_be_carved = true};
    return start_of(
        list, array,
        (Description){.declared = variable, .type = pointee, .is_carved = true, .is_pointee = is_pointer},
        value.formula);
}

// ---- Arithmetic ----

// Programs step from one scalar member to the next, as in `(&v.x)[i]`, so only an array keeps a pointer in.
static WgKnown loosened(WgKnown value) {
    while (value.part && value.part->parent && !value.part->is_array)
        value = (WgKnown){.formula = value.formula, .part = value.part->parent, .is_cast = true};
    return value;
}

WgKnown wg_advanced(WgTranslationUnit *unit, WgKnown pointer, json_t *count, uint32_t bytes) {
    if (!pointer.part)
        return (WgKnown){.is_wild = pointer.is_wild};
    pointer = loosened(pointer);
    json_t *distance = wg_formula_of(unit, "*", 2, (json_t *[]){count, wg_constant(unit, bytes)});
    return (WgKnown){.formula = bytes ? sum(unit, pointer.formula, distance) : NULL,
                     .part = pointer.part,
                     .is_aligned = pointer.is_aligned,
                     .is_cast = pointer.is_cast};
}

WgKnown wg_combined(WgTranslationUnit *unit, const char *operation, WgKnown a, WgKnown b) {
    WgKnown result = {.formula = wg_formula_of(unit, operation, 2, (json_t *[]){a.formula, b.formula})};
    bool commutes = !operation[1] && strchr("+&|^", *operation), subtracts = !strcmp(operation, "-");
    if (a.part && b.part && a.part->variable != b.part->variable)
        result.formula = NULL;
    if ((a.part && b.part && subtracts) || (!commutes && !subtracts))
        return result;
    result.is_wild = a.is_wild || b.is_wild || (b.part && (a.part || subtracts));
    result.part = result.is_wild ? NULL : loosened(a.part ? a : b).part;
    result.is_cast = true;
    return result;
}

WgKnown wg_reinterpreted(WgKnown address) {
    WgKnown result = loosened(address);
    // A pool has no type of its own.
    bool is_fresh = result.is_at_start && result.part && result.part->may_be_carved;
    return (WgKnown){.formula = result.formula,
                     .part = result.part,
                     .is_wild = result.is_wild,
                     .is_at_start = is_fresh,
                     .is_aligned = is_fresh,
                     .is_cast = !is_fresh};
}

WgKnown wg_converted(WgTranslationUnit *unit, WgKnown value, WgClangType from, WgClangType to) {
    const WgLibclang *clang = &unit->clang;
    if (to.kind == WG_CLANG_POINTER && from.kind != WG_CLANG_POINTER)
        return value.part ? wg_reinterpreted(value) : wg_unknown(to);
    if (to.kind == WG_CLANG_POINTER) {
        WgClangType old = clang->getUnqualifiedType(clang->getPointeeType(from)),
                    new = clang->getUnqualifiedType(clang->getPointeeType(to));
        return old.data[0] == new.data[0] ? value : wg_reinterpreted(value);
    }
    if (to.kind == WG_CLANG_UNEXPOSED) // libclang gives `threadIdx.x` no type
        return value;
    if (!wg_clang_type_is_integer(to) ||
        (!wg_clang_type_is_integer(from) && from.kind != WG_CLANG_POINTER && from.kind != WG_CLANG_UNEXPOSED))
        return (WgKnown){0};
    if (to.kind == WG_CLANG_BOOL)
        return (WgKnown){.formula =
                             wg_formula_of(unit, "!=", 2, (json_t *[]){value.formula, wg_constant(unit, 0)})};
    int64_t bits = 8 * (int64_t)wg_clang_type_bytes(unit, to);
    if (bits < 64)
        value.formula = wg_formula_of(unit, "convert", 3,
                                      (json_t *[]){value.formula, wg_constant(unit, bits),
                                                   wg_constant(unit, to.kind >= WG_CLANG_SIGNED_CHAR)});
    return value;
}

WgKnown wg_either(WgTranslationUnit *unit, json_t *condition, WgKnown a, WgKnown b) {
    if (json_is_integer(condition))
        return json_integer_value(condition) ? a : b;
    if (a.part != b.part || a.is_wild || b.is_wild)
        return (WgKnown){.is_wild = true};
    return (WgKnown){.formula = wg_formula_of(unit, "?", 3, (json_t *[]){condition, a.formula, b.formula}),
                     .part = a.part,
                     .is_aligned = a.is_aligned && b.is_aligned,
                     .is_cast = a.is_cast || b.is_cast};
}
