// A warp's way through a loop of which the assembler made several versions. Which lanes meet in which version
// depends on how often each goes round, so iterations are held back until they fill a pass of the longest
// version, or the loop has ended.
#pragma once

#include "check/cost/lanes.h"

typedef struct WgLoopRun {
    uint32_t entered; // lanes; 0 while no run is open
    uint32_t staying; // those of the latest iteration
    uint32_t outer_iteration;
    uint32_t pending; // iterations of the lanes that stay
    uint16_t variable;
    uint32_t *left_with;                 // by the iterations that they held then: the lanes that have left
    uint32_t (*addresses)[WG_WARP_SIZE]; // a row for each iteration of the longest version
} WgLoopRun;

// Gets `count` requests of a version's form; lane n of `lanes` is at `addresses[n]`.
typedef struct WgRunListener {
    void (*tell)(const struct WgRunListener *self, const WgRequestForm *form, uint32_t lanes,
                 const uint32_t *addresses, uint32_t count);
    const WgSassAccess *access;
    const WgCostLoops *loops;
} WgRunListener;

// How many of a form's requests fall to one iteration of a pass, when they are spread evenly.
static inline uint32_t wg_requests_in(const WgCodeVersion *version, const WgRequestForm *form,
                                      uint32_t iteration) {
    uint32_t size = version->iterations, before = iteration * form->count + size - 1;
    return form->count == size ? 1 : (before + form->count) / size - before / size;
}

static inline bool wg_run_continues(const WgLoopRun *run, const WgAccess *access, uint32_t warp) {
    return !(access->mask->lanes[warp] & ~run->staying) &&
           access->outer_iterations[warp] == run->outer_iteration;
}

// Takes one warp's part of an access, as the next iteration of the open run or as the first of a new one.
void wg_run_add(WgLoopRun *run, const WgAccess *access, uint32_t warp, uint16_t variable,
                const WgRunListener *listener);
// Ends the run, if one is open.
void wg_run_close(WgLoopRun *run, const WgRunListener *listener);
