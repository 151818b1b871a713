#include "host/blas/openblas/openblas.h"

#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

// OpenBLAS starts a thread for each further processor that it may use. They would never end, and would count
// as threads of the program's that might still end a wait.
static void *open_on_one_processor(const char *name) {
    cpu_set_t all, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    bool is_bound = !sched_getaffinity(0, sizeof all, &all) && !sched_setaffinity(0, sizeof one, &one);
    void *library = dlmopen(LM_ID_NEWLM, name, RTLD_NOW);
    if (is_bound)
        sched_setaffinity(0, sizeof all, &all);
    return library;
}

// The build on PyPI gives every name a prefix.
static void *find(void *library, const char *name) {
    char prefixed[64];
    snprintf(prefixed, sizeof prefixed, "scipy_%s", name);
    return dlsym(library, prefixed) ?: dlsym(library, name);
}

bool wg_openblas_load(WgOpenblas *openblas, WgError *error) {
    const char *chosen = getenv("WARPGRIND_OPENBLAS");
    void *library = open_on_one_processor(chosen && *chosen ? chosen : "libopenblas.so.0");
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, (void *)&map))
        return WG_FAIL(error, "%s", dlerror());
    *openblas = (WgOpenblas){map->l_name, find(library, "cblas_sgemm"), find(library, "cblas_dgemm"),
                             find(library, "cblas_dtrsm")};
    void (*set_threads)(int) = find(library, "openblas_set_num_threads");
    if (!set_threads || !openblas->sgemm || !openblas->dgemm || !openblas->dtrsm)
        return WG_FAIL(error, "%s is not OpenBLAS with CBLAS and 32-bit integers", map->l_name);
    set_threads(1);
    return true;
}
