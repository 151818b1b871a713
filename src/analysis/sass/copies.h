// Ties a listing to the PTX that it came from: the machine instructions of each PTX line, the PTX loop behind
// each machine loop, and how many iterations the machine code of a loop holds.
#pragma once

#include "analysis/graph/function.h"
#include "analysis/sass/access.h"

typedef struct WgCopies {
    const WgListing *listing;
    const WgInstruction **origin; // by machine instruction: the first PTX instruction of its line, or NULL
    uint32_t *first;              // by PTX line: its first machine instruction, or WG_NOWHERE
    uint32_t *next;               // by machine instruction: the next of its line, or WG_NOWHERE
} WgCopies;

// Unreachable machine code is left out. False when memory runs out.
bool wg_copies_index(const WgModule *module, const WgPtxSource *source, const WgListing *listing,
                     WgArena *arena, WgCopies *copies);

// Runs the body with `index` at each machine instruction of a PTX instruction's line.
#define WG_EACH_COPY(index, copies, instruction)                                           \
    for (uint32_t index = (copies)->first[(instruction)->ptx_line]; (index) != WG_NOWHERE; \
         (index) = (copies)->next[index])

// One PTX function, seen through the listing.
typedef struct WgFunctionCopies {
    const WgCopies *copies;
    const WgFunction *function;
    WgGraph graph;
    // By the header's index among the listing's blocks: the PTX loop that a machine loop goes round, or NULL.
    const WgCodeLoop **loop_behind;
} WgFunctionCopies;

bool wg_copies_of_function(const WgCopies *copies, const WgFunction *function, WgArena *arena,
                           WgFunctionCopies *result);

// The machine loop that holds `copy` and goes round the PTX loop; NULL in straight code that was made of it.
const WgCodeLoop *wg_machine_loop(const WgFunctionCopies *code, const WgCodeLoop *loop, uint32_t copy);

// Whether some machine loop goes round the PTX loop, which then was not wholly unrolled.
bool wg_loop_is_kept(const WgFunctionCopies *code, const WgCodeLoop *loop);

// Some of the machine code of a PTX loop: one machine loop, all the straight code, or one block of that.
// Code in no loop is all straight.
typedef struct WgCodePart {
    const WgCodeLoop *loop;
    const WgCodeBlock *block;
} WgCodePart;

bool wg_part_holds(const WgFunctionCopies *code, const WgCodeLoop *loop, WgCodePart part, uint32_t copy);
// How many executions of `block` are written out in a part of its loop.
uint32_t wg_part_iterations(const WgFunctionCopies *code, const WgCodeBlock *block, WgCodePart part);
// An estimate of the same for a part of `kept`, the innermost loop around the block that was kept, or NULL.
// WG_NOWHERE if the block has nothing to tell by.
uint32_t wg_count_executions(const WgFunctionCopies *code, const WgCodeBlock *block, const WgCodeLoop *kept,
                             WgCodePart part);
// Likewise for the iterations in a part of a loop that was kept; 0 if nothing tells.
uint32_t wg_count_iterations(const WgFunctionCopies *code, const WgCodeLoop *loop, WgCodePart part);
