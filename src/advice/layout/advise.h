// Attaches the search's answer to a record.
#pragma once

#include "results/record/record.h"

// Sets `advice` in every variable that has conflicts, and `advised` in their findings. The record must be
// finished.
bool wg_layout_advise(WgRecord *record, WgError *error);
