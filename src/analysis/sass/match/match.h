// Reads off a listing what became of each access of one function.
#pragma once

#include "analysis/sass/copies.h"

// Sets `accesses[i]` for the function's instruction i, where the listing tells; the versions are put in
// `kept`. False when memory runs out.
bool wg_match_function(const WgFunctionCopies *code, WgArena *scratch, WgArena *kept, WgSassAccess *accesses);
