// Accesses outside the variable or the allocation from which their address derives.
#include "check/findings.h"

#include <inttypes.h>

// One instruction's stray accesses to one variable in the current cluster. They are worded at its end, when
// it is known how far they went.
typedef struct Overrun {
    WgThreadAccess first;
    int64_t reach; // bytes from the variable's start to the end of the highest
    uint64_t count;
} Overrun;

typedef struct Bounds {
    WgCheck check;
    const WgCheckContext *context;
    WgFindings *findings;
    WG_VEC(Overrun) overruns;
} Bounds;

// ---- Shared memory ----

static const WgPlacedVariable *placed(const Bounds *bounds, uint32_t variable) {
    return &bounds->context->kernel.placement->variables[variable];
}

static int64_t offset_in(const Bounds *bounds, uint32_t variable, uint32_t address) {
    return (int32_t)(address - (variable == WG_NO_VARIABLE ? 0 : placed(bounds, variable)->offset));
}

// Where the variable is not known, the executor has already held the access against the block's memory.
static bool fits(const Bounds *bounds, uint32_t variable, uint32_t lowest, uint32_t highest, uint32_t bytes) {
    if (variable == WG_NO_VARIABLE)
        return true;
    const WgPlacedVariable *place = placed(bounds, variable);
    uint64_t size = place->is_dynamic ? bounds->context->dynamic_bytes : place->variable->size;
    return lowest >= place->offset && (uint64_t)highest + bytes <= place->offset + size;
}

static void note_overrun(Bounds *bounds, const WgThreadAccess *access, uint32_t highest, uint64_t count) {
    int64_t reach = offset_in(bounds, access->variable, highest) + access->bytes;
    for (size_t i = bounds->overruns.count; i-- > 0;) {
        Overrun *known = &bounds->overruns.items[i];
        if (known->first.call_site.instruction == access->call_site.instruction &&
            known->first.call_site.call == access->call_site.call &&
            known->first.variable == access->variable) {
            known->reach = WG_MAX(known->reach, reach);
            known->count += count;
            return;
        }
    }
    bounds->check.failed |= !WG_PUSH(&bounds->overruns, (Overrun){*access, reach, count});
}

static void check_each_thread(Bounds *bounds, const WgAccess *access) {
    WG_EACH_THREAD (thread, access->mask) {
        uint32_t variable = access->variables ? access->variables[thread] : access->variable;
        uint32_t address = access->base + access->offsets[thread];
        if (fits(bounds, variable, address, address, access->bytes))
            continue;
        WgCallSite call_site =
            wg_findings_call_site(bounds->findings, access->instruction, access->block, thread);
        WgThreadAccess stray = {call_site, access->block, thread,       access->kind,
                                variable,  address,       access->bytes};
        note_overrun(bounds, &stray, address, 1);
        wg_findings_explain(bounds->findings, WG_STRAYED, access->instruction, address, access->bytes);
    }
}

static void check_run(Bounds *bounds, const WgAccess *access) {
    if (fits(bounds, access->variable, access->base, access->base, access->bytes))
        return;
    uint32_t thread = wg_mask_first(access->mask);
    WgCallSite call_site =
        wg_findings_call_site(bounds->findings, access->instruction, access->block, thread);
    WgThreadAccess stray = {call_site,        access->block, thread,       access->kind,
                            access->variable, access->base,  access->bytes};
    note_overrun(bounds, &stray, access->base, 1);
    wg_findings_explain(bounds->findings, WG_STRAYED, access->instruction, access->base, access->bytes);
}

static void on_access(WgObserver *self, const WgAccess *access) {
    Bounds *bounds = (Bounds *)self;
    if (!access->variables && fits(bounds, access->variable, access->lowest, access->highest, access->bytes))
        wg_check_settle(&bounds->check, access);
    else if (!access->is_range)
        check_each_thread(bounds, access);
    else
        for (WgAccess run = {0}; wg_next_run(access, &run);)
            check_run(bounds, &run);
}

// The element size by which the launch's size would just have had to be multiplied, or 0.
static uint32_t missing_factor(uint32_t given, int64_t reach) {
    for (uint32_t factor = 2; factor <= 16; factor *= 2)
        if (reach <= (int64_t)given * factor)
            return 4 * reach > 3 * (int64_t)given * factor ? factor : 0;
    return 0;
}

static int64_t farthest_reach(const Bounds *bounds, uint32_t variable) {
    int64_t reach = 0;
    for (size_t i = 0; i < bounds->overruns.count; i++)
        if (bounds->overruns.items[i].first.variable == variable)
            reach = WG_MAX(reach, bounds->overruns.items[i].reach);
    return reach;
}

static void word_dynamic_size(Bounds *bounds, uint32_t variable, WgFinding *finding) {
    WgFindings *findings = bounds->findings;
    uint32_t given = bounds->context->dynamic_bytes;
    int64_t reach = farthest_reach(bounds, variable);
    uint32_t factor = missing_factor(given, reach);
    finding->notes[0] =
        wg_say(findings, "the launch gives %u bytes of dynamic shared memory, and this block uses %" PRId64,
               given, reach);
    if (!given)
        finding->help = wg_say(
            findings,
            "pass the size in bytes as the launch's third argument: `<<<grid, block, %" PRId64 ">>>`", reach);
    else if (factor)
        finding->help = wg_say(findings,
                               "the launch's size is in bytes, and %u looks like a count of elements: "
                               "multiply it by their `sizeof`, %u",
                               given, factor);
    else
        finding->help = "launch with more bytes, or keep the index below the size";
}

static const char *word_landing(Bounds *bounds, const WgThreadAccess *access) {
    const WgCheckContext *context = bounds->context;
    uint32_t last = access->address + access->bytes - 1;
    bool starts_inside = wg_variable_at(context, access->address) == access->variable;
    uint32_t neighbour = wg_variable_at(context, starts_inside ? last : access->address);
    if (neighbour != WG_NO_VARIABLE && neighbour != access->variable)
        return wg_say(bounds->findings, "the access lands in %s, so a GPU goes on without an error",
                      wg_say_variable(bounds->findings, neighbour));
    return NULL;
}

static void word_overrun(Bounds *bounds, const WgThreadAccess *access, WgFinding *finding) {
    WgFindings *findings = bounds->findings;
    if (access->variable == WG_NO_VARIABLE) {
        finding->message =
            wg_say(findings, "%s outside the block's shared memory", wg_access_gerund(access->kind));
        finding->notes[0] =
            wg_say(findings, "the block's shared memory ends at address %u", bounds->context->shared_end);
        finding->help = "check how the address is computed, and the size given at the launch";
        return;
    }
    const char *name = wg_say_variable(findings, access->variable);
    uint32_t rank = access->address >> WG_RANK_SHIFT, blocks = bounds->context->cluster_blocks;
    if (blocks > 1 && rank >= blocks && rank < 2 * WG_MAX_CLUSTER &&
        wg_variable_at(bounds->context, access->address % (1 << WG_RANK_SHIFT)) == access->variable) {
        finding->message = wg_say(findings, "%s %s of block rank %u, in a cluster of %u",
                                  wg_access_gerund(access->kind), name, rank, blocks);
        finding->help = "keep the rank below the cluster's size";
        return;
    }
    bool before = offset_in(bounds, access->variable, access->address) < 0;
    finding->message = wg_say(findings, "%s %s of %s", wg_access_gerund(access->kind),
                              before ? "before the start" : "past the end", name);
    if (!before && placed(bounds, access->variable)->is_dynamic) {
        word_dynamic_size(bounds, access->variable, finding);
        return;
    }
    finding->notes[0] =
        wg_say(findings, "%s has %u bytes, and this access is to bytes %" PRId64 " to %" PRId64, name,
               wg_variable_bytes(bounds->context, access->variable),
               offset_in(bounds, access->variable, access->address),
               offset_in(bounds, access->variable, access->address) + access->bytes - 1);
    finding->notes[1] = word_landing(bounds, access);
    finding->help =
        before ? "guard the access, or leave room for a halo, so that the index cannot be negative"
               : "guard the access so that the index stays inside the array, or make the array larger";
}

// Whether the launch is at fault, rather than the line.
static bool lacks_dynamic_bytes(const Bounds *bounds, const WgThreadAccess *access) {
    if (access->variable == WG_NO_VARIABLE || !placed(bounds, access->variable)->is_dynamic ||
        offset_in(bounds, access->variable, access->address) < 0)
        return false;
    uint32_t given = bounds->context->dynamic_bytes;
    return !given || missing_factor(given, farthest_reach(bounds, access->variable));
}

// Moves into the overrun at `index` all later ones for which the launch's size is to blame too.
static void absorb_others(Bounds *bounds, size_t index, WgLines *lines) {
    for (size_t i = index + 1; i < bounds->overruns.count; i++) {
        Overrun *other = &bounds->overruns.items[i];
        if (!lacks_dynamic_bytes(bounds, &other->first))
            continue;
        wg_lines_add(lines, other->first.call_site);
        bounds->overruns.items[index].count += other->count;
        other->count = 0;
    }
}

static void report_overrun(Bounds *bounds, const Overrun *overrun, const WgLines *lines) {
    WgFindings *findings = bounds->findings;
    const WgThreadAccess *access = &overrun->first;
    WgCause cause = {{access->call_site}, WG_FINDING_OUT_OF_BOUNDS, access->variable, WG_SHARED, 0};
    if (wg_findings_repeat(findings, &cause, overrun->count))
        return;
    const char *label = wg_say(findings, "%s %s {0}", wg_say_thread(findings, access->block, access->thread),
                               wg_access_verb(access->kind));
    WgFindingLocation locations[1 + WG_MAX_LINES] = {wg_findings_locate_access(findings, access, label)};
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR, .count = overrun->count, .locations = locations, .location_count = 1};
    wg_findings_locate_lines(findings, lines, &finding);
    word_overrun(bounds, access, &finding);
    wg_findings_add(findings, &cause, &finding);
}

static void on_finish(WgObserver *self) {
    Bounds *bounds = (Bounds *)self;
    for (size_t i = 0; i < bounds->overruns.count; i++) {
        const Overrun *overrun = &bounds->overruns.items[i];
        if (!overrun->count)
            continue;
        WgLines lines = {0};
        if (lacks_dynamic_bytes(bounds, &overrun->first))
            absorb_others(bounds, i, &lines);
        report_overrun(bounds, overrun, &lines);
    }
    bounds->overruns.count = 0;
}

// ---- Other memory ----

// Gives where the access went, for the label. Addresses differ from run to run, so it gives offsets.
static const char *word_near_region(WgFindings *findings, const WgFault *fault, WgFinding *finding) {
    const WgRegion *region = fault->region;
    int64_t offset = (int64_t)(fault->address - region->start);
    const char *doing = wg_access_gerund(fault->access);
    const char *name = region->name ? wg_say_symbol(findings, region->name) : "a global allocation";
    if (region->freed) {
        finding->cause = "freed";
        finding->message = wg_say(findings, "%s global memory after it was freed", doing);
        finding->help = "free the allocation only after the last launch that uses it";
    } else if (offset >= 0 && (uint64_t)offset + fault->bytes <= region->size) {
        finding->message = wg_say(findings, "%s %s, which is read-only", doing, name);
        finding->help = "write to memory from `cudaMalloc`, or to a `__device__` variable";
    } else {
        finding->message =
            wg_say(findings, "%s %s of %s", doing, offset < 0 ? "before the start" : "past the end", name);
        finding->help =
            offset < 0 ? "guard the access, so that the index cannot be negative"
                       : "guard the access (`if (i < n)`), and check that the allocation's size is in bytes";
    }
    return wg_say(findings, "at offset %" PRId64 " of its %" PRIu64 " bytes", offset, region->size);
}

static const char *word_stray(WgFindings *findings, const WgFault *fault, WgFinding *finding) {
    enum { NULL_PAGES = 1 << 20 };
    const char *doing = wg_access_gerund(fault->access);
    if (fault->space == WG_LOCAL || fault->space == WG_PARAM) {
        finding->message = wg_say(findings, "%s outside the thread's %s", doing,
                                  fault->space == WG_LOCAL ? "local memory" : "parameters");
        finding->help = "keep the index inside the array";
        return "there";
    }
    if (fault->address < NULL_PAGES) {
        finding->message = wg_say(findings, "%s through a null pointer", doing);
        finding->help = "check that the pointer was allocated, and passed to the kernel";
        return wg_say(findings, "at address %" PRIu64, fault->address);
    }
    finding->message = wg_say(findings, "%s outside every allocation", doing);
    finding->help = "check the index, and that the pointer comes from `cudaMalloc`, not from the host's "
                    "`malloc` or stack";
    return "that the device does not own";
}

static void report_refused_copy(WgFindings *findings, const WgFault *fault) {
    WgCallSite call_site = wg_findings_call_site(findings, fault->instruction, fault->block, fault->thread);
    WgCause cause = {{call_site}, WG_FINDING_OUT_OF_BOUNDS, WG_NO_VARIABLE, UINT32_MAX, 0};
    if (wg_findings_repeat(findings, &cause, fault->count))
        return;
    const char *label =
        wg_say(findings, "%s starts this copy", wg_say_thread(findings, fault->block, fault->thread));
    WgFindingLocation location = wg_findings_locate(findings, call_site, label);
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .cause = "copy",
        .message = fault->detail,
        .count = fault->count,
        .locations = &location,
        .location_count = 1,
        .notes = {"a GPU refuses the copy and stops the kernel"},
    };
    wg_findings_add(findings, &cause, &finding);
}

static void report_local_overrun(WgFindings *findings, const WgFault *fault) {
    WgCallSite call_site = wg_findings_call_site(findings, fault->instruction, fault->block, fault->thread);
    WgCause cause = {{call_site}, WG_FINDING_OUT_OF_BOUNDS, WG_NO_VARIABLE, 0, 0};
    if (wg_findings_repeat(findings, &cause, fault->count))
        return;
    int64_t offset = (int64_t)fault->address;
    WgFindingLocation location =
        wg_findings_locate(findings, call_site,
                           wg_say(findings, "%s %s %u bytes at offset %" PRId64 " of the array",
                                  wg_say_thread(findings, fault->block, fault->thread),
                                  wg_access_verb(fault->access), fault->bytes, offset));
    // The cause is that of an access outside the whole stack, which the same line may make too.
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .space = WG_IN_LOCAL,
        .cause = "global",
        .message = wg_say(findings, "%s %s of a local array", wg_access_gerund(fault->access),
                          offset < 0 ? "before the start" : "past the end"),
        .count = fault->count,
        .locations = &location,
        .location_count = 1,
        .notes = {wg_say(findings, "the array takes %u bytes of the thread's stack", fault->needed),
                  "the access lands in another local variable, so a GPU goes on without an error"},
        .help = offset < 0
                    ? "guard the access, so that the index cannot be negative"
                    : "guard the access so that the index stays inside the array, or make the array larger",
    };
    wg_findings_add(findings, &cause, &finding);
}

static void on_fault(WgObserver *self, const WgFault *fault) {
    Bounds *bounds = (Bounds *)self;
    WgFindings *findings = bounds->findings;
    if (fault->kind == WG_FAULT_COPY)
        report_refused_copy(findings, fault);
    if (fault->kind == WG_FAULT_LOCAL_OVERRUN)
        report_local_overrun(findings, fault);
    if (fault->kind != WG_FAULT_OUT_OF_RANGE)
        return;
    WgThreadAccess access = wg_findings_faulting_access(findings, fault);
    if (wg_space_is_shared(fault->space)) {
        note_overrun(bounds, &access, (uint32_t)fault->highest, fault->count);
        return;
    }
    bool freed = fault->region && fault->region->freed;
    WgCause cause = {{access.call_site}, WG_FINDING_OUT_OF_BOUNDS, WG_NO_VARIABLE, freed, 0};
    if (wg_findings_repeat(findings, &cause, fault->count))
        return;
    WgFindingLocation location;
    WgFinding finding = {.severity = WG_SEVERITY_ERROR,
                         .space = wg_finding_space(fault->space),
                         .cause = "global",
                         .count = fault->count,
                         .locations = &location,
                         .location_count = 1};
    const char *where =
        fault->region ? word_near_region(findings, fault, &finding) : word_stray(findings, fault, &finding);
    location = wg_findings_locate(findings, access.call_site,
                                  wg_say(findings, "%s %s %u bytes %s",
                                         wg_say_thread(findings, fault->block, fault->thread),
                                         wg_access_verb(fault->access), fault->bytes, where));
    wg_findings_add(findings, &cause, &finding);
}

static void close_check(WgCheck *self) {
    free(((Bounds *)self)->overruns.items);
    free(self);
}

WgCheck *wg_bounds_check_open(const WgCheckContext *context, WgFindings *findings) {
    Bounds *bounds = malloc(sizeof *bounds);
    if (!bounds)
        return NULL;
    WgObserver events = {
        .access = on_access, .hears = WG_HEAR_SHARED, .fault = on_fault, .finish = on_finish};
    *bounds =
        (Bounds){.check = {.events = events, .close = close_check}, .context = context, .findings = findings};
    return &bounds->check;
}
