// One launch: choose what to check, run it, and enter it in the kernel's ledger.
#include "base/clock.h"
#include "base/hash.h"
#include "check/naming.h"
#include "device/sample.h"
#include "device/state.h"

typedef struct Run {
    WgDevice *device;
    WgKernel *kernel;
    const WgLaunchRequest *request;
    WgDim3 clusters; // the grid, counted in clusters
    uint64_t cluster_blocks;
    bool checked, sampled;
    WgSample sample;
    WgClusterChoice unsampled;
    atomic_uint_fast64_t chosen[WG_SKIP_CLUSTER + 1]; // clusters, by what was done with them
} Run;

static WgObserver *open_observer(void *context) {
    return wg_checker_open_observer(((Run *)context)->kernel->checker);
}

static WgClusterChoice choose(const Run *run, uint64_t index) {
    if (run->request->choose)
        return run->request->choose(run->request->context, index);
    if (!wg_sample_has(&run->sample, index))
        return run->unsampled;
    return run->checked ? WG_CHECK_CLUSTER : WG_RUN_UNCHECKED;
}

static WgClusterChoice choose_and_count(void *context, uint64_t index) {
    Run *run = context;
    WgClusterChoice choice = choose(run, index);
    atomic_fetch_add_explicit(&run->chosen[choice], 1, memory_order_relaxed);
    return choice;
}

static void show_progress(void *context, uint64_t clusters_done, uint64_t cluster_count) {
    Run *run = context;
    wg_progress_show(&run->device->progress, wg_kernel_name(run->kernel), run->kernel->launches + 1,
                     clusters_done * run->cluster_blocks, cluster_count * run->cluster_blocks);
}

static bool awaits_host(void *context) {
    const WgLaunchRequest *request = ((Run *)context)->request;
    return request->awaits_host && request->awaits_host(request->context);
}

static bool plan(Run *run, WgError *error) {
    const WgSettings *settings = &run->device->settings;
    const WgKernel *kernel = run->kernel;
    WgDim3 grid = run->request->grid, cluster = wg_kernel_cluster(kernel, run->request);
    if (!cluster.x)
        cluster = (WgDim3){1, 1, 1};
    run->clusters = (WgDim3){grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z};
    run->cluster_blocks = wg_volume(cluster);
    run->checked = kernel->selected && (!settings->launch_limit || kernel->launches < settings->launch_limit);
    run->sampled = run->request->choose;
    // A launch that is not checked has no reason to run more blocks than one that is.
    if (run->sampled || !settings->sample_blocks || !(run->checked || settings->skip_unsampled))
        return true;

    uint64_t count = (settings->sample_blocks - 1) / run->cluster_blocks + 1;
    run->sampled = count < wg_volume(run->clusters);
    // A grid that synchronises cannot finish with a block missing.
    run->unsampled =
        settings->skip_unsampled && !run->request->cooperative ? WG_SKIP_CLUSTER : WG_RUN_UNCHECKED;
    return !run->sampled || wg_sample_choose(&run->sample, run->clusters, count, kernel->launches) ||
           wg_out_of_memory(error);
}

static uint32_t bank_bytes(const Run *run) {
    uint32_t own = run->kernel->attributes.bank_bytes;
    return own && wg_arch_with_bank_bytes(run->device->arch, own) ? own : run->device->bank_bytes;
}

static void enter_totals(Run *run, double seconds) {
    const WgLaunchRequest *request = run->request;
    WgKernel *kernel = run->kernel;
    uint64_t blocks = wg_volume(request->grid);
    uint64_t checked = run->sampled ? run->chosen[WG_CHECK_CLUSTER] * run->cluster_blocks : blocks;
    if (!run->checked)
        checked = 0;
    wg_kernel_add_launches(kernel->entry,
                           &(WgLaunchTotals){
                               .launches = 1,
                               .unchecked_launches = !run->checked,
                               .seconds = seconds,
                               .blocks = blocks,
                               .counted_blocks = checked,
                               .checked_blocks = checked,
                               .skipped_blocks = run->chosen[WG_SKIP_CLUSTER] * run->cluster_blocks,
                               .block = {request->block.x, request->block.y, request->block.z},
                               .static_bytes = wg_kernel_static_shared_bytes(kernel),
                               .dynamic_bytes = request->dynamic_shared_bytes,
                               .bank_bytes = bank_bytes(run) == 8 ? 8 : 0,
                           });
    kernel->launches++;
    if (run->device->settings.digest)
        kernel->entry->digest =
            wg_hash_mix(kernel->entry->digest, wg_memory_digest(run->device->memory) + run->device->printed);
    run->device->printed = 0;
}

static bool execute(Run *run, WgLaunchResult *result, WgError *error) {
    WgDevice *device = run->device;
    const WgLaunchRequest *request = run->request;
    // What the kernel leaves alone may differ between builds: host addresses, or the path in an assertion.
    if (device->settings.digest)
        wg_memory_digest(device->memory);
    double start = wg_seconds();
    WgLaunch launch = {
        .program = run->kernel->program,
        .grid = request->grid,
        .block = request->block,
        .cluster = wg_kernel_cluster(run->kernel, request),
        .dynamic_shared_bytes = request->dynamic_shared_bytes,
        .parameters = request->parameters,
        .multiprocessors = device->model.multiprocessors,
        .cooperative = request->cooperative,
        .serial = ++device->launches,
        .threads = device->settings.threads,
        .deadline = device->settings.timeout ? start + device->settings.timeout : 0,
        .interrupt = &device->interrupted,
        .context = run,
        .open_observer = run->checked ? open_observer : NULL,
        .choose = run->sampled ? choose_and_count : NULL,
        .progress = device->settings.progress ? show_progress : NULL,
        .awaits_host = awaits_host,
    };
    if (run->checked)
        wg_checker_begin(run->kernel->checker, &launch, bank_bytes(run));
    if (launch.progress)
        show_progress(run, 0, wg_volume(run->clusters));
    bool ok = wg_launch(&launch, result, error);
    wg_progress_hide(&device->progress);
    enter_totals(run, wg_seconds() - start);
    return ok;
}

// ---- Launches that did not finish ----

static bool has_finding(const WgRecord *record, WgFindingKind kind) {
    for (size_t i = 0; i < record->findings.count; i++)
        if (record->findings.items[i]->kind == kind)
            return true;
    return false;
}

typedef struct Ending {
    const char *text; // follows the kernel's name
    WgRemarkKind remark;
    bool may_be_found; // a check reports it, as a finding of this kind:
    WgFindingKind finding;
} Ending;

static const Ending endings[] = {
    [WG_ILLEGAL_ADDRESS] = {"used an illegal address", WG_REMARK_STOPPED, true, WG_FINDING_OUT_OF_BOUNDS},
    [WG_MISALIGNED_ADDRESS] = {"used a misaligned address", WG_REMARK_STOPPED, true, WG_FINDING_MISALIGNED},
    [WG_ILLEGAL_INSTRUCTION] = {"ran an illegal instruction", WG_REMARK_STOPPED, true, WG_FINDING_BARRIER},
    [WG_DEADLOCK] = {"is deadlocked", WG_REMARK_STOPPED, true, WG_FINDING_BARRIER},
    [WG_TRAPPED] = {.text = "trapped", .remark = WG_REMARK_STOPPED},
    [WG_ASSERT_FAILED] = {.text = "failed an assertion", .remark = WG_REMARK_STOPPED},
    [WG_STACK_OVERFLOW] = {.text = "overflowed its stack", .remark = WG_REMARK_STOPPED},
    [WG_TIMED_OUT] = {.text = "ran past the --timeout", .remark = WG_REMARK_REFUSED},
    [WG_INTERRUPTED] = {.text = "was interrupted", .remark = WG_REMARK_STOPPED},
};

static WgSourcePlace user_place(const WgInstruction *instruction) {
    if (!instruction)
        return (WgSourcePlace){0};
    const WgPlace *place = instruction->place;
    if (!place)
        return (WgSourcePlace){instruction->function->source->name, instruction->ptx_line, 0};
    while (place->inlined_at && wg_is_library_file(place->file))
        place = place->inlined_at;
    return (WgSourcePlace){place->file, place->line, place->column};
}

static bool explain_ending(Run *run, const WgLaunchResult *result, WgError *error) {
    WgKernel *kernel = run->kernel;
    const Ending *ending = &endings[result->outcome];
    if (!wg_ledger_gather(&kernel->ledger, error))
        return false;
    if (run->chosen[WG_SKIP_CLUSTER] && result->outcome != WG_INTERRUPTED) {
        static const WgRemark doubt = {
            .kind = WG_REMARK_NOTE,
            .message = "a launch failed with blocks left out, which may be the cause",
            .help = "run again without --skip-unsampled",
        };
        if (!wg_ledger_remark(run->device, &doubt, error))
            return false;
    }
    static const WgRemark alone = {
        .kind = WG_REMARK_NOTE,
        .message = "here kernels run one at a time, so none can wait for a kernel in another stream",
        .help = "if this one does, launch the other first; CUDA does not promise that they overlap either",
    };
    if (result->waited_on_global_memory && !wg_ledger_remark(run->device, &alone, error))
        return false;
    if (ending->may_be_found && has_finding(&kernel->ledger.record, ending->finding))
        return true;
    WgError message;
    wg_error_set(&message, "%.900s %s", wg_kernel_name(kernel), ending->text);
    WgRemark remark = {
        .kind = ending->remark, .message = message.message, .place = user_place(result->instruction)};
    return wg_ledger_remark(run->device, &remark, error);
}

static bool warn_of_skipped_blocks(Run *run, WgError *error) {
    static const WgRemark warning = {
        .kind = WG_REMARK_NOTE,
        .message = "--skip-unsampled left blocks out, so the program's results are wrong",
        .help = "later launches saw wrong data; without that option, unsampled blocks run unchecked",
    };
    if (!run->chosen[WG_SKIP_CLUSTER] || !run->device->settings.skip_unsampled || run->device->has_skipped)
        return true;
    run->device->has_skipped = true;
    return wg_ledger_remark(run->device, &warning, error);
}

static bool launch_locked(Run *run, WgOutcome *outcome, WgError *error) {
    WgKernel *kernel = run->kernel;
    WgLaunchResult result = {0};
    if (!plan(run, error) || !wg_kernel_make_ready(kernel, run->request, run->checked, error) ||
        !wg_ledger_touch(run->device, &kernel->ledger, error) || !execute(run, &result, error))
        return false;
    *outcome = result.outcome;
    if (!warn_of_skipped_blocks(run, error))
        return false;
    if (result.outcome != WG_FINISHED && !explain_ending(run, &result, error))
        return false;
    bool urgent = kernel->launches == 1 || result.outcome != WG_FINISHED;
    return !(urgent || wg_ledgers_affordable(run->device)) || wg_ledgers_save(run->device, error);
}

bool wg_kernel_launch(WgKernel *kernel, const WgLaunchRequest *request, WgOutcome *outcome, WgError *error) {
    WgLaunchRequest resolved = wg_kernel_resolve(kernel, request);
    Run run = {.device = kernel->module->device, .kernel = kernel, .request = &resolved};
    pthread_mutex_lock(&run.device->lock);
    bool ok = launch_locked(&run, outcome, error);
    pthread_mutex_unlock(&run.device->lock);
    wg_sample_free(&run.sample);
    return ok;
}
