#include "host/launch/arguments.h"

#include "base/bits.h"
#include "isa/tensor/map.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 16, TENSOR_MAP_ALIGNMENT = 64 };

typedef struct Binder {
    WgArguments *arguments;
    uint32_t argument;
    WgError *error;
} Binder;

// The bytes of one argument or field.
typedef struct Value {
    WgText bytes;
    size_t alignment;
} Value;

static void set_bytes(Value *value, const void *bytes, size_t size, size_t alignment) {
    wg_text_append(&value->bytes, bytes, size);
    value->alignment = alignment;
}

static bool make_buffer(Binder *binder, char *description, WgNpyArray *buffer) {
    return wg_buffer_make(&binder->arguments->maker, description, buffer, binder->error) &&
           (WG_PUSH(&binder->arguments->buffers, (WgBoundBuffer){binder->argument, *buffer}) ||
            wg_out_of_memory(binder->error));
}

// `i32:7` has its own type; `7` takes `*type`.
static bool parse_number(char *text, WgType *type, Value *value, WgError *error) {
    char *colon = strchr(text, ':');
    if (colon) {
        *colon = '\0';
        *type = wg_element_named(text);
        if (!*type)
            return WG_FAIL(error, "`%s` is not a type; the types are " WG_ELEMENT_NAMES, text);
    }
    if (!*type)
        return WG_FAIL(error, "a number in a struct needs its type, as in i32:%s", text);
    uint64_t bits;
    if (!wg_element_parse(*type, colon ? colon + 1 : text, &bits, error))
        return false;
    set_bytes(value, &bits, wg_element_bytes(*type), wg_element_bytes(*type));
    return true;
}

static WgTensorElement tensor_element(WgType type) {
    static const WgTensorElement elements[WG_TYPE_COUNT] = {
        [WG_U16] = WG_TENSOR_U16, [WG_S16] = WG_TENSOR_U16,   [WG_U32] = WG_TENSOR_U32,
        [WG_S32] = WG_TENSOR_S32, [WG_U64] = WG_TENSOR_U64,   [WG_S64] = WG_TENSOR_S64,
        [WG_F16] = WG_TENSOR_F16, [WG_BF16] = WG_TENSOR_BF16, [WG_F32] = WG_TENSOR_F32,
        [WG_F64] = WG_TENSOR_F64};
    return wg_type_bits(type) == 8 ? WG_TENSOR_U8 : elements[type];
}

static bool parse_swizzle(const char *text, uint32_t *swizzle, WgError *error) {
    static const char *const names[] = {"swizzle=0", "swizzle=32", "swizzle=64", "swizzle=128"};
    for (*swizzle = 0; *swizzle < WG_COUNT(names); ++*swizzle)
        if (!text || !strcmp(text, names[*swizzle]))
            return true;
    return WG_FAIL(error, "expected swizzle=32, swizzle=64 or swizzle=128, found `%s`", text);
}

// tensormap(f16[256,512], box=[64,32], swizzle=64). The driver counts dimensions from the other end.
static bool parse_tensor_map(Binder *binder, char *list, Value *value) {
    char *description = wg_next_item(&list), *box_item = wg_next_item(&list), *swizzle = wg_next_item(&list);
    char *extents = box_item ? wg_between(box_item, "box=[", ']') : NULL;
    if (!extents || !wg_describes_buffer(description) || wg_next_item(&list))
        return WG_FAIL(binder->error, "a tensor map is tensormap(BUFFER, box=[EXTENT,...][, swizzle=BYTES])");
    WgNpyArray tensor;
    if (!make_buffer(binder, description, &tensor))
        return false;
    uint64_t sizes[WG_MAX_ARRAY_RANK], strides[WG_MAX_ARRAY_RANK], stride = wg_element_bytes(tensor.type),
                                                                   extent;
    uint32_t box[WG_MAX_ARRAY_RANK], steps[WG_MAX_ARRAY_RANK];
    for (unsigned axis = 0; axis < tensor.rank; axis++) {
        const char *item = wg_next_item(&extents);
        if (!item || (axis + 1 == tensor.rank && *extents))
            return WG_FAIL(binder->error, "the box needs %u extents, as the buffer has", tensor.rank);
        if (!wg_element_parse(WG_U32, item, &extent, binder->error))
            return false;
        box[tensor.rank - 1 - axis] = (uint32_t)extent;
        sizes[axis] = tensor.shape[tensor.rank - 1 - axis];
        strides[axis] = stride *= sizes[axis];
        steps[axis] = 1;
    }
    WgTiledRequest request = {.element = tensor_element(tensor.type),
                              .rank = tensor.rank,
                              .address = (uintptr_t)tensor.bytes,
                              .sizes = sizes,
                              .strides = strides,
                              .box = box,
                              .steps = steps};
    _Alignas(TENSOR_MAP_ALIGNMENT) uint8_t map[WG_TENSOR_MAP_BYTES];
    if (!parse_swizzle(swizzle, &request.swizzle, binder->error) ||
        !wg_tensor_map_encode_tiled(map, &request, binder->error))
        return false;
    set_bytes(value, map, sizeof map, TENSOR_MAP_ALIGNMENT);
    return true;
}

static void pad(Value *value, size_t alignment) {
    while (value->bytes.count % alignment && !value->bytes.failed)
        wg_text_append(&value->bytes, "", 1);
}

static bool parse_field(Binder *binder, char *text, unsigned depth, Value *value);

// Fields lie as C lays them out.
static bool parse_struct(Binder *binder, char *list, unsigned depth, Value *value) {
    if (depth == MAX_NESTING)
        return WG_FAIL(binder->error, "structs nest deeper than the limit of %d", MAX_NESTING);
    value->alignment = 1;
    for (char *item; (item = wg_next_item(&list));) {
        Value field = {0};
        bool ok = parse_field(binder, item, depth + 1, &field);
        if (ok) {
            pad(value, field.alignment);
            set_bytes(value, wg_text_string(&field.bytes), field.bytes.count,
                      WG_MAX(value->alignment, field.alignment));
            value->bytes.failed |= field.bytes.failed;
        }
        wg_text_free(&field.bytes);
        if (!ok)
            return false;
    }
    pad(value, value->alignment);
    return true;
}

static bool parse_field(Binder *binder, char *text, unsigned depth, Value *value) {
    char *inside;
    if ((inside = wg_between(text, "{", '}')))
        return parse_struct(binder, inside, depth, value);
    if ((inside = wg_between(text, "tensormap(", ')')))
        return parse_tensor_map(binder, inside, value);
    if (!wg_describes_buffer(text))
        return parse_number(text, &(WgType){WG_NO_TYPE}, value, binder->error);
    WgNpyArray buffer;
    if (!make_buffer(binder, text, &buffer))
        return false;
    set_bytes(value, (const void *)&buffer.bytes, sizeof buffer.bytes, sizeof buffer.bytes);
    return true;
}

static bool is_untyped(WgType type) {
    return !type || type == WG_B8 || type == WG_B16 || type == WG_B32 || type == WG_B64;
}

// Integers of one width stand in for each other.
static bool agree(WgType given, WgType wanted) {
    return is_untyped(wanted) || given == wanted ||
           (!wg_type_is_float(given) && !wg_type_is_float(wanted) &&
            wg_type_bits(given) == wg_type_bits(wanted));
}

static bool bind_buffer(Binder *binder, const WgParameter *parameter, char *text, Value *value) {
    if (parameter->kind == WG_PARAMETER_NUMBER)
        return WG_FAIL(binder->error, "the kernel takes a number here, not a buffer");
    if (!parse_field(binder, text, 0, value))
        return false;
    // Bytes may hold anything.
    WgType given = binder->arguments->buffers.items[binder->arguments->buffers.count - 1].array.type;
    return parameter->kind != WG_PARAMETER_POINTER || given == WG_U8 || agree(given, parameter->type) ||
           WG_FAIL(binder->error, "the kernel takes a buffer of %s here, not of %s",
                   wg_element_name(parameter->type), wg_element_name(given));
}

static bool bind_number(const WgParameter *parameter, char *text, Value *value, WgError *error) {
    if (parameter->kind == WG_PARAMETER_POINTER) {
        set_bytes(value, &(uint64_t){0}, sizeof(uint64_t), sizeof(uint64_t));
        return !strcmp(text, "0") ||
               WG_FAIL(error, "the kernel takes a buffer here, or 0 for a null pointer");
    }
    WgType type = parameter->type;
    return parse_number(text, &type, value, error) &&
           (agree(type, parameter->type) || WG_FAIL(error, "the kernel takes %s here, not %s",
                                                    wg_element_name(parameter->type), wg_element_name(type)));
}

static bool parse_argument(Binder *binder, const WgParameter *parameter, char *text, Value *value) {
    if (parameter->kind == WG_PARAMETER_STRUCT) {
        if (!parse_field(binder, text, 0, value))
            return false;
        pad(value, parameter->variable->alignment);
        return true;
    }
    if (wg_describes_buffer(text))
        return bind_buffer(binder, parameter, text, value);
    if (strpbrk(text, "{("))
        return WG_FAIL(binder->error, "the kernel takes no struct or tensor map here");
    return bind_number(parameter, text, value, binder->error);
}

static bool bind(Binder *binder, const WgParameter *parameter, const char *description) {
    const WgVariable *variable = parameter->variable;
    char *text = wg_arena_strdup(&binder->arguments->arena, description);
    Value value = {0};
    bool ok = text ? parse_argument(binder, parameter, text, &value) : wg_out_of_memory(binder->error);
    if (ok && value.bytes.failed)
        ok = wg_out_of_memory(binder->error);
    if (ok && value.bytes.count != variable->size)
        ok = WG_FAIL(binder->error, "it has %zu bytes, and the kernel takes %" PRIu64 " here",
                     value.bytes.count, variable->size);
    if (ok)
        memcpy(binder->arguments->bytes + variable->offset, wg_text_string(&value.bytes), variable->size);
    wg_text_free(&value.bytes);
    return ok;
}

bool wg_arguments_bind(WgArguments *arguments, const WgSignature *signature, const char *const *descriptions,
                       size_t count, WgError *error) {
    if (count != signature->count)
        return WG_FAIL(error, "the kernel takes %u argument%s, and --arg gives %zu", signature->count,
                       signature->count == 1 ? "" : "s", count);
    const WgVariable *last = count ? signature->parameters[count - 1].variable : NULL;
    arguments->bytes = wg_arena_alloc(&arguments->arena, last ? last->offset + last->size : 0, 1);
    if (!arguments->bytes)
        return wg_out_of_memory(error);
    for (uint32_t i = 0; i < count; i++) {
        WgError cause;
        if (!bind(&(Binder){arguments, i + 1, &cause}, &signature->parameters[i], descriptions[i]))
            return WG_FAIL(error, "argument %u, `%.200s`: %.700s", i + 1, descriptions[i], cause.message);
    }
    return true;
}

const WgNpyArray *wg_arguments_buffer(const WgArguments *arguments, uint32_t argument, WgError *error) {
    const WgNpyArray *found = NULL;
    unsigned count = 0;
    for (size_t i = 0; i < arguments->buffers.count; i++) {
        if (arguments->buffers.items[i].argument == argument) {
            found = &arguments->buffers.items[i].array;
            count++;
        }
    }
    if (count != 1)
        wg_error_set(error, "argument %u %s", argument, count ? "holds several buffers" : "is not a buffer");
    return count == 1 ? found : NULL;
}

void wg_arguments_free(WgArguments *arguments) {
    free(arguments->buffers.items);
    wg_arena_free(&arguments->arena);
}
