// Stand-ins for the C library's calls that the watch's faults would upset. One that hands a buffer to the
// system would fail on a protected page, and no fault would say why. A thread that blocks the signals would
// die of them.
#undef _FORTIFY_SOURCE // which defines some of them inline

#include "host/cuda/api.h"
#include "host/cuda/queue/watch.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

// The function that this one stands before. Where the library was not preloaded, that comes earlier.
#define REAL(name)                                                        \
    ({                                                                    \
        static void *_Atomic real;                                        \
        if (!real)                                                        \
            real = dlsym(RTLD_NEXT, #name) ?: dlsym(RTLD_DEFAULT, #name); \
        (__typeof__(name) *)atomic_load(&real);                           \
    })
// Calls it, with the watch told of its buffers.
#define FORWARD(name, parts, count, writes, ...)      \
    ({                                                \
        begin(parts, count, writes);                  \
        __auto_type result = REAL(name)(__VA_ARGS__); \
        end(parts, count);                            \
        result;                                       \
    })
#define ONE_PART(bytes, size) (&(struct iovec){(void *)(bytes), size})

static WgByteRun run_of(const struct iovec *part) {
    return (WgByteRun){(uintptr_t)part->iov_base, (uintptr_t)part->iov_base + part->iov_len};
}

static void begin(const struct iovec *parts, int count, bool writes) {
    for (int i = 0; i < count; i++)
        wg_watch_begin_io(run_of(&parts[i]), writes);
}

static void end(const struct iovec *parts, int count) {
    for (int i = 0; i < count; i++)
        wg_watch_end_io(run_of(&parts[i]));
}

WG_EXPORT ssize_t read(int file, void *bytes, size_t size) {
    return FORWARD(read, ONE_PART(bytes, size), 1, true, file, bytes, size);
}

WG_EXPORT ssize_t write(int file, const void *bytes, size_t size) {
    return FORWARD(write, ONE_PART(bytes, size), 1, false, file, bytes, size);
}

WG_EXPORT ssize_t pread(int file, void *bytes, size_t size, off_t offset) {
    return FORWARD(pread, ONE_PART(bytes, size), 1, true, file, bytes, size, offset);
}

WG_EXPORT ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset) {
    return FORWARD(pwrite, ONE_PART(bytes, size), 1, false, file, bytes, size, offset);
}

WG_EXPORT ssize_t pread64(int file, void *bytes, size_t size, off64_t offset) {
    return pread(file, bytes, size, offset);
}

WG_EXPORT ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset) {
    return pwrite(file, bytes, size, offset);
}

WG_EXPORT ssize_t readv(int file, const struct iovec *parts, int count) {
    return FORWARD(readv, parts, count, true, file, parts, count);
}

WG_EXPORT ssize_t writev(int file, const struct iovec *parts, int count) {
    return FORWARD(writev, parts, count, false, file, parts, count);
}

WG_EXPORT ssize_t recv(int socket, void *bytes, size_t size, int flags) {
    return FORWARD(recv, ONE_PART(bytes, size), 1, true, socket, bytes, size, flags);
}

WG_EXPORT ssize_t send(int socket, const void *bytes, size_t size, int flags) {
    return FORWARD(send, ONE_PART(bytes, size), 1, false, socket, bytes, size, flags);
}

WG_EXPORT size_t fread(void *restrict items, size_t size, size_t count, FILE *restrict stream) {
    return FORWARD(fread, ONE_PART(items, size * count), 1, true, items, size, count, stream);
}

WG_EXPORT size_t fwrite(const void *restrict items, size_t size, size_t count, FILE *restrict stream) {
    return FORWARD(fwrite, ONE_PART(items, size * count), 1, false, items, size, count, stream);
}

static const sigset_t *without_faults(int how, const sigset_t *set, sigset_t *copy) {
    if (!set || how == SIG_UNBLOCK)
        return set;
    *copy = *set;
    sigdelset(copy, SIGSEGV);
    sigdelset(copy, SIGTRAP);
    return copy;
}

WG_EXPORT int pthread_sigmask(int how, const sigset_t *restrict set, sigset_t *restrict before) {
    sigset_t copy;
    return REAL(pthread_sigmask)(how, without_faults(how, set, &copy), before);
}

WG_EXPORT int sigprocmask(int how, const sigset_t *restrict set, sigset_t *restrict before) {
    sigset_t copy;
    return REAL(sigprocmask)(how, without_faults(how, set, &copy), before);
}
