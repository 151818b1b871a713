#include "base/demangle.h"

#include <stdlib.h>
#include <string.h>

// Of the Itanium C++ ABI; its header is for C++ only.
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

const char *wg_demangle(const char *symbol, WgArena *arena) {
    enum { OUT_OF_MEMORY = -1 };
    int status = 0;
    // Without the prefix, a name such as "f" would be taken for a type.
    char *name = strncmp(symbol, "_Z", 2) == 0 ? __cxa_demangle(symbol, NULL, NULL, &status) : NULL;
    const char *copy = status == OUT_OF_MEMORY ? NULL : wg_arena_strdup(arena, name ? name : symbol);
    free(name);
    return copy;
}
