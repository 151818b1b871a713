// An mbarrier: its state, which lives in its own eight bytes of shared memory, and the steps that change it.
#pragma once

#include "sim/machine/op.h"

enum { WG_MAX_MBARRIER_COUNT = (1 << 20) - 1 };

typedef enum WgMbarrierHealth {
    WG_MBARRIER_INVALID,
    WG_MBARRIER_VALID,
    WG_MBARRIER_BROKEN, // after a fault. Every wait passes, so that the fault is not followed by a deadlock.
} WgMbarrierHealth;

typedef struct WgMbarrierState {
    uint64_t expected : 20, pending : 20;
    int64_t bytes : 21; // still to come; negative when a copy ends before it is expected
    uint64_t health : 2, parity : 1;
} WgMbarrierState;

// As one thread's instruction found it.
typedef struct WgMbarrier {
    WgBlock *block;
    const WgOp *op;
    uint32_t thread;
    WgLocation location; // no memory after a fault
    uint16_t variable;
    WgMbarrierState state;
} WgMbarrier;

// False, after telling of the fault, when the address is no place for an mbarrier.
bool wg_mbarrier_locate(WgMbarrier *mbarrier, WgBlock *block, const WgOp *op, uint32_t thread,
                        WgExtent extent);
// The same, and false too unless it holds a valid one.
bool wg_mbarrier_peek(WgMbarrier *mbarrier, WgBlock *block, const WgOp *op, uint32_t thread, WgExtent extent);
// The same, and ends a phase that a copy has left due.
bool wg_mbarrier_find(WgMbarrier *mbarrier, WgBlock *block, const WgOp *op, uint32_t thread, WgExtent extent);

void wg_mbarrier_save(const WgMbarrier *mbarrier);
void wg_mbarrier_fault(WgMbarrier *mbarrier, const char *detail);
void wg_mbarrier_break(WgMbarrier *mbarrier);
void wg_mbarrier_tell(const WgMbarrier *mbarrier, WgSync sync);

// Adds to the bytes that are expected. False after a fault.
bool wg_mbarrier_expect(WgMbarrier *mbarrier, int64_t bytes);
static inline bool wg_mbarrier_is_due(const WgMbarrier *mbarrier) {
    return mbarrier->state.pending == 0 && mbarrier->state.bytes == 0 &&
           mbarrier->state.health == WG_MBARRIER_VALID;
}
// Ends the phase if it is due, and saves the state.
void wg_mbarrier_settle(WgMbarrier *mbarrier);
// For a copy that has ended. Does nothing unless the mbarrier was found valid. The phase stays open until the
// mbarrier is next needed: a copy takes long on a GPU, so a wait for the wrong phase passes there.
void wg_mbarrier_complete(WgMbarrier *mbarrier, uint64_t bytes);
