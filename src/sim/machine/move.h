// The detail of an op of WG_KIND_MOVE: a load or a store.
#pragma once

#include "sim/machine/memory/span.h"

enum { WG_MOST_ELEMENTS = 8 };

// What one register moves: `bytes` at `offset` from each thread's address.
typedef struct WgElement {
    uint32_t offset;
    uint8_t bytes;
    bool is_signed, wide; // `wide`: the register's lanes are 64 bits
} WgElement;

typedef struct WgMove {
    WgTransfer transfer; // but for its mask, its address and its `stored_context`
    uint32_t address;    // a slot
    uint32_t count;
    uint32_t slots[WG_MOST_ELEMENTS];
    WgElement elements[WG_MOST_ELEMENTS];
} WgMove;

static inline uint64_t wg_extend_element(uint64_t bits, WgElement element) {
    return element.is_signed ? (uint64_t)wg_sign_extend(bits, 8u * element.bytes) : bits;
}

// Whether each register is narrow and moves 4 bytes.
static inline bool wg_moves_words(const WgMove *move) {
    bool words = true;
    for (uint32_t i = 0; i < move->count; i++)
        words &= move->elements[i].bytes == 4 && !move->elements[i].wide;
    return words;
}
