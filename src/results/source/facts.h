// What the source says of a kernel's shared memory, and PTX does not: how each variable is declared, and
// through which of its members or carved arrays each line accesses it.
//
// The facts come from a compiler. libclang reads the source in a process of its own (clang/reader.h), so it
// never enters the user's program, and its answer is cached on disk until one of the files changes. A second
// is too much to spend on every kernel, so callers ask only when a finding depends on the answer.
//
// The flags are known when Warpgrind compiled the program, or WARPGRIND_SOURCE_FLAGS or a
// compile_commands.json gives them. Otherwise a source in which a flag could switch code on or off leaves the
// facts in doubt. Such facts name the elements of a variable whose size the PTX confirms, and never make or
// hide a finding.
#pragma once

#include "results/record/record.h"

#include <jansson.h>

typedef struct WgDeclaredVariable {
    const char *name, *full_name; // "tile", "scale(float*)::tile"
    uint32_t bytes;               // 0 for an `extern` array
    WgDeclaration declaration;
} WgDeclaredVariable;

// A whole variable, an array carved out of it, or a member.
typedef struct WgVariablePart {
    const char *name;                    // "pool", "weights", "s.keys", "items[].tags"
    const struct WgVariablePart *parent; // of a member
    const WgDeclaredVariable *variable;
    const json_t *start; // its address: a uniform formula
    uint32_t bytes;      // 0 where no declaration ends it
    uint32_t period;     // of a member in an array of structs, which recurs at this distance; otherwise 0
    bool is_carved;
    bool is_bounded; // an array member, which no index may leave
    WgDeclaration declaration;
} WgVariablePart;

typedef struct WgLineRange {
    uint32_t file; // see wg_facts_file
    uint32_t first, last;
} WgLineRange;

// A read or a write that the source makes, by way of one chain of calls.
typedef struct WgSourceAccess {
    const WgLineRange *statements; // its own, then the calls that lead there
    size_t depth;
    const WgVariablePart *part; // NULL: it could be to anything
    bool writes;
    bool is_cast;          // the pointer was converted to another type, or given to a library
    uint32_t bytes;        // 0 if not known
    uint32_t arm;          // the same for accesses in one branch of an `if`, a `switch` or a `?:`
    const json_t *indices; // where it has a subscript for each of several dimensions: formulas, or nulls
} WgSourceAccess;

typedef struct WgKernelFacts {
    const char *doubt; // why the facts cannot be relied on, or are missing; otherwise NULL
    bool is_found;
    const WgDeclaredVariable *variables;
    const WgVariablePart *parts;
    const WgSourceAccess *accesses;
    const WgDeclaredVariable *parameters; // a pointer is declared as an array of what it points to
    size_t parameter_count, variable_count, part_count, access_count;
    const json_t *files;
} WgKernelFacts;

// Tells this process and its children how to ask: `command` is the path of `warpgrind`. False when memory
// runs out. Without this call there are no facts.
bool wg_facts_set_reader(const char *command);
// Likewise nvcc's words, when Warpgrind compiles the program itself.
bool wg_facts_set_build(char *const *words, size_t count);
// Or the program that was built elsewhere, beside which there may be a compile_commands.json.
bool wg_facts_set_program(const char *program);

// Whether a kernel that is defined in this file is the user's own C++. There are no facts about others.
bool wg_may_have_facts(const char *file);

// `name` is demangled, `file` defines the kernel, and `sm` is the target of its PTX. The result lasts as long
// as the process; NULL when memory runs out. Any thread may ask.
const WgKernelFacts *wg_kernel_facts(const char *name, const char *file, uint32_t sm);

// The variable that has this symbol and size in the PTX; NULL if there is none, or more than one could be
// meant.
const WgDeclaredVariable *wg_facts_variable(const WgKernelFacts *facts, const WgSharedVariable *variable);
// The number of a file in line ranges, or UINT32_MAX.
uint32_t wg_facts_file(const WgKernelFacts *facts, const char *path);

// False when the facts, even if in doubt, show no struct and no pool.
bool wg_may_have_parts(const WgKernelFacts *facts);
// Says in the record what the doubt leaves unchecked. False when memory runs out.
bool wg_facts_remark(const WgKernelFacts *facts, WgRecord *record);
