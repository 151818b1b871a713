// Passes races on to the sink. Those of volatile accesses wait until it is known whether they are on a flag.
#include "check/race/detector.h"

enum { MAX_LISTED = 1 << 14 };

void wg_race_list_clear(WgRaceList *list) {
    list->races.count = 0;
    if (list->index.count)
        wg_map_free(&list->index);
}

// False when memory runs out.
static bool add_to_list(WgRaceList *list, const WgRace *race) {
    bool one_block = race->earlier.block == race->later.block;
    bool one_warp = race->earlier.thread / WG_WARP_SIZE == race->later.thread / WG_WARP_SIZE;
    uintptr_t key[] = {(uintptr_t)race->earlier.site, (uintptr_t)race->later.site, race->address,
                       race->target << 8 | race->form << 3 | race->same_value << 2 | one_block << 1 |
                           one_warp,
                       race->link.needed << 8 | race->link.weakness};
    return wg_map_get(&list->index, key, sizeof key) ||
           (wg_map_put(&list->index, key, sizeof key, list) && WG_PUSH(&list->races, *race));
}

// ---- Reports ----

// What two stores store decides the form of their race, and its example.
static void confirm(WgDetector *detector, const WgRace *race) {
    detector->found = true;
    detector->listing = detector->listing &&
                        !(race->earlier.site->has_values && race->later.site->has_values) &&
                        detector->listed.races.count < MAX_LISTED && add_to_list(&detector->listed, race);
    detector->sink->race(detector->sink, race);
}

void wg_detector_report(WgDetector *detector, const WgRace *race) {
    // What lies before the first variable is the runtime's own.
    if (race->address < detector->context->kernel.placement->first_offset)
        return;
    detector->equal_stores |= race->same_value;
    if (wg_race_is_volatile(race->form))
        detector->failed |= !add_to_list(&detector->doubtful, race);
    else
        confirm(detector, race);
}

// ---- Volatile accesses ----

typedef struct LineKey {
    uint32_t line, own_line, variable; // library code has lines of its own within the user's
} LineKey;

static LineKey line_key(const WgDetector *detector, const WgRaceSite *site, uint32_t address) {
    const WgPlace *place = site->call_site.instruction->place;
    return (LineKey){site->line, place ? place->line : 0, wg_variable_at(detector->context, address)};
}

void wg_detector_note_volatile(WgDetector *detector, const WgRaceSite *site, uint32_t address) {
    LineKey key = line_key(detector, site, address);
    uintptr_t kinds = (uintptr_t)wg_map_get(&detector->volatile_lines, &key, sizeof key);
    detector->failed |=
        !wg_map_put(&detector->volatile_lines, &key, sizeof key, (void *)(kinds | 1u << site->kind));
}

static bool reads_and_writes(const WgDetector *detector, const WgRaceSite *site, uint32_t address) {
    LineKey key = line_key(detector, site, address);
    return (uintptr_t)wg_map_get(&detector->volatile_lines, &key, sizeof key) ==
           (1u << WG_READ | 1u << WG_WRITE);
}

static bool is_flag(WgDetector *detector, uint32_t target, uint32_t address) {
    const WgFlag *flag = wg_flag_find(&detector->ordering, wg_shared_flag(target, address));
    if (flag && flag->handed_off)
        return true;
    const WgWord *word = wg_history_word(&detector->history, target * detector->block_words + address / 4);
    const WgTrail *trails = detector->history.trails.items;
    uint32_t lists[] = {word->reads, word->writes};
    for (size_t i = 0; i < WG_COUNT(lists); i++)
        for (uint32_t index = lists[i]; index; index = trails[index].next)
            if (trails[index].site->awaited && trails[index].bytes >> address % 4 & 1)
                return true;
    return false;
}

// Threads that take turns at a flag may each update it. If they store one value, they did not take turns.
void wg_detector_settle(WgDetector *detector) {
    for (size_t i = 0; i < detector->doubtful.races.count; i++) {
        WgRace race = detector->doubtful.races.items[i];
        bool surely_lost = race.form == WG_RACE_VOLATILE_UPDATE && race.same_value;
        if (!surely_lost && is_flag(detector, race.target, race.address))
            continue;
        if (race.form == WG_RACE_VOLATILE && !wg_race_in_one_warp(&race) &&
            (reads_and_writes(detector, race.earlier.site, race.address) ||
             reads_and_writes(detector, race.later.site, race.address)))
            race.form = WG_RACE_VOLATILE_WARPS;
        confirm(detector, &race);
    }
    wg_race_list_clear(&detector->doubtful);
}
