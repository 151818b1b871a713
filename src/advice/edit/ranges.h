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

enum { WG_MAX_BINDINGS = 48 };

typedef struct WgRangeScope {
    const WgSyntax *syntax;
    double block[3];        // the most that blockDim can be
    bool is_block_exact[3]; // or just what it is
    struct {
        uint64_t identity;
        double value;
    } bindings[WG_MAX_BINDINGS]; // template parameters, in one instance; or variables, in one run
    uint32_t binding_count;
    const char *element; // a type that a template chooses, as WgNodeType has it; or NULL
    uint32_t element_bytes;
    bool natural_remainders; // `a % b` is taken not to be negative
    bool met_input;          // set when a value comes from the run, and not just from a template's instance
    uint32_t depth, work;
} WgRangeScope;

static inline bool wg_is_exact(WgInterval range) {
    return range.low == range.high;
}

// Replaces any earlier value. Past WG_MAX_BINDINGS, the name stays unknown.
void wg_range_bind(WgRangeScope *scope, uint64_t identity, double value);

WgInterval wg_range_of(WgRangeScope *scope, const WgNode *expression);
// Where its value is used at `site`, under the conditions around that.
WgInterval wg_range_at(WgRangeScope *scope, const WgNode *expression, const WgNode *site);
// Whether a `for` loop around the site cannot start, as one up to `n - 1` where n is 1.
bool wg_is_never_reached(WgRangeScope *scope, const WgNode *site);
// Of one axis of an expression that is a dim3, or is made into one.
WgInterval wg_range_of_dim3(WgRangeScope *scope, const WgNode *expression, uint32_t axis);
// Finds the expression of that axis, or NULL for one that is left at 1. False when it cannot be told.
bool wg_dim3_axis(const WgSyntax *syntax, const WgNode *expression, uint32_t axis, const WgNode **length);
// Whether code beneath `within` may change the variable.
bool wg_is_written(const WgSyntax *syntax, const WgNode *variable, const WgNode *within);
// Whether a variable or parameter keeps the value that it starts with.
bool wg_is_unchanging(const WgSyntax *syntax, const WgNode *variable);
// 0 to 2 for `threadIdx.x` to `threadIdx.z`, or for those of another built-in variable; otherwise -1.
int wg_builtin_axis(const WgNode *node, const char *builtin);
