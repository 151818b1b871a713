// Arithmetic on registers that have lane offsets. Uniform inputs need one lane. A linear instruction changes
// the base, and perhaps picks other known lane offsets. Any other is computed once for each set of inputs,
// and remembered.
#pragma once

#include "sim/fast/specialising.h"

bool wg_specialise_arithmetic(const WgSpecialising *specialising, WgOp *op);
