// The device's life, and what its kernels see of the world around them.
#include "base/clock.h"
#include "base/hash.h"
#include "host/device/state.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { OUTPUT_LIMIT = 1 << 20 }; // held back before it is written unasked

static bool find_region(void *context, uint64_t address, WgRegion *region) {
    WgDevice *device = context;
    WgAllocation allocation;
    if (!wg_memory_find(device->memory, address, &allocation))
        return false;
    *region = allocation.region;
    wg_memos_note_allocation(&device->memos, &allocation);
    if (allocation.is_host_visible && device->prepare_host_memory)
        device->prepare_host_memory((WgByteRun){region->start, region->start + region->size});
    return true;
}

static uint64_t allocate(void *context, uint64_t size, uint64_t alignment) {
    WgDevice *device = context;
    wg_memos_spoil_trial(&device->memos);
    return (uint64_t)wg_memory_allocate_heap(device->memory, size, alignment, device->heap_limit);
}

static void release(void *context, uint64_t address) {
    WgDevice *device = context;
    wg_memos_spoil_trial(&device->memos);
    wg_memory_release(device->memory, WG_MEMORY_HEAP, address);
}

static void print(void *context, bool to_stderr, const char *text, size_t size) {
    WgDevice *device = context;
    if (size)
        wg_memos_spoil_trial(&device->memos);
    pthread_mutex_lock(&device->output_lock);
    wg_text_append(&device->output[to_stderr], text, size);
    if (device->settings.digest)
        device->printed = wg_hash_bytes(device->printed, text, size);
    bool is_full = device->output[to_stderr].count > OUTPUT_LIMIT;
    pthread_mutex_unlock(&device->output_lock);
    if (is_full)
        wg_device_flush_output(device);
}

void wg_device_flush_output(WgDevice *device) {
    pthread_mutex_lock(&device->output_lock);
    wg_progress_hide(&device->progress);
    for (int to_stderr = 0; to_stderr < 2; to_stderr++) {
        WgText *output = &device->output[to_stderr];
        if (!output->count)
            continue;
        FILE *stream = to_stderr ? stderr : stdout;
        fwrite(output->items, 1, output->count, stream);
        fflush(stream);
        wg_text_free(output);
        *output = (WgText){0};
    }
    pthread_mutex_unlock(&device->output_lock);
}

static uint64_t address_of(void *context, const WgVariable *variable) {
    const WgDevice *device = context;
    for (size_t i = 0; i < device->modules.count; i++) {
        const WgDeviceModule *module = device->modules.items[i];
        if (variable->index < module->ptx->variable_count &&
            module->ptx->variables[variable->index] == variable)
            return (uint64_t)module->variables[variable->index];
    }
    return 0;
}

static uint32_t processor_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
}

static bool keep(WgArena *arena, const char **string) {
    return !*string || (*string = wg_arena_strdup(arena, *string));
}

static bool adopt_settings(WgDevice *device, const WgSettings *given) {
    WgSettings *settings = &device->settings;
    *settings = *given;
    settings->arch = device->arch->name;
    if (!settings->threads)
        settings->threads = processor_count();
    device->fast_paths = wg_fast_paths();
    wg_device_set_bank_bytes(device, settings->bank_bytes);
    // A process number alone may come round again in a long test suite.
    device->file_prefix =
        wg_arena_printf(&device->arena, "%s/%s%d-%llx", settings->folder ? settings->folder : "",
                        wg_settings_group(), getpid(), (unsigned long long)(device->opened * 1e9));
    return device->file_prefix && keep(&device->arena, &settings->kernel_pattern) &&
           keep(&device->arena, &settings->skip_patterns) && keep(&device->arena, &settings->folder);
}

WgDevice *wg_device_open(const WgSettings *settings, const WgHost *host, WgError *error) {
    const WgArch *arch = wg_arch_find(settings->arch ? settings->arch : WG_DEFAULT_ARCH);
    if (!arch) {
        wg_error_set(error, "unknown architecture `%s`", settings->arch);
        return NULL;
    }
    WgDevice *device = calloc(1, sizeof *device);
    if (!device) {
        wg_out_of_memory(error);
        return NULL;
    }
    pthread_mutex_init(&device->lock, NULL);
    pthread_mutex_init(&device->output_lock, NULL);
    device->arch = arch;
    device->model = wg_model_for(arch);
    device->memory = wg_memory_open(device->model.memory_bytes);
    wg_memos_open(&device->memos, device->memory);
    device->heap_limit = WG_DEFAULT_HEAP_BYTES;
    device->carveout = -1;
    device->host = host ? *host : (WgHost){device, address_of, find_region, allocate, release, print};
    device->has_own_host = !host;
    device->progress = wg_progress_start();
    device->remarks = wg_checkpoint_start(device, NULL);
    device->opened = wg_seconds();
    if (device->memory && adopt_settings(device, settings)) {
        wg_memory_track_writes(device->memory, !(settings->disabled_checks &
                                                 (WG_GLOBAL_CHECKS | 1u << WG_FINDING_UNINITIALIZED)));
        return device;
    }
    wg_device_close(device);
    wg_out_of_memory(error);
    return NULL;
}

void wg_device_close(WgDevice *device) {
    if (!device)
        return;
    wg_device_flush_output(device);
    for (size_t i = 0; i < device->modules.count; i++)
        wg_module_close(device->modules.items[i]);
    free((void *)device->modules.items);
    free((void *)device->ready.items);
    free((void *)device->runs.items);
    free((void *)device->checkpoints.items);
    wg_record_free(&device->remarks.record);
    wg_memos_close(&device->memos);
    wg_memory_close(device->memory);
    wg_arena_free(&device->arena);
    pthread_mutex_destroy(&device->lock);
    pthread_mutex_destroy(&device->output_lock);
    free(device);
}

// ---- Repeats ----

void wg_device_skip_repeats(WgDevice *device) {
    // The digests of `fix` stand for launches that ran.
    device->skips_repeats = device->fast_paths & WG_FAST_REPEATS && !device->settings.digest;
}

void wg_device_note_writes(WgDevice *device, const WgAccesses *accesses) {
    pthread_mutex_lock(&device->lock);
    wg_memos_spoil_trial(&device->memos);
    wg_memos_disturb(&device->memos, accesses);
    pthread_mutex_unlock(&device->lock);
}

bool wg_device_begin_fill(WgDevice *device, const void *description, size_t size,
                          const WgAccesses *accesses) {
    pthread_mutex_lock(&device->lock);
    WgLaunchMemos *memos = &device->memos;
    WgLaunchMemo *memo = device->skips_repeats && !device->runs.count
                             ? wg_memos_find(memos, description, size, NULL, 0)
                             : NULL;
    bool must_run = !memo || !wg_memo_use(memos, memo);
    if (must_run) {
        wg_memos_spoil_trial(memos);
        wg_memos_disturb(memos, accesses);
    }
    if (must_run && memo)
        wg_memo_keep_fill(memos, memo, accesses);
    pthread_mutex_unlock(&device->lock);
    return must_run;
}

// ---- Settings ----

void wg_device_reset(WgDevice *device) {
    wg_device_flush_output(device);
    wg_device_note_writes(device, NULL);
    wg_memory_reset(device->memory);
    for (size_t i = 0; i < device->modules.count; i++)
        wg_module_reset(device->modules.items[i]);
    device->heap_limit = WG_DEFAULT_HEAP_BYTES;
    device->carveout = -1;
    wg_device_set_bank_bytes(device, device->settings.bank_bytes);
}

const WgSettings *wg_device_settings(const WgDevice *device) {
    return &device->settings;
}

void wg_device_announce_host_memory(WgDevice *device, void (*prepare)(WgByteRun allocation)) {
    device->prepare_host_memory = device->memos.prepare = prepare;
}

const WgModel *wg_device_model(const WgDevice *device) {
    return &device->model;
}

WgMemory *wg_device_memory(WgDevice *device) {
    return device->memory;
}

void wg_device_limit_heap(WgDevice *device, uint64_t bytes) {
    device->heap_limit = bytes;
}

void wg_device_prefer_carveout(WgDevice *device, int carveout) {
    device->carveout = carveout;
}

void wg_device_set_bank_bytes(WgDevice *device, uint32_t bank_bytes) {
    device->bank_bytes = bank_bytes == 8 && wg_arch_with_bank_bytes(device->arch, 8) ? 8 : 4;
}

uint32_t wg_device_bank_bytes(const WgDevice *device) {
    return device->bank_bytes;
}

void wg_device_interrupt(WgDevice *device) {
    atomic_store(&device->interrupted, true);
}

bool wg_device_collect(WgDevice *device, WgRecord *record, WgError *error) {
    wg_device_flush_output(device);
    pthread_mutex_lock(&device->lock);
    bool ok = true;
    for (size_t i = 0; ok && i < device->checkpoints.count; i++) {
        WgCheckpoint *checkpoint = device->checkpoints.items[i];
        ok = wg_checkpoint_gather(checkpoint, error) && wg_record_merge(record, &checkpoint->record, error);
    }
    pthread_mutex_unlock(&device->lock);
    return ok;
}
