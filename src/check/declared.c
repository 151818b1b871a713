#include "check/declared.h"

#include "results/source/files.h"

static WgSharedVariable *look_up(WgFindings *findings, uint32_t variable, WgCallSite call_site) {
    WgRecord *record = &findings->declared;
    WgKernelRecord *kernel = wg_kernel_entry(record, findings->context->kernel.function);
    WgSharedVariable *entry = kernel ? wg_variable_entry(findings->context, variable, record, kernel) : NULL;
    WgReach access = {0};
    WgInlineChain inlined;
    bool done = entry &&
                wg_call_site_place(findings->context, call_site, &record->arena, &access.place, &inlined) &&
                wg_record_reach(record, kernel, &access) && wg_record_read_sources(record) &&
                wg_map_put(&findings->declarations, &variable, sizeof variable, entry);
    findings->failed |= !done;
    return done ? entry : NULL;
}

const WgDeclaration *wg_declaration_of(WgFindings *findings, uint32_t variable, WgCallSite call_site) {
    if (variable == WG_NO_VARIABLE)
        return NULL;
    const WgSharedVariable *entry = wg_map_get(&findings->declarations, &variable, sizeof variable);
    if (!entry)
        entry = look_up(findings, variable, call_site);
    return entry && entry->declaration.type && entry->declaration.element_bytes ? &entry->declaration : NULL;
}

uint32_t wg_declared_row_bytes(const WgDeclaration *declaration) {
    return declaration && declaration->rank > 1
               ? declaration->dimensions[declaration->rank - 1] * declaration->element_bytes
               : 0;
}

bool wg_is_declared_padding(const WgDeclaration *declaration, uint32_t offset) {
    if (!declaration || !declaration->member_count)
        return false;
    for (size_t i = 0; i < declaration->member_count; i++) {
        const WgMember *member = &declaration->members[i];
        if (offset % declaration->element_bytes - member->offset < member->bytes * WG_MAX(member->length, 1))
            return false;
    }
    return true;
}
