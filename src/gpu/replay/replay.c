#include "gpu/replay/replay.h"

#include "base/clock.h"
#include "device/sample.h"
#include "gpu/replay/mirror.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS_NAMED = 16 };

typedef struct Run {
    const WgReplay *replay;
    WgDim3 cluster, clusters; // the size of one, and the grid counted in them
    uint64_t chosen;          // clusters
    WgSample sample;          // empty when all are chosen
    WgMirror *mirror;
    WgProgram *program;
    WgChecker *checker;
    uint8_t *parameters;
} Run;

// ---- What cannot be replayed ----

static bool calls_indirectly(const WgInstruction *instruction) {
    return wg_instruction_is(instruction, "call") && instruction->operands[1].kind != WG_OPERAND_FUNCTION;
}

static bool edits_tensor_map(const WgInstruction *instruction) {
    return !strncmp(instruction->opcode->name, "tensormap", strlen("tensormap"));
}

static bool uses_tensor_map(const WgInstruction *instruction) {
    return strstr(instruction->opcode->name, ".tensor");
}

// Both kinds of value are the GPU's own, and mean nothing to the executor.
static bool can_be_replayed(const WgReplay *replay, WgError *why) {
    if (wg_subject_holds(replay->subject, calls_indirectly))
        return WG_FAIL(why, "it calls through function pointers");
    if (wg_subject_holds(replay->subject, edits_tensor_map) ||
        (!replay->maps->known.count && wg_subject_holds(replay->subject, uses_tensor_map)))
        return WG_FAIL(why, "its tensor maps do not come from cuTensorMapEncodeTiled");
    return true;
}

static bool may_watch_other_blocks(const WgInstruction *instruction) {
    static const char *const orders[] = {"volatile", "relaxed", "acquire", "cg", "cv"};
    if (instruction->space != WG_GLOBAL && instruction->space != WG_GENERIC)
        return false;
    for (size_t i = 0; wg_instruction_is(instruction, "ld") && i < WG_COUNT(orders); i++)
        if (wg_instruction_has(instruction, orders[i]))
            return true;
    return wg_instruction_is(instruction, "atom");
}

// ---- Running ----

static bool is_partial(const Run *run) {
    return run->chosen < wg_volume(run->clusters);
}

static WgClusterChoice choose(void *context, uint64_t index) {
    return wg_sample_has(&((const Run *)context)->sample, index) ? WG_CHECK_CLUSTER : WG_SKIP_CLUSTER;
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
    uint32_t parameter_bytes = replay->subject->facts.function->parameter_bytes;
    run->parameters = malloc(parameter_bytes + 1);
    if (!run->parameters)
        return false;
    memcpy(run->parameters, request->parameters, parameter_bytes);
    wg_maps_translate(replay->maps, run->parameters, parameter_bytes);
    run->checker = wg_checker_create(&replay->subject->facts);
    return run->checker &&
           (!is_partial(run) || wg_sample_choose(&run->sample, run->clusters, run->chosen, 0));
}

static bool prepare(Run *run, WgError *why) {
    const WgReplay *replay = run->replay;
    const WgCheckedKernel *facts = &replay->subject->facts;
    if (!can_be_replayed(replay, why) || !(plan(run) || wg_out_of_memory(why)) ||
        !(run->mirror = wg_mirror_open(replay->subject, replay->launch, replay->maps, why)))
        return false;
    run->program = wg_program_decode(facts->module, facts->function, facts->placement,
                                     wg_mirror_host(run->mirror), facts->fast_paths, why);
    return run->program;
}

static uint32_t count_multiprocessors(const WgDriver *driver) {
    CUdevice device = 0;
    int count = 1;
    driver->cuCtxGetDevice(&device);
    driver->cuDeviceGetAttribute(&count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    return (uint32_t)count;
}

// The clock starts when the work that is already in the stream has ended.
static bool execute(Run *run, WgLaunchResult *result, WgError *why) {
    const WgReplay *replay = run->replay;
    const WgDriver *driver = replay->launch->driver;
    const WgLaunchRequest *request = &replay->launch->request;
    if (!wg_driver_check(driver, driver->cuStreamSynchronize(replay->launch->config.hStream),
                         "earlier work on the GPU failed", why))
        return false;
    WgLaunch launch = {
        .program = run->program,
        .grid = request->grid,
        .block = request->block,
        .cluster = request->cluster,
        .dynamic_shared_bytes = (uint32_t)request->dynamic_shared_bytes,
        .parameters = run->parameters,
        .multiprocessors = count_multiprocessors(driver),
        .cooperative = request->cooperative,
        .serial = replay->serial,
        .threads = 1,
        .deadline = wg_seconds() + replay->seconds,
        .context = run,
        .open_observer = open_observer,
        .choose = is_partial(run) ? choose : NULL,
    };
    wg_checker_begin(run->checker, &launch, 4);
    return wg_launch(&launch, result, why) && wg_mirror_is_true(run->mirror, why);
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

static bool note_blocks(const Run *run, WgRecord *found) {
    WgText text = {0};
    const char *what = run->chosen > 1 ? "blocks" : "block";
    if (wg_volume(run->cluster) > 1)
        what = run->chosen > 1 ? "the clusters that start at blocks" : "the cluster that starts at block";
    wg_text_printf(&text, "%s: the checks saw %s ", wg_kernel_name(run->replay->subject->kernel), what);
    uint64_t named = 0;
    for (uint64_t index = 0; named < WG_MIN(run->chosen, BLOCKS_NAMED); index++)
        if (wg_sample_has(&run->sample, index)) {
            wg_text_add(&text, named++ ? ", " : "");
            name_block(&text, run, index);
        }
    if (named < run->chosen)
        wg_text_printf(&text, " and %" PRIu64 " more", run->chosen - named);
    WgRemark note = {.kind = WG_REMARK_NOTE, .message = text.items, .help = "--sample-blocks N replays more"};
    bool done = !text.failed && wg_record_remark(found, &note);
    wg_text_free(&text);
    return done;
}

// A deadlock is the kernel's own only if its blocks have no way to wait for others.
static WgReplayEnd conclude(Run *run, WgOutcome outcome, WgRecord *found, WgError *why) {
    if (outcome == WG_TIMED_OUT) {
        wg_error_set(why, "its blocks wait for others, or need more than %g s on the CPU",
                     run->replay->seconds);
        return WG_REPLAY_STALLED;
    }
    if (outcome == WG_DEADLOCK && ((run->replay->launch->request.cooperative && is_partial(run)) ||
                                   wg_subject_holds(run->replay->subject, may_watch_other_blocks))) {
        wg_error_set(why, "its blocks wait for others, so they cannot be replayed alone");
        return WG_REPLAY_STALLED;
    }
    if (wg_checker_gather(run->checker, found, why) &&
        (!is_partial(run) || note_blocks(run, found) || wg_out_of_memory(why)))
        return WG_REPLAYED;
    wg_record_free(found);
    *found = (WgRecord){0};
    return WG_REPLAY_IMPOSSIBLE;
}

WgReplayEnd wg_replay(const WgReplay *replay, WgRecord *found, uint64_t *checked_blocks, WgError *why) {
    Run run = {.replay = replay};
    WgLaunchResult result = {0};
    WgReplayEnd end = prepare(&run, why) && execute(&run, &result, why)
                          ? conclude(&run, result.outcome, found, why)
                          : WG_REPLAY_IMPOSSIBLE;
    *checked_blocks = end == WG_REPLAYED ? run.chosen * wg_volume(run.cluster) : 0;
    wg_checker_free(run.checker);
    if (run.program)
        wg_program_free(run.program);
    wg_mirror_close(run.mirror);
    wg_sample_free(&run.sample);
    free(run.parameters);
    return end;
}
