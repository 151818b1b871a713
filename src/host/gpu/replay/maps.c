#include "host/gpu/replay/maps.h"

#include <string.h>

enum { MAP_ALIGNMENT = 64 };

typedef struct Encoded {
    uint64_t words[WG_TENSOR_MAP_BYTES / sizeof(uint64_t)];
} Encoded;

// CUTLASS and Triton clear this bit after the driver has made a map.
static Encoded key_of(const void *encoded) {
    Encoded key;
    memcpy(&key, encoded, sizeof key);
    key.words[1] &= ~(UINT64_C(1) << 21);
    return key;
}

static const Encoded *find(const WgTensorMaps *maps, const void *encoded) {
    Encoded key = key_of(encoded);
    return wg_map_get(&maps->known, &key, sizeof key);
}

static bool add(WgTensorMaps *maps, const void *encoded, const Encoded *own) {
    if (find(maps, encoded))
        return true;
    Encoded key = key_of(encoded), *kept = wg_arena_copy(&maps->arena, own, 1, sizeof *own);
    return kept && wg_map_put(&maps->known, &key, sizeof key, kept);
}

bool wg_maps_remember(WgTensorMaps *maps, const void *encoded, const WgTiledRequest *request) {
    _Alignas(MAP_ALIGNMENT) Encoded own;
    WgError ignored;
    return !wg_tensor_map_encode_tiled(&own, request, &ignored) || add(maps, encoded, &own);
}

bool wg_maps_remember_moved(WgTensorMaps *maps, const void *before, const void *after, uint64_t address) {
    const Encoded *known = find(maps, before);
    if (!known)
        return true;
    _Alignas(MAP_ALIGNMENT) Encoded own = *known;
    WgError ignored;
    return !wg_tensor_map_replace_address(&own, address, &ignored) || add(maps, after, &own);
}

void wg_maps_translate(const WgTensorMaps *maps, uint8_t *bytes, size_t size) {
    for (size_t at = 0; maps->known.count && at + sizeof(Encoded) <= size; at += MAP_ALIGNMENT) {
        const Encoded *own = find(maps, bytes + at);
        if (own)
            memcpy(bytes + at, own, sizeof *own);
    }
}
