// The video instructions: arithmetic on a selected byte, half or word, or on two halves or four bytes at
// once.
#include "isa/alu/form.h"

#include <string.h>

enum { D, A, B };
// A scalar instruction's selector is a field of its operand. The others' lists a part of {b, a} for each
// element, and for d says whether the element is written.
enum { SHIFT, WIDTH };

typedef int64_t Operation(const WgAluMode *mode, int64_t a, int64_t b);

static int64_t sum(const WgAluMode *mode, int64_t a, int64_t b) {
    (void)mode;
    return a + b;
}

static int64_t difference(const WgAluMode *mode, int64_t a, int64_t b) {
    (void)mode;
    return a - b;
}

static int64_t distance(const WgAluMode *mode, int64_t a, int64_t b) {
    (void)mode;
    return a < b ? b - a : a - b;
}

static int64_t average(const WgAluMode *mode, int64_t a, int64_t b) {
    (void)mode;
    return (a + b + (a + b >= 0)) >> 1;
}

static int64_t least(const WgAluMode *mode, int64_t a, int64_t b) {
    (void)mode;
    return WG_MIN(a, b);
}

static int64_t greatest(const WgAluMode *mode, int64_t a, int64_t b) {
    (void)mode;
    return WG_MAX(a, b);
}

static int64_t comparison(const WgAluMode *mode, int64_t a, int64_t b) {
    return (mode->choice & (a < b ? LESS : a == b ? EQUAL : GREATER)) != 0;
}

static unsigned shift_count(const WgAluMode *mode, int64_t b) {
    return (unsigned)(mode->flags & CLAMP ? clamp(b, 0, 32) : b & 31);
}

// The intermediate result has 34 bits.
static int64_t shifted_left(const WgAluMode *mode, int64_t a, int64_t b) {
    return wg_sign_extend((uint64_t)a << shift_count(mode, b), 34);
}

static int64_t shifted_right(const WgAluMode *mode, int64_t a, int64_t b) {
    return a >> shift_count(mode, b);
}

static bool input_is_signed(const WgAluMode *mode, unsigned operand) {
    return mode->signed_inputs >> (operand - A) & 1;
}

static int64_t field(const WgAluMode *mode, const WgLane *x, unsigned operand) {
    const uint8_t *selector = mode->selectors[operand];
    return extend(x->in[operand - A] >> selector[SHIFT], selector[WIDTH], input_is_signed(mode, operand));
}

static uint64_t merge(uint64_t into, int64_t value, unsigned shift, unsigned bits) {
    return into ^ ((into ^ (uint64_t)value << shift) & wg_low_bits(bits) << shift);
}

static void scalar(const WgAluMode *mode, WgLane *x, Operation *operation) {
    const uint8_t *selector = mode->selectors[D];
    int64_t t = operation(mode, field(mode, x, A), field(mode, x, B)), c = (int64_t)x->c;
    if (mode->flags & SAT)
        t = saturate(t, selector[WIDTH], mode->is_signed);
    if (mode->flags & THEN_ADD)
        t += c;
    if (mode->flags & THEN_MIN)
        t = WG_MIN(t, c);
    if (mode->flags & THEN_MAX)
        t = WG_MAX(t, c);
    x->d = merge(x->c, t, selector[SHIFT], selector[WIDTH]);
}

static void parallel(const WgAluMode *mode, WgLane *x, Operation *operation, unsigned count) {
    unsigned bits = 32 / count;
    uint64_t both = x->b << 32 | (uint32_t)x->a;
    x->d = x->c;
    for (unsigned i = 0; i < count; i++) {
        if (!mode->selectors[D][i])
            continue;
        int64_t t =
            operation(mode, extend(both >> bits * mode->selectors[A][i], bits, input_is_signed(mode, A)),
                      extend(both >> bits * mode->selectors[B][i], bits, input_is_signed(mode, B)));
        if (mode->flags & SAT)
            t = saturate(t, bits, mode->is_signed);
        x->d = mode->flags & THEN_ADD ? x->d + (uint64_t)t : merge(x->d, t, bits * i, bits);
    }
}

static void vmad(const WgAluMode *mode, WgLane *x) {
    bool is_signed = input_is_signed(mode, A) || input_is_signed(mode, B) ||
                     mode->flags & (NEGATE_PRODUCT | NEGATE_ADDEND);
    __int128 t = (__int128)field(mode, x, A) * field(mode, x, B), c = extend(x->c, 32, is_signed);
    t = (mode->flags & NEGATE_PRODUCT ? -t : t) + (mode->flags & NEGATE_ADDEND ? -c : c);
    t += (mode->flags & PLUS_ONE) != 0;
    t >>= mode->flags & SHR7 ? 7 : mode->flags & SHR15 ? 15 : 0;
    if (mode->flags & SAT)
        t = saturate((int64_t)WG_MIN(WG_MAX(t, INT64_MIN), INT64_MAX), 32, is_signed);
    x->d = (uint64_t)t;
}

#define SCALAR(name, operation)                          \
    static void name(const WgAluMode *mode, WgLane *x) { \
        scalar(mode, x, operation);                      \
    }
#define PARALLEL(name, operation)                           \
    static void name##2(const WgAluMode *mode, WgLane *x) { \
        parallel(mode, x, operation, 2);                    \
    }                                                       \
    static void name##4(const WgAluMode *mode, WgLane *x) { \
        parallel(mode, x, operation, 4);                    \
    }

SCALAR(vadd, sum)
SCALAR(vsub, difference)
SCALAR(vabsdiff, distance)
SCALAR(vmin, least)
SCALAR(vmax, greatest)
SCALAR(vshl, shifted_left)
SCALAR(vshr, shifted_right)
SCALAR(vset, comparison)
PARALLEL(vadd, sum)
PARALLEL(vsub, difference)
PARALLEL(vavrg, average)
PARALLEL(vabsdiff, distance)
PARALLEL(vmin, least)
PARALLEL(vmax, greatest)
PARALLEL(vset, comparison)

#define SECONDARY (THEN_ADD | THEN_MIN | THEN_MAX)

const WgForm wg_video_forms[] = {
    {{"vadd", INT32, INT32, 0, SAT | SECONDARY}, "t=msT", vadd},
    {{"vsub", INT32, INT32, 0, SAT | SECONDARY}, "t=msT", vsub},
    {{"vabsdiff", INT32, INT32, 0, SAT | SECONDARY}, "t=msT", vabsdiff},
    {{"vmin", INT32, INT32, 0, SAT | SECONDARY}, "t=msT", vmin},
    {{"vmax", INT32, INT32, 0, SAT | SECONDARY}, "t=msT", vmax},
    {{"vshl", INT32, INT32, 0, SAT | SECONDARY | CLAMP | WRAP}, "t=msT", vshl},
    {{"vshr", INT32, INT32, 0, SAT | SECONDARY | CLAMP | WRAP}, "t=msT", vshr},
    {{"vset", INT32, INT32, COMPARISON, SECONDARY}, "u=msU", vset},
    {{"vmad", INT32, INT32, 0, SAT | PLUS_ONE | SHR7 | SHR15}, "t=mst", vmad},
    {{"vadd2", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vadd2},
    {{"vadd4", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vadd4},
    {{"vsub2", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vsub2},
    {{"vsub4", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vsub4},
    {{"vavrg2", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vavrg2},
    {{"vavrg4", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vavrg4},
    {{"vabsdiff2", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vabsdiff2},
    {{"vabsdiff4", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vabsdiff4},
    {{"vmin2", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vmin2},
    {{"vmin4", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vmin4},
    {{"vmax2", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vmax2},
    {{"vmax4", INT32, INT32, 0, SAT | THEN_ADD}, "t=mst", vmax4},
    {{"vset2", INT32, INT32, COMPARISON, THEN_ADD}, "u=msu", vset2},
    {{"vset4", INT32, INT32, COMPARISON, THEN_ADD}, "u=msu", vset4},
    {{0}, NULL, NULL},
};

// ".b2" or ".h1"; the whole word where there is none.
static bool read_field(const char *text, uint8_t *selector) {
    selector[WIDTH] = !text ? 32 : *text == 'b' ? 8 : 16;
    if (!text)
        return true;
    if (strlen(text) != 2 || !strchr("bh", *text) || text[1] < '0' || text[1] >= '0' + 32 / selector[WIDTH])
        return false;
    selector[SHIFT] = (uint8_t)((text[1] - '0') * selector[WIDTH]);
    return true;
}

// ".b7610" names a part for each element, highest first; on d, ".b20" names the elements that are written.
static bool read_parts(const char *text, unsigned operand, unsigned count, uint8_t *selector) {
    if (!text) {
        for (unsigned i = 0; i < count; i++)
            selector[i] = (uint8_t)(operand == D ? 1 : operand == A ? i : count + i);
        return true;
    }
    if (*text != (count == 4 ? 'b' : 'h') || (operand != D && strlen(text) != 1 + count))
        return false;
    for (unsigned i = 0; text[1 + i]; i++) {
        unsigned part = (unsigned)(text[1 + i] - '0');
        if (part >= (operand == D ? count : 2 * count))
            return false;
        if (operand == D)
            selector[part] = 1;
        else
            selector[count - 1 - i] = (uint8_t)part;
    }
    return true;
}

bool wg_alu_read_selectors(const WgInstruction *instruction, WgAluMode *mode) {
    const WgOperand *operands = instruction->operands;
    const char *digit = strpbrk(instruction->opcode->name, "24");
    if (instruction->operand_count < 3)
        return false;
    for (unsigned i = D; i <= B; i++) {
        const char *text = operands[i].kind == WG_OPERAND_REGISTER ? operands[i].name : NULL;
        if (digit ? !read_parts(text, i, (unsigned)(*digit - '0'), mode->selectors[i])
                  : !read_field(text, mode->selectors[i]))
            return false;
    }
    if (operands[A].negated != operands[B].negated)
        mode->flags |= NEGATE_PRODUCT;
    if (instruction->operand_count > 3 && operands[3].negated)
        mode->flags |= NEGATE_ADDEND;
    return true;
}
