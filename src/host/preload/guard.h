// Sees that a device's results reach the command, however the user's process ends. There is one guard in a
// process, since it owns signal handlers.
//
// A thread of its own saves checkpoints now and then, and does the last one for signal handlers, which could
// not do so safely. Until that last one, a file in the folder says that the record is incomplete.
#pragma once

#include "host/device/device.h"

// A thread of Warpgrind's that outlasts the call that started it has a name that starts so. The process ends
// when only such threads are left.
#define WG_OWN_THREAD "warpgrind:"

// `last_words`, which may be NULL, can add remarks before the last checkpoint; it runs on any thread. Signals
// that the program handles or ignores are left to it.
bool wg_guard_start(WgDevice *device, const char *folder, void (*last_words)(void), WgError *error);

// wg_run_turn, except that it does not return once a signal is ending the process.
WgTurn wg_guard_turn(WgRun *run, bool host_waits);

// Saves all that was found so far, with the last words that there would be now.
void wg_guard_checkpoint(void);
// Adds a file with this record to the run's, before wg_guard_start too. NULL says that memory ran out.
void wg_guard_save(const WgRecord *record, const char *name);

// The last checkpoint, for a library's destructor. Launches that still follow are saved one by one.
void wg_guard_finish(void);
// The same for _exit and exec, which may be called from a signal handler.
void wg_guard_finish_abruptly(void);
// The same for a signal that will end the process, from a handler. After a fault it waits for the checkpoint.
void wg_guard_end_by_signal(int number);
// Takes wg_guard_finish_abruptly back, after an exec that failed.
void wg_guard_resume(void);

// The last checkpoint, then the end of the process, past the program's destructors.
_Noreturn void wg_guard_exit(int status);
// Records why the program cannot be checked, and ends the process with status 2. Works before wg_guard_start.
_Noreturn void wg_guard_refuse(const char *message, const char *help, WgSourcePlace place);
// The same, but only once the guard has started: a process that never uses the device goes on.
void wg_guard_object(const char *message, const char *help);
