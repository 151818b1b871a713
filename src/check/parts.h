// The parts of shared variables, as the source has them: members, and arrays that are carved out of a pool.
//
// PTX keeps none of this. The optimiser turns `s.keys[i]` and `s.values[i]` into one register and two
// offsets. But each instruction has its line, and the compiler's facts say through which parts that line
// reads and writes. Those are the instruction's candidates, and its addresses tell which of them it is.
#pragma once

#include "check/naming.h"
#include "results/source/facts.h"

// The facts of a kernel whose shared variables may have parts; otherwise NULL, and nothing is asked. False
// when memory runs out.
bool wg_facts_if_parts(const WgCheckContext *context, const WgKernelFacts **facts);
// Asks in any case. NULL for a kernel that is not the user's own C++.
const WgKernelFacts *wg_facts_in_any_case(const WgCheckContext *context);

static inline bool wg_are_sure(const WgKernelFacts *facts) {
    return facts && !facts->doubt;
}

// The placement's variable `index` in the source, or NULL.
const WgDeclaredVariable *wg_declared_as(const WgCheckContext *context, const WgKernelFacts *facts,
                                         uint32_t index);

// A part's address in the current launch. False if its variable is not in the PTX, or its formula has no
// value.
bool wg_part_start(const WgCheckContext *context, const WgKernelFacts *facts, const WgVariablePart *part,
                   uint32_t *start);
// Whether it lies in the placement's `variable`. All dynamic variables are one memory.
bool wg_part_is_in(const WgCheckContext *context, const WgKernelFacts *facts, const WgVariablePart *part,
                   uint32_t variable);

static inline const WgVariablePart *wg_part_root(const WgVariablePart *part) {
    return part->parent ? wg_part_root(part->parent) : part;
}

// From the start of the part, or of its nearest recurrence.
int64_t wg_offset_in_part(const WgVariablePart *part, uint32_t start, uint32_t address);

enum { WG_MOST_CANDIDATES = 32 };

typedef struct WgCandidates {
    const WgSourceAccess *accesses[WG_MOST_CANDIDATES];
    size_t count;
    bool is_open; // the line also makes accesses of which nothing is known
} WgCandidates;

// Fills the context's `inlined_calls`. False when memory runs out.
bool wg_list_inlined_calls(const WgCheckContext *context, WgMap *calls, WgArena *arena);

// What a line, reached by these callers, may read or write of one variable.
WgCandidates wg_line_candidates(const WgCheckContext *context, const WgKernelFacts *facts,
                                WgSourcePlace place, WgInlineChain chain, bool writes, uint32_t variable);
WgCandidates wg_candidates(const WgCheckContext *context, const WgKernelFacts *facts, WgCallSite call_site,
                           bool writes, uint32_t variable);
// Whether the access has an instruction on its own line. One without may have been joined to another line's.
bool wg_has_instruction(const WgCheckContext *context, const WgKernelFacts *facts,
                        const WgSourceAccess *access);

// Whether an instruction's address may be one of several, as when the optimiser has joined two branches'
// accesses.
bool wg_address_is_chosen(const WgInstruction *instruction);

// The candidate part that an address most likely belongs to, or NULL. `starts` is by the index of each part,
// with UINT32_MAX for one that has none.
const WgVariablePart *wg_likeliest_part(const WgKernelFacts *facts, const WgCandidates *candidates,
                                        const uint32_t *starts, uint32_t address);
// Fills such an array for the current launch.
void wg_part_starts(const WgCheckContext *context, const WgKernelFacts *facts, uint32_t *starts);

// The indices of a thread's access to a part, as the source wrote them, where they can be worked out: with
// one past its row, [2][20] and not [3][0].
bool wg_written_indices(const WgCheckContext *context, const WgCandidates *candidates,
                        const WgVariablePart *part, WgDim3 block, uint32_t thread, int64_t offset,
                        int64_t *indices);

// A fill with zeros may cover several parts on purpose.
bool wg_stores_zeros(const WgAccess *access, uint32_t thread);
