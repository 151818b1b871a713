// A kernel's counting twin, loaded in one context. Nothing here waits for the device: after each launch the
// counters are copied to the host in the launch's own stream, and can be read even once the context is gone.
#pragma once

#include "host/gpu/subject.h"

typedef struct WgTwin WgTwin;

// NULL, with the reason, when the kernel cannot be counted. The subject must outlive the twin.
WgTwin *wg_twin_load(const WgSubject *subject, const WgPendingLaunch *launch, WgError *error);

// Runs the twin in the kernel's place. False, with the reason, when it did not start.
bool wg_twin_launch(WgTwin *twin, const WgPendingLaunch *launch, WgError *error);

// Whether the counts of some launch have not arrived: it is still running, or it has faulted.
bool wg_twin_is_behind(const WgTwin *twin);

// Adds what has been counted since the last call. It does not call the driver. False when memory runs out.
bool wg_twin_harvest(WgTwin *twin, WgRecord *record);
