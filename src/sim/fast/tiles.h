// wmma.load and wmma.store at tiles whose addresses have lane offsets: then so have the lanes' addresses.
#pragma once

#include "sim/fast/specialising.h"

void wg_specialise_tile_transfer(const WgSpecialising *specialising, WgOp *op);
