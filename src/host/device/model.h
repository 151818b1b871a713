// The card that stands for each generation: its size and its limits.
#pragma once

#include "warpgrind.h"

// The same on every generation that programs can be compiled for.
enum {
    WG_OLDEST_SM = 75, // older generations are compiled and launched as this one
    WG_MAX_BLOCK_DEPTH = 64,
    WG_MAX_GRID_HEIGHT = 65535, // and depth
    WG_DEFAULT_SHARED_LIMIT = 48 * 1024,
    WG_REGISTER_FILE = 64 * 1024,
    WG_PORTABLE_CLUSTER = 8,
    WG_DEFAULT_HEAP_BYTES = 8 << 20,
};

typedef struct WgModel {
    unsigned sm;
    const char *name;
    uint32_t multiprocessors;
    uint32_t resident_threads, resident_blocks; // of one multiprocessor
    uint32_t shared_bytes;                      // of one multiprocessor
    uint32_t reserved_shared_bytes;             // that the system takes from it for each block
    uint32_t l2_bytes, memory_bus_bits, clock_khz, memory_clock_khz;
    uint64_t memory_bytes;
} WgModel;

// A generation with no card of its own has its own limits, and the size of the nearest older card.
WgModel wg_model_for(const WgArch *arch);

static inline bool wg_model_has_clusters(const WgModel *model) {
    return model->sm >= 90;
}

// The most shared memory that a block can ask for.
static inline uint32_t wg_model_block_shared_bytes(const WgModel *model) {
    return model->shared_bytes - model->reserved_shared_bytes;
}

// What one block takes from a multiprocessor.
typedef struct WgBlockNeeds {
    uint32_t threads, registers; // the latter for each thread
    uint32_t barriers;
    uint64_t shared_bytes;
    int carveout; // the percentage of L1's storage that it prefers as shared memory
} WgBlockNeeds;

// How many such blocks one multiprocessor holds at a time.
uint32_t wg_model_occupancy(const WgModel *model, WgBlockNeeds needs);
// The largest block of threads with this many registers each.
uint32_t wg_model_max_threads(uint32_t registers);
