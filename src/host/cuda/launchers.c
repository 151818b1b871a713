#include "host/cuda/launchers.h"

#include "host/preload/caller.h"

#include <pthread.h>

typedef struct Launcher {
    WgKernel *kernel;
    WgCaller caller;
} Launcher;

static struct {
    pthread_mutex_t lock; // not the runtime's, which a crashed thread may hold
    WG_VEC(Launcher) all;
} launchers = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool wg_launchers_note(WgKernel *kernel) {
    if (!wg_kernel_is_library_code(kernel))
        return true;
    pthread_mutex_lock(&launchers.lock);
    size_t i = 0;
    while (i < launchers.all.count && launchers.all.items[i].kernel != kernel)
        i++;
    bool noted = i < launchers.all.count || WG_PUSH(&launchers.all, (Launcher){kernel, wg_caller_here()});
    pthread_mutex_unlock(&launchers.lock);
    return noted;
}

// Without a line, or on any failure, the findings keep the library's own.
void wg_launchers_place_findings(void) {
    pthread_mutex_lock(&launchers.lock);
    for (size_t i = 0; i < launchers.all.count; i++) {
        const Launcher *launcher = &launchers.all.items[i];
        if (!wg_kernel_has_findings(launcher->kernel))
            continue;
        WgArena arena = {0};
        WgSourcePlace call = wg_caller_place(&launcher->caller, &arena);
        WgError ignored;
        if (call.file)
            wg_kernel_place_at_call(launcher->kernel, call, &ignored);
        wg_arena_free(&arena);
    }
    launchers.all.count = 0;
    pthread_mutex_unlock(&launchers.lock);
}
