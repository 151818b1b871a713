#include "check/declared.h"

#include "results/finish/element.h"
#include "results/record/store.h"

#include <inttypes.h>
#include <string.h>

static bool is_whole(const WgVariablePart *part) {
    return !part->parent && !part->is_carved;
}

// So that it can be shown as any variable is.
static WgSharedVariable as_variable(const WgVariablePart *part, uint32_t start) {
    uint32_t bytes = part->bytes ? part->bytes : part->declaration.element_bytes;
    return (WgSharedVariable){.name = part->name,
                              .symbol = part->name,
                              .offset = start,
                              .bytes = bytes,
                              .declaration = part->declaration};
}

static const WgVariablePart *likeliest_part(const WgCheckContext *context, const WgKernelFacts *facts,
                                            const WgCandidates *candidates, uint32_t address) {
    uint32_t *starts = candidates->count ? calloc(facts->part_count, sizeof *starts) : NULL;
    if (!starts)
        return NULL;
    wg_part_starts(context, facts, starts);
    const WgVariablePart *part = wg_likeliest_part(facts, candidates, starts, address);
    free(starts);
    return part;
}

static bool leaves_its_row(const WgDeclaration *declaration, const int64_t *indices) {
    for (uint32_t i = 1; i < declaration->rank; i++)
        if (indices[i] < 0 || indices[i] >= declaration->dimensions[i])
            return true;
    return false;
}

// "items[3].tags" for "items[].tags". Where the structs form several dimensions the brackets stay empty.
static const char *name_recurrence(const WgVariablePart *part, int64_t distance, WgArena *arena) {
    const WgVariablePart *array = part;
    while (array->period)
        array = array->parent;
    size_t length = strlen(array->name);
    if (!part->period || array->declaration.rank != 1 || strncmp(part->name + length, "[]", 2) != 0)
        return part->name;
    return wg_arena_printf(arena, "%s[%" PRId64 "%s", array->name, distance / part->period,
                           part->name + length + 1)
               ?: part->name;
}

bool wg_name_access(const WgCheckContext *context, const WgThreadAccess *access, WgDim3 block,
                    const WgVariablePart *part, WgArena *arena, WgNamedAccess *name) {
    *name = (WgNamedAccess){0};
    const WgKernelFacts *facts = access->variable == WG_NO_VARIABLE ? NULL : wg_facts_in_any_case(context);
    if (!wg_are_sure(facts))
        return true;
    WgCandidates candidates =
        wg_candidates(context, facts, access->call_site, access->kind != WG_READ, access->variable);
    bool is_given = part;
    part = part ?: likeliest_part(context, facts, &candidates, access->address);
    while (part && part->period && !is_given) // the variable's own declaration has the index of the struct
        part = part->parent;
    uint32_t start;
    if (!part || !part->declaration.type || !wg_part_start(context, facts, part, &start))
        return true;
    int64_t offset = wg_offset_in_part(part, start, access->address), indices[WG_MAX_DIMENSIONS];
    WgSharedVariable variable = as_variable(part, start);
    variable.name = name_recurrence(part, access->address - offset - start, arena);
    WgText text = {0};
    if (wg_written_indices(context, &candidates, part, block, access->thread, offset, indices) &&
        leaves_its_row(&part->declaration, indices)) {
        wg_text_add(&text, variable.name);
        for (uint32_t i = 0; i < part->declaration.rank; i++)
            wg_text_printf(&text, "[%" PRId64 "]", indices[i]);
    } else if (!is_whole(part)) {
        wg_element_text(&text, &variable, offset, access->bytes);
    }
    name->part = is_whole(part) ? NULL : part->name;
    name->element = text.count ? wg_arena_strdup(arena, text.items) : NULL;
    bool done = !text.failed && (name->element || !text.count);
    wg_text_free(&text);
    return done;
}

static uint32_t placed_index(const WgCheckContext *context, const WgSharedVariable *variable) {
    for (uint32_t i = 0; variable && i < context->kernel.placement->count; i++)
        if (!strcmp(context->kernel.placement->variables[i].variable->name, variable->symbol))
            return i;
    return WG_NO_VARIABLE;
}

static const WgVariablePart *part_of_site(const WgCheckContext *context, const uint32_t *starts,
                                          const bool *moves, const WgSite *site) {
    const WgKernelFacts *facts = context->facts;
    const WgWarpAccess *worst = &site->patterns.worst.access;
    bool writes = site->op != WG_SITE_LOAD && site->op != WG_SITE_LDMATRIX;
    WgCandidates candidates = wg_line_candidates(context, facts, site->place, site->inlined, writes,
                                                 placed_index(context, site->variable));
    for (size_t i = 0; i < candidates.count; i++)
        if (moves[candidates.accesses[i]->part - facts->parts] &&
            candidates.accesses[i]->part != candidates.accesses[0]->part)
            return NULL;
    const WgVariablePart *part =
        worst->active
            ? wg_likeliest_part(facts, &candidates, starts, worst->address[__builtin_ctz(worst->active)])
            : NULL;
    while (part && part->period)
        part = part->parent;
    if (!part || is_whole(part))
        return NULL;
    uint32_t offset = worst->address[__builtin_ctz(worst->active)] - starts[part - facts->parts];
    return offset < (part->bytes ?: INT32_MAX) ? part : NULL;
}

bool wg_name_sites(const WgCheckContext *context, const bool *moves, WgRecord *record,
                   WgKernelRecord *kernel) {
    const uint32_t *starts = context->part_starts;
    for (size_t i = 0; i < kernel->sites.count; i++) {
        WgSite *site = kernel->sites.items[i];
        const WgVariablePart *part = part_of_site(context, starts, moves, site);
        if (!part)
            continue;
        WgSharedVariable variable = as_variable(part, starts[part - context->facts->parts]);
        if (moves[part - context->facts->parts] || !site->conflicts)
            variable.declaration = (WgDeclaration){0};
        if (!(site->part = wg_store_part(record, &variable)))
            return false;
    }
    return true;
}

// A pointer's type is part of the kernel's symbol, so it holds even where the facts are in doubt. Members may
// not.
bool wg_name_argument(const WgCheckContext *context, uint32_t parameter, uint64_t offset, uint32_t bytes,
                      const char **name, WgText *element) {
    const WgKernelFacts *facts = wg_facts_in_any_case(context);
    if (!facts || facts->parameter_count != context->kernel.function->parameter_count ||
        !*facts->parameters[parameter].name)
        return false;
    WgSharedVariable array = {.name = facts->parameters[parameter].name,
                              .declaration = facts->parameters[parameter].declaration};
    *name = array.name;
    bool is_mangled = !strncmp(context->kernel.function->name, "_Z", 2);
    if (!wg_variable_has_elements(&array) || (facts->doubt && (array.declaration.is_struct || !is_mangled)))
        return false;
    wg_element_text(element, &array, (int64_t)offset, bytes);
    return true;
}

// ---- Declarations ----

const WgDeclaration *wg_declaration_of(const WgCheckContext *context, uint32_t variable) {
    const WgKernelFacts *facts = variable == WG_NO_VARIABLE ? NULL : wg_facts_in_any_case(context);
    const WgDeclaredVariable *declared = wg_are_sure(facts) ? wg_declared_as(context, facts, variable) : NULL;
    return declared && declared->declaration.type ? &declared->declaration : NULL;
}

uint32_t wg_declared_row_bytes(const WgDeclaration *declaration) {
    return declaration && declaration->rank > 1 ? wg_declared_stride(declaration, declaration->rank - 2) : 0;
}

static bool is_padding(const WgDeclaration *declaration, uint32_t offset) {
    if (!declaration || !declaration->member_count)
        return false;
    offset %= declaration->element_bytes;
    for (size_t i = 0; i < declaration->member_count; i++) {
        const WgMember *member = &declaration->members[i];
        if (offset - member->offset < member->bytes * WG_MAX(member->length, 1) &&
            !is_padding(member->declaration, offset - member->offset))
            return false;
    }
    return true;
}

// Padding is loaded only along with members, or in pieces too small for a word.
static bool could_load_padding(const WgInstruction *load, uint32_t address) {
    uint32_t bytes = load->type_count ? wg_type_bits(load->types[0]) / 8 : 0;
    return load->vector_size > 1 || bytes < 4 || address % bytes;
}

WgPadding wg_padding_at(const WgCheckContext *context, const WgInstruction *load, uint32_t address) {
    const WgKernelFacts *facts = context->facts;
    uint32_t variable = wg_variable_at(context, address);
    if (!facts || variable == WG_NO_VARIABLE)
        return WG_IS_DATA;
    const WgDeclaredVariable *declared = wg_declared_as(context, facts, variable);
    if (facts->doubt) {
        bool is_number =
            declared && declared->declaration.type && !declared->declaration.is_struct && declared->bytes;
        return !is_number && could_load_padding(load, address) ? WG_MAY_BE_PADDING : WG_IS_DATA;
    }
    WgCandidates candidates = wg_candidates(context, facts, (WgCallSite){load, NULL}, false, variable);
    const WgVariablePart *part = likeliest_part(context, facts, &candidates, address);
    while (part && part->period)
        part = part->parent;
    uint32_t start;
    if (part && wg_part_start(context, facts, part, &start) && start <= address)
        return is_padding(&part->declaration, address - start) ? WG_IS_PADDING : WG_IS_DATA;
    return declared && is_padding(&declared->declaration,
                                  address - context->kernel.placement->variables[variable].offset)
               ? WG_IS_PADDING
               : WG_IS_DATA;
}
