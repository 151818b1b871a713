#include "base/demangle.h"

#include <stdlib.h>
#include <string.h>

// Of the Itanium C++ ABI; its header is for C++ only.
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

// The demangler declines symbols longer than this, and CUTLASS's are.
enum { LONGEST_SYMBOL = 1024 };

// The scopes and name with which a template's symbol starts: `a::f<...>(...)` for _ZN1a1fI...
static const char *template_name(const char *symbol, WgArena *arena) {
    const char *name = "", *at = symbol + strlen("_Z") + (symbol[2] == 'N');
    while (name && *at > '0' && *at <= '9') {
        char *identifier;
        size_t length = strtoul(at, &identifier, 10);
        if (length > strlen(identifier))
            break;
        name = wg_arena_printf(arena, "%s%s%.*s", name, *name ? "::" : "", (int)length, identifier);
        at = identifier + length;
    }
    if (!name)
        return NULL;
    return *name && *at == 'I' ? wg_arena_printf(arena, "%s<...>(...)", name)
                               : wg_arena_strdup(arena, symbol);
}

const char *wg_demangle(const char *symbol, WgArena *arena) {
    enum { OUT_OF_MEMORY = -1 };
    if (!strncmp(symbol, "_Z", 2) && strlen(symbol) > LONGEST_SYMBOL)
        return template_name(symbol, arena);
    int status = 0;
    // Without the prefix, a name such as "f" would be taken for a type.
    char *name = strncmp(symbol, "_Z", 2) == 0 ? __cxa_demangle(symbol, NULL, NULL, &status) : NULL;
    const char *copy = status == OUT_OF_MEMORY ? NULL : wg_arena_strdup(arena, name ? name : symbol);
    free(name);
    return copy;
}
