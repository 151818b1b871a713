#include "preload/caller.h"

#include "check/naming.h"
#include "lower/tools.h"
#include "preload/object.h"

#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OWN_FRAMES = 24 };

WgCaller wg_caller_here(void) {
    void *frames[OWN_FRAMES + WG_CALLER_FRAMES];
    int count = backtrace(frames, WG_COUNT(frames)), first = 0;
    const struct link_map *own = wg_object_at((const void *)wg_caller_here);
    // A sanitizer puts a frame of its own before ours.
    while (first < count && wg_object_at(frames[first]) != own)
        first++;
    while (first < count && wg_object_at(frames[first]) == own)
        first++;
    WgCaller caller = {.count = WG_MIN(count - first, WG_CALLER_FRAMES)};
    memcpy((void *)caller.frames, (void *)(frames + first), caller.count * sizeof *frames);
    return caller;
}

const char *wg_caller_entry(const WgCaller *caller) {
    const char *entry = NULL;
    Dl_info info;
    for (int i = 0; i < caller->count; i++)
        if (wg_object_at(caller->frames[i]) == wg_object_at(caller->frames[0]) &&
            dladdr(caller->frames[i], &info) && info.dli_sname)
            entry = info.dli_sname;
    return entry;
}

typedef struct Search {
    WgPath addr2line;
    WgArena *arena;
    const char *stub; // the last `__device_stub_` function passed, or ""
    WgSourcePlace place;
} Search;

// nvcc makes a kernel into a host function of the same symbol, placed at the kernel's own lines, which calls
// a stub whose name holds that symbol but for its first underscore.
static bool is_generated(Search *search, const char *function, const char *file) {
    if (strstr(function, "__device_stub_")) {
        if (!*search->stub)
            search->stub = wg_arena_strdup(search->arena, function) ?: "";
        return true;
    }
    return strstr(file, ".cudafe1.") || (!strncmp(function, "_Z", 2) && strstr(search->stub, function + 1));
}

// For each function inlined at an address, addr2line prints a line with its name and one with "file:line".
static void read_listing(Search *search, char *listing) {
    char *function, *file;
    while (!search->place.file && (function = strsep(&listing, "\n")) && (file = strsep(&listing, "\n"))) {
        char *colon = strrchr(file, ':');
        uint32_t line = colon ? strtoul(colon + 1, NULL, 10) : 0;
        if (colon)
            *colon = '\0';
        if (!is_generated(search, function, file) && line && !wg_is_library_file(file))
            search->place = (WgSourcePlace){wg_arena_strdup(search->arena, file), line, 0};
    }
}

static void look_up(Search *search, const void *frame) {
    const struct link_map *map = wg_object_at(frame);
    if (!map)
        return;
    char program[32], offset[32];
    snprintf(program, sizeof program, "/proc/%d/exe", getpid());
    snprintf(offset, sizeof offset, "%zx", (size_t)((uintptr_t)frame - 1 - map->l_addr));
    const char *argv[] = {
        search->addr2line.text, "-f", "-i", "-e", *map->l_name ? map->l_name : program, offset, NULL};
    WgToolResult result;
    WgError ignored;
    if (!wg_tool_run(argv, NULL, 0, &result, &ignored))
        return;
    read_listing(search, result.output.items);
    wg_tool_result_free(&result);
}

// Below the C library there is no user code.
WgSourcePlace wg_caller_place(const WgCaller *caller, WgArena *arena) {
    Search search = {.arena = arena, .stub = ""};
    int count = wg_tool_find("addr2line", &search.addr2line) ? caller->count : 0;
    for (int i = 0; i < count && !search.place.file; i++) {
        if (!strncmp(wg_object_name(caller->frames[i]), "libc.", strlen("libc.")))
            break;
        look_up(&search, caller->frames[i]);
    }
    return search.place;
}
