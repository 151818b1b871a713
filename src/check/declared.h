// Findings and costs in the source's own terms: elements, members and carved arrays. Where a kernel's
// variables are plain, the compiler is asked only once a finding depends on the answer.
#pragma once

#include "base/text.h"
#include "check/parts.h"

// An access, as the source knows it.
typedef struct WgNamedAccess {
    const char *part;    // "s.keys" or "weights"; NULL for a whole variable
    const char *element; // "s.keys[64]"; NULL when the variable's declaration and the address say it all
} WgNamedAccess;

// One thread's access to shared memory.
typedef struct WgThreadAccess {
    WgCallSite call_site;
    uint32_t block, thread;
    WgAccessKind kind;
    uint32_t variable;
    uint32_t address, bytes;
} WgThreadAccess;

// `block` is the thread's blockIdx. With a NULL `part` it finds the likeliest. False when memory runs out.
bool wg_name_access(const WgCheckContext *context, const WgThreadAccess *access, WgDim3 block,
                    const WgVariablePart *part, WgArena *arena, WgNamedAccess *name);

// Says of each of the kernel's sites which part its worst access goes to. `moves` tells the parts that have
// not started at one address in all launches.
bool wg_name_sites(const WgCheckContext *context, const bool *moves, WgRecord *record,
                   WgKernelRecord *kernel);

// Appends "bins[3]" for bytes at an offset from the kernel's pointer parameter, or else gives false. Sets
// `name` if that at least is known.
bool wg_name_argument(const WgCheckContext *context, uint32_t parameter, uint64_t offset, uint32_t bytes,
                      const char **name, WgText *element);

// NULL when it is not known for sure.
const WgDeclaration *wg_declaration_of(const WgCheckContext *context, uint32_t variable);
// 0 unless the variable has more than one dimension.
uint32_t wg_declared_row_bytes(const WgDeclaration *declaration);

typedef enum WgPadding { WG_IS_DATA, WG_IS_PADDING, WG_MAY_BE_PADDING } WgPadding;

// Whether the byte that a load read lies between or after a struct's members.
WgPadding wg_padding_at(const WgCheckContext *context, const WgInstruction *load, uint32_t address);
