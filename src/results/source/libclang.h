// libclang, loaded when it is wanted. Its C interface is stable, so the little that is used is declared
// here: Warpgrind then builds without its headers, and finds a library that is installed later.
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stddef.h>

typedef struct WgClangString {
    const void *data;
    unsigned flags;
} WgClangString;

typedef struct WgClangCursor {
    int kind, extra;
    const void *data[3];
} WgClangCursor;

typedef struct WgClangType {
    int kind;
    void *data[2];
} WgClangType;

typedef struct WgClangLocation {
    const void *data[2];
    unsigned offset;
} WgClangLocation;

typedef struct WgClangRange {
    const void *data[2];
    unsigned start, end;
} WgClangRange;

typedef struct WgClangUnsavedFile {
    const char *path, *text;
    unsigned long size;
} WgClangUnsavedFile;

// Gives WG_CLANG_NEXT_SIBLING, WG_CLANG_RECURSE or WG_CLANG_STOP.
typedef int WgClangVisitor(WgClangCursor cursor, WgClangCursor parent, void *context);
typedef int WgClangMemberVisitor(WgClangCursor cursor, void *context); // likewise
typedef void WgClangFileVisitor(void *file, WgClangLocation *stack, unsigned depth, void *context);
typedef void WgClangLocate(WgClangLocation location, void **file, unsigned *line, unsigned *column,
                           unsigned *offset);

enum {
    WG_CLANG_STOP = 0,
    WG_CLANG_NEXT_SIBLING = 1,
    WG_CLANG_RECURSE = 2,
    WG_CLANG_FOR_SERIALIZATION = 0x12,
    WG_CLANG_KEEP_GOING = 0x200,
    WG_CLANG_ERROR = 3,
    WG_CLANG_INTEGER_RESULT = 1,
    WG_CLANG_ADDRESS_OF = 5,
    WG_CLANG_DEREFERENCE = 6,
    // Kinds of type. The integers are in this order, the unsigned ones first.
    WG_CLANG_BOOL = 3,
    WG_CLANG_UNSIGNED = 9,
    WG_CLANG_SIGNED_CHAR = 13,
    WG_CLANG_INT = 17,
    WG_CLANG_INT128 = 20,
    WG_CLANG_UNEXPOSED = 1,
    WG_CLANG_DEPENDENT = 26,
    WG_CLANG_AUTO = 118,
    WG_CLANG_ENUM = 106,
    WG_CLANG_RVALUE_REFERENCE = 104,
    WG_CLANG_POINTER = 101,
    WG_CLANG_REFERENCE = 103,
    WG_CLANG_RECORD = 105,
    WG_CLANG_ARRAY = 112,
    WG_CLANG_OPEN_ARRAY = 114,
    WG_CLANG_DEPENDENT_ARRAY = 116,
};

// Each function has libclang's name, without `clang_`.
typedef struct WgLibclang {
    char path[PATH_MAX];
    void *(*createIndex)(int exclude_precompiled, int print_diagnostics);
    void (*disposeIndex)(void *index);
    void *(*parseTranslationUnit)(void *index, const char *path, const char *const *flags, int flag_count,
                                  void *unsaved, unsigned unsaved_count, unsigned options);
    void (*disposeTranslationUnit)(void *unit);
    unsigned (*getNumDiagnostics)(void *unit);
    void *(*getDiagnostic)(void *unit, unsigned index);
    int (*getDiagnosticSeverity)(void *diagnostic);
    WgClangString (*formatDiagnostic)(void *diagnostic, unsigned options);
    void (*disposeDiagnostic)(void *diagnostic);
    void (*getInclusions)(void *unit, WgClangFileVisitor *visit, void *context);
    WgClangString (*getClangVersion)(void);
    const char *(*getCString)(WgClangString string);
    void (*disposeString)(WgClangString string);

    WgClangString (*getFileName)(void *file);
    const char *(*getFileContents)(void *unit, void *file, size_t *size);
    WgClangLocation (*getLocationForOffset)(void *unit, void *file, unsigned offset);
    int (*Location_isInSystemHeader)(WgClangLocation location);
    WgClangLocate *getFileLocation, *getSpellingLocation;
    WgClangLocation (*getRangeStart)(WgClangRange range), (*getRangeEnd)(WgClangRange range);

    WgClangCursor (*getTranslationUnitCursor)(void *unit);
    unsigned (*visitChildren)(WgClangCursor parent, WgClangVisitor *visit, void *context);
    WgClangString (*getCursorSpelling)(WgClangCursor cursor);
    WgClangLocation (*getCursorLocation)(WgClangCursor cursor);
    WgClangRange (*getCursorExtent)(WgClangCursor cursor);
    WgClangCursor (*getCursorReferenced)(WgClangCursor cursor);
    int (*getCursorUnaryOperatorKind)(WgClangCursor cursor);
    WgClangType (*getCursorType)(WgClangCursor cursor);
    unsigned (*isExpression)(int kind);
    void *(*Cursor_Evaluate)(WgClangCursor cursor);
    int (*EvalResult_getKind)(void *result);
    long long (*EvalResult_getAsLongLong)(void *result);
    void (*EvalResult_dispose)(void *result);

    WgClangType (*getCanonicalType)(WgClangType type), (*getUnqualifiedType)(WgClangType type);
    WgClangType (*getPointeeType)(WgClangType type), (*getArrayElementType)(WgClangType type);
    long long (*getArraySize)(WgClangType type), (*Type_getSizeOf)(WgClangType type);
    long long (*Type_getAlignOf)(WgClangType type);
    unsigned (*isVolatileQualifiedType)(WgClangType type), (*isConstQualifiedType)(WgClangType type);
    WgClangString (*getTypeSpelling)(WgClangType type);
    WgClangCursor (*getTypeDeclaration)(WgClangType type);

    // For facts.
    int (*saveTranslationUnit)(void *unit, const char *path, unsigned options);
    WgClangLocation (*getDiagnosticLocation)(void *diagnostic);
    WgClangLocate *getExpansionLocation;
    unsigned (*hashCursor)(WgClangCursor cursor), (*equalCursors)(WgClangCursor a, WgClangCursor b);
    WgClangCursor (*getCursorDefinition)(WgClangCursor cursor);
    WgClangCursor (*getCursorSemanticParent)(WgClangCursor cursor);
    WgClangString (*Cursor_getMangling)(WgClangCursor cursor);
    int (*Cursor_getNumArguments)(WgClangCursor cursor);
    WgClangCursor (*Cursor_getArgument)(WgClangCursor cursor, unsigned index);
    WgClangCursor (*Cursor_getVarDeclInitializer)(WgClangCursor cursor);
    int (*Cursor_hasVarDeclGlobalStorage)(WgClangCursor cursor);
    WgClangType (*getCursorResultType)(WgClangCursor cursor);
    unsigned (*CXXMethod_isStatic)(WgClangCursor cursor), (*CXXMethod_isDefaulted)(WgClangCursor cursor);
    unsigned (*Cursor_isAnonymousRecordDecl)(WgClangCursor cursor);
    unsigned (*Type_visitFields)(WgClangType type, WgClangMemberVisitor *visit, void *context);
    unsigned (*visitCXXBaseClasses)(WgClangType type, WgClangMemberVisitor *visit, void *context);
    long long (*Cursor_getOffsetOfField)(WgClangCursor field); // these three are in bits
    long long (*Type_getOffsetOf)(WgClangType record, const char *field);
    long long (*getOffsetOfBase)(WgClangCursor record, WgClangCursor base);
    int (*getFieldDeclBitWidth)(WgClangCursor field);
} WgLibclang;

// Loads the library that WARPGRIND_LIBCLANG names, or else the system's. It stays loaded. The error says how
// to get one.
bool wg_libclang_load(WgLibclang *clang, WgError *error);
