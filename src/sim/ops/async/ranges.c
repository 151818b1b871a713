// Sets of chunks.
#include "sim/ops/async/ranges.h"

_Static_assert((int)WG_CHUNK_BYTES == WG_RANGE_CHUNK, "a set of chunks serves as a range's");

void wg_chunks_begin(WgChunks *chunks, uint32_t start, uint32_t end) {
    chunks->start = start;
    chunks->taken = 0;
    chunks->count = (end - start + WG_CHUNK_BYTES - 1) / WG_CHUNK_BYTES;
    memset(chunks->words, 0, (chunks->count + 63) / 64 * sizeof *chunks->words);
}

bool wg_chunks_take(WgChunks *chunks, uint32_t *address, uint32_t *bytes) {
    uint32_t first = wg_find_bit(chunks->words, chunks->taken, chunks->count, true);
    chunks->taken = wg_find_bit(chunks->words, first, chunks->count, false);
    *address = chunks->start + first * WG_CHUNK_BYTES;
    *bytes = (chunks->taken - first) * WG_CHUNK_BYTES;
    return *bytes;
}
