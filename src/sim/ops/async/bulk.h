// What bulk copies and tensor copies share. Each thread that runs one makes a whole copy of its own.
#pragma once

#include "sim/ops/async/async.h"
#include "sim/ops/async/mbarrier.h"

enum { WG_BULK_TARGET, WG_BULK_SOURCE }; // operands

typedef struct WgBulk {
    WgReduction reduction;
    WgTensorElement element; // of a reduction that is not a tensor's
    bool from_shared, to_shared;
    unsigned mbarrier_operand;
    bool multicasts;   // to the blocks named by the operand after the mbarrier,
    bool reaches_all;  // or to all of the cluster
    bool ignores_ends; // as many bytes of the source as the two operands after the size say
    bool is_masked;    // by the last operand, which has a bit for each byte of a chunk
} WgBulk;

// One block's part in a copy to shared memory.
typedef struct WgDelivery {
    WgLocation location; // no memory after a fault
    uint16_t variable;
    WgMbarrier mbarrier;
} WgDelivery;

// The blocks that receive a copy, as a bit for each rank; for a copy that is no multicast, one bit.
uint32_t wg_receivers(WgBlock *block, const WgOp *op, uint32_t thread);
// Finds one receiver's mbarrier, and `bytes` from the target address.
void wg_open_delivery(WgDelivery *delivery, WgBlock *block, const WgOp *op, uint32_t thread, uint32_t rank,
                      uint64_t bytes, uint32_t alignment);
// What a copy does to global memory, but for its address and its size.
WgExtent wg_global_side(WgBlock *block, const WgOp *op, uint32_t thread);
// Tells the observer of a run that was written, and marks it as defined.
void wg_deliver_run(const WgDelivery *delivery, uint32_t address, uint32_t bytes);
// Tells the observer of a run of the block's own memory that was read. `mbarrier` is NULL for a bulk group.
void wg_tell_source(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t address, uint32_t bytes,
                    const WgMbarrier *mbarrier);

// After a fault: lets those who wait for the copy go on, and read its `bytes`.
void wg_abandon_copy(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t bytes);
// Tells of a copy that the GPU refuses, and abandons it.
void wg_refuse_copy(WgBlock *block, const WgOp *op, uint32_t thread, WgOutcome outcome, WgFault fault);

WgHandler wg_run_bulk_copy, wg_run_tensor_copy;
