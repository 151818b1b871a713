// What longer rows add to the dynamic memory of one launch, written so that it follows the macros and inputs
// that the indices follow.
#pragma once

#include "advice/edit/polynomial.h"
#include "advice/edit/rewriter.h"

typedef struct WgGrowth {
    enum {
        WG_GROW_BY_ROWS,  // `rows * (D + 1) * sizeof(float)`, or `bytes + rows * sizeof(float)`
        WG_GROW_BY_SHARE, // `bytes * (D + 1) / D`
        WG_GROW_BY_BYTES, // `bytes + 128`, enough for the most rows that there can be
        WG_GROW_UNKNOWN,  // such a number would be wrong with other macros
    } kind;
    WgExpander expander;
    WgPolynomial size, added; // by rows
    WgPolynomial spare;       // bytes of the last part that are no whole rows, and grow by their share
    double most;              // bytes that it adds
} WgGrowth;

// `limit` is the most that the launch could have had before.
WgGrowth wg_plan_growth(const WgRewriter *rewriter, const WgLaunchRows *launch, double limit);
// Edits the launch's size or another expression, by rows or by share. False, with no edit, unless that has
// the same value.
bool wg_write_growth(WgRewriter *rewriter, const WgGrowth *growth, const WgNode *size);
// Whether an expression is the launch's size, whatever the macros and inputs.
bool wg_is_same_size(const WgGrowth *growth, const WgNode *size);
