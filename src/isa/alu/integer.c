// Integer arithmetic, with and without the carry flag.
#include "isa/alu/form.h"

static bool less(const WgAluMode *mode, uint64_t a, uint64_t b) {
    return mode->is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t saturated(const WgAluMode *mode, uint64_t sum) {
    return mode->flags & SAT ? (uint64_t)saturate((int64_t)sum, mode->bits, mode->is_signed) : sum;
}

static uint64_t rectified(const WgAluMode *mode, uint64_t value) {
    return mode->flags & RELU && (int64_t)value < 0 ? 0 : value;
}

// The part of a * b that .lo, .hi or .wide names.
static uint64_t product(const WgAluMode *mode, uint64_t a, uint64_t b) {
    if (!(mode->flags & HI))
        return a * b;
    if (mode->is_signed)
        return (uint64_t)((__int128)(int64_t)a * (int64_t)b >> mode->bits);
    return (uint64_t)((unsigned __int128)a * b >> mode->bits);
}

static uint64_t product24(const WgAluMode *mode, uint64_t a, uint64_t b) {
    int64_t t = extend(a, 24, mode->is_signed) * extend(b, 24, mode->is_signed);
    return (uint64_t)(mode->flags & HI ? t >> 16 : t);
}

static void add(const WgAluMode *mode, WgLane *x) {
    x->d = saturated(mode, x->a + x->b);
}

static void sub(const WgAluMode *mode, WgLane *x) {
    x->d = saturated(mode, x->a - x->b);
}

static void mul(const WgAluMode *mode, WgLane *x) {
    x->d = product(mode, x->a, x->b);
}

static void mad(const WgAluMode *mode, WgLane *x) {
    x->d = saturated(mode, product(mode, x->a, x->b) + x->c);
}

static void mad24(const WgAluMode *mode, WgLane *x) {
    x->d = saturated(mode, product24(mode, x->a, x->b) + x->c);
}

static void sad(const WgAluMode *mode, WgLane *x) {
    x->d = x->c + (less(mode, x->a, x->b) ? x->b - x->a : x->a - x->b);
}

// The manual leaves division by zero open. The hardware sets every bit, of the remainder too.
static void divide(const WgAluMode *mode, WgLane *x) {
    if (x->b == 0)
        x->d = UINT64_MAX;
    else if (!mode->is_signed)
        x->d = x->a / x->b;
    else
        x->d = x->b == UINT64_MAX ? -x->a : (uint64_t)((int64_t)x->a / (int64_t)x->b);
}

static void rem(const WgAluMode *mode, WgLane *x) {
    divide(mode, x);
    if (x->b != 0)
        x->d = x->a - x->d * x->b;
}

static void absolute(const WgAluMode *mode, WgLane *x) {
    x->d = less(mode, x->a, 0) ? -x->a : x->a;
}

static void neg(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = -x->a;
}

static void min(const WgAluMode *mode, WgLane *x) {
    x->d = rectified(mode, less(mode, x->a, x->b) ? x->a : x->b);
}

static void max(const WgAluMode *mode, WgLane *x) {
    x->d = rectified(mode, less(mode, x->a, x->b) ? x->b : x->a);
}

// c plus the dot product of a's elements with as many of b's bytes.
static uint64_t dot(const WgAluMode *mode, const WgLane *x, unsigned count, unsigned first_byte) {
    unsigned bits = 32 / count;
    uint64_t sum = x->c;
    for (unsigned i = 0; i < count; i++)
        sum += (uint64_t)(extend(x->a >> bits * i, bits, mode->is_signed) *
                          extend(x->b >> 8 * (first_byte + i), 8, mode->source == WG_S32));
    return sum;
}

static void dp4a(const WgAluMode *mode, WgLane *x) {
    x->d = dot(mode, x, 4, 0);
}

static void dp2a(const WgAluMode *mode, WgLane *x) {
    x->d = dot(mode, x, 2, mode->flags & HI ? 2 : 0);
}

static void add_with_carry(const WgAluMode *mode, WgLane *x, uint64_t a, uint64_t b, uint64_t carry) {
    uint64_t mask = wg_low_bits(mode->bits);
    unsigned __int128 sum = (unsigned __int128)(a & mask) + (b & mask) + carry;
    x->d = (uint64_t)sum;
    x->p = (uint64_t)(sum >> mode->bits);
}

static void addc(const WgAluMode *mode, WgLane *x) {
    add_with_carry(mode, x, x->a, x->b, x->c);
}

// The hardware subtracts by adding the complement, so its flag means "no borrow". That shows only where a
// chain mixes additions with subtractions.
static void sub_cc(const WgAluMode *mode, WgLane *x) {
    add_with_carry(mode, x, x->a, ~x->b, 1);
}

static void subc(const WgAluMode *mode, WgLane *x) {
    add_with_carry(mode, x, x->a, ~x->b, x->c);
}

static void madc(const WgAluMode *mode, WgLane *x) {
    add_with_carry(mode, x, product(mode, x->a, x->b), x->c, x->e);
}

const WgForm wg_integer_forms[] = {
    {{"add", INTEGERS | INTEGER_PAIRS | BYTE_QUADS, ALONE, 0, 0}, "t=tt", add},
    {{"add", INT32 | INTEGER_PAIRS | BYTE_QUADS, ALONE, SAT, 0}, "t=tt", add},
    {{"sub", INTEGERS | BYTE_QUADS, ALONE, 0, 0}, "t=tt", sub},
    {{"sub", TYPE(S32) | BYTE_QUADS, ALONE, SAT, 0}, "t=tt", sub},
    {{"mul", INTEGERS, ALONE, 0, LO | HI}, "t=tt", mul},
    {{"mul", INT16 | INT32, ALONE, WIDE, 0}, "w=tt", mul},
    {{"mad", INTEGERS, ALONE, 0, LO | HI}, "t=ttt", mad},
    {{"mad", TYPE(S32), ALONE, HI | SAT, 0}, "t=ttt", mad},
    {{"mad", INT16 | INT32, ALONE, WIDE, 0}, "w=ttw", mad},
    {{"mul24", INT32, ALONE, 0, LO | HI}, "t=tt", mad24},
    {{"mad24", INT32, ALONE, 0, LO | HI | SAT}, "t=ttt", mad24},
    {{"sad", INTEGERS, ALONE, 0, 0}, "t=ttt", sad},
    {{"div", INTEGERS, ALONE, 0, 0}, "t=tt", divide},
    {{"rem", INTEGERS, ALONE, 0, 0}, "t=tt", rem},
    {{"abs", INTEGERS, ALONE, 0, 0}, "t=t", absolute},
    {{"neg", INTEGERS | TYPE(S8X4), ALONE, 0, 0}, "t=t", neg},
    {{"min", INTEGERS | INTEGER_PAIRS | BYTE_QUADS, ALONE, 0, 0}, "t=tt", min},
    {{"min", TYPE(S32) | TYPE(S16X2) | TYPE(S8X4), ALONE, RELU, 0}, "t=tt", min},
    {{"max", INTEGERS | INTEGER_PAIRS | BYTE_QUADS, ALONE, 0, 0}, "t=tt", max},
    {{"max", TYPE(S32) | TYPE(S16X2) | TYPE(S8X4), ALONE, RELU, 0}, "t=tt", max},
    {{"dp4a", INT32, INT32, 0, 0}, "u=uuu", dp4a},
    {{"dp2a", INT32, INT32, 0, LO | HI}, "u=uuu", dp2a},

    {{"add", INT32 | INT64, ALONE, CC, 0}, "tp=tt", addc},
    {{"addc", INT32 | INT64, ALONE, 0, CC}, "tP=ttp", addc},
    {{"sub", INT32 | INT64, ALONE, CC, 0}, "tp=tt", sub_cc},
    {{"subc", INT32 | INT64, ALONE, 0, CC}, "tP=ttp", subc},
    {{"mad", INT32 | INT64, ALONE, CC, LO | HI}, "tp=ttt", madc},
    {{"madc", INT32 | INT64, ALONE, 0, LO | HI | CC}, "tP=tttp", madc},
    {{0}, NULL, NULL},
};
