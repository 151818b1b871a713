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

// The member in which an access starts, unless it takes the whole element. In a union it is not known which.
static const WgMember *member_at(const WgDeclaration *declaration, int64_t offset, uint32_t bytes) {
    const WgMember *found = NULL;
    for (size_t i = 0; i < declaration->member_count && (offset || bytes < declaration->element_bytes); i++) {
        const WgMember *member = &declaration->members[i];
        if (offset < member->offset ||
            (offset - member->offset) / member->bytes >= (member->length ? member->length : 1))
            continue;
        if (found)
            return NULL;
        found = member;
    }
    return found;
}

// Appends the indices and members that lead to the offset, and gives the bytes that are left over.
static int64_t add_path(WgText *text, const WgDeclaration *declaration, int64_t offset, uint32_t bytes) {
    int64_t size = declaration->element_bytes, within = (offset % size + size) % size;
    add_indices(text, declaration, declaration->rank, (offset - within) / size);
    const WgMember *member = member_at(declaration, within, bytes);
    if (!member)
        return within;
    wg_text_printf(text, ".%s", member->name);
    WgDeclaration flat = {.element_bytes = member->bytes, .rank = member->length > 0};
    return add_path(text, member->declaration ? member->declaration : &flat, within - member->offset, bytes);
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
    WgText path = {0};
    int64_t within = add_path(&path, declaration, offset, bytes);
    if (within)
        wg_text_printf(text, "byte %" PRId64 " of ", within);
    wg_text_printf(text, "%s%s", variable->name, wg_text_string(&path));
    text->failed |= path.failed;
    wg_text_free(&path);
}

void wg_declaration_text(WgText *text, const WgSharedVariable *variable) {
    const WgDeclaration *declaration = &variable->declaration;
    if (declaration->type)
        wg_text_printf(text, "%s ", declaration->type);
    wg_text_add(text, variable->name);
    for (uint32_t i = 0; declaration->type && i < declaration->rank; i++)
        wg_text_printf(text, "[%u]", declaration->dimensions[i]);
}
