#include "results/source/types.h"

#include "base/bits.h"

#include <string.h>

enum { MAX_TYPE_BYTES = 1 << 24 };

void wg_scope_spell_type(const WgSourceScope *scope, WgSourceSpan type, WgText *text) {
    static const char ignored[] = "__shared__ __device__ extern static volatile const typename typedef";
    static const WgSourceScope no_scope;
    bool after_word = false;
    for (const WgSourceToken *token = type.first;
         (token = wg_source_skip_attributes(token, type.end)) < type.end;
         token = wg_source_skip(token, type.end)) {
        if (wg_source_is_any(token, ignored) || wg_source_is_any(token, "{ [ ("))
            continue;
        bool is_word = token->kind != WG_SOURCE_SYMBOL;
        wg_text_add(text, after_word && is_word ? " " : "");
        WgSourceSpan argument = wg_scope_argument(scope, token);
        if (argument.first)
            wg_scope_spell_type(&no_scope, argument, text);
        else
            wg_text_append(text, token->text, token->length);
        after_word = is_word || wg_source_is(token, ",");
    }
}

// 0 when the word names no scalar.
static uint32_t scalar_bytes(const char *word, size_t length) {
    static const struct {
        uint32_t bytes;
        const char *names;
    } scalars[] = {
        {1, "bool char uchar int8_t uint8_t __nv_fp8_e4m3 __nv_fp8_e5m2"},
        {2, "short ushort int16_t uint16_t half __half half_t nv_bfloat16 __nv_bfloat16 bfloat16_t"},
        {4, "int uint signed unsigned float int32_t uint32_t"},
        {8, "long ulong longlong ulonglong double int64_t uint64_t size_t cuComplex cuFloatComplex"},
        {16, "cuDoubleComplex"},
    };
    for (size_t i = 0; i < WG_COUNT(scalars); i++)
        if (wg_source_is_any(&(WgSourceToken){.text = word, .length = (uint32_t)length}, scalars[i].names))
            return scalars[i].bytes;
    return 0;
}

// The last word decides: "unsigned long long", "std::uint8_t". A digit after a scalar makes CUDA's vector.
static WgTypeLayout builtin_type(const char *type) {
    const char *word = type;
    for (const char *at = type; *at; at++)
        word = *at == ' ' || *at == ':' ? at + 1 : word;
    size_t length = strlen(word);
    uint32_t bytes = scalar_bytes(word, length);
    if (!strcmp(word, "int") && (strstr(type, "short ") || strstr(type, "long ")))
        bytes = strstr(type, "short ") ? 2 : 8;
    if (length && word[length - 1] == '*')
        bytes = 8;
    if (bytes || !length || !strchr("1234", word[length - 1]))
        return (WgTypeLayout){.bytes = bytes, .alignment = bytes, .is_builtin = bytes};
    uint32_t count = (uint32_t)(word[length - 1] - '0'), each = scalar_bytes(word, length - 1);
    WgTypeLayout vector = {
        .bytes = count * each, .alignment = count == 3 ? each : WG_MIN(count * each, 16), .is_builtin = each};
    for (uint32_t i = 0; each && i < count; i++)
        vector.members[vector.member_count++] = (WgTypeMember){{&"xyzw"[i], i * each, each, 0, NULL}, 1};
    return vector;
}

static bool add_member(WgSourceScope *scope, WgTypeLayout *layout, const WgTypeLayout *type,
                       WgSourceSpan name) {
    const WgSourceToken *after = name.first + 1;
    int64_t length = 0;
    if (after < name.end &&
        (!wg_source_is(after, "[") || wg_source_skip(after, name.end) != name.end ||
         !wg_scope_evaluate(scope, (WgSourceSpan){after + 1, name.end - 1}, &length) || length < 1))
        return false;
    uint64_t offset = wg_align_up(layout->bytes, type->alignment);
    uint64_t end = offset + (uint64_t)type->bytes * (uint64_t)WG_MAX(length, 1);
    if (end > MAX_TYPE_BYTES || layout->member_count == WG_MAX_MEMBERS)
        return false;
    layout->members[layout->member_count++] = (WgTypeMember){
        {name.first->text, (uint32_t)offset, type->bytes, (uint32_t)length, NULL}, name.first->length};
    layout->bytes = (uint32_t)end;
    layout->alignment = WG_MAX(layout->alignment, type->alignment);
    return true;
}

// `float x, y, z[3]`
static bool add_members(WgSourceScope *scope, WgTypeLayout *layout, WgSourceSpan statement) {
    WgTypeLayout type = {0};
    if (wg_source_find(statement, "( { * static using typedef") < statement.end)
        return false;
    for (WgSourceSpan rest = statement; rest.first < rest.end;) {
        const WgSourceToken *end = wg_source_find_outside_angles(rest, ",");
        const WgSourceToken *name = wg_source_declared_name((WgSourceSpan){rest.first, end});
        if (name && rest.first == statement.first)
            type = wg_scope_type(scope, (WgSourceSpan){statement.first, name});
        if (!name || !type.bytes || !add_member(scope, layout, &type, (WgSourceSpan){name, end}))
            return false;
        rest.first = end + 1;
    }
    return true;
}

// Only a struct of plain data members is worked out.
static WgTypeLayout struct_type(WgSourceScope *scope, WgSourceSpan type, const WgSourceToken *body) {
    WgTypeLayout layout = {.alignment = 1};
    for (WgSourceSpan rest = {body + 1, wg_source_skip(body, type.end) - 1}; rest.first < rest.end;) {
        const WgSourceToken *end = wg_source_find(rest, ";");
        if (!add_members(scope, &layout, (WgSourceSpan){rest.first, end}))
            return (WgTypeLayout){0};
        rest.first = end + 1;
    }
    for (const WgSourceToken *token = type.first; token < body; token++) {
        int64_t alignment;
        if (wg_source_is_any(token, "__align__ alignas aligned") &&
            wg_scope_evaluate(scope, (WgSourceSpan){token + 1, wg_source_skip(token + 1, body)},
                              &alignment) &&
            alignment > layout.alignment && alignment < MAX_TYPE_BYTES)
            layout.alignment = (uint32_t)alignment;
    }
    layout.bytes = (uint32_t)wg_align_up(layout.bytes, layout.alignment);
    return layout;
}

WgTypeLayout wg_scope_type(WgSourceScope *scope, WgSourceSpan type) {
    const WgSourceToken *body = wg_source_find(type, "{"), *keyword = wg_source_find(type, "struct");
    if (body < type.end)
        return keyword < body && ++scope->lookups < WG_MAX_LOOKUPS
                   ? struct_type(scope, (WgSourceSpan){keyword, type.end}, body)
                   : (WgTypeLayout){0};
    type.first = keyword < type.end ? keyword + 1 : type.first;
    WgText name = {0};
    wg_scope_spell_type(scope, type, &name);
    WgTypeLayout layout = builtin_type(wg_text_string(&name));
    for (const WgSourceToken *token = type.first; !layout.bytes && token < type.end; token++) {
        if (wg_source_is(token, wg_text_string(&name))) {
            WgSourceSpan meaning = wg_scope_look_up(scope, token);
            layout = meaning.first ? wg_scope_type(scope, meaning) : layout;
        }
    }
    scope->failed |= name.failed;
    wg_text_free(&name);
    return layout;
}
