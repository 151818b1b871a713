// The source text that a record refers to.
#pragma once

#include "results/record/record.h"

// Adds the text of each file that the record names and that can be read. False when memory runs out.
bool wg_record_read_sources(WgRecord *record);

// A line's text, without its end; NULL when the record does not have it.
const char *wg_record_line(const WgRecord *record, WgSourcePlace place, size_t *length);
