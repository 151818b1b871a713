// A record as one page that needs no network: the sources in html/, with the record's data inside.
#pragma once

#include "base/text.h"
#include "results/record/record.h"

// Appends the page for a finished record.
void wg_report_html(WgText *document, const WgRecord *record);
