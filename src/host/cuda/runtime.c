#include "host/cuda/runtime.h"

#include "host/cuda/errors.h"
#include "host/cuda/launchers.h"
#include "host/cuda/per_thread.h"
#include "host/cuda/queue/findings.h"
#include "host/cuda/queue/watch.h"
#include "host/preload/guard.h"
#include "host/preload/notice.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct {
    pthread_mutex_t lock;
    WgDevice *device;
    cudaError_t failure;
    bool failure_known; // to the program
    bool forked, uses_runtime;
    void *handles[WG_HANDLE_KIND_COUNT];
} runtime = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local struct {
    unsigned held;  // times that it has taken the lock
    unsigned depth; // of API calls within each other
    WgApiCall call;
    WgError reason; // for that call's error
    bool uses_runtime;
} thread;

_Thread_local const void *wg_per_thread_caller;

void wg_lock(void) {
    if (!thread.held++)
        pthread_mutex_lock(&runtime.lock);
}

void wg_unlock(void) {
    if (!--thread.held)
        pthread_mutex_unlock(&runtime.lock);
}

unsigned wg_let_go(void) {
    unsigned held = thread.held;
    thread.held = 0;
    pthread_mutex_unlock(&runtime.lock);
    return held;
}

void wg_take_back(unsigned held) {
    pthread_mutex_lock(&runtime.lock);
    thread.held = held;
}

void wg_sleep_on(pthread_cond_t *condition, double seconds) {
    enum { NANOSECONDS = 1000000000 };
    if (!seconds) {
        pthread_cond_wait(condition, &runtime.lock);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    int64_t nanoseconds = until.tv_nsec + (int64_t)(WG_MAX(seconds, 0) * NANOSECONDS);
    until = (struct timespec){until.tv_sec + nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS};
    pthread_cond_clockwait(condition, &runtime.lock, CLOCK_MONOTONIC, &until);
}

// CUDA cannot be used in a child that was forked after its start, and so the child never reports its parent's
// work.
static void after_fork(void) {
    runtime.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    runtime.forked = true;
}

static void last_words(void) {
    wg_launchers_place_findings();
    wg_errors_note_ignored(runtime.device);
    wg_record_operation_findings(runtime.device);
}

static void open_device(void) {
    WgSettings settings;
    WgError error;
    if (!wg_settings_import(&settings, &error) ||
        !(runtime.device = wg_device_open(&settings, NULL, &error)) ||
        !wg_guard_start(runtime.device, settings.folder, last_words, &error))
        wg_guard_refuse(error.message, NULL, (WgSourcePlace){0});
    wg_device_skip_repeats(runtime.device);
    if (!(settings.disabled_checks & WG_GLOBAL_CHECKS))
        wg_memory_hide(wg_the_memory());
    wg_watch_start(wg_the_memory());
    wg_device_announce_host_memory(runtime.device, wg_watch_open);
    pthread_atfork(NULL, NULL, after_fork);
}

cudaError_t wg_enter(WgApiCall call) {
    wg_lock();
    if (!thread.depth++) {
        thread.call = call;
        thread.reason.message[0] = '\0';
    }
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

cudaError_t wg_leave(cudaError_t answer) {
    const char *call = thread.call.name;
    if (answer && thread.depth == 1 && is_launch_call(call))
        wg_notice_failed_launch(call, (int)answer,
                                runtime.forked
                                    ? "CUDA cannot be used in a child that was forked after its start"
                                    : thread.reason.message);
    if (!--thread.depth && !is_driver_call(call)) {
        runtime.uses_runtime = thread.uses_runtime = true;
        if (answer && answer != cudaErrorNotReady)
            wg_errors_keep(answer);
        // A kernel's failure has a finding or a remark of its own.
        if (answer && answer != cudaErrorNotReady && answer != runtime.failure && !runtime.forked)
            wg_errors_watch(answer, call, thread.reason.message);
    }
    wg_unlock();
    return answer;
}

WgApiCall wg_current_call(void) {
    return (WgApiCall){thread.call.name, wg_per_thread_caller ? wg_per_thread_caller : thread.call.caller};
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
    vsnprintf(thread.reason.message, sizeof thread.reason.message, format, arguments);
    va_end(arguments);
    return code;
}

void wg_remark(const WgRemark *remark) {
    WgError error;
    wg_need_memory(wg_device_remark(runtime.device, remark, &error));
}

cudaError_t wg_check_device(int device) {
    return device
               ? wg_because(cudaErrorInvalidDevice, "it names device %d, and there is only device 0", device)
               : cudaSuccess;
}

void wg_fail_device(cudaError_t code) {
    if (!runtime.failure)
        runtime.failure = code;
}

cudaError_t wg_device_failure(void) {
    return runtime.failure;
}

cudaError_t wg_hear_device(void) {
    wg_device_flush_output(runtime.device);
    runtime.failure_known = runtime.failure;
    return runtime.failure;
}

void wg_forget_failure(void) {
    runtime.failure = cudaSuccess;
    runtime.failure_known = false;
}

bool wg_is_forked(void) {
    return runtime.forked;
}

bool wg_is_within_call(void) {
    return thread.depth || thread.held;
}

bool wg_thread_uses_runtime(void) {
    return thread.uses_runtime;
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
