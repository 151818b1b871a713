// Arithmetic on versions of an access: so many requests in so many iterations.
#pragma once

#include "analysis/sass/requests.h"

void wg_version_add_form(WgCodeVersion *version, WgRequestForm form);
void wg_version_add_passes(WgCodeVersion *total, const WgCodeVersion *version, uint32_t passes);
// Whether an iteration makes the same requests in both.
bool wg_versions_cost_alike(const WgCodeVersion *a, const WgCodeVersion *b);
// Divides the iterations and every count, if that leaves whole numbers.
bool wg_version_divide(WgCodeVersion *version, uint32_t divisor);
