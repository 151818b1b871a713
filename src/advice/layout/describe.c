// The wording of advice.
#include "advice/layout/describe.h"

#include "base/bits.h"

#include <string.h>

// ---- Expressions ----

// Some bits of a position, under a name.
typedef struct Coordinate {
    const char *name;
    uint32_t first_bit, bits;
} Coordinate;

static void add_term(WgText *text, WgSwizzleTerm term, Coordinate target, Coordinate source) {
    uint32_t mask = (term.mask & target.bits & source.bits >> term.shift) >> target.first_bit;
    int shift = (int)(term.shift + target.first_bit) - (int)source.first_bit;
    if (!mask)
        return;
    if (shift > 0)
        wg_text_printf(text, " ^ ((%s >> %d) & %u)", source.name, shift, mask);
    else if (shift < 0)
        wg_text_printf(text, " ^ ((%s & %u) << %d)", source.name, mask >> -shift, -shift);
    else
        wg_text_printf(text, " ^ (%s & %u)", source.name, mask);
}

static Coordinate column_of(const WgLayout *layout) {
    return (Coordinate){"column", 0, (uint32_t)wg_low_bits(layout->column_bits)};
}

static Coordinate row_of(const WgLayout *layout, const char *name) {
    return (Coordinate){name, layout->column_bits, ~column_of(layout).bits};
}

// Terms of one bit each that read the same bit are one condition: `i & 32 ? 30 : 0`. Gives the bits that they
// flip in the target, or 0 when there are not several.
static uint32_t flipped_by(const WgLayout *layout, uint32_t source_bit, Coordinate target) {
    uint32_t flipped = 0;
    for (uint32_t i = 0; i < wg_layout_term_count(layout); i++)
        if (layout->terms[i].mask << layout->terms[i].shift == source_bit)
            flipped |= layout->terms[i].mask & target.bits;
    return __builtin_popcount(source_bit) == 1 && __builtin_popcount(flipped) > 1 ? flipped : 0;
}

static void add_swizzled(WgText *text, const WgLayout *layout, Coordinate target, const char *source_row) {
    Coordinate column = column_of(layout), row = row_of(layout, source_row);
    wg_text_add(text, target.name);
    for (uint32_t i = 0; i < wg_layout_term_count(layout); i++) {
        WgSwizzleTerm term = layout->terms[i];
        uint32_t read = term.mask << term.shift, flipped = flipped_by(layout, read, target);
        Coordinate source = read & column.bits ? column : row;
        if (!flipped) {
            add_term(text, term, target, column);
            add_term(text, term, target, row);
        } else if (term.mask == wg_lowest_bit(flipped)) {
            wg_text_printf(text, " ^ (%s & %u ? %u : 0)", source.name, read >> source.first_bit,
                           flipped >> target.first_bit);
        }
    }
}

void wg_swizzle_column_text(WgText *text, const WgLayout *layout, const char *source_row) {
    add_swizzled(text, layout, column_of(layout), source_row);
}

void wg_swizzle_row_text(WgText *text, const WgLayout *layout, const char *source_row) {
    add_swizzled(text, layout, row_of(layout, "row"), source_row);
}

void wg_layout_index_text(WgText *text, const WgLayout *layout) {
    if (layout->kind == WG_LAYOUT_SWIZZLE) {
        add_swizzled(text, layout, row_of(layout, "i"), "i");
        return;
    }
    wg_text_printf(text, "i + i / %u", layout->period);
    if (layout->pad > 1)
        wg_text_printf(text, " * %u", layout->pad);
}

bool wg_layout_cute_text(WgText *text, const WgArrayInstance *instance, const WgLayout *layout) {
    if (wg_layout_term_count(layout) != 1 ||
        wg_instance_columns(instance) + layout->pad != 1u << layout->column_bits)
        return false;
    WgSwizzleTerm term = layout->terms[0];
    uint32_t bits = __builtin_popcount(term.mask), base = __builtin_ctz(term.mask);
    if (term.mask >> base != wg_low_bits(bits) || term.shift < bits)
        return false;
    wg_text_printf(text, "Swizzle<%u,%u,%u>", bits, base, term.shift);
    return true;
}

// ---- Words ----

static void add_amount(WgText *text, uint32_t count, const char *thing) {
    if (count == 1)
        wg_text_printf(text, "one %s", thing);
    else
        wg_text_printf(text, "%u %ss", count, thing);
}

// "one float" and "4 floats" read well; "4 halfs" and "one T" do not.
static void add_elements(WgText *text, const WgArray *array, uint32_t count) {
    static const char *const nouns[] = {"char", "short", "int", "float", "double", "byte"};
    const char *noun = "element";
    for (size_t i = 0; array->type && i < WG_COUNT(nouns); i++)
        if (strcmp(array->type, nouns[i]) == 0)
            noun = nouns[i];
    add_amount(text, count, noun);
}

static void add_swizzle(WgText *text, const WgArray *array, const WgArrayInstance *instance,
                        const WgLayout *layout) {
    if (layout->pad) {
        wg_text_add(text, "pad each row by ");
        add_elements(text, array, layout->pad);
        wg_text_add(text, " and ");
    }
    if (instance->rank <= 1) {
        wg_text_add(text, "swizzle each index to `");
        wg_layout_index_text(text, layout);
    } else {
        wg_text_add(text, "swizzle [row][column] to `[");
        wg_swizzle_row_text(text, layout, "row");
        wg_text_add(text, "][");
        wg_swizzle_column_text(text, layout, "row");
        wg_text_add(text, "]");
    }
    wg_text_add(text, instance->rank > 2 ? "`, counting rows through all planes" : "`");
    WgText cute = {0};
    if (wg_layout_cute_text(&cute, instance, layout))
        wg_text_printf(text, ", which is CuTe's %s", wg_text_string(&cute));
    text->failed |= cute.failed;
    wg_text_free(&cute);
}

// The numbers of the modes are those of the PTX manual's "Matrix Descriptor Format".
static void add_swizzle_mode(WgText *text, const WgArray *array, const WgArrayInstance *instance,
                             const WgLayout *layout) {
    enum { PIECE_BYTES = 16, ROWS_IN_A_PATTERN = 8 };
    uint32_t row = layout->terms[0].mask * instance->element_bytes + PIECE_BYTES;
    wg_text_printf(
        text,
        "use the %u-byte swizzle mode (CU_TENSOR_MAP_SWIZZLE_%uB in a tensor map, mode %u in a wgmma "
        "descriptor), align the tile to %u bytes, and in the kernel's own accesses ",
        row, row, 8 - __builtin_ctz(row), row * ROWS_IN_A_PATTERN);
    add_swizzle(text, array, instance, layout);
}

static bool has_wmma(const WgArrayInstance *instance) {
    for (size_t i = 0; i < instance->use_count; i++)
        if (instance->uses[i].is_wmma)
            return true;
    return false;
}

static void add_row_pad(WgText *text, const WgArray *array, const WgArrayInstance *instance,
                        const WgLayout *layout) {
    uint32_t pad = wg_layout_pad(layout, instance->variant);
    if (pad) {
        wg_text_add(text, "pad each row by ");
        add_elements(text, array, pad);
    } else {
        wg_text_add(text, "leave its rows as they are");
    }
    if (pad && has_wmma(instance) && !array->is_raw)
        wg_text_printf(text, ", and give wmma a stride of %u", wg_instance_columns(instance) + pad);
    if (layout->pads_vary && !instance->part)
        wg_text_add(text, " in this instance of the template");
}

static void add_change(WgText *text, const WgArray *array, const WgArrayInstance *instance,
                       const WgLayout *layout) {
    switch (layout->kind) {
    case WG_LAYOUT_UNCHANGED: wg_text_add(text, "leave it as it is"); break;
    case WG_LAYOUT_PAD_ROWS: add_row_pad(text, array, instance, layout); break;
    case WG_LAYOUT_PAD_PLANES:
        wg_text_add(text, "pad each plane by ");
        add_amount(text, layout->pad, "row");
        break;
    case WG_LAYOUT_PAD_STRUCT:
        wg_text_printf(text, "pad each struct from %u to %u bytes", instance->element_bytes,
                       instance->element_bytes + layout->pad);
        break;
    case WG_LAYOUT_SWAP:
        wg_text_add(text, instance->rank > 2 ? "swap the last two dimensions" : "swap the two dimensions");
        break;
    case WG_LAYOUT_SKEW:
        wg_text_add(text, "skew each index to `");
        wg_layout_index_text(text, layout);
        wg_text_add(text, "`, a pad of ");
        add_elements(text, array, layout->pad);
        wg_text_printf(text, " after every %u", layout->period);
        break;
    case WG_LAYOUT_SWIZZLE:
        (array->hardware_layout ? add_swizzle_mode : add_swizzle)(text, array, instance, layout);
        break;
    }
}

void wg_layout_text(WgText *text, const WgArray *array, const WgArrayInstance *instance,
                    const WgLayout *layout) {
    if (instance->part)
        wg_text_printf(text, "in %s, ", instance->part);
    add_change(text, array, instance, layout);
    if (array->is_raw && instance->element_bytes > 1)
        wg_text_printf(text, ", counting %u-byte elements from its start", instance->element_bytes);
    uint32_t extra_bytes = wg_layout_extra_bytes(layout, instance);
    if (!extra_bytes) {
        wg_text_add(text, " (no extra bytes)");
        return;
    }
    wg_text_add(text, " (+");
    wg_text_count(text, extra_bytes);
    wg_text_add(text, " bytes");
    if (instance->partner_bytes) {
        extra_bytes += instance->partner_bytes;
        wg_text_add(text, " here, and +");
        wg_text_count(text, extra_bytes);
        wg_text_add(text, " in its kernel");
    }
    uint32_t before = wg_arch_resident_blocks(array->arch, instance->block_threads, instance->block_bytes);
    uint32_t after =
        wg_arch_resident_blocks(array->arch, instance->block_threads, instance->block_bytes + extra_bytes);
    if (after < before) {
        wg_text_add(text, ", which costs ");
        add_amount(text, before - after, "resident block");
        wg_text_printf(text, ": %u on a multiprocessor instead of %u", after, before);
    }
    wg_text_add(text, ")");
}

const char *wg_obstacle_text(WgObstacle obstacle) {
    static const char *const texts[WG_OBSTACLE_COUNT] = {
        [WG_OBSTACLE_NONE] = "its conflicts are too rare to be among the patterns that were kept",
        [WG_OBSTACLE_CONTENTION] =
            "many lanes update the same atomic counter, and take turns wherever it lies; sum within the warp "
            "first (__reduce_add_sync, __match_any_sync), or give lanes private counters",
        [WG_OBSTACLE_GENERATION] = "this generation charges extra for such accesses wherever the words lie; "
                                   "give each lane one 4-byte word of its own",
        [WG_OBSTACLE_SCATTERED] =
            "the indices are scattered like random data, and collide by chance in any layout; give each lane "
            "its own copy of the table, as `table[index][lane]`, or sort the indices",
        [WG_OBSTACLE_STRUCT] =
            "lanes use one field or piece of each element, which cannot be padded without spoiling "
            "its alignment or another access; split the array into one array for each field",
        [WG_OBSTACLE_VECTORS] = "the wide accesses, as written or as the assembler joined them, are cheapest "
                                "whole, and the narrow ones need finer moves than that; use one "
                                "width throughout, or change which lane takes which element",
        [WG_OBSTACLE_ROOM] = "the layout that would help needs more shared memory than the block can have; "
                             "make the tile smaller, or opt in to more dynamic shared memory",
        [WG_OBSTACLE_HARDWARE] =
            "bulk copies or wgmma also address this memory, so its layout is theirs; choose a swizzle mode "
            "in the tensor map or descriptor that is as wide as a row, and index it to match",
        [WG_OBSTACLE_WIDE_ROWS] = "bulk copies or wgmma also address this memory, and its rows are longer "
                                  "than their swizzles; split "
                                  "it into tiles with rows of 128 bytes, and use the 128-byte swizzle mode "
                                  "(CU_TENSOR_MAP_SWIZZLE_128B "
                                  "in a tensor map, mode 1 in a wgmma descriptor)",
        [WG_OBSTACLE_STRIDE] =
            "no distance between rows suits all the accesses; change which lane takes which element",
        [WG_OBSTACLE_DISAGREEMENT] =
            "every layout that suits one access spoils another; change which lane takes which element, so "
            "that neighbouring lanes take neighbouring words",
    };
    return texts[obstacle];
}
