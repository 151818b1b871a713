// Bulk reductions, as measured on an H100. Unlike what the manual says, .f32 additions keep denormals.
#include "isa/tensor/reduce.h"

#include "base/bits.h"
#include "isa/alu/formats.h"
#include "isa/alu/numbers.h"

#include <math.h>

bool wg_reduction_exists(WgReduction reduction, WgTensorElement element) {
    bool is_wide_integer = element >= WG_TENSOR_U32 && element <= WG_TENSOR_S64;
    switch (reduction) {
    case WG_REDUCE_NONE: return true;
    case WG_REDUCE_ADD: return element >= WG_TENSOR_U32 && element != WG_TENSOR_S64;
    case WG_REDUCE_MIN:
    case WG_REDUCE_MAX: return is_wide_integer || element == WG_TENSOR_F16 || element == WG_TENSOR_BF16;
    case WG_REDUCE_INC:
    case WG_REDUCE_DEC: return element == WG_TENSOR_U32;
    default: return is_wide_integer;
    }
}

static uint64_t reduce_integers(WgReduction reduction, WgTensorElement element, uint64_t old,
                                uint64_t value) {
    unsigned bits = 8 * wg_tensor_element_bytes(element);
    bool is_signed = element == WG_TENSOR_S32 || element == WG_TENSOR_S64;
    bool is_less = is_signed ? wg_sign_extend(value, bits) < wg_sign_extend(old, bits) : value < old;
    switch (reduction) {
    case WG_REDUCE_ADD: return old + value;
    case WG_REDUCE_MIN: return is_less ? value : old;
    case WG_REDUCE_MAX: return is_less ? old : value;
    case WG_REDUCE_INC: return old >= value ? 0 : old + 1;
    case WG_REDUCE_DEC: return old == 0 || old > value ? value : old - 1;
    case WG_REDUCE_AND: return old & value;
    case WG_REDUCE_OR: return old | value;
    default: return old ^ value;
    }
}

static uint16_t reduce_halves(WgReduction reduction, WgType type, uint16_t old, uint16_t value) {
    double a = wg_float_from(type, old), b = wg_float_from(type, value);
    if (reduction == WG_REDUCE_ADD)
        return isnan(a + b) ? WG_HALF_NAN : wg_float_to(type, a + b);
    if (isnan(a) || isnan(b))
        return !isnan(a) ? old : !isnan(b) ? value : WG_HALF_NAN;
    bool is_less = b < a || (b == a && signbit(b));
    return is_less == (reduction == WG_REDUCE_MIN) ? value : old;
}

static uint32_t add_floats(uint32_t old, uint32_t value, bool flush) {
    return f32_out(f32_in(old, flush) + f32_in(value, flush), flush);
}

static uint64_t add_doubles(uint64_t old, uint64_t value) {
    double a = as_f64(old), b = as_f64(value);
    return isnan(b) ? value : isnan(a) ? old : isnan(a + b) ? F64_INVALID : f64_bits(a + b);
}

static uint64_t combine(WgReduction reduction, WgTensorElement element, uint64_t old, uint64_t value) {
    switch (element) {
    case WG_TENSOR_F16: return reduce_halves(reduction, WG_F16, old, value);
    case WG_TENSOR_BF16: return reduce_halves(reduction, WG_BF16, old, value);
    case WG_TENSOR_F32:
    case WG_TENSOR_TF32: return add_floats(old, value, false);
    case WG_TENSOR_F32_FTZ:
    case WG_TENSOR_TF32_FTZ: return add_floats(old, value, true);
    case WG_TENSOR_F64: return add_doubles(old, value);
    default: return reduce_integers(reduction, element, old, value);
    }
}

// On failure, `old` is what the element holds.
static bool exchange(uint8_t *target, unsigned size, uint64_t *old, uint64_t value) {
    uint64_t expected = *old;
    *old = size == 2   ? __sync_val_compare_and_swap((uint16_t *)target, expected, value)
           : size == 4 ? __sync_val_compare_and_swap((uint32_t *)target, expected, value)
                       : __sync_val_compare_and_swap((uint64_t *)target, expected, value);
    return *old == expected;
}

void wg_reduce(WgReduction reduction, WgTensorElement element, uint8_t *target, const uint8_t *source,
               uint32_t size) {
    if (reduction == WG_REDUCE_NONE) {
        memmove(target, source, size);
        return;
    }
    unsigned step = wg_tensor_element_bytes(element);
    for (uint32_t offset = 0; offset < size; offset += step) {
        uint64_t old = 0, value = 0;
        memcpy(&value, source + offset, step);
        while (!exchange(target + offset, step, &old, combine(reduction, element, old, value)))
            continue;
    }
}
