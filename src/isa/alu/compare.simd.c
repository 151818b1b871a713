// SIMD versions of setp and selp, which go between lanes and a predicate's lane bits.
#include "isa/alu/warps.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

// Each lane of `truths` is 0 or -1. Compilers do not find these instructions by themselves.
INLINE u32 lane_bits(const s32 truths[LANES]) {
    u32 bits = 0;
#if defined(__AVX512DQ__)
    for (unsigned lane = 0; lane < LANES; lane += 16)
        bits |= (u32)_mm512_movepi32_mask(_mm512_loadu_si512(truths + lane)) << lane;
#elif defined(__AVX2__)
    const __m256i *words = (const __m256i *)truths;
    __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(_mm256_loadu_si256(words), _mm256_loadu_si256(words + 1)),
                           _mm256_packs_epi32(_mm256_loadu_si256(words + 2), _mm256_loadu_si256(words + 3)));
    bits = (u32)_mm256_movemask_epi8(
        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
#else
    for (unsigned lane = 0; lane < LANES; lane++)
        bits |= (u32)truths[lane] & 1U << lane;
#endif
    return bits;
}

// Five comparisons give all the others, by exchanging the operands or inverting the result.
typedef struct Comparison {
    int outcomes;
    WgWarpsInput a, b;
    u32 invert;
} Comparison;

INLINE Comparison simplified(int outcomes, const WgWarpsInput *in) {
    bool invert = outcomes & UNORDERED;
    if (invert)
        outcomes ^= UNORDERED | LESS | EQUAL | GREATER;
    bool exchange = (outcomes & (LESS | GREATER)) == GREATER;
    return (Comparison){exchange ? outcomes ^ (LESS | GREATER) : outcomes, in[exchange], in[!exchange],
                        -(u32)invert};
}

#define HOLDS(outcomes, a, b)                                     \
    ((outcomes) == LESS               ? (a) < (b)                 \
     : (outcomes) == EQUAL            ? (a) == (b)                \
     : (outcomes) == (LESS | EQUAL)   ? (a) <= (b)                \
     : (outcomes) == (LESS | GREATER) ? ((a) < (b)) | ((a) > (b)) \
                                      : ((a) <= (b)) | ((a) > (b)))

// `read` gives the number in a lane of type T.
#define SETP(name, T, read)                                                                  \
    INLINE void name##_loop(u32 *out, Comparison how, unsigned warps, int outcomes) {        \
        for (size_t warp = 0; warp < warps; warp++) {                                        \
            const T *a = wg_input_warp(how.a, warp), *b = wg_input_warp(how.b, warp);        \
            s32 truths[LANES];                                                               \
            _Pragma("omp simd") for (size_t lane = 0; lane < LANES; lane++) {                \
                truths[lane] = -HOLDS(outcomes, read(a[lane]), read(b[lane]));               \
            }                                                                                \
            out[warp] = lane_bits(truths) ^ how.invert;                                      \
        }                                                                                    \
    }                                                                                        \
    static void name(const WgAluOp *op, void *out, const WgWarpsInput *in, unsigned warps) { \
        Comparison how = simplified(op->mode.choice, in);                                    \
        switch (how.outcomes) {                                                              \
        case LESS: name##_loop(out, how, warps, LESS); break;                                \
        case EQUAL: name##_loop(out, how, warps, EQUAL); break;                              \
        case LESS | EQUAL: name##_loop(out, how, warps, LESS | EQUAL); break;                \
        case LESS | GREATER: name##_loop(out, how, warps, LESS | GREATER); break;            \
        default: name##_loop(out, how, warps, LESS | EQUAL | GREATER); break;                \
        }                                                                                    \
    }

// Moved to the top of the lane, 16-bit integers compare as 32-bit ones.
INLINE u32 raised_u16(u32 bits) {
    return bits << 16;
}

INLINE s32 raised_s16(u32 bits) {
    return (s32)(bits << 16);
}

INLINE float flushed_f32(u32 bits) {
    return f32_in(bits, true);
}

SETP(setp_u16, u32, raised_u16)
SETP(setp_s16, u32, raised_s16)
SETP(setp_u32, u32, (u32))
SETP(setp_s32, u32, (s32))
SETP(setp_u64, u64, (u64))
SETP(setp_s64, u64, (s64))
SETP(setp_f16, u32, f16_in)
SETP(setp_f32, u32, as_f32)
SETP(setp_ftz_f32, u32, flushed_f32)
SETP(setp_f64, u64, as_f64)

#define EIGHT_BITS(first)                                                                       \
    1U << (first), 2U << (first), 4U << (first), 8U << (first), 16U << (first), 32U << (first), \
        64U << (first), 128U << (first)
static const u32 bit_of_lane[LANES] = {EIGHT_BITS(0), EIGHT_BITS(8), EIGHT_BITS(16), EIGHT_BITS(24)};

// `Result` is the instruction's own type, which a narrow result is extended from.
#define SELP(name, T, Result)                                                                       \
    static void name(const WgAluOp *op, void *out, const WgWarpsInput *in, unsigned warps) {        \
        (void)op;                                                                                   \
        const WgWarpsInput as = in[0], bs = in[1], predicates = in[2];                              \
        for (size_t warp = 0; warp < warps; warp++) {                                               \
            const T *a = wg_input_warp(as, warp), *b = wg_input_warp(bs, warp);                     \
            const u32 bits = *(const u32 *)wg_input_warp(predicates, warp);                         \
            _Pragma("omp simd") for (size_t lane = 0; lane < LANES; lane++) {                       \
                const T yes = a[lane], no = b[lane];                                                \
                ((T *)out)[warp * LANES + lane] = (T)(Result)(bits & bit_of_lane[lane] ? yes : no); \
            }                                                                                       \
        }                                                                                           \
    }

SELP(selp_u16, u32, uint16_t)
SELP(selp_s16, u32, int16_t)
SELP(selp_32, u32, u32)
SELP(selp_64, u64, u64)

const WgWarpsForm WG_SIMD_NAME(wg_compare_warps)[] = {
    {{"setp", TYPE(U16) | TYPE(B16), ALONE, COMPARISON, 0}, 2, setp_u16},
    {{"setp", TYPE(S16), ALONE, COMPARISON, 0}, 2, setp_s16},
    {{"setp", TYPE(U32) | TYPE(B32), ALONE, COMPARISON, 0}, 2, setp_u32},
    {{"setp", TYPE(S32), ALONE, COMPARISON, 0}, 2, setp_s32},
    {{"setp", TYPE(U64) | TYPE(B64), ALONE, COMPARISON, 0}, 2, setp_u64},
    {{"setp", TYPE(S64), ALONE, COMPARISON, 0}, 2, setp_s64},
    {{"setp", TYPE(F16), ALONE, COMPARISON, 0}, 2, setp_f16},
    {{"setp", TYPE(F32), ALONE, COMPARISON, 0}, 2, setp_f32},
    {{"setp", TYPE(F32), ALONE, COMPARISON | FTZ, 0}, 2, setp_ftz_f32},
    {{"setp", TYPE(F64), ALONE, COMPARISON, 0}, 2, setp_f64},
    {{"selp", TYPE(U16) | TYPE(B16) | HALVES, ALONE, 0, 0}, 3, selp_u16},
    {{"selp", TYPE(S16), ALONE, 0, 0}, 3, selp_s16},
    {{"selp", INT32 | TYPE(F32), ALONE, 0, 0}, 3, selp_32},
    {{"selp", INT64 | TYPE(F64), ALONE, 0, 0}, 3, selp_64},
    {{0}, 0, NULL},
};
