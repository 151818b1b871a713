// The arrays of a record, each with all of its instances, ready for the search.
#pragma once

#include "advice/layout/layout.h"
#include "results/record/record.h"

typedef struct WgInstanceOrigin {
    WgKernelRecord *kernel;
    WgSharedVariable *variable;
} WgInstanceOrigin;

typedef struct WgRecordedArray {
    WgArray array;
    WgInstanceOrigin *origins;      // one for each instance
    uint64_t wavefronts, conflicts; // as counted
} WgRecordedArray;

typedef struct WgRecordedArrays {
    WG_VEC(WgRecordedArray) list; // those with the most conflicts first
    WgArena arena;
} WgRecordedArrays; // starts as {0}

// The record must be finished. Variables are instances of one array when they have one declaration.
bool wg_arrays_collect(WgRecordedArrays *arrays, const WgRecord *record, WgError *error);
void wg_arrays_free(WgRecordedArrays *arrays);

// Makes `from`'s instances those of `into`, for arrays that must get one layout. `from` is left with none.
bool wg_arrays_join(WgRecordedArrays *arrays, WgRecordedArray *into, WgRecordedArray *from);

// Takes the bytes that a layout adds to one array out of the room of the others in its kernels.
void wg_arrays_reserve(WgRecordedArrays *arrays, const WgRecordedArray *grown, const WgLayout *layout);
