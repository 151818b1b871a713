// wmma's layouts are those of mma, measured on an H100; its accesses are read off what ptxas 13 makes for
// sm_90.
#include "isa/tensor/fragment.h"

#include "base/bits.h"
#include "isa/tensor/pieces.h"

void wg_plan_matrices(WgFragmentPlan *plan, unsigned count, bool transposed) {
    *plan = (WgFragmentPlan){.register_count = count,
                             .register_bytes = 4,
                             .access_count = 1,
                             .access_bytes = WG_PIECE_ROW_BYTES,
                             .lanes = wg_low_bits(count * WG_PIECE_ROWS),
                             .shuffle = transposed ? WG_SHUFFLE_TRANSPOSE : WG_SHUFFLE_NONE};
    for (unsigned lane = 0; lane < WG_LANES; lane++)
        plan->runs[0][lane] = lane * WG_PIECE_ROW_BYTES;
}

// A fragment as mma sees it: lines that are shared by four lanes, each of which holds runs of elements.
typedef struct Layout {
    WgMma mma;
    WgRole role;
    unsigned bits, run;
    unsigned lines, length;
    bool lines_are_contiguous; // in memory
} Layout;

// Any product in which the tile can take part.
static WgMma product_with(const WgWmmaTile *tile) {
    WgMma mma = {.m = tile->m, .n = tile->n, .k = tile->k};
    WgType factor = tile->type, sum = tile->type;
    if (tile->role == WG_ROLE_A || tile->role == WG_ROLE_B)
        sum = factor == WG_F64 ? WG_F64 : wg_type_is_float(factor) ? WG_F32 : WG_S32;
    else if (sum == WG_S32)
        factor = tile->k == 16 ? WG_S8 : tile->k == 32 ? WG_S4 : WG_B1;
    else if (sum != WG_F64)
        factor = tile->k == 8 ? WG_TF32 : WG_F16;
    mma.a = mma.b = factor;
    mma.c = mma.d = sum;
    return mma;
}

static bool find_layout(Layout *layout, const WgWmmaTile *tile) {
    WgMma mma = product_with(tile);
    if (!wg_mma_classify(&mma, WG_WMMA))
        return false;
    bool swapped = mma.m != tile->m, is_factor = tile->role == WG_ROLE_A || tile->role == WG_ROLE_B;
    WgRole role = !is_factor ? WG_ROLE_C : (tile->role == WG_ROLE_A) != swapped ? WG_ROLE_A : WG_ROLE_B;
    bool lines_are_columns = is_factor ? tile->role == WG_ROLE_B : swapped;
    unsigned bits = wg_type_bits(tile->type);
    *layout = (Layout){.mma = mma,
                       .role = role,
                       .bits = bits,
                       .run = is_factor ? WG_MAX(32 / bits, 1u) : 2,
                       .lines = role == WG_ROLE_B ? mma.n : mma.m,
                       .length = is_factor ? mma.k : mma.n,
                       .lines_are_contiguous = lines_are_columns == tile->by_column};
    return bits >= 8 || layout->lines_are_contiguous;
}

static WgTilePlace place_of(const Layout *layout, unsigned line, unsigned position) {
    if (layout->lines_are_contiguous)
        return (WgTilePlace){line, position * layout->bits / 8};
    return (WgTilePlace){position, line * layout->bits / 8};
}

static unsigned offset_of(const Layout *layout, unsigned line, unsigned position) {
    WgSpot spot = wg_mma_spot(&layout->mma, layout->role, 0, line, position);
    return (spot.index * WG_LANES + spot.lane) * WG_MAX(layout->bits / 8, 4u) + spot.shift / 8;
}

// One ldmatrix for each 16 lines. Lane 8i + r gives row r of the ith piece, as it lies in memory.
static void plan_rows(WgFragmentPlan *plan, const Layout *layout) {
    unsigned width = 4 * layout->run, across = layout->length / width;
    unsigned lines = WG_MIN(layout->lines, 16u), rows = lines * across;
    plan->access_count = layout->lines / lines;
    plan->access_bytes = WG_PIECE_ROW_BYTES;
    plan->lanes = wg_low_bits(rows);
    for (unsigned access = 0; access < plan->access_count; access++) {
        plan->access_places[access] = place_of(layout, access * lines, 0);
        for (unsigned lane = 0; lane < rows; lane++) {
            unsigned line = lane / 8 / across * 8, position = lane / 8 % across * width;
            plan->lane_places[lane] = place_of(layout, line, position);
            plan->lane_places[lane].line += lane % 8;
            plan->runs[access][lane] =
                offset_of(layout, access * lines + line, position) + lane % 8 * WG_PIECE_ROW_BYTES;
        }
    }
}

// For each piece, every lane moves its run whole if it lies so, and otherwise element by element.
static void plan_lanes(WgFragmentPlan *plan, const Layout *layout) {
    bool transposes = plan->shuffle == WG_SHUFFLE_TRANSPOSE;
    unsigned run = layout->run, elements = layout->lines_are_contiguous || transposes ? run : 1;
    plan->access_bytes = elements * layout->bits / 8;
    plan->lanes = UINT32_MAX;
    if (plan->access_bytes > plan->register_bytes)
        plan->shuffle = WG_SHUFFLE_UNZIP;
    unsigned lane_bytes = WG_MAX(plan->access_bytes, plan->register_bytes);
    for (unsigned lane = 0; lane < WG_LANES; lane++)
        plan->lane_places[lane] = transposes ? place_of(layout, lane % 4 * run, lane / 4)
                                             : place_of(layout, lane / 4, lane % 4 * run);
    for (unsigned line = 0; line < layout->lines; line += 8) {
        for (unsigned first = 0; first < layout->length; first += 4 * run) {
            for (unsigned position = first; position < first + run; position += elements) {
                unsigned access = plan->access_count++;
                plan->access_places[access] = place_of(layout, line, position);
                for (unsigned lane = 0; lane < WG_LANES; lane++)
                    plan->runs[access][lane] = offset_of(layout, line, position) + lane * lane_bytes;
            }
        }
    }
}

bool wg_plan_wmma(WgFragmentPlan *plan, const WgWmmaTile *tile) {
    Layout layout;
    if (!find_layout(&layout, tile))
        return false;
    unsigned register_bits = WG_MAX(layout.bits, 32u);
    bool transposes = !layout.lines_are_contiguous && layout.bits == 16;
    *plan = (WgFragmentPlan){.register_count =
                                 layout.lines * layout.length * layout.bits / register_bits / WG_LANES,
                             .register_bytes = register_bits / 8,
                             .shuffle = transposes ? WG_SHUFFLE_TRANSPOSE : WG_SHUFFLE_NONE,
                             .default_stride = layout.lines_are_contiguous ? layout.length : layout.lines};
    if (tile->is_shared && layout.role != WG_ROLE_C && layout.bits <= 16 &&
        (layout.lines_are_contiguous || transposes))
        plan_rows(plan, &layout);
    else
        plan_lanes(plan, &layout);
    return true;
}

// `size` is a constant where this is inlined.
static inline void zip(uint8_t *pair, size_t size, bool unzips) {
    uint8_t old[2 * WG_LANES * sizeof(uint64_t)];
    memcpy(old, pair, 2 * WG_LANES * size);
    for (size_t zipped = 0; zipped < 2 * WG_LANES; zipped++) {
        size_t apart = zipped % 2 * WG_LANES + zipped / 2;
        memcpy(pair + (unzips ? apart : zipped) * size, old + (unzips ? zipped : apart) * size, size);
    }
}

static void shuffle(const WgFragmentPlan *plan, uint8_t *fragment, bool loaded) {
    if (plan->shuffle == WG_SHUFFLE_TRANSPOSE) {
        for (unsigned index = 0; index < plan->register_count; index++)
            wg_transpose_piece(fragment + index * WG_PIECE_BYTES);
    } else if (plan->shuffle == WG_SHUFFLE_UNZIP && plan->register_bytes == sizeof(uint64_t)) {
        zip(fragment, sizeof(uint64_t), loaded);
    } else if (plan->shuffle == WG_SHUFFLE_UNZIP) {
        for (unsigned index = 0; index < plan->register_count; index += 2)
            zip(fragment + index * WG_PIECE_BYTES, sizeof(uint32_t), loaded);
    }
}

void wg_shuffle_loaded(const WgFragmentPlan *plan, uint8_t *fragment) {
    shuffle(plan, fragment, true);
}

void wg_shuffle_for_store(const WgFragmentPlan *plan, uint8_t *fragment) {
    shuffle(plan, fragment, false);
}

WgSpot wg_fragment_spot(const WgFragmentPlan *plan, unsigned offset) {
    if (plan->shuffle == WG_SHUFFLE_TRANSPOSE) {
        unsigned row = offset / WG_PIECE_ROW_BYTES % WG_PIECE_ROWS, column = offset % WG_PIECE_ROW_BYTES / 2;
        offset =
            offset / WG_PIECE_BYTES * WG_PIECE_BYTES + column * WG_PIECE_ROW_BYTES + row * 2 + offset % 2;
    }
    unsigned word = offset / plan->register_bytes, shift = offset % plan->register_bytes * 8;
    if (plan->shuffle == WG_SHUFFLE_UNZIP)
        return (WgSpot){word / (2 * WG_LANES) * 2 + word % 2, word / 2 % WG_LANES, shift, 8};
    return (WgSpot){word / WG_LANES, word % WG_LANES, shift, 8};
}
