// Where lanes that have diverged are still apart in the machine code.
//
// The executor rejoins lanes at the first instruction that their ways share. A GPU rejoins them only where
// the assembler put a BSYNC, and it nests those regions like brackets. So after a `break`, a `continue` or a
// `||`, each side may run shared code by itself, and make requests of its own there.
#pragma once

#include "analysis/sass/copies.h"

// What one instruction is to lanes that went different ways at one branch.
typedef enum WgReunion {
    WG_TOGETHER,    // or only one way leads to it
    WG_MAYBE_APART, // the listing does not tell which lanes meet
    WG_APART,
    WG_PAST_REUNION, // a branch that lanes come to only when they have been rejoined
} WgReunion;

typedef struct WgReunions {
    const uint8_t *of;    // a WgReunion for each instruction of the branch's function
    bool reach_elsewhere; // the lanes may still be apart in another function
    // A later branch leads straight to where one of the ways begins. Lanes that wait there for their turn are
    // merged, and which way of a branch waits is not known.
    bool may_merge;
    bool any_access_apart; // or maybe apart; if not, the branch is of no interest
} WgReunions;

// As much of a listing as that takes.
typedef struct WgMachineFlow WgMachineFlow;

// The flow lies in `arena`, and does not need the listing. Each gives NULL or false when memory runs out.
WgMachineFlow *wg_machine_flow_create(const WgModule *module, const WgCopies *copies, WgArena *arena);
bool wg_machine_flow_add(WgMachineFlow *flow, const WgFunctionCopies *code, WgArena *arena);

// For a guarded `bra` or a `brx.idx` of a function that was added.
bool wg_find_reunions(const WgMachineFlow *flow, const WgInstruction *branch, WgArena *arena,
                      WgReunions *reunions);
