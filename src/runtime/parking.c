#include "runtime/parking.h"

#include "runtime/allocation.h"
#include "runtime/streams.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

enum { NAP_MICROSECONDS = 200 };

// The program may destroy a stream that still has work.
typedef struct Lane {
    uint64_t id;
    bool is_legacy, waits_for_legacy;
} Lane;

typedef struct Kept {
    Lane lane;
    WgWork work;
} Kept;

static struct {
    bool is_parked;
    Kept launch;
    WG_VEC(Kept) kept;

    // Shared with the launch's threads:
    pthread_t thread;
    sem_t stalled_or_ended;
    atomic_bool has_stalled, is_awaited;
    cudaError_t result;
} parking;

// ---- The order of streams ----

static Lane lane_of(cudaStream_t stream) {
    return (Lane){stream->id, wg_stream_is_legacy(stream), !(stream->flags & cudaStreamNonBlocking)};
}

static bool are_ordered(Lane a, Lane b) {
    return a.id == b.id || (a.is_legacy && b.waits_for_legacy) || (b.is_legacy && a.waits_for_legacy);
}

bool wg_parking_is_beside(cudaStream_t stream) {
    bool beside = parking.is_parked && !are_ordered(parking.launch.lane, lane_of(stream));
    for (size_t i = 0; i < parking.kept.count; i++)
        beside &= !are_ordered(parking.kept.items[i].lane, lane_of(stream));
    return beside;
}

// ---- The launch's own thread ----

static bool awaits_host(void *unused) {
    (void)unused;
    if (!atomic_exchange(&parking.has_stalled, true))
        sem_post(&parking.stalled_or_ended);
    if (parking.is_awaited)
        return false;
    usleep(NAP_MICROSECONDS);
    return true;
}

static void *run_launch(void *unused) {
    parking.result = wg_launch_run(&parking.launch.work.launch);
    sem_post(&parking.stalled_or_ended);
    return unused;
}

static void finish_launch(void) {
    parking.is_awaited = true;
    pthread_join(parking.thread, NULL);
    sem_destroy(&parking.stalled_or_ended);
    parking.is_parked = false;
    wg_fail_device(parking.result);
    wg_work_free(&parking.launch.work);
}

static void start_launch(cudaStream_t stream, const WgWork *work) {
    parking.launch = (Kept){lane_of(stream), *work};
    parking.launch.work.launch.request.awaits_host = awaits_host;
    parking.has_stalled = parking.is_awaited = false;
    sem_init(&parking.stalled_or_ended, 0, 0);
    wg_need_memory(!pthread_create(&parking.thread, NULL, run_launch, NULL));
    while (sem_wait(&parking.stalled_or_ended))
        continue;
    parking.is_parked = true;
    if (!parking.has_stalled)
        finish_launch();
}

// ---- Other work ----

static void run_now(WgWork *work) {
    wg_work_run(work);
    wg_work_free(work);
}

void wg_parking_drain(void) {
    if (!parking.is_parked)
        return;
    finish_launch();
    // A host function among the work may come back here.
    Kept *kept = parking.kept.items;
    size_t count = parking.kept.count;
    parking.kept = (__typeof__(parking.kept)){0};
    for (size_t i = 0; i < count; i++)
        run_now(&kept[i].work);
    free(kept);
}

// CUDA is done with pageable memory when the call returns.
static bool uses_pageable_memory(const WgWork *work) {
    WgAllocation allocation;
    return work->type == cudaGraphNodeTypeMemcpy &&
           !(wg_find_allocation(work->copy.srcPtr.ptr, &allocation) &&
             wg_find_allocation(work->copy.dstPtr.ptr, &allocation));
}

// The device runs one kernel at a time, so only these can overtake it.
static bool needs_no_kernel(const WgWork *work) {
    return work->type == cudaGraphNodeTypeMemcpy || work->type == cudaGraphNodeTypeMemset;
}

void wg_parking_submit(cudaStream_t stream, WgWork *work) {
    if (parking.is_parked && !(needs_no_kernel(work) && wg_parking_is_beside(stream))) {
        if (!uses_pageable_memory(work)) {
            wg_need_memory(WG_PUSH(&parking.kept, (Kept){lane_of(stream), *work}));
            return;
        }
        wg_parking_drain();
    }
    if (work->type == cudaGraphNodeTypeKernel && wg_kernel_may_poll(work->launch.kernel) &&
        !wg_device_has_failed())
        start_launch(stream, work);
    else
        run_now(work);
}
