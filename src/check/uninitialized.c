// Words what the executor finds as it follows unwritten bytes through registers. The cause is the load; where
// its value came to matter is only an example.
#include "check/findings.h"

#include <inttypes.h>

// The uses, in the current cluster, of what one load read at one address. They wait for its end, when it is
// known whether a race explains them.
typedef struct Uses {
    WgUndefinedUse first;
    WgCallSite call_site; // of that use
    const WgInstruction
        *load_call; // the user's, if a library function got the value, other than from shared memory
    uint64_t count;
} Uses;

typedef struct Uninitialized {
    WgCheck check;
    WgFindings *findings;
    WG_VEC(Uses) uses;
    WgMap positions;  // in `uses`, from 1
    WgMap calls;      // by load of a library function and variable: the user's call that first ran it
    WgMap load_calls; // likewise for other loads and for shuffles, by thread too: the call that last ran it
    WgMap tallies;    // by Line: the uses that this instance has reported
    bool has_enough;  // for some line
    const WgPlace **own_places; // by instruction id; each is found when first needed
} Uninitialized;

static const char *const consequences[] = {
    [WG_USE_BRANCH] = "decides a branch",
    [WG_USE_ADDRESS] = "decides an address",
    [WG_USE_GLOBAL_STORE] = "reaches global memory",
    [WG_USE_PRINT] = "is printed",
};

static const char fresh_memory_note[] = "`cudaMalloc` does not clear memory: a first run often finds 0 "
                                        "there, and a later one what was freed before";

static uint32_t element_bytes(const WgInstruction *load) {
    return load->type_count ? WG_MAX(1, wg_type_bits(load->types[0]) / 8) : 1;
}

static bool loads_floats(const WgInstruction *load) {
    if (load->type_count && wg_type_is_float(load->types[0]))
        return true;
    const WgOperand *result =
        load->operands[0].kind == WG_OPERAND_VECTOR ? load->operands[0].items : load->operands;
    return result->kind == WG_OPERAND_REGISTER &&
           wg_type_is_float(load->function->registers[result->index].type);
}

// Whether a store to the same cell follows the load, as in `sums[i] += x`.
static bool is_part_of_update(const WgInstruction *load) {
    enum { MAX_DISTANCE = 8 };
    const WgInstruction *end = load->function->instructions + load->function->instruction_count;
    for (const WgInstruction *at = load + 1; at < end && at - load < MAX_DISTANCE; at++) {
        const WgOperand *read = &load->operands[1], *written = at->operands;
        if (wg_instruction_is(at, WG_OP_ST) && wg_instruction_is(load, WG_OP_LD) &&
            at->space == load->space && written->value == read->value &&
            written->items->kind == read->items->kind &&
            (read->items->kind == WG_OPERAND_VARIABLE ? written->items->variable == read->items->variable
                                                      : written->items->index == read->items->index))
            return true;
    }
    return false;
}

static const char *cure(WgFindings *findings, const WgInstruction *load, const char *variable) {
    if (wg_site_op(load) == WG_SITE_ATOMIC)
        return wg_say(findings, "clear %s first, with `__syncthreads()` before the first atomic", variable);
    if (is_part_of_update(load))
        return wg_say(findings, "give %s a starting value, such as 0, before the first update", variable);
    return "write every element that is read (0 for a tile's padding) before the barrier, or leave out the "
           "unwritten ones with a condition";
}

static bool is_from_shuffle(const WgUndefinedUse *use) {
    return use->load->opcode->family == WG_FAMILY_WARP;
}

static bool is_from_shared(const WgUndefinedUse *use) {
    return use->space == WG_SHARED && !is_from_shuffle(use);
}

static WgFindingLocation locate_use(WgFindings *findings, const Uses *uses) {
    const WgUndefinedUse *use = &uses->first;
    WgFindingLocation location =
        wg_findings_locate(findings, uses->call_site,
                           wg_say(findings, "the value %s here, in %s", consequences[use->kind],
                                  wg_say_thread(findings, use->block, use->thread)));
    location.incidental = true;
    return location;
}

static void describe_shuffle(WgFindings *findings, const WgCause *cause, const Uses *uses) {
    const WgUndefinedUse *use = &uses->first;
    WgFindingLocation locations[] = {
        wg_findings_locate(findings, cause->call_sites[0],
                           wg_say(findings, "%s reads lane %u, which is absent or outside its mask",
                                  wg_say_thread(findings, use->block, use->load_thread),
                                  (uint32_t)use->address)),
        locate_use(findings, uses),
    };
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .cause = "shuffle",
        .message =
            wg_say(findings, "a value shuffled from a lane that takes no part %s", consequences[use->kind]),
        .count = uses->count,
        .locations = locations,
        .location_count = WG_COUNT(locations),
        .notes = {"what a shuffle reads from a lane that has exited, does not exist or is not in the mask is "
                  "undefined; a GPU often gives 0, which hides the fault in a sum"},
        .help =
            "use the result only where the source lane takes part, as in `if (lane + offset < count)`, or "
            "let all 32 lanes shuffle, the spare ones with a neutral value",
    };
    wg_findings_add(findings, cause, &finding);
}

static void describe_shared(WgFindings *findings, const WgCause *cause, const Uses *uses) {
    const WgUndefinedUse *use = &uses->first;
    bool atomic = wg_site_op(use->load) == WG_SITE_ATOMIC;
    WgThreadAccess load = {cause->call_sites[0],         use->block,      use->load_thread,
                           atomic ? WG_ATOMIC : WG_READ, cause->variable, use->address,
                           element_bytes(use->load)};
    const char *variable = wg_say_variable(findings, cause->variable), *consequence = consequences[use->kind];
    WgFindingLocation locations[] = {
        wg_findings_locate_access(findings, &load,
                                  wg_say(findings, "%s %s {0}, which nothing has written",
                                         wg_say_thread(findings, use->block, use->load_thread),
                                         wg_access_verb(load.kind))),
        locate_use(findings, uses),
    };
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .message = wg_say(findings, "an unwritten value of %s %s", variable, consequence),
        .count = uses->count,
        .locations = locations,
        .location_count = WG_COUNT(locations),
        .notes =
            {"shared memory starts with what an earlier block left there, which on an idle GPU is often 0"},
        .help = cure(findings, use->load, variable),
    };
    if (!atomic && loads_floats(use->load))
        finding.notes[1] =
            "multiplying by 0 does not hide it: if the bits are a NaN or an infinity, that gives NaN";
    wg_findings_add(findings, cause, &finding);
}

static const char *say_region(WgFindings *findings, const WgRegion *region) {
    return wg_say(findings, "an allocation of %" PRIu64 " bytes", region->size);
}

// Which block's atomic comes first to a cell depends on timing, so the finding names neither.
static void describe_global_atomic(WgFindings *findings, const WgCause *cause, const Uses *uses) {
    WgFindingLocation location =
        wg_findings_locate(findings, cause->call_sites[0],
                           wg_say(findings, "this updates bytes that nothing has written, in %s",
                                  say_region(findings, uses->first.region)));
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .space = WG_IN_GLOBAL,
        .message = "an atomic starts from an unwritten value in global memory",
        .count = uses->count,
        .locations = &location,
        .location_count = 1,
        .notes = {fresh_memory_note},
        .help = "clear the memory first, as with `cudaMemset`, before each launch that accumulates into it",
    };
    wg_findings_add(findings, cause, &finding);
}

static const char *cure_elsewhere(const WgUndefinedUse *use) {
    if (use->space == WG_LOCAL)
        return "give the variable a starting value, as in `float sums[8] = {};`, or read only what was "
               "written";
    if (is_part_of_update(use->load))
        return "clear the memory first, as with `cudaMemset`, or let the first update store with `=`";
    return "write these bytes before the launch, with a copy, a memset or a kernel, or leave them out with a "
           "condition; check the size of the copy that should have filled them";
}

static void describe_elsewhere(WgFindings *findings, const WgCause *cause, const Uses *uses) {
    const WgUndefinedUse *use = &uses->first;
    bool is_global = use->space == WG_GLOBAL;
    const char *space = is_global ? "global" : "local";
    const char *bytes = is_global ? wg_say(findings, "byte %" PRIu64 " of %s", use->address,
                                           say_region(findings, use->region))
                                  : "a part of a local variable";
    WgFindingLocation locations[] = {
        wg_findings_locate(findings, cause->call_sites[0],
                           wg_say(findings, "%s reads %s, which nothing has written",
                                  wg_say_thread(findings, use->block, use->load_thread), bytes)),
        locate_use(findings, uses),
    };
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .space = wg_finding_space(use->space),
        .message =
            use->kind == WG_USE_GLOBAL_STORE
                ? wg_say(findings, "a result is computed from unwritten %s memory, and stored", space)
                : wg_say(findings, "an unwritten value in %s memory %s", space, consequences[use->kind]),
        .count = uses->count,
        .locations = locations,
        .location_count = WG_COUNT(locations),
        .notes = {is_global ? fresh_memory_note
                            : "a local variable starts with what an earlier thread or call left there",
                  is_global ? "bytes that were only copied from unwritten ones count as unwritten too"
                            : NULL},
        .help = cure_elsewhere(use),
    };
    wg_findings_add(findings, cause, &finding);
}

// An order that does not depend on which threads ran together.
static int compare_uses(const WgUndefinedUse *a, const WgUndefinedUse *b) {
    const uint64_t x[] = {a->load->id, a->block, a->thread, a->instruction->id, a->address};
    const uint64_t y[] = {b->load->id, b->block, b->thread, b->instruction->id, b->address};
    for (size_t i = 0; i < WG_COUNT(x); i++)
        if (x[i] != y[i])
            return x[i] < y[i] ? -1 : 1;
    return 0;
}

static int by_first_use(const void *a, const void *b) {
    return compare_uses(&((const Uses *)a)->first, &((const Uses *)b)->first);
}

// Copying a struct copies its padding too.
static bool copies_padding(WgFindings *findings, const WgUndefinedUse *use) {
    return use->kind == WG_USE_GLOBAL_STORE && wg_findings_is_padding(findings, use->load, use->address);
}

// By the time that a value is used, the call that loaded it has returned.
static void on_access(WgObserver *self, const WgAccess *access) {
    Uninitialized *check = (Uninitialized *)self;
    const WgCheckContext *context = check->findings->context;
    if (access->kind == WG_WRITE || !context->in_library[access->instruction->id] || !access->mask->warps) {
        wg_check_settle(&check->check, access);
        return;
    }
    uintptr_t key[] = {(uintptr_t)access->instruction, wg_variable_at(context, access->lowest)};
    if (wg_map_get(&check->calls, key, sizeof key))
        return;
    WgCallSite call_site = wg_findings_call_site(check->findings, access->instruction, access->block,
                                                 wg_mask_first(access->mask));
    check->check.failed |= !wg_map_put(&check->calls, key, sizeof key, (void *)call_site.call);
}

static uint64_t most_count(void) {
    return wg_kind_info(WG_FINDING_UNINITIALIZED)->most_count;
}

static void on_undefined_use(WgObserver *self, const WgUndefinedUse *use) {
    Uninitialized *check = (Uninitialized *)self;
    WgFindings *findings = check->findings;
    if (is_from_shared(use) && copies_padding(findings, use))
        return;
    WgCallSite call_site = wg_findings_call_site(findings, use->instruction, use->block, use->thread);
    uint64_t address = use->space == WG_SHARED ? use->address : 0; // elsewhere there would be too many
    uintptr_t loader[] = {(uintptr_t)use->load, use->block, use->load_thread, address};
    if (use->kind == WG_USE_NONE) {
        if (findings->context->in_library[use->load->id])
            check->check.failed |=
                !wg_map_put(&check->load_calls, loader, sizeof loader, (void *)call_site.call);
        return;
    }
    Uses these = {*use, call_site, wg_map_get(&check->load_calls, loader, sizeof loader),
                  WG_MIN(use->count, most_count())};
    uintptr_t key[] = {(uintptr_t)use->load, use->space, address, (uintptr_t)these.load_call};
    uintptr_t position = (uintptr_t)wg_map_get(&check->positions, key, sizeof key);
    if (!position) {
        check->check.failed |= !WG_PUSH(&check->uses, these) ||
                               !wg_map_put(&check->positions, key, sizeof key, (void *)check->uses.count);
        return;
    }
    Uses *known = &check->uses.items[position - 1];
    these.count = known->count = WG_MIN(known->count + use->count, most_count());
    if (compare_uses(use, &known->first) < 0)
        *known = these;
}

// ---- Findings that come again ----
//
// Following undefined bits is slow. A finding's count stops at a limit, so once one instance has come to
// that, it loses nothing by not following that line's loads any more, and the count is the same for any
// number of instances.

typedef struct Line {
    const char *file;
    uint32_t number;
    uint16_t space, variable;
} Line;

// False for a load whose finding also depends on its callers.
static bool find_line(Uninitialized *check, const WgInstruction *load, WgSpace space, uint64_t address,
                      Line *line) {
    const WgCheckContext *context = check->findings->context;
    if (!check->own_places)
        check->own_places =
            (const WgPlace **)calloc(context->kernel.module->instruction_count, sizeof *check->own_places);
    if (!check->own_places || context->in_library[load->id])
        return false;
    const WgPlace *place = check->own_places[load->id] = check->own_places[load->id] ?: wg_own_place(load);
    if (!place)
        return false;
    uint32_t variable = space == WG_SHARED ? wg_variable_at(context, (uint32_t)address) : WG_NO_VARIABLE;
    *line = (Line){place->file, place->line, (uint16_t)space, (uint16_t)variable};
    return true;
}

static void tally(Uninitialized *check, const Uses *uses) {
    Line line;
    if (is_from_shuffle(&uses->first) ||
        !find_line(check, uses->first.load, uses->first.space, uses->first.address, &line))
        return;
    uintptr_t count = (uintptr_t)wg_map_get(&check->tallies, &line, sizeof line) + uses->count;
    check->has_enough |= count >= most_count();
    check->check.failed |= !wg_map_put(&check->tallies, &line, sizeof line, (void *)count);
}

static bool knows_unwritten(WgObserver *self, const WgInstruction *load, WgSpace space, uint32_t address) {
    Uninitialized *check = (Uninitialized *)self;
    Line line;
    return check->has_enough && find_line(check, load, space, address, &line) &&
           (uintptr_t)wg_map_get(&check->tallies, &line, sizeof line) >= most_count();
}

// ---- The end of a cluster ----

static void report_without_variable(WgFindings *findings, const Uses *uses) {
    const WgUndefinedUse *use = &uses->first;
    WgCause cause = {{{use->load, uses->load_call}}, WG_FINDING_UNINITIALIZED, WG_NO_VARIABLE, use->space, 0};
    if (wg_findings_repeat(findings, &cause, uses->count))
        return;
    if (is_from_shuffle(use))
        describe_shuffle(findings, &cause, uses);
    else if (use->space == WG_GLOBAL && use->load->opcode->access == WG_UPDATES &&
             use->instruction == use->load)
        describe_global_atomic(findings, &cause, uses);
    else
        describe_elsewhere(findings, &cause, uses);
}

static void report_uses(void *context) {
    Uninitialized *check = context;
    WgFindings *findings = check->findings;
    if (check->uses.count)
        qsort(check->uses.items, check->uses.count, sizeof(Uses), by_first_use);
    for (size_t i = 0; i < check->uses.count; i++) {
        const Uses *uses = &check->uses.items[i];
        if (!is_from_shared(&uses->first)) {
            tally(check, uses);
            report_without_variable(findings, uses);
            continue;
        }
        uint32_t variable = wg_variable_at(findings->context, uses->first.address);
        uintptr_t key[] = {(uintptr_t)uses->first.load, variable};
        WgCause cause = {.call_sites = {{uses->first.load, wg_map_get(&check->calls, key, sizeof key)}},
                         .kind = WG_FINDING_UNINITIALIZED,
                         .variable = variable};
        if (wg_is_cascade(&findings->cascades, WG_FINDING_UNINITIALIZED, uses->first.load,
                          uses->first.address))
            continue;
        tally(check, uses);
        if (!wg_findings_repeat(findings, &cause, uses->count))
            describe_shared(findings, &cause, uses);
    }
    if (check->uses.count)
        wg_map_free(&check->positions);
    if (check->calls.count)
        wg_map_free(&check->calls);
    if (check->load_calls.count)
        wg_map_free(&check->load_calls);
    check->uses.count = 0;
}

static void on_finish(WgObserver *self) {
    wg_findings_defer(((Uninitialized *)self)->findings, report_uses, self);
}

static void close_check(WgCheck *self) {
    Uninitialized *check = (Uninitialized *)self;
    free(check->uses.items);
    wg_map_free(&check->positions);
    wg_map_free(&check->calls);
    wg_map_free(&check->load_calls);
    wg_map_free(&check->tallies);
    free((void *)check->own_places);
    free(check);
}

WgCheck *wg_uninitialized_check_open(const WgCheckContext *context, WgFindings *findings) {
    Uninitialized *check = calloc(1, sizeof *check);
    if (!check)
        return NULL;
    check->check = (WgCheck){.events = {.undefined_use = on_undefined_use,
                                        .knows_unwritten = knows_unwritten,
                                        .finish = on_finish},
                             .close = close_check};
    check->findings = findings;
    WG_EACH_INSTRUCTION (instruction, context)
        if (context->in_library[instruction->id])
            check->check.events.access = on_access;
    return &check->check;
}
