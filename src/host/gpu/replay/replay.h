// Runs some blocks of a launch on the CPU, with every check, before the GPU runs all of them.
#pragma once

#include "host/gpu/kernel.h"
#include "host/gpu/replay/maps.h"

typedef struct WgReplay {
    const WgGpuKernel *gpu_kernel;
    const WgPendingLaunch *launch;
    const WgTensorMaps *maps;
    uint64_t blocks; // at least so many, if the grid has them
    double seconds;  // that it may take
    uint64_t serial;
} WgReplay;

typedef struct WgReplayResult {
    uint64_t checked_blocks; // that ran to their end
    bool waited, timed_out;  // why others did not
    bool deadlocks;          // by its own fault
    bool faults;             // in a way that no GPU lets pass
} WgReplayResult;

// Waits for the work that is already in the launch's stream. False, with the reason, if that does not end.
bool wg_replay_wait(const WgPendingLaunch *launch, WgError *why);

// Fills the empty `found` with what the checks found, and with remarks on the blocks that they saw. False,
// with the reason and an empty `found`, when the executor cannot run this launch.
bool wg_replay(const WgReplay *replay, WgRecord *found, WgReplayResult *result, WgError *why);
