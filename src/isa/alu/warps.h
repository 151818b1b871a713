// The loop that nearly every SIMD version is: an expression in a, b, c and e, for each lane of each warp.
#pragma once

#include "isa/alu/form.h"
#include "isa/alu/numbers.h"

enum { LANES = 32 };

typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

// D is the output's lane, A the first input's, B the second's and C the third's. Inputs past `count` repeat
// the first. A caller passes a constant `variant` to have the loop specialised for it.
#define LOOP(name, count, D, A, B, C, expression)                                      \
    INLINE void name(void *out, const WgWarpsInput *in, unsigned warps, int variant) { \
        const WgWarpsInput as = in[0], bs = in[(count) > 1 ? 1 : 0];                   \
        const WgWarpsInput cs = in[(count) > 2 ? 2 : 0], es = in[(count) > 3 ? 3 : 0]; \
        for (size_t warp = 0; warp < warps; warp++) {                                  \
            _Pragma("omp simd") for (size_t lane = 0; lane < LANES; lane++) {          \
                const A a = ((const A *)wg_input_warp(as, warp))[lane];                \
                const B b = ((const B *)wg_input_warp(bs, warp))[lane];                \
                const C c = ((const C *)wg_input_warp(cs, warp))[lane];                \
                const u32 e = ((const u32 *)wg_input_warp(es, warp))[lane];            \
                ((D *)out)[warp * LANES + lane] = (D)(expression);                     \
                (void)b, (void)c, (void)e, (void)variant;                              \
            }                                                                          \
        }                                                                              \
    }

#define MIXED(name, count, D, A, B, C, expression)                                           \
    LOOP(name##_loop, count, D, A, B, C, expression)                                         \
    static void name(const WgAluOp *op, void *out, const WgWarpsInput *in, unsigned warps) { \
        (void)op;                                                                            \
        name##_loop(out, in, warps, 0);                                                      \
    }

// All inputs alike.
#define WARPS(name, count, D, A, expression) MIXED(name, count, D, A, A, A, expression)

// Likewise, specialised for whether the instruction has a modifier.
#define WARPS_IF(modifier, name, count, D, A, expression)                                    \
    LOOP(name##_loop, count, D, A, A, A, expression)                                         \
    static void name(const WgAluOp *op, void *out, const WgWarpsInput *in, unsigned warps) { \
        if (op->mode.flags & (modifier))                                                     \
            name##_loop(out, in, warps, true);                                               \
        else                                                                                 \
            name##_loop(out, in, warps, false);                                              \
    }

// For a result that may have been rounded up from the subnormals, which .ftz still flushes; see is_tiny in
// formats.c.
INLINE u32 f32_out_unless_tiny(float value, float doubled, bool ftz) {
    return ftz && fabsf(doubled) < 0x1p-125F ? f32_bits(value) & 0x80000000 : f32_out(value, false);
}
