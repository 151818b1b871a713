// The warp accesses that `calibrate` times: the same on every card, so that reports can be compared.
#pragma once

#include "warpgrind.h"

enum { WG_CALIBRATION_BYTES = 32768 }; // of shared memory, within which all addresses lie

// Gives lanes and addresses to an access whose op and bytes are set. The first numbers are strides from the
// textbooks; the others are drawn, with the number as the seed.
void wg_calibration_pattern(WgWarpAccess *access, uint32_t number);
