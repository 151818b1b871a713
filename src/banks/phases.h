// An access taken apart: its phases, and the words that each touches. This is the rule written plainly; the
// pictures draw it, and the tests hold wg_bank_cost to it.
#pragma once

#include "warpgrind.h"

enum { WG_MAX_BANKS = 32, WG_MAX_PHASES = 8, WG_MAX_PHASE_WORDS = 64 };

typedef struct WgBankWord {
    uint32_t index; // address / bank_bytes
    uint32_t lanes;
    bool continued; // not the first word of its lanes' values
} WgBankWord;

typedef struct WgPhase {
    uint32_t first_lane, lane_count;
    uint32_t active;
    uint32_t first_byte; // of each lane's value; above 0 only where wide accesses are split
    uint32_t ways, best_ways;
    uint8_t bank_ways[WG_MAX_BANKS];
    WgBankWord words[WG_MAX_PHASE_WORDS]; // by rising index
    uint32_t word_count;
} WgPhase;

typedef struct WgPhases {
    WgPhase items[WG_MAX_PHASES]; // only those with an active lane
    uint32_t count;
    WgBankCost cost;
} WgPhases;

void wg_bank_phases(const WgArch *arch, const WgWarpAccess *access, WgPhases *phases);

// How many lanes are served together. The access's size must be valid.
uint32_t wg_bank_phase_lanes(const WgArch *arch, const WgWarpAccess *access);

// The reference version of wg_bank_cost.
WgBankCost wg_bank_cost_plain(const WgArch *arch, const WgWarpAccess *access);

static inline bool wg_bank_size_is_valid(uint32_t bytes) {
    return bytes && bytes <= 16 && !(bytes & (bytes - 1));
}

// The index into a rule's arrays.
static inline unsigned wg_bank_size_class(uint32_t bytes) {
    return bytes / 8;
}

// Whether lanes on one word are served one after another.
static inline bool wg_bank_lanes_queue(const WgBankRule *rule, WgBankOp op) {
    return op == WG_BANK_ATOMIC || op == WG_BANK_COMPARE_SWAP || op == WG_BANK_ASYNC_COPY ||
           (op == WG_BANK_INCREMENT && !rule->joins_counters);
}

static inline uint32_t wg_lane_range(uint32_t first, uint32_t count) {
    return (uint32_t)((UINT64_C(1) << count) - 1) << first;
}
