// CUDA in a Python string is compiled from a copy, and so is a Triton kernel under torch.compile. A place in
// the copy moves to the line of a script that has the same text, and the most of the same neighbours.
#include "results/python/definitions.h"
#include "results/python/languages.h"
#include "results/python/python.h"
#include "results/record/store.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// A line with no matching neighbour must be this long to be taken for the same.
enum { TELLING_LENGTH = 24, FARTHEST_NEIGHBOUR = 40 };

typedef struct Code {
    const char *start;
    size_t length;
} Code;

typedef struct Match {
    const WgSourceFile *script;
    uint32_t line, score;
    int column_shift;
    bool is_ambiguous;
} Match;

// Lines count from 0 here. One outside the file has no start.
static Code code_at(const WgSourceFile *source, size_t line) {
    if (line >= source->line_count)
        return (Code){0};
    const char *start = source->lines[line] + strspn(source->lines[line], " \t");
    size_t length = strcspn(start, "\n");
    while (length && isspace((unsigned char)start[length - 1]))
        length--;
    return (Code){start, length};
}

// A string's first and last lines have Python around them.
static const char *find_code(Code wanted, Code line) {
    if (!wanted.start || !line.start || (wanted.length != line.length && !wanted.length))
        return NULL;
    const char *found = memmem(line.start, line.length, wanted.start, wanted.length);
    bool is_quoted = found && (memchr(line.start, '"', line.length) || memchr(line.start, '\'', line.length));
    return wanted.length == line.length || is_quoted ? found : NULL;
}

static uint32_t count_neighbours(const WgSourceFile *copy, size_t line, const WgSourceFile *script,
                                 size_t there) {
    uint32_t count = 0;
    for (int step = -1; step <= 1; step += 2) {
        for (int distance = 1; distance <= FARTHEST_NEIGHBOUR; distance++) {
            size_t offset = (size_t)step * distance;
            Code wanted = code_at(copy, line + offset);
            if (!find_code(wanted, code_at(script, there + offset)))
                break;
            count += wanted.length > 0;
        }
    }
    return count;
}

static void search_script(const WgSourceFile *copy, size_t line, const WgSourceFile *script, Match *best) {
    Code wanted = code_at(copy, line);
    for (size_t there = 0; wanted.length && there < script->line_count; there++) {
        const char *found = find_code(wanted, code_at(script, there));
        uint32_t score =
            found ? count_neighbours(copy, line, script, there) + (wanted.length >= TELLING_LENGTH) : 0;
        if (score && score == best->score)
            best->is_ambiguous = true;
        if (score > best->score)
            *best =
                (Match){script, (uint32_t)there + 1, score,
                        (int)((found - script->lines[there]) - (wanted.start - copy->lines[line])), false};
    }
}

static bool is_script(const WgSourceFile *source) {
    return wg_is_python_file(source->file) && !wg_is_cached_copy(source->file);
}

typedef struct Mover {
    WgRecord *record;
    const WgKernelRecord *kernel; // whose places these are, or NULL
    WgMap used;                   // files in which anything is placed
    bool failed;
} Mover;

static void move_place(Mover *mover, WgSourcePlace *place) {
    const WgRecord *record = mover->record;
    bool may_move = wg_is_cached_copy(place->file) && place->line && !wg_is_framework_kernel(mover->kernel);
    const WgSourceFile *copy = may_move ? wg_record_find_source(record, place->file) : NULL;
    Match best = {0};
    for (size_t i = 0; copy && i < record->sources.count; i++)
        if (is_script(record->sources.items[i]))
            search_script(copy, place->line - 1, record->sources.items[i], &best);
    if (best.script && !best.is_ambiguous)
        *place = (WgSourcePlace){best.script->file, best.line,
                                 place->column ? place->column + best.column_shift : 0};
    if (place->file)
        mover->failed |= !wg_map_put(&mover->used, place->file, strlen(place->file) + 1, mover);
}

// A chain is the record's own copy, though others only read it.
static void move_with_chain(Mover *mover, WgSourcePlace *place, const WgInlineChain *chain) {
    move_place(mover, place);
    for (size_t i = 0; i < chain->count; i++)
        move_place(mover, (WgSourcePlace *)&chain->places[i]);
    for (size_t i = 0; i < chain->caller_count; i++)
        move_place(mover, (WgSourcePlace *)&chain->callers[i]);
}

static void move_kernel(Mover *mover, WgKernelRecord *kernel) {
    mover->kernel = kernel;
    for (size_t i = 0; i < kernel->variables.count; i++)
        move_place(mover, &kernel->variables.items[i]->declaration.place);
    for (size_t i = 0; i < kernel->sites.count; i++)
        move_with_chain(mover, &kernel->sites.items[i]->place, &kernel->sites.items[i]->inlined);
    for (size_t i = 0; i < kernel->global_sites.count; i++)
        move_with_chain(mover, &kernel->global_sites.items[i]->place,
                        &kernel->global_sites.items[i]->inlined);
    for (size_t i = 0; i < kernel->reaches.count; i++)
        move_place(mover, &kernel->reaches.items[i]->place);
    move_place(mover, &kernel->place);
}

// ---- Lines that a finding's words name ----

// As in "put a barrier between line 4 and line 5". A string's lines all move by the same distance.
static bool renumber(WgRecord *record, const char **words, int64_t distance) {
    static const char before[] = "line ";
    if (!*words || !distance || !strstr(*words, before))
        return true;
    WgText text = {0};
    const char *rest = *words;
    for (const char *found; (found = strstr(rest, before));) {
        char *end = (char *)found + strlen(before);
        wg_text_append(&text, rest, (size_t)(end - rest));
        if (isdigit((unsigned char)*end))
            wg_text_printf(&text, "%lld", strtoll(end, &end, 10) % UINT32_MAX + distance);
        rest = end;
    }
    wg_text_add(&text, rest);
    const char *stored = wg_store_text(record, &text);
    *words = stored ? stored : *words;
    return stored;
}

static void move_finding(Mover *mover, WgFinding *finding) {
    mover->kernel = finding->kernel;
    int64_t distance = 0;
    for (size_t i = 0; i < finding->location_count; i++) {
        WgFindingLocation *location = &finding->locations[i];
        int64_t before = location->place.line;
        move_with_chain(mover, &location->place, &location->inlined);
        distance = distance ? distance : location->place.line - before;
    }
    bool done = renumber(mover->record, &finding->help, distance);
    for (size_t i = 0; i < WG_MAX_NOTES; i++)
        done = done && renumber(mover->record, &finding->notes[i], distance);
    mover->failed |= !done;
}

// ---- Numba's arrays ----

// Its hook spells the declaration in the symbol: tile_$_float32_$_32x32_$_cudapy_smem_1.
static bool declare_numba_array(WgRecord *record, WgSharedVariable *variable) {
    static const char separator[] = "_$_";
    const char *type = strstr(variable->symbol, separator);
    const char *shape = type ? strstr(type += strlen(separator), separator) : NULL;
    if (!shape || !strstr(shape, "_$_cudapy_smem"))
        return true;
    WgDeclaration declaration = {.type = wg_arena_strndup(&record->arena, type, (size_t)(shape - type))};
    uint64_t elements = 1;
    for (char *at = (char *)shape + strlen(separator) - 1; !declaration.rank || *at == 'x';) {
        if (declaration.rank == WG_MAX_DIMENSIONS || elements > variable->bytes)
            return declaration.type;
        elements *= declaration.dimensions[declaration.rank++] = strtoul(at + 1, &at, 10);
    }
    uint32_t bits = declaration.type ? strtoul(type + strcspn(type, "0123456789_"), NULL, 10) : 0;
    if (!elements && bits >= 8) // a dynamic array has the length that its launch gives
        elements = declaration.dimensions[0] = variable->bytes / (bits / 8);
    if (elements && elements <= variable->bytes && (variable->dynamic || variable->bytes % elements == 0)) {
        declaration.element_bytes = variable->dynamic && bits >= 8 ? bits / 8 : variable->bytes / elements;
        variable->declaration = declaration.type ? declaration : variable->declaration;
    }
    return declaration.type;
}

// ---- The record ----

static void drop_unused(WgRecord *record, const WgMap *used) {
    size_t kept = 0;
    for (size_t i = 0; i < record->sources.count; i++) {
        WgSourceFile *source = record->sources.items[i];
        if (wg_map_get(used, source->file, strlen(source->file) + 1) ||
            !(wg_is_python_file(source->file) || wg_is_cached_copy(source->file)))
            record->sources.items[kept++] = source;
    }
    record->sources.count = kept;
}

bool wg_record_place_in_scripts(WgRecord *record) {
    Mover mover = {.record = record};
    for (size_t i = 0; i < record->findings.count; i++)
        move_finding(&mover, record->findings.items[i]);
    for (size_t i = 0; i < record->kernels.count; i++) {
        WgKernelRecord *kernel = record->kernels.items[i];
        if (wg_is_framework_kernel(kernel)) // what never ran there is not the user's to test
            kernel->reaches.count = 0;
        move_kernel(&mover, kernel);
        for (size_t j = 0; j < kernel->variables.count; j++)
            mover.failed |= !declare_numba_array(record, kernel->variables.items[j]);
    }
    mover.kernel = NULL;
    for (size_t i = 0; i < record->remarks.count; i++)
        move_place(&mover, &record->remarks.items[i]->place);
    if (!mover.failed)
        drop_unused(record, &mover.used);
    wg_map_free(&mover.used);
    return !mover.failed;
}
