// Blocks that depend on one another, on one processor thread and on several.
#include "rig.h"
#include "support/unit.h"

static void each_block_waits_for_the_one_before(void **state) {
    (void)state;
    for (unsigned threads = 1; threads <= 4; threads++) {
        const Run *result = run((Setup){
            .body =
                "mad.wide.u32 %d2, %r1, 4, %d0; mov.u32 %r2, 0; setp.eq.u32 %p0, %r1, 0; @%p0 bra publish;"
                "spin: ld.acquire.gpu.global.u32 %r2, [%d2+-4]; setp.eq.u32 %p1, %r2, 0; @%p1 bra spin;"
                "publish: add.u32 %r2, %r2, 2; st.release.gpu.global.u32 [%d2], %r2;",
            .block = {.x = 32},
            .blocks = 500,
            .threads = threads});
        assert_int_equal(result->out[499], 1000);
    }
}

// Thread 0 of each block counts itself in, and waits for all.
static const char meet[] =
    "setp.ne.u32 %p0, %r0, 0; @%p0 bra met; red.global.add.u32 [%d0], 1; mov.u32 %r3, %nctaid.x;"
    "spin: ld.acquire.gpu.global.u32 %r2, [%d0]; setp.lt.u32 %p1, %r2, %r3; @%p1 bra spin; met: bar.sync 0;";

static void blocks_that_fit_on_the_gpu_together_can_meet(void **state) {
    (void)state;
    for (unsigned threads = 1; threads <= 3; threads++) {
        assert_int_equal(
            run((Setup){.body = meet, .block = {.x = 64}, .blocks = 40, .threads = threads})->outcome,
            WG_FINISHED);
        assert_int_equal(
            run((Setup){
                    .body = meet, .block = {.x = 64}, .blocks = 100, .threads = threads, .cooperative = true})
                ->outcome,
            WG_FINISHED);
    }
}

// The rig's GPU has two multiprocessors, with room for two of these blocks each.
static void blocks_that_do_not_fit_together_deadlock(void **state) {
    (void)state;
    const Run *result = run((Setup){.body = meet, .block = {.x = 1024}, .blocks = 9, .threads = 2});
    assert_int_equal(result->outcome, WG_DEADLOCK);
    assert_true(result->stalls > 0);
}

static void atomics_lose_no_update_between_processor_threads(void **state) {
    (void)state;
    const Run *result =
        run((Setup){.body = "red.global.add.u32 [%d0], 1; atom.global.inc.u32 %r2, [%d0+4], -1;",
                    .block = {.x = 64},
                    .blocks = 2000,
                    .threads = 4});
    assert_int_equal(result->out[0], 128000);
    assert_int_equal(result->out[1], 128000);
}

static void a_block_reads_its_neighbour_in_the_cluster(void **state) {
    (void)state;
    const Run *result = run((Setup){
        .body = ".shared .u32 cell; st.shared.u32 [cell], %r1; barrier.cluster.arrive; barrier.cluster.wait;"
                "mov.u32 %r2, %cluster_ctarank; xor.b32 %r2, %r2, 1; mov.u32 %r3, cell; "
                "mapa.shared::cluster.u32 %r3, %r3, %r2;"
                "ld.shared::cluster.u32 %r2, [%r3]; st.global.u32 [%d1], %r2; barrier.cluster.arrive; "
                "barrier.cluster.wait;",
        .block = {.x = 1},
        .blocks = 8,
        .cluster = 4,
        .threads = 2});
    for (uint32_t block = 0; block < 8; block++)
        assert_int_equal(result->out[block], block ^ 1);
}

static void output_comes_in_the_order_of_the_blocks(void **state) {
    (void)state;
    const Run *result = run((Setup){
        .functions = ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 arguments);",
        .body = ".local .align 8 .b8 text[8]; st.local.v2.u32 [text], {0x6425, %r1};" // "%d"
                "mov.u64 %d2, text; cvta.local.u64 %d2, %d2; add.u64 %d3, %d2, 4;"
                "mad.lo.u32 %r2, %r1, -20000, 200000; delay: sub.u32 %r2, %r2, 1; setp.gt.s32 %p0, %r2, 0; "
                "@%p0 bra delay;"
                "{ .param .b64 f; .param .b64 a; .param .b32 n; st.param.b64 [f], %d2; st.param.b64 [a], "
                "%d3; call (n), vprintf, (f, a); }",
        .block = {.x = 1},
        .blocks = 10,
        .threads = 4});
    assert_string_equal(result->printed, "0123456789");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_block_waits_for_the_one_before),
        cmocka_unit_test(blocks_that_fit_on_the_gpu_together_can_meet),
        cmocka_unit_test(blocks_that_do_not_fit_together_deadlock),
        cmocka_unit_test(atomics_lose_no_update_between_processor_threads),
        cmocka_unit_test(a_block_reads_its_neighbour_in_the_cluster),
        cmocka_unit_test(output_comes_in_the_order_of_the_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
