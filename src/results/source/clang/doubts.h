// Whether libclang has read the program that nvcc compiled.
#pragma once

#include "results/source/clang/unit.h"

// Gives why it may not have, or NULL, and fills the unit's `switched`. What lies within one of the functions,
// whose lines are given, goes to the unit's `doubts` instead, and matters only to kernels that call it.
const char *wg_tu_doubt(WgTranslationUnit *unit, bool has_flags, const WgLineRange *functions, size_t count);
