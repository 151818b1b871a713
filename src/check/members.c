// Accesses that run from an array member of a shared struct into its neighbours.
//
// An instruction stands for one of its line's accesses, so all that it touches must fit one candidate
// (parts.h). The optimiser bends that rule in two ways, and both are allowed for: it joins neighbouring
// accesses into a wider one, and it joins the accesses of two branches into one instruction that has the line
// of only one.
#include "check/findings.h"

#include <inttypes.h>

// One instruction's accesses to one variable.
typedef struct Site {
    WgCandidates candidates;
    uint64_t cluster;              // for which the rest holds; from 1
    uint32_t fitting;              // a bit for each candidate that all its accesses have fitted
    uint32_t blamed;               // the candidate, once none fits
    uint32_t safe_start, safe_end; // addresses that are known to fit all of those
    uint16_t variable;
    bool was_inside;
    enum { UNEXAMINED, IS_CHOSEN, IS_FIXED } address; // see wg_address_is_chosen
} Site;

// One line's strays from one member in the current cluster.
typedef struct Overrun {
    WgThreadAccess first;
    const WgSourceAccess *source;
    const WgVariablePart *member;
    uint32_t start, end; // of the stray bytes
    uint64_t count;
    bool stores_data; // and not only zeros
} Overrun;

typedef enum Presence { NOT_ASKED, HAS_INSTRUCTION, HAS_NONE } Presence;

typedef struct Members {
    WgCheck check;
    const WgCheckContext *context;
    const WgKernelFacts *facts;
    WgFindings *findings;
    uint64_t cluster;
    WgMap sites;         // by instruction, call and variable
    Site **latest;       // by instruction id, in the kernel itself
    Presence *presences; // by the source's access
    WG_VEC(Overrun) overruns;
    WgArena arena;
} Members;

static uint32_t start_of(const Members *members, const WgVariablePart *part) {
    return members->context->part_starts[part - members->facts->parts];
}

// ---- Fitting ----

// The member, among a part and those around it, that bytes `first` to `last` do not lie in; or NULL.
static const WgVariablePart *member_left(const Members *members, const WgVariablePart *part, uint32_t first,
                                         uint32_t last, bool may_overlap) {
    for (; part->parent; part = part->parent) {
        if (!part->bytes || start_of(members, part) == UINT32_MAX)
            continue;
        int64_t low = wg_offset_in_part(part, start_of(members, part), first), high = low + (last - first);
        if (may_overlap ? high < 0 || low >= part->bytes : low < 0 || high >= part->bytes)
            return part;
    }
    return NULL;
}

static const WgVariablePart *member_left_by(const Members *members, const WgSourceAccess *source,
                                            const WgAccess *access, uint32_t thread) {
    uint32_t address = access->base + access->offsets[thread];
    bool is_widened = source->bytes && source->bytes < access->bytes;
    return member_left(members, source->part, address, address + access->bytes - 1, is_widened);
}

static bool fits(const Members *members, const WgSourceAccess *source, const WgAccess *access) {
    if (!member_left(members, source->part, access->lowest, access->highest + access->bytes - 1, false))
        return true;
    WG_EACH_THREAD (thread, access->mask)
        if (member_left_by(members, source, access, thread))
            return false;
    return true;
}

static uint32_t threads_inside(const Members *members, const WgSourceAccess *source, const WgAccess *access) {
    uint32_t count = 0;
    WG_EACH_THREAD (thread, access->mask)
        count += !member_left_by(members, source, access, thread);
    return count;
}

// Of the candidates that fitted so far, the one that holds the most threads, or else starts nearest below
// them.
static uint32_t choose_blamed(const Members *members, const Site *site, uint32_t fitted,
                              const WgAccess *access) {
    uint32_t best = 0;
    uint64_t most = 0;
    WG_EACH_BIT (i, fitted) {
        const WgSourceAccess *source = site->candidates.accesses[i];
        uint32_t start = start_of(members, source->part);
        uint64_t merit = (uint64_t)threads_inside(members, source, access) << 33 |
                         (uint64_t)source->part->is_bounded << 32 | (start <= access->lowest ? start : 0);
        if (merit >= most) {
            most = merit;
            best = i;
        }
    }
    return best;
}

// ---- What the optimiser may have joined ----

static bool has_instruction(Members *members, const WgSourceAccess *source) {
    Presence *presence = &members->presences[source - members->facts->accesses];
    if (*presence == NOT_ASKED)
        *presence = wg_has_instruction(members->context, members->facts, source) ? HAS_INSTRUCTION : HAS_NONE;
    return *presence == HAS_INSTRUCTION;
}

// Whether the thread may be making another of the source's accesses than the one that is blamed.
static bool is_excused(Members *members, const Site *site, const WgAccess *access, uint32_t thread) {
    const WgSourceAccess *blamed = site->candidates.accesses[site->blamed];
    for (size_t i = 0; i < site->candidates.count; i++)
        if (site->candidates.accesses[i]->arm != blamed->arm &&
            !member_left_by(members, site->candidates.accesses[i], access, thread))
            return true;
    const WgKernelFacts *facts = members->facts;
    for (const WgSourceAccess *other = facts->accesses; other < facts->accesses + facts->access_count;
         other++) {
        if (!other->part || other->part->variable != blamed->part->variable ||
            other->writes != blamed->writes || member_left_by(members, other, access, thread))
            continue;
        bool is_branch = other->arm != blamed->arm && other->bytes;
        if ((is_branch && site->address == IS_CHOSEN) ||
            ((is_branch || !site->was_inside) && !has_instruction(members, other)))
            return true;
    }
    return false;
}

// ---- Events ----

static void note_stray(Members *members, Overrun stray) {
    for (size_t i = members->overruns.count; i-- > 0;) {
        Overrun *known = &members->overruns.items[i];
        if (wg_identity(known->first.call_site.instruction) !=
                wg_identity(stray.first.call_site.instruction) ||
            known->first.call_site.call != stray.first.call_site.call || known->member != stray.member ||
            known->first.kind != stray.first.kind)
            continue;
        bool is_first =
            stray.first.address < known->first.address ||
            (stray.first.address == known->first.address && stray.first.thread < known->first.thread);
        known->first = is_first ? stray.first : known->first;
        known->start = WG_MIN(known->start, stray.start);
        known->end = WG_MAX(known->end, stray.end);
        known->stores_data |= stray.stores_data;
        known->count++;
        return;
    }
    members->check.failed |= !WG_PUSH(&members->overruns, stray);
}

// What leaves the whole variable is for bounds.c.
static void check_each_thread(Members *members, Site *site, const WgAccess *access, WgCallSite call_site) {
    const WgSourceAccess *source = site->candidates.accesses[site->blamed];
    uint32_t offset = members->context->kernel.placement->variables[access->variable].offset,
             size = wg_variable_bytes(members->context, access->variable);
    if (site->address == UNEXAMINED)
        site->address = wg_address_is_chosen(access->instruction) ? IS_CHOSEN : IS_FIXED;
    site->was_inside |= threads_inside(members, source, access) > 0;
    WG_EACH_THREAD (thread, access->mask) {
        uint32_t address = access->base + access->offsets[thread];
        const WgVariablePart *member = member_left_by(members, source, access, thread);
        if (!member || !member->is_bounded || address - offset >= size ||
            is_excused(members, site, access, thread))
            continue;
        note_stray(members, (Overrun){.first = {call_site, access->block, thread, access->kind,
                                                access->variable, address, access->bytes},
                                      .source = source,
                                      .member = member,
                                      .start = address,
                                      .end = address + access->bytes,
                                      .count = 1,
                                      .stores_data = !wg_stores_zeros(access, thread)});
    }
}

static bool has_bound(const WgCandidates *candidates) {
    for (size_t i = 0; i < candidates->count; i++)
        for (const WgVariablePart *part = candidates->accesses[i]->part; part; part = part->parent)
            if (part->is_bounded)
                return true;
    return false;
}

// One that is not to be judged has no candidates. NULL when memory runs out.
static Site *site_of(Members *members, const WgAccess *access, WgCallSite call_site) {
    uintptr_t key[] = {(uintptr_t)call_site.instruction, (uintptr_t)call_site.call, access->variable,
                       access->kind};
    Site *site = wg_map_get(&members->sites, key, sizeof key);
    if (site)
        return site;
    site = wg_arena_alloc(&members->arena, 1, sizeof *site);
    if (!site || !wg_map_put(&members->sites, key, sizeof key, site))
        return NULL;
    site->variable = access->variable;
    site->candidates =
        wg_findings_candidates(members->findings, call_site, access->kind != WG_READ, access->variable);
    if (site->candidates.is_open || !has_bound(&site->candidates))
        site->candidates.count = 0;
    return site;
}

// A bound that recurs is not one range, and leaves none.
static void find_safe_range(const Members *members, Site *site) {
    site->safe_start = 0;
    site->safe_end = site->fitting ? UINT32_MAX : 0;
    WG_EACH_BIT (i, site->fitting) {
        for (const WgVariablePart *part = site->candidates.accesses[i]->part; part->parent;
             part = part->parent) {
            if (!part->bytes || start_of(members, part) == UINT32_MAX)
                continue;
            site->safe_start = WG_MAX(site->safe_start, start_of(members, part));
            site->safe_end = WG_MIN(site->safe_end, part->period ? 0 : start_of(members, part) + part->bytes);
        }
    }
}

static bool is_known_to_fit(const Members *members, const WgAccess *access) {
    const Site *site = members->latest[access->instruction->id];
    return site && site->cluster == members->cluster && site->variable == access->variable &&
           access->lowest >= site->safe_start && access->highest + access->bytes <= site->safe_end;
}

static void on_access(WgObserver *self, const WgAccess *access) {
    Members *members = (Members *)self;
    if (access->variables || access->variable == WG_NO_VARIABLE || !access->mask->warps ||
        is_known_to_fit(members, access))
        return;
    WgCallSite call_site = wg_findings_call_site(members->findings, access->instruction, access->block,
                                                 wg_mask_first(access->mask));
    Site *site = site_of(members, access, call_site);
    members->check.failed |= !site;
    bool is_own =
        !members->context->in_library[access->instruction->id]; // otherwise another call may come next
    if (!site || !site->candidates.count) {
        if (is_own)
            wg_check_settle(&members->check, access);
        return;
    }
    // A function that was not inlined may be given another member at each call.
    if (site->cluster != members->cluster ||
        (!access->instruction->function->is_kernel && site->candidates.count > 1)) {
        site->cluster = members->cluster;
        site->fitting = (uint32_t)wg_low_bits(site->candidates.count);
        site->was_inside = false;
    }
    uint32_t fitted = site->fitting;
    WG_EACH_BIT (i, fitted)
        site->fitting &= ~((uint32_t)!fits(members, site->candidates.accesses[i], access) << i);
    site->was_inside |= site->fitting != 0;
    if (fitted && !site->fitting)
        site->blamed = choose_blamed(members, site, fitted, access);
    find_safe_range(members, site);
    if (access->instruction->function->is_kernel)
        members->latest[access->instruction->id] = site;
    if (!site->fitting)
        check_each_thread(members, site, access, call_site);
    else if (is_own && site->candidates.count == 1)
        wg_check_settle(&members->check, access);
}

static void on_start(WgObserver *self, const WgClusterStart *start) {
    (void)start;
    ((Members *)self)->cluster++;
}

// ---- Findings ----

// A struct may be cleared or copied as one run of words, from a member on to its very end.
static bool is_flat_run(const Members *members, const Overrun *overrun) {
    const WgVariablePart *whole = overrun->member->parent;
    uint32_t bytes = whole->bytes ? whole->bytes : whole->declaration.element_bytes;
    return overrun->source->is_cast && overrun->first.kind != WG_ATOMIC &&
           (!overrun->stores_data || !overrun->source->bytes) &&
           overrun->end == start_of(members, whole) + bytes;
}

static const char *say_landing(Members *members, const Overrun *overrun) {
    const WgKernelFacts *facts = members->facts;
    uint32_t address = overrun->first.address + overrun->first.bytes - 1;
    for (const WgVariablePart *part = facts->parts; part < facts->parts + facts->part_count; part++)
        if (part != overrun->member && part->parent == overrun->member->parent && part->bytes &&
            !member_left(members, part, address, address, false))
            return wg_say(members->findings, "the access lands in `%s`, so a GPU goes on without an error",
                          part->name);
    return "the access stays inside the struct, so a GPU goes on without an error";
}

static void report(Members *members, const Overrun *overrun) {
    WgFindings *findings = members->findings;
    const WgThreadAccess *access = &overrun->first;
    const WgVariablePart *member = overrun->member;
    WgCause cause = {{access->call_site}, WG_FINDING_OUT_OF_BOUNDS, access->variable, UINT32_MAX - 1, 0};
    if (wg_findings_repeat(findings, &cause, overrun->count))
        return;
    int64_t offset = wg_offset_in_part(member, start_of(members, member), access->address);
    WgFindingLocation location = wg_findings_locate_part(
        findings, access, member,
        wg_say(findings, "%s %s {0}", wg_say_thread(findings, access->block, access->thread),
               wg_access_verb(access->kind)));
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .message = wg_say(findings, "%s %s of `%s`", wg_access_gerund(access->kind),
                          offset < 0 ? "before the start" : "past the end", member->name),
        .count = overrun->count,
        .locations = &location,
        .location_count = 1,
        .notes = {wg_say(findings, "`%s` has %u bytes, and this access is to bytes %" PRId64 " to %" PRId64,
                         member->name, member->bytes, offset, offset + access->bytes - 1),
                  say_landing(members, overrun)},
        .help = offset < 0
                    ? "guard the access, or leave room for a halo, so that the index cannot be negative"
                    : "guard the access so that the index stays inside the member, or make the member larger",
    };
    wg_findings_add(findings, &cause, &finding);
}

static void on_finish(WgObserver *self) {
    Members *members = (Members *)self;
    for (size_t i = 0; i < members->overruns.count; i++) {
        const Overrun *overrun = &members->overruns.items[i];
        if (is_flat_run(members, overrun))
            continue;
        wg_findings_explain(members->findings, WG_STRAYED, overrun->first.call_site.instruction,
                            overrun->start, overrun->end - overrun->start);
        report(members, overrun);
    }
    members->overruns.count = 0;
}

static void close_check(WgCheck *self) {
    Members *members = (Members *)self;
    wg_map_free(&members->sites);
    wg_arena_free(&members->arena);
    free(members->overruns.items);
    free(members);
}

WgCheck *wg_members_check_open(const WgCheckContext *context, WgFindings *findings) {
    Members *members = malloc(sizeof *members);
    if (!members)
        return NULL;
    *members = (Members){
        .check.close = close_check, .context = context, .facts = context->facts, .findings = findings};
    for (size_t i = 0; wg_are_sure(context->facts) && i < context->facts->part_count; i++)
        if (context->facts->parts[i].is_bounded)
            members->check.events = (WgObserver){.start = on_start, .access = on_access, .finish = on_finish};
    if (!members->check.events.access)
        return &members->check;
    members->presences = wg_arena_alloc(&members->arena, context->facts->access_count + 1, sizeof(Presence));
    members->latest =
        (Site **)wg_arena_alloc(&members->arena, context->kernel.module->instruction_count, sizeof(Site *));
    if (members->presences && members->latest)
        return &members->check;
    close_check(&members->check);
    return NULL;
}
