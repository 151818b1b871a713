// What the files of the parser share. It reads each text once, by recursive descent.
//
// A failure, running out of memory included, jumps straight back to wg_module_parse, which owns all memory
// through this structure. So nothing here returns an error, and nothing may keep memory anywhere else.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "isa/ptx/bounds.h"
#include "isa/ptx/module.h"

#include <setjmp.h>
#include <string.h>

typedef struct WgSlice {
    const char *start;
    size_t length;
} WgSlice;

// The arguments of a "%.*s". A name of any length must leave room for the rest of its message.
#define WG_SPAN_ARGS(span) (int)((span).length < 200 ? (span).length : 200), (span).start

static inline bool wg_slice_is(WgSlice span, const char *text) {
    return strlen(text) == span.length && !memcmp(span.start, text, span.length);
}

static inline WgSlice wg_slice_of(const char *text) {
    return (WgSlice){text, strlen(text)};
}

// Punctuation of one character is its own kind.
typedef enum WgTokenKind {
    WG_TOKEN_END,
    WG_TOKEN_WORD = 256, // with what is joined to it by dots: ld.shared::cta.u32, %tid.x
    WG_TOKEN_DIRECTIVE,  // .reg
    WG_TOKEN_INTEGER,
    WG_TOKEN_FLOAT32,
    WG_TOKEN_FLOAT64,
    WG_TOKEN_STRING,
    WG_TOKEN_OPERATOR, // of two characters
} WgTokenKind;

typedef struct WgToken {
    int kind;
    WgSlice text;
    uint32_t line;
    uint64_t value;
    bool is_unsigned;
} WgToken;

typedef struct WgLexicalScope {
    const struct WgLexicalScope *parent;
    uint32_t depth;
    uint32_t frame_top; // when it opened
    bool closed;
} WgLexicalScope;

// What the parser keeps with a variable or function. `function` and `variable` come first, for casts.
typedef struct WgSymbol {
    union {
        WgFunction function;
        WgVariable variable;
    };
    bool is_function, is_weak;
    const WgFunction *alias;
    size_t first_variable, end_variable; // a function's own, in the parser's list
} WgSymbol;

typedef enum WgSymbolKind { WG_BINDS_SYMBOL, WG_BINDS_REGISTER } WgSymbolKind;

// What a name means in one scope.
typedef struct WgRegisterBinding {
    struct WgRegisterBinding *shadowed;
    const WgLexicalScope *scope;
    WgSymbolKind kind;
    const char *name;
    WgSymbol *symbol;
    WgType type;
    uint32_t width;     // 2 or 4 for a vector register, else 1
    uint32_t count;     // of a declaration like %r<100>
    uint32_t number[4]; // 1 + each element's index among the function's registers; 0 until it is used
} WgRegisterBinding;

typedef struct WgLabelUse {
    const char *name;
    const WgLexicalScope *scope;
    uint32_t line;
} WgLabelUse;

typedef struct WgRegisterParameter {
    WgRegisterBinding *binding;
    const WgVariable *variable;
    bool is_result;
} WgRegisterParameter;

// The function that is being read.
typedef struct WgBody {
    WgFunction *function;
    WG_VEC(WgInstruction) instructions;
    WG_VEC(WgRegister) registers;
    WG_VEC(WgLabelUse) label_uses; // until the body ends, a label operand's index is into this
    WG_VEC(WgRegisterParameter) register_parameters;
    WgMap labels;
    bool ends_with_label;
    WgRegisterBinding *carry;
    uint32_t frame_top,
        frame_floor; // closing a scope frees the frame down to the floor, below which .local lies
} WgBody;

// File names and the names of inlined functions come last in a text, so places are drafts until it ends.
typedef struct WgPlaces {
    WG_VEC(struct WgDraftPlace *) drafts;
    WgMap draft_by_key, latest_at; // the latter by file, line and column, for `inlined_at`
    WgMap files, file_by_basename, string_labels;
    WG_VEC(char) strings; // .debug_str
    const WgPlace *current;
    bool at_line_zero;
    const struct WgDraftPlace *unused; // of the last .loc, until an instruction follows it
    uint8_t opened_calls;              // for that instruction
    WgMap final_by_key;                // over all texts
} WgPlaces;

typedef struct WgParser {
    WgModule *module;
    WgError *error;
    jmp_buf failure;
    WgArena scratch;
    WgPtxSource *source;
    bool is_newer_ptx;                 // than the instruction table
    const char *cursor, *previous_end; // behind the token, and behind the one before it
    uint32_t line, previous_line;
    WgToken token;
    unsigned nesting; // of expressions
    WgLexicalScope *scope;
    WgMap names, ranges, linked, mnemonics, strings;
    WG_VEC(WgSymbol *) functions;
    WG_VEC(WgVariable *) variables; // NULL where a declaration was replaced
    WG_VEC(WgOperand) items;        // of the vectors and lists being read
    WG_VEC(const WgVariable *) parameters;
    WG_VEC(uint8_t) initial;
    WG_VEC(WgRelocation) relocations;
    size_t initial_total;
    WgBody body;
    WgPlaces places;
} WgParser;

// parser.c: failures and memory.
_Noreturn void wg_ptx_fail_at(WgParser *p, uint32_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void wg_ptx_out_of_memory(WgParser *p);
void *wg_ptx_alloc(WgParser *p, WgArena *arena, size_t count, size_t item_size);
void *wg_ptx_keep(WgParser *p, const void *items, size_t count, size_t item_size);
void wg_ptx_put(WgParser *p, WgMap *map, const void *key, size_t key_size, const void *value);
// The module's one copy of a string.
const char *wg_ptx_intern(WgParser *p, WgSlice text);

#define WG_PTX_PUSH(p, vec, ...) (WG_PUSH(vec, __VA_ARGS__) ? (void)0 : wg_ptx_out_of_memory(p))

// lexer.c
void wg_ptx_start(WgParser *p);
void wg_ptx_next(WgParser *p);
// Fails with "expected WHAT, found" the token.
_Noreturn void wg_ptx_expected(WgParser *p, const char *what);
bool wg_ptx_accept(WgParser *p, int kind);
bool wg_ptx_accept_text(WgParser *p, const char *text);
void wg_ptx_expect(WgParser *p, char punctuation);
WgSlice wg_ptx_word(WgParser *p, const char *what);
uint64_t wg_ptx_integer(WgParser *p, const char *what, uint64_t limit);
const char *wg_ptx_string(WgParser *p);
void wg_ptx_skip_past(WgParser *p, char punctuation);
// From a `{` to just past its `}`.
void wg_ptx_skip_braces(WgParser *p);

// constants.c: an INTEGER, FLOAT32 or FLOAT64 operand.
WgOperand wg_ptx_constant(WgParser *p);
uint64_t wg_ptx_integer_constant(WgParser *p);
// Whatever is added to a name or taken from it: `+ 4`, `+-4`, or nothing.
uint64_t wg_ptx_offset(WgParser *p);

// scopes.c
void wg_ptx_open_scope(WgParser *p);
void wg_ptx_close_scope(WgParser *p);
WgRegisterBinding *wg_ptx_bind(WgParser *p, WgSlice name, WgSymbolKind kind);
WgRegisterBinding *wg_ptx_bind_range(WgParser *p, WgSlice prefix, uint32_t count);
WgRegisterBinding *wg_ptx_lookup(WgParser *p, WgSlice name);
WgOperand wg_ptx_register(WgParser *p, WgRegisterBinding *binding, unsigned element);

// symbols.c
typedef enum WgLinkage { WG_LINK_NONE, WG_LINK_EXTERN, WG_LINK_VISIBLE, WG_LINK_WEAK } WgLinkage;
// The symbol that an earlier declaration gave this name, here or in another text; else a new, nameless one.
WgSymbol *wg_ptx_symbol(WgParser *p, WgSlice name, WgLinkage linkage, bool is_function);
void wg_ptx_alias(WgParser *p);
void wg_ptx_link(WgParser *p);

// variables.c
bool wg_ptx_at_variable(const WgParser *p);
void wg_ptx_variables(WgParser *p, WgLinkage linkage);
void wg_ptx_registers(WgParser *p);
WgVariable *wg_ptx_parameter(WgParser *p, bool is_result);
// A nameless .param variable of the current scope.
WgVariable *wg_ptx_temporary(WgParser *p, WgType type);

// initializers.c: `shape` counts the elements at each level of braces, 0 where the values decide.
void wg_ptx_initializer(WgParser *p, WgVariable *variable, const uint64_t *shape, unsigned rank);

// functions.c
void wg_ptx_function(WgParser *p, WgLinkage linkage);

// labels.c
void wg_ptx_label(WgParser *p, WgSlice name);
WgOperand wg_ptx_use_label(WgParser *p, WgSlice name, WgOperandKind kind);
void wg_ptx_resolve_labels(WgParser *p);

// instructions.c: `start` is where the statement began; the parser has read its guard and first word.
void wg_ptx_instruction(WgParser *p, const WgToken *start, const WgOperand *guard, WgSlice name);
// What a function does with its .reg parameters on entry, and a `ret` that nobody wrote.
void wg_ptx_add_prologue(WgParser *p);
void wg_ptx_add_return(WgParser *p);

// operands.c
WgOperand wg_ptx_operand(WgParser *p);
// An operand of a video instruction.
WgOperand wg_ptx_part(WgParser *p);
WgOperand wg_ptx_group(WgParser *p, WgOperandKind kind, const WgOperand *items, size_t count);
// The operands up to `closer`, of which the parser has read the opener.
WgOperand wg_ptx_items(WgParser *p, WgOperandKind kind, char closer);

// places.c
void wg_ptx_file(WgParser *p);
void wg_ptx_loc(WgParser *p);
// For the instruction that is being read.
uint8_t wg_ptx_take_opened_calls(WgParser *p);
void wg_ptx_section(WgParser *p);
// Makes final the places of the text that has just ended.
void wg_ptx_finish_places(WgParser *p);
void wg_ptx_free_places(WgPlaces *places);

// From `start` to the end of the last token taken.
static inline WgTextRange wg_ptx_range_from(const WgParser *p, const char *start) {
    return (WgTextRange){(uint32_t)(start - p->source->text), (uint32_t)(p->previous_end - p->source->text)};
}
