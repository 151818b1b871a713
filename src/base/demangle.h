// C++ symbols as they were written.
#pragma once

#include "base/arena.h"

// "plain(int*)" for _Z5plainPi; a copy of any symbol that is not mangled. NULL when memory runs out.
const char *wg_demangle(const char *symbol, WgArena *arena);
