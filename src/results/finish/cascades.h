// Findings that follow from others across blocks or launches. Within a cluster, check/cascades.h sees to
// that.
#pragma once

#include "results/record/record.h"

void wg_drop_cascades(WgRecord *record);
