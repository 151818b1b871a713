// What the disassembler prints. It follows a form feed and the PTX of one kernel, with which it is then
// matched.
#include "analysis/sass/issue.h"
#include "analysis/sass/match/match.h"
#include "analysis/sass/reconvergence.h"
#include "fuzz.h"

#include <string.h>

static bool count_issued(const WgModule *module, const WgFunctionCopies *code, WgArena *arena,
                         WgText *result) {
    WgIssueModel *model = wg_issue_model_create(code->function);
    WgBranchCount *counts = wg_arena_alloc(arena, module->instruction_count, sizeof *counts);
    WgIssueCounter *counter = counts && model && wg_issue_add_listing(model, code, 1)
                                  ? wg_issue_counter_create(model, arena)
                                  : NULL;
    for (uint32_t i = 0; counter && i < module->instruction_count; i++)
        counts[i] = (WgBranchCount){.taken = i % 3, .fallen = i % 5};
    if (counter)
        wg_text_count(result, wg_count_issued(counter, counts, 1).instructions);
    wg_issue_model_free(model);
    return counter;
}

static bool find_reunions(const WgModule *module, const WgFunctionCopies *code, WgArena *arena,
                          WgText *result) {
    WgMachineFlow *flow = wg_machine_flow_create(module, code->copies, arena);
    bool done = flow && wg_machine_flow_add(flow, code, arena);
    for (uint32_t i = 0; done && i < code->function->instruction_count; i++) {
        WgReunions reunions = {0};
        const WgInstruction *instruction = &code->function->instructions[i];
        done = !wg_instruction_does(instruction, WG_JUMPS) ||
               wg_find_reunions(flow, instruction, arena, &reunions);
        wg_text_add(result, reunions.any_access_apart ? " late" : "");
    }
    return done;
}

static bool match(const WgModule *module, const WgListing *listing, WgArena *arena, WgText *result) {
    const WgFunction *kernel = module->functions[0];
    WgCopies copies;
    WgFunctionCopies code;
    WgSassAccess *accesses = wg_arena_alloc(arena, kernel->instruction_count, sizeof *accesses);
    if (!accesses || !wg_copies_index(module, kernel->source, listing, arena, &copies) ||
        !wg_copies_of_function(&copies, kernel, arena, &code) ||
        !wg_match_function(&code, arena, arena, accesses))
        return false;
    for (uint32_t i = 0; i < kernel->instruction_count; i++)
        wg_text_printf(result, "%u versions, exact: %d\n", accesses[i].version_count, accesses[i].exact);
    return count_issued(module, &code, arena, result) && find_reunions(module, &code, arena, result);
}

bool fuzz_target(char *input, size_t size, WgText *result) {
    size_t split = strcspn(input, "\f");
    WgArena arena = {0};
    WgListing listing;
    WgError error;
    WgModule *module =
        wg_module_parse(&(WgPtxSource){.name = "fuzz.ptx", .text = input, .size = split}, 1, &error);
    bool accepted = wg_listing_parse(input + split, size - split, &arena, &listing, &error) && module &&
                    module->function_count && module->functions[0]->has_body &&
                    match(module, &listing, &arena, result);
    wg_module_free(module);
    wg_arena_free(&arena);
    return accepted;
}
