// Makes the layout of an access; trace.h says what that is.
#pragma once

#include "check/global/trace.h"

// The most words that a layout of that access can take.
size_t wg_layout_room(const WgAccess *access, uint32_t value_words);
// Its values are left for the caller to fill in.
void wg_layout_make(const WgTraceLoops *loops, WgLaneLayout *layout, const WgAccess *access,
                    uint32_t value_words);
// Makes it a pattern: adds its runs and patches, and finds out whether threads collide.
void wg_layout_find_runs(WgLaneLayout *layout, uint32_t cell_shift);

// Gives by thread word `word` of what the access stores, perhaps in `room`.
const uint32_t *wg_stored_words(const WgAccess *access, uint32_t word, uint32_t room[WG_MAX_THREADS]);
void wg_layout_keep_values(const WgTraceLoops *loops, WgLaneLayout *layout, const WgAccess *access);
bool wg_stores_one_value(const WgAccess *access);

static inline uint32_t wg_words_of(uint32_t bytes) {
    return (bytes + 3) / 4;
}
