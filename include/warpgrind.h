// libwarpgrind: what one warp's access to CUDA shared memory costs, on any GPU generation.
//
// An access is served in phases, each a fixed group of lanes. A phase takes as many wavefronts as its busiest
// bank has distinct words; that number is its ways. Conflicts are the wavefronts beyond one per phase.
//
// Every function is thread-safe, allocates nothing and keeps no state. Every pointer that one returns stays
// valid for good.
#ifndef WARPGRIND_H
#define WARPGRIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define WG_API __attribute__((visibility("default")))
#else
#define WG_API
#endif

#define WG_WARP_LANES 32

typedef enum WgBroadcast {
    WG_BROADCAST_ONE_WORD, // each wavefront of a read hands only one word to several lanes
    WG_BROADCAST_EVERY_WORD,
} WgBroadcast;

// How a generation's banks serve an access. Arrays are indexed by its size: up to 4 bytes, 8 and 16.
typedef struct WgBankRule {
    const char *generations; // "2.x"
    uint32_t banks;
    uint32_t bank_bytes; // address / bank_bytes % banks is the bank
    uint32_t row_bytes;  // words of one bank conflict when address / row_bytes differs
    uint32_t phase_lanes[3];
    uint32_t extra_ways[3]; // added to every phase, whatever its addresses
    WgBroadcast broadcast;
    bool splits_wide;    // an access of 8 or 16 bytes is issued as separate 4-byte ones
    bool pairs_loads;    // a wide load has phases twice as long when neighbouring lanes read the same address
    bool joins_counters; // WG_BANK_INCREMENT exists; otherwise it costs what WG_BANK_ATOMIC does
} WgBankRule;

// One compute capability.
typedef struct WgArch {
    const char *name; // "sm_90"
    uint32_t sm;      // 90
    const char *family;
    const WgBankRule *rule;
    uint32_t block_kib;          // the most shared memory that a block can have; above 48, only dynamic
    uint32_t multiprocessor_kib; // shared among the resident blocks
    uint32_t resident_threads;   // limits of one multiprocessor
    uint32_t resident_blocks;
    uint32_t reserved_bytes; // of shared memory, taken by the system from each block
    bool measured;           // the rule was checked against hardware counters; otherwise it is from documents
} WgArch;

// Takes "sm_86", "compute_86", "86", "8.6", "sm_90a", a family ("Kepler") or a common card ("RTX 4090"),
// in any letter case. NULL for any other name.
WG_API const WgArch *wg_arch_find(const char *name);
// NULL when there is no such compute capability.
WG_API const WgArch *wg_arch_for_sm(uint32_t sm);
// Every compute capability, oldest first; NULL past the last.
WG_API const WgArch *wg_arch_at(size_t index);
// The same GPU with banks of 4 or 8 bytes. NULL when it has no such mode: only Kepler has two.
WG_API const WgArch *wg_arch_with_bank_bytes(const WgArch *arch, uint32_t bank_bytes);
// How many blocks fit on one multiprocessor, by threads and shared memory; registers may allow fewer.
WG_API uint32_t wg_arch_resident_blocks(const WgArch *arch, uint32_t block_threads, uint32_t shared_bytes);

typedef enum WgBankOp {
    WG_BANK_LOAD,
    WG_BANK_STORE,
    WG_BANK_MATRIX, // ldmatrix or stmatrix: 16 bytes, and active are the 8, 16 or 32 lanes that give a row
    WG_BANK_ATOMIC, // lanes on one word take turns
    WG_BANK_COMPARE_SWAP, // twice the wavefronts of an atomic, and the same conflicts
    WG_BANK_INCREMENT,    // an atomic add of the constant 1 whose result is unused: lanes on one word share
    WG_BANK_ASYNC_COPY,   // the shared side of cp.async
} WgBankOp;

typedef struct WgWarpAccess {
    WgBankOp op;
    uint32_t bytes;                  // for each lane: 1, 2, 4, 8 or 16
    uint32_t active;                 // bit n is set when lane n takes part
    uint32_t address[WG_WARP_LANES]; // in bytes; rounded down to a multiple of `bytes`
} WgWarpAccess;

typedef struct WgBankCost {
    uint32_t wavefronts;
    uint32_t conflicts;
    uint32_t ways;      // of the worst phase
    uint32_t best_ways; // 1.x leaves a choice to the hardware: the others are its worst case, this its best
} WgBankCost;

// All zero when no lane is active, or when `bytes` is none of the five sizes.
WG_API WgBankCost wg_bank_cost(const WgArch *arch, const WgWarpAccess *access);

#ifdef __cplusplus
}
#endif

#endif
