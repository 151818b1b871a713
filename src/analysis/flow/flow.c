// Runs the passes.
#include "analysis/flow/analysis.h"

bool wg_flow_analyse(const WgFunction *function, WgFlowOptions options, WgArena *arena, WgFlow *flow,
                     WgError *error) {
    if (!function->has_body)
        return WG_FAIL(error, "%s:%u: `%s` has no body", function->source->name, function->ptx_line,
                       function->name);
    *flow = (WgFlow){.registers = function->registers};
    WgAnalysis analysis = {.function = function, .options = options, .result = arena, .flow = flow};
    bool done = wg_flow_order_steps(&analysis) && wg_flow_list_registers(&analysis) &&
                wg_flow_fuse(&analysis) && wg_flow_promote_parameters(&analysis) &&
                wg_flow_hoist(&analysis) && wg_flow_assign_slots(&analysis) &&
                wg_flow_classify_loops(&analysis) && wg_flow_graph(&analysis, arena, &flow->graph);
    wg_arena_free(&analysis.scratch);
    return done || wg_out_of_memory(error);
}
