// Telling threads that sleep from those that may go on, in a folder laid out as proc(5) describes.
#include "host/preload/sleepers.h"
#include "support/unit.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { THREAD = 0x101, JOINED = 0x102 };

static char folder[] = "/tmp/threads-XXXXXX";
static uint64_t wakings;

static void write_about(int thread, const char *name, long number, const char *rest) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d", folder, thread);
    mkdir(path, 0700);
    snprintf(path, sizeof path, "%s/%d/%s", folder, thread, name);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    if (number)
        fprintf(file, "%ld ", number);
    fputs(rest, file);
    fclose(file);
}

static bool sleeps_in(long call, const char *arguments) {
    static const pid_t known = JOINED;
    write_about(THREAD, "syscall", call, arguments);
    return wg_threads_sleep(folder, &known, 1, &wakings);
}

static int start(void **state) {
    (void)state;
    assert_non_null(mkdtemp(folder));
    write_about(THREAD, "status", 0,
                "Name:\ta\nvoluntary_ctxt_switches:\t3\nnonvoluntary_ctxt_switches:\t0\n");
    write_about(THREAD, "stat", THREAD, "(program) S 1 1");
    write_about(JOINED, "stat", JOINED, "(program) R 1 1");
    write_about(JOINED, "syscall", 0, "running\n");
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int end(void **state) {
    (void)state;
    return nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

static void only_a_wait_that_needs_another_thread_is_sleep(void **state) {
    (void)state;
    assert_true(sleeps_in(SYS_futex, "0x7f00 0x189 0x0 0x0 0x0 0xffffffff 0x7ffc 0x7f01\n"));   // a condition
    assert_true(sleeps_in(SYS_futex, "0x7f00 0x80 0x2 0x0 0x0 0x0 0x7ffc 0x7f01\n"));           // a mutex
    assert_true(sleeps_in(SYS_futex, "0x7f00 0x109 0x102 0x0 0x0 0xffffffff 0x7ffc 0x7f01\n")); // a join
    assert_false(
        sleeps_in(SYS_futex, "0x7f00 0x109 0x0 0x0 0x0 0xffffffff 0x7ffc 0x7f01\n")); // between processes
    assert_false(
        sleeps_in(SYS_futex, "0x7f00 0x89 0x0 0x7ffd 0x0 0xffffffff 0x7ffc 0x7f01\n")); // with a time limit
    assert_false(sleeps_in(SYS_clock_nanosleep, "0x0 0x80 0x7ffd 0x0 0x0 0x0 0x7ffc 0x7f01\n"));
    assert_false(sleeps_in(0, "running\n"));
    assert_false(sleeps_in(0, ""));
}

static void a_thread_that_woke_in_between_is_noticed(void **state) {
    (void)state;
    static const char mutex[] = "0x7f00 0x80 0x2 0x0 0x0 0x0 0x7ffc 0x7f01\n";
    assert_true(sleeps_in(SYS_futex, mutex));
    uint64_t first = wakings;
    assert_true(sleeps_in(SYS_futex, mutex) && wakings == first);
    write_about(THREAD, "status", 0,
                "Name:\ta\nvoluntary_ctxt_switches:\t4\nnonvoluntary_ctxt_switches:\t0\n");
    assert_true(sleeps_in(SYS_futex, mutex) && wakings != first);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_wait_that_needs_another_thread_is_sleep),
        cmocka_unit_test(a_thread_that_woke_in_between_is_noticed),
    };
    return cmocka_run_group_tests(tests, start, end);
}
