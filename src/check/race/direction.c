#include "check/race/direction.h"

#include "analysis/graph/function.h"
#include "analysis/graph/walk.h"
#include "check/race/uses.h"

#include <string.h>

typedef bool Obstacle(const WgInstruction *instruction);

static bool is_block_barrier(const WgInstruction *instruction) {
    if (wg_instruction_is(instruction, WG_OP_BARRIER_CLUSTER))
        return true;
    return wg_instruction_does(instruction, WG_BLOCK_BARRIER) &&
           (wg_instruction_has(instruction, WG_MOD_RED) || instruction->operand_count == 1);
}

// A call may hold anything.
static bool may_synchronise(const WgInstruction *instruction) {
    return instruction->opcode->family == WG_FAMILY_SYNC ||
           wg_instruction_is(instruction, WG_OP_BAR_WARP_SYNC) ||
           wg_instruction_does(instruction, WG_USES_MBARRIER) || wg_instruction_is(instruction, WG_OP_CALL);
}

static bool is_copy_of(const WgInstruction *a, const WgInstruction *b) {
    return wg_identity(a) == wg_identity(b) && a->opcode == b->opcode && a->space == b->space;
}

// A search through one function's instructions.
typedef struct Walk {
    const WgFunction *function;
    WgArena arena;
    WgGraph graph;
    WgWalk search;
    const bool *carriers; // NULL, or by instruction: further obstacles
} Walk;

static bool start_walk(WgFindings *findings, Walk *walk, const WgFunction *function) {
    *walk = (Walk){.function = function};
    bool is_ready = wg_function_graph(function, &walk->arena, &walk->graph) &&
                    wg_walk_open(&walk->search, &walk->graph, &walk->arena);
    findings->failed |= !is_ready;
    return is_ready;
}

static void end_walk(Walk *walk) {
    wg_arena_free(&walk->arena);
}

static bool leads(Walk *walk, const WgInstruction *from, const WgInstruction *to, Obstacle *is_obstacle) {
    const WgFunction *function = walk->function;
    wg_walk_clear(&walk->search);
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (is_copy_of(&function->instructions[i], from))
            wg_walk_pass(&walk->search, i);
    for (uint32_t index; wg_walk_next(&walk->search, &index);) {
        const WgInstruction *instruction = &function->instructions[index];
        if (is_copy_of(instruction, to))
            return true;
        if (instruction->guard || !(is_obstacle(instruction) || (walk->carriers && walk->carriers[index])))
            wg_walk_pass(&walk->search, index);
    }
    return false;
}

const WgInstruction *wg_find_poll(const WgCheckContext *context) {
    enum { MAX_LOOP = 8, MAX_TEST = 3 };
    WG_EACH_INSTRUCTION (branch, context) {
        if (!wg_instruction_is(branch, WG_OP_BRA) || !branch->guard)
            continue;
        const WgInstruction *top = &branch->function->instructions[branch->operands[0].index];
        if (top > branch || branch - top > MAX_LOOP)
            continue;
        // What was polled must be what the next instruction takes up, or else the loop only counts.
        for (const WgInstruction *at = top; at < branch; at++) {
            const WgOperand *result = at->operands, *next = at[1].operands;
            if (wg_polls(at) && branch - at <= MAX_TEST &&
                (at->opcode->family == WG_FAMILY_ASYNC ||
                 (at[1].operand_count > 1 && next[1].kind == WG_OPERAND_REGISTER &&
                  next[1].index == result->index)))
                return at;
        }
    }
    return NULL;
}

const WgInstruction *wg_find_init_fence(const WgCheckContext *context) {
    WG_EACH_INSTRUCTION (instruction, context)
        if (wg_instruction_has(instruction, WG_MOD_MBARRIER_INIT))
            return instruction;
    return NULL;
}

bool wg_is_written_before(const WgRaceSite *a, const WgRaceSite *b) {
    const WgPlace *places[2];
    return wg_divergent_branches(a->call_site, b->call_site, places) && places[0]->line < places[1]->line &&
           strcmp(places[0]->file, places[1]->file) == 0;
}

static void swap_if(bool backward, WgRace *race) {
    if (backward)
        *race = (WgRace){.form = race->form,
                         .earlier = race->later,
                         .later = race->earlier,
                         .target = race->target,
                         .address = race->address,
                         .bytes = race->bytes};
}

static WgDirection orient(Walk *walk, const WgInstruction *earlier, const WgInstruction *later,
                          WgRace *race) {
    bool forward = leads(walk, earlier, later, may_synchronise);
    bool backward = leads(walk, later, earlier, may_synchronise);
    bool later_stands_first = wg_is_written_before(race->later.site, race->earlier.site);
    if (forward && backward) {
        swap_if(later_stands_first, race);
        return WG_BOTH_WAYS;
    }
    if (!forward && !backward) {
        forward = leads(walk, earlier, later, is_block_barrier);
        backward = leads(walk, later, earlier, is_block_barrier);
    }
    if (forward != backward) {
        swap_if(backward, race);
        return WG_ONE_WAY;
    }
    // With no way between them, they are in the two arms of a condition.
    swap_if(!forward && later_stands_first, race);
    return WG_UNKNOWN_DIRECTION;
}

static const WgInstruction *own_instruction(const WgRaceSite *site) {
    return site->call_site.call ? site->call_site.call : site->call_site.instruction;
}

WgDirection wg_race_orient(WgFindings *findings, WgRace *race) {
    const WgInstruction *earlier = own_instruction(race->earlier.site),
                        *later = own_instruction(race->later.site);
    // A pending copy outlasts barriers.
    if (race->earlier.site->async || race->later.site->async || earlier->function != later->function)
        return WG_UNKNOWN_DIRECTION;
    Walk walk;
    WgDirection direction = start_walk(findings, &walk, earlier->function)
                                ? orient(&walk, earlier, later, race)
                                : WG_UNKNOWN_DIRECTION;
    end_walk(&walk);
    return direction;
}

// A store that leads back to the load with nothing between may also run beside it, in another arm of a
// condition.
uint32_t wg_lanes_joined_by_value(WgFindings *findings, const WgRaceSite *load, const WgRaceSite *store) {
    const WgInstruction *from = load->call_site.instruction, *to = store->call_site.instruction;
    const WgFunction *function = from->function;
    if (to->function != function)
        return 0;
    Walk walk;
    uint32_t lanes = 0;
    bool *carriers = calloc(function->instruction_count, sizeof *carriers);
    findings->failed |= !carriers;
    if (start_walk(findings, &walk, function) && carriers && leads(&walk, from, to, is_block_barrier) &&
        !leads(&walk, to, from, may_synchronise)) {
        lanes = wg_find_carriers(from, carriers);
        walk.carriers = carriers;
        lanes = lanes && !leads(&walk, from, to, is_block_barrier) ? lanes : 0;
    }
    end_walk(&walk);
    free(carriers);
    return lanes;
}
