#include "results/source/clang/types.h"

#include "results/record/declaration.h"

#include <stdlib.h>
#include <string.h>

// Of one declaration, at all depths. Past these it is given no members.
enum { MOST_MEMBERS = 512, MOST_BYTES = 1 << 24 };

WgClangType wg_cursor_type(const WgTranslationUnit *unit, WgClangCursor cursor) {
    WgClangType type = unit->clang.getCanonicalType(unit->clang.getCursorType(cursor));
    return wg_clang_type_is_reference(type) ? unit->clang.getPointeeType(type) : type;
}

// libclang crashes when it is asked the size of a placeholder, such as a bound method's type.
static bool has_size(WgClangType type) {
    enum { LONG_DOUBLE = 23, FLOAT128 = 30, FLOAT16 = 32, BFLOAT16 = 39, VECTOR = 113 };
    int kind = type.kind;
    return (kind >= WG_CLANG_BOOL && kind <= LONG_DOUBLE) || (kind >= FLOAT128 && kind <= FLOAT16) ||
           kind == BFLOAT16 || kind == WG_CLANG_POINTER || kind == WG_CLANG_RECORD || kind == WG_CLANG_ENUM ||
           kind == WG_CLANG_ARRAY || kind == VECTOR;
}

uint32_t wg_clang_type_bytes(const WgTranslationUnit *unit, WgClangType type) {
    long long bytes = has_size(type) ? unit->clang.Type_getSizeOf(type) : 0;
    return bytes > 0 && bytes <= MOST_BYTES ? (uint32_t)bytes : 0;
}

// ---- Pointers ----

typedef struct Search {
    WgTranslationUnit *unit;
    bool found;
} Search;

static int search_member(WgClangCursor member, void *context) {
    Search *search = context;
    search->found |= wg_clang_type_holds_pointers(search->unit, search->unit->clang.getCursorType(member));
    return search->found ? WG_CLANG_STOP : WG_CLANG_NEXT_SIBLING;
}

bool wg_clang_type_holds_pointers(WgTranslationUnit *unit, WgClangType type) {
    type = unit->clang.getCanonicalType(type);
    while (wg_clang_type_is_array(type))
        type = unit->clang.getArrayElementType(type);
    Search search = {unit, type.kind == WG_CLANG_POINTER || wg_clang_type_is_reference(type)};
    if (type.kind == WG_CLANG_RECORD) {
        unit->clang.Type_visitFields(type, search_member, &search);
        unit->clang.visitCXXBaseClasses(type, search_member, &search);
    }
    return search.found;
}

// ---- Declarations ----

typedef struct Describer {
    WgTranslationUnit *unit;
    size_t member_count;
    bool is_unsure; // of the members
} Describer;

// The struct whose members are being listed, which may lie inside the one that gets them.
typedef struct Level {
    Describer *describer;
    WG_VEC(WgMember) * members;
    WgClangCursor record;
    const char *prefix;
    uint32_t offset;
} Level;

static WgDeclaration describe(Describer *describer, WgClangType type, bool is_pointee);
static void list_members(Level level, WgClangType record);

static const char *spell(WgTranslationUnit *unit, WgClangType type) {
    const char *name = wg_tu_string(unit, unit->clang.getTypeSpelling(type));
    static const char *const ignored[] = {"const ", "volatile ", "typename "};
    for (size_t i = 0; i < sizeof ignored / sizeof *ignored; i++)
        name += strncmp(name, ignored[i], strlen(ignored[i])) ? 0 : strlen(ignored[i]);
    if (strstr(name, "(unnamed") || strstr(name, "(anonymous union") || strstr(name, "(anonymous struct"))
        return strstr(name, "union") ? "union" : "struct";
    return name;
}

// The toolkit and header libraries make their numbers and vectors of structs.
static bool is_library_number(WgTranslationUnit *unit, WgClangType record, const WgDeclaration *declaration) {
    return !wg_tu_is_own(unit, unit->clang.getTypeDeclaration(record)) && declaration->element_bytes <= 32 &&
           declaration->member_count <= 4 &&
           (declaration->element_bytes <= 2 ||
            (declaration->member_count && !strcmp(declaration->members->name, "x")));
}

static int add_field(WgClangCursor field, void *context) {
    Level level = *(Level *)context;
    Describer *describer = level.describer;
    WgTranslationUnit *unit = describer->unit;
    const WgLibclang *clang = &unit->clang;
    long long bit = clang->Cursor_getOffsetOfField(field), width = clang->getFieldDeclBitWidth(field);
    describer->is_unsure |= bit < 0 || describer->member_count++ >= MOST_MEMBERS;
    if (describer->is_unsure)
        return WG_CLANG_STOP;
    WgClangType type = clang->getCanonicalType(clang->getCursorType(field));
    bool is_anonymous =
        type.kind == WG_CLANG_RECORD && clang->Cursor_isAnonymousRecordDecl(clang->getTypeDeclaration(type));
    WgMember member = {.name = wg_arena_printf(&unit->arena, "%s%s", level.prefix,
                                               is_anonymous ? "" : wg_tu_name(unit, field)),
                       .offset = level.offset + (uint32_t)(bit / 8)};
    WgDeclaration declaration = describe(describer, clang->getCursorType(field), false);
    if (!declaration.rank && declaration.is_struct && member.name) {
        level.prefix = wg_arena_printf(&unit->arena, "%s%s", member.name, is_anonymous ? "" : ".") ?: "";
        level.offset = member.offset;
        list_members(level, type);
        return WG_CLANG_NEXT_SIBLING;
    }
    member.bytes = width >= 0 ? (uint32_t)((bit % 8 + width + 7) / 8) : declaration.element_bytes;
    member.length = declaration.rank && member.bytes ? wg_clang_type_bytes(unit, type) / member.bytes : 0;
    member.declaration = wg_arena_copy(&unit->arena, &declaration, 1, sizeof declaration);
    if (member.bytes && (member.length || !declaration.rank))
        unit->failed |= !member.name || !member.declaration || !WG_PUSH(level.members, member);
    return WG_CLANG_NEXT_SIBLING;
}

static int add_base(WgClangCursor base, void *context) {
    Level level = *(Level *)context;
    const WgLibclang *clang = &level.describer->unit->clang;
    long long bit = clang->getOffsetOfBase(level.record, base);
    level.describer->is_unsure |= bit < 0;
    level.offset += (uint32_t)(bit / 8);
    list_members(level, clang->getCanonicalType(clang->getCursorType(base)));
    return WG_CLANG_NEXT_SIBLING;
}

static void list_members(Level level, WgClangType record) {
    WgTranslationUnit *unit = level.describer->unit;
    level.record = unit->clang.getTypeDeclaration(record);
    level.describer->is_unsure |= wg_tu_is_switched(unit, level.record);
    unit->clang.visitCXXBaseClasses(record, add_base, &level);
    unit->clang.Type_visitFields(record, add_field, &level);
}

static void describe_members(Describer *describer, WgClangType record, WgDeclaration *declaration) {
    WgTranslationUnit *unit = describer->unit;
    Level level = {.describer = describer, .prefix = ""};
    __typeof__(*level.members) members = {0};
    level.members = &members;
    list_members(level, record);
    declaration->members =
        members.count ? wg_arena_copy(&unit->arena, members.items, members.count, sizeof *members.items)
                      : NULL;
    declaration->member_count = declaration->members ? members.count : 0;
    free(members.items);
    declaration->is_struct = !is_library_number(unit, record, declaration);
    if (!declaration->is_struct && declaration->member_count == 1)
        declaration->member_count = 0;
}

// The element keeps the name that the source gives it.
static WgDeclaration describe(Describer *describer, WgClangType type, bool is_pointee) {
    WgTranslationUnit *unit = describer->unit;
    const WgLibclang *clang = &unit->clang;
    WgDeclaration declaration = {.rank = is_pointee};
    while (wg_clang_type_is_array(clang->getCanonicalType(type)) && declaration.rank < WG_MAX_DIMENSIONS) {
        type = wg_clang_type_is_array(type) ? type : clang->getCanonicalType(type);
        declaration.dimensions[declaration.rank++] =
            type.kind == WG_CLANG_ARRAY ? (uint32_t)clang->getArraySize(type) : 0;
        type = clang->getArrayElementType(type);
    }
    WgClangType canonical = clang->getCanonicalType(type);
    declaration.type = spell(unit, type);
    declaration.element_bytes = wg_clang_type_bytes(unit, canonical);
    if (canonical.kind == WG_CLANG_RECORD && declaration.element_bytes)
        describe_members(describer, canonical, &declaration);
    return declaration;
}

json_t *wg_clang_declaration(WgTranslationUnit *unit, WgClangCursor declared, WgClangType type,
                             bool is_pointee) {
    Describer describer = {.unit = unit};
    WgDeclaration declaration = describe(&describer, type, is_pointee);
    if (describer.is_unsure)
        declaration.member_count = 0;
    if (!declaration.element_bytes || wg_tu_is_switched(unit, declared))
        declaration = (WgDeclaration){0};
    WgLineRange line = wg_tu_line(unit, unit->clang.getCursorLocation(declared));
    if (line.file != UINT32_MAX)
        declaration.place = (WgSourcePlace){unit->files.items[line.file].path, line.first, 0};
    return wg_declaration_json(&declaration);
}
