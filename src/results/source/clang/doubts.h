// Whether libclang has read the program that nvcc compiled.
#pragma once

#include "results/source/clang/unit.h"

// Gives why it may not have, or NULL, and fills the unit's `switched`. What goes on in host functions, whose
// lines are given, does not matter.
const char *wg_tu_doubt(WgTranslationUnit *unit, bool has_flags, const WgLineRange *host_functions,
                        size_t count);
