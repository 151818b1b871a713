// Barriers that threads do not meet as they must: different calls, bad operands, deadlock.
#include "check/findings.h"

enum { MAX_CALLS = 16 };

// The first threads to have come to a block's `__syncthreads`.
typedef struct Arrivals {
    WgCallSite call_site; // no instruction while nobody waits
    uint32_t thread;
    bool out_of_step; // after one mismatch the later ones follow from it
    uint32_t call_count;
    const WgInstruction *calls[MAX_CALLS]; // that led there, innermost first
} Arrivals;

typedef struct Barriers {
    WgCheck check;
    WgFindings *findings;
    Arrivals arrivals[WG_MAX_CLUSTER];
} Barriers;

// ---- Different calls ----

// Named barriers, and `barrier.sync` without `.aligned`, may be met at different instructions.
static bool is_syncthreads(const WgSync *sync) {
    return sync->number == 0 && sync->thread_count == 0 && sync->waits &&
           (!wg_instruction_is(sync->instruction, WG_OP_BARRIER) ||
            wg_instruction_has(sync->instruction, WG_MOD_ALIGNED));
}

// Gives whether two threads came by different ways, and then the outermost instructions at which those part.
// A function's barrier is another one for each call, just as if the function had been inlined.
static bool find_divergence(const Arrivals *a, const Arrivals *b, const WgInstruction *divergence[2]) {
    for (uint32_t x = a->call_count, y = b->call_count;; x--, y--) {
        divergence[0] = x ? a->calls[x - 1] : a->call_site.instruction;
        divergence[1] = y ? b->calls[y - 1] : b->call_site.instruction;
        if (wg_identity(divergence[0]) != wg_identity(divergence[1]))
            return true;
        if (!x || !y)
            return false;
    }
}

static size_t locate_callers(WgFindings *findings, const Arrivals *const arrivals[2],
                             const WgInstruction *const divergence[2], WgFindingLocation *locations) {
    const WgPlace *places[2];
    size_t count = 0;
    if (!wg_divergent_branches((WgCallSite){divergence[0], NULL}, (WgCallSite){divergence[1], NULL}, places))
        return 0;
    for (size_t i = 0; i < 2; i++) {
        WgCallSite call_site = arrivals[i]->call_site;
        if (places[i] == wg_own_place(call_site.call ? call_site.call : call_site.instruction))
            continue;
        WgName thread = wg_thread_name(findings->context, arrivals[i]->thread);
        locations[count++] =
            (WgFindingLocation){.place = {places[i]->file, places[i]->line, places[i]->column},
                                .label = wg_say(findings, "%s came through this call", thread.text)};
    }
    return count;
}

static void report_mismatch(WgFindings *findings, uint32_t block, const Arrivals *first,
                            const Arrivals *second, const WgInstruction *const divergence[2]) {
    WgCause cause = {
        {{first->call_site.instruction, divergence[0]}, {second->call_site.instruction, divergence[1]}},
        WG_FINDING_BARRIER,
        WG_NO_VARIABLE,
        0,
        0};
    if (wg_findings_repeat(findings, &cause, 1))
        return;
    WgFindingLocation locations[4] = {
        wg_findings_locate(findings, first->call_site,
                           wg_say(findings, "%s waits here", wg_say_thread(findings, block, first->thread))),
        wg_findings_locate(
            findings, second->call_site,
            wg_say(findings, "while %s waits here", wg_say_thread(findings, block, second->thread))),
    };
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .cause = "different-calls",
        .message = "threads of one block meet at different `__syncthreads()` calls",
        .count = 1,
        .locations = locations,
        .location_count =
            2 + locate_callers(findings, (const Arrivals *[]){first, second}, divergence, locations + 2),
        .notes =
            {"CUDA requires all live threads to reach the same call; a GPU may pair the two, hang, or let "
             "threads through early"},
        .help = "move the barrier out of the condition, so that every thread runs the same call; for warps "
                "with different roles, use a named barrier or `cuda::barrier`",
    };
    wg_findings_add(findings, &cause, &finding);
}

static void arrive(Barriers *barriers, const WgSync *sync) {
    Arrivals *first = &barriers->arrivals[sync->block];
    if (first->out_of_step || !is_syncthreads(sync))
        return;
    uint32_t thread = wg_mask_first(sync->mask);
    WgFindings *findings = barriers->findings;
    const WgClusterStart *cluster = &findings->cluster;
    Arrivals arrival = {.call_site = wg_findings_call_site(findings, sync->instruction, sync->block, thread),
                        .thread = thread};
    while (arrival.call_count < MAX_CALLS && (arrival.calls[arrival.call_count] = cluster->caller(
                                                  cluster->context, sync->block, thread, arrival.call_count)))
        arrival.call_count++;
    const WgInstruction *divergence[2];
    if (!first->call_site.instruction) {
        *first = arrival;
    } else if (find_divergence(first, &arrival, divergence)) {
        report_mismatch(findings, sync->block, first, &arrival, divergence);
        first->out_of_step = true;
    }
}

static void on_start(WgObserver *self, const WgClusterStart *start) {
    for (uint32_t block = 0; block < start->block_count; block++) {
        Arrivals *waiting = &((Barriers *)self)->arrivals[block];
        waiting->call_site = (WgCallSite){0};
        waiting->out_of_step = false;
    }
}

static void on_sync(WgObserver *self, const WgSync *sync) {
    Barriers *barriers = (Barriers *)self;
    if (sync->kind == WG_SYNC_BARRIER_ARRIVE)
        arrive(barriers, sync);
    else if (sync->kind == WG_SYNC_BARRIER_PASS && sync->number == 0)
        barriers->arrivals[sync->block].call_site = (WgCallSite){0};
}

// ---- Bad operands ----

static void word_count(WgFindings *findings, uint32_t count, WgFinding *finding) {
    uint32_t block = (uint32_t)wg_align_up(findings->context->thread_count, WG_WARP_SIZE);
    finding->cause = "count";
    if (count % WG_WARP_SIZE || !count) {
        finding->message =
            wg_say(findings, "a barrier's thread count, %u, is no positive multiple of 32", count);
        finding->notes[0] = "barriers count whole warps; with any other count a GPU may trap or hang";
        finding->help = wg_say(findings, "count every lane of each warp that takes part, exited or not: %u",
                               (uint32_t)wg_align_up(WG_MAX(count, 1), WG_WARP_SIZE));
    } else if (count > block) {
        finding->message = wg_say(findings, "a barrier waits for %u threads in a block of %u", count,
                                  findings->context->thread_count);
        finding->help = "give the number of threads that take part, or launch a larger block";
    } else {
        finding->message = "threads give different counts for one barrier";
        finding->help = "give the same count, the number of all threads that arrive or wait, at each use";
    }
}

// Gives what the thread does, for the label.
static const char *word_fault(WgFindings *findings, const WgFault *fault, WgFinding *finding) {
    switch (fault->kind) {
    case WG_FAULT_BARRIER_COUNT:
        word_count(findings, fault->needed, finding);
        return wg_say(findings, "gives a count of %u", fault->needed);
    case WG_FAULT_BARRIER_NUMBER:
        finding->cause = "number";
        finding->message = wg_say(findings, "there is no barrier %u", fault->needed);
        finding->help = "a block has barriers 0 to 15, and `__syncthreads()` uses 0";
        return wg_say(findings, "names barrier %u", fault->needed);
    case WG_FAULT_NOT_IN_MASK:
        finding->cause = "mask";
        finding->message = "a thread is missing from its own member mask";
        finding->notes[0] = "every lane that runs a `_sync` call must be named in the mask that it passes; "
                            "otherwise the result is undefined";
        finding->help = "let only the named lanes make the call, or name all that do: `__ballot_sync` of the "
                        "condition, before the branch, gives that mask";
        return wg_say(findings, "is lane %u, and passes the mask 0x%08x", fault->thread % WG_WARP_SIZE,
                      fault->needed);
    case WG_FAULT_REMOTE_MBARRIER:
        finding->cause = "remote-mbarrier";
        finding->message = "an instruction for the block's own mbarriers is given one in another block";
        finding->help =
            "in another block one can only arrive or count bytes: write `.shared::cluster`, with `_` "
            "for the token, and let that block's own threads initialise it and wait";
        return "uses it here";
    case WG_FAULT_MASKS_DIFFER:
        finding->cause = "masks-differ";
        finding->message = "lanes that name one another pass different masks";
        finding->notes[0] =
            "every lane that a `_sync` call names must pass the same mask; otherwise the result "
            "is undefined";
        finding->help = "give all the lanes of a group the same mask, which names exactly that group";
        return wg_say(findings, "passes the mask 0x%08x, while lane %u passes 0x%08x", fault->needed,
                      fault->other_thread % WG_WARP_SIZE, (uint32_t)fault->address);
    case WG_FAULT_PARTIAL_WARP:
        finding->cause = "partial-warp";
        finding->message =
            wg_say(findings, "only part of a %s runs `%s`",
                   fault->needed == WG_WARP_SIZE ? "warp" : "warpgroup", fault->instruction->opcode->name);
        finding->notes[0] = wg_say(findings,
                                   "all %u threads must run it together, and none may have exited; "
                                   "otherwise the result is undefined",
                                   fault->needed);
        finding->help = wg_say(findings,
                               "launch a multiple of %u threads, keep the spare ones until after this "
                               "instruction, and guard only their loads and stores",
                               fault->needed);
        return wg_say(findings, "runs it without thread %u", fault->other_thread);
    default:
        finding->cause = "mbarrier";
        finding->message = fault->detail;
        finding->help =
            "initialise it in one thread, with the number of arrivals in a phase, and synchronise "
            "the block before its first use";
        return "uses it here";
    }
}

static void report_skip(WgFindings *findings, const WgFault *fault) {
    WgCallSite call_site = wg_findings_call_site(findings, fault->instruction, fault->block, fault->thread);
    WgCause cause = {{call_site}, WG_FINDING_BARRIER, WG_NO_VARIABLE, fault->kind, 0};
    if (wg_findings_repeat(findings, &cause, fault->count))
        return;
    WgFindingLocation locations[] = {
        wg_findings_locate(
            findings, call_site,
            wg_say(findings, "%s waits here", wg_say_thread(findings, fault->block, fault->thread))),
        wg_findings_locate(findings, (WgCallSite){fault->other_instruction, NULL},
                           wg_say(findings, "while %s skips it, and goes on towards this line",
                                  wg_say_thread(findings, fault->block, fault->other_thread))),
    };
    locations[1].incidental = true;
    WgFinding finding = {
        .severity = WG_SEVERITY_WARNING,
        .cause = "skipped",
        .message = "some threads skip a barrier of the whole block, and go on",
        .count = fault->count,
        .locations = locations,
        .location_count = WG_COUNT(locations),
        .notes =
            {"CUDA requires the condition around `__syncthreads()` to be the same in the whole block; this "
             "barrier opens only because those threads exit before they come to another"},
        .help = "move the barrier out of the condition or loop, and guard only the work; or let the spare "
                "threads "
                "`return` before it",
    };
    wg_findings_add(findings, &cause, &finding);
}

static void on_fault(WgObserver *self, const WgFault *fault) {
    Barriers *barriers = (Barriers *)self;
    WgFindings *findings = barriers->findings;
    if (fault->kind == WG_FAULT_BARRIER_SKIPPED && !barriers->arrivals[fault->block].out_of_step)
        report_skip(findings, fault);
    if (fault->kind == WG_FAULT_MISALIGNED || fault->kind == WG_FAULT_OUT_OF_RANGE ||
        fault->kind == WG_FAULT_COPY || fault->kind == WG_FAULT_SWIZZLE_PERIOD ||
        fault->kind == WG_FAULT_BARRIER_SKIPPED || fault->kind == WG_FAULT_LOCAL_OVERRUN)
        return;
    WgCallSite call_site = wg_findings_call_site(findings, fault->instruction, fault->block, fault->thread);
    WgCause cause = {{call_site}, WG_FINDING_BARRIER, WG_NO_VARIABLE, fault->kind, 0};
    if (wg_findings_repeat(findings, &cause, fault->count))
        return;
    WgFindingLocation location;
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR, .count = fault->count, .locations = &location, .location_count = 1};
    const char *deed = word_fault(findings, fault, &finding);
    location = wg_findings_locate(
        findings, call_site,
        wg_say(findings, "%s %s", wg_say_thread(findings, fault->block, fault->thread), deed));
    wg_findings_add(findings, &cause, &finding);
}

// ---- Stalls ----

enum { MAX_WAITERS_SHOWN = 8 };

static WgCallSite waiter_call_site(const WgFindings *findings, const WgWaiter *waiter) {
    return wg_findings_call_site(findings, waiter->instruction, waiter->block, wg_mask_first(waiter->mask));
}

// "thread 32 and 31 more"
static const char *say_waiters(WgFindings *findings, const WgWaiter *waiter, const char *singular,
                               const char *plural) {
    const char *first = wg_say_thread(findings, waiter->block, wg_mask_first(waiter->mask));
    uint32_t count = wg_mask_count(waiter->mask);
    return count == 1 ? wg_say(findings, "%s %s", first, singular)
                      : wg_say(findings, "%s and %u more %s", first, count - 1, plural);
}

static void report_deadlock(WgFindings *findings, const WgStall *stall) {
    WgCause cause = {{waiter_call_site(findings, &stall->waiters[0]),
                      waiter_call_site(findings, &stall->waiters[stall->count - 1])},
                     WG_FINDING_BARRIER,
                     WG_NO_VARIABLE,
                     UINT32_MAX,
                     0};
    if (wg_findings_repeat(findings, &cause, 1))
        return;
    WgFindingLocation locations[MAX_WAITERS_SHOWN];
    size_t shown = WG_MIN(stall->count, WG_COUNT(locations));
    bool spins = false, has_mask = false;
    for (size_t i = 0; i < shown; i++) {
        const WgWaiter *waiter = &stall->waiters[i];
        spins |= waiter->spins;
        has_mask |= !waiter->spins && waiter->instruction->opcode->family == WG_FAMILY_WARP;
        locations[i] =
            wg_findings_locate(findings, waiter_call_site(findings, waiter),
                               waiter->spins ? say_waiters(findings, waiter, "spins here", "spin here")
                                             : say_waiters(findings, waiter, "waits here", "wait here"));
        locations[i].incidental = i > 0 && i + 1 < stall->count;
    }
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .cause = "deadlock",
        .message = "deadlock: every live thread of a block waits, and none can go on",
        .count = 1,
        .locations = locations,
        .location_count = shown,
        .help = spins ? "make sure that some thread which is not itself waiting sets the flag, or gives the "
                        "mbarrier all the arrivals and bytes that it expects"
                      : "make every thread that a barrier counts, or a mask names, reach that barrier",
    };
    if (has_mask && !spins) {
        wg_finding_note(&finding,
                        "a `_sync` call waits for every live lane that its mask names, and some of those "
                        "have gone elsewhere; `__syncwarp()` names all 32");
        finding.help =
            "move the call out of the condition, or name only the lanes that make it: `__ballot_sync` "
            "of the condition, before the branch, gives that mask";
    }
    if (shown < stall->count)
        wg_finding_note(&finding, wg_say(findings, "threads wait at %zu more places", stall->count - shown));
    wg_findings_add(findings, &cause, &finding);
}

static void report_timeout(WgFindings *findings, const WgStall *stall) {
    for (size_t i = 0; i < WG_MIN(stall->count, MAX_WAITERS_SHOWN); i++) {
        const WgWaiter *waiter = &stall->waiters[i];
        WgRemark remark = {
            .kind = WG_REMARK_NOTE,
            .message = wg_say(findings, "when time ran out, %s",
                              say_waiters(findings, waiter, "was here", "were here")),
            .place = wg_findings_locate(findings, waiter_call_site(findings, waiter), NULL).place,
        };
        wg_findings_remark(findings, &remark);
    }
}

static void on_stall(WgObserver *self, const WgStall *stall) {
    WgFindings *findings = ((Barriers *)self)->findings;
    if (stall->timed_out)
        report_timeout(findings, stall);
    else if (stall->count)
        report_deadlock(findings, stall);
}

WgCheck *wg_barrier_check_open(const WgCheckContext *context, WgFindings *findings) {
    (void)context;
    Barriers *barriers = calloc(1, sizeof *barriers);
    if (!barriers)
        return NULL;
    barriers->check =
        (WgCheck){.events = {.start = on_start, .sync = on_sync, .fault = on_fault, .stall = on_stall},
                  .close = wg_check_free};
    barriers->findings = findings;
    return &barriers->check;
}
