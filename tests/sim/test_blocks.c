// One block: rejoining, spinning, barriers, faults, provenances and undefined values. Expected values are
// derived by hand.
#include "rig.h"
#include "support/unit.h"

#define SHARED                                                                                             \
    ".shared .align 16 .b8 a[256]; .shared .align 16 .b8 b[256]; mov.u32 %r5, a; mad.lo.u32 %r6, %r0, 4, " \
    "%r5;\n"

static const Run *run_threads(uint32_t threads, const char *body) {
    return run((Setup){.body = body, .block = {.x = threads}});
}

static void lanes_rejoin_after_a_loop_of_their_own_length(void **state) {
    (void)state;
    const Run *result = run_threads(
        64, SHARED "mov.u32 %r2, 0; again: add.u32 %r2, %r2, 1; setp.le.u32 %p0, %r2, %r0; @%p0 bra again;"
                   "st.shared.u32 [%r6], %r2; st.global.u32 [%d1], %r2;");
    assert_int_equal(result->requests, 2);
    assert_int_equal(result->out[40], 41);
}

static void lanes_rejoin_where_the_join_is_written_before_the_branch(void **state) {
    (void)state;
    const Run *result = run_threads(
        32,
        SHARED "setp.lt.u32 %p0, %r0, 5; mov.u32 %r2, 1; @%p0 bra far; join: st.shared.u32 [%r6], %r2; ret;"
               "far: mov.u32 %r2, 2; bra join;");
    assert_int_equal(result->requests, 1);
}

static void a_lock_passes_through_all_lanes_of_a_warp(void **state) {
    (void)state;
    const Run *result = run_threads(
        64, SHARED "st.shared.u32 [%r6], 0; bar.sync 0;"
                   "take: atom.shared.cas.b32 %r2, [a], 0, 1; setp.ne.u32 %p0, %r2, 0; @%p0 bra take;"
                   "ld.global.u32 %r3, [%d0]; add.u32 %r3, %r3, 1; st.global.u32 [%d0], %r3; "
                   "atom.shared.exch.b32 %r2, [a], 0;");
    assert_int_equal(result->outcome, WG_FINISHED);
    assert_int_equal(result->out[0], 64);
}

static void a_lane_that_counts_while_it_spins_starves_no_other(void **state) {
    (void)state;
    const Run *result = run_threads(
        2, SHARED "st.shared.u32 [%r6], 0; bar.sync 0; mov.u32 %r3, 0; setp.eq.u32 %p0, %r0, 1; @%p0 bra set;"
                  "spin: ld.volatile.shared.u32 %r2, [a]; add.u32 %r3, %r3, 1; setp.eq.u32 %p1, %r2, 0; "
                  "setp.ne.and.u32 %p1, %r3, 0, %p1; @%p1 bra spin;"
                  "st.global.u32 [%d0], %r2; set: st.volatile.shared.u32 [a], 7;");
    assert_int_equal(result->out[0], 7);
}

static void a_flag_that_nobody_sets_is_a_deadlock(void **state) {
    (void)state;
    const Run *result =
        run_threads(64, SHARED "st.shared.u32 [%r6], 0; bar.sync 0; spin: ld.volatile.shared.u32 %r2, [a]; "
                               "setp.eq.u32 %p0, %r2, 0; @%p0 bra spin;");
    assert_int_equal(result->outcome, WG_DEADLOCK);
    assert_int_equal(result->stalls, 1);
}

static void a_long_loop_of_volatile_reads_is_no_deadlock(void **state) {
    (void)state;
    const Run *result =
        run_threads(1, "mov.u32 %r3, 0; again: ld.volatile.global.u32 %r2, [%d0]; add.u32 %r3, %r3, 1; "
                       "setp.lt.u32 %p0, %r3, 50000; @%p0 bra again; st.global.u32 [%d0], %r3;");
    assert_int_equal(result->out[0], 50000);
}

static void warps_at_two_different_barriers_are_a_deadlock(void **state) {
    (void)state;
    assert_int_equal(run_threads(64, "shr.u32 %r2, %r0, 5; bar.sync %r2, 64;")->outcome, WG_DEADLOCK);
}

static void threads_that_have_ended_hold_up_no_barrier(void **state) {
    (void)state;
    const Run *result = run_threads(
        96, "setp.ge.u32 %p0, %r0, 40; @%p0 bra done; setp.lt.u32 %p1, %r0, 7; bar.red.popc.u32 %r2, 0, %p1;"
            "bar.sync 1, 96; st.global.u32 [%d1], %r2; done:");
    assert_int_equal(result->outcome, WG_FINISHED);
    assert_int_equal(result->out[39], 7);
}

static void a_bad_barrier_operand_is_a_fault_and_never_hangs(void **state) {
    (void)state;
    assert_int_equal(run_threads(48, "mov.u32 %r2, 48; bar.sync 1, %r2;")->faults, 48);
    assert_int_equal(run_threads(32, "mov.u32 %r2, 4096; bar.sync 1, %r2;")->faults, 32);
    assert_int_equal(run_threads(32, "mov.u32 %r2, 99; bar.sync %r2;")->faults, 32);
    assert_int_equal(run_threads(32, "bar.warp.sync 0xffff;")->faults, 16);
}

static void lanes_shuffle_with_those_at_another_instruction(void **state) {
    (void)state;
    const Run *result =
        run_threads(32, "setp.lt.u32 %p0, %r0, 16; @%p0 bra low; add.u32 %r2, %r0, 100; shfl.sync.bfly.b32 "
                        "%r3, %r2, 16, 31, -1; st.global.u32 [%d1], %r3; ret;"
                        "low: shfl.sync.bfly.b32 %r4, %r0, 16, 31, -1; st.global.u32 [%d1], %r4;");
    assert_int_equal(result->out[3], 119);
    assert_int_equal(result->out[19], 3);
}

static void a_faulting_store_is_dropped_and_a_faulting_load_reads_zero(void **state) {
    (void)state;
    const Run *result =
        run_threads(32, "setp.lt.u32 %p0, %r0, 8; selp.b64 %d2, 16, %d1, %p0; st.global.u32 [%d2], 5; "
                        "ld.global.u32 %r2, [%d2]; add.u32 %r2, %r2, 1; st.global.u32 [%d1], %r2;");
    assert_int_equal(result->outcome, WG_ILLEGAL_ADDRESS);
    assert_int_equal(result->faults, 16);
    assert_int_equal(result->out[7], 1);
    assert_int_equal(result->out[8], 6);
    assert_int_equal(run_threads(1, "st.global.u32 [%d1+2], 5;")->outcome, WG_MISALIGNED_ADDRESS);
}

static void a_loop_that_a_fault_makes_endless_ends(void **state) {
    (void)state;
    const Run *result = run_threads(1, "mov.u64 %d2, 64; again: ld.global.u32 %r2, [%d2]; add.u64 %d2, %d2, "
                                       "4; setp.eq.u32 %p0, %r2, 0; @%p0 bra again;");
    assert_int_equal(result->outcome, WG_ILLEGAL_ADDRESS);
}

static void endless_recursion_overflows_the_stack(void **state) {
    (void)state;
    assert_int_equal(
        run((Setup){.functions = ".func f() { call f; ret; }", .body = "call f;", .block = {.x = 1}})
            ->outcome,
        WG_STACK_OVERFLOW);
}

static void an_endless_loop_runs_out_of_time(void **state) {
    (void)state;
    const Run *result = run((Setup){.body = "again: bra again;", .block = {.x = 32}, .seconds = 0.01});
    assert_int_equal(result->outcome, WG_TIMED_OUT);
    assert_int_equal(result->stalls, 1);
}

static void an_address_keeps_its_variable_through_a_shuffle(void **state) {
    (void)state;
    const Run *result = run((Setup){
        .body = SHARED "mov.u32 %r7, b; shfl.sync.idx.b32 %r2, %r5, 0, 31, -1; st.shared.u32 [%r2+256], 1;",
        .block = {.x = 32}});
    assert_int_equal(result->outside_variable, 32);
}

static void an_address_keeps_its_variable_through_a_choice_and_a_call(void **state) {
    (void)state;
    // Threads 0 to 7 pass `a` and so write into `b`; the others pass `b` less 256, and stay inside it.
    const Run *result = run((Setup){
        .functions =
            ".func put(.param .b32 at) { .reg .b32 t; ld.param.b32 t, [at]; st.shared.u32 [t+256], 1; ret; }",
        .body = SHARED
        "mov.u32 %r7, b; sub.u32 %r7, %r7, 256; setp.lt.u32 %p0, %r0, 8; selp.b32 %r2, %r5, %r7, %p0;"
        "{ .param .b32 x; st.param.b32 [x], %r2; call put, (x); }",
        .block = {.x = 32}});
    assert_int_equal(result->outside_variable, 8);
}

static void the_distance_between_two_variables_leads_to_neither(void **state) {
    (void)state;
    const Run *result =
        run_threads(32, SHARED "mov.u32 %r7, b; sub.u32 %r7, %r7, %r5; and.b32 %r2, %r0, 1; mul.lo.u32 %r7, "
                               "%r7, %r2; add.u32 %r6, %r6, %r7; st.shared.u32 [%r6], 1;");
    assert_int_equal(result->outside_variable, 0);
}

static uint64_t undefined_after(const char *steps) {
    WgText body = {0};
    // The low byte of %r2 is defined, and the rest is not.
    wg_text_printf(&body,
                   "%s st.shared.u8 [%%r6], 1; ld.shared.u32 %%r2, [%%r6]; %s st.global.u32 [%%d1], %%r2;",
                   SHARED, steps);
    uint64_t undefined = run_threads(32, body.items)->undefined;
    wg_text_free(&body);
    return undefined;
}

static void undefined_bits_matter_only_where_they_arrive(void **state) {
    (void)state;
    assert_int_equal(undefined_after(""), 32);
    assert_int_equal(undefined_after("and.b32 %r2, %r2, 255;"), 0);
    assert_int_equal(undefined_after("and.b32 %r2, %r2, 256;"), 32);
    assert_int_equal(undefined_after("add.u32 %r2, %r2, 5; shl.b32 %r2, %r2, 24;"), 0);
    assert_int_equal(undefined_after("mul.lo.u32 %r2, %r2, 0;"), 0);
    assert_int_equal(undefined_after("mul.f32 %r2, %r2, 0f00000000;"), 32);
    assert_int_equal(undefined_after("setp.lt.u32 %p0, %r0, 3; selp.b32 %r2, %r2, 0, %p0;"), 3);
    assert_int_equal(
        undefined_after(
            "setp.ne.u32 %p0, %r0, 9; selp.b32 %r2, 0, %r2, %p0; shfl.sync.idx.b32 %r2, %r2, 8, 31, -1;"),
        0);
    assert_int_equal(undefined_after("st.shared.u32 [%r6+128], %r2; ld.shared.u8 %r2, [%r6+128];"), 0);
    assert_int_equal(undefined_after("st.shared.u32 [%r6+128], %r2; ld.shared.u8 %r2, [%r6+129];"), 32);
    assert_int_equal(
        undefined_after("setp.eq.u32 %p0, %r2, 1; mov.u32 %r2, 0; @%p0 bra skip; mov.u32 %r2, 1; skip:"), 32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_rejoin_after_a_loop_of_their_own_length),
        cmocka_unit_test(lanes_rejoin_where_the_join_is_written_before_the_branch),
        cmocka_unit_test(a_lock_passes_through_all_lanes_of_a_warp),
        cmocka_unit_test(a_lane_that_counts_while_it_spins_starves_no_other),
        cmocka_unit_test(a_flag_that_nobody_sets_is_a_deadlock),
        cmocka_unit_test(a_long_loop_of_volatile_reads_is_no_deadlock),
        cmocka_unit_test(warps_at_two_different_barriers_are_a_deadlock),
        cmocka_unit_test(threads_that_have_ended_hold_up_no_barrier),
        cmocka_unit_test(a_bad_barrier_operand_is_a_fault_and_never_hangs),
        cmocka_unit_test(lanes_shuffle_with_those_at_another_instruction),
        cmocka_unit_test(a_faulting_store_is_dropped_and_a_faulting_load_reads_zero),
        cmocka_unit_test(a_loop_that_a_fault_makes_endless_ends),
        cmocka_unit_test(endless_recursion_overflows_the_stack),
        cmocka_unit_test(an_endless_loop_runs_out_of_time),
        cmocka_unit_test(an_address_keeps_its_variable_through_a_shuffle),
        cmocka_unit_test(an_address_keeps_its_variable_through_a_choice_and_a_call),
        cmocka_unit_test(the_distance_between_two_variables_leads_to_neither),
        cmocka_unit_test(undefined_bits_matter_only_where_they_arrive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
