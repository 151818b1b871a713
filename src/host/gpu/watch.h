// What happens at each launch of a kernel that has PTX: the replay, then the instrumented kernel or the
// kernel itself.
#pragma once

#include "host/gpu/count/instrumented.h"
#include "host/gpu/replay/maps.h"

#include <pthread.h>

// What all the kernels of a process share.
typedef struct WgWatcher {
    WgDevice *device; // keeps the results; it runs nothing
    WgSettings settings;
    WgTensorMaps maps;
    uint64_t launches;
    void (*warn_of_hang)(const char *kernel);
    bool always_instrumented; // count on the device even where the replay has seen the whole grid

    pthread_mutex_t harvest_lock; // for the list and its counts; the rest is for one thread at a time
    struct WgLoadedInstrumented *instrumented_kernels;
} WgWatcher;

typedef struct WgWatchedKernel WgWatchedKernel;

WgWatchedKernel *wg_watch_kernel(WgWatcher *watcher, WgDeviceModule *module, const WgFunction *function,
                                 const WgTarget *target, WgError *error);

// Fills in the launch's request, but for what its config says. `started` tells whether the launch has
// been made; if not, the caller must pass it on. False when memory runs out.
bool wg_watch_launch(WgWatcher *watcher, WgWatchedKernel *kernel, WgPendingLaunch *launch, bool *started,
                     WgError *error);

// Gives launches that are still running some seconds to end and send their counts.
void wg_watch_drain(WgWatcher *watcher, const WgDriver *driver);

// Brings the device's results up to date with the counters. Any thread may call it, at any time.
bool wg_watch_harvest(WgWatcher *watcher, WgError *error);
