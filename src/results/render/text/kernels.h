// The table of kernels that opens the text report.
#pragma once

#include "results/record/record.h"
#include "results/render/text/terminal.h"

void wg_show_kernels(WgTerminal *terminal, const WgRecord *record, bool in_full);
// The line that ends an abridged list: "and 3 more kernels (--all lists everything)".
void wg_show_rest(WgTerminal *terminal, size_t count, const char *one, const char *many);
