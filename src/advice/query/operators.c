// C's integer and pointer arithmetic, for all lanes. What C leaves undefined is an error that names a thread.
#include "advice/query/interpreter.h"
#include "base/bits.h"

#include <inttypes.h>
#include <string.h>

static int64_t wrap(const WgCType *type, uint64_t number) {
    unsigned bits = 8 * type->bytes;
    return type->is_unsigned ? (int64_t)(number & wg_low_bits(bits)) : wg_sign_extend(number, bits);
}

const WgCType *wg_c_common_type(const WgCType *a, const WgCType *b) {
    uint32_t bytes = WG_MAX(WG_MAX(a->bytes, b->bytes), 4);
    return wg_c_integer(bytes,
                        (a->is_unsigned && a->bytes == bytes) || (b->is_unsigned && b->bytes == bytes));
}

uint32_t wg_c_true_lanes(const WgCValue *value) {
    uint32_t lanes = 0;
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        lanes |= (uint32_t)(value->lanes[lane] != 0) << lane;
    return lanes;
}

bool wg_c_require_integer(WgInterpreter *in, const WgQueryToken *at, const WgCValue *value) {
    if (value->is_place && value->type->kind != WG_C_ARRAY)
        return WG_QUERY_FAIL(in->error, at,
                             "what `%.40s` holds is not known here: give one access, and nothing around it",
                             value->array->name);
    return value->type->kind == WG_C_INTEGER ||
           WG_QUERY_FAIL(in->error, at, "an integer is needed here, not an address");
}

static bool point_to(WgInterpreter *in, WgCValue *value, const WgCType *element) {
    WgCType pointer = {.kind = WG_C_POINTER, .bytes = 8, .alignment = 8, .element = element};
    value->type = wg_c_keep(in, &pointer, sizeof pointer);
    value->is_place = false;
    return value->type;
}

bool wg_c_decay(WgInterpreter *in, WgCValue *value) {
    return value->type->kind != WG_C_ARRAY || point_to(in, value, value->type->element);
}

bool wg_c_address_of(WgInterpreter *in, const WgQueryToken *at, WgCValue *value) {
    if (!value->is_place)
        return WG_QUERY_FAIL(in->error, at, "only an array or a part of one has an address");
    return point_to(in, value, value->type);
}

static bool is_pointer(const WgCValue *value) {
    return value->type->kind == WG_C_POINTER && !value->is_place;
}

bool wg_c_convert(WgInterpreter *in, const WgQueryToken *at, WgCValue *value, const WgCType *type) {
    if (!wg_c_decay(in, value))
        return false;
    if (type->kind == WG_C_POINTER && !is_pointer(value))
        return WG_QUERY_FAIL(in->error, at, "only an address in an array can become a pointer");
    if (type->kind != WG_C_POINTER && type->kind != WG_C_INTEGER)
        return WG_QUERY_FAIL(in->error, at, "only integers and pointers can be computed here");
    if (type->kind == WG_C_INTEGER && !wg_c_require_integer(in, at, value))
        return false;
    bool is_bool = type == wg_c_builtin("bool");
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        value->lanes[lane] = is_bool ? value->lanes[lane] != 0 : wrap(type, value->lanes[lane]);
    value->type = type;
    return true;
}

// An unsigned index that wrapped below zero is reported as the negative number that was meant.
static int64_t signed_index(const WgCValue *index, unsigned lane) {
    return wg_sign_extend(index->lanes[lane], index->type->bytes == 4 ? 32 : 64);
}

static bool advance(WgInterpreter *in, const WgQueryToken *at, WgCValue *pointer, const WgCValue *index,
                    int direction) {
    WG_EACH_BIT (lane, in->active) {
        int64_t elements = signed_index(index, lane);
        if (elements < -WG_QUERY_MAX_BYTES || elements > WG_QUERY_MAX_BYTES)
            return WG_QUERY_FAIL(in->error, at,
                                 "thread %u: index %" PRId64 " is far outside any GPU's shared memory",
                                 in->first_thread + lane, elements);
        pointer->lanes[lane] += direction * elements * pointer->type->element->bytes;
    }
    pointer->varies |= index->varies;
    return true;
}

static bool check_bounds(WgInterpreter *in, const WgQueryToken *at, const WgCValue *array,
                         const WgCValue *index) {
    WG_EACH_BIT (lane, in->active) {
        int64_t number = signed_index(index, lane);
        uint32_t thread = in->first_thread + lane, length = array->type->length;
        if (number < 0)
            return WG_QUERY_FAIL(in->error, at, "thread %u: index %" PRId64 " is negative", thread, number);
        if (length && number >= length)
            return WG_QUERY_FAIL(in->error, at,
                                 "thread %u: index %" PRId64
                                 " is past the end of `%.40s`; the last valid one here is %u",
                                 thread, number, array->array->name, length - 1);
    }
    return true;
}

bool wg_c_subscript(WgInterpreter *in, const WgQueryToken *at, WgCValue *value, const WgCValue *index) {
    if (!wg_c_require_integer(in, at, index))
        return false;
    if (value->type->kind == WG_C_ARRAY && !(check_bounds(in, at, value, index) && wg_c_decay(in, value)))
        return false;
    if (!is_pointer(value) && value->is_place)
        return WG_QUERY_FAIL(
            in->error, at,
            "`%.40s` has no more dimensions; declare its shape first, as in `float t[32][32];`",
            value->array->name);
    if (!is_pointer(value))
        return WG_QUERY_FAIL(in->error, at, "only an array or a pointer has elements");
    if (!advance(in, at, value, index, 1))
        return false;
    value->type = value->type->element;
    value->is_place = true;
    return true;
}

// ---- Integers ----

static bool is_comparison(const char *symbol) {
    return strchr("<>=!", symbol[0]) && (symbol[1] == '=' || !symbol[1]);
}

static bool compare(const char *symbol, bool is_unsigned, int64_t a, int64_t b) {
    bool less = is_unsigned ? (uint64_t)a < (uint64_t)b : a < b;
    switch (symbol[0]) {
    case '=': return a == b;
    case '!': return a != b;
    case '<': return a == b ? symbol[1] == '=' : less;
    default: return a == b ? symbol[1] == '=' : !less;
    }
}

// Gives what is wrong, or NULL. The result is exact, and not yet wrapped to the type.
static const char *compute(char symbol, const WgCType *type, int64_t left, int64_t right, __int128 *result) {
    __int128 a = type->is_unsigned ? (__int128)(uint64_t)left : left;
    __int128 b = type->is_unsigned ? (__int128)(uint64_t)right : right;
    if ((symbol == '/' || symbol == '%') && b == 0)
        return "division by zero";
    if ((symbol == '<' || symbol == '>') && (b < 0 || b >= 8 * type->bytes))
        return "the shift count is negative, or as large as the type";
    switch (symbol) {
    case '+': *result = a + b; break;
    case '-': *result = a - b; break;
    case '*': *result = type->is_unsigned ? (__int128)((uint64_t)a * (uint64_t)b) : a * b; break;
    case '/': *result = a / b; break;
    case '%': *result = a % b; break;
    case '&': *result = a & b; break;
    case '|': *result = a | b; break;
    case '^': *result = a ^ b; break;
    case '<': *result = wrap(type, (uint64_t)a << b); break;
    default: *result = a >> b; break;
    }
    return type->is_unsigned || *result == wrap(type, (uint64_t)*result)
               ? NULL
               : "the result overflows its signed type";
}

static bool integer_binary(WgInterpreter *in, const WgQueryToken *at, const char *symbol, WgCValue *left,
                           WgCValue *right) {
    if (!wg_c_require_integer(in, at, left) || !wg_c_require_integer(in, at, right))
        return false;
    bool is_shift = symbol[0] == symbol[1] && !is_comparison(symbol);
    const WgCType *type = wg_c_common_type(left->type, is_shift ? left->type : right->type);
    WG_EACH_BIT (lane, in->active) {
        int64_t a = wrap(type, left->lanes[lane]),
                b = is_shift ? right->lanes[lane] : wrap(type, right->lanes[lane]);
        __int128 result = 0;
        const char *fault = NULL;
        if (is_comparison(symbol))
            result = compare(symbol, type->is_unsigned, a, b);
        else
            fault = compute(symbol[0], type, a, b, &result);
        if (fault)
            return WG_QUERY_FAIL(in->error, at, "thread %u: %s", in->first_thread + lane, fault);
        left->lanes[lane] = wrap(type, (uint64_t)result);
    }
    left->type = is_comparison(symbol) ? wg_c_integer(4, false) : type;
    left->varies |= right->varies;
    return true;
}

bool wg_c_binary(WgInterpreter *in, const WgQueryToken *at, const char *symbol, WgCValue *left,
                 WgCValue *right) {
    if (!wg_c_decay(in, left) || !wg_c_decay(in, right))
        return false;
    if (symbol[0] == '+' && is_pointer(right)) {
        WgCValue index = *left;
        *left = *right;
        *right = index;
    }
    if (strchr("+-", symbol[0]) && is_pointer(left))
        return wg_c_require_integer(in, at, right) && advance(in, at, left, right, symbol[0] == '+' ? 1 : -1);
    return integer_binary(in, at, symbol, left, right);
}
