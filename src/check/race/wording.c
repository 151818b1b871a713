#include "check/race/wording.h"

#include "check/race/direction.h"
#include "check/race/excerpt.h"

#include <string.h>

// ---- Phrases ----

static bool one_block(const WgRace *race) {
    return race->earlier.block == race->later.block;
}

static const char *noun(const WgRaceSite *site) {
    if (site->role == WG_ROLE_INIT || site->role == WG_ROLE_INVAL)
        return site->role == WG_ROLE_INIT ? "an `mbarrier.init`" : "an `mbarrier.inval`";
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
    if (site->role)
        preposition = "on";
    return wg_say(findings, "%s %s %s", noun(site), preposition, name);
}

const char *wg_race_verb(const WgRaceSite *site) {
    static const char *const roles[] = {[WG_ROLE_INIT] = "initialises",
                                        [WG_ROLE_INVAL] = "invalidates",
                                        [WG_ROLE_ARRIVAL] = "arrives at",
                                        [WG_ROLE_WAIT] = "waits at"};
    if (site->role)
        return site->async ? "starts a copy that signals" : roles[site->role];
    if (site->async)
        return site->kind == WG_READ ? "starts reading" : "starts writing";
    return site->kind == WG_ATOMIC ? "atomically updates" : wg_access_verb(site->kind);
}

static WgCure barrier_needed(const WgRace *race) {
    return !one_block(race)            ? WG_CURE_CLUSTER_BARRIER
           : wg_race_in_one_warp(race) ? WG_CURE_WARP_BARRIER
                                       : WG_CURE_BLOCK_BARRIER;
}

static const char *barrier_for(const WgRace *race) {
    return wg_barrier_name(barrier_needed(race));
}

static const char *say_line(WgFindings *findings, WgSourcePlace place, WgSourcePlace other) {
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): every place has a file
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
    if (wg_divergent_branches(race->earlier.site->call_site, race->later.site->call_site, places)) {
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

const char *wg_race_say_instruction(WgFindings *findings, WgCallSite call_site, const char *what,
                                    const WgFinding *finding) {
    WgSourcePlace place = wg_findings_locate(findings, call_site, NULL).place;
    return findings->failed ? ""
                            : wg_say(findings, "the %s at %s", what,
                                     say_line(findings, place, finding->locations[0].place));
}

static void word_group_link(WgFindings *findings, const WgRace *race, WgFinding *finding) {
    const WgWeakLink *link = &race->link;
    const char *wait = wg_race_say_instruction(findings, link->call_site, "wait", finding),
               *access = noun(race->earlier.site);
    const char *barrier =
        one_block(race) && race->earlier.thread == race->later.thread ? NULL : barrier_for(race);
    const char *then = barrier ? "; other threads also need a barrier after the wait" : "";
    if (link->weakness == WG_LINK_UNCOMMITTED)
        finding->help = wg_say(
            findings,
            "%s covers only committed groups, and %s was not committed yet: commit it before that wait%s",
            wait, access, then);
    else if (link->weakness == WG_LINK_LEAVES_GROUP)
        finding->help =
            wg_say(findings,
                   "%s leaves the newest %s pending, with %s that is needed: lower its count from %u to %u%s",
                   wait, link->count == 1 ? "group" : wg_say(findings, "%u groups", link->count), access,
                   link->count, link->needed, then);
    else
        finding->help =
            wg_say(findings, "%s tells only the thread that waits: put %s after it", wait, barrier_for(race));
}

// Where the code already tries to order the two, the cure is to mend that.
static void word_link(WgFindings *findings, const WgRace *race, WgFinding *finding) {
    const WgWeakLink *link = &race->link;
    if (link->weakness && link->weakness != WG_LINK_WARP_ONLY)
        finding->cure = WG_CURE_OTHER;
    switch (link->weakness) {
    case WG_NO_WEAK_LINK: break;
    case WG_LINK_EARLY_PHASE:
        finding->help = wg_say(findings,
                               "%s passes %s: the parity to wait for flips with each phase of that one "
                               "mbarrier, and the phase must expect all the arrivals and bytes",
                               wg_race_say_instruction(findings, link->call_site, "wait", finding),
                               race->earlier.site->async ? "before the copy's phase has ended"
                                                         : "without the other thread's arrival");
        break;
    case WG_LINK_RELAXED_ARRIVAL:
        finding->help =
            wg_say(findings, "%s releases nothing: %s",
                   wg_race_say_instruction(findings, link->call_site, "`.relaxed` arrival", finding),
                   race->earlier.site->role == WG_ROLE_INIT
                       ? "put `fence.mbarrier_init.release.cluster` before it, or make it `.release`"
                       : "make it `.release`");
        if (!race->earlier.site->role && wg_find_init_fence(findings->context))
            wg_finding_note(finding, "`fence.mbarrier_init` releases `mbarrier.init` and nothing else");
        break;
    case WG_LINK_RELAXED_WAIT:
        finding->help =
            wg_say(findings, "%s acquires nothing: make it `.acquire`, or put an acquire fence after it",
                   wg_race_say_instruction(findings, link->call_site, "`.relaxed` wait", finding));
        break;
    case WG_LINK_ARRIVES_ONLY:
        finding->help = wg_say(findings, "%s does not wait for the others: make it `bar.sync`",
                               wg_race_say_instruction(findings, link->call_site, "`bar.arrive`", finding));
        break;
    case WG_LINK_BARRIER_COUNT:
        finding->help =
            wg_say(findings,
                   "%s opens once %u threads have come, so these two pass it apart: raise its "
                   "count to all who share the bytes",
                   wg_race_say_instruction(findings, link->call_site, "barrier", finding), link->count);
        break;
    case WG_LINK_WARP_ONLY:
        wg_finding_note(
            finding, wg_say(findings, "%s is too weak: these threads are in different warps",
                            wg_race_say_instruction(findings, link->call_site, "`__syncwarp()`", finding)));
        break;
    default: word_group_link(findings, race, finding);
    }
}

// A kernel that polls probably means that to order the accesses.
static const char *say_hand_off(WgFindings *findings, const WgRace *race, const WgFinding *finding) {
    const WgInstruction *poll = wg_find_poll(findings->context);
    if (!poll)
        return NULL;
    if (wg_instruction_is(poll, WG_OP_LD) && wg_instruction_has(poll, WG_MOD_RELAXED))
        return wg_say(
            findings,
            "a flag or a lock orders other data only with a release when it is set and an acquire "
            "when it is seen, or fences; %s is no acquire by itself",
            wg_race_say_instruction(findings, (WgCallSite){poll, NULL}, "`.relaxed` load", finding));
    if (poll->opcode->family == WG_FAMILY_ASYNC)
        return "an mbarrier orders them only if one thread arrives after its access, without `.relaxed`, and "
               "the "
               "other waits for that phase before its own";
    return wg_say(
        findings,
        "a flag or a lock orders other data only with %s, or a release, before it is set, and the same "
        "fence, or an acquire, after it is seen",
        one_block(race) ? "`__threadfence_block()`" : "`__threadfence()`");
}

// A stale guess only costs the loop another turn.
static void word_first_guess(WgFinding *finding) {
    finding->severity = WG_SEVERITY_WARNING;
    finding->cure = WG_CURE_OTHER;
    finding->notes[0] =
        "the read is only the first guess of a compare-and-swap, so the result is as intended on "
        "today's GPUs, but the memory model calls it a race";
    finding->help = "make the read atomic too: `cuda::atomic_ref::load`, or `atomicAdd` of 0";
}

// ldmatrix, stmatrix and wmma.
static bool is_warp_wide(const WgRaceSite *site) {
    return !site->async && wg_instruction_has(site->call_site.instruction, WG_MOD_ALIGNED);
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
    finding->cure = barrier_needed(race);
    if (earlier->kind == WG_ATOMIC && later->kind == WG_ATOMIC) {
        finding->notes[0] = "atomics exclude each other only if the scope of each includes both threads";
        finding->cure = WG_CURE_OTHER;
        finding->help = "use a wide enough scope for all atomics on these bytes";
    } else if (earlier->kind == WG_ATOMIC || later->kind == WG_ATOMIC) {
        finding->notes[0] = "an atomic is safe only against other atomics, and orders nothing else";
        if (wg_is_first_guess(earlier->call_site, later->call_site) ||
            wg_is_first_guess(later->call_site, earlier->call_site))
            word_first_guess(finding);
    } else if (wg_race_in_one_warp(race) && (is_warp_wide(earlier) || is_warp_wide(later))) {
        finding->notes[0] = "`.sync.aligned` only makes the lanes run the instruction together: it does not "
                            "order its accesses with what other lanes load or store";
    } else if (wg_race_in_one_warp(race)) {
        finding->notes[0] =
            "the lanes of a warp are separate threads: neither lock step nor a shuffle orders their memory";
    } else if (earlier->kind == WG_WRITE && later->kind == WG_WRITE) {
        finding->notes[0] = "nothing orders the two, so either value may be the one that stays";
    } else {
        finding->notes[0] = "nothing orders the two, so the read may see the old value or the new";
    }
    if (earlier->order == WG_WEAK && later->order == WG_WEAK && !race->link.weakness &&
        (one_block(race) || finding->space == WG_IN_SHARED))
        wg_finding_note(finding, say_hand_off(findings, race, finding));
}

static void word_lost_updates(WgFindings *findings, const WgRace *race, const char *name,
                              WgFinding *finding) {
    finding->message = wg_say(findings, "several threads write one cell of %s, and updates are lost", name);
    finding->cure = WG_CURE_ATOMIC;
    if (finding->space == WG_IN_SHARED)
        wg_finding_note(finding, "this is a race, not a bank conflict: a bank conflict only costs time, and "
                                 "never changes a result");
    if (race->form != WG_RACE_PLAIN) {
        wg_finding_note(
            finding,
            "each thread reads the cell, changes its own copy and writes that back, over what others wrote");
        finding->help = "make the update atomic (`atomicAdd`, `atomicMax` ...), or give each thread its own "
                        "cell and reduce";
        return;
    }
    wg_finding_note(finding, "one thread's store survives, and which one is not defined");
    finding->ptx = wg_store_excerpt(findings, race->later.site->call_site.instruction);
    if (finding->ptx)
        wg_finding_note(finding, "the compiler assumes that there is no race, so it may fold a thread's "
                                 "updates into one store; the PTX shows what each thread stores");
    finding->help =
        "to combine the values, use an atomic (`atomicAdd`, `atomicMax` ...); to keep one, let a single "
        "thread store it; to keep all, give each thread its own cell";
}

static bool is_one_store(const WgRace *race) {
    return race->earlier.site == race->later.site && race->later.site->kind == WG_WRITE &&
           !race->later.site->async;
}

static void word_proxy(WgFindings *findings, const WgRace *race, const char *name, WgFinding *finding) {
    bool reads = race->later.site->kind == WG_READ;
    const char *earlier = race->form == WG_RACE_REFILL ? "load" : "store";
    finding->message = wg_say(findings, "%s %s %s with no proxy fence after the %s", noun(race->later.site),
                              reads ? "reads" : "overwrites", name, earlier);
    finding->notes[0] =
        reads ? "it reads through the async proxy, which may miss ordinary stores even after a barrier"
              : wg_say(
                    findings,
                    "it writes through the async proxy, which may overtake ordinary %ss even after a barrier",
                    earlier);
    if (race->form == WG_RACE_REFILL)
        finding->notes[1] = "today's GPUs get it right if the loads have returned by then, as some of "
                            "CUTLASS's main loops assume";
    finding->help = wg_say(
        findings, "put `fence.proxy.async` after the %ss and before the barrier that follows them", earlier);
}

static void word_mbarrier(WgFindings *findings, const WgRace *race, const char *name, WgFinding *finding) {
    const WgRaceSite *earlier = race->earlier.site, *later = race->later.site;
    const char *barrier = one_block(race) ? "`__syncthreads()`" : "`cluster.sync()`";
    if (earlier->role == WG_ROLE_INIT) {
        finding->message =
            wg_say(findings, "a use of the mbarrier in %s is not ordered after its initialisation", name);
        finding->help = wg_say(findings, "put %s after the initialisation", barrier);
        return;
    }
    const WgRaceSite *write = wg_uses_mbarrier(earlier) ? later : earlier;
    finding->message = wg_say(findings, "the mbarrier in %s is %s while it may be in use", name,
                              write->role == WG_ROLE_INIT    ? "initialised again"
                              : write->role == WG_ROLE_INVAL ? "invalidated"
                                                             : "overwritten");
    if (earlier->async && earlier->role) {
        finding->notes[0] = "a copy uses its mbarrier until its last byte has landed";
        finding->help = "first wait for the phase that the copy signals";
        return;
    }
    finding->notes[0] = "a thread that has passed its wait does not know that the others have passed theirs";
    finding->help = wg_say(findings, "put %s after the last use and before this", barrier);
}

static void word_lifetime(WgFindings *findings, const WgRace *race, const char *name, WgFinding *finding) {
    const WgRaceSite *site = race->later.site;
    bool remote = race->later.block != race->target;
    if (remote)
        name = wg_say(findings, "another block's %s", name);
    const char *access =
        site->role ? wg_say(findings, "an arrival at %s", name) : say_access(findings, site, name);
    if (race->form == WG_RACE_UNSTARTED) {
        finding->message = wg_say(findings, "%s may come before that block has started", access);
        finding->notes[0] = "a block's shared memory does not exist until the block runs";
        finding->help = "put `cluster.sync()` before the first access to another block";
        return;
    }
    finding->message = wg_say(findings, "%s may %s after %s block has ended", access,
                              site->async ? "go on" : "come", remote ? "that" : "the");
    finding->notes[0] = "a block's shared memory is gone once its threads have exited";
    if (!site->async)
        finding->help = "put `cluster.sync()` after the last access to another block, before the kernel ends";
    else if (site->async == WG_ASYNC_BULK)
        finding->help = "commit the copy, and wait for its group (`cp.async.bulk.wait_group.read 0`) before "
                        "the thread exits";
    else if (site->kind == WG_READ)
        finding->help =
            "let the receiver wait for the copy's mbarrier, and put `cluster.sync()` after that wait";
    else
        finding->help =
            "let a thread of the receiving block wait for the phase of the copy's mbarrier before it exits";
    word_link(findings, race, finding);
}

void wg_race_word(WgFindings *findings, const WgRace *race, WgDirection direction, const char *name,
                  WgFinding *finding) {
    switch (race->form) {
    case WG_RACE_UPDATE: word_lost_updates(findings, race, name, finding); break;
    case WG_RACE_PLAIN:
        if (is_one_store(race) && !race->later.site->role && !finding->locations[0].inlined.count)
            word_lost_updates(findings, race, name, finding);
        else
            word_plain(findings, race, direction, name, finding);
        word_link(findings, race, finding);
        break;
    case WG_RACE_PROXY:
    case WG_RACE_REFILL: word_proxy(findings, race, name, finding); break;
    case WG_RACE_MBARRIER:
        word_mbarrier(findings, race, name, finding);
        word_link(findings, race, finding);
        break;
    case WG_RACE_UNSTARTED:
    case WG_RACE_DEPARTED: word_lifetime(findings, race, name, finding); break;
    case WG_RACE_VOLATILE_UPDATE:
        word_lost_updates(findings, race, name, finding);
        wg_finding_note(finding, "`volatile` keeps the read and the write, but does not make them one step");
        break;
    case WG_RACE_VOLATILE_WARPS:
        finding->message =
            wg_say(findings, "volatile accesses to %s by different warps are not ordered", name);
        finding->notes[0] =
            "`volatile` keeps the accesses in the code, but no GPU has ever run two warps in lock step";
        finding->help =
            wg_say(findings, "put %s between each step's reads and its writes, and after the writes",
                   barrier_for(race));
        break;
    case WG_RACE_SHUFFLED:
        word_plain(findings, race, WG_ONE_WAY, name, finding);
        finding->notes[0] = "the value that was read passes through a shuffle or a vote first, so the result "
                            "is as intended on today's GPUs, but the memory model calls it a race";
        break;
    case WG_RACE_VOLATILE:
        finding->message = wg_say(findings, "volatile accesses to %s are not ordered", name);
        finding->notes[0] =
            wg_race_in_one_warp(race)
                ? "this assumes that a warp's lanes run in lock step, which no GPU since sm_70 promises"
                : "`volatile` keeps the accesses in the code, but orders nothing between threads";
        finding->help =
            wg_race_in_one_warp(race)
                ? "put `__syncwarp()` between each step's reads and its writes, and after the writes; or use "
                  "`__shfl_down_sync`"
                : "use `__syncthreads()`; for a flag, use `cuda::atomic_ref` with release and acquire, or "
                  "`__threadfence_block()` both before it is set and after it is seen";
        break;
    case WG_RACE_SAME_VALUE:
        finding->message = wg_say(findings, "several threads write the same value to one cell of %s", name);
        finding->notes[0] = "the result is as intended on today's GPUs, but the memory model calls it a race";
        finding->help = race->later.site->role ? "let one thread do it"
                                               : "let one thread write it, or use a relaxed atomic store";
        break;
    }
}

// ---- Findings ----

static WgFindingLocation locate(WgFindings *findings, const WgRace *race, const WgRaceSide *side,
                                uint32_t variable, int index) {
    const char *who = wg_say_thread(findings, side->block, side->thread), *does = wg_race_verb(side->site);
    WgName target = wg_block_name(findings->context, findings->cluster.blocks[race->target]);
    const char *whose = side->block == race->target ? "" : wg_say(findings, " of %s", target.text);
    WgThreadAccess access = {side->site->call_site, side->block, side->thread, side->site->kind, variable,
                             race->address,         race->bytes};
    return wg_findings_locate_access(findings, &access,
                                     wg_say(findings, "%s %s {%d}%s", who, does, index, whose));
}

// A line that both loses updates and races in other ways is shown by the lost update. Then comes the example
// whose cure does for the others: a wait for the wrong phase, the wait for groups that must change the most,
// and a race of two blocks or warps before one within a warp.
uint32_t wg_race_rank(const WgRace *race) {
    const WgWeakLink *link = &race->link;
    bool reads = race->earlier.site->kind == WG_READ || race->later.site->kind == WG_READ;
    bool own_wait = link->weakness == WG_LINK_UNCOMMITTED || link->weakness == WG_LINK_LEAVES_GROUP;
    uint32_t width = one_block(race) + wg_race_in_one_warp(race);
    uint32_t need = link->weakness == WG_LINK_EARLY_PHASE ? 0
                    : own_wait ? 1 + (link->weakness == WG_LINK_LEAVES_GROUP) + WG_MIN(link->needed, 28)
                               : 31;
    return race->form << 9 | need << 4 | width << 2 | !link->weakness << 1 | reads;
}

const char *wg_race_cause_tag(WgRaceForm form) {
    static const char proxy[] = "proxy";
    static const char *const tags[] = {
        [WG_RACE_PROXY] = proxy,           [WG_RACE_REFILL] = proxy,        [WG_RACE_MBARRIER] = "mbarrier",
        [WG_RACE_UNSTARTED] = "unstarted", [WG_RACE_DEPARTED] = "departed", [WG_RACE_SHUFFLED] = NULL};
    return wg_race_is_volatile(form) ? "volatile" : tags[form];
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
    WgCause cause = {{race.later.site->call_site, race.earlier.site->call_site},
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
        .location_count = race.form == WG_RACE_UNSTARTED || race.form == WG_RACE_DEPARTED ? 1 : 2,
    };
    if (wg_race_is_volatile(race.form))
        wg_findings_locate_lines(findings, tally->lines, &finding);
    if (findings->failed)
        return;
    const char *name = wg_say_variable(findings, tally->variable);
    wg_race_word(findings, &race, direction, name, &finding);
    wg_finding_note(&finding, say_aliases(findings, tally->variable));
    wg_findings_add(findings, &cause, &finding);
}
