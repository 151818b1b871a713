#include "cli/process.h"

#include "base/bits.h"
#include "base/clock.h"
#include "cli/orphans.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// `timeout` and the like signal a process and then its group, which must count as one request.
static const double SECONDS_OF_ONE_REQUEST = 1;
static const double SECONDS_TO_STOP = 3, SECONDS_BEFORE_SAYING = 3;

static bool was_interrupted;

static bool redirect(const WgChild *child, WgError *error) {
    int output = child->quiet ? open("/dev/null", O_WRONLY | O_CLOEXEC) : child->output;
    bool ok = output == STDOUT_FILENO ||
              (output >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
               (!(child->quiet || child->errors_too) || dup2(output, STDERR_FILENO) >= 0));
    return ok || WG_FAIL(error, "cannot redirect the output of %s: %s", child->argv[0], strerror(errno));
}

// Writes to `failures`, which closes when the program starts, why it could not.
static _Noreturn void become(const WgChild *child, const sigset_t *mask, int failures) {
    WgError error;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (redirect(child, &error) && (!child->prepare || child->prepare(child->context, &error))) {
        execvp(child->argv[0], (char *const *)child->argv);
        wg_error_set(&error, "cannot run %s: %s", child->argv[0], strerror(errno));
    }
    _exit(write(failures, error.message, strlen(error.message) + 1) < 0);
}

typedef struct Waiting {
    const WgChild *child;
    pid_t process; // 0 once it has ended
    WgOrphans orphans;
    WgChildEnd *end;
    double requested, ended; // when
    bool is_killing, has_said;
} Waiting;

static void reap(Waiting *waiting) {
    int status = 0;
    if (!waiting->process || !waitpid(waiting->process, &status, WNOHANG))
        return;
    WgChildEnd *end = waiting->end;
    end->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    end->status = end->signal ? 128 + end->signal : WEXITSTATUS(status);
    waiting->process = 0;
    waiting->ended = wg_seconds();
}

// A program may take Ctrl-C for something else, so that alone kills only what the program has left behind.
static bool is_overdue(const Waiting *waiting) {
    int request = waiting->end->interrupt;
    if (request == SIGINT)
        return !waiting->process &&
               wg_seconds() - WG_MAX(waiting->requested, waiting->ended) > SECONDS_TO_STOP;
    return request && wg_seconds() - waiting->requested > SECONDS_TO_STOP;
}

static bool has_orphans(Waiting *waiting) {
    if (!waiting->child->waits_for_orphans)
        return false;
    bool stops = !waiting->process && waiting->end->interrupt;
    int signal = waiting->is_killing ? SIGKILL : stops ? SIGTERM : 0;
    if (!wg_orphans_tend(&waiting->orphans, waiting->process, signal))
        return false;
    if (!waiting->process && !stops && !waiting->has_said &&
        wg_seconds() - waiting->ended > SECONDS_BEFORE_SAYING) {
        fputs("warpgrind: the program has ended; waiting for the processes that it started (Ctrl-C stops "
              "them)\n",
              stderr);
        waiting->has_said = true;
    }
    return true;
}

static void take_request(Waiting *waiting, const siginfo_t *info) {
    if (!waiting->end->interrupt)
        waiting->requested = wg_seconds();
    if (!waiting->end->interrupt || info->si_signo != SIGINT)
        waiting->end->interrupt = info->si_signo;
    if (wg_seconds() - waiting->requested >= SECONDS_OF_ONE_REQUEST)
        waiting->is_killing = true;
    else if (waiting->process && info->si_code != SI_KERNEL) // the terminal's signals reach it by themselves
        kill(waiting->process, info->si_signo);
}

static void wait_for(Waiting *waiting, const sigset_t *signals) {
    static const struct timespec tick = {.tv_nsec = 100000000};
    for (;;) {
        reap(waiting);
        waiting->is_killing |= is_overdue(waiting);
        if (waiting->is_killing && waiting->process)
            kill(waiting->process, SIGKILL);
        if (!has_orphans(waiting) && !waiting->process)
            return;
        siginfo_t info;
        int signal =
            sigtimedwait(signals, &info, waiting->end->interrupt || !waiting->process ? &tick : NULL);
        if (signal > 0 && signal != SIGCHLD)
            take_request(waiting, &info);
    }
}

// The end of a child, and the requests to stop that this process does not ignore.
static sigset_t awaited_signals(void) {
    static const int requests[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < WG_COUNT(requests); i++) {
        struct sigaction action;
        if (!sigaction(requests[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(&signals, requests[i]);
    }
    return signals;
}

// A request that came as the child ended must not end this process before it has reported.
static void take_pending(const sigset_t *signals, WgChildEnd *end) {
    for (int signal; (signal = sigtimedwait(signals, NULL, &(struct timespec){0})) > 0;)
        if (signal != SIGCHLD)
            end->interrupt = signal;
}

bool wg_child_run(const WgChild *child, WgChildEnd *end, WgError *error) {
    *end = (WgChildEnd){0};
    int failures[2];
    if (pipe2(failures, O_CLOEXEC))
        return WG_FAIL(error, "cannot run %s: %s", child->argv[0], strerror(errno));
    sigset_t signals = awaited_signals(), before;
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    Waiting waiting = {.child = child, .end = end};
    if (child->waits_for_orphans)
        wg_orphans_adopt(&waiting.orphans);
    pid_t process = waiting.process = fork();
    if (!process)
        become(child, &before, failures[1]);
    bool started = process > 0 || WG_FAIL(error, "cannot run %s: %s", child->argv[0], strerror(errno));
    close(failures[1]);
    if (started) {
        started = read(failures[0], error->message, sizeof error->message) <= 0;
        wait_for(&waiting, &signals);
    }
    wg_orphans_release(&waiting.orphans);
    close(failures[0]);
    take_pending(&signals, end);
    sigprocmask(SIG_SETMASK, &before, NULL);
    was_interrupted |= end->interrupt != 0;
    return started;
}

bool wg_child_was_interrupted(void) {
    return was_interrupted;
}

bool wg_scratch_create(WgPath *folder, WgError *error) {
    const char *parent = getenv("TMPDIR");
    if (!parent || *parent != '/' || strpbrk(parent, " \t\n:;,$`\"'\\") || strlen(parent) > PATH_MAX / 2)
        parent = "/tmp";
    snprintf(folder->text, sizeof folder->text, "%s/warpgrind-XXXXXX", parent);
    return mkdtemp(folder->text) || WG_FAIL(error, "cannot make a folder in %s: %s", parent, strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void wg_scratch_remove(const WgPath *folder) {
    enum { OPEN_FOLDERS = 8 };
    nftw(folder->text, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
