// The device's insides, for the files of this folder.
#pragma once

#include "analysis/sass/sass.h"
#include "base/text.h"
#include "check/checker.h"
#include "host/device/device.h"
#include "host/device/memo.h"
#include "host/device/progress.h"

#include <pthread.h>

// A part of the results with a checkpoint file of its own, so that saving costs only what has changed.
typedef struct WgCheckpoint {
    WgRecord record;
    WgKernel *kernel; // whose checker may hold more; NULL in a checkpoint of remarks or sources
    uint32_t number;  // from 1, once it has anything
    bool unsaved;
} WgCheckpoint;

struct WgDevice {
    WgSettings settings;
    const WgArch *arch;
    WgModel model;
    WgMemory *memory;
    unsigned fast_paths;
    uint32_t bank_bytes;
    int carveout; // as wg_device_prefer_carveout takes it
    uint64_t heap_limit, launches;
    WgHost host;
    bool has_own_host, skips_repeats;
    void (*prepare_host_memory)(WgByteRun allocation); // or NULL
    bool has_skipped;                                  // any block
    atomic_bool interrupted;
    atomic_uint run_count; // of `runs`, for those who cannot wait for the lock
    WgArena arena;
    WG_VEC(WgDeviceModule *) modules;

    pthread_mutex_t output_lock; // for the next two
    WgText output[2];            // for standard output and standard error
    WgProgress progress;

    pthread_mutex_t lock;     // keeps wg_device_checkpoint away from what follows, and from the checkers
    WG_VEC(WgKernel *) ready; // those that hold a program, the longest unused first
    WG_VEC(WgRun *) runs;     // launches that are under way
    WG_VEC(WgCheckpoint *) checkpoints;
    WgLaunchMemos memos;
    uint64_t printed; // a hash of what the launch that is ending has printed
    WgCheckpoint remarks;
    const char *file_prefix; // of this process's checkpoints
    double opened, seconds_saving;
};

struct WgDeviceModule {
    WgDevice *device;
    WgModule *ptx;
    WgTarget target;
    uint8_t **variables;  // their addresses, by index; NULL until first used
    WgKernel **kernels;   // likewise
    WgCheckpoint sources; // the PTX itself, for kernels without line information
};

struct WgKernel {
    WgDeviceModule *module;
    const WgFunction *function;
    WgPlacement placement;
    WgKernelAttributes attributes;
    WgKernelHabits habits;
    WgResources usage; // `registers` is 0 until it is asked for
    bool is_library_code;
    bool needs_one_thread; // once it has been decoded
    bool skipped;          // by --skip-kernel
    bool selected;         // by --kernel
    uint64_t launches;     // that have started
    WgCheckpoint checkpoint;
    WgKernelRecord *entry;

    WgSass *sass; // from the first checked launch on
    // These two take much memory, and are dropped when the kernel goes out of use. A launch borrows them,
    // so one that overlaps it gets its own.
    WgProgram *program;
    WgChecker *checker;
    uint64_t weight; // stands for that memory
};

// variables.c
// Gives memory to each variable that the kernel may use, and notes where it has no line information.
bool wg_module_prepare(WgDeviceModule *module, const WgFunction *kernel, WgError *error);
void wg_module_reset_variables(WgDeviceModule *module);

// module.c
void wg_module_reset(WgDeviceModule *module);
void wg_module_close(WgDeviceModule *module);

// kernel.c
void wg_kernel_reset(WgKernel *kernel);
void wg_kernel_close(WgKernel *kernel);
// The cluster of a launch: the request's, or the kernel's own.
WgDim3 wg_kernel_cluster(const WgKernel *kernel, const WgLaunchRequest *request);
// The next two need the lock. This one makes the program and, if `checked`, the checker.
bool wg_kernel_make_ready(WgKernel *kernel, const WgLaunchRequest *request, bool checked, WgError *error);
bool wg_kernel_retire(WgKernel *kernel, WgError *error);

// checkpoint.c; all but the first need the lock.
WgCheckpoint wg_checkpoint_start(const WgDevice *device, WgKernel *kernel);
// Call it before adding to the checkpoint's record.
bool wg_checkpoint_touch(WgDevice *device, WgCheckpoint *checkpoint, WgError *error);
bool wg_checkpoint_remark(WgDevice *device, const WgRemark *remark, WgError *error);
// Brings the record up to date with the kernel's checker.
bool wg_checkpoint_gather(WgCheckpoint *checkpoint, WgError *error);
bool wg_checkpoints_save(WgDevice *device, WgError *error);
// Whether saving now keeps the time spent on it a small share of the run.
bool wg_checkpoints_affordable(const WgDevice *device);
