// Findings about speed. They are never added to a record, but derived from its sites each time that it is
// finished, so that merged records give the findings of their sums. Each says what its cure is worth.
#pragma once

#include "results/record/record.h"

// Replaces the record's findings of these kinds. False when memory runs out.
bool wg_record_derive_costs(WgRecord *record);

// Whether two findings are about one line of a helper, and differ only in where it was called from.
bool wg_differ_by_call(const WgFinding *a, const WgFinding *b);
