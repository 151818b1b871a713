#include "host/cuda/errors.h"

#include "host/cuda/error_names.h"
#include "host/preload/caller.h"

#include <pthread.h>
#include <string.h>

enum { WATCH_LIMIT = 16 }; // distinct places; each costs a run of addr2line

typedef struct Watched {
    cudaError_t code;
    const char *call;
    WgError reason;
    WgCaller caller;
    uint64_t count;
} Watched;

static struct {
    pthread_mutex_t lock; // not the runtime's, which a crashed thread may hold
    Watched errors[WATCH_LIMIT];
    size_t count;
} ignored = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local cudaError_t last_error;

void wg_errors_keep(cudaError_t code) {
    last_error = code;
}

static bool is_repeat(const Watched *old, cudaError_t code, const WgCaller *caller) {
    return old->code == code && old->caller.count == caller->count && old->caller.script == caller->script &&
           old->caller.script_line == caller->script_line &&
           !memcmp((const void *)old->caller.frames, (const void *)caller->frames,
                   caller->count * sizeof(void *));
}

void wg_errors_watch(cudaError_t code, const char *call, const char *reason) {
    WgCaller caller = wg_caller_here();
    pthread_mutex_lock(&ignored.lock);
    size_t i = 0;
    while (i < ignored.count && !is_repeat(&ignored.errors[i], code, &caller))
        i++;
    if (i == ignored.count && i < WATCH_LIMIT) {
        ignored.errors[ignored.count++] = (Watched){.code = code, .call = call, .caller = caller};
        wg_error_set(&ignored.errors[i].reason, "%s", reason);
    }
    if (i < ignored.count)
        ignored.errors[i].count++;
    pthread_mutex_unlock(&ignored.lock);
}

// The program has asked for this code or for its text.
static void mark_seen(cudaError_t code) {
    if (!code)
        return;
    pthread_mutex_lock(&ignored.lock);
    size_t kept = 0;
    for (size_t i = 0; i < ignored.count; i++)
        if (ignored.errors[i].code != code)
            ignored.errors[kept++] = ignored.errors[i];
    ignored.count = kept;
    pthread_mutex_unlock(&ignored.lock);
}

static void note(WgDevice *device, const Watched *watched) {
    WgArena arena = {0};
    const char *reason = watched->reason.message;
    bool is_launch = strstr(watched->call, "LaunchKernel");
    WgRemark remark = {
        .kind = WG_REMARK_NOTE,
        .message = wg_arena_printf(&arena, "%s failed with %s%s%s; the program never asked for that error",
                                   is_launch ? "a launch" : watched->call, wg_error_name(watched->code),
                                   *reason ? ": " : "", reason),
        .help = is_launch ? "call cudaGetLastError() after each launch" : "check what each CUDA call returns",
        .place = wg_caller_place(&watched->caller, &arena),
        .count = watched->count,
    };
    WgError error;
    if (remark.message)
        wg_device_remark(device, &remark, &error);
    wg_arena_free(&arena);
}

void wg_errors_note_ignored(WgDevice *device) {
    pthread_mutex_lock(&ignored.lock);
    for (size_t i = 0; i < ignored.count; i++)
        if (!wg_caller_reads_result(&ignored.errors[i].caller))
            note(device, &ignored.errors[i]);
    ignored.count = 0;
    pthread_mutex_unlock(&ignored.lock);
}

cudaError_t cudaPeekAtLastError(void) {
    mark_seen(last_error);
    return last_error;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t code = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return code;
}

const char *cudaGetErrorName(cudaError_t error) {
    mark_seen(error);
    return wg_error_name(error);
}

const char *cudaGetErrorString(cudaError_t error) {
    mark_seen(error);
    return wg_error_text(error);
}
