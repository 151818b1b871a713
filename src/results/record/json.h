// A record as JSON: the report that users keep, and the checkpoints of a running program. docs/reports.md
// describes the format.
#pragma once

#include "results/record/record.h"

// Writes the file atomically.
bool wg_record_save(const WgRecord *record, const char *path, WgError *error);
// Merges the file into `record`. A damaged or newer report is refused by name.
bool wg_record_load(WgRecord *record, const char *path, WgError *error);

// Each process saves its whole record, as often as it likes, under a name of its own that ends in ".json".
// This merges all such files of the folder.
bool wg_record_load_folder(WgRecord *record, const char *folder, WgError *error);
