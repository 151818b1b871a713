// ldmatrix by whole warps, at addresses that come again: its rows go straight to the registers.
#pragma once

#include "sim/fast/specialising.h"

void wg_specialise_matrix_load(const WgSpecialising *specialising, WgOp *op);
