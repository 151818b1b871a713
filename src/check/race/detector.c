// Takes events apart into words for conflict.c, and into releases and acquires for order.c.
#include "check/race/detector.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ACCESS_BYTES = 32, MAX_LISTED = 1 << 14 };
// The hardware hands out shared memory in granules, and an access may stray into the rest of the last.
enum { GRANULE = 128 };

static void clear_list(WgRaceList *list) {
    list->races.count = 0;
    if (list->index.count)
        wg_map_free(&list->index);
}

// False when memory runs out.
static bool add_to_list(WgRaceList *list, const WgRace *race) {
    bool one_block = race->earlier.block == race->later.block;
    bool one_warp = race->earlier.thread / WG_WARP_SIZE == race->later.thread / WG_WARP_SIZE;
    uintptr_t key[] = {(uintptr_t)race->earlier.site, (uintptr_t)race->later.site, race->address,
                       race->target << 8 | race->form << 2 | one_block << 1 | one_warp};
    return wg_map_get(&list->index, key, sizeof key) ||
           (wg_map_put(&list->index, key, sizeof key, list) && WG_PUSH(&list->races, *race));
}

void wg_detector_init(WgDetector *detector, const WgCheckContext *context, WgTraits traits,
                      WgRaceSink *sink) {
    *detector =
        (WgDetector){.context = context, .sink = sink, .ordering.traits = traits, .sites.context = context};
}

void wg_detector_free(WgDetector *detector) {
    wg_ordering_free(&detector->ordering);
    wg_history_free(&detector->history);
    wg_race_sites_free(&detector->sites);
    wg_map_free(&detector->doubtful.index);
    free(detector->doubtful.races.items);
    wg_map_free(&detector->listed.index);
    free(detector->listed.races.items);
    free(detector->remote.items);
}

void wg_detector_restart(WgDetector *detector) {
    const WgCheckContext *context = detector->context;
    detector->block_words = (uint32_t)wg_align_up(context->shared_end, GRANULE) / 4;
    detector->remote.count = 0;
    detector->found = detector->listing = false;
    clear_list(&detector->listed);
    detector->failed |=
        !wg_ordering_reset(&detector->ordering, context->cluster_blocks, context->thread_count) ||
        !wg_history_reset(&detector->history, (size_t)detector->block_words * context->cluster_blocks,
                          detector->ordering.clocks.width);
}

// Long before time can overflow, the past is given up: that could only hide a race with it.
static void end_event(WgDetector *detector) {
    detector->failed |=
        detector->ordering.failed || detector->ordering.clocks.failed || detector->history.failed;
    if (detector->ordering.now > INT32_MAX - 2 * WG_MAX_THREADS && !detector->failed) {
        wg_detector_restart(detector);
        detector->found = true;
    }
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
    if (race->form == WG_RACE_VOLATILE && detector->ordering.traits.flags)
        detector->failed |= !add_to_list(&detector->doubtful, race);
    else
        confirm(detector, race);
}

void wg_detector_settle(WgDetector *detector) {
    for (size_t i = 0; i < detector->doubtful.races.count; i++) {
        const WgRace *race = &detector->doubtful.races.items[i];
        const WgFlag *flag = wg_flag_find(&detector->ordering, wg_shared_flag(race->target, race->address));
        if (!flag || !flag->handed_off)
            confirm(detector, race);
    }
    clear_list(&detector->doubtful);
}

// ---- Another block's memory lasts only while that block runs ----

static WgRemoteAccess *remote_access(WgDetector *detector, uint32_t target, uint32_t thread) {
    return &detector->remote.items[target * detector->ordering.threads.count + thread];
}

static void note_remote(WgDetector *detector, const WgProbe *probe, uint32_t address) {
    if (!detector->remote.count) {
        size_t count = detector->ordering.block_count * detector->ordering.threads.count;
        if (!WG_RESERVE(&detector->remote, count)) {
            detector->failed = true;
            return;
        }
        detector->remote.count = count;
        memset(detector->remote.items, 0, count * sizeof(WgRemoteAccess));
    }
    *remote_access(detector, probe->target, probe->thread) =
        (WgRemoteAccess){probe->trail.site, probe->visit.time, address};
}

// Even a relaxed cluster barrier keeps the blocks alive.
static void forgive_remote(WgDetector *detector, const WgSync *arrival) {
    for (uint32_t target = 0; detector->remote.count && target < detector->ordering.block_count; target++)
        WG_EACH_THREAD (thread, arrival->mask)
            remote_access(detector, target, arrival->block * detector->ordering.stride + thread)->site = NULL;
}

static void check_departure(WgDetector *detector, uint32_t target) {
    WgOrdering *ordering = &detector->ordering;
    WgClock *known = ordering->clocks.zero;
    for (uint32_t thread = target * ordering->stride; thread < (target + 1) * ordering->stride; thread++) {
        wg_clock_join(&ordering->clocks, &known, ordering->threads.items[thread].known.clock);
        wg_clock_join(&ordering->clocks, &known, ordering->threads.items[thread].observed);
    }
    for (uint32_t block = 0, thread = 0; block < ordering->block_count; block++) {
        for (uint32_t index = 0; index < ordering->stride; index++, thread++) {
            const WgRemoteAccess *access = remote_access(detector, target, thread);
            if (!access->site || known->times[thread] >= access->time)
                continue;
            WgRaceSide side = {access->site, block, index};
            wg_detector_report(detector, &(WgRace){WG_RACE_DEPARTED, side, side, target, access->address,
                                                   access->site->bytes});
        }
    }
}

void wg_detector_finish(WgDetector *detector) {
    for (uint32_t target = 0; detector->remote.count && target < detector->ordering.block_count; target++)
        check_departure(detector, target);
    end_event(detector);
}

// ---- Accesses ----

static const WgRaceSite *site_of(WgDetector *detector, const WgRaceSite *description) {
    const WgRaceSite *site = wg_race_site(&detector->sites, description);
    detector->failed |= !site;
    return site;
}

// `mbarrier_agent` matters only for an access that an mbarrier completes.
static inline void aim(const WgOrdering *ordering, WgProbe *probe, uint32_t thread, uint32_t mbarrier_agent) {
    static const WgPart parts[] = {[WG_SYNCHRONOUS] = WG_PART_THREAD,
                                   [WG_ASYNC_COPY] = WG_PART_COPY,
                                   [WG_ASYNC_BULK] = WG_PART_BULK,
                                   [WG_ASYNC_MMA] = WG_PART_MMA};
    WgAsync async = probe->trail.site->async;
    uint32_t agent = async == WG_ASYNC_MBARRIER ? mbarrier_agent : wg_agent(ordering, parts[async], thread);
    probe->thread = thread;
    probe->common = ordering->threads.items[thread].known.clock->times;
    probe->version = ordering->threads.items[thread].known.clock->version;
    probe->visit = (WgVisit){
        .time = ordering->now,
        .lanes = 1u << agent % WG_WARP_SIZE,
        .group = (uint16_t)(agent / WG_WARP_SIZE),
        .issuer = (uint16_t)(async >= WG_ASYNC_MMA ? thread : 0),
    };
}

// `values` may be NULL.
static inline void probe_bytes(WgDetector *detector, WgProbe *probe, uint32_t address, uint32_t size,
                               const uint8_t *values) {
    uint32_t end = (uint32_t)WG_MIN((uint64_t)address + size, 4 * detector->block_words);
    while (address < end) {
        uint32_t first = address % 4, count = WG_MIN(4 - first, end - address);
        probe->trail.bytes = (uint8_t)(((1u << count) - 1) << first);
        if (values) {
            probe->visit.value = 0;
            for (uint32_t i = 0; i < count; i++)
                probe->visit.value |= (uint32_t)*values++ << 8 * (first + i);
        }
        wg_detector_probe(detector, probe, address);
        address += count;
    }
}

static uint32_t mbarrier_agent(WgDetector *detector, WgAsync async, uint32_t block, uint32_t address) {
    const WgMbarrier *mbarrier =
        async == WG_ASYNC_MBARRIER ? wg_ordering_mbarrier(&detector->ordering, block, address) : NULL;
    return mbarrier ? mbarrier->agent : 0;
}

// The times must tell which stores an asynchronous write has replaced.
static void end_access(WgDetector *detector, const WgRaceSite *site) {
    detector->ordering.now += site->async && site->kind == WG_WRITE;
    end_event(detector);
}

void wg_detector_access(WgDetector *detector, const WgSharedAccess *access, const WgInstruction *call) {
    WgOrdering *ordering = &detector->ordering;
    const WgRaceSite *site =
        site_of(detector, &(WgRaceSite){.origin = {access->instruction, call},
                                        .kind = access->kind,
                                        .order = access->order,
                                        .scope = access->scope,
                                        .async = access->async,
                                        .bytes = access->bytes,
                                        .has_values = access->stored && access->bytes <= MAX_ACCESS_BYTES});
    if (!site)
        return;
    bool may_be_flag = ordering->traits.flags && site->order != WG_WEAK && !site->async;
    uint32_t agent = mbarrier_agent(detector, access->async, access->target, access->mbarrier);
    WgProbe probe = {.trail = {.site = site, .block = (uint8_t)access->block}, .target = access->target};
    WG_EACH_THREAD (index, access->mask) {
        uint32_t thread = access->block * ordering->stride + index,
                 address = access->base + access->offsets[index];
        uint64_t flag = wg_shared_flag(access->target, address);
        if (may_be_flag && site->observes)
            wg_flag_read(ordering, flag, thread, site->order);
        uint8_t values[MAX_ACCESS_BYTES];
        bool has_values = site->has_values && access->stored;
        if (has_values)
            access->stored(access, index, values);
        aim(ordering, &probe, thread, agent);
        probe_bytes(detector, &probe, address, access->bytes, has_values ? values : NULL);
        if (access->target != access->block && !site->async)
            note_remote(detector, &probe, address);
        if (may_be_flag && site->kind != WG_READ)
            wg_flag_write(ordering, flag, thread, site->order, site->kind == WG_ATOMIC);
        else if (ordering->flag_list.count && site->kind == WG_WRITE)
            wg_flag_overwrite(ordering, flag);
    }
    end_access(detector, site);
}

void wg_detector_range_access(WgDetector *detector, const WgRangeAccess *access, const WgInstruction *call) {
    WgOrdering *ordering = &detector->ordering;
    const WgRaceSite *site =
        site_of(detector, &(WgRaceSite){.origin = {access->instruction, call},
                                        .kind = access->kind,
                                        .order = access->kind == WG_ATOMIC ? WG_RELAXED : WG_WEAK,
                                        .scope = WG_SCOPE_DEVICE,
                                        .async = access->async,
                                        .async_proxy = true});
    if (!site)
        return;
    uint32_t agent = mbarrier_agent(detector, access->async, access->mbarrier_block, access->mbarrier);
    WgProbe probe = {.trail = {.site = site, .block = (uint8_t)access->block}, .target = access->target};
    if (access->async == WG_ASYNC_MMA) {
        aim(ordering, &probe, access->block * ordering->stride + wg_mask_first(access->mask), agent);
        probe.others = access->mask;
        probe.common = wg_ordering_common(ordering, access->block, access->mask);
        probe_bytes(detector, &probe, access->address, access->bytes, NULL);
    } else {
        WG_EACH_THREAD (index, access->mask) {
            aim(ordering, &probe, access->block * ordering->stride + index, agent);
            probe_bytes(detector, &probe, access->address, access->bytes, NULL);
        }
    }
    end_access(detector, site);
}

void wg_detector_global_access(WgDetector *detector, const WgGlobalAccess *access) {
    WgOrdering *ordering = &detector->ordering;
    bool observes = access->kind != WG_WRITE && !wg_opcode_starts(access->instruction, "red");
    WG_EACH_THREAD (index, access->mask) {
        uint32_t thread = access->block * ordering->stride + index;
        if (observes)
            wg_flag_read(ordering, access->addresses[index], thread, access->order);
        if (access->kind != WG_READ)
            wg_flag_write(ordering, access->addresses[index], thread, access->order,
                          access->kind == WG_ATOMIC);
    }
    end_event(detector);
}

// ---- Synchronisation ----

static void check_initialised(WgDetector *detector, const WgSync *use, WgOrigin origin,
                              const WgMbarrier *mbarrier) {
    const WgOrdering *ordering = &detector->ordering;
    WG_EACH_THREAD (index, use->mask) {
        uint32_t thread = use->block * ordering->stride + index, init = mbarrier->init_thread;
        if (wg_known_time(ordering, thread, WG_PART_THREAD, init) >= mbarrier->init_time)
            continue;
        WgRace race = {
            .form = WG_RACE_MBARRIER,
            .earlier = {site_of(detector,
                                &(WgRaceSite){.origin = mbarrier->init, .kind = WG_WRITE, .bytes = 8}),
                        init / ordering->stride, init % ordering->stride},
            .later = {site_of(detector, &(WgRaceSite){.origin = origin, .kind = WG_ATOMIC, .bytes = 8}),
                      use->block, index},
            .target = use->target,
            .address = use->number,
            .bytes = 8,
        };
        if (race.earlier.site && race.later.site)
            wg_detector_report(detector, &race);
        return;
    }
}

static void watch_mbarrier(WgDetector *detector, const WgSync *sync, WgOrigin origin) {
    WgOrdering *ordering = &detector->ordering;
    WgMbarrier *mbarrier = wg_ordering_mbarrier(ordering, sync->target, sync->number);
    if (mbarrier && sync->kind == WG_SYNC_MBARRIER_INIT) {
        mbarrier->init = origin;
        mbarrier->init_thread = sync->block * ordering->stride + wg_mask_first(sync->mask);
        mbarrier->init_time = ordering->now;
    } else if (mbarrier && mbarrier->init.instruction) {
        check_initialised(detector, sync, origin, mbarrier);
    }
}

void wg_detector_sync(WgDetector *detector, const WgSync *sync, const WgInstruction *call) {
    switch (sync->kind) {
    case WG_SYNC_MBARRIER_INIT:
    case WG_SYNC_MBARRIER_ARRIVE:
    case WG_SYNC_MBARRIER_ASYNC_ARRIVE:
    case WG_SYNC_MBARRIER_WAIT: watch_mbarrier(detector, sync, (WgOrigin){sync->instruction, call}); break;
    case WG_SYNC_BLOCK:
        if (detector->ordering.block_count == 1)
            wg_detector_settle(detector); // the barrier makes it forget its flags
        break;
    case WG_SYNC_CLUSTER_ARRIVE: forgive_remote(detector, sync); break;
    default: break;
    }
    wg_ordering_sync(&detector->ordering, sync);
    end_event(detector);
}
