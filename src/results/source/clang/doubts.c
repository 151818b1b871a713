#include "results/source/clang/doubts.h"

#include "base/map.h"
#include "results/source/tokens.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NESTING = 64 };

static const char ask_for_flags[] = "; give nvcc's flags in WARPGRIND_SOURCE_FLAGS";

typedef struct Doubter {
    WgTranslationUnit *unit;
    bool has_flags;
    const WgLineRange *functions;
    size_t function_count;
    WgMap defined; // the macros that the files define outside any condition that is open to a flag
    const char *doubt;
} Doubter;

static bool is_in_a_function(const Doubter *doubter, WgLineRange lines) {
    for (size_t i = 0; i < doubter->function_count; i++) {
        const WgLineRange *function = &doubter->functions[i];
        if (function->file == lines.file && function->first <= lines.first && lines.last <= function->last)
            return true;
    }
    return false;
}

static const char *file_name(const Doubter *doubter, uint32_t file) {
    return basename(doubter->unit->files.items[file].path);
}

static void add_doubt(Doubter *doubter, WgLineRange lines, bool may_be_local, const char *words) {
    doubter->unit->failed |= !words;
    if (may_be_local && is_in_a_function(doubter, lines))
        doubter->unit->failed |= !WG_PUSH(&doubter->unit->doubts, (WgLocalDoubt){lines, words});
    else
        doubter->doubt = doubter->doubt ?: words;
}

// An error in a library's header matters only if it leads to one in the user's own code.
static void find_errors(Doubter *doubter) {
    WgTranslationUnit *unit = doubter->unit;
    const WgLibclang *clang = &unit->clang;
    for (unsigned i = 0; !doubter->doubt && i < clang->getNumDiagnostics(unit->parsed); i++) {
        void *diagnostic = clang->getDiagnostic(unit->parsed, i);
        WgLineRange line = wg_tu_line(unit, clang->getDiagnosticLocation(diagnostic));
        if (clang->getDiagnosticSeverity(diagnostic) >= WG_CLANG_ERROR && line.file != UINT32_MAX &&
            !unit->files.items[line.file].is_library)
            add_doubt(doubter, line, true,
                      wg_arena_printf(&unit->arena, "libclang cannot read %s:%u (%s)%s",
                                      file_name(doubter, line.file), line.first,
                                      wg_tu_string(unit, clang->formatDiagnostic(diagnostic, 0)),
                                      doubter->has_flags ? "" : ask_for_flags));
        clang->disposeDiagnostic(diagnostic);
    }
}

// ---- Conditions that a flag could change ----

static bool tells_compilers_apart(const WgSourceToken *name) {
    return wg_source_is_any(name, "__NVCC__ __clang__ __CUDA__ __CUDACC_DEBUG__ __CUDACC_RDC__");
}

static bool is_open(const Doubter *doubter, const WgSourceToken *name) {
    if (name->kind != WG_SOURCE_NAME)
        return false;
    return tells_compilers_apart(name) ||
           (!doubter->has_flags && *name->text != '_' &&
            !wg_map_get(&doubter->defined, name->text, name->length) &&
            !wg_source_is_any(name, "defined true false and or not CUDART_VERSION CUDA_VERSION"));
}

typedef struct Condition {
    const WgSourceToken *open; // the first name in it that a flag may define, or NULL
    uint32_t line;
    bool defines; // a macro, which outlasts any function
} Condition;

static void close_condition(Doubter *doubter, uint32_t file, Condition condition, uint32_t last) {
    WgLineRange lines = {file, condition.line, last};
    const WgSourceToken *name = condition.open;
    if (!name)
        return;
    doubter->unit->failed |= !WG_PUSH(&doubter->unit->switched, lines);
    add_doubt(doubter, lines, !condition.defines,
              wg_arena_printf(&doubter->unit->arena, "%s:%u depends on `%.*s`%s", file_name(doubter, file),
                              condition.line, (int)name->length, name->text,
                              tells_compilers_apart(name) ? ", which libclang may not define as nvcc does"
                                                          : ask_for_flags));
}

// `#ifndef X`, then a `#define X` with no value.
static bool is_include_guard(const WgSourceToken *word) {
    return wg_source_is(word, "ifndef") && word[1].kind == WG_SOURCE_NAME && wg_source_is(word + 2, "#") &&
           wg_source_is(word + 3, "define") && wg_source_same(word + 1, word + 4) &&
           word[5].directive != word[4].directive;
}

static const WgSourceToken *first_open_name(const Doubter *doubter, const WgSourceToken *word) {
    for (const WgSourceToken *name = word + 1; name->kind && name->directive == word->directive; name++)
        if (is_open(doubter, name))
            return name;
    return NULL;
}

static bool are_settled(const Condition *conditions, size_t count) {
    return !count || (!conditions->open && are_settled(conditions + 1, count - 1));
}

// With `judges` false it only learns the macros.
static void scan_directives(Doubter *doubter, uint32_t file, const WgSourceToken *first, bool judges) {
    Condition stack[MOST_NESTING];
    size_t depth = 0;
    for (const WgSourceToken *token = first; token->kind && token[1].kind; token++) {
        if (!token->directive || (token > first && token[-1].directive == token->directive))
            continue;
        const WgSourceToken *word = token + 1;
        if (wg_source_is_any(word, "if ifdef ifndef") && depth < MOST_NESTING)
            stack[depth++] = (Condition){.line = token->line};
        if (wg_source_is_any(word, "if ifdef ifndef elif elifdef elifndef") && depth &&
            !stack[depth - 1].open && !is_include_guard(word))
            stack[depth - 1].open = first_open_name(doubter, word);
        if (wg_source_is(word, "define") && are_settled(stack, depth))
            doubter->unit->failed |= !wg_map_put(&doubter->defined, word[1].text, word[1].length, doubter);
        for (size_t i = 0; i < depth; i++)
            stack[i].defines |= wg_source_is_any(word, "define undef");
        if (!wg_source_is(word, "endif") || !depth)
            continue;
        depth--;
        if (judges)
            close_condition(doubter, file, stack[depth], token->line);
    }
}

static void find_switches(Doubter *doubter, bool judges) {
    WgTranslationUnit *unit = doubter->unit;
    for (uint32_t i = 0; i < unit->files.count; i++) {
        WgSourceTokens tokens = {0};
        if (unit->files.items[i].is_library)
            continue;
        if (wg_source_tokenize(unit->files.items[i].text, &tokens))
            scan_directives(doubter, i, tokens.items, judges);
        else
            unit->failed = true;
        free(tokens.items);
    }
}

const char *wg_tu_doubt(WgTranslationUnit *unit, bool has_flags, const WgLineRange *functions, size_t count) {
    Doubter doubter = {.unit = unit, .has_flags = has_flags, .functions = functions, .function_count = count};
    find_errors(&doubter);
    find_switches(&doubter, false);
    find_switches(&doubter, true);
    wg_map_free(&doubter.defined);
    return doubter.doubt;
}
