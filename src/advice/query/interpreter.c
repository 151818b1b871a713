// Reading tokens and keeping names.
#include "advice/query/interpreter.h"

#include <string.h>

bool wg_c_sees(const WgInterpreter *in, const char *text) {
    return strcmp(in->token->text, text) == 0;
}

bool wg_c_accept(WgInterpreter *in, const char *text) {
    bool seen = wg_c_sees(in, text);
    in->token += seen;
    return seen;
}

bool wg_c_unexpected(WgInterpreter *in, const char *what) {
    if (in->token->kind == WG_QUERY_END)
        return WG_QUERY_FAIL(in->error, in->token, "expected %s, but the text ends here", what);
    return WG_QUERY_FAIL(in->error, in->token, "expected %s, not `%.40s`", what, in->token->text);
}

bool wg_c_expect(WgInterpreter *in, const char *text) {
    const char quoted[] = {'`', text[0], '`', '\0'};
    return wg_c_accept(in, text) || wg_c_unexpected(in, quoted);
}

bool wg_c_descend(WgInterpreter *in) {
    return in->depth++ <= WG_QUERY_MAX_DEPTH ||
           WG_QUERY_FAIL(in->error, in->token, "nesting is too deep: the limit is a depth of %d",
                         WG_QUERY_MAX_DEPTH);
}

void *wg_c_keep(WgInterpreter *in, const void *object, size_t size) {
    void *copy = wg_arena_copy(in->arena, object, 1, size);
    if (!copy)
        wg_out_of_memory(&in->error->error);
    return copy;
}

bool wg_c_define(WgInterpreter *in, WgCName name) {
    name.next = in->names;
    in->names = wg_c_keep(in, &name, sizeof name);
    return in->names;
}

const WgCName *wg_c_look_up(const WgInterpreter *in, const char *name) {
    const WgCName *found = in->names;
    while (found && strcmp(found->name, name) != 0)
        found = found->next;
    return found;
}

WgCValue wg_c_constant(const WgCType *type, int64_t number) {
    WgCValue value = {.type = type};
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        value.lanes[lane] = number;
    return value;
}
