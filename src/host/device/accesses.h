// What one operation did to global memory, allocation by allocation.
#pragma once

#include "base/byte_set.h"
#include "check/global/footprint.h"
#include "host/device/memory.h"

// What makes an access, within its operation.
typedef struct WgAccessSite {
    const WgInstruction *instruction; // of a kernel; otherwise NULL
    const WgInstruction *call;        // the user's call, where that lies in a library function; or NULL
    const char *operand;              // "the source", or NULL; compared by address
    WgAccessKind kind;
    bool is_strong;   // atomic, volatile or relaxed, for the whole device
    bool before_wait; // before its thread's griddepcontrol.wait, or in a kernel that has none
} WgAccessSite;

typedef struct WgOperationAccess {
    uint64_t allocation; // its address
    WgAccessSite site;
    WgByteSet bytes;
} WgOperationAccess;

typedef struct WgAccesses {
    WG_VEC(WgOperationAccess) list;
    bool is_partial; // it may have touched more
} WgAccesses;        // starts as {0}

// These give false when memory runs out. The first takes the footprint's bytes.
bool wg_accesses_of_launch(WgAccesses *accesses, WgLaunchFootprint *footprint, WgMemory *memory);
bool wg_accesses_copy(WgAccesses *copy, const WgAccesses *accesses);
void wg_accesses_free(WgAccesses *accesses);
