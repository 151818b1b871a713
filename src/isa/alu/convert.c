// cvt, between every two kinds of number.
#include "isa/alu/form.h"
#include "isa/alu/formats.h"
#include "isa/alu/numbers.h"

// On a conversion .ftz concerns the .f32 side alone.
static uint64_t flags_for(const WgAluMode *mode, WgType type) {
    return type == WG_F32 ? mode->flags : mode->flags & ~FTZ;
}

// On the way to .f16 the hardware flushes nothing; only a directed rounding can tell.
static double read_source(const WgAluMode *mode, uint64_t bits) {
    uint64_t flags = mode->type == WG_F16 ? 0 : flags_for(mode, mode->source);
    return wg_format_read(wg_element_type(mode->source), bits, flags);
}

static uint64_t write_result(const WgAluMode *mode, double value) {
    return wg_format_write(wg_element_type(mode->type), value, flags_for(mode, mode->type));
}

static bool source_is_negative(const WgAluMode *mode, const WgLane *x) {
    return mode->signed_inputs && (int64_t)x->a < 0;
}

static uint64_t largest_result(const WgAluMode *mode) {
    return wg_low_bits(mode->bits - mode->is_signed);
}

static uint64_t least_result(const WgAluMode *mode) {
    return mode->is_signed ? ~largest_result(mode) : 0;
}

static void integer_to_integer(const WgAluMode *mode, WgLane *x) {
    if (!(mode->flags & SAT))
        x->d = x->a;
    else if (source_is_negative(mode, x))
        x->d = (uint64_t)WG_MAX((int64_t)x->a, (int64_t)least_result(mode));
    else
        x->d = WG_MIN(x->a, largest_result(mode));
}

static void integer_to_float(const WgAluMode *mode, WgLane *x) {
    bool negative = source_is_negative(mode, x);
    uint64_t magnitude = negative ? -x->a : x->a;
    // The bits that a double would drop are folded into one that it keeps, so that only one rounding counts.
    if (mode->type != WG_F64 && magnitude >> 53 && magnitude & 0x7ff)
        magnitude = (magnitude & ~UINT64_C(0x7ff)) | 0x800;
    x->d = write_result(mode, negative ? (double)(int64_t)-magnitude : magnitude ? (double)magnitude : 0);
}

static void float_to_integer(const WgAluMode *mode, WgLane *x) {
    double value = wg_round_to_integer(read_source(mode, x->a), mode->flags);
    if (isnan(value))
        x->d = mode->source == WG_F64 || mode->bits == 64 ? UINT64_C(1) << (mode->bits - 1) : 0;
    else if (value >= power_of_two(mode->bits - mode->is_signed))
        x->d = largest_result(mode);
    else if (value <= (double)(int64_t)least_result(mode))
        x->d = least_result(mode);
    else
        x->d = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

// A NaN keeps its payload to and from a double, and wherever the hardware merely moves the bits.
static uint64_t converted_nan(const WgAluMode *mode, uint64_t bits) {
    if (mode->flags & FTZ && mode->source == WG_F32)
        bits = wg_format_write(WG_F32, NAN, 0);
    if (mode->type == WG_F64 && mode->source == WG_F64 && !(mode->flags & INTEGRAL))
        return bits;
    if (mode->type == WG_F64 || mode->source == WG_F64)
        return wg_format_carry_nan(mode->type, mode->source, bits);
    if (mode->type == WG_F32 && mode->source != WG_F16 && !(mode->flags & (FTZ | INTEGRAL)))
        return bits << (32 - mode->input_bits[0]);
    return write_result(mode, NAN);
}

static void float_to_float(const WgAluMode *mode, WgLane *x) {
    double value = read_source(mode, x->a);
    if (isnan(value) && !(mode->flags & SAT))
        x->d = converted_nan(mode, x->a);
    else
        x->d = write_result(mode, mode->flags & INTEGRAL ? wg_round_to_integer(value, mode->flags) : value);
}

static void float_to_tf32_away(const WgAluMode *mode, WgLane *x) {
    uint32_t rounded = tf32_away((uint32_t)x->a);
    x->d = mode->flags & SATFINITE && !isfinite(as_f32(rounded)) ? rounded - TF32_STEP : rounded;
}

static uint64_t convert_pair(const WgAluMode *mode, uint64_t upper, uint64_t lower) {
    return write_result(mode, read_source(mode, upper)) << mode->bits / 2 |
           write_result(mode, read_source(mode, lower));
}

static void floats_to_pair(const WgAluMode *mode, WgLane *x) {
    x->d = convert_pair(mode, x->a, x->b);
}

static void pair_to_pair(const WgAluMode *mode, WgLane *x) {
    x->d = convert_pair(mode, x->a >> mode->input_bits[0] / 2, x->a);
}

static void pack(const WgAluMode *mode, WgLane *x) {
    bool two_bits = mode->flags & (TO_U2 | TO_S2);
    bool is_signed = two_bits ? mode->flags & TO_S2 : mode->is_signed;
    unsigned bits = two_bits ? 2 : mode->bits;
    uint64_t a = (uint64_t)saturate((int32_t)x->a, bits, is_signed) & wg_low_bits(bits);
    uint64_t b = (uint64_t)saturate((int32_t)x->b, bits, is_signed) & wg_low_bits(bits);
    x->d = (x->c << bits | a) << bits | b;
}

#define WHOLE (BYTES | INTEGERS)
#define NARROWING (RN | RZ | RELU | SATFINITE)
#define PACKABLE (TYPE(U4) | TYPE(S4) | BYTES | INT16)

const WgForm wg_convert_forms[] = {
    {{"cvt", WHOLE, WHOLE, 0, SAT}, "t=s", integer_to_integer},
    {{"cvt", FLOATS, WHOLE, 0, ROUNDING | FTZ | SAT}, "t=s", integer_to_float},
    {{"cvt", WHOLE, FLOATS, 0, INTEGRAL | FTZ | SAT}, "t=s", float_to_integer},
    {{"cvt", FLOATS, FLOATS, 0, ROUNDING | INTEGRAL | FTZ | SAT}, "t=s", float_to_float},
    {{"cvt", HALVES | TYPE(TF32), TYPE(F32), 0, NARROWING}, "t=s", float_to_float},
    {{"cvt", TYPE(TF32), TYPE(F32), RNA, SATFINITE}, "t=s", float_to_tf32_away},
    {{"cvt", HALF_PAIRS | SMALL_FLOAT_PAIRS, TYPE(F32), 0, NARROWING}, "t=ss", floats_to_pair},
    {{"cvt", SMALL_FLOAT_PAIRS, HALF_PAIRS, 0, NARROWING}, "t=s", pair_to_pair},
    {{"cvt", HALF_PAIRS, SMALL_FLOAT_PAIRS | SCALE_PAIRS, 0, NARROWING}, "t=s", pair_to_pair},
    {{"cvt", SCALE_PAIRS, TYPE(F32), 0, RN | RZ | RP | SATFINITE}, "t=ss", floats_to_pair},
    {{"cvt", SCALE_PAIRS, HALF_PAIRS, 0, RN | RZ | RP | SATFINITE}, "t=s", pair_to_pair},
    {{"cvt", PACKABLE, INT32, PACK | SAT, 0}, "u=uuU", pack},
    {{"cvt", TYPE(S32), TYPE(B32), PACK | SAT, TO_U2 | TO_S2}, "u=uuu", pack},
    {{0}, NULL, NULL},
};
