// The memory of allocation nodes; see runtime/allocation.h.
#include "host/cuda/allocation.h"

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
    wg_release_when_unused(WG_MEMORY_DEVICE, entry->memory);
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

bool wg_is_graph_memory(const void *memory) {
    return find(memory);
}

// Nothing is kept in reserve.
cudaError_t cudaDeviceGraphMemTrim(int device) {
    return WG_CALL(wg_check_device(device));
}
