// The programs that a command starts, and the temporary folder that they share.
#pragma once

#include "base/error.h"
#include "base/tools.h"

typedef struct WgChild {
    const char *const *argv; // the first is looked for on the PATH; the last is NULL
    int output;              // the descriptor that becomes its standard output
    bool errors_too;         // and its standard error as well
    bool quiet;              // both of its outputs go nowhere
    bool waits_for_orphans;  // the processes that it leaves behind count as part of it
    // Runs in the new process, before the program does: for changes to its environment. May be NULL.
    bool (*prepare)(const void *context, WgError *error);
    const void *context;
} WgChild;

typedef struct WgChildEnd {
    int status;    // as a shell gives it: 128 + N after signal N
    int signal;    // that ended it, or 0
    int interrupt; // the signal, such as Ctrl-C, that this process was sent meanwhile, or 0
} WgChildEnd;

// Waits for the child. A request to stop goes to the child and leaves this process running. The child is
// killed after another one a second or more later, or after a few seconds unless it was Ctrl-C. False when
// the program could not be started.
bool wg_child_run(const WgChild *child, WgChildEnd *end, WgError *error);

// Whether any child so far ended with such a request.
bool wg_child_was_interrupted(void);

// A new private folder, whose path has no character that LD_PRELOAD or a shell would misread.
bool wg_scratch_create(WgPath *folder, WgError *error);
void wg_scratch_remove(const WgPath *folder);
