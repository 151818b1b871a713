// The common atomics on 32 bits. memory/atomic.c is their reference version.
#pragma once

#include "sim/machine/op.h"

typedef enum WgWordUpdate {
    WG_NO_WORD_UPDATE,
    WG_WORD_ADD,
    WG_WORD_ADD_FLOAT,
    WG_WORD_MIN,
    WG_WORD_MAX,
    WG_WORD_MIN_SIGNED,
    WG_WORD_MAX_SIGNED,
    WG_WORD_AND,
    WG_WORD_OR,
    WG_WORD_XOR,
    WG_WORD_EXCHANGE,
} WgWordUpdate;

WgWordUpdate wg_word_update(const WgInstruction *instruction);

// `results` gets each thread's old value, unless it is NULL.
void wg_update_words(WgBlock *block, WgWordUpdate update, const WgSpan *span, WgValue *operand,
                     uint32_t *results);
