// Seeded programs, races and faults among them, give the same memory and the same events in the same order
// with the JIT and without, on each instruction set that the processor has. WARPGRIND_SEEDS sets how many
// there are, and WARPGRIND_FIRST_SEED where they start.
#include "base/simd.h"
#include "rig.h"
#include "sim/jit/jit.h"
#include "support/unit.h"
#include "writer.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static WgSimdLevel best_level;

static void the_jit_changes_nothing(void **state) {
    (void)state;
    static const WgDim3 blocks[] = {{256, 1, 1}, {16, 16, 1}, {33, 3, 1}, {64, 1, 1},
                                    {7, 1, 1},   {32, 1, 1},  {8, 16, 1}};
    static Run without;
    if (best_level == WG_SIMD_PORTABLE)
        skip();
    const char *asked = getenv("WARPGRIND_FIRST_SEED");
    unsigned seeds = seed_count(300), first = asked ? (unsigned)strtoul(asked, NULL, 10) : 0;
    for (unsigned seed = first; seed < first + seeds; seed++) {
        WgText text = write_program(seed, true);
        Setup setup = {.functions = program_functions,
                       .body = text.items,
                       .block = blocks[seed % WG_COUNT(blocks)],
                       .blocks = 4,
                       .hears_global = true};
        for (WgSimdLevel level = WG_SIMD_AVX2; level <= best_level; level++) {
            setenv("WARPGRIND_SIMD", wg_simd_name(level), 1);
            unsigned others = seed % 4 ? 0 : seed % 8 ? WG_FAST_HOIST : WG_FAST_GROUPS;
            setup.plain = others | WG_FAST_JIT;
            without = *run(setup);
            setup.plain = others;
            const Run *with = run(setup);
            bool same_memory = !memcmp(with->out, without.out, sizeof without.out);
            if (!same_memory || with->sequence != without.sequence || with->outcome != without.outcome) {
                puts(setup.body);
                fail_msg("seed %u on %s: %s differ", seed, wg_simd_name(level),
                         same_memory ? "events" : "results");
            }
        }
        wg_text_free(&text);
    }
    const WgJitTotals *totals = wg_jit_totals();
    print_message("%u programs: %lu regions of %lu ops\n", seeds, totals->regions, totals->ops);
    assert_int_equal(totals->failures, 0);
    assert_true(totals->ops > 50 * (uint64_t)seeds);
}

// Each thread sums the squares of 0 to 999, each raised by its own number.
static const Setup squares = {
    .body = "ld.global.u32 %r5, [%d1]; add.s32 %r5, %r5, %r0; mov.u32 %r6, 0; mov.u32 %r7, 0;\n"
            "again: add.s32 %r8, %r5, %r6; mad.lo.s32 %r7, %r8, %r8, %r7; add.s32 %r6, %r6, 1;\n"
            "setp.lt.s32 %p0, %r6, 1000; @%p0 bra again; st.global.u32 [%d1], %r7;",
    .block = {1024, 1, 1},
    .blocks = 16,
    .threads = 4};

static bool sums_squares(void) {
    const Run *result = run(squares);
    bool is_right = true;
    for (uint32_t i = 0, t = 0; i < OUT_WORDS; t = ++i % 1024)
        is_right &= result->out[i] == 332833500 + 999000 * t + 1000 * t * t;
    return is_right;
}

static void hot_code_is_compiled_while_other_threads_run_it(void **state) {
    (void)state;
    if (best_level == WG_SIMD_PORTABLE)
        skip();
    unsetenv("WARPGRIND_JIT");
    uint64_t before = wg_jit_totals()->regions;
    run((Setup){
        .body = "add.s32 %r5, %r0, %r1; st.global.u32 [%d1], %r5;", .block = {32, 1, 1}, .blocks = 8});
    assert_int_equal(wg_jit_totals()->regions, before);
    assert_true(sums_squares());
    assert_true(wg_jit_totals()->regions > before);
}

// In a child, whose calls of mmap and mprotect fail if they ask for all of `refused`.
static WgJitTotals sum_squares_refusing(unsigned refused) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, refused),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refused, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    WgJitTotals before = *wg_jit_totals();
    WgJitTotals *after = mmap(NULL, sizeof *after, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (!child) {
        bool passed =
            !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
            !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){WG_COUNT(rules), rules}) &&
            sums_squares();
        *after = *wg_jit_totals();
        _exit(!passed);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    WgJitTotals added = {.regions = after->regions - before.regions,
                         .failures = after->failures - before.failures};
    munmap(after, sizeof *after);
    return added;
}

static void code_is_never_writable_and_the_interpreter_serves_where_it_is_refused(void **state) {
    (void)state;
    if (best_level == WG_SIMD_PORTABLE)
        skip();
    WgJitTotals added = sum_squares_refusing(PROT_WRITE | PROT_EXEC);
    assert_true(added.regions && !added.failures);
    added = sum_squares_refusing(PROT_EXEC);
    assert_true(!added.regions && added.failures);
}

int main(void) {
    best_level = wg_simd_level();
    setenv("WARPGRIND_JIT", "eager", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_jit_changes_nothing),
        cmocka_unit_test(hot_code_is_compiled_while_other_threads_run_it),
        cmocka_unit_test(code_is_never_writable_and_the_interpreter_serves_where_it_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
