// Finds the plainest true reason for a conflict in an access's worst phase. Each explain_* function gives
// false, and appends nothing, when its reason does not apply.
#include "banks/cause.h"

#include "banks/marks.h"
#include "base/bits.h"

#include <assert.h>
#include <stdlib.h>

typedef struct Conflict {
    const WgArch *arch;
    const WgWarpAccess *access;
    WgArrayShape shape;
    const WgPhase *phase;
    uint32_t bank; // the busiest
} Conflict;

void wg_lanes_text(WgText *text, uint32_t lanes) {
    for (const char *separator = ""; lanes; separator = ", ") {
        uint32_t first = __builtin_ctz(lanes), count = __builtin_ctzll(~((uint64_t)lanes >> first));
        wg_text_printf(text, "%s%u", separator, first);
        if (count > 1)
            wg_text_printf(text, "-%u", first + count - 1);
        lanes &= ~wg_lane_range(first, count);
    }
}

static void add_size(WgText *text, uint32_t bytes) {
    if (bytes % 4)
        wg_text_printf(text, "%u bytes", bytes);
    else
        wg_text_printf(text, "%u word%s", bytes / 4, bytes == 4 ? "" : "s");
}

static bool explain_width(WgText *text, const Conflict *conflict) {
    if (conflict->phase->bank_ways[conflict->bank] > 1)
        return false;
    wg_text_printf(
        text, "on %s most %u-byte accesses take one more wavefront in each phase, whatever their addresses",
        conflict->arch->rule->generations, conflict->access->bytes);
    return true;
}

static bool explain_shared_word(WgText *text, const Conflict *conflict) {
    const WgBankRule *rule = conflict->arch->rule;
    WgBankOp op = conflict->access->op;
    uint32_t words = 0, most_lanes = 0;
    assert(rule->banks > 0);
    for (const WgBankWord *word = conflict->phase->words;
         word < conflict->phase->words + conflict->phase->word_count; word++)
        if (word->index % rule->banks == conflict->bank) {
            words++;
            most_lanes = WG_MAX(most_lanes, (uint32_t)__builtin_popcount(word->lanes));
        }
    if (wg_bank_lanes_queue(rule, op) && most_lanes > words)
        wg_text_printf(text, "%u lanes go to the same word, and %s on one word take turns", most_lanes,
                       op == WG_BANK_ASYNC_COPY ? "copies" : "atomics");
    else if (rule->broadcast != WG_BROADCAST_ONE_WORD || words >= conflict->phase->ways)
        return false;
    else if (op == WG_BANK_LOAD)
        wg_text_printf(
            text,
            "several words are each read by several lanes, and %s broadcasts only one word in a wavefront",
            rule->generations);
    else
        wg_text_printf(text, "%u lanes write parts of one word, which %s serves one by one", most_lanes,
                       rule->generations);
    return true;
}

// The first lanes of a phase whose addresses step evenly; lanes that repeat an address go along.
static uint32_t even_lanes(const Conflict *conflict, uint32_t *stride) {
    const uint32_t *address = conflict->access->address;
    uint32_t lanes = 0, previous = address[__builtin_ctz(conflict->phase->active)];
    int64_t step = 0;
    WG_EACH_BIT (lane, conflict->phase->active) {
        int64_t distance = (int64_t)address[lane] - previous;
        if (distance && step && distance != step)
            break;
        step = distance ? distance : step;
        previous = address[lane];
        lanes |= 1u << lane;
    }
    *stride = llabs(step);
    return lanes;
}

static void add_stride_origin(WgText *text, WgArrayShape shape, uint32_t stride) {
    if (shape.row_bytes && stride == shape.row_bytes)
        wg_text_add(text, ", the length of a row");
    else if (shape.row_bytes && stride % shape.row_bytes == 0)
        wg_text_printf(text, ", the length of %u rows", stride / shape.row_bytes);
    else if (shape.is_struct && stride == shape.element_bytes)
        wg_text_add(text, ", the size of the struct");
}

static bool explain_stride(WgText *text, const Conflict *conflict) {
    const WgBankRule *rule = conflict->arch->rule;
    WgWarpAccess even = *conflict->access;
    uint32_t stride;
    even.active = even_lanes(conflict, &stride);
    uint32_t cycle = rule->banks * rule->bank_bytes, factor = WG_MIN(stride & -stride, cycle);
    uint32_t width = rule->splits_wide ? rule->bank_bytes : WG_MAX(even.bytes, rule->bank_bytes);
    if (__builtin_popcount(even.active) < 3 || factor <= width ||
        2 * wg_bank_cost(conflict->arch, &even).ways <= WG_MAX(conflict->phase->ways - 1, 2))
        return false;

    wg_text_add(text, "the stride between lanes ");
    if (even.active != conflict->phase->active)
        wg_text_printf(text, "%d-%d ", __builtin_ctz(even.active), 31 - __builtin_clz(even.active));
    uint32_t words = stride / rule->bank_bytes;
    wg_text_printf(text, "is %u %swords (%u bytes)", words, rule->bank_bytes == 8 ? "8-byte " : "", stride);
    add_stride_origin(text, conflict->shape, stride);
    if (factor == cycle)
        wg_text_printf(text, ", and %u is a multiple of the %u banks: all start in bank %u", words,
                       rule->banks,
                       even.address[__builtin_ctz(even.active)] / rule->bank_bytes % rule->banks);
    else
        wg_text_printf(text, ", and %u shares the factor %u with the %u banks: they reach only %u banks",
                       words, factor / rule->bank_bytes, rule->banks,
                       cycle / factor * (width / rule->bank_bytes));
    return true;
}

// Always applies: two lanes that meet in the busiest bank.
static void explain_pair(WgText *text, const Conflict *conflict) {
    const WgBankRule *rule = conflict->arch->rule;
    const WgBankWord *first = NULL, *last = NULL;
    for (const WgBankWord *word = conflict->phase->words;
         word < conflict->phase->words + conflict->phase->word_count; word++)
        if (word->index % rule->banks == conflict->bank) {
            first = first ? first : word;
            last = word;
        }
    if (!first)
        return;
    uint32_t distance = (last->index - first->index) * rule->bank_bytes,
             row_bytes = conflict->shape.row_bytes;
    if (row_bytes && distance >= row_bytes) {
        wg_text_add(text, "the lanes span several rows, and rows of ");
        add_size(text, row_bytes);
        wg_text_add(text, " overlap in the banks: ");
    }
    wg_text_printf(text, "lanes %d and %d are ", __builtin_ctz(first->lanes), __builtin_ctz(last->lanes));
    add_size(text, distance);
    wg_text_printf(text, " apart, so both are in bank %u", conflict->bank);
    if (conflict->phase->bank_ways[conflict->bank] > 2)
        wg_text_printf(text, ", which has %u to serve", conflict->phase->bank_ways[conflict->bank]);
}

void wg_cause_text(WgText *text, const WgArch *arch, const WgWarpAccess *access, WgArrayShape shape) {
    WgPhases phases;
    wg_bank_phases(arch, access, &phases);
    if (!phases.cost.conflicts)
        return;
    Conflict conflict = {.arch = arch, .access = access, .shape = shape, .phase = wg_worst_phase(&phases)};
    for (uint32_t bank = 0; bank < arch->rule->banks; bank++)
        if (conflict.phase->bank_ways[bank] > conflict.phase->bank_ways[conflict.bank])
            conflict.bank = bank;
    if (!explain_width(text, &conflict) && !explain_shared_word(text, &conflict) &&
        !explain_stride(text, &conflict))
        explain_pair(text, &conflict);
}
