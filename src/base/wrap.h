// Paragraphs for a terminal.
#pragma once

#include "base/text.h"

enum { WG_TERMINAL_COLUMNS = 80 };

// Appends `words` as whole lines, broken at spaces. The first line starts with `lead`, the others with as
// many spaces. A word longer than a line stays whole.
void wg_text_wrap(WgText *text, const char *lead, const char *words);
