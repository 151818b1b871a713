// The simulated GPU's global memory. An address on the device is taken in this process too. Where the host
// could not reach it with a GPU, it can be *hidden*: nothing is mapped there, and the bytes lie elsewhere.
//
// Allocations start zeroed and lie far apart, and a freed one is remembered for a long time, so an overrun or
// a stale pointer never reaches other data. Every function may be called from any thread.
#pragma once

#include "sim/events.h"

typedef enum WgMemoryKind {
    WG_MEMORY_DEVICE,
    WG_MEMORY_MANAGED,
    WG_MEMORY_PINNED,
    WG_MEMORY_REGISTERED, // the program's own, made visible to kernels
    WG_MEMORY_VARIABLE,   // __device__, __constant__ or __managed__
    WG_MEMORY_HEAP,       // from a kernel's malloc
} WgMemoryKind;

typedef struct WgAllocation {
    WgRegion region;
    WgMemoryKind kind;
    unsigned flags;       // the caller's own; on the heap, the alignment
    uint64_t serial;      // from 1 up
    bool is_host_visible; // with a GPU: managed, pinned or registered
} WgAllocation;

typedef struct WgMemory WgMemory;

// `capacity` limits the bytes of WG_MEMORY_DEVICE. NULL when memory runs out.
WgMemory *wg_memory_open(uint64_t capacity);
void wg_memory_close(WgMemory *memory);
// Hides the device memory and the variables that are allocated from now on.
void wg_memory_hide(WgMemory *memory);

// These give the address, or NULL when memory runs out. Allocations are aligned to 512 bytes.
void *wg_memory_allocate(WgMemory *memory, WgMemoryKind kind, uint64_t size, unsigned flags);
// For a kernel's malloc: aligned to at least 16 bytes. NULL also when the heap would exceed `limit`.
void *wg_memory_allocate_heap(WgMemory *memory, uint64_t size, uint64_t alignment, uint64_t limit);
// `name` must outlive the allocation.
void *wg_memory_allocate_variable(WgMemory *memory, const char *name, uint64_t size, bool read_only,
                                  bool managed);
// False when the range overlaps an allocation, or memory runs out.
bool wg_memory_register(WgMemory *memory, void *bytes, uint64_t size, unsigned flags);
// False unless a live allocation of this kind starts at `address`.
bool wg_memory_release(WgMemory *memory, WgMemoryKind kind, uint64_t address);
// Releases everything but the variables.
void wg_memory_reset(WgMemory *memory);

// The allocation, live or freed, that holds `address` or whose margins do.
bool wg_memory_find(WgMemory *memory, uint64_t address, WgAllocation *allocation);
// Where the byte at `address` lies in this process. An address outside all allocations stays as it is.
void *wg_memory_bytes(WgMemory *memory, uint64_t address);
// Bytes in live allocations of this kind.
uint64_t wg_memory_used(WgMemory *memory, WgMemoryKind kind);
// A hash of the live allocations that have changed since the last call.
uint64_t wg_memory_digest(WgMemory *memory);

// While this is on, fresh memory of the device and of the heap is unwritten (sim/written.h). Turning it off
// makes all memory count as written.
void wg_memory_track_writes(WgMemory *memory, bool tracks);
// Whatever writes memory, other than a kernel, says so here. These take the program's addresses; a range that
// is not tracked counts as written, and stays so.
void wg_memory_mark(WgMemory *memory, uint64_t address, uint64_t bytes, bool written);
// For a plain copy, which passes the state of each byte on. Either side may be the host's.
void wg_memory_copy_marks(WgMemory *memory, uint64_t to, uint64_t from, uint64_t bytes);
// How many bytes from `address` are written before the first that is not; `bytes` if all are.
uint64_t wg_memory_written_length(WgMemory *memory, uint64_t address, uint64_t bytes);

static inline bool wg_region_holds(const WgRegion *region, uint64_t address, uint64_t size) {
    uint64_t offset = address - region->start;
    return !region->freed && offset < region->size && size <= region->size - offset;
}
