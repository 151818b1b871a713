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

// Keeps the items of the mask's warps, and gives a pointer that is still indexed by thread.
static const void *keep_by_thread(WgStore *store, const void *items, size_t item_size, const WgMask *mask) {
    WgThreadSpan span = wg_thread_span(mask);
    size_t skipped = span.first * item_size;
    if (store->used < skipped && !wg_store_take(store, skipped - store->used))
        return NULL;
    const uint8_t *copy = keep(store, (const uint8_t *)items + skipped, span.count * item_size);
    return copy ? copy - skipped : NULL;
}

static void read_stored(const WgSharedAccess *access, uint32_t thread, uint8_t *bytes) {
    const uint8_t *saved = access->stored_context;
    memcpy(bytes,
           saved ? saved + (size_t)(thread - wg_thread_span(access->mask).first) * access->bytes
                 : access->memory + (access->base + access->offsets[thread]),
           access->bytes);
}

static const WgSharedAccess *keep_access(const WgSharedAccess *access, WgStore *store,
                                         const WgSharedAccess *like) {
    WgSharedAccess *copy = keep(store, access, sizeof *access);
    if (!copy)
        return NULL;
    copy->mask = like ? like->mask : keep(store, access->mask, sizeof(WgMask));
    copy->offsets =
        like ? like->offsets : keep_by_thread(store, access->offsets, sizeof(uint32_t), access->mask);
    copy->variables = NULL;
    copy->stored = access->stored ? read_stored : NULL;
    copy->stored_context = NULL;
    return copy->mask && copy->offsets ? copy : NULL;
}

static const WgGlobalAccess *keep_global_access(const WgGlobalAccess *access, WgStore *store) {
    WgGlobalAccess *copy = keep(store, access, sizeof *access);
    if (!copy)
        return NULL;
    copy->mask = keep(store, access->mask, sizeof(WgMask));
    copy->addresses = keep_by_thread(store, access->addresses, sizeof(uint64_t), access->mask);
    return copy->mask && copy->addresses ? copy : NULL;
}

static const WgSync *keep_sync(const WgSync *sync, WgStore *store) {
    WgSync *copy = keep(store, sync, sizeof *sync);
    if (!copy || !sync->mask)
        return copy;
    copy->mask = keep(store, sync->mask, sizeof(WgMask));
    return copy->mask ? copy : NULL;
}

bool wg_step_keep(WgRaceStep *step, WgStore *store, const WgSharedAccess *like) {
    switch (step->type) {
    case WG_STEP_ACCESS: return (step->access = keep_access(step->access, store, like));
    case WG_STEP_GLOBAL_ACCESS: return (step->global_access = keep_global_access(step->global_access, store));
    default: return (step->sync = keep_sync(step->sync, store));
    }
}
