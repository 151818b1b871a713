// A kernel's facts and attributes, and the program and checker that it holds while it is in use.
#include "check/naming.h"
#include "host/device/sample.h"
#include "host/device/state.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    GUESSED_REGISTERS = 32,
    // A kernel's weight is its shared bytes and this for each thread. Checks and registers take some tens of
    // times as much, on each processor thread.
    THREAD_WEIGHT = 32,
    READY_WEIGHT = 512 * 1024,
    READY_COUNT = 64,
};

// "void ns::scale<float>(float*)" without its parameters, then without its return type, then as "ns::scale".
static bool short_names_match(const char *pattern, char *name) {
    char *start = name, *arguments = NULL;
    int depth = 0;
    for (char *at = name; *at; at++) {
        bool anonymous = !strncmp(at, "(anonymous", strlen("(anonymous"));
        if (*at == '(' && !depth && !anonymous) {
            *at = '\0';
            break;
        }
        if (*at == '<' && !depth)
            arguments = at;
        if (*at == ' ' && !depth)
            start = at + 1;
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
    }
    if (!fnmatch(pattern, start, 0))
        return true;
    if (arguments)
        *arguments = '\0';
    const char *unqualified = strrchr(start, ':');
    return !fnmatch(pattern, start, 0) || (unqualified && !fnmatch(pattern, unqualified + 1, 0));
}

bool wg_kernel_name_matches(const char *symbol, const char *name, const char *pattern) {
    if (!strcmp(pattern, name) || !fnmatch(pattern, name, 0) || !fnmatch(pattern, symbol, 0))
        return true;
    char copy[4096];
    snprintf(copy, sizeof copy, "%.4095s", name);
    return short_names_match(pattern, copy);
}

void wg_kernel_reset(WgKernel *kernel) {
    const uint32_t *cluster = kernel->function->cluster_size;
    kernel->attributes = (WgKernelAttributes){
        .max_dynamic_shared_bytes =
            WG_DEFAULT_SHARED_LIMIT - WG_MIN(wg_kernel_static_shared_bytes(kernel), WG_DEFAULT_SHARED_LIMIT),
        .cluster =
            cluster[0] ? (WgDim3){cluster[0], WG_MAX(cluster[1], 1), WG_MAX(cluster[2], 1)} : (WgDim3){0},
        .carveout = -1,
        .cache_carveout = -1,
    };
}

// Code for one generation alone, such as sm_90a's, may declare all the shared memory that a block can have.
static uint32_t static_limit(const WgKernel *kernel) {
    bool is_specific = strchr(kernel->function->source->target, 'a');
    return is_specific ? wg_model_block_shared_bytes(&kernel->module->device->model)
                       : WG_DEFAULT_SHARED_LIMIT;
}

static bool matches_any(const WgKernel *kernel, const char *patterns) {
    for (size_t length; patterns && *patterns; patterns += length + (patterns[length] != '\0')) {
        char pattern[4096];
        length = strcspn(patterns, "\n");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, patterns);
        if (wg_kernel_name_matches(kernel->function->name, wg_kernel_name(kernel), pattern))
            return true;
    }
    return false;
}

static bool describe(WgKernel *kernel, WgError *error) {
    WgDevice *device = kernel->module->device;
    kernel->checkpoint = wg_checkpoint_start(device, kernel);
    kernel->entry = wg_kernel_entry(&kernel->checkpoint.record, kernel->function);
    if (!kernel->entry || !wg_find_habits(kernel->module->ptx, kernel->function, &kernel->habits))
        return wg_out_of_memory(error);
    if (!wg_place_shared(kernel->module->ptx, kernel->function, device->arch->sm, &device->arena,
                         &kernel->placement, error))
        return false;
    if (wg_kernel_static_shared_bytes(kernel) > static_limit(kernel))
        return WG_FAIL(error,
                       "%s uses too much shared data: %u bytes, and the most is %u; more must be dynamic",
                       wg_kernel_name(kernel), wg_kernel_static_shared_bytes(kernel), static_limit(kernel));
    const char *pattern = device->settings.kernel_pattern;
    kernel->is_library_code = kernel->entry->place.file && wg_is_library_file(kernel->entry->place.file);
    kernel->skipped = matches_any(kernel, device->settings.skip_patterns);
    kernel->selected =
        !kernel->skipped &&
        (!pattern || wg_kernel_name_matches(kernel->function->name, wg_kernel_name(kernel), pattern));
    wg_kernel_reset(kernel);
    return true;
}

WgKernel *wg_device_kernel(WgDeviceModule *module, const WgFunction *function, WgError *error) {
    if (module->kernels[function->index])
        return module->kernels[function->index];
    WgKernel *kernel = wg_arena_alloc(&module->device->arena, 1, sizeof *kernel);
    if (!kernel) {
        wg_out_of_memory(error);
        return NULL;
    }
    *kernel = (WgKernel){.module = module, .function = function};
    if (!describe(kernel, error)) {
        wg_kernel_close(kernel);
        return NULL;
    }
    return module->kernels[function->index] = kernel;
}

const WgModule *wg_kernel_ptx(const WgKernel *kernel) {
    return kernel->module->ptx;
}

const WgFunction *wg_kernel_function(const WgKernel *kernel) {
    return kernel->function;
}

const char *wg_kernel_name(const WgKernel *kernel) {
    return kernel->entry->name;
}

uint32_t wg_kernel_static_shared_bytes(const WgKernel *kernel) {
    return kernel->placement.static_bytes;
}

WgDim3 wg_kernel_cluster(const WgKernel *kernel, const WgLaunchRequest *request) {
    WgDim3 asked = request->cluster;
    return asked.x | asked.y | asked.z ? asked : kernel->attributes.cluster;
}

bool wg_kernel_is_selected(const WgKernel *kernel) {
    return kernel->selected;
}

WgKernelHabits wg_kernel_habits(const WgKernel *kernel) {
    return kernel->habits;
}

WgKernelAttributes *wg_kernel_attributes(WgKernel *kernel) {
    return &kernel->attributes;
}

WgResources wg_kernel_usage(WgKernel *kernel) {
    const WgDeviceModule *module = kernel->module;
    WgResources *usage = &kernel->usage;
    if (usage->registers)
        return *usage;
    WgError ignored;
    if (!wg_kernel_resources(module->ptx, kernel->function, &module->target, usage, &ignored) ||
        !usage->registers)
        *usage = (WgResources){.registers = GUESSED_REGISTERS, .local_bytes = kernel->function->frame_bytes};
    return *usage;
}

void wg_kernel_set_usage(WgKernel *kernel, WgResources usage) {
    kernel->usage = usage;
}

// ---- In and out of use ----

static void drop_code(WgKernel *kernel) {
    if (kernel->checker)
        wg_checker_free(kernel->checker);
    if (kernel->program)
        wg_program_free(kernel->program);
    kernel->checker = NULL;
    kernel->program = NULL;
}

void wg_kernel_close(WgKernel *kernel) {
    drop_code(kernel);
    if (kernel->sass)
        wg_sass_free(kernel->sass);
    wg_record_free(&kernel->checkpoint.record);
}

static void unlist(WgDevice *device, const WgKernel *kernel) {
    size_t kept = 0;
    for (size_t i = 0; i < device->ready.count; i++)
        if (device->ready.items[i] != kernel)
            device->ready.items[kept++] = device->ready.items[i];
    device->ready.count = kept;
}

bool wg_kernel_retire(WgKernel *kernel, WgError *error) {
    bool ok = wg_checkpoint_gather(&kernel->checkpoint, error);
    drop_code(kernel);
    unlist(kernel->module->device, kernel);
    return ok;
}

// Lists the kernel as the latest in use, and retires the oldest ones until it has room.
static bool make_room(WgDevice *device, WgKernel *kernel, WgError *error) {
    unlist(device, kernel);
    uint64_t weight = kernel->weight;
    for (size_t i = 0; i < device->ready.count; i++)
        weight += device->ready.items[i]->weight;
    while (device->ready.count && (weight > READY_WEIGHT || device->ready.count >= READY_COUNT)) {
        weight -= device->ready.items[0]->weight;
        if (!wg_kernel_retire(device->ready.items[0], error))
            return false;
    }
    return WG_PUSH(&device->ready, kernel) || wg_out_of_memory(error);
}

static bool decode(WgKernel *kernel, WgError *error) {
    WgDeviceModule *module = kernel->module;
    if (!wg_module_prepare(module, kernel->function, error))
        return false;
    kernel->needs_one_thread =
        wg_needs_one_thread(module->ptx, kernel->function, module->device->settings.disabled_checks);
    kernel->program = wg_program_decode(module->ptx, kernel->function, &kernel->placement,
                                        &module->device->host, module->device->fast_paths, error);
    return kernel->program;
}

static bool assemble(WgKernel *kernel, WgError *error) {
    WgDeviceModule *module = kernel->module;
    kernel->sass = wg_sass_open(module->ptx, kernel->function, &module->target, error);
    if (!kernel->sass)
        return false;
    WgRemark note = {.kind = WG_REMARK_NOTE, .message = wg_sass_note(kernel->sass)};
    return !note.message || wg_checkpoint_remark(module->device, &note, error);
}

static bool create_checker(WgKernel *kernel, WgError *error) {
    const WgDevice *device = kernel->module->device;
    bool counts_costs = wg_counts_costs(device->settings.disabled_checks);
    if (counts_costs && !kernel->sass && !assemble(kernel, error))
        return false;
    kernel->checker = wg_checker_create(&(WgCheckedKernel){
        .module = kernel->module->ptx,
        .function = kernel->function,
        .placement = &kernel->placement,
        .sass = kernel->sass,
        .arch = device->arch,
        .disabled_checks = device->settings.disabled_checks,
        .fast_paths = device->fast_paths,
        .records_touches = device->settings.digest,
    });
    return kernel->checker || wg_out_of_memory(error);
}

bool wg_kernel_make_ready(WgKernel *kernel, const WgLaunchRequest *request, bool checked, WgError *error) {
    uint64_t block_weight = wg_kernel_static_shared_bytes(kernel) + request->dynamic_shared_bytes +
                            THREAD_WEIGHT * wg_volume(request->block);
    kernel->weight =
        WG_MAX(kernel->weight, block_weight * WG_MAX(wg_volume(wg_kernel_cluster(kernel, request)), 1));
    return make_room(kernel->module->device, kernel, error) && (kernel->program || decode(kernel, error)) &&
           (!checked || kernel->checker || create_checker(kernel, error));
}

bool wg_kernel_adopt(WgKernel *kernel, const WgRecord *results, WgError *error) {
    WgDevice *device = kernel->module->device;
    pthread_mutex_lock(&device->lock);
    bool ok = (kernel->checkpoint.number || wg_module_prepare(kernel->module, kernel->function, error)) &&
              wg_checkpoint_touch(device, &kernel->checkpoint, error) &&
              wg_record_merge(&kernel->checkpoint.record, results, error);
    pthread_mutex_unlock(&device->lock);
    return ok;
}
