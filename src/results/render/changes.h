// The difference between two runs, as text.
#pragma once

#include "results/finish/compare.h"
#include "results/render/text/terminal.h"

// What is new or worse in full, what is better or gone in a line each, and a summary.
void wg_report_changes(WgTerminal *terminal, const WgRecord *after, const WgChanges *changes);
