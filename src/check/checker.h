// The checks' front door. A checker watches the launches of one kernel, one launch at a time:
//
//     checker = wg_checker_create(&kernel)
//     wg_checker_begin(checker, &launch, ...); wg_launch(&launch, ...);
//     wg_checker_end(checker)                                              any number of times
//     wg_checker_gather(checker, record, ...)                              at each checkpoint
//
// Observers and what they found stay in the checker between launches, so a launch costs next to nothing.
// Each observer holds a shadow of the kernel's shared memory: free checkers that have gone out of use.
#pragma once

#include "check/global/footprint.h"
#include "results/record/record.h"
#include "sim/launch.h"
#include "warpgrind.h"

// All that this points to must outlive the checker.
typedef struct WgCheckedKernel {
    const WgModule *module;
    const WgFunction *function;
    const WgPlacement *placement;
    const struct WgSass *sass; // what the assembler made of it; NULL to count accesses as written
    const WgArch *arch;
    uint32_t disabled_checks; // bit N turns off WgFindingKind N
    unsigned fast_paths;      // of WgFastPath
    bool is_replay;           // a GPU counts too, which tells no calls apart and rejoins lanes in its own way
    bool records_touches;     // see WgSharedVariable
} WgCheckedKernel;

typedef struct WgChecker WgChecker;

// NULL when memory runs out.
WgChecker *wg_checker_create(const WgCheckedKernel *kernel);
void wg_checker_free(WgChecker *checker);

// Whether all of a kernel's launches, checked or not, must have one thread. They must for the check of races
// in global memory if blocks can see what others do, or the last to come leaves its value: the paths of this
// kernel or the next, and so the findings, would otherwise follow the threads' timing.
bool wg_needs_one_thread(const WgModule *module, const WgFunction *kernel, uint32_t disabled_checks);

// Reads the launch's shape and serial, which orders findings, and sets its `track_undefined`. `bank_bytes` is
// 4, or 8 in Kepler's wide mode. `is_sampled` says that some clusters will go unobserved.
void wg_checker_begin(WgChecker *checker, WgLaunch *launch, uint32_t bank_bytes, bool is_sampled);
// For the launch's `open_observer`.
WgObserver *wg_checker_open_observer(WgChecker *checker);
// After the launch, while its memory is as it left it: makes the checks that look across clusters. The
// footprint lasts until the next launch begins; it is empty and incomplete if races in global memory are not
// checked. After a timeout or a signal, `was_stopped` keeps those checks short.
WgLaunchFootprint *wg_checker_end(WgChecker *checker, bool was_stopped);
// Of the latest launch, which may have ended before all had started.
uint64_t wg_checker_started_blocks(const WgChecker *checker);

// Between launches: moves into `record` the kernel's variables, and the sites, findings and coverage of the
// launches since the last call. Launch totals are the caller's to add. False if memory ran out, now or in
// one of those launches.
bool wg_checker_gather(WgChecker *checker, WgRecord *record, WgError *error);

// What names the kernel's places and variables, for costs that were counted elsewhere.
const struct WgCheckContext *wg_checker_context(const WgChecker *checker);

// The kernel's entry in a record, made if need be; NULL when memory runs out.
WgKernelRecord *wg_kernel_entry(WgRecord *record, const WgFunction *kernel);
