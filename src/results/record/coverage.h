// What a run left unchecked, so that no report says "clean" of it.
#pragma once

#include "results/record/record.h"

typedef struct WgGap {
    const char *
        reason; // "never-ran", "unchecked-launches", "unchecked-blocks", "skipped-blocks", or a remark's kind
    const char *message;
    const WgKernelRecord *kernel; // or NULL
    WgSourcePlace place;          // may be empty
    const WgRemark *remark;       // where it comes from one
} WgGap;

typedef struct WgGaps {
    WG_VEC(WgGap) list;
    WgArena arena;
} WgGaps; // starts as {0}

// False when memory runs out. The gaps point into the record.
bool wg_record_gaps(const WgRecord *record, WgGaps *gaps);
void wg_gaps_free(WgGaps *gaps);

// Whether the kernel's counts cover only some of its blocks.
static inline bool wg_kernel_is_sampled(const WgKernelRecord *kernel) {
    return kernel->totals.counted_blocks < kernel->totals.blocks;
}
