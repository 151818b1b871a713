// Longer rows for memory that the program indexes by arithmetic of its own: a flat array, the arrays that are
// carved from dynamic memory, and the integer addresses of `cp.async` and `ldmatrix`.
//
// Each pointer into the memory is a chain of steps from its start. Those steps that are the same for all
// threads and end in a variable carve it into parts (parts.c). Each part's pitch is the factor that its lanes
// are seen to step by. An index is then rows times that pitch plus a column (terms.h), and the edit lengthens
// only the pitch. That is right wherever the column is less than the pitch and the row lies in its part,
// which pitches.c shows for each launch and instance in the source, whether it ran or not.
//
// Any other index is divided by the pitch, which is right wherever it stays in its part. If that cannot be
// shown either, all the carved arrays are taken as one part, which no index can leave.
#pragma once

#include "advice/edit/parts.h"

// The usage is read by pitch, and has no escape. False when memory runs out.
bool wg_pitches_find(WgPitches *pitches, WgUsage *usage, const WgRecordedArray *recorded, bool divides);
void wg_pitches_free(WgPitches *pitches);
