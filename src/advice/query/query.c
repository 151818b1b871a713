// Runs the interpreter for each warp of the block, and turns the places that it gives into requests.
//
//     query := declaration* [if (condition)] expression [;]
#include "advice/query/query.h"

#include "advice/query/interpreter.h"
#include "banks/phases.h"
#include "base/bits.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_PARTS = 64 }; // requests for one value

const WgQueryOp *wg_query_op_at(size_t index) {
    static const WgQueryOp ops[] = {
        {"load", WG_BANK_LOAD, 32, 10},           {"store", WG_BANK_STORE, 32, 10},
        {"atomic", WG_BANK_ATOMIC, 32, 12},       {"compare-swap", WG_BANK_COMPARE_SWAP, 32, 12},
        {"increment", WG_BANK_INCREMENT, 32, 12}, {"async-copy", WG_BANK_ASYNC_COPY, 32, 80},
        {"ldmatrix", WG_BANK_MATRIX, 32, 75},     {"ldmatrix.x1", WG_BANK_MATRIX, 8, 75},
        {"ldmatrix.x2", WG_BANK_MATRIX, 16, 75},  {"ldmatrix.x4", WG_BANK_MATRIX, 32, 75},
        {"stmatrix", WG_BANK_MATRIX, 32, 90},     {"stmatrix.x1", WG_BANK_MATRIX, 8, 90},
        {"stmatrix.x2", WG_BANK_MATRIX, 16, 90},  {"stmatrix.x4", WG_BANK_MATRIX, 32, 90},
    };
    return index < WG_COUNT(ops) ? &ops[index] : NULL;
}

static bool expect_end(WgInterpreter *in) {
    if (wg_c_sees(in, "=") || wg_c_sees(in, "+=") || wg_c_sees(in, "-=") || wg_c_sees(in, "*="))
        return WG_QUERY_FAIL(in->error, in->token, "give only the access; --op store makes it a store");
    wg_c_accept(in, ";");
    return in->token->kind == WG_QUERY_END || wg_c_unexpected(in, "the end");
}

// ---- One warp ----

static bool define_names(WgInterpreter *in) {
    const WgCType *type = wg_c_integer(4, false);
    WgCName thread = {.name = "tid", .value = {.type = type, .varies = true}}, lane = thread, warp = thread;
    lane.name = "lane";
    warp.name = "warp";
    for (uint32_t i = 0; i < WG_WARP_LANES; i++) {
        thread.value.lanes[i] = in->first_thread + i;
        lane.value.lanes[i] = i;
        warp.value.lanes[i] = in->first_thread / WG_WARP_LANES;
    }
    bool done = wg_c_define(in, (WgCName){.name = "warpSize", .value = wg_c_constant(type, WG_WARP_LANES)}) &&
                wg_c_define(in, warp) && wg_c_define(in, lane) && wg_c_define(in, thread);
    for (size_t i = 0; done && i < in->query->constant_count; i++) {
        const WgQueryConstant *constant = &in->query->constants[i];
        done =
            wg_c_define(in, (WgCName){.name = constant->name, .value = wg_c_constant(type, constant->value)});
    }
    return done;
}

static bool condition(WgInterpreter *in) {
    const WgQueryToken *at = in->token;
    WgCValue value;
    if (!wg_c_expect(in, "(") || !wg_c_expression(in, &value) || !wg_c_require_integer(in, at, &value))
        return false;
    in->active &= wg_c_true_lanes(&value);
    return wg_c_expect(in, ")");
}

// A bare index counts elements of the last array declared, or of one that needs no declaration.
static bool index_to_place(WgInterpreter *in, const WgQueryToken *at, WgCValue *value) {
    WgCValue index = *value;
    if (in->last_array)
        *value = (WgCValue){.type = in->last_array->type, .array = in->last_array, .is_place = true};
    else if (!wg_c_implicit_array(in, "shared", value))
        return false;
    return wg_c_subscript(in, at, value, &index);
}

static bool expression_place(WgInterpreter *in, WgCValue *place, const WgQueryToken **at) {
    if (!define_names(in))
        return false;
    while (wg_c_starts_type(in))
        if (!wg_c_declaration(in))
            return false;
    if (wg_c_accept(in, "if") && !condition(in))
        return false;
    in->active &= wg_lane_range(0, in->query->op->lanes);
    *at = in->token;
    if (!wg_c_expression(in, place) || !expect_end(in))
        return false;
    if (!place->is_place && place->type->kind == WG_C_POINTER) {
        place->type = place->type->element;
        place->is_place = true;
    }
    if (!place->is_place && !index_to_place(in, *at, place))
        return false;
    return place->type->kind != WG_C_ARRAY ||
           WG_QUERY_FAIL(in->error, *at, "this is a whole row of `%.40s`: it needs another subscript",
                         place->array->name);
}

static bool word_number(WgInterpreter *in, uint64_t *word) {
    *word = in->token->number;
    if (in->token->kind != WG_QUERY_NUMBER)
        return wg_c_unexpected(in, "the number of a word, from 0");
    if (*word >= WG_QUERY_MAX_BYTES / 4)
        return WG_QUERY_FAIL(in->error, in->token, "this word is far outside any GPU's shared memory");
    in->token++;
    return true;
}

// "0,96,128", or with ranges: "0-3,16".
static bool words_place(WgInterpreter *in, WgCValue *place, const WgQueryToken **at) {
    *at = in->token;
    if (!wg_c_implicit_array(in, "shared", place))
        return false;
    place->type = in->default_type;
    uint32_t lanes = 0;
    do {
        const WgQueryToken *start = in->token;
        uint64_t word, last;
        if (!word_number(in, &word))
            return false;
        last = word;
        if (wg_c_accept(in, "-") && !word_number(in, &last))
            return false;
        if (last < word)
            return WG_QUERY_FAIL(in->error, start, "a range must rise");
        if (lanes + last - word >= WG_WARP_LANES)
            return WG_QUERY_FAIL(in->error, start, "a warp has only %d lanes", WG_WARP_LANES);
        while (word <= last)
            place->lanes[lanes++] = 4 * (int64_t)word++;
    } while (wg_c_accept(in, ","));
    in->active = wg_lane_range(0, WG_MIN(lanes, in->query->op->lanes));
    return expect_end(in);
}

// ---- Requests ----

static bool describe_array(WgInterpreter *in, const WgCArray *array, WgQueryAccesses *accesses) {
    const WgCType *element = wg_c_innermost(array->type);
    WgArrayInstance *instance = &accesses->array;
    *instance = (WgArrayInstance){.bytes = array->type->bytes, .element_bytes = element->bytes};
    for (const WgCType *type = array->type; type != element; type = type->element) {
        if (instance->rank == WG_LAYOUT_MAX_RANK) // the outermost dimension matters least
            memmove(instance->dimensions, instance->dimensions + 1,
                    --instance->rank * sizeof *instance->dimensions);
        instance->dimensions[instance->rank++] = WG_MAX(type->length, 1);
    }
    accesses->is_declared = array->type->bytes != 0;
    accesses->is_struct = element->kind == WG_C_STRUCT;
    accesses->element_type = element->name;
    size_t requests =
        WG_QUERY_MAX_THREADS / WG_WARP_LANES * (accesses->value_bytes / accesses->request_bytes);
    instance->uses = wg_arena_alloc(in->arena, requests, sizeof *instance->uses);
    accesses->warps = wg_arena_alloc(in->arena, requests, sizeof *accesses->warps);
    return (instance->uses && accesses->warps) || wg_out_of_memory(&in->error->error);
}

// The compiler moves a value in pieces as wide as its alignment allows.
static bool choose_width(WgInterpreter *in, const WgQueryToken *at, const WgCValue *place,
                         WgQueryAccesses *accesses) {
    const WgCType *type = in->query->type ? in->default_type : place->type;
    bool is_matrix = in->query->op->op == WG_BANK_MATRIX;
    accesses->value_bytes = is_matrix ? 16 : type->bytes;
    accesses->request_bytes = is_matrix ? 16 : WG_MIN(type->alignment, 16);
    if (accesses->value_bytes / accesses->request_bytes > MAX_PARTS)
        return WG_QUERY_FAIL(in->error, at, "this value takes more than %d requests; name one of its members",
                             MAX_PARTS);
    return true;
}

static bool check_lane(WgInterpreter *in, const WgQueryToken *at, const WgCValue *place, unsigned lane,
                       const WgQueryAccesses *accesses) {
    int64_t offset = place->lanes[lane];
    uint32_t thread = in->first_thread + lane, size = place->array->type->bytes;
    if (offset < 0)
        return WG_QUERY_FAIL(in->error, at, "thread %u: the offset in `%.40s` is negative", thread,
                             place->array->name);
    if (size && offset + accesses->value_bytes > size)
        return WG_QUERY_FAIL(in->error, at,
                             "thread %u: %u bytes at offset %" PRId64
                             " are past the end of `%.40s`, which has %u",
                             thread, accesses->value_bytes, offset, place->array->name, size);
    if (offset + accesses->value_bytes > WG_QUERY_MAX_BYTES)
        return WG_QUERY_FAIL(in->error, at,
                             "thread %u: byte %" PRId64 " is far outside any GPU's shared memory", thread,
                             offset);
    return offset % accesses->request_bytes == 0 ||
           WG_QUERY_FAIL(in->error, at,
                         "thread %u: offset %" PRId64 " is misaligned for an access of %u bytes", thread,
                         offset, accesses->request_bytes);
}

static bool add_requests(WgInterpreter *in, const WgQueryToken *at, const WgCValue *place,
                         WgQueryAccesses *accesses) {
    WgArrayInstance *array = &accesses->array;
    WG_EACH_BIT (lane, in->active) {
        if (!check_lane(in, at, place, lane, accesses))
            return false;
        uint32_t end =
            wg_align_up(place->lanes[lane] + accesses->value_bytes, WG_WARP_LANES * array->element_bytes);
        array->bytes = accesses->is_declared ? array->bytes : WG_MAX(array->bytes, end);
    }
    for (uint32_t byte = 0; in->active && byte < accesses->value_bytes; byte += accesses->request_bytes) {
        WgWarpAccess access = {
            .op = in->query->op->op, .bytes = accesses->request_bytes, .active = in->active};
        WG_EACH_BIT (lane, in->active)
            access.address[lane] = place->lanes[lane] + byte;
        accesses->warps[array->use_count] = in->first_thread / WG_WARP_LANES;
        array->uses[array->use_count++] =
            (WgArrayUse){.access = access, .written_bytes = access.bytes, .weight = 1};
    }
    return true;
}

static bool evaluate_warp(WgInterpreter *in, WgQueryAccesses *accesses) {
    WgCValue place;
    const WgQueryToken *at = NULL;
    if (!(in->query->expression ? expression_place(in, &place, &at) : words_place(in, &place, &at)))
        return false;
    if (in->first_thread == 0 &&
        !(choose_width(in, at, &place, accesses) && describe_array(in, place.array, accesses)))
        return false;
    return add_requests(in, at, &place, accesses);
}

static bool read_default_type(WgInterpreter *in) {
    in->token = wg_query_tokenize(in->query->type ? in->query->type : "float", in->arena, in->error);
    return in->token && wg_c_type_name(in, &in->default_type) &&
           (in->token->kind == WG_QUERY_END || wg_c_unexpected(in, "the end of the type"));
}

bool wg_query_evaluate(const WgQuery *query, WgQueryAccesses *accesses, WgQueryError *error) {
    *error = (WgQueryError){0};
    *accesses =
        (WgQueryAccesses){.op = query->op, .block = {query->block[0], query->block[1], query->block[2]}};
    WgInterpreter start = {.query = query, .arena = &accesses->arena, .error = error};
    if (!read_default_type(&start))
        return false;
    start.token = wg_query_tokenize(query->expression ? query->expression : query->words, start.arena, error);
    if (!start.token)
        return false;
    uint32_t threads =
        query->expression ? query->block[0] * query->block[1] * query->block[2] : WG_WARP_LANES;
    for (uint32_t first = 0; first < threads; first += WG_WARP_LANES) {
        WgInterpreter in = start;
        in.first_thread = first;
        in.active = wg_lane_range(0, WG_MIN(threads - first, WG_WARP_LANES));
        if (!evaluate_warp(&in, accesses))
            return false;
    }
    return true;
}
