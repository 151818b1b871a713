// The accesses of operations that have run here, and that a GPU might still be making: those that the host
// has not waited for. A later access conflicts with one of them if they share a byte, one writes, and the
// later one's clock does not hold the earlier operation.
//
// They are kept by allocation, then by call and chain, then by instruction, as a stack of layers, each with
// the bytes of one operation. A clock that holds a layer holds all below it, so a search stops there. Memory
// does not grow with the number of operations: a layer goes when a newer one covers it, and old layers are
// merged. A clock that falls inside a merged layer makes a conflict that is not `certain`.
#pragma once

#include "host/device/accesses.h"
#include "host/device/order.h"

// What is remembered of an operation. Only `call` has a meaning here: it tells one series from another.
typedef struct WgOperationTag {
    const void *call;
    uint64_t stream;
    WgStreamKind stream_kind;
    bool in_graph;
    uint64_t values; // operations with the same, if not 0, write the same values
} WgOperationTag;

// One layer.
typedef struct WgPendingAccess {
    WgOperationTag tag;
    WgAccessSite site;
    WgStamp stamp;
    bool certain;
    const WgByteSet *bytes;
} WgPendingAccess;

typedef struct WgPending {
    WG_VEC(struct WgPendingAllocation *) allocations; // by address
    size_t run_count;
    size_t layer_limit; // of one stack; 0 for the usual
} WgPending;            // starts as {0}

// An operation that comes after a later one of its call and chain is ignored. False when memory runs out.
bool wg_pending_add(WgPending *pending, WgStamp stamp, const WgOperationTag *tag,
                    const WgOperationAccess *access);

typedef void WgPendingVisitor(void *context, const WgPendingAccess *earlier);
// Visits the layers of an allocation that `clock` does not hold, in each stack the newest first.
void wg_pending_visit(const WgPending *pending, uint64_t allocation, const WgStamps *clock,
                      WgPendingVisitor *visit, void *context);

typedef void WgConflictVisitor(void *context, const WgPendingAccess *earlier, WgByteRun shared);
// Visits, of each stack, the newest layer that conflicts with the access.
void wg_pending_conflicts(const WgPending *pending, const WgOperationOrder *order,
                          const WgOperationAccess *access, WgConflictVisitor *visit, void *context);

// Drops the operations that `clock` holds. Unless it is NULL, `dropped` then hears of each allocation that
// has lost any, with the hull of their bytes.
void wg_pending_retire(WgPending *pending, const WgStamps *clock,
                       void (*dropped)(uint64_t allocation, WgByteRun hull));
void wg_pending_forget(WgPending *pending, uint64_t allocation);
bool wg_pending_has(const WgPending *pending, uint64_t allocation);
void wg_pending_free(WgPending *pending);
