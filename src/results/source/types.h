// Types as a declaration spells them: their names, sizes and members.
#pragma once

#include "base/text.h"
#include "results/record/record.h"
#include "results/source/scope.h"

enum { WG_MAX_MEMBERS = 32 };

typedef struct WgTypeMember {
    WgMember member; // its name points into the source, and does not end with a NUL
    size_t name_length;
} WgTypeMember;

typedef struct WgTypeLayout {
    uint32_t bytes, alignment;
    WgTypeMember members[WG_MAX_MEMBERS];
    size_t member_count;
    bool is_builtin;
} WgTypeLayout;

// Appends a type as one would say it: without storage classes, qualifiers and attributes, and with template
// arguments in place of their parameters.
void wg_scope_spell_type(const WgSourceScope *scope, WgSourceSpan type, WgText *text);

// All zero unless it is a built-in or CUDA type, a plain struct of such, or an alias of one.
WgTypeLayout wg_scope_type(WgSourceScope *scope, WgSourceSpan type);
