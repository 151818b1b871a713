// The report that a user reads in a terminal or a log.
#pragma once

#include "results/record/record.h"
#include "results/render/text/terminal.h"

// Appends a finished record: a table of kernels, the findings, worst first, and what was and was not checked.
// Beyond a few findings and kernels the rest are abridged, unless `in_full`.
void wg_report_text(WgTerminal *terminal, const WgRecord *record, bool in_full);
