// The stand-in for CUDA inside the user's process. CUDA's state is the process's, so it is global here; one
// lock covers it. The files of the API check arguments and describe work; queue/queue.h orders and runs it.
#pragma once

#include "host/cuda/api.h"
#include "host/device/device.h"
#include "host/device/order.h"

#include <pthread.h>

// The body of an API function: takes the lock, evaluates `answer` unless the device has failed, and keeps the
// error for cudaGetLastError. API functions may call each other; the outermost names the error.
#define WG_CALL(answer) wg_leave(wg_enter(WG_THIS_CALL) ?: (answer))
// The same for the few that still work after the device has failed.
#define WG_QUERY(answer) wg_leave((wg_enter(WG_THIS_CALL), (answer)))

typedef struct WgApiCall {
    const char *name;
    const void *caller; // the address that it returns to
} WgApiCall;
#define WG_THIS_CALL ((WgApiCall){__func__, __builtin_return_address(0)})

cudaError_t wg_enter(WgApiCall call);
cudaError_t wg_leave(cudaError_t answer);
// The lock alone, for registration, which must not open the device.
void wg_lock(void);
void wg_unlock(void);
// Whether this is a child that was forked after CUDA's start, and whether this thread is inside the library.
bool wg_is_forked(void);
bool wg_is_within_call(void);

// ---- With the lock held ----

// The outermost on this thread.
WgApiCall wg_current_call(void);
// Let other threads have the lock: between the first two, or until the condition is signalled or `seconds`
// have passed, if that is not 0.
unsigned wg_let_go(void);
void wg_take_back(unsigned held);
void wg_sleep_on(pthread_cond_t *condition, double seconds);

WgDevice *wg_the_device(void);
const WgModel *wg_the_model(void);
WgMemory *wg_the_memory(void);

// Gives `code`, and keeps the reason for the note that an ignored error gets.
cudaError_t wg_because(cudaError_t code, const char *format, ...) __attribute__((format(printf, 2, 3)));
void wg_remark(const WgRemark *remark);
cudaError_t wg_check_device(int device);
// Stores a result through the program's pointer, which may be NULL.
#define WG_GIVE(pointer, ...) ((pointer) ? (*(pointer) = (__VA_ARGS__), cudaSuccess) : cudaErrorInvalidValue)

// A kernel failed. As on a GPU, the program learns it when it next waits, and from every call after that.
void wg_fail_device(cudaError_t code);
cudaError_t wg_device_failure(void);
// Writes what kernels have printed, and gives their failure.
cudaError_t wg_hear_device(void);
void wg_forget_failure(void);

// Whether this thread, or any, has called the runtime API, which makes the driver's primary context current.
bool wg_thread_uses_runtime(void);
bool wg_process_uses_runtime(void);

// The preferred carve-out that a valid cache configuration stands for.
int wg_cache_carveout(enum cudaFuncCache cache);

// ---- Handles ----

typedef enum WgHandleKind {
    WG_HANDLE_STREAM,
    WG_HANDLE_EVENT,
    WG_HANDLE_POOL,
    WG_HANDLE_BINARY,
    WG_HANDLE_FUNCTION,
    WG_HANDLE_GRAPH,
    WG_HANDLE_NODE,
    WG_HANDLE_EXECUTABLE,
    WG_HANDLE_CONTEXT,
    WG_HANDLE_LINK,
    WG_HANDLE_BLAS,
    WG_HANDLE_KIND_COUNT,
} WgHandleKind;

// Objects that the program holds are known by address, so that a stale or wild handle is an error, not a
// crash. They start zeroed. Running out of memory stops the run.
void *wg_handle_create(WgHandleKind kind, size_t size);
bool wg_handle_is(WgHandleKind kind, const void *handle);
void wg_handle_destroy(WgHandleKind kind, void *handle);
// Stops the run unless the allocation of some bookkeeping `succeeded`.
void wg_need_memory(bool succeeded);
