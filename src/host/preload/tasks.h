// Processes and threads, as /proc lists them.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct WgTask {
    pid_t id, parent;
    const char *name;
    bool has_ended;
} WgTask;

// `folder` is /proc, or a process's `task` folder. `visit` gets NULL for a task that could not be read, such
// as one that has just gone. False if `visit` gave false, which ends the walk, or there is no list.
bool wg_tasks_visit(const char *folder, bool (*visit)(void *context, const WgTask *task), void *context);
