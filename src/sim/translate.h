// From a kernel and its callees to a plain program: slots for the operands, and a handler for each
// instruction.
#pragma once

#include "sim/machine/program.h"

// As wg_program_decode, with nothing specialised. The kernel's instructions that `hoists` accepts become its
// `fixed_ops`; it may be NULL.
WgProgram *wg_translate(const WgModule *module, const WgFunction *kernel, const WgPlacement *placement,
                        const WgHost *host, WgLaunchInvariance *hoists, WgError *error);
