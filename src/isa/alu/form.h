// How the files of this folder describe an instruction: a row that says which types and modifiers it takes,
// and a function that says what it means for one lane.
#pragma once

#include "base/bits.h"
#include "isa/alu/alu.h"

// Modifiers. Those that choose among many set one flag here, and the mode's `choice`.
enum {
    RN = 1ULL << 0,
    RZ = 1ULL << 1,
    RM = 1ULL << 2,
    RP = 1ULL << 3,
    RNA = 1ULL << 4,
    RNI = 1ULL << 5,
    RZI = 1ULL << 6,
    RMI = 1ULL << 7,
    RPI = 1ULL << 8,
    FTZ = 1ULL << 9,
    SAT = 1ULL << 10,
    SATFINITE = 1ULL << 11,
    RELU = 1ULL << 12,
    OOB = 1ULL << 13,
    APPROX = 1ULL << 14,
    FULL = 1ULL << 15,
    KEEP_NAN = 1ULL << 16,
    ABS = 1ULL << 17,
    XORSIGN = 1ULL << 18,
    LO = 1ULL << 19,
    HI = 1ULL << 20,
    WIDE = 1ULL << 21,
    CC = 1ULL << 22,
    SHIFTAMT = 1ULL << 23,
    CLAMP = 1ULL << 24,
    WRAP = 1ULL << 25,
    LEFT = 1ULL << 26,
    RIGHT = 1ULL << 27,
    AND = 1ULL << 28,
    OR = 1ULL << 29,
    XOR = 1ULL << 30,
    THEN_ADD = 1ULL << 31,
    THEN_MIN = 1ULL << 32,
    THEN_MAX = 1ULL << 33,
    PLUS_ONE = 1ULL << 34,
    SHR7 = 1ULL << 35,
    SHR15 = 1ULL << 36,
    NEGATE_PRODUCT = 1ULL << 37,
    NEGATE_ADDEND = 1ULL << 38,
    PACK = 1ULL << 39,
    TO_U2 = 1ULL << 40,
    TO_S2 = 1ULL << 41,
    COMPARISON = 1ULL << 42,
    CLASS = 1ULL << 43,
    PERMUTATION = 1ULL << 44,
    IN_GLOBAL = 1ULL << 45,
    RESPONSE_WORD = 1ULL << 46,

    DIRECTED = RZ | RM | RP,
    ROUNDING = RN | DIRECTED,
    INTEGRAL = RNI | RZI | RMI | RPI,
    BOOLEAN = AND | OR | XOR,
};

// A comparison's `choice` is the set of outcomes for which it holds; that of testp is a set of classes.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
enum { IS_NORMAL = 1, IS_SUBNORMAL = 2, IS_INFINITE = 4, IS_NAN = 8 };
enum { F4E, B4E, RC8, ECL, ECR, RC16 };

// Sets of types.
#define TYPE(name) (UINT64_C(1) << WG_##name)
#define INT16 (TYPE(B16) | TYPE(U16) | TYPE(S16))
#define INT32 (TYPE(B32) | TYPE(U32) | TYPE(S32))
#define INT64 (TYPE(B64) | TYPE(U64) | TYPE(S64))
#define INTEGERS (INT16 | INT32 | INT64)
#define BYTES (TYPE(B8) | TYPE(U8) | TYPE(S8))
#define INTEGER_PAIRS (TYPE(U16X2) | TYPE(S16X2))
#define BYTE_QUADS (TYPE(U8X4) | TYPE(S8X4))
#define HALVES (TYPE(F16) | TYPE(BF16))
#define HALF_PAIRS (TYPE(F16X2) | TYPE(BF16X2))
#define SMALL_FLOAT_PAIRS (TYPE(E4M3X2) | TYPE(E5M2X2) | TYPE(E2M1X2) | TYPE(E2M3X2) | TYPE(E3M2X2))
#define SCALE_PAIRS (TYPE(UE8M0X2) | TYPE(UE5M3X2))
#define FLOATS (HALVES | TYPE(F32) | TYPE(F64))
#define ALL_FLOATS (FLOATS | HALF_PAIRS | TYPE(F32X2))
#define ANY_TYPE UINT64_MAX
#define ALONE TYPE(NO_TYPE)

static inline bool type_in(WgType type, uint64_t set) {
    return set >> type & 1;
}

typedef struct WgFormPattern {
    const char *opcode;      // NULL ends a table
    uint64_t types, sources; // what the first and the last type may be; ALONE where there is only one
    uint64_t required, optional;
} WgFormPattern;

// One lane's operands, named as in the manual. Inputs arrive extended by their type's sign, and absent ones
// are zero. Outputs are cut to their type afterwards.
typedef struct WgLane {
    union {
        struct {
            uint64_t a, b, c, e, f, g;
        };
        uint64_t in[WG_ALU_MAX_OPERANDS];
    };
    union {
        struct {
            uint64_t d, p;
        };
        uint64_t out[WG_ALU_MAX_OPERANDS];
    };
} WgLane;

// `operands` is "outputs=inputs", a letter each: t, m and s for the first, the middle and the last type, w
// for twice the first, u for .u32, q for .b64, p for a predicate. Capitals may be absent. "*" shares the
// type's bits among the operands that are there. With packed types, "t=t..." is done for each element.
typedef struct WgForm {
    WgFormPattern pattern;
    const char *operands;
    void (*meaning)(const WgAluMode *mode, WgLane *lane);
} WgForm;

// A SIMD version, for the instructions that match and have `inputs` inputs and one output.
typedef struct WgWarpsForm {
    WgFormPattern pattern;
    unsigned inputs;
    WgWarpsFunction *warps;
} WgWarpsForm;

// In each table the first row that matches counts.
extern const WgForm wg_integer_forms[], wg_bit_forms[], wg_float_forms[], wg_compare_forms[],
    wg_convert_forms[], wg_video_forms[], wg_atomic_forms[];

// Reads the modifiers into `flags` and `choice`. Gives the first that it does not know, or NULL.
const char *wg_alu_read_modifiers(const WgInstruction *instruction, WgAluMode *mode);
// Reads the selectors and signs on a video instruction's operands. False if one is not valid.
bool wg_alu_read_selectors(const WgInstruction *instruction, WgAluMode *mode);
// The operation that an atomic instruction names, or NULL.
const char *wg_alu_atomic_operation(const WgInstruction *instruction);

static inline int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return WG_MIN(WG_MAX(value, low), high);
}

// To the range of an integer of at most 32 bits.
static inline int64_t saturate(int64_t value, unsigned bits, bool is_signed) {
    int64_t high = (int64_t)wg_low_bits(bits - is_signed);
    return clamp(value, is_signed ? -high - 1 : 0, high);
}

static inline int64_t extend(uint64_t value, unsigned bits, bool is_signed) {
    return is_signed ? wg_sign_extend(value, bits) : (int64_t)(value & wg_low_bits(bits));
}
