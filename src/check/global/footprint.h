// What one launch did to global memory, for the check of races between operations.
#pragma once

#include "base/byte_set.h"
#include "check/call_site.h"
#include "sim/events.h"

// The bytes that one access of the source touched. In a kernel that has no access narrower than 2 or 4 bytes,
// they are whole cells of that size. An access that touched over 16,384 separate runs may be counted to
// another of its kind that fills its gaps.
typedef struct WgGlobalUse {
    WgCallSite call_site;
    WgAccessKind kind;
    WgMemoryOrder order;
    WgScope scope;
    bool before_wait; // no `griddepcontrol.wait` had come before it
    WgByteSet bytes;  // the program's addresses, sorted; the reader may take the set and leave an empty one
} WgGlobalUse;

typedef struct WgLaunchFootprint {
    WG_VEC(WgGlobalUse) uses;
    bool is_complete; // every block was checked, and all that it did is here
} WgLaunchFootprint;

static inline void wg_launch_footprint_clear(WgLaunchFootprint *footprint) {
    for (size_t i = 0; i < footprint->uses.count; i++)
        wg_byte_set_free(&footprint->uses.items[i].bytes);
    footprint->uses.count = 0;
    footprint->is_complete = false;
}
