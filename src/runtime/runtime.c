#include "runtime/runtime.h"

#include "preload/guard.h"
#include "preload/notice.h"
#include "runtime/errors.h"
#include "runtime/launchers.h"
#include "runtime/parking.h"

#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    pthread_mutex_t lock;
    unsigned depth; // of API calls within each other
    WgDevice *device;
    cudaError_t failure;
    bool failure_known; // to the program
    bool forked, uses_runtime;
    WgError reason; // for the current call's error
    void *handles[WG_HANDLE_KIND_COUNT];
} runtime = {.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

static _Thread_local bool thread_uses_runtime;

void wg_lock(void) {
    pthread_mutex_lock(&runtime.lock);
}

void wg_unlock(void) {
    pthread_mutex_unlock(&runtime.lock);
}

// CUDA cannot be used in a child that was forked after its start, and so the child never reports its parent's
// work.
static void after_fork(void) {
    runtime.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    runtime.forked = true;
}

static void last_words(void) {
    wg_launchers_place_findings();
    wg_errors_note_ignored(runtime.device);
}

static void open_device(void) {
    WgSettings settings;
    WgError error;
    if (!wg_settings_import(&settings, &error) ||
        !(runtime.device = wg_device_open(&settings, NULL, &error)) ||
        !wg_guard_start(runtime.device, settings.folder, last_words, &error))
        wg_guard_refuse(error.message, NULL, (WgSourcePlace){0});
    pthread_atfork(NULL, NULL, after_fork);
}

cudaError_t wg_enter(void) {
    wg_lock();
    if (!runtime.depth++)
        runtime.reason.message[0] = '\0';
    if (!runtime.device)
        open_device();
    if (runtime.forked)
        return cudaErrorInitializationError;
    return runtime.failure_known ? runtime.failure : cudaSuccess;
}

static bool is_driver_call(const char *call) {
    return call[0] == 'c' && strncmp(call, "cuda", strlen("cuda")) != 0;
}

static bool is_launch_call(const char *call) {
    return strstr(call, "Launch") && (strstr(call, "Kernel") || strstr(call, "Graph"));
}

cudaError_t wg_leave(const char *call, cudaError_t answer) {
    if (answer && runtime.depth == 1 && is_launch_call(call))
        wg_notice_failed_launch(call, (int)answer,
                                runtime.forked
                                    ? "CUDA cannot be used in a child that was forked after its start"
                                    : runtime.reason.message);
    if (!--runtime.depth && !is_driver_call(call)) {
        runtime.uses_runtime = thread_uses_runtime = true;
        if (answer && answer != cudaErrorNotReady)
            wg_errors_keep(answer);
        // A kernel's failure has a finding or a remark of its own.
        if (answer && answer != cudaErrorNotReady && answer != runtime.failure && !runtime.forked)
            wg_errors_watch(answer, call, runtime.reason.message);
    }
    wg_unlock();
    return answer;
}

WgDevice *wg_the_device(void) {
    return runtime.device;
}

const WgModel *wg_the_model(void) {
    return wg_device_model(runtime.device);
}

WgMemory *wg_the_memory(void) {
    return wg_device_memory(runtime.device);
}

cudaError_t wg_because(cudaError_t code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(runtime.reason.message, sizeof runtime.reason.message, format, arguments);
    va_end(arguments);
    return code;
}

void wg_remark(const WgRemark *remark) {
    WgError error;
    wg_parking_drain(); // a launch holds the record until it ends
    wg_need_memory(wg_device_remark(runtime.device, remark, &error));
}

cudaError_t wg_check_device(int device) {
    return device
               ? wg_because(cudaErrorInvalidDevice, "it names device %d, and there is only device 0", device)
               : cudaSuccess;
}

void wg_fail_device(cudaError_t code) {
    runtime.failure = code;
}

bool wg_device_has_failed(void) {
    return runtime.failure;
}

cudaError_t wg_synchronize(void) {
    wg_parking_drain();
    wg_device_flush_output(runtime.device);
    runtime.failure_known = runtime.failure;
    return runtime.failure;
}

void wg_finish(void) {
    // A thread that holds the lock may be in a launch that never ends.
    if (!runtime.forked && !pthread_mutex_trylock(&runtime.lock)) {
        wg_parking_drain();
        wg_unlock();
    }
    wg_guard_finish();
}

void wg_reset(void) {
    wg_parking_drain();
    wg_device_reset(runtime.device);
    runtime.failure = cudaSuccess;
    runtime.failure_known = false;
}

bool wg_thread_uses_runtime(void) {
    return thread_uses_runtime;
}

bool wg_process_uses_runtime(void) {
    return runtime.uses_runtime;
}

// ---- Handles ----

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void wg_need_memory(bool succeeded) {
    if (!succeeded)
        wg_guard_refuse("out of memory", NULL, (WgSourcePlace){0});
}

void *wg_handle_create(WgHandleKind kind, size_t size) {
    void *handle = calloc(1, size);
    wg_need_memory(handle && tsearch(handle, &runtime.handles[kind], compare_addresses));
    return handle;
}

bool wg_handle_is(WgHandleKind kind, const void *handle) {
    return tfind(handle, &runtime.handles[kind], compare_addresses);
}

void wg_handle_destroy(WgHandleKind kind, void *handle) {
    tdelete(handle, &runtime.handles[kind], compare_addresses);
    free(handle);
}
