// Bank conflicts as findings. They are derived from the sites once all runs are merged, since their wording
// speaks of totals and of the worst access of all.
#pragma once

#include "results/record/record.h"

// Replaces the record's bank-conflict findings: one for each site that has a conflict. False when memory runs
// out.
bool wg_record_derive_conflicts(WgRecord *record);

// Gives each of them the advice for its variable, and its cost in that layout.
bool wg_record_apply_advice(WgRecord *record);

// The access as it would be in the layout advised for the variable.
WgWarpAccess wg_advised_access(const WgSharedVariable *variable, const WgWarpAccess *access);
