// Provenance: the variable from which an address derives, so that an overrun is blamed on the right one even
// where it lands in another. A variable's address starts with its provenance, each register carries one
// (registers/access.h), and this folder follows it through arithmetic and memory. Where a rule cannot be sure
// it is lost, and the address is judged by where it points.
#pragma once

#include "sim/machine/arithmetic.h"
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
