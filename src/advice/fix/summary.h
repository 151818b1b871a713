// What `fix` tells its user beside the patch.
#pragma once

#include "advice/fix/repairs.h"
#include "results/render/text/terminal.h"

// Each repair with its costs before and after, or with the advice and the reason why it has no patch; then
// what the proof shows.
void wg_fix_summary(WgTerminal *terminal, const WgRepairs *repairs, const WgSyntax *syntax,
                    const WgRecord *record);
