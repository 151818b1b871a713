// Stand-ins for the C library's calls that hand a buffer to the system. On a page that the watch has
// protected they would fail, and no fault would say why.
#undef _FORTIFY_SOURCE // which defines some of them inline

#include "host/cuda/api.h"
#include "host/cuda/queue/watch.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

// Calls the function that this one stands before, with the watch told of its buffers. A library that is
// linked, not preloaded, may come after the C library.
#define FORWARD(name, parts, count, writes, ...)                                    \
    ({                                                                              \
        static void *_Atomic real;                                                  \
        if (!real)                                                                  \
            real = dlsym(RTLD_NEXT, #name) ?: dlsym(RTLD_DEFAULT, #name);           \
        begin(parts, count, writes);                                                \
        __auto_type result = ((__typeof__(name) *)atomic_load(&real))(__VA_ARGS__); \
        end(parts, count);                                                          \
        result;                                                                     \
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
