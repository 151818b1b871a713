// What kind of thing each instruction is. opcodes.def has one row for each, and the parser resolves an
// instruction's row, modifiers, order and scope once. Code outside isa asks those, and never reads a name.
#pragma once

#include <stddef.h>

#define WG_PTX_VERSION 9.2 // the newest that the table describes

typedef enum WgOpcodeId {
#define OPCODE(ID, ...) WG_OP_##ID,
#include "isa/ptx/opcodes.def"
#undef OPCODE
    WG_OPCODE_COUNT,
    WG_OP_UNKNOWN_FORM = WG_OPCODE_COUNT,
} WgOpcodeId;

typedef enum WgModifier {
#define MODIFIER(ID, NAME) WG_MOD_##ID,
#include "isa/ptx/modifiers.def"
#undef MODIFIER
    WG_MODIFIER_COUNT,
} WgModifier;

// The broad kinds of instruction.
typedef enum WgFamily {
    WG_FAMILY_ARITHMETIC, // results depend on the lane's own operands alone: add, cvt, setp, selp, mov ...
    WG_FAMILY_MEMORY,     // ld, ldu, st, atom, red, cvta, isspacep, mapa, getctarank, alloca, stacksave ...
    WG_FAMILY_CONTROL,    // bra, brx.idx, call, ret, exit, trap, brkpt, nanosleep
    WG_FAMILY_SYNC,       // bar, barrier, barrier.cluster, fence, membar
    WG_FAMILY_WARP,       // bar.warp.sync, shfl, vote, match, redux, elect, activemask
    WG_FAMILY_ASYNC,      // cp.*, mbarrier.*, st.async, red.async, tensormap.*
    WG_FAMILY_MATRIX,     // ldmatrix, stmatrix, movmatrix, mma, wmma.*, wgmma.*
    WG_FAMILY_HINT,       // no effect but to zero what they write: prefetch, createpolicy, setmaxnreg ...
    WG_FAMILY_REFUSED,    // known, and refused by name when a launched kernel holds one: tex, tcgen05 ...
} WgFamily;

// What it does to the program's data in memory. The bytes of an mbarrier or a tensor map do not count.
typedef enum WgAccessClass { WG_NO_ACCESS, WG_LOADS, WG_STORES, WG_UPDATES, WG_COPIES } WgAccessClass;

typedef enum WgMemoryOrder {
    WG_WEAK,
    WG_VOLATILE,
    WG_RELAXED,
    WG_ACQUIRE,
    WG_RELEASE,
    WG_ACQ_REL
} WgMemoryOrder;
typedef enum WgScope { WG_SCOPE_BLOCK, WG_SCOPE_CLUSTER, WG_SCOPE_DEVICE } WgScope;

// An asynchronous access stays pending, although the executor moves its bytes at once, until ...
typedef enum WgAsync {
    WG_SYNCHRONOUS,
    WG_ASYNC_COPY,     // cp.async: a wait covers its group, or an mbarrier takes it over
    WG_ASYNC_BULK,     // a bulk copy that reads shared memory: a bulk wait covers its group
    WG_ASYNC_MMA,      // wgmma: a wgmma wait covers its group
    WG_ASYNC_MBARRIER, // a bulk copy, st.async or red.async: the current phase of its mbarrier ends
} WgAsync;

typedef enum WgOpcodeTrait {
    WG_POLLS = 1 << 0,           // it can give another result each time, as other threads write
    WG_POLLS_IF_STRONG = 1 << 1, // likewise, unless it is weak
    WG_FENCES = 1 << 2,
    WG_PAUSES = 1 << 3, // a waiting loop may hold it and still only wait
    WG_JUMPS = 1 << 4,  // to a label
    WG_LEAVES = 1 << 5, // the function
    WG_BLOCK_BARRIER = 1 << 6,
    WG_WAITS_FOR_GROUPS = 1 << 7, // all but as many as its operand says
    WG_USES_MBARRIER = 1 << 8,    // always; a bulk copy may too
    WG_READS_TENSOR_MAP = 1 << 9,
    WG_EDITS_TENSOR_MAP = 1 << 10,
    WG_READS_CARRY = 1 << 11,
} WgOpcodeTrait;

// A row of the table. An instruction takes the row with the longest name that it starts with. If its
// modifiers or types do not fit that row, it gets one of WG_FAMILY_REFUSED that bears its whole name. Refused
// instructions have no operands.
typedef struct WgOpcode {
    WgOpcodeId id;
    const char *name; // "add", "bar.warp.sync", "cp.async.bulk.tensor"
    WgFamily family;
    const char *operands, *modifiers, *types;
    WgAccessClass access;
    WgAsync async;       // of the accesses that it makes, commits or waits for
    unsigned traits;     // of WgOpcodeTrait
    WgMemoryOrder order; // these two hold where the instruction names none
    WgScope scope;
} WgOpcode;

extern const WgOpcode wg_opcodes[WG_OPCODE_COUNT];
extern const char *const wg_modifier_names[WG_MODIFIER_COUNT];

// The special registers, without the `%`. `#` stands for a number and `.*` for `.x`, `.y`, `.z` or `.w`.
extern const char *const wg_special_registers[];
extern const size_t wg_special_register_count;
