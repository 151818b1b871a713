// ld and st, a warp at a time. ops/memory/load_store.c is their reference version.
#pragma once

#include "sim/fast/specialising.h"

bool wg_specialise_move(const WgSpecialising *specialising, WgOp *op);
