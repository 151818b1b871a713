// Provenance where it meets memory: the arrays of a stack frame, and pointers that are stored and loaded.
//
// PTX has one array, the depot, for all of a function's local variables. But the compiler takes the address
// of each by `add.u64 %rd, %SP, OFFSET`, and reaches inside one only by later additions. So those offsets are
// the variables' starts, and each variable ends before the next.
#pragma once

#include "sim/machine/decode.h"
#include "sim/ops/memory/load_store.h"

// Lists the local arrays of the decoder's function. False, with the error set, when memory runs out.
bool wg_decode_local_arrays(WgDecoder *decoder);
// The provenance of the local array whose address the instruction takes, or none.
WgProvenance wg_local_provenance(const WgDecoder *decoder, const WgInstruction *instruction);

// Tells of the threads of a span in local memory that leave the array from which their address derives.
void wg_check_local_span(WgBlock *block, const WgOp *op, const WgTransfer *transfer, const WgSpan *span);

// For 64-bit moves to and from shared and global memory. Local memory has a table of its own.
void wg_store_pointers(WgBlock *block, const WgMove *move, const WgSpan *span);
void wg_load_pointers(WgBlock *block, const WgMove *move, const WgSpan *span);
void wg_forget_pointers(WgBlock *block);
