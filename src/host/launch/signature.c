#include "host/launch/signature.h"

#include "host/launch/buffer.h"

#include <inttypes.h>
#include <string.h>

// The inside of the last parentheses of "void f<(int)1>(float*, int)", which are overwritten; or NULL.
static char *parameter_list(char *name) {
    size_t length = strlen(name);
    int depth = 0;
    for (size_t i = length; i-- > 0 && name[length - 1] == ')';) {
        depth += (name[i] == ')') - (name[i] == '(');
        if (!depth)
            return wg_between(name + i, "(", ')');
    }
    return NULL;
}

// A pointer to bytes may stand for any data.
static WgType pointee_of(const char *c_type) {
    char plain[32] = "";
    size_t length = strcspn(c_type, "*");
    if (length >= sizeof plain || strchr(c_type + length + 1, '*'))
        return WG_NO_TYPE;
    memcpy(plain, c_type, length);
    for (const char *const *qualifier = (const char *[]){" volatile", " const", NULL}; *qualifier;
         qualifier++) {
        char *found = strstr(plain, *qualifier);
        if (found)
            *found = '\0';
    }
    WgType type = wg_element_named(plain);
    return wg_type_bits(type) == 8 && !wg_type_is_float(type) ? WG_NO_TYPE : type;
}

static WgParameter classify(const WgVariable *variable, const char *c_type) {
    WgParameter parameter = {
        .variable = variable, .kind = WG_PARAMETER_NUMBER, .c_type = c_type, .type = variable->type};
    WgType named = c_type ? wg_element_named(c_type) : WG_NO_TYPE;
    if (named && wg_element_bytes(named) == variable->size) {
        parameter.type = named;
    } else if (variable->is_array || variable->size > 8 ||
               variable->size != wg_element_bytes(variable->type)) {
        parameter.kind = WG_PARAMETER_STRUCT;
    } else if (variable->size == 8 && (variable->is_pointer || (c_type && strchr(c_type, '*')))) {
        parameter.kind = WG_PARAMETER_POINTER;
        parameter.type = c_type && strchr(c_type, '*') ? pointee_of(c_type) : WG_NO_TYPE;
    } else if (variable->size == 8 && !wg_type_is_float(variable->type)) {
        parameter.kind = WG_PARAMETER_WORD;
    }
    return parameter;
}

bool wg_signature_of(const WgFunction *kernel, const char *demangled, WgArena *arena,
                     WgSignature *signature) {
    uint32_t count = kernel->parameter_count, named = 0;
    WgParameter *parameters = wg_arena_alloc(arena, count, sizeof *parameters);
    char *name = wg_arena_strdup(arena, demangled);
    if (!parameters || !name)
        return false;
    char *list = parameter_list(name);
    for (char *c_type; list && (c_type = wg_next_item(&list)); named++)
        if (named < count)
            parameters[named].c_type = c_type;
    for (uint32_t i = 0; i < count; i++)
        parameters[i] = classify(kernel->parameters[i], named == count ? parameters[i].c_type : NULL);
    *signature = (WgSignature){demangled, parameters, count};
    return true;
}

static void describe_parameter(const WgParameter *parameter, WgText *text) {
    const char *type = wg_element_name(parameter->type ? parameter->type : WG_F32);
    switch (parameter->kind) {
    case WG_PARAMETER_NUMBER: wg_text_printf(text, "a number (%s)", type); break;
    case WG_PARAMETER_POINTER: wg_text_printf(text, "a buffer such as '%s[1024]', or 0", type); break;
    case WG_PARAMETER_WORD: wg_text_add(text, "a buffer such as 'f32[1024]', or a 64-bit integer"); break;
    case WG_PARAMETER_STRUCT:
        wg_text_printf(text, "%" PRIu64 " bytes of fields such as '{f32[1024], i32:7}'",
                       parameter->variable->size);
        break;
    }
}

void wg_signature_describe(const WgSignature *signature, WgText *text) {
    wg_text_printf(text, "  %s%s", signature->name, signature->count ? "" : " takes no arguments");
    for (uint32_t i = 0; i < signature->count; i++) {
        const WgParameter *parameter = &signature->parameters[i];
        wg_text_printf(text, "\n  %3u  %s: ", i + 1,
                       parameter->c_type ? parameter->c_type : parameter->variable->name);
        describe_parameter(parameter, text);
    }
}
