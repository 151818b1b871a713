// What `nvdisasm -c -gp` prints, as data: machine instructions, each with the PTX line that it came from.
#pragma once

#include "analysis/graph/graph.h"
#include "base/error.h"

typedef struct WgMachineInstruction {
    const char *opcode;    // "LDS"
    const char *modifiers; // ".128", or empty
    const char *operands;  // "R4, [R0+0x10]"
    const char *guard;     // "P0", negated or not; NULL when there is none
    uint32_t ptx_line;     // 0 when unknown
} WgMachineInstruction;

typedef struct WgListing {
    const WgMachineInstruction *instructions; // of all its functions
    uint32_t count;
    // Calls are not followed. Code that runs only when a warp turns out to be divided (behind BRA.DIV)
    // repeats other code, and counts as unreachable.
    WgCode code;
    WgGraph graph;
} WgListing;

// Lines that it does not know are skipped; a branch to a label that is missing is an error.
bool wg_listing_parse(const char *text, size_t size, WgArena *arena, WgListing *listing, WgError *error);

bool wg_machine_is(const WgMachineInstruction *instruction, const char *opcode);
bool wg_machine_has(const WgMachineInstruction *instruction, const char *modifier);
