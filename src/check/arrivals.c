// Threads that arrive at a barrier without waiting, and arrive again before it is sure to have completed.
// The order in which the threads happened to run does not count.
#include "check/findings.h"

// One use of one of a block's barriers.
typedef struct Phase {
    WgMask went_on;                            // the threads that arrived and did not wait
    uint32_t warps;                            // all that arrived
    uint64_t times[WG_MAX_WARPS];              // when each did
    const WgInstruction *places[WG_MAX_WARPS]; // and where
} Phase;

typedef struct BlockArrivals {
    Phase current[WG_BARRIERS], previous[WG_BARRIERS];
    uint64_t waited[WG_MAX_WARPS]; // when each warp last did anything that could tell it of others' progress
    WgMask in_cluster;             // arrived at the cluster's barrier, and not yet waited
    const WgInstruction *cluster_places[WG_MAX_WARPS];
} BlockArrivals;

typedef struct Arrivals {
    WgCheck check;
    WgFindings *findings;
    uint64_t time;
    BlockArrivals blocks[]; // WG_MAX_CLUSTER of them, if the kernel can arrive without waiting
} Arrivals;

static uint32_t lanes_of(const WgMask *mask, uint32_t warp) {
    return mask->warps >> warp & 1 ? mask->lanes[warp] : 0;
}

static void report(WgFindings *findings, const WgSync *sync, uint32_t thread, const WgInstruction *earlier) {
    WgCallSite call_site = wg_findings_call_site(findings, sync->instruction, sync->block, thread);
    WgCause cause = {{call_site, {earlier, NULL}}, WG_FINDING_BARRIER, WG_NO_VARIABLE, UINT32_MAX - 1, 0};
    if (wg_findings_repeat(findings, &cause, 1))
        return;
    WgFindingLocation locations[] = {
        wg_findings_locate(
            findings, call_site,
            wg_say(findings, "%s arrives again here", wg_say_thread(findings, sync->block, thread))),
        wg_findings_locate(findings, cause.call_sites[1], "after it arrived here, and did not wait"),
    };
    locations[1].incidental = true;
    bool in_cluster = sync->kind == WG_SYNC_CLUSTER_ARRIVE;
    WgFinding finding = {
        // Some kernels start a ring of barriers by letting a warp arrive for its own first wait.
        .severity = sync->waits ? WG_SEVERITY_WARNING : WG_SEVERITY_ERROR,
        .cause = "arrives-twice",
        .message = in_cluster
                       ? "a thread arrives twice at the cluster's barrier"
                       : wg_say(findings, "a warp can arrive twice in one use of barrier %u", sync->number),
        .count = 1,
        .locations = locations,
        .location_count = WG_COUNT(locations),
        .notes = {"PTX allows one arrival until the barrier completes; a second may be counted in place of "
                  "another thread's"},
        .help = in_cluster
                    ? "put a `barrier.cluster.wait` between the two arrivals"
                    : "between the two, wait on a second barrier at which the other side arrives when it "
                      "is through, or take turns between two barriers",
    };
    wg_findings_add(findings, &cause, &finding);
}

// A warp cannot know that a phase is over unless it has waited since all the others arrived.
static bool may_be_open(const Phase *phase, uint32_t warp, uint64_t waited) {
    WG_EACH_BIT (other, phase->warps & ~(1u << warp))
        if (phase->times[other] > waited)
            return true;
    return false;
}

static void arrive(Arrivals *arrivals, BlockArrivals *block, const WgSync *sync) {
    Phase *current = &block->current[sync->number];
    const Phase *previous = &block->previous[sync->number];
    WG_EACH_BIT (warp, sync->mask->warps) {
        uint32_t lanes = sync->mask->lanes[warp];
        const Phase *open = lanes & lanes_of(&current->went_on, warp) ? current : previous;
        uint32_t again = lanes & lanes_of(&open->went_on, warp);
        if (again && (open == current || may_be_open(previous, warp, block->waited[warp])))
            report(arrivals->findings, sync, warp * WG_WARP_SIZE + (uint32_t)__builtin_ctz(again),
                   open->places[warp]);
        if (!sync->waits)
            wg_mask_set_warp(&current->went_on, warp, lanes_of(&current->went_on, warp) | lanes);
        current->warps |= 1u << warp;
        current->times[warp] = ++arrivals->time;
        current->places[warp] = sync->instruction;
    }
}

static void arrive_in_cluster(Arrivals *arrivals, BlockArrivals *block, const WgSync *sync) {
    WG_EACH_BIT (warp, sync->mask->warps) {
        uint32_t before = lanes_of(&block->in_cluster, warp), again = before & sync->mask->lanes[warp];
        if (again)
            report(arrivals->findings, sync, warp * WG_WARP_SIZE + (uint32_t)__builtin_ctz(again),
                   block->cluster_places[warp]);
        wg_mask_set_warp(&block->in_cluster, warp, before | sync->mask->lanes[warp]);
        block->cluster_places[warp] = sync->instruction;
    }
}

static void note_wait(Arrivals *arrivals, uint32_t block, const WgMask *mask) {
    WG_EACH_BIT (warp, mask->warps)
        arrivals->blocks[block].waited[warp] = arrivals->time;
}

static void clear_phase(Phase *phase) {
    phase->went_on.warps = phase->warps = 0;
}

static void end_phase(BlockArrivals *block, uint32_t number) {
    if (block->current[number].went_on.warps)
        block->previous[number] = block->current[number];
    else
        clear_phase(&block->previous[number]);
    clear_phase(&block->current[number]);
}

static void on_sync(WgObserver *self, const WgSync *sync) {
    Arrivals *arrivals = (Arrivals *)self;
    BlockArrivals *block = &arrivals->blocks[sync->block];
    switch (sync->kind) {
    case WG_SYNC_BARRIER_ARRIVE: arrive(arrivals, block, sync); return;
    case WG_SYNC_CLUSTER_ARRIVE: arrive_in_cluster(arrivals, block, sync); return;
    case WG_SYNC_BLOCK:
    case WG_SYNC_BARRIER_PASS: end_phase(block, sync->number); break;
    case WG_SYNC_CLUSTER_WAIT: wg_mask_remove(&block->in_cluster, sync->mask); break;
    case WG_SYNC_MBARRIER_WAIT: break;
    default: return;
    }
    note_wait(arrivals, sync->block, sync->mask);
}

static void on_access(WgObserver *self, const WgAccess *access) {
    if (access->order != WG_WEAK && access->kind != WG_WRITE)
        note_wait((Arrivals *)self, access->block, access->mask);
    else
        wg_check_settle((WgCheck *)self, access);
}

static void on_start(WgObserver *self, const WgClusterStart *start) {
    for (uint32_t rank = 0; rank < start->block_count; rank++) {
        BlockArrivals *block = &((Arrivals *)self)->blocks[rank];
        block->in_cluster.warps = 0;
        for (uint32_t number = 0; number < WG_BARRIERS; number++) {
            clear_phase(&block->current[number]);
            clear_phase(&block->previous[number]);
        }
    }
}

WgCheck *wg_arrivals_check_open(const WgCheckContext *context, WgFindings *findings) {
    bool needed = false;
    WG_EACH_INSTRUCTION (instruction, context)
        needed |=
            instruction->opcode->family == WG_FAMILY_SYNC && wg_instruction_has(instruction, WG_MOD_ARRIVE);
    Arrivals *arrivals = calloc(1, sizeof *arrivals + (needed ? WG_MAX_CLUSTER * sizeof(BlockArrivals) : 0));
    if (!arrivals)
        return NULL;
    arrivals->check.close = wg_check_free;
    arrivals->findings = findings;
    if (needed)
        arrivals->check.events = (WgObserver){.start = on_start,
                                              .access = on_access,
                                              .hears = 1 << WG_SHARED_LANES | 1 << WG_STRONG_GLOBAL,
                                              .sync = on_sync};
    return &arrivals->check;
}
