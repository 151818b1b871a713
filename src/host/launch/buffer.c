#include "host/launch/buffer.h"

#include "base/bits.h"
#include "base/file.h"
#include "base/hash.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#define MAX_FILE (UINT64_C(16) << 30)

char *wg_next_item(char **list) {
    char *item = *list + strspn(*list, " "), *end = item;
    if (!*item)
        return NULL;
    for (int depth = 0; *end && (*end != ',' || depth); end++)
        depth += (strchr("([{<", *end) != NULL) - (strchr(")]}>", *end) != NULL);
    *list = *end ? end + 1 : end;
    while (end > item && end[-1] == ' ')
        end--;
    *end = '\0';
    return item;
}

char *wg_between(char *text, const char *opener, char closer) {
    size_t length = strlen(text);
    if (length <= strlen(opener) || strncmp(text, opener, strlen(opener)) != 0 || text[length - 1] != closer)
        return NULL;
    text[length - 1] = '\0';
    return text + strlen(opener);
}

bool wg_describes_buffer(const char *description) {
    return *description == '@' || description[strcspn(description, "[{(")] == '[';
}

static void set_element(WgNpyArray *buffer, uint64_t index, uint64_t bits) {
    unsigned size = wg_element_bytes(buffer->type);
    memcpy(buffer->bytes + index * size, &bits, size);
}

static bool parse_range(WgType type, char *range, uint64_t *low, uint64_t *high, WgError *error) {
    char *dots = strstr(range, "..");
    if (!dots)
        return WG_FAIL(error, "`%s` is not a range such as 0..99", range);
    *dots = '\0';
    if (!wg_element_parse(type, range, low, error) || !wg_element_parse(type, dots + 2, high, error))
        return false;
    unsigned bits = wg_type_bits(type);
    bool ordered =
        wg_type_is_signed(type) ? wg_sign_extend(*low, bits) <= wg_sign_extend(*high, bits) : *low <= *high;
    if (wg_type_is_float(type))
        ordered = wg_element_real(type, *low) <= wg_element_real(type, *high);
    return ordered || WG_FAIL(error, "the range %s..%s is empty", range, dots + 2);
}

static bool fill_random(WgBufferMaker *maker, WgNpyArray *buffer, char *range, WgError *error) {
    WgType type = buffer->type;
    bool is_real = wg_type_is_float(type);
    uint64_t all = wg_low_bits(wg_type_bits(type));
    uint64_t low = is_real ? wg_element_from_real(type, -1) : 0,
             high = is_real ? wg_element_from_real(type, 1) : all;
    if (range && !parse_range(type, range, &low, &high, error))
        return false;
    uint64_t choices = ((high - low) & all) + 1;
    for (uint64_t i = 0; i < buffer->count; i++) {
        uint64_t random = wg_random(&maker->random_state);
        if (is_real) {
            double share = (double)(random >> 11) * 0x1p-53;
            double value = wg_element_real(type, low) * (1 - share) + wg_element_real(type, high) * share;
            set_element(buffer, i, wg_element_from_real(type, value));
        } else {
            set_element(buffer, i, choices ? low + random % choices : random);
        }
    }
    return true;
}

static void fill_iota(WgNpyArray *buffer) {
    for (uint64_t i = 0; i < buffer->count; i++)
        set_element(buffer, i,
                    wg_type_is_float(buffer->type) ? wg_element_from_real(buffer->type, (double)i) : i);
}

static bool fill_listed(WgNpyArray *buffer, char *list, WgError *error) {
    uint64_t count = 0, bits;
    for (char *item; (item = wg_next_item(&list)); count++) {
        if (count == buffer->count)
            return WG_FAIL(error, "there are more values than its %" PRIu64 " elements", buffer->count);
        if (!wg_element_parse(buffer->type, item, &bits, error))
            return false;
        set_element(buffer, count, bits);
    }
    return true;
}

static bool fill_constant(WgNpyArray *buffer, const char *value, WgError *error) {
    uint64_t bits;
    WgError cause;
    if (!wg_element_parse(buffer->type, value, &bits, &cause))
        return WG_FAIL(error, "%s; after `=` comes random, iota, a value, {values} or @FILE", cause.message);
    for (uint64_t i = 0; bits && i < buffer->count; i++)
        set_element(buffer, i, bits);
    return true;
}

static bool fill(WgBufferMaker *maker, WgNpyArray *buffer, char *content, WgError *error) {
    static const char ranged[] = "random:";
    if (!strcmp(content, "random"))
        return fill_random(maker, buffer, NULL, error);
    if (!strncmp(content, ranged, strlen(ranged)))
        return fill_random(maker, buffer, content + strlen(ranged), error);
    if (!strcmp(content, "iota")) {
        fill_iota(buffer);
        return true;
    }
    char *list = wg_between(content, "{", '}');
    return list ? fill_listed(buffer, list, error) : fill_constant(buffer, content, error);
}

static bool allocate(WgBufferMaker *maker, WgNpyArray *buffer, WgError *error) {
    buffer->bytes = wg_memory_allocate(maker->memory, WG_MEMORY_DEVICE, WG_MAX(wg_array_size(buffer), 1), 0);
    wg_memory_mark(maker->memory, (uintptr_t)buffer->bytes, WG_MAX(wg_array_size(buffer), 1), true);
    return buffer->bytes || WG_FAIL(error, "there is no room for %" PRIu64 " bytes", wg_array_size(buffer));
}

// What the description leaves open, the file decides.
static bool adopt(WgNpyArray *buffer, const char *path, WgText *content, WgNpyArray *stored, WgError *error) {
    if (wg_is_npz(content) || (!wg_is_npy(content) && !fnmatch("*.npz", path, FNM_CASEFOLD)))
        return WG_FAIL(error, "it is an .npz archive; unzip it, or save one array with numpy.save");
    if (!wg_is_npy(content) && fnmatch("*.npy", path, FNM_CASEFOLD)) {
        *stored =
            (WgNpyArray){.type = buffer->type ? buffer->type : WG_U8, .bytes = (uint8_t *)content->items};
        wg_array_extend(stored, content->count / wg_element_bytes(stored->type));
        if (wg_array_size(stored) != content->count)
            return WG_FAIL(error, "its %zu bytes are no whole number of elements", content->count);
    } else if (!wg_npy_parse(content, stored, error)) {
        return false;
    }
    if (!buffer->type)
        buffer->type = stored->type;
    if (wg_type_bits(buffer->type) != wg_type_bits(stored->type) ||
        (wg_type_is_float(stored->type) && stored->type != buffer->type))
        return WG_FAIL(error, "its elements are %s, not %s", wg_element_name(stored->type),
                       wg_element_name(buffer->type));
    if (buffer->rank && buffer->count != stored->count)
        return WG_FAIL(error, "it has %" PRIu64 " elements, not %" PRIu64, stored->count, buffer->count);
    stored->type = buffer->type;
    if (!buffer->rank)
        *buffer = *stored;
    return true;
}

static bool load(WgBufferMaker *maker, WgNpyArray *buffer, const char *path, WgError *error) {
    WgText content = {0};
    WgNpyArray stored;
    WgError cause;
    bool ok =
        wg_file_read(path, MAX_FILE, &content, error) &&
        (adopt(buffer, path, &content, &stored, &cause) || WG_FAIL(error, "%s: %s", path, cause.message)) &&
        allocate(maker, buffer, error);
    if (ok && stored.count)
        memcpy(buffer->bytes, stored.bytes, wg_array_size(buffer));
    wg_text_free(&content);
    return ok;
}

static bool parse_shape(WgNpyArray *buffer, char *list, WgError *error) {
    uint64_t extent;
    for (char *item; (item = wg_next_item(&list));) {
        if (!wg_element_parse(WG_U64, item, &extent, error))
            return false;
        if (*item == '-' || !wg_array_extend(buffer, extent))
            return WG_FAIL(error, "no buffer can have this shape");
    }
    return true;
}

bool wg_buffer_make(WgBufferMaker *maker, char *description, WgNpyArray *buffer, WgError *error) {
    *buffer = (WgNpyArray){0};
    if (*description == '@')
        return load(maker, buffer, description + 1, error);
    char *rest = description;
    const char *type = strsep(&rest, "[");
    char *shape = strsep(&rest, "]");
    if (!rest || (*rest && *rest != '='))
        return WG_FAIL(error, "a buffer is TYPE[COUNT] or TYPE[COUNT]=CONTENT");
    buffer->type = wg_element_named(type);
    if (!buffer->type)
        return WG_FAIL(error, "`%s` is not a type; the types are " WG_ELEMENT_NAMES, type);
    if (!parse_shape(buffer, shape, error))
        return false;
    if (!strncmp(rest, "=@", 2))
        return load(maker, buffer, rest + 2, error);
    if (!buffer->rank)
        return WG_FAIL(error, "only a buffer that is read from a file may leave out its size");
    return allocate(maker, buffer, error) && (!*rest || fill(maker, buffer, rest + 1, error));
}
