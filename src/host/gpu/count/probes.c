#include "host/gpu/count/probes.h"

#include "analysis/graph/function.h"
#include "analysis/sass/access.h"
#include "banks/sectors.h"
#include "host/gpu/count/aliases.h"
#include "sim/ops/matrix/matrix.h"

#include <stdlib.h>

enum { MOST_ROWS = 64, COUNTERS_WANTED = 1 << 15, WORD_BYTES = 4 };

typedef struct Planner {
    WgProbes *probes;
    const WgSass *sass;
    bool counts_shared;
    const WgInstruction *armed_at; // of the access at hand
    WG_VEC(uint32_t) open; // probes of the present basic block whose registers still hold what they took
    WgError *error;
} Planner;

// ---- Sharing ----

static bool same_source(const WgOperand *a, const WgOperand *b) {
    if (!a || !b || a->kind != b->kind)
        return a == b;
    if (a->kind == WG_OPERAND_VARIABLE)
        return a->variable == b->variable;
    return a->kind == WG_OPERAND_REGISTER && a->index == b->index && a->negated == b->negated;
}

// Shifting every lane by whole words only turns the banks round. A copy has a second address.
static bool can_share(const WgCountingProbe *a, const WgCountingProbe *b) {
    const WgOperand *here = wg_probed_address(a), *there = wg_probed_address(b);
    uint32_t period = a->is_global ? WG_LINE_BYTES : a->bytes >= WORD_BYTES ? 1 : WORD_BYTES;
    return a->is_global == b->is_global && a->op == b->op && a->op != WG_BANK_ASYNC_COPY &&
           a->bytes == b->bytes && a->lanes == b->lanes && a->joins_lanes == b->joins_lanes &&
           a->only_whole_warps == b->only_whole_warps && a->armed_at == b->armed_at && !a->fragment &&
           !b->fragment && a->instruction->space == b->instruction->space &&
           same_source(a->instruction->guard, b->instruction->guard) &&
           same_source(here->items, there->items) && (here->value - there->value) % period == 0;
}

static bool overwrites(const WgOperand *result, const WgOperand *used) {
    if (result->kind == WG_OPERAND_REGISTER)
        return used && used->kind == WG_OPERAND_REGISTER && used->index == result->index;
    bool nests = result->kind == WG_OPERAND_VECTOR || result->kind == WG_OPERAND_PAIR;
    for (uint32_t i = 0; nests && i < result->count; i++)
        if (overwrites(&result->items[i], used))
            return true;
    return false;
}

static void close_stale(Planner *planner, const WgInstruction *instruction) {
    size_t kept = 0;
    for (size_t i = 0; i < planner->open.count; i++) {
        const WgCountingProbe *probe = &planner->probes->probes.items[planner->open.items[i]];
        bool stale = instruction->opcode->family == WG_FAMILY_CONTROL; // lanes may end there
        for (const WgOperand *result = instruction->operands;
             result < instruction->operands + instruction->operand_count; result++)
            stale |= result->written && (overwrites(result, probe->instruction->guard) ||
                                         overwrites(result, wg_probed_address(probe)->items));
        if (!stale)
            planner->open.items[kept++] = planner->open.items[i];
    }
    planner->open.count = kept;
}

static bool add_share(Planner *planner, WgCountingProbe *probe, WgShare share) {
    WgProbes *probes = planner->probes;
    size_t at = 0;
    while (at < planner->open.count && !can_share(&probes->probes.items[planner->open.items[at]], probe))
        at++;
    if (at == planner->open.count &&
        !((probe->is_global || wg_find_alias(probes->placement, probe->instruction, &probe->alias)) &&
          WG_PUSH(&planner->open, (uint32_t)probes->probes.count) && WG_PUSH(&probes->probes, *probe)))
        return wg_out_of_memory(planner->error);
    share.probe = planner->open.items[at];
    return WG_PUSH(&probes->shares, share) || wg_out_of_memory(planner->error);
}

// ---- Accesses ----

// A probe works out a lane's place in a tile from the bits of its number.
static bool adds_up_by_bits(const WgFragmentPlan *plan) {
    WG_EACH_BIT (lane, plan->lanes) {
        unsigned line = 0, byte = 0;
        WG_EACH_BIT (bit, lane) {
            line += plan->lane_places[1 << bit].line;
            byte += plan->lane_places[1 << bit].byte;
        }
        if (line != plan->lane_places[lane].line || byte != plan->lane_places[lane].byte)
            return false;
    }
    return true;
}

static bool plan_fragment(Planner *planner, WgCountingProbe *probe, WgShare *share) {
    WgFragmentPlan *plan = wg_arena_alloc(&planner->probes->arena, 1, sizeof *plan);
    if (!plan)
        return wg_out_of_memory(planner->error);
    if (!wg_plan_wmma_transfer(probe->instruction, plan) || !adds_up_by_bits(plan))
        return wg_instruction_fail(probe->instruction, planner->error, "this fragment cannot be counted");
    probe->fragment = plan;
    probe->lanes = plan->lanes;
    probe->bytes = share->written_bytes = plan->access_bytes;
    if (probe->op == WG_BANK_MATRIX && probe->bytes != 16)
        probe->op = WG_BANK_LOAD;
    share->requests *= plan->access_count;
    share->weight *= plan->access_count;
    return true;
}

static bool plan_form(Planner *planner, WgShare share) {
    const WgRequestForm *form = &share.form;
    uint32_t written = wg_access_bytes(share.instruction);
    WgCountingProbe probe = {.instruction = share.instruction,
                             .op = form->op,
                             .bytes = form->bytes ? form->bytes : written,
                             .lanes = UINT32_MAX,
                             .joins_lanes = form->joins_lanes,
                             .only_whole_warps = form->only_whole_warps,
                             .armed_at = planner->armed_at};
    share.written_bytes = written;
    share.requests = share.weight = form->count;
    if (form->matrices) { // each costs what the plain load would
        probe.op = WG_BANK_LOAD;
        probe.bytes = WORD_BYTES;
        share.weight *= form->matrices;
    } else if (!written) {
        if (!plan_fragment(planner, &probe, &share))
            return false;
    } else if (form->op == WG_BANK_MATRIX) { // eight lanes give the rows of each register
        probe.lanes = (uint32_t)wg_low_bits(written / WORD_BYTES * 8);
        probe.bytes = share.written_bytes = 16;
    }
    return add_share(planner, &probe, share);
}

// Lanes that read nothing for a cp.async are counted too.
static bool plan_global_form(Planner *planner, WgShare share) {
    const WgInstruction *instruction = share.instruction;
    share.written_bytes = wg_access_bytes(instruction);
    share.requests = share.weight = share.form.count;
    share.exact &= !wg_instruction_is(instruction, WG_OP_CP_ASYNC) ||
                   instruction->operand_count <= 3 + wg_instruction_has(instruction, WG_MOD_L2_CACHE_HINT);
    WgCountingProbe probe = {.instruction = instruction,
                             .op =
                                 wg_access_class(instruction) == WG_UPDATES ? WG_BANK_ATOMIC : WG_BANK_STORE,
                             .joins_lanes = share.form.joins_lanes,
                             .only_whole_warps = share.form.only_whole_warps,
                             .bytes = share.form.bytes ? share.form.bytes : share.written_bytes,
                             .lanes = UINT32_MAX,
                             .is_global = true,
                             .armed_at = planner->armed_at};
    return add_share(planner, &probe, share);
}

// A wmma fragment there is estimated instead.
static bool may_be_global(const WgInstruction *instruction) {
    WgAccessClass class = wg_access_class(instruction);
    if (!class || instruction->opcode->family == WG_FAMILY_MATRIX ||
        instruction->range.start == instruction->range.end)
        return false;
    const WgOperand *base = wg_access_address(instruction)->items;
    return class == WG_COPIES || instruction->space == WG_GLOBAL ||
           (instruction->space == WG_GENERIC &&
            (base->kind != WG_OPERAND_VARIABLE || base->variable->space == WG_GLOBAL));
}

static bool may_be_shared(const WgInstruction *instruction) {
    if (!wg_access_class(instruction) || instruction->space == WG_GLOBAL ||
        instruction->range.start == instruction->range.end)
        return false;
    const WgOperand *base = wg_access_address(instruction)->items;
    return base->kind != WG_OPERAND_VARIABLE || base->variable->space == WG_SHARED;
}

static const WgInstruction *before_loop(const WgInstruction *instruction, const WgCodeLoop *loop) {
    const WgCodeBlock *before = loop ? loop->header->dominator : NULL;
    return before && before->first < before->end ? &instruction->function->instructions[before->first] : NULL;
}

// Which version of a loop a lane runs is not known on the device, so the first stands for all.
static bool plan_access(Planner *planner, const WgInstruction *instruction, const WgCodeLoop *loop) {
    const WgSassAccess *assembled = wg_sass_access(planner->sass, instruction);
    WgCodeVersion version = assembled ? assembled->versions[0] : wg_version_as_written(instruction);
    bool hoisted = assembled && assembled->hoisted;
    planner->armed_at = hoisted ? before_loop(instruction, loop) : NULL;
    bool exact =
        assembled && assembled->exact && assembled->version_count == 1 && (!hoisted || planner->armed_at);
    for (uint32_t f = 0; f < version.form_count; f++) {
        WgShare share = {.instruction = instruction,
                         .form = version.forms[f],
                         .iterations = version.iterations,
                         .exact = exact};
        if ((planner->counts_shared && may_be_shared(instruction) && !plan_form(planner, share)) ||
            (may_be_global(instruction) && !plan_global_form(planner, share)))
            return false;
    }
    return true;
}

static bool plan_function(Planner *planner, const WgFunction *function) {
    WgArena scratch = {0};
    WgGraph graph;
    bool done = wg_function_graph(function, &scratch, &graph) || wg_out_of_memory(planner->error);
    if (done)
        wg_graph_find_dominators(&graph);
    for (uint32_t i = 0; done && i < function->instruction_count; i++) {
        const WgInstruction *instruction = &function->instructions[i];
        if (graph.block_of[i]->first == i)
            planner->open.count = 0;
        done = !wg_access_class(instruction) || plan_access(planner, instruction, graph.block_of[i]->loop);
        close_stale(planner, instruction);
    }
    wg_arena_free(&scratch);
    return done;
}

bool wg_probes_plan(const WgModule *module, const bool *reached, const WgPlacement *placement,
                    const WgSass *sass, bool counts_shared, WgProbes *probes, WgError *error) {
    *probes = (WgProbes){.placement = placement};
    Planner planner = {.probes = probes,
                       .sass = sass,
                       .counts_shared = counts_shared && wg_uses_shared_memory(module, reached),
                       .error = error};
    bool done = true;
    for (uint32_t f = 0; done && f < module->function_count; f++)
        done =
            !reached[f] || !module->functions[f]->has_body || plan_function(&planner, module->functions[f]);
    free(planner.open.items);
    probes->row_length = wg_counter_index(probes, probes->probes.count, 0);
    probes->rows = MOST_ROWS;
    while (probes->rows > 1 && wg_counter_count(probes) > COUNTERS_WANTED)
        probes->rows /= 2;
    return done;
}

void wg_probes_free(WgProbes *probes) {
    free(probes->probes.items);
    free(probes->shares.items);
    wg_arena_free(&probes->arena);
}
