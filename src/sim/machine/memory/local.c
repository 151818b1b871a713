#include "sim/machine/memory/local.h"

#include "sim/machine/definedness/definedness.h"

// Moves an array with an item for each `unit` bytes of the stacks to a wider stride.
static void *restride(WgBlock *block, const void *old, uint32_t stride, uint32_t unit, size_t item_size) {
    size_t old_row = block->local_stride / unit * item_size, row = stride / unit * item_size;
    uint8_t *grown = wg_block_allocate(block, block->warp_count * WG_WARP_SIZE, row);
    for (size_t thread = 0; grown && old && thread < block->thread_count; thread++)
        memcpy(grown + thread * row, (const uint8_t *)old + thread * old_row, old_row);
    return grown;
}

bool wg_local_reserve(WgBlock *block, uint32_t bytes) {
    if (bytes <= block->local_stride)
        return true;
    // An odd number of 32 bytes, so that the threads' stacks do not fall into the same sets of the cache.
    uint32_t stride = (uint32_t)wg_align_up(WG_MAX(bytes, 2 * block->local_stride), 32) | 32;
    WgStorage grown = block->local;
    grown.size = grown.capacity = stride * block->warp_count * WG_WARP_SIZE;
    grown.bytes = restride(block, grown.bytes, stride, 1, 1);
    grown.taints = grown.has_taints ? restride(block, grown.taints, stride, 1, sizeof *grown.taints) : NULL;
    grown.provenances = grown.has_provenances
                            ? restride(block, grown.provenances, stride, 4, sizeof *grown.provenances)
                            : NULL;
    if (block->worker->failed)
        return false;
    block->local = grown;
    block->local_stride = stride;
    return true;
}

bool wg_local_start_provenances(WgBlock *block) {
    WgStorage *local = &block->local;
    if (!local->provenances)
        local->provenances = wg_block_allocate(block, local->size / 4, sizeof *local->provenances);
    else if (!local->has_provenances)
        memset(local->provenances, 0, local->size / 4 * sizeof *local->provenances);
    return local->has_provenances = local->provenances != NULL;
}

void wg_local_copy(WgBlock *block, uint32_t thread, uint32_t to, uint32_t from, uint32_t bytes) {
    WgStorage *local = &block->local;
    if (!bytes)
        return;
    to += thread * block->local_stride;
    from += thread * block->local_stride;
    memmove(local->bytes + to, local->bytes + from, bytes);
    if (local->has_taints)
        memmove(local->taints + to, local->taints + from, bytes * sizeof *local->taints);
    if (local->has_provenances)
        memmove(local->provenances + to / 4, local->provenances + from / 4,
                bytes / 4 * sizeof *local->provenances);
}

void wg_local_store(WgBlock *block, uint32_t thread, uint32_t to, const WgValue *value, uint32_t bytes) {
    WgStorage *local = &block->local;
    uint64_t bits = wg_lane(value, thread);
    if (!bytes)
        return;
    WgLocation at = wg_stack_location(block, thread, to);
    memcpy(at.memory, &bits, bytes);
    wg_define(at, bytes);
    wg_store_taint(block, at, bytes, wg_taint(value, thread));
    if (local->has_provenances || (value->provenance && wg_local_start_provenances(block)))
        local->provenances[at.address / 4] = wg_provenance(value, thread);
}

uint64_t wg_local_load(const WgBlock *block, uint32_t thread, uint32_t from, uint32_t bytes) {
    uint64_t bits = 0;
    if (bytes)
        memcpy(&bits, block->local.bytes + thread * block->local_stride + from, bytes);
    return bits;
}

WgProvenance wg_local_provenance_at(const WgBlock *block, uint32_t thread, uint32_t at) {
    return block->local.has_provenances ? block->local.provenances[(thread * block->local_stride + at) / 4]
                                        : WG_NO_PROVENANCE;
}
