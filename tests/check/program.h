// Small seeded programs that synchronise in every way that the race check knows. Each operation is one PTX
// instruction on a source line of its own, run by some of the threads, and the list is a loop.
#pragma once

#include "sim/events.h"

enum { MAX_OPERATIONS = 24, MAX_BLOCKS = 2, MAX_THREADS = 96, MBARRIERS = 2, FLAGS = 2 };

// Shared memory, by address.
enum { DATA = 0, DATA_BYTES = 256, FIRST_FLAG = 256, FIRST_MBARRIER = 272, SHARED_BYTES = 288 };

typedef enum Kind {
    ACCESS, // a load, a store, an atomic, a cp.async, an st.async or a red.async, by `access` and `async`
    GLOBAL_ACCESS,
    RANGE_ACCESS,
    SYNCTHREADS,
    NAMED_BARRIER, // `waiters` wait; the other threads only arrive
    SYNCWARP,
    FENCE,
    PROXY_FENCE,
    INIT_FENCE,
    CLUSTER_ARRIVE,
    CLUSTER_WAIT,
    MBARRIER_INIT,
    MBARRIER_INVAL,
    MBARRIER_BYTES,
    MBARRIER_ARRIVE,
    MBARRIER_COPY_ARRIVE,
    MBARRIER_WAIT,
    COMMIT,
    WAIT_GROUP,
    EXIT,
} Kind;

typedef enum Rounds { EVERY_ROUND, FIRST_ROUND, LAST_ROUND } Rounds;

typedef struct Operation {
    Kind kind;
    const WgInstruction *instruction;
    Rounds rounds;
    WgMask threads, waiters;
    WgAccessKind access;
    WgMemoryOrder order;
    WgScope scope;
    WgAsync async;
    bool reduces;   // an atomic that gives no result
    bool remote;    // on the other block's memory
    bool polls;     // a load that would rather wait for a value other than 0
    bool repeats;   // an initialisation that is made again when the mbarrier has had one
    bool patterned; // its events say that they repeat
    bool sometimes; // the data decide which of its threads take part
    uint32_t bytes;
    uint32_t offsets[MAX_THREADS];
    uint32_t round_step; // added to the addresses in odd rounds
    uint32_t number;     // of a barrier or an mbarrier; the groups that a wait leaves
    uint32_t values;     // how many different ones it stores
} Operation;

typedef struct Program {
    uint32_t block_count, thread_count, rounds;
    WgMask live;                  // the others exit at once
    uint32_t arrivals[MBARRIERS]; // that end a phase
    Operation operations[MAX_OPERATIONS];
    uint32_t count;
    WgModule *module;
} Program;

// Operation i is on line i + 1.
void generate_program(Program *program, uint64_t seed);
// Many rounds with no barrier of the block, between some operations before and some after.
void generate_long_loop(Program *program, uint64_t seed);
