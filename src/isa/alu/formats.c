#include "isa/alu/formats.h"

#include "isa/alu/form.h"
#include "isa/alu/numbers.h"

WgType wg_element_type(WgType type) {
    switch (type) {
    case WG_U16X2: return WG_U16;
    case WG_S16X2: return WG_S16;
    case WG_F16X2: return WG_F16;
    case WG_BF16X2: return WG_BF16;
    case WG_F32X2: return WG_F32;
    case WG_E4M3X2: return WG_E4M3;
    case WG_E5M2X2: return WG_E5M2;
    case WG_E2M1X2: return WG_E2M1;
    case WG_E2M3X2: return WG_E2M3;
    case WG_E3M2X2: return WG_E3M2;
    case WG_UE8M0X2: return WG_UE8M0;
    case WG_UE5M3X2: return WG_UE5M3;
    case WG_U8X4: return WG_U8;
    case WG_S8X4: return WG_S8;
    default: return type;
    }
}

static int magnitude_bits(const WgFloatFormat *format) {
    return format->exponent_bits + format->fraction_bits;
}

static int lowest_exponent(const WgFloatFormat *format) {
    return !format->lacks_zero - wg_exponent_bias(format);
}

double wg_format_read(WgType type, uint64_t bits, uint64_t flags) {
    if (type == WG_F64)
        return as_f64(bits);
    const WgFloatFormat *format = &wg_float_formats[type];
    bits >>= format->padding;
    uint64_t magnitude = bits & wg_low_bits(magnitude_bits(format));
    uint64_t fraction = bits & wg_low_bits(format->fraction_bits), one = UINT64_C(1) << format->fraction_bits;
    int exponent = (int)(magnitude >> format->fraction_bits) + format->lacks_zero;
    double value, step = power_of_two(lowest_exponent(format) - format->fraction_bits);
    if (magnitude > format->largest)
        value = fraction || !format->fraction_bits ? NAN : INFINITY;
    else if (exponent == 0)
        value = flags & FTZ ? 0 : (double)fraction * step;
    else
        value = (double)(one + fraction) * step * power_of_two(exponent - 1);
    return !format->is_unsigned && bits >> magnitude_bits(format) & 1 ? -value : value;
}

double wg_round_to_integer(double value, uint64_t flags) {
    if (flags & (RZ | RZI))
        return trunc(value);
    if (flags & (RM | RMI))
        return floor(value);
    if (flags & (RP | RPI))
        return ceil(value);
    return nearbyint(value);
}

// The bits of a value's magnitude once it is rounded, as if the exponent had no upper limit.
static uint64_t rounded_magnitude(const WgFloatFormat *format, double value, uint64_t flags) {
    int exponent = (int)(f64_bits(value) >> 52 & 0x7ff) - 1023;
    exponent = WG_MAX(exponent, lowest_exponent(format));
    double scaled = value * power_of_two(format->fraction_bits - exponent);
    // A carry out of the fraction lands in the exponent, where it belongs.
    return ((uint64_t)(exponent - lowest_exponent(format)) << format->fraction_bits) +
           (uint64_t)fabs(wg_round_to_integer(scaled, flags));
}

// What .ftz flushes: below the normal numbers once rounded to the format's full precision. Twice the value
// has that precision where it matters.
static bool is_tiny(const WgFloatFormat *format, double value, uint64_t flags) {
    return rounded_magnitude(format, 2 * value, flags) >> format->fraction_bits < 2;
}

static uint64_t write_magnitude(const WgFloatFormat *format, double value, uint64_t flags) {
    uint64_t overflow = format->largest + !(flags & SATFINITE);
    if (isinf(value))
        return overflow;
    uint64_t magnitude = rounded_magnitude(format, value, flags);
    magnitude -= format->lacks_zero && magnitude;
    if (magnitude > format->largest)
        return flags & (RZ | (value < 0 ? RP : RM)) ? format->largest : overflow;
    return flags & FTZ && is_tiny(format, value, flags) ? 0 : magnitude;
}

uint64_t wg_format_write(WgType type, double value, uint64_t flags) {
    if (flags & SAT)
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if (flags & RELU && value <= 0)
        value = 0;
    if (type == WG_F64)
        return f64_bits(value);
    const WgFloatFormat *format = &wg_float_formats[type];
    if (isnan(value))
        return wg_low_bits(magnitude_bits(format)) << format->padding;
    if (format->is_unsigned)
        value = fabs(value);
    uint64_t sign = (uint64_t)(signbit(value) != 0) << magnitude_bits(format);
    return (sign | write_magnitude(format, value, flags)) << format->padding;
}

uint64_t wg_format_carry_nan(WgType to, WgType from, uint64_t bits) {
    const WgFloatFormat *source = &wg_float_formats[from], *result = &wg_float_formats[to];
    uint64_t sign = bits >> magnitude_bits(source) & 1;
    uint64_t payload = bits << (64 - source->fraction_bits) >> (64 - result->fraction_bits);
    uint64_t quiet = wg_low_bits(result->exponent_bits + 1) << (result->fraction_bits - 1);
    return sign << magnitude_bits(result) | quiet | payload;
}

float wg_float_from(WgType type, uint32_t bits) {
    return (float)wg_format_read(type, bits, 0);
}

uint32_t wg_float_to(WgType type, double value) {
    return (uint32_t)wg_format_write(type, value, RN);
}
