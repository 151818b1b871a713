// The PTX parser, and the analysis of each function that it accepts. A form feed separates texts to link.
#include "analysis/flow/flow.h"
#include "fuzz.h"

#include <string.h>

enum { MAX_TEXTS = 3 };

static bool computes(const WgInstruction *instruction) {
    return instruction->opcode->family == WG_FAMILY_ARITHMETIC;
}

static bool analyse(const WgFunction *function, WgText *result) {
    WgArena arena = {0};
    WgFlow flow;
    WgError error;
    WgFlowOptions options = {.fuses = true,
                             .promotes_parameters = true,
                             .is_launch_invariant = function->is_kernel ? computes : NULL};
    bool done = wg_flow_analyse(function, options, &arena, &flow, &error);
    if (done)
        wg_text_printf(result, "%s: %u steps, %u slots\n", function->name, flow.step_count, flow.slot_count);
    wg_arena_free(&arena);
    return done;
}

bool fuzz_target(char *input, size_t size, WgText *result) {
    WgPtxSource sources[MAX_TEXTS];
    size_t count = 0;
    for (const char *at = input, *end = input + size; at <= end && count < MAX_TEXTS; count++) {
        const char *stop = memchr(at, '\f', (size_t)(end - at));
        sources[count] =
            (WgPtxSource){.name = "fuzz.ptx", .text = at, .size = (size_t)((stop ? stop : end) - at)};
        at += sources[count].size + 1;
    }
    WgError error;
    WgModule *module = wg_module_parse(sources, count, &error);
    bool accepted = module;
    for (uint32_t i = 0; accepted && i < module->function_count; i++)
        accepted = !module->functions[i]->has_body || analyse(module->functions[i], result);
    wg_module_free(module);
    return accepted;
}
