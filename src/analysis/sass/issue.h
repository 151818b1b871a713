// How many machine instructions warps execute, worked out from the ways that they took at the PTX's branches.
//
// The branches give the number of times that each PTX block ran. The assembler unrolls, predicates and moves
// code, so a stretch of machine code holds pieces of several blocks, and several executions of some. Each of
// its instructions therefore votes for the number of times that the stretch ran, and the median wins.
#pragma once

#include "analysis/sass/copies.h"

typedef struct WgIssued {
    uint64_t instructions;
    uint64_t fp64, sfu;   // of those
    uint64_t tensor_fmas; // as many of dense f16 would take as long
} WgIssued;

// A kernel and all that it calls.
typedef struct WgIssueModel WgIssueModel;

// These three give NULL or false when memory runs out.
WgIssueModel *wg_issue_model_create(const WgFunction *kernel);
// `functions` are all those that the kernel reaches in the text of one listing.
bool wg_issue_add_listing(WgIssueModel *model, const WgFunctionCopies *functions, size_t count);
// For a function with no listing: each of its instructions counts as one.
bool wg_issue_add_as_written(WgIssueModel *model, const WgFunction *function);
void wg_issue_model_free(WgIssueModel *model);

// One user's memory for counting. The model must be complete, and outlive it.
typedef struct WgIssueCounter WgIssueCounter;

WgIssueCounter *wg_issue_counter_create(const WgIssueModel *model, WgArena *arena);
// For `warps` that ran the kernel. Takes the counts, which are by instruction id, and leaves zeros.
WgIssued wg_count_issued(WgIssueCounter *counter, WgBranchCount *counts, uint64_t warps);
// What each lane that makes a bulk copy adds to those.
uint32_t wg_instructions_a_lane(const WgIssueCounter *counter, const WgInstruction *copy);
