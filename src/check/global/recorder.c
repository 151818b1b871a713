#include "check/global/recorder.h"

#include "base/hash.h"
#include "base/sparse.h"
#include "check/global/layout.h"
#include "check/race/flags.h"

#include <string.h>

// Times are signed, and a tick may take several.
enum { LAST_TICK = 1 << 28 };
// In a large launch, a cluster keeps digests in place of the values that patterns store, and in a larger one
// it folds its reads and packs its scattered layouts. These are the sizes of trace from which it does.
enum { DIGEST_BYTES = 1 << 15, FOLDING_BYTES = 1 << 20 };
// Synchronisations that have no instruction come after the module's.
enum { SYNC_KINDS = WG_SYNC_WAIT_GROUP + 1 };
enum { NO_BLOCK = WG_MAX_CLUSTER };

// What one instruction did last.
typedef struct WgRecent {
    const WgTracedSite *site;
    uint64_t launch;  // the rest holds only in this one
    uint64_t cluster; // the serial of the one that has its latest series
    size_t series;
    uint64_t pattern;
    const WgLaneLayout *layout;
    uint64_t region;
    struct KeptSync *sync;
    // The pattern came as a weak, synchronous access of the kernel's own, and its values were not kept.
    bool is_plain;
} Recent;

// ---- Workers ----

void wg_recordings_init(WgRecordings *recordings, const WgCheckContext *context) {
    *recordings = (WgRecordings){.context = context};
    wg_traced_sites_init(&recordings->sites, context);
    pthread_mutex_init(&recordings->lock, NULL);
}

void wg_recordings_clear(WgRecordings *recordings) {
    for (size_t i = 0; i < recordings->workers.count; i++) {
        WgRecording *worker = recordings->workers.items[i];
        wg_claims_free(&worker->claims);
        wg_archive_free(&worker->archive);
        wg_streak_free(&worker->streak);
        wg_map_free(&worker->regions);
        wg_map_free(&worker->layouts);
        wg_map_free(&worker->syncs);
        wg_arena_free(&worker->arena);
        *worker =
            (WgRecording){.claims = {.context = recordings->context, .survey = &recordings->sites.survey},
                          .clusters = worker->clusters,
                          .recents = worker->recents};
    }
    recordings->launches++;
    recordings->bytes = 0;
    recordings->lost_traces = recordings->lost_accesses = false;
}

void wg_recordings_free(WgRecordings *recordings) {
    wg_recordings_clear(recordings);
    for (size_t i = 0; i < recordings->workers.count; i++) {
        wg_sparse_free(recordings->workers.items[i]->recents);
        free(recordings->workers.items[i]);
    }
    free((void *)recordings->workers.items);
    wg_traced_sites_free(&recordings->sites);
    pthread_mutex_destroy(&recordings->lock);
}

static bool add_worker(WgRecordings *recordings) {
    WgRecording *worker = calloc(1, sizeof *worker);
    Recent *recents =
        wg_sparse_alloc(recordings->context->kernel.module->instruction_count + SYNC_KINDS, sizeof *recents);
    if (!worker || !recents || !WG_PUSH(&recordings->workers, worker)) {
        free(worker);
        wg_sparse_free(recents);
        return false;
    }
    worker->claims = (WgClaims){.context = recordings->context, .survey = &recordings->sites.survey};
    worker->recents = recents;
    return true;
}

static WgRecording *find_worker(WgRecordings *recordings, unsigned number) {
    pthread_mutex_lock(&recordings->lock);
    while (recordings->workers.count <= number && add_worker(recordings))
        continue;
    WgRecording *worker = number < recordings->workers.count ? recordings->workers.items[number] : NULL;
    pthread_mutex_unlock(&recordings->lock);
    return worker;
}

static void fail(WgRecorder *recorder) {
    recorder->failed = recorder->is_full = true;
}

// Were the clusters so far all as large as this one, with `bytes`. That does not depend on the workers.
static bool would_pass(const WgRecorder *recorder, size_t bytes, size_t limit) {
    return (double)(recorder->cluster + 1) * (double)bytes > (double)limit &&
           recorder->recordings->context->kernel.fast_paths & WG_FAST_MEMO;
}

static bool has_room(const WgRecordings *recordings) {
    return atomic_load_explicit(&recordings->bytes, memory_order_relaxed) <= WG_MAX_TRACE_BYTES;
}

static void start_taped(WgRecorder *recorder) {
    static uint32_t no_digests;
    WgStreak *streak = &recorder->worker->streak;
    if (would_pass(recorder, streak->trace_bytes, FOLDING_BYTES) != streak->is_large ||
        !has_room(recorder->recordings) || !wg_streak_take(streak, recorder->tape, recorder->cluster)) {
        wg_streak_end(streak, &recorder->worker->claims);
        streak->digest_places.count = 0;
        return;
    }
    recorder->digests = streak->is_archived
                            ? wg_archive_go_on(&recorder->worker->archive, streak->digest_count)
                            : &no_digests;
    if (!recorder->digests)
        fail(recorder);
}

void wg_recorder_start(WgRecorder *recorder, WgRecordings *recordings, const WgFindings *findings,
                       const WgClusterStart *start) {
    if (!recorder->worker || recorder->worker_number != start->worker)
        recorder->worker = find_worker(recordings, start->worker);
    recorder->worker_number = start->worker;
    recorder->recordings = recordings;
    recorder->findings = findings;
    recorder->failed |= !recorder->worker;
    recorder->is_full = recorder->failed;
    recorder->serial = recorder->worker ? ++recorder->worker->clusters : 0;
    recorder->cluster = start->index;
    recorder->series.count = recorder->words.count = 0;
    recorder->tick = 0;
    recorder->just_met = NO_BLOCK;
    recorder->some_waited = recorder->all_waited = false;
    recorder->tape = start->tape;
    recorder->taped = 0;
    recorder->digests = NULL;
    if (start->tape && !recorder->failed)
        start_taped(recorder);
}

void wg_recorder_free(WgRecorder *recorder) {
    free(recorder->series.items);
    free(recorder->words.items);
}

// ---- Series ----

static const WgTraceLoops *loops_of(const WgRecorder *recorder) {
    return recorder->recordings->sites.survey.loops;
}

static size_t trace_bytes(const WgRecorder *recorder) {
    return recorder->series.count * sizeof(WgSeries) + recorder->words.count * sizeof(uint32_t);
}

static WgSeries *latest_of(const WgRecorder *recorder, const Recent *recent) {
    return recent->cluster == recorder->serial ? &recorder->series.items[recent->series] : NULL;
}

// By one more time, if that keeps its strides.
static inline bool extend(WgSeries *series, uint64_t address, uint32_t tick) {
    if (series->count == 1) {
        series->stride = (int64_t)(address - series->address);
        series->tick_stride = tick - series->tick;
    } else if (address != wg_series_address(series, series->count) ||
               tick != series->tick + series->count * series->tick_stride || series->count == UINT32_MAX) {
        return false;
    }
    series->count++;
    return true;
}

// For the caller to fill in. NULL when memory runs out.
static inline WgSeries *new_series(WgRecorder *recorder, Recent *recent) {
    if (!WG_RESERVE(&recorder->series, recorder->series.count + 1)) {
        fail(recorder);
        return NULL;
    }
    recent->cluster = recorder->serial;
    recent->series = recorder->series.count++;
    recorder->is_full |= trace_bytes(recorder) > WG_MAX_TRACE_BYTES;
    return &recorder->series.items[recent->series];
}

static inline bool are_alike(const WgSeries *a, const WgSeries *b) {
    return a->site == b->site && a->layout_at == b->layout_at && a->is_scattered == b->is_scattered &&
           a->turn == b->turn && a->block == b->block && a->before_wait == b->before_wait &&
           a->mbarrier == b->mbarrier && a->mbarrier_block == b->mbarrier_block;
}

// Gives the series that now ends with `next`, or NULL.
static WgSeries *append(WgRecorder *recorder, Recent *recent, const WgSeries *next) {
    WgSeries *series = latest_of(recorder, recent);
    recorder->just_met = NO_BLOCK;
    if ((!series || !are_alike(series, next) || !extend(series, next->address, next->tick)) &&
        (series = new_series(recorder, recent)))
        *series = *next;
    return series;
}

static void advance(WgRecorder *recorder) {
    recorder->is_full |= ++recorder->tick == LAST_TICK;
}

// ---- Layouts ----

static WgLaneLayout *scattered_layout(const WgRecorder *recorder, const WgSeries *series) {
    return (WgLaneLayout *)(recorder->words.items + series->layout_at);
}

// Makes it in the free words, which keep_scattered may then take.
static WgLaneLayout *draft_layout(WgRecorder *recorder, const WgAccess *access, uint32_t value_words) {
    if (!WG_RESERVE(&recorder->words, recorder->words.count + wg_layout_room(access, value_words))) {
        fail(recorder);
        return NULL;
    }
    WgLaneLayout *layout = (WgLaneLayout *)(recorder->words.items + recorder->words.count);
    wg_layout_make(loops_of(recorder), layout, access, value_words);
    return layout;
}

static void keep_scattered(WgRecorder *recorder, const Recent *recent, WgSeries *series) {
    const WgSeries *latest = latest_of(recorder, recent);
    const WgLaneLayout *draft = (const WgLaneLayout *)(recorder->words.items + recorder->words.count);
    size_t size = wg_layout_size(draft);
    series->is_scattered = true;
    if (latest && latest->is_scattered && !memcmp(scattered_layout(recorder, latest), draft, size)) {
        series->layout_at = latest->layout_at;
        return;
    }
    series->layout_at = recorder->words.count;
    recorder->words.count += size / sizeof(uint32_t);
}

static const WgLaneLayout *pattern_layout(WgRecorder *recorder, Recent *recent, const WgAccess *access) {
    if (recent->pattern == access->pattern)
        return recent->layout;
    WgRecording *worker = recorder->worker;
    const WgLaneLayout *layout = wg_map_get(&worker->layouts, &access->pattern, sizeof access->pattern);
    if (!layout) {
        WgLaneLayout *draft = draft_layout(recorder, access, 0);
        if (!draft)
            return NULL;
        wg_layout_find_runs(draft, recorder->recordings->sites.survey.cell_shift);
        layout = wg_arena_copy(&worker->arena, draft, 1, wg_layout_size(draft));
        if (!layout ||
            !wg_map_put(&worker->layouts, &access->pattern, sizeof access->pattern, (void *)layout)) {
            fail(recorder);
            return NULL;
        }
    }
    recent->pattern = access->pattern;
    recent->is_plain = false;
    return recent->layout = layout;
}

// ---- Accesses ----

static Recent *recent_at(const WgRecorder *recorder, uint32_t index) {
    Recent *recent = &recorder->worker->recents[index];
    uint64_t launch = recorder->recordings->launches;
    if (recent->launch != launch)
        *recent = (Recent){.launch = launch, .site = recent->site};
    return recent;
}

static const WgTracedSite *site_of(WgRecorder *recorder, Recent *recent, const WgAccess *access) {
    const WgInstruction *call = NULL;
    if (recorder->recordings->context->in_library[access->instruction->id])
        call = wg_findings_call_site(recorder->findings, access->instruction, access->block,
                                     wg_mask_first(access->mask))
                   .call;
    const WgTracedSite *site = recent->site;
    if (site && site->race.call_site.call == call && site->race.kind == access->kind &&
        site->is_shared == (access->space == WG_SHARED) &&
        site->race.bytes == (access->is_range ? 0 : access->bytes))
        return site;
    recent->is_plain = false;
    recent->site = wg_traced_site(&recorder->recordings->sites, access, call);
    if (!recent->site)
        fail(recorder);
    return recent->site;
}

static void note_region(WgRecorder *recorder, Recent *recent, const WgRegion *region) {
    WgRecording *worker = recorder->worker;
    recent->region = region->start;
    if (wg_map_get(&worker->regions, &region->start, sizeof region->start))
        return;
    WgRegion *copy = wg_arena_copy(&worker->arena, region, 1, sizeof *region);
    if (!copy || !wg_map_put(&worker->regions, &region->start, sizeof region->start, copy))
        fail(recorder);
}

static bool is_before_wait(const WgRecorder *recorder, const WgAccess *access) {
    if (recorder->all_waited || !recorder->some_waited)
        return !recorder->all_waited;
    WgMask others = *access->mask;
    wg_mask_remove(&others, &recorder->waited[access->block]);
    return others.warps;
}

static bool keeps_values(const WgRecorder *recorder, const WgTracedSite *site, const WgAccess *access) {
    return site->race.has_values &&
           !would_pass(recorder,
                       trace_bytes(recorder) + (size_t)wg_warps_end(access->mask->warps) * WG_WARP_SIZE * 8,
                       DIGEST_BYTES);
}

static void add_digest(const WgRecorder *recorder, uint32_t *digest, const WgAccess *access,
                       uint64_t address) {
    uint32_t room[WG_MAX_THREADS];
    for (uint32_t word = 0; word < wg_words_of(access->bytes); word++)
        *digest = loops_of(recorder)->digest(*digest, address, access->mask,
                                             wg_stored_words(access, word, room), access->bytes);
}

// The rows of a tensor copy differ only in their place.
static bool repeats_range(const WgRecorder *recorder, const WgSeries *latest, const WgAccess *access) {
    const WgLaneLayout *layout = latest && latest->is_scattered ? scattered_layout(recorder, latest) : NULL;
    return layout && layout->threads == 1 && layout->warps == access->mask->warps && !layout->value_words &&
           layout->words[0] == access->mask->lanes[__builtin_ctz(layout->warps)] &&
           layout->bytes == access->bytes;
}

// A pattern keeps only a digest of what it stores. That cannot tell colliding threads apart.
static void record_values(WgRecorder *recorder, Recent *recent, const WgAccess *access, WgSeries *next) {
    const WgTracedSite *site = next->site;
    bool has_values = site->race.has_values;
    if (access->is_range && !has_values && repeats_range(recorder, latest_of(recorder, recent), access)) {
        next->is_scattered = true;
        next->layout_at = latest_of(recorder, recent)->layout_at;
        append(recorder, recent, next);
        return;
    }
    const WgLaneLayout *pattern = access->pattern && !keeps_values(recorder, site, access)
                                      ? pattern_layout(recorder, recent, access)
                                      : NULL;
    if (!pattern || (has_values && pattern->collides && !wg_stores_one_value(access))) {
        WgLaneLayout *layout = draft_layout(recorder, access, has_values ? wg_words_of(access->bytes) : 0);
        if (!layout)
            return;
        wg_layout_keep_values(loops_of(recorder), layout, access);
        keep_scattered(recorder, recent, next);
        append(recorder, recent, next);
        return;
    }
    next->layout = pattern;
    WgSeries *series = append(recorder, recent, next);
    if (series && has_values)
        add_digest(recorder, &series->digest, access, next->address);
    const WgCheckContext *context = recorder->recordings->context;
    recent->is_plain = context->kernel.fast_paths & WG_FAST_MEMO && access->order == WG_WEAK &&
                       !access->async && !access->is_range && !context->in_library[access->instruction->id] &&
                       !(has_values && pattern->collides);
}

// The host may be writing.
static uint64_t peek(const uint8_t *bytes, uint32_t size) {
    switch (size) {
    case 1: return __atomic_load_n(bytes, __ATOMIC_RELAXED);
    case 2: return __atomic_load_n((const uint16_t *)bytes, __ATOMIC_RELAXED);
    case 4: return __atomic_load_n((const uint32_t *)bytes, __ATOMIC_RELAXED);
    case 8: return __atomic_load_n((const uint64_t *)bytes, __ATOMIC_RELAXED);
    default: return wg_hash_mix(peek(bytes, size / 2), peek(bytes + size / 2, size / 2));
    }
}

// Gives a hash of the cells that the strong write under way touches, and keeps them as value `word` of a
// lock.
static uint64_t look_at_cells(const WgRecorder *recorder, uint32_t word) {
    const WgSeries *series = &recorder->turn.series;
    const WgLaneLayout *layout = series->is_scattered
                                     ? (const WgLaneLayout *)(recorder->words.items + recorder->words.count)
                                     : series->layout;
    const uint32_t *offsets = wg_layout_offsets(layout);
    uint32_t *values = (uint32_t *)wg_layout_values(layout);
    uint64_t hash = 0;
    for (size_t i = 0; series->site->race.kind != WG_READ && i < layout->threads; i++) {
        uint64_t cell = peek(recorder->turn.memory + offsets[i], layout->bytes);
        hash = wg_hash_mix(hash, cell);
        if (series->site->may_lock && (word == WG_WORD_FOUND || !series->site->race.has_values))
            values[WG_LOCK_WORDS * i + word] = (uint32_t)cell;
    }
    return hash;
}

static void begin_turn(WgRecorder *recorder, Recent *recent, const WgAccess *access, WgSeries *next) {
    const WgTracedSite *site = next->site;
    uint32_t value_words = site->may_lock          ? WG_LOCK_WORDS
                           : site->race.has_values ? wg_words_of(access->bytes)
                                                   : 0;
    next->is_scattered = value_words || !access->pattern;
    next->layout = next->is_scattered ? draft_layout(recorder, access, value_words)
                                      : pattern_layout(recorder, recent, access);
    if (!next->layout)
        return;
    if (site->race.has_values)
        wg_layout_keep_values(loops_of(recorder), (WgLaneLayout *)next->layout, access);
    recorder->turn.series = *next;
    recorder->turn.recent = recent;
    recorder->turn.memory = access->memory + access->lowest;
    recorder->turn.found = look_at_cells(recorder, WG_WORD_FOUND);
}

void wg_recorder_landed(WgRecorder *recorder) {
    Recent *recent = recorder->turn.recent;
    if (!recent)
        return;
    WgSeries *series = &recorder->turn.series;
    bool changed = look_at_cells(recorder, WG_WORD_LEFT) != recorder->turn.found;
    recorder->worker->changes += changed;
    series->turn = 2 * recorder->worker->changes + !changed;
    recorder->turn.recent = NULL;
    if (series->is_scattered)
        keep_scattered(recorder, recent, series);
    append(recorder, recent, series);
    advance(recorder);
}

static __attribute__((noinline)) void record_access(WgRecorder *recorder, const WgAccess *access) {
    if (recorder->is_full || !access->mask->warps)
        return;
    Recent *recent = recent_at(recorder, access->instruction->id);
    const WgTracedSite *site = site_of(recorder, recent, access);
    if (!site)
        return;
    bool has_own_tick = site->is_shared || site->takes_turns || access->async;
    if (has_own_tick)
        advance(recorder);
    WgSeries next = {.site = site,
                     .count = 1,
                     .tick = recorder->tick,
                     .mbarrier = access->mbarrier,
                     .block = (uint8_t)access->block,
                     .mbarrier_block = (uint8_t)access->mbarrier_block,
                     .before_wait = is_before_wait(recorder, access)};
    if (site->is_shared) {
        next.address = wg_shared_flag(access->target, access->lowest);
    } else {
        next.address = access->region->start + access->window + access->lowest;
        if (recent->region != access->region->start)
            note_region(recorder, recent, access->region);
    }
    if (site->takes_turns) {
        begin_turn(recorder, recent, access, &next);
        return;
    }
    record_values(recorder, recent, access, &next);
    if (has_own_tick)
        advance(recorder);
}

// A plain access, but for its place.
typedef struct WgRecordedLoad {
    Recent *recent; // NULL after a group's last
    const WgTracedSite *site;
    const WgLaneLayout *layout;
    uint64_t address;
    const uint64_t *shift;
    uint32_t block;
} RecordedLoad;

// Most accesses differ from their instruction's last in nothing but their place.
static inline bool is_as_before(const WgRecorder *recorder, const Recent *recent, const WgAccess *access) {
    return recent->is_plain && recent->pattern == access->pattern &&
           recent->launch == recorder->recordings->launches && access->space == WG_GLOBAL &&
           recent->region == access->region->start;
}

// As `append`, but that the series is made in its place: copying one that has just been made stalls.
static inline WgSeries *append_plain(WgRecorder *recorder, Recent *recent, const WgTracedSite *site,
                                     const WgLaneLayout *layout, uint32_t block, uint64_t address) {
    WgSeries *series = latest_of(recorder, recent);
    recorder->just_met = NO_BLOCK;
    if ((!series || series->layout != layout || series->site != site || series->block != block ||
         !extend(series, address, recorder->tick)) &&
        (series = new_series(recorder, recent)))
        *series = (WgSeries){.site = site,
                             .layout = layout,
                             .address = address,
                             .count = 1,
                             .tick = recorder->tick,
                             .block = (uint8_t)block,
                             .before_wait = true};
    return series;
}

void wg_recorder_access(WgRecorder *recorder, const WgAccess *access) {
    if (recorder->is_full)
        return;
    Recent *recent = &recorder->worker->recents[access->instruction->id];
    if (!is_as_before(recorder, recent, access) || recorder->some_waited ||
        keeps_values(recorder, recent->site, access)) {
        record_access(recorder, access);
        return;
    }
    uint64_t address = recent->region + access->window + access->lowest;
    WgSeries *series = append_plain(recorder, recent, recent->site, recent->layout, access->block, address);
    if (series && recent->site->race.has_values)
        add_digest(recorder, &series->digest, access, address);
}

// NULL unless all the group's loads from global memory are as their instructions' last.
static __attribute__((noinline)) RecordedLoad *learn_loads(WgRecorder *recorder, const WgLoadGroup *group) {
    const struct WgGroupedLoad *load, *end = group->loads + group->count;
    Recent *recents = recorder->worker->recents;
    for (load = group->loads; load < end; load++)
        if (load->shift && !is_as_before(recorder, &recents[load->first->instruction->id], load->first))
            return NULL;
    RecordedLoad *all = wg_arena_alloc(&recorder->worker->arena, group->count + 1, sizeof *all), *next = all;
    for (load = group->loads; all && load < end; load++) {
        const WgAccess *first = load->first;
        Recent *recent = &recents[first->instruction->id];
        if (load->shift)
            *next++ = (RecordedLoad){recent,         recent->site,
                                     recent->layout, recent->region + first->window + first->lowest,
                                     load->shift,    first->block};
    }
    return all;
}

bool wg_recorder_loads(WgRecorder *recorder, const WgLoadGroup *group) {
    WgGroupNote *note = wg_group_note(group);
    if (recorder->is_full || recorder->some_waited ||
        (!note->recorded && !(note->recorded = learn_loads(recorder, group))))
        return false;
    for (const RecordedLoad *load = note->recorded; load->recent; load++)
        append_plain(recorder, load->recent, load->site, load->layout, load->block,
                     load->address + *load->shift);
    return true;
}

// ---- Synchronisation ----

static bool matters(const WgRecorder *recorder, const WgSync *sync) {
    switch (sync->kind) {
    case WG_SYNC_EXIT: return recorder->recordings->sites.survey.counts_arrivals;
    case WG_SYNC_BARRIER_ARRIVE: return sync->thread_count;
    case WG_SYNC_COMMIT: return sync->async != WG_ASYNC_MMA;
    // With `.read`, a bulk copy's write to global memory goes on.
    case WG_SYNC_WAIT_GROUP:
        return sync->async != WG_ASYNC_MMA && !wg_instruction_has(sync->instruction, WG_MOD_READ);
    case WG_SYNC_ABORT:
    case WG_SYNC_INIT_FENCE:
    case WG_SYNC_PROXY_FENCE:
    case WG_SYNC_GRID_WAIT:
    case WG_SYNC_MBARRIER_INVAL:
    case WG_SYNC_MBARRIER_BYTES: return false;
    default: return true;
    }
}

static bool same_sync(const WgSync *a, const WgSync *b) {
    return a->kind == b->kind && a->block == b->block && a->target == b->target && a->number == b->number &&
           a->thread_count == b->thread_count && !a->mask == !b->mask &&
           (!a->mask || wg_mask_equal(a->mask, b->mask));
}

typedef struct KeptSync {
    WgSync sync;
    WgMask mask;
    Recent recent; // its own series, since one instruction may go round several mbarriers and kinds of step
} KeptSync;

static KeptSync *intern_sync(WgRecording *worker, const WgSync *sync) {
    enum { FIELDS = 6 };
    uint32_t key[FIELDS + WG_MAX_WARPS] = {sync->instruction ? sync->instruction->id : UINT32_MAX,
                                           sync->kind,
                                           sync->block,
                                           sync->target,
                                           sync->number,
                                           sync->thread_count};
    uint32_t warps = sync->mask ? sync->mask->warps : 0;
    WG_EACH_BIT (warp, warps)
        key[FIELDS + warp] = sync->mask->lanes[warp];
    size_t size = (FIELDS + (warps ? wg_warps_end(warps) : 0)) * sizeof *key;
    KeptSync *kept = wg_map_get(&worker->syncs, key, size);
    if (kept)
        return kept;
    kept = wg_arena_alloc(&worker->arena, 1, sizeof *kept);
    if (!kept || !wg_map_put(&worker->syncs, key, size, kept))
        return NULL;
    kept->sync = *sync;
    if (sync->mask) {
        kept->mask = *sync->mask;
        kept->sync.mask = &kept->mask;
    }
    return kept;
}

static void note_wait(WgRecorder *recorder, const WgSync *sync) {
    if (sync->kind == WG_SYNC_GRID_WAIT) {
        if (!recorder->some_waited)
            memset(recorder->waited, 0,
                   recorder->recordings->context->cluster_blocks * sizeof *recorder->waited);
        recorder->some_waited = true;
        wg_mask_join(&recorder->waited[sync->block], sync->mask);
    } else if (sync->kind == WG_SYNC_BLOCK || sync->kind == WG_SYNC_BARRIER_PASS ||
               sync->kind == WG_SYNC_WARP || sync->kind == WG_SYNC_CLUSTER_WAIT ||
               sync->kind == WG_SYNC_MBARRIER_WAIT) {
        recorder->all_waited = recorder->some_waited;
    }
}

// A barrier with no count is one of the whole block, whoever has exited and however its threads arrived.
static __attribute__((noinline)) void record_sync(WgRecorder *recorder, const WgSync *sync) {
    WgSync whole = {.kind = WG_SYNC_BLOCK, .block = sync->block};
    if (sync->kind == WG_SYNC_BLOCK || (sync->kind == WG_SYNC_BARRIER_PASS && !sync->thread_count))
        sync = &whole;
    const WgModule *module = recorder->recordings->context->kernel.module;
    Recent *recent = recent_at(recorder, sync->instruction ? sync->instruction->id
                                                           : module->instruction_count + sync->kind);
    if ((!recent->sync || !same_sync(&recent->sync->sync, sync)) &&
        !(recent->sync = intern_sync(recorder->worker, sync))) {
        fail(recorder);
        return;
    }
    advance(recorder);
    append(
        recorder, &recent->sync->recent,
        &(WgSeries){
            .sync = &recent->sync->sync, .count = 1, .tick = recorder->tick, .block = (uint8_t)sync->block});
    advance(recorder);
    if (sync == &whole && recorder->recordings->context->kernel.fast_paths & WG_FAST_MEMO)
        recorder->just_met = sync->block;
}

// Of several barriers with no step between them, the first orders all that the others do.
void wg_recorder_sync(WgRecorder *recorder, const WgSync *sync) {
    note_wait(recorder, sync);
    if ((sync->kind != WG_SYNC_BLOCK || sync->block != recorder->just_met) && !recorder->is_full &&
        matters(recorder, sync))
        record_sync(recorder, sync);
}

// ---- Tapes ----

// Records its events up to the next store to global memory, and passes over that.
static void catch_up(WgRecorder *recorder) {
    const WgTape *tape = recorder->tape;
    while (recorder->taped < tape->event_count) {
        const struct WgTapedEvent *event = &tape->events[recorder->taped++];
        if (event->sync)
            wg_recorder_sync(recorder, event->sync);
        if (!event->access || event->access->space != WG_GLOBAL)
            continue;
        if (event->access->kind != WG_READ)
            return;
        WgAccess load = wg_taped_access(event, tape->shifts);
        wg_recorder_access(recorder, &load);
    }
}

void wg_recorder_taped_store(WgRecorder *recorder, const WgAccess *store) {
    if (recorder->failed)
        return;
    WgStreak *streak = &recorder->worker->streak;
    if (recorder->digests) {
        add_digest(recorder, &recorder->digests[streak->digest_places.items[recorder->taped++]], store,
                   store->region->start + store->window + store->lowest);
        return;
    }
    catch_up(recorder);
    wg_recorder_access(recorder, store);
    if (!WG_PUSH(&streak->digest_places, (uint32_t)recorder->worker->recents[store->instruction->id].series))
        fail(recorder);
}

// ---- The end of a cluster ----

static bool has_access(const WgTrace *trace) {
    for (size_t i = 0; i < trace->count; i++)
        if (wg_series_is_global(&trace->series[i]))
            return true;
    return false;
}

static void count_bytes(WgRecordings *recordings, WgRecording *worker) {
    enum { COUNTED_AT_ONCE = 1 << 20 };
    size_t uncounted = worker->arena.size + worker->archive.unfolded_bytes - worker->counted_bytes;
    if (uncounted > COUNTED_AT_ONCE) {
        recordings->bytes += uncounted;
        worker->counted_bytes += uncounted;
    }
}

// Gives whether it went on with a run.
static bool archive(WgRecorder *recorder, WgTrace trace, bool is_large) {
    WgRecordings *recordings = recorder->recordings;
    if (!has_room(recordings)) {
        recordings->lost_traces = true;
        return false;
    }
    recorder->failed =
        !wg_archive_add(&recorder->worker->archive, &recordings->sites.survey, trace, is_large);
    count_bytes(recordings, recorder->worker);
    return !recorder->failed && wg_archive_went_on(&recorder->worker->archive);
}

void wg_recorder_finish(WgRecorder *recorder) {
    WgRecording *worker = recorder->worker;
    if (recorder->digests) {
        count_bytes(recorder->recordings, worker);
        return;
    }
    if (recorder->tape)
        catch_up(recorder);
    WgTrace trace = {recorder->cluster, recorder->series.items, recorder->series.count};
    if (recorder->failed || !has_access(&trace))
        return;
    if (recorder->is_full)
        recorder->recordings->lost_accesses = true;
    for (WgSeries *series = trace.series; series < trace.series + trace.count; series++)
        if (series->is_scattered)
            series->layout = scattered_layout(recorder, series);
    WgStreak *streak = &worker->streak;
    wg_streak_end(streak, &worker->claims);
    streak->trace_bytes = trace_bytes(recorder);
    streak->is_large = would_pass(recorder, streak->trace_bytes, FOLDING_BYTES);
    bool went_on = recorder->tape && !recorder->is_full && wg_place_digests(streak, &trace);
    went_on &= wg_claims_add(&worker->claims, &trace, streak->is_large);
    streak->is_archived = has_access(&trace);
    went_on &= !streak->is_archived || archive(recorder, trace, streak->is_large);
    if (recorder->tape)
        wg_streak_follow(streak, recorder->tape, recorder->cluster, went_on);
}

void wg_recording_end(WgRecording *worker) {
    wg_streak_end(&worker->streak, &worker->claims);
    wg_claims_end_sweeps(&worker->claims);
}
