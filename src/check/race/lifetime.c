// A block's shared memory exists only from its start until its last thread exits. Its own threads cannot miss
// that, but other blocks and bulk copies can.
#include "check/race/detector.h"

static WgRace race_of(WgRaceForm form, const WgOrdering *ordering, const WgRaceSite *site, uint32_t thread,
                      uint32_t target, uint32_t address) {
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a block has threads
    WgRaceSide side = {site, thread / ordering->stride, thread % ordering->stride};
    uint32_t bytes = site->bytes ? site->bytes : 4;
    return (WgRace){.form = form,
                    .earlier = side,
                    .later = side,
                    .target = target,
                    .address = address & -bytes,
                    .bytes = bytes};
}

// What uses the block's mbarrier needs no check: it must come after the initialisation.
void wg_detector_check_start(WgDetector *detector, const WgProbe *probe, uint32_t address) {
    const WgOrdering *ordering = &detector->ordering;
    if (detector->forgetful)
        return;
    for (uint32_t thread = probe->target * ordering->stride, i = 0; i < ordering->stride; i++, thread++)
        if (probe->common[thread] || wg_observed_time(ordering, probe->thread, thread))
            return;
    WgRace race =
        race_of(WG_RACE_UNSTARTED, ordering, probe->trail.site, probe->thread, probe->target, address);
    wg_detector_report(detector, &race);
}

// The hardware itself keeps a block until its cp.async and wgmma are done.
static bool may_outlast(const WgTrail *trail, uint32_t block) {
    const WgRaceSite *site = trail->site;
    if (site->async)
        return !site->role && (site->async == WG_ASYNC_BULK || site->async == WG_ASYNC_MBARRIER);
    return trail->block != block;
}

static void check_trail(WgDetector *detector, const WgTrail *trail, uint32_t block, uint32_t address,
                        const WgTime *known) {
    WgOrdering *ordering = &detector->ordering;
    const WgVisit *visits = detector->history.visits.items;
    WgTime seen_until = wg_seen_at_location(ordering, trail, block, address, known);
    for (uint32_t index = trail->visits; index && visits[index].time > seen_until;
         index = visits[index].next) {
        const WgVisit *visit = &visits[index];
        WG_EACH_BIT (lane, visit->lanes) {
            uint32_t agent = visit->group * WG_WARP_SIZE + lane;
            if (known[agent] >= visit->time)
                continue;
            WgRace race = race_of(WG_RACE_DEPARTED, ordering, trail->site,
                                  wg_visitor(ordering, trail->site, visit, agent), block,
                                  address + (uint32_t)__builtin_ctz(trail->bytes));
            if (trail->site->async == WG_ASYNC_BULK)
                race.link = wg_weak_link(&detector->links, ordering, &race, agent, visit->time);
            wg_detector_report(detector, &race);
            return;
        }
    }
}

void wg_detector_check_end(WgDetector *detector, uint32_t block) {
    WgClock *known = detector->ordering.clocks.zero;
    wg_ordering_end_block(&detector->ordering, &known, block);
    const WgTrail *trails = detector->history.trails.items;
    for (uint32_t i = 0; i < detector->block_words; i++) {
        const WgWord *word = wg_history_word(&detector->history, block * detector->block_words + i);
        uint32_t lists[] = {word->reads, word->writes};
        for (size_t list = 0; list < WG_COUNT(lists); list++)
            for (uint32_t index = lists[list]; index; index = trails[index].next)
                if (may_outlast(&trails[index], block))
                    check_trail(detector, &trails[index], block, 4 * i, known->times);
    }
}
