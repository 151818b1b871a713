// Pads and skews are few enough to try; swizzles are solved for. Each family is screened on a sample of the
// accesses, so that time does not grow with the run, and its winners are then costed on all of them.
#include "advice/layout/search.h"

#include "advice/layout/swizzle.h"
#include "base/bits.h"
#include "base/hash.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE_USES = 768, MAX_STRUCT_PAD = 16, MAX_SKEW_PERIOD_BYTES = 8192, WMMA_STRIDE_BYTES = 16 };

// A layout is offered only if it removes this share of the conflicts that a layout could remove.
static const double LEAST_GAIN = 0.1;
// A term of a skew or a swizzle takes two instructions, and four issue in the time of a wavefront. About half
// of them leave their loops, or serve several accesses.
static const double WAVEFRONTS_FOR_A_TERM = 0.25;
// Sums of the same weights in another order differ by rounding.
static const double ROUNDING = 1e-9;

typedef struct Search {
    const WgArray *array;
    WgUses all, sample;
    WgSearchResult *result;
    WgCandidate winners[4];     // of the family being screened: with and without splitting, and spoiling
    double fewest_without_room; // trusted wavefronts in the sample, of layouts that do not fit
    uint32_t granule;           // the array's, or what wmma asks of a stride
    bool has_wmma;
    uint32_t cycle_bytes; // after which the banks repeat
} Search;

// ---- Ranking ----

static uint32_t complexity(const WgCandidate *candidate) {
    const WgLayout *layout = &candidate->layout;
    uint32_t swizzle = wg_layout_term_count(layout) + layout->moves_rows + (layout->pad != 0);
    return 2 * (layout->kind + (layout->kind == WG_LAYOUT_SWIZZLE ? swizzle : 0)) +
           (candidate->prediction.splits || layout->pads_vary);
}

// Terms that read the same single bit are written as one.
static double cycles(const WgCandidate *candidate) {
    const WgLayout *layout = &candidate->layout;
    uint32_t terms = layout->kind == WG_LAYOUT_SKEW, single_bits = 0;
    for (uint32_t i = 0; i < wg_layout_term_count(layout); i++) {
        uint32_t read = layout->terms[i].mask << layout->terms[i].shift;
        terms += read != wg_lowest_bit(read) || !(single_bits & read);
        single_bits |= read == wg_lowest_bit(read) ? read : 0;
    }
    return candidate->prediction.trusted_wavefronts +
           WAVEFRONTS_FOR_A_TERM * terms * candidate->prediction.requests;
}

static bool is_better(const WgCandidate *a, const WgCandidate *b) {
    double difference = cycles(a) - cycles(b);
    double tolerance = ROUNDING * a->prediction.trusted_wavefronts;
    if (difference < -tolerance || difference > tolerance)
        return difference < 0;
    if (a->prediction.spoils != b->prediction.spoils)
        return b->prediction.spoils;
    if (complexity(a) != complexity(b))
        return complexity(a) < complexity(b);
    return a->extra_bytes < b->extra_bytes;
}

static bool is_worthwhile(const WgPrediction *before, double trusted_wavefronts) {
    double avoidable = before->conflicts - before->remaining[WG_OBSTACLE_CONTENTION] -
                       before->remaining[WG_OBSTACLE_GENERATION];
    double gain = before->wavefronts - trusted_wavefronts;
    return gain > ROUNDING * before->wavefronts && gain >= LEAST_GAIN * avoidable;
}

static void insert_candidate(WgSearchResult *result, const WgCandidate *candidate) {
    size_t at = 0;
    while (at < result->count && !is_better(candidate, &result->candidates[at]))
        at++;
    if (at == WG_MAX_CANDIDATES)
        return;
    result->count = WG_MIN(result->count + 1, WG_MAX_CANDIDATES);
    memmove(&result->candidates[at + 1], &result->candidates[at],
            (result->count - at - 1) * sizeof *candidate);
    result->candidates[at] = *candidate;
}

// ---- Screening ----

static bool keeps_alignment(const Search *search, const WgLayout *layout, const WgArrayInstance *instance) {
    return wg_layout_granule(layout, instance) >= search->granule &&
           wg_layout_extra_bytes(layout, instance) % WG_MAX(search->array->growth_multiple, 1) == 0;
}

static void screen(Search *search, WgLayout layout) {
    WgCandidate candidate = {.layout = layout, .prediction = wg_layout_predict(&layout, &search->sample)};
    if (!candidate.prediction.valid)
        return;
    for (size_t i = 0; i < search->array->instance_count; i++) {
        uint32_t extra_bytes = wg_layout_extra_bytes(&layout, &search->array->instances[i]);
        if (!keeps_alignment(search, &layout, &search->array->instances[i]))
            return;
        if (extra_bytes > search->array->instances[i].room) {
            search->fewest_without_room =
                WG_MIN(search->fewest_without_room, candidate.prediction.trusted_wavefronts);
            return;
        }
        candidate.extra_bytes = WG_MAX(candidate.extra_bytes, extra_bytes);
    }
    WgCandidate *winner = &search->winners[2 * candidate.prediction.spoils + candidate.prediction.splits];
    if (!winner->prediction.valid || is_better(&candidate, winner))
        *winner = candidate;
}

static void finish_family(Search *search) {
    for (WgCandidate *winner = search->winners; winner < search->winners + WG_COUNT(search->winners);
         winner++) {
        if (winner->prediction.valid && search->sample.count < search->all.count)
            winner->prediction = wg_layout_predict(&winner->layout, &search->all);
        if (winner->prediction.valid &&
            is_worthwhile(&search->result->before, winner->prediction.trusted_wavefronts))
            insert_candidate(search->result, winner);
        *winner = (WgCandidate){0};
    }
}

// ---- The families ----

static uint32_t smallest_step(const WgArray *array) {
    uint32_t sizes = 0;
    for (size_t i = 0; i < array->instance_count; i++)
        sizes |= array->instances[i].element_bytes;
    return sizes ? wg_lowest_bit(sizes) : 1;
}

static void try_pads(Search *search, WgLayoutKind kind, uint32_t step, uint32_t most) {
    for (uint32_t pad = step; pad <= most; pad += step)
        screen(search, (WgLayout){.kind = kind, .pad = pad});
    finish_family(search);
}

// The pad of its rows that suits one variant best; perhaps none.
static uint32_t best_pad(const Search *search, uint32_t variant) {
    const WgArray *array = search->array;
    uint32_t best = 0, most = array->arch->rule->row_bytes / smallest_step(array);
    double fewest = DBL_MAX;
    for (uint32_t pad = 0; pad <= most; pad++) {
        WgLayout layout = {.kind = WG_LAYOUT_PAD_ROWS, .pad = pad};
        double wavefronts = 0;
        for (const WgArrayInstance *instance = array->instances;
             instance < array->instances + array->instance_count; instance++) {
            if (instance->variant != variant)
                continue;
            WgUses uses = wg_uses_of(&search->sample, instance, NULL);
            WgPrediction prediction = wg_layout_predict(&layout, &uses);
            bool suits = prediction.valid && keeps_alignment(search, &layout, instance) &&
                         wg_layout_extra_bytes(&layout, instance) <= instance->room;
            wavefronts += suits ? prediction.trusted_wavefronts : INFINITY;
        }
        if (wavefronts < fewest * (1 - ROUNDING)) {
            fewest = wavefronts;
            best = pad;
        }
    }
    return best;
}

static void try_varied_pads(Search *search) {
    WgLayout layout = {.kind = WG_LAYOUT_PAD_ROWS};
    uint32_t variants = 0;
    for (size_t i = 0; i < search->array->instance_count; i++)
        variants = WG_MAX(variants, search->array->instances[i].variant + 1);
    for (uint32_t variant = 0; variants > 1 && variant < variants; variant++) {
        layout.pads[variant] = best_pad(search, variant);
        layout.pad = WG_MAX(layout.pad, layout.pads[variant]);
        layout.pads_vary |= layout.pads[variant] != layout.pads[0];
    }
    if (layout.pads_vary)
        screen(search, layout);
    finish_family(search);
}

// A flat array often holds rows; the distance between the first two lanes of its costliest access is then
// theirs.
static uint32_t costliest_stride(const Search *search) {
    uint32_t stride = 0;
    double most = 0;
    for (const WgWeighedUse *item = search->sample.items; item < search->sample.items + search->sample.count;
         item++) {
        const WgWarpAccess *access = &item->use->access;
        double conflicts = item->weight * wg_bank_cost(search->array->arch, access).conflicts;
        if (conflicts > most && (access->active & 3) == 3 && access->address[1] > access->address[0]) {
            most = conflicts;
            stride = (access->address[1] - access->address[0]) / item->instance->element_bytes;
        }
    }
    return stride;
}

static void try_skew_period(Search *search, uint32_t period, uint32_t cycle) {
    for (uint32_t pad = 1; pad < period && pad < cycle; pad *= 2)
        screen(search, (WgLayout){.kind = WG_LAYOUT_SKEW, .period = period, .pad = pad});
}

static void try_skews(Search *search, uint32_t step) {
    uint32_t cycle = search->cycle_bytes / step;
    for (uint32_t period = WG_MAX(cycle / 4, 2); period * step <= MAX_SKEW_PERIOD_BYTES; period *= 2)
        try_skew_period(search, period, cycle);
    try_skew_period(search, costliest_stride(search), cycle);
    finish_family(search);
}

// Once for each width at which accesses could be kept whole: the widest leaves the assembler's joins alone.
static bool try_swizzles(Search *search, WgLayout layout, WgError *error) {
    uint32_t least = UINT32_MAX, most = search->array->arch->rule->bank_bytes;
    for (size_t i = 0; i < search->array->instance_count; i++)
        least = WG_MIN(least, WG_MAX(wg_instance_widest_use(&search->array->instances[i]), most));
    for (size_t i = 0; i < search->all.count; i++)
        most = WG_MAX(most, search->all.items[i].use->access.bytes);
    least = WG_MAX(least, search->granule);
    most = WG_MAX(most, search->granule);
    for (uint32_t granule = most; granule >= least; granule /= 2) {
        // The best, and then one that is cheap to compute.
        for (uint32_t terms = WG_MAX_SWIZZLE_TERMS; terms;) {
            WgLayout solved = layout;
            if (!wg_swizzle_solve(&solved, granule, terms, &search->sample, error))
                return false;
            if (wg_layout_term_count(&solved))
                screen(search, solved);
            finish_family(search);
            terms = wg_layout_term_count(&solved) > 1;
        }
    }
    return true;
}

static bool has_perfect_swizzle(const WgSearchResult *result) {
    for (size_t i = 0; i < result->count; i++)
        if (result->candidates[i].layout.kind == WG_LAYOUT_SWIZZLE &&
            result->candidates[i].prediction.conflicts == 0 && !result->candidates[i].prediction.splits)
            return true;
    return false;
}

// Within rows first. Where those are too short or of an odd length: across them, or within longer ones.
static bool try_row_swizzles(Search *search, uint32_t step, WgError *error) {
    uint32_t narrowest = UINT32_MAX, widest = 0;
    for (size_t i = 0; i < search->array->instance_count; i++) {
        narrowest = WG_MIN(narrowest, wg_instance_columns(&search->array->instances[i]));
        widest = WG_MAX(widest, wg_instance_columns(&search->array->instances[i]));
    }
    WgLayout layout = {.kind = WG_LAYOUT_SWIZZLE, .column_bits = wg_bits_to_count(widest)};
    if (!try_swizzles(search, layout, error))
        return false;
    uint32_t cycle = search->cycle_bytes / step;
    layout.moves_rows = narrowest == 1u << layout.column_bits && widest < cycle;
    if (layout.moves_rows && !has_perfect_swizzle(search->result) && !try_swizzles(search, layout, error))
        return false;
    for (uint32_t multiple = WG_MAX(cycle / 4, 1), pad = 0; multiple <= cycle; multiple *= 2) {
        uint32_t columns = wg_align_up(widest, multiple);
        if (columns - widest == pad || columns > 2 * widest || has_perfect_swizzle(search->result))
            continue;
        pad = columns - widest;
        layout = (WgLayout){.kind = WG_LAYOUT_SWIZZLE, .pad = pad, .column_bits = wg_bits_to_count(columns)};
        if (!try_swizzles(search, layout, error))
            return false;
    }
    return true;
}

// The hardware's swizzles flip the 16-byte pieces of a row of 32, 64 or 128 bytes, by bits 7 to 9 of the
// address. Gives the obstacle, should that not help.
static WgObstacle try_swizzle_mode(Search *search) {
    enum { PIECE_BYTES = 16, SHORTEST_ROW = 32, LONGEST_ROW = 128, SHIFT = 3 };
    const WgArrayInstance *instance = search->array->instances;
    uint32_t element = instance->element_bytes;
    uint32_t row = instance->rank > 1 ? wg_instance_columns(instance) * element
                                      : wg_instance_lane_stride(search->array->arch, instance, 0, UINT32_MAX);
    if (row > LONGEST_ROW && row % LONGEST_ROW == 0)
        return WG_OBSTACLE_WIDE_ROWS;
    if (row >= SHORTEST_ROW && row == wg_lowest_bit(row) && element <= PIECE_BYTES)
        screen(search, (WgLayout){.kind = WG_LAYOUT_SWIZZLE,
                                  .column_bits = instance->rank > 1 ? wg_bits_to_count(row / element) : 0,
                                  .terms = {{SHIFT, (row - PIECE_BYTES) / element}}});
    finish_family(search);
    return WG_OBSTACLE_HARDWARE;
}

static bool try_families(Search *search, WgError *error) {
    uint32_t step = smallest_step(search->array), rank = search->array->instances[0].rank;
    if (rank > 1) {
        try_pads(search, WG_LAYOUT_PAD_ROWS, 1, search->array->arch->rule->row_bytes / step);
        try_varied_pads(search);
    }
    if (search->array->only_pads || search->has_wmma)
        return true;
    if (search->array->is_struct)
        try_pads(search, WG_LAYOUT_PAD_STRUCT, WG_MIN(step, 4), MAX_STRUCT_PAD);
    if (rank <= 1) {
        try_skews(search, step);
        return try_swizzles(search, (WgLayout){.kind = WG_LAYOUT_SWIZZLE}, error);
    }
    if (rank > 2)
        try_pads(search, WG_LAYOUT_PAD_PLANES, 1, WG_WARP_LANES - 1);
    screen(search, (WgLayout){.kind = WG_LAYOUT_SWAP});
    finish_family(search);
    return try_row_swizzles(search, step, error);
}

// ---- The uses ----

// Half of the sample goes by weight and half evenly, so that neither a hot access nor a rare one is missed.
static bool sample_uses(Search *search, WgError *error) {
    search->sample =
        (WgUses){.array = search->array, .items = calloc(search->all.count + 1, sizeof(WgWeighedUse))};
    if (!search->sample.items)
        return wg_out_of_memory(error);
    double total = 0;
    uint64_t seed = 0;
    for (size_t i = 0; i < search->all.count; i++)
        total += search->all.items[i].weight;
    for (size_t i = 0; i < search->all.count; i++) {
        WgWeighedUse item = search->all.items[i];
        double chance = SAMPLE_USES / 2.0 * (item.weight / total + 1.0 / (double)search->all.count);
        if (search->all.count > SAMPLE_USES && chance < 1) {
            if ((double)(uint32_t)wg_random(&seed) >= chance * UINT32_MAX)
                continue;
            item.weight /= chance;
        }
        search->sample.items[search->sample.count++] = item;
    }
    return true;
}

WgObstacle wg_main_obstacle(const WgPrediction *prediction) {
    WgObstacle largest = WG_OBSTACLE_NONE;
    for (WgObstacle obstacle = 0; obstacle < WG_OBSTACLE_COUNT; obstacle++)
        if (prediction->remaining[obstacle] > prediction->remaining[largest])
            largest = obstacle;
    return largest;
}

static WgObstacle final_obstacle(const Search *search) {
    const WgSearchResult *result = search->result;
    WgLayout best = result->count ? result->candidates[0].layout : (WgLayout){0};
    WgPrediction sampled = wg_layout_predict(&best, &search->sample);
    WgObstacle obstacle =
        wg_main_obstacle(result->count ? &result->candidates[0].prediction : &result->before);
    if (obstacle && is_worthwhile(&sampled, search->fewest_without_room))
        return WG_OBSTACLE_ROOM;
    bool is_by_stride = search->array->only_pads || search->has_wmma;
    return is_by_stride && (obstacle == WG_OBSTACLE_VECTORS || obstacle == WG_OBSTACLE_DISAGREEMENT)
               ? WG_OBSTACLE_STRIDE
               : obstacle;
}

static bool run_search(Search *search, WgError *error) {
    WgSearchResult *result = search->result;
    result->before = wg_layout_predict(&(WgLayout){0}, &search->all);
    if (result->before.conflicts == 0)
        return true;
    for (size_t i = 0; i < search->all.count; i++)
        search->has_wmma |= search->all.items[i].use->is_wmma;
    search->granule = search->has_wmma ? WMMA_STRIDE_BYTES : search->array->granule;
    if (!sample_uses(search, error))
        return false;
    if (search->array->hardware_layout) {
        WgObstacle obstacle = try_swizzle_mode(search);
        result->obstacle = result->count ? wg_main_obstacle(&result->candidates->prediction) : obstacle;
        return true;
    }
    if (!try_families(search, error))
        return false;
    result->obstacle = final_obstacle(search);
    return true;
}

bool wg_layout_search(const WgArray *array, WgSearchResult *result, WgError *error) {
    *result = (WgSearchResult){0};
    Search search = {.array = array,
                     .result = result,
                     .fewest_without_room = DBL_MAX,
                     .cycle_bytes = array->arch->rule->banks * array->arch->rule->bank_bytes};
    bool done = wg_uses_list(&search.all, array, error) && run_search(&search, error);
    wg_uses_free(&search.all);
    wg_uses_free(&search.sample);
    return done;
}
