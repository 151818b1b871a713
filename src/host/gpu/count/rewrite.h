// Makes an instrumented version of one kernel: its own PTX text, with probes spliced in and all that it never
// calls emptied.
//
// The instrumented kernel is loaded beside the program's module, and must work on that module's variables,
// not on copies. So it takes the address of each .global variable from a table. Constants are copied before
// each launch.
#pragma once

#include "host/gpu/count/code.h"

#define WG_ADDRESSES_SYMBOL "__warpgrind_addresses"

typedef struct WgRewrite {
    const WgModule *module;
    const WgFunction *kernel;
    const bool *reached; // by function
    const WgProbes *probes;
    const WgBankRule *rule;
    const WgVariable *const *borrowed; // the variables in the table of addresses
    size_t borrowed_count;
    unsigned most_registers; // unless the kernel has a limit of its own
} WgRewrite;

// False, with the reason, when an instrumented kernel could behave otherwise than the kernel.
bool wg_rewrite(const WgRewrite *rewrite, WgText *ptx, WgError *error);
