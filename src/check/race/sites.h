// The sites of one kernel, made as their instructions first run.
#pragma once

#include "check/race/race.h"

typedef struct WgRaceSites {
    const WgCheckContext *context;
    WgMap by_identity, lines;
    WgArena arena;
} WgRaceSites; // starts as {context}

// The site with that description, less its `line`. NULL when memory runs out.
const WgRaceSite *wg_race_site(WgRaceSites *sites, const WgRaceSite *description);
void wg_race_sites_free(WgRaceSites *sites);
