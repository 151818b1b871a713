#include "analysis/sass/copies.h"

#include "base/bits.h"

// ---- Lines ----

static uint32_t count_lines(const WgPtxSource *source) {
    uint32_t lines = 1;
    for (size_t i = 0; i < source->size; i++)
        lines += source->text[i] == '\n';
    return lines;
}

// An instruction that is spread over several lines owns them all.
static const WgInstruction **instructions_by_line(const WgModule *module, const WgPtxSource *source,
                                                  uint32_t lines, WgArena *arena) {
    const WgInstruction **at = (const WgInstruction **)wg_arena_alloc(arena, lines + 1, sizeof *at);
    for (uint32_t f = 0; at && f < module->function_count; f++) {
        const WgFunction *function = module->functions[f];
        for (uint32_t i = function->source == source ? function->instruction_count : 0; i--;)
            at[function->instructions[i].ptx_line] = &function->instructions[i];
    }
    for (uint32_t line = 1; at && line <= lines; line++)
        at[line] = at[line] ? at[line] : at[line - 1];
    return at;
}

bool wg_copies_index(const WgModule *module, const WgPtxSource *source, const WgListing *listing,
                     WgArena *arena, WgCopies *copies) {
    uint32_t lines = count_lines(source);
    const WgInstruction **at = instructions_by_line(module, source, lines, arena);
    *copies = (WgCopies){
        .listing = listing,
        .origin = (const WgInstruction **)wg_arena_alloc(arena, listing->count, sizeof *copies->origin),
        .first = wg_arena_alloc(arena, lines + 1, sizeof *copies->first),
        .next = wg_arena_alloc(arena, listing->count, sizeof *copies->next),
    };
    if (!at || !copies->origin || !copies->first || !copies->next)
        return false;
    for (uint32_t line = 0; line <= lines; line++)
        copies->first[line] = WG_NOWHERE;
    for (uint32_t i = listing->count; i--;) {
        uint32_t line = listing->instructions[i].ptx_line;
        if (line > lines || !at[line] || listing->graph.block_of[i]->order == WG_NOWHERE)
            continue;
        copies->origin[i] = at[line];
        copies->next[i] = copies->first[at[line]->ptx_line];
        copies->first[at[line]->ptx_line] = i;
    }
    return true;
}

// ---- Loops ----

// The branches that end or repeat a machine loop carry the lines of the PTX loop's own. Of several PTX loops
// the outermost is meant: the others were unrolled inside it.
static void find_loops_behind(WgFunctionCopies *code) {
    const WgGraph *machine = &code->copies->listing->graph;
    for (uint32_t b = 1; b < machine->block_count; b++) {
        const WgCodeBlock *block = &machine->blocks[b];
        const WgInstruction *origin = code->copies->origin[block->end - 1];
        if (!block->loop || (block != block->loop->latch && !wg_loop_ends_at(block->loop, block)) ||
            !origin || origin->function != code->function || !wg_instruction_does(origin, WG_JUMPS))
            continue;
        const WgCodeLoop *loop = code->graph.block_of[origin - code->function->instructions]->loop;
        const WgCodeLoop **behind = &code->loop_behind[block->loop->header - machine->blocks];
        if (loop && (!*behind || wg_loop_holds(loop, (*behind)->header)))
            *behind = loop;
    }
}

bool wg_copies_of_function(const WgCopies *copies, const WgFunction *function, WgArena *arena,
                           WgFunctionCopies *result) {
    *result = (WgFunctionCopies){.copies = copies, .function = function};
    result->loop_behind = (const WgCodeLoop **)wg_arena_alloc(arena, copies->listing->graph.block_count,
                                                              sizeof *result->loop_behind);
    if (!result->loop_behind || !wg_function_graph(function, arena, &result->graph))
        return false;
    wg_graph_find_dominators(&result->graph);
    find_loops_behind(result);
    return true;
}

const WgCodeLoop *wg_machine_loop(const WgFunctionCopies *code, const WgCodeLoop *loop, uint32_t copy) {
    const WgGraph *machine = &code->copies->listing->graph;
    const WgCodeLoop *around = loop ? machine->block_of[copy]->loop : NULL;
    while (around && code->loop_behind[around->header - machine->blocks] != loop)
        around = around->parent;
    return around;
}

bool wg_loop_is_kept(const WgFunctionCopies *code, const WgCodeLoop *loop) {
    for (uint32_t b = 1; loop && b < code->copies->listing->graph.block_count; b++)
        if (code->loop_behind[b] == loop)
            return true;
    return false;
}

bool wg_part_holds(const WgFunctionCopies *code, const WgCodeLoop *loop, WgCodePart part, uint32_t copy) {
    return part.block ? code->copies->listing->graph.block_of[copy] == part.block
                      : wg_machine_loop(code, loop, copy) == part.loop;
}

// ---- Iterations, by witnesses: instructions that become just one machine instruction each time ----

typedef struct Witness {
    WgOpcodeId opcode;
    WgType type; // WG_NO_TYPE for any
    const char *machine_opcodes[2];
} Witness;

static const Witness *as_witness(const WgInstruction *instruction) {
    static const Witness witnesses[] = {
        {WG_OP_FMA, WG_F32, {"FFMA"}},         {WG_OP_FMA, WG_F64, {"DFMA"}},
        {WG_OP_ADD, WG_F32, {"FADD", "FFMA"}}, {WG_OP_ADD, WG_F64, {"DADD", "DFMA"}},
        {WG_OP_SUB, WG_F32, {"FADD", "FFMA"}}, {WG_OP_SUB, WG_F64, {"DADD", "DFMA"}},
        {WG_OP_MUL, WG_F32, {"FMUL"}},         {WG_OP_MUL, WG_F64, {"DMUL"}},
        {WG_OP_MIN, WG_F32, {"FMNMX"}},        {WG_OP_MAX, WG_F32, {"FMNMX"}},
        {WG_OP_CVT, WG_F32, {"I2F", "I2FP"}},  {WG_OP_ST, WG_NO_TYPE, {"STG"}},
        {WG_OP_SHFL, WG_NO_TYPE, {"SHFL"}},    {WG_OP_BAR, WG_NO_TYPE, {"BAR"}},
        {WG_OP_BARRIER, WG_NO_TYPE, {"BAR"}},  {WG_OP_LD, WG_NO_TYPE, {"LDG"}},
    };
    for (size_t i = 0; i < WG_COUNT(witnesses); i++)
        if ((!witnesses[i].type || witnesses[i].type == instruction->types[0]) &&
            wg_instruction_is(instruction, witnesses[i].opcode))
            return &witnesses[i];
    return NULL;
}

// One that mostly becomes one machine instruction, which will do for an estimate.
static const Witness *as_weak_witness(const WgInstruction *instruction) {
    static const Witness any = {0};
    static const WgOpcodeId opcodes[] = {WG_OP_ADD, WG_OP_SUB,      WG_OP_MUL,      WG_OP_MAD,  WG_OP_FMA,
                                         WG_OP_AND, WG_OP_OR,       WG_OP_XOR,      WG_OP_SHL,  WG_OP_SHR,
                                         WG_OP_MIN, WG_OP_MAX,      WG_OP_SELP,     WG_OP_SETP, WG_OP_LD,
                                         WG_OP_ST,  WG_OP_LDMATRIX, WG_OP_CP_ASYNC, WG_OP_MMA};
    for (size_t i = 0; i < WG_COUNT(opcodes) && wg_type_bits(instruction->types[0]) <= 32; i++)
        if (wg_instruction_is(instruction, opcodes[i]))
            return &any;
    return NULL;
}

static bool testifies(const Witness *witness, const WgMachineInstruction *copy) {
    return !witness->machine_opcodes[0] || wg_machine_is(copy, witness->machine_opcodes[0]) ||
           (witness->machine_opcodes[1] && wg_machine_is(copy, witness->machine_opcodes[1]));
}

typedef struct Ballot {
    struct {
        uint32_t iterations, votes;
    } candidates[16];
    uint32_t count;
    bool takes_weak;
} Ballot;

static void vote(Ballot *ballot, uint32_t iterations) {
    uint32_t i = 0;
    while (i < ballot->count && ballot->candidates[i].iterations != iterations)
        i++;
    if (i == WG_COUNT(ballot->candidates))
        return;
    ballot->count = WG_MAX(ballot->count, i + 1);
    ballot->candidates[i].iterations = iterations;
    ballot->candidates[i].votes++;
}

// A tie goes to the larger number, since copies can be optimised away but are not made up.
static uint32_t winner(const Ballot *ballot) {
    uint64_t best = 0;
    for (uint32_t i = 0; i < ballot->count; i++)
        best = WG_MAX(best, (uint64_t)ballot->candidates[i].votes << 32 | ballot->candidates[i].iterations);
    return (uint32_t)best;
}

// The number whose votes stand for the most machine instructions.
static uint32_t weightiest(const Ballot *ballot) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < ballot->count; i++)
        if (ballot->candidates[i].votes * ballot->candidates[i].iterations >
            ballot->candidates[best].votes * ballot->candidates[best].iterations)
            best = i;
    return ballot->candidates[best].iterations;
}

// A witness that was moved out of the loop has nothing to say.
static void hear_witnesses(const WgFunctionCopies *code, const WgCodeBlock *block, const WgCodeLoop *loop,
                           WgCodePart part, Ballot *ballot) {
    bool is_kept = wg_loop_is_kept(code, loop);
    for (uint32_t i = block->first; i < block->end; i++) {
        const WgInstruction *instruction = &code->function->instructions[i];
        const Witness *witness = ballot->takes_weak ? as_weak_witness(instruction) : as_witness(instruction);
        bool shares_line = i + 1 < block->end && instruction[1].ptx_line == instruction->ptx_line;
        uint32_t anywhere = 0, here = 0;
        WG_EACH_COPY (copy, code->copies, instruction)
            if (witness && !shares_line && code->copies->origin[copy] == instruction &&
                testifies(witness, &code->copies->listing->instructions[copy])) {
                anywhere += !is_kept || wg_machine_loop(code, loop, copy);
                here += wg_part_holds(code, loop, part, copy);
            }
        if (anywhere)
            vote(ballot, here);
    }
}

uint32_t wg_count_executions(const WgFunctionCopies *code, const WgCodeBlock *block, const WgCodeLoop *kept,
                             WgCodePart part) {
    Ballot ballot = {0};
    hear_witnesses(code, block, kept, part, &ballot);
    if (ballot.count)
        return winner(&ballot);
    ballot.takes_weak = true;
    if (block->loop != kept || (!kept && !code->function->is_kernel))
        hear_witnesses(code, block, kept, part, &ballot);
    return ballot.count ? weightiest(&ballot) : WG_NOWHERE;
}

uint32_t wg_count_iterations(const WgFunctionCopies *code, const WgCodeLoop *loop, WgCodePart part) {
    Ballot ballot = {0};
    for (int round = 0; round < 2 && !ballot.count; round++) {
        ballot.takes_weak = round;
        for (uint32_t b = 1; b < code->graph.block_count; b++)
            if (code->graph.blocks[b].loop == loop)
                hear_witnesses(code, &code->graph.blocks[b], loop, part, &ballot);
    }
    return ballot.takes_weak ? weightiest(&ballot) : winner(&ballot);
}

// ---- Iterations, by the accesses themselves ----

typedef struct Traffic {
    uint32_t written_bytes; // by the PTX of one iteration
    uint32_t machine_bytes;
    uint32_t common_count; // the greatest that divides each access's number of copies
} Traffic;

static uint32_t common_divisor(uint32_t a, uint32_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static void add_traffic(const WgFunctionCopies *code, const WgCodeBlock *block, WgCodePart part,
                        Traffic *traffic) {
    for (uint32_t i = block->first; i < block->end; i++) {
        const WgInstruction *access = &code->function->instructions[i];
        WgAccessClass class = wg_access_class(access);
        if (!class || class == WG_UPDATES || !wg_access_bytes(access) ||
            (access->space == WG_GLOBAL && class != WG_COPIES))
            continue;
        uint32_t count = 0;
        WG_EACH_COPY (copy, code->copies, access) {
            const WgMachineInstruction *machine = &code->copies->listing->instructions[copy];
            if (wg_machine_class(machine) == class && wg_part_holds(code, block->loop, part, copy)) {
                traffic->machine_bytes += wg_machine_bytes(machine);
                count++;
            }
        }
        traffic->written_bytes += count || access->space != WG_GENERIC ? wg_access_bytes(access) : 0;
        traffic->common_count = common_divisor(traffic->common_count, count);
    }
}

// Widening over unused bytes adds a third at most, so far more bytes than the copies can explain mean that
// iterations were joined. Exactly the bytes of fewer iterations mean that a line's copies are its pieces.
static uint32_t iterations_by_traffic(const Traffic *traffic) {
    uint32_t written = traffic->written_bytes, machine = traffic->machine_bytes;
    if (!machine)
        return 0;
    if (machine % written == 0)
        return machine / written;
    return 2 * machine < 3 * written * traffic->common_count ? traffic->common_count
                                                             : (machine + written / 2) / written;
}

uint32_t wg_part_iterations(const WgFunctionCopies *code, const WgCodeBlock *block, WgCodePart part) {
    Ballot ballot = {0};
    Traffic traffic = {0};
    hear_witnesses(code, block, block->loop, part, &ballot);
    if (ballot.count)
        return winner(&ballot);
    for (uint32_t b = 1; b < code->graph.block_count; b++)
        if (code->graph.blocks[b].loop == block->loop) {
            hear_witnesses(code, &code->graph.blocks[b], block->loop, part, &ballot);
            add_traffic(code, &code->graph.blocks[b], part, &traffic);
        }
    return ballot.count ? winner(&ballot) : iterations_by_traffic(&traffic);
}
