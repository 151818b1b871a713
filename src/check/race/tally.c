// Gathers a cluster's races into causes: one for each pair of lines and variable, counted once for each cell
// and block, so that neither the causes nor their counts depend on the order in which threads ran.
#include "base/hash.h"
#include "check/race/direction.h"
#include "check/race/excerpt.h"
#include "check/race/wording.h"

#include <string.h>

// Later ones count as one cell each, which bounds their memory.
enum { CAUSES_COUNTED = 256 };

typedef struct Cause {
    WgRaceTally tally;
    WgCells *cells[WG_MAX_CLUSTER]; // already counted, by the block whose memory it is
    const WgRaceSite *judged[2]; // the last pair of a write and a read, and whether it stands in that order
    bool write_stands_first;
} Cause;

// The cause of the last race of two sites, whose lines it has.
typedef struct RecentCause {
    const WgRaceSite *earlier, *later;
    WgRaceForm form;
    uint32_t variable, target;
    Cause *cause;
} RecentCause;

enum { RECENT_CAUSES = 16 };

typedef struct Tallies {
    WgRaceSink sink;
    WgFindings *findings;
    WG_VEC(Cause *) causes;
    WgMap by_lines;
    RecentCause recent[RECENT_CAUSES];
    WgMap joined_lanes; // by a load and a store; kept from one cluster to the next
    WgArena arena;
} Tallies;

// Code that relies on lock step has one cause however many lines it has. NULL when memory runs out.
static Cause *cause_of(Tallies *tallies, const WgRace *race, uint32_t variable) {
    uint32_t a = race->earlier.site->line, b = race->later.site->line;
    uintptr_t key[] = {WG_MIN(a, b), WG_MAX(a, b), variable, (uintptr_t)wg_race_cause_tag(race->form)};
    if (wg_race_is_volatile(race->form))
        key[0] = key[1] = 0;
    Cause *cause = wg_map_get(&tallies->by_lines, key, sizeof key);
    if (!cause) {
        cause = wg_arena_alloc(&tallies->arena, 1, sizeof *cause);
        if (!cause || !WG_PUSH(&tallies->causes, cause))
            return NULL;
        cause->tally = (WgRaceTally){.example = *race, .variable = variable};
        bool is_counted = tallies->causes.count <= CAUSES_COUNTED || wg_race_is_volatile(race->form);
        cause->tally.count = !is_counted;
        if (!wg_map_put(&tallies->by_lines, key, sizeof key, cause) ||
            (is_counted && !(cause->tally.lines = wg_arena_alloc(&tallies->arena, 1, sizeof(WgLines)))))
            return NULL;
    }
    if (!cause->tally.lines)
        return cause;
    if (!cause->cells[race->target])
        cause->cells[race->target] = wg_cells_create(tallies->findings->context, &tallies->arena);
    return cause->cells[race->target] ? cause : NULL;
}

// As cause_of, and adds the race's lines.
static Cause *enter_race(Tallies *tallies, const WgRace *race) {
    const WgRaceSite *earlier = race->earlier.site, *later = race->later.site;
    uint32_t variable = wg_variable_at(tallies->findings->context, race->address);
    uint64_t hash = wg_hash_mix(wg_hash_mix(race->form, (uintptr_t)earlier), (uintptr_t)later);
    RecentCause *recent = &tallies->recent[hash % RECENT_CAUSES];
    if (recent->earlier == earlier && recent->later == later && recent->form == race->form &&
        recent->variable == variable && recent->target == race->target)
        return recent->cause;
    Cause *cause = cause_of(tallies, race, variable);
    if (cause && cause->tally.lines) {
        wg_lines_add(cause->tally.lines, earlier->call_site);
        wg_lines_add(cause->tally.lines, later->call_site);
    }
    *recent = (RecentCause){earlier, later, race->form, variable, race->target, cause};
    return cause;
}

static bool is_better_example(const WgRace *a, const WgRace *b) {
    uint32_t rank = wg_race_rank(a), other = wg_race_rank(b);
    return rank != other ? rank < other : a->address < b->address;
}

static bool is_store(const WgRaceSite *site) {
    return site->kind == WG_WRITE && !site->async;
}

static bool is_line_against_itself(const WgRace *race) {
    return is_store(race->earlier.site) && is_store(race->later.site) &&
           race->earlier.site->line == race->later.site->line;
}

// The write cannot come before the read has returned, although the memory model does not say so.
static bool is_shuffled(Tallies *tallies, const WgRace *race) {
    const WgRaceSite *key[] = {race->earlier.site, race->later.site};
    if (race->form != WG_RACE_PLAIN || key[0]->kind != WG_READ || key[0]->async || key[1]->async ||
        !wg_race_in_one_warp(race))
        return false;
    uintptr_t entry = (uintptr_t)wg_map_get(&tallies->joined_lanes, key, sizeof key);
    if (!entry) {
        entry = (uintptr_t)wg_lanes_joined_by_value(tallies->findings, key[0], key[1]) << 1 | 1;
        tallies->findings->failed |= !wg_map_put(&tallies->joined_lanes, key, sizeof key, (void *)entry);
    }
    uintptr_t lanes = entry >> 1;
    return lanes >> race->earlier.thread % WG_WARP_SIZE & lanes >> race->later.thread % WG_WARP_SIZE & 1;
}

// A read that should have waited for a write may have found the bytes unwritten.
static void explain_early_read(WgFindings *findings, Cause *cause, const WgRace *race) {
    const WgRaceSite *read = race->earlier.site, *write = race->later.site;
    if (write->kind != WG_WRITE || read->kind == WG_WRITE)
        return;
    if (cause->judged[0] != write || cause->judged[1] != read) {
        cause->judged[0] = write;
        cause->judged[1] = read;
        cause->write_stands_first = wg_is_written_before(write, read);
    }
    if (cause->write_stands_first)
        wg_findings_explain(findings, WG_CAME_TOO_EARLY, read->call_site.instruction, race->address,
                            race->bytes);
}

static void on_race(WgRaceSink *self, const WgRace *race) {
    Tallies *tallies = (Tallies *)self;
    WgFindings *findings = tallies->findings;
    WgRace shuffled;
    if (is_shuffled(tallies, race)) {
        shuffled = *race;
        shuffled.form = WG_RACE_SHUFFLED;
        race = &shuffled;
    }
    Cause *cause = enter_race(tallies, race);
    if (!cause) {
        findings->failed = true;
        return;
    }
    if (cause->tally.lines)
        cause->tally.count += wg_cells_add(cause->cells[race->target], race->address);
    if (is_better_example(race, &cause->tally.example))
        cause->tally.example = *race;
    if (race->form == WG_RACE_PLAIN)
        explain_early_read(findings, cause, race);
}

// `old = total; total = old + 1` on two lines is one lost update, not a race of the read and another of the
// stores. Gives whether `other` is that read's race, and then makes it the lost update.
static bool absorb_stores(Cause *other, const WgRace *stores) {
    WgRace *race = &other->tally.example;
    bool read_first = race->earlier.site->kind == WG_READ;
    WgRaceSide read = read_first ? race->earlier : race->later,
               write = read_first ? race->later : race->earlier;
    if (race->form != WG_RACE_PLAIN || read.site->kind != WG_READ || read.site->async ||
        !is_store(write.site) || write.site->line != stores->later.site->line ||
        !wg_cells_have(other->cells[stores->target], stores->address))
        return false;
    bool updates = wg_store_depends_on(write.site->call_site.instruction, read.site->call_site.instruction) ||
                   (stores->form == WG_RACE_PLAIN && wg_is_written_before(read.site, write.site));
    if (updates)
        *race = (WgRace){.form = WG_RACE_UPDATE,
                         .earlier = read,
                         .later = write,
                         .target = race->target,
                         .address = race->address,
                         .bytes = race->bytes};
    return updates;
}

static void join_lost_updates(Tallies *tallies) {
    for (size_t i = 0; i < tallies->causes.count; i++) {
        Cause *cause = tallies->causes.items[i];
        const WgRace *stores = &cause->tally.example;
        if (!is_line_against_itself(stores) ||
            (stores->form != WG_RACE_PLAIN && stores->form != WG_RACE_SAME_VALUE))
            continue;
        for (size_t j = 0; j < tallies->causes.count && cause->tally.count; j++)
            if (absorb_stores(tallies->causes.items[j], stores))
                cause->tally.count = 0;
    }
}

// A copy for which nobody waits races with what touches its bytes, and then outlasts its block too.
static void drop_unawaited_copies(Tallies *tallies) {
    for (size_t i = 0; i < tallies->causes.count; i++) {
        WgRaceTally *tally = &tallies->causes.items[i]->tally;
        if (tally->example.form != WG_RACE_DEPARTED || !tally->example.later.site->async)
            continue;
        for (size_t j = 0; j < tallies->causes.count; j++) {
            const WgRace *other = &tallies->causes.items[j]->tally.example;
            if (other->form == WG_RACE_PLAIN && other->earlier.site->async &&
                other->earlier.site->line == tally->example.later.site->line)
                tally->count = 0;
        }
    }
}

static bool is_explained(const Tallies *tallies, const WgLines *lines, uint32_t address) {
    for (size_t i = 0; i < lines->count; i++)
        if (wg_is_cascade(&tallies->findings->cascades, WG_FINDING_RACE, lines->call_sites[i].instruction,
                          address))
            return true;
    return false;
}

static void drop_cascades(const Tallies *tallies, Cause *cause) {
    const WgRace *example = &cause->tally.example;
    WgLines own = {{example->earlier.site->call_site, example->later.site->call_site}, 2};
    if (!is_explained(tallies, &own, example->address))
        return;
    if (!cause->tally.lines) {
        cause->tally.count = 0;
        return;
    }
    for (size_t block = 0; block < WG_MAX_CLUSTER; block++)
        for (uint32_t address = 0; cause->cells[block] && address < cause->cells[block]->end; address++)
            cause->tally.count -= wg_cells_have(cause->cells[block], address) &&
                                  is_explained(tallies, cause->tally.lines, address);
}

static void report_causes(void *context) {
    Tallies *tallies = context;
    for (size_t i = 0; i < tallies->causes.count; i++)
        drop_cascades(tallies, tallies->causes.items[i]);
    join_lost_updates(tallies);
    drop_unawaited_copies(tallies);
    for (size_t i = 0; i < tallies->causes.count; i++)
        if (tallies->causes.items[i]->tally.count)
            wg_race_report(tallies->findings, &tallies->causes.items[i]->tally);
    tallies->causes.count = 0;
    memset(tallies->recent, 0, sizeof tallies->recent);
    wg_map_free(&tallies->by_lines);
    wg_arena_free(&tallies->arena);
}

static void on_finish(WgRaceSink *self) {
    Tallies *tallies = (Tallies *)self;
    if (tallies->causes.count)
        wg_findings_defer(tallies->findings, report_causes, tallies);
}

static void close_tallies(WgRaceSink *self) {
    Tallies *tallies = (Tallies *)self;
    wg_map_free(&tallies->by_lines);
    wg_arena_free(&tallies->arena);
    wg_map_free(&tallies->joined_lanes);
    free(tallies->causes.items);
    free(tallies);
}

WgCheck *wg_race_check_open(const WgCheckContext *context, WgFindings *findings) {
    Tallies *tallies = malloc(sizeof *tallies);
    if (!tallies)
        return NULL;
    *tallies = (Tallies){.sink = {on_race, on_finish, close_tallies}, .findings = findings};
    return wg_race_finder_open(context, findings, &tallies->sink);
}
