// Catches the host where it touches memory that is the device's, for good or for now.
//
// Device addresses are not mapped (device/memory.h), so an access is a fault: a finding, and then the crash
// that a GPU's user gets. Pinned, registered and managed memory is protected where an operation that the host
// has not waited for reads or writes it. A fault there is a race, and the program goes on. Where other bytes
// share the page, an access to those is let through by running its one instruction with the page open.
//
// A system call does not fault but fails, so libc.c announces the usual ones, and a page is shared only with
// ranges that are small.
//
// The watch has a lock of its own. Its functions give false when memory runs out.
#pragma once

#include "host/device/memory.h"
#include "host/device/pending.h"

// Puts its signal handlers before those that are there.
void wg_watch_start(WgMemory *memory);

// Needs the runtime's lock too. Memory that the host cannot see is ignored.
bool wg_watch_add(WgStamp stamp, const WgOperationTag *tag, const WgOperationAccess *access);
// Lets an operation touch these addresses of one allocation. None of that allocation is protected anew until
// wg_watch_close, which is for when no operation is under way.
void wg_watch_open(WgByteRun run);
void wg_watch_close(void);

// The host may touch what these operations did.
bool wg_watch_retire(const WgStamps *stamps);
// Call it before an allocation goes.
void wg_watch_forget(uint64_t allocation);

// Pinned or managed memory has been allocated here.
void wg_watch_expect(WgByteRun allocation);
// These enclose a system call that reads or writes the bytes, and may be called at any time.
void wg_watch_begin_io(WgByteRun run, bool writes);
void wg_watch_end_io(WgByteRun run);
