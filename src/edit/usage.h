// How the source uses one shared array: every place that names an element, and every pointer into it.
//
// An edit can be sure only when each pointer is followed to its end. The first that cannot be is an escape,
// and the array then gets no patch.
#pragma once

#include "edit/syntax.h"
#include "layout/arrays.h"

// Why an edit cannot be made, and the code to blame.
typedef struct WgRefusal {
    const char *reason; // a lowercase clause; NULL when there is nothing against it
    const WgNode *node; // may be NULL
} WgRefusal;

// A variable or parameter that stands for the array, or points into it.
typedef struct WgView {
    const WgNode *declaration;
    enum {
        WG_VIEW_ARRAY,   // all of it, or the part left after `depth` subscripts
        WG_VIEW_OFFSET,  // a flat array from some element on, indexed in turn
        WG_VIEW_POINTER, // one element, or one row
    } kind;
    uint32_t depth;
    uint32_t ratio;     // elements of the array in one of its own: 4 for a float4 * on floats
    const WgNode *base; // of an offset: the declaration that it is measured from
    bool is_flat;       // of a pointer: it starts a whole matrix, so stepping from it may cross rows
} WgView;

// An expression that chooses one element.
typedef struct WgElementUse {
    const WgNode *name; // of the array or a view, with which it starts
    const WgNode *last; // its last SUBSCRIPT, or its outermost `+`
    WgView view;        // as `last` sees it
} WgElementUse;

typedef struct WgUsage {
    const WgSyntax *syntax;
    const WgNode *declaration;
    const WgNode *root; // what gives the elements their type: the declaration, or the pointer that raw bytes
                        // are cast to
    const WgNode *kernel; // that a dynamic array belongs to; otherwise NULL
    WG_VEC(WgView) views;
    WG_VEC(WgElementUse) elements;
    WG_VEC(const WgNode *) arguments; // that hand the array to a function of the user's
    WG_VEC(const WgNode *) strides;   // arguments that give wmma the length of a row
    const WgNode *row_pointer;        // relies on the elements of a row being adjacent
    uint32_t widest_cast;             // bytes that are read as one
    WgRefusal escape;
    bool failed; // memory ran out
} WgUsage;

// The declaration of a variable of the record, or NULL.
const WgNode *wg_find_declaration(const WgSyntax *syntax, const WgSharedVariable *variable);

// False only when memory runs out. Free it either way.
bool wg_usage_find(WgUsage *usage, const WgSyntax *syntax, const WgRecordedArray *array);
void wg_usage_free(WgUsage *usage);

// Replaces the shape that was guessed from the text with the compiler's, where that is known.
void wg_usage_correct_shape(WgUsage *usage, WgArray *array);

// Whether the NAME refers to the view, and is in code that this array can reach.
bool wg_usage_names(const WgUsage *usage, const WgNode *node, const WgNode *declaration);
// Keeps the first.
void wg_usage_escape(WgUsage *usage, const WgNode *node, const char *reason);

// ---- pointers.c ----

// Follows one use of a view to its end, adding to `usage`.
void wg_usage_follow(WgUsage *usage, const WgNode *name, WgView view);
