#include "check/race/loops.h"

#include "check/naming.h"

// Rounds after which nobody learns more of anybody. Where the lanes that meet differ from one meeting to the
// next, news may take a round for each lane to cross the warp.
enum { STEADY_ROUNDS = 4, STEADY_ROUNDS_OF_A_CHAIN = STEADY_ROUNDS + WG_WARP_SIZE };
enum { MAX_TRIED_PERIODS = 64 };

static bool can_repeat(const WgRaceStep *step, bool flags) {
    if (step->type == WG_STEP_SYNC)
        return step->sync->kind == WG_SYNC_WARP || step->sync->kind == WG_SYNC_FENCE;
    return step->type == WG_STEP_ACCESS && step->access->pattern && !step->access->async &&
           (step->access->order == WG_WEAK || !flags);
}

// Copies that unrolling made are one site, so a round is one of the source's loop.
static bool are_copies(const WgInstruction *a, const WgInstruction *b) {
    return a == b || (a && b && wg_identity(a) == wg_identity(b) && a->opcode == b->opcode &&
                      a->order == b->order && a->scope == b->scope);
}

static bool are_alike(const WgRaceStep *a, const WgRaceStep *b) {
    if (a->type != b->type || a->call != b->call)
        return false;
    if (a->type == WG_STEP_SYNC)
        return a->sync->kind == b->sync->kind && are_copies(a->sync->instruction, b->sync->instruction) &&
               a->sync->block == b->sync->block && a->sync->mask && b->sync->mask &&
               wg_mask_equal(a->sync->mask, b->sync->mask);
    const WgAccess *x = a->access, *y = b->access;
    return x->pattern == y->pattern && x->base == y->base && x->block == y->block && x->target == y->target &&
           are_copies(x->instruction, y->instruction);
}

// For the round at the end of the log; 0 if it cannot be left out.
static size_t steady_rounds(const WgLog *log, size_t period, bool flags) {
    uint32_t meeting[WG_MAX_WARPS] = {0};
    bool is_chain = false;
    for (size_t i = log->entries.count - period; i < log->entries.count; i++) {
        const WgRaceStep *step = log->entries.items[i].step;
        if (!can_repeat(step, flags))
            return 0;
        if (step->type != WG_STEP_SYNC || step->sync->kind != WG_SYNC_WARP)
            continue;
        WG_EACH_BIT (warp, step->sync->mask->warps) {
            is_chain |= meeting[warp] && meeting[warp] != step->sync->mask->lanes[warp];
            meeting[warp] = step->sync->mask->lanes[warp];
        }
    }
    return is_chain ? STEADY_ROUNDS_OF_A_CHAIN : STEADY_ROUNDS;
}

static bool ends_in_rounds(const WgLog *log, size_t period, size_t rounds) {
    const WgLogEntry *entries = log->entries.items;
    size_t count = log->entries.count;
    if (!rounds || period * rounds > count)
        return false;
    for (size_t i = count - 1; i >= count - period * (rounds - 1); i--)
        if (!are_alike(entries[i].step, entries[i - period].step))
            return false;
    return true;
}

bool wg_race_loop_find(WgRaceLoop *loop, const WgLog *log, const WgRaceStep *step, bool flags) {
    size_t count = log->entries.count, tried = 0;
    for (size_t period = 1;
         can_repeat(step, flags) && period * STEADY_ROUNDS <= count && tried < MAX_TRIED_PERIODS; period++) {
        if (!are_alike(log->entries.items[count - period].step, step))
            continue;
        tried++;
        if (ends_in_rounds(log, period, 2) &&
            ends_in_rounds(log, period, steady_rounds(log, period, flags))) {
            *loop = (WgRaceLoop){.first = count - period,
                                 .period = period,
                                 .matched = 1 % period,
                                 .next_search = count + WG_FIRST_LOOP_SEARCH,
                                 .pause = WG_FIRST_LOOP_SEARCH};
            return true;
        }
    }
    // A search takes time in proportion to the log, so they become rarer as it grows.
    loop->next_search = count + loop->pause;
    loop->pause += loop->pause / 4;
    return false;
}

bool wg_race_loop_follow(WgRaceLoop *loop, const WgLog *log, const WgRaceStep *step) {
    if (!are_alike(log->entries.items[loop->first + loop->matched].step, step))
        return false;
    if (++loop->matched == loop->period)
        loop->matched = 0;
    return true;
}
