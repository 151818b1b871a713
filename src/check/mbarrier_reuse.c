// The bytes of an mbarrier that are put to another use before `mbarrier.inval`.
#include "check/findings.h"

enum { MBARRIER_BYTES = 8 };

typedef struct Live {
    uint32_t block, address;
    WgCallSite init;
    bool used; // until then, warps that each initialise it are one initialisation, however they are scheduled
} Live;

typedef struct Misuse {
    Live live;
    WgThreadAccess access;
    bool initialises;
    uint64_t count;
} Misuse;

typedef struct Reuse {
    WgCheck check;
    WgFindings *findings;
    WG_VEC(Live) live;
    WG_VEC(Misuse) misuses; // in this cluster
    uint32_t start, end;    // around all of them
} Reuse;

static void forget(Reuse *reuse, Live *live) {
    *live = reuse->live.items[--reuse->live.count];
}

static void report(WgFindings *findings, const Misuse *misuse) {
    const Live *live = &misuse->live;
    WgThreadAccess access = misuse->access;
    bool initialises = misuse->initialises;
    access.variable = wg_variable_at(findings->context, live->address);
    access.address = live->address;
    access.bytes = MBARRIER_BYTES;
    WgCause cause = {{access.call_site}, WG_FINDING_BARRIER, access.variable, UINT32_MAX - 2, 0};
    if (wg_is_cascade(&findings->cascades, WG_FINDING_BARRIER, access.call_site.instruction, live->address) ||
        wg_findings_repeat(findings, &cause, misuse->count))
        return;
    WgFindingLocation locations[] = {
        wg_findings_locate_access(findings, &access,
                                  wg_say(findings, "%s %s {0}",
                                         wg_say_thread(findings, access.block, access.thread),
                                         initialises ? "initialises" : wg_access_verb(access.kind))),
        wg_findings_locate(findings, live->init, "which has been an mbarrier since this line"),
    };
    locations[1].incidental = true;
    WgFinding finding = {
        .severity = initialises || access.kind == WG_READ ? WG_SEVERITY_WARNING : WG_SEVERITY_ERROR,
        .cause = "mbarrier-reused",
        .message = initialises ? "an mbarrier is initialised again while it is live"
                               : "the bytes of a live mbarrier are used as data",
        .count = misuse->count,
        .locations = locations,
        .location_count = WG_COUNT(locations),
        .notes = {"until an mbarrier is invalidated, PTX leaves any other use of its bytes undefined"},
        .help = "once all threads are done with it, let one run `mbarrier.inval` (or the destructor of a "
                "`cuda::barrier`) and synchronise; or give the mbarrier bytes of its own",
    };
    wg_findings_add(findings, &cause, &finding);
}

static void report_misuses(void *context) {
    Reuse *reuse = context;
    for (size_t i = 0; i < reuse->misuses.count; i++)
        report(reuse->findings, &reuse->misuses.items[i]);
    reuse->misuses.count = 0;
}

static void note_misuse(Reuse *reuse, const Live *live, WgThreadAccess access, bool initialises) {
    for (size_t i = 0; i < reuse->misuses.count; i++) {
        Misuse *known = &reuse->misuses.items[i];
        if (known->access.call_site.instruction == access.call_site.instruction &&
            known->access.call_site.call == access.call_site.call && known->live.address == live->address) {
            known->count++;
            return;
        }
    }
    if (!reuse->misuses.count)
        wg_findings_defer(reuse->findings, report_misuses, reuse);
    reuse->check.failed |= !WG_PUSH(&reuse->misuses, (Misuse){*live, access, initialises, 1});
}

static WgThreadAccess access_by(const Reuse *reuse, const WgInstruction *instruction, uint32_t block,
                                uint32_t thread, WgAccessKind kind) {
    return (WgThreadAccess){.call_site = wg_findings_call_site(reuse->findings, instruction, block, thread),
                            .block = block,
                            .thread = thread,
                            .kind = kind};
}

static bool overlaps(const Live *live, uint32_t block, uint32_t start, uint32_t end) {
    return live->block == block && start < live->address + MBARRIER_BYTES && live->address < end;
}

// WG_MAX_THREADS if none does.
static uint32_t first_to_touch(const WgAccess *access, const Live *live) {
    uint32_t chunk = (live->address - access->base) / WG_RANGE_CHUNK;
    if (access->chunks && !(access->chunks[chunk / 64] >> chunk % 64 & 1))
        return WG_MAX_THREADS;
    WG_EACH_THREAD (thread, access->mask) {
        uint32_t address = access->base + access->offsets[thread];
        if (overlaps(live, access->target, address, address + access->bytes))
            return thread;
    }
    return WG_MAX_THREADS;
}

static void on_access(WgObserver *self, const WgAccess *access) {
    Reuse *reuse = (Reuse *)self;
    uint32_t end = access->highest + access->bytes;
    for (size_t i = access->lowest < reuse->end && reuse->start < end ? reuse->live.count : 0; i--;) {
        Live *live = &reuse->live.items[i];
        uint32_t thread = overlaps(live, access->target, access->lowest, end) ? first_to_touch(access, live)
                                                                              : WG_MAX_THREADS;
        if (thread == WG_MAX_THREADS)
            continue;
        note_misuse(reuse, live, access_by(reuse, access->instruction, access->block, thread, access->kind),
                    false);
        if (access->kind != WG_READ)
            forget(reuse, live);
    }
}

static void on_sync(WgObserver *self, const WgSync *sync) {
    Reuse *reuse = (Reuse *)self;
    for (size_t i = sync->kind == WG_SYNC_MBARRIER_PHASE ? reuse->live.count : 0; i--;)
        reuse->live.items[i].used |=
            overlaps(&reuse->live.items[i], sync->target, sync->number, sync->number + 1);
    if (sync->kind != WG_SYNC_MBARRIER_INIT && sync->kind != WG_SYNC_MBARRIER_INVAL)
        return;
    WgThreadAccess access =
        access_by(reuse, sync->instruction, sync->block, wg_mask_first(sync->mask), WG_WRITE);
    for (size_t i = reuse->live.count; i--;) {
        Live *live = &reuse->live.items[i];
        if (live->block != sync->target || live->address != sync->number)
            continue;
        if (sync->kind == WG_SYNC_MBARRIER_INIT && live->used)
            note_misuse(reuse, live, access, true);
        forget(reuse, live);
    }
    if (sync->kind == WG_SYNC_MBARRIER_INVAL)
        return;
    reuse->check.failed |=
        !WG_PUSH(&reuse->live, (Live){sync->target, sync->number, access.call_site, false});
    reuse->start = WG_MIN(reuse->start, sync->number);
    reuse->end = WG_MAX(reuse->end, sync->number + MBARRIER_BYTES);
}

static void on_start(WgObserver *self, const WgClusterStart *start) {
    (void)start;
    Reuse *reuse = (Reuse *)self;
    reuse->live.count = reuse->end = 0;
    reuse->start = UINT32_MAX;
}

static void close_check(WgCheck *self) {
    free(((Reuse *)self)->live.items);
    free(((Reuse *)self)->misuses.items);
    free(self);
}

WgCheck *wg_mbarrier_reuse_check_open(const WgCheckContext *context, WgFindings *findings) {
    Reuse *reuse = calloc(1, sizeof *reuse);
    if (!reuse)
        return NULL;
    reuse->check.close = close_check;
    reuse->findings = findings;
    WG_EACH_INSTRUCTION (instruction, context)
        if (wg_instruction_is(instruction, WG_OP_MBARRIER_INIT))
            reuse->check.events = (WgObserver){
                .start = on_start, .access = on_access, .hears = WG_HEAR_SHARED, .sync = on_sync};
    return &reuse->check;
}
