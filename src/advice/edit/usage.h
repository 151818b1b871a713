// How the source uses one shared array: every place that names an element, and every pointer into it.
//
// An edit can be sure only when each pointer is followed to its end. The first that cannot be is an escape,
// and the array then gets no patch.
#pragma once

#include "advice/edit/syntax.h"
#include "advice/layout/arrays.h"

// Why an edit cannot be made, and the code to blame.
typedef struct WgRefusal {
    const char *reason; // a lowercase clause; NULL when there is nothing against it
    const WgNode *node; // may be NULL
} WgRefusal;

// One term of a pointer's distance from the start of its row.
typedef struct WgPathStep {
    const WgNode *node, *index; // no index: the pointer stays, and its type is wider than an element
    uint32_t bytes;             // for each unit of the index; 0 for an element's
    bool is_backward;
    bool may_be_other; // the pointer that it steps may point into other memory too
    uint32_t count;    // with the earlier ones
    const struct WgPathStep *previous;
} WgPathStep;

// The argument that gives wmma the length of a row.
typedef struct WgStride {
    const WgNode *node;
    const WgPathStep *steps; // of the fragment's pointer
    uint32_t bytes;          // as in a step
} WgStride;

// What is known of a pointer to one element or row, by the way that it came.
typedef struct WgElementPointer {
    const WgPathStep *steps;
    uint32_t stride;   // bytes of its type; 0 for an element's
    bool is_flat;      // no step can be checked: it starts a whole matrix, or its type is not known
    bool is_to_rows;   // its type is an array
    bool is_reference; // it stands for the element itself
    bool may_be_other; // it came through something that other memory may come through
} WgElementPointer;

// A variable or parameter that stands for the array, or points into it.
typedef struct WgView {
    const WgNode *declaration;
    enum {
        WG_VIEW_ARRAY,   // all of it, or the part left after `depth` subscripts
        WG_VIEW_OFFSET,  // a flat array from some element on, indexed in turn
        WG_VIEW_LINEAR,  // all of a matrix, as one flat array
        WG_VIEW_POINTER, // one element, or one row
    } kind;
    uint32_t depth;
    uint32_t ratio;     // elements of the array in one of its own: 4 for a float4 * on floats
    const WgNode *base; // of an offset: the declaration that it is measured from
    WgElementPointer pointer;
} WgView;

// An expression that chooses one element.
typedef struct WgElementUse {
    const WgNode *name; // of the array or a view, with which it starts
    const WgNode *last; // its last SUBSCRIPT, or its outermost `+`
    WgView view;        // as `last` sees it
} WgElementUse;

// What a pointer variable is taken for.
typedef enum WgReading {
    WG_READ_PLAINLY,
    WG_READ_BY_PITCH,   // each pointer is the start plus rows times a pitch plus a column: see pitches.h
    WG_READ_AS_OFFSETS, // in a flat array, any place at all, since it may be given several
    WG_READ_AS_ROWS,    // a row is a flat array of its own, for layouts that treat all rows alike
    WG_READ_LINEARLY,   // a pointer to the start of a matrix runs through all of its rows
    WG_READING_COUNT,
} WgReading;

typedef struct WgUsage {
    const WgSyntax *syntax;
    WgReading reading;
    const WgNode *declaration;
    const WgNode *root; // what gives the elements their type: the declaration, or the pointer that raw bytes
                        // are cast to
    const WgNode *kernel; // that a dynamic array belongs to; otherwise NULL
    const WgNode
        *overlay; // for a member of a struct that is laid over dynamic memory, the variable that does so
    // The root comes first. Other shared arrays among them go through the same pointers, and so must get the
    // same layout.
    WG_VEC(WgView) views;
    WG_VEC(WgElementUse) elements;
    WG_VEC(const WgNode *) handed; // names whose value goes to another view
    WG_VEC(WgStride) strides;
    WG_VEC(const WgPathStep *) steps;      // each must end in the row where it began
    WG_VEC(const WgNode *) unknown_widths; // accesses whose width only a run can tell
    const WgNode *row_pointer;             // relies on the elements of a row being adjacent
    uint32_t widest_cast;                  // bytes that are read as one
    bool is_reinterpreted;                 // by a cast, or by code that is not C++
    bool uses_element_size;                // which a padded struct would change
    WgRefusal escape;
    WgArena arena;
    uint32_t returns; // followed from one function to the next
    bool failed;      // memory ran out
} WgUsage;

void wg_usage_free(WgUsage *usage);

// Replaces the shape that was guessed from the text with the compiler's, where that is known. False when
// neither knows it.
bool wg_usage_correct_shape(const WgUsage *usage, WgRecordedArray *recorded);

// The compiler joins accesses too, which the PTX does not tell from a vector that the program wrote.
void wg_usage_correct_widths(const WgUsage *usage, WgArray *array);

// Whether the NAME, or for a field the MEMBER, refers to the view, and is in code that this array can reach.
bool wg_usage_names(const WgUsage *usage, const WgNode *node, const WgNode *declaration);
// Keeps the first.
void wg_usage_escape(WgUsage *usage, const WgNode *node, const char *reason);

// The view with that declaration's identity, or NULL.
const WgView *wg_usage_view(const WgUsage *usage, uint64_t identity);

// ---- roots.c ----

// The declaration of a variable of the record, or NULL.
const WgNode *wg_find_declaration(const WgSyntax *syntax, const WgSharedVariable *variable);
bool wg_is_kernel_of(const WgNode *function, const WgKernelRecord *kernel);
// Sets `declaration`, `root` and `kernel`, or else `escape`.
void wg_usage_find_root(WgUsage *usage, WgInstanceOrigin origin);

// ---- members.c ----

// Makes an escape of anything but the root's own uses that a change of the root's size would show in.
void wg_usage_check_struct(WgUsage *usage);

// ---- assignments.c ----

// A view is indexed in the new way whatever it is given, so all that it is given must be views too. The first
// adds those that can be, and the second makes an escape of any that is left.
void wg_usage_adopt_assignments(WgUsage *usage, WgView view);
void wg_usage_check_assignments(WgUsage *usage, WgView view);

// ---- pointers.c ----

// Follows one use of a view to its end, adding to `usage`.
void wg_usage_follow(WgUsage *usage, const WgNode *name, WgView view);

// ---- follow.c ----

// False only when memory runs out. Free it either way.
bool wg_usage_find(WgUsage *usage, const WgSyntax *syntax, WgInstanceOrigin origin, WgReading reading);

// ---- rows.c ----

// Makes an escape of any index that may leave its row on another input. The shapes must be correct by now.
void wg_usage_check_rows(WgUsage *usage, const WgRecordedArray *recorded);
