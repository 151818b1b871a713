// The meaning of each instruction whose results depend on the lane's own operands alone.
//
// Inputs and outputs are the instruction's read and written operands, each in the order written, with vectors
// and pairs flattened and sinks included. A .b128 operand counts as two of 64 bits, low half first. An
// input's bits above its type may be anything; an output is extended by its type's sign. A predicate is 0 or
// 1, and the executor has already applied an input's `!`. The host's floating-point environment must be the
// default.
#pragma once

#include "base/simd.h"
#include "isa/ptx/module.h"

enum { WG_ALU_MAX_OPERANDS = 6 };

typedef struct WgAluOp WgAluOp;

// One lane: the reference version of the function below, and the only form that rare instructions have.
typedef void WgLaneFunction(const WgAluOp *op, uint64_t *out, const uint64_t *in);

// Whole warps, inactive lanes included. A warp of an operand is 32 uint32_t for types of up to 32 bits, 32
// uint64_t for wider ones, and one uint32_t of lane bits for a predicate. An input's next warp lies `stride`
// bytes further: 0 when all warps read the same. The output's warps are adjacent. It may be the very array of
// an input.
typedef struct WgWarpsInput {
    const void *lanes;
    size_t stride;
} WgWarpsInput;

static inline const void *wg_input_warp(WgWarpsInput input, size_t warp) {
    return (const char *)input.lanes + warp * input.stride;
}

typedef void WgWarpsFunction(const WgAluOp *op, void *out, const WgWarpsInput *in, unsigned warps);

// What decoding made of the types and modifiers; private to this folder.
typedef struct WgAluMode WgAluMode;
struct WgLane;
struct WgAluMode {
    void (*meaning)(const WgAluMode *mode, struct WgLane *lane);
    WgWarpsFunction *in_host_rounding; // what `warps` calls once it has set a directed rounding
    uint64_t flags;
    WgType type;    // the first written; of a packed operation, one element's
    WgType source;  // the last written, where there are several
    uint8_t bits;   // of `type`
    bool is_signed; // likewise
    uint8_t choice; // which comparison, class or permutation
    uint8_t input_bits[WG_ALU_MAX_OPERANDS], output_bits[WG_ALU_MAX_OPERANDS];
    uint8_t signed_inputs, signed_outputs; // a bit for each operand
    uint8_t input_count, output_count;
    uint8_t selectors[3][4]; // video instructions: the parts of d, a and b
};

struct WgAluOp {
    WgLaneFunction *lane;
    WgWarpsFunction *warps; // NULL if there is none; only where there is one output
    WgWarpsFunction
        *halves[2]; // for a mov that unpacks into two: a SIMD version for each output; otherwise NULL
    uint8_t input_count, output_count;
    WgType input_types[WG_ALU_MAX_OPERANDS], output_types[WG_ALU_MAX_OPERANDS];
    WgAluMode mode;
};

// Decodes an instruction of WG_FAMILY_ARITHMETIC. A form that is not supported is an error.
bool wg_alu_decode(const WgInstruction *instruction, WgSimdLevel level, WgAluOp *op, WgError *error);

// Decodes the operation of an atom or red (or of a bulk or asynchronous reduction) on one element, for `lane`
// only. Its inputs are the old value and the one or two operands; its output is the new value. `in_shared`
// matters because floating-point additions treat denormals differently by space.
bool wg_alu_decode_atomic(const WgInstruction *instruction, bool in_shared, WgAluOp *op, WgError *error);
