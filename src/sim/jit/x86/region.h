// The machine code of a region: a WgHandler.
#pragma once

#include "sim/jit/plan/plan.h"
#include "sim/jit/x86/assembler.h"

// Where the code goes when it finds that it does not serve. Nothing has happened by then.
typedef struct WgSideExits {
    WgHandler *if_registers_differ, *if_step_fails;
} WgSideExits;

// Gives where in the code its entry is. What the code reads is copied to the arena. The code may be moved.
size_t wg_emit_region(WgAssembler *assembler, WgPlan *plan, WgSideExits exits, WgArena *arena);
