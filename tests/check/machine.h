// Runs a generated program in a seeded order, with far more variety than the executor's scheduler has, and
// tells two observers the same events.
#pragma once

#include "check/program.h"

typedef struct Schedule {
    uint64_t seed;
    uint64_t value_seed;
    uint32_t turn; // after so many steps the order follows `value_seed` too
} Schedule;

void run_program(const Program *program, Schedule schedule, WgObserver *const observers[2]);
