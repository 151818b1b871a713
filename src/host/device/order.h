// The order that CUDA promises between operations (kernels, copies and so on), whatever order they run in.
//
// Operations are numbered along chains, each ordered after the one before it. A stream is mostly one chain,
// and a graph takes one for each parallel branch. A vector clock holds a number for each chain, and so stands
// for a set of operations with all that is ordered before them. A chain is used again once the host has
// waited for it, so clocks are as long as the work is wide, however many streams come and go.
//
// The host has one clock for all its threads. What orders those is not seen here, so a wait by any of them
// counts for every later call.
#pragma once

#include "base/vec.h"

#include <stdint.h>

// Names an operation. Numbers start at 1.
typedef struct WgStamp {
    uint32_t chain;
    uint64_t number;
} WgStamp;

typedef WG_VEC(uint64_t) WgStamps; // the vector clock; starts as {0}

static inline bool wg_stamps_hold(const WgStamps *stamps, WgStamp stamp) {
    return stamp.chain < stamps->count && stamps->items[stamp.chain] >= stamp.number;
}

bool wg_stamps_cover(const WgStamps *stamps, const WgStamps *other);
// Keeps only what `other` has too.
void wg_stamps_meet(WgStamps *stamps, const WgStamps *other);
// These and all below that give a bool give false when memory runs out.
bool wg_stamps_add(WgStamps *stamps, WgStamp stamp);
bool wg_stamps_join(WgStamps *stamps, const WgStamps *other);
void wg_stamps_free(WgStamps *stamps);

typedef enum WgStreamKind {
    WG_STREAM_NON_BLOCKING,
    WG_STREAM_BLOCKING, // ordered against the legacy stream, as the per-thread default streams are too
    WG_STREAM_LEGACY,
} WgStreamKind;

// Where a stream stands, or one node of a graph that is launched into it.
typedef struct WgStreamOrder {
    uint64_t id; // of the stream
    WgStreamKind kind;
    WgStamps all;   // what its next operation comes after
    WgStamps early; // the same without the last operation, if that is a kernel
} WgStreamOrder;

// Where an operation stands.
typedef struct WgOperationOrder {
    WgStamp stamp;
    WgStamps after;
    // A programmatic dependent launch is `after` the kernel before it only from its griddepcontrol.wait on.
    // This is what it comes after from its start.
    bool is_dependent;
    WgStamps starts_after;
} WgOperationOrder;

typedef struct WgChain {
    uint64_t length, stream;
} WgChain;

typedef struct WgStreamsOrder {
    WG_VEC(WgChain) chains;
    WgStamps host;             // what it has waited for
    WgStamps legacy, blocking; // the work of those streams
    WgStamps all;
} WgStreamsOrder; // starts as {0}

typedef enum WgOperationRole { WG_OTHER_OPERATION, WG_KERNEL_OPERATION, WG_DEPENDENT_LAUNCH } WgOperationRole;

// Puts an operation at the end of the stream.
bool wg_order_append(WgStreamsOrder *order, WgStreamOrder *stream, WgOperationRole role,
                     WgOperationOrder *operation);
// The stream's further work comes after these. An event is a copy of a stream's `all`.
bool wg_order_wait(WgStreamOrder *stream, const WgStamps *stamps);
// An edge of a graph. Only one that is `programmatic` lets a dependent launch start early.
bool wg_order_edge(const WgStreamOrder *from, WgStreamOrder *to, bool programmatic);
// What a wait for the stream waits for.
bool wg_order_of_stream(const WgStreamsOrder *order, const WgStreamOrder *stream, WgStamps *stamps);
// What its next operation will come after.
bool wg_order_before_next(const WgStreamsOrder *order, const WgStreamOrder *stream, WgStamps *stamps);

// What the host has waited for when a call that copies or sets memory returns. From "API synchronization
// behavior" in the runtime's manual.
typedef enum WgHostWait { WG_WAITS_FOR_NOTHING, WG_WAITS_FOR_EARLIER_WORK, WG_WAITS_FOR_ALL } WgHostWait;
typedef enum WgResidence { WG_ON_DEVICE, WG_PINNED, WG_PAGEABLE, WG_MANAGED } WgResidence;
WgHostWait wg_copy_waits(WgResidence to, WgResidence from, bool is_async);
WgHostWait wg_memset_waits(WgResidence to, bool is_async);

// The host has waited, or a query has succeeded.
bool wg_order_host_waited(WgStreamsOrder *order, const WgStamps *stamps);
bool wg_order_call_returned(WgStreamsOrder *order, const WgOperationOrder *operation, WgHostWait wait);

// ---- The questions ----

// What is over before the operation starts; or, if it is `past_wait`, before its griddepcontrol.wait ends.
static inline const WgStamps *wg_ordered_before(const WgOperationOrder *operation, bool past_wait) {
    return operation->is_dependent && !past_wait ? &operation->starts_after : &operation->after;
}

static inline bool wg_is_ordered_before(WgStamp earlier, const WgOperationOrder *later, bool past_wait) {
    return wg_stamps_hold(wg_ordered_before(later, past_wait), earlier);
}

static inline bool wg_host_has_waited_for(const WgStreamsOrder *order, WgStamp stamp) {
    return wg_stamps_hold(&order->host, stamp);
}

void wg_operation_order_free(WgOperationOrder *operation);
void wg_stream_order_free(WgStreamOrder *stream);
void wg_streams_order_free(WgStreamsOrder *order);
