// Each SIMD version against its lane function, at every SIMD level that this processor has.
#include "recording.h"

#include "base/bits.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

enum { LANES = 32, WARPS = 2 * MAX_ROWS / LANES };

typedef union Array {
    uint32_t narrow[WARPS * LANES];
    uint64_t wide[WARPS * LANES];
} Array;

typedef struct Trial {
    Array in[WG_ALU_MAX_OPERANDS], out;
    WgWarpsInput inputs[WG_ALU_MAX_OPERANDS];
} Trial;

static size_t warp_bytes(WgType type) {
    return type == WG_PRED ? 4 : wg_type_bits(type) > 32 ? 8 * LANES : 4 * LANES;
}

static uint64_t get(const Array *array, WgType type, unsigned thread) {
    if (type == WG_PRED)
        return array->narrow[thread / LANES] >> thread % LANES & 1;
    return wg_type_bits(type) > 32 ? array->wide[thread] : array->narrow[thread];
}

static void put(Array *array, WgType type, unsigned thread, uint64_t value) {
    if (type == WG_PRED)
        array->narrow[thread / LANES] |= (uint32_t)(value & 1) << thread % LANES;
    else if (wg_type_bits(type) > 32)
        array->wide[thread] = value;
    else
        array->narrow[thread] = (uint32_t)value;
}

static uint64_t noise(uint64_t *seed) {
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return *seed ^ *seed >> 32;
}

// The recorded rows, then arbitrary bits.
static void fill(Trial *trial, const Recorded *recorded) {
    uint64_t seed = 1;
    for (unsigned i = 0; i < recorded->op.input_count; i++) {
        WgType type = recorded->op.input_types[i];
        for (unsigned thread = 0; thread < WARPS * LANES; thread++)
            put(&trial->in[i], type, thread,
                thread < recorded->row_count ? recorded->inputs[thread][i] : noise(&seed));
        trial->inputs[i] = (WgWarpsInput){&trial->in[i], warp_bytes(type)};
    }
}

static bool equals_lanes(const Trial *trial, const WgAluOp *op, unsigned output, const char *text) {
    for (unsigned thread = 0; thread < WARPS * LANES; thread++) {
        uint64_t in[WG_ALU_MAX_OPERANDS] = {0}, out[WG_ALU_MAX_OPERANDS];
        for (unsigned i = 0; i < op->input_count; i++)
            in[i] = get(&trial->in[i], op->input_types[i], trial->inputs[i].stride ? thread : thread % LANES);
        op->lane(op, out, in);
        uint64_t expected = out[output] & wg_low_bits(wg_type_bits(op->output_types[0]) > 32 ? 64 : 32);
        uint64_t actual = get(&trial->out, op->output_types[0], thread);
        if (actual != expected) {
            print_error("%s with %jx %jx %jx: a lane gives %jx, the warps %jx\n", text, (uintmax_t)in[0],
                        (uintmax_t)in[1], (uintmax_t)in[2], (uintmax_t)expected, (uintmax_t)actual);
            return false;
        }
    }
    return true;
}

static bool agrees_at(const Recorded *recorded, const WgAluOp *op, unsigned output) {
    WgWarpsFunction *simd_version = op->warps ? op->warps : op->halves[output];
    Trial *trial = calloc(1, sizeof *trial);
    fill(trial, recorded);
    simd_version(op, &trial->out, trial->inputs, WARPS);
    bool agrees = equals_lanes(trial, op, output, recorded->text);

    // Again, writing over the first input, and with the last one the same for all warps.
    if (op->input_count > 1)
        trial->inputs[op->input_count - 1].stride = 0;
    if (warp_bytes(op->input_types[0]) == warp_bytes(op->output_types[0])) {
        trial->out = trial->in[0];
        trial->inputs[0].lanes = &trial->out;
    }
    simd_version(op, &trial->out, trial->inputs, WARPS);
    agrees = agrees && equals_lanes(trial, op, output, recorded->text);
    free(trial);
    return agrees;
}

static bool agrees_at_each_level(const Recorded *recorded) {
    for (WgSimdLevel level = WG_SIMD_PORTABLE; level <= wg_simd_level(); level++) {
        WgAluOp op;
        WgError error;
        assert_true(decode_text(recorded->text, level, &op, &error));
        if (!agrees_at(recorded, &op, 0) || !agrees_at(recorded, &op, op.output_count - 1)) {
            print_error("  at the level %s\n", wg_simd_name(level));
            return false;
        }
    }
    return true;
}

static bool has_simd_version(const char *text) {
    WgAluOp op;
    WgError error;
    return decode_text(text, WG_SIMD_PORTABLE, &op, &error) && (op.warps || op.halves[0]);
}

static void simd_versions_equal_their_lane_functions(void **state) {
    (void)state;
    assert_true(check_recorded(has_simd_version, agrees_at_each_level) > 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(simd_versions_equal_their_lane_functions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
