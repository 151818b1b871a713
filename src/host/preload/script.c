#include "host/preload/script.h"

#include "base/bits.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STACK_BYTES = 1 << 17 }; // Python writes at most 100 frames, and cuts names at 500 characters

static struct {
    pthread_mutex_t lock;
    void (*_Atomic write_stack)(int signal);
    int signal, descriptor;
    char *stack;
    WgMap files;
    WgArena arena;
} script = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local struct {
    bool is_set;
    WgSourcePlace place;
} pinned;

// ---- Reading a stack ----

static bool is_installed(const char *file) {
    static const char *const folders[] = {
        "/site-packages/",   "/dist-packages/",        "/lib/python3",        "/lib64/python3",
        "/warpgrind/hooks/", "/warpgrind/frameworks/", "/warpgrind/startup/", "/python/warpgrind/"};
    for (size_t i = 0; i < WG_COUNT(folders); i++)
        if (strstr(file, folders[i]))
            return true;
    return *file == '<'; // "<frozen runpy>"
}

static char *put_utf8(char *to, unsigned long code) {
    int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *to++ = (char)(extra ? 0xff00U >> (extra + 1) | code >> 6 * extra : code);
    while (extra--)
        *to++ = (char)(0x80 | (code >> 6 * extra & 0x3f));
    return to;
}

// All but printable ASCII comes as \xe9, \u4e2d or \U0001f600.
static void unescape(char *text) {
    char *to = text;
    while (*text) {
        size_t length = *text != '\\' ? 0 : text[1] == 'x' ? 2 : text[1] == 'u' ? 4 : text[1] == 'U' ? 8 : 0;
        if (!length || strspn(text + 2, "0123456789abcdef") < length) {
            *to++ = *text++;
            continue;
        }
        char digits[9] = {0};
        memcpy(digits, text + 2, length);
        to = put_utf8(to, strtoul(digits, NULL, 16));
        text += 2 + length;
    }
    *to = '\0';
}

// Its lines read: `  File "train.py", line 12 in step`.
WgSourcePlace wg_script_place_in(char *stack) {
    static const char before[] = "  File \"", after[] = "\", line ";
    WgSourcePlace place = {0};
    for (char *line; (line = strsep(&stack, "\n"));) {
        char *end = strncmp(line, before, strlen(before)) ? NULL : strstr(line + strlen(before), after);
        if (!end)
            continue;
        uint32_t number = strtoul(end + strlen(after), NULL, 10);
        char *file = line + strlen(before);
        *end = '\0';
        unescape(file);
        if (number && *file != '<')
            place = (WgSourcePlace){file, number, 0};
        if (number && !is_installed(file))
            break;
    }
    return place;
}

// ---- This process's ----

// With the lock. Running out of memory only loses the place.
static WgSourcePlace keep(WgSourcePlace place) {
    if (!place.file || !*place.file)
        return (WgSourcePlace){0};
    size_t length = strlen(place.file);
    char *file = wg_map_get(&script.files, place.file, length);
    if (!file && (file = wg_arena_strdup(&script.arena, place.file)))
        wg_map_put(&script.files, file, length, file);
    return (WgSourcePlace){file, file ? place.line : 0, 0};
}

// A forked child comes here again, for a file of its own.
void wg_script_watch(int signal, int descriptor) {
    struct sigaction action;
    script.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (sigaction(signal, NULL, &action) || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
        !(script.stack || (script.stack = malloc(STACK_BYTES))))
        return;
    script.signal = signal;
    script.descriptor = descriptor;
    script.write_stack = action.sa_handler;
}

void wg_script_pin(const char *file, uint32_t line) {
    pinned.is_set = file;
    if (!file)
        return;
    pthread_mutex_lock(&script.lock);
    pinned.place = keep((WgSourcePlace){file, line, 0});
    pthread_mutex_unlock(&script.lock);
}

bool wg_script_is_pinned(void) {
    return pinned.is_set;
}

WgSourcePlace wg_script_place(void) {
    if (pinned.is_set)
        return pinned.place;
    if (!script.write_stack)
        return (WgSourcePlace){0};
    pthread_mutex_lock(&script.lock);
    lseek(script.descriptor, 0, SEEK_SET);
    script.write_stack(script.signal);
    off_t written = lseek(script.descriptor, 0, SEEK_CUR);
    ssize_t size =
        written > 0 ? pread(script.descriptor, script.stack, WG_MIN(written, STACK_BYTES - 1), 0) : 0;
    script.stack[size > 0 ? size : 0] = '\0';
    WgSourcePlace place = keep(wg_script_place_in(script.stack));
    pthread_mutex_unlock(&script.lock);
    return place;
}
