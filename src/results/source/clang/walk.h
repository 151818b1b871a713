// Follows a kernel through its statements and its calls, and lists its accesses to shared memory.
#pragma once

#include "results/source/clang/unit.h"

// Its parameters, variables, parts and accesses, as JSON. NULL when memory runs out.
json_t *wg_walk_kernel(WgTranslationUnit *unit, WgClangCursor kernel);
