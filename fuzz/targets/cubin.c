// What the assembler writes.
#include "analysis/sass/cubin/cubin.h"
#include "analysis/sass/listing.h"
#include "fuzz.h"

bool fuzz_target(char *input, size_t size, WgText *result) {
    WgArena arena = {0};
    WgListing listing;
    WgError error;
    bool accepted = wg_cubin_listing(input, size, 90, result) &&
                    wg_listing_parse(result->items, result->count, &arena, &listing, &error);
    wg_arena_free(&arena);
    return accepted;
}
