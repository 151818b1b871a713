#include "check/global/claims.h"

#include "base/hash.h"

#include <string.h>

// Addresses that the cluster writes, from one gap between its series to the next.
struct WgArea {
    WgByteRun run;
    const WgTracedSite *writer; // NULL if there are several
    unsigned claims;            // a bit each
    bool needs_owners;
};

typedef enum Way { DIRECT, FOLDED, WITH_OTHER_WRITERS, COVERED, BY_OWNERS, UNCLAIMED } Way;

void wg_claims_free(WgClaims *claims) {
    for (size_t i = 0; i < claims->sites.count; i++)
        for (size_t set = 0; set < 2 * WG_CELL_ROLES; set++)
            wg_cell_set_free(&claims->sites.items[i].sets[set / WG_CELL_ROLES][set % WG_CELL_ROLES]);
    for (size_t claim = 0; claim < WG_CLAIMS; claim++)
        wg_cell_set_free(&claims->unsited[claim]);
    wg_bits_free(&claims->suspects);
    free(claims->sweeps.items);
    free(claims->sites.items);
    free(claims->areas.items);
    free(claims->table.items);
    free(claims->ways.items);
    free(claims->groups.items);
    free(claims->steps.items);
}

// NULL when memory runs out.
static WgCellSet *set_of(WgClaims *claims, const WgSeries *series, WgCellRole role) {
    const WgTracedSite *site = series->site->claims_with;
    uint32_t index = site->index;
    while (claims->sites.count <= index)
        if (!WG_PUSH(&claims->sites, (WgSiteCells){0}))
            return NULL;
    claims->sites.items[index].site = site;
    return &claims->sites.items[index].sets[series->before_wait][role];
}

// ---- Sweeps ----

struct WgClusterSweep {
    WgSeries next; // as the next cluster would have it; its site is NULL at first
    Way way;
    uint32_t length, unclaimed; // clusters: all so far, and the last ones
    int64_t step;
    uint64_t cluster; // the latest
};

// `series` is the first cluster's.
static void claim_series(WgClaims *claims, const WgSeries *series, Way way, WgRepetition clusters) {
    WgCellSet *set = set_of(claims, series,
                            way == DIRECT   ? WG_CLAIMED
                            : way == FOLDED ? WG_FOLDED
                                            : WG_COVERED);
    uint32_t shift = claims->survey->cell_shift;
    claims->failed |= !set;
    if (set)
        wg_mark_series(set, shift, series, clusters,
                       way == DIRECT && series->site->claim == WG_PLAIN_WRITE ? &claims->suspects : NULL);
    if (way == WITH_OTHER_WRITERS)
        wg_mark_series(&claims->unsited[WG_PLAIN_WRITE], shift, series, clusters, &claims->suspects);
}

static void claim_sweep(WgClaims *claims, WgClusterSweep *sweep) {
    if (!sweep->unclaimed)
        return;
    WgSeries first = sweep->next;
    first.address -= (uint64_t)sweep->step * sweep->unclaimed;
    claim_series(claims, &first, sweep->way, (WgRepetition){sweep->step, sweep->unclaimed});
    sweep->unclaimed = 0;
}

static bool continues(const WgClusterSweep *sweep, const WgSeries *series, Way way) {
    const WgSeries *next = &sweep->next;
    return next->site == series->site && next->layout == series->layout && next->count == series->count &&
           next->stride == series->stride && next->before_wait == series->before_wait && sweep->way == way &&
           (sweep->length == 1 || next->address == series->address) && sweep->length < INT32_MAX;
}

// If a sweep's writes meet each other, its first two clusters mostly show it. Those are claimed at once, for
// the sake of `prefers_owners`. Gives whether it went on from the cluster before.
static bool add_to_sweep(WgClaims *claims, WgClusterSweep *sweep, const WgSeries *series, Way way,
                         uint64_t cluster) {
    bool follows = sweep->cluster + 1 == cluster;
    if (!continues(sweep, series, way)) {
        claim_sweep(claims, sweep);
        *sweep = (WgClusterSweep){*series, way, .length = 0};
    } else if (sweep->length == 1) {
        sweep->step = (int64_t)(series->address - sweep->next.address);
    }
    sweep->next.address = series->address + (uint64_t)sweep->step;
    sweep->unclaimed++;
    if (++sweep->length <= 2 && series->site->claim == WG_PLAIN_WRITE)
        claim_sweep(claims, sweep);
    sweep->cluster = cluster;
    return follows && sweep->length > 1;
}

void wg_claims_go_on(WgClaims *claims, uint64_t cluster, uint32_t count) {
    for (WgClusterSweep *sweep = claims->sweeps.items; sweep < claims->sweeps.items + claims->sweeps.count;
         sweep++) {
        if (sweep->cluster != cluster || !sweep->length)
            continue;
        sweep->next.address += (uint64_t)sweep->step * count;
        sweep->length += count;
        sweep->unclaimed += count;
        sweep->cluster += count;
    }
}

// False when memory runs out.
static bool open_sweeps(WgClaims *claims, size_t count) {
    enum { MOST_SWEEPS = 4096 };
    while (claims->context->kernel.fast_paths & WG_FAST_MEMO &&
           claims->sweeps.count < WG_MIN(count, MOST_SWEEPS))
        if (!WG_PUSH(&claims->sweeps, (WgClusterSweep){.length = 0}))
            return false;
    return true;
}

static bool are_sibling_reads(const WgClusterSweep *a, const WgClusterSweep *b) {
    return a->unclaimed == b->unclaimed && a->step == b->step && a->way == b->way && b->next.count == 1 &&
           a->next.site->claims_with == b->next.site->claims_with && a->next.layout == b->next.layout &&
           a->next.before_wait == b->next.before_wait && a->next.site->claim == WG_PLAIN_READ &&
           a->next.layout->run_count == 1;
}

// The loads of an unrolled loop are claimed as the one series that they were, whose rows may join up.
static void roll_up(WgClusterSweep *sweep, const WgClusterSweep *end) {
    enum { REACH = 16 };
    const WgClusterSweep *latest = sweep;
    for (WgClusterSweep *other = sweep + 1; other < end && other - latest <= REACH; other++) {
        WgSeries *series = &sweep->next;
        if (!are_sibling_reads(sweep, other))
            continue;
        if (series->count == 1)
            series->stride = (int64_t)(other->next.address - series->address);
        if (other->next.address == wg_series_address(series, series->count)) {
            series->count++;
            other->unclaimed = 0;
            latest = other;
        }
    }
}

void wg_claims_end_sweeps(WgClaims *claims) {
    for (size_t i = 0; i < claims->sweeps.count; i++) {
        WgClusterSweep *sweep = &claims->sweeps.items[i];
        if (sweep->unclaimed)
            roll_up(sweep, claims->sweeps.items + claims->sweeps.count);
        claim_sweep(claims, sweep);
    }
}

// ---- Owners ----

enum { GROUP_CELLS = 64, SEVERAL_THREADS = UINT16_MAX };

typedef struct Owner {
    uint32_t interval; // between barriers of the whole cluster, from 1
    uint16_t thread;
    uint8_t claims;  // in that interval
    uint8_t pending; // by asynchronous accesses, which a barrier does not end
} Owner;

struct WgOwnerGroup {
    uint64_t index;
    uint64_t claimed[WG_CLAIMS];
    Owner owners[GROUP_CELLS];
};

static bool clear_table(WgClaims *claims, size_t entries) {
    size_t size = 16;
    while (size < 2 * entries)
        size *= 2;
    if (!WG_RESERVE(&claims->table, size))
        return false;
    claims->table.count = size;
    memset(claims->table.items, 0, size * sizeof *claims->table.items);
    return true;
}

// The table has indices plus 1.
static uint32_t *group_slot(const WgClaims *claims, uint64_t index) {
    for (uint64_t i = wg_hash_mix(0, index);; i++) {
        uint32_t *slot = &claims->table.items[i & (claims->table.count - 1)];
        if (!*slot || claims->groups.items[*slot - 1].index == index)
            return slot;
    }
}

// NULL when memory runs out.
static WgOwnerGroup *group_at(WgClaims *claims, uint64_t index) {
    uint32_t *slot = group_slot(claims, index);
    if (*slot)
        return &claims->groups.items[*slot - 1];
    if (!WG_PUSH(&claims->groups, (WgOwnerGroup){.index = index}))
        return NULL;
    *slot = (uint32_t)claims->groups.count;
    if (2 * claims->groups.count > claims->table.count) {
        if (!clear_table(claims, 2 * claims->groups.count))
            return NULL;
        for (size_t i = 0; i < claims->groups.count; i++)
            *group_slot(claims, claims->groups.items[i].index) = (uint32_t)i + 1;
    }
    return &claims->groups.items[claims->groups.count - 1];
}

// What consecutive threads of an access have done in one group, a bit for each cell.
typedef struct GroupVisit {
    WgOwnerGroup *group;
    uint64_t index, cells, suspects;
} GroupVisit;

static inline void end_visit(WgClaims *claims, GroupVisit visit, WgClaim claim) {
    if (visit.group)
        visit.group->claimed[claim] |= visit.cells;
    if (visit.suspects)
        wg_bits_add_word(&claims->suspects, visit.index, visit.suspects);
}

static bool visit_owners(WgClaims *claims, const WgSeries *series, uint64_t address, uint32_t interval) {
    const WgLaneLayout *layout = series->layout;
    const WgTracedSite *site = series->site;
    const uint32_t *offsets = wg_layout_offsets(layout);
    uint32_t shift = claims->survey->cell_shift;
    bool is_atomic = site->race.order > WG_VOLATILE && claims->context->cluster_blocks == 1;
    WgClaim claim = !is_atomic                   ? site->claim_in_cluster
                    : site->race.kind == WG_READ ? WG_ATOMIC_READ
                                                 : WG_ATOMIC_WRITE;
    unsigned bit = 1u << claim, rivals = wg_rivals(claim), pending = site->race.async ? bit : 0;
    uint16_t threads[WG_MAX_THREADS];
    wg_layout_threads(layout, threads);
    // Copies, since the compiler must assume that a store to an owner's bytes changes the originals.
    const uint32_t count = layout->threads, bytes = layout->bytes,
                   first_thread = series->block * WG_MAX_THREADS;
    GroupVisit visit = {0};
    for (uint32_t i = 0; i < count; i++) {
        uint16_t thread = (uint16_t)(first_thread + threads[i]);
        uint64_t start = address + offsets[i], last = (start + bytes - 1) >> shift;
        for (uint64_t cell = start >> shift; cell <= last; cell++) {
            if (!visit.group || visit.index != cell / GROUP_CELLS) {
                end_visit(claims, visit, site->claim);
                visit = (GroupVisit){group_at(claims, cell / GROUP_CELLS), .index = cell / GROUP_CELLS};
                if (!visit.group)
                    return false;
            }
            Owner *owner = &visit.group->owners[cell % GROUP_CELLS];
            bool is_fresh = owner->interval != interval;
            bool is_alone = is_fresh || owner->thread == thread;
            unsigned earlier = is_fresh ? 0 : owner->claims;
            uint64_t cell_bit = UINT64_C(1) << cell % GROUP_CELLS;
            if (rivals & (owner->pending | (is_alone ? 0 : earlier)))
                visit.suspects |= cell_bit;
            visit.cells |= cell_bit;
            *owner = (Owner){interval, is_alone ? thread : SEVERAL_THREADS, (uint8_t)(earlier | bit),
                             (uint8_t)(owner->pending | pending)};
        }
    }
    end_visit(claims, visit, site->claim);
    return true;
}

// Towards other clusters, all that this one did to a cell is one claim.
static void claim_group(WgClaims *claims, const WgOwnerGroup *group) {
    const uint64_t *claimed = group->claimed;
    uint64_t written = claimed[WG_PLAIN_WRITE] | (claimed[WG_PLAIN_READ] & claimed[WG_ATOMIC_WRITE]);
    for (WgClaim claim = 0; claim < WG_CLAIMS; claim++) {
        uint64_t cells = claim == WG_PLAIN_WRITE ? written : claimed[claim] & ~written;
        uint64_t repeated = cells ? wg_bits_add_word(&claims->unsited[claim].bits, group->index, cells) : 0;
        if (repeated && claim == WG_PLAIN_WRITE)
            wg_bits_add_word(&claims->suspects, group->index, repeated);
    }
}

static bool claim_by_owners(WgClaims *claims, const WgTrace *trace) {
    claims->steps.count = claims->groups.count = 0;
    for (size_t i = 0; i < trace->count; i++) {
        const WgSeries *series = &trace->series[i];
        bool divides =
            !series->site && series->sync->kind == WG_SYNC_BLOCK && claims->context->cluster_blocks == 1;
        if ((divides || claims->ways.items[i] == BY_OWNERS) &&
            !wg_steps_add(&claims->steps, trace, i, WG_ALL_ADDRESSES))
            return false;
    }
    wg_steps_sort(&claims->steps);
    if (!clear_table(claims, 16))
        return false;
    uint32_t interval = 1;
    for (const WgTraceStep *step = claims->steps.items; step < claims->steps.items + claims->steps.count;
         step++) {
        const WgSeries *series = &trace->series[step->series];
        interval += !series->site;
        if (series->site && !visit_owners(claims, series, wg_series_address(series, step->index), interval))
            return false;
    }
    for (size_t i = 0; i < claims->groups.count; i++)
        claim_group(claims, &claims->groups.items[i]);
    return true;
}

// ---- Choosing the way of each series ----

static int compare_areas(const void *left, const void *right) {
    const WgArea *a = left, *b = right;
    return (a->run.start > b->run.start) - (a->run.start < b->run.start);
}

static bool find_areas(WgClaims *claims, const WgTrace *trace) {
    claims->areas.count = 0;
    bool ascend = true;
    for (const WgSeries *series = trace->series; series < trace->series + trace->count; series++) {
        if (!wg_series_is_global(series) || series->site->race.kind == WG_READ)
            continue;
        const WgTracedSite *site = series->site;
        bool is_narrow_atomic = site->claim == WG_PLAIN_WRITE && site->race.order > WG_VOLATILE;
        WgArea area = {wg_series_hull(series), site, 1u << site->claim,
                       is_narrow_atomic || (claims->prefers_owners && site->claim == WG_PLAIN_WRITE)};
        ascend &=
            !claims->areas.count || claims->areas.items[claims->areas.count - 1].run.start <= area.run.start;
        if (!WG_PUSH(&claims->areas, area))
            return false;
    }
    WgArea *areas = claims->areas.items;
    if (!ascend)
        qsort(areas, claims->areas.count, sizeof *areas, compare_areas);
    size_t kept = 0;
    for (size_t i = 0; i < claims->areas.count; i++) {
        WgArea *last = kept ? &areas[kept - 1] : NULL;
        if (!last || areas[i].run.start >= last->run.end) {
            areas[kept++] = areas[i];
            continue;
        }
        last->run.end = WG_MAX(last->run.end, areas[i].run.end);
        last->writer = last->writer == areas[i].writer ? last->writer : NULL;
        last->needs_owners |= areas[i].needs_owners || last->claims != areas[i].claims;
        last->claims |= areas[i].claims;
    }
    claims->areas.count = kept;
    return true;
}

// The first area that ends after the address.
static WgArea *area_from(const WgClaims *claims, uint64_t address) {
    size_t low = 0, high = claims->areas.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (claims->areas.items[middle].run.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return claims->areas.items + low;
}

#define EACH_AREA(area, claims, hull)                                                                        \
    for (WgArea * (area) = (claims)->areas.count ? area_from(claims, (hull).start) : NULL;                   \
         (area) && (area) < (claims)->areas.items + (claims)->areas.count && (area)->run.start < (hull).end; \
         (area)++)

static bool same_place(const WgSeries *a, const WgSeries *b) {
    return a->address == b->address && a->count == b->count && a->stride == b->stride &&
           a->block == b->block && wg_layouts_match(a->layout, b->layout);
}

// Where the table has, or would have, the plain write by which the same threads touch the same bytes.
static uint32_t *place_slot(const WgClaims *claims, const WgTrace *trace, const WgSeries *series) {
    for (uint64_t i = wg_hash_mix(series->layout->extent, series->address);; i++) {
        uint32_t *slot = &claims->table.items[i & (claims->table.count - 1)];
        if (!*slot || same_place(&trace->series[*slot - 1], series))
            return slot;
    }
}

// `x[i] += 1` needs no owners: the write claims all that the read does.
static void find_covered(WgClaims *claims, const WgTrace *trace) {
    uint8_t *ways = claims->ways.items;
    for (size_t i = 0; i < trace->count; i++) {
        const WgSeries *series = &trace->series[i];
        ways[i] = wg_series_is_global(series) ? DIRECT : UNCLAIMED;
        if (ways[i] == UNCLAIMED || series->site->claim != WG_PLAIN_WRITE || series->site->race.async ||
            series->site->race.order > WG_VOLATILE)
            continue;
        uint32_t *slot = place_slot(claims, trace, series);
        if (*slot)
            ways[i] = COVERED;
        else
            *slot = (uint32_t)i + 1;
    }
    for (size_t i = 0; i < trace->count; i++) {
        const WgSeries *series = &trace->series[i];
        if (ways[i] == UNCLAIMED || series->site->race.kind != WG_READ)
            continue;
        WgByteRun hull = wg_series_hull(series);
        EACH_AREA(area, claims, hull) {
            if (!series->site->race.async && *place_slot(claims, trace, series))
                ways[i] = COVERED;
            else
                area->needs_owners |= (area->claims & wg_rivals(series->site->claim)) != 0;
        }
    }
}

// Whether each area has one series to itself, which is the rule. Then they all go the direct way.
static bool go_direct(WgClaims *claims, const WgTrace *trace) {
    const WgArea *areas = claims->areas.items;
    size_t count = claims->areas.count, writers = 0;
    for (size_t i = 0; i < count; i++)
        if (areas[i].needs_owners)
            return false;
    WgByteRun written = count ? (WgByteRun){areas[0].run.start, areas[count - 1].run.end} : (WgByteRun){0};
    uint8_t *way = claims->ways.items;
    for (const WgSeries *series = trace->series; series < trace->series + trace->count; series++) {
        bool is_global = wg_series_is_global(series);
        *way++ = is_global ? DIRECT : UNCLAIMED;
        if (!is_global)
            continue;
        WgByteRun hull = wg_series_hull(series);
        if (series->site->race.kind != WG_READ)
            writers++;
        else if (wg_runs_overlap(hull, written) && area_from(claims, hull.start)->run.start < hull.end)
            return false;
    }
    return writers == count;
}

static bool choose_ways(WgClaims *claims, const WgTrace *trace) {
    if (!WG_RESERVE(&claims->ways, trace->count) || !find_areas(claims, trace))
        return false;
    if (go_direct(claims, trace))
        return true;
    if (!clear_table(claims, trace->count))
        return false;
    find_covered(claims, trace);
    for (size_t i = 0; i < trace->count; i++) {
        uint8_t *way = &claims->ways.items[i];
        if (*way == UNCLAIMED)
            continue;
        const WgSeries *series = &trace->series[i];
        WgByteRun hull = wg_series_hull(series);
        EACH_AREA(area, claims, hull) {
            if (area->needs_owners)
                *way = BY_OWNERS;
            else if (*way == DIRECT && !area->writer && series->site->claim == WG_PLAIN_WRITE)
                *way = WITH_OTHER_WRITERS;
        }
    }
    return true;
}

// Where a cluster's strong reads look: a hull for each site, though sites may share one.
typedef struct Observed {
    WgByteRun hulls[8];
} Observed;

static Observed find_observed(const WgTrace *trace) {
    Observed observed = {0};
    for (const WgSeries *series = trace->series; series < trace->series + trace->count; series++) {
        if (!wg_series_is_global(series) || !series->site->race.observes)
            continue;
        WgByteRun run = wg_series_hull(series);
        WgByteRun *hull = &observed.hulls[series->site->index % WG_COUNT(observed.hulls)];
        *hull = hull->end ? (WgByteRun){WG_MIN(hull->start, run.start), WG_MAX(hull->end, run.end)} : run;
    }
    return observed;
}

// Who reads an atomic's result has seen the atomics before it. So those must stay, and so must the reader's
// other accesses to that cell, which come after them.
static bool can_fold(const WgClaims *claims, const WgSeries *series, const Observed *observed) {
    const WgTracedSite *site = series->site;
    if (wg_orders_clusters(claims->survey) || site->claim == WG_PLAIN_WRITE || site->takes_turns)
        return false;
    for (size_t i = 0; claims->survey->observes && i < WG_COUNT(observed->hulls); i++)
        if (wg_runs_overlap(observed->hulls[i], wg_series_hull(series)))
            return false;
    return true;
}

bool wg_claims_add(WgClaims *claims, WgTrace *trace, bool folds) {
    if (!choose_ways(claims, trace) || !open_sweeps(claims, trace->count)) {
        claims->failed = true;
        return false;
    }
    uint32_t suspect_pages = claims->suspects.count;
    bool went_on = !memchr(claims->ways.items, BY_OWNERS, trace->count),
         preferred_owners = claims->prefers_owners;
    if (!went_on)
        claims->failed |= !claim_by_owners(claims, trace);
    Observed observed = folds && claims->survey->observes ? find_observed(trace) : (Observed){0};
    size_t kept = 0;
    for (size_t i = 0; i < trace->count; i++) {
        const WgSeries *series = &trace->series[i];
        Way way = claims->ways.items[i];
        if (way == DIRECT && folds && can_fold(claims, series, &observed))
            way = FOLDED;
        if (way != UNCLAIMED && !series->is_scattered && i < claims->sweeps.count) {
            went_on &= add_to_sweep(claims, &claims->sweeps.items[i], series, way, trace->cluster);
        } else if (way != UNCLAIMED) {
            claim_series(claims, series, way, (WgRepetition){.count = 1});
            went_on = false;
        }
        if (way != FOLDED)
            trace->series[kept++] = *series;
    }
    trace->count = kept;
    // The cause may be only that threads write their own cells again.
    claims->prefers_owners |= claims->suspects.count != suspect_pages;
    return went_on && claims->prefers_owners == preferred_owners;
}
