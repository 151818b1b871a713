#include "host/device/memo.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_MEMOS = 256, MOST_MISSES = 20 };
static const uint64_t MOST_KEPT_BYTES = UINT64_C(1) << 30; // in snapshots and runs

// ---- Snapshots ----

static uint64_t size_of(const WgByteSet *set) {
    uint64_t size = 0;
    for (size_t i = 0; i < set->count; i++)
        size += set->items[i].end - set->items[i].start;
    return size;
}

// NULL unless the whole run is live and written.
static const uint8_t *bytes_of(const WgLaunchMemos *memos, WgByteRun run) {
    WgAllocation allocation;
    uint64_t size = run.end - run.start;
    if (!wg_memory_find(memos->memory, run.start, &allocation) ||
        !wg_region_holds(&allocation.region, run.start, size) ||
        wg_memory_written_length(memos->memory, run.start, size) < size)
        return NULL;
    if (memos->prepare && allocation.is_host_visible)
        memos->prepare(run);
    return allocation.region.bytes + (run.start - allocation.region.start);
}

static void drop_copy(WgLaunchMemos *memos, WgSnapshot *snapshot) {
    memos->kept_bytes -= snapshot->bytes ? size_of(&snapshot->set) : 0;
    free(snapshot->bytes);
    snapshot->bytes = NULL;
}

static bool take_copy(WgLaunchMemos *memos, WgSnapshot *snapshot) {
    uint64_t size = size_of(&snapshot->set), at = 0;
    if (memos->kept_bytes + size > MOST_KEPT_BYTES || !(snapshot->bytes = malloc(size + 1)))
        return false;
    memos->kept_bytes += size;
    for (const WgByteRun *run = snapshot->set.items; at < size; at += run->end - run->start, run++) {
        const uint8_t *bytes = bytes_of(memos, *run);
        if (!bytes)
            return false;
        memcpy(snapshot->bytes + at, bytes, run->end - run->start);
    }
    return true;
}

static bool is_unchanged(const WgLaunchMemos *memos, const WgSnapshot *snapshot) {
    uint64_t at = 0;
    for (size_t i = 0; i < snapshot->set.count; i++) {
        WgByteRun run = snapshot->set.items[i];
        const uint8_t *bytes = bytes_of(memos, run);
        if (!bytes || memcmp(bytes, snapshot->bytes + at, run.end - run.start) != 0)
            return false;
        at += run.end - run.start;
    }
    return true;
}

// ---- The table ----

static uint64_t run_bytes(const WgLaunchMemo *memo) {
    uint64_t count = memo->touched.count;
    for (size_t i = 0; i < memo->accesses.list.count; i++)
        count += memo->accesses.list.items[i].bytes.count;
    return count * sizeof(WgByteRun);
}

static void hold(WgLaunchMemos *memos, WgLaunchMemo *memo) {
    memo->holds = true;
    memos->holding++;
    memos->kept_bytes += run_bytes(memo);
}

// The sets of the snapshots stay, for the next trial.
static void lapse(WgLaunchMemos *memos, WgLaunchMemo *memo) {
    memos->kept_bytes -= memo->holds ? run_bytes(memo) : 0;
    memos->holding -= memo->holds;
    memo->holds = false;
    drop_copy(memos, &memo->updated);
    drop_copy(memos, &memo->exposed);
    wg_byte_set_free(&memo->touched);
    wg_accesses_free(&memo->accesses);
    memo->allocations.count = 0;
    wg_record_free(&memo->results);
    memo->results = (WgRecord){0};
}

static void free_memo(WgLaunchMemos *memos, WgLaunchMemo *memo) {
    lapse(memos, memo);
    wg_byte_set_free(&memo->updated.set);
    wg_byte_set_free(&memo->exposed.set);
    free(memo->allocations.items);
    free(memo->key);
    free(memo);
}

void wg_memos_open(WgLaunchMemos *memos, WgMemory *memory) {
    memos->memory = memory;
    pthread_mutex_init(&memos->lock, NULL);
}

void wg_memos_close(WgLaunchMemos *memos) {
    for (size_t i = 0; i < memos->all.count; i++)
        free_memo(memos, memos->all.items[i]);
    free((void *)memos->all.items);
    pthread_mutex_destroy(&memos->lock);
}

// The place for one more: that of the longest unused, if the table is full. NULL when memory runs out.
static WgLaunchMemo **make_room(WgLaunchMemos *memos) {
    if (memos->all.count < MOST_MEMOS)
        return WG_PUSH(&memos->all, NULL) ? &memos->all.items[memos->all.count - 1] : NULL;
    WgLaunchMemo **oldest = memos->all.items;
    for (WgLaunchMemo **memo = oldest; memo < memos->all.items + memos->all.count; memo++)
        if ((*memo)->last_use < (*oldest)->last_use)
            oldest = memo;
    free_memo(memos, *oldest);
    return oldest;
}

WgLaunchMemo *wg_memos_find(WgLaunchMemos *memos, const void *description, size_t size, const void *arguments,
                            size_t argument_bytes) {
    uint64_t hash = wg_hash_bytes(wg_hash_bytes(0, description, size), arguments, argument_bytes);
    for (size_t i = 0; i < memos->all.count; i++) {
        WgLaunchMemo *memo = memos->all.items[i];
        if (memo->hash == hash && memo->key_size == size + argument_bytes &&
            !memcmp(memo->key, description, size) &&
            (!argument_bytes || !memcmp((char *)memo->key + size, arguments, argument_bytes))) {
            memo->last_use = ++memos->arrivals;
            return memo;
        }
    }
    WgLaunchMemo *memo = malloc(sizeof *memo);
    char *key = malloc(size + argument_bytes);
    WgLaunchMemo **place = memo && key ? make_room(memos) : NULL;
    if (!place) {
        free(memo);
        free(key);
        return NULL;
    }
    memcpy(key, description, size);
    if (argument_bytes)
        memcpy(key + size, arguments, argument_bytes);
    *memo = (WgLaunchMemo){hash, key, size + argument_bytes, ++memos->arrivals, .trial_delay = 1};
    return *place = memo;
}

// ---- Using and disturbing ----

static bool are_live(const WgLaunchMemos *memos, const WgLaunchMemo *memo) {
    for (size_t i = 0; i < memo->allocations.count; i++) {
        const WgAllocation *then = &memo->allocations.items[i];
        WgAllocation now;
        if (!wg_memory_find(memos->memory, then->region.start, &now) || now.region.freed ||
            now.serial != then->serial)
            return false;
    }
    return true;
}

bool wg_memo_use(WgLaunchMemos *memos, WgLaunchMemo *memo) {
    if (memo->holds && !(are_live(memos, memo) && is_unchanged(memos, &memo->exposed)))
        lapse(memos, memo);
    if (memo->holds)
        memo->misses = memo->trial_delay = 0;
    return memo->holds;
}

static bool is_disturbed(const WgLaunchMemo *memo, const WgAccesses *accesses) {
    for (size_t i = 0; i < accesses->list.count; i++) {
        const WgOperationAccess *access = &accesses->list.items[i];
        if (access->site.kind != WG_READ &&
            !wg_byte_run_is_empty(wg_byte_set_overlap(&memo->touched, &access->bytes)))
            return true;
    }
    return false;
}

void wg_memos_disturb(WgLaunchMemos *memos, const WgAccesses *accesses) {
    for (size_t i = 0; memos->holding && i < memos->all.count; i++) {
        WgLaunchMemo *memo = memos->all.items[i];
        if (memo->holds && (!accesses || accesses->is_partial || is_disturbed(memo, accesses)))
            lapse(memos, memo);
    }
}

static bool host_can_reach(const WgAllocation *allocation) {
    return (uint64_t)allocation->region.bytes == allocation->region.start;
}

// Doing it again would then change nothing.
static bool writes_what_it_reads(const WgAccesses *accesses) {
    const WgOperationAccess *first = accesses->list.items, *end = first + accesses->list.count;
    for (const WgOperationAccess *read = first; read < end; read++)
        for (const WgOperationAccess *write = first; read->site.kind == WG_READ && write < end; write++)
            if (write->site.kind != WG_READ && write->allocation == read->allocation &&
                !wg_byte_run_is_empty(wg_byte_set_overlap(&read->bytes, &write->bytes)))
                return true;
    return false;
}

void wg_memo_keep_fill(WgLaunchMemos *memos, WgLaunchMemo *memo, const WgAccesses *accesses) {
    bool can_hold = !accesses->is_partial && accesses->list.count &&
                    accesses->list.count <= WG_TRIAL_ALLOCATIONS && memos->kept_bytes < MOST_KEPT_BYTES &&
                    !writes_what_it_reads(accesses);
    for (size_t i = 0; can_hold && i < accesses->list.count; i++) {
        const WgOperationAccess *access = &accesses->list.items[i];
        WgAllocation allocation;
        can_hold = wg_memory_find(memos->memory, access->allocation, &allocation) &&
                   !host_can_reach(&allocation) && WG_PUSH(&memo->allocations, allocation) &&
                   wg_byte_set_unite(&memo->touched, &access->bytes);
    }
    if (can_hold)
        hold(memos, memo);
    else
        lapse(memos, memo);
}

// ---- Trials ----

bool wg_memo_begin_trial(WgLaunchMemos *memos, WgLaunchMemo *memo) {
    if (memo->trial_delay) {
        memo->trial_delay--;
        return false;
    }
    memo->trial_delay = (UINT64_C(1) << memo->misses) - 1;
    memo->misses = WG_MIN(memo->misses + 1, MOST_MISSES);
    memos->seen_count = 0;
    memos->on_trial = memo;
    // Without its snapshots a launch fails, but it learns which it needs.
    memos->is_spoilt = false;
    if (!take_copy(memos, &memo->updated) || !take_copy(memos, &memo->exposed)) {
        lapse(memos, memo);
        wg_byte_set_free(&memo->updated.set);
        wg_byte_set_free(&memo->exposed.set);
    }
    return true;
}

void wg_memos_spoil_trial(WgLaunchMemos *memos) {
    memos->is_spoilt = true;
}

static bool has_seen(const WgLaunchMemos *memos, const WgAllocation *allocation) {
    for (unsigned i = memos->seen_count; i--;)
        if (memos->seen[i].serial == allocation->serial)
            return true;
    return false;
}

void wg_memos_note_allocation(WgLaunchMemos *memos, const WgAllocation *allocation) {
    if (!memos->on_trial || has_seen(memos, allocation))
        return;
    pthread_mutex_lock(&memos->lock);
    if (memos->seen_count == WG_TRIAL_ALLOCATIONS) {
        memos->is_spoilt = true;
    } else if (!has_seen(memos, allocation)) {
        memos->seen[memos->seen_count] = *allocation;
        memos->seen_count++;
    }
    pthread_mutex_unlock(&memos->lock);
}

typedef struct Sets {
    WgByteSet read, written, updated, exposed;
} Sets;

// A footprint has neither constants nor tensor maps, so their allocations count as read whole.
static bool add_allocation(Sets *sets, const WgAllocation *allocation, const WgAccesses *accesses,
                           WgKernelHabits habits) {
    WgByteRun all = {allocation->region.start, allocation->region.start + allocation->region.size};
    bool ok = true, is_listed = false;
    for (size_t i = 0; ok && i < accesses->list.count; i++) {
        const WgOperationAccess *access = &accesses->list.items[i];
        if (access->allocation != all.start)
            continue;
        is_listed = true;
        ok = (access->site.kind == WG_WRITE || wg_byte_set_unite(&sets->read, &access->bytes)) &&
             (access->site.kind == WG_READ || wg_byte_set_unite(&sets->written, &access->bytes));
    }
    bool is_read_whole = !is_listed || allocation->region.read_only || habits.uses_tensor_maps;
    return ok && (!is_read_whole || wg_byte_set_unite(&sets->read, WG_BYTE_SET_OF(all.start, all.end)));
}

static bool derive_sets(WgLaunchMemos *memos, const WgAccesses *accesses, WgKernelHabits habits, Sets *sets) {
    WgLaunchMemo *memo = memos->on_trial;
    bool ok = true;
    for (unsigned i = 0; ok && i < memos->seen_count; i++)
        ok = WG_PUSH(&memo->allocations, memos->seen[i]) &&
             add_allocation(sets, &memos->seen[i], accesses, habits);
    ok = ok && wg_byte_set_unite(&memo->touched, &sets->read) &&
         wg_byte_set_unite(&memo->touched, &sets->written);
    for (size_t i = 0; ok && i < sets->written.count; i++)
        ok = wg_byte_set_add_part(&sets->updated, &sets->read, sets->written.items[i]);
    for (unsigned i = 0; ok && i < memos->seen_count; i++) {
        const WgRegion *region = &memos->seen[i].region;
        ok = !host_can_reach(&memos->seen[i]) ||
             wg_byte_set_add_part(&sets->exposed, &memo->touched,
                                  (WgByteRun){region->start, region->start + region->size});
    }
    wg_byte_set_sort(&sets->exposed);
    return ok;
}

static bool vouches_for(const WgLaunchMemos *memos, const WgSnapshot *snapshot, const WgByteSet *needed) {
    return wg_byte_set_covers(&snapshot->set, needed) && is_unchanged(memos, snapshot);
}

static void expect_set(WgSnapshot *snapshot, WgByteSet *set) {
    wg_byte_set_free(&snapshot->set);
    snapshot->set = *set;
    *set = (WgByteSet){0};
}

WgLaunchMemo *wg_memos_end_trial(WgLaunchMemos *memos, const WgAccesses *accesses, WgKernelHabits habits) {
    WgLaunchMemo *memo = memos->on_trial;
    Sets sets = {0};
    // What talks with the host through flags may act on how quick the host is.
    bool is_fit = !memos->is_spoilt && !accesses->is_partial && !habits.reads_clock &&
                  !habits.edits_tensor_maps && derive_sets(memos, accesses, habits, &sets) &&
                  !(habits.uses_flags && sets.exposed.count);
    bool passes = is_fit && vouches_for(memos, &memo->updated, &sets.updated) &&
                  vouches_for(memos, &memo->exposed, &sets.exposed) &&
                  wg_accesses_copy(&memo->accesses, accesses) &&
                  memos->kept_bytes + run_bytes(memo) <= MOST_KEPT_BYTES;
    if (passes) {
        drop_copy(memos, &memo->updated);
        hold(memos, memo);
    } else {
        lapse(memos, memo);
        expect_set(&memo->updated, &sets.updated);
        expect_set(&memo->exposed, &sets.exposed);
    }
    wg_byte_set_free(&sets.read);
    wg_byte_set_free(&sets.written);
    wg_byte_set_free(&sets.updated);
    wg_byte_set_free(&sets.exposed);
    memos->on_trial = NULL;
    return passes ? memo : NULL;
}
