#include "host/cuda/allocation.h"

#include "host/cuda/queue/races.h"
#include "host/cuda/queue/watch.h"

typedef struct Deferred {
    WgMemoryKind kind;
    void *pointer;
} Deferred;

static WG_VEC(Deferred) deferred;
static size_t pins;
static WG_VEC(uint64_t) pool_bytes; // by the pool's number

bool wg_find_allocation(const void *pointer, WgAllocation *allocation) {
    return wg_memory_find(wg_the_memory(), (uint64_t)pointer, allocation) &&
           wg_region_holds(&allocation->region, (uint64_t)pointer, 1);
}

uint64_t *wg_pool_bytes(unsigned pool) {
    while (pool_bytes.count <= pool)
        wg_need_memory(WG_PUSH(&pool_bytes, 0));
    return &pool_bytes.items[pool];
}

cudaError_t wg_allocate(void **pointer, WgMemoryKind kind, size_t size, unsigned flags) {
    if (!pointer)
        return cudaErrorInvalidValue;
    *pointer = size ? wg_memory_allocate(wg_the_memory(), kind, size, flags) : NULL;
    if (*pointer && kind != WG_MEMORY_DEVICE)
        wg_watch_expect((WgByteRun){(uint64_t)*pointer, (uint64_t)*pointer + size});
    return size && !*pointer ? wg_because(cudaErrorMemoryAllocation, "it asks for %zu bytes", size)
                             : cudaSuccess;
}

static cudaError_t explain_bad_free(const void *pointer) {
    WgAllocation allocation;
    bool starts = wg_memory_find(wg_the_memory(), (uint64_t)pointer, &allocation) &&
                  allocation.region.start == (uint64_t)pointer;
    return wg_because(cudaErrorInvalidValue, "%s",
                      !starts                   ? "no allocation starts at that address"
                      : allocation.region.freed ? "the memory was freed already"
                                                : "the memory is of another kind");
}

static void release_now(WgMemoryKind kind, void *pointer) {
    wg_races_forget((uint64_t)pointer);
    wg_memory_release(wg_the_memory(), kind, (uint64_t)pointer);
}

static void release_when_unused(WgMemoryKind kind, void *pointer) {
    if (pins)
        wg_need_memory(WG_PUSH(&deferred, (Deferred){kind, pointer}));
    else
        release_now(kind, pointer);
}

void wg_allocations_pin(void) {
    pins++;
}

void wg_allocations_unpin(void) {
    if (--pins)
        return;
    for (size_t i = 0; i < deferred.count; i++)
        release_now(deferred.items[i].kind, deferred.items[i].pointer);
    deferred.count = 0;
}

static cudaError_t find_releasable(const void *pointer, bool pinned, WgAllocation *allocation) {
    if (!wg_find_allocation(pointer, allocation) || allocation->region.start != (uint64_t)pointer ||
        (pinned ? allocation->kind != WG_MEMORY_PINNED
                : allocation->kind != WG_MEMORY_DEVICE && allocation->kind != WG_MEMORY_MANAGED))
        return explain_bad_free(pointer);
    for (size_t i = 0; i < deferred.count; i++)
        if (deferred.items[i].pointer == pointer)
            return wg_because(cudaErrorInvalidValue, "the memory was freed already");
    return cudaSuccess;
}

cudaError_t wg_check_release(const void *pointer) {
    WgAllocation allocation;
    return find_releasable(pointer, false, &allocation);
}

cudaError_t wg_release(void *pointer) {
    WgAllocation allocation;
    if (!pointer || wg_graph_memory_set_live(pointer, false))
        return cudaSuccess;
    cudaError_t code = find_releasable(pointer, false, &allocation);
    if (code)
        return code;
    release_when_unused(allocation.kind, pointer);
    if (allocation.kind == WG_MEMORY_DEVICE && allocation.flags)
        *wg_pool_bytes(allocation.flags) -= allocation.region.size;
    return cudaSuccess;
}

cudaError_t wg_release_pinned(void *pointer) {
    WgAllocation allocation;
    cudaError_t code = pointer ? find_releasable(pointer, true, &allocation) : cudaSuccess;
    if (pointer && !code)
        release_when_unused(WG_MEMORY_PINNED, pointer);
    return code;
}

cudaError_t wg_unregister(void *pointer) {
    WgAllocation allocation;
    if (!wg_find_allocation(pointer, &allocation) || allocation.kind != WG_MEMORY_REGISTERED ||
        allocation.region.start != (uint64_t)pointer)
        return cudaErrorHostMemoryNotRegistered;
    release_now(WG_MEMORY_REGISTERED, pointer);
    return cudaSuccess;
}

// ---- The memory of graphs ----

typedef struct Owned {
    void *memory;
    unsigned holders;
    bool live;
} Owned;

static WG_VEC(Owned) owned;

static Owned *find(const void *memory) {
    for (size_t i = 0; i < owned.count; i++)
        if (owned.items[i].memory == memory)
            return &owned.items[i];
    return NULL;
}

static void release_if_unused(Owned *entry) {
    if (entry->holders || entry->live)
        return;
    release_when_unused(WG_MEMORY_DEVICE, entry->memory);
    *entry = owned.items[--owned.count];
}

cudaError_t wg_graph_memory_create(void **memory, size_t size) {
    cudaError_t code = size ? wg_allocate(memory, WG_MEMORY_DEVICE, size, 0) : cudaErrorInvalidValue;
    wg_need_memory(code || WG_PUSH(&owned, (Owned){.memory = *memory, .holders = 1}));
    return code;
}

void wg_graph_memory_hold(void *memory) {
    Owned *entry = find(memory);
    if (entry)
        entry->holders++;
}

void wg_graph_memory_drop(void *memory) {
    Owned *entry = find(memory);
    if (!entry)
        return;
    entry->holders--;
    release_if_unused(entry);
}

bool wg_graph_memory_set_live(void *memory, bool live) {
    Owned *entry = find(memory);
    if (!entry)
        return false;
    entry->live = live;
    release_if_unused(entry);
    return true;
}

void wg_graph_memory_renew(void *memory) {
    WgAllocation allocation;
    if (wg_graph_memory_set_live(memory, true) && wg_find_allocation(memory, &allocation))
        wg_memory_mark(wg_the_memory(), allocation.region.start, allocation.region.size, false);
}

bool wg_is_graph_memory(const void *memory) {
    return find(memory);
}
