#include "check/cost/load_groups.h"

_Static_assert(WG_GROUP_STEP % WG_LINE_BYTES == 0, "a load costs the same wherever its group takes it");

typedef struct SharedShare {
    uint64_t *tally;
    uint64_t weight;
} SharedShare;

typedef struct HeardLoad {
    WgCounter *counter;
    uint32_t index;
} HeardLoad;

typedef struct WgGroupTally {
    uint64_t age; // of the memo, for which `shared` holds
    uint64_t count;
    uint32_t shared_count, heard_count, price_count;
    bool is_listed;
    SharedShare *shared;
    HeardLoad *heard;     // loads from global memory whose counters must hear of each event
    WgTallyPrice *prices; // of all those from global memory
    struct WgGroupTally *next;
} GroupTally;

static void settle(GroupTally *tally) {
    for (const WgTallyPrice *price = tally->prices; price < tally->prices + tally->price_count; price++)
        wg_add_sector_cost(price->site, price->cost, price->requests, price->weight * tally->count);
    tally->count = 0;
}

void wg_settle_load_groups(WgCostCheck *cost) {
    for (; cost->group_tallies; cost->group_tallies = cost->group_tallies->next)
        settle(cost->group_tallies);
    wg_arena_free(&cost->group_arena);
}

static GroupTally *open_tally(WgCostCheck *cost, const WgLoadGroup *group) {
    WgArena *arena = &cost->group_arena;
    uint32_t global_count = 0;
    for (uint32_t i = 0; i < group->count; i++)
        global_count += group->loads[i].shift != NULL;
    GroupTally *tally = wg_arena_alloc(arena, 1, sizeof *tally);
    if (!tally ||
        !(tally->shared = wg_arena_alloc(arena, group->count - global_count, sizeof *tally->shared)) ||
        !(tally->heard = wg_arena_alloc(arena, global_count, sizeof *tally->heard)) ||
        !(tally->prices = wg_arena_alloc(arena, global_count, sizeof *tally->prices)))
        return NULL;
    tally->next = cost->group_tallies;
    return cost->group_tallies = tally;
}

static bool list_shared(const WgCostCheck *cost, GroupTally *tally, const WgAccessNote *note) {
    if (note->settled & cost->check.bit || !(cost->check.events.hears & WG_HEAR_SHARED))
        return true;
    tally->shared[tally->shared_count++] = (SharedShare){note->tally, note->weight};
    return note->tally && note->age == cost->memo.age;
}

static bool list_global(const WgCostCheck *cost, GroupTally *tally, const WgAccess *load, uint32_t index) {
    if (!wg_takes_sectors(load->instruction, false, WG_SYNCHRONOUS))
        return true;
    const WgEventTally *own = wg_find_tally(&cost->tallies, load);
    if (!own)
        return false;
    tally->prices[tally->price_count++] = cost->tallies.prices[own - cost->tallies.tallies];
    if (own->counter)
        tally->heard[tally->heard_count++] = (HeardLoad){own->counter, index};
    return true;
}

// Gives whether all its loads have tallies.
static __attribute__((noinline)) bool list_loads(WgCostCheck *cost, GroupTally *tally,
                                                 const WgLoadGroup *group) {
    settle(tally);
    tally->shared_count = tally->heard_count = tally->price_count = 0;
    tally->age = cost->memo.age;
    tally->is_listed = true;
    for (uint32_t i = 0; tally->is_listed && i < group->count; i++) {
        const WgAccess *load = group->loads[i].first;
        tally->is_listed =
            load->slot ? list_shared(cost, tally, wg_note_of(load)) : list_global(cost, tally, load, i);
    }
    return tally->is_listed;
}

bool wg_count_load_group(WgCheck *check, const WgLoadGroup *group) {
    WgCostCheck *cost = (WgCostCheck *)check;
    WgGroupNote *note = wg_group_note(group);
    if (cost->branches.hears_all || (!note->tally && !(note->tally = open_tally(cost, group))))
        return false;
    GroupTally *tally = note->tally;
    if ((!tally->is_listed || tally->age != cost->memo.age) && !list_loads(cost, tally, group))
        return false;
    tally->count++;
    for (const SharedShare *load = tally->shared; load < tally->shared + tally->shared_count; load++)
        *load->tally += load->weight;
    for (const HeardLoad *load = tally->heard; load < tally->heard + tally->heard_count; load++) {
        WgAccess room;
        wg_hear_tallied(cost, load->counter, wg_grouped_load(group, load->index, &room));
    }
    return true;
}
