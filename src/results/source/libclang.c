// Finds libclang and its functions.
#include "results/source/libclang.h"

#include "base/bits.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Older ones cannot parse CUDA 13's headers.
enum { OLDEST_VERSION = 22 };

#define FUNCTION(name) \
    { "clang_" #name, offsetof(WgLibclang, name) }

static const struct {
    const char *symbol;
    size_t offset;
} functions[] = {
    FUNCTION(createIndex),
    FUNCTION(disposeIndex),
    FUNCTION(parseTranslationUnit),
    FUNCTION(disposeTranslationUnit),
    FUNCTION(getNumDiagnostics),
    FUNCTION(getDiagnostic),
    FUNCTION(getDiagnosticSeverity),
    FUNCTION(formatDiagnostic),
    FUNCTION(disposeDiagnostic),
    FUNCTION(getInclusions),
    FUNCTION(getClangVersion),
    FUNCTION(getCString),
    FUNCTION(disposeString),
    FUNCTION(getFileName),
    FUNCTION(getFileContents),
    FUNCTION(getLocationForOffset),
    FUNCTION(Location_isInSystemHeader),
    FUNCTION(getFileLocation),
    FUNCTION(getSpellingLocation),
    FUNCTION(getRangeStart),
    FUNCTION(getRangeEnd),
    FUNCTION(getTranslationUnitCursor),
    FUNCTION(visitChildren),
    FUNCTION(getCursorSpelling),
    FUNCTION(getCursorLocation),
    FUNCTION(getCursorExtent),
    FUNCTION(getCursorReferenced),
    FUNCTION(getCursorUnaryOperatorKind),
    FUNCTION(getCursorType),
    FUNCTION(isExpression),
    FUNCTION(Cursor_Evaluate),
    FUNCTION(EvalResult_getKind),
    FUNCTION(EvalResult_getAsLongLong),
    FUNCTION(EvalResult_dispose),
    FUNCTION(getCanonicalType),
    FUNCTION(getUnqualifiedType),
    FUNCTION(getPointeeType),
    FUNCTION(getArrayElementType),
    FUNCTION(getArraySize),
    FUNCTION(Type_getSizeOf),
    FUNCTION(Type_getAlignOf),
    FUNCTION(isVolatileQualifiedType),
    FUNCTION(isConstQualifiedType),
    FUNCTION(getTypeSpelling),
    FUNCTION(getTypeDeclaration),
    FUNCTION(saveTranslationUnit),
    FUNCTION(getDiagnosticLocation),
    FUNCTION(getExpansionLocation),
    FUNCTION(hashCursor),
    FUNCTION(equalCursors),
    FUNCTION(getCursorDefinition),
    FUNCTION(getCursorSemanticParent),
    FUNCTION(Cursor_getMangling),
    FUNCTION(Cursor_getNumArguments),
    FUNCTION(Cursor_getArgument),
    FUNCTION(Cursor_getVarDeclInitializer),
    FUNCTION(Cursor_hasVarDeclGlobalStorage),
    FUNCTION(getCursorResultType),
    FUNCTION(CXXMethod_isStatic),
    FUNCTION(CXXMethod_isDefaulted),
    FUNCTION(Cursor_isAnonymousRecordDecl),
    FUNCTION(Type_visitFields),
    FUNCTION(visitCXXBaseClasses),
    FUNCTION(Cursor_getOffsetOfField),
    FUNCTION(Type_getOffsetOf),
    FUNCTION(getOffsetOfBase),
    FUNCTION(getFieldDeclBitWidth),
};

static bool bind_functions(WgLibclang *clang, void *library) {
    for (size_t i = 0; i < WG_COUNT(functions); i++) {
        void *function = dlsym(library, functions[i].symbol);
        if (!function)
            return false;
        memcpy((char *)clang + functions[i].offset, (const void *)&function, sizeof function);
    }
    return true;
}

static bool is_recent(const WgLibclang *clang) {
    WgClangString version = clang->getClangVersion();
    const char *number = strstr(clang->getCString(version), "version ");
    bool recent = number && strtol(number + strlen("version "), NULL, 10) >= OLDEST_VERSION;
    clang->disposeString(version);
    return recent;
}

static bool try_library(WgLibclang *clang, const char *name) {
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    Dl_info found;
    if (library && bind_functions(clang, library) && is_recent(clang) &&
        dladdr((void *)clang->createIndex, &found)) {
        snprintf(clang->path, sizeof clang->path, "%s", found.dli_fname);
        return true;
    }
    if (library)
        dlclose(library);
    return false;
}

bool wg_libclang_load(WgLibclang *clang, WgError *error) {
    static const char *const names[] = {"libclang-22.so.1", "libclang-23.so.1", "libclang-24.so.1",
                                        "libclang.so.22.1", "libclang.so.13",   "libclang.so"};
    const char *chosen = getenv("WARPGRIND_LIBCLANG");
    if (chosen && *chosen)
        return try_library(clang, chosen) ||
               WG_FAIL(error,
                       "WARPGRIND_LIBCLANG names %s, which is no libclang %d or newer; install one with `apt "
                       "install libclang-%d-dev`",
                       chosen, OLDEST_VERSION, OLDEST_VERSION);
    for (size_t i = 0; i < WG_COUNT(names); i++)
        if (try_library(clang, names[i]))
            return true;
    return WG_FAIL(error,
                   "reading the source needs libclang %d or newer: run `apt install libclang-%d-dev` (on "
                   "Ubuntu, from LLVM's own apt repository), or set WARPGRIND_LIBCLANG to the library's path",
                   OLDEST_VERSION, OLDEST_VERSION);
}
