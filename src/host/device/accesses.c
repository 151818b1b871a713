#include "host/device/accesses.h"

#include <stdlib.h>

static WgAccessSite site_of(const WgGlobalUse *use) {
    return (WgAccessSite){.instruction = use->call_site.instruction,
                          .call = use->call_site.call,
                          .kind = use->kind,
                          .is_strong = use->order != WG_WEAK && use->scope == WG_SCOPE_DEVICE,
                          .before_wait = use->before_wait};
}

// Runs outside all allocations are the launch's own parameters and workspace.
static bool add_use(WgAccesses *accesses, WgGlobalUse *use, WgMemory *memory) {
    WgByteSet *bytes = &use->bytes;
    for (size_t i = 0; i < bytes->count;) {
        WgAllocation allocation;
        if (!wg_memory_find(memory, bytes->items[i].start, &allocation) ||
            !wg_region_holds(&allocation.region, bytes->items[i].start, 1)) {
            i++;
            continue;
        }
        WgByteRun all = {allocation.region.start, allocation.region.start + allocation.region.size};
        if (!WG_PUSH(&accesses->list, (WgOperationAccess){.allocation = all.start, .site = site_of(use)}))
            return false;
        WgByteSet *own = &accesses->list.items[accesses->list.count - 1].bytes;
        if (!i && wg_byte_set_hull(bytes).end <= all.end) {
            *own = *bytes;
            *bytes = (WgByteSet){0};
            return true;
        }
        if (!wg_byte_set_add_part(own, bytes, all))
            return false;
        // Registered ranges may touch, and so share a run.
        for (; i < bytes->count && bytes->items[i].end <= all.end; i++) {
        }
        if (i < bytes->count)
            bytes->items[i].start = WG_MAX(bytes->items[i].start, all.end);
    }
    return true;
}

bool wg_accesses_of_launch(WgAccesses *accesses, WgLaunchFootprint *footprint, WgMemory *memory) {
    accesses->is_partial = !footprint->is_complete;
    for (size_t i = 0; i < footprint->uses.count; i++)
        if (!add_use(accesses, &footprint->uses.items[i], memory))
            return false;
    return true;
}

bool wg_accesses_copy(WgAccesses *copy, const WgAccesses *accesses) {
    copy->is_partial = accesses->is_partial;
    for (size_t i = 0; i < accesses->list.count; i++) {
        const WgOperationAccess *access = &accesses->list.items[i];
        if (!WG_PUSH(&copy->list,
                     (WgOperationAccess){.allocation = access->allocation, .site = access->site}) ||
            !wg_byte_set_unite(&copy->list.items[copy->list.count - 1].bytes, &access->bytes))
            return false;
    }
    return true;
}

void wg_accesses_free(WgAccesses *accesses) {
    for (size_t i = 0; i < accesses->list.count; i++)
        wg_byte_set_free(&accesses->list.items[i].bytes);
    free(accesses->list.items);
    *accesses = (WgAccesses){0};
}
