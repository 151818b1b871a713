// Takes events apart into words for conflict.c, and into releases and acquires for order.c.
#include "check/race/detector.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ACCESS_BYTES = 32, MBARRIER_BYTES = 8 };
// The hardware hands out shared memory in granules, and an access may stray into the rest of the last.
enum { GRANULE = 128 };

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
    wg_map_free(&detector->volatile_lines);
    free(detector->links.warps.items);
}

void wg_detector_restart(WgDetector *detector) {
    const WgCheckContext *context = detector->context;
    detector->block_words = (uint32_t)wg_align_up(context->shared_end, GRANULE) / 4;
    detector->found = detector->equal_stores = detector->listing = detector->outlasting =
        detector->forgetful = false;
    if (detector->volatile_lines.count)
        wg_map_free(&detector->volatile_lines);
    wg_race_list_clear(&detector->listed);
    detector->failed |=
        !wg_ordering_reset(&detector->ordering, context->cluster_blocks, context->thread_count) ||
        !wg_history_reset(&detector->history, (size_t)detector->block_words * context->cluster_blocks,
                          detector->ordering.clocks.width) ||
        !wg_links_reset(&detector->links, &detector->ordering);
}

// Long before time can overflow, the past is given up: that could only hide a race with it.
static void end_event(WgDetector *detector) {
    detector->failed |=
        detector->ordering.failed || detector->ordering.clocks.failed || detector->history.failed;
    if (detector->ordering.now > INT32_MAX - 2 * WG_MAX_THREADS && !detector->failed) {
        wg_detector_restart(detector);
        detector->found = detector->forgetful = true;
    }
}

void wg_detector_finish(WgDetector *detector) {
    for (uint32_t block = 0; detector->outlasting && block < detector->ordering.block_count; block++)
        wg_detector_check_end(detector, block);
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
    WgAsync async = probe->trail.site->async;
    uint32_t agent =
        async == WG_ASYNC_MBARRIER ? mbarrier_agent : wg_agent(ordering, wg_part_of(async), thread);
    probe->thread = thread;
    probe->common = ordering->threads.items[thread].clock->times;
    probe->version = ordering->threads.items[thread].clock->version;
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
                // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): there are `size` values
                probe->visit.value |= (uint32_t)*values++ << 8 * (first + i);
        }
        wg_detector_probe(detector, probe, address);
        address += count;
    }
}

// Gives the mbarrier of an access that signals one, which is a use of it by each thread. Otherwise NULL.
static WgMbarrierOrder *signal_mbarrier(WgDetector *detector, const WgRaceSite *site, uint32_t block,
                                        const WgMask *mask, uint32_t target, uint32_t address) {
    WgOrdering *ordering = &detector->ordering;
    if (site->async != WG_ASYNC_MBARRIER)
        return NULL;
    WgMbarrierOrder *mbarrier = wg_ordering_mbarrier(ordering, target, address);
    const WgRaceSite *use = site_of(detector, &(WgRaceSite){.call_site = site->call_site,
                                                            .async = site->async,
                                                            .role = WG_ROLE_ARRIVAL,
                                                            .bytes = MBARRIER_BYTES});
    if (!mbarrier || !use)
        return NULL;
    WgProbe probe = {.trail = {.site = use, .block = (uint8_t)block}, .target = target};
    WG_EACH_THREAD (index, mask) {
        aim(ordering, &probe, block * ordering->stride + index, mbarrier->agent);
        probe_bytes(detector, &probe, address, MBARRIER_BYTES, NULL);
    }
    return mbarrier;
}

// The times must tell which stores an asynchronous write has replaced.
static void end_access(WgDetector *detector, const WgRaceSite *site) {
    detector->ordering.now += site->async && site->kind != WG_READ;
    detector->outlasting |= site->async == WG_ASYNC_BULK || site->async == WG_ASYNC_MBARRIER;
    end_event(detector);
}

void wg_detector_access(WgDetector *detector, const WgAccess *access, const WgMask *threads,
                        const WgInstruction *call) {
    WgOrdering *ordering = &detector->ordering;
    const WgRaceSite *site =
        site_of(detector, &(WgRaceSite){.call_site = {access->instruction, call},
                                        .kind = access->kind,
                                        .order = access->order,
                                        .scope = access->scope,
                                        .async = access->async,
                                        .bytes = access->bytes,
                                        .has_values = access->stored && access->bytes <= MAX_ACCESS_BYTES});
    if (!site)
        return;
    bool may_be_flag = ordering->traits.flags && site->order != WG_WEAK && !site->async;
    WgMbarrierOrder *mbarrier =
        signal_mbarrier(detector, site, access->block, access->mask, access->target, access->mbarrier);
    uint32_t agent = mbarrier ? mbarrier->agent : 0;
    if (site->order == WG_VOLATILE)
        wg_detector_note_volatile(detector, site, access->lowest);
    WgProbe probe = {.trail = {.site = site, .block = (uint8_t)access->block}, .target = access->target};
    WG_EACH_THREAD (index, threads) {
        uint32_t thread = access->block * ordering->stride + index,
                 address = access->base + access->offsets[index];
        WgFlagAccess flag = {wg_shared_flag(access->target, address), thread, site->order,
                             wg_levels_within(ordering, site->scope)};
        if (may_be_flag && site->observes)
            wg_flag_read(ordering, flag);
        uint8_t values[MAX_ACCESS_BYTES];
        bool has_values = site->has_values && access->stored;
        if (has_values)
            access->stored(access, index, values);
        aim(ordering, &probe, thread, agent);
        probe_bytes(detector, &probe, address, access->bytes, has_values ? values : NULL);
        if (access->target != access->block && !site->async)
            wg_detector_check_start(detector, &probe, address);
        if (mbarrier) // st.async and red.async, unlike bulk copies, release what came before them
            wg_ordering_release(ordering, &mbarrier->phases.arrived, thread, WG_RELEASE, 0);
        if (may_be_flag && site->kind != WG_READ)
            wg_flag_write(ordering, flag, site->kind == WG_ATOMIC);
        else if (ordering->flag_list.count && site->kind == WG_WRITE)
            wg_flag_overwrite(ordering, flag.address);
    }
    detector->outlasting |= access->target != access->block;
    end_access(detector, site);
}

void wg_detector_range_access(WgDetector *detector, const WgAccess *access, const WgInstruction *call) {
    WgOrdering *ordering = &detector->ordering;
    const WgRaceSite *site =
        site_of(detector, &(WgRaceSite){.call_site = {access->instruction, call},
                                        .kind = access->kind,
                                        .order = access->kind == WG_ATOMIC ? WG_RELAXED : WG_WEAK,
                                        .scope = WG_SCOPE_DEVICE,
                                        .async = access->async,
                                        .async_proxy = access->async != WG_SYNCHRONOUS});
    if (!site)
        return;
    const WgMbarrierOrder *mbarrier = signal_mbarrier(detector, site, access->block, access->mask,
                                                      access->mbarrier_block, access->mbarrier);
    uint32_t agent = mbarrier ? mbarrier->agent : 0;
    WgProbe probe = {.trail = {.site = site, .block = (uint8_t)access->block}, .target = access->target};
    if (access->async == WG_ASYNC_MMA) {
        aim(ordering, &probe, access->block * ordering->stride + wg_mask_first(access->mask), agent);
        probe.others = access->mask;
        probe.common = wg_ordering_common(ordering, access->block, access->mask);
        probe_bytes(detector, &probe, access->base, access->bytes, NULL);
    } else {
        WG_EACH_THREAD (index, access->mask) {
            aim(ordering, &probe, access->block * ordering->stride + index, agent);
            probe_bytes(detector, &probe, access->base, access->bytes, NULL);
        }
    }
    end_access(detector, site);
}

void wg_detector_global_access(WgDetector *detector, const WgAccess *access) {
    WgOrdering *ordering = &detector->ordering;
    bool observes = access->kind != WG_WRITE && wg_polls(access->instruction);
    WG_EACH_THREAD (index, access->mask) {
        uint32_t thread = access->block * ordering->stride + index;
        WgFlagAccess flag = {wg_global_address(access, index), thread, access->order,
                             wg_levels_within(ordering, access->scope)};
        if (observes)
            wg_flag_read(ordering, flag);
        if (access->kind != WG_READ)
            wg_flag_write(ordering, flag, access->kind == WG_ATOMIC);
    }
    end_event(detector);
}

// ---- Synchronisation ----

// Lanes of a warp that know the same use it as one.
static void use_mbarrier(WgDetector *detector, const WgSync *sync, WgProbe *probe) {
    const WgOrdering *ordering = &detector->ordering;
    WgMask alike = {0};
    probe->others = &alike;
    WG_EACH_BIT (warp, sync->mask->warps) {
        uint32_t first = sync->block * ordering->stride + warp * WG_WARP_SIZE;
        const WgKnowledge *threads = &ordering->threads.items[first];
        for (uint32_t left = sync->mask->lanes[warp]; left; left &= ~alike.lanes[warp]) {
            uint32_t leader = (uint32_t)__builtin_ctz(left), lanes = 0;
            WG_EACH_BIT (lane, left)
                lanes |= (uint32_t)(threads[lane].clock == threads[leader].clock) << lane;
            aim(ordering, probe, first + leader, 0);
            alike.warps = 1u << warp;
            alike.lanes[warp] = probe->visit.lanes = lanes;
            probe_bytes(detector, probe, sync->number, MBARRIER_BYTES, NULL);
        }
    }
    probe->others = NULL;
}

static void touch_mbarrier(WgDetector *detector, const WgSync *sync, WgCallSite call_site) {
    WgRaceRole role = sync->kind == WG_SYNC_MBARRIER_INIT    ? WG_ROLE_INIT
                      : sync->kind == WG_SYNC_MBARRIER_INVAL ? WG_ROLE_INVAL
                      : sync->kind == WG_SYNC_MBARRIER_WAIT  ? WG_ROLE_WAIT
                                                             : WG_ROLE_ARRIVAL;
    bool writes = role == WG_ROLE_INIT || role == WG_ROLE_INVAL;
    const WgRaceSite *site = site_of(detector, &(WgRaceSite){.call_site = call_site,
                                                             .kind = writes ? WG_WRITE : WG_READ,
                                                             .role = role,
                                                             .bytes = MBARRIER_BYTES,
                                                             .has_values = writes});
    if (!site)
        return;
    WgProbe probe = {.trail = {.site = site, .block = (uint8_t)sync->block}, .target = sync->target};
    detector->outlasting |= sync->target != sync->block;
    if (!writes) {
        use_mbarrier(detector, sync, &probe);
        return;
    }
    uint32_t values[] = {sync->thread_count, sync->thread_count};
    WG_EACH_THREAD (index, sync->mask) {
        aim(&detector->ordering, &probe, sync->block * detector->ordering.stride + index, 0);
        probe_bytes(detector, &probe, sync->number, MBARRIER_BYTES, (const uint8_t *)values);
    }
}

// The last warp to leave a cuda::pipeline invalidates its mbarriers. One lane speaks for each warp after a
// `match`, which orders no memory, but which no lane reaches before its waits and arrivals are over.
static bool is_pipelines_own(const WgDetector *detector, const WgSync *sync) {
    const WgPlace *place = sync->instruction->place;
    return sync->kind == WG_SYNC_MBARRIER_INVAL && detector->ordering.traits.pipelines && place &&
           wg_is_library_file(place->file);
}

void wg_detector_sync(WgDetector *detector, const WgSync *sync, const WgInstruction *call) {
    WgCallSite call_site = {sync->instruction, call};
    if (wg_sync_names_mbarrier(sync) && sync->kind != WG_SYNC_MBARRIER_PHASE &&
        !is_pipelines_own(detector, sync))
        touch_mbarrier(detector, sync, call_site);
    else if (sync->kind == WG_SYNC_BLOCK && detector->ordering.block_count == 1)
        wg_detector_settle(detector); // the barrier makes it forget its flags
    wg_links_note(&detector->links, &detector->ordering, sync, call_site);
    wg_ordering_sync(&detector->ordering, sync);
    end_event(detector);
}
