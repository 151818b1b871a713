// Random control flow, mostly irreducible, run twice: as written with a cell for each register, and as steps
// with a cell for each slot. Both runs must meet the same instructions and read the same values.
#include "analysed.h"
#include "base/hash.h"
#include "base/text.h"
#include "support/unit.h"

enum { GRAPHS = 4000, REGISTERS = 12, RUN_LENGTH = 300, MAX_CELLS = 32 };

static unsigned below(uint64_t *seed, unsigned limit) {
    return (unsigned)(wg_random(seed) % limit);
}

static void write_block(WgText *text, uint64_t *seed, unsigned blocks) {
    for (unsigned left = below(seed, 4); left; left--) {
        wg_text_add(text, below(seed, 4) ? "" : "@%p0 ");
        for (int i = 0; i < 3; i++)
            wg_text_printf(text, "%s%%r%u", i ? ", " : "add.u32 ", below(seed, REGISTERS));
        wg_text_add(text, ";\n");
    }
    unsigned ending = below(seed, 12), target = below(seed, blocks);
    if (ending < 7)
        wg_text_printf(text, "%sbra L%u;\n", ending ? "@%p0 " : "", target);
    else if (ending == 7)
        wg_text_printf(text, "{ T: .branchtargets L%u, L%u; brx.idx %%r0, T; }\n", target,
                       below(seed, blocks));
    else if (ending == 8)
        wg_text_add(text, target % 2 ? "ret;\n" : "@%p0 exit;\n");
}

static void check_loops_nest(const WgFlow *flow) {
    for (uint32_t i = 0; i < flow->step_count; i++) {
        const WgStep *step = &flow->steps[i];
        bool goes_back = false;
        for (uint32_t j = 0; j < step->target_count; j++)
            goes_back |= step->targets[j] <= i;
        assert_int_equal(goes_back, step->loop != WG_NO_LOOP);
        if (!goes_back)
            continue;
        assert_int_equal(step->target_count, 1);
        for (uint32_t inner = step->targets[0]; inner < i; inner++)
            assert_true(!flow->steps[inner].loop || flow->steps[inner].targets[0] > step->targets[0]);
    }
}

// A loop holds no code that only leads out of it.
static void check_loops_are_tight(const WgFlow *flow) {
    for (uint32_t latch = 0; latch < flow->step_count; latch++) {
        if (!flow->steps[latch].loop)
            continue;
        bool reaches_latch[256] = {0};
        reaches_latch[latch] = true;
        uint32_t first = flow->steps[latch].targets[0];
        for (uint32_t round = first; round < latch; round++) {
            for (uint32_t i = latch; i-- > first;) {
                const WgStep *step = &flow->steps[i];
                for (uint32_t j = 0; j < step->target_count; j++)
                    reaches_latch[i] |= reaches_latch[step->targets[j]];
                if (step->instruction &&
                    (step->instruction->guard || wg_instruction_is(step->instruction, WG_OP_ADD)))
                    reaches_latch[i] |= reaches_latch[i + 1];
            }
        }
        for (uint32_t i = first; i < latch; i++)
            assert_true(reaches_latch[i] || !flow->steps[i].instruction);
    }
}

// Each write stores a new number; 0 is a value that nobody wrote.
typedef struct Machines {
    uint32_t instruction, step;
    uint32_t registers[MAX_CELLS], slots[MAX_CELLS], writes;
} Machines;

static void add(Machines *machines, const WgFlow *flow, const WgOperand *operands) {
    uint32_t written = operands[0].index;
    for (int i = 1; i < 3; i++) {
        uint32_t read = operands[i].index;
        if (machines->registers[read])
            assert_int_equal(machines->slots[flow->slot_of[read]], machines->registers[read]);
        assert_true(read == written || flow->slot_of[read] != flow->slot_of[written]);
    }
    machines->registers[written] = machines->slots[flow->slot_of[written]] = ++machines->writes;
}

static void forget_dead_slots(Machines *machines, const WgFlow *flow) {
    assert_true(machines->step < flow->step_count);
    for (uint32_t slot = 0; slot < flow->slot_count; slot++)
        if (!slot_is_live(flow, machines->step, slot))
            machines->slots[slot] = 0;
}

static bool advance(Machines *machines, const Analysed *analysed, uint64_t *seed) {
    const WgFlow *flow = &analysed->flow;
    forget_dead_slots(machines, flow);
    const WgStep *step = &flow->steps[machines->step++];
    if (!step->instruction) {
        machines->step = step->targets[0];
        return true;
    }
    const WgInstruction *instruction = &analysed->function->instructions[machines->instruction++];
    assert_ptr_equal(step->instruction, instruction);
    if (instruction->guard && below(seed, 2))
        return true;
    if (wg_instruction_is(instruction, WG_OP_ADD)) {
        add(machines, flow, instruction->operands);
        return true;
    }
    if (!step->target_count)
        return false;
    unsigned choice = below(seed, step->target_count);
    machines->step = step->targets[choice];
    machines->instruction = step->target_count == 1 ? instruction->operands[0].index
                                                    : instruction->operands[1].items[choice].index;
    return true;
}

static void steps_and_slots_mean_what_the_text_does(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int graph = 0; graph < GRAPHS; graph++) {
        WgText text = {0};
        unsigned blocks = 1 + below(&seed, 20);
        for (unsigned i = 0; i < blocks; i++) {
            wg_text_printf(&text, "L%u:\n", i);
            write_block(&text, &seed, blocks);
        }
        Analysed analysed = analyse(text.items);
        check_loops_nest(&analysed.flow);
        check_loops_are_tight(&analysed.flow);
        for (int run = 0; run < 4; run++) {
            Machines machines = {0};
            for (int i = 0; i < RUN_LENGTH && advance(&machines, &analysed, &seed); i++)
                continue;
        }
        release(&analysed);
        wg_text_free(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(steps_and_slots_mean_what_the_text_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
