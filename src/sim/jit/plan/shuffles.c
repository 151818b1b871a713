// A shuffle of whole warps by a constant distance is a permutation among the parts of a turn.
#include "sim/jit/plan/planner.h"
#include "sim/ops/control/collective.h"

// One that does the same within each 16 bytes is several times quicker.
static WgNodeId permute_vector(WgDataflow *graph, WgNodeId vector, const uint32_t *places) {
    unsigned picks = 0;
    for (uint32_t lane = 0; lane < graph->lanes; lane++) {
        if (places[lane] != lane / 4 * 4 + places[lane % 4] % 4)
            return wg_binary(graph, WG_V_PERMUTE, wg_constant_words(graph, places), vector);
        picks |= places[lane] % 4 << lane % 4 * 2;
    }
    return wg_with_immediate(graph, WG_V_PICK_WORDS, vector, vector, picks);
}

// `sources` has the lane of the warp that each lane of the result reads.
static WgNodeId permute(WgPlanner *planner, WgPlanned *value, const uint32_t *sources, bool as_floats) {
    WgDataflow *graph = planner->graph;
    WgNodeId result = 0;
    for (uint32_t part = 0; part < planner->plan->parts; part++) {
        uint32_t places[WG_MOST_VECTOR_LANES], chosen[WG_MOST_VECTOR_LANES];
        bool is_read = false, moves = false;
        for (uint32_t lane = 0; lane < graph->lanes; lane++) {
            chosen[lane] = -(uint32_t)(sources[lane] / graph->lanes == part);
            places[lane] = chosen[lane] ? sources[lane] % graph->lanes : lane;
            is_read |= chosen[lane];
            moves |= places[lane] != lane;
        }
        if (!is_read)
            continue;
        WgNodeId moved = wg_vector_part(planner, value, part).low;
        moved = as_floats ? wg_any_nan(graph, moved) : moved;
        if (moves)
            moved = permute_vector(graph, moved, places);
        result =
            result ? wg_ternary(graph, WG_V_SELECT, wg_constant_words(graph, chosen), moved, result) : moved;
    }
    return result;
}

bool wg_plan_shuffle(WgPlanner *planner, const WgOp *op, const WgSeenOp *seen) {
    const WgWarpOp *shuffle = op->detail;
    const WgRoutine *routine = planner->routine;
    WgDataflow *graph = planner->graph;
    WgPlanned *in[WG_WARP_INPUTS];
    for (unsigned i = 0; i < WG_WARP_INPUTS; i++) {
        in[i] = wg_read_register(planner, shuffle->inputs[i], seen->inputs[i]);
        if (i != WG_VALUE && in[i]->holding != WG_HELD_CONSTANT)
            return false;
    }
    if (!planner->has_whole_warps || planner->plan->parts * graph->lanes != WG_WARP_SIZE ||
        (uint32_t)in[WG_MEMBERS]->bits != UINT32_MAX || in[WG_VALUE]->provenance ||
        in[WG_VALUE]->slot_class != WG_SLOT_NARROW ||
        wg_slot_class(routine, shuffle->result) != WG_SLOT_NARROW ||
        (shuffle->truth != WG_NO_SLOT && wg_slot_class(routine, shuffle->truth) != WG_SLOT_PREDICATE))
        return false;
    planner->plan->needs_whole_warps = true;
    uint32_t sources[WG_WARP_SIZE], valid[WG_WARP_SIZE];
    for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
        valid[lane] = -(uint32_t)wg_shuffle_source(shuffle->kind, lane, (uint32_t)in[WG_DISTANCE]->bits,
                                                   (uint32_t)in[WG_BOUNDS]->bits, &sources[lane]);
    WgPlanned result = {0}, truth = {0};
    for (size_t part = 0; part < planner->plan->parts; part++) {
        WgNodeId bits = permute(planner, in[WG_VALUE], sources + part * graph->lanes, false);
        result.parts[part].low =
            wg_with_floats(graph, bits, permute(planner, in[WG_VALUE], sources + part * graph->lanes, true));
        truth.parts[part].low = wg_constant_words(graph, valid + part * graph->lanes);
    }
    wg_write_register(planner, shuffle->result, result, WG_NO_PROVENANCE);
    if (shuffle->truth != WG_NO_SLOT)
        wg_write_register(planner, shuffle->truth, truth, WG_NO_PROVENANCE);
    return true;
}
