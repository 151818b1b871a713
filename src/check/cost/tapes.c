#include "check/cost/tapes.h"

#include <string.h>

// A request's count has 32 bits, and an instruction may make many.
enum { MOST_CLASSES = 256, MOST_BLOCKS = 1 << 16 };

typedef struct Class {
    uint32_t blocks;
    uint64_t shifts[]; // of the first
} Class;

typedef struct WgTapeClasses {
    WgMap by_places;
    WgArena arena;
    Class *latest;
    uint8_t places[]; // of the latest block's shifts, in a line
} TapeClasses;

static void price_all(WgCostCheck *cost, const WgTape *tape, TapeClasses *classes, WgPriceTaped *price) {
    for (size_t i = 0; i < classes->by_places.capacity; i++) {
        const Class *class = classes->by_places.entries[i].key ? classes->by_places.entries[i].value : NULL;
        if (class)
            price(cost, tape, class->shifts, class->blocks);
    }
    wg_map_free(&classes->by_places);
    wg_arena_free(&classes->arena);
    classes->latest = NULL;
}

static Class *find_class(TapeClasses *classes, const WgTape *tape) {
    bool is_latest = classes->latest;
    for (uint32_t i = 1; i < tape->shift_count; i++) {
        is_latest &= classes->places[i] == tape->shifts[i] % WG_LINE_BYTES;
        classes->places[i] = tape->shifts[i] % WG_LINE_BYTES;
    }
    Class *class =
        is_latest ? classes->latest : wg_map_get(&classes->by_places, classes->places, tape->shift_count);
    if (class)
        return class;
    size_t size = tape->shift_count * sizeof *tape->shifts;
    class = wg_arena_alloc(&classes->arena, 1, sizeof *class + size);
    if (!class || !wg_map_put(&classes->by_places, classes->places, tape->shift_count, class))
        return NULL;
    memcpy(class->shifts, tape->shifts, size);
    return class;
}

static void mark_sectors(WgCostCheck *cost, const WgTape *tape) {
    for (const struct WgTapedEvent *event = tape->events; event < tape->events + tape->event_count; event++) {
        if (!event->access || event->access->space != WG_GLOBAL ||
            !wg_takes_sectors(event->access->instruction, false, WG_SYNCHRONOUS))
            continue;
        WgAccess access = wg_taped_access(event, tape->shifts);
        WgCounter *counter = wg_find_counter(cost, &access);
        cost->check.failed |= counter && !wg_dram_mark(&cost->dram, &counter->cursor, &access);
    }
}

void wg_count_taped_block(WgCostCheck *cost, const WgTape *tape, WgPriceTaped *price) {
    TapeClasses **classes = &wg_tape_note(tape)->classes;
    if (!*classes)
        *classes = calloc(1, sizeof **classes + tape->shift_count);
    Class *class = *classes ? (*classes)->latest = find_class(*classes, tape) : NULL;
    cost->check.failed |= !class;
    if (class && (++class->blocks == MOST_BLOCKS || (*classes)->by_places.count == MOST_CLASSES))
        price_all(cost, tape, *classes, price);
    if (cost->dram.marks)
        mark_sectors(cost, tape);
}

void wg_price_taped_blocks(WgCostCheck *cost, const WgTape *tape, WgPriceTaped *price) {
    TapeClasses *classes = wg_tape_note(tape)->classes;
    if (classes)
        price_all(cost, tape, classes, price);
    free(classes);
}
