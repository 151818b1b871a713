// What the tapes of one kernel share, over all its launches and workers.
#pragma once

#include "base/map.h"
#include "sim/jit/store.h"
#include "sim/machine/program.h"

typedef struct WgTapeLibrary {
    WgCodeStore *store;
    atomic_uint fruitless_launches, skipped_launches;
    // The store's lock is held to change the rest.
    const bool *steers;     // by step: whether its result may reach an address or a guard
    const bool *is_literal; // by slot
    bool *is_interpreted;   // by step: the vectors have no code for it
    WgMap passes;           // from a WgPassKey to its code
} WgTapeLibrary;

// Makes the arrays unless they are there. False when memory runs out.
bool wg_open_tape_library(WgTapeLibrary *library, const WgRoutine *kernel);
