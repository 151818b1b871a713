// What the sources use of glibc 2.30 to 2.35, for building against 2.28 as a wheel must. The build then puts
// this before every file.
#pragma once

#include <features.h>

#if !__GLIBC_PREREQ(2, 30)
#include <pthread.h>
#include <search.h>
#include <sys/types.h>

pid_t gettid(void);
void twalk_r(const void *root, void (*action)(const void *node, VISIT visit, void *context), void *context);
int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *until);
#endif

#if !__GLIBC_PREREQ(2, 32)
const char *sigabbrev_np(int signal);
#endif

#if !__GLIBC_PREREQ(2, 34)
// Only declared: preload/endings.c wraps it for programs that run on a newer glibc.
int execveat(int folder, const char *path, char *const argv[], char *const envp[], int flags);
#endif

#if !__GLIBC_PREREQ(2, 35)
#define MADV_POPULATE_WRITE 23

struct dl_find_object {
    struct link_map *dlfo_link_map;
};

int _dl_find_object(void *address, struct dl_find_object *result);
#endif
