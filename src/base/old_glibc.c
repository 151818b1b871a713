#include "base/old_glibc.h"

#include "base/bits.h"

#include <link.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 30)
pid_t gettid(void) {
    return (pid_t)syscall(SYS_gettid);
}

typedef struct TreeWalk {
    void (*action)(const void *node, VISIT visit, void *context);
    void *context;
} TreeWalk;

static _Thread_local TreeWalk walk;

static void visit_node(const void *node, VISIT visit, int depth) {
    (void)depth;
    walk.action(node, visit, walk.context);
}

void twalk_r(const void *root, void (*action)(const void *node, VISIT visit, void *context), void *context) {
    TreeWalk outer = walk;
    walk = (TreeWalk){action, context};
    twalk(root, visit_node);
    walk = outer;
}

// For a condition with the default clock.
int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *until) {
    enum { NANOSECONDS = 1000000000 };
    struct timespec now, today;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &today);
    int64_t nanoseconds = today.tv_nsec + until->tv_nsec - now.tv_nsec + NANOSECONDS;
    struct timespec end = {today.tv_sec + until->tv_sec - now.tv_sec - 1 + nanoseconds / NANOSECONDS,
                           nanoseconds % NANOSECONDS};
    return pthread_cond_timedwait(condition, mutex, &end);
}
#endif

#if !__GLIBC_PREREQ(2, 32)
#define NAMED(name) [SIG##name] = #name

const char *sigabbrev_np(int signal) {
    static const char *const names[] = {NAMED(HUP),  NAMED(INT),  NAMED(QUIT),   NAMED(ILL),  NAMED(TRAP),
                                        NAMED(ABRT), NAMED(BUS),  NAMED(FPE),    NAMED(KILL), NAMED(USR1),
                                        NAMED(SEGV), NAMED(USR2), NAMED(PIPE),   NAMED(ALRM), NAMED(TERM),
                                        NAMED(XCPU), NAMED(XFSZ), NAMED(VTALRM), NAMED(PROF), NAMED(POLL),
                                        NAMED(PWR),  NAMED(SYS),  NAMED(STKFLT)};
    return (size_t)signal < WG_COUNT(names) ? names[signal] : NULL;
}
#endif

#if !__GLIBC_PREREQ(2, 35)
typedef struct ObjectSearch {
    uintptr_t address;
    struct link_map *found;
} ObjectSearch;

// The loader's list does not change meanwhile. An object in it is known by its dynamic section.
static int search_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    ObjectSearch *search = context;
    uintptr_t dynamic = 0;
    int holds = 0;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        holds |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
        dynamic = segment->p_type == PT_DYNAMIC ? start : dynamic;
    }
    for (struct link_map *map = _r_debug.r_map; holds && map; map = map->l_next)
        if ((uintptr_t)map->l_ld == dynamic)
            search->found = map;
    return holds;
}

int _dl_find_object(void *address, struct dl_find_object *result) {
    ObjectSearch search = {(uintptr_t)address, NULL};
    dl_iterate_phdr(search_object, &search);
    result->dlfo_link_map = search.found;
    return search.found ? 0 : -1;
}
#endif
