// Chooses the columns of the swizzle's matrix, by branch and bound.
#include "advice/layout/swizzle.h"

#include "advice/layout/inequations.h"
#include "base/bits.h"

#include <float.h>
#include <stdlib.h>

enum {
    MAX_CHOICES = 32,    // values of a column: at most five bits choose among 32 banks
    WORK_LIMIT = 250000, // inequations and choices looked at in one search, which bounds its time
};

// One more term must break a twentieth less, or it is not worth reading.
static const double WORTHWHILE = 0.95;

typedef struct Matrix {
    uint32_t columns[WG_POSITION_BITS]; // the bits that each bit of the position flips
} Matrix;

typedef struct Choice {
    uint32_t column;
    uint32_t diagonals; // bit n is set when some term shifts by n
    double broken;      // the weight of the inequations that fail
} Choice;

typedef struct Solver {
    const WgInequations *inequations;
    size_t first[WG_POSITION_BITS + 1]; // the inequations whose highest bit is n start at first[n]
    uint32_t source_bits;               // those that occur in some difference, above its own bank bits
    uint32_t max_terms, most_terms;     // in this round, and in the last
    long work_left;
    Matrix current, best;
    double best_broken;
} Solver;

static uint32_t swizzle(const Matrix *matrix, uint32_t position) {
    uint32_t result = position;
    WG_EACH_BIT (bit, position)
        result ^= matrix->columns[bit];
    return result;
}

static double broken_by(const Matrix *matrix, const WgInequations *inequations) {
    double broken = 0;
    for (const WgInequation *item = inequations->items; item < inequations->items + inequations->count;
         item++)
        broken += swizzle(matrix, item->difference) & item->bank_bits ? 0 : item->weight;
    return broken;
}

static uint32_t diagonals_of(uint32_t column, uint32_t bit) {
    uint32_t diagonals = 0;
    WG_EACH_BIT (target, column)
        diagonals |= 1u << (bit - target);
    return diagonals;
}

static int compare_choices(const void *left, const void *right) {
    const Choice *a = left, *b = right;
    if (a->broken != b->broken)
        return a->broken < b->broken ? -1 : 1;
    int order = __builtin_popcount(a->diagonals) - __builtin_popcount(b->diagonals);
    if (!order)
        order = __builtin_popcount(a->column) - __builtin_popcount(b->column);
    return order ? order : (int)a->column - (int)b->column;
}

// Adds each inequation's weight to the values of column `bit` that break it; `broken` is indexed by value >>
// low.
static void rule_out(const Solver *solver, uint32_t bit, uint32_t targets, uint32_t low, double *broken) {
    for (size_t i = solver->first[bit]; i < solver->first[bit + 1]; i++) {
        const WgInequation *item = &solver->inequations->items[i];
        uint32_t forbidden = swizzle(&solver->current, item->difference) & item->bank_bits;
        uint32_t unused = targets & ~item->bank_bits; // by this instance, so any value of them breaks it
        for (uint32_t rest = unused;; rest = (rest - 1) & unused) {
            if (!(forbidden & ~targets))
                broken[(forbidden | rest) >> low] += item->weight;
            if (!rest)
                break;
        }
    }
}

// The values of column `bit` that stay within the limit on terms, the most promising first.
static uint32_t list_choices(Solver *solver, uint32_t bit, Choice before, Choice *choices) {
    uint32_t low = __builtin_ctz(solver->inequations->bank_bits), count = 0;
    // Flipping only bits below the source keeps the matrix triangular, and so the swizzle one-to-one.
    uint32_t targets = solver->inequations->bank_bits & (MAX_CHOICES - 1) << low & (uint32_t)wg_low_bits(bit);
    double broken[MAX_CHOICES] = {0};
    solver->current.columns[bit] = 0;
    rule_out(solver, bit, targets, low, broken);
    solver->work_left -= (long)(solver->first[bit + 1] - solver->first[bit]) + MAX_CHOICES;
    for (uint32_t value = 0; value < MAX_CHOICES; value++) {
        uint32_t column = value << low;
        if (column & ~targets)
            continue;
        Choice choice = {column, before.diagonals | diagonals_of(column, bit), before.broken + broken[value]};
        if ((uint32_t)__builtin_popcount(choice.diagonals) <= solver->max_terms &&
            choice.broken < solver->best_broken)
            choices[count++] = choice;
    }
    qsort(choices, count, sizeof *choices, compare_choices);
    return count;
}

static void choose_columns(Solver *solver, uint32_t bits_left, Choice so_far) {
    if (!bits_left) {
        solver->best = solver->current;
        solver->best_broken = so_far.broken;
        return;
    }
    uint32_t bit = __builtin_ctz(bits_left);
    Choice choices[MAX_CHOICES];
    uint32_t count = list_choices(solver, bit, so_far, choices);
    for (uint32_t i = 0; i < count && choices[i].broken < solver->best_broken && solver->work_left > 0; i++) {
        solver->current.columns[bit] = choices[i].column;
        choose_columns(solver, bits_left & (bits_left - 1), choices[i]);
    }
    solver->current.columns[bit] = 0;
}

// Looks for a matrix that breaks less than `bound`, with as few terms as it can.
static void search_below(Solver *solver, double bound) {
    solver->best_broken = bound;
    for (solver->max_terms = 1; solver->max_terms <= solver->most_terms && solver->best_broken > 0;
         solver->max_terms++) {
        solver->best_broken *= WORTHWHILE;
        solver->work_left = WORK_LIMIT;
        choose_columns(solver, solver->source_bits, (Choice){0});
    }
}

// A mask without holes reads better and is a CuTe swizzle; they are filled where that breaks nothing more.
static uint32_t fill_holes(Solver *solver, uint32_t shift, uint32_t mask) {
    uint32_t filled = (uint32_t)wg_low_bits(wg_bits_to_count(mask + 1)) & -wg_lowest_bit(mask);
    Matrix matrix = solver->best;
    WG_EACH_BIT (target, filled)
        matrix.columns[target + shift] |= 1u << target;
    if (filled == mask ||
        broken_by(&matrix, solver->inequations) > broken_by(&solver->best, solver->inequations))
        return mask;
    solver->best = matrix;
    return filled;
}

static void write_terms(Solver *solver, WgLayout *layout) {
    for (uint32_t shift = 1, count = 0; shift < WG_POSITION_BITS; shift++) {
        uint32_t mask = 0;
        for (uint32_t target = 0; target + shift < WG_POSITION_BITS; target++)
            mask |= solver->best.columns[target + shift] & 1u << target;
        if (mask)
            layout->terms[count++] = (WgSwizzleTerm){shift, fill_holes(solver, shift, mask)};
    }
}

static void solve(const WgInequations *inequations, uint32_t most_terms, WgLayout *layout) {
    Solver solver = {.inequations = inequations, .most_terms = most_terms};
    for (size_t i = 0; i < inequations->count; i++) {
        const WgInequation *item = &inequations->items[i];
        solver.source_bits |= item->difference & ~(item->bank_bits | (item->bank_bits - 1));
        for (uint32_t bit = 32 - __builtin_clz(item->difference); bit <= WG_POSITION_BITS; bit++)
            solver.first[bit] = i + 1;
    }
    double unswizzled = broken_by(&solver.current, inequations);
    if (unswizzled == 0)
        return;
    // Asking for a perfect solution prunes far more, so that comes first.
    search_below(&solver, FLT_MIN);
    if (solver.best_broken > 0)
        search_below(&solver, unswizzled);
    write_terms(&solver, layout);
}

bool wg_swizzle_solve(WgLayout *layout, uint32_t granule, uint32_t most_terms, const WgUses *uses,
                      WgError *error) {
    WgInequations *inequations = calloc(1, sizeof *inequations);
    if (!inequations)
        return wg_out_of_memory(error);
    wg_inequations_collect(inequations, layout, granule, uses);
    solve(inequations, most_terms, layout);
    free(inequations);
    return true;
}
