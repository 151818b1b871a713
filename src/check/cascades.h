// One fault often brings others in its train: an overrun reads unwritten bytes and races with its neighbour's
// accesses, and a read that is not ordered after its write may come first. A check notes here the accesses
// that its finding explains, and the others keep quiet about them.
#pragma once

#include "base/map.h"
#include "check/cells.h"

typedef enum WgExplanation { WG_STRAYED, WG_CAME_TOO_EARLY } WgExplanation;

// Of one cluster.
typedef struct WgCascades {
    WgMap cells; // by instruction and explanation
    WgArena arena;
} WgCascades; // starts as {0}

// False when memory runs out.
bool wg_cascades_add(WgCascades *cascades, const WgCheckContext *context, WgExplanation explanation,
                     const WgInstruction *instruction, uint32_t address, uint32_t bytes);
bool wg_is_cascade(const WgCascades *cascades, WgExplanation explanation, const WgInstruction *instruction,
                   uint32_t address);
void wg_cascades_clear(WgCascades *cascades);
