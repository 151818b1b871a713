// The order of steps, the kinds of loops and the sharing of slots, on cases worked by hand.
#include "analysed.h"
#include "base/bits.h"
#include "base/text.h"
#include "support/unit.h"

#include <string.h>

// Each step as its instruction's index, or `j` for an added jump, and its target after `>`.
static void assert_steps(Analysed analysed, const char *expected) {
    WgText text = {0};
    for (const WgStep *step = analysed.flow.steps; step < analysed.flow.steps + analysed.flow.step_count;
         step++) {
        if (step->instruction)
            wg_text_printf(&text, " %td", step->instruction - analysed.function->instructions);
        else
            wg_text_add(&text, " j");
        if (step->target_count)
            wg_text_printf(&text, ">%u", step->targets[0]);
    }
    assert_string_equal(text.items + 1, expected);
    wg_text_free(&text);
    release(&analysed);
}

static void assert_order(const char *body, const char *expected) {
    assert_steps(analyse(body), expected);
}

static void structured_code_keeps_its_order(void **state) {
    (void)state;
    assert_order("@%p0 bra ELSE; mov.b32 %r0, 1; bra END; ELSE: mov.b32 %r0, 2; END: ret;", "0>3 1 2>4 3 4");
    assert_order("TOP: add.u32 %r0, %r0, 1; @%p0 bra TOP; ret;", "0 1>0 2");
    assert_order("ret; mov.b32 %r0, 1; ret;", "0");
}

static void a_branch_that_stands_out_of_line_comes_before_the_join(void **state) {
    (void)state;
    assert_order("@%p0 bra COLD; JOIN: ret; COLD: mov.b32 %r0, 1; bra JOIN;", "0>2 j>4 2 3>4 1");
}

static void continues_meet_at_one_latch(void **state) {
    (void)state;
    assert_order("TOP: @%p0 bra TOP; @%p1 bra TOP; ret;", "0>3 1>3 j>4 j>0 2");
}

static void a_break_comes_after_its_loop(void **state) {
    (void)state;
    assert_order("TOP: @%p0 bra STAY; mov.b32 %r0, 1; ret; STAY: bra TOP;", "0>2 j>3 3>0 1 2");
}

static bool is_arithmetic(const WgInstruction *instruction) {
    return instruction->opcode->family == WG_FAMILY_ARITHMETIC;
}

static void only_what_is_written_once_from_steady_inputs_is_hoisted(void **state) {
    (void)state;
    assert_steps(analyse_hoisting("mov.b32 %r0, 1; mov.b32 %r1, 0; TOP: add.u32 %r2, %r0, 1; add.u32 %r1, "
                                  "%r1, %r2; @%p0 bra TOP; ret;",
                                  is_arithmetic),
                 "1 3 4>1 5");
    assert_steps(analyse_hoisting(
                     "@%p0 mov.b32 %r0, 1; add.u32 %r1, %r0, 1; ld.u32 %r2, [0]; add.u32 %r3, %r2, 1; ret;",
                     is_arithmetic),
                 "0 1 2 3 4");
}

static WgLoopKind outermost_kind(const char *body) {
    Analysed analysed = analyse(body);
    WgLoopKind kind = WG_NO_LOOP;
    for (uint32_t i = 0; i < analysed.flow.step_count; i++)
        if (analysed.flow.steps[i].loop)
            kind = analysed.flow.steps[i].loop;
    release(&analysed);
    return kind;
}

#define POLL "L: ld.volatile.u32 %r0, [%rd0]; setp.eq.u32 %p0, %r0, 0; "
#define COUNT "add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 16; "

static void loops_are_classified(void **state) {
    (void)state;
    static const struct {
        WgLoopKind kind;
        const char *body;
    } cases[] = {
        {WG_LOOP_PLAIN, "L: ld.u32 %r0, [%rd0]; " COUNT "@%p1 bra L;"},
        {WG_LOOP_WAITS, POLL "@%p0 bra L;"},
        {WG_LOOP_WAITS, "L: mbarrier.try_wait.parity.b64 %p0, [%rd0], %r0; @%p0 bra E; bra L; E:"},
        {WG_LOOP_WAITS, "L: atom.cas.b32 %r0, [%rd0], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra L;"},
        {WG_LOOP_WAITS, "L: atom.add.u32 %r0, [%rd0], 0; setp.eq.u32 %p0, %r0, 0; @%p0 bra L;"},
        // A backoff, in one loop and in two.
        {WG_LOOP_WAITS, POLL "@!%p0 bra E; " COUNT "@%p1 bra L; nanosleep.u32 %r1; bra L; E:"},
        {WG_LOOP_WAITS,
         "O: mov.b32 %r2, %clock; " POLL "@!%p0 bra E; " COUNT "@%p1 bra L; nanosleep.u32 %r2; bra O; E:"},
        // Bounded by a counter, by one that acts through a branch, and by a clock.
        {WG_LOOP_POLLS, POLL COUNT "and.pred %p0, %p0, %p1; @%p0 bra L;"},
        {WG_LOOP_POLLS, POLL COUNT "@%p1 bra S; mov.pred %p0, 0; S: @%p0 bra L;"},
        {WG_LOOP_POLLS, POLL "mov.b32 %r2, %clock; setp.gt.u32 %p1, %r2, %r3; @%p1 trap; @%p0 bra L;"},
        // Compare and swap, a ticket, a walk along a list, a store and a call.
        {WG_LOOP_POLLS,
         "L: atom.cas.b32 %r0, [%rd0], %r1, 7; setp.ne.u32 %p0, %r0, %r1; mov.b32 %r1, %r0; @%p0 bra L;"},
        {WG_LOOP_POLLS, "L: atom.add.u32 %r0, [%rd0], 1; setp.lt.u32 %p0, %r0, 99; @%p0 bra L;"},
        {WG_LOOP_POLLS, POLL "add.u64 %rd0, %rd0, 4; @%p0 bra L;"},
        {WG_LOOP_POLLS, POLL "st.u32 [%rd1], %r0; @%p0 bra L;"},
        {WG_LOOP_POLLS, "L: call f; @%p0 bra L;"},
    };
    for (size_t i = 0; i < WG_COUNT(cases); i++)
        if (outermost_kind(cases[i].body) != cases[i].kind)
            fail_msg("wrong kind for: %s", cases[i].body);
}

static uint32_t slot_named(const Analysed *analysed, const char *name) {
    uint32_t reg = 0;
    while (strcmp(analysed->function->registers[reg].name, name) != 0)
        reg++;
    return analysed->flow.slot_of[reg];
}

static void a_guarded_write_keeps_only_a_value_that_can_exist(void **state) {
    (void)state;
    Analysed a =
        analyse("mov.b32 %r0, 1; @%p0 mov.b32 %r0, 2; @%p0 mov.b32 %r1, 3; st.v2.b32 [%rd0], {%r0, %r1};");
    assert_false(slot_is_live(&a.flow, 0, slot_named(&a, "%r0")));
    assert_true(slot_is_live(&a.flow, 1, slot_named(&a, "%r0")));
    assert_false(slot_is_live(&a.flow, 2, slot_named(&a, "%r1")));
    assert_true(slot_is_live(&a.flow, 3, slot_named(&a, "%r1")));
    assert_false(slot_is_live(&a.flow, 4, slot_named(&a, "%r1")));
    release(&a);
}

static void wide_values_and_accumulators_stay_live(void **state) {
    (void)state;
    Analysed a =
        analyse("ld.b128 %q0, [%rd0]; mov.b32 %r0, 0; st.b128 [%rd0], %q0;"
                "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%r0, %r1}, %rd0, %rd0, 1, 1, 1, 0, 0;");
    uint32_t low = slot_named(&a, "%q0");
    assert_true(a.flow.slot_classes[low] == WG_SLOT_WIDE && a.flow.slot_classes[low + 1] == WG_SLOT_WIDE);
    assert_true(slot_is_live(&a.flow, 2, low) && slot_is_live(&a.flow, 2, low + 1));
    assert_true(slot_is_live(&a.flow, 3, slot_named(&a, "%r0")));
    release(&a);
}

static void a_long_kernel_needs_few_slots(void **state) {
    (void)state;
    enum { LENGTH = 50000 };
    WgText text = {0};
    wg_text_printf(&text, ".reg .b32 v<%d>; mov.b32 v0, 0;", LENGTH + 1);
    for (int i = 0; i < LENGTH; i++)
        wg_text_printf(&text, "L%d: add.u32 v%d, v%d, 1; @%%p0 bra L%d;\n", i, i + 1, i, i);
    Analysed analysed = analyse(text.items);
    assert_int_equal(analysed.flow.slot_count, 3);
    release(&analysed);
    wg_text_free(&text);
}

static void memory_stays_bounded_when_all_registers_are_live_at_once(void **state) {
    (void)state;
    enum { LENGTH = 50000 };
    WgText text = {0};
    wg_text_printf(&text, ".reg .b32 v<%d>;", LENGTH);
    for (int i = 0; i < 2 * LENGTH; i++)
        wg_text_printf(&text, i < LENGTH ? "ld.u32 v%d, [0];\n" : "st.u32 [0], v%d;\n", i % LENGTH);
    Analysed analysed = analyse(text.items);
    assert_int_equal(analysed.flow.slot_count, LENGTH);
    assert_true(slot_is_live(&analysed.flow, LENGTH, LENGTH - 1));
    assert_in_range(analysed.arena.size, 1, 16 << 20);
    release(&analysed);
    wg_text_free(&text);
}

static void loops_may_nest_very_deep(void **state) {
    (void)state;
    enum { DEPTH = 50000 };
    WgText text = {0};
    for (int i = 0; i < 2 * DEPTH; i++)
        wg_text_printf(&text, i < DEPTH ? "L%d: membar.gl;\n" : "@%%p0 bra L%d;\n",
                       i < DEPTH ? i : 2 * DEPTH - 1 - i);
    Analysed analysed = analyse(text.items);
    assert_int_equal(analysed.flow.step_count, 2 * DEPTH + 1);
    assert_int_equal(analysed.flow.steps[2 * DEPTH - 1].targets[0], 0);
    release(&analysed);
    wg_text_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(structured_code_keeps_its_order),
        cmocka_unit_test(a_branch_that_stands_out_of_line_comes_before_the_join),
        cmocka_unit_test(continues_meet_at_one_latch),
        cmocka_unit_test(only_what_is_written_once_from_steady_inputs_is_hoisted),
        cmocka_unit_test(a_break_comes_after_its_loop),
        cmocka_unit_test(loops_are_classified),
        cmocka_unit_test(a_guarded_write_keeps_only_a_value_that_can_exist),
        cmocka_unit_test(wide_values_and_accumulators_stay_live),
        cmocka_unit_test(a_long_kernel_needs_few_slots),
        cmocka_unit_test(memory_stays_bounded_when_all_registers_are_live_at_once),
        cmocka_unit_test(loops_may_nest_very_deep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
