// Every arithmetic and atomic instruction against what an H200 computed.
#include "recording.h"

#include "base/bits.h"
#include "isa/alu/formats.h"
#include "support/unit.h"

#include <math.h>
#include <string.h>

static bool is_approximate(const char *text) {
    return strstr(text, ".approx") || strstr(text, ".full");
}

static bool is_exact(const char *text) {
    return !is_approximate(text);
}

// Rubbish above an input's type must change nothing.
static void run(const Recorded *recorded, unsigned row, uint64_t *out) {
    uint64_t in[WG_ALU_MAX_OPERANDS];
    for (unsigned i = 0; i < recorded->op.input_count; i++) {
        unsigned bits = wg_type_bits(recorded->op.input_types[i]);
        in[i] = recorded->inputs[row][i] | (bits > 1 ? ~wg_low_bits(bits) & 0xa5a5a5a5a5a5a5a5 : 0);
    }
    recorded->op.lane(&recorded->op, out, in);
}

static bool same_bits(const Recorded *recorded) {
    for (unsigned row = 0; row < recorded->row_count; row++) {
        uint64_t out[WG_ALU_MAX_OPERANDS];
        run(recorded, row, out);
        for (unsigned i = 0; i < recorded->op.output_count; i++) {
            if ((out[i] & recorded->output_masks[i]) == recorded->outputs[row][i])
                continue;
            print_difference(recorded, row, recorded->outputs[row][i], out[i] & recorded->output_masks[i]);
            return false;
        }
    }
    return true;
}

static void exact_instructions_give_the_same_bits(void **state) {
    (void)state;
    assert_true(check_recorded(is_exact, same_bits) > 2000);
}

// The manual's bound, as powers of two, for inputs up to `range`. An ulp is at most 2^-23 of a normal float.
typedef struct Bound {
    const char *start;
    WgType type;
    double relative, absolute, range;
} Bound;

static const Bound bounds[] = {
    {"div", WG_F32, -22, -148, INFINITY},
    {"rcp", WG_F32, -23, -149, INFINITY},
    {"sqrt", WG_F32, -23, -149, INFINITY},
    {"rsqrt", WG_F32, -22.9, -149, INFINITY},
    {"sin", WG_F32, -99, -20.5, 2 * M_PI},
    {"sin", WG_F32, -99, -14.7, 100 * M_PI},
    {"cos", WG_F32, -99, -20.5, 2 * M_PI},
    {"cos", WG_F32, -99, -14.7, 100 * M_PI},
    {"lg2", WG_F32, -22, -22, INFINITY},
    {"ex2", WG_F32, -22, -148, INFINITY},
    {"ex2", WG_F16, -9.9, -24, INFINITY},
    {"ex2", WG_BF16, -7, -133, INFINITY},
    {"tanh", WG_F32, -11, -149, INFINITY},
    {"tanh", WG_F16, -99, -10.987, INFINITY},
    {"tanh", WG_BF16, -99, -8, INFINITY},
    // For doubles the manual gives the digits that are kept, not a bound.
    {"rcp.approx.ftz", WG_F64, -19, -1074, INFINITY},
    {"rsqrt.approx.ftz", WG_F64, -19, -1074, INFINITY},
    {"rsqrt", WG_F64, -51, -1074, INFINITY},
};

static bool within_bound(const char *text, WgType type, uint64_t input, uint64_t expected, uint64_t actual) {
    double x = wg_format_read(type, input, 0), gpu = wg_format_read(type, expected, 0);
    double ours = wg_format_read(type, actual, 0);
    if (!isfinite(gpu) || !isfinite(x) || x == 0)
        return expected == actual;
    for (const Bound *bound = bounds; bound < bounds + WG_COUNT(bounds); bound++)
        if (bound->type == type && strncmp(text, bound->start, strlen(bound->start)) == 0 &&
            fabs(x) <= bound->range)
            return fabs(ours - gpu) <= fmax(exp2(bound->relative) * fabs(gpu), exp2(bound->absolute));
    // Only a sine or cosine far from zero has no bound.
    return fabs(x) > 100 * M_PI && fabs(ours) <= 1;
}

static bool close_enough(const Recorded *recorded) {
    WgType whole = recorded->op.output_types[0], type = wg_element_type(whole);
    uint64_t mask = wg_low_bits(wg_type_bits(type));
    for (unsigned row = 0; row < recorded->row_count; row++) {
        uint64_t out[WG_ALU_MAX_OPERANDS], expected = recorded->outputs[row][0];
        run(recorded, row, out);
        for (unsigned shift = 0; shift < wg_type_bits(whole); shift += wg_type_bits(type)) {
            if (within_bound(recorded->text, type, recorded->inputs[row][0] >> shift & mask,
                             expected >> shift & mask, out[0] >> shift & mask))
                continue;
            print_difference(recorded, row, expected, out[0]);
            return false;
        }
    }
    return true;
}

static void approximate_instructions_stay_within_the_bounds(void **state) {
    (void)state;
    assert_true(check_recorded(is_approximate, close_enough) > 25);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_instructions_give_the_same_bits),
        cmocka_unit_test(approximate_instructions_stay_within_the_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
