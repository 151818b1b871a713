// Times warp accesses on the card. A whole block repeats one access until the shared-memory pipe is all that
// it waits for, and reads the multiprocessor's clock.
#pragma once

#include "base/text.h"
#include "host/gpu/driver.h"

typedef struct WgTimedInstruction {
    const char *name; // as in `banks --table`
    WgBankOp op;
    uint32_t bytes;
    uint32_t lanes; // that give an address
    unsigned oldest_sm;
    const char *ptx;
} WgTimedInstruction;

// The first is the load of one word. NULL past the last. cp.async is missing: its time does not follow the
// rule.
const WgTimedInstruction *wg_timed_instruction(size_t index);

// The kernel that times it.
void wg_timer_ptx(const WgTimedInstruction *instruction, WgText *ptx);

// In the present context: the clock cycles that each of `count` accesses takes.
bool wg_time_accesses(const WgDriver *driver, const WgTimedInstruction *instruction,
                      const WgWarpAccess *accesses, size_t count, double *cycles, WgError *error);
