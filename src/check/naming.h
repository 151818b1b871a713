// PTX's things as their author knows them: lines, variables and threads. NULL or false means that memory ran
// out.
#pragma once

#include "check/check.h"
#include "results/source/library.h"

// The innermost place of an instruction outside library files, or NULL.
const WgPlace *wg_own_place(const WgInstruction *instruction);

// The same for the copies of an instruction that unrolling made, which share its place.
static inline uintptr_t wg_identity(const WgInstruction *instruction) {
    bool placed = instruction && instruction->place && instruction->place->line;
    return placed ? (uintptr_t)instruction->place : (uintptr_t)instruction;
}

// The user's own line: the innermost place outside library files, with the library code inlined there. A
// library function that was not inlined is placed at its call, if the kernel has only one. Without line
// information it is the PTX line.
bool wg_user_place(const WgCheckContext *context, const WgInstruction *instruction, WgArena *arena,
                   WgSourcePlace *place, WgInlineChain *inlined);
bool wg_call_site_place(const WgCheckContext *context, WgCallSite call_site, WgArena *arena,
                        WgSourcePlace *place, WgInlineChain *inlined);

// The user's own places of two call site, within one function: where an call site lies in a function that was
// inlined there, its place is the call. False when they have no line information.
bool wg_divergent_branches(WgCallSite a, WgCallSite b, const WgPlace *places[2]);

// Where a kernel is defined; empty without line information.
WgSourcePlace wg_kernel_place(const WgFunction *kernel);

// "tile" for _ZZ5plainPiE4tile.
const char *wg_variable_name(const char *symbol, WgArena *arena);

// The bytes of the placement's variable `index` in the current launch.
uint32_t wg_variable_bytes(const WgCheckContext *context, uint32_t index);

// The record's entry for the placement's variable `index`, made if need be.
WgSharedVariable *wg_variable_entry(const WgCheckContext *context, uint32_t index, WgRecord *record,
                                    WgKernelRecord *kernel);

// The variable that holds a shared address, or WG_NO_VARIABLE.
uint16_t wg_variable_at(const WgCheckContext *context, uint32_t address);

typedef struct WgName {
    char text[96];
} WgName;

WgDim3 wg_thread_index(const WgCheckContext *context, uint32_t thread);
// "thread 3", or "thread (3,1)" in a block of two dimensions.
WgName wg_thread_name(const WgCheckContext *context, uint32_t thread);
// "block 3", or "block (3,1)" in a grid of two dimensions.
WgName wg_block_name(const WgCheckContext *context, WgDim3 block);

// What a site or a reach calls an instruction that touches its own block's shared memory.
WgSiteOp wg_site_op(const WgInstruction *instruction);
