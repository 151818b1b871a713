#include "host/device/order.h"

#include "base/bits.h"

#include <stdlib.h>

// ---- Clocks ----

static bool widen(WgStamps *stamps, size_t count) {
    if (!WG_RESERVE(stamps, count))
        return false;
    while (stamps->count < count)
        stamps->items[stamps->count++] = 0;
    return true;
}

bool wg_stamps_cover(const WgStamps *stamps, const WgStamps *other) {
    for (uint32_t chain = 0; chain < other->count; chain++)
        if (other->items[chain] && !wg_stamps_hold(stamps, (WgStamp){chain, other->items[chain]}))
            return false;
    return true;
}

bool wg_stamps_add(WgStamps *stamps, WgStamp stamp) {
    if (!widen(stamps, (size_t)stamp.chain + 1))
        return false;
    stamps->items[stamp.chain] = WG_MAX(stamps->items[stamp.chain], stamp.number);
    return true;
}

bool wg_stamps_join(WgStamps *stamps, const WgStamps *other) {
    if (!widen(stamps, other->count))
        return false;
    for (size_t chain = 0; chain < other->count; chain++)
        stamps->items[chain] = WG_MAX(stamps->items[chain], other->items[chain]);
    return true;
}

void wg_stamps_meet(WgStamps *stamps, const WgStamps *other) {
    stamps->count = WG_MIN(stamps->count, other->count);
    for (size_t chain = 0; chain < stamps->count; chain++)
        stamps->items[chain] = WG_MIN(stamps->items[chain], other->items[chain]);
}

void wg_stamps_free(WgStamps *stamps) {
    free(stamps->items);
    *stamps = (WgStamps){0};
}

// ---- Streams ----

bool wg_order_wait(WgStreamOrder *stream, const WgStamps *stamps) {
    return wg_stamps_join(&stream->all, stamps) && wg_stamps_join(&stream->early, stamps);
}

bool wg_order_edge(const WgStreamOrder *from, WgStreamOrder *to, bool programmatic) {
    return wg_stamps_join(&to->all, &from->all) &&
           wg_stamps_join(&to->early, programmatic ? &from->early : &from->all);
}

bool wg_order_of_stream(const WgStreamsOrder *order, const WgStreamOrder *stream, WgStamps *stamps) {
    return wg_stamps_join(stamps, &stream->all) &&
           (stream->kind != WG_STREAM_LEGACY || wg_stamps_join(stamps, &order->blocking));
}

bool wg_order_before_next(const WgStreamsOrder *order, const WgStreamOrder *stream, WgStamps *stamps) {
    return wg_order_of_stream(order, stream, stamps) &&
           (stream->kind != WG_STREAM_BLOCKING || wg_stamps_join(stamps, &order->legacy));
}

// Taking a chain that another stream still uses would make that one open a new one, again and again.
static bool extend_chain(WgStreamsOrder *order, const WgStreamOrder *stream, WgStamp *stamp) {
    uint32_t chain = 0;
    for (; chain < order->chains.count; chain++) {
        WgStamp last = {chain, order->chains.items[chain].length};
        if (wg_stamps_hold(order->chains.items[chain].stream == stream->id ? &stream->all : &order->host,
                           last))
            break;
    }
    if (chain == order->chains.count && !WG_PUSH(&order->chains, (WgChain){0}))
        return false;
    order->chains.items[chain].stream = stream->id;
    *stamp = (WgStamp){chain, ++order->chains.items[chain].length};
    return true;
}

static bool wait_implicitly(const WgStreamsOrder *order, WgStreamOrder *stream) {
    return wg_order_wait(stream, &order->host) &&
           (stream->kind == WG_STREAM_NON_BLOCKING ||
            wg_order_wait(stream, stream->kind == WG_STREAM_LEGACY ? &order->blocking : &order->legacy));
}

static bool publish(WgStreamsOrder *order, const WgStreamOrder *stream, WgStamp stamp) {
    return wg_stamps_add(&order->all, stamp) &&
           (stream->kind == WG_STREAM_NON_BLOCKING ||
            wg_stamps_join(stream->kind == WG_STREAM_LEGACY ? &order->legacy : &order->blocking,
                           &stream->all));
}

bool wg_order_append(WgStreamsOrder *order, WgStreamOrder *stream, WgOperationRole role,
                     WgOperationOrder *operation) {
    *operation = (WgOperationOrder){.is_dependent = role == WG_DEPENDENT_LAUNCH};
    if (!wait_implicitly(order, stream) || !extend_chain(order, stream, &operation->stamp) ||
        !wg_stamps_join(&operation->after, &stream->all) ||
        (operation->is_dependent && !wg_stamps_join(&operation->starts_after, &stream->early)))
        return false;
    return wg_stamps_join(&stream->early, &stream->all) && wg_stamps_add(&stream->all, operation->stamp) &&
           (role != WG_OTHER_OPERATION || wg_stamps_add(&stream->early, operation->stamp)) &&
           publish(order, stream, operation->stamp);
}

// ---- The host ----

WgHostWait wg_copy_waits(WgResidence to, WgResidence from, bool is_async) {
    bool on_host = (to == WG_PINNED || to == WG_PAGEABLE) && (from == WG_PINNED || from == WG_PAGEABLE);
    // The manual says only that an asynchronous copy to pageable memory may wait. It does, and programs rely
    // on it.
    if (on_host || to == WG_PAGEABLE)
        return WG_WAITS_FOR_ALL;
    if (is_async || (to == WG_ON_DEVICE && from == WG_ON_DEVICE))
        return WG_WAITS_FOR_NOTHING;
    // A pageable source has been staged when the call returns, and may not have arrived.
    return to == WG_ON_DEVICE && from == WG_PAGEABLE ? WG_WAITS_FOR_EARLIER_WORK : WG_WAITS_FOR_ALL;
}

WgHostWait wg_memset_waits(WgResidence to, bool is_async) {
    // The manual names only pinned memory. An H100 waits for managed memory too, and programs rely on it.
    return to != WG_ON_DEVICE && !is_async ? WG_WAITS_FOR_ALL : WG_WAITS_FOR_NOTHING;
}

bool wg_order_host_waited(WgStreamsOrder *order, const WgStamps *stamps) {
    return wg_stamps_join(&order->host, stamps);
}

bool wg_order_call_returned(WgStreamsOrder *order, const WgOperationOrder *operation, WgHostWait wait) {
    return wait == WG_WAITS_FOR_NOTHING ||
           (wg_stamps_join(&order->host, &operation->after) &&
            (wait == WG_WAITS_FOR_EARLIER_WORK || wg_stamps_add(&order->host, operation->stamp)));
}

void wg_operation_order_free(WgOperationOrder *operation) {
    wg_stamps_free(&operation->after);
    wg_stamps_free(&operation->starts_after);
}

void wg_stream_order_free(WgStreamOrder *stream) {
    wg_stamps_free(&stream->all);
    wg_stamps_free(&stream->early);
}

void wg_streams_order_free(WgStreamsOrder *order) {
    free(order->chains.items);
    wg_stamps_free(&order->host);
    wg_stamps_free(&order->legacy);
    wg_stamps_free(&order->blocking);
    wg_stamps_free(&order->all);
}
