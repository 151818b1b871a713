#include "host/launch/array.h"

#include "base/bits.h"
#include "base/file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ELEMENTS (UINT64_C(1) << 48)

// A .npy file has these bytes, two of version, the length of its header, the header, and the elements. The
// header is a Python dictionary, padded so that the elements are aligned.
static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, LENGTH_AT = MAGIC_SIZE + 2, NPY_ALIGNMENT = 64, MAX_HEADER = 4096 };

// NumPy has no type for the last three, which are saved as their bits.
static const struct {
    const char *code;
    WgType type;
} codes[] = {{"i1", WG_S8},  {"i2", WG_S16}, {"i4", WG_S32},  {"i8", WG_S64},  {"u1", WG_U8},
             {"u2", WG_U16}, {"u4", WG_U32}, {"u8", WG_U64},  {"f2", WG_F16},  {"f4", WG_F32},
             {"f8", WG_F64}, {"b1", WG_U8},  {"u2", WG_BF16}, {"u1", WG_E4M3}, {"u1", WG_E5M2}};

bool wg_array_extend(WgNpyArray *array, uint64_t extent) {
    uint64_t count = array->rank ? array->count : 1;
    if (array->rank == WG_MAX_ARRAY_RANK || extent > MAX_ELEMENTS / WG_MAX(count, 1))
        return false;
    array->shape[array->rank++] = extent;
    array->count = count * extent;
    return true;
}

bool wg_is_npy(const WgText *content) {
    return content->count >= MAGIC_SIZE && !memcmp(content->items, magic, MAGIC_SIZE);
}

// A zip file, in which the name of the first member follows a header of 30 bytes.
bool wg_is_npz(const WgText *content) {
    enum { NAME_LENGTH_AT = 26, NAME_AT = 30 };
    uint16_t length;
    if (content->count < NAME_AT || memcmp(content->items, "PK\3\4", 4) != 0)
        return false;
    memcpy(&length, content->items + NAME_LENGTH_AT, sizeof length);
    return length <= content->count - NAME_AT && memmem(content->items + NAME_AT, length, ".npy", 4);
}

// What follows `'key':`; empty if the key is missing.
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static bool parse_type(const char *header, WgNpyArray *array, WgError *error) {
    const char *code = value_of(header, "descr");
    int length = (int)strcspn(code, "'\"");
    for (size_t i = 0; i < WG_COUNT(codes) && !array->type; i++)
        if (length == 3 && strchr("<>|=", *code) && !strncmp(code + 1, codes[i].code, 2))
            array->type = codes[i].type;
    return array->type ||
           WG_FAIL(error, "its elements, `%.*s`, are not plain integers or floats", WG_MIN(length, 40), code);
}

static bool parse_shape(const char *header, WgNpyArray *array, WgError *error) {
    const char *at = value_of(header, "shape");
    if (*at++ != '(')
        return WG_FAIL(error, "its header gives no shape");
    while (isdigit((unsigned char)*at)) {
        char *end;
        if (!wg_array_extend(array, strtoull(at, &end, 10)))
            return WG_FAIL(error, "its shape is too large");
        at = end + strspn(end, "L, ");
    }
    if (*at != ')')
        return WG_FAIL(error, "its shape is malformed");
    return array->rank || wg_array_extend(array, 1);
}

static void swap_bytes(WgNpyArray *array) {
    unsigned size = wg_element_bytes(array->type);
    for (uint8_t *element = array->bytes; element < array->bytes + wg_array_size(array); element += size) {
        for (unsigned i = 0; i < size / 2; i++) {
            uint8_t byte = element[i];
            element[i] = element[size - 1 - i];
            element[size - 1 - i] = byte;
        }
    }
}

// In Fortran's order the first index varies fastest.
static bool put_in_c_order(WgNpyArray *array, WgError *error) {
    uint8_t *stored = malloc(wg_array_size(array) + 1);
    if (!stored)
        return wg_out_of_memory(error);
    memcpy(stored, array->bytes, wg_array_size(array));
    unsigned size = wg_element_bytes(array->type);
    for (uint64_t from = 0; from < array->count; from++) {
        uint64_t to = 0, rest = from;
        for (unsigned axis = 0; axis < array->rank; rest /= array->shape[axis++])
            to = to * array->shape[axis] + rest % array->shape[axis];
        memcpy(array->bytes + to * size, stored + from * size, size);
    }
    free(stored);
    return true;
}

bool wg_npy_parse(WgText *content, WgNpyArray *array, WgError *error) {
    *array = (WgNpyArray){0};
    if (!wg_is_npy(content) || content->count < LENGTH_AT + sizeof(uint32_t))
        return WG_FAIL(error, "it is not a .npy file");
    size_t length = 0, length_size = content->items[MAGIC_SIZE] == 1 ? 2 : 4, start = LENGTH_AT + length_size;
    memcpy(&length, content->items + LENGTH_AT, length_size);
    if (length > content->count - start)
        return WG_FAIL(error, "its header is cut short");
    char header[MAX_HEADER] = "";
    memcpy(header, content->items + start, WG_MIN(length, sizeof header - 1));
    if (!parse_type(header, array, error) || !parse_shape(header, array, error))
        return false;
    array->bytes = (uint8_t *)content->items + start + length;
    size_t size = content->count - start - length;
    if (size != wg_array_size(array))
        return WG_FAIL(error, "it holds %zu bytes of elements, and its shape needs %" PRIu64, size,
                       wg_array_size(array));
    if (*value_of(header, "descr") == '>')
        swap_bytes(array);
    return *value_of(header, "fortran_order") != 'T' || put_in_c_order(array, error);
}

static void add_npy_header(WgText *file, const WgNpyArray *array) {
    size_t code = 0, start = LENGTH_AT + 2;
    while (codes[code].type != array->type)
        code++;
    wg_text_add(file, magic);
    wg_text_append(file, "\1\0\0\0", start - MAGIC_SIZE);
    wg_text_printf(file, "{'descr': '<%s', 'fortran_order': False, 'shape': (", codes[code].code);
    for (unsigned i = 0; i < array->rank; i++)
        wg_text_printf(file, "%" PRIu64 ",", array->shape[i]);
    wg_text_add(file, ")}");
    wg_text_printf(file, "%*s", (int)(NPY_ALIGNMENT - file->count % NPY_ALIGNMENT), "\n");
    if (!file->failed)
        memcpy(file->items + LENGTH_AT, &(uint16_t){(uint16_t)(file->count - start)}, sizeof(uint16_t));
}

bool wg_array_save(const WgNpyArray *array, const char *path, WgError *error) {
    const char *ending = strrchr(path, '.');
    if (!ending || strcmp(ending, ".npy") != 0)
        return wg_file_replace(path, array->bytes, wg_array_size(array), error);
    WgText file = {0};
    add_npy_header(&file, array);
    wg_text_append(&file, (const char *)array->bytes, wg_array_size(array));
    bool saved = file.failed ? wg_out_of_memory(error) : wg_file_replace(path, file.items, file.count, error);
    wg_text_free(&file);
    return saved;
}

void wg_array_print(const WgNpyArray *array, WgText *text) {
    unsigned size = wg_element_bytes(array->type);
    for (uint64_t i = 0; i < array->count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, array->bytes + i * size, size);
        wg_element_print(text, array->type, bits);
        wg_text_add(text, "\n");
    }
}
