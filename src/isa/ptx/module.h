// A PTX module as data: variables, functions, instructions and the source places that they came from.
// Names are resolved and operands counted by the parser, so those who read a module can trust its shape.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "isa/ptx/opcodes.h"

#include <stdint.h>

typedef enum WgType {
    WG_NO_TYPE,
    WG_PRED,
    WG_B1,
    WG_B8,
    WG_B16,
    WG_B32,
    WG_B64,
    WG_B128,
    WG_U4,
    WG_U8,
    WG_U16,
    WG_U32,
    WG_U64,
    WG_U16X2,
    WG_S4,
    WG_S8,
    WG_S16,
    WG_S32,
    WG_S64,
    WG_S16X2,
    WG_F16,
    WG_F16X2,
    WG_BF16,
    WG_BF16X2,
    WG_TF32,
    WG_F32,
    WG_F32X2,
    WG_F64,
    WG_E4M3,
    WG_E4M3X2,
    WG_E5M2,
    WG_E5M2X2,
    WG_E2M1,
    WG_E2M1X2,
    WG_E2M3,
    WG_E2M3X2,
    WG_E3M2,
    WG_E3M2X2,
    WG_UE8M0,
    WG_UE8M0X2,
    WG_UE5M3,
    WG_UE5M3X2,
    WG_U8X4,
    WG_S8X4,
    WG_TYPE_COUNT,
} WgType;

unsigned wg_type_bits(WgType type);  // 1 for a predicate
bool wg_type_is_signed(WgType type); // the signed integers
bool wg_type_is_float(WgType type);
const char *wg_type_name(WgType type);                 // "u32"
WgType wg_type_named(const char *name, size_t length); // WG_NO_TYPE if there is none

typedef enum WgSpace {
    WG_GENERIC,
    WG_GLOBAL,
    WG_CONST,
    WG_LOCAL,
    WG_PARAM,
    WG_SHARED,
    WG_SHARED_CLUSTER,
} WgSpace;

// One for each distinct place, so places compare by pointer.
typedef struct WgPlace {
    const char *file;
    uint32_t line, column;
    const char *function;             // the inlined function's symbol, or NULL
    const struct WgPlace *inlined_at; // the call that it was inlined into, or NULL
} WgPlace;

// An address inside an initial value: `size` bytes at `offset` hold (target's address + addend) >> shift.
typedef struct WgRelocation {
    uint64_t offset;
    uint32_t size, shift;
    int64_t addend;
    bool generic;                      // the generic address, not the one within the variable's space
    const struct WgVariable *variable; // one of these two
    const struct WgFunction *function;
} WgRelocation;

typedef struct WgVariable {
    const char *name;
    WgSpace space;
    WgType type;
    uint64_t size; // bytes; 0 for `extern .shared x[]`
    uint32_t alignment;
    uint32_t index; // in the module's `variables`: declaration order
    uint32_t ptx_line;
    bool is_public; // .visible, .weak or .common
    bool is_extern; // no text of the module defines it
    bool is_array, is_managed, is_kernel_parameter;
    bool is_pointer;                // a parameter declared .ptr
    const struct WgFunction *owner; // NULL at module scope
    // For parameters and for .local and .param variables of a function: see WgFunction.
    uint32_t offset;
    const uint8_t *initial; // the first `initial_size` bytes; the rest are zero
    uint64_t initial_size;
    const WgRelocation *relocations;
    uint32_t relocation_count;
} WgVariable;

typedef enum WgOperandKind {
    WG_OPERAND_REGISTER, // `index` into the function's registers; `negated` for !p and -a; `name` for a.b0
    WG_OPERAND_INTEGER,  // `value`
    WG_OPERAND_FLOAT32,  // `value` holds the bits
    WG_OPERAND_FLOAT64,  // likewise; also decimal literals
    WG_OPERAND_SPECIAL,  // `name` is "%tid.x", "%laneid" and so on
    WG_OPERAND_VARIABLE, // the address of `variable`, plus `value`
    WG_OPERAND_FUNCTION, // `function`
    WG_OPERAND_LABEL,    // `index` into the function's instructions
    WG_OPERAND_SINK,     // _
    WG_OPERAND_ADDRESS,  // [items[0] + value]; further items are tensor coordinates
    WG_OPERAND_VECTOR,   // {items}
    WG_OPERAND_PAIR,     // items[0]|items[1]
    WG_OPERAND_LIST,     // (items) of a call; the labels of a brx.idx
} WgOperandKind;

typedef struct WgOperand {
    WgOperandKind kind;
    bool written; // set on the operand and on all its items
    bool negated;
    uint32_t index, count;
    uint64_t value;
    union {
        const char *name;
        const WgVariable *variable;
        const struct WgFunction *function;
        const struct WgOperand *items; // `count` of them
    };
} WgOperand;

typedef struct WgTextRange {
    uint32_t start, end; // offsets of bytes
} WgTextRange;

// Beyond what is written, operands hold the carry flag, which is a predicate register of the function: an
// instruction that reads it (addc) has it appended, and one that sets it (.cc) has it appended, written,
// last. A call always has three: the list of results, the callee or a register, the list of arguments.
// Both lists hold only .param variables of the caller's frame, and those of a direct call fit the callee.
typedef struct WgInstruction {
    const WgOpcode *opcode;
    const char *const *modifiers; // as written, without the dot and without the types: "rn", "shared::cta"
    uint64_t modifier_set[(WG_MODIFIER_COUNT + 63) / 64];
    const WgOperand *operands;
    const WgOperand *guard; // or NULL
    uint8_t modifier_count, operand_count, type_count;
    uint8_t vector_size;  // 1, 2, 4 or 8
    uint8_t opened_calls; // of the inlined calls in its place, how many start here, from the innermost
    WgType types[5];      // in the order written
    WgSpace space;        // the first that is named
    WgMemoryOrder order;  // as named, or else the default; ld.cv is volatile
    WgScope scope;
    uint32_t id; // from 0 up, over the whole module
    uint32_t ptx_line;
    const char *text;     // as written, on one line
    WgTextRange range;    // in its source, from its guard to before its `;`; empty if the parser added it
    const WgPlace *place; // NULL without line information
    const struct WgFunction *function;
} WgInstruction;

static inline bool wg_instruction_is(const WgInstruction *instruction, WgOpcodeId id) {
    return instruction->opcode->id == id;
}

static inline bool wg_instruction_has(const WgInstruction *instruction, WgModifier modifier) {
    return instruction->modifier_set[modifier / 64] >> modifier % 64 & 1;
}

// Whether it has any of these WgOpcodeTraits.
static inline bool wg_instruction_does(const WgInstruction *instruction, unsigned traits) {
    return instruction->opcode->traits & traits;
}

// Whether repeating it can show what other threads have done, so that it can end a wait.
static inline bool wg_polls(const WgInstruction *instruction) {
    return wg_instruction_does(instruction,
                               instruction->order == WG_WEAK ? WG_POLLS : WG_POLLS | WG_POLLS_IF_STRONG);
}

static inline bool wg_acquires(WgMemoryOrder order) {
    return order == WG_ACQUIRE || order == WG_ACQ_REL;
}

static inline bool wg_releases(WgMemoryOrder order) {
    return order == WG_RELEASE || order == WG_ACQ_REL;
}

// Sets the modifiers, and the set, order and scope that follow from them and the opcode. It keeps `names`.
void wg_instruction_set_modifiers(WgInstruction *instruction, const char *const *names, unsigned count);
// From a modifier such as m16n8k16; `k` is 0 if it has none.
bool wg_instruction_shape(const WgInstruction *instruction, unsigned *m, unsigned *n, unsigned *k);
// Whether the first or second of a product's `row` and `col` modifiers is there, and is `layout`.
bool wg_instruction_layout_is(const WgInstruction *instruction, unsigned index, WgModifier layout);

// Describes an error in `instruction`, with its PTX line, its source place and its text. Gives false.
bool wg_instruction_fail(const WgInstruction *instruction, WgError *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// The bits of a literal where `type` is expected.
uint64_t wg_literal_bits(const WgOperand *literal, WgType type);

// A .b128 register is one register here. Each element of a `.reg .v4` is one of its own.
typedef struct WgRegister {
    const char *name;
    WgType type;
} WgRegister;

// The text that a function came from. A linked module has several.
typedef struct WgPtxSource {
    const char *name, *text;
    size_t size;
    const char *target; // "sm_90a"
    unsigned sm;        // 90
    bool debug;         // `.target sm_90, debug`
} WgPtxSource;

typedef struct WgFunction {
    const char *name;
    const WgPtxSource *source;
    uint32_t index; // in the module's `functions`
    uint32_t ptx_line;
    WgTextRange body; // in its source, braces included
    bool is_kernel, has_body, address_taken;
    // A kernel's parameters lie in a buffer of `parameter_bytes`. Those of other functions, their results,
    // and every function's .local and .param variables lie in a frame of `frame_bytes`. Both go by `offset`.
    // A parameter declared `.reg` has a variable here too, which the parser loads or stores for the body.
    const WgVariable *const *parameters, *const *results;
    uint32_t parameter_count, result_count;
    uint32_t parameter_bytes, frame_bytes, frame_alignment;
    const WgRegister *registers; // only those that are used
    uint32_t register_count;
    const WgInstruction *instructions; // a body always ends with ret, exit, trap or an unguarded branch
    uint32_t instruction_count;
    // From the directives; 0 where there is none.
    uint32_t max_threads[3], required_threads[3], cluster_size[3], max_registers, min_blocks;
    uint32_t max_cluster_blocks;
    bool needs_cluster;       // .explicitcluster
    bool blocks_are_clusters; // a launch's grid counts clusters
} WgFunction;

typedef struct WgModule {
    const WgFunction *const *functions;
    const WgVariable *const *variables; // of every scope
    uint32_t function_count, variable_count, instruction_count;
    WgArena arena;
} WgModule;

// Parses and links `count` texts, of which it reads only name, text and size, and keeps copies.
WgModule *wg_module_parse(const WgPtxSource *sources, size_t count, WgError *error);
void wg_module_free(WgModule *module);
const WgFunction *wg_module_function(const WgModule *module, const char *name);
const WgVariable *wg_module_variable(const WgModule *module, const char *name);
// Whether the module's functions come from several texts, which nvcc would assemble apart and link.
bool wg_module_is_linked(const WgModule *module);

// Sets reached[f->index] for `kernel` and each function that it may call; an indirect call may reach any
// function whose address is taken. False when memory runs out.
bool wg_module_reach(const WgModule *module, const WgFunction *kernel, bool *reached);
