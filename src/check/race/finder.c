// Finds races with as little work as will do. A barrier of the whole block orders all before it, so each
// interval between two is judged by itself, in the first of these modes that can:
//
//     recalling         it follows an interval that the memo knows: a comparison for each event
//     prefiltering      no two threads touch the same bytes: a few instructions for each lane
//     by warps          only lanes of one warp do, and they meet in between: a few more
//     detecting         vector clocks
//
// Each mode first catches up from the log. Clusters, mbarriers and the async proxy carry state through
// barriers: with those, a cluster's whole run is one interval, which is recalled or else detected. Without
// WG_FAST_MEMO everything is detected, and no event is left out (loops.h, thinning.h).
#include "check/race/detector.h"
#include "check/race/loops.h"
#include "check/race/thinning.h"
#include "check/race/widen.h"

typedef enum Mode { RECALLING, PREFILTERING, PREFILTERING_WARPS, DETECTING } Mode;

typedef struct Finder {
    WgCheck check;
    const WgCheckContext *context;
    WgFindings *findings;
    WgTraits traits;
    Mode mode;
    uint64_t serial; // of the cluster, among those that this finder has seen
    uint64_t numbered_reads;
    bool undivided;     // the cluster is one interval
    bool warps_meet;    // in this interval
    bool logging;       // the log holds the whole interval
    bool memorable;     // and the memo could hold it
    bool cut_short;     // the cluster will not run to its end
    WgRaceMemoNode *at; // the last event that the memo knew
    size_t recalled;    // entries of the log up to there
    uint32_t exiting;   // blocks with `exits`
    WgLog log;
    WgRaceLoop loop;
    WgRaceMemo memo;
    WgPrefilter prefilter;
    WgWarpPrefilter warp_prefilter;
    WgWidening widening;
    WgThinning thinning;
    WgDetector detector;
    WgMask exits[WG_MAX_CLUSTER]; // held back, since they matter only to a later synchronisation
} Finder;

// ---- Modes ----

// The races that are listed for the memo must not depend on values, as thinning does.
static bool can_thin(const Finder *finder, const WgAccess *access) {
    const WgTraits *traits = &finder->traits;
    return (!access->pattern || !finder->detector.listing) && access->order != WG_VOLATILE &&
           finder->context->kernel.fast_paths & WG_FAST_MEMO && !finder->undivided && !traits->copies &&
           !traits->flags && !traits->meetings;
}

static void detect_news(Finder *finder, const WgRaceStep *step) {
    WgMask news;
    wg_thin(&finder->thinning, step->access, step->call, finder->context->shared_end, &news);
    if (news.warps)
        wg_detector_access(&finder->detector, step->access, &news, step->call);
}

static void detect(Finder *finder, const WgRaceStep *step) {
    WgDetector *detector = &finder->detector;
    if (detector->failed)
        return;
    if (step->type == WG_STEP_ACCESS && can_thin(finder, step->access))
        detect_news(finder, step);
    else if (step->type == WG_STEP_ACCESS)
        wg_detector_access(detector, step->access, step->access->mask, step->call);
    else if (step->type == WG_STEP_RANGE_ACCESS)
        for (WgAccess run = {0}; !detector->failed && wg_next_run(step->access, &run);)
            wg_detector_range_access(detector, &run, step->call);
    else if (step->type == WG_STEP_GLOBAL_ACCESS)
        wg_detector_global_access(detector, step->access);
    else
        wg_detector_sync(detector, step->sync, step->call);
}

// Catches up with the log's first `count` entries.
static void start_detecting(Finder *finder, size_t count) {
    finder->mode = DETECTING;
    wg_detector_restart(&finder->detector);
    wg_thinning_start(&finder->thinning);
    finder->detector.listing = finder->logging && finder->memorable && !finder->memo.refused;
    for (size_t i = 0; i < count; i++) {
        const WgLogEntry *entry = &finder->log.entries.items[i];
        WgRaceStep step = *entry->step;
        WgAccess access;
        if (step.type == WG_STEP_ACCESS) {
            access = *step.access;
            access.memory = entry->by_address ? entry->by_address : finder->log.memory[access.target];
            access.stored_context = entry->by_thread;
            step.access = &access;
        }
        detect(finder, &step);
    }
}

static bool passes_prefilter(Finder *finder, const WgRaceStep *step) {
    if (finder->mode == PREFILTERING_WARPS)
        return wg_warp_prefilter_pass(&finder->warp_prefilter, step);
    return step->type != WG_STEP_ACCESS || wg_prefilter_pass(&finder->prefilter, step->access);
}

static bool log_passes_prefilter(Finder *finder) {
    for (size_t i = 0; i < finder->log.entries.count; i++)
        if (!passes_prefilter(finder, finder->log.entries.items[i].step))
            return false;
    return true;
}

// When a prefilter has refused the log: gives whether that of warps passes it, if it has not been tried with
// cells as narrow.
static bool prefilter_warps(Finder *finder) {
    if (!finder->warps_meet)
        return false;
    uint32_t shift = UINT32_MAX;
    for (size_t i = 0; i < finder->log.entries.count; i++)
        shift = WG_MIN(shift, wg_widest_shift(finder->log.entries.items[i].step));
    if (finder->mode == PREFILTERING_WARPS && shift == finder->warp_prefilter.shift)
        return false;
    finder->mode = PREFILTERING_WARPS;
    wg_warp_prefilter_start(&finder->warp_prefilter, shift);
    return log_passes_prefilter(finder);
}

static void stop_recalling(Finder *finder) {
    finder->mode = PREFILTERING;
    finder->recalled = finder->log.entries.count;
    wg_prefilter_start(&finder->prefilter);
    if (finder->undivided || (!log_passes_prefilter(finder) && !prefilter_warps(finder)))
        start_detecting(finder, finder->log.entries.count);
}

static bool recall(Finder *finder, const WgRaceStep *step) {
    WgRaceMemoNode *next = wg_race_memo_follow(&finder->memo, finder->at, step);
    if (!next)
        return false;
    const WgRaceStep *kept =
        next->step.widened ? wg_log_keep(&finder->log, step, next->step.access) : &next->step;
    if (!kept || !wg_log_add(&finder->log, kept, step))
        return false;
    finder->at = next;
    return true;
}

// Once the detector runs, the log serves only the memo and the copies that a barrier must carry.
static const WgRaceStep *log_step(Finder *finder, const WgRaceStep *step) {
    finder->memorable &= wg_race_memo_can_hold(step);
    if (finder->mode == DETECTING && (!finder->memorable || finder->memo.refused) &&
        (finder->undivided || !finder->traits.copies))
        finder->logging = false;
    const WgRaceStep *kept = finder->logging ? wg_log_keep(&finder->log, step, NULL) : NULL;
    finder->logging = kept && wg_log_add(&finder->log, kept, step);
    return finder->logging ? kept : NULL;
}

// What later rounds store could turn a race of equal stores into an error. A widened step has lost its base.
static bool enter_loop(Finder *finder, const WgRaceStep *step) {
    if (!finder->logging || finder->at->after_widening ||
        (finder->mode == DETECTING && finder->detector.equal_stores) ||
        !wg_race_loop_find(&finder->loop, &finder->log, step, finder->traits.flags))
        return false;
    if (!wg_log_save_values(&finder->log))
        wg_race_loop_reset(&finder->loop);
    return finder->loop.period;
}

static void judge(Finder *finder, const WgRaceStep *step, bool may_loop) {
    finder->warps_meet |= step->type == WG_STEP_SYNC && step->sync->kind == WG_SYNC_WARP;
    bool was_recalling = finder->mode == RECALLING;
    if (was_recalling && recall(finder, step))
        return;
    // The memo holds a loop as it was shortened, so its path ends where the rounds were left out.
    if (may_loop && (was_recalling || finder->log.entries.count >= finder->loop.next_search) &&
        enter_loop(finder, step))
        return;
    if (was_recalling)
        stop_recalling(finder);
    size_t earlier = finder->log.entries.count;
    const WgRaceStep *kept = log_step(finder, step);
    if (finder->mode != DETECTING) {
        if (kept && (passes_prefilter(finder, kept) || prefilter_warps(finder)))
            return;
        start_detecting(finder, earlier);
    }
    detect(finder, step);
}

static void leave_loop(Finder *finder) {
    WgRaceLoop *loop = &finder->loop;
    size_t matched = loop->period ? loop->matched : 0;
    loop->period = 0;
    for (size_t i = 0; i < matched; i++) {
        WgRaceStep step = *finder->log.entries.items[loop->first + i].step;
        WgAccess access;
        if (step.type == WG_STEP_ACCESS) {
            access = *step.access;
            access.memory = finder->log.memory[access.target];
            step.access = &access;
        }
        judge(finder, &step, false);
    }
}

static void take(Finder *finder, const WgRaceStep *step) {
    if (finder->loop.period) {
        if (wg_race_loop_follow(&finder->loop, &finder->log, step))
            return;
        leave_loop(finder);
    }
    judge(finder, step, true);
}

// ---- Intervals ----

static void start_interval(Finder *finder) {
    WgLog *log = &finder->log;
    wg_log_start(log);
    wg_race_loop_reset(&finder->loop);
    finder->exiting = 0;
    finder->logging = finder->context->kernel.fast_paths & WG_FAST_MEMO;
    finder->memorable = true;
    finder->warps_meet = false;
    finder->mode = RECALLING;
    if (!finder->logging)
        start_detecting(finder, 0);
    for (size_t i = 0; i < log->carried.count; i++)
        take(finder, log->carried.items[i]);
}

// Whether the interval left the memo's path only by another choice of lanes or addresses.
static bool varied(const Finder *finder) {
    const WgRaceMemoNode *guess = finder->at->guess;
    if (!guess || guess->step.type != WG_STEP_ACCESS || finder->recalled == finder->log.entries.count)
        return false;
    const WgRaceStep *step = finder->log.entries.items[finder->recalled].step;
    return step->type == WG_STEP_ACCESS && step->access->instruction == guess->step.access->instruction;
}

// Gives the interval's end in the memo, or NULL. A path that was widened promises more than this interval has
// shown, so it can only be continued by widening.
static WgRaceMemoNode *memorise(Finder *finder, const WgRace *races, size_t race_count) {
    WgRaceMemoNode *at = finder->at;
    WgLog *log = &finder->log;
    bool exact = finder->memorable && !at->after_widening;
    bool widened = finder->mode != DETECTING && !finder->memo.refused && (!exact || varied(finder)) &&
                   wg_widen_interval(&finder->widening, at, log, finder->recalled, &finder->prefilter,
                                     finder->mode == PREFILTERING_WARPS ? &finder->warp_prefilter : NULL);
    if (!exact && !widened)
        return NULL;
    for (size_t i = finder->recalled; at && i < log->entries.count; i++)
        at = wg_race_memo_extend(&finder->memo, at,
                                 widened ? &finder->widening.steps.items[i] : log->entries.items[i].step);
    return at && at->parent ? wg_race_memo_close(&finder->memo, at, races, race_count) : NULL;
}

// A cluster counts each cell once, so it need not hear of the same races twice.
static void repeat_races(Finder *finder, WgRecalledRaces *races) {
    WgRaceSink *sink = finder->detector.sink;
    for (size_t i = 0; races->told != finder->serial && i < races->count; i++)
        sink->race(sink, &races->items[i]);
    races->told = finder->serial;
}

// Gives whether the interval was free of races.
static bool judge_interval(Finder *finder) {
    WgDetector *detector = &finder->detector;
    leave_loop(finder);
    if (finder->mode == RECALLING) {
        if (!finder->log.entries.count)
            return true;
        if (finder->at->end && !finder->cut_short) {
            finder->at = finder->at->end;
            if (finder->at->races)
                repeat_races(finder, finder->at->races);
            return !finder->at->races;
        }
        stop_recalling(finder);
    }
    if (finder->mode == DETECTING)
        wg_detector_settle(detector);
    if (finder->undivided && !finder->cut_short && !detector->failed)
        wg_detector_finish(detector);
    bool clean = finder->mode != DETECTING || !detector->found;
    WgRaceMemoNode *end = NULL;
    if (finder->logging && !finder->cut_short && (clean || detector->listing))
        end = memorise(finder, detector->listed.races.items, clean ? 0 : detector->listed.races.count);
    finder->at = end ? end : &finder->memo.root;
    return clean;
}

static void flush_exits(Finder *finder) {
    uint32_t exiting = finder->exiting;
    finder->exiting = 0;
    WG_EACH_BIT (block, exiting) {
        WgSync exit = {.kind = WG_SYNC_EXIT, .block = block, .mask = &finder->exits[block]};
        take(finder, &(WgRaceStep){.type = WG_STEP_SYNC, .sync = &exit});
    }
}

// The barrier of a block that is the whole cluster.
static void end_interval(Finder *finder, const WgSync *barrier) {
    bool clean = judge_interval(finder);
    // Copies in flight can be carried only if the log knows which they are, and they do not race each other.
    bool carries = !finder->traits.copies || (finder->logging && !finder->log.uneven && clean);
    if (carries) {
        start_interval(finder);
        return;
    }
    // The detector keeps its state from here to the cluster's end.
    if (finder->mode != DETECTING)
        start_detecting(finder, finder->log.entries.count);
    finder->logging = false;
    flush_exits(finder);
    detect(finder, &(WgRaceStep){.type = WG_STEP_SYNC, .sync = barrier});
}

// ---- Events ----

static const WgInstruction *call_of(const Finder *finder, const WgInstruction *instruction, uint32_t block,
                                    const WgMask *mask) {
    if (!instruction || !finder->context->in_library[instruction->id] || !mask || !mask->warps)
        return NULL;
    return wg_findings_call_site(finder->findings, instruction, block, wg_mask_first(mask)).call;
}

static void on_start(WgObserver *self, const WgClusterStart *start) {
    (void)start;
    Finder *finder = (Finder *)self;
    bool undivided = finder->context->cluster_blocks > 1 || finder->traits.mbarriers || finder->traits.mma;
    if (wg_race_memo_review(&finder->memo, undivided != finder->undivided))
        finder->at = &finder->memo.root;
    finder->log.pending.count = 0;
    finder->cut_short = false;
    finder->serial++;
    finder->undivided = undivided;
    start_interval(finder);
}

static __attribute__((noinline)) void take_access(Finder *finder, const WgAccess *access) {
    if (!access->mask->warps)
        return;
    const WgInstruction *call = call_of(finder, access->instruction, access->block, access->mask);
    take(finder, &(WgRaceStep){.type = WG_STEP_ACCESS, .call = call, .access = access});
}

static __attribute__((noinline)) void take_other_access(Finder *finder, const WgAccess *access) {
    if (access->space == WG_SHARED) {
        const WgInstruction *call = call_of(finder, access->instruction, access->block, access->mask);
        take(finder, &(WgRaceStep){.type = WG_STEP_RANGE_ACCESS, .call = call, .access = access});
    } else if (access->mask->warps && !access->is_range) {
        take(finder, &(WgRaceStep){.type = WG_STEP_GLOBAL_ACCESS, .access = access});
    }
}

static void number_read(Finder *finder, WgRaceMemoNode *node, const WgAccess *access) {
    WgAccessNote *note = wg_note_of(access);
    if (!note || access->kind != WG_READ || access->async)
        return;
    if (!note->read_number)
        note->read_number = ++finder->numbered_reads;
    node->read_number = note->read_number;
}

static __attribute__((noinline)) void take_any_access(Finder *finder, const WgAccess *access) {
    if (wg_access_sort(access) != WG_SHARED_LANES) {
        take_other_access(finder, access);
        return;
    }
    WgRaceMemoNode *guess = finder->at->guess;
    finder->log.memory[access->target] = access->memory;
    if (finder->mode == RECALLING && !finder->loop.period && guess &&
        wg_race_memo_is_access(guess, access, NULL) &&
        wg_log_add_access(&finder->log, &guess->step, access)) {
        finder->at = guess;
        number_read(finder, guess, access);
    } else {
        take_access(finder, access);
    }
}

// The commonest event is a read that the memo expects, which its note shows with no look at the event.
static void on_access(WgObserver *self, const WgAccess *access) {
    Finder *finder = (Finder *)self;
    const WgAccessNote *note = wg_note_of(access);
    WgRaceMemoNode *guess = finder->at->guess;
    WgLog *log = &finder->log;
    if (note && note->read_number && guess && guess->read_number == note->read_number &&
        finder->mode == RECALLING && !finder->loop.period && log->entries.count < log->entries.capacity) {
        log->entries.items[log->entries.count++] = (WgLogEntry){&guess->step, NULL, NULL};
        finder->at = guess;
        __builtin_prefetch(guess->guess);
    } else {
        take_any_access(finder, access);
    }
}

static bool take_loads(WgCheck *self, const WgLoadGroup *group) {
    Finder *finder = (Finder *)self;
    WgLog *log = &finder->log;
    if (finder->mode != RECALLING || finder->loop.period)
        return false;
    const WgRaceLeap *leap = finder->at->leap;
    if (!leap || leap->group != group->number)
        leap = wg_race_memo_leap(&finder->memo, finder->at, group);
    if (!leap || log->entries.capacity - log->entries.count < leap->count)
        return false;
    WgLogEntry *entries = log->entries.items + log->entries.count;
    for (uint32_t i = 0; i < leap->count; i++)
        entries[i] = (WgLogEntry){leap->steps[i], NULL, NULL};
    log->entries.count += leap->count;
    finder->at = leap->to;
    __builtin_prefetch(leap->to);
    return true;
}

static void hold_exit(Finder *finder, const WgSync *sync) {
    WgMask *exits = &finder->exits[sync->block];
    if (!(finder->exiting >> sync->block & 1))
        *exits = (WgMask){0};
    finder->exiting |= 1u << sync->block;
    WG_EACH_BIT (warp, sync->mask->warps)
        wg_mask_set_warp(exits, warp, exits->lanes[warp] | sync->mask->lanes[warp]);
}

static void take_sync(Finder *finder, const WgSync *sync) {
    if (sync->kind == WG_SYNC_BLOCK && !finder->undivided) {
        end_interval(finder, sync);
        return;
    }
    flush_exits(finder);
    const WgInstruction *call = call_of(finder, sync->instruction, sync->block, sync->mask);
    take(finder, &(WgRaceStep){.type = WG_STEP_SYNC, .call = call, .sync = sync});
}

// A barrier with no count is one of the whole block, even if its threads arrive apart.
static void on_sync(WgObserver *self, const WgSync *sync) {
    Finder *finder = (Finder *)self;
    if (sync->kind == WG_SYNC_EXIT)
        hold_exit(finder, sync);
    else if (sync->kind == WG_SYNC_ABORT)
        finder->cut_short |= finder->undivided;
    else if (sync->kind == WG_SYNC_BARRIER_PASS && !sync->thread_count)
        take_sync(finder, &(WgSync){.kind = WG_SYNC_BLOCK, .block = sync->block, .mask = sync->mask});
    else if (sync->kind != WG_SYNC_BARRIER_ARRIVE || sync->thread_count)
        take_sync(finder, sync);
}

static void on_stall(WgObserver *self, const WgStall *stall) {
    (void)stall;
    ((Finder *)self)->cut_short = true;
}

static void on_finish(WgObserver *self) {
    Finder *finder = (Finder *)self;
    WgDetector *detector = &finder->detector;
    judge_interval(finder);
    detector->sink->finish(detector->sink);
    finder->check.failed |= detector->failed;
}

static void close_finder(WgCheck *self) {
    Finder *finder = (Finder *)self;
    finder->detector.sink->close(finder->detector.sink);
    wg_detector_free(&finder->detector);
    wg_prefilter_free(&finder->prefilter);
    wg_warp_prefilter_free(&finder->warp_prefilter);
    wg_race_memo_free(&finder->memo);
    wg_log_free(&finder->log);
    wg_thinning_free(&finder->thinning);
    free(finder->widening.steps.items);
    free(finder);
}

WgCheck *wg_race_finder_open(const WgCheckContext *context, WgFindings *findings, WgRaceSink *sink) {
    Finder *finder = calloc(1, sizeof *finder);
    if (!finder) {
        sink->close(sink);
        return NULL;
    }
    finder->context = context;
    finder->findings = findings;
    finder->traits = wg_race_traits(context);
    finder->check.close = close_finder;
    finder->check.take_loads = take_loads;
    finder->check.events = (WgObserver){
        .start = on_start,
        .access = on_access,
        .hears = WG_HEAR_SHARED | finder->traits.flags << WG_STRONG_GLOBAL,
        .sync = on_sync,
        .stall = on_stall,
        .finish = on_finish,
    };
    wg_log_init(&finder->log);
    wg_race_memo_init(&finder->memo);
    finder->at = &finder->memo.root;
    wg_detector_init(&finder->detector, context, finder->traits, sink);
    return &finder->check;
}
