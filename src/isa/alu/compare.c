// Comparison and selection.
#include "isa/alu/form.h"
#include "isa/alu/formats.h"

static bool holds(const WgAluMode *mode, WgType type, uint64_t a, uint64_t b) {
    int outcome;
    if (type_in(type, FLOATS)) {
        double x = wg_format_read(type, a, mode->flags), y = wg_format_read(type, b, mode->flags);
        outcome = x < y ? LESS : x == y ? EQUAL : x > y ? GREATER : UNORDERED;
    } else {
        bool less = wg_type_is_signed(type) ? (int64_t)a < (int64_t)b : a < b;
        outcome = less ? LESS : a == b ? EQUAL : GREATER;
    }
    return mode->choice & outcome;
}

static bool combined(const WgAluMode *mode, bool t, bool c) {
    return mode->flags & AND ? t && c : mode->flags & OR ? t || c : mode->flags & XOR ? t != c : t;
}

static void setp(const WgAluMode *mode, WgLane *x) {
    bool t = holds(mode, mode->type, x->a, x->b);
    x->d = combined(mode, t, x->c);
    x->p = combined(mode, !t, x->c);
}

static bool half_holds(const WgAluMode *mode, WgType pair, const WgLane *x, unsigned half) {
    return combined(mode, holds(mode, wg_element_type(pair), x->a >> 16 * half, x->b >> 16 * half), x->c);
}

static void setp_halves(const WgAluMode *mode, WgLane *x) {
    x->d = half_holds(mode, mode->type, x, 0);
    x->p = half_holds(mode, mode->type, x, 1);
}

static uint64_t truth(WgType type) {
    return type_in(type, FLOATS) ? wg_format_write(type, 1, 0) : UINT64_MAX;
}

static void set(const WgAluMode *mode, WgLane *x) {
    x->d = combined(mode, holds(mode, mode->source, x->a, x->b), x->c) ? truth(mode->type) : 0;
}

static void set_halves(const WgAluMode *mode, WgLane *x) {
    for (unsigned half = 0; half < 2; half++)
        if (half_holds(mode, mode->source, x, half))
            x->d |= (truth(wg_element_type(mode->type)) & 0xffff) << 16 * half;
}

static void selp(const WgAluMode *mode, WgLane *x) {
    (void)mode;
    x->d = x->c ? x->a : x->b;
}

static void slct(const WgAluMode *mode, WgLane *x) {
    double c = mode->source == WG_F32 ? wg_format_read(WG_F32, x->c, mode->flags) : (int32_t)x->c;
    x->d = c >= 0 ? x->a : x->b;
}

#define COMPARING (COMPARISON | LO | HI | BOOLEAN | FTZ)

const WgForm wg_compare_forms[] = {
    {{"setp", INTEGERS | FLOATS, ALONE, 0, COMPARING}, "pP=ttP", setp},
    {{"setp", HALF_PAIRS, ALONE, 0, COMPARING}, "pP=ttP", setp_halves},
    {{"set", INT16 | INT32 | HALVES | TYPE(F32), INTEGERS | FLOATS, 0, COMPARING}, "t=ssP", set},
    {{"set", INT32 | HALF_PAIRS, HALF_PAIRS, 0, COMPARING}, "t=ssP", set_halves},
    {{"selp", INTEGERS | FLOATS, ALONE, 0, 0}, "t=ttp", selp},
    {{"slct", INTEGERS | FLOATS, TYPE(S32) | TYPE(F32), 0, FTZ}, "t=tts", slct},
    {{0}, NULL, NULL},
};
