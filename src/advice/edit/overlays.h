// Structs that are laid over dynamic memory.
#pragma once

#include "advice/edit/usage.h"

// Whether the struct is named only to be laid over the memory, or to give that its size.
bool wg_serves_overlay(const WgUsage *usage, const WgNode *type_name);
// Against a launch that would not grow with the struct, or no longer fit.
WgRefusal wg_check_overlay_launches(const WgUsage *usage, const WgRecordedArray *recorded,
                                    const WgLayout *layout);
