#include "results/source/plain.h"

#include "base/file.h"
#include "results/source/tokens.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SOURCE_BYTES = 16 << 20 };

typedef struct Evidence {
    bool is_declared, has_other_type, is_bytes, has_other_use;
} Evidence;

// `shared` is the `__shared__` of a statement. Its type ends at the first word that is no part of one.
static void read_declaration(const WgSourceToken *shared, const WgSourceToken *end, const char *name,
                             Evidence *evidence) {
    static const char qualifiers[] =
        "__shared__ __device__ extern static volatile const __align__ alignas __attribute__ (";
    static const char bytes[] = "char int8_t uint8_t";
    static const char numbers[] =
        "signed unsigned bool short int long float double half __half __nv_bfloat16 size_t "
        "int16_t uint16_t int32_t uint32_t int64_t uint64_t";
    const WgSourceToken *last = wg_source_find((WgSourceSpan){shared, end}, ";"), *token = shared;
    bool is_builtin = false, is_bytes = false, names_it = false;
    for (; token < last && (wg_source_is_any(token, qualifiers) || wg_source_is_any(token, bytes) ||
                            wg_source_is_any(token, numbers));
         token = wg_source_skip(token, last)) {
        is_bytes |= wg_source_is_any(token, bytes) || wg_source_is(token, "bool");
        is_builtin |= !wg_source_is_any(token, qualifiers);
    }
    for (; token < last; token++)
        names_it |= wg_source_is(token, name);
    evidence->is_declared |= names_it;
    evidence->has_other_type |= names_it && !is_builtin;
    evidence->is_bytes |= names_it && is_bytes;
}

static void read_tokens(const WgSourceTokens *tokens, const char *name, Evidence *evidence) {
    const WgSourceToken *end = tokens->items + tokens->count - 1;
    for (const WgSourceToken *token = tokens->items; token < end; token++) {
        if (wg_source_is(token, "__shared__"))
            read_declaration(token, end, name, evidence);
        if (token > tokens->items && wg_source_is(token, name))
            evidence->has_other_use |=
                !wg_source_is(token + 1, "[") || wg_source_is(token - 1, "&") ||
                (wg_source_is(token - 1, "(") && token > tokens->items + 1 && wg_source_is(token - 2, "&")) ||
                (wg_source_is(token - 1, "=") && token > tokens->items + 2 &&
                 wg_source_is_any(token - 3, "& *"));
    }
}

bool wg_is_plain_variable(const char *name, bool is_dynamic, const char *const *files, size_t file_count) {
    Evidence evidence = {0};
    for (size_t i = 0; i < file_count; i++) {
        WgText text = {0};
        WgSourceTokens tokens = {0};
        if (wg_file_read(files[i], MOST_SOURCE_BYTES, &text, &(WgError){0}) &&
            strstr(wg_text_string(&text), name) && wg_source_tokenize(text.items, &tokens))
            read_tokens(&tokens, name, &evidence);
        free(tokens.items);
        wg_text_free(&text);
    }
    return evidence.is_declared && !evidence.has_other_type &&
           !((is_dynamic || evidence.is_bytes) && evidence.has_other_use);
}
