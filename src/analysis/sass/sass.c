#include "analysis/sass/sass.h"

#include "analysis/sass/match/match.h"

#include <stdlib.h>
#include <string.h>

struct WgSass {
    WgArena arena;
    WgSassAccess **accesses; // by function and instruction; NULL for a function that was not matched
    const char *note;
};

typedef struct Task {
    const WgModule *module;
    const WgFunction *kernel;
    const WgTarget *target;
    bool *pending; // by function: reached, holds an access, and not yet matched
    WgSass *sass;
    WgArena scratch;
    WgError *error;
    bool rejected; // by ptxas, as `error` says
} Task;

static bool holds_access(const WgFunction *function) {
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (wg_access_class(&function->instructions[i]))
            return true;
    return false;
}

static bool find_pending(Task *task) {
    const WgModule *module = task->module;
    task->pending = wg_arena_alloc(&task->scratch, module->function_count, sizeof *task->pending);
    if (!task->pending || !wg_module_reach(module, task->kernel, task->pending))
        return false;
    bool uses_shared = wg_uses_shared_memory(module, task->pending);
    for (uint32_t f = 0; f < module->function_count; f++)
        task->pending[f] &= uses_shared && holds_access(module->functions[f]);
    return true;
}

static WgAssemblerAnswer read_listing(Task *task, const WgPtxSource *source, WgListing *listing,
                                      WgError *why) {
    WgText text = {0};
    WgAssemblerAnswer answer =
        wg_assembler_listing(task->module, task->kernel, source, task->target, &text, why);
    if (answer == WG_ANSWERED && !wg_listing_parse(text.items, text.count, &task->scratch, listing, why))
        answer = strcmp(why->message, "out of memory") ? WG_NO_ANSWER : WG_ANSWER_OUT_OF_MEMORY;
    wg_text_free(&text);
    return answer;
}

static bool match(Task *task, const WgCopies *copies, const WgFunction *function) {
    WgArena *kept = &task->sass->arena;
    WgSassAccess *accesses = wg_arena_alloc(kept, function->instruction_count, sizeof *accesses);
    task->sass->accesses[function->index] = accesses;
    return accesses && wg_match_function(copies, function, &task->scratch, kept, accesses);
}

static bool keep_note(WgSass *sass, const WgError *why) {
    sass->note = wg_arena_printf(&sass->arena, "costs are counted as written in the PTX: %s", why->message);
    return sass->note;
}

// Settles every pending function of one text.
static bool match_source(Task *task, const WgPtxSource *source) {
    WgListing listing;
    WgCopies copies;
    WgError why;
    WgAssemblerAnswer answer = read_listing(task, source, &listing, &why);
    task->rejected = answer == WG_PTX_REJECTED;
    if (task->rejected)
        *task->error = why;
    bool done = answer == WG_ANSWERED
                    ? wg_copies_index(task->module, source, &listing, &task->scratch, &copies)
                    : answer == WG_NO_ANSWER && keep_note(task->sass, &why);
    for (uint32_t f = 0; done && f < task->module->function_count; f++) {
        const WgFunction *function = task->module->functions[f];
        if (!task->pending[f] || function->source != source)
            continue;
        task->pending[f] = false;
        done = answer != WG_ANSWERED || match(task, &copies, function);
    }
    return done;
}

WgSass *wg_sass_open(const WgModule *module, const WgFunction *kernel, const WgTarget *target,
                     WgError *error) {
    WgSass *sass = calloc(1, sizeof *sass);
    Task task = {.module = module, .kernel = kernel, .target = target, .sass = sass, .error = error};
    if (sass)
        sass->accesses =
            (WgSassAccess **)wg_arena_alloc(&sass->arena, module->function_count, sizeof *sass->accesses);
    bool done = sass && sass->accesses && find_pending(&task);
    for (uint32_t f = 0; done && f < module->function_count; f++)
        done = !task.pending[f] || match_source(&task, module->functions[f]->source);
    wg_arena_free(&task.scratch);
    if (done)
        return sass;
    wg_sass_free(sass);
    if (!task.rejected)
        wg_out_of_memory(error);
    return NULL;
}

void wg_sass_free(WgSass *sass) {
    if (sass)
        wg_arena_free(&sass->arena);
    free(sass);
}

const char *wg_sass_note(const WgSass *sass) {
    return sass->note;
}

const WgSassAccess *wg_sass_access(const WgSass *sass, const WgInstruction *instruction) {
    const WgSassAccess *accesses = sass ? sass->accesses[instruction->function->index] : NULL;
    const WgSassAccess *access =
        accesses ? &accesses[instruction - instruction->function->instructions] : NULL;
    return access && access->versions ? access : NULL;
}
