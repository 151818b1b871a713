// Device work that the CPU serves natively: a BLAS call, or an operator of a framework. It is an operation in
// its stream or graph, and the ranges that it declares are held to bounds, unwritten bytes and races as a
// kernel's accesses are.
//
// The library exports these functions. They take the lock themselves, `stream` is a cudaStream_t as the
// program gave it, and an `int` is a cudaError_t unless it answers a question.
#pragma once

#include "host/device/range.h"

#include <stddef.h>

typedef struct WgServedCall {
    const char *name; // "cublasSgemm", "aten::add"
    // Runs in its turn, on any thread and without the lock; in a graph, at each launch. It does not run when
    // a range is wild or freed, which fails the device. NULL for work that is done already.
    void (*run)(void *context);
    // Called once, with the lock, when no queue or graph holds the call any more, or when it is refused. May
    // be NULL.
    void (*release)(void *context);
    void *context;
    const WgStridedRange *ranges; // in memory that CUDA knows
    size_t range_count;
} WgServedCall;

#pragma GCC visibility push(default)

// Queues or captures the call, and copies all of it but the context.
int warpgrind_serve(void *stream, const WgServedCall *call);
// Within `run`, and on its thread: declares one more range, before it is touched and what is read first.
// Gives where its `address` lies in this process, or NULL when it is wild or freed.
void *warpgrind_access(const WgStridedRange *range);
// Within `run`, after its last range: an overlap is a race within the call.
void warpgrind_require_apart(const WgSeparateResult *result);
// Within `run`, after its last range, for work that updates none and whose writes follow from the description
// and what it reads. True when it need not run, as all that it touched last time still stands.
int warpgrind_is_repeat(const void *description, size_t size);
// Blocks until what the stream's next operation comes after is done, and orders nothing. The caller may then
// do that operation's work itself, and declare it with a NULL `run`. Not for a stream that is capturing.
int warpgrind_await_turn(void *stream);
// Where the served work may touch the byte at a device address; a host address stays as it is. It holds for
// `run`, or from warpgrind_await_turn to warpgrind_serve.
void *warpgrind_host_address(const void *address);

// cudaMalloc and cudaFree, in the place of a framework's caching allocator. They wait for nothing and order
// nothing. What a thread allocates during its capture lasts at least as long as the graph.
int warpgrind_allocate(void **pointer, size_t size);
int warpgrind_free(void *pointer);

// Blocks until all work is done, and orders nothing: for whoever wants the findings so far.
void warpgrind_drain(void);
// A `release` for those who can run none of their own code under the lock. The context is an int.
void warpgrind_set_flag(void *context);

#pragma GCC visibility pop
