// Layouts in words and as C expressions. Sentences are lowercase and have no full stop.
#pragma once

#include "advice/layout/search.h"
#include "base/text.h"

// "pad each row by one int (+128 bytes)", with the bytes and resident blocks of this instance.
void wg_layout_text(WgText *text, const WgArray *array, const WgArrayInstance *instance,
                    const WgLayout *layout);

// Why conflicts remain, and what would help.
const char *wg_obstacle_text(WgObstacle obstacle);

// "Swizzle<3,3,3>", on offsets in elements. False, with nothing appended, when the layout is none of CuTe's.
bool wg_layout_cute_text(WgText *text, const WgArrayInstance *instance, const WgLayout *layout);

// The new index of element `i` in a flat array: "i + i / 32".
void wg_layout_index_text(WgText *text, const WgLayout *layout);

// A swizzle's new `column` or `row`, over those two names: "column ^ (row & 31)". `source_row` stands for the
// row where it is read.
void wg_swizzle_column_text(WgText *text, const WgLayout *layout, const char *source_row);
void wg_swizzle_row_text(WgText *text, const WgLayout *layout, const char *source_row);
