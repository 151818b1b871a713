// What a fuzz target is, and what targets share. docs/testing.md says how they are run.
#pragma once

#include "base/text.h"
#include "results/record/record.h"

// Each file of targets/ defines this. It says whether the input was accepted, and then appends to `result`
// whatever must not change when an allocation fails. A NUL follows the input.
bool fuzz_target(char *input, size_t size, WgText *result);

// Moves to an empty folder, and hides NVIDIA's tools. A driver calls it once, before any target.
void fuzz_isolate(void);
// Changes the text so that no path in it can lead out of that folder.
void fuzz_confine_paths(char *input, size_t size);

// Does what the command does with a record, up to the text of every report.
bool fuzz_render(WgRecord *record, WgText *result);
