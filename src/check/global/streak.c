#include "check/global/streak.h"

enum { MOST_UNTRACED = 1 << 20 };

void wg_streak_free(WgStreak *streak) {
    free(streak->shifts.items);
    free(streak->steps.items);
    free(streak->digest_places.items);
}

bool wg_streak_take(WgStreak *streak, const WgTape *tape, uint64_t cluster) {
    if (!streak->is_steady || streak->tape != tape->number || streak->cluster + 1 != cluster ||
        streak->untraced == MOST_UNTRACED)
        return false;
    for (uint32_t i = 1; i < tape->shift_count; i++)
        if (tape->shifts[i] != streak->shifts.items[i] + streak->steps.items[i])
            return false;
    for (uint32_t i = 1; i < tape->shift_count; i++)
        streak->shifts.items[i] = tape->shifts[i];
    streak->cluster++;
    streak->untraced++;
    return true;
}

void wg_streak_end(WgStreak *streak, WgClaims *claims) {
    if (streak->untraced)
        wg_claims_go_on(claims, streak->cluster - streak->untraced, streak->untraced);
    streak->untraced = 0;
    streak->is_steady = false;
}

// Whether all accesses to an allocation that is written take one step. What overlaps in one block then does
// in all.
static bool keeps_distances(const WgTape *tape, const uint64_t *steps) {
    enum { MOST_WRITTEN = 16 };
    const struct WgTapedEvent *writes[MOST_WRITTEN], *end = tape->events + tape->event_count;
    size_t count = 0;
    for (unsigned round = 0; round < 2; round++) {
        for (const struct WgTapedEvent *event = tape->events; event < end; event++) {
            if (!event->access || event->access->space != WG_GLOBAL ||
                (event->access->kind == WG_READ) != round)
                continue;
            size_t i = 0;
            while (i < count && writes[i]->access->region->start != event->access->region->start)
                i++;
            if (i < count ? steps[writes[i]->shift] != steps[event->shift] : !round && count == MOST_WRITTEN)
                return false;
            if (i == count && !round)
                writes[count++] = event;
        }
    }
    return true;
}

void wg_streak_follow(WgStreak *streak, const WgTape *tape, uint64_t cluster, bool went_on) {
    bool follows = streak->tape == tape->number && streak->cluster + 1 == cluster;
    bool has_room =
        WG_RESERVE(&streak->shifts, tape->shift_count) && WG_RESERVE(&streak->steps, tape->shift_count);
    for (uint32_t i = 0; has_room && i < tape->shift_count; i++) {
        streak->steps.items[i] = follows ? tape->shifts[i] - streak->shifts.items[i] : 0;
        streak->shifts.items[i] = tape->shifts[i];
    }
    streak->tape = has_room ? tape->number : 0;
    streak->cluster = cluster;
    streak->is_steady = has_room && follows && went_on && keeps_distances(tape, streak->steps.items);
}

bool wg_place_digests(WgStreak *streak, const WgTrace *trace) {
    uint32_t *places = calloc(trace->count, sizeof *places);
    bool is_fixed = places;
    streak->digest_count = 0;
    for (size_t i = 0; is_fixed && i < trace->count; i++) {
        const WgSeries *series = &trace->series[i];
        places[i] = streak->digest_count;
        streak->digest_count += wg_series_has_digest(series);
        is_fixed = !series->site || series->site->race.kind == WG_READ ||
                   (wg_series_has_digest(series) && !series->layout->collides);
    }
    for (size_t i = 0; is_fixed && i < streak->digest_places.count; i++)
        streak->digest_places.items[i] = places[streak->digest_places.items[i]];
    free(places);
    return is_fixed;
}
