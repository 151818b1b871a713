// Words what the executor finds as it follows unwritten bytes through registers. The cause is the load; where
// its value came to matter is only an example.
#include "check/findings.h"

typedef struct Uninitialized {
    WgCheck check;
    WgFindings *findings;
} Uninitialized;

static const char *const consequences[] = {
    [WG_USE_BRANCH] = "decides a branch",
    [WG_USE_ADDRESS] = "decides an address",
    [WG_USE_GLOBAL_STORE] = "reaches global memory",
    [WG_USE_PRINT] = "is printed",
};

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

static void describe(WgFindings *findings, const WgCause *cause, const WgUndefinedUse *use) {
    bool atomic = wg_site_op(use->load) == WG_SITE_ATOMIC;
    WgThreadAccess load = {
        cause->origins[0], use->block,   use->load_thread,        atomic ? WG_ATOMIC : WG_READ,
        cause->variable,   use->address, element_bytes(use->load)};
    const char *variable = wg_say_variable(findings, cause->variable), *consequence = consequences[use->kind];
    WgFindingLocation locations[] = {
        wg_findings_locate_access(findings, &load,
                                  wg_say(findings, "%s %s {0}, which nothing has written",
                                         wg_say_thread(findings, use->block, use->load_thread),
                                         wg_access_verb(load.kind))),
        wg_findings_locate(findings, wg_findings_origin(findings, use->instruction, use->block, use->thread),
                           wg_say(findings, "the value %s here, in %s", consequence,
                                  wg_say_thread(findings, use->block, use->thread))),
    };
    locations[1].incidental = true;
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .message = wg_say(findings, "an unwritten value of %s %s", variable, consequence),
        .count = use->count,
        .locations = locations,
        .location_count = WG_COUNT(locations),
        .notes =
            {"shared memory starts with what an earlier block left there, which on an idle GPU is often 0"},
        .help = atomic ? wg_say(findings, "clear %s first, with `__syncthreads()` before the first atomic",
                                variable)
                       : "write every element that is read (0 for a tile's padding) before the barrier, or "
                         "leave out the unwritten ones with a condition",
    };
    if (!atomic && loads_floats(use->load))
        finding.notes[1] =
            "multiplying by 0 does not hide it: if the bits are a NaN or an infinity, that gives NaN";
    wg_findings_add(findings, cause, &finding);
}

static void on_undefined_use(WgObserver *self, const WgUndefinedUse *use) {
    WgFindings *findings = ((Uninitialized *)self)->findings;
    WgCause cause = {.origins = {{use->load, NULL}},
                     .kind = WG_FINDING_UNINITIALIZED,
                     .variable = wg_variable_at(findings->context, use->address)};
    if (!wg_findings_repeat(findings, &cause, use->count))
        describe(findings, &cause, use);
}

WgCheck *wg_uninitialized_check_open(const WgCheckContext *context, WgFindings *findings) {
    (void)context;
    Uninitialized *check = malloc(sizeof *check);
    if (!check)
        return NULL;
    *check =
        (Uninitialized){{.events = {.undefined_use = on_undefined_use}, .close = wg_check_free}, findings};
    return &check->check;
}
