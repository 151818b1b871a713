#include "analysis/sass/reconvergence.h"

#include "analysis/graph/walk.h"
#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

enum { BARRIERS = 16 };

typedef enum Role {
    ORDINARY,
    FORKS,
    OPENS,     // BSSY: the lanes that pass it together will wait for each other ...
    CLOSES,    // ... at the BSYNC with its barrier, unless they BREAK out
    CONVERGES, // a barrier of the program's own
    LEAVES_FUNCTION,
} Role;

typedef struct Step {
    const WgInstruction *origin; // or NULL
    uint8_t role, barrier;
    bool accesses;
} Step;

// The assembler makes one branch of those of an `&&` or an `||`, which carries the line of any of them.
typedef struct Branch {
    const WgInstruction *stand_in; // whose machine branches decide for it: itself, another, or NULL
    bool is_blurred;               // those do not part the lanes just as it does
} Branch;

struct WgMachineFlow {
    WgGraph graph;
    Step *steps;
    uint32_t count;
    Branch **branches; // by function and instruction
};

// ---- Keeping ----

static Role role_of(const WgListing *listing, uint32_t index) {
    const WgMachineInstruction *instruction = &listing->instructions[index];
    const WgCodeBlock *block = listing->graph.block_of[index];
    if (wg_machine_is(instruction, "BSSY"))
        return OPENS;
    if (wg_machine_is(instruction, "BSYNC"))
        return CLOSES;
    if (wg_machine_is(instruction, "WARPSYNC") || wg_machine_is(instruction, "BAR") ||
        wg_machine_has(instruction, "DIV") || wg_machine_has(instruction, "CONV"))
        return instruction->guard && !wg_machine_is(instruction, "BRA") ? ORDINARY : CONVERGES;
    if (wg_machine_is(instruction, "CALL") || wg_machine_is(instruction, "RET"))
        return LEAVES_FUNCTION;
    return index + 1 == block->end && block->next_count > 1 ? FORKS : ORDINARY;
}

// Before Volta the hardware kept a stack instead, and rejoined lanes as the executor does.
static bool has_stack(const WgListing *listing) {
    for (uint32_t i = 0; i < listing->count; i++)
        if (wg_machine_is(&listing->instructions[i], "SSY") ||
            wg_machine_is(&listing->instructions[i], "PBK"))
            return true;
    return false;
}

WgMachineFlow *wg_machine_flow_create(const WgModule *module, const WgCopies *copies, WgArena *arena) {
    const WgListing *listing = copies->listing;
    WgMachineFlow *flow = wg_arena_alloc(arena, 1, sizeof *flow);
    if (!flow || !wg_graph_find_blocks(&listing->code, arena, &flow->graph) ||
        !(flow->steps = wg_arena_alloc(arena, listing->count, sizeof *flow->steps)) ||
        !(flow->branches = (Branch **)wg_arena_alloc(arena, module->function_count, sizeof *flow->branches)))
        return NULL;
    flow->count = has_stack(listing) ? 0 : listing->count;
    for (uint32_t i = 0; i < flow->count; i++) {
        const char *operands = listing->instructions[i].operands;
        uint8_t barrier = *operands == 'B' ? strtoul(operands + 1, NULL, 10) % BARRIERS : 0;
        flow->steps[i] = (Step){copies->origin[i], role_of(listing, i), barrier,
                                wg_machine_class(&listing->instructions[i])};
    }
    return flow;
}

// Past blocks that only jump on.
static const WgCodeBlock *destination(const WgFunction *function, const WgCodeBlock *block) {
    for (int hops = 0; hops < 4 && block->end - block->first == 1 && block->next_count == 1 &&
                       wg_instruction_is(&function->instructions[block->first], WG_OP_BRA);
         hops++)
        block = block->next[0];
    return block;
}

// A machine branch may carry the line of the jump that one way of a branch begins with.
static void name_forks(WgMachineFlow *flow, const WgFunctionCopies *code, Branch *branches) {
    const WgInstruction *first = code->function->instructions;
    for (Step *step = flow->steps; step < flow->steps + flow->count; step++) {
        if (step->role != FORKS || !step->origin || step->origin->function != code->function)
            continue;
        const WgCodeBlock *block = code->graph.block_of[step->origin - first];
        if (destination(code->function, block) != block && block->previous_count == 1 &&
            block->previous[0]->end)
            step->origin = &first[block->previous[0]->end - 1];
        Branch *branch = &branches[step->origin - first];
        branch->is_blurred = branch->stand_in;
        branch->stand_in = wg_instruction_does(step->origin, WG_JUMPS) ? step->origin : NULL;
    }
}

// The block whose branch leads to this one's, and otherwise goes where one of this one's ways does; or NULL.
static const WgCodeBlock *shortcut_before(const WgFunction *function, const WgCodeBlock *block) {
    const WgCodeBlock *before = block;
    do
        before = before->previous_count == 1 ? before->previous[0] : NULL;
    while (before && before->end && before->next_count == 1);
    if (!before || before->next_count != 2 || block->next_count != 2)
        return NULL;
    for (unsigned ways = 0; ways < 4; ways++)
        if (destination(function, before->next[ways / 2]) == destination(function, block->next[ways % 2]))
            return before;
    return NULL;
}

static void join_shortcut(const WgFunctionCopies *code, Branch *branches, const WgCodeBlock *block) {
    const WgCodeBlock *before = shortcut_before(code->function, block);
    if (!before)
        return;
    Branch *a = &branches[before->end - 1], *b = &branches[block->end - 1];
    if (!a->stand_in == !b->stand_in)
        return;
    a->stand_in = b->stand_in = a->stand_in ? a->stand_in : b->stand_in;
    a->is_blurred = b->is_blurred = true;
}

bool wg_machine_flow_add(WgMachineFlow *flow, const WgFunctionCopies *code, WgArena *arena) {
    Branch *branches = wg_arena_alloc(arena, code->function->instruction_count, sizeof *branches);
    flow->branches[code->function->index] = branches;
    if (!branches)
        return false;
    name_forks(flow, code, branches);
    for (uint32_t i = 1; i < code->graph.reached_count; i++)
        join_shortcut(code, branches, code->graph.ordered[i]);
    for (uint32_t i = code->graph.reached_count; i-- > 1;)
        join_shortcut(code, branches, code->graph.ordered[i]);
    return true;
}

// ---- Asking ----

typedef struct Search {
    const WgMachineFlow *flow;
    const WgFunction *function;
    WgWalk walk;
    // By machine instruction.
    uint16_t *opened; // the barriers that were opened on the way there
    uint8_t *ways;    // how many of the fork's ways lead there, up to 2
    bool *is_open;    // a BSYNC at which the lanes do not meet, as only one way leads there
    bool *ends_ways;  // one at which a way does end
    bool *in_region;  // of the BSYNC in hand
    // By the function's instruction.
    uint32_t *first_way; // plus 1
    uint8_t *reunions;
    bool reach_elsewhere, may_merge;
} Search;

static bool rejoins(const Search *search, uint32_t at) {
    const Step *step = &search->flow->steps[at];
    return step->role == CONVERGES ||
           (step->role == CLOSES && !(search->opened[at] >> step->barrier & 1) && !search->is_open[at]);
}

static void go_on(Search *search, uint32_t at) {
    const Step *step = &search->flow->steps[at];
    uint32_t bit = 1u << step->barrier, before = search->walk.pending_count;
    uint16_t opened = step->role == OPENS    ? search->opened[at] | bit
                      : step->role == CLOSES ? search->opened[at] & ~bit
                                             : search->opened[at];
    wg_walk_pass(&search->walk, at);
    for (uint32_t i = before; i < search->walk.pending_count; i++)
        search->opened[search->walk.pending[i]] = opened;
}

static void start_at(Search *search, uint32_t at) {
    wg_walk_clear(&search->walk);
    wg_walk_reach(&search->walk, at);
    search->opened[at] = 0;
}

// An instruction's index in the function, or WG_NOWHERE.
static uint32_t origin_of(const Search *search, uint32_t at) {
    const WgInstruction *origin = search->flow->steps[at].origin;
    return origin && origin->function == search->function
               ? (uint32_t)(origin - origin->function->instructions)
               : WG_NOWHERE;
}

// A table may name one target several times.
static bool is_new_way(const WgCodeBlock *fork, uint32_t way) {
    for (uint32_t earlier = 0; earlier < way; earlier++)
        if (fork->next[earlier] == fork->next[way])
            return false;
    return true;
}

// Gives the first BSYNC at which only one way ends, or WG_NOWHERE.
static uint32_t follow_ways(Search *search, const WgCodeBlock *fork) {
    memset(search->ways, 0, search->flow->count);
    memset(search->ends_ways, 0, search->flow->count);
    for (uint32_t way = 0; way < fork->next_count; way++) {
        if (!is_new_way(fork, way))
            continue;
        start_at(search, fork->next[way]->first);
        for (uint32_t at; wg_walk_next(&search->walk, &at);) {
            search->ways[at] += search->ways[at] < 2;
            if (rejoins(search, at))
                search->ends_ways[at] = search->flow->steps[at].role == CLOSES;
            else
                go_on(search, at);
        }
    }
    for (uint32_t at = 0; at < search->flow->count; at++)
        if (search->ends_ways[at] && search->ways[at] == 1)
            return at;
    return WG_NOWHERE;
}

static void raise_to(Search *search, uint32_t instruction, WgReunion reunion) {
    uint8_t *known = &search->reunions[instruction];
    if (*known == WG_PAST_REUNION || (*known != WG_MAYBE_APART && reunion != WG_TOGETHER))
        *known = reunion;
}

// Each way may have a copy of its own of an access.
static void mark_ways(Search *search, const WgCodeBlock *fork, WgReunion shared) {
    memset(search->first_way, 0, search->function->instruction_count * sizeof *search->first_way);
    for (uint32_t way = 0; way < fork->next_count; way++) {
        if (!is_new_way(fork, way))
            continue;
        start_at(search, fork->next[way]->first);
        for (uint32_t at; wg_walk_next(&search->walk, &at);) {
            if (rejoins(search, at))
                continue;
            go_on(search, at);
            const Step *step = &search->flow->steps[at];
            uint32_t own = origin_of(search, at);
            bool is_call = step->role == LEAVES_FUNCTION && step->origin &&
                           step->origin->opcode->family == WG_FAMILY_CONTROL;
            search->reach_elsewhere |=
                search->ways[at] > 1 && (is_call || (step->origin && own == WG_NOWHERE));
            if (own == WG_NOWHERE || (step->role != FORKS && !step->accesses))
                continue;
            search->first_way[own] = search->first_way[own] ? search->first_way[own] : way + 1;
            raise_to(search, own, step->accesses && search->first_way[own] != way + 1 ? shared : WG_TOGETHER);
        }
    }
}

// Walks back from a BSYNC to its BSSY.
static void find_region(Search *search, uint32_t end) {
    const Step *steps = search->flow->steps;
    start_at(search, end);
    for (uint32_t at; wg_walk_next(&search->walk, &at);) {
        const WgCodeBlock *block = search->flow->graph.block_of[at];
        if (steps[at].role == OPENS && steps[at].barrier == steps[end].barrier)
            continue;
        if (at > block->first)
            wg_walk_reach(&search->walk, at - 1);
        for (uint32_t i = 0; at == block->first && i < block->previous_count; i++)
            if (block->previous[i]->end)
                wg_walk_reach(&search->walk, block->previous[i]->end - 1);
    }
    memcpy(search->in_region, search->walk.reached, search->flow->count);
}

// Lanes that leave a region do not meet those that come to its end, nor those that leave it in a later
// iteration.
static void mark_escapes(Search *search, uint32_t end) {
    const Step *steps = search->flow->steps;
    find_region(search, end);
    start_at(search, end + 1);
    for (uint32_t at; wg_walk_next(&search->walk, &at);) {
        if (rejoins(search, at))
            continue;
        go_on(search, at);
        if (search->ways[at] && !search->in_region[at] && steps[at].accesses &&
            origin_of(search, at) != WG_NOWHERE)
            search->reunions[origin_of(search, at)] = WG_MAYBE_APART;
    }
}

static bool may_wait_together(const Search *search, const WgCodeBlock *fork) {
    for (uint32_t way = 0; way < fork->next_count; way++) {
        const WgCodeBlock *start = fork->next[way];
        for (uint32_t i = 0; i < start->previous_count; i++) {
            const WgCodeBlock *other = start->previous[i];
            if (other->end && other->next_count > 1 && search->ways[other->end - 1])
                return true;
        }
    }
    return false;
}

static void follow_fork(Search *search, const WgCodeBlock *fork, WgReunion shared) {
    const WgMachineFlow *flow = search->flow;
    memset(search->is_open, 0, flow->count);
    for (uint32_t lonely, depth = 0; (lonely = follow_ways(search, fork)) != WG_NOWHERE && depth < BARRIERS;
         depth++)
        search->is_open[lonely] = true;
    search->may_merge |= may_wait_together(search, fork);
    mark_ways(search, fork, shared);
    for (uint32_t at = 0; at + 1 < flow->count; at++)
        if (search->ends_ways[at])
            mark_escapes(search, at);
}

static bool open_search(Search *search, WgArena *scratch) {
    uint32_t count = search->flow->count + 1;
    search->opened = wg_arena_alloc(scratch, count, sizeof *search->opened);
    search->ways = wg_arena_alloc(scratch, count, sizeof *search->ways);
    search->is_open = wg_arena_alloc(scratch, count, sizeof *search->is_open);
    search->ends_ways = wg_arena_alloc(scratch, count, sizeof *search->ends_ways);
    search->in_region = wg_arena_alloc(scratch, count, sizeof *search->in_region);
    search->first_way =
        wg_arena_alloc(scratch, search->function->instruction_count, sizeof *search->first_way);
    search->reunions = wg_arena_alloc(scratch, search->function->instruction_count, sizeof *search->reunions);
    return search->opened && search->ways && search->is_open && search->ends_ways && search->in_region &&
           search->first_way && search->reunions &&
           wg_walk_open(&search->walk, &search->flow->graph, scratch);
}

static void search_forks(Search *search, const Branch *branch) {
    const WgMachineFlow *flow = search->flow;
    for (uint32_t at = 0; at < flow->count; at++)
        if (flow->steps[at].role == FORKS && origin_of(search, at) != WG_NOWHERE)
            search->reunions[origin_of(search, at)] = WG_PAST_REUNION;
    for (uint32_t at = 0; at < flow->count; at++)
        if (flow->steps[at].role == FORKS && flow->steps[at].origin == branch->stand_in)
            follow_fork(search, flow->graph.block_of[at], branch->is_blurred ? WG_MAYBE_APART : WG_APART);
}

bool wg_find_reunions(const WgMachineFlow *flow, const WgInstruction *branch, WgArena *arena,
                      WgReunions *reunions) {
    const WgFunction *function = branch->function;
    const Branch *facts = &flow->branches[function->index][branch - function->instructions];
    *reunions = (WgReunions){0};
    if (!facts->stand_in)
        return true;
    WgArena scratch = {0};
    Search search = {.flow = flow, .function = function};
    bool done = open_search(&search, &scratch);
    if (done) {
        search_forks(&search, facts);
        reunions->may_merge = search.may_merge;
        reunions->any_access_apart = reunions->reach_elsewhere = search.reach_elsewhere;
        for (uint32_t i = 0; i < function->instruction_count; i++)
            reunions->any_access_apart |=
                search.reunions[i] == WG_APART || search.reunions[i] == WG_MAYBE_APART;
    }
    if (reunions->any_access_apart)
        done = (reunions->of = wg_arena_copy(arena, search.reunions, function->instruction_count, 1));
    wg_arena_free(&scratch);
    return done;
}
