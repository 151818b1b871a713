#include "host/gpu/watch.h"

#include "base/clock.h"
#include "host/device/sample.h"
#include "host/gpu/count/estimate.h"
#include "host/gpu/replay/replay.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_BLOCKS = 8,
    FIRST_LAUNCHES = 16,
    DEFAULT_SECONDS = 5,
    EXIT_SECONDS = 10,
    POLL_MICROSECONDS = 200
};

typedef struct WgLoadedInstrumented {
    struct WgLoadedInstrumented *next;
    WgWatchedKernel *kernel;
    unsigned long long context;
    WgInstrumented *instrumented; // NULL if there can be none
    WgEstimate estimate;
} WgLoadedInstrumented;

struct WgWatchedKernel {
    WgGpuKernel gpu_kernel;
    bool selected;
    uint64_t launches;
    uint64_t replay_blocks; // falls if they cannot be replayed
    WgLoadedInstrumented *latest;
    uint8_t parameters[];
};

// One launch.
typedef struct Step {
    WgWatcher *watcher;
    WgWatchedKernel *kernel;
    WgPendingLaunch *launch;
    WgRecord found;
    WgReplayResult replayed;
    WgLaunchTotals totals;
    WgError *error;
} Step;

WgWatchedKernel *wg_watch_kernel(WgWatcher *watcher, WgDeviceModule *module, const WgFunction *function,
                                 const WgTarget *target, WgError *error) {
    WgKernel *known = wg_device_kernel(module, function, error);
    if (!known)
        return NULL;
    WgWatchedKernel *kernel = calloc(1, sizeof *kernel + function->parameter_bytes);
    if (!kernel) {
        wg_out_of_memory(error);
        return NULL;
    }
    WgSettings settings = watcher->settings;
    kernel->selected = !settings.kernel_pattern ||
                       wg_kernel_name_matches(function->name, wg_kernel_name(known), settings.kernel_pattern);
    settings.disabled_checks |= kernel->selected ? 0 : WG_COST_CHECKS; // spares the assembler
    kernel->replay_blocks = settings.sample_blocks ? settings.sample_blocks : DEFAULT_BLOCKS;
    WgGpuKernel *gpu_kernel = &kernel->gpu_kernel;
    bool done =
        wg_gpu_kernel_describe(gpu_kernel, known, wg_device_module_ptx(module), target, &settings, error);
    const char *note = done && gpu_kernel->sass ? wg_sass_note(gpu_kernel->sass) : NULL;
    if (done && (!note || wg_device_remark(watcher->device, &(WgRemark){.message = note}, error)))
        return kernel;
    wg_gpu_kernel_free(gpu_kernel);
    free(kernel);
    return NULL;
}

static bool list_unchecked(Step *step, const char *what, const WgError *why, const char *help) {
    WgError message;
    wg_error_set(&message, "%.300s %s: %.600s", wg_kernel_name(step->kernel->gpu_kernel.kernel), what,
                 why->message);
    WgRemark remark = {.kind = WG_REMARK_UNCHECKED, .message = message.message, .help = help};
    return wg_device_remark(step->watcher->device, &remark, step->error);
}

// ---- The request ----

static bool pack_parameters(WgWatchedKernel *kernel, const WgPendingLaunch *launch) {
    const WgFunction *function = kernel->gpu_kernel.facts.function;
    for (uint32_t i = 0; launch->parameters && i < function->parameter_count; i++)
        memcpy(kernel->parameters + function->parameters[i]->offset, launch->parameters[i],
               function->parameters[i]->size);
    if (launch->parameters || !function->parameter_count)
        return true;
    const void *buffer = NULL;
    size_t size = 0;
    for (void **option = launch->extra; option && *option != CU_LAUNCH_PARAM_END; option += 2)
        if (*option == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = option[1];
        else if (*option == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = *(const size_t *)option[1];
    if (buffer)
        memcpy(kernel->parameters, buffer, WG_MIN(size, function->parameter_bytes));
    return buffer;
}

static uint32_t attribute(const WgPendingLaunch *launch, CUfunction_attribute which) {
    int value = 0;
    launch->driver->cuFuncGetAttribute(&value, which, launch->function);
    return (uint32_t)value;
}

// False, with the reason, for a launch that the driver should refuse.
static bool describe_request(WgWatchedKernel *kernel, WgPendingLaunch *launch, WgError *why) {
    const CUlaunchConfig *config = &launch->config;
    WgLaunchRequest *request = &launch->request;
    *request = (WgLaunchRequest){.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                                 .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                                 .cluster = {attribute(launch, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                                             attribute(launch, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                                             attribute(launch, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)},
                                 .dynamic_shared_bytes = config->sharedMemBytes,
                                 .parameters = kernel->parameters};
    bool cooperative = false;
    for (const CUlaunchAttribute *given = config->attrs; given < config->attrs + config->numAttrs; given++)
        if (given->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            request->cluster =
                (WgDim3){given->value.clusterDim.x, given->value.clusterDim.y, given->value.clusterDim.z};
        else if (given->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            cooperative = given->value.cooperative;
    WgKernelAttributes *attributes = wg_kernel_attributes(kernel->gpu_kernel.kernel);
    attributes->max_dynamic_shared_bytes = attribute(launch, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    attributes->large_clusters = attribute(launch, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
    wg_kernel_set_usage(kernel->gpu_kernel.kernel,
                        (WgResources){.registers = attribute(launch, CU_FUNC_ATTRIBUTE_NUM_REGS)});
    bool valid = wg_kernel_validate(kernel->gpu_kernel.kernel, request, why) == WG_LAUNCH_VALID;
    request->cooperative = cooperative; // only the driver knows how many blocks this card holds
    *request = wg_kernel_resolve(kernel->gpu_kernel.kernel, request);
    return valid && (pack_parameters(kernel, launch) || WG_FAIL(why, "it was given no parameters"));
}

// ---- The replay ----

// Without a limit from the user: the first launches, and then each whose number is a power of two.
static bool replay_is_due(const Step *step) {
    uint64_t number = step->kernel->launches, limit = step->watcher->settings.launch_limit;
    return step->kernel->replay_blocks &&
           (limit ? number <= limit : number <= FIRST_LAUNCHES || !(number & (number - 1)));
}

// Each block that stalls costs seconds. Blocks wait for earlier ones as a rule, so the first may still
// finish.
static bool replay(Step *step) {
    WgWatchedKernel *kernel = step->kernel;
    double timeout = step->watcher->settings.timeout;
    WgReplay plan = {.gpu_kernel = &kernel->gpu_kernel,
                     .launch = step->launch,
                     .maps = &step->watcher->maps,
                     .blocks = kernel->replay_blocks,
                     .seconds = timeout ? timeout
                                        : DEFAULT_SECONDS *
                                              WG_MAX(1, (double)kernel->replay_blocks / DEFAULT_BLOCKS),
                     .serial = step->watcher->launches};
    WgError why;
    bool ready = wg_replay_wait(step->launch, &why);
    double start = wg_seconds();
    if (!ready || !wg_replay(&plan, &step->found, &step->replayed, &why)) {
        kernel->replay_blocks = 0;
        return list_unchecked(step, "was not checked", &why, NULL);
    }
    if (step->replayed.deadlocks)
        step->watcher->warn_of_hang(wg_kernel_name(kernel->gpu_kernel.kernel));
    if (step->replayed.waited || step->replayed.timed_out)
        kernel->replay_blocks = step->replayed.checked_blocks ? 1 : 0;
    step->totals.checked_blocks = step->replayed.checked_blocks;
    step->totals.seconds = wg_seconds() - start;
    return true;
}

// ---- Counting ----

static WgLoadedInstrumented *find_instrumented(const Step *step, unsigned long long context) {
    WgLoadedInstrumented *loaded = step->kernel->latest;
    if (loaded && loaded->context == context)
        return loaded;
    for (loaded = step->kernel->latest ? step->watcher->instrumented_kernels : NULL; loaded;
         loaded = loaded->next)
        if (loaded->kernel == step->kernel && loaded->context == context)
            return loaded;
    return NULL;
}

static bool list_uncounted(Step *step, const WgError *why) {
    return list_unchecked(step, "was not counted on the GPU", why, NULL);
}

static bool load_instrumented(Step *step, unsigned long long context) {
    WgLoadedInstrumented *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return wg_out_of_memory(step->error);
    WgError why;
    *loaded = (WgLoadedInstrumented){.next = step->watcher->instrumented_kernels,
                                     .kernel = step->kernel,
                                     .context = context,
                                     .instrumented =
                                         wg_instrumented_load(&step->kernel->gpu_kernel, step->launch, &why)};
    pthread_mutex_lock(&step->watcher->harvest_lock);
    step->watcher->instrumented_kernels = step->kernel->latest = loaded;
    pthread_mutex_unlock(&step->watcher->harvest_lock);
    return loaded->instrumented || list_uncounted(step, &why);
}

static bool launch_instrumented(Step *step, bool *started) {
    const WgDriver *driver = step->launch->driver;
    CUcontext present = NULL;
    unsigned long long context = 0;
    driver->cuCtxGetCurrent(&present);
    driver->cuCtxGetId(present, &context);
    step->kernel->latest = find_instrumented(step, context);
    if (!step->kernel->latest && !load_instrumented(step, context))
        return false;
    WgError why;
    WgInstrumented *instrumented = step->kernel->latest->instrumented;
    *started = instrumented && wg_instrumented_launch(instrumented, step->launch, &why);
    return *started || !instrumented || list_uncounted(step, &why);
}

static bool hand_over_counts(Step *step) {
    WgEstimate *estimate = &step->kernel->latest->estimate;
    pthread_mutex_lock(&step->watcher->harvest_lock);
    bool done = wg_estimate_take(estimate, &step->found, step->totals.checked_blocks);
    estimate->blocks_due += step->totals.blocks;
    estimate->launches_due++;
    pthread_mutex_unlock(&step->watcher->harvest_lock);
    return done || wg_out_of_memory(step->error);
}

// A launch that faults sends no counts back, so there the replay's are kept.
static bool check_and_count(Step *step, bool *started) {
    WgLaunchTotals *totals = &step->totals;
    if (replay_is_due(step) && !replay(step))
        return false;
    bool seen_whole = totals->checked_blocks == totals->blocks && !step->watcher->always_instrumented;
    if (step->kernel->gpu_kernel.sass && !seen_whole && !step->replayed.faults &&
        !launch_instrumented(step, started))
        return false;
    if (*started)
        return hand_over_counts(step);
    if (step->kernel->gpu_kernel.sass)
        totals->counted_blocks = totals->checked_blocks;
    return true;
}

static bool enter(Step *step) {
    WgKernelRecord *entry = wg_kernel_entry(&step->found, step->kernel->gpu_kernel.facts.function);
    if (!entry)
        return wg_out_of_memory(step->error);
    wg_kernel_add_launches(entry, &step->totals);
    step->found.on_gpu = true;
    // A finding is saved at once, since the launch may end the process or never end.
    return wg_kernel_adopt(step->kernel->gpu_kernel.kernel, &step->found, step->error) &&
           (!step->found.findings.count || wg_device_checkpoint(step->watcher->device, true, step->error));
}

bool wg_watch_launch(WgWatcher *watcher, WgWatchedKernel *kernel, WgPendingLaunch *launch, bool *started,
                     WgError *error) {
    Step step = {.watcher = watcher, .kernel = kernel, .launch = launch, .error = error};
    *started = false;
    CUstreamCaptureStatus capture;
    if (launch->driver->cuStreamIsCapturing(launch->config.hStream, &capture))
        return true; // the launch is going to fail in the same way
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return list_unchecked(&step, "was not checked or counted", &(WgError){"it was captured in a graph"},
                              "without --gpu, the CPU runs graphs too");
    WgError why;
    if (!describe_request(kernel, launch, &why)) {
        *started = !launch->driver->cuLaunchKernelEx(&launch->config, launch->function, launch->parameters,
                                                     launch->extra);
        return !*started || list_unchecked(&step, "was not checked or counted", &why, NULL);
    }
    const WgLaunchRequest *request = &launch->request;
    watcher->launches++;
    kernel->launches++;
    step.totals = (WgLaunchTotals){.launches = 1,
                                   .unchecked_launches = !kernel->selected,
                                   .blocks = wg_volume(request->grid),
                                   .block = {request->block.x, request->block.y, request->block.z},
                                   .static_bytes = kernel->gpu_kernel.placement.static_bytes,
                                   .dynamic_bytes = (uint32_t)request->dynamic_shared_bytes};
    // While another stream is being captured, the driver would take our calls for mistakes and end the
    // capture.
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    launch->driver->cuThreadExchangeStreamCaptureMode(&mode);
    bool done = (!kernel->selected || check_and_count(&step, started)) && enter(&step);
    launch->driver->cuThreadExchangeStreamCaptureMode(&mode);
    wg_record_free(&step.found);
    return done;
}

// ---- The end ----

static bool any_instrumented_is_behind(WgWatcher *watcher) {
    bool behind = false;
    pthread_mutex_lock(&watcher->harvest_lock);
    for (const WgLoadedInstrumented *loaded = watcher->instrumented_kernels; loaded; loaded = loaded->next)
        behind |= loaded->instrumented && wg_instrumented_is_behind(loaded->instrumented);
    pthread_mutex_unlock(&watcher->harvest_lock);
    return behind;
}

// After a fault every call fails, and nothing more is going to arrive.
void wg_watch_drain(WgWatcher *watcher, const WgDriver *driver) {
    double deadline = wg_seconds() + EXIT_SECONDS;
    while (any_instrumented_is_behind(watcher) && wg_seconds() < deadline) {
        CUresult state = driver->cuStreamQuery(CU_STREAM_LEGACY);
        if (state && state != CUDA_ERROR_NOT_READY && state != CUDA_ERROR_INVALID_CONTEXT)
            return;
        usleep(POLL_MICROSECONDS);
    }
}

static bool harvest_instrumented(WgLoadedInstrumented *loaded, WgRecord *counted, WgError *error) {
    WgKernel *kernel = loaded->kernel->gpu_kernel.kernel;
    WgError message;
    wg_error_set(&message, "%.400s was not counted in full: the GPU faulted, or the program ended, as it ran",
                 wg_kernel_name(kernel));
    WgRemark loss = {
        .kind = WG_REMARK_UNCHECKED,
        .message = message.message,
        .help = "if no finding explains a fault, replay more with --sample-blocks N and --launch-limit N"};
    bool done = (!wg_instrumented_is_behind(loaded->instrumented) || wg_record_remark(counted, &loss)) &&
                wg_instrumented_harvest(loaded->instrumented, counted) &&
                wg_estimate_pay(&loaded->estimate, counted);
    return done ? wg_kernel_adopt(kernel, counted, error) : wg_out_of_memory(error);
}

bool wg_watch_harvest(WgWatcher *watcher, WgError *error) {
    bool done = true;
    pthread_mutex_lock(&watcher->harvest_lock);
    for (WgLoadedInstrumented *loaded = watcher->instrumented_kernels; done && loaded;
         loaded = loaded->next) {
        WgRecord counted = {0};
        done = !loaded->instrumented || harvest_instrumented(loaded, &counted, error);
        wg_record_free(&counted);
    }
    pthread_mutex_unlock(&watcher->harvest_lock);
    return done;
}
