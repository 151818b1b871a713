// Provenance: the variable from which an address derives, so that an overrun is blamed on the right one even
// where it lands in another. A variable's address starts with its provenance, each register carries one
// (registers/access.h), and this folder follows it through arithmetic and memory. Where a rule cannot be sure
// it is lost, and the address is judged by where it points.
#pragma once

#include "sim/machine/arithmetic.h"
#include "sim/machine/decode.h"
#include "sim/machine/move.h"
#include "sim/machine/registers/access.h"

// ---- Arithmetic ----

typedef enum WgProvenanceRule {
    WG_PROVENANCE_LOST,
    WG_PROVENANCE_SUM,        // from the one input that has any: add, or, xor, cvt, mov
    WG_PROVENANCE_DIFFERENCE, // sub
    WG_PROVENANCE_ADDEND,     // mad
    WG_PROVENANCE_MASKED,     // and: kept by rounding down, lost with the upper bits
    WG_PROVENANCE_SELECTED,   // selp
} WgProvenanceRule;

WgProvenanceRule wg_provenance_rule(const WgInstruction *instruction);
// Sets those of the results. Call before computing, since a result may overwrite an input.
void wg_derive_provenances(WgBlock *block, const WgOp *op);
// That of the first result, from the first three inputs. False if it may differ from thread to thread. Only
// inputs that are uniform are read.
bool wg_derive_one_provenance(const WgArithmetic *arithmetic, const WgValue inputs[3],
                              WgProvenance *provenance);

// ---- Memory ----

// Lists the local arrays of the decoder's function. False, with the error set, when memory runs out.
bool wg_decode_local_arrays(WgDecoder *decoder);
// The provenance of the local array whose address the instruction takes, or none.
WgProvenance wg_local_provenance(const WgDecoder *decoder, const WgInstruction *instruction);
// Tells of the threads of a span in local memory that leave the array from which their address derives.
void wg_check_local_span(WgBlock *block, const WgOp *op, const WgTransfer *transfer, const WgSpan *span);

// Once the bytes of a span have moved. Pointers keep their provenance in the memory that their block has
// written.
void wg_load_provenances(WgBlock *block, const WgMove *move, const WgSpan *span);
void wg_store_provenances(WgBlock *block, const WgMove *move, const WgSpan *span);
// Of all that memory, when a block starts or is destroyed.
void wg_forget_provenances(WgBlock *block);
