// Stand-ins for the C library's ways to end a program past all destructors. Each saves the results first.
// Both preloaded libraries compile this file, since they export nothing from the archives that they link.
#include "host/preload/guard.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

// Python's workers and death tests end this way.
EXPORT void _exit(int status) {
    wg_guard_finish_abruptly();
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORT void _Exit(int status) {
    _exit(status);
}

// ---- exec ----

// The C library's own calls among these do not come here, so each needs a stand-in.

static struct {
    __typeof__(execve) *execve;
    __typeof__(execvpe) *execvpe;
    __typeof__(fexecve) *fexecve;
    __typeof__(execveat) *execveat;
} real;

// Early, because dlsym is not safe after vfork or in a signal handler.
__attribute__((constructor)) static void find_real_functions(void) {
    real.execve = dlsym(RTLD_NEXT, "execve");
    real.execvpe = dlsym(RTLD_NEXT, "execvpe");
    real.fexecve = dlsym(RTLD_NEXT, "fexecve");
    real.execveat = dlsym(RTLD_NEXT, "execveat");
}

static void before_exec(void) {
    if (!real.execve) // another library's constructor came first
        find_real_functions();
    wg_guard_finish_abruptly();
}

// It returns only when it has failed, and the program goes on.
static int after_exec(int result) {
    int cause = errno;
    wg_guard_resume();
    errno = cause;
    return result;
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[]) {
    before_exec();
    return after_exec(real.execve(path, argv, envp));
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[]) {
    before_exec();
    return after_exec(real.execvpe(file, argv, envp));
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[]) {
    before_exec();
    return after_exec(real.fexecve(fd, argv, envp));
}

EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags) {
    before_exec();
    return after_exec(real.execveat(fd, path, argv, envp, flags));
}

EXPORT int execv(const char *path, char *const argv[]) {
    return execve(path, argv, environ);
}

EXPORT int execvp(const char *file, char *const argv[]) {
    return execvpe(file, argv, environ);
}

// The arguments end with NULL, after which there may be an environment.
static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                     bool has_environment) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    while (va_arg(counted, char *))
        count++;
    va_end(counted);
    char *argv[count + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    return exec(path, argv, has_environment ? va_arg(rest, char **) : environ);
}

EXPORT int execl(const char *path, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execve, path, arg, rest, false);
    va_end(rest);
    return result;
}

EXPORT int execle(const char *path, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execve, path, arg, rest, true);
    va_end(rest);
    return result;
}

EXPORT int execlp(const char *file, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(execvpe, file, arg, rest, false);
    va_end(rest);
    return result;
}
