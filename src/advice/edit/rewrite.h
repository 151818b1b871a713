// Turns a layout into changes to the source.
#pragma once

#include "advice/edit/rewriter.h"

// Each gives a refusal without a reason when it succeeds. After one with a reason, the patch is of no use.
WgRefusal wg_rewrite_layout(WgPatch *patch, const WgUsage *usage, const WgPitches *pitches,
                            const WgArray *array, const WgLayout *layout, WgHelperNames names);
WgRefusal wg_rewrite_alignment(WgPatch *patch, const WgNode *declaration, uint32_t bytes);
