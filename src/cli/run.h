// Compiles a program if need be, runs it on the simulated GPU, and gathers what its processes found.
#pragma once

#include "host/device/settings.h"
#include "results/record/record.h"

#include <argp.h>

typedef struct WgRunOptions {
    WgSettings settings;
    char **words; // sources and nvcc's flags, or a program; the first is a file
    size_t word_count;
    char **arguments; // for the program: what follows `--`
    size_t argument_count;
    char skip_patterns[4096]; // for the settings
    bool gpu;                 // the program runs on the real driver
    bool quiet;               // the program's output goes nowhere
    bool quiet_compiler;      // and nvcc's messages too
} WgRunOptions;

// A child parser for "[options] FILE [nvcc flags] [-- arguments]", whose input is a zeroed WgRunOptions.
// Parse with ARGP_IN_ORDER, since our options end at the first file.
extern const struct argp wg_run_argp;

// Merges the results into `record`, and sets its `arch` and `program_exit`. False when there was no run: a
// missing file, a compile error. What stopped a run is among the record's remarks.
bool wg_run_program(const WgRunOptions *options, WgRecord *record, WgError *error);
