// The life of allocations, beneath the calls that make and free them. All of this needs the lock.
#pragma once

#include "host/cuda/runtime.h"

// The `flags` of device memory are the number of its pool, from 1, or 0.
cudaError_t wg_allocate(void **pointer, WgMemoryKind kind, size_t size, unsigned flags);
// Frees device or managed memory, without waiting.
cudaError_t wg_release(void *pointer);
// The error that this would give.
cudaError_t wg_check_release(const void *pointer);
cudaError_t wg_release_pinned(void *pointer);
cudaError_t wg_unregister(void *pointer);
// Work that has started may hold the address of any allocation, so none goes away between these two. They
// nest.
void wg_allocations_pin(void);
void wg_allocations_unpin(void);
// False unless `pointer` lies within a live allocation.
bool wg_find_allocation(const void *pointer, WgAllocation *allocation);
// The bytes that a pool has given out. Freeing subtracts.
uint64_t *wg_pool_bytes(unsigned pool);

// What a graph allocates keeps one address in every launch. It really exists from when the node is made until
// no node holds it and the program has freed it.
cudaError_t wg_graph_memory_create(void **memory, size_t size);
// These two ignore other memory.
void wg_graph_memory_hold(void *memory);
void wg_graph_memory_drop(void *memory);
// For each launch of the node: it is live, and unwritten again.
void wg_graph_memory_renew(void *memory);
// False for memory that is not a graph's.
bool wg_graph_memory_set_live(void *memory, bool live);
bool wg_is_graph_memory(const void *memory);
