// The symbols and colours of the pictures.
#include "banks/marks.h"

const WgMarkStyle wg_mark_styles[WG_MARK_COUNT] = {
    [WG_MARK_ALONE] = {' ', "alone in its bank", "\033[32m", "#cfe8d5"},
    [WG_MARK_CONFLICT] = {'!', "conflict", "\033[1;31m", "#f6b9a8"},
    [WG_MARK_BROADCAST] = {'*', "broadcast", "\033[36m", "#bcdcf5"},
    [WG_MARK_BROADCAST_IN_CONFLICT] = {'#', "broadcast, in a conflict", "\033[1;35m", "#e3c3ea"},
    [WG_MARK_QUEUE] = {'+', "lanes take turns on one word", "\033[1;33m", "#fbdf9a"},
};

WgMark wg_word_mark(const WgBankRule *rule, WgBankOp op, const WgPhase *phase, const WgBankWord *word) {
    bool conflict = phase->bank_ways[word->index % rule->banks] > 1;
    if (__builtin_popcount(word->lanes) == 1)
        return conflict ? WG_MARK_CONFLICT : WG_MARK_ALONE;
    if (wg_bank_lanes_queue(rule, op))
        return WG_MARK_QUEUE;
    return conflict ? WG_MARK_BROADCAST_IN_CONFLICT : WG_MARK_BROADCAST;
}

const WgPhase *wg_worst_phase(const WgPhases *phases) {
    const WgPhase *phase = phases->items;
    while (phase->ways < phases->cost.ways)
        phase++;
    return phase;
}

void wg_phase_text(WgText *text, const WgBankRule *rule, const WgWarpAccess *access, const WgPhase *phase) {
    wg_text_printf(text, "lanes %u-%u", phase->first_lane, phase->first_lane + phase->lane_count - 1);
    if (rule->splits_wide && access->bytes > 4)
        wg_text_printf(text, ", bytes %u-%u", phase->first_byte, phase->first_byte + 3);
}
