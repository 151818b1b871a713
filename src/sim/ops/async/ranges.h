// Gathers the 16-byte chunks that a swizzled access touches, to tell the observer of as few runs as possible.
#pragma once

#include "isa/tensor/swizzle.h"
#include "sim/machine/op.h"

enum { WG_MAX_SHARED_BYTES = 256 * 1024 };

typedef struct WgChunks {
    uint32_t start, count, taken;
    uint64_t words[WG_MAX_SHARED_BYTES / WG_CHUNK_BYTES / 64]; // a bit for each chunk from `start`
} WgChunks;

// Empties the set, for chunks from `start` up to `end`, which lie in a block's shared memory.
void wg_chunks_begin(WgChunks *chunks, uint32_t start, uint32_t end);

static inline void wg_chunks_add(WgChunks *chunks, uint32_t address) {
    uint32_t index = (address - chunks->start) / WG_CHUNK_BYTES;
    chunks->words[index / 64] |= UINT64_C(1) << index % 64;
}

// Gives its runs in turn, the lowest first.
bool wg_chunks_take(WgChunks *chunks, uint32_t *address, uint32_t *bytes);
