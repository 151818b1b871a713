// What fast.c hands to the file for each kind of op.
#pragma once

#include "sim/fast/state.h"
#include "sim/machine/specialiser.h"

typedef struct WgSpecialising {
    WgProgram *program;
    const WgRoutine *routine;
    WgFastPaths paths;
    WgError *error;
} WgSpecialising;

// Gives the op a detail of `size` bytes, which begins with the `plain_size` of its present one. NULL, with
// the error set, when memory runs out.
static inline void *wg_extend_detail(const WgSpecialising *specialising, WgOp *op, size_t plain_size,
                                     size_t size) {
    void *detail = wg_arena_alloc(&specialising->program->arena, 1, size);
    if (detail)
        op->detail = memcpy(detail, op->detail, plain_size);
    else
        wg_out_of_memory(specialising->error);
    return detail;
}
