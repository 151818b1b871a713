// Sizes as polynomials in the names that the host uses at one launch: `2 * ROWS * D * sizeof(float)` is 8
// times ROWS times D. A kernel's parameters and blockDim stand for what that launch gives them, so an
// expression of the kernel can be compared with one of the host, and holds for any value of a macro or an
// input.
#pragma once

#include "advice/edit/launches.h"
#include "base/text.h"

enum { WG_MAX_UNKNOWNS = 12, WG_MAX_MONOMIALS = 12, WG_MAX_LENGTHENED = 8 };

typedef struct WgMonomial {
    int64_t coefficient;
    uint8_t powers[WG_MAX_UNKNOWNS];
} WgMonomial;

typedef struct WgPolynomial {
    WgMonomial terms[WG_MAX_MONOMIALS]; // by falling powers; none is 0
    uint32_t count;
    bool is_unknown; // which any arithmetic passes on
} WgPolynomial;

typedef struct WgExpander {
    WgRangeScope scope;
    const WgNode *kernel, *name; // the second is the kernel's, at the launch
    bool folds_constants;        // a named constant is taken for its value, if every build gives it that
    const WgNode *unknowns[WG_MAX_UNKNOWNS]; // each where it was first met
    uint32_t unknown_count;
    const WgNode *size_of; // the first sizeof that was met
    bool sizes_differ;
    struct {
        const WgNode *node;
        uint32_t pad;
    } lengthened[WG_MAX_LENGTHENED]; // taken to be so much more than they are
    uint32_t lengthened_count;
} WgExpander;

WgPolynomial wg_expand(WgExpander *expander, const WgNode *expression);

WgPolynomial wg_polynomial_constant(int64_t value);
// a + b * factor
WgPolynomial wg_polynomial_add(WgPolynomial a, WgPolynomial b, int64_t factor);
// Unknown unless it leaves no remainder.
WgPolynomial wg_polynomial_divide(WgPolynomial a, WgPolynomial b);
bool wg_polynomial_equals(WgPolynomial a, WgPolynomial b);
// Whether it is known, and subtracts nothing.
bool wg_polynomial_is_natural(WgPolynomial a);
// The most that a natural one can be at a launch that works.
double wg_polynomial_most(WgExpander *expander, WgPolynomial a);
// Writes a natural one, in parentheses if it is a sum. False if its names would mean something else at
// `site`.
bool wg_polynomial_text(WgText *text, const WgExpander *expander, WgPolynomial a, const WgNode *site);

// Whether the node is all that a macro without parameters gives, and that is a constant.
bool wg_is_macro_constant(const WgNode *node);
