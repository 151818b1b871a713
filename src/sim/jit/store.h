// Where one kernel's machine code is made and kept, for all its launches and workers.
#pragma once

#include "base/map.h"
#include "base/simd.h"
#include "sim/jit/jit.h"
#include "sim/jit/pages.h"
#include "sim/jit/x86/assembler.h"
#include "sim/machine/program.h"

#include <pthread.h>

typedef struct WgCodeStore {
    WgSimdLevel level;
    bool is_eager;        // compile at first sight
    pthread_mutex_t lock; // for the rest, and for the last three functions
    WgArena arena;
    WgCodePages pages;
    WgEncodings *encodings; // made when first needed
    WgMap bit_uses;         // likewise, by routine
} WgCodeStore;

WgJitTotals *wg_running_totals(void);

// It starts as zeros.
void wg_code_store_open(WgCodeStore *store);
void wg_code_store_close(WgCodeStore *store);

// As wg_find_bit_uses gives them.
const bool *wg_bit_uses(WgCodeStore *store, const WgRoutine *routine);
// False when memory runs out.
bool wg_start_code(WgCodeStore *store, WgAssembler *assembler);
// Ends the assembler. Gives where its code now lies, or NULL.
const uint8_t *wg_finish_code(WgCodeStore *store, WgAssembler *assembler);
