// The bank rules, lane by lane and word by word.
#include "banks/phases.h"

#include "banks/steps.h"
#include "base/bits.h"

#include <string.h>

static uint32_t aligned_address(const WgWarpAccess *access, unsigned lane) {
    return access->address[lane] & ~(access->bytes - 1);
}

static bool pairs_with(const WgWarpAccess *access, unsigned distance) {
    WG_EACH_BIT (lane, access->active) {
        unsigned partner = lane ^ distance;
        if (access->active >> partner & 1 &&
            aligned_address(access, lane) != aligned_address(access, partner))
            return false;
    }
    return true;
}

static bool is_paired(const WgBankRule *rule, const WgWarpAccess *access) {
    return rule->pairs_loads && access->op == WG_BANK_LOAD && access->bytes > 4 &&
           (pairs_with(access, 1) || pairs_with(access, 2));
}

uint32_t wg_bank_phase_lanes(const WgArch *arch, const WgWarpAccess *access) {
    return arch->rule->phase_lanes[wg_bank_size_class(access->bytes)] *
           (is_paired(arch->rule, access) ? 2 : 1);
}

static void touch_word(WgPhase *phase, uint32_t index, unsigned lane, bool continued) {
    uint32_t at = 0;
    while (at < phase->word_count && phase->words[at].index < index)
        at++;
    if (at == phase->word_count || phase->words[at].index != index) {
        memmove(&phase->words[at + 1], &phase->words[at], (phase->word_count++ - at) * sizeof *phase->words);
        phase->words[at] = (WgBankWord){.index = index, .continued = continued};
    }
    phase->words[at].lanes |= 1u << lane;
}

static unsigned count_addresses(const WgWarpAccess *access, uint32_t lanes) {
    unsigned count = 0;
    WG_EACH_BIT (lane, lanes) {
        bool repeated = false;
        WG_EACH_BIT (earlier, lanes & wg_lane_range(0, lane))
            repeated |= aligned_address(access, earlier) == aligned_address(access, lane);
        count += !repeated;
    }
    return count;
}

// How many turns of its bank the word at `position` adds.
static unsigned count_turns(const WgBankRule *rule, const WgWarpAccess *access, const WgPhase *phase,
                            uint32_t position) {
    const WgBankWord *word = &phase->words[position];
    if (wg_bank_lanes_queue(rule, access->op))
        return __builtin_popcount(word->lanes);
    if (rule->broadcast == WG_BROADCAST_ONE_WORD)
        return count_addresses(access, word->lanes);
    uint32_t row_words = rule->row_bytes / rule->bank_bytes;
    for (uint32_t i = 0; i < position; i++) {
        uint32_t other = phase->words[i].index;
        if (other % rule->banks == word->index % rule->banks && other / row_words == word->index / row_words)
            return 0;
    }
    return 1;
}

static void count_ways(const WgBankRule *rule, const WgWarpAccess *access, WgPhase *phase) {
    if (rule->broadcast == WG_BROADCAST_ONE_WORD && access->op == WG_BANK_LOAD) {
        wg_count_read_steps(phase, rule->banks);
        return;
    }
    for (uint32_t i = 0; i < phase->word_count; i++) {
        uint8_t *ways = &phase->bank_ways[phase->words[i].index % rule->banks];
        *ways += count_turns(rule, access, phase, i);
        phase->ways = WG_MAX(phase->ways, *ways);
    }
    phase->ways += rule->extra_ways[wg_bank_size_class(access->bytes)];
    phase->best_ways = phase->ways;
}

static void add_phase(WgPhases *phases, const WgBankRule *rule, const WgWarpAccess *access,
                      uint32_t first_lane, uint32_t lane_count, uint32_t first_byte) {
    uint32_t active = access->active & wg_lane_range(first_lane, lane_count);
    if (!active)
        return;
    WgPhase *phase = &phases->items[phases->count++];
    *phase = (WgPhase){
        .first_lane = first_lane, .lane_count = lane_count, .active = active, .first_byte = first_byte};
    uint32_t bytes = rule->splits_wide ? WG_MIN(access->bytes, 4) : access->bytes;
    WG_EACH_BIT (lane, active)
        for (uint32_t byte = 0; byte < bytes; byte += rule->bank_bytes)
            touch_word(phase, (aligned_address(access, lane) + first_byte + byte) / rule->bank_bytes, lane,
                       byte > 0);
    count_ways(rule, access, phase);

    WgBankCost *cost = &phases->cost;
    cost->wavefronts += access->op == WG_BANK_COMPARE_SWAP ? 2 * phase->ways : phase->ways;
    cost->conflicts += phase->ways - 1;
    cost->ways = WG_MAX(cost->ways, phase->ways);
    cost->best_ways = WG_MAX(cost->best_ways, phase->best_ways);
}

void wg_bank_phases(const WgArch *arch, const WgWarpAccess *access, WgPhases *phases) {
    const WgBankRule *rule = arch->rule;
    phases->count = 0;
    phases->cost = (WgBankCost){0};
    if (!wg_bank_size_is_valid(access->bytes))
        return;
    uint32_t lane_count = wg_bank_phase_lanes(arch, access);
    uint32_t part_bytes = rule->splits_wide ? 4 : access->bytes;
    for (uint32_t byte = 0; byte < access->bytes; byte += part_bytes)
        for (uint32_t lane = 0; lane < WG_WARP_LANES; lane += lane_count)
            add_phase(phases, rule, access, lane, lane_count, byte);
}

WgBankCost wg_bank_cost_plain(const WgArch *arch, const WgWarpAccess *access) {
    WgPhases phases;
    wg_bank_phases(arch, access, &phases);
    return phases.cost;
}
