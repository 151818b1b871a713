// Accesses that run from one array that is carved out of a pool into the next.
//
// A carved array has a start and no declared end, and programs reuse a pool's bytes on purpose. So passing
// the next start is no fault by itself. It becomes one when two arrays are in use on the same bytes at once:
// one reads back what the other has overwritten, or runs on into what only the other has written. Each byte
// therefore remembers through which array it was last written, and which array lost it then.
#include "check/findings.h"

#include <string.h>

enum { MOST_ARRAYS = 16, SCALAR_BYTES = 16, WRITES_REMEMBERED = 4 };

// A set of arrays, by their rank in memory. Pointers to one address are one array.
typedef uint16_t Arrays;

// A line that writes several arrays may not tell which, so both of these are sets. 0 where nothing is known.
typedef struct Cell {
    Arrays owner, loser;
} Cell;

// To make it again changes nothing while `changes` stands.
typedef struct Write {
    uint64_t pattern, changes, base, target, owner;
} Write;

// One instruction's accesses.
typedef struct Site {
    WgCandidates candidates;
    uint64_t cluster; // for which the rest holds; from 1
    Arrays arrays;
    uint16_t variable;
    uint32_t lowest, end;
    uint32_t quiet_end; // reads from `lowest` to here tell nothing new while no array has lost a byte
    Write recent[WRITES_REMEMBERED];
    unsigned write_count;
    WgThreadAccess farthest;          // once it has passed the start of another array
    bool passes, writes, stores_data; // the last: it passed with something other than zeros
} Site;

// How the lower of two arrays has met the higher on its bytes.
typedef enum Clash { NO_CLASH, READ_ON, LOWER_LOST, HIGHER_LOST } Clash;

typedef struct Carved {
    WgCheck check;
    const WgCheckContext *context;
    const WgKernelFacts *facts;
    WgFindings *findings;
    uint32_t starts[MOST_ARRAYS + 1], count; // ascending
    unsigned shift;                          // a cell covers 1 << shift bytes
    WG_VEC(Cell) cells;                      // of each block of the cluster in turn
    uint32_t block_cells;
    bool has_losers;
    uint32_t range_start, range_end; // around all that bulk copies and wgmma have read
    uint64_t changes;                // of a cell's owner to another, and of the cluster
    Site **latest;                   // by instruction id, in the kernel itself
    uint64_t cluster, serial;
    WgMap sites;         // by instruction, call and variable
    WG_VEC(Site *) seen; // in this cluster
    Clash clashes[MOST_ARRAYS][MOST_ARRAYS];
    bool has_clashes;
    WgArena arena;
} Carved;

// ---- Arrays ----

static uint32_t root_start(const Carved *carved, const WgVariablePart *part) {
    return carved->context->part_starts[wg_part_root(part) - carved->facts->parts];
}

static void add_start(Carved *carved, uint32_t start) {
    uint32_t at = 0;
    while (at < carved->count && carved->starts[at] < start)
        at++;
    if (start == UINT32_MAX || carved->count == MOST_ARRAYS ||
        (at < carved->count && carved->starts[at] == start))
        return;
    memmove(carved->starts + at + 1, carved->starts + at, (carved->count++ - at) * sizeof start);
    carved->starts[at] = start;
    carved->shift = WG_MIN(carved->shift, (unsigned)__builtin_ctz(start | 4));
}

static bool is_pool(const WgKernelFacts *facts, const WgDeclaredVariable *variable) {
    for (size_t i = 0; i < facts->part_count; i++)
        if (facts->parts[i].is_carved &&
            (facts->parts[i].variable == variable || (!variable->bytes && !facts->parts[i].variable->bytes)))
            return true;
    return false;
}

static void list_arrays(Carved *carved) {
    const WgKernelFacts *facts = carved->facts;
    carved->count = 0;
    carved->shift = 2;
    for (size_t v = 0; v < facts->variable_count; v++) {
        bool lists = is_pool(facts, &facts->variables[v]);
        for (size_t i = 0; lists && i < facts->access_count; i++)
            if (facts->accesses[i].part && facts->accesses[i].part->variable == &facts->variables[v])
                add_start(carved, root_start(carved, facts->accesses[i].part));
    }
    carved->starts[carved->count] = UINT32_MAX;
}

// Those that start at or below the address.
static Arrays arrays_below(const Carved *carved, uint32_t address) {
    uint32_t count = 0;
    while (carved->starts[count] <= address && count < carved->count)
        count++;
    return (Arrays)wg_low_bits(count);
}

static uint32_t highest(Arrays arrays) {
    return 31 - (uint32_t)__builtin_clz(arrays);
}

// 0 where one instruction may go to several: in a function that was not inlined, or for the branches of one
// line.
static Arrays arrays_of(const Carved *carved, const WgCandidates *candidates,
                        const WgInstruction *instruction) {
    Arrays arrays = 0;
    bool may_mix = !instruction->function->is_kernel;
    for (size_t i = 0; i < candidates->count; i++) {
        uint32_t start = root_start(carved, candidates->accesses[i]->part);
        Arrays below = arrays_below(carved, start);
        if (!below || carved->starts[highest(below)] != start)
            return 0;
        arrays |= 1u << highest(below);
        may_mix |= candidates->accesses[i]->arm != candidates->accesses[0]->arm;
    }
    return candidates->is_open || (may_mix && arrays & (arrays - 1)) ? 0 : arrays;
}

// The candidates that start at or below all that the site has touched; of these it is most likely the
// highest.
static Arrays possible_arrays(const Carved *carved, const Site *site) {
    return (site->arrays & arrays_below(carved, site->lowest)) ?: site->arrays;
}

static bool goes_to(const Carved *carved, const Site *site, uint32_t array) {
    return site->arrays && highest(possible_arrays(carved, site)) == array;
}

// ---- Events ----

static void on_start(WgObserver *self, const WgClusterStart *start) {
    Carved *carved = (Carved *)self;
    if (!carved->cluster++ || carved->serial != carved->context->serial)
        list_arrays(carved);
    carved->serial = carved->context->serial;
    carved->block_cells = carved->count > 1 ? (carved->context->shared_end >> carved->shift) + 1 : 0;
    size_t count = (size_t)carved->block_cells * start->block_count;
    if (!WG_RESERVE(&carved->cells, count + 1)) {
        carved->check.failed = true;
        carved->block_cells = 0;
        return;
    }
    memset(carved->cells.items, 0, count * sizeof(Cell));
    carved->has_losers = false;
    carved->range_start = UINT32_MAX;
    carved->range_end = 0;
    carved->changes++;
    carved->seen.count = 0;
}

// NULL when memory runs out.
static Site *site_of(Carved *carved, const WgAccess *access, WgCallSite call_site) {
    uintptr_t key[] = {(uintptr_t)call_site.instruction, (uintptr_t)call_site.call, access->variable,
                       access->kind};
    Site *site = wg_map_get(&carved->sites, key, sizeof key);
    if (!site) {
        site = wg_arena_alloc(&carved->arena, 1, sizeof *site);
        if (!site || !wg_map_put(&carved->sites, key, sizeof key, site))
            return NULL;
        site->variable = access->variable;
        site->writes = access->kind != WG_READ;
        site->candidates =
            wg_findings_candidates(carved->findings, call_site, site->writes, access->variable);
    }
    if (site->cluster == carved->cluster)
        return site;
    site->cluster = carved->cluster;
    site->arrays = arrays_of(carved, &site->candidates, access->instruction);
    site->lowest = UINT32_MAX;
    site->end = 0;
    site->passes = site->stores_data = false;
    return WG_PUSH(&carved->seen, site) ? site : NULL;
}

static void write_cells(Carved *carved, Cell *cells, uint32_t address, uint32_t bytes, Arrays owner) {
    uint32_t last = WG_MIN((address + bytes - 1) >> carved->shift, carved->block_cells - 1);
    for (uint32_t i = address >> carved->shift; i <= last; i++) {
        bool takes = owner && cells[i].owner && !(cells[i].owner & owner);
        carved->changes += cells[i].owner && cells[i].owner != owner;
        cells[i] = (Cell){owner, takes ? cells[i].owner : owner ? cells[i].loser : 0};
        carved->has_losers |= takes;
    }
}

// A line that reads both arrays may be going below the higher one, as into a halo.
static bool may_read_owner(const Site *site, Arrays owner, uint32_t start) {
    return site->arrays & owner && start - site->lowest <= site->end - start;
}

static void read_cell(Carved *carved, const Site *site, uint32_t reader, Cell cell, uint32_t address) {
    Arrays owners = cell.owner & arrays_below(carved, address);
    if (!owners || cell.owner >> reader & 1 || carved->starts[reader] > address)
        return;
    uint32_t owner = highest(owners), low = WG_MIN(reader, owner), high = WG_MAX(reader, owner);
    Clash clash = NO_CLASH;
    if (cell.loser >> reader & 1)
        clash = reader == low ? LOWER_LOST : HIGHER_LOST;
    else if (reader == low && site->lowest < carved->starts[high] &&
             !may_read_owner(site, cell.owner, carved->starts[high]))
        clash = READ_ON;
    if (clash > carved->clashes[low][high]) {
        carved->clashes[low][high] = clash;
        carved->has_clashes = true;
    }
}

static void read_cells(Carved *carved, const Cell *cells, const Site *site, uint32_t reader,
                       const WgAccess *access) {
    WG_EACH_THREAD (thread, access->mask) {
        uint32_t address = access->base + access->offsets[thread];
        uint32_t last = WG_MIN((address + access->bytes - 1) >> carved->shift, carved->block_cells - 1);
        for (uint32_t i = address >> carved->shift; i <= last; i++)
            if (cells[i].owner && !(cells[i].owner >> reader & 1))
                read_cell(carved, site, reader, cells[i], i << carved->shift);
    }
}

static void note_passing(Site *site, const WgAccess *access, WgCallSite call_site, bool is_farthest) {
    site->passes = true;
    if (!is_farthest && (site->stores_data || !site->writes))
        return;
    WG_EACH_THREAD (thread, access->mask) {
        if (access->base + access->offsets[thread] != access->highest)
            continue;
        site->stores_data |= !wg_stores_zeros(access, thread);
        if (is_farthest)
            site->farthest = (WgThreadAccess){call_site,        access->block,   thread,       access->kind,
                                              access->variable, access->highest, access->bytes};
        return;
    }
}

// Two instructions that write the same cells for different owners count a change each time.
static void write_lanes(Carved *carved, Cell *cells, Site *site, Arrays owner, const WgAccess *access) {
    Write write = {access->pattern, carved->changes, access->base, access->target, owner};
    for (size_t i = 0; owner && write.pattern && i < WRITES_REMEMBERED; i++)
        if (!memcmp(&site->recent[i], &write, sizeof write))
            return;
    WG_EACH_THREAD (thread, access->mask)
        write_cells(carved, cells, access->base + access->offsets[thread], access->bytes, owner);
    write.changes = carved->changes;
    site->recent[site->write_count++ % WRITES_REMEMBERED] = write;
}

static bool is_quiet(const Carved *carved, const WgAccess *access) {
    const Site *site = carved->latest[access->instruction->id];
    return site && site->cluster == carved->cluster && access->kind == WG_READ && !carved->has_losers &&
           site->variable == access->variable && access->lowest >= site->lowest &&
           access->highest + access->bytes <= site->quiet_end;
}

static void on_access(WgObserver *self, const WgAccess *access) {
    Carved *carved = (Carved *)self;
    uint32_t end = access->highest + access->bytes;
    if (!carved->block_cells || !access->mask->warps || is_quiet(carved, access) ||
        (!access->is_range && end <= carved->starts[0]))
        return;
    Cell *cells = carved->cells.items + (size_t)access->target * carved->block_cells;
    if (access->is_range) {
        if (access->kind != WG_READ) {
            write_cells(carved, cells, access->base, access->bytes, 0);
        } else {
            carved->range_start = WG_MIN(carved->range_start, access->base);
            carved->range_end = WG_MAX(carved->range_end, access->base + access->bytes);
        }
        return;
    }
    WgCallSite call_site = wg_findings_call_site(carved->findings, access->instruction, access->block,
                                                 wg_mask_first(access->mask));
    Site *site = site_of(carved, access, call_site);
    carved->check.failed |= !site;
    if (!site)
        return;
    bool is_farthest = end > site->end;
    site->lowest = WG_MIN(site->lowest, access->lowest);
    site->end = WG_MAX(site->end, end);
    Arrays arrays = access->variables ? 0 : possible_arrays(carved, site);
    bool passes = arrays && end > carved->starts[highest(arrays) + 1];
    if (passes)
        note_passing(site, access, call_site, is_farthest || !site->passes);
    if (arrays && access->kind != WG_WRITE && (passes || carved->has_losers))
        read_cells(carved, cells, site, highest(arrays), access);
    if (access->kind != WG_READ)
        write_lanes(carved, cells, site, arrays, access);
    site->quiet_end = arrays ? WG_MIN(site->end, carved->starts[highest(arrays) + 1]) : 0;
    if (access->instruction->function->is_kernel)
        carved->latest[access->instruction->id] = site;
}

// ---- Findings ----

typedef struct Use {
    const Site *first; // of those that pass `limit`, if there are any
    uint32_t end;
    bool straddles, stores_data;
} Use;

// How an array was used in this cluster, and against a limit.
static Use use_of(const Carved *carved, uint32_t array, uint32_t limit) {
    Use use = {0};
    for (size_t i = 0; i < carved->seen.count; i++) {
        const Site *site = carved->seen.items[i];
        if (!goes_to(carved, site, array))
            continue;
        use.end = WG_MAX(use.end, site->end);
        if (site->end <= limit || !site->passes)
            continue;
        bool is_better = !use.first || (site->writes && !use.first->writes) ||
                         (wg_identity(site->farthest.call_site.instruction) ==
                              wg_identity(use.first->farthest.call_site.instruction) &&
                          site->writes == use.first->writes && site->end > use.first->end);
        use.first = is_better ? site : use.first;
        use.straddles |= site->lowest < limit;
        use.stores_data |= site->writes && site->stores_data;
    }
    return use;
}

static const WgVariablePart *root_at(const Carved *carved, const Site *site, uint32_t array) {
    for (size_t i = 0; i < site->candidates.count; i++)
        if (root_start(carved, site->candidates.accesses[i]->part) == carved->starts[array])
            return wg_part_root(site->candidates.accesses[i]->part);
    return NULL;
}

static const WgVariablePart *name_of(const Carved *carved, uint32_t array) {
    for (size_t i = 0; i < carved->seen.count; i++)
        if (goes_to(carved, carved->seen.items[i], array))
            return root_at(carved, carved->seen.items[i], array);
    return NULL;
}

// What is written through a pointer that nothing reads, as to a halo, is meant for the array below.
static bool is_only_written(const Carved *carved, uint32_t start, uint32_t end) {
    const WgKernelFacts *facts = carved->facts;
    for (const WgSourceAccess *at = facts->accesses; at < facts->accesses + facts->access_count; at++)
        if (at->part && !at->writes && root_start(carved, at->part) == start)
            return false;
    for (size_t i = 0; i < carved->seen.count; i++) {
        const Site *site = carved->seen.items[i];
        if (!site->arrays && !site->writes && site->lowest < end && site->end > start)
            return false;
    }
    return carved->range_start >= end || carved->range_end <= start;
}

// Of all the pointers to `start` that the source uses; 0 if they differ, or are bytes or structs.
static uint32_t element_bytes_at(const Carved *carved, uint32_t start) {
    const WgKernelFacts *facts = carved->facts;
    uint32_t bytes = 0;
    for (const WgSourceAccess *at = facts->accesses; at < facts->accesses + facts->access_count; at++) {
        if (!at->part || root_start(carved, at->part) != start)
            continue;
        const WgDeclaration *declaration = &wg_part_root(at->part)->declaration;
        if (at->is_cast || declaration->is_struct || declaration->element_bytes <= 1 ||
            (bytes && bytes != declaration->element_bytes))
            return 0;
        bytes = declaration->element_bytes;
    }
    return bytes;
}

// An array whose room was worked out with the size of the next one's elements is no run of both.
static bool has_wider_elements(const Carved *carved, uint32_t low, uint32_t high) {
    uint32_t higher = element_bytes_at(carved, carved->starts[high]);
    return higher && element_bytes_at(carved, carved->starts[low]) > higher;
}

// Programs also point into the middle of an array, as past a halo, and fill several arrays as one run. Then
// the lower covers all of the higher, or lies mostly beyond its start. And the pool's own name may reach
// anywhere by an explicit offset.
static bool is_deliberate(const Carved *carved, uint32_t low, uint32_t high, Clash clash, Use lower) {
    uint32_t start = carved->starts[high], room = start - carved->starts[low], excess = lower.end - start;
    uint32_t higher_end = use_of(carved, high, UINT32_MAX).end;
    bool is_pool_itself = !root_at(carved, lower.first, low)->is_carved;
    if ((clash == READ_ON && excess > room) || (is_pool_itself && !lower.straddles))
        return true;
    if (clash != HIGHER_LOST && is_only_written(carved, start, higher_end))
        return true;
    if (clash != READ_ON && lower.stores_data && has_wider_elements(carved, low, high))
        return false;
    bool covers = lower.end >= higher_end && higher_end > start + SCALAR_BYTES;
    return covers && !(clash == HIGHER_LOST && lower.stores_data && !is_pool_itself && 2 * excess <= room);
}

// Whether the instruction may also make an access to the higher array, which the optimiser has joined to its
// own.
static bool may_be_joined(const Carved *carved, const Site *site, uint32_t start) {
    const WgKernelFacts *facts = carved->facts;
    for (const WgSourceAccess *other = facts->accesses; other < facts->accesses + facts->access_count;
         other++) {
        if (!other->part || other->writes != site->writes || root_start(carved, other->part) != start)
            continue;
        bool is_branch = other->arm != site->candidates.accesses[0]->arm && other->bytes;
        bool is_neighbour = site->end - start < site->farthest.bytes &&
                            site->farthest.bytes > site->candidates.accesses[0]->bytes;
        if ((is_branch && wg_address_is_chosen(site->farthest.call_site.instruction)) ||
            ((is_branch || is_neighbour || site->lowest >= start) &&
             !wg_has_instruction(carved->context, facts, other)))
            return true;
    }
    return false;
}

static bool passes_by_itself(const Carved *carved, uint32_t low, uint32_t start) {
    for (size_t i = 0; i < carved->seen.count; i++) {
        const Site *site = carved->seen.items[i];
        if (goes_to(carved, site, low) && site->end > start && site->passes &&
            !may_be_joined(carved, site, start))
            return true;
    }
    return false;
}

static const char *say_consequence(WgFindings *findings, Clash clash, const char *lower, const char *higher) {
    if (clash == READ_ON)
        return wg_say(findings, "so it reads what was written through `%s`", higher);
    bool lower_lost = clash == LOWER_LOST;
    return wg_say(findings,
                  "both are in use at once: `%s` is read after a write through `%s` has replaced its data",
                  lower_lost ? lower : higher, lower_lost ? higher : lower);
}

static void report(Carved *carved, uint32_t low, uint32_t high, Use lower) {
    WgFindings *findings = carved->findings;
    const WgVariablePart *part = root_at(carved, lower.first, low), *next = name_of(carved, high);
    const WgThreadAccess *access = &lower.first->farthest;
    uint32_t start = carved->starts[high];
    WgLines lines = {0};
    for (size_t i = 0; i < carved->seen.count; i++) {
        const Site *site = carved->seen.items[i];
        if (!goes_to(carved, site, low) || site->end <= start || !site->passes)
            continue;
        wg_lines_add(&lines, site->farthest.call_site);
        wg_findings_explain(findings, WG_STRAYED, site->farthest.call_site.instruction, start,
                            site->end - start);
    }
    WgCause cause = {{access->call_site}, WG_FINDING_OUT_OF_BOUNDS, access->variable, UINT32_MAX - 2, 0};
    if (!next || wg_findings_repeat(findings, &cause, 1))
        return;
    WgFindingLocation locations[1 + WG_MAX_LINES] = {wg_findings_locate_part(
        findings, access, part,
        wg_say(findings, "%s %s {0}", wg_say_thread(findings, access->block, access->thread),
               wg_access_verb(access->kind)))};
    WgFinding finding = {
        .severity = WG_SEVERITY_ERROR,
        .cause = "carved",
        .message = wg_say(findings, "%s past the end of `%s`, into `%s`", wg_access_gerund(access->kind),
                          part->name, next->name),
        .count = 1,
        .locations = locations,
        .location_count = 1,
        .notes = {wg_say(findings, "this block uses %u bytes of `%s`, but `%s` starts after %u",
                         lower.end - carved->starts[low], part->name, next->name,
                         start - carved->starts[low]),
                  say_consequence(findings, carved->clashes[low][high], part->name, next->name)},
        .help = wg_say(findings,
                       "start `%s` after all of `%s`, padding included, and launch with that many more "
                       "bytes; or keep the index inside `%s`",
                       next->name, part->name, part->name),
    };
    wg_findings_locate_lines(findings, &lines, &finding);
    wg_findings_add(findings, &cause, &finding);
}

static void on_finish(WgObserver *self) {
    Carved *carved = (Carved *)self;
    if (!carved->has_clashes)
        return;
    for (uint32_t low = 0; low < carved->count; low++) {
        for (uint32_t high = low + 1; high < carved->count; high++) {
            Use lower = carved->clashes[low][high] ? use_of(carved, low, carved->starts[high]) : (Use){0};
            if (lower.first && !is_deliberate(carved, low, high, carved->clashes[low][high], lower) &&
                passes_by_itself(carved, low, carved->starts[high])) {
                report(carved, low, high, lower);
                break;
            }
        }
    }
    memset(carved->clashes, 0, sizeof carved->clashes);
    carved->has_clashes = false;
}

static void close_check(WgCheck *self) {
    Carved *carved = (Carved *)self;
    wg_map_free(&carved->sites);
    wg_arena_free(&carved->arena);
    free(carved->cells.items);
    free((void *)carved->seen.items);
    free(carved);
}

WgCheck *wg_carved_check_open(const WgCheckContext *context, WgFindings *findings) {
    Carved *carved = malloc(sizeof *carved);
    if (!carved)
        return NULL;
    *carved = (Carved){
        .check.close = close_check, .context = context, .facts = context->facts, .findings = findings};
    for (size_t i = 0; wg_are_sure(context->facts) && i < context->facts->part_count; i++)
        if (context->facts->parts[i].is_carved)
            carved->check.events = (WgObserver){
                .start = on_start, .access = on_access, .hears = WG_HEAR_SHARED, .finish = on_finish};
    carved->check.forbids_tapes = carved->check.events.access; // what it finds depends on earlier blocks too
    if (!carved->check.events.access ||
        (carved->latest = (Site **)wg_arena_alloc(&carved->arena, context->kernel.module->instruction_count,
                                                  sizeof(Site *))))
        return &carved->check;
    close_check(&carved->check);
    return NULL;
}
