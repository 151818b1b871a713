// Processes that outlive the parent that started them. While they are being adopted, Linux makes them
// children of the command, which can then wait for them.
#pragma once

#include "base/vec.h"

#include <sys/types.h>

typedef WG_VEC(pid_t) WgProcesses;

typedef struct WgOrphans {
    WgProcesses strangers; // children from before, such as a shell's `>(jq)`, which may wait for the command
    WgProcesses asked;     // to stop
} WgOrphans;

void wg_orphans_adopt(WgOrphans *orphans);
// Reaps those that have ended, and sends the others `signal` unless it is 0; any but SIGKILL only once. Gives
// how many there were. `child` is no orphan.
size_t wg_orphans_tend(WgOrphans *orphans, pid_t child, int signal);
void wg_orphans_release(WgOrphans *orphans);
