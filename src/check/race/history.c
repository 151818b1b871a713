#include "check/race/history.h"

#include <stdlib.h>
#include <string.h>

enum { SPARE_VISITS = 4 };

bool wg_history_reset(WgHistory *history, size_t word_count, uint32_t agent_count) {
    size_t groups = agent_count / WG_WARP_SIZE;
    if (!WG_RESERVE(&history->words, word_count + 1) || !WG_RESERVE(&history->marks, groups) ||
        !WG_RESERVE(&history->trails, 1) || !WG_RESERVE(&history->visits, 1))
        return false;
    if (++history->generation == 0 || word_count > history->words.count) {
        history->words.count = WG_MAX(history->words.count, word_count);
        memset(history->words.items, 0, history->words.count * sizeof(WgWord));
        history->generation = 1;
    }
    if (groups > history->marks.count) {
        history->marks.count = groups;
        memset(history->marks.items, 0, groups * sizeof(WgAgentMarks));
    }
    history->trails.count = history->visits.count = 1;
    history->free_visits = 0;
    return true;
}

void wg_history_free(WgHistory *history) {
    free(history->words.items);
    free(history->trails.items);
    free(history->visits.items);
    free(history->marks.items);
}

// Gives the lanes of a visit that later ones have not made needless.
static uint32_t needed_lanes(WgAgentMarks *marks, const WgVisit *visit, bool one_value) {
    uint32_t latest = visit->lanes & ~marks->seen, other = 0;
    if (!one_value) {
        WG_EACH_BIT (lane, visit->lanes & marks->seen & ~marks->seen_other)
            other |= (uint32_t)(marks->values[lane] != visit->value) << lane;
        WG_EACH_BIT (lane, latest)
            marks->values[lane] = visit->value;
    }
    marks->seen |= latest;
    marks->seen_other |= other;
    return latest | other;
}

// Leaves room for as many new visits as remain, so that each pays for a constant share of the pruning.
static void prune(WgHistory *history, WgTrail *trail) {
    WgVisit *visits = history->visits.items;
    uint32_t kept = 0;
    for (uint32_t *link = &trail->visits; *link;) {
        uint32_t index = *link;
        WgVisit *visit = &visits[index];
        visit->lanes = needed_lanes(&history->marks.items[visit->group], visit, trail->one_value);
        if (visit->lanes) {
            kept++;
            link = &visit->next;
        } else {
            *link = visit->next;
            visit->next = history->free_visits;
            history->free_visits = index;
        }
    }
    for (uint32_t index = trail->visits; index; index = visits[index].next) {
        WgAgentMarks *marks = &history->marks.items[visits[index].group];
        marks->seen = marks->seen_other = 0;
    }
    trail->room = kept + SPARE_VISITS;
}

// 0 when memory runs out.
static uint32_t new_visit(WgHistory *history) {
    uint32_t index = history->free_visits;
    if (index)
        history->free_visits = history->visits.items[index].next;
    else if (WG_RESERVE(&history->visits, history->visits.count + 1))
        index = (uint32_t)history->visits.count++;
    history->failed |= !index;
    return index;
}

// Makes the newest visit stand for this one too, where it can.
static bool merge(WgVisit *newest, const WgVisit *visit) {
    if (newest->group != visit->group || newest->value != visit->value)
        return false;
    if (newest->time == visit->time && newest->issuer == visit->issuer) {
        newest->lanes |= visit->lanes;
        return true;
    }
    if (newest->lanes != visit->lanes)
        return false;
    newest->time = visit->time;
    newest->issuer = visit->issuer;
    return true;
}

static WgTrail *find_trail(WgHistory *history, uint32_t *list, const WgTrail *like) {
    for (uint32_t index = *list; index;) {
        WgTrail *trail = &history->trails.items[index];
        if (trail->site == like->site && trail->bytes == like->bytes && trail->block == like->block)
            return trail;
        index = trail->next;
    }
    if (!WG_PUSH(&history->trails,
                 (WgTrail){like->site, NULL, *list, 0, SPARE_VISITS, like->bytes, like->block, true, true})) {
        history->failed = true;
        return NULL;
    }
    *list = (uint32_t)history->trails.count - 1;
    return &history->trails.items[*list];
}

void wg_history_add(WgHistory *history, WgWord *word, const WgTrail *like, const WgVisit *visit) {
    WgTrail *trail = find_trail(history, like->site->kind == WG_READ ? &word->reads : &word->writes, like);
    if (!trail)
        return;
    if (trail->visits) {
        WgVisit *newest = &history->visits.items[trail->visits];
        if (merge(newest, visit))
            return;
        trail->one_value &= newest->value == visit->value;
        trail->one_group &= newest->group == visit->group;
    }
    if (trail->room-- == 0)
        prune(history, trail);
    uint32_t index = new_visit(history);
    if (!index)
        return;
    history->visits.items[index] = *visit;
    history->visits.items[index].next = trail->visits;
    trail->visits = index;
}
