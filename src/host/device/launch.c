// One launch: choose what to check, run it turn by turn, and enter it in the kernel's checkpoint.
#include "base/clock.h"
#include "base/hash.h"
#include "check/naming.h"
#include "host/device/sample.h"
#include "host/device/state.h"

#include <stdlib.h>
#include <string.h>

struct WgRun {
    WgDevice *device;
    WgKernel *kernel;
    WgLaunchRequest request;
    WgDim3 clusters; // the grid, counted in clusters
    uint64_t cluster_blocks;
    bool checked, sampled, on_trial;
    WgSample sample;
    WgClusterChoice unsampled;
    atomic_uint_fast64_t chosen[WG_SKIP_CLUSTER + 1]; // clusters, by what was done with them

    WgChecker *checker; // borrowed from the kernel, as the launch's program is
    WgLaunch launch;
    WgGrid *grid; // NULL once it has ended
    uint32_t bank_bytes;
    WgLaunchProgress progress;
    double seconds; // of its turns, and of the checks at its end
    WgOutcome outcome;
    WgAccesses accesses;
    bool failed;
    WgError error;
};

static WgObserver *open_observer(void *context) {
    return wg_checker_open_observer(((WgRun *)context)->checker);
}

static WgClusterChoice choose(const WgRun *run, uint64_t index) {
    if (run->request.choose)
        return run->request.choose(run->request.context, index);
    if (!wg_sample_has(&run->sample, index))
        return run->unsampled;
    return run->checked ? WG_CHECK_CLUSTER : WG_RUN_UNCHECKED;
}

static WgClusterChoice choose_and_count(void *context, uint64_t index) {
    WgRun *run = context;
    WgClusterChoice choice = choose(run, index);
    atomic_fetch_add_explicit(&run->chosen[choice], 1, memory_order_relaxed);
    return choice;
}

WgSourcePlace wg_instruction_place(const WgInstruction *instruction) {
    if (!instruction)
        return (WgSourcePlace){0};
    const WgPlace *place = instruction->place;
    if (!place)
        return (WgSourcePlace){instruction->function->source->name, instruction->ptx_line, 0};
    while (place->inlined_at && wg_is_library_file(place->file))
        place = place->inlined_at;
    return (WgSourcePlace){place->file, place->line, place->column};
}

static void show_progress(void *context, uint64_t clusters_done, const WgInstruction *loop) {
    WgRun *run = context;
    if (loop)
        run->progress.loop = wg_instruction_place(loop);
    pthread_mutex_lock(&run->device->output_lock);
    wg_progress_show(&run->device->progress, &run->progress, clusters_done * run->cluster_blocks);
    pthread_mutex_unlock(&run->device->output_lock);
}

static void hide_progress(WgDevice *device) {
    pthread_mutex_lock(&device->output_lock);
    wg_progress_hide(&device->progress);
    pthread_mutex_unlock(&device->output_lock);
}

// ---- The start ----

static WgKeptArguments kept_arguments(const WgRun *run) {
    const WgFunction *function = run->kernel->function;
    WgKeptArguments kept = {0};
    if (run->device->settings.digest)
        kept.count = WG_MIN(function->parameter_count, WG_MAX_KEPT_ARGUMENTS);
    for (uint32_t i = 0; i < kept.count; i++)
        memcpy(&kept.values[i], (const char *)run->request.parameters + function->parameters[i]->offset,
               WG_MIN(function->parameters[i]->size, sizeof *kept.values));
    return kept;
}

static void enter_totals(WgRun *run) {
    const WgLaunchRequest *request = &run->request;
    WgKernel *kernel = run->kernel;
    uint64_t blocks = wg_volume(request->grid);
    uint64_t checked = run->sampled ? run->chosen[WG_CHECK_CLUSTER] * run->cluster_blocks : blocks;
    if (!run->checked)
        checked = 0;
    else if (run->outcome == WG_TIMED_OUT || run->outcome == WG_INTERRUPTED)
        checked = wg_checker_started_blocks(run->checker);
    wg_kernel_add_launches(
        kernel->entry,
        &(WgLaunchTotals){
            .launches = 1,
            .unchecked_launches = !run->checked,
            .seconds = run->seconds,
            .blocks = blocks,
            .counted_blocks = checked,
            .checked_blocks = checked,
            .skipped_blocks = kernel->skipped ? blocks : run->chosen[WG_SKIP_CLUSTER] * run->cluster_blocks,
            .block = {request->block.x, request->block.y, request->block.z},
            .static_bytes = wg_kernel_static_shared_bytes(kernel),
            .dynamic_bytes = request->dynamic_shared_bytes,
            .dynamic_limit = wg_kernel_dynamic_limit(kernel),
            .arguments = kept_arguments(run),
            .resident_blocks =
                run->device->settings.digest
                    ? wg_kernel_occupancy(kernel, wg_volume(request->block), request->dynamic_shared_bytes)
                    : 0,
            .bank_bytes = run->bank_bytes == 8 ? 8 : 0,
        });
    if (run->device->settings.digest)
        kernel->entry->digest =
            wg_hash_mix(kernel->entry->digest, wg_memory_digest(run->device->memory) + run->device->printed);
    run->device->printed = 0;
}

static bool plan(WgRun *run, WgError *error) {
    const WgSettings *settings = &run->device->settings;
    const WgKernel *kernel = run->kernel;
    WgDim3 grid = run->request.grid, cluster = wg_kernel_cluster(kernel, &run->request);
    if (!cluster.x)
        cluster = (WgDim3){1, 1, 1};
    run->clusters = (WgDim3){grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z};
    run->cluster_blocks = wg_volume(cluster);
    run->checked = kernel->selected && (!settings->launch_limit || kernel->launches < settings->launch_limit);
    run->sampled = run->request.choose;
    // A launch that is not checked has no reason to run more blocks than one that is.
    if (run->sampled || !settings->sample_blocks || !(run->checked || settings->skip_unsampled))
        return true;

    uint64_t count = (settings->sample_blocks - 1) / run->cluster_blocks + 1;
    run->sampled = count < wg_volume(run->clusters);
    // A grid that synchronises cannot finish with a block missing.
    run->unsampled =
        settings->skip_unsampled && !run->request.cooperative ? WG_SKIP_CLUSTER : WG_RUN_UNCHECKED;
    return !run->sampled || wg_sample_choose(&run->sample, run->clusters, count, kernel->launches) ||
           wg_out_of_memory(error);
}

static uint32_t bank_bytes(const WgRun *run) {
    uint32_t own = run->kernel->attributes.bank_bytes;
    return own && wg_arch_with_bank_bytes(run->device->arch, own) ? own : run->device->bank_bytes;
}

static WgLaunch describe(WgRun *run) {
    WgDevice *device = run->device;
    const WgLaunchRequest *request = &run->request;
    return (WgLaunch){
        .program = run->kernel->program,
        .grid = request->grid,
        .block = request->block,
        .cluster = wg_kernel_cluster(run->kernel, request),
        .dynamic_shared_bytes = request->dynamic_shared_bytes,
        .parameters = request->parameters,
        .multiprocessors = device->model.multiprocessors,
        .cooperative = request->cooperative,
        .serial = ++device->launches,
        .threads = run->kernel->needs_one_thread ? 1 : device->settings.threads,
        .deadline = device->settings.timeout ? wg_seconds() + device->settings.timeout : 0,
        .interrupt = &device->interrupted,
        .context = run,
        .open_observer = run->checked ? open_observer : NULL,
        .choose = run->sampled ? choose_and_count : NULL,
        .progress = device->settings.progress ? show_progress : NULL,
    };
}

// For a launch that is over before it has begun.
static bool count_without_running(WgRun *run, WgError *error) {
    run->kernel->launches++;
    run->device->launches++;
    enter_totals(run);
    return wg_checkpoint_touch(run->device, &run->kernel->checkpoint, error);
}

static bool skip(WgRun *run, WgError *error) {
    static const WgRemark warning = {
        .kind = WG_REMARK_NOTE,
        .message = "--skip-kernel left launches out, so the program's results may be wrong",
        .help = "unwritten global memory went unchecked from then on; --kernel runs every kernel, and checks "
                "only some",
    };
    bool is_first = !run->device->has_skipped;
    run->device->has_skipped = true;
    wg_memory_track_writes(run->device->memory, false);
    return count_without_running(run, error) &&
           (!is_first || wg_checkpoint_remark(run->device, &warning, error));
}

static bool repeat(WgRun *run, const WgLaunchMemo *memo, WgError *error) {
    return (wg_accesses_copy(&run->accesses, &memo->accesses) || wg_out_of_memory(error)) &&
           count_without_running(run, error) &&
           wg_record_merge(&run->kernel->checkpoint.record, &memo->results, error);
}

// NULL where it cannot be a repeat. A sample differs from launch to launch.
static WgLaunchMemo *find_memo(WgRun *run) {
    const WgLaunchRequest *request = &run->request;
    WgDim3 grid = request->grid, block = request->block, cluster = request->cluster;
    uint64_t description[] = {(uintptr_t)run->kernel,
                              grid.x,
                              grid.y,
                              grid.z,
                              block.x,
                              block.y,
                              block.z,
                              cluster.x,
                              cluster.y,
                              cluster.z,
                              request->dynamic_shared_bytes,
                              request->cooperative,
                              run->bank_bytes,
                              request->is_dependent};
    if (!run->device->skips_repeats || !run->checked || run->sampled || run->device->runs.count)
        return NULL;
    return wg_memos_find(&run->device->memos, description, sizeof description, request->parameters,
                         run->kernel->function->parameter_bytes);
}

static bool start_locked(WgRun *run, WgError *error) {
    WgDevice *device = run->device;
    WgKernel *kernel = run->kernel;
    run->bank_bytes = bank_bytes(run);
    if (!plan(run, error))
        return false;
    if (kernel->skipped)
        return skip(run, error);
    WgLaunchMemo *memo = find_memo(run);
    if (memo && wg_memo_use(&device->memos, memo))
        return repeat(run, memo, error);
    if (!wg_kernel_make_ready(kernel, &run->request, run->checked, error) ||
        !wg_checkpoint_touch(device, &kernel->checkpoint, error))
        return false;
    wg_memos_spoil_trial(&device->memos); // of a launch that this one overlaps
    run->on_trial = memo && wg_memo_begin_trial(&device->memos, memo);
    if (run->on_trial && !wg_checkpoint_gather(&kernel->checkpoint, error))
        return false;
    // What the kernel leaves alone may differ between builds: host addresses, or the path in an assertion.
    if (device->settings.digest && !device->runs.count)
        wg_memory_digest(device->memory);
    // What skipped blocks would have written is unknown, and so is what later launches will write by their
    // results.
    if (run->sampled && run->unsampled == WG_SKIP_CLUSTER)
        wg_memory_track_writes(device->memory, false);
    run->launch = describe(run);
    if (run->checked)
        wg_checker_begin(kernel->checker, &run->launch, run->bank_bytes, run->sampled);
    if (!WG_RESERVE(&device->runs, device->runs.count + 1) || !(run->grid = wg_grid_open(&run->launch)))
        return wg_out_of_memory(error);
    device->runs.items[device->runs.count++] = run;
    device->run_count++;
    run->progress = (WgLaunchProgress){.kernel = wg_kernel_name(kernel),
                                       .number = ++kernel->launches,
                                       .total = wg_volume(run->request.grid)};
    run->checker = kernel->checker;
    kernel->program = NULL;
    kernel->checker = NULL;
    return true;
}

static void free_run(WgRun *run) {
    wg_sample_free(&run->sample);
    wg_accesses_free(&run->accesses);
    free(run);
}

WgRun *wg_run_start(WgKernel *kernel, const WgLaunchRequest *request, WgError *error) {
    WgRun *run = malloc(sizeof *run);
    if (!run) {
        wg_out_of_memory(error);
        return NULL;
    }
    *run = (WgRun){.device = kernel->module->device, .kernel = kernel};
    run->request = wg_kernel_resolve(kernel, request);
    pthread_mutex_lock(&run->device->lock);
    bool started = start_locked(run, error);
    pthread_mutex_unlock(&run->device->lock);
    if (started)
        return run;
    free_run(run);
    return NULL;
}

// ---- The end ----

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

static bool explain_ending(WgRun *run, const WgLaunchResult *result, WgError *error) {
    WgKernel *kernel = run->kernel;
    const Ending *ending = &endings[result->outcome];
    if (!wg_checkpoint_gather(&kernel->checkpoint, error))
        return false;
    if (run->chosen[WG_SKIP_CLUSTER] && result->outcome != WG_INTERRUPTED) {
        static const WgRemark doubt = {
            .kind = WG_REMARK_NOTE,
            .message = "a launch failed with blocks left out, which may be the cause",
            .help = "run again without --skip-unsampled",
        };
        if (!wg_checkpoint_remark(run->device, &doubt, error))
            return false;
    }
    if (ending->may_be_found && has_finding(&kernel->checkpoint.record, ending->finding))
        return true;
    WgError message;
    wg_error_set(&message, "%.900s %s", wg_kernel_name(kernel), ending->text);
    WgRemark remark = {.kind = ending->remark,
                       .message = message.message,
                       .place = wg_instruction_place(result->instruction)};
    return wg_checkpoint_remark(run->device, &remark, error);
}

static bool warn_of_skipped_blocks(WgRun *run, WgError *error) {
    static const WgRemark warning = {
        .kind = WG_REMARK_NOTE,
        .message = "--skip-unsampled left blocks out, so the program's results are wrong",
        .help =
            "later launches saw wrong data, and unwritten global memory went unchecked; without that option, "
            "unsampled blocks run unchecked",
    };
    if (!run->chosen[WG_SKIP_CLUSTER] || !run->device->settings.skip_unsampled || run->device->has_skipped)
        return true;
    run->device->has_skipped = true;
    return wg_checkpoint_remark(run->device, &warning, error);
}

// They take the place of any that an overlapping launch has left.
static bool return_code(WgRun *run, WgError *error) {
    WgKernel *kernel = run->kernel;
    bool ok = !kernel->program || wg_kernel_retire(kernel, error);
    kernel->program = run->launch.program;
    kernel->checker = run->checker;
    return ok && wg_kernel_make_ready(kernel, &run->request, false, error);
}

static void unlist(WgRun *run) {
    WgDevice *device = run->device;
    size_t kept = 0;
    for (size_t i = 0; i < device->runs.count; i++)
        if (device->runs.items[i] != run)
            device->runs.items[kept++] = device->runs.items[i];
    device->runs.count = kept;
    device->run_count--;
}

// Takes the launch's accesses, and lets the memos hear of them.
static bool take_accesses(WgRun *run, WgLaunchFootprint *footprint, WgError *error) {
    WgDevice *device = run->device;
    if (footprint && !wg_accesses_of_launch(&run->accesses, footprint, device->memory))
        return wg_out_of_memory(error);
    run->accesses.is_partial |= !run->checked || run->outcome != WG_FINISHED;
    wg_memos_disturb(&device->memos, &run->accesses);
    WgLaunchMemo *memo =
        run->on_trial ? wg_memos_end_trial(&device->memos, &run->accesses, run->kernel->habits) : NULL;
    if (!memo)
        return true;
    memo->results = wg_checkpoint_start(device, NULL).record;
    return wg_checker_gather(run->checker, &memo->results, error) &&
           wg_record_merge(&run->kernel->checkpoint.record, &memo->results, error);
}

static bool conclude(WgRun *run, WgError *error) {
    WgLaunchResult result;
    bool ok = wg_grid_close(run->grid, &result, error);
    double start = wg_seconds();
    bool was_stopped = result.outcome == WG_TIMED_OUT || result.outcome == WG_INTERRUPTED;
    WgLaunchFootprint *footprint = run->checked ? wg_checker_end(run->checker, was_stopped) : NULL;
    run->grid = NULL;
    run->outcome = result.outcome;
    ok = ok && (!run->device->has_own_host || take_accesses(run, footprint, error));
    run->seconds += wg_seconds() - start;
    unlist(run);
    enter_totals(run);
    if (!return_code(run, error) || !wg_checkpoint_touch(run->device, &run->kernel->checkpoint, error) ||
        !ok || !warn_of_skipped_blocks(run, error))
        return false;
    if (result.outcome != WG_FINISHED && !explain_ending(run, &result, error))
        return false;
    bool urgent = run->progress.number == 1 || result.outcome != WG_FINISHED;
    return !(urgent || wg_checkpoints_affordable(run->device)) || wg_checkpoints_save(run->device, error);
}

// ---- Turns ----

static WgTurn turn_locked(WgRun *run) {
    if (!run->grid)
        return WG_TURN_ENDED;
    if (run->launch.progress && !run->seconds)
        show_progress(run, 0, NULL);
    double start = wg_seconds();
    WgTurn turn = wg_grid_run(run->grid);
    run->seconds += wg_seconds() - start;
    if (turn == WG_TURN_ENDED) {
        hide_progress(run->device);
        run->failed = !conclude(run, &run->error);
        return turn;
    }
    if (turn < WG_TURN_BUSY)
        wg_memos_spoil_trial(&run->device->memos);
    if (run->launch.progress) {
        run->progress.waits = turn < WG_TURN_BUSY;
        show_progress(run, wg_grid_clusters_done(run->grid), wg_grid_loop(run->grid));
    }
    return turn;
}

WgTurn wg_run_turn(WgRun *run, bool host_waits) {
    pthread_mutex_lock(&run->device->lock);
    bool is_first = !run->seconds;
    run->progress.host_runs = !host_waits;
    WgTurn turn = turn_locked(run);
    pthread_mutex_unlock(&run->device->lock);
    if (is_first && turn != WG_TURN_ENDED)
        hide_progress(run->device); // the call that launched it returns
    return turn;
}

void wg_run_stop(WgRun *run, WgOutcome outcome) {
    pthread_mutex_lock(&run->device->lock);
    if (run->grid)
        wg_grid_stop(run->grid, outcome);
    pthread_mutex_unlock(&run->device->lock);
}

bool wg_run_finish(WgRun *run, WgOutcome *outcome, WgAccesses *accesses, WgError *error) {
    bool failed = run->failed;
    if (accesses) {
        *accesses = run->accesses;
        run->accesses = (WgAccesses){0};
    }
    *outcome = run->outcome;
    if (failed)
        *error = run->error;
    free_run(run);
    return !failed;
}

bool wg_kernel_launch(WgKernel *kernel, const WgLaunchRequest *request, WgOutcome *outcome, WgError *error) {
    WgRun *run = wg_run_start(kernel, request, error);
    if (!run)
        return false;
    for (WgTurn turn; (turn = wg_run_turn(run, true)) != WG_TURN_ENDED;)
        if (turn == WG_TURN_STUCK)
            wg_run_stop(run, WG_DEADLOCK);
    return wg_run_finish(run, outcome, NULL, error);
}

void wg_device_end_launches(WgDevice *device) {
    if (!device->run_count)
        return;
    wg_device_interrupt(device);
    pthread_mutex_lock(&device->lock);
    while (device->runs.count)
        turn_locked(device->runs.items[0]);
    pthread_mutex_unlock(&device->lock);
}
