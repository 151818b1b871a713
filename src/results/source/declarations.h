// Gives a record's variables their declarations, from the compiler's facts.
#pragma once

#include "results/record/record.h"

// The compiler is asked only if the record has a conflict or a finding on a variable, or
// `wants_declarations`. A variable of which nothing is known becomes a run of its narrowest accesses, with no
// type. False when memory runs out.
bool wg_record_declare(WgRecord *record);
