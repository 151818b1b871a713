// What the host says where it names a kernel: the size of a block, and that of its dynamic shared memory.
#pragma once

#include "advice/edit/templates.h"
#include "advice/edit/usage.h"

enum { WG_MAX_BLOCK_THREADS = 1024 };

// What one naming of a kernel does with it.
typedef struct WgLaunchSite {
    enum { WG_KERNEL_LAUNCH, WG_KERNEL_OPT_IN, WG_KERNEL_QUERY, WG_KERNEL_ESCAPE } kind;
    const WgNode *block, *size; // either may be NULL
    bool is_cooperative;
} WgLaunchSite;

WgLaunchSite wg_read_launch(const WgNode *name);

// The definition of a kernel that ran, or else its declaration; or NULL.
const WgNode *wg_kernel_of(const WgSyntax *syntax, const WgKernelRecord *kernel);
bool wg_has_unseen_launches(const WgSyntax *syntax, const WgNode *kernel);

// Sets the most that blockDim can be at one launch.
void wg_bind_block(WgRangeScope *scope, WgLaunchSite launch);
// For one instance of an array, on any input.
WgRangeScope wg_instance_scope(const WgUsage *usage, const WgRecordedArray *recorded, size_t index);
