// What the terminal picture and the SVG one have in common: how a word fares, and the legend for it.
#pragma once

#include "banks/phases.h"
#include "base/text.h"

typedef enum WgMark {
    WG_MARK_ALONE,
    WG_MARK_CONFLICT,
    WG_MARK_BROADCAST,
    WG_MARK_BROADCAST_IN_CONFLICT,
    WG_MARK_QUEUE,
    WG_MARK_COUNT,
} WgMark;

typedef struct WgMarkStyle {
    char symbol;
    const char *meaning;
    const char *ansi;
    const char *fill;
} WgMarkStyle;

extern const WgMarkStyle wg_mark_styles[WG_MARK_COUNT];

WgMark wg_word_mark(const WgBankRule *rule, WgBankOp op, const WgPhase *phase, const WgBankWord *word);

// The first of the phases with the most ways. There must be one.
const WgPhase *wg_worst_phase(const WgPhases *phases);

// "lanes 0-15", with ", bytes 4-7" where wide accesses are split.
void wg_phase_text(WgText *text, const WgBankRule *rule, const WgWarpAccess *access, const WgPhase *phase);
