// One finding or remark, laid out as a compiler's diagnostic.
#pragma once

#include "results/record/record.h"
#include "results/render/text/terminal.h"

// `with_picture` draws a bank conflict's worst access.
void wg_show_finding(WgTerminal *terminal, const WgRecord *record, const WgFinding *finding,
                     bool with_picture, bool in_full);
// On one line.
void wg_show_finding_briefly(WgTerminal *terminal, const WgFinding *finding);
void wg_show_remark(WgTerminal *terminal, const WgRecord *record, const WgRemark *remark);
