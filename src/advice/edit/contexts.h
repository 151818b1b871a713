// The ways in which an array's code can be run, and the inputs that decide its pitches there.
#pragma once

#include "advice/edit/parts.h"

typedef struct WgRunContext {
    WgRangeScope scope;
    const WgNode *launch; // the kernel's name there; NULL for an instance that ran, wherever it was launched
    size_t instance;      // the one that ran that is most like it
} WgRunContext;

typedef WG_VEC(WgRunContext) WgRunContexts;

// Also lists the launches in `pitches`. Refuses where the source may not show them all.
WgRefusal wg_list_contexts(WgUsage *usage, const WgRecordedArray *recorded, WgPitches *pitches,
                           WgRunContexts *contexts);

// The part of an expression that the input decides: a kernel's parameter, or blockDim. NULL for none.
const WgNode *wg_find_input(WgRangeScope *scope, const WgNode *node);
// The host's variable has the same value, and may give the block its sides.
void wg_bind_input(const WgRunContext *context, WgRangeScope *scope, const WgNode *input, double value);

// Gives scopes in which a part's pitch is one number: the context's own, or one for each small value of the
// input that decides it, and for larger ones at growing distances. `value` starts as 0.
bool wg_next_pitch(const WgRunContext *context, const WgNode *pitch, double *value, WgRangeScope *scope);
// Gives the scope with the inputs that decide the parts as they were in the run.
bool wg_size_as_run(const WgUsage *usage, const WgRecordedArray *recorded, const WgPitches *pitches,
                    const WgRunContext *context, WgRangeScope *scope);
