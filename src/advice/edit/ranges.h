// The values that an integer expression can take on any input: interval analysis on the syntax tree.
//
// It knows constants, threadIdx, variables that are never changed, the counters of `for` loops, the arguments
// of every call, and the conditions under which an expression is reached. All else may have any value.
#pragma once

#include "advice/edit/syntax.h"

// Whole numbers, or infinite.
typedef struct WgInterval {
    double low, high;
} WgInterval;

typedef struct WgRangeScope {
    const WgSyntax *syntax;
    double block[3]; // the most that blockDim can be
    struct {
        uint64_t identity;
        uint32_t value;
    } bindings[WG_LAYOUT_MAX_RANK]; // template parameters, in one instance
    uint32_t binding_count;
    bool met_input; // set when a value comes from the run, and not just from a template's instance
    uint32_t depth, work;
} WgRangeScope;

WgInterval wg_range_of(WgRangeScope *scope, const WgNode *expression);
// Of one axis of an expression that is a dim3, or is made into one.
WgInterval wg_range_of_dim3(WgRangeScope *scope, const WgNode *expression, uint32_t axis);
// Whether code beneath `within` may change the variable.
bool wg_is_written(const WgSyntax *syntax, const WgNode *variable, const WgNode *within);
