// The card that stands for each generation: its size, and the most that its units can do.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct WgCard {
    uint32_t sm;
    const char *name;
    uint32_t multiprocessors, memory_gib, l2_mib, memory_bus_bits, clock_mhz, memory_clock_mhz;

    const char *rated_as; // the card whose rates these are
    uint32_t dram_gb_per_second;
    uint32_t fp64_lanes, tensor_fmas; // of one multiprocessor in one cycle; the latter of dense f16
    bool measured;                    // otherwise the rates are from its data sheet
} WgCard;

// The same on every card, for one multiprocessor in one cycle.
enum { WG_SCHEDULERS = 4, WG_SFU_LANES = 16 };

// A generation with no card of its own gets the nearest older one. NULL before Turing.
const WgCard *wg_card_for(uint32_t sm);
