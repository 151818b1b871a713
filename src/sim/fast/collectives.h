// Shuffles and votes, a warp at a time. ops/control/collective.c is their reference version.
#pragma once

#include "sim/fast/specialising.h"

void wg_specialise_warp_op(const WgSpecialising *specialising, WgOp *op);
