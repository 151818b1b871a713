#include "analysis/sass/issue.h"

#include "base/bits.h"
#include "base/vec.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_VOTES = 16, MOST_IN_SLOW_PATH = 12 };

// A basic block of the PTX. Indices count over all functions, each of which is in reverse postorder.
typedef struct Block {
    uint32_t first_id, last_id; // of its instructions
    bool branches;              // it ends with a guarded `bra`
    bool is_start;              // of the kernel
    uint32_t ceiling;           // a block that runs at least as often, or WG_NOWHERE
    uint32_t first_edge, edge_count;
    WgIssued each_run; // what no listing tells
} Block;

typedef struct Edge {
    uint32_t from;
    bool is_taken;
} Edge;

// Of a PTX loop that the assembler kept, there are machine loops with so many iterations each, and straight
// code for what remains.
typedef struct Loop {
    uint32_t header, exit; // blocks; the latter is the header if there are several
    uint32_t first_version, version_count;
} Loop;

typedef struct Version {
    const WgCodeLoop *machine; // NULL for the straight code, which is last; valid only while building
    uint32_t iterations;
} Version;

// The stretch ran as often as the block, times the version's share of the iterations, over `executions`.
typedef struct Vote {
    uint32_t block, version, executions, weight;
    bool is_firm; // the assembler never makes an access, a barrier or a branch run more often than it must
} Vote;

// Machine instructions with no branch or exit among them, in reverse postorder.
typedef struct Stretch {
    WgIssued each_run;
    uint32_t first_vote, vote_count;
    uint32_t like; // with no votes it runs as often as this one, or never if that is WG_NOWHERE
} Stretch;

// A bulk copy takes its operands from uniform registers, so the assembler puts it in a loop over the lanes.
typedef struct LaneLoop {
    uint32_t ptx_line, instructions;
} LaneLoop;

struct WgIssueModel {
    const WgFunction *kernel;
    WG_VEC(Block) blocks;
    WG_VEC(Edge) edges;
    WG_VEC(Loop) loops;
    WG_VEC(Version) versions;
    WG_VEC(Vote) votes;
    WG_VEC(Stretch) stretches;
    WG_VEC(LaneLoop) lane_loops;
};

WgIssueModel *wg_issue_model_create(const WgFunction *kernel) {
    WgIssueModel *model = calloc(1, sizeof *model);
    if (model)
        model->kernel = kernel;
    return model;
}

void wg_issue_model_free(WgIssueModel *model) {
    if (!model)
        return;
    free(model->blocks.items);
    free(model->edges.items);
    free(model->loops.items);
    free(model->versions.items);
    free(model->votes.items);
    free(model->stretches.items);
    free(model->lane_loops.items);
    free(model);
}

// ---- The PTX ----

// Of one warp. Narrower inputs are faster by their width, and f64 is as on the cards that are best at it.
static uint64_t tensor_fmas(const WgInstruction *instruction) {
    enum { F64_FACTOR = 16, WARPS_IN_A_GROUP = 4 };
    bool is_of_group = wg_instruction_is(instruction, WG_OP_WGMMA_MMA_ASYNC);
    unsigned m, n, k;
    if (!(is_of_group || wg_instruction_is(instruction, WG_OP_MMA) ||
          wg_instruction_is(instruction, WG_OP_WMMA_MMA)) ||
        !wg_instruction_shape(instruction, &m, &n, &k))
        return 0;
    uint64_t fmas = (uint64_t)m * n * k / (is_of_group ? WARPS_IN_A_GROUP : 1);
    if (wg_instruction_has(instruction, WG_MOD_SP) ||
        wg_instruction_has(instruction, WG_MOD_SP_ORDERED_METADATA))
        fmas /= 2;
    unsigned bits = instruction->type_count > 2 ? wg_type_bits(instruction->types[1]) : 16;
    return bits == 64 ? fmas * F64_FACTOR : fmas * bits / 16;
}

// Its nearest dominator that lies in no loop that the block is not in.
static const WgCodeBlock *dominator_outside_loops(const WgCodeBlock *block) {
    const WgCodeBlock *dominator = block->dominator;
    while (dominator && dominator->loop && !wg_loop_holds(dominator->loop, block))
        dominator = dominator->dominator;
    return dominator && dominator->order ? dominator : NULL;
}

// `base` is the index of the function's first block.
static bool add_edges(WgIssueModel *model, const WgFunction *function, const WgCodeBlock *block,
                      uint32_t base) {
    for (uint32_t i = 0; i < block->previous_count; i++) {
        const WgCodeBlock *from = block->previous[i];
        if (!from->order || from->order == WG_NOWHERE ||
            wg_instruction_is(&function->instructions[from->end - 1], WG_OP_BRX_IDX))
            continue;
        bool is_again = i && block->previous[i - 1] == from;
        if (!WG_PUSH(&model->edges,
                     (Edge){base + from->order - 1, !is_again && from->jump_count && from->next[0] == block}))
            return false;
    }
    return true;
}

static bool add_blocks(WgIssueModel *model, const WgFunction *function, const WgGraph *graph,
                       bool as_written) {
    uint32_t base = (uint32_t)model->blocks.count;
    for (uint32_t i = 1; i < graph->reached_count; i++) {
        const WgCodeBlock *code = graph->ordered[i];
        const WgCodeBlock *ceiling = wg_block_is_header(code) ? NULL : dominator_outside_loops(code);
        const WgInstruction *first = &function->instructions[code->first],
                            *last = &function->instructions[code->end - 1];
        Block block = {.first_id = first->id,
                       .last_id = last->id,
                       .branches = last->guard && wg_instruction_is(last, WG_OP_BRA),
                       .is_start = function == model->kernel && i == 1,
                       .ceiling = ceiling ? base + ceiling->order - 1 : WG_NOWHERE,
                       .first_edge = (uint32_t)model->edges.count,
                       .each_run.instructions = as_written ? code->end - code->first : 0};
        for (const WgInstruction *instruction = first; instruction <= last; instruction++)
            block.each_run.tensor_fmas += tensor_fmas(instruction);
        if (!add_edges(model, function, code, base))
            return false;
        block.edge_count = (uint32_t)model->edges.count - block.first_edge;
        if (!WG_PUSH(&model->blocks, block))
            return false;
    }
    return true;
}

bool wg_issue_add_as_written(WgIssueModel *model, const WgFunction *function) {
    WgArena scratch = {0};
    WgGraph graph;
    bool done = wg_function_graph(function, &scratch, &graph);
    if (done)
        wg_graph_find_dominators(&graph);
    done = done && add_blocks(model, function, &graph, true);
    wg_arena_free(&scratch);
    return done;
}

// ---- The machine code ----

typedef struct Function {
    const WgFunctionCopies *code;
    uint32_t base;     // of its blocks
    uint32_t *loop_at; // by the order of a PTX loop's header: its index plus 1, or 0 if it was not kept
} Function;

typedef struct Builder {
    WgIssueModel *model;
    const WgCopies *copies;
    Function *functions;
    size_t function_count;
    uint32_t *last_stretch; // by the order of a machine block
    WgArena scratch;
} Builder;

static int by_iterations(const void *left, const void *right) {
    const Version *a = left, *b = right;
    if (a->iterations != b->iterations)
        return a->iterations > b->iterations ? -1 : 1;
    return a->machine->header < b->machine->header ? -1 : 1;
}

static bool add_loop(WgIssueModel *model, Function *function, const WgCodeLoop *loop) {
    const WgFunctionCopies *code = function->code;
    const WgGraph *machine = &code->copies->listing->graph;
    uint32_t first = (uint32_t)model->versions.count;
    for (uint32_t b = 1; b < machine->block_count; b++) {
        if (code->loop_behind[b] != loop)
            continue;
        uint32_t iterations = wg_count_iterations(code, loop, (WgCodePart){.loop = machine->blocks[b].loop});
        if (!WG_PUSH(&model->versions, (Version){machine->blocks[b].loop, WG_MAX(iterations, 1)}))
            return false;
    }
    uint32_t count = (uint32_t)model->versions.count - first;
    if (!count)
        return true;
    qsort(model->versions.items + first, count, sizeof(Version), by_iterations);
    function->loop_at[loop->header->order] = (uint32_t)model->loops.count + 1;
    const WgCodeBlock *exit = wg_loop_only_exit(&code->graph, loop);
    exit = exit ? exit : loop->header;
    return WG_PUSH(&model->versions, (Version){NULL, wg_count_iterations(code, loop, (WgCodePart){0})}) &&
           WG_PUSH(&model->loops, (Loop){function->base + loop->header->order - 1,
                                         function->base + exit->order - 1, first, count + 1});
}

static bool add_function(Builder *builder, Function *function, const WgFunctionCopies *code) {
    *function = (Function){code, (uint32_t)builder->model->blocks.count,
                           wg_arena_alloc(&builder->scratch, code->graph.reached_count, sizeof(uint32_t))};
    bool done = function->loop_at && add_blocks(builder->model, code->function, &code->graph, false);
    for (uint32_t i = 1; done && i < code->graph.reached_count; i++)
        done = !wg_block_is_header(code->graph.ordered[i]) ||
               add_loop(builder->model, function, code->graph.ordered[i]->loop);
    return done;
}

static const Function *function_of(const Builder *builder, const WgInstruction *origin) {
    for (size_t i = 0; origin && i < builder->function_count; i++)
        if (builder->functions[i].code->function == origin->function)
            return &builder->functions[i];
    return NULL;
}

// Whether the copy lies in a machine loop that goes round a PTX loop which `block` is not in.
static bool was_sunk(const WgFunctionCopies *code, const WgCodeBlock *block, uint32_t copy) {
    const WgGraph *machine = &code->copies->listing->graph;
    const WgCodeLoop *around = machine->block_of[copy]->loop;
    const WgCodeLoop *behind = around ? code->loop_behind[wg_block_index(machine, around->header)] : NULL;
    return behind && !wg_loop_holds(behind, block);
}

// Sets the block and the version, but not yet the executions. False if the instruction has nothing to say.
static bool find_vote(const Builder *builder, uint32_t copy, Vote *vote) {
    const WgInstruction *origin = builder->copies->origin[copy];
    const Function *function = function_of(builder, origin);
    if (!function)
        return false;
    const WgFunctionCopies *code = function->code;
    const WgCodeBlock *block = code->graph.block_of[origin - code->function->instructions];
    const WgMachineInstruction *instruction = &builder->copies->listing->instructions[copy];
    bool steers = origin->opcode->family == WG_FAMILY_CONTROL;
    if (block->order == WG_NOWHERE || (instruction->guard && !origin->guard && !steers) ||
        was_sunk(code, block, copy) || wg_machine_is(instruction, "BSYNC") ||
        wg_machine_is(instruction, "BSSY"))
        return false;
    bool is_firm = wg_machine_class(instruction) || origin->opcode->family == WG_FAMILY_SYNC ||
                   (steers && wg_machine_is(instruction, "BRA"));
    *vote = (Vote){function->base + block->order - 1, WG_NOWHERE, .weight = 1, .is_firm = is_firm};
    const WgCodeLoop *kept = block->loop;
    while (kept && !function->loop_at[kept->header->order])
        kept = kept->parent;
    const WgCodeLoop *machine = wg_machine_loop(code, kept, copy);
    // Integer arithmetic and branches from a loop's lines stand outside it mostly to choose among its
    // versions.
    bool is_integer = origin->opcode->family == WG_FAMILY_ARITHMETIC && !wg_type_is_float(origin->types[0]);
    if (kept && !machine && (steers || is_integer))
        return false;
    if (kept)
        vote->version = builder->model->loops.items[function->loop_at[kept->header->order] - 1].first_version;
    while (kept && builder->model->versions.items[vote->version].machine != machine)
        vote->version++;
    return true;
}

static uint32_t find_executions(const Builder *builder, uint32_t copy, const Vote *vote) {
    const WgInstruction *origin = builder->copies->origin[copy];
    const Function *function = function_of(builder, origin);
    const WgCodeBlock *block = function->code->graph.block_of[origin - origin->function->instructions];
    const Version *version =
        vote->version == WG_NOWHERE ? NULL : &builder->model->versions.items[vote->version];
    const WgCodeLoop *kept = block->loop;
    while (kept && !function->loop_at[kept->header->order])
        kept = kept->parent;
    uint32_t count = wg_count_executions(function->code, block, kept,
                                         (WgCodePart){.loop = version ? version->machine : NULL});
    if (count != WG_NOWHERE)
        return count;
    return block->loop != kept ? 0 : version ? version->iterations : 1;
}

static bool add_vote(Builder *builder, Stretch *stretch, uint32_t copy) {
    Vote vote;
    if (!find_vote(builder, copy, &vote))
        return true;
    for (uint32_t i = 0; i < stretch->vote_count; i++) {
        Vote *same = &builder->model->votes.items[stretch->first_vote + i];
        if (same->block == vote.block && same->version == vote.version) {
            same->weight++;
            same->is_firm |= vote.is_firm;
            return true;
        }
    }
    if (stretch->vote_count == MOST_VOTES)
        return true;
    vote.executions = find_executions(builder, copy, &vote);
    stretch->vote_count++;
    return WG_PUSH(&builder->model->votes, vote);
}

static bool is_one_of(const WgMachineInstruction *instruction, const char *const *opcodes) {
    while (*opcodes && !wg_machine_is(instruction, *opcodes))
        opcodes++;
    return *opcodes;
}

// A guard may keep an instruction from its unit.
static void add_instruction(WgIssued *issued, const WgMachineInstruction *instruction) {
    static const char *const fp64[] = {"DFMA", "DADD", "DMUL", "DSETP", NULL};
    static const char *const sfu[] = {"MUFU", "F2I", "I2F", "F2F", "FRND", "POPC", "FLO", "BREV", NULL};
    issued->instructions++;
    issued->fp64 += !instruction->guard && is_one_of(instruction, fp64);
    issued->sfu += !instruction->guard && is_one_of(instruction, sfu);
}

// A division or a square root branches to a routine for unusual operands.
static bool is_slow_path(const Builder *builder, const WgCodeBlock *block) {
    bool calls = false;
    for (uint32_t i = block->first; i < block->end; i++)
        calls |= wg_machine_is(&builder->copies->listing->instructions[i], "CALL") &&
                 builder->copies->origin[i] &&
                 builder->copies->origin[i]->opcode->family == WG_FAMILY_ARITHMETIC;
    return calls && block->previous_count == 1 && block->previous[0]->next_count == 2 &&
           block->next_count == 1 && block->next[0]->previous_count > 1 &&
           block->end - block->first < MOST_IN_SLOW_PATH;
}

static bool is_lane_loop(const Builder *builder, const WgCodeBlock *block) {
    const WgInstruction *origin = builder->copies->origin[block->end - 1];
    return block->jump_count && block->next[0] == block && origin && origin->opcode->access == WG_COPIES;
}

static bool add_stretches(Builder *builder, const WgCodeBlock *block) {
    WgIssueModel *model = builder->model;
    const WgCodeBlock *dominator = dominator_outside_loops(block);
    uint32_t *last = &builder->last_stretch[block->order];
    *last = dominator ? builder->last_stretch[dominator->order] : WG_NOWHERE;
    if (is_lane_loop(builder, block))
        return WG_PUSH(&model->lane_loops, (LaneLoop){builder->copies->origin[block->end - 1]->ptx_line,
                                                      block->end - block->first});
    for (uint32_t i = is_slow_path(builder, block) ? block->end : block->first; i < block->end;) {
        Stretch stretch = {.first_vote = (uint32_t)model->votes.count, .like = *last};
        for (bool ends = false; !ends; ends |= ++i == block->end) {
            const WgMachineInstruction *instruction = &builder->copies->listing->instructions[i];
            add_instruction(&stretch.each_run, instruction);
            if (!add_vote(builder, &stretch, i))
                return false;
            ends = wg_machine_is(instruction, "EXIT");
        }
        *last = (uint32_t)model->stretches.count;
        if (!WG_PUSH(&model->stretches, stretch))
            return false;
    }
    return true;
}

bool wg_issue_add_listing(WgIssueModel *model, const WgFunctionCopies *functions, size_t count) {
    Builder builder = {.model = model, .copies = functions->copies, .function_count = count};
    const WgGraph *machine = &builder.copies->listing->graph;
    builder.functions = wg_arena_alloc(&builder.scratch, count, sizeof *builder.functions);
    builder.last_stretch =
        wg_arena_alloc(&builder.scratch, machine->reached_count, sizeof *builder.last_stretch);
    bool done = builder.functions && builder.last_stretch;
    for (size_t i = 0; done && i < count; i++)
        done = add_function(&builder, &builder.functions[i], &functions[i]);
    for (uint32_t i = 1; done && i < machine->reached_count; i++)
        done = add_stretches(&builder, machine->ordered[i]);
    wg_arena_free(&builder.scratch);
    return done;
}

// ---- Counting ----

struct WgIssueCounter {
    const WgIssueModel *model;
    WgBranchCount *counts; // by block; these and the warps mostly repeat, and then so does the result
    uint64_t warps;
    WgIssued issued;
    double *block_runs, *shares, *stretch_runs;
};

WgIssueCounter *wg_issue_counter_create(const WgIssueModel *model, WgArena *arena) {
    WgIssueCounter counter = {
        .model = model,
        .counts = wg_arena_alloc(arena, model->blocks.count + 1, sizeof *counter.counts),
        .block_runs = wg_arena_alloc(arena, model->blocks.count + 1, sizeof(double)),
        .shares = wg_arena_alloc(arena, model->versions.count + 1, sizeof(double)),
        .stretch_runs = wg_arena_alloc(arena, model->stretches.count + 1, sizeof(double)),
    };
    bool done = counter.counts && counter.block_runs && counter.shares && counter.stretch_runs;
    return done ? wg_arena_copy(arena, &counter, 1, sizeof counter) : NULL;
}

uint32_t wg_instructions_a_lane(const WgIssueCounter *counter, const WgInstruction *copy) {
    const WgIssueModel *model = counter->model;
    for (size_t i = 0; i < model->lane_loops.count; i++)
        if (model->lane_loops.items[i].ptx_line == copy->ptx_line)
            return model->lane_loops.items[i].instructions;
    return 0;
}

// Over the edges from the blocks before `end`.
static double count_arrivals(const WgIssueCounter *counter, uint32_t index, uint32_t end) {
    const WgIssueModel *model = counter->model;
    const Block *block = &model->blocks.items[index];
    double arrivals = (double)(counter->counts[index].entered + (block->is_start ? counter->warps : 0));
    for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++) {
        Edge edge = model->edges.items[i];
        const WgBranchCount *count = &counter->counts[edge.from];
        if (edge.from < end)
            arrivals += !model->blocks.items[edge.from].branches
                            ? counter->block_runs[edge.from]
                            : (double)(edge.is_taken ? count->taken : count->fallen);
    }
    return arrivals;
}

// A warp that comes to a block by two ways runs it once. The second round sees the edges that go back.
static void count_block_runs(WgIssueCounter *counter) {
    const WgIssueModel *model = counter->model;
    memset(counter->block_runs, 0, model->blocks.count * sizeof(double));
    for (int round = 0; round < 2; round++)
        for (uint32_t i = 0; i < model->blocks.count; i++) {
            const Block *block = &model->blocks.items[i];
            const WgBranchCount *count = &counter->counts[i];
            double runs = block->branches ? (double)(count->taken + count->fallen - count->split)
                                          : count_arrivals(counter, i, WG_NOWHERE);
            bool is_capped = !block->branches && block->ceiling != WG_NOWHERE;
            counter->block_runs[i] = is_capped ? WG_MIN(runs, counter->block_runs[block->ceiling]) : runs;
        }
}

// As if the loop went round equally often each time. The shortest version that has code takes what remains.
// Lanes that leave early take their own way through the straight code.
static void share_iterations(WgIssueCounter *counter, const Loop *loop) {
    const Version *versions = counter->model->versions.items + loop->first_version;
    double *shares = counter->shares + loop->first_version;
    double entries = WG_MAX(count_arrivals(counter, loop->header, loop->header), 1);
    double trips = counter->block_runs[loop->header] / entries,
           splits = (double)counter->counts[loop->exit].split / entries;
    uint32_t last = loop->version_count - (versions[loop->version_count - 1].iterations ? 1 : 2);
    double left = trips;
    for (uint32_t v = 0; v < loop->version_count; v++) {
        double own =
            v < last ? (double)(uint64_t)(left / versions[v].iterations) * versions[v].iterations : left;
        left -= own;
        if (v + 1 == loop->version_count)
            own = WG_MAX(own, WG_MIN(own + splits, WG_MIN(versions[v].iterations, trips)));
        shares[v] = trips > 0 ? own / trips : 0;
    }
}

static double count_stretch_runs(const WgIssueCounter *counter, const Stretch *stretch) {
    struct {
        double runs;
        uint32_t weight;
    } sorted[MOST_VOTES];
    uint32_t count = 0, total = 0;
    double least = 0;
    for (uint32_t i = 0; i < stretch->vote_count; i++) {
        const Vote *vote = &counter->model->votes.items[stretch->first_vote + i];
        if (!vote->executions)
            continue;
        double share = vote->version == WG_NOWHERE ? 1 : counter->shares[vote->version];
        double runs = counter->block_runs[vote->block] * share / vote->executions;
        uint32_t at = count++;
        for (; at && sorted[at - 1].runs < runs; at--)
            sorted[at] = sorted[at - 1];
        sorted[at].runs = runs;
        sorted[at].weight = vote->weight;
        total += vote->weight;
        least = vote->is_firm ? WG_MAX(least, runs) : least;
    }
    for (uint32_t i = 0, passed = 0; i < count; i++)
        if (2 * (passed += sorted[i].weight) >= total)
            return WG_MAX(sorted[i].runs, least);
    return stretch->like == WG_NOWHERE ? 0 : counter->stretch_runs[stretch->like];
}

typedef struct Sum {
    double instructions, fp64, sfu, tensor_fmas;
} Sum;

static void add_runs(Sum *sum, const WgIssued *each_run, double runs) {
    sum->instructions += runs * (double)each_run->instructions;
    sum->fp64 += runs * (double)each_run->fp64;
    sum->sfu += runs * (double)each_run->sfu;
    sum->tensor_fmas += runs * (double)each_run->tensor_fmas;
}

static WgIssued work_out(WgIssueCounter *counter) {
    const WgIssueModel *model = counter->model;
    Sum sum = {0.5, 0.5, 0.5, 0.5};
    count_block_runs(counter);
    for (size_t i = 0; i < model->blocks.count; i++)
        add_runs(&sum, &model->blocks.items[i].each_run, counter->block_runs[i]);
    for (size_t i = 0; i < model->loops.count; i++)
        share_iterations(counter, &model->loops.items[i]);
    for (size_t i = 0; i < model->stretches.count; i++) {
        counter->stretch_runs[i] = count_stretch_runs(counter, &model->stretches.items[i]);
        add_runs(&sum, &model->stretches.items[i].each_run, counter->stretch_runs[i]);
    }
    return (WgIssued){(uint64_t)sum.instructions, (uint64_t)sum.fp64, (uint64_t)sum.sfu,
                      (uint64_t)sum.tensor_fmas};
}

// Moves a count to where it is kept, and gives the bits that changed there.
static inline uint64_t take(uint64_t *kept, uint64_t *count) {
    uint64_t changed = *kept ^ *count;
    *kept = *count;
    *count = 0;
    return changed;
}

WgIssued wg_count_issued(WgIssueCounter *counter, WgBranchCount *counts, uint64_t warps) {
    uint64_t changed = take(&counter->warps, &warps);
    const Block *blocks = counter->model->blocks.items;
    for (size_t i = 0, count = counter->model->blocks.count; i < count; i++) {
        WgBranchCount *kept = &counter->counts[i], *last = &counts[blocks[i].last_id];
        changed |= take(&kept->fallen, &last->fallen) | take(&kept->taken, &last->taken) |
                   take(&kept->split, &last->split) |
                   take(&kept->entered, &counts[blocks[i].first_id].entered);
    }
    if (changed)
        counter->issued = work_out(counter);
    return counter->issued;
}
