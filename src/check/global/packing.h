// A scattered layout is most of what a large launch keeps, so there it is packed. Its header stays as it is.
// Of its lanes, its offsets and its values, it keeps only the bits in which the words of each array differ.
#pragma once

#include "check/global/trace.h"

// The most words that a packed layout takes beyond those of the plain one.
enum { WG_PACKING_WORDS = 6 };

// Gives its size, which may be more than that of the plain one.
size_t wg_layout_pack(WgLaneLayout *packed, const WgLaneLayout *layout);
// `layout` needs wg_layout_size(packed) bytes.
void wg_layout_unpack(WgLaneLayout *layout, const WgLaneLayout *packed);
