// The common atomics on 32 bits. ops/memory/atomic.c is their reference version.
#pragma once

#include "sim/fast/specialising.h"

bool wg_specialise_atomic(const WgSpecialising *specialising, WgOp *op);
