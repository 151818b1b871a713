// The driver's tensor maps are opaque, so each one that the program makes is remembered beside the executor's
// own form of it, and swapped for that wherever the replay finds its bytes.
#pragma once

#include "base/map.h"
#include "isa/tensor/map.h"

typedef struct WgTensorMaps {
    WgMap known;
    WgArena arena;
} WgTensorMaps; // starts as {0}

// `encoded` is what the driver made of the request. False when memory runs out.
bool wg_maps_remember(WgTensorMaps *maps, const void *encoded, const WgTiledRequest *request);
// The same after cuTensorMapReplaceAddress has turned `before` into `after`.
bool wg_maps_remember_moved(WgTensorMaps *maps, const void *before, const void *after, uint64_t address);

// `bytes` start where a map could.
void wg_maps_translate(const WgTensorMaps *maps, uint8_t *bytes, size_t size);
