// Order through memory, within one cluster: a release reaches whoever reads the store that carried it, or an
// atomic after it, if the scope of each includes the other's thread.
#pragma once

#include "check/race/order.h"

// A flag's address is a global one, or this.
static inline uint64_t wg_shared_flag(uint32_t block, uint32_t address) {
    return UINT64_C(1) << 63 | (uint64_t)block << 32 | address;
}

// One thread's strong access.
typedef struct WgFlagAccess {
    uint64_t address;
    uint32_t thread;
    WgMemoryOrder order;
    uint32_t levels; // those below this one are within its scope
} WgFlagAccess;

static inline uint32_t wg_levels_within(const WgOrdering *ordering, WgScope scope) {
    return ordering->levels[scope] + 1;
}

// NULL for a location that has carried no release.
WgFlag *wg_flag_find(const WgOrdering *ordering, uint64_t address);
void wg_flag_read(WgOrdering *ordering, WgFlagAccess read);
void wg_flag_write(WgOrdering *ordering, WgFlagAccess write, bool atomic);
// A weak store carries nothing.
void wg_flag_overwrite(WgOrdering *ordering, uint64_t address);
