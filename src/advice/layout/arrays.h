// The arrays of a record, each with all of its instances, ready for the search.
#pragma once

#include "advice/layout/layout.h"
#include "results/record/record.h"

enum { WG_DEFAULT_BLOCK_BYTES = 48 * 1024 }; // of shared memory, without opting in

typedef struct WgInstanceOrigin {
    WgKernelRecord *kernel;
    WgSharedVariable *variable;
    const WgMember *member; // where the array is one in a struct; or NULL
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

// The record must be finished. Variables are instances of one array when they have one declaration. Each
// array in a struct, shared or laid over dynamic memory, is listed in its stead.
bool wg_arrays_collect(WgRecordedArrays *arrays, const WgRecord *record, WgError *error);
void wg_arrays_free(WgRecordedArrays *arrays);

// Makes `from`'s instances those of `into`, for arrays that must get one layout. `from` is left with none.
bool wg_arrays_join(WgRecordedArrays *arrays, WgRecordedArray *into, WgRecordedArray *from);

// Instances whose elements and rows are alike are one variant.
void wg_array_number_variants(WgArray *array);

// Adds an instance to `parts`, which starts as {0}: the bytes of one of `whole`'s that `part` gives the
// address and shape of, with the uses that start there. It has the room of the whole, unless it states its
// own.
bool wg_array_add_part(WgArena *arena, WgRecordedArray *parts, const WgRecordedArray *whole, size_t index,
                       WgArrayInstance part);

// The layout as it moves the bytes of an instance's whole variable, but for those after the array.
WgRemap wg_variable_remap(const WgRecordedArray *recorded, size_t index, const WgLayout *layout);

// Takes the bytes that a layout adds to one array out of the room of the others in its kernels.
void wg_arrays_reserve(WgRecordedArrays *arrays, const WgRecordedArray *grown, const WgLayout *layout);
