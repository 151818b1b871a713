#include "host/launch/job.h"

#include "base/demangle.h"
#include "base/file.h"
#include "host/launch/arguments.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KERNELS_LISTED = 20, MAX_SOURCE = 16 << 20 };

typedef struct Run {
    const WgJob *job;
    WgDevice *device;
    WgDeviceModule *module;
    WgKernel *kernel;
    WgArguments arguments;
    WgArena arena;
    WgText *help;
    WgError *error;
} Run;

// ---- Which kernel ----

typedef struct Candidates {
    WG_VEC(const WgFunction *) all, matching;
} Candidates;

static bool find_candidates(Run *run, Candidates *found) {
    const WgModule *module = wg_device_module_ptx(run->module);
    const char *pattern = run->job->kernel;
    const WgFunction *exact = pattern ? wg_module_function(module, pattern) : NULL;
    for (uint32_t i = 0; i < module->function_count; i++) {
        const WgFunction *function = module->functions[i];
        if (!function->is_kernel || !function->has_body)
            continue;
        const char *name = wg_demangle(function->name, &run->arena);
        if (!name || !WG_PUSH(&found->all, function))
            return false;
        bool matches =
            exact ? function == exact : !pattern || wg_kernel_name_matches(function->name, name, pattern);
        if (matches && !WG_PUSH(&found->matching, function))
            return false;
    }
    return true;
}

static void list_kernels(Run *run, const WgFunction *const *kernels, size_t count) {
    for (size_t i = 0; i < count && i < KERNELS_LISTED; i++) {
        const char *name = wg_demangle(kernels[i]->name, &run->arena);
        wg_text_printf(run->help, "%s  %.300s", i ? "\n" : "", name ? name : kernels[i]->name);
    }
    if (count > KERNELS_LISTED)
        wg_text_printf(run->help, "\n  and %zu more", count - KERNELS_LISTED);
}

static bool pick(Run *run, const Candidates *found) {
    const WgPtxSource *source = &run->job->sources[0];
    if (found->matching.count == 1) {
        run->kernel = wg_device_kernel(run->module, found->matching.items[0], run->error);
        return run->kernel;
    }
    if (!found->all.count)
        return WG_FAIL(run->error,
                       "%s:1: there is no kernel in it (a template has none until it is instantiated)",
                       source->name);
    if (!found->matching.count) {
        list_kernels(run, found->all.items, found->all.count);
        return WG_FAIL(run->error, "no kernel matches `%s`; there are:", run->job->kernel);
    }
    list_kernels(run, found->matching.items, found->matching.count);
    return WG_FAIL(run->error, "choose one of these %zu kernels with --kernel:", found->matching.count);
}

static bool choose_kernel(Run *run) {
    Candidates found = {0};
    bool chosen = find_candidates(run, &found) ? pick(run, &found) : wg_out_of_memory(run->error);
    free((void *)found.all.items);
    free((void *)found.matching.items);
    return chosen;
}

// ---- The launch ----

static bool bind_arguments(Run *run) {
    const WgJob *job = run->job;
    WgSignature signature;
    if (!wg_signature_of(wg_kernel_function(run->kernel), wg_kernel_name(run->kernel), &run->arena,
                         &signature))
        return wg_out_of_memory(run->error);
    run->arguments.maker = (WgBufferMaker){wg_device_memory(run->device), job->seed};
    bool bound =
        wg_arguments_bind(&run->arguments, &signature, job->arguments, job->argument_count, run->error);
    for (size_t i = 0; bound && i < job->output_count; i++)
        bound = wg_arguments_buffer(&run->arguments, job->outputs[i].argument, run->error);
    if (!bound)
        wg_signature_describe(&signature, run->help);
    return bound;
}

static bool launch(Run *run, WgOutcome *outcome) {
    const uint32_t *required = wg_kernel_function(run->kernel)->required_threads;
    WgLaunchRequest request = run->job->request;
    request.parameters = run->arguments.bytes;
    if (!request.block.x)
        request.block = (WgDim3){required[0], required[1], required[2]};
    if (!request.block.x)
        return WG_FAIL(run->error, "give the size of a block with --block");
    // There is no host code to opt in to these.
    WgKernelAttributes *attributes = wg_kernel_attributes(run->kernel);
    attributes->max_dynamic_shared_bytes = UINT32_MAX;
    attributes->large_clusters = true;
    WgError reason;
    if (wg_kernel_validate(run->kernel, &request, &reason) != WG_LAUNCH_VALID)
        return WG_FAIL(run->error, "cannot launch %.300s: %.600s", wg_kernel_name(run->kernel),
                       reason.message);
    return wg_kernel_launch(run->kernel, &request, outcome, run->error);
}

static bool note_missing_shared(Run *run, WgRecord *record) {
    const WgRemark note = {.kind = WG_REMARK_NOTE,
                           .message = "the kernel has dynamic shared memory, and was given none",
                           .help = "give its size with --shared BYTES"};
    for (size_t i = 0; i < record->kernels.count && !run->job->shared_given; i++)
        for (size_t j = 0; j < record->kernels.items[i]->variables.count; j++)
            if (record->kernels.items[i]->variables.items[j]->dynamic)
                return wg_record_remark(record, &note) || wg_out_of_memory(run->error);
    return true;
}

// ---- Afterwards ----

// A source that the PTX names by a relative path, and that is not in the current folder, may lie beside the
// PTX.
static bool add_neighbour(Run *run, const char *ptx_path, const char *file, WgRecord *record) {
    const char *slash = strrchr(ptx_path, '/');
    if (!slash || *file == '/' || !access(file, F_OK))
        return true;
    const char *path = wg_arena_printf(&run->arena, "%.*s/%s", (int)(slash - ptx_path), ptx_path, file);
    WgText text = {0};
    WgError missing;
    bool ok = path && (!wg_file_read(path, MAX_SOURCE, &text, &missing) ||
                       wg_record_source(record, file, wg_text_string(&text), text.count));
    wg_text_free(&text);
    return ok;
}

static bool add_neighbours(Run *run, WgRecord *record) {
    const WgFunction *kernel = wg_kernel_function(run->kernel);
    WgMap seen = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < kernel->instruction_count; i++)
        for (const WgPlace *place = kernel->instructions[i].place; ok && place; place = place->inlined_at)
            if (!wg_map_get(&seen, place->file, strlen(place->file)))
                ok = wg_map_put(&seen, place->file, strlen(place->file), &seen) &&
                     add_neighbour(run, kernel->source->name, place->file, record);
    wg_map_free(&seen);
    return ok || wg_out_of_memory(run->error);
}

static bool show_buffer(const WgNpyArray *buffer, const char *path, WgError *error) {
    if (path)
        return wg_array_save(buffer, path, error);
    WgText text = {0};
    wg_array_print(buffer, &text);
    bool ok = text.failed ? wg_out_of_memory(error)
                          : (fputs(wg_text_string(&text), stdout) != EOF && !fflush(stdout)) ||
                                errno == EPIPE || WG_FAIL(error, "cannot write to standard output");
    wg_text_free(&text);
    return ok;
}

static bool show_buffers(Run *run) {
    for (size_t i = 0; i < run->job->output_count; i++) {
        const WgBufferOutput *output = &run->job->outputs[i];
        if (!show_buffer(wg_arguments_buffer(&run->arguments, output->argument, run->error), output->path,
                         run->error))
            return false;
    }
    return true;
}

bool wg_job_run(const WgJob *job, WgDevice *device, WgRecord *record, WgOutcome *outcome, WgText *help,
                WgError *error) {
    Run run = {.job = job, .device = device, .help = help, .error = error};
    run.module = wg_device_load(device, job->sources, job->source_count, NULL, error);
    bool ok = run.module && wg_assembler_verify(wg_device_module_ptx(run.module), error) &&
              choose_kernel(&run) && bind_arguments(&run) && launch(&run, outcome) &&
              wg_device_collect(device, record, error) && note_missing_shared(&run, record) &&
              add_neighbours(&run, record) && show_buffers(&run);
    wg_arguments_free(&run.arguments);
    wg_arena_free(&run.arena);
    return ok;
}
