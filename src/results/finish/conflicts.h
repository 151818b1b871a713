// The words of a bank conflict, and of the layout that cures it.
#pragma once

#include "results/finish/cost_text.h"
#include "results/record/record.h"

void wg_word_conflict(WgCostText *text, const WgRecord *record, const WgFinding *finding);

// Gives each conflict the advice for its variable, and its cost in that layout.
bool wg_record_apply_advice(WgRecord *record);

// The access as it would be in the layout advised for the variable.
WgWarpAccess wg_advised_access(const WgSharedVariable *variable, const WgWarpAccess *access);
