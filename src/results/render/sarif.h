// A record as SARIF 2.1.0, within what GitHub's code scanning takes.
#pragma once

#include "base/text.h"
#include "results/record/record.h"

// Appends the document for a finished record.
void wg_report_sarif(WgText *document, const WgRecord *record);
