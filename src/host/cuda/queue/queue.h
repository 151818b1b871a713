// Stream queues. Every piece of device work is an operation: it gets its place in the order that CUDA
// promises (device/order.h), waits in the queue of its chain until all that comes before it is done, and
// runs.
//
// An operation that is ready runs within the call that submits it, so most programs never leave their own
// threads. A kernel that waits, or takes very long, is suspended instead and the call returns. The device's
// thread then gives the suspended kernels turns, and starts what becomes ready. One kernel has its turn at a
// time, on as many threads as it likes. A host function gets a thread of its own, since it may block.
//
// What has run is judged for races (races.h) by the memory that it touched: a kernel's footprint, or the
// ranges that other work declares (ranges.h).
//
// All of this needs the runtime's lock. What runs or waits lets go of it meanwhile, so handles may be gone
// after.
#pragma once

#include "host/cuda/queue/work.h"
#include "host/device/order.h"
#include "host/device/pending.h"

typedef struct WgOperation {
    WgWork work;
    WgOperationOrder order;
    // For whoever has added it to set:
    WgOperationTag tag; // where it is the node of a graph
    bool is_watched;    // as in WgFinishedOperation

    // The queue's own:
    uint64_t sequence; // over all streams
    struct WgOperation *next;
    bool started;
    bool is_awaited_to_stop; // among the launches that --stop-after leaves
    bool may_be_signalled;   // it is a kernel that was suspended, and waits or has the means to
    WgRun *run;              // of a kernel that has started
} WgOperation;

WgStreamsOrder *wg_queue_order(void);

// Takes the work. Nothing runs yet, and the result is valid until something does.
WgOperation *wg_queue_add(WgStreamOrder *stream, const WgWork *work);
// For a copy that has to wait: from now on the host must leave its bytes alone.
void wg_queue_watch_early(WgOperation *operation);
// Starts all that is ready. Call it after adding.
void wg_queue_run(void);
// Call it when the host has waited for something.
void wg_queue_retire(void);
// warpgrind_access, warpgrind_require_apart and warpgrind_is_repeat, for the served work that this thread is
// running.
void *wg_queue_declare(const WgStridedRange *range);
void wg_queue_require_apart(const WgSeparateResult *result);
bool wg_queue_is_repeat(const void *description, size_t size);
// Frees device memory as soon as no operation is left that might use it.
void wg_queue_release_when_idle(void *memory);

bool wg_queue_has_done(const WgStamps *stamps);
bool wg_queue_has_running_kernel(void);
// Blocks until those are done; this alone orders nothing. `stamps` must be the caller's own.
void wg_queue_wait(const WgStamps *stamps);
// The same for all that was submitted so far.
void wg_queue_drain(void);
// And for the end of the process, where a kernel that goes on waiting is interrupted.
void wg_queue_finish(void);
