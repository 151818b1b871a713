// What the disassembler prints. It follows a form feed and the PTX of one kernel, with which it is then
// matched.
#include "analysis/sass/match/match.h"
#include "fuzz.h"

#include <string.h>

static bool match(const WgModule *module, const WgListing *listing, WgArena *arena, WgText *result) {
    const WgFunction *kernel = module->functions[0];
    WgCopies copies;
    WgSassAccess *accesses = wg_arena_alloc(arena, kernel->instruction_count, sizeof *accesses);
    if (!accesses || !wg_copies_index(module, kernel->source, listing, arena, &copies) ||
        !wg_match_function(&copies, kernel, arena, arena, accesses))
        return false;
    for (uint32_t i = 0; i < kernel->instruction_count; i++)
        wg_text_printf(result, "%u versions, exact: %d\n", accesses[i].version_count, accesses[i].exact);
    return true;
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
