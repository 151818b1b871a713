#include "host/preload/guard.h"

#include "base/clock.h"
#include "base/tools.h"
#include "host/preload/notice.h"
#include "host/preload/tasks.h"
#include "results/record/json.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CHECKPOINT_NANOSECONDS = 200000000, PATIENCE_MILLISECONDS = 10000, REFUSED_STATUS = 2 };

// A thread cannot go on after a fault, so its handler waits for the checkpoint. For the others it returns,
// since it may have interrupted the very launch that the checkpoint waits for.
static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
static const int requests[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGALRM, SIGXCPU, SIGXFSZ};

static struct {
    WgDevice *device;
    void (*last_words)(void);
    atomic_int process; // 0 before the start. A forked child has the guard's memory and not its thread.
    WgPath marker;      // the file that says that the record is incomplete
    pthread_mutex_t ending;
    sem_t wake;
    sigset_t mask; // of the program's thread that started the guard
    atomic_int signal;
    atomic_bool finished, answered;
    WgError objection, objection_help; // to starting; or empty
} guard = {.ending = PTHREAD_MUTEX_INITIALIZER};

static bool is_guarded(void) {
    return guard.process == getpid();
}

static bool save_remark(const WgRemark *remark, const char *path, WgError *error) {
    WgRecord record = {0};
    bool ok = (wg_record_remark(&record, remark) || wg_out_of_memory(error)) &&
              wg_record_save(&record, path, error);
    wg_record_free(&record);
    return ok;
}

static bool mark_incomplete(const char *ending, const char *cause, WgError *error) {
    WgError text;
    wg_error_set(&text, "`%s` %s%s", program_invocation_short_name, ending, cause);
    return save_remark(&(WgRemark){.kind = WG_REMARK_STOPPED, .message = text.message}, guard.marker.text,
                       error);
}

static bool mark_running(WgError *error) {
    return mark_incomplete("was killed, or is still running", ": its last launches may be missing", error);
}

static void tell_unsaved(const char *cause) {
    if (!wg_notice_send(WG_NOTICE_UNSAVED, cause))
        dprintf(STDERR_FILENO, "warpgrind: error: %s\n", cause);
}

// Gives 0 or an errno value. The thread takes none of the program's signals.
static int start_thread(void *(*run)(void *)) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause ? cause : pthread_detach(thread);
}

static WgPath own_file(const char *folder, const char *name) {
    WgPath path;
    snprintf(path.text, sizeof path.text, "%s/%s%d-%llx-%s.json", folder, wg_settings_group(), getpid(),
             (unsigned long long)(wg_seconds() * 1e9), name);
    return path;
}

void wg_guard_save(const WgRecord *record, const char *name) {
    WgSettings settings;
    WgError error;
    if (!(record || wg_out_of_memory(&error)) || !wg_settings_import(&settings, &error) ||
        !wg_record_save(record, own_file(settings.folder, name).text, &error))
        tell_unsaved(error.message);
}

void wg_guard_checkpoint(void) {
    if (!is_guarded())
        return;
    pthread_mutex_lock(&guard.ending);
    WgError error;
    if (guard.last_words)
        guard.last_words();
    if (!wg_device_checkpoint(guard.device, true, &error))
        tell_unsaved(error.message);
    pthread_mutex_unlock(&guard.ending);
}

// ---- The last checkpoint ----

static void save_last(void) {
    pthread_mutex_lock(&guard.ending);
    wg_device_end_launches(guard.device);
    if (guard.last_words)
        guard.last_words();
    WgError error;
    int signal = guard.signal;
    if (!wg_device_checkpoint(guard.device, true, &error) ||
        (signal && !mark_incomplete("was stopped by SIG", sigabbrev_np(signal), &error)))
        tell_unsaved(error.message);
    else if (!signal)
        unlink(guard.marker.text);
    guard.finished = true;
    pthread_mutex_unlock(&guard.ending);
}

static bool is_fault(int signal) {
    for (size_t i = 0; i < WG_COUNT(faults); i++)
        if (faults[i] == signal)
            return true;
    return false;
}

static void take_default_action(int number) {
    signal(number, SIG_DFL);
    kill(getpid(), number);
}

static bool sleep_until_woken(void) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += CHECKPOINT_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    return !sem_timedwait(&guard.wake, &until);
}

static bool is_not_the_programs(void *unused, const WgTask *thread) {
    (void)unused;
    return thread && (thread->has_ended || !strncmp(thread->name, WG_OWN_THREAD, strlen(WG_OWN_THREAD)));
}

// After pthread_exit in main, the C library has the last thread call exit, and this one would always be left.
static void *exit_for_program(void *unused) {
    (void)unused;
    pthread_sigmask(SIG_SETMASK, &guard.mask, NULL);
    exit(0);
}

static void *watch(void *unused) {
    pthread_setname_np(pthread_self(), WG_OWN_THREAD "guard");
    bool is_exiting = false;
    WgError ignored; // the last checkpoint will fail too, and say so
    for (;;) {
        if (!sleep_until_woken()) {
            wg_device_checkpoint(guard.device, false, &ignored);
            if (!is_exiting && wg_tasks_visit("/proc/self/task", is_not_the_programs, NULL))
                is_exiting = !start_thread(exit_for_program);
            continue;
        }
        save_last();
        guard.answered = true;
        if (guard.signal && !is_fault(guard.signal))
            take_default_action(guard.signal);
    }
    return unused;
}

// The wait is bounded, because this thread may hold a lock that the checkpoint needs.
static void wait_for_answer(void) {
    for (int waited = 0; waited < PATIENCE_MILLISECONDS && !guard.answered; waited++)
        poll(NULL, 0, 1);
}

void wg_guard_end_by_signal(int number) {
    int none = 0;
    if (is_guarded() && atomic_compare_exchange_strong(&guard.signal, &none, number)) {
        wg_device_interrupt(guard.device);
        sem_post(&guard.wake);
    }
    if (is_guarded() && is_fault(number))
        wait_for_answer();
}

static void on_signal(int number) {
    int saved_errno = errno;
    wg_guard_end_by_signal(number);
    if (!is_guarded() || is_fault(number)) {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved_errno;
}

static void stop_if_dying(void) {
    if (!guard.signal)
        return;
    wait_for_answer();
    take_default_action(guard.signal);
}

void wg_guard_finish(void) {
    if (!is_guarded())
        return;
    stop_if_dying();
    wg_device_flush_output(guard.device);
    save_last();
}

void wg_guard_finish_abruptly(void) {
    if (!is_guarded())
        return;
    sem_post(&guard.wake);
    wait_for_answer();
}

void wg_guard_resume(void) {
    if (!is_guarded() || guard.signal)
        return;
    WgError error;
    guard.finished = guard.answered = false;
    if (!mark_running(&error))
        tell_unsaved(error.message);
}

// ---- Before it ----

static void catch_signals(const int *numbers, size_t count) {
    struct sigaction ours = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, theirs;
    for (size_t i = 0; i < count; i++)
        if (!sigaction(numbers[i], NULL, &theirs) && theirs.sa_handler == SIG_DFL)
            sigaction(numbers[i], &ours, NULL);
}

bool wg_guard_start(WgDevice *device, const char *folder, void (*last_words)(void), WgError *error) {
    if (*guard.objection.message)
        wg_guard_refuse(guard.objection.message, guard.objection_help.message, (WgSourcePlace){0});
    guard.device = device;
    guard.last_words = last_words;
    guard.marker = own_file(folder, "running");
    sem_init(&guard.wake, 0, 0);
    pthread_sigmask(SIG_BLOCK, NULL, &guard.mask);
    int cause = start_thread(watch);
    if (cause)
        return WG_FAIL(error, "cannot start a thread: %s", strerror(cause));
    guard.process = getpid();
    catch_signals(faults, WG_COUNT(faults));
    catch_signals(requests, WG_COUNT(requests));
    at_quick_exit(wg_guard_finish_abruptly);
    return mark_running(error);
}

WgTurn wg_guard_turn(WgRun *run, bool host_waits) {
    stop_if_dying();
    WgTurn turn = wg_run_turn(run, host_waits);
    stop_if_dying();
    WgError error;
    if (turn == WG_TURN_ENDED && guard.finished && !wg_device_checkpoint(guard.device, true, &error))
        wg_guard_refuse(error.message, NULL, (WgSourcePlace){0});
    return turn;
}

void wg_guard_exit(int status) {
    wg_guard_finish();
    fflush(stdout);
    for (;;)
        syscall(SYS_exit_group, status);
}

void wg_guard_refuse(const char *message, const char *help, WgSourcePlace place) {
    WgRemark remark = {.kind = WG_REMARK_REFUSED, .message = message, .help = help, .place = place};
    WgSettings settings;
    WgError error;
    signal(SIGXFSZ, SIG_IGN);
    if (!wg_settings_import(&settings, &error))
        dprintf(STDERR_FILENO, "warpgrind: error: %s\n", message);
    else if (!save_remark(&remark, own_file(settings.folder, "refused").text, &error))
        tell_unsaved(error.message);
    wg_guard_exit(REFUSED_STATUS);
}

void wg_guard_object(const char *message, const char *help) {
    if (is_guarded())
        wg_guard_refuse(message, help, (WgSourcePlace){0});
    wg_error_set(&guard.objection, "%s", message);
    wg_error_set(&guard.objection_help, "%s", help);
}
