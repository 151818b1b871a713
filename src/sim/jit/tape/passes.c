#include "sim/jit/tape/passes.h"

#include "sim/fast/state.h"
#include "sim/jit/tape/fetches.h"
#include "sim/jit/x86/loop.h"
#include "sim/ops/control/collective.h"

#include <stdlib.h>

enum { MOST_CELLS = 1 + 2 * (WG_MOST_ELEMENTS + 1) * WG_LONGEST_PASS, NOT_COMPILED = -1 };

// The library's entry for a key.
typedef struct Compiled {
    WgPassCode *code; // NULL until it is installed
    ptrdiff_t entry;  // in the code that is being assembled
} Compiled;

// Cells of one meaning and value are one.
typedef struct Cell {
    uint64_t model;
    uint32_t term, slot; // the latter WG_NO_SLOT for a pointer
} Cell;

typedef struct Builder {
    WgTapeLibrary *library;
    WgTapeDraft *draft;
    WgBlockTape *tape;
    const WgRoutine *routine;
    uint32_t staging_slots;
    WG_VEC(uint32_t) ends;    // of the passes, in the draft's steps
    WG_VEC(Compiled *) codes; // by pass
    bool *live;               // by slot, twice
    WgAssembler assembler;
    bool must_restart; // an op has turned out to need the interpreter

    // Of the pass that is being described.
    WgTapeMove loads[2 * WG_PASS_STAGINGS], stores[2 * WG_PASS_STAGINGS];
    WgTapeTest tests[WG_PASS_STAGINGS];
    const WgTapeStep *first, *end;
    WgTapePass pass;
    uint16_t cell_count, staging_count;
    WgPassKey key; // these two are seldom full, and start unwritten
    Cell cells[MOST_CELLS];
} Builder;

static const WgTapeOperand *operands_of(const Builder *builder, const WgTapeStep *step) {
    return builder->draft->operands.items + step->first_operand;
}

static const WgMove *move_of(const WgTapeStep *step) {
    return step->access ? step->op->detail : NULL;
}

static bool is_store(const WgTapeStep *step) {
    return step->access && move_of(step)->transfer.kind == WG_WRITE;
}

static bool is_warp_op(const WgTapeStep *step) {
    return step->op && step->op->kind == WG_KIND_WARP;
}

static bool is_interpreted(const Builder *builder, const WgTapeStep *step) {
    if (!step->op)
        return false;
    if (builder->library->is_interpreted[step->op - builder->routine->ops])
        return true;
    if (step->op->kind != WG_KIND_WARP)
        return false;
    const WgTapeOperand *operands = operands_of(builder, step);
    bool has_code = wg_is_shuffle(((const WgWarpOp *)step->op->detail)->kind);
    for (unsigned i = WG_DISTANCE; i < WG_WARP_INPUTS; i++)
        has_code &= operands[i].model.lane_offsets == &wg_uniform && !operands[i].term;
    return !has_code;
}

// ---- Liveness ----

static WgSlots outputs_of(const Builder *builder, const WgTapeStep *step) {
    if (step->kind == WG_PASS_FILL)
        return (WgSlots){&operands_of(builder, step)->slot, 1};
    return step->op && !is_store(step) ? wg_outputs_of(step->op) : (WgSlots){0};
}

// Gives a bit for each of the step's outputs that is in the set.
static uint8_t outputs_among(const Builder *builder, const WgTapeStep *step, const bool *set) {
    WgSlots outputs = outputs_of(builder, step);
    uint8_t found = 0;
    for (uint32_t i = 0; i < outputs.count; i++)
        found |= (outputs.slots[i] != WG_NO_SLOT && set[outputs.slots[i]]) << i;
    return found;
}

static void pass_backwards(const Builder *builder, const WgTapeStep *step, bool *live) {
    WgSlots outputs = outputs_of(builder, step);
    for (uint32_t i = 0; i < outputs.count; i++)
        if (outputs.slots[i] != WG_NO_SLOT && !(step->blends >> i & 1))
            live[outputs.slots[i]] = false;
    for (const WgTapeOperand *operand = operands_of(builder, step);
         operand < operands_of(builder, step) + step->operand_count; operand++)
        if (operand->slot != WG_NO_SLOT && !operand->model.lane_offsets)
            live[operand->slot] = true;
}

static void drop_dead_steps(Builder *builder) {
    WgTapeStep *steps = builder->draft->steps.items;
    size_t count = builder->draft->steps.count, first = count;
    memset(builder->live, 0, builder->staging_slots);
    for (size_t i = count; i--;) {
        if (steps[i].kind == WG_PASS_TEST || is_store(&steps[i]) ||
            outputs_among(builder, &steps[i], builder->live)) {
            pass_backwards(builder, &steps[i], builder->live);
            steps[--first] = steps[i];
        } else if (first < count) {
            steps[first].starts_iteration |= steps[i].starts_iteration;
        }
    }
    builder->draft->steps.count = count - first;
    if (first < count)
        memmove(steps, steps + first, (count - first) * sizeof *steps);
}

static void find_escapes(const Builder *builder) {
    size_t slots = builder->staging_slots;
    bool *live = memset(builder->live, 0, slots), *wanted = live + slots;
    for (size_t pass = builder->ends.count; pass--;) {
        memcpy(wanted, live, slots);
        for (size_t i = builder->ends.items[pass]; i-- > (pass ? builder->ends.items[pass - 1] : 0);) {
            WgTapeStep *step = &builder->draft->steps.items[i];
            step->escapes = outputs_among(builder, step, wanted);
            WG_EACH_BIT (output, step->escapes)
                wanted[outputs_of(builder, step).slots[output]] = false;
            pass_backwards(builder, step, live);
        }
    }
}

// ---- Cutting ----

static bool has_whole_warps(const Builder *builder, const WgMask *mask) {
    return !wg_fast_worker(builder->tape->block)->loops->partial_warps(mask);
}

static WgLoadWay way_of(const WgTapeStep *load) {
    const WgFootprint *footprint = load->access->span.footprint;
    const WgMove *move = move_of(load);
    bool fills_lanes = wg_moves_words(move) || move->elements[0].bytes == 8;
    return wg_choose_way(move, wg_ways_of(footprint) & ~(fills_lanes ? 0 : WG_LOAD_UNIFORM),
                         !footprint->partial);
}

static uint32_t stagings_of(const WgTapeStep *step) {
    if (step->access)
        return is_store(step) || way_of(step) == WG_LOAD_STAGED ? move_of(step)->count : 0;
    return step->kind == WG_PASS_TEST;
}

static bool may_overlap(const WgSpan *a, const WgSpan *b) {
    if (a->region || b->region)
        return a->region == b->region;
    return wg_span_start(a) < wg_span_start(b) + wg_span_length(b) &&
           wg_span_start(b) < wg_span_start(a) + wg_span_length(a);
}

// A shuffle has the whole warp in registers, which other work should not have to share.
static bool parts_from_shuffles(const WgTapeStep *step, const WgTapeStep *end, uint32_t length,
                                bool has_shuffle) {
    enum { NEAR = 16 };
    if (!has_shuffle)
        return is_warp_op(step) && length > NEAR;
    for (const WgTapeStep *next = step; next < step + NEAR; next++)
        if (next == end || is_warp_op(next))
            return false;
    return true;
}

// Stores wait for the end of their pass, so a load that may read one starts the next. So does a new
// iteration, whose code is then likely to serve again.
static uint32_t find_length(const Builder *builder, const WgTapeStep *first, const WgTapeStep *end) {
    enum { SHORT_ITERATION = 24 };
    const WgSpan *stores[WG_PASS_STAGINGS];
    uint32_t length = 0, store_count = 0, stagings = 0;
    bool has_shuffle = false;
    if (is_interpreted(builder, first))
        return 1;
    for (const WgTapeStep *step = first; step < end && length < WG_LONGEST_PASS; step++, length++) {
        bool reads_store = false;
        for (uint32_t i = 0; step->access && !is_store(step) && i < store_count; i++)
            reads_store |= may_overlap(stores[i], &step->access->span);
        stagings += stagings_of(step);
        if (reads_store || stagings > WG_PASS_STAGINGS ||
            (step->starts_iteration && length > SHORT_ITERATION) ||
            (step->mask != first->mask && !wg_mask_equal(step->mask, first->mask)) ||
            is_interpreted(builder, step) || parts_from_shuffles(step, end, length, has_shuffle))
            break;
        has_shuffle |= is_warp_op(step);
        if (is_store(step))
            stores[store_count++] = &step->access->span;
    }
    return length;
}

static bool cut(Builder *builder) {
    const WgTapeStep *steps = builder->draft->steps.items;
    builder->ends.count = 0;
    for (uint32_t end = 0, count = (uint32_t)builder->draft->steps.count; end < count;) {
        end += find_length(builder, steps + end, steps + count);
        if (!WG_PUSH(&builder->ends, end))
            return false;
    }
    find_escapes(builder);
    return true;
}

// ---- Describing a pass ----

static uint16_t find_cell(Builder *builder, Cell cell) {
    uint16_t number = builder->cell_count - 1;
    for (const Cell *cells = builder->cells; number; number--)
        if (cells[number].model == cell.model && cells[number].term == cell.term &&
            cells[number].slot == cell.slot)
            return number;
    builder->cells[builder->cell_count] = cell;
    return builder->cell_count++;
}

static uint16_t find_pointer(Builder *builder, uintptr_t pointer, uint32_t term) {
    return find_cell(builder, (Cell){pointer, term, WG_NO_SLOT});
}

static WgPassOperand describe_operand(Builder *builder, const WgTapeOperand *operand) {
    const WgLaneOffsets *lane_offsets = operand->model.lane_offsets;
    WgPassOperand described = {.slot = operand->slot};
    if (lane_offsets && builder->library->is_literal[operand->slot]) {
        described.base = WG_PASS_LITERAL;
    } else if (lane_offsets) {
        described.base = find_cell(builder, (Cell){operand->model.base, operand->term, operand->slot});
        described.table =
            lane_offsets == &wg_uniform ? 0 : find_pointer(builder, (uintptr_t)lane_offsets->by_thread, 0);
    }
    return described;
}

// Whether the halves of a span's warps, each of which is a run, lie as if all the block's threads made one.
// Gives where that would start.
static bool is_one_run(const WgSpan *span, int64_t *start) {
    const int32_t *offsets = (const int32_t *)span->offsets;
    int64_t first = (int64_t)__builtin_ctz(span->mask->warps) * WG_WARP_SIZE;
    *start = offsets[first] - first * span->bytes;
    bool is_run = span->bytes >= sizeof(uint32_t);
    WG_EACH_BIT (warp, span->mask->warps)
        for (int64_t thread = (int64_t)warp * WG_WARP_SIZE; thread < (warp + 1) * WG_WARP_SIZE;
             thread += WG_WARP_SIZE / 2)
            is_run &= offsets[thread] == *start + thread * span->bytes;
    return is_run;
}

// Accesses through one register share a pointer.
static void describe_place(Builder *builder, const WgTapeStep *step, WgPassStep *described) {
    enum { FURTHEST = 1 << 28 };
    const WgSpan *span = &step->access->span;
    uint64_t offset = move_of(step)->transfer.offset;
    int64_t start = span->lowest;
    if (described->way != WG_LOAD_UNIFORM &&
        !(described->way == WG_LOAD_ADJACENT && is_one_run(span, &start))) {
        described->table = find_pointer(builder, (uintptr_t)span->offsets, 0);
        start = 0;
    }
    described->distance = offset + FURTHEST < 2 * FURTHEST ? (int32_t)offset : 0;
    described->memory = find_pointer(
        builder, (uintptr_t)span->memory + (uint64_t)(start - described->distance), step->access->term);
}

static void describe_fetch(Builder *builder, const WgTapeAccess *access, WgPassStep *described) {
    described->fetch =
        find_pointer(builder, (uintptr_t)access->span.memory + (uint64_t)access->ahead, access->term);
    described->fetch_table = find_pointer(builder, (uintptr_t)access->span.offsets, 0);
    described->fetch_lanes = wg_lanes_in_line(access->span.footprint);
}

// Whether its halves of warps are runs, none of which meets another. Its threads may then store in any order.
static bool has_separate_runs(const WgFootprint *footprint) {
    const int32_t *offsets = (const int32_t *)footprint->lane_offsets->by_thread;
    int64_t starts[2 * WG_MAX_WARPS], length = (int64_t)footprint->bytes * WG_WARP_SIZE / 2;
    size_t count = 0;
    WG_EACH_BIT (warp, footprint->mask.warps)
        for (size_t half = 0; half < 2; half++)
            starts[count++] = offsets[(2 * (size_t)warp + half) * WG_WARP_SIZE / 2];
    bool are_separate = !footprint->partial && footprint->spread == WG_ADJACENT;
    for (size_t i = 0; are_separate && i < count; i++)
        for (size_t j = 0; j < i; j++)
            are_separate &= llabs(starts[i] - starts[j]) >= length;
    return are_separate;
}

static bool follows(const WgTapeMove *move, const WgTapeMove *other) {
    const WgSpan *span = &move->access.span, *before = &other->access.span;
    return move->moves && other->moves && move->words == other->words &&
           move->words == 1 + (span->bytes == 8) && move->access.term == other->access.term &&
           span->lane_offsets == before->lane_offsets && span->region == before->region &&
           (uintptr_t)span->memory == (uintptr_t)before->memory + before->bytes;
}

// Neighbouring words, as of a structure, move as if they were one vector. Stores do only where no threads
// collide.
static bool join(const Builder *builder, const WgTapeMove *a, const WgTapeMove *b, WgTapeMove *joined) {
    if (!follows(a, b) && !follows(b, a))
        return false;
    const WgTapeMove *high = follows(a, b) ? a : b;
    *joined = high == a ? *b : *a;
    memcpy(joined->stagings + high->words, high->stagings, high->words);
    joined->words *= 2;
    joined->is_access = false;
    WgSpan *span = &joined->access.span;
    span->bytes *= 2;
    span->footprint = wg_find_footprint(&wg_fast_worker(builder->tape->block)->pool, &(WgOpMemo){0},
                                        span->lane_offsets, span->mask, span->bytes, false);
    return span->footprint && (a->move->transfer.kind == WG_READ || has_separate_runs(span->footprint));
}

// Only the latest that moves can be joined, so that stores keep their order.
static void add_move(const Builder *builder, WgTapeMove *moves, uint16_t *count, WgTapeMove move) {
    for (uint16_t i = *count; i--;) {
        WgTapeMove joined;
        if (!moves[i].moves)
            continue;
        if (!join(builder, &moves[i], &move, &joined))
            break;
        moves[i].moves = moves[i].defines = move.moves = move.defines = false;
        moves[(*count)++] = move;
        move = joined;
    }
    moves[(*count)++] = move;
}

// Its event tells of the values in the stagings.
static const WgMove *store_from_stagings(const Builder *builder, const WgMove *move) {
    WgMove *copy = wg_arena_copy(&builder->tape->arena, move, 1, sizeof *move);
    for (uint32_t i = 0; copy && i < move->count; i++)
        copy->slots[i] =
            builder->staging_slots + move->elements[i].wide * WG_PASS_STAGINGS + builder->staging_count + i;
    return copy;
}

// Runs of whole registers can be stored by the loop, if nothing else in the pass may touch their bytes or
// fail.
static bool stores_in_place(const Builder *builder, const WgTapeStep *store) {
    const WgSpan *span = &store->access->span;
    const WgMove *move = move_of(store);
    if (!has_separate_runs(span->footprint) || move->count != 1 ||
        move->elements[0].bytes != (move->elements[0].wide ? 8 : 4))
        return false;
    for (const WgTapeStep *step = builder->first; step < builder->end; step++)
        if (step->kind == WG_PASS_TEST ||
            (step != store && step->access && may_overlap(span, &step->access->span) &&
             (is_store(step) || way_of(step) != WG_LOAD_STAGED)))
            return false;
    return true;
}

static bool describe_access(Builder *builder, const WgTapeStep *step, WgPassStep *described) {
    const WgMove *move = move_of(step);
    bool has_words = wg_moves_words(move) && move->count <= 4;
    WgTapeMove staged = {*step->access,     move,          .words = (uint8_t)(has_words ? move->count : 0),
                         .is_access = true, .moves = true, .defines = true};
    for (uint32_t i = 0; i < move->count; i++)
        staged.stagings[i] = (uint8_t)(builder->staging_count + i);
    if (step->access->ahead)
        describe_fetch(builder, step->access, described);
    if (is_store(step)) {
        staged.move = step->access->span.region ? store_from_stagings(builder, move) : move;
        staged.moves = !stores_in_place(builder, step);
        described->way = staged.moves ? WG_LOAD_STAGED : WG_LOAD_ADJACENT;
        described->is_staged = staged.moves || step->access->span.region;
        if (!staged.moves)
            describe_place(builder, step, described);
        add_move(builder, builder->stores, &builder->pass.store_count, staged);
    } else if ((described->way = (uint8_t)way_of(step)) == WG_LOAD_STAGED) {
        add_move(builder, builder->loads, &builder->pass.load_count, staged);
    } else {
        describe_place(builder, step, described);
    }
    return staged.move;
}

static bool describe_step(Builder *builder, const WgTapeStep *step) {
    const WgTapeOperand *operands = operands_of(builder, step);
    WgPassStep *described = &builder->key.steps[builder->key.count++];
    *described = (WgPassStep){.pc = step->op ? (uint32_t)(step->op - builder->routine->ops) : 0,
                              .kind = step->kind,
                              .escapes = step->escapes,
                              .blends = step->blends & step->escapes,
                              .staging = builder->staging_count,
                              .operand_count = is_warp_op(step) ? 1 : step->operand_count};
    for (unsigned i = 0; i < described->operand_count; i++)
        described->operands[i] = describe_operand(builder, &operands[i]);
    if (is_warp_op(step)) {
        described->shuffle_distance = operands[WG_DISTANCE].model.base % WG_WARP_SIZE;
        described->shuffle_bounds = (uint32_t)operands[WG_BOUNDS].model.base;
    } else if (step->kind == WG_PASS_TEST) {
        builder->tests[builder->pass.test_count++] =
            (WgTapeTest){builder->staging_count, -(uint32_t)step->expected};
    } else if (step->access && !describe_access(builder, step, described)) {
        return false;
    }
    builder->staging_count += stagings_of(step);
    return true;
}

static uint16_t keep_moves(WgTapeMove *kept, const WgTapeMove *moves, uint16_t count) {
    uint16_t needed = 0;
    for (const WgTapeMove *move = moves; move < moves + count; move++)
        if (move->moves ||
            (move->is_access && move->access.span.region && move->move->transfer.kind == WG_WRITE))
            kept[needed++] = *move;
    return needed;
}

// Moves what the description has made to the tape.
static bool keep_pass(Builder *builder) {
    WgBlockTape *tape = builder->tape;
    WgTapePass *pass = &builder->pass;
    WgTapeMove *moves = wg_arena_alloc(&tape->arena, pass->load_count + pass->store_count, sizeof *moves);
    pass->tests = wg_arena_copy(&tape->arena, builder->tests, pass->test_count, sizeof *pass->tests);
    pass->cells = wg_arena_alloc(&tape->arena, builder->cell_count, sizeof *pass->cells);
    if (!moves || !pass->tests || !pass->cells)
        return false;
    pass->moves = moves;
    pass->load_count = keep_moves(moves, builder->loads, pass->load_count);
    pass->store_count = keep_moves(moves + pass->load_count, builder->stores, pass->store_count);
    for (uint16_t i = 1; i < builder->cell_count; i++) {
        Cell cell = builder->cells[i];
        pass->cells[i] = cell.model;
        if (cell.term && !WG_PUSH(&tape->patches, (WgTapePatch){&pass->cells[i], cell.model, cell.term}))
            return false;
    }
    return WG_PUSH(&tape->passes, *pass);
}

// ---- Code ----

static bool compile(Builder *builder, Compiled *compiled) {
    WgCodeStore *store = builder->library->store;
    WgPlan plan;
    bool is_planned = wg_plan_pass(builder->routine, wg_bit_uses(store, builder->routine), &builder->key,
                                   store->level, &plan);
    builder->must_restart = is_planned && plan.count < builder->key.count;
    if (builder->must_restart)
        builder->library->is_interpreted[builder->key.steps[plan.count].pc] = true;
    else if (is_planned)
        compiled->entry = (ptrdiff_t)wg_emit_pass(&builder->assembler, &plan, &store->arena);
    wg_plan_free(&plan);
    return compiled->entry != NOT_COMPILED;
}

static Compiled *find_code(Builder *builder) {
    enum { MOST_KEY_BYTES = 4 << 20 };
    WgTapeLibrary *library = builder->library;
    size_t size = offsetof(WgPassKey, steps) + builder->key.count * sizeof(WgPassStep);
    Compiled *compiled = wg_map_get(&library->passes, &builder->key, size);
    if (!compiled && library->passes.keys.size < MOST_KEY_BYTES) {
        compiled =
            wg_arena_copy(&library->store->arena, &(Compiled){NULL, NOT_COMPILED}, 1, sizeof *compiled);
        if (compiled && !wg_map_put(&library->passes, &builder->key, size, compiled))
            return NULL;
    }
    return compiled && (compiled->code || compiled->entry != NOT_COMPILED || compile(builder, compiled))
               ? compiled
               : NULL;
}

static bool add_interpreted(Builder *builder, const WgTapeStep *step) {
    WgTapePass pass = {.mask = step->mask, .operand_count = step->operand_count, .op = step->op};
    pass.operands = wg_arena_copy(&builder->tape->arena, operands_of(builder, step), step->operand_count,
                                  sizeof *pass.operands);
    return pass.operands && WG_PUSH(&builder->tape->passes, pass) && WG_PUSH(&builder->codes, NULL);
}

static bool add_pass(Builder *builder, const WgTapeStep *first, const WgTapeStep *end) {
    if (is_interpreted(builder, first))
        return add_interpreted(builder, first);
    builder->first = first;
    builder->end = end;
    builder->pass = (WgTapePass){.mask = first->mask};
    builder->cell_count = 1;
    builder->staging_count = 0;
    builder->key.count = 0;
    builder->key.has_whole_warps = has_whole_warps(builder, first->mask);
    for (const WgTapeStep *step = first; step < end; step++)
        if (!describe_step(builder, step))
            return false;
    Compiled *compiled = WG_RESERVE(&builder->codes, builder->codes.count + 1) ? find_code(builder) : NULL;
    return compiled && WG_PUSH(&builder->codes, compiled) && keep_pass(builder);
}

// Gives the passes their code, which is installed in one piece.
static bool install(Builder *builder, bool is_complete) {
    const uint8_t *code = NULL;
    if (is_complete && builder->assembler.code.count)
        code = wg_finish_code(builder->library->store, &builder->assembler);
    else
        free(builder->assembler.code.items);
    for (size_t i = 0; i < builder->codes.count; i++) {
        Compiled *compiled = builder->codes.items[i];
        if (compiled && compiled->entry != NOT_COMPILED)
            *compiled = (Compiled){code ? (WgPassCode *)(code + compiled->entry) : NULL, NOT_COMPILED};
        if (compiled && (is_complete = is_complete && compiled->code))
            builder->tape->passes.items[i].code = compiled->code;
    }
    return is_complete;
}

static bool build(Builder *builder) {
    const WgTapeStep *steps = builder->draft->steps.items;
    builder->must_restart = false;
    builder->tape->passes.count = builder->tape->patches.count = builder->codes.count = 0;
    if (!cut(builder) || !wg_start_code(builder->library->store, &builder->assembler))
        return false;
    bool is_complete = true;
    for (size_t i = 0; is_complete && i < builder->ends.count; i++)
        is_complete =
            add_pass(builder, steps + (i ? builder->ends.items[i - 1] : 0), steps + builder->ends.items[i]);
    return install(builder, is_complete);
}

bool wg_compile_tape(WgTapeLibrary *library, WgTapeDraft *draft, WgBlockTape *tape, uint32_t staging_slots) {
    enum { MOST_RESTARTS = 16 };
    Builder *builder = malloc(sizeof *builder);
    bool *live = calloc(staging_slots, 2), is_built = false;
    if (builder && live) {
        memset(builder, 0, offsetof(Builder, key));
        builder->library = library;
        builder->draft = draft;
        builder->tape = tape;
        builder->routine = tape->block->worker->program->kernel;
        builder->staging_slots = staging_slots;
        builder->live = live;
        builder->key.warp_count = (uint16_t)tape->block->warp_count;
        drop_dead_steps(builder);
        pthread_mutex_lock(&library->store->lock);
        for (unsigned restarts = 0;
             !(is_built = build(builder)) && builder->must_restart && restarts < MOST_RESTARTS;)
            restarts++;
        pthread_mutex_unlock(&library->store->lock);
        free(builder->ends.items);
        free((void *)builder->codes.items);
    }
    free(live);
    free(builder);
    return is_built;
}
