// Copies libclang's cursors into nodes, leaving out what system headers declare.
#include "advice/edit/syntax.h"

#include "base/bits.h"
#include "base/hash.h"
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

// libclang's kinds of cursor.
enum {
    VALUE_PARAMETER = 28,
    OVERLOAD_SET = 49,
    UNARY_OPERATOR = 112,
    DEVICE_ATTRIBUTE = 413,
    GLOBAL_ATTRIBUTE = 414,
    SHARED_ATTRIBUTE = 416
};

static const WgNodeKind node_kinds[] = {
    [2] = WG_NODE_STRUCT,              // StructDecl
    [4] = WG_NODE_STRUCT,              // ClassDecl
    [6] = WG_NODE_FIELD,               // FieldDecl
    [8] = WG_NODE_FUNCTION,            // FunctionDecl
    [9] = WG_NODE_VARIABLE,            // VarDecl
    [10] = WG_NODE_PARAMETER,          // ParmDecl
    [20] = WG_NODE_TYPEDEF,            // TypedefDecl
    [21] = WG_NODE_METHOD,             // CXXMethod
    [22] = WG_NODE_NAMESPACE,          // Namespace
    [24] = WG_NODE_METHOD,             // Constructor
    [27] = WG_NODE_TEMPLATE_PARAMETER, // TemplateTypeParameter
    [28] = WG_NODE_TEMPLATE_PARAMETER, // NonTypeTemplateParameter
    [29] = WG_NODE_TEMPLATE_PARAMETER, // TemplateTemplateParameter
    [30] = WG_NODE_FUNCTION,           // FunctionTemplate
    [26] = WG_NODE_METHOD,             // ConversionFunction
    [31] = WG_NODE_STRUCT,             // ClassTemplate
    [36] = WG_NODE_TYPEDEF,            // TypeAliasDecl
    [43] = WG_NODE_TYPE_NAME,          // TypeRef
    [45] = WG_NODE_TEMPLATE_NAME,      // TemplateRef
    [100] = WG_NODE_WRAPPER,           // UnexposedExpr
    [101] = WG_NODE_NAME,              // DeclRefExpr
    [102] = WG_NODE_MEMBER,            // MemberRefExpr
    [103] = WG_NODE_CALL,              // CallExpr
    [106] = WG_NODE_NUMBER,            // IntegerLiteral
    [111] = WG_NODE_WRAPPER,           // ParenExpr
    [113] = WG_NODE_SUBSCRIPT,         // ArraySubscriptExpr
    [114] = WG_NODE_BINARY,            // BinaryOperator
    [115] = WG_NODE_BINARY,            // CompoundAssignOperator
    [116] = WG_NODE_CHOICE,            // ConditionalOperator
    [117] = WG_NODE_CAST,              // CStyleCastExpr
    [124] = WG_NODE_CAST,              // CXXStaticCastExpr
    [126] = WG_NODE_CAST,              // CXXReinterpretCastExpr
    [127] = WG_NODE_CAST,              // CXXConstCastExpr
    [128] = WG_NODE_CAST,              // CXXFunctionalCastExpr
    [136] = WG_NODE_SIZEOF,            // UnaryExpr
    [144] = WG_NODE_LAMBDA,            // LambdaExpr
    [202] = WG_NODE_BLOCK,             // CompoundStmt
    [205] = WG_NODE_IF,                // IfStmt
    [206] = WG_NODE_SWITCH,            // SwitchStmt
    [207] = WG_NODE_LOOP,              // WhileStmt
    [208] = WG_NODE_LOOP,              // DoStmt
    [209] = WG_NODE_FOR,               // ForStmt
    [212] = WG_NODE_JUMP,              // ContinueStmt
    [213] = WG_NODE_JUMP,              // BreakStmt
    [214] = WG_NODE_RETURN,            // ReturnStmt
    [215] = WG_NODE_ASSEMBLY,          // GCCAsmStmt
    [225] = WG_NODE_LOOP,              // CXXForRangeStmt
};

typedef struct Copier {
    WgSyntax *syntax;
    const WgLibclang *clang;
    void *unit;
    WgMap sources; // by libclang's file
    WgNode *parent;
    bool failed;
} Copier;

static const char *keep_string(Copier *copier, WgClangString string) {
    const char *text = copier->clang->getCString(string);
    const char *copy = wg_arena_strdup(&copier->syntax->arena, text ? text : "");
    copier->clang->disposeString(string);
    copier->failed |= !copy;
    return copy ? copy : "";
}

static void copy_file(void *file, WgClangLocation *stack, unsigned depth, void *context) {
    (void)stack, (void)depth;
    Copier *copier = context;
    const WgLibclang *clang = copier->clang;
    size_t size = 0;
    const char *text = clang->getFileContents(copier->unit, file, &size);
    // A pragma can make a header a system one from any line on, so its end decides.
    if (!text || clang->Location_isInSystemHeader(clang->getLocationForOffset(copier->unit, file, size)))
        return;
    const WgSource *source =
        wg_sources_add(&copier->syntax->sources, keep_string(copier, clang->getFileName(file)), text, size);
    copier->failed |=
        !source || !wg_map_put(&copier->sources, (const void *)&file, sizeof file, (void *)source);
}

static WgSourceSpot spot_of(const Copier *copier, WgClangLocate *locate, WgClangLocation location) {
    void *file;
    unsigned offset;
    locate(location, &file, NULL, NULL, &offset);
    return (WgSourceSpot){wg_map_get(&copier->sources, (const void *)&file, sizeof file), offset};
}

// A template's instances are declared where it is, and so share its identity.
static uint64_t identity_of(const Copier *copier, WgClangCursor declaration) {
    const WgLibclang *clang = copier->clang;
    WgClangLocation location = clang->getCursorLocation(declaration);
    WgSourceSpot used = spot_of(copier, clang->getFileLocation, location),
                 spelt = spot_of(copier, clang->getSpellingLocation, location);
    return used.source ? wg_hash_mix(wg_hash_mix((uintptr_t)used.source, used.offset), spelt.offset) : 0;
}

static bool is_array(WgClangType type) {
    return type.kind == WG_CLANG_ARRAY || type.kind == WG_CLANG_OPEN_ARRAY ||
           type.kind == WG_CLANG_DEPENDENT_ARRAY;
}

static const WgNodeType *copy_type(Copier *copier, WgClangCursor cursor) {
    const WgLibclang *clang = copier->clang;
    WgClangType type = clang->getCanonicalType(clang->getCursorType(cursor));
    WgNodeType copy = {.is_reference =
                           type.kind == WG_CLANG_REFERENCE || type.kind == WG_CLANG_RVALUE_REFERENCE};
    if (copy.is_reference)
        type = clang->getPointeeType(type);
    copy.is_const = type.kind && clang->isConstQualifiedType(type);
    copy.is_pointer = type.kind == WG_CLANG_POINTER;
    copy.rank = copy.is_pointer;
    if (copy.is_pointer)
        type = clang->getPointeeType(type);
    copy.is_volatile = clang->isVolatileQualifiedType(type);
    for (; is_array(type) && copy.rank < WG_LAYOUT_MAX_RANK; type = clang->getArrayElementType(type))
        copy.dimensions[copy.rank++] = WG_MAX(clang->getArraySize(type), 0);
    if (type.kind) {
        copy.element_bytes = WG_MAX(clang->Type_getSizeOf(type), 0);
        copy.element_alignment = copy.element_bytes ? clang->Type_getAlignOf(type) : 0;
        type = clang->getUnqualifiedType(type);
    }
    copy.element = keep_string(copier, clang->getTypeSpelling(type));
    copy.record = type.kind == WG_CLANG_RECORD ? identity_of(copier, clang->getTypeDeclaration(type)) : 0;
    const WgNodeType *kept = wg_arena_copy(&copier->syntax->arena, &copy, 1, sizeof copy);
    copier->failed |= !kept;
    return kept;
}

static WgNodeKind kind_of(const WgLibclang *clang, WgClangCursor cursor) {
    if (cursor.kind != UNARY_OPERATOR)
        return (size_t)cursor.kind < WG_COUNT(node_kinds) ? node_kinds[cursor.kind] : WG_NODE_OTHER;
    int which = clang->getCursorUnaryOperatorKind(cursor);
    return which == WG_CLANG_ADDRESS_OF    ? WG_NODE_ADDRESS_OF
           : which == WG_CLANG_DEREFERENCE ? WG_NODE_DEREFERENCE
                                           : WG_NODE_UNARY;
}

static const char *unary_operator(const WgLibclang *clang, WgClangCursor cursor) {
    static const char *const names[] = {"", "++", "--", "++", "--", "&", "*", "+", "-", "~", "!"};
    size_t which = clang->getCursorUnaryOperatorKind(cursor);
    return which < WG_COUNT(names) ? names[which] : "";
}

static void describe_value(const WgLibclang *clang, WgClangCursor cursor, WgNode *node) {
    WgClangType type = clang->getCanonicalType(clang->getCursorType(cursor));
    bool is_builtin = type.kind >= WG_CLANG_BOOL && type.kind <= WG_CLANG_INT128;
    node->is_integer = is_builtin || type.kind == WG_CLANG_ENUM;
    node->is_unsigned = is_builtin && type.kind < WG_CLANG_SIGNED_CHAR;
    node->is_narrow = is_builtin && type.kind < (node->is_unsigned ? WG_CLANG_UNSIGNED : WG_CLANG_INT);
    node->is_array = is_array(type);
    node->is_dependent =
        type.kind == WG_CLANG_DEPENDENT || type.kind == WG_CLANG_UNEXPOSED || type.kind == WG_CLANG_AUTO;
    void *result = node->is_integer ? clang->Cursor_Evaluate(cursor) : NULL;
    if (!result)
        return;
    node->is_constant = clang->EvalResult_getKind(result) == WG_CLANG_INTEGER_RESULT;
    node->value = node->is_constant ? clang->EvalResult_getAsLongLong(result) : 0;
    clang->EvalResult_dispose(result);
}

static void describe(Copier *copier, WgClangCursor cursor, WgNode *node) {
    const WgLibclang *clang = copier->clang;
    WgClangRange extent = clang->getCursorExtent(cursor);
    node->kind = kind_of(clang, cursor);
    node->spelt = spot_of(copier, clang->getSpellingLocation, clang->getCursorLocation(cursor));
    node->start = spot_of(copier, clang->getFileLocation, clang->getRangeStart(extent));
    node->end = spot_of(copier, clang->getFileLocation, clang->getRangeEnd(extent));
    WgNodeKind kind = node->kind;
    bool is_object = kind == WG_NODE_VARIABLE || kind == WG_NODE_PARAMETER || kind == WG_NODE_FIELD;
    bool refers = kind == WG_NODE_NAME || kind == WG_NODE_MEMBER || kind == WG_NODE_TEMPLATE_NAME;
    node->is_integer = cursor.kind == VALUE_PARAMETER;
    if (clang->isExpression(cursor.kind))
        describe_value(clang, cursor, node);
    if (kind == WG_NODE_UNARY)
        node->name = unary_operator(clang, cursor);
    else if (kind != WG_NODE_OTHER && kind != WG_NODE_WRAPPER)
        node->name = keep_string(copier, clang->getCursorSpelling(cursor));
    if (is_object || refers || kind == WG_NODE_FUNCTION || kind == WG_NODE_STRUCT ||
        kind == WG_NODE_TEMPLATE_PARAMETER)
        node->identity = identity_of(copier, refers ? clang->getCursorReferenced(cursor) : cursor);
    if (is_object || kind == WG_NODE_CAST || kind == WG_NODE_TYPE_NAME)
        node->type = copy_type(copier, cursor);
    if (kind == WG_NODE_FIELD) {
        long long bits = clang->Cursor_getOffsetOfField(cursor);
        node->value = bits < 0 ? -1 : bits / CHAR_BIT;
    }
}

static WgNode *add_node(Copier *copier, WgNode *parent) {
    WgNode *node = wg_arena_alloc(&copier->syntax->arena, 1, sizeof *node);
    if (!node || !WG_PUSH(&copier->syntax->nodes, node)) {
        copier->failed = true;
        return NULL;
    }
    *node = (WgNode){.name = "", .parent = parent};
    *(parent->last_child ? &parent->last_child->next : &parent->first_child) = node;
    parent->last_child = node;
    return node;
}

// In a template, `p + i`, `*p` and `&x` are calls wherever some header overloads that operator. The callee
// stands where the operator does: before the last operand.
static void restore_operator(WgNode *call) {
    WgNode *first = call->first_child, *last = call->last_child;
    if (!first || first == last)
        return;
    WgNode *callee = first->next == last ? first : first->next;
    if (callee->next != last || callee->kind != WG_NODE_NAME ||
        strncmp(callee->name, "operator", strlen("operator")) != 0)
        return;
    const char *symbol = callee->name + strlen("operator");
    if (callee != first && (strcmp(symbol, "+") == 0 || strcmp(symbol, "-") == 0)) {
        call->kind = WG_NODE_BINARY;
        call->name = symbol;
        first->next = last;
    } else if (callee == first && (strcmp(symbol, "*") == 0 || strcmp(symbol, "&") == 0)) {
        call->kind = *symbol == '*' ? WG_NODE_DEREFERENCE : WG_NODE_ADDRESS_OF;
        call->first_child = last;
    }
}

// No expression has a reference as its type, so only the text tells: `(float4 &)`, `static_cast<int &>`, or a
// typedef of one. A system header's macro may hide either.
static bool casts_to_reference(const WgNode *cast) {
    for (const WgNode *child = cast->first_child; child != cast->last_child; child = child->next)
        if (child->kind == WG_NODE_TYPE_NAME && child->type->is_reference)
            return true;
    if (!cast->spelt.source)
        return !cast->type->is_pointer && !cast->is_integer;
    const WgSourceToken *token = wg_spot_token(cast->spelt), *end = wg_source_end(cast->spelt.source);
    if (wg_source_is(token, "("))
        end = wg_source_skip(token, end);
    else if (!wg_source_is_any(token, "reinterpret_cast static_cast const_cast"))
        return false;
    for (; token < end && !(wg_source_is_any(token, "> >>") && wg_source_is(token + 1, "(")); token++)
        if (wg_source_is(token, "&"))
            return true;
    return false;
}

static void restore_reference(Copier *copier, WgNode *cast) {
    WgNodeType *type = wg_arena_copy(&copier->syntax->arena, cast->type, 1, sizeof *type);
    copier->failed |= !type;
    if (type) {
        type->is_reference = true;
        cast->type = type;
    }
}

// In a template, a member has no name but the token with which it ends.
static void restore_member(Copier *copier, WgNode *member) {
    const WgSource *source = member->end.source;
    const WgSourceToken *end = source ? wg_spot_token(member->end) : NULL;
    if (!end || end - source->tokens.items < 2 || !wg_source_is_any(end - 2, ". >"))
        return;
    const char *name = wg_arena_strndup(&copier->syntax->arena, end[-1].text, end[-1].length);
    copier->failed |= !name;
    member->name = name ? name : "";
    member->spelt = wg_token_start(source, end - 1);
}

// Some cursors only say something about their parent.
static bool annotate(Copier *copier, WgClangCursor cursor) {
    WgNode *parent = copier->parent;
    switch (cursor.kind) {
    case SHARED_ATTRIBUTE: parent->is_shared = true; return true;
    case GLOBAL_ATTRIBUTE: parent->is_kernel = true; return true;
    case DEVICE_ATTRIBUTE: parent->is_device = true; return true;
    case OVERLOAD_SET:
        if (parent->kind == WG_NODE_NAME)
            parent->name = keep_string(copier, copier->clang->getCursorSpelling(cursor));
        return true;
    default: return false;
    }
}

static int copy_cursor(WgClangCursor cursor, WgClangCursor unused, void *context) {
    (void)unused;
    Copier *copier = context;
    const WgLibclang *clang = copier->clang;
    WgNode *parent = copier->parent;
    if (annotate(copier, cursor) ||
        (parent->kind == WG_NODE_UNIT &&
         !spot_of(copier, clang->getFileLocation, clang->getCursorLocation(cursor)).source))
        return WG_CLANG_NEXT_SIBLING;
    WgNode *node = add_node(copier, parent);
    if (!node)
        return WG_CLANG_STOP;
    describe(copier, cursor, node);
    copier->parent = node;
    clang->visitChildren(cursor, copy_cursor, copier);
    copier->parent = parent;
    if (node->kind == WG_NODE_WRAPPER && (!node->first_child || node->first_child->next))
        node->kind = WG_NODE_OTHER;
    if (node->kind == WG_NODE_CALL)
        restore_operator(node);
    if (node->kind == WG_NODE_CAST && !copier->failed && casts_to_reference(node))
        restore_reference(copier, node);
    if (node->kind == WG_NODE_MEMBER && !*node->name)
        restore_member(copier, node);
    return copier->failed ? WG_CLANG_STOP : WG_CLANG_NEXT_SIBLING;
}

static void keep_first_error(Copier *copier) {
    enum { WITH_PLACE = 1 };
    const WgLibclang *clang = copier->clang;
    for (unsigned i = 0; !copier->syntax->first_error && i < clang->getNumDiagnostics(copier->unit); i++) {
        void *diagnostic = clang->getDiagnostic(copier->unit, i);
        if (clang->getDiagnosticSeverity(diagnostic) >= WG_CLANG_ERROR)
            copier->syntax->first_error =
                keep_string(copier, clang->formatDiagnostic(diagnostic, WITH_PLACE));
        clang->disposeDiagnostic(diagnostic);
    }
}

static bool copy_unit(Copier *copier, const char *path) {
    const WgLibclang *clang = copier->clang;
    clang->getInclusions(copier->unit, copy_file, copier);
    keep_first_error(copier);
    copier->parent = add_node(copier, &copier->syntax->root);
    if (copier->parent) {
        copier->parent->kind = WG_NODE_UNIT;
        copier->parent->start.source = wg_sources_find(&copier->syntax->sources, path);
        clang->visitChildren(clang->getTranslationUnitCursor(copier->unit), copy_cursor, copier);
    }
    wg_map_free(&copier->sources);
    clang->disposeTranslationUnit(copier->unit);
    return !copier->failed;
}

bool wg_syntax_parse(WgSyntax *syntax, const WgLibclang *clang, const char *path, const char *const *flags,
                     size_t flag_count, WgError *error) {
    void *index = clang->createIndex(false, false);
    Copier copier = {.syntax = syntax, .clang = clang};
    copier.unit =
        clang->parseTranslationUnit(index, path, flags, (int)flag_count, NULL, 0, WG_CLANG_KEEP_GOING);
    bool done = copier.unit ? copy_unit(&copier, path) || wg_out_of_memory(error)
                            : WG_FAIL(error, "%s: libclang could not parse it", path);
    clang->disposeIndex(index);
    return done;
}

void wg_idle_kernels_free(WgIdleKernels *idle) {
    free(idle->list.items);
    wg_arena_free(&idle->arena);
    *idle = (WgIdleKernels){0};
}

void wg_syntax_free(WgSyntax *syntax) {
    wg_idle_kernels_free(&syntax->idle);
    wg_sources_free(&syntax->sources);
    free((void *)syntax->nodes.items);
    wg_arena_free(&syntax->arena);
    *syntax = (WgSyntax){0};
}
