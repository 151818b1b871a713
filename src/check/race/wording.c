// Makes findings of races: one for each pair of lines and variable, counted once for each cell and block, so
// that the count does not depend on the order in which threads ran.
#include "check/race/race.h"

#include "check/race/excerpt.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LINES = 32 };

// Code that relies on lock step has one cause however many lines it has. This gathers it, for one variable.
typedef struct LockStep {
    WgRace first;
    const WgRaceSite *lines[MAX_LINES];
    size_t line_count;
    uint64_t count;
} LockStep;

typedef struct Wording {
    WgRaceSink sink;
    WgFindings *findings;
    WgMap cells; // for each cause in this cluster, a bit for each address already counted
    WgArena arena;
    WG_VEC(LockStep) lock_steps;
} Wording;

// ---- Phrases ----

static bool one_block(const WgRace *race) {
    return race->earlier.block == race->later.block;
}

static bool one_warp(const WgRace *race) {
    return one_block(race) && race->earlier.thread / WG_WARP_SIZE == race->later.thread / WG_WARP_SIZE;
}

static const char *noun(const WgRaceSite *site) {
    switch (site->async) {
    case WG_SYNCHRONOUS:
        return site->kind == WG_READ ? "a read" : site->kind == WG_WRITE ? "a write" : "an atomic";
    case WG_ASYNC_COPY: return "a `cp.async`";
    case WG_ASYNC_MMA: return "a `wgmma`";
    default: return site->async_proxy ? "a bulk copy" : "an asynchronous store";
    }
}

static const char *verb(const WgRaceSite *site) {
    if (site->async)
        return site->kind == WG_READ ? "starts reading" : "starts writing";
    return site->kind == WG_ATOMIC ? "atomically updates" : wg_access_verb(site->kind);
}

static const char *barrier_for(const WgRace *race) {
    if (!one_block(race))
        return "`cluster.sync()`";
    return one_warp(race) ? "`__syncwarp()` (these threads are in one warp) or `__syncthreads()`"
                          : "`__syncthreads()`";
}

static const char *say_line(WgFindings *findings, WgSourcePlace place, WgSourcePlace other) {
    if (strcmp(place.file, other.file) == 0)
        return wg_say(findings, "line %u", place.line);
    const char *slash = strrchr(place.file, '/');
    return wg_say(findings, "%s:%u", slash ? slash + 1 : place.file, place.line);
}

// ---- Cures ----

static const char *cure_with_barrier(WgFindings *findings, const WgRace *race, const WgFinding *finding) {
    WgSourcePlace later = finding->locations[0].place, earlier = finding->locations[1].place;
    const char *barrier = barrier_for(race), *first = say_line(findings, earlier, later);
    if (race->earlier.site->line == race->later.site->line && finding->locations[0].inlined.count)
        return wg_say(findings, "if this call runs again on the same storage, put %s between the calls",
                      barrier);
    if (race->earlier.site->line == race->later.site->line)
        return wg_say(findings,
                      "put %s between one thread's write and another's read: after this line if it is in "
                      "a loop, or else read into a local variable, synchronise, then write",
                      barrier);
    if (strcmp(earlier.file, later.file) == 0 && later.line < earlier.line)
        return wg_say(findings,
                      "put %s after %s and before line %u runs, where all threads reach it; in a loop, "
                      "that is the end of its body",
                      barrier, first, later.line);
    return wg_say(findings, "put %s between %s and %s, where all threads reach it", barrier, first,
                  say_line(findings, later, earlier));
}

static const char *cure_async(WgFindings *findings, const WgRace *race) {
    static const char *const waits[] = {
        [WG_ASYNC_COPY] =
            "commit the copy, wait for its group (`cp.async.wait_group`, `__pipeline_wait_prior`)",
        [WG_ASYNC_BULK] = "commit the copy, wait for its group (`cp.async.bulk.wait_group.read`)",
        [WG_ASYNC_MMA] = "commit the `wgmma`, wait for its group (`wgmma.wait_group`)",
    };
    WgAsync async = race->earlier.site->async;
    if (async == WG_ASYNC_MBARRIER)
        return "wait for the phase of the copy's mbarrier before touching its bytes";
    if (one_block(race) && race->earlier.thread == race->later.thread)
        return wg_say(findings, "%s, and only then touch its bytes", waits[async]);
    return wg_say(findings, "%s, and only then synchronise with the threads that touch its bytes",
                  waits[async]);
}

static void word_plain(WgFindings *findings, const WgRace *race, const char *name, WgFinding *finding) {
    const WgRaceSite *earlier = race->earlier.site, *later = race->later.site;
    finding->message = wg_say(findings, "%s of %s is not ordered after %s", noun(later), name, noun(earlier));
    if (earlier->async) {
        finding->notes[0] =
            wg_say(findings, "%s goes on until a wait covers it; a barrier alone does not", noun(earlier));
        finding->help = cure_async(findings, race);
        return;
    }
    finding->help = cure_with_barrier(findings, race, finding);
    if (earlier->kind == WG_ATOMIC && later->kind == WG_ATOMIC) {
        finding->notes[0] =
            "atomics exclude each other only if they have one size, and a scope that includes both threads";
        finding->help = "use one width, and a wide enough scope, for all atomics on these bytes";
    } else if (earlier->kind == WG_ATOMIC || later->kind == WG_ATOMIC) {
        finding->notes[0] = "an atomic is safe only against other atomics, and orders nothing else";
    } else if (one_warp(race)) {
        finding->notes[0] =
            "the lanes of a warp are separate threads: neither lock step nor a shuffle orders their memory";
    } else if (earlier->kind == WG_WRITE && later->kind == WG_WRITE) {
        finding->notes[0] = "nothing orders the two, so either value may be the one that stays";
    } else {
        finding->notes[0] = "nothing orders the two, so the read may see the old value or the new";
    }
}

static void word_lost_updates(WgFindings *findings, const WgRace *race, const char *name,
                              WgFinding *finding) {
    finding->message = wg_say(findings, "several threads write one cell of %s, and updates are lost", name);
    finding->notes[0] =
        "this is a race, not a bank conflict: a bank conflict only costs time, and never changes a result";
    if (race->form == WG_RACE_UPDATE) {
        finding->notes[1] =
            "each thread reads the cell, changes its own copy and writes that back, over what others wrote";
        finding->help = "make the update atomic (`atomicAdd`, `atomicMax` ...), or give each thread its own "
                        "cell and reduce";
        return;
    }
    finding->notes[1] = "one thread's store survives, and which one is not defined";
    finding->ptx = wg_store_excerpt(findings, race->later.site->origin.instruction);
    if (finding->ptx)
        finding->notes[2] =
            "the compiler assumes that there is no race, so it may fold a thread's updates into one "
            "store; the PTX shows what each thread stores";
    finding->help =
        "to combine the values, use an atomic (`atomicAdd`, `atomicMax` ...); to keep one, let a single "
        "thread store it; to keep all, give each thread its own cell";
}

static bool is_one_store(const WgRace *race) {
    return race->earlier.site == race->later.site && race->later.site->kind == WG_WRITE &&
           !race->later.site->async;
}

static void word(WgFindings *findings, const WgRace *race, const char *name, WgFinding *finding) {
    switch (race->form) {
    case WG_RACE_UPDATE: word_lost_updates(findings, race, name, finding); break;
    case WG_RACE_PLAIN:
        if (is_one_store(race) && !finding->locations[0].inlined.count)
            word_lost_updates(findings, race, name, finding);
        else
            word_plain(findings, race, name, finding);
        break;
    case WG_RACE_PROXY:
        finding->message =
            wg_say(findings, "%s reads %s with no proxy fence after the store", noun(race->later.site), name);
        finding->notes[0] =
            "it reads through the async proxy, which may miss ordinary stores even after a barrier";
        finding->help = "put `fence.proxy.async` after the stores and before the barrier that follows them";
        break;
    case WG_RACE_MBARRIER:
        finding->message =
            wg_say(findings, "a use of the mbarrier in %s is not ordered after its initialisation", name);
        finding->help = wg_say(findings, "put %s after the initialisation",
                               one_block(race) ? "`__syncthreads()`" : "`cluster.sync()`");
        break;
    case WG_RACE_DEPARTED:
        finding->message = wg_say(findings, "%s of another block's %s may come after that block has ended",
                                  noun(race->later.site), name);
        finding->notes[0] = "a block's shared memory is gone once its threads have exited";
        finding->help = "put `cluster.sync()` after the last access to another block, before the kernel ends";
        break;
    case WG_RACE_VOLATILE:
        finding->message = wg_say(findings, "volatile accesses to %s are not ordered", name);
        finding->notes[0] =
            one_warp(race)
                ? "this assumes that a warp's lanes run in lock step, which no GPU since sm_70 promises"
                : "`volatile` keeps the accesses in the code, but orders nothing between threads";
        finding->help =
            one_warp(race)
                ? "put `__syncwarp()` between each step's reads and its writes, and after the writes; or use "
                  "`__shfl_down_sync`"
                : "use `__syncthreads()`; for a flag, use `cuda::atomic_ref` with release and acquire, or "
                  "`__threadfence_block()` both before it is set and after it is seen";
        break;
    case WG_RACE_SAME_VALUE:
        finding->message = wg_say(findings, "several threads write the same value to one cell of %s", name);
        finding->notes[0] = "the result is as intended on today's GPUs, but the memory model calls it a race";
        finding->help = "let one thread write it, or use a relaxed atomic store";
        break;
    }
}

// ---- Findings ----

static WgFindingLocation locate(WgFindings *findings, const WgRace *race, const WgRaceSide *side,
                                uint32_t variable, int index) {
    const char *who = wg_say_thread(findings, side->block, side->thread), *does = verb(side->site);
    if (race->form == WG_RACE_MBARRIER)
        does = index ? "initialises" : "uses";
    WgName target = wg_block_name(findings->context, findings->cluster.blocks[race->target]);
    const char *whose = side->block == race->target ? "" : wg_say(findings, " of %s", target.text);
    WgThreadAccess access = {side->site->origin, side->block,   side->thread, side->site->kind,
                             variable,           race->address, race->bytes};
    return wg_findings_locate_access(findings, &access,
                                     wg_say(findings, "%s %s {%d}%s", who, does, index, whose));
}

// A line that both loses updates and races in other ways is shown by the lost update; and a race of two warps
// before one within a warp, whose cure would not do for the other.
static uint32_t rank_of(const WgRace *race) {
    return 4 * race->form + 2 * one_block(race) + one_warp(race);
}

// The tag that keeps a finding apart from others on the same lines.
static const char *cause_tag(WgRaceForm form) {
    static const char *const tags[] = {[WG_RACE_PROXY] = "proxy",
                                       [WG_RACE_MBARRIER] = "mbarrier",
                                       [WG_RACE_DEPARTED] = "departed",
                                       [WG_RACE_VOLATILE] = "volatile",
                                       [WG_RACE_SAME_VALUE] = NULL};
    return tags[form];
}

static void record(WgFindings *findings, const WgRace *race, uint64_t count, const LockStep *lock_step) {
    uint32_t variable = wg_variable_at(findings->context, race->address);
    WgCause cause = {{race->later.site->origin, race->earlier.site->origin},
                     WG_FINDING_RACE,
                     variable,
                     race->form,
                     rank_of(race)};
    if (wg_findings_repeat(findings, &cause, count))
        return;
    WgFindingLocation locations[2 + MAX_LINES];
    size_t shown = 0;
    locations[shown++] = locate(findings, race, &race->later, variable, 0);
    if (race->form != WG_RACE_DEPARTED)
        locations[shown++] = locate(findings, race, &race->earlier, variable, 1);
    for (size_t i = 0; lock_step && i < lock_step->line_count; i++) {
        const WgRaceSite *site = lock_step->lines[i];
        if (site->line == race->later.site->line || site->line == race->earlier.site->line)
            continue;
        locations[shown] = wg_findings_locate(findings, site->origin, "and so here");
        locations[shown++].incidental = true;
    }
    if (findings->failed)
        return;
    WgFinding finding = {
        .severity = wg_race_is_error(race->form) ? WG_SEVERITY_ERROR : WG_SEVERITY_WARNING,
        .cause = cause_tag(race->form),
        .count = count,
        .locations = locations,
        .location_count = shown,
    };
    word(findings, race, wg_say_variable(findings, variable), &finding);
    wg_findings_add(findings, &cause, &finding);
}

static bool is_new_cell(Wording *wording, const WgRace *race) {
    const WgCheckContext *context = wording->findings->context;
    uint32_t a = race->earlier.site->line, b = race->later.site->line;
    uintptr_t key[] = {WG_MIN(a, b), WG_MAX(a, b), race->target, (uintptr_t)cause_tag(race->form)};
    if (race->form == WG_RACE_VOLATILE)
        key[0] = key[1] = 0;
    uint8_t *counted = wg_map_get(&wording->cells, key, sizeof key);
    if (!counted) {
        counted = wg_arena_alloc(&wording->arena, context->shared_end / 8 + 1, 1);
        if (!counted || !wg_map_put(&wording->cells, key, sizeof key, counted)) {
            wording->findings->failed = true;
            return false;
        }
    }
    uint8_t bit = (uint8_t)(1 << race->address % 8), was = counted[race->address / 8];
    counted[race->address / 8] |= bit;
    return !(was & bit);
}

static void add_line(LockStep *lock_step, const WgRaceSite *site) {
    for (size_t i = 0; i < lock_step->line_count; i++)
        if (lock_step->lines[i]->line == site->line)
            return;
    if (lock_step->line_count < MAX_LINES)
        lock_step->lines[lock_step->line_count++] = site;
}

static void gather_lock_step(Wording *wording, const WgRace *race, bool new_cell) {
    const WgCheckContext *context = wording->findings->context;
    uint32_t variable = wg_variable_at(context, race->address);
    size_t i = 0;
    while (i < wording->lock_steps.count &&
           wg_variable_at(context, wording->lock_steps.items[i].first.address) != variable)
        i++;
    if (i == wording->lock_steps.count && !WG_PUSH(&wording->lock_steps, (LockStep){.first = *race})) {
        wording->findings->failed = true;
        return;
    }
    LockStep *lock_step = &wording->lock_steps.items[i];
    if (rank_of(race) < rank_of(&lock_step->first))
        lock_step->first = *race;
    lock_step->count += new_cell;
    add_line(lock_step, race->earlier.site);
    add_line(lock_step, race->later.site);
}

static void on_race(WgRaceSink *self, const WgRace *race) {
    Wording *wording = (Wording *)self;
    bool new_cell = is_new_cell(wording, race);
    if (race->form == WG_RACE_VOLATILE)
        gather_lock_step(wording, race, new_cell);
    else
        record(wording->findings, race, new_cell, NULL);
}

static void on_finish(WgRaceSink *self) {
    Wording *wording = (Wording *)self;
    if (!wording->cells.count)
        return;
    for (size_t i = 0; i < wording->lock_steps.count; i++) {
        const LockStep *lock_step = &wording->lock_steps.items[i];
        record(wording->findings, &lock_step->first, lock_step->count, lock_step);
    }
    wording->lock_steps.count = 0;
    wg_map_free(&wording->cells);
    wg_arena_free(&wording->arena);
}

static void close_wording(WgRaceSink *self) {
    Wording *wording = (Wording *)self;
    wg_map_free(&wording->cells);
    wg_arena_free(&wording->arena);
    free(wording->lock_steps.items);
    free(wording);
}

WgCheck *wg_race_check_open(const WgCheckContext *context, WgFindings *findings) {
    Wording *wording = malloc(sizeof *wording);
    if (!wording)
        return NULL;
    *wording = (Wording){.sink = {on_race, on_finish, close_wording}, .findings = findings};
    return wg_race_finder_open(context, findings, &wording->sink);
}
