// What other files need of the runtime's allocations. All of this needs the lock.
#pragma once

#include "host/cuda/runtime.h"

// allocation.c
cudaError_t wg_allocate(void **pointer, WgMemoryKind kind, size_t size, unsigned flags);
// Frees device or managed memory, without waiting.
cudaError_t wg_release(void *pointer);
// The error that this would give.
cudaError_t wg_check_release(const void *pointer);
// A kernel that has started may hold the address of any allocation, so none goes away until no kernel runs.
void wg_release_when_unused(WgMemoryKind kind, void *pointer);
void wg_release_deferred(void);
// False unless `pointer` lies within a live allocation.
bool wg_find_allocation(const void *pointer, WgAllocation *allocation);

// pools.c. The `flags` of device memory are the number of its pool, from 1, or 0.
void wg_pool_return(unsigned pool, size_t size);

// graph/memory.c. What a graph allocates keeps one address in every launch. It really exists from when the
// node is made until no node holds it and the program has freed it.
cudaError_t wg_graph_memory_create(void **memory, size_t size);
// These two ignore other memory.
void wg_graph_memory_hold(void *memory);
void wg_graph_memory_drop(void *memory);
// False for memory that is not a graph's.
bool wg_graph_memory_set_live(void *memory, bool live);
bool wg_is_graph_memory(const void *memory);
