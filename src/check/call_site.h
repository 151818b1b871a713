#pragma once

#include "isa/ptx/module.h"

// An instruction as one thread came to it.
typedef struct WgCallSite {
    const WgInstruction *instruction;
    const WgInstruction *call; // in a library function that was not inlined: the user's call; otherwise NULL
} WgCallSite;
