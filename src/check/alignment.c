// Accesses that are misaligned, and those that are aligned only because of where their variable happens to
// lie.
#include "check/findings.h"

#include <inttypes.h>
#include <string.h>

typedef enum Answer { UNKNOWN, YES, NO } Answer;

// Why an access to shared memory lacks its alignment, or the promise of it.
typedef enum Reason { PLACEMENT, CARVING, ROWS, INDEX, LUCK } Reason;

// The accesses of the current cluster that one change would cure. They are worded at its end.
typedef struct Spread {
    Reason reason;
    WgThreadAccess first;
    uint32_t needed; // the most
    uint64_t count;
    WgLines lines;
} Spread;

typedef struct Alignment {
    WgCheck check;
    const WgCheckContext *context;
    WgFindings *findings;
    WG_VEC(Spread) spreads;
    uint8_t realigned[]; // an Answer by variable: does the code itself look at the address's alignment?
} Alignment;

static const WgPlacedVariable *placed(const Alignment *alignment, uint32_t variable) {
    return &alignment->context->kernel.placement->variables[variable];
}

static const char *say_declare(WgFindings *findings, uint32_t variable, uint32_t needed) {
    return wg_say(findings,
                  "declare %s with `__align__(%u)`, as a vector type, or in a union with the wider type",
                  wg_say_variable(findings, variable), needed);
}

// An odd index is the fault of its own line; the other reasons lie with the variable.
static void add_to_spread(Alignment *alignment, Reason reason, const WgThreadAccess *access, uint32_t needed,
                          uint32_t count) {
    for (size_t i = 0; i < alignment->spreads.count; i++) {
        Spread *spread = &alignment->spreads.items[i];
        if (spread->reason != reason || spread->first.variable != access->variable ||
            (reason == INDEX && spread->first.call_site.instruction != access->call_site.instruction))
            continue;
        spread->count += count;
        wg_lines_add(&spread->lines, access->call_site);
        if (needed > spread->needed) {
            spread->first = *access;
            spread->needed = needed;
        }
        return;
    }
    Spread spread = {reason, *access, needed, count, {{access->call_site}, 1}};
    alignment->check.failed |= !WG_PUSH(&alignment->spreads, spread);
}

// ---- Misaligned ----

static Reason reason_for(const Alignment *alignment, const WgThreadAccess *access, uint32_t needed) {
    if (access->variable == WG_NO_VARIABLE)
        return INDEX;
    const WgPlacedVariable *place = placed(alignment, access->variable);
    uint32_t offset = access->address - place->offset;
    if (offset % needed == 0)
        return PLACEMENT;
    uint32_t row = wg_declared_row_bytes(wg_declaration_of(alignment->context, access->variable));
    if (row && offset % row % needed == 0)
        return ROWS;
    return place->is_dynamic ? CARVING : INDEX;
}

static void word_rows(WgFindings *findings, const Spread *spread, WgFinding *finding) {
    const WgDeclaration *declaration = wg_declaration_of(findings->context, spread->first.variable);
    uint32_t row = wg_declared_row_bytes(declaration), padded = (uint32_t)wg_align_up(row, spread->needed);
    finding->notes[1] =
        wg_say(findings,
               "each row of %s has %u bytes, so padded rows start off the %u-byte boundary that a "
               "vector access needs",
               wg_say_variable(findings, spread->first.variable), row, spread->needed);
    finding->help =
        wg_say(findings,
               "pad rows to a multiple of %u bytes (%u elements here), swizzle instead of padding, or "
               "access single elements",
               spread->needed, padded / (declaration ? declaration->element_bytes : 1));
}

static void word_reason(const Alignment *alignment, const Spread *spread, WgFinding *finding) {
    WgFindings *findings = alignment->findings;
    uint32_t variable = spread->first.variable, needed = spread->needed;
    const WgPlacedVariable *place = placed(alignment, variable);
    const char *name = wg_say_variable(findings, variable);
    uint32_t offset = spread->first.address - place->offset;
    switch (spread->reason) {
    case PLACEMENT:
        finding->notes[1] = wg_say(findings,
                                   "%s is declared with an alignment of only %u, and what lies before it "
                                   "puts it at address %u",
                                   name, place->variable->alignment, place->offset);
        finding->help = say_declare(findings, variable, needed);
        break;
    case CARVING:
        finding->notes[1] = wg_say(findings,
                                   "it is %u bytes into %s: an array carved from dynamic memory after "
                                   "an odd-sized one, or an odd index or row length under a wider cast",
                                   offset, name);
        finding->help = wg_say(findings,
                               "carve the arrays in another order, the most strictly aligned first, or "
                               "round the offset up to a multiple of %u (%u here)",
                               needed, (uint32_t)wg_align_up(offset, needed));
        break;
    case ROWS: word_rows(findings, spread, finding); break;
    default:
        finding->notes[1] =
            wg_say(findings,
                   "it is %u bytes into %s: an odd index, or an odd or padded row length, under a "
                   "cast to a wider type",
                   offset, name);
        finding->help =
            wg_say(findings,
                   "keep the offset, and the length of each row, a multiple of %u bytes, or declare %s "
                   "as a vector type and index that",
                   needed, name);
    }
}

static const char *say_general_cure(WgFindings *findings, uint32_t needed) {
    return wg_say(
        findings,
        "keep the offset, and the length of each row, a multiple of %u bytes, or access single elements",
        needed);
}

static WgFindingLocation word_shared(const Alignment *alignment, const Spread *spread, WgFinding *finding) {
    WgFindings *findings = alignment->findings;
    const WgThreadAccess *access = &spread->first;
    finding->severity = WG_SEVERITY_ERROR;
    finding->message = wg_say(findings, "an access to %s is not aligned to %u bytes",
                              wg_say_variable(findings, access->variable), spread->needed);
    finding->notes[0] = wg_say(findings,
                               "shared address %u is %u past a multiple of %u; a GPU stops the kernel "
                               "with \"misaligned address\"",
                               access->address, access->address % spread->needed, spread->needed);
    finding->help = say_general_cure(findings, spread->needed);
    if (access->variable != WG_NO_VARIABLE)
        word_reason(alignment, spread, finding);
    const char *label =
        wg_say(findings, "%s %s %u bytes at {0}", wg_say_thread(findings, access->block, access->thread),
               wg_access_verb(access->kind), access->bytes);
    return wg_findings_locate_access(findings, access, label);
}

// Global addresses differ from run to run, so it gives offsets.
static WgFindingLocation word_other(WgFindings *findings, const WgFault *fault, WgCallSite call_site,
                                    WgFinding *finding) {
    const char *space = fault->space == WG_LOCAL   ? "local"
                        : fault->space == WG_PARAM ? "parameter"
                                                   : "global";
    finding->cause = space;
    finding->message =
        wg_say(findings, "an access to %s memory is not aligned to %u bytes", space, fault->needed);
    finding->notes[0] = wg_say(findings,
                               "the address is %u past a multiple of %u; a GPU stops the kernel with "
                               "\"misaligned address\"",
                               (uint32_t)(fault->address % fault->needed), fault->needed);
    const char *where = fault->region ? wg_say(findings, " at offset %" PRId64 " of its allocation",
                                               (int64_t)(fault->address - fault->region->start))
                                      : "";
    return wg_findings_locate(findings, call_site,
                              wg_say(findings, "%s %s %u bytes%s",
                                     wg_say_thread(findings, fault->block, fault->thread),
                                     wg_access_verb(fault->access), fault->bytes, where));
}

// The executor has said what is wrong with it.
static WgFindingLocation word_copy(WgFindings *findings, const WgFault *fault, WgCallSite call_site,
                                   WgFinding *finding) {
    finding->cause = "copy";
    finding->message = fault->detail;
    finding->help =
        wg_say(findings, "keep a bulk copy's size and addresses multiples of %u bytes", fault->needed);
    return wg_findings_locate(
        findings, call_site,
        wg_say(findings, "%s starts this copy", wg_say_thread(findings, fault->block, fault->thread)));
}

static void report_swizzle(WgFindings *findings, const WgFault *fault) {
    WgThreadAccess access = wg_findings_faulting_access(findings, fault);
    WgCause cause = {{access.call_site}, WG_FINDING_MISALIGNED, access.variable, UINT32_MAX, 0};
    if (wg_findings_repeat(findings, &cause, fault->count))
        return;
    WgFindingLocation location = wg_findings_locate_access(
        findings, &access,
        wg_say(findings, "%s %s a tile that starts at {0}",
               wg_say_thread(findings, access.block, access.thread), wg_access_verb(access.kind)));
    WgFinding finding = {
        .severity = WG_SEVERITY_WARNING,
        .cause = "swizzle",
        .message = wg_say(findings, "a swizzled tile in %s does not start at a multiple of %u bytes",
                          wg_say_variable(findings, access.variable), fault->needed),
        .count = fault->count,
        .locations = &location,
        .location_count = 1,
        .notes = {wg_say(
            findings,
            "the swizzle goes by shared addresses and repeats every %u bytes; this tile starts %u "
            "bytes into the pattern, so an XOR with the tile's own row number picks the wrong chunks",
            fault->needed, access.address % fault->needed)},
        .help =
            wg_say(findings, "align the tile to %u bytes, with `__align__(%u)` or by rounding its offset up",
                   fault->needed, fault->needed),
    };
    wg_findings_add(findings, &cause, &finding);
}

static void on_fault(WgObserver *self, const WgFault *fault) {
    Alignment *alignment = (Alignment *)self;
    WgFindings *findings = alignment->findings;
    if (fault->kind == WG_FAULT_SWIZZLE_PERIOD)
        report_swizzle(findings, fault);
    if (fault->kind != WG_FAULT_MISALIGNED)
        return;
    WgThreadAccess access = wg_findings_faulting_access(findings, fault);
    if (!fault->detail && wg_space_is_shared(fault->space)) {
        add_to_spread(alignment, reason_for(alignment, &access, fault->needed), &access, fault->needed,
                      fault->count);
        return;
    }
    WgCause cause = {{access.call_site}, WG_FINDING_MISALIGNED, access.variable, fault->space, 0};
    if (wg_findings_repeat(findings, &cause, fault->count))
        return;
    WgFindingLocation location;
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .space = wg_finding_space(fault->space),
        .count = fault->count,
        .locations = &location,
        .location_count = 1,
        .help = say_general_cure(findings, fault->needed),
    };
    location = (fault->detail ? word_copy : word_other)(findings, fault, access.call_site, &finding);
    wg_findings_add(findings, &cause, &finding);
}

// ---- Code that sees to alignment itself ----

static bool carries_address(const WgInstruction *instruction) {
    static const WgOpcodeId opcodes[] = {WG_OP_MOV, WG_OP_CVTA, WG_OP_CVT, WG_OP_ADD, WG_OP_SUB,
                                         WG_OP_NEG, WG_OP_MAD,  WG_OP_OR,  WG_OP_SELP};
    for (size_t i = 0; i < WG_COUNT(opcodes); i++)
        if (wg_instruction_is(instruction, opcodes[i]))
            return instruction->operands[0].kind == WG_OPERAND_REGISTER;
    return false;
}

static bool reads_address(const WgInstruction *instruction, const WgVariable *variable, const bool *derived) {
    for (uint32_t i = 1; i < instruction->operand_count; i++) {
        const WgOperand *operand = &instruction->operands[i];
        if ((operand->kind == WG_OPERAND_VARIABLE && operand->variable == variable) ||
            (operand->kind == WG_OPERAND_REGISTER && derived[operand->index]))
            return true;
    }
    return false;
}

// An `and` that keeps only low bits, the first undeclared one among them, or that clears just those.
static bool masks_low_bits(const WgInstruction *instruction, uint32_t declared) {
    enum { LOW_BITS = 1023 };
    if (!wg_instruction_is(instruction, WG_OP_AND) || instruction->operands[2].kind != WG_OPERAND_INTEGER)
        return false;
    uint32_t mask = (uint32_t)instruction->operands[2].value;
    return mask & declared ? mask <= LOW_BITS : ~mask <= LOW_BITS;
}

static bool function_realigns(const WgFunction *function, const WgVariable *variable, bool *derived) {
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const WgInstruction *instruction = &function->instructions[i];
        if (!reads_address(instruction, variable, derived))
            continue;
        if (masks_low_bits(instruction, variable->alignment))
            return true;
        if (carries_address(instruction))
            derived[instruction->operands[0].index] = true;
    }
    return false;
}

// Whether the kernel tests or rounds an address in the variable, so that a wide access is no matter of luck.
static bool is_realigned(Alignment *alignment, uint32_t variable) {
    const WgModule *module = alignment->context->kernel.module;
    uint8_t *answer = &alignment->realigned[variable];
    if (*answer != UNKNOWN)
        return *answer == YES;
    *answer = NO;
    for (uint32_t f = 0; f < module->function_count; f++) {
        if (!alignment->context->reached[f])
            continue;
        bool *derived = calloc(module->functions[f]->register_count + 1, sizeof *derived);
        alignment->check.failed |= !derived;
        if (derived &&
            function_realigns(module->functions[f], placed(alignment, variable)->variable, derived))
            *answer = YES;
        free(derived);
    }
    return *answer == YES;
}

// ---- Fragile ----

static bool is_promised(const Alignment *alignment, uint32_t variable, uint32_t needed) {
    enum { DYNAMIC_ALIGNMENT = 16 };
    if (variable == WG_NO_VARIABLE)
        return true;
    const WgPlacedVariable *place = placed(alignment, variable);
    // With nothing static before it, dynamic memory starts where the block's memory does.
    return needed <= place->variable->alignment ||
           (place->is_dynamic &&
            (needed <= DYNAMIC_ALIGNMENT || !alignment->context->kernel.placement->static_bytes));
}

static WgFindingLocation word_fragile(const Alignment *alignment, const Spread *spread, WgFinding *finding) {
    WgFindings *findings = alignment->findings;
    WgThreadAccess shown = spread->first;
    const char *name = wg_say_variable(findings, shown.variable);
    finding->severity = WG_SEVERITY_WARNING;
    finding->message = wg_say(findings, "an access to %s is aligned only by luck", name);
    finding->notes[0] = wg_say(findings,
                               "%s is declared with an alignment of only %u; another variable before it, or "
                               "another compiler, can move it and make this a misaligned address",
                               name, placed(alignment, shown.variable)->variable->alignment);
    finding->help = say_declare(findings, shown.variable, spread->needed);
    shown.bytes = spread->needed;
    return wg_findings_locate_access(
        findings, &shown,
        wg_say(findings, "the access at {0} needs an alignment of %u bytes", spread->needed));
}

static void report_fragile(Alignment *alignment, const WgThreadAccess *access, uint32_t needed,
                           uint32_t count) {
    if (!(alignment->context->kernel.disabled_checks >> WG_FINDING_FRAGILE_ALIGNMENT & 1) &&
        !is_realigned(alignment, access->variable))
        add_to_spread(alignment, LUCK, access, needed, count);
}

static void report_thread(Alignment *alignment, const WgAccess *access, uint32_t thread, uint32_t variable,
                          uint32_t count) {
    WgCallSite call_site =
        wg_findings_call_site(alignment->findings, access->instruction, access->block, thread);
    WgThreadAccess first = {call_site,    access->block, thread,
                            access->kind, variable,      access->base + access->offsets[thread],
                            access->bytes};
    report_fragile(alignment, &first, access->bytes, count);
}

static void on_range(WgObserver *self, const WgAccess *access) {
    Alignment *alignment = (Alignment *)self;
    uint32_t needed = wg_instruction_does(access->instruction, WG_READS_TENSOR_MAP) ? 128 : 16;
    if (access->instruction->opcode->async == WG_ASYNC_MBARRIER)
        needed = WG_MIN(access->bytes, 16);
    if (wg_instruction_is(access->instruction, WG_OP_ST_BULK))
        needed = sizeof(uint64_t);
    if (is_promised(alignment, access->variable, needed))
        return;
    uint32_t thread = wg_mask_first(access->mask);
    WgCallSite call_site =
        wg_findings_call_site(alignment->findings, access->instruction, access->block, thread);
    for (WgAccess run = {0}; wg_next_run(access, &run);) {
        WgThreadAccess first = {call_site, run.block, thread, run.kind, run.variable, run.base, run.bytes};
        report_fragile(alignment, &first, needed, 1);
    }
}

static void on_access(WgObserver *self, const WgAccess *access) {
    if (access->is_range) {
        on_range(self, access);
        return;
    }
    Alignment *alignment = (Alignment *)self;
    if (access->variables) {
        WG_EACH_THREAD (thread, access->mask)
            if (!is_promised(alignment, access->variables[thread], access->bytes))
                report_thread(alignment, access, thread, access->variables[thread], 1);
    } else if (!is_promised(alignment, access->variable, access->bytes)) {
        report_thread(alignment, access, wg_mask_first(access->mask), access->variable,
                      wg_mask_count(access->mask));
    } else {
        wg_check_settle(&alignment->check, access);
    }
}

// ---- The end of a cluster ----

// Luck is no news about a variable that has run out of it.
static bool is_misplaced(const Alignment *alignment, uint32_t variable) {
    for (size_t i = 0; i < alignment->spreads.count; i++)
        if (alignment->spreads.items[i].reason == PLACEMENT &&
            alignment->spreads.items[i].first.variable == variable)
            return true;
    return false;
}

static void on_finish(WgObserver *self) {
    Alignment *alignment = (Alignment *)self;
    WgFindings *findings = alignment->findings;
    for (size_t i = 0; i < alignment->spreads.count; i++) {
        const Spread *spread = &alignment->spreads.items[i];
        bool fragile = spread->reason == LUCK;
        WgCause cause = {{spread->first.call_site},
                         fragile ? WG_FINDING_FRAGILE_ALIGNMENT : WG_FINDING_MISALIGNED,
                         spread->first.variable,
                         WG_SHARED,
                         0};
        if ((fragile && is_misplaced(alignment, cause.variable)) ||
            wg_findings_repeat(findings, &cause, spread->count))
            continue;
        WgFindingLocation locations[1 + WG_MAX_LINES];
        WgFinding finding = {.count = spread->count, .locations = locations, .location_count = 1};
        locations[0] = (fragile ? word_fragile : word_shared)(alignment, spread, &finding);
        wg_findings_locate_lines(findings, &spread->lines, &finding);
        wg_findings_add(findings, &cause, &finding);
    }
    alignment->spreads.count = 0;
}

static void close_check(WgCheck *self) {
    free(((Alignment *)self)->spreads.items);
    free(self);
}

WgCheck *wg_alignment_check_open(const WgCheckContext *context, WgFindings *findings) {
    Alignment *alignment = calloc(1, sizeof *alignment + context->kernel.placement->count);
    if (!alignment)
        return NULL;
    alignment->check = (WgCheck){
        .events = {.access = on_access, .hears = WG_HEAR_SHARED, .fault = on_fault, .finish = on_finish},
        .close = close_check};
    alignment->context = context;
    alignment->findings = findings;
    return &alignment->check;
}
