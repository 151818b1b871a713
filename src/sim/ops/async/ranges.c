// Sets of chunks.
#include "sim/ops/async/ranges.h"

enum { WORD_BYTES = 64 * WG_CHUNK_BYTES };

void wg_chunks_begin(WgChunks *chunks, uint32_t start, uint32_t end) {
    chunks->first_word = start / WORD_BYTES;
    chunks->end_word = (end + WORD_BYTES - 1) / WORD_BYTES;
    memset(chunks->words + chunks->first_word, 0,
           (chunks->end_word - chunks->first_word) * sizeof *chunks->words);
}

bool wg_chunks_take(WgChunks *chunks, uint32_t *address, uint32_t *bytes) {
    while (chunks->first_word < chunks->end_word && !chunks->words[chunks->first_word])
        chunks->first_word++;
    if (chunks->first_word == chunks->end_word)
        return false;
    unsigned bit = __builtin_ctzll(chunks->words[chunks->first_word]);
    *address = chunks->first_word * WORD_BYTES + bit * WG_CHUNK_BYTES;
    *bytes = 0;
    for (uint32_t word = chunks->first_word; word < chunks->end_word; word++, bit = 0) {
        uint64_t gaps = ~(chunks->words[word] >> bit);
        unsigned length = gaps ? __builtin_ctzll(gaps) : 64;
        chunks->words[word] &= ~wg_low_bits(bit + length);
        *bytes += length * WG_CHUNK_BYTES;
        if (bit + length < 64)
            break;
    }
    return true;
}
