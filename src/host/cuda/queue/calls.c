#include "host/cuda/queue/calls.h"

#include <string.h>

static WgMap calls, names;
static WgArena arena;

static void *keep_once(WgMap *map, const void *bytes, size_t size) {
    void *kept = wg_map_get(map, bytes, size);
    if (kept)
        return kept;
    kept = wg_arena_copy(&arena, bytes, 1, size);
    return kept && wg_map_put(map, bytes, size, kept) ? kept : NULL;
}

const char *wg_keep_name(const char *name) {
    return name ? keep_once(&names, name, strlen(name) + 1) : NULL;
}

const WgHostCall *wg_keep_call(WgHostCall call, const void *return_address) {
    WgHostCall key;
    memset(&key, 0, sizeof key); // the padding too
    key.name = call.name;
    key.kernel = call.kernel;
    key.purpose = call.purpose;
    key.seems_to_wait = call.seems_to_wait;
    if (return_address)
        key.caller.frames[key.caller.count++] = (void *)return_address;
    else
        key.caller = wg_caller_here();
    return keep_once(&calls, &key, sizeof key);
}
