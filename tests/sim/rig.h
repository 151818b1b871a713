// Runs one kernel, `k(.u64 out)`, from PTX text, and keeps what it wrote and what it told its observers.
#pragma once

#include "base/text.h"
#include "sim/launch.h"

enum { OUT_WORDS = 1 << 14 };

typedef struct Setup {
    const char *functions; // PTX that stands before the kernel, or NULL
    // The kernel's body. It finds %r0..63, %d0..15, %p0..15, with %r0 = its thread in the block, %r1 = its
    // block, %d0 = out and %d1 = the address of its own word of out.
    const char *body;
    WgDim3 block;
    uint32_t blocks, cluster;
    unsigned threads, plain; // `plain`: the fast paths to turn off
    bool cooperative;
    bool hears_global; // which then counts as requests too
    double seconds;
} Setup;

typedef struct Run {
    uint32_t out[OUT_WORDS];
    WgOutcome outcome;
    uint64_t requests;  // to shared memory, a warp each
    uint64_t trace;     // a digest of them, and of undefined uses, that does not depend on their order
    uint64_t sequence;  // a digest of those, of faults and of synchronisation, in their order
    uint64_t undefined; // threads that used an undefined value
    uint64_t faults, stalls;
    uint64_t outside_variable; // threads whose address is outside the variable from which it derives
    char printed[256];
} Run;

// The result lasts until the next call.
const Run *run(Setup setup);
