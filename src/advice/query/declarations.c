// C's declarations: arrays in shared memory, structs, typedefs, and integers and pointers with a value.
#include "advice/query/interpreter.h"
#include "base/bits.h"

#include <string.h>

typedef struct Specifiers {
    const WgCType *type;
    uint32_t alignment; // asked for with __align__, or 0
    bool is_typedef;
} Specifiers;

typedef struct Declarator {
    const WgQueryToken *name;
    const WgCType *type;
} Declarator;

static const char *const qualifiers[] = {"__shared__", "extern",   "static",       "const",
                                         "constexpr",  "volatile", "__restrict__", NULL};
static const char *const integer_words[] = {"signed", "unsigned", "char", "short", "int", "long", NULL};
static const char *const alignment_words[] = {"__align__", "alignas", NULL};
static const char *const record_words[] = {"struct", "union", NULL};

static bool specifiers(WgInterpreter *in, Specifiers *result);

static bool sees_any(const WgInterpreter *in, const char *const *words) {
    while (*words && !wg_c_sees(in, *words))
        words++;
    return *words;
}

static const WgCType *named_type(const WgInterpreter *in) {
    const WgCName *name = wg_c_look_up(in, in->token->text);
    return name ? name->type : wg_c_builtin(in->token->text);
}

bool wg_c_starts_type(const WgInterpreter *in) {
    return in->token->kind == WG_QUERY_NAME &&
           (sees_any(in, qualifiers) || sees_any(in, integer_words) || sees_any(in, alignment_words) ||
            sees_any(in, record_words) || wg_c_sees(in, "typedef") || named_type(in));
}

static bool unknown_type(WgInterpreter *in) {
    if (in->token->kind != WG_QUERY_NAME)
        return wg_c_unexpected(in, "a type");
    WgNearest nearest = {.wrong = in->token->text, .length = in->token->length};
    for (const WgCName *name = in->names; name; name = name->next)
        if (name->type)
            wg_nearest_offer(&nearest, name->name);
    wg_c_offer_builtins(&nearest);
    return WG_QUERY_FAIL(in->error, in->token, "unknown type `%.40s`; did you mean `%s`?", in->token->text,
                         nearest.best);
}

// A size or an alignment.
static bool positive_constant(WgInterpreter *in, uint32_t *number) {
    const WgQueryToken *at = in->token;
    WgCValue value;
    uint32_t active = in->active;
    in->active |= 1;
    if (!wg_c_expression(in, &value) || !wg_c_require_integer(in, at, &value))
        return false;
    in->active = active;
    if (value.varies)
        return WG_QUERY_FAIL(in->error, at, "this must be the same for all threads");
    if (value.lanes[0] < 1 || value.lanes[0] > WG_QUERY_MAX_BYTES)
        return WG_QUERY_FAIL(in->error, at, "this must be between 1 and %d", WG_QUERY_MAX_BYTES);
    *number = value.lanes[0];
    return true;
}

static bool check_size(WgInterpreter *in, const WgQueryToken *at, uint64_t bytes) {
    return bytes <= WG_QUERY_MAX_BYTES ||
           WG_QUERY_FAIL(in->error, at, "this is larger than %d MiB, far beyond any GPU's shared memory",
                         WG_QUERY_MAX_BYTES >> 20);
}

static bool alignments(WgInterpreter *in, uint32_t *alignment) {
    while (sees_any(in, alignment_words)) {
        const WgQueryToken *at = in->token++;
        uint32_t asked;
        if (!wg_c_expect(in, "(") || !positive_constant(in, &asked) || !wg_c_expect(in, ")"))
            return false;
        if (asked & (asked - 1))
            return WG_QUERY_FAIL(in->error, at, "an alignment must be a power of two");
        *alignment = WG_MAX(*alignment, asked);
    }
    return true;
}

// ---- Declarators ----

static bool array_of(WgInterpreter *in, uint32_t length, const WgCType **type) {
    WgCType array = {.kind = WG_C_ARRAY,
                     .bytes = (*type)->bytes * length,
                     .alignment = (*type)->alignment,
                     .element = *type,
                     .length = length};
    *type = wg_c_keep(in, &array, sizeof array);
    return *type;
}

static bool stars(WgInterpreter *in, const WgCType **type) {
    while (*type && wg_c_accept(in, "*")) {
        WgCType pointer = {.kind = WG_C_POINTER, .bytes = 8, .alignment = 8, .element = *type};
        *type = wg_c_keep(in, &pointer, sizeof pointer);
        while (sees_any(in, qualifiers))
            in->token++;
    }
    return *type;
}

static bool dimensions(WgInterpreter *in, const WgCType **type) {
    const WgQueryToken *at = in->token;
    if (!wg_c_accept(in, "["))
        return true;
    uint32_t length = 0;
    if (!(wg_c_sees(in, "]") || positive_constant(in, &length)) || !wg_c_expect(in, "]"))
        return false;
    bool done = wg_c_descend(in) && dimensions(in, type);
    in->depth--;
    if (done && !(*type)->bytes)
        return WG_QUERY_FAIL(in->error, at, "only the first dimension can be left open");
    return done && check_size(in, at, (uint64_t)(*type)->bytes * length) && array_of(in, length, type);
}

static bool declarator(WgInterpreter *in, const WgCType *type, Declarator *result) {
    if (!stars(in, &type))
        return false;
    *result = (Declarator){in->token, type};
    if (in->token->kind != WG_QUERY_NAME)
        return wg_c_unexpected(in, "a name");
    in->token++;
    return dimensions(in, &result->type);
}

// ---- Structs ----

static bool add_member(WgInterpreter *in, WgCType *record, Declarator declared, uint32_t alignment) {
    if (!declared.type->bytes)
        return WG_QUERY_FAIL(in->error, declared.name, "a member needs a size");
    alignment = WG_MAX(alignment, declared.type->alignment);
    uint32_t offset = record->kind == WG_C_UNION ? 0 : wg_align_up(record->bytes, alignment);
    WgCMember member = {declared.name->text, declared.type, offset, record->members};
    record->members = wg_c_keep(in, &member, sizeof member);
    record->bytes = WG_MAX(record->bytes, offset + declared.type->bytes);
    record->alignment = WG_MAX(record->alignment, alignment);
    return record->members && check_size(in, declared.name, record->bytes);
}

static bool members(WgInterpreter *in, WgCType *record) {
    do {
        Specifiers shared;
        if (!specifiers(in, &shared))
            return false;
        do {
            Declarator declared;
            if (!declarator(in, shared.type, &declared) ||
                !add_member(in, record, declared, shared.alignment))
                return false;
        } while (wg_c_accept(in, ","));
        if (!wg_c_expect(in, ";"))
            return false;
    } while (!wg_c_accept(in, "}"));
    record->bytes = wg_align_up(record->bytes, record->alignment);
    return true;
}

// Tags and typedef names are one kind of name, as in C++.
static bool record_type(WgInterpreter *in, const WgCType **type) {
    WgCType record = {
        .name = in->token->text, .kind = wg_c_sees(in, "union") ? WG_C_UNION : WG_C_STRUCT, .alignment = 1};
    in->token++;
    if (!alignments(in, &record.alignment))
        return false;
    bool has_tag = in->token->kind == WG_QUERY_NAME;
    if (has_tag && strcmp(in->token[1].text, "{") != 0) {
        *type = named_type(in);
        if (!*type)
            return unknown_type(in);
        in->token++;
        return true;
    }
    if (has_tag)
        record.name = in->token++->text;
    if (!wg_c_expect(in, "{") || !members(in, &record))
        return false;
    *type = wg_c_keep(in, &record, sizeof record);
    return *type && (!has_tag || wg_c_define(in, (WgCName){.name = record.name, .type = *type}));
}

// ---- Specifiers ----

static const WgCType *integer_type(WgInterpreter *in) {
    uint32_t bytes = 4;
    bool is_unsigned = false;
    for (; sees_any(in, integer_words); in->token++) {
        is_unsigned |= wg_c_sees(in, "unsigned");
        bytes = wg_c_sees(in, "char") ? 1 : wg_c_sees(in, "short") ? 2 : wg_c_sees(in, "long") ? 8 : bytes;
    }
    return wg_c_integer(bytes, is_unsigned);
}

static bool base_type(WgInterpreter *in, const WgCType **type) {
    if (sees_any(in, record_words))
        return record_type(in, type);
    if (sees_any(in, integer_words)) {
        *type = integer_type(in);
        return true;
    }
    *type = named_type(in);
    if (!*type)
        return unknown_type(in);
    in->token++;
    return true;
}

static bool specifiers(WgInterpreter *in, Specifiers *result) {
    *result = (Specifiers){0};
    for (bool done = true; done;) {
        if (sees_any(in, qualifiers))
            in->token++;
        else if (wg_c_accept(in, "typedef"))
            result->is_typedef = true;
        else if (sees_any(in, alignment_words))
            done = alignments(in, &result->alignment);
        else if (!result->type)
            done = base_type(in, &result->type);
        else
            return true;
    }
    return false;
}

bool wg_c_type_name(WgInterpreter *in, const WgCType **type) {
    Specifiers found;
    if (!specifiers(in, &found))
        return false;
    *type = found.type;
    return stars(in, type);
}

// ---- Variables ----

static bool define_array(WgInterpreter *in, const char *name, const WgCType *type, WgCValue *value) {
    in->last_array = wg_c_keep(in, &(WgCArray){name, type}, sizeof(WgCArray));
    *value = (WgCValue){.type = type, .array = in->last_array, .is_place = true};
    return in->last_array && wg_c_define(in, (WgCName){.name = name, .value = *value});
}

bool wg_c_implicit_array(WgInterpreter *in, const char *name, WgCValue *value) {
    const WgCType *type = in->default_type;
    return array_of(in, 0, &type) && define_array(in, name, type, value);
}

static bool define(WgInterpreter *in, const Specifiers *shared, Declarator declared) {
    WgCName name = {.name = declared.name->text};
    if (shared->is_typedef) {
        name.type = declared.type;
        return wg_c_define(in, name);
    }
    const WgQueryToken *equals = in->token;
    if (!wg_c_accept(in, "="))
        return define_array(in, name.name, declared.type, &name.value);
    return wg_c_expression(in, &name.value) && wg_c_convert(in, equals, &name.value, declared.type) &&
           wg_c_define(in, name);
}

bool wg_c_declaration(WgInterpreter *in) {
    Specifiers shared;
    if (!specifiers(in, &shared))
        return false;
    if (wg_c_accept(in, ";"))
        return true;
    do {
        Declarator declared;
        if (!declarator(in, shared.type, &declared) || !define(in, &shared, declared))
            return false;
    } while (wg_c_accept(in, ","));
    return wg_c_expect(in, ";");
}
