#include "check/global/packing.h"

#include <string.h>

// An array is packed as its first word, a mask of the bits that differ, and then a field for each word.
enum { FIRST_WORD, DIFFERING, FIELDS };
_Static_assert(WG_PACKING_WORDS == 3 * FIELDS, "there are three arrays");

typedef struct Field {
    uint32_t shift, width;
} Field;

static Field field_of(uint32_t differing) {
    if (!differing)
        return (Field){0, 0};
    uint32_t shift = (uint32_t)__builtin_ctz(differing);
    return (Field){shift, 32 - (uint32_t)__builtin_clz(differing) - shift};
}

// Both give the end of the packed words.
static uint32_t *pack_words(uint32_t *restrict packed, const uint32_t *restrict words, size_t count) {
    if (!count)
        return packed;
    uint32_t first = words[0], differing = 0, *next = packed + FIELDS, held = 0;
    for (size_t i = 0; i < count; i++)
        differing |= words[i] ^ first;
    packed[FIRST_WORD] = first;
    packed[DIFFERING] = differing;
    Field field = field_of(differing);
    uint64_t bits = 0;
    for (size_t i = 0; field.width && i < count; i++) {
        bits |= (uint64_t)((words[i] ^ first) >> field.shift) << held;
        held += field.width;
        *next = (uint32_t)bits;
        next += held / 32;
        bits >>= held & 32;
        held %= 32;
    }
    if (held)
        *next++ = (uint32_t)bits;
    return next;
}

static const uint32_t *unpack_words(uint32_t *restrict words, const uint32_t *restrict packed, size_t count) {
    if (!count)
        return packed;
    const uint32_t *next = packed + FIELDS;
    Field field = field_of(packed[DIFFERING]);
    uint64_t bits = 0;
    uint32_t held = 0;
    for (size_t i = 0; i < count; i++) {
        if (held < field.width) {
            bits |= (uint64_t)*next++ << held;
            held += 32;
        }
        words[i] = packed[FIRST_WORD] ^ (uint32_t)(bits & wg_low_bits(field.width)) << field.shift;
        bits >>= field.width;
        held -= field.width;
    }
    return next;
}

size_t wg_layout_pack(WgLaneLayout *packed, const WgLaneLayout *layout) {
    *packed = *layout;
    packed->is_packed = true;
    uint32_t *next = pack_words(packed->words, layout->words, layout->warp_count);
    next = pack_words(next, wg_layout_offsets(layout), layout->threads);
    next = pack_words(next, wg_layout_values(layout), (size_t)layout->threads * layout->value_words);
    return (size_t)((char *)next - (char *)packed);
}

void wg_layout_unpack(WgLaneLayout *layout, const WgLaneLayout *packed) {
    *layout = *packed;
    layout->is_packed = false;
    uint32_t *offsets = layout->words + layout->warp_count;
    const uint32_t *next = unpack_words(layout->words, packed->words, layout->warp_count);
    next = unpack_words(offsets, next, layout->threads);
    unpack_words(offsets + layout->threads, next, (size_t)layout->threads * layout->value_words);
}
