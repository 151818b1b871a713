#include "check/global/hand_offs.h"

#include <string.h>

// A word of global memory that has carried a release to the whole device.
typedef struct WgHandOff {
    const WgViews *released;
    uint32_t cluster, thread; // its last writer
    uint32_t stores;          // that ended what others had released
    uint32_t generation;      // of the barrier, if it is the counter of one
    const WgViews *passed;    // what let the threads of the generation before pass
} Location;

// A thread that takes a lock and has no acquire before it touches the data races with the holder before it.
// It may happen to come first, and then its release would hide that. So it releases only as far as it
// acquired.
typedef struct WgHeldLock {
    uint64_t address; // 0 if it holds none
    uint32_t free_value;
    uint8_t acquired, guarded; // levels: so far, and at its first touch
} HeldLock;

// At a barrier made of one counter, a quick block may arrive again before a slow one has seen the counter,
// which then carries all that the quick block did in between. That is chance, so the slow one gets only what
// the quick one had passed on. It is a barrier if a thread adds to the counter, polls it, and adds again by
// the same code.
typedef struct WgArrival {
    const Location *counter; // NULL if the thread's last strong write was no atomic
    const WgPlace *place;
    const WgViews *seen;
    uint32_t generation;
    bool has_polled;
} Arrival;

void wg_hand_offs_clear(WgHandOffs *hand_offs) {
    wg_map_free(&hand_offs->locations);
    wg_arena_free(&hand_offs->arena);
}

bool wg_cluster_order_reset(WgClusterOrder *order, uint32_t number, const WgCheckContext *context,
                            const WgKernelSurvey *survey, WgViewPool *views) {
    order->ordering.traits = survey->traits;
    order->ordering.clocks.view_pool = views;
    if (!wg_ordering_reset(&order->ordering, context->cluster_blocks, context->thread_count))
        return false;
    order->number = number;
    order->locks.count = order->arrivals.count = 0;
    order->carrier = order->releasing = order->ordering.clocks.zero;
    order->location = NULL;
    order->viewed_version = 0;
    return true;
}

void wg_cluster_order_free(WgClusterOrder *order) {
    wg_ordering_free(&order->ordering);
    free(order->locks.items);
    free(order->arrivals.items);
}

// ---- Locks ----

void wg_cluster_order_sync(WgClusterOrder *order, const WgSync *sync) {
    WgOrdering *ordering = &order->ordering;
    if (order->locks.count && sync->kind == WG_SYNC_FENCE && sync->order != WG_RELEASE)
        WG_EACH_THREAD (thread, sync->mask) {
            HeldLock *lock = &order->locks.items[sync->block * ordering->stride + thread];
            lock->acquired = (uint8_t)WG_MAX(lock->acquired, wg_levels_within(ordering, sync->scope));
        }
    wg_ordering_sync(ordering, sync);
}

void wg_hand_off_touch(WgClusterOrder *order, const WgLaneAccess *access) {
    HeldLock *lock = order->locks.count ? &order->locks.items[access->thread] : NULL;
    if (lock && lock->address != access->address && access->series->site->race.order <= WG_VOLATILE)
        lock->guarded = WG_MIN(lock->guarded, lock->acquired);
}

// Gives the levels at which the write releases. A write gives a lock back if it restores the value from
// before.
static uint32_t follow_lock(WgHandOffs *hand_offs, WgClusterOrder *order, const WgLaneAccess *access) {
    const WgTracedSite *site = access->series->site;
    uint32_t levels = wg_levels_within(&order->ordering, site->race.scope);
    if (!site->may_lock)
        return levels;
    const uint32_t *offsets = wg_layout_offsets(access->series->layout) + access->lane;
    const uint32_t *words = wg_layout_values(access->series->layout) + (size_t)WG_LOCK_WORDS * access->lane;
    HeldLock *lock = order->locks.count ? &order->locks.items[access->thread] : NULL;
    if (lock && lock->address == access->address) {
        lock->address = 0;
        return words[WG_WORD_LEFT] == lock->free_value ? WG_MIN(levels, lock->guarded) : levels;
    }
    // Of the lanes that try for one lock, the first gets it.
    if (!site->race.observes || words[WG_WORD_FOUND] == words[WG_WORD_LEFT] ||
        (access->lane && offsets[-1] == *offsets))
        return levels;
    size_t threads = order->ordering.threads.count;
    if (!lock) {
        if (!WG_RESERVE(&order->locks, threads)) {
            hand_offs->failed = true;
            return levels;
        }
        // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a cluster has threads
        memset(order->locks.items, 0, (order->locks.count = threads) * sizeof *order->locks.items);
    }
    order->locks.items[access->thread] =
        (HeldLock){access->address, words[WG_WORD_FOUND], wg_acquires(site->race.order) ? (uint8_t)levels : 0,
                   WG_SCOPES};
    return levels;
}

// ---- Barriers ----

static void note_arrival(WgHandOffs *hand_offs, WgClusterOrder *order, Location *counter,
                         const WgLaneAccess *access) {
    const WgRaceSite *site = &access->series->site->race;
    size_t threads = order->ordering.threads.count;
    if (!order->arrivals.count) {
        if (!WG_RESERVE(&order->arrivals, threads)) {
            hand_offs->failed = true;
            return;
        }
        memset(order->arrivals.items, 0, (order->arrivals.count = threads) * sizeof *order->arrivals.items);
    }
    Arrival *last = &order->arrivals.items[access->thread];
    const WgPlace *place = site->call_site.instruction->place;
    bool adds = site->kind == WG_ATOMIC && !access->series->site->may_lock && place;
    if (adds && last->counter == counter && last->has_polled && last->generation == counter->generation &&
        last->place->line == place->line && last->place->file == place->file) {
        counter->passed = last->seen;
        counter->generation++;
    }
    *last = (Arrival){adds ? counter : NULL, place, .generation = counter->generation};
}

static const WgViews *views_for(WgClusterOrder *order, const Location *location, const WgLaneAccess *access) {
    Arrival *arrival = order->arrivals.count ? &order->arrivals.items[access->thread] : NULL;
    if (!arrival || arrival->counter != location || access->series->turn % 2 == 0)
        return location->released;
    arrival->has_polled = true;
    return arrival->seen =
               arrival->generation + 1 == location->generation ? location->passed : location->released;
}

// ---- Flags ----

static Location *find_location(const WgHandOffs *hand_offs, uint64_t address) {
    return wg_map_get(&hand_offs->locations, &address, sizeof address);
}

static Location *open_location(WgHandOffs *hand_offs, uint64_t address) {
    Location *location = find_location(hand_offs, address);
    if (location)
        return location;
    location = wg_arena_alloc(&hand_offs->arena, 1, sizeof *location);
    if (location && wg_map_put(&hand_offs->locations, &address, sizeof address, location))
        return location;
    hand_offs->failed = true;
    return NULL;
}

// A store by another cluster has ended what this one's threads released to each other.
static void catch_up(WgClusterOrder *order, const Location *location, uint64_t address) {
    WgFlag *flag = wg_flag_find(&order->ordering, address);
    if (flag && flag->stamp != location->stores) {
        wg_flag_overwrite(&order->ordering, address);
        flag->stamp = location->stores;
    }
}

static bool is_for_device(const WgHandOffs *hand_offs, const WgLaneAccess *access) {
    return hand_offs->views && !access->series->site->is_shared;
}

// An access of several words is a flag in each, since a narrower one may read any.
#define EACH_WORD(word, access)                                                                            \
    for (uint64_t(word) = (access)->address; (word) < (access)->address + (access)->series->layout->bytes; \
         (word) += 4)

void wg_hand_off_read(WgHandOffs *hand_offs, WgClusterOrder *order, const WgLaneAccess *access) {
    const WgRaceSite *site = &access->series->site->race;
    WgOrdering *ordering = &order->ordering;
    EACH_WORD(address, access) {
        const Location *location =
            is_for_device(hand_offs, access) ? find_location(hand_offs, address) : NULL;
        if (location)
            catch_up(order, location, address);
        wg_flag_read(ordering, (WgFlagAccess){address, access->thread, site->order,
                                              wg_levels_within(ordering, site->scope)});
        const WgViews *views =
            location && site->scope == WG_SCOPE_DEVICE ? views_for(order, location, access) : NULL;
        if (!views)
            continue;
        if (order->carrier->views != views) {
            wg_clock_assign(&ordering->clocks, &order->carrier, ordering->clocks.zero);
            wg_clock_learn(&ordering->clocks, &order->carrier, views);
        }
        wg_ordering_observe(ordering, order->carrier, access->thread, site->order,
                            ordering->levels[WG_SCOPE_DEVICE]);
    }
}

void wg_hand_off_flush(WgHandOffs *hand_offs, WgClusterOrder *order) {
    WgClocks *clocks = &order->ordering.clocks;
    const WgClock *clock = order->releasing;
    if (clock == clocks->zero)
        return;
    if (order->viewed_version != clock->version)
        order->view = wg_views_join(hand_offs->views, clock->views,
                                    wg_view_of_clock(hand_offs->views, order->number, clock->times));
    order->viewed_version = clock->version;
    order->location->released = wg_views_join(hand_offs->views, order->location->released, order->view);
    wg_clock_assign(clocks, &order->releasing, clocks->zero);
}

static void write_to_device(WgHandOffs *hand_offs, WgClusterOrder *order, Location *location,
                            WgFlagAccess write, bool atomic) {
    WgOrdering *ordering = &order->ordering;
    bool ends_releases = !atomic && (location->cluster != order->number || location->thread != write.thread);
    if (order->location != location || ends_releases)
        wg_hand_off_flush(hand_offs, order);
    if (ends_releases)
        *location = (Location){.stores = location->stores + 1};
    location->cluster = order->number;
    location->thread = write.thread;
    order->location = location;
    catch_up(order, location, write.address);
    uint32_t level = ordering->levels[WG_SCOPE_DEVICE];
    if (write.levels > level)
        wg_ordering_release(ordering, &order->releasing, write.thread, write.order, level);
}

// A write that changed nothing tells no reader that it happened, so it releases nothing.
void wg_hand_off_write(WgHandOffs *hand_offs, WgClusterOrder *order, const WgLaneAccess *access) {
    const WgTracedSite *site = access->series->site;
    if (access->series->turn % 2 ||
        (!site->is_shared && !wg_bits_have(hand_offs->observed, access->address >> hand_offs->cell_shift) &&
         !wg_bits_have(hand_offs->observed,
                       (access->address + site->race.bytes - 1) >> hand_offs->cell_shift)))
        return;
    uint32_t levels = follow_lock(hand_offs, order, access);
    bool atomic = site->race.kind == WG_ATOMIC;
    EACH_WORD(address, access) {
        WgFlagAccess write = {address, access->thread, site->race.order, levels};
        Location *location = is_for_device(hand_offs, access) ? open_location(hand_offs, address) : NULL;
        if (location && address == access->address)
            note_arrival(hand_offs, order, location, access);
        if (location)
            write_to_device(hand_offs, order, location, write, atomic);
        wg_flag_write(&order->ordering, write, atomic);
        WgFlag *flag = location ? wg_flag_find(&order->ordering, address) : NULL;
        if (flag)
            flag->stamp = location->stores;
    }
}
