#include "check/race/wording.h"

#include "check/race/direction.h"
#include "check/race/excerpt.h"

#include <string.h>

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

// "a write to `tile`"
static const char *say_access(WgFindings *findings, const WgRaceSite *site, const char *name) {
    static const char *const prepositions[] = {[WG_READ] = "of", [WG_WRITE] = "to", [WG_ATOMIC] = "on"};
    const char *preposition = site->async && site->kind == WG_READ ? "that reads" : prepositions[site->kind];
    return wg_say(findings, "%s %s %s", noun(site), preposition, name);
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

static const char *cure_within_line(WgFindings *findings, const WgRace *race, WgDirection direction,
                                    const WgFinding *finding) {
    const char *barrier = barrier_for(race);
    if (finding->locations[0].inlined.count)
        return wg_say(findings, "if this call runs again on the same storage, put %s between the calls",
                      barrier);
    if (direction == WG_ONE_WAY && race->earlier.site->kind == WG_READ)
        return wg_say(findings, "split the line: read into a local variable, then %s, then write", barrier);
    return wg_say(findings,
                  "put %s between one thread's write and another's read: after this line if it is in "
                  "a loop, or else read into a local variable, synchronise, then write",
                  barrier);
}

static const char *cure_with_barrier(WgFindings *findings, const WgRace *race, WgDirection direction,
                                     const WgFinding *finding) {
    WgSourcePlace earlier = finding->locations[1].place, later = finding->locations[0].place;
    const WgPlace *places[2];
    if (wg_parting_places(race->earlier.site->origin, race->later.site->origin, places)) {
        earlier = (WgSourcePlace){places[0]->file, places[0]->line, 0};
        later = (WgSourcePlace){places[1]->file, places[1]->line, 0};
    }
    const char *barrier = barrier_for(race),
               *first = say_line(findings, earlier, finding->locations[0].place);
    const char *second = say_line(findings, later, finding->locations[0].place);
    bool one_file = strcmp(earlier.file, later.file) == 0;
    if (one_file && later.line == earlier.line)
        return cure_within_line(findings, race, direction, finding);
    if (one_file && later.line < earlier.line)
        return wg_say(findings,
                      "put %s after %s and before %s runs again, where all threads reach it; in a loop, "
                      "that is the end of its body",
                      barrier, first, second);
    return wg_say(findings, "put %s between %s and %s, where all threads reach it%s", barrier, first, second,
                  direction == WG_BOTH_WAYS
                      ? "; if the loop reuses the cells, put another at the end of its body"
                      : "");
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
        return "wait for the phase of the copy's mbarrier before touching its bytes; the parity to wait for "
               "flips with "
               "each phase, and the phase must expect all the bytes";
    if (one_block(race) && race->earlier.thread == race->later.thread)
        return wg_say(findings, "%s, and only then touch its bytes", waits[async]);
    return wg_say(findings, "%s, and only then synchronise with the threads that touch its bytes",
                  waits[async]);
}

// A kernel that polls probably means that to order the accesses.
static const char *say_hand_off(const WgFindings *findings) {
    const WgInstruction *poll = wg_find_poll(findings->context);
    if (!poll)
        return NULL;
    return poll->opcode->family == WG_FAMILY_ASYNC
               ? "an mbarrier orders them only if one thread arrives after its access, without `.relaxed`, "
                 "and the "
                 "other waits for that phase before its own"
               : "a flag or a lock orders other data only with `__threadfence_block()`, or a release, before "
                 "it is "
                 "set, and the same fence, or an acquire, after it is seen";
}

// A stale guess only costs the loop another turn.
static void word_first_guess(WgFinding *finding) {
    finding->severity = WG_SEVERITY_WARNING;
    finding->notes[0] =
        "the read is only the first guess of a compare-and-swap, so the result is as intended on "
        "today's GPUs, but the memory model calls it a race";
    finding->help = "make the read atomic too: `cuda::atomic_ref::load`, or `atomicAdd` of 0";
}

static void word_plain(WgFindings *findings, const WgRace *race, WgDirection direction, const char *name,
                       WgFinding *finding) {
    const WgRaceSite *earlier = race->earlier.site, *later = race->later.site;
    finding->message =
        wg_say(findings, "%s is not ordered after %s", say_access(findings, later, name), noun(earlier));
    if (earlier->async) {
        finding->notes[0] =
            earlier->async == WG_ASYNC_COPY && race->earlier.thread != race->later.thread
                ? "a `cp.async` needs both, in this order: a wait by its own thread, then a barrier with the "
                  "others"
                : wg_say(findings, "%s goes on until a wait covers it; a barrier alone does not",
                         noun(earlier));
        finding->help = cure_async(findings, race);
        return;
    }
    finding->help = cure_with_barrier(findings, race, direction, finding);
    if (earlier->kind == WG_ATOMIC && later->kind == WG_ATOMIC) {
        finding->notes[0] =
            "atomics exclude each other only if they have one size, and a scope that includes both threads";
        finding->help = "use one width, and a wide enough scope, for all atomics on these bytes";
    } else if (earlier->kind == WG_ATOMIC || later->kind == WG_ATOMIC) {
        finding->notes[0] = "an atomic is safe only against other atomics, and orders nothing else";
        if (wg_is_first_guess(earlier->origin, later->origin) ||
            wg_is_first_guess(later->origin, earlier->origin))
            word_first_guess(finding);
    } else if (one_warp(race)) {
        finding->notes[0] =
            "the lanes of a warp are separate threads: neither lock step nor a shuffle orders their memory";
    } else if (earlier->kind == WG_WRITE && later->kind == WG_WRITE) {
        finding->notes[0] = "nothing orders the two, so either value may be the one that stays";
    } else {
        finding->notes[0] = "nothing orders the two, so the read may see the old value or the new";
    }
    if (earlier->order == WG_WEAK && later->order == WG_WEAK)
        wg_finding_note(finding, say_hand_off(findings));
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

static void word(WgFindings *findings, const WgRace *race, WgDirection direction, const char *name,
                 WgFinding *finding) {
    switch (race->form) {
    case WG_RACE_UPDATE: word_lost_updates(findings, race, name, finding); break;
    case WG_RACE_PLAIN:
        if (is_one_store(race) && !finding->locations[0].inlined.count)
            word_lost_updates(findings, race, name, finding);
        else
            word_plain(findings, race, direction, name, finding);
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
        finding->message =
            wg_say(findings, "%s may come after that block has ended",
                   say_access(findings, race->later.site, wg_say(findings, "another block's %s", name)));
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
uint32_t wg_race_rank(const WgRace *race) {
    bool reads = race->earlier.site->kind == WG_READ || race->later.site->kind == WG_READ;
    return 8 * race->form + 4 * one_block(race) + 2 * one_warp(race) + reads;
}

const char *wg_race_cause_tag(WgRaceForm form) {
    static const char *const tags[] = {[WG_RACE_PROXY] = "proxy",
                                       [WG_RACE_MBARRIER] = "mbarrier",
                                       [WG_RACE_DEPARTED] = "departed",
                                       [WG_RACE_VOLATILE] = "volatile",
                                       [WG_RACE_SAME_VALUE] = NULL};
    return tags[form];
}

static const char *say_aliases(WgFindings *findings, uint32_t variable) {
    const WgPlacement *placement = findings->context->kernel.placement;
    for (uint32_t other = 0; variable != WG_NO_VARIABLE && other < placement->count; other++)
        if (other != variable && placement->variables[other].is_dynamic &&
            placement->variables[variable].is_dynamic)
            return wg_say(
                findings,
                "%s and %s are the same memory: all `extern __shared__` arrays start at one address",
                wg_say_variable(findings, variable), wg_say_variable(findings, other));
    return NULL;
}

void wg_race_report(WgFindings *findings, const WgRaceTally *tally) {
    WgRace race = tally->example;
    WgCause cause = {{race.later.site->origin, race.earlier.site->origin},
                     WG_FINDING_RACE,
                     tally->variable,
                     race.form,
                     wg_race_rank(&race)};
    if (wg_findings_repeat(findings, &cause, tally->count))
        return;
    WgDirection direction =
        race.form == WG_RACE_PLAIN ? wg_race_orient(findings, &race) : WG_UNKNOWN_DIRECTION;
    WgFindingLocation locations[2 + WG_MAX_LINES] = {
        locate(findings, &race, &race.later, tally->variable, 0),
        locate(findings, &race, &race.earlier, tally->variable, 1)};
    WgFinding finding = {
        .severity = wg_race_is_error(race.form) ? WG_SEVERITY_ERROR : WG_SEVERITY_WARNING,
        .cause = wg_race_cause_tag(race.form),
        .count = tally->count,
        .locations = locations,
        .location_count = race.form == WG_RACE_DEPARTED ? 1 : 2,
    };
    wg_findings_locate_lines(findings, &tally->lines, &finding);
    if (findings->failed)
        return;
    const char *name = wg_say_variable(findings, tally->variable);
    if (tally->loses_updates) {
        race.form = WG_RACE_UPDATE;
        word_lost_updates(findings, &race, name, &finding);
        wg_finding_note(&finding, "`volatile` keeps the read and the write, but does not make them one step");
    } else {
        word(findings, &race, direction, name, &finding);
    }
    wg_finding_note(&finding, say_aliases(findings, tally->variable));
    wg_findings_add(findings, &cause, &finding);
}
