// The program and the shared libraries that are loaded in this process.
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>

// The object that holds `address`, or NULL. The program itself has an empty `l_name`.
static inline const struct link_map *wg_object_at(const void *address) {
    struct dl_find_object found; // dladdr would also search the object's symbols, one by one
    return _dl_find_object((void *)address, &found) ? NULL : found.dlfo_link_map;
}

// By which this process can open it.
static inline const char *wg_object_path(const struct link_map *map) {
    return *map->l_name ? map->l_name : "/proc/thread-self/exe";
}

// Its file name, without the folder.
static inline const char *wg_object_name(const void *address) {
    const struct link_map *map = wg_object_at(address);
    return map && *map->l_name ? basename(map->l_name) : program_invocation_short_name;
}

// Whether that file name is one of NVIDIA's libraries of kernels, which come without source.
static inline bool wg_is_closed_library(const char *name) {
    static const char *const starts[] = {"libcublas",   "libcudnn",    "libcufft",    "libcurand.",
                                         "libcusolver", "libcusparse", "libcutensor", "libcupti",
                                         "libnccl",     "libnpp",      "libnvjpeg",   "libnvinfer"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (!strncmp(name, starts[i], strlen(starts[i])))
            return true;
    return false;
}

// For __gmon_start__, which the first object calls before any constructor has run, even a sanitizer's.
#define WG_BEFORE_SANITIZERS __attribute__((no_sanitize("address", "thread", "undefined")))

void __asan_init(void);
void __tsan_init(void);

static inline WG_BEFORE_SANITIZERS void wg_start_sanitizers(void) {
#if defined(__SANITIZE_ADDRESS__)
    __asan_init();
#elif defined(__SANITIZE_THREAD__)
    __tsan_init();
#endif
}
