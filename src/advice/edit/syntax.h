// The syntax tree of the user's own code, copied out of libclang with only what edits need. Templates appear
// once, as written, so types in them may be unknown.
#pragma once

#include "advice/edit/sources.h"
#include "advice/layout/layout.h"
#include "results/source/libclang.h"

typedef enum WgNodeKind {
    WG_NODE_OTHER,
    WG_NODE_UNIT, // a source file, in which it starts, with all that it includes
    WG_NODE_NAMESPACE,
    WG_NODE_STRUCT,
    WG_NODE_FIELD,
    WG_NODE_TYPEDEF,
    WG_NODE_FUNCTION, // its children include its parameters and its BLOCK
    WG_NODE_METHOD,
    WG_NODE_LAMBDA,
    WG_NODE_TEMPLATE_PARAMETER, // `is_integer` if it is a value; its last child is its default
    WG_NODE_PARAMETER,
    WG_NODE_VARIABLE, // its last child is its initialiser, if it has one
    WG_NODE_BLOCK,
    WG_NODE_ASSEMBLY,
    WG_NODE_TYPE_NAME,
    WG_NODE_TEMPLATE_NAME,
    WG_NODE_NAME, // of a variable or a function, in an expression
    WG_NODE_NUMBER,
    WG_NODE_WRAPPER, // parentheses, or an implicit conversion
    WG_NODE_CAST,
    WG_NODE_SUBSCRIPT, // base, index
    WG_NODE_MEMBER,
    WG_NODE_ADDRESS_OF,
    WG_NODE_DEREFERENCE,
    WG_NODE_UNARY,  // any other; `name` is the operator
    WG_NODE_BINARY, // likewise
    WG_NODE_CHOICE, // ?:
    WG_NODE_RETURN,
    WG_NODE_JUMP, // break or continue
    WG_NODE_FOR,
    WG_NODE_LOOP, // of any other kind
    WG_NODE_SWITCH,
    WG_NODE_IF,
    WG_NODE_CALL, // callee, a CALL for <<<...>>> if it is a launch, arguments
    WG_NODE_SIZEOF,
} WgNodeKind;

// A type as dimensions over an element. A pointer counts as one open dimension, and a reference as none.
typedef struct WgNodeType {
    const char *element;    // canonical, without qualifiers
    uint32_t element_bytes; // 0 when unknown, like the dimensions
    uint32_t element_alignment;
    uint32_t rank, dimensions[WG_LAYOUT_MAX_RANK];
    uint64_t record; // the identity of the element's struct, or 0
    bool is_pointer, is_reference, is_volatile;
    bool is_const; // the object itself, not what it points at
} WgNodeType;

typedef struct WgNode {
    WgNodeKind kind;
    const char *name;
    uint64_t
        identity; // of a declaration, or of the one that a NAME or MEMBER refers to; the same in every unit
    WgSourceSpot spelt;      // its name or first token, where it was typed: perhaps in a macro's definition
    WgSourceSpot start, end; // in the file, where macros are used
    const WgNodeType *type;  // of a variable, field, parameter, cast or type name
    bool is_shared, is_kernel, is_device;
    // Of an expression's type. Narrow is less than an int; dependent is known only in a template's instance.
    bool is_integer, is_unsigned, is_narrow, is_array, is_dependent;
    bool is_constant; // an integer that the compiler knows:
    int64_t value;    // or the offset of a field, which is negative where a template leaves it open
    struct WgNode *parent, *first_child, *last_child, *next;
} WgNode;

// A kernel, or an instance of one, that nvcc built and that did not run.
typedef struct WgIdleKernel {
    const char *name, *symbol; // the first is demangled
    const char *variables;     // the symbols of its shared ones, each after a space
    uint32_t static_bytes;
} WgIdleKernel;

typedef struct WgIdleKernels {
    WG_VEC(WgIdleKernel) list;
    bool is_unknown; // there may be others
    WgArena arena;
} WgIdleKernels; // starts as {0}

void wg_idle_kernels_free(WgIdleKernels *idle);

typedef struct WgSyntax {
    WgSources sources;
    WgNode root;             // its children are the units
    WG_VEC(WgNode *) nodes;  // in the order of the text
    const char *first_error; // that libclang met, or NULL; it parses on
    WgIdleKernels idle;      // for the caller to fill, after the run
    WgArena arena;
} WgSyntax; // starts as {0}, and must not move

// Adds a unit. `flags` are clang's.
bool wg_syntax_parse(WgSyntax *syntax, const WgLibclang *clang, const char *path, const char *const *flags,
                     size_t flag_count, WgError *error);
void wg_syntax_free(WgSyntax *syntax);

// ---- nodes.c ----

// Upwards and downwards past wrappers.
const WgNode *wg_node_wrapped(const WgNode *node);
const WgNode *wg_node_unwrapped(const WgNode *node);
// The nearest FUNCTION or METHOD around it, or NULL.
const WgNode *wg_node_function(const WgNode *node);
// The next node beneath `top` in the order of the text, or NULL.
const WgNode *wg_node_following(const WgNode *node, const WgNode *top);
bool wg_node_contains(const WgNode *outer, const WgNode *inner);
bool wg_node_is(const WgNode *node, WgNodeKind kind, const char *name);
bool wg_node_is_zero(const WgNode *node);

// The VARIABLE or PARAMETER that a NAME refers to, or NULL.
const WgNode *wg_node_declaration(const WgSyntax *syntax, const WgNode *name);
// NULL for a variable without one.
const WgNode *wg_node_initialiser(const WgNode *variable);

// The STRUCT that a declaration has as its type, or points or refers to; or NULL.
const WgNode *wg_declared_struct(const WgSyntax *syntax, const WgNode *declaration);
// Likewise for the object of a MEMBER, where that is a variable, or a member of one.
const WgNode *wg_object_struct(const WgSyntax *syntax, const WgNode *member);
// NULL where the struct has none of that name.
const WgNode *wg_struct_field(const WgNode *definition, const char *name, size_t length);

// Whether nothing takes its value.
bool wg_node_is_statement(const WgNode *expression);

// "" when the callee is no plain name.
const char *wg_node_callee(const WgNode *call);
// The CALL that holds a launch's <<<...>>>, or NULL.
const WgNode *wg_node_configuration(const WgNode *call);
// NULL past the last.
const WgNode *wg_node_argument(const WgNode *call, uint32_t index);
// Whether it may be a call of a function, method or lambda with that name.
bool wg_node_calls(const WgNode *call, const char *name);
// By which a FUNCTION, METHOD or LAMBDA is called.
const char *wg_code_name(const WgNode *code);
uint32_t wg_parameter_position(const WgNode *parameter);

// ---- unseen.c ----

// Any file but those that the command line names.
bool wg_is_header(const WgSyntax *syntax, const WgSource *source);
// For a function, whether any of its declarations is.
bool wg_is_in_header(const WgSyntax *syntax, const WgNode *declaration);
// Whether code that is not in the tree has the name, itself or through a macro.
bool wg_is_left_out(const WgSyntax *syntax, const WgSource *source, WgSourceSpan span, const char *name);
bool wg_is_left_out_anywhere(const WgSyntax *syntax, const char *name);

// ---- macros.c ----

// Whether a macro that another build may define otherwise has a part in the code's values.
bool wg_depends_on_macro(const WgSyntax *syntax, const WgNode *code);
// Whether it is a constant, and the same in every build.
bool wg_is_fixed(const WgSyntax *syntax, const WgNode *expression);
