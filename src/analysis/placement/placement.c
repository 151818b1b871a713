// Both orders below are read off the code that CUDA 13.0 generates; tests/analysis/sass holds them against
// ptxas.
#include "analysis/placement/placement.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

enum {
    RESERVED_BYTES = 1024, // at the start, from sm_90 on
    DYNAMIC_ALIGNMENT = 16,
    SIZE_LIMIT = 1 << 24, // far above any GPU's, and safe to add up
};

static bool is_dynamic(const WgVariable *variable) {
    return variable->space == WG_SHARED && variable->is_extern && !variable->size;
}

// `named` has a place for each variable of the module.
static void mark_named(const WgOperand *operand, bool *named, bool *names_reserved) {
    static const char reserved[] = "%reserved_smem_offset";
    if (operand->kind == WG_OPERAND_SPECIAL && !strncmp(operand->name, reserved, strlen(reserved)))
        *names_reserved = true;
    if (operand->kind == WG_OPERAND_VARIABLE && operand->variable->space == WG_SHARED)
        named[operand->variable->index] = true;
    if (operand->kind == WG_OPERAND_ADDRESS || operand->kind == WG_OPERAND_VECTOR)
        for (uint32_t i = 0; i < operand->count; i++)
            mark_named(&operand->items[i], named, names_reserved);
}

// A variable keeps its room even if the instruction that names it is dead.
static bool *find_named(const WgModule *module, const WgFunction *kernel, WgArena *arena,
                        bool *names_reserved) {
    bool *reached = wg_arena_alloc(arena, module->function_count + 1, sizeof *reached);
    bool *named = wg_arena_alloc(arena, module->variable_count + 1, sizeof *named);
    if (!reached || !named || !wg_module_reach(module, kernel, reached))
        return NULL;
    for (uint32_t f = 0; f < module->function_count; f++) {
        const WgFunction *function = module->functions[f];
        for (uint32_t i = 0; reached[f] && i < function->instruction_count; i++)
            for (uint32_t o = 0; o < function->instructions[i].operand_count; o++)
                mark_named(&function->instructions[i].operands[o], named, names_reserved);
    }
    return named;
}

static int compare(uint64_t left, uint64_t right) {
    return (left > right) - (left < right);
}

// Public variables, the kernel's own, the module's, each callee's, and dynamic ones.
static uint64_t assembler_rank(const WgVariable *variable) {
    if (is_dynamic(variable))
        return UINT64_MAX;
    if (!variable->owner)
        return variable->is_public ? 0 : 2;
    return variable->owner->is_kernel ? 1 : 3 + (uint64_t)variable->owner->index;
}

static int in_assembler_order(const void *a, const void *b) {
    const WgVariable *left = ((const WgPlacedVariable *)a)->variable;
    const WgVariable *right = ((const WgPlacedVariable *)b)->variable;
    int order = compare(assembler_rank(left), assembler_rank(right));
    if (!order && is_dynamic(left))
        order =
            compare(WG_MAX(left->alignment, DYNAMIC_ALIGNMENT), WG_MAX(right->alignment, DYNAMIC_ALIGNMENT));
    return order ? order : compare(left->index, right->index);
}

// The most strictly aligned first, and of those the smallest.
static int in_linker_order(const void *a, const void *b) {
    const WgVariable *left = ((const WgPlacedVariable *)a)->variable;
    const WgVariable *right = ((const WgPlacedVariable *)b)->variable;
    int order = compare(is_dynamic(left), is_dynamic(right));
    order = order ? order : compare(right->alignment, left->alignment);
    order = order ? order : compare(left->size, right->size);
    return order ? order : compare(left->index, right->index);
}

// ptxas pads the static part for every dynamic array of the module, named by this kernel or not.
static uint64_t padded_size(const WgModule *module, uint64_t end) {
    for (uint32_t v = 0; v < module->variable_count; v++)
        if (is_dynamic(module->variables[v]))
            end = wg_align_up(end, WG_MAX(module->variables[v]->alignment, DYNAMIC_ALIGNMENT));
    return end;
}

bool wg_place_shared(const WgModule *module, const WgFunction *kernel, unsigned sm, WgArena *arena,
                     WgPlacement *placement, WgError *error) {
    bool names_reserved = false;
    const bool *named = find_named(module, kernel, arena, &names_reserved);
    uint32_t count = 0;
    for (uint32_t v = 0; named && v < module->variable_count; v++)
        count += named[v];
    WgPlacedVariable *placed = named ? wg_arena_alloc(arena, count + 1, sizeof *placed) : NULL;
    if (!placed)
        return wg_out_of_memory(error);
    for (uint32_t v = 0, next = 0; v < module->variable_count; v++)
        if (named[v])
            placed[next++] = (WgPlacedVariable){module->variables[v], 0, is_dynamic(module->variables[v])};
    // ptxas leaves the layout to the linker in debug builds and under separate compilation.
    bool linked = kernel->source->debug || wg_module_is_linked(module);
    qsort(placed, count, sizeof *placed, linked ? in_linker_order : in_assembler_order);

    // From sm_80 to sm_89 the variables start at 0, and the driver puts the reserved bytes elsewhere. A
    // kernel that uses those gets the later layout, which changes no bank and no alignment.
    uint32_t first = sm >= 90 || names_reserved ? RESERVED_BYTES : 0;
    uint64_t end = 0;
    for (uint32_t i = 0; i < count; i++) {
        const WgVariable *variable = placed[i].variable;
        end = wg_align_up(end, WG_MAX(variable->alignment, placed[i].is_dynamic ? DYNAMIC_ALIGNMENT : 1));
        placed[i].offset = first + (uint32_t)end;
        if (variable->size > SIZE_LIMIT || (end += variable->size) > SIZE_LIMIT)
            return WG_FAIL(error, "%s:%u: shared variable `%s` ends past %d MiB, more than any GPU has",
                           kernel->source->name, variable->ptx_line, variable->name, SIZE_LIMIT >> 20);
    }
    *placement = (WgPlacement){
        .variables = placed,
        .count = count,
        .first_offset = first,
        .static_bytes = (uint32_t)(linked ? end : padded_size(module, end)),
        .dynamic_offset = first + (uint32_t)wg_align_up(end, DYNAMIC_ALIGNMENT),
    };
    return true;
}
