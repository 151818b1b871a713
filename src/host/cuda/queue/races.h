// Races between operations, and with the host. Each operation is judged when it has run: its accesses are
// held against those of the operations that nothing orders before it (device/pending.h), and are then kept
// until the host has waited for it. What it did to memory that the host can see goes to the watch.
//
// Streams and events are not the only order. Kernels can hand off through flags, with each other and with the
// host, and a host function can tell any thread that its stream has got so far. None of that is followed.
// Where it may have happened, the work up to there is *excused*: a conflict with it is listed as not checked.
//
// All of this needs the lock.
#pragma once

#include "host/cuda/queue/calls.h"
#include "host/device/pending.h"

typedef struct WgFinishedOperation {
    const WgOperationOrder *order;
    WgOperationTag tag; // whose `call` is a WgHostCall
    const WgAccesses *accesses;
    bool changed_nothing;  // it wrote what was there
    bool is_watched;       // already; or there is no need, as its call returns only after it
    bool may_be_signalled; // it, or a kernel that is still under way, has waited for something outside itself
} WgFinishedOperation;

bool wg_races_are_checked(void);
// `done` holds all that has finished, this operation too.
void wg_races_judge(const WgFinishedOperation *operation, const WgStamps *done);
// For an operation that is still in its queue, and that the host can have no news of.
void wg_races_watch(WgStamp stamp, const WgOperationTag *tag, const WgOperationAccess *access);
void wg_races_excuse(const WgStamps *stamps);
// The host has waited for `host`, and every operation that is still to be judged comes after `passed`.
void wg_races_retire(const WgStamps *host, const WgStamps *passed);
// Call it before an allocation goes.
void wg_races_forget(uint64_t allocation);
