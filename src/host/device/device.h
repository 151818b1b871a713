// The simulated GPU, which the stand-in runtime, `warpgrind launch` and the replay of GPU runs share: load a
// module, find a kernel, launch it, and collect what the checks found.
//
// One thread at a time may use a device, and one other may meanwhile give a launch its turn. Only
// wg_device_checkpoint, wg_device_interrupt and wg_device_end_launches are free of this.
#pragma once

#include "analysis/sass/assembler.h"
#include "host/device/accesses.h"
#include "host/device/habits.h"
#include "host/device/memory.h"
#include "host/device/model.h"
#include "host/device/settings.h"
#include "results/record/record.h"
#include "sim/launch.h"

typedef struct WgDevice WgDevice;
typedef struct WgDeviceModule WgDeviceModule;
typedef struct WgKernel WgKernel;

// ---- The device ----

// Copies the settings. With a `host`, kernels see that one's memory and variables instead of the device's
// own.
WgDevice *wg_device_open(const WgSettings *settings, const WgHost *host, WgError *error);
// Frees its modules and kernels too.
void wg_device_close(WgDevice *device);

const WgSettings *wg_device_settings(const WgDevice *device);
const WgModel *wg_device_model(const WgDevice *device);
WgMemory *wg_device_memory(WgDevice *device);
// `prepare` is called, on any thread, before a launch first touches an allocation that the host can see.
void wg_device_announce_host_memory(WgDevice *device, void (*prepare)(WgByteRun allocation));
// The most that kernels may hold from malloc.
void wg_device_limit_heap(WgDevice *device, uint64_t bytes);

// ---- Modules ----

// Parses and links the texts. Variables get their memory, and kernels are decoded, when first used.
// `ptxas_flags` are the user's own, as WgTarget takes them, or NULL.
WgDeviceModule *wg_device_load(WgDevice *device, const WgPtxSource *sources, size_t count,
                               const char *ptxas_flags, WgError *error);
// Frees the module's variables and its kernels' code. Their results stay; they must not be launched again.
bool wg_device_unload(WgDeviceModule *module, WgError *error);
const WgModule *wg_device_module_ptx(const WgDeviceModule *module);
// Where a .global or .const variable of the module lies.
bool wg_device_variable(WgDeviceModule *module, const WgVariable *variable, WgRegion *region, WgError *error);
// Frees all allocations, and gives variables and kernel attributes their initial values.
void wg_device_reset(WgDevice *device);

// ---- Kernels ----

// Whether a launch may take more than every GPU offers. The numbers are CUDA's; higher ones allow still more
// shared memory, on GPUs that have it.
typedef enum WgPortability { WG_AS_KERNEL_SAYS, WG_PORTABLE_ONLY, WG_BEYOND_PORTABLE } WgPortability;

// What a program may set for a kernel.
typedef struct WgKernelAttributes {
    uint32_t max_dynamic_shared_bytes; // at first, what the static variables leave of 48 KiB
    bool has_opted_in;                 // it has set that
    WgPortability shared_mode;
    bool large_clusters; // of more than WG_PORTABLE_CLUSTER blocks
    WgDim3 cluster;      // required of each launch; all 0 for none
    int carveout;        // the preferred percentage of shared memory; -1 at first
    int cache_carveout;  // the one that its cache configuration stands for, or -1
    uint32_t bank_bytes; // on Kepler, 4 or 8; 0 follows the device
} WgKernelAttributes;

// `function` is a kernel of the module's PTX. Asking again gives the same object.
WgKernel *wg_device_kernel(WgDeviceModule *module, const WgFunction *function, WgError *error);
const WgModule *wg_kernel_ptx(const WgKernel *kernel);
const WgFunction *wg_kernel_function(const WgKernel *kernel);
const char *wg_kernel_name(const WgKernel *kernel); // demangled
uint32_t wg_kernel_static_shared_bytes(const WgKernel *kernel);
WgKernelHabits wg_kernel_habits(const WgKernel *kernel);
// Runs the assembler, if that has not happened yet. Without one, the figures are those of a small kernel.
WgResources wg_kernel_usage(WgKernel *kernel);
// What a real driver says of it, which spares the assembler.
void wg_kernel_set_usage(WgKernel *kernel, WgResources usage);
// The largest block that its registers and its own bounds allow.
uint32_t wg_kernel_max_threads(WgKernel *kernel);
// Whether a --kernel glob matches the symbol or the demangled name, whole or without its types.
bool wg_kernel_name_matches(const char *symbol, const char *name, const char *pattern);
// Whether its launches count for --stop-after: --kernel names it, and --skip-kernel does not.
bool wg_kernel_is_selected(const WgKernel *kernel);
WgKernelAttributes *wg_kernel_attributes(WgKernel *kernel);
// The most dynamic shared memory that a launch may ask for.
uint32_t wg_kernel_dynamic_limit(const WgKernel *kernel);
// How many of its blocks one multiprocessor holds at a time.
uint32_t wg_kernel_occupancy(WgKernel *kernel, uint64_t threads, uint64_t dynamic_shared_bytes);
// The same for a launch that is allowed its shared memory, by whatever means.
uint32_t wg_kernel_residents(WgKernel *kernel, uint64_t threads, uint64_t dynamic_shared_bytes);
// For the kernels that prefer none themselves: a percentage, or -1.
void wg_device_prefer_carveout(WgDevice *device, int carveout);
// On Kepler, the width of the banks from now on: 4 or 8. Other generations keep 4.
void wg_device_set_bank_bytes(WgDevice *device, uint32_t bank_bytes);
uint32_t wg_device_bank_bytes(const WgDevice *device);

// ---- Launches ----

typedef struct WgLaunchRequest {
    WgDim3 grid, block;
    WgDim3 cluster; // all 0: the kernel's own, if it has one
    uint64_t dynamic_shared_bytes;
    WgPortability shared_mode, cluster_mode;
    bool cooperative;
    bool is_graph_node;     // which needs no cluster size even where its kernel does: it may get one later
    bool is_dependent;      // may start before the kernel before it in its stream has ended
    const void *parameters; // the function's `parameter_bytes`
    // If not NULL, this replaces the sampling that the settings ask for.
    WgClusterChoice (*choose)(void *context, uint64_t cluster_index);
    void *context;
} WgLaunchRequest;

uint32_t wg_kernel_largest_cluster(const WgKernel *kernel, const WgLaunchRequest *request);

// Why a GPU would refuse a launch.
typedef enum WgLaunchProblem {
    WG_LAUNCH_VALID,
    WG_LAUNCH_BAD_SHAPE,    // an empty grid or block, or one beyond the device's limits
    WG_LAUNCH_BAD_BLOCK,    // against the kernel's own bounds
    WG_LAUNCH_BAD_SHARED,   // more dynamic shared memory than the kernel may have
    WG_LAUNCH_BAD_CLUSTER,  // a size that the kernel, the grid or the device does not allow
    WG_LAUNCH_NO_REGISTERS, // the block needs more than a multiprocessor has
    WG_LAUNCH_NOT_RESIDENT, // a cooperative grid that does not fit on the device at once
} WgLaunchProblem;

// The grid, block and cluster that really run, by the kernel's directives and attributes. The functions below
// take a request as the program gave it.
WgLaunchRequest wg_kernel_resolve(const WgKernel *kernel, const WgLaunchRequest *request);

// Describes the problem, if there is one, in `reason`.
WgLaunchProblem wg_kernel_validate(WgKernel *kernel, const WgLaunchRequest *request, WgError *reason);
// The part of that which is about the cluster.
WgLaunchProblem wg_kernel_validate_cluster(const WgKernel *kernel, const WgLaunchRequest *request,
                                           WgError *reason);

// Runs a valid launch to its end, with the checks that the settings ask for. False when it could not be run:
// an instruction that is not supported, or no memory. An outcome that leaves no finding gets a remark.
bool wg_kernel_launch(WgKernel *kernel, const WgLaunchRequest *request, WgOutcome *outcome, WgError *error);

// The same in turns, as in exec/launch.h, so that launches can overlap, even those of one kernel. A launch
// must be given turns until it ends; its module must stay loaded, and the memory that it uses allocated.
typedef struct WgRun WgRun;
// The request's parameters are copied. NULL when it cannot be run.
WgRun *wg_run_start(WgKernel *kernel, const WgLaunchRequest *request, WgError *error);
// `host_waits` says that the program writes nothing meanwhile, so that a terminal can have a progress line.
WgTurn wg_run_turn(WgRun *run, bool host_waits);
// Makes the next turn the last.
void wg_run_stop(WgRun *run, WgOutcome outcome);
// After the last turn: frees the run, and gives what wg_kernel_launch does, and the `accesses` for the caller
// to free, unless that is NULL.
bool wg_run_finish(WgRun *run, WgOutcome *outcome, WgAccesses *accesses, WgError *error);

// From now on, a launch that repeats an earlier one is counted and not run (memo.h). The caller must then
// tell of all that it writes itself, by one of the two functions that follow.
void wg_device_skip_repeats(WgDevice *device);
void wg_device_note_writes(WgDevice *device, const WgAccesses *accesses);
// False when the bytes of the last fill with this description still stand.
bool wg_device_begin_fill(WgDevice *device, const void *description, size_t size, const WgAccesses *accesses);

// What kernels print is held back, as on a GPU, until this call, wg_device_collect or wg_device_close.
void wg_device_flush_output(WgDevice *device);

// Ends the running launch, and every later one, with WG_INTERRUPTED. Safe in a signal handler.
void wg_device_interrupt(WgDevice *device);
// If any launch is under way, interrupts the device, and sees that what they found is in the results.
void wg_device_end_launches(WgDevice *device);

// ---- Results ----

bool wg_device_remark(WgDevice *device, const WgRemark *remark, WgError *error);
// Of those that are no kernel.
bool wg_device_count_operations(WgDevice *device, uint64_t count, WgError *error);
// A finding that no check of a launch made. `kernel` may be NULL.
bool wg_device_add_finding(WgDevice *device, const WgKernel *kernel, const WgFinding *finding,
                           WgError *error);
// Its line outside library files, if it has one; without line information, that of the PTX. It may be NULL.
WgSourcePlace wg_instruction_place(const WgInstruction *instruction);
// Adds what was found of a kernel that ran elsewhere, on a real GPU.
bool wg_kernel_adopt(WgKernel *kernel, const WgRecord *results, WgError *error);
// Whether it is defined in a library's header, so that its findings may have no line of the user's.
bool wg_kernel_is_library_code(const WgKernel *kernel);
// These two wait for a launch's turn to end, on any thread. The second moves such findings, and costs, to
// `call`.
bool wg_kernel_has_findings(WgKernel *kernel);
bool wg_kernel_place_at_call(WgKernel *kernel, WgSourcePlace call, WgError *error);
// Merges all that was found so far into `record`.
bool wg_device_collect(WgDevice *device, WgRecord *record, WgError *error);
// Saves what has changed in the settings' folder, for wg_record_load_folder; waits for a launch's turn to
// end. Unless it is the `last`, it does nothing when saving has taken too much of the time so far. A launch
// makes such a checkpoint by itself, and always when it fails or is its kernel's first.
bool wg_device_checkpoint(WgDevice *device, bool last, WgError *error);
