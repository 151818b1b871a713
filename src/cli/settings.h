// The options that say how kernels are run and checked, for every command that runs some.
#pragma once

#include "host/device/settings.h"

#include <argp.h>

// A child parser whose input is a zeroed WgSettings: --arch, --bank-bytes, --threads, --checks, --no-check,
// --sample-blocks, --skip-unsampled, --launch-limit, --timeout and --no-progress. It leaves --kernel, whose
// meaning differs, to each command, and `arch` NULL when none was given (a device then takes sm_90).
extern const struct argp wg_settings_argp;

// Reads the value of --`option`, from 1 to `most`; otherwise says what is wrong, and gives not 0.
error_t wg_parse_count(const char *option, const char *text, uint64_t most, uint64_t *count);
