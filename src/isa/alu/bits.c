// Logic, shifts, bit fields, byte permutations and moves.
#include "isa/alu/form.h"
#include "isa/alu/numbers.h"

static void bitwise_and(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = x->a & x->b;
}

static void bitwise_or(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = x->a | x->b;
}

static void bitwise_xor(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = x->a ^ x->b;
}

static void bitwise_not(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = ~x->a;
}

static void cnot(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = x->a == 0;
}

static void lop3(const WgAluMode *mode, WgLane *x) {
    x->d = look_up_bits((uint32_t)x->a, (uint32_t)x->b, (uint32_t)x->c, (uint32_t)x->e);
    x->p = mode->flags & AND ? x->d && x->f : x->d || x->f;
}

static void shl(const WgAluMode *mode, WgLane *x) {
    x->d = x->b < mode->bits ? x->a << x->b : 0;
}

static void shr(const WgAluMode *mode, WgLane *x) {
    if (mode->is_signed)
        x->d = (uint64_t)((int64_t)x->a >> WG_MIN(x->b, 63));
    else
        x->d = x->b < mode->bits ? x->a >> x->b : 0;
}

static unsigned bit_count(const WgAluMode *mode, uint64_t count) {
    return (unsigned)(mode->flags & CLAMP ? WG_MIN(count, 32) : count & 31);
}

static void shf(const WgAluMode *mode, WgLane *x) {
    uint64_t both = x->b << 32 | x->a;
    unsigned n = bit_count(mode, x->c);
    x->d = mode->flags & LEFT ? both << n >> 32 : both >> n;
}

static void popc(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = (uint64_t)__builtin_popcountll(x->a);
}

static unsigned significant_bits(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static void clz(const WgAluMode *mode, WgLane *x) {
    x->d = mode->bits - significant_bits(x->a);
}

static void bfind(const WgAluMode *mode, WgLane *x) {
    unsigned length = significant_bits(mode->is_signed && (int64_t)x->a < 0 ? ~x->a : x->a);
    x->d = length == 0 ? UINT32_MAX : mode->flags & SHIFTAMT ? mode->bits - length : length - 1;
}

static void fns(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    int64_t offset = (int32_t)x->c, step = offset < 0 ? -1 : 1, wanted = offset * step;
    x->d = UINT32_MAX;
    if (offset == 0 && x->b < 32 && x->a >> x->b & 1)
        x->d = x->b;
    for (int64_t position = (int64_t)x->b; position >= 0 && position < 32 && wanted > 0; position += step)
        if (x->a >> position & 1 && --wanted == 0)
            x->d = (uint64_t)position;
}

static void brev(const WgAluMode *mode, WgLane *x) {
    uint64_t reversed = (uint64_t)reverse_bits((uint32_t)x->a) << 32 | reverse_bits((uint32_t)(x->a >> 32));
    x->d = reversed >> (64 - mode->bits);
}

// A field's position or length should be under 256. Only the 32-bit instructions drop the bits above.
static unsigned field_number(const WgAluMode *mode, uint64_t operand) {
    return (unsigned)(mode->bits == 32 ? operand & 0xff : operand);
}

static void bfe(const WgAluMode *mode, WgLane *x) {
    unsigned position = field_number(mode, x->b), length = field_number(mode, x->c);
    uint64_t shifted = mode->is_signed ? (uint64_t)((int64_t)x->a >> WG_MIN(position, 63))
                       : position < 64 ? x->a >> position
                                       : 0;
    x->d = length ? (uint64_t)extend(shifted, WG_MIN(length, 64), mode->is_signed) : 0;
}

static void bfi(const WgAluMode *mode, WgLane *x) {
    unsigned position = field_number(mode, x->c), length = field_number(mode, x->e);
    x->d = x->b;
    if (position < mode->bits)
        x->d ^= (x->b ^ x->a << position) & wg_low_bits(length) << position;
}

static void szext(const WgAluMode *mode, WgLane *x) {
    unsigned n = bit_count(mode, x->b);
    x->d = n ? (uint64_t)extend(x->a, n, mode->is_signed) : 0;
}

static void bmsk(const WgAluMode *mode, WgLane *x) {
    x->d = wg_low_bits(bit_count(mode, x->b)) << bit_count(mode, x->a);
}

static void prmt(const WgAluMode *mode, WgLane *x) {
    static const uint16_t controls[][4] = {
        [F4E] = {0x3210, 0x4321, 0x5432, 0x6543}, [B4E] = {0x5670, 0x6701, 0x7012, 0x0123},
        [RC8] = {0x0000, 0x1111, 0x2222, 0x3333}, [ECL] = {0x3210, 0x3211, 0x3222, 0x3333},
        [ECR] = {0x0000, 0x1110, 0x2210, 0x3210}, [RC16] = {0x1010, 0x3232, 0x1010, 0x3232},
    };
    uint32_t control = mode->flags & PERMUTATION ? controls[mode->choice][x->c & 3] : (uint32_t)x->c;
    x->d = permute_bytes((uint32_t)x->a, (uint32_t)x->b, control);
}

// Copies, packs or unpacks; the first operand of a vector holds the lowest bits.
static void mov(const WgAluMode *mode, WgLane *x) {
    if (mode->input_count == mode->output_count) {
        memcpy(x->out, x->in, sizeof x->out);
        return;
    }
    unsigned __int128 whole = 0;
    for (unsigned i = 0; i < mode->input_count; i++)
        whole |= (unsigned __int128)(x->in[i] & wg_low_bits(mode->input_bits[i])) << mode->input_bits[i] * i;
    for (unsigned i = 0; i < mode->output_count; i++)
        x->out[i] = (uint64_t)(whole >> mode->output_bits[i] * i);
}

// The response to clusterlaunchcontrol.try_cancel is opaque. Here it is four words: the index of the first
// block, and whether it was cancelled.
static void query_cancel(const WgAluMode *mode, WgLane *x) {
    const uint32_t words[] = {(uint32_t)x->a, x->a >> 32, (uint32_t)x->b, x->b >> 32};
    for (unsigned i = 0; i < mode->output_count; i++)
        x->out[i] = words[(mode->choice + i) % WG_COUNT(words)];
}

const WgForm wg_bit_forms[] = {
    {{"clusterlaunchcontrol.query_cancel", TYPE(PRED) | TYPE(B32), TYPE(B128), RESPONSE_WORD, 0},
     "tTTT=qq",
     query_cancel},
    {{"mov", ANY_TYPE, ALONE, 0, 0}, "*", mov},
    {{"and", INTEGERS | TYPE(PRED), ALONE, 0, 0}, "t=tt", bitwise_and},
    {{"or", INTEGERS | TYPE(PRED), ALONE, 0, 0}, "t=tt", bitwise_or},
    {{"xor", INTEGERS | TYPE(PRED), ALONE, 0, 0}, "t=tt", bitwise_xor},
    {{"not", INTEGERS | TYPE(PRED), ALONE, 0, 0}, "t=t", bitwise_not},
    {{"cnot", INTEGERS, ALONE, 0, 0}, "t=t", cnot},
    {{"lop3", TYPE(B32), ALONE, 0, 0}, "t=tttt", lop3},
    {{"lop3", TYPE(B32), ALONE, 0, AND | OR}, "tp=ttttp", lop3},
    {{"shl", INTEGERS, ALONE, 0, 0}, "t=tu", shl},
    {{"shr", INTEGERS, ALONE, 0, 0}, "t=tu", shr},
    {{"shf", TYPE(B32), ALONE, 0, LEFT | RIGHT | CLAMP | WRAP}, "t=ttu", shf},
    {{"popc", TYPE(B32) | TYPE(B64), ALONE, 0, 0}, "u=t", popc},
    {{"clz", TYPE(B32) | TYPE(B64), ALONE, 0, 0}, "u=t", clz},
    {{"bfind", INT32 | INT64, ALONE, 0, SHIFTAMT}, "u=t", bfind},
    {{"fns", TYPE(B32), ALONE, 0, 0}, "t=ttt", fns},
    {{"brev", TYPE(B32) | TYPE(B64), ALONE, 0, 0}, "t=t", brev},
    {{"bfe", INT32 | INT64, ALONE, 0, 0}, "t=tuu", bfe},
    {{"bfi", TYPE(B32) | TYPE(B64), ALONE, 0, 0}, "t=ttuu", bfi},
    {{"szext", INT32, ALONE, 0, CLAMP | WRAP}, "t=tu", szext},
    {{"bmsk", TYPE(B32), ALONE, 0, CLAMP | WRAP}, "t=tt", bmsk},
    {{"prmt", TYPE(B32), ALONE, 0, PERMUTATION}, "t=ttt", prmt},
    {{0}, NULL, NULL},
};
