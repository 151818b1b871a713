// Which bytes of one allocation of global memory have been written. Kernels, copies and memsets all keep it,
// from any thread. NULL stands for memory that counts as written for good, and every function accepts it.
//
// There is a bit for each byte, a flag for each chunk whose bytes are all written, and a count of the chunks
// that are not. A bit is touched only in a chunk that is written in parts, and the bits are given back once
// the count is 0. So memory costs nothing while it is untouched, and nothing once it is wholly written.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { WG_WRITTEN_CHUNK = 4096 };

typedef struct WgWritten {
    uint64_t size;
    atomic_uint_fast64_t *bits; // valid in chunks that are not full
    atomic_bool *full;          // by chunk
    atomic_uint_fast64_t open_chunks;
    pthread_mutex_t lock; // held to change a flag, or to clear a bit
    bool gave_back_bits, abandoned;
} WgWritten;

// All of it starts unwritten. NULL when memory runs out.
WgWritten *wg_written_open(uint64_t size);
// From now on all of it counts as written, whatever happens.
void wg_written_abandon(WgWritten *written);
void wg_written_close(WgWritten *written);

static inline bool wg_is_wholly_written(const WgWritten *written) {
    return !written || !atomic_load_explicit(&written->open_chunks, memory_order_acquire);
}

// Ranges are offsets into the allocation, and lie inside it.
void wg_mark_written(WgWritten *written, uint64_t at, uint64_t bytes);
void wg_mark_unwritten(WgWritten *written, uint64_t at, uint64_t bytes);
// How many bytes from `at` are written before the first that is not; `bytes` if all are.
uint64_t wg_written_length(const WgWritten *written, uint64_t at, uint64_t bytes);
// What a plain copy does. The ranges may overlap, as for memmove.
void wg_copy_written(WgWritten *to, uint64_t to_at, const WgWritten *from, uint64_t from_at, uint64_t bytes);
