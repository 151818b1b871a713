// Races in global memory, within one launch. A GPU runs blocks in any order, so the order in which they ran
// here is no edge: only barriers, fences, flags and the like are.
//
//     recorder   while a cluster runs: its accesses and synchronisation, as a short trace
//     claims     when it ends: its cells, into sets; cells that are claimed twice are suspects
//     archive    keeps the trace
//     streak     spares blocks from a tape the three above
//     outcome    after the launch: the suspects among all the workers' claims
//     replay     then, only if there are suspects: the traces again, with vector clocks
//     report     races into findings
//
// The claims are also the launch's footprint, which the check of races between operations takes, and they
// tell the cost check its distinct sectors.
#include "check/global/outcome.h"
#include "check/global/report.h"

typedef struct GlobalRaces {
    WgCheck check;
    WgFindings *findings;
    WgRecorder recorder;
    // Only the leader's are used. All workers read them, so they share no cache line with its recorder.
    _Alignas(128) WgRecordings recordings;
} GlobalRaces;

// ---- Events ----

static void on_start(WgObserver *self, const WgClusterStart *start) {
    GlobalRaces *races = (GlobalRaces *)self;
    wg_recorder_start(&races->recorder, &((GlobalRaces *)races->check.leader)->recordings, races->findings,
                      start);
}

static void on_access(WgObserver *self, const WgAccess *access) {
    GlobalRaces *races = (GlobalRaces *)self;
    if (races->recorder.tape)
        wg_recorder_taped_store(&races->recorder, access);
    else if (access->space == WG_GLOBAL || (access->order != WG_WEAK && !access->async))
        wg_recorder_access(&races->recorder, access);
    else
        wg_check_settle(&races->check, access);
}

static bool take_loads(WgCheck *self, const WgLoadGroup *group) {
    return wg_recorder_loads(&((GlobalRaces *)self)->recorder, group);
}

static void on_landed(WgObserver *self) {
    wg_recorder_landed(&((GlobalRaces *)self)->recorder);
}

static void on_sync(WgObserver *self, const WgSync *sync) {
    wg_recorder_sync(&((GlobalRaces *)self)->recorder, sync);
}

static void on_finish(WgObserver *self) {
    GlobalRaces *races = (GlobalRaces *)self;
    wg_recorder_finish(&races->recorder);
    races->check.failed |= races->recorder.failed;
}

// ---- The end of a launch ----

typedef struct Gathered {
    WgTraces traces;
    WG_VEC(WgRegion) regions;
} Gathered;

static int compare_traces(const void *a, const void *b) {
    uint64_t x = ((const WgTrace *)a)->cluster, y = ((const WgTrace *)b)->cluster;
    return (x > y) - (x < y);
}

static int compare_regions(const void *a, const void *b) {
    uint64_t x = ((const WgRegion *)a)->start, y = ((const WgRegion *)b)->start;
    return (x > y) - (x < y);
}

static bool gather_workers(const WgRecordings *recordings, Gathered *all) {
    for (size_t w = 0; w < recordings->workers.count; w++) {
        WgRecording *worker = recordings->workers.items[w];
        if (!wg_archive_unfold(&worker->archive, &all->traces))
            return false;
        for (size_t i = 0; i < worker->regions.capacity; i++)
            if (worker->regions.entries[i].key &&
                !WG_PUSH(&all->regions, *(const WgRegion *)worker->regions.entries[i].value))
                return false;
    }
    if (all->traces.count)
        qsort(all->traces.items, all->traces.count, sizeof *all->traces.items, compare_traces);
    if (all->regions.count)
        qsort(all->regions.items, all->regions.count, sizeof *all->regions.items, compare_regions);
    return true;
}

static void say_unchecked(GlobalRaces *races, const char *what, const char *help) {
    WgFindings *findings = races->findings;
    const WgKernelRecord *kernel = wg_kernel_entry(&findings->record, findings->context->kernel.function);
    findings->failed |= !kernel;
    if (kernel)
        wg_findings_remark(findings, &(WgRemark){.kind = WG_REMARK_UNCHECKED,
                                                 .message = wg_say(findings, "in %s, %s", kernel->name, what),
                                                 .help = help});
}

static void say_past_limit(GlobalRaces *races) {
    say_unchecked(races,
                  "races in global memory were checked only in part: the record of one launch passed the "
                  "limit of 1 GiB",
                  "run it on a smaller input");
}

static bool judge(GlobalRaces *races, const WgBitSet *suspects) {
    const WgRecordings *recordings = &races->recordings;
    bool has_gaps = recordings->context->is_sampled || recordings->lost_traces || recordings->lost_accesses;
    Gathered all = {0};
    WgGlobalCauses causes = {0};
    bool ok = gather_workers(recordings, &all);
    WgTraceInput input = {
        .recordings = recordings,
        .suspects = suspects,
        .traces = all.traces.items,
        .trace_count = all.traces.count,
        .regions = all.regions.items,
        .region_count = all.regions.count,
        .ignores_clusters = has_gaps && wg_orders_clusters(&recordings->sites.survey),
        .sink = wg_global_causes_add,
        .is_settled = wg_global_causes_settle,
        .context = &causes,
    };
    WgTraceVerdict result;
    ok = ok && wg_replay_traces(&input, &result);
    if (ok) {
        // After all that was found while the launch ran.
        races->findings->cluster.index = INT32_MAX;
        races->findings->step = 0;
        wg_global_causes_report(&causes, races->findings, &input, result.skipped_cells);
        if (result.gave_up && recordings->context->was_stopped)
            say_unchecked(
                races, "races in global memory were checked only at the start of the stopped launch", NULL);
        else if (result.gave_up || recordings->lost_traces)
            say_past_limit(races);
        else if (input.ignores_clusters && recordings->context->is_sampled)
            say_unchecked(races,
                          "races in global memory between blocks were not checked: blocks outside the sample "
                          "may order them",
                          NULL);
    }
    wg_global_causes_free(&causes);
    free(all.traces.items);
    free(all.regions.items);
    return ok;
}

static void end_launch(WgCheck *const *instances, size_t count) {
    (void)count;
    GlobalRaces *races = (GlobalRaces *)instances[0];
    WgRecordings *recordings = &races->recordings;
    const WgCheckContext *context = recordings->context;
    _Static_assert(offsetof(WgRecording, claims) == 0, "a worker's recording stands for its claims");
    WgClaims *const *claims = (WgClaims *const *)recordings->workers.items;
    size_t workers = recordings->workers.count;
    for (size_t i = 0; i < workers; i++)
        wg_recording_end(recordings->workers.items[i]);
    WgClaimedPages pages = {0};
    WgBitSet suspects = {0};
    bool ok = wg_list_claimed_pages(claims, workers, &pages) &&
              wg_find_suspects(claims, workers, &pages, &suspects);
    if (context->claimed_sectors->are_counted)
        context->claimed_sectors->count += wg_count_claimed_sectors(&recordings->sites.survey, &pages);
    free(pages.items);
    ok = ok && (!suspects.count || judge(races, &suspects)) &&
         wg_take_footprint(claims, workers, context->footprint);
    if (recordings->lost_accesses)
        say_past_limit(races);
    context->footprint->is_complete = ok && !context->is_sampled && !recordings->lost_accesses;
    races->check.failed |= !ok;
    wg_bits_free(&suspects);
    wg_recordings_clear(recordings);
}

static void close_check(WgCheck *self) {
    GlobalRaces *races = (GlobalRaces *)self;
    wg_recorder_free(&races->recorder);
    wg_recordings_free(&races->recordings);
    free(races);
}

WgCheck *wg_global_race_check_open(const WgCheckContext *context, WgFindings *findings) {
    GlobalRaces *races = aligned_alloc(_Alignof(GlobalRaces), sizeof *races);
    if (!races)
        return NULL;
    *races = (GlobalRaces){.findings = findings};
    wg_recordings_init(&races->recordings, context);
    // Memory that a kernel frees may come back as another allocation, with sectors of its own.
    if (context->kernel.fast_paths & WG_FAST_MEMO && wg_counts_costs(context->kernel.disabled_checks) &&
        !races->recordings.sites.survey.frees && !context->claimed_sectors->are_counted)
        context->claimed_sectors->are_counted = true;
    races->check = (WgCheck){
        .events = {.hears = WG_HEAR_GLOBAL | races->recordings.sites.survey.observes_shared
                                                 << WG_SHARED_LANES,
                   .start = on_start,
                   .access = on_access,
                   .landed = on_landed,
                   .sync = on_sync,
                   .finish = on_finish},
        .take_loads = take_loads,
        .takes_tapes = true,
        .end_launch = end_launch,
        .close = close_check,
    };
    return &races->check;
}
