#include "results/source/formula.h"

#include "base/bits.h"

#include <string.h>

typedef enum Operator {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    AND,
    OR,
    XOR,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    LESS,
    AT_MOST,
    GREATER,
    AT_LEAST,
    EQUAL,
    UNEQUAL,
    BOTH,
    EITHER,
    MINIMUM,
    MAXIMUM,
    CHOICE,
    CONVERT,
    PARAMETER,
    BUILTIN,
    VARIABLE,
    UNKNOWN
} Operator;

static Operator operator_of(const json_t *formula) {
    static const char *const names[] = {
        "+",  "-",  "*",  "/",  "%",  "&",   "|",   "^", "<<",      ">>",        "<",       "<=",      ">",
        ">=", "==", "!=", "&&", "||", "min", "max", "?", "convert", "parameter", "builtin", "variable"};
    const char *name = json_string_value(json_array_get(formula, 0));
    Operator found = 0;
    while (found < UNKNOWN && (!name || strcmp(name, names[found]) != 0))
        found++;
    return found;
}

static bool apply(Operator operation, int64_t a, int64_t b, int64_t *value) {
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    if (((operation == DIVIDE || operation == REMAINDER) && b <= 0) ||
        ((operation == SHIFT_LEFT || operation == SHIFT_RIGHT) && y > 63))
        return false;
    switch (operation) {
    case ADD: *value = (int64_t)(x + y); return true;
    case SUBTRACT: *value = (int64_t)(x - y); return true;
    case MULTIPLY: *value = (int64_t)(x * y); return true;
    case DIVIDE: *value = a / b; return true;
    case REMAINDER: *value = a % b; return true;
    case AND: *value = a & b; return true;
    case OR: *value = a | b; return true;
    case XOR: *value = a ^ b; return true;
    case SHIFT_LEFT: *value = (int64_t)(x << y); return true;
    case SHIFT_RIGHT: *value = a >> y; return true;
    case LESS: *value = a < b; return true;
    case AT_MOST: *value = a <= b; return true;
    case GREATER: *value = a > b; return true;
    case AT_LEAST: *value = a >= b; return true;
    case EQUAL: *value = a == b; return true;
    case UNEQUAL: *value = a != b; return true;
    case BOTH: *value = a && b; return true;
    case EITHER: *value = a || b; return true;
    case MINIMUM: *value = WG_MIN(a, b); return true;
    case MAXIMUM: *value = WG_MAX(a, b); return true;
    default: return false;
    }
}

static bool convert(uint64_t number, uint64_t bits, bool is_signed, int64_t *value) {
    if (!bits || bits > 64)
        return false;
    number <<= 64 - bits;
    *value = is_signed ? (int64_t)number >> (64 - bits) : (int64_t)(number >> (64 - bits));
    return true;
}

static bool read_parameter(const WgFormulaInputs *inputs, const int64_t operands[3], int64_t *value) {
    uint64_t size = (uint64_t)operands[2];
    const void *bytes =
        inputs && size <= sizeof *value
            ? inputs->parameter(inputs->context, (uint64_t)operands[0], (uint64_t)operands[1], size)
            : NULL;
    *value = 0;
    if (bytes)
        memcpy(value, bytes, size);
    return bytes;
}

bool wg_formula_value(const json_t *formula, const WgFormulaInputs *inputs, int64_t *value) {
    *value = json_integer_value(formula);
    if (!json_is_array(formula))
        return json_is_integer(formula);
    int64_t operands[3] = {0};
    for (size_t i = 1; i < json_array_size(formula); i++)
        if (i > WG_COUNT(operands) || !wg_formula_value(json_array_get(formula, i), inputs, &operands[i - 1]))
            return false;
    Operator operation = operator_of(formula);
    switch (operation) {
    case CHOICE: *value = operands[operands[0] ? 1 : 2]; return true;
    case CONVERT: return convert((uint64_t)operands[0], (uint64_t)operands[1], operands[2], value);
    case PARAMETER: return read_parameter(inputs, operands, value);
    case BUILTIN:
        if (!inputs || (uint64_t)operands[0] >= WG_BUILTIN_COUNT)
            return false;
        *value = inputs->builtins[operands[0]];
        return true;
    case VARIABLE: *value = inputs ? inputs->variable : 0; return inputs;
    default: return apply(operation, operands[0], operands[1], value);
    }
}

bool wg_formula_is_uniform(const json_t *formula) {
    if (operator_of(formula) == BUILTIN)
        return json_integer_value(json_array_get(formula, 1)) >= WG_BLOCK_DIM;
    for (size_t i = 1; i < json_array_size(formula); i++)
        if (!wg_formula_is_uniform(json_array_get(formula, i)))
            return false;
    return formula;
}

size_t wg_formula_size(const json_t *formula) {
    size_t size = 1;
    for (size_t i = 1; i < json_array_size(formula); i++)
        size += wg_formula_size(json_array_get(formula, i));
    return size;
}
