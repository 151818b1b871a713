// C's expression grammar, by precedence climbing.
#include "advice/query/interpreter.h"
#include "base/bits.h"

#include <string.h>

static bool unary(WgInterpreter *in, WgCValue *value);

static bool integer_expression(WgInterpreter *in, WgCValue *value) {
    const WgQueryToken *start = in->token;
    return wg_c_expression(in, value) && wg_c_require_integer(in, start, value);
}

// ---- Functions ----

static int64_t reverse_bits(int64_t a, int64_t b) {
    (void)b;
    uint32_t reversed = 0;
    WG_EACH_BIT (bit, (uint32_t)a)
        reversed |= 1u << (31 - bit);
    return reversed;
}

static int64_t count_bits(int64_t a, int64_t b) {
    (void)b;
    return __builtin_popcount((uint32_t)a);
}

static int64_t lesser(int64_t a, int64_t b) {
    return WG_MIN(a, b);
}

static int64_t greater(int64_t a, int64_t b) {
    return WG_MAX(a, b);
}

static int64_t magnitude(int64_t a, int64_t b) {
    (void)b;
    return a < 0 ? (int64_t) - (uint64_t)a : a;
}

typedef struct Function {
    const char *name;
    bool takes_two;
    const char *result_type; // NULL for that of the arguments
    int64_t (*apply)(int64_t a, int64_t b);
} Function;

static const Function functions[] = {
    {"min", true, NULL, lesser},          {"max", true, NULL, greater},
    {"abs", false, NULL, magnitude},      {"__brev", false, "unsigned", reverse_bits},
    {"__popc", false, "int", count_bits},
};

static bool call(WgInterpreter *in, const Function *function, WgCValue *value) {
    const WgQueryToken *name = in->token++;
    if (!wg_c_expect(in, "(") || !integer_expression(in, value))
        return false;
    WgCValue second = *value;
    if (function->takes_two && !(wg_c_expect(in, ",") && integer_expression(in, &second)))
        return false;
    const WgCType *type = wg_c_common_type(value->type, second.type);
    if (!wg_c_expect(in, ")") || !wg_c_convert(in, name, value, type) ||
        !wg_c_convert(in, name, &second, type))
        return false;
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        value->lanes[lane] = function->apply(value->lanes[lane], second.lanes[lane]);
    value->varies |= second.varies;
    return wg_c_convert(in, name, value, function->result_type ? wg_c_builtin(function->result_type) : type);
}

// ---- Names ----

static bool thread_coordinate(WgInterpreter *in, WgCValue *value) {
    bool is_size = wg_c_sees(in, "blockDim");
    in->token++;
    if (!wg_c_expect(in, "."))
        return false;
    if (!wg_c_sees(in, "x") && !wg_c_sees(in, "y") && !wg_c_sees(in, "z"))
        return wg_c_unexpected(in, "`x`, `y` or `z`");
    const uint32_t *block = in->query->block;
    unsigned axis = in->token++->text[0] - 'x';
    uint32_t below = axis == 0 ? 1 : axis == 1 ? block[0] : block[0] * block[1];
    *value = (WgCValue){.type = wg_c_integer(4, true), .varies = !is_size};
    for (unsigned lane = 0; lane < WG_WARP_LANES; lane++)
        value->lanes[lane] = is_size ? block[axis] : (in->first_thread + lane) / below % block[axis];
    return true;
}

static bool unknown_name(WgInterpreter *in) {
    const WgQueryToken *token = in->token;
    WgNearest nearest = {.wrong = token->text, .length = token->length};
    if (token[1].kind == WG_QUERY_NAME) {
        wg_c_offer_builtins(&nearest);
        return WG_QUERY_FAIL(in->error, token, "unknown type `%.40s`; did you mean `%s`?", token->text,
                             nearest.best);
    }
    for (const WgCName *name = in->names; name; name = name->next)
        wg_nearest_offer(&nearest, name->name);
    wg_nearest_offer(&nearest, "threadIdx");
    wg_nearest_offer(&nearest, "blockDim");
    for (size_t i = 0; strcmp(token[1].text, "(") == 0 && i < WG_COUNT(functions); i++)
        wg_nearest_offer(&nearest, functions[i].name);
    if (nearest.distance * 3 <= token->length)
        return WG_QUERY_FAIL(in->error, token, "unknown name `%.40s`; did you mean `%s`?", token->text,
                             nearest.best);
    return WG_QUERY_FAIL(in->error, token,
                         "unknown name `%.40s`; the nearest is `%s`, or give it a value with --let %.40s=N",
                         token->text, nearest.best, token->text);
}

static bool named_value(WgInterpreter *in, WgCValue *value) {
    const WgCName *name = wg_c_look_up(in, in->token->text);
    if (name && !name->type) {
        *value = name->value;
        in->token++;
        return true;
    }
    if (wg_c_starts_type(in))
        return wg_c_unexpected(in, "a value");
    if (wg_c_sees(in, "threadIdx") || wg_c_sees(in, "blockDim"))
        return thread_coordinate(in, value);
    for (size_t i = 0; i < WG_COUNT(functions); i++)
        if (wg_c_sees(in, functions[i].name))
            return call(in, &functions[i], value);
    if (!in->last_array && strcmp(in->token[1].text, "[") == 0)
        return wg_c_implicit_array(in, in->token++->text, value);
    return unknown_name(in);
}

// ---- Operands ----

static bool template_cast(WgInterpreter *in, WgCValue *value) {
    const WgQueryToken *at = in->token++;
    const WgCType *type;
    return wg_c_expect(in, "<") && wg_c_type_name(in, &type) && wg_c_expect(in, ">") &&
           wg_c_expect(in, "(") && wg_c_expression(in, value) && wg_c_expect(in, ")") &&
           wg_c_convert(in, at, value, type);
}

static bool size_of(WgInterpreter *in, WgCValue *value) {
    const WgCType *type = NULL;
    if (!wg_c_expect(in, "(") ||
        !(wg_c_starts_type(in) ? wg_c_type_name(in, &type) : wg_c_expression(in, value)))
        return false;
    *value = wg_c_constant(wg_c_integer(8, true), (type ? type : value->type)->bytes);
    return wg_c_expect(in, ")");
}

static bool primary(WgInterpreter *in, WgCValue *value) {
    const WgQueryToken *token = in->token;
    if (token->kind == WG_QUERY_NUMBER) {
        *value =
            wg_c_constant(wg_c_integer(token->is_long ? 8 : 4, token->is_unsigned), (int64_t)token->number);
        in->token++;
        return true;
    }
    if (wg_c_accept(in, "("))
        return wg_c_expression(in, value) && wg_c_expect(in, ")");
    if (wg_c_accept(in, "sizeof"))
        return size_of(in, value);
    if (wg_c_sees(in, "reinterpret_cast") || wg_c_sees(in, "static_cast"))
        return template_cast(in, value);
    if (token->kind == WG_QUERY_NAME)
        return named_value(in, value);
    wg_c_unexpected(in, "a value");
    return false;
}

static bool dereference(WgInterpreter *in, const WgQueryToken *at, WgCValue *value) {
    WgCValue zero = wg_c_constant(wg_c_integer(4, false), 0);
    return wg_c_subscript(in, at, value, &zero);
}

static bool member(WgInterpreter *in, WgCValue *value) {
    const WgQueryToken *name = in->token;
    if (name->kind != WG_QUERY_NAME)
        return wg_c_unexpected(in, "a member's name");
    WgNearest nearest = {.wrong = name->text, .length = name->length};
    WgCMember found;
    if (!wg_c_member(value->type, name->text, &found, &nearest))
        return nearest.best ? WG_QUERY_FAIL(in->error, name, "no member `%.40s`; did you mean `%s`?",
                                            name->text, nearest.best)
                            : WG_QUERY_FAIL(in->error, name, "only a struct or a vector has members");
    WG_EACH_BIT (lane, in->active)
        value->lanes[lane] += found.offset;
    value->type = found.type;
    in->token++;
    return true;
}

static bool postfix(WgInterpreter *in, WgCValue *value) {
    bool done = primary(in, value);
    while (done) {
        const WgQueryToken *at = in->token;
        WgCValue index;
        if (wg_c_accept(in, "["))
            done = wg_c_expression(in, &index) && wg_c_expect(in, "]") &&
                   wg_c_subscript(in, at + 1, value, &index);
        else if (wg_c_accept(in, "."))
            done = member(in, value);
        else if (wg_c_accept(in, "->"))
            done = dereference(in, at, value) && member(in, value);
        else
            break;
    }
    return done;
}

// Each arithmetic prefix is a binary operation with a constant on its left.
static bool apply_prefix(WgInterpreter *in, const WgQueryToken *at, WgCValue *value) {
    char prefix = at->text[0];
    if (prefix == '*')
        return dereference(in, at, value);
    if (prefix == '&')
        return wg_c_address_of(in, at, value);
    WgCValue operand = *value;
    *value = wg_c_constant(wg_c_integer(4, false), prefix == '~' ? -1 : 0);
    return wg_c_binary(in, at, prefix == '~' ? "^" : prefix == '!' ? "==" : at->text, value, &operand);
}

static bool prefixed(WgInterpreter *in, WgCValue *value) {
    const WgQueryToken *at = in->token;
    if (at->length == 1 && strchr("+-~!*&", at->text[0])) {
        in->token++;
        return unary(in, value) && apply_prefix(in, at, value);
    }
    if (wg_c_accept(in, "(") && wg_c_starts_type(in)) {
        const WgCType *type;
        return wg_c_type_name(in, &type) && wg_c_expect(in, ")") && unary(in, value) &&
               wg_c_convert(in, at, value, type);
    }
    in->token = at;
    return postfix(in, value);
}

static bool unary(WgInterpreter *in, WgCValue *value) {
    bool done = wg_c_descend(in) && prefixed(in, value);
    in->depth--;
    return done;
}

// ---- Operators ----

// 0 for what is no binary operator.
static unsigned precedence_of(const WgQueryToken *token) {
    static const char *const levels[][4] = {
        {"||"},       {"&&"},     {"|"},          {"^"}, {"&"}, {"==", "!="}, {"<", ">", "<=", ">="},
        {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}};
    for (unsigned level = 0; token->kind == WG_QUERY_SYMBOL && level < WG_COUNT(levels); level++)
        for (size_t i = 0; i < WG_COUNT(levels[level]) && levels[level][i]; i++)
            if (strcmp(levels[level][i], token->text) == 0)
                return level + 1;
    return 0;
}

static bool binary(WgInterpreter *in, unsigned least_precedence, WgCValue *value);

static bool logical(WgInterpreter *in, const WgQueryToken *at, WgCValue *value) {
    bool is_and = at->text[0] == '&';
    uint32_t active = in->active, left_true = wg_c_true_lanes(value);
    WgCValue right;
    in->active &= is_and ? left_true : ~left_true;
    if (!wg_c_require_integer(in, at, value) || !binary(in, precedence_of(at) + 1, &right) ||
        !wg_c_require_integer(in, at, &right))
        return false;
    in->active = active;
    uint32_t result = is_and ? left_true & wg_c_true_lanes(&right) : left_true | wg_c_true_lanes(&right);
    *value = (WgCValue){.type = wg_c_integer(4, false), .varies = value->varies || right.varies};
    WG_EACH_BIT (lane, result)
        value->lanes[lane] = 1;
    return true;
}

static bool binary(WgInterpreter *in, unsigned least_precedence, WgCValue *value) {
    bool done = unary(in, value);
    while (done && precedence_of(in->token) >= least_precedence) {
        bool is_logical = wg_c_sees(in, "&&") || wg_c_sees(in, "||");
        const WgQueryToken *at = in->token++;
        WgCValue right;
        done = is_logical ? logical(in, at, value)
                          : binary(in, precedence_of(at) + 1, &right) &&
                                wg_c_binary(in, at, at->text, value, &right);
    }
    return done;
}

static bool conditional(WgInterpreter *in, const WgQueryToken *at, WgCValue *value) {
    uint32_t active = in->active, chosen = wg_c_true_lanes(value);
    bool varies = value->varies;
    WgCValue otherwise;
    in->active = active & chosen;
    if (!wg_c_require_integer(in, at, value) || !integer_expression(in, value) || !wg_c_expect(in, ":"))
        return false;
    in->active = active & ~chosen;
    if (!integer_expression(in, &otherwise))
        return false;
    in->active = active;
    WG_EACH_BIT (lane, ~chosen)
        value->lanes[lane] = otherwise.lanes[lane];
    value->varies |= varies || otherwise.varies;
    return wg_c_convert(in, at, value, wg_c_common_type(value->type, otherwise.type));
}

bool wg_c_expression(WgInterpreter *in, WgCValue *value) {
    if (!binary(in, 1, value))
        return false;
    const WgQueryToken *at = in->token;
    if (!wg_c_accept(in, "?"))
        return true;
    bool done = wg_c_descend(in) && conditional(in, at, value);
    in->depth--;
    return done;
}
