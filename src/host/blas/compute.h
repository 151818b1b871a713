// Runs the tasks of task.h.
#pragma once

#include "host/blas/openblas/openblas.h"
#include "host/blas/task.h"

static inline bool wg_task_needs_openblas(const WgBlasTask *task) {
    return task->kind == WG_TASK_PRODUCT || task->kind == WG_TASK_SOLVE;
}

// From a served call's `run`. The results do not depend on `threads`. It does nothing if an operand is wild.
void wg_task_run(const WgBlasTask *task, const WgOpenblas *openblas, unsigned threads);
