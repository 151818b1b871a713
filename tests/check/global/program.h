// Random PTX kernels whose blocks share global memory, with and without the synchronisation that they need.
#pragma once

#include "base/text.h"

#include <stdint.h>

// Data lies at the start of memory and again FAR_DATA bytes on, so that it spans pages of cells.
enum { FLAGS = 3, FIRST_FLAG = 2048, FAR_DATA = 1 << 19, MEMORY_BYTES = FAR_DATA + 2048, MAX_LINES = 512 };

typedef struct Program {
    WgText ptx;
    uint32_t blocks, threads, cluster;
    bool waits;    // for another block, so all must be resident
    bool observes; // what it races on may depend on the schedule
} Program;

Program generate_program(uint64_t seed);
