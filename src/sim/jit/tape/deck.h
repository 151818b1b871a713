// Tapes. In most kernels one block does what another did: the same threads run the same instructions, at the
// same addresses but for a shift in global memory. Only the data differ. So one block, the *model*, is
// traced, and all that does not follow the data is left out. What remains is a list of *passes*, each a
// compiled loop over the threads of one mask. It has no branches, no barriers and no index arithmetic, and
// the observer hears of such a block as of one event.
//
//   deck.c     which blocks to trace, and which tape to play
//   tracer.c   tells data from what is known, and drafts the steps
//   drift.c    what is known of a block from its index, and whether a tape serves it
//   fetches.c  which lines to ask for in advance
//   passes.c   cuts the steps into passes, and finds or makes their code
//   player.c   runs them
//
// Stores go to stagings, and from there to memory when their pass has ended. A block that reads unwritten
// bytes, faults, or has a finding is no model. Nor is one whose addresses follow the data, whose threads part
// on data, or that has any op but arithmetic, weak loads and stores, plain barriers and those of whole warps.
#pragma once

#include "sim/jit/tape/library.h"
#include "sim/machine/block.h"

// One worker's tapes, for one launch.
typedef struct WgTapeDeck WgTapeDeck;

// NULL if tapes would not pay, or memory runs out.
WgTapeDeck *wg_deck_open(WgTapeLibrary *library, const WgWorker *worker);
void wg_deck_close(WgTapeDeck *deck);
// Whether most blocks are likely to come from tapes.
bool wg_deck_is_promising(const WgTapeDeck *deck);
// A specialiser's `run_block`.
bool wg_deck_run(WgTapeDeck *deck, WgBlock *block, WgClusterStart *start);
