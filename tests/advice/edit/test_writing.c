// A patch that cannot be written whole leaves the old files. A limit on file sizes stands for a full disk
// and, when its signal is not ignored, for a kill in the middle of a write.
#include "advice/edit/patch.h"
#include "base/file.h"
#include "support/unit.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE_LIMIT = 32 };

static const char *const names[] = {"a.cuh", "b.cu"};
static const char old_text[] = "int tile[32];\n";
static const char *const additions[] = {" + 1", " + 1 /* which takes this file past the limit */"};

// Gives the status of a process that patches both files.
static int write_under_limit(rlim_t limit, void (*on_excess)(int)) {
    pid_t child = fork();
    if (!child) {
        WgSources sources = {0};
        WgPatch patch = {0};
        WgError error;
        for (size_t i = 0; i < 2; i++) {
            WgSourceSpot spot = {wg_sources_add(&sources, names[i], old_text, strlen(old_text)),
                                 strlen("int tile[32")};
            wg_patch_replace(&patch, spot, spot, "%s", additions[i]);
        }
        signal(SIGXFSZ, on_excess);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit});
        _exit(wg_patch_write(&patch, &sources, &error)        ? 0
              : strstr(error.message, "b.cu: File too large") ? 1
                                                              : 2);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFSIGNALED(status)) {
        char draft[32];
        snprintf(draft, sizeof draft, "b.cu.%d.tmp", child);
        unlink(draft);
    }
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

static void assert_holds(const char *path, const char *expected) {
    WgText text = {0};
    WgError error;
    assert_true(wg_file_read(path, SIZE_MAX, &text, &error));
    assert_string_equal(wg_text_string(&text), expected);
    wg_text_free(&text);
}

static int make_files(void **folder) {
    WgError error;
    *folder = strdup("/tmp/warpgrind-test-XXXXXX");
    return !*folder || !mkdtemp(*folder) || chdir(*folder) ||
           !wg_file_replace(names[0], old_text, strlen(old_text), &error) ||
           !wg_file_replace(names[1], old_text, strlen(old_text), &error);
}

// Fails if anything else was left in the folder.
static int remove_files(void **folder) {
    int failed = unlink(names[0]) || unlink(names[1]) || rmdir(*folder);
    free(*folder);
    return failed;
}

static void with_room_all_files_are_written(void **state) {
    (void)state;
    assert_int_equal(write_under_limit(1000, SIG_IGN), 0);
    assert_holds(names[0], "int tile[32 + 1];\n");
    assert_holds(names[1], "int tile[32 + 1 /* which takes this file past the limit */];\n");
}

static void a_full_disk_leaves_all_files_as_they_were(void **state) {
    (void)state;
    assert_int_equal(write_under_limit(SIZE_LIMIT, SIG_IGN), 1);
    assert_holds(names[0], old_text);
    assert_holds(names[1], old_text);
}

static void a_kill_leaves_each_file_whole(void **state) {
    (void)state;
    assert_int_equal(write_under_limit(SIZE_LIMIT, SIG_DFL), -SIGXFSZ);
    assert_holds(names[0], "int tile[32 + 1];\n");
    assert_holds(names[1], old_text);
}

static void a_file_with_two_names_is_kept_whole_too(void **state) {
    (void)state;
    assert_int_equal(link(names[1], "other"), 0);
    assert_int_equal(write_under_limit(SIZE_LIMIT, SIG_IGN), 1);
    assert_holds("other", old_text);
    assert_int_equal(write_under_limit(1000, SIG_IGN), 0);
    assert_holds("other", "int tile[32 + 1 /* which takes this file past the limit */];\n");
    assert_int_equal(unlink("other"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(with_room_all_files_are_written, make_files, remove_files),
        cmocka_unit_test_setup_teardown(a_full_disk_leaves_all_files_as_they_were, make_files, remove_files),
        cmocka_unit_test_setup_teardown(a_kill_leaves_each_file_whole, make_files, remove_files),
        cmocka_unit_test_setup_teardown(a_file_with_two_names_is_kept_whole_too, make_files, remove_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
