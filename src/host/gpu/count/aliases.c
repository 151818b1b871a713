#include "host/gpu/count/aliases.h"

#include "analysis/sass/access.h"

#include <stdlib.h>

typedef struct Search {
    const WgPlacement *placement;
    bool *feeds; // by register: its value may reach the address
    bool grew, ambiguous;
    uint32_t found;
} Search;

static void follow(Search *search, const WgOperand *source) {
    if (source->kind == WG_OPERAND_REGISTER) {
        search->grew |= !search->feeds[source->index];
        search->feeds[source->index] = true;
    }
    const WgPlacement *placement = search->placement;
    for (uint32_t v = 0; source->kind == WG_OPERAND_VARIABLE && v < placement->count; v++)
        if (placement->variables[v].variable == source->variable && placement->variables[v].is_dynamic) {
            search->ambiguous |= search->found != placement->count && search->found != v;
            search->found = v;
        }
}

// A load's address is an operand of another kind, so the search ends at what was read from memory.
static void follow_sources(Search *search, const WgInstruction *instruction) {
    const WgOperand *result = instruction->operands;
    if (instruction->operand_count && result->written && result->kind == WG_OPERAND_REGISTER &&
        search->feeds[result->index])
        for (uint32_t o = 1; o < instruction->operand_count; o++)
            follow(search, &instruction->operands[o]);
}

static bool has_aliases(const WgPlacement *placement) {
    for (uint32_t v = 1; v < placement->count; v++)
        if (placement->variables[v].offset == placement->variables[v - 1].offset)
            return true;
    return false;
}

bool wg_find_alias(const WgPlacement *placement, const WgInstruction *access, uint32_t *alias) {
    *alias = placement->count;
    if (!has_aliases(placement))
        return true;
    const WgFunction *function = access->function;
    Search search = {.placement = placement,
                     .feeds = calloc(function->register_count + 1, sizeof(bool)),
                     .found = placement->count};
    if (!search.feeds)
        return false;
    follow(&search, wg_access_address(access)->items);
    while (search.grew) {
        search.grew = false;
        for (uint32_t i = function->instruction_count; i-- > 0;)
            follow_sources(&search, &function->instructions[i]);
    }
    free(search.feeds);
    *alias = search.ambiguous ? placement->count : search.found;
    return true;
}
