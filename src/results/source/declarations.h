// Finds each shared variable's declaration in the source text, for the type and shape that PTX does not
// carry.
#pragma once

#include "results/record/record.h"

// Fills in every variable's `declaration` from the record's sources and from those of `headers`, which may
// define names that they use. A shape is taken only when it agrees with the variable's size. False when
// memory runs out.
bool wg_record_find_declarations(WgRecord *record, const WgRecord *headers);
