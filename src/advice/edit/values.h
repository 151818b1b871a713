// What integer expressions have in common on every input, as opposed to the ranges that each can take.
#pragma once

#include "advice/edit/syntax.h"

// Past parentheses, and conversions that keep any index as it is.
const WgNode *wg_value_of(const WgNode *expression);
// The initialiser of the variable that a NAME refers to, if it never gets another value; otherwise NULL.
const WgNode *wg_definition_of(const WgSyntax *syntax, const WgNode *name);

// False where that cannot be shown.
bool wg_same_value(const WgSyntax *syntax, const WgNode *a, const WgNode *b);
// Whether it is made only of constants, template parameters, blockDim and a kernel's parameters.
bool wg_is_same_for_launch(const WgSyntax *syntax, const WgNode *expression);
// Whether its text can be written a second time: it reads no memory, and changes nothing.
bool wg_is_pure(const WgNode *expression);
// Whether its text would mean the same at `site`.
bool wg_is_visible(const WgSyntax *syntax, const WgNode *expression, const WgNode *site);
