#include "results/record/declaration.h"

enum { MOST_ROW_BYTES = 1 << 30, DEEPEST = 32 };

static json_t *appended(json_t *array, json_t *item) {
    if (!json_array_append_new(array, item))
        return array;
    json_decref(array);
    return NULL;
}

static json_t *member_json(const WgMember *member) {
    return json_pack("{s:s, s:I, s:I, s:I, s:o}", "name", member->name, "offset", (json_int_t)member->offset,
                     "bytes", (json_int_t)member->bytes, "length", (json_int_t)member->length, "declaration",
                     member->declaration ? wg_declaration_json(member->declaration) : json_null());
}

json_t *wg_declaration_json(const WgDeclaration *declaration) {
    json_t *members = json_array(), *dimensions = json_array();
    for (size_t i = 0; i < declaration->member_count; i++)
        members = appended(members, member_json(&declaration->members[i]));
    for (uint32_t i = 0; i < declaration->rank; i++)
        dimensions = appended(dimensions, json_integer(declaration->dimensions[i]));
    WgSourcePlace place = declaration->place;
    return json_pack("{s:s, s:I, s:I, s:o, s:b, s:I, s:o, s:o}", "file", place.file ? place.file : "", "line",
                     (json_int_t)place.line, "column", (json_int_t)place.column, "type",
                     declaration->type ? json_string(declaration->type) : json_null(), "struct",
                     declaration->is_struct, "element_bytes", (json_int_t)declaration->element_bytes,
                     "dimensions", dimensions, "members", members);
}

// ---- Reading ----

// The first fault stays, and reading goes on with harmless values.
typedef struct Reader {
    WgArena *arena;
    const char *fault;
} Reader;

static void require(Reader *reader, bool holds, const char *field) {
    reader->fault = reader->fault || holds ? reader->fault : field;
}

static const json_t *get(Reader *reader, const json_t *object, const char *key, json_type type) {
    const json_t *value = json_object_get(object, key);
    require(reader, !value || json_is_null(value) || json_typeof(value) == type, key);
    return value && json_typeof(value) == type ? value : NULL;
}

static uint32_t number_in(Reader *reader, const json_t *value, const char *field) {
    json_int_t number = json_integer_value(value);
    require(reader, number >= 0 && number <= UINT32_MAX, field);
    return (uint32_t)number;
}

static uint32_t get_number(Reader *reader, const json_t *object, const char *key) {
    return number_in(reader, get(reader, object, key, JSON_INTEGER), key);
}

static void read_dimensions(Reader *reader, const json_t *array, WgDeclaration *declaration) {
    require(reader, json_array_size(array) <= WG_MAX_DIMENSIONS, "dimensions");
    while (!reader->fault && declaration->rank < json_array_size(array)) {
        declaration->dimensions[declaration->rank] =
            number_in(reader, json_array_get(array, declaration->rank), "dimensions");
        declaration->rank++;
    }
    uint64_t row_bytes = declaration->element_bytes;
    for (uint32_t i = declaration->rank; i-- > 1;) {
        row_bytes *= declaration->dimensions[i];
        require(reader, row_bytes && row_bytes <= MOST_ROW_BYTES, "dimensions");
    }
}

static WgDeclaration read_declaration(Reader *reader, const json_t *object, int depth);

static WgMember read_member(Reader *reader, const json_t *object, int depth) {
    WgMember member = {.name = json_string_value(get(reader, object, "name", JSON_STRING)),
                       .offset = get_number(reader, object, "offset"),
                       .bytes = get_number(reader, object, "bytes"),
                       .length = get_number(reader, object, "length")};
    require(reader, member.name && member.bytes && depth < DEEPEST, "members");
    const json_t *inner = get(reader, object, "declaration", JSON_OBJECT);
    if (inner && !reader->fault) {
        WgDeclaration declaration = read_declaration(reader, inner, depth + 1);
        require(reader, declaration.element_bytes, "members");
        member.declaration = wg_arena_copy(reader->arena, &declaration, 1, sizeof declaration);
        require(reader, member.declaration, "");
    }
    return member;
}

static WgDeclaration read_declaration(Reader *reader, const json_t *object, int depth) {
    const char *file = json_string_value(get(reader, object, "file", JSON_STRING));
    WgDeclaration declaration = {
        .place = {file && *file ? file : NULL, get_number(reader, object, "line"),
                  get_number(reader, object, "column")},
        .type = json_string_value(get(reader, object, "type", JSON_STRING)),
        .element_bytes = get_number(reader, object, "element_bytes"),
        .is_struct = json_is_true(json_object_get(object, "struct")),
    };
    read_dimensions(reader, get(reader, object, "dimensions", JSON_ARRAY), &declaration);
    const json_t *members = get(reader, object, "members", JSON_ARRAY);
    if (json_array_size(members)) {
        declaration.members =
            wg_arena_alloc(reader->arena, json_array_size(members), sizeof *declaration.members);
        require(reader, declaration.members, "");
    }
    for (size_t i = 0; declaration.members && !reader->fault && i < json_array_size(members); i++)
        declaration.members[declaration.member_count++] =
            read_member(reader, json_array_get(members, i), depth);
    return declaration;
}

const char *wg_declaration_read(const json_t *object, WgArena *arena, WgDeclaration *declaration) {
    Reader reader = {.arena = arena};
    *declaration = read_declaration(&reader, object, 0);
    return reader.fault;
}
