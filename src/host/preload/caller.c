#include "host/preload/caller.h"

#include "base/tools.h"
#include "check/naming.h"
#include "host/preload/object.h"
#include "host/preload/script.h"

#include <ctype.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OWN_FRAMES = 24 };

WgCaller wg_caller_here(void) {
    WgSourcePlace script = wg_script_place();
    WgCaller caller = {.script = script.file, .script_line = script.line};
    if (wg_script_is_pinned())
        return caller;
    void *frames[OWN_FRAMES + WG_CALLER_FRAMES];
    int count = backtrace(frames, WG_COUNT(frames)), first = 0;
    const struct link_map *own = wg_object_at((const void *)wg_caller_here);
    // A sanitizer puts a frame of its own before ours.
    while (first < count && wg_object_at(frames[first]) != own)
        first++;
    while (first < count && wg_object_at(frames[first]) == own)
        first++;
    caller.count = WG_MIN(count - first, WG_CALLER_FRAMES);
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

// Whether the stub holds the function's own name: "6column" for "column", "_ZL6columnPi" or
// "_ZN2ns6columnEPi".
static bool stub_names(const char *stub, const char *function) {
    char word[256];
    snprintf(word, sizeof word, "%zu%.200s", strlen(function), function);
    if (strncmp(function, "_Z", 2) != 0)
        return strstr(stub, word);
    *word = '\0';
    for (const char *at = function + strcspn(function, "123456789"); isdigit((unsigned char)*at);) {
        char *name;
        size_t length = strtoul(at, &name, 10);
        const char *end = name + strnlen(name, length);
        snprintf(word, sizeof word, "%.*s", (int)(end - at), at);
        at = end;
    }
    return *word && strstr(stub, word);
}

// nvcc makes a kernel into a host function of the same name, placed at the kernel's own lines, which calls a
// stub whose symbol holds that name. Once it is inlined, addr2line may not know its name.
static bool is_generated(Search *search, const char *function, const char *file, bool is_inlined) {
    if (strstr(function, "__device_stub_")) {
        if (!*search->stub)
            search->stub = wg_arena_strdup(search->arena, function) ?: "";
        return true;
    }
    if (strstr(file, ".cudafe1."))
        return true;
    bool is_kernel = *search->stub && (is_inlined || stub_names(search->stub, function));
    search->stub = "";
    return is_kernel;
}

static bool is_address(const char *line) {
    return !strncmp(line, "0x", 2);
}

// addr2line prints each address and then, for each function inlined there, a line with its name and one with
// "file:line".
static void read_listing(Search *search, char *listing) {
    char *function, *file;
    while (!search->place.file && (function = strsep(&listing, "\n"))) {
        if (is_address(function) || !(file = strsep(&listing, "\n")))
            continue;
        char *colon = strrchr(file, ':');
        uint32_t line = colon ? strtoul(colon + 1, NULL, 10) : 0;
        if (colon)
            *colon = '\0';
        bool is_inlined = listing && *listing && !is_address(listing);
        if (!is_generated(search, function, file, is_inlined) && line && !wg_is_library_file(file))
            search->place = (WgSourcePlace){wg_arena_strdup(search->arena, file), line, 0};
    }
}

// An address as another process can find it.
typedef struct FilePlace {
    WgPath file;
    size_t offset;
} FilePlace;

static bool find_in_file(const void *address, FilePlace *place) {
    const struct link_map *map = wg_object_at(address);
    if (!map)
        return false;
    if (*map->l_name)
        snprintf(place->file.text, PATH_MAX, "%s", map->l_name);
    else
        snprintf(place->file.text, PATH_MAX, "/proc/%d/exe", gettid()); // the main thread may have ended
    place->offset = (uintptr_t)address - map->l_addr;
    return true;
}

// The frames are all in one object.
static void look_up(Search *search, void *const *frames, int count) {
    enum { OPTIONS = 3 };
    FilePlace place;
    char offsets[WG_CALLER_FRAMES][24];
    const char *argv[OPTIONS + WG_CALLER_FRAMES + 1] = {search->addr2line.text, "-afie", place.file.text};
    for (int i = 0; i < count; i++) {
        if (!find_in_file(frames[i], &place))
            return;
        snprintf(offsets[i], sizeof offsets[i], "%zx", place.offset - 1);
        argv[OPTIONS + i] = offsets[i];
    }
    WgToolResult result;
    WgError ignored;
    if (!wg_tool_run(argv, NULL, 0, &result, &ignored))
        return;
    read_listing(search, result.output.items);
    wg_tool_result_free(&result);
}

// An interpreter, or PyTorch's threads, may have debug information and are still not the user's.
static bool is_below_user_code(const char *object) {
    static const char *const starts[] = {"libc.", "libpython", "python", "libtorch", "libc10"};
    for (size_t i = 0; i < WG_COUNT(starts); i++)
        if (!strncmp(object, starts[i], strlen(starts[i])))
            return true;
    return false;
}

// It stands between the program and libc.
static bool is_sanitizer(const char *object) {
    return !strncmp(object, "libasan.", strlen("libasan.")) ||
           !strncmp(object, "libtsan.", strlen("libtsan."));
}

WgSourcePlace wg_caller_place(const WgCaller *caller, WgArena *arena) {
    if (caller->script)
        return (WgSourcePlace){caller->script, caller->script_line, 0};
    Search search = {.arena = arena, .stub = ""};
    int count = wg_tool_find("addr2line", &search.addr2line) ? caller->count : 0;
    for (int i = 0, end = 0; i < count && !search.place.file; i = end) {
        if (is_below_user_code(wg_object_name(caller->frames[i])))
            break;
        while (end < count && wg_object_at(caller->frames[end]) == wg_object_at(caller->frames[i]))
            end++;
        if (!is_sanitizer(wg_object_name(caller->frames[i])))
            look_up(&search, caller->frames + i, end - i);
    }
    return search.place;
}

// ---- What becomes of the result ----

typedef enum Fate { UNDECIDED, READ, DROPPED, RETURNED } Fate;

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

// `instruction` is x86-64 as objdump prints it, with the destination last. The result is in %eax.
static Fate fate_at(const char *instruction) {
    if (starts_with(instruction, "ret"))
        return RETURNED;
    if (starts_with(instruction, "jmp") ||
        (starts_with(instruction, "call") && !strstr(instruction, "__stack_chk_fail")))
        return DROPPED;
    if (starts_with(instruction, "cltq"))
        return READ;
    const char *mention = strstr(instruction, "%eax"), *wide = strstr(instruction, "%rax");
    if (!mention || (wide && wide < mention))
        mention = wide;
    if (!mention || strstr(instruction, "nop"))
        return UNDECIDED;
    char after = mention[strlen("%eax")];
    bool is_destination = after != ',' && after != ')';
    bool replaces =
        starts_with(instruction, "mov") || starts_with(instruction, "lea") || starts_with(instruction, "pop");
    bool clears = starts_with(instruction, "xor") && strstr(instruction, "%eax,%eax");
    return (is_destination && replaces) || clears ? DROPPED : READ;
}

static Fate fate_after(const char *objdump, const void *frame) {
    enum { BYTES_AHEAD = 128 };
    FilePlace place;
    if (!find_in_file(frame, &place))
        return UNDECIDED;
    char start[48], stop[48];
    snprintf(start, sizeof start, "--start-address=%zu", place.offset);
    snprintf(stop, sizeof stop, "--stop-address=%zu", place.offset + BYTES_AHEAD);
    const char *argv[] = {objdump, "-d", "--no-show-raw-insn", start, stop, place.file.text, NULL};
    WgToolResult result;
    WgError ignored;
    if (!wg_tool_run(argv, NULL, 0, &result, &ignored))
        return UNDECIDED;
    Fate fate = UNDECIDED;
    for (char *rest = result.output.items, *line; fate == UNDECIDED && (line = strsep(&rest, "\n"));) {
        const char *after_address = strstr(line, ":\t");
        if (after_address)
            fate = fate_at(after_address + strlen(":\t"));
    }
    wg_tool_result_free(&result);
    return fate;
}

bool wg_caller_reads_result(const WgCaller *caller) {
    WgPath objdump;
    Fate fate = wg_tool_find("objdump", &objdump) ? RETURNED : UNDECIDED;
    for (int i = 0; i < caller->count && fate == RETURNED; i++)
        fate = fate_after(objdump.text, caller->frames[i]);
    return fate == READ;
}
