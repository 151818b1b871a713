// Launches and fills that need not run again. A memo *holds* while running its work would change no byte and
// find what it found before.
//
// A launch earns that in a *trial*, the second time that it comes or later. It runs with its results kept
// apart, and passes if it left the bytes that it both read and wrote as they were, and had no other effect:
// no output, no clock, no heap. The memo then holds until something writes a byte that the launch touched.
// Every operation says what it wrote. The host does not, so the bytes that it can reach are compared with a
// copy each time.
//
// Launches that fail their trials, or whose memos never hold long enough to be used, are tried ever more
// rarely.
#pragma once

#include "host/device/accesses.h"
#include "host/device/habits.h"
#include "results/record/record.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct WgSnapshot {
    WgByteSet set;
    uint8_t *bytes; // of its runs, one after another; NULL until it is taken
} WgSnapshot;

typedef struct WgLaunchMemo {
    uint64_t hash;
    void *key;
    size_t key_size;
    uint64_t last_use;
    unsigned misses;      // trials in a row that led to no use
    uint64_t trial_delay; // arrivals until the next
    bool holds;

    WgByteSet touched;
    WgSnapshot updated, exposed; // read and written; touched where the host can reach
    WG_VEC(WgAllocation) allocations;
    WgAccesses accesses;
    WgRecord results;
} WgLaunchMemo;

enum { WG_TRIAL_ALLOCATIONS = 256 };

typedef struct WgLaunchMemos {
    WgMemory *memory;
    void (*prepare)(WgByteRun allocation); // before the host's memory is read; may be NULL
    WG_VEC(WgLaunchMemo *) all;
    uint64_t arrivals, kept_bytes;
    size_t holding;

    WgLaunchMemo *on_trial; // or NULL
    atomic_bool is_spoilt;
    pthread_mutex_t lock; // for adding to the next two
    atomic_uint seen_count;
    WgAllocation seen[WG_TRIAL_ALLOCATIONS];
} WgLaunchMemos;

void wg_memos_open(WgLaunchMemos *memos, WgMemory *memory);
void wg_memos_close(WgLaunchMemos *memos);

// Finds or makes the memo for work with this description and these arguments; NULL when memory runs out. It
// stays valid until the next call.
WgLaunchMemo *wg_memos_find(WgLaunchMemos *memos, const void *description, size_t size, const void *arguments,
                            size_t argument_bytes);
// If it holds, the work counts as done.
bool wg_memo_use(WgLaunchMemos *memos, WgLaunchMemo *memo);
// For work that is about to run, and whose writes follow from its description and its reads: a fill, a
// product.
void wg_memo_keep_fill(WgLaunchMemos *memos, WgLaunchMemo *memo, const WgAccesses *accesses);

// Puts the launch that is about to run on trial, if that is due.
bool wg_memo_begin_trial(WgLaunchMemos *memos, WgLaunchMemo *memo);
// These two may be called on any thread, and at any time. The running launch has looked up an allocation; or
// something has happened that a memo could not stand for.
void wg_memos_note_allocation(WgLaunchMemos *memos, const WgAllocation *allocation);
void wg_memos_spoil_trial(WgLaunchMemos *memos);
// If the launch has passed, this gives its memo, whose `results` are the caller's to fill; otherwise NULL.
WgLaunchMemo *wg_memos_end_trial(WgLaunchMemos *memos, const WgAccesses *accesses, WgKernelHabits habits);

// An operation has run; NULL where it may have changed anything.
void wg_memos_disturb(WgLaunchMemos *memos, const WgAccesses *accesses);
