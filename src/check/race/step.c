#include "check/race/step.h"

#include <stdlib.h>
#include <string.h>

void *wg_store_take(WgStore *store, size_t size) {
    if (!store->bytes)
        store->bytes = malloc(store->capacity);
    size = (size + 15) & ~(size_t)15;
    if (!store->bytes || size > store->capacity - store->used)
        return NULL;
    store->used += size;
    return store->bytes + store->used - size;
}

void wg_store_free(WgStore *store) {
    free(store->bytes);
}

static void *keep(WgStore *store, const void *bytes, size_t size) {
    void *copy = wg_store_take(store, size);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

// The pointer itself stays inside the store.
const uint8_t *wg_store_slice(WgStore *store, const void *bytes, size_t skipped, size_t size) {
    if (store->used < skipped && !wg_store_take(store, skipped - store->used))
        return NULL;
    const uint8_t *copy = keep(store, (const uint8_t *)bytes + skipped, size);
    return copy ? copy - skipped : NULL;
}

static const void *keep_by_thread(WgStore *store, const void *items, size_t item_size, const WgMask *mask) {
    WgThreadSpan span = wg_thread_span(mask);
    return wg_store_slice(store, items, span.first * item_size, span.count * item_size);
}

static void read_stored(const WgAccess *access, uint32_t thread, uint8_t *bytes) {
    const uint8_t *saved = access->stored_context;
    memcpy(bytes,
           saved ? saved + (size_t)(thread - wg_thread_span(access->mask).first) * access->bytes
                 : access->memory + (access->base + access->offsets[thread]),
           access->bytes);
}

static const WgAccess *keep_access(const WgAccess *access, WgStore *store, const WgAccess *like) {
    WgAccess *copy = keep(store, access, sizeof *access);
    if (!copy)
        return NULL;
    copy->mask = keep(store, access->mask, sizeof(WgMask));
    copy->offsets =
        like ? like->offsets : keep_by_thread(store, access->offsets, sizeof(uint32_t), access->mask);
    copy->base = like ? like->base : access->base;
    copy->lane_offsets = like ? like->lane_offsets : access->lane_offsets; // it goes with the offsets
    copy->variables = NULL;
    copy->stored = access->stored ? read_stored : NULL;
    copy->stored_context = NULL;
    return copy->mask && copy->offsets ? copy : NULL;
}

static const WgAccess *keep_range_access(const WgAccess *access, WgStore *store) {
    WgAccess *copy = keep(store, access, sizeof *access);
    if (!copy)
        return NULL;
    if (access->chunks &&
        !(copy->chunks = keep(store, access->chunks, wg_chunk_words(access) * sizeof *access->chunks)))
        return NULL;
    copy->mask = keep(store, access->mask, sizeof(WgMask));
    return copy->mask ? copy : NULL;
}

static const WgAccess *keep_global_access(const WgAccess *access, WgStore *store) {
    WgAccess *copy = (WgAccess *)keep_access(access, store, NULL);
    return copy && (copy->region = keep(store, access->region, sizeof(WgRegion))) ? copy : NULL;
}

static const WgSync *keep_sync(const WgSync *sync, WgStore *store) {
    WgSync *copy = keep(store, sync, sizeof *sync);
    if (!copy || !sync->mask)
        return copy;
    copy->mask = keep(store, sync->mask, sizeof(WgMask));
    return copy->mask ? copy : NULL;
}

bool wg_step_keep(WgRaceStep *step, WgStore *store, const WgAccess *like) {
    switch (step->type) {
    case WG_STEP_ACCESS: return (step->access = keep_access(step->access, store, like));
    case WG_STEP_RANGE_ACCESS: return (step->access = keep_range_access(step->access, store));
    case WG_STEP_GLOBAL_ACCESS: return (step->access = keep_global_access(step->access, store));
    default: return (step->sync = keep_sync(step->sync, store));
    }
}

static bool same_addresses(const uint32_t *a, const uint32_t *b, uint32_t distance, uint32_t lanes) {
    uint32_t differing = 0;
    for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
        differing |= (a[lane] + distance) ^ b[lane];
    if (!differing)
        return true;
    WG_EACH_BIT (lane, lanes)
        if (a[lane] + distance != b[lane])
            return false;
    return true;
}

bool wg_access_covers(const WgAccess *cover, const WgAccess *access) {
    if (access->mask->warps & ~cover->mask->warps)
        return false;
    bool alike =
        cover->lane_offsets && cover->lane_offsets == access->lane_offsets && cover->base == access->base;
    WG_EACH_BIT (warp, access->mask->warps) {
        uint32_t lanes = access->mask->lanes[warp], first = warp * WG_WARP_SIZE;
        if (lanes & ~cover->mask->lanes[warp] ||
            (!alike && !same_addresses(cover->offsets + first, access->offsets + first,
                                       cover->base - access->base, lanes)))
            return false;
    }
    return true;
}
