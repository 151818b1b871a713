// "Did you mean": offer the valid names one by one, then read `best`.
#pragma once

#include <stddef.h>

typedef struct WgNearest {
    const char *wrong; // need not end with a NUL
    size_t length;
    const char *best; // NULL until a name is offered
    size_t distance;
} WgNearest;

void wg_nearest_offer(WgNearest *nearest, const char *name);
