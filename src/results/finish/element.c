#include "results/finish/element.h"

#include <inttypes.h>

bool wg_variable_has_elements(const WgSharedVariable *variable) {
    return variable && variable->declaration.type && variable->declaration.element_bytes &&
           (variable->declaration.rank || variable->declaration.member_count || variable->bytes <= 8);
}

// The outermost index is not bounded, so that an overrun reads tile[32][0] or tile[-1][31].
static void add_indices(WgText *text, const WgDeclaration *declaration, uint32_t rank, int64_t element) {
    if (rank > 1) {
        int64_t length = declaration->dimensions[rank - 1];
        int64_t index = (element % length + length) % length;
        add_indices(text, declaration, rank - 1, (element - index) / length);
        element = index;
    }
    if (rank)
        wg_text_printf(text, "[%" PRId64 "]", element);
}

// The member that an access starts with, unless it takes the whole element.
static const WgMember *member_at(const WgDeclaration *declaration, int64_t offset, uint32_t bytes) {
    for (size_t i = 0; i < declaration->member_count && (offset || bytes < declaration->element_bytes); i++) {
        const WgMember *member = &declaration->members[i];
        if (offset >= member->offset && (offset - member->offset) % member->bytes == 0 &&
            (offset - member->offset) / member->bytes < (member->length ? member->length : 1))
            return member;
    }
    return NULL;
}

void wg_element_text(WgText *text, const WgSharedVariable *variable, int64_t offset, uint32_t bytes) {
    if (!variable) {
        wg_text_printf(text, "shared address %#" PRIx64, (uint64_t)offset);
        return;
    }
    const WgDeclaration *declaration = &variable->declaration;
    bool is_near = offset > INT32_MIN && offset < INT64_C(1) << 40;
    if (!wg_variable_has_elements(variable) || !is_near ||
        (!declaration->rank && (offset < 0 || offset >= variable->bytes))) {
        wg_text_printf(text, "byte %" PRId64 " of %s", offset, variable->name);
        return;
    }
    int64_t size = declaration->element_bytes, within = (offset % size + size) % size;
    const WgMember *member = member_at(declaration, within, bytes);
    if (within && !member)
        wg_text_printf(text, "byte %" PRId64 " of ", within);
    wg_text_add(text, variable->name);
    add_indices(text, declaration, declaration->rank, (offset - within) / size);
    if (member)
        wg_text_printf(text, ".%s", member->name);
    if (member && member->length)
        wg_text_printf(text, "[%" PRId64 "]", (within - member->offset) / member->bytes);
}

void wg_declaration_text(WgText *text, const WgSharedVariable *variable) {
    const WgDeclaration *declaration = &variable->declaration;
    if (declaration->type)
        wg_text_printf(text, "%s ", declaration->type);
    wg_text_add(text, variable->name);
    for (uint32_t i = 0; declaration->type && i < declaration->rank; i++)
        wg_text_printf(text, "[%u]", declaration->dimensions[i]);
}
