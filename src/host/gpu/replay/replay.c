#include "host/gpu/replay/replay.h"

#include "base/clock.h"
#include "host/device/sample.h"
#include "host/gpu/replay/mirror.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCKS_NAMED = 16, PATIENCE_SECONDS = 60, POLL_MICROSECONDS = 50 };

typedef enum Fate { FINISHED, WAITED, TIMED_OUT } Fate;

typedef struct Started {
    uint64_t cluster;
    Fate fate;
} Started;

typedef struct Run {
    const WgReplay *replay;
    WgDim3 cluster, clusters; // the size of one, and the grid counted in them
    uint64_t chosen;          // clusters
    WgSample sample;          // empty when all are chosen
    Started *started;         // in the order of their indices
    uint64_t started_count;
    WgMirror *mirror;
    WgProgram *program;
    WgChecker *checker;
    uint8_t *parameters;
} Run;

// ---- What cannot be replayed ----

static bool calls_indirectly(const WgInstruction *instruction) {
    return wg_instruction_is(instruction, WG_OP_CALL) && instruction->operands[1].kind != WG_OPERAND_FUNCTION;
}

static bool edits_tensor_map(const WgInstruction *instruction) {
    return wg_instruction_does(instruction, WG_EDITS_TENSOR_MAP);
}

static bool uses_tensor_map(const WgInstruction *instruction) {
    return wg_instruction_does(instruction, WG_READS_TENSOR_MAP);
}

// Both kinds of value are the GPU's own, and mean nothing to the executor.
static bool can_be_replayed(const WgReplay *replay, WgError *why) {
    if (wg_gpu_kernel_holds(replay->gpu_kernel, calls_indirectly))
        return WG_FAIL(why, "it calls through function pointers");
    if (wg_gpu_kernel_holds(replay->gpu_kernel, edits_tensor_map) ||
        (!replay->maps->known.count && wg_gpu_kernel_holds(replay->gpu_kernel, uses_tensor_map)))
        return WG_FAIL(why, "its tensor maps do not come from cuTensorMapEncodeTiled");
    return true;
}

// ---- Running ----

static bool is_partial(const Run *run) {
    return run->chosen < wg_volume(run->clusters);
}

static WgClusterChoice choose(void *context, uint64_t index) {
    Run *run = context;
    if (is_partial(run) && !wg_sample_has(&run->sample, index))
        return WG_SKIP_CLUSTER;
    run->started[run->started_count++] = (Started){index, FINISHED};
    return WG_CHECK_CLUSTER;
}

// A deadlock is the kernel's own unless a thread spins, and has a way to watch what others do.
static bool excuse_stall(void *context, uint64_t index, const WgStall *stall) {
    Run *run = context;
    bool spins = false;
    for (size_t i = 0; i < stall->count; i++)
        spins |= stall->waiters[i].spins;
    if (!stall->timed_out && !(spins && wg_program_polls(run->program)))
        return false;
    for (uint64_t i = 0; i < run->started_count; i++)
        if (run->started[i].cluster == index)
            run->started[i].fate = stall->timed_out ? TIMED_OUT : WAITED;
    return true;
}

static WgObserver *open_observer(void *context) {
    return wg_checker_open_observer(((Run *)context)->checker);
}

static bool plan(Run *run) {
    const WgReplay *replay = run->replay;
    const WgLaunchRequest *request = &replay->launch->request;
    WgDim3 grid = request->grid, cluster = request->cluster.x ? request->cluster : (WgDim3){1, 1, 1};
    run->cluster = cluster;
    run->clusters = (WgDim3){grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z};
    run->chosen = WG_MIN((replay->blocks - 1) / wg_volume(cluster) + 1, wg_volume(run->clusters));
    uint32_t parameter_bytes = replay->gpu_kernel->facts.function->parameter_bytes;
    run->parameters = malloc(parameter_bytes + 1);
    run->started = calloc(run->chosen, sizeof *run->started);
    if (!run->parameters || !run->started)
        return false;
    memcpy(run->parameters, request->parameters, parameter_bytes);
    wg_maps_translate(replay->maps, run->parameters, parameter_bytes);
    run->checker = wg_checker_create(&replay->gpu_kernel->facts);
    return run->checker &&
           (!is_partial(run) || wg_sample_choose(&run->sample, run->clusters, run->chosen, 0));
}

static bool prepare(Run *run, WgError *why) {
    const WgReplay *replay = run->replay;
    const WgCheckedKernel *facts = &replay->gpu_kernel->facts;
    if (!can_be_replayed(replay, why) || !(plan(run) || wg_out_of_memory(why)) ||
        !(run->mirror = wg_mirror_open(replay->gpu_kernel, replay->launch, replay->maps, why)))
        return false;
    run->program = wg_program_decode(facts->module, facts->function, facts->placement,
                                     wg_mirror_host(run->mirror), facts->fast_paths, why);
    return run->program;
}

// The earlier work may itself be waiting for what the program does after this launch.
bool wg_replay_wait(const WgPendingLaunch *launch, WgError *why) {
    double deadline = wg_seconds() + PATIENCE_SECONDS;
    CUresult state;
    while ((state = launch->driver->cuStreamQuery(launch->config.hStream)) == CUDA_ERROR_NOT_READY) {
        if (wg_seconds() > deadline)
            return WG_FAIL(why, "earlier work in its stream did not end within %d s", PATIENCE_SECONDS);
        usleep(POLL_MICROSECONDS);
    }
    return wg_driver_check(launch->driver, state, "earlier work on the GPU failed", why);
}

static bool execute(Run *run, WgLaunchResult *result, WgError *why) {
    const WgReplay *replay = run->replay;
    const WgLaunchRequest *request = &replay->launch->request;
    WgLaunch launch = {
        .program = run->program,
        .grid = request->grid,
        .block = request->block,
        .cluster = request->cluster,
        .dynamic_shared_bytes = (uint32_t)request->dynamic_shared_bytes,
        .parameters = run->parameters,
        .multiprocessors =
            wg_driver_attribute(replay->launch->driver, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .cooperative = request->cooperative,
        .serial = replay->serial,
        .threads = 1,
        .deadline = wg_seconds() + replay->seconds,
        .context = run,
        .open_observer = open_observer,
        .choose = choose,
        .excuse_stall = excuse_stall,
    };
    wg_checker_begin(run->checker, &launch, 4, is_partial(run));
    bool ran = wg_launch(&launch, result, why);
    wg_checker_end(run->checker, ran && result->outcome == WG_TIMED_OUT);
    return ran && wg_mirror_is_true(run->mirror, why);
}

// ---- Results ----

static void name_block(WgText *text, const Run *run, uint64_t index) {
    WgDim3 grid = run->clusters, size = run->cluster;
    uint64_t x = index % grid.x * size.x, y = index / grid.x % grid.y * size.y,
             z = index / grid.x / grid.y * size.z;
    if (grid.z * size.z > 1)
        wg_text_printf(text, "(%" PRIu64 ",%" PRIu64 ",%" PRIu64 ")", x, y, z);
    else if (grid.y * size.y > 1)
        wg_text_printf(text, "(%" PRIu64 ",%" PRIu64 ")", x, y);
    else
        wg_text_printf(text, "%" PRIu64, x);
}

static uint64_t count_fate(const Run *run, Fate fate) {
    uint64_t count = 0;
    for (uint64_t i = 0; i < run->started_count; i++)
        count += run->started[i].fate == fate;
    return count;
}

static void name_blocks(WgText *text, const Run *run, Fate fate) {
    uint64_t count = count_fate(run, fate), named = 0;
    if (wg_volume(run->cluster) > 1)
        wg_text_add(text, count > 1 ? "the clusters that start at " : "the cluster that starts at ");
    wg_text_add(text, count > 1 ? "blocks " : "block ");
    for (const Started *started = run->started; named < WG_MIN(count, BLOCKS_NAMED); started++)
        if (started->fate == fate) {
            wg_text_add(text, named++ ? ", " : "");
            name_block(text, run, started->cluster);
        }
    if (named < count)
        wg_text_printf(text, " and %" PRIu64 " more", count - named);
}

static bool remark_on(const Run *run, Fate fate, WgRecord *found) {
    static const char *const helps[] = {[FINISHED] = "--sample-blocks N replays more",
                                        [WAITED] = "without --gpu, the CPU runs all blocks together",
                                        [TIMED_OUT] = "--timeout SECONDS allows more"};
    if (!count_fate(run, fate) || (fate == FINISHED && count_fate(run, fate) == wg_volume(run->clusters)))
        return true;
    WgText text = {0};
    wg_text_printf(&text, "%s: the checks saw %s", wg_kernel_name(run->replay->gpu_kernel->kernel),
                   fate == FINISHED ? "" : "only the start of ");
    name_blocks(&text, run, fate);
    if (fate == WAITED)
        wg_text_add(&text, ": a block that waits for others cannot be replayed alone");
    if (fate == TIMED_OUT)
        wg_text_printf(&text, ": the replay took more than %g s", run->replay->seconds);
    WgRemark remark = {.kind = fate == FINISHED ? WG_REMARK_NOTE : WG_REMARK_UNCHECKED,
                       .message = text.items,
                       .help = helps[fate]};
    bool done = !text.failed && wg_record_remark(found, &remark);
    wg_text_free(&text);
    return done;
}

// A kernel may well give up just because some of its blocks are missing.
static bool is_sure_fault(const Run *run, WgOutcome outcome) {
    return outcome == WG_MISALIGNED_ADDRESS ||
           (!is_partial(run) && (outcome == WG_TRAPPED || outcome == WG_ASSERT_FAILED));
}

// For those that leave no finding.
static bool remark_on_ending(const Run *run, WgOutcome outcome, WgRecord *found) {
    const char *ending = outcome == WG_TRAPPED          ? "trapped"
                         : outcome == WG_ASSERT_FAILED  ? "failed an assertion"
                         : outcome == WG_STACK_OVERFLOW ? "overflowed its stack"
                                                        : NULL;
    if (!ending)
        return true;
    WgError message;
    wg_error_set(&message, "%.900s %s in the replay", wg_kernel_name(run->replay->gpu_kernel->kernel),
                 ending);
    WgRemark remark = {.kind = is_sure_fault(run, outcome) ? WG_REMARK_STOPPED : WG_REMARK_UNCHECKED,
                       .message = message.message};
    return wg_record_remark(found, &remark);
}

static bool conclude(const Run *run, WgOutcome outcome, WgRecord *found, WgReplayResult *result,
                     WgError *why) {
    *result = (WgReplayResult){
        .checked_blocks = count_fate(run, FINISHED) * wg_volume(run->cluster),
        .waited = count_fate(run, WAITED),
        .timed_out = outcome == WG_TIMED_OUT,
        .deadlocks = outcome == WG_DEADLOCK && !count_fate(run, WAITED),
        .faults = is_sure_fault(run, outcome),
    };
    return wg_checker_gather(run->checker, found, why) &&
           ((remark_on(run, FINISHED, found) && remark_on(run, WAITED, found) &&
             remark_on(run, TIMED_OUT, found) && remark_on_ending(run, outcome, found)) ||
            wg_out_of_memory(why));
}

bool wg_replay(const WgReplay *replay, WgRecord *found, WgReplayResult *result, WgError *why) {
    Run run = {.replay = replay};
    WgLaunchResult end = {0};
    bool done =
        prepare(&run, why) && execute(&run, &end, why) && conclude(&run, end.outcome, found, result, why);
    if (!done) {
        wg_record_free(found);
        *found = (WgRecord){0};
        *result = (WgReplayResult){0};
    }
    wg_checker_free(run.checker);
    if (run.program)
        wg_program_free(run.program);
    wg_mirror_close(run.mirror);
    wg_sample_free(&run.sample);
    free(run.started);
    free(run.parameters);
    return done;
}
