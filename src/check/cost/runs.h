// A warp's way through a loop of which the assembler made several versions. Which lanes meet in which version
// depends on how often each goes round, so the iterations are only counted until the loop has ended.
#pragma once

#include "exec/events.h"
#include "lower/lowering.h"

typedef struct WgRun {
    uint32_t entered; // lanes; 0 while no run is open
    uint32_t staying; // those of the latest iteration
    uint32_t iterations;
    uint16_t variable;
    uint32_t first[WG_WARP_SIZE]; // each lane's first address
    uint32_t trips[WG_WARP_SIZE]; // of the lanes that have left
} WgRun;

// Lane n of `lanes` is at `base + offsets[n]`. False if that is not the open run's next iteration.
bool wg_run_extend(WgRun *run, int32_t stride, uint32_t lanes, uint32_t base, const uint32_t *offsets);
void wg_run_open(WgRun *run, uint16_t variable, uint32_t lanes, uint32_t base, const uint32_t *offsets);

// Gets `count` requests of the version's form; lane n of `lanes` is at `addresses[n]`.
typedef void WgRunRequests(void *context, const WgRequestForm *form, uint32_t lanes,
                           const uint32_t *addresses, uint32_t count);

// Ends the run, if one is open, and tells what the machine code made of it.
void wg_run_close(WgRun *run, const WgLoweredAccess *access, WgRunRequests *tell, void *context);
