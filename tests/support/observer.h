// For observers in tests.
#pragma once

#include "sim/events.h"

// The `loads` of an observer that has no use for groups.
static inline void hear_each_load(WgObserver *self, const WgLoadGroup *group) {
    for (uint32_t i = 0; i < group->count; i++) {
        WgAccess room;
        const WgAccess *load = wg_grouped_load(group, i, &room);
        if (self->hears >> wg_access_sort(load) & 1)
            self->access(self, load);
    }
}
