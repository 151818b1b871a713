#include "results/source/declarations.h"

#include "base/bits.h"
#include "results/record/store.h"
#include "results/record/unicode.h"
#include "results/source/facts.h"
#include "results/source/formula.h"

#include <string.h>

static bool shows_elements(const WgRecord *record, const WgKernelRecord *kernel) {
    for (size_t i = 0; i < kernel->sites.count; i++)
        if (kernel->sites.items[i]->conflicts && kernel->sites.items[i]->variable)
            return true;
    for (size_t i = 0; i < record->findings.count; i++)
        if (record->findings.items[i]->kernel == kernel && record->findings.items[i]->variable)
            return true;
    return false;
}

// The instances of a template share their layout, so they are declared together.
static bool is_needed(const WgRecord *record, const WgKernelRecord *kernel) {
    for (size_t i = 0; i < record->kernels.count; i++)
        if (!wg_compare_strings(record->kernels.items[i]->place.file, kernel->place.file) &&
            shows_elements(record, record->kernels.items[i]))
            return true;
    return false;
}

static WgDeclaration untyped(const WgKernelRecord *kernel, const WgSharedVariable *variable,
                             WgSourcePlace place) {
    uint32_t bytes = 0;
    for (size_t i = 0; i < kernel->sites.count; i++)
        if (kernel->sites.items[i]->variable == variable && (!bytes || kernel->sites.items[i]->bytes < bytes))
            bytes = kernel->sites.items[i]->bytes;
    return (WgDeclaration){.place = place,
                           .element_bytes = bytes,
                           .rank = 1,
                           .dimensions = {variable->bytes / WG_MAX(bytes, 1)}};
}

// A pointer to structs of which the memory holds several is an array, and no overlay.
static bool is_overlay(const WgVariablePart *part, const WgSharedVariable *variable) {
    const WgDeclaration *type = &part->declaration;
    bool is_one =
        !type->rank || (type->rank == 1 && !type->dimensions[0] && variable->bytes / 2 < type->element_bytes);
    int64_t start;
    return !part->parent && !part->variable->bytes && !strcmp(part->variable->name, variable->name) &&
           type->is_struct && type->member_count && is_one && type->element_bytes <= variable->bytes &&
           wg_formula_value(part->start, &(WgFormulaInputs){0}, &start) && start == 0;
}

// By the first reference or pointer to the struct, unless the memory is also taken for another.
static bool find_overlay(WgRecord *record, const WgKernelFacts *facts, WgSharedVariable *variable) {
    const WgVariablePart *first = NULL;
    for (const WgVariablePart *part = facts->parts; part < facts->parts + facts->part_count; part++) {
        if (!is_overlay(part, variable))
            continue;
        if (first && (first->declaration.element_bytes != part->declaration.element_bytes ||
                      strcmp(first->declaration.members->name, part->declaration.members->name) != 0))
            return true;
        first = first && first->is_carved ? first : part;
    }
    if (!first)
        return true;
    WgSharedVariable overlay = {.name = first->name,
                                .offset = variable->offset,
                                .bytes = first->declaration.element_bytes,
                                .declaration = first->declaration};
    return (variable->overlay = wg_store_part(record, &overlay));
}

static bool declare(WgRecord *record, const WgKernelRecord *kernel, const WgKernelFacts *facts,
                    WgSharedVariable *variable) {
    const WgDeclaredVariable *declared = facts ? wg_facts_variable(facts, variable) : NULL;
    WgDeclaration *declaration = &variable->declaration;
    *declaration = declared ? declared->declaration : (WgDeclaration){0};
    if (!declaration->type)
        *declaration = untyped(kernel, variable, declaration->place);
    else if (variable->dynamic && declaration->rank)
        declaration->dimensions[0] = variable->bytes / wg_declared_stride(declaration, 0);
    return wg_store_declaration(record, declaration) &&
           (!declared || !variable->dynamic || find_overlay(record, facts, variable));
}

static bool declare_kernel(WgRecord *record, const WgKernelRecord *kernel) {
    const WgKernelFacts *facts = NULL;
    if (kernel->variables.count && wg_may_have_facts(kernel->place.file) &&
        (record->wants_declarations || is_needed(record, kernel))) {
        WgText path = {0};
        wg_unicode_add_disk_path(&path, kernel->place.file);
        facts = path.failed ? NULL : wg_kernel_facts(kernel->name, wg_text_string(&path), kernel->target);
        wg_text_free(&path);
        if (!facts || (!facts->is_found && shows_elements(record, kernel) && !wg_facts_remark(facts, record)))
            return false;
    }
    for (size_t i = 0; i < kernel->variables.count; i++)
        if (!declare(record, kernel, facts, kernel->variables.items[i]))
            return false;
    return true;
}

bool wg_record_declare(WgRecord *record) {
    for (size_t i = 0; i < record->kernels.count; i++)
        if (!declare_kernel(record, record->kernels.items[i]))
            return false;
    return true;
}
