// One warp's access, drawn: banks across, rows of words down, each touched word labelled with its lane.
#pragma once

#include "base/text.h"
#include "warpgrind.h"

typedef struct WgPictureStyle {
    const char *indent; // starts every line; with up to 6 characters the picture fits in 80 columns
    bool colour;        // ANSI escapes, on top of the symbols
    bool worst_phase;   // leave out the other phases
    uint32_t max_rows;  // of one grid; 0 for all
    uint32_t origin;    // rows are labelled with their distance in bytes from here: the variable's address
} WgPictureStyle;

// Whole lines, with a legend of the symbols used.
void wg_picture_text(WgText *text, const WgArch *arch, const WgWarpAccess *access,
                     const WgPictureStyle *style);

// A whole SVG document.
void wg_picture_svg(WgText *svg, const WgArch *arch, const WgWarpAccess *access, const char *title);
