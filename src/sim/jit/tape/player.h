// Runs blocks from their tapes.
#pragma once

#include "sim/jit/tape/tape.h"

// One for each worker.
typedef struct WgPlayer {
    uint8_t *workspace;
    WgValue *values; // the kernel's frame, with its lanes in their homes, and then the stagings
    uint32_t staging_slots;
    uint8_t *stagings[WG_PASS_STAGINGS];
} WgPlayer; // starts as {0}

// From a block that has run. False when memory runs out.
bool wg_player_open(WgPlayer *player, const WgBlock *block);
void wg_player_free(WgPlayer *player);

// As a specialiser's `run_block`. False, with nothing done that could be seen, if the tape does not serve.
bool wg_play(const WgPlayer *player, WgBlockTape *tape, WgBlock *block, WgClusterStart *start);
