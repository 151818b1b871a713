// The program and the shared libraries that are loaded in this process.
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

// The object that holds `address`, or NULL. The program itself has an empty `l_name`.
static inline const struct link_map *wg_object_at(const void *address) {
    Dl_info info;
    void *map;
    return dladdr1(address, &info, &map, RTLD_DL_LINKMAP) ? map : NULL;
}

// Its file name, without the folder.
static inline const char *wg_object_name(const void *address) {
    const struct link_map *map = wg_object_at(address);
    return map && *map->l_name ? basename(map->l_name) : program_invocation_short_name;
}
