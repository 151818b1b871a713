// Why an access conflicts, in words.
#pragma once

#include "base/text.h"
#include "warpgrind.h"

// What is known of the array; leave 0 what is not.
typedef struct WgArrayShape {
    uint32_t element_bytes;
    uint32_t row_bytes; // of the innermost dimension, when there are several
    bool is_struct;     // the elements are structs
} WgArrayShape;

// Appends one lowercase sentence, without full stop or line break: "the stride between lanes is 32 words (128
// bytes), the length of a row, and 32 is a multiple of the 32 banks: all start in bank 0". Nothing when the
// access has no conflict.
void wg_cause_text(WgText *text, const WgArch *arch, const WgWarpAccess *access, WgArrayShape shape);

// Appends a set of lanes: "0-3, 8, 16".
void wg_lanes_text(WgText *text, uint32_t lanes);
