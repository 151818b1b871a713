// The operations that only atomic instructions have; the others are the ordinary add, min, and, and so on.
// Here a is the value in memory.
#include "isa/alu/form.h"
#include "isa/alu/numbers.h"

static void increment(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = x->a >= x->b ? 0 : x->a + 1;
}

static void decrement(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = x->a == 0 || x->a > x->b ? x->b : x->a - 1;
}

// Global memory has an adder of its own, which passes a NaN on untouched.
static void add_f64(const WgAluMode *mode, WgLane *x) {
    double a = as_f64(x->a), b = as_f64(x->b);
    if (mode->flags & IN_GLOBAL && (isnan(a) || isnan(b)))
        x->d = isnan(b) ? x->b : x->a;
    else
        x->d = f64_result(a + b, x->a, x->b, 0);
}

// These two go by 64-bit halves, since they also serve .b128.
static void exchange(const WgAluMode *mode, WgLane *x) {
    for (unsigned half = 0; half < mode->output_count; half++)
        x->out[half] = x->in[mode->output_count + half];
}

static void compare_and_swap(const WgAluMode *mode, WgLane *x) {
    unsigned halves = mode->output_count;
    const uint64_t *old = x->in, *expected = old + halves, *wanted = expected + halves;
    bool equal = old[0] == expected[0] && old[halves - 1] == expected[halves - 1];
    for (unsigned half = 0; half < halves; half++)
        x->out[half] = equal ? wanted[half] : old[half];
}

const WgForm wg_atomic_forms[] = {
    {{"add", TYPE(F64), ALONE, 0, IN_GLOBAL}, "t=tt", add_f64},
    {{"inc", INT32, ALONE, 0, 0}, "t=tt", increment},
    {{"dec", INT32, ALONE, 0, 0}, "t=tt", decrement},
    {{"exch", INTEGERS, ALONE, 0, 0}, "t=tt", exchange},
    {{"exch", TYPE(B128), ALONE, 0, 0}, "qq=qqqq", exchange},
    {{"cas", INTEGERS, ALONE, 0, 0}, "t=ttt", compare_and_swap},
    {{"cas", TYPE(B128), ALONE, 0, 0}, "qq=qqqqqq", compare_and_swap},
    {{0}, NULL, NULL},
};

const char *wg_alu_atomic_operation(const WgInstruction *instruction) {
    static const WgModifier operations[] = {WG_MOD_ADD, WG_MOD_MIN, WG_MOD_MAX, WG_MOD_AND,  WG_MOD_OR,
                                            WG_MOD_XOR, WG_MOD_INC, WG_MOD_DEC, WG_MOD_EXCH, WG_MOD_CAS};
    for (size_t i = 0; i < WG_COUNT(operations); i++)
        if (wg_instruction_has(instruction, operations[i]))
            return wg_modifier_names[operations[i]];
    return NULL;
}
