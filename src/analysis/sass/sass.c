#include "analysis/sass/sass.h"

#include "analysis/sass/match/match.h"
#include "base/vec.h"

#include <stdlib.h>
#include <string.h>

struct WgSass {
    WgArena arena;
    WgSassAccess **accesses;     // by function and instruction; NULL for a function that was not matched
    const WgMachineFlow **flows; // by function
    WgIssueModel *issue_model;
    const char *note;
};

typedef struct Task {
    const WgModule *module;
    const WgFunction *kernel;
    const WgTarget *target;
    bool *pending; // by function: reached, and not yet matched
    WgSass *sass;
    WgArena scratch;
    WgError *error;
    bool rejected; // by ptxas, as `error` says
} Task;

static bool find_pending(Task *task) {
    const WgModule *module = task->module;
    task->pending = wg_arena_alloc(&task->scratch, module->function_count, sizeof *task->pending);
    if (!task->pending || !wg_module_reach(module, task->kernel, task->pending))
        return false;
    for (uint32_t f = 0; f < module->function_count; f++)
        task->pending[f] &= module->functions[f]->has_body;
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

static bool match(Task *task, WgMachineFlow *flow, const WgFunctionCopies *code) {
    WgSass *sass = task->sass;
    WgSassAccess *accesses =
        wg_arena_alloc(&sass->arena, code->function->instruction_count, sizeof *accesses);
    sass->accesses[code->function->index] = accesses;
    sass->flows[code->function->index] = flow;
    return accesses && wg_match_function(code, &task->scratch, &sass->arena, accesses) &&
           wg_machine_flow_add(flow, code, &sass->arena);
}

// Gives the text's pending functions one by one, and NULL after the last.
static const WgFunction *take_pending(Task *task, const WgPtxSource *source, uint32_t *next) {
    for (; *next < task->module->function_count; ++*next) {
        if (task->pending[*next] && task->module->functions[*next]->source == source) {
            task->pending[*next] = false;
            return task->module->functions[*next];
        }
    }
    return NULL;
}

static bool match_listing(Task *task, const WgPtxSource *source, const WgListing *listing) {
    WgCopies copies;
    WG_VEC(WgFunctionCopies) functions = {0};
    WgMachineFlow *flow = wg_copies_index(task->module, source, listing, &task->scratch, &copies)
                              ? wg_machine_flow_create(task->module, &copies, &task->sass->arena)
                              : NULL;
    bool done = flow;
    uint32_t next = 0;
    for (const WgFunction *function; done && (function = take_pending(task, source, &next));) {
        WgFunctionCopies code;
        done = wg_copies_of_function(&copies, function, &task->scratch, &code) && match(task, flow, &code) &&
               WG_PUSH(&functions, code);
    }
    done = done && wg_issue_add_listing(task->sass->issue_model, functions.items, functions.count);
    free(functions.items);
    return done;
}

static bool keep_note(WgSass *sass, const WgError *why) {
    sass->note = wg_arena_printf(&sass->arena, "costs are counted as written in the PTX: %s", why->message);
    return sass->note;
}

// Settles every pending function of one text.
static bool match_source(Task *task, const WgPtxSource *source) {
    WgListing listing;
    WgError why;
    WgAssemblerAnswer answer = read_listing(task, source, &listing, &why);
    task->rejected = answer == WG_PTX_REJECTED;
    if (task->rejected)
        *task->error = why;
    if (answer == WG_ANSWERED)
        return match_listing(task, source, &listing);
    bool done = answer == WG_NO_ANSWER && keep_note(task->sass, &why);
    uint32_t next = 0;
    for (const WgFunction *function; done && (function = take_pending(task, source, &next));)
        done = wg_issue_add_as_written(task->sass->issue_model, function);
    return done;
}

WgSass *wg_sass_open(const WgModule *module, const WgFunction *kernel, const WgTarget *target,
                     WgError *error) {
    WgSass *sass = calloc(1, sizeof *sass);
    Task task = {.module = module, .kernel = kernel, .target = target, .sass = sass, .error = error};
    if (sass) {
        sass->accesses =
            (WgSassAccess **)wg_arena_alloc(&sass->arena, module->function_count, sizeof *sass->accesses);
        sass->flows =
            (const WgMachineFlow **)wg_arena_alloc(&sass->arena, module->function_count, sizeof *sass->flows);
        sass->issue_model = wg_issue_model_create(kernel);
    }
    bool done = sass && sass->accesses && sass->flows && sass->issue_model && find_pending(&task);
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
    if (!sass)
        return;
    wg_issue_model_free(sass->issue_model);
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

const WgIssueModel *wg_sass_issue_model(const WgSass *sass) {
    return sass->issue_model;
}

const WgMachineFlow *wg_sass_flow(const WgSass *sass, const WgFunction *function) {
    return sass ? sass->flows[function->index] : NULL;
}
