// The JIT: the last specialiser, which compiles hot regions to x86-64 with AVX2 or AVX-512.
//
// A region is a straight run of arithmetic, loads and shuffles. Stores, atomics, branches and barriers end it
// and stay with the interpreter, so within a region no thread can see what another does through memory, and
// the threads may go through it one vector at a time with all their values in the processor's registers.
//
//   jit.c     counts how often each run is entered, records one pass of the interpreter through a hot one,
//             and installs the code. A run has a version for each way in which its registers were seen to
//             be held.
//   plan/     decides what is done once for all threads, and builds the graph of the rest.
//   x86/      turns a plan into instructions.
//   tape/     compiles whole blocks, where they do what an earlier one did; see deck.h.
//   runtime.c is what the code calls, and load_groups.c its short way for loads that come again.
//
// The code of a region has four steps. Only the last two have effects, so a side exit needs no repair of any
// state: the interpreter simply starts at the region's first op.
//
//   1. Test how the inputs are held, and their provenance; if they differ, try the next older version.
//   2. Compute uniform values and lane offsets, and test the loads for bounds, alignment and definedness.
//   3. Tell the observer of the loads, mostly as one group.
//   4. Loop over the threads, and store the registers that are still needed.
#pragma once

#include <stdint.h>

extern const struct WgSpecialiser wg_jit_specialiser;

// What has been compiled in this process, for tests.
typedef struct WgJitTotals {
    _Atomic uint64_t regions, ops;
    _Atomic uint64_t declined; // arithmetic ops at which a region had to end
    _Atomic uint64_t failures; // plans that gave no code
    _Atomic uint64_t tapes, taped_blocks;
} WgJitTotals;

const WgJitTotals *wg_jit_totals(void);
