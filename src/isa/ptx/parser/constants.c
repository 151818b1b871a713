// Constant expressions: C's operators on 64-bit integers, signed or not, and on doubles.
#include "base/bits.h"
#include "isa/ptx/parser/parser.h"

typedef struct Constant {
    WgOperandKind kind;
    bool is_unsigned;
    union {
        uint64_t bits;
        double real;
    };
} Constant;

typedef enum Operator {
    LOGICAL_OR,
    LOGICAL_AND,
    OR,
    XOR,
    AND,
    EQUAL,
    UNEQUAL,
    LESS,
    GREATER,
    AT_MOST,
    AT_LEAST,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    NO_OPERATOR
} Operator;

static const struct {
    const char *text;
    int precedence;
} operators[] = {
    [LOGICAL_OR] = {"||", 1},  [LOGICAL_AND] = {"&&", 2}, [OR] = {"|", 3},         [XOR] = {"^", 4},
    [AND] = {"&", 5},          [EQUAL] = {"==", 6},       [UNEQUAL] = {"!=", 6},   [LESS] = {"<", 7},
    [GREATER] = {">", 7},      [AT_MOST] = {"<=", 7},     [AT_LEAST] = {">=", 7},  [SHIFT_LEFT] = {"<<", 8},
    [SHIFT_RIGHT] = {">>", 8}, [ADD] = {"+", 9},          [SUBTRACT] = {"-", 9},   [MULTIPLY] = {"*", 10},
    [DIVIDE] = {"/", 10},      [REMAINDER] = {"%", 10},   [NO_OPERATOR] = {"", 0},
};

static Constant parse_expression(WgParser *p);
static Constant parse_unary(WgParser *p);

static Constant integer(uint64_t bits, bool is_unsigned) {
    return (Constant){.kind = WG_OPERAND_INTEGER, .is_unsigned = is_unsigned, .bits = bits};
}

static Constant real(double value) {
    return (Constant){.kind = WG_OPERAND_FLOAT64, .real = value};
}

static uint64_t integer_of(WgParser *p, Constant constant) {
    if (constant.kind != WG_OPERAND_INTEGER)
        wg_ptx_fail_at(p, p->previous_line, "expected an integer, found a floating-point constant");
    return constant.bits;
}

static double real_of(Constant constant) {
    WgOperand literal = {.kind = constant.kind, .value = constant.bits};
    return (Constant){.bits = wg_literal_bits(&literal, WG_F64)}.real;
}

static Constant negate(Constant constant) {
    if (constant.kind == WG_OPERAND_INTEGER)
        constant.bits = -constant.bits;
    else
        constant.bits ^= UINT64_C(1) << (constant.kind == WG_OPERAND_FLOAT32 ? 31 : 63);
    return constant;
}

static Constant parse_parenthesized(WgParser *p) {
    bool to_unsigned = wg_ptx_accept_text(p, ".u64");
    if (to_unsigned || wg_ptx_accept_text(p, ".s64")) {
        wg_ptx_expect(p, ')');
        return integer(integer_of(p, parse_unary(p)), to_unsigned);
    }
    Constant inner = parse_expression(p);
    wg_ptx_expect(p, ')');
    return inner;
}

static Constant parse_term(WgParser *p) {
    WgToken token = p->token;
    if (wg_ptx_accept(p, WG_TOKEN_INTEGER))
        return integer(token.value, token.is_unsigned);
    if (wg_ptx_accept(p, WG_TOKEN_FLOAT32))
        return (Constant){.kind = WG_OPERAND_FLOAT32, .bits = token.value};
    if (wg_ptx_accept(p, WG_TOKEN_FLOAT64))
        return (Constant){.kind = WG_OPERAND_FLOAT64, .bits = token.value};
    if (wg_ptx_accept(p, '-'))
        return negate(parse_unary(p));
    if (wg_ptx_accept(p, '+'))
        return parse_unary(p);
    if (wg_ptx_accept(p, '!'))
        return integer(!integer_of(p, parse_unary(p)), false);
    if (wg_ptx_accept(p, '~'))
        return integer(~integer_of(p, parse_unary(p)), true);
    if (wg_ptx_accept(p, '('))
        return parse_parenthesized(p);
    if (wg_ptx_accept_text(p, "WARP_SZ"))
        return integer(32, false);
    wg_ptx_expected(p, "a value");
}

static Constant parse_nested(WgParser *p, Constant (*parse)(WgParser *)) {
    if (++p->nesting > WG_PTX_MAX_NESTING)
        wg_ptx_fail_at(p, p->token.line, "this expression nests deeper than the limit of %d",
                       WG_PTX_MAX_NESTING);
    Constant constant = parse(p);
    p->nesting--;
    return constant;
}

static Constant parse_unary(WgParser *p) {
    return parse_nested(p, parse_term);
}

static Constant apply_to_reals(WgParser *p, Operator op, double a, double b) {
    switch (op) {
    case EQUAL: return integer(a == b, false);
    case UNEQUAL: return integer(a != b, false);
    case LESS: return integer(a < b, false);
    case GREATER: return integer(a > b, false);
    case AT_MOST: return integer(a <= b, false);
    case AT_LEAST: return integer(a >= b, false);
    case ADD: return real(a + b);
    case SUBTRACT: return real(a - b);
    case MULTIPLY: return real(a * b);
    case DIVIDE: return real(a / b);
    default: wg_ptx_fail_at(p, p->previous_line, "`%s` needs integers", operators[op].text);
    }
}

static Constant divide(WgParser *p, Operator op, uint64_t a, uint64_t b, bool is_unsigned) {
    if (!b)
        wg_ptx_fail_at(p, p->previous_line, "division by zero in a constant");
    if (op == REMAINDER) // always unsigned in PTX
        return integer(a % b, true);
    if (is_unsigned)
        return integer(a / b, true);
    return integer(b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b), false);
}

static Constant shift_right(Constant value, uint64_t count) {
    if (value.is_unsigned)
        return integer(count < 64 ? value.bits >> count : 0, true);
    return integer((uint64_t)((int64_t)value.bits >> WG_MIN(count, 63)), false);
}

static Constant apply(WgParser *p, Operator op, Constant left, Constant right) {
    if (left.kind != WG_OPERAND_INTEGER || right.kind != WG_OPERAND_INTEGER)
        return apply_to_reals(p, op, real_of(left), real_of(right));
    bool is_unsigned = left.is_unsigned || right.is_unsigned;
    uint64_t a = left.bits, b = right.bits;
    bool less = is_unsigned ? a < b : (int64_t)a < (int64_t)b;
    switch (op) {
    case LOGICAL_OR: return integer(a || b, false);
    case LOGICAL_AND: return integer(a && b, false);
    case OR: return integer(a | b, is_unsigned);
    case XOR: return integer(a ^ b, is_unsigned);
    case AND: return integer(a & b, is_unsigned);
    case EQUAL: return integer(a == b, false);
    case UNEQUAL: return integer(a != b, false);
    case LESS: return integer(less, false);
    case GREATER: return integer(!less && a != b, false);
    case AT_MOST: return integer(less || a == b, false);
    case AT_LEAST: return integer(!less, false);
    case SHIFT_LEFT: return integer(b < 64 ? a << b : 0, left.is_unsigned);
    case SHIFT_RIGHT: return shift_right(left, b);
    case ADD: return integer(a + b, is_unsigned);
    case SUBTRACT: return integer(a - b, is_unsigned);
    case MULTIPLY: return integer(a * b, is_unsigned);
    default: return divide(p, op, a, b, is_unsigned);
    }
}

static Operator next_operator(const WgParser *p) {
    if (p->token.kind == ',' || p->token.kind == ';' || p->token.kind == ']')
        return NO_OPERATOR;
    Operator op = 0;
    while (op < NO_OPERATOR && !wg_slice_is(p->token.text, operators[op].text))
        op++;
    return op;
}

static Constant parse_binary(WgParser *p, int above) {
    Constant left = parse_unary(p);
    for (Operator op = next_operator(p); operators[op].precedence > above; op = next_operator(p)) {
        wg_ptx_next(p);
        left = apply(p, op, left, parse_binary(p, operators[op].precedence));
    }
    return left;
}

static Constant parse_expression(WgParser *p) {
    Constant condition = parse_binary(p, 0);
    if (!wg_ptx_accept(p, '?'))
        return condition;
    Constant if_true = parse_nested(p, parse_expression);
    wg_ptx_expect(p, ':');
    Constant if_false = parse_nested(p, parse_expression);
    return integer_of(p, condition) ? if_true : if_false;
}

WgOperand wg_ptx_constant(WgParser *p) {
    Constant constant = parse_expression(p);
    return (WgOperand){.kind = constant.kind, .value = constant.bits};
}

uint64_t wg_ptx_integer_constant(WgParser *p) {
    return integer_of(p, parse_expression(p));
}

uint64_t wg_ptx_offset(WgParser *p) {
    return wg_ptx_accept(p, '+') || p->token.kind == '-' ? wg_ptx_integer_constant(p) : 0;
}
