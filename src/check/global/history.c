#include "check/global/history.h"

#include "check/race/excerpt.h"

// Lists link by index, and 0 ends them.
typedef struct WgCellVisit {
    uint32_t next, cluster;
    WgTime time;
    uint32_t agent;
    uint16_t agents, thread; // that of the first agent
    uint32_t value, sequence;
    WgScope scope;
} Visit;

typedef struct WgCellTrail {
    const WgTracedSite *site;
    uint32_t next, visits;
    uint32_t length, pruned_length;
    bool has_other_values;
    // The latest race with it, so that the sink does not hear the same again and again.
    uint8_t told_rank;
    const WgTracedSite *told;
    // A clock that knows of all its visits. Threads that have met share one.
    uint32_t known_in;
    uint64_t known_to;
} Trail;

// An observer is a strong read that has seen the strong writes from sequence `value` up to its own.
typedef struct WgCell {
    uint32_t trails, observers;
    uint32_t stored_at; // the sequence of the latest strong store
} Cell;

// ---- The slice ----

void wg_cell_history_add_page(WgCellHistory *history, const WgBitPage *page) {
    if (!WG_RESERVE(&history->pages, history->pages.count + 1)) {
        history->failed = true;
        return;
    }
    WgSlicePage *added = &history->pages.items[history->pages.count];
    size_t count = history->cells.count;
    added->number = page->number;
    added->words = page->words;
    for (size_t i = 0; i < WG_BIT_PAGE_WORDS; i++) {
        added->before[i] = (uint32_t)count;
        count += page->words[i] ? (size_t)__builtin_popcountll(page->words[i]) : 0;
    }
    if (!WG_RESERVE(&history->cells, count) || !WG_RESERVE(&history->trails, 1) ||
        !WG_RESERVE(&history->visits, 1)) {
        history->failed = true;
        return;
    }
    while (history->cells.count < count)
        history->cells.items[history->cells.count++] = (Cell){0};
    history->pages.count++;
    history->trails.count = history->visits.count = 1;
}

Cell *wg_cell_history_find(WgCellHistory *history, uint64_t cell) {
    const WgSlicePage *pages = history->pages.items;
    uint64_t number = cell >> WG_BIT_PAGE_SHIFT;
    if (pages[history->latest_page].number != number) {
        size_t low = 0;
        for (size_t high = history->pages.count; high - low > 1;)
            *(pages[(low + high) / 2].number <= number ? &low : &high) = (low + high) / 2;
        if (pages[low].number != number)
            return NULL;
        history->latest_page = low;
    }
    const WgSlicePage *page = &pages[history->latest_page];
    size_t index = cell / 64 % WG_BIT_PAGE_WORDS;
    uint64_t word = page->words[index], bit = UINT64_C(1) << cell % 64;
    if (!(word & bit))
        return NULL;
    return &history->cells
                .items[page->before[index] +
                       (word == UINT64_MAX ? cell % 64 : (size_t)__builtin_popcountll(word & (bit - 1)))];
}

void wg_cell_history_free(WgCellHistory *history) {
    free(history->pages.items);
    free(history->cells.items);
    free(history->trails.items);
    free(history->visits.items);
    free(history->doubtful.items);
    wg_map_free(&history->doubtful_index);
}

// ---- Order ----

static bool views_hold(const WgCellHistory *history, const WgViews *views, const Visit *visit,
                       uint32_t agent) {
    return wg_views_first_unknown(history->views, views, visit->cluster, agent, agent + 1, visit->time) !=
           agent;
}

// The first of the visit's agents that the probe's clock does not know of, or their end. With `own`, what the
// thread itself has done or waited for counts too.
static uint32_t first_unknown(const WgCellHistory *history, const WgCellProbe *probe, const Visit *visit,
                              WgAsync async, bool own) {
    uint32_t agent = visit->agent, end = agent + visit->agents;
    const WgOrdering *ordering = probe->ordering;
    if (visit->cluster != probe->cluster && history->ignores_clusters)
        return end;
    if (!ordering || visit->cluster == WG_SOME_CLUSTER)
        return agent;
    const WgClock *clock = ordering->threads.items[probe->thread].clock;
    if (visit->cluster != probe->cluster)
        return wg_views_first_unknown(history->views, clock->views, visit->cluster, agent, end, visit->time);
    uint32_t block = visit->thread / ordering->stride;
    if (!async && block == probe->thread / ordering->stride &&
        visit->time <= ordering->blocks.items[block].floor)
        return end;
    for (; agent < end; agent++) {
        WgTime known = own && async != WG_ASYNC_MBARRIER
                           ? wg_known_time(ordering, probe->thread, wg_part_of(async), agent)
                           : clock->times[agent];
        if (known < visit->time && !views_hold(history, clock->views, visit, agent))
            break;
    }
    return agent;
}

static bool is_known(const WgCellHistory *history, const WgCellProbe *probe, const Visit *visit,
                     WgAsync async) {
    return first_unknown(history, probe, visit, async, true) == visit->agent + visit->agents;
}

static uint32_t stride_of(const WgCellHistory *history) {
    return wg_ordering_stride(&history->survey->traits, history->context->thread_count);
}

// The narrowest scope that holds the threads of both.
static WgScope scope_between(const WgCellHistory *history, const Visit *visit, uint32_t cluster,
                             uint32_t thread) {
    if (visit->cluster != cluster || cluster == WG_SOME_CLUSTER)
        return WG_SCOPE_DEVICE;
    return visit->thread / stride_of(history) == thread / stride_of(history) ? WG_SCOPE_BLOCK
                                                                             : WG_SCOPE_CLUSTER;
}

// In the memory model's words.
static bool are_morally_strong(const WgRaceSite *a, const WgRaceSite *b, WgScope needed) {
    return a->order != WG_WEAK && b->order != WG_WEAK && a->scope >= needed && b->scope >= needed;
}

// A plain access that is made whatever the cell's observers have read could as well have come too early.
static bool heeds_an_observer(const WgCellHistory *history, const Cell *cell, const WgRaceSite *site) {
    if (site->order != WG_WEAK)
        return true;
    const WgInstruction *access = site->call_site.instruction;
    const Trail *trails = history->trails.items;
    for (const Trail *trail = &trails[cell->trails]; trail != trails; trail = &trails[trail->next]) {
        const WgFunction *function = trail->site->race.call_site.instruction->function;
        if (trail->site->race.observes && (!trail->site->decided || function != access->function ||
                                           trail->site->decided[access - function->instructions]))
            return true;
    }
    return false;
}

// A strong write comes before all that follows a read of it, or of an atomic after it, even with no fence.
// That is what lets the last block reset a counter. Gives such a read, or NULL.
static const Visit *find_observer(const WgCellHistory *history, const Cell *cell, const WgCellProbe *probe,
                                  const WgRaceSite *site, const Visit *write) {
    if (site->order == WG_WEAK || site->kind == WG_READ || site->async || write->cluster == WG_SOME_CLUSTER)
        return NULL;
    const Visit *visits = history->visits.items;
    for (const Visit *read = &visits[cell->observers]; read != visits && read->sequence >= write->sequence;
         read = &visits[read->next])
        if (read->value <= write->sequence &&
            WG_MIN(site->scope, read->scope) >= scope_between(history, write, read->cluster, read->thread) &&
            is_known(history, probe, read, WG_SYNCHRONOUS))
            return heeds_an_observer(history, cell, &probe->site->race) ? read : NULL;
    return NULL;
}

// ---- Races ----

typedef struct Example {
    const Visit *visit; // NULL if all are ordered
    uint32_t agent;
    bool same_value;
} Example;

static Example find_unordered(const WgCellHistory *history, const Cell *cell, Trail *trail,
                              const WgCellProbe *probe) {
    const WgRaceSite *earlier = &trail->site->race, *later = &probe->site->race;
    bool is_volatile = earlier->order == WG_VOLATILE || later->order == WG_VOLATILE;
    bool compares = earlier->has_values && later->has_values, known_to_clock = true;
    const Visit *visits = history->visits.items, *observer;
    Example example = {0}, within_scope = {0};
    for (const Visit *visit = &visits[trail->visits]; visit != visits; visit = &visits[visit->next]) {
        uint32_t end = visit->agent + visit->agents;
        if (first_unknown(history, probe, visit, earlier->async, false) == end)
            continue;
        known_to_clock = false;
        uint32_t agent = first_unknown(history, probe, visit, earlier->async, true);
        bool is_strong =
            are_morally_strong(earlier, later, scope_between(history, visit, probe->cluster, probe->thread));
        if (agent == end || (!is_volatile && is_strong))
            continue;
        if ((observer = find_observer(history, cell, probe, earlier, visit))) {
            if (!observer->value && WG_MIN(earlier->scope, observer->scope) == WG_SCOPE_DEVICE)
                break; // it has seen all the older ones too
            continue;
        }
        bool same_value = compares && visit->value == probe->value;
        // A visit from outside a narrow scope would be graver.
        if (is_strong && WG_MIN(earlier->scope, later->scope) < WG_SCOPE_DEVICE) {
            if (!within_scope.visit || !same_value)
                within_scope = (Example){visit, agent, same_value};
            continue;
        }
        if (!example.visit || !same_value)
            example = (Example){visit, agent, same_value};
        if (!same_value || !trail->has_other_values)
            break;
    }
    if (known_to_clock && probe->ordering) {
        trail->known_in = probe->cluster;
        trail->known_to = probe->ordering->threads.items[probe->thread].clock->version;
    }
    return example.visit ? example : within_scope;
}

// A read of the cell from which the store's value comes, or NULL.
static const WgRaceSite *find_updating_read(const WgCellHistory *history, const Cell *cell,
                                            const WgRaceSite *store) {
    const Trail *trails = history->trails.items;
    for (const Trail *trail = &trails[cell->trails];
         store->kind == WG_WRITE && !store->async && trail != trails; trail = &trails[trail->next]) {
        const WgRaceSite *read = &trail->site->race;
        if (read->kind == WG_READ &&
            (wg_sites_share_a_line(read, store) ||
             wg_store_depends_on(store->call_site.instruction, read->call_site.instruction)))
            return read;
    }
    return NULL;
}

static void choose_form(const WgCellHistory *history, const Cell *cell, bool is_strong, WgGlobalRace *found) {
    WgRace *race = &found->race;
    const WgRaceSite *a = race->earlier.site, *b = race->later.site;
    if (a->kind != WG_READ && b->kind != WG_READ && (is_strong || wg_sites_share_a_line(a, b))) {
        found->read = find_updating_read(history, cell, b);
        found->read = found->read ? found->read : find_updating_read(history, cell, a);
    }
    if (is_strong)
        race->form = found->read ? WG_RACE_VOLATILE_UPDATE : WG_RACE_VOLATILE;
    else
        race->form = found->read ? WG_RACE_UPDATE : race->same_value ? WG_RACE_SAME_VALUE : WG_RACE_PLAIN;
}

static WgRaceSide side_of(const WgCellHistory *history, const WgTracedSite *site, uint32_t cluster,
                          uint32_t thread) {
    uint32_t stride = stride_of(history);
    uint32_t block =
        cluster == WG_SOME_CLUSTER ? cluster : cluster * history->context->cluster_blocks + thread / stride;
    return (WgRaceSide){&site->race, block, thread % stride};
}

static uint32_t first_of_block(const WgCellHistory *history, uint32_t thread) {
    return thread - thread % stride_of(history);
}

static WgMissing find_missing(const WgCellHistory *history, const WgCellProbe *probe, Example example) {
    const WgOrdering *ordering = probe->ordering;
    if (!ordering || !history->views || example.visit->cluster == WG_SOME_CLUSTER)
        return WG_MISSING_ORDER;
    const WgViews *observed =
        wg_fence_state(ordering, probe->thread, ordering->levels[WG_SCOPE_DEVICE])->observed->views;
    const WgKnowledge *threads = ordering->threads.items;
    const Visit *visit = example.visit;
    if (views_hold(history, observed, visit, example.agent))
        return WG_MISSING_ACQUIRE;
    if (views_hold(history, threads[first_of_block(history, probe->thread)].clock->views, visit,
                   example.agent))
        return WG_MISSING_BARRIER_AFTER;
    uint32_t leader = wg_agent(ordering, WG_PART_THREAD, first_of_block(history, visit->thread));
    return views_hold(history, threads[probe->thread].clock->views, visit, leader) ? WG_MISSING_BARRIER_BEFORE
                                                                                   : WG_MISSING_ORDER;
}

static void hold_back(WgCellHistory *history, const WgGlobalRace *found) {
    uint64_t key[] = {(uintptr_t)found->race.earlier.site, (uintptr_t)found->race.later.site, found->address,
                      found->race.form << 2 | found->race.same_value << 1 | found->across_clusters};
    if (!wg_map_get(&history->doubtful_index, key, sizeof key))
        history->failed |= !wg_map_put(&history->doubtful_index, key, sizeof key, history) ||
                           !WG_PUSH(&history->doubtful, *found);
}

// The lower, the more it tells: values that differ, and threads that are far apart.
enum { SAME_VALUE = 4, ONE_CLUSTER = 2, ONE_WARP = 1 };

static void check_trail(WgCellHistory *history, const Cell *cell, uint64_t index, Trail *trail,
                        const WgCellProbe *probe) {
    bool was_told = trail->told == probe->site;
    if ((was_told && !trail->told_rank) ||
        (probe->ordering && trail->known_in == probe->cluster &&
         trail->known_to == probe->ordering->threads.items[probe->thread].clock->version))
        return;
    Example example = find_unordered(history, cell, trail, probe);
    if (!example.visit)
        return;
    const Visit *visit = example.visit;
    uint32_t thread = visit->thread + (example.agent - visit->agent);
    WgScope between = scope_between(history, visit, probe->cluster, probe->thread);
    uint8_t rank = example.same_value * SAME_VALUE;
    if (between != WG_SCOPE_DEVICE)
        rank |= ONE_CLUSTER | (thread / WG_WARP_SIZE == probe->thread / WG_WARP_SIZE) * ONE_WARP;
    if (was_told && trail->told_rank <= rank)
        return;
    trail->told = probe->site;
    trail->told_rank = rank;

    const WgRaceSite *a = &trail->site->race, *b = &probe->site->race;
    uint32_t shift = history->survey->cell_shift,
             bytes = WG_MAX(WG_MIN(a->bytes ? a->bytes : 4, b->bytes ? b->bytes : 4), 1u << shift);
    WgGlobalRace found = {
        .race = {.earlier = side_of(history, trail->site, visit->cluster, thread),
                 .later = side_of(history, probe->site, probe->cluster, probe->thread),
                 .bytes = bytes,
                 .same_value = example.same_value},
        .address = index << shift & -(uint64_t)bytes,
        .across_clusters = between == WG_SCOPE_DEVICE,
        .missing = find_missing(history, probe, example),
    };
    choose_form(history, cell, are_morally_strong(a, b, between), &found);
    if (wg_race_is_volatile(found.race.form))
        hold_back(history, &found);
    else
        history->sink(history->sink_context, &found);
}

// A loop waits for it, or in a kernel with fences some branch tests it.
static bool is_flag(WgCellHistory *history, uint64_t address) {
    const Cell *cell = wg_cell_history_find(history, address >> history->survey->cell_shift);
    const Trail *trails = history->trails.items;
    for (const Trail *trail = cell ? &trails[cell->trails] : trails; trail != trails;
         trail = &trails[trail->next])
        if (trail->site->race.awaited || (trail->site->is_tested && history->survey->traits.flags))
            return true;
    return false;
}

// Threads that take turns at a flag may each update it. If they store one value, they did not take turns.
void wg_cell_history_end_slice(WgCellHistory *history) {
    for (size_t i = 0; i < history->doubtful.count; i++) {
        const WgGlobalRace *found = &history->doubtful.items[i];
        if ((found->race.form == WG_RACE_VOLATILE_UPDATE && found->race.same_value) ||
            !is_flag(history, found->address))
            history->sink(history->sink_context, found);
    }
    wg_map_free(&history->doubtful_index);
    history->doubtful.count = history->pages.count = history->cells.count = history->latest_page = 0;
    history->free_visits = 0;
}

// ---- Adding visits ----

static WgTime time_of(const WgCellProbe *probe) {
    return probe->ordering ? probe->ordering->now : 0;
}

static inline void push_visit(WgCellHistory *history, uint32_t *list, const WgCellProbe *probe,
                              uint32_t value) {
    uint32_t index = history->free_visits;
    if (index) {
        history->free_visits = history->visits.items[index].next;
    } else if (WG_RESERVE(&history->visits, history->visits.count + 1)) {
        index = (uint32_t)history->visits.count++;
    } else {
        history->failed = true;
        return;
    }
    history->visits.items[index] = (Visit){.next = *list,
                                           .cluster = probe->cluster,
                                           .time = time_of(probe),
                                           .agent = probe->agent,
                                           .agents = 1,
                                           .thread = (uint16_t)probe->thread,
                                           .value = value,
                                           .sequence = probe->sequence,
                                           .scope = probe->site->race.scope};
    *list = index;
}

static void drop_visit(WgCellHistory *history, uint32_t *link) {
    uint32_t index = *link;
    *link = history->visits.items[index].next;
    history->visits.items[index].next = history->free_visits;
    history->free_visits = index;
}

// Whatever races with a visit that comes before the probe races with the probe too; and a cluster that has
// ended races with all later ones alike. Of such visits, two with different values are enough.
static void prune(WgCellHistory *history, Trail *trail, const WgCellProbe *probe, bool clusters_ended) {
    const WgTracedSite *site = trail->site;
    bool follows =
        !site->race.async && (site->race.order <= WG_VOLATILE || site->race.scope == WG_SCOPE_DEVICE);
    Visit *visits = history->visits.items;
    uint32_t spared = clusters_ended ? 0 : 1, value = probe->value;
    trail->length = 0;
    for (uint32_t *link = &trail->visits; *link;) {
        Visit *visit = &visits[*link];
        bool is_needless = clusters_ended || (follows && is_known(history, probe, visit, WG_SYNCHRONOUS));
        if (is_needless && (spared == 2 || (spared && visit->value == value))) {
            drop_visit(history, link);
            continue;
        }
        if (is_needless && !spared++)
            value = visit->value;
        trail->length++;
        link = &visit->next;
    }
    trail->pruned_length = trail->length;
}

// Where nothing orders clusters, find_unordered gets no further than the first visit of another cluster than
// the probe's, unless values matter, or an observer may have seen that visit and not the older ones.
static bool stops_at_other_cluster(const WgCellHistory *history, const Cell *cell, const WgRaceSite *site) {
    return history->has_ended && !history->ignores_clusters && !site->has_values &&
           (site->kind == WG_READ || !cell->stored_at);
}

static void add_visit(WgCellHistory *history, const Cell *cell, Trail *trail, const WgCellProbe *probe) {
    enum { SHORT_TRAIL = 4 };
    Visit *head = trail->visits ? &history->visits.items[trail->visits] : NULL;
    trail->known_to = 0;
    trail->has_other_values |= head && head->value != probe->value;
    if (head && head->cluster == probe->cluster && head->value == probe->value) {
        bool is_next = head->time == time_of(probe) && probe->agent == head->agent + head->agents &&
                       probe->thread % stride_of(history);
        // Whoever observes this atomic has not observed one from before the latest store.
        bool is_replaced = trail->site->race.kind == WG_ATOMIC && head->sequence < cell->stored_at;
        if (is_next || (head->agents == 1 && head->agent == probe->agent && !is_replaced)) {
            head->agents += is_next;
            head->time = time_of(probe);
            head->sequence = probe->sequence;
            return;
        }
    }
    if (head && head->cluster != probe->cluster &&
        stops_at_other_cluster(history, cell, &trail->site->race)) {
        while (head->next)
            drop_visit(history, &head->next);
        trail->length = 1;
    }
    bool clusters_ended = head && history->one_at_a_time && head->cluster != probe->cluster;
    if (clusters_ended || trail->length > 2 * trail->pruned_length + SHORT_TRAIL)
        prune(history, trail, probe, clusters_ended);
    push_visit(history, &trail->visits, probe, probe->value);
    trail->length++;
}

static void add_observer(WgCellHistory *history, Cell *cell, const WgCellProbe *probe) {
    const Visit *visits = history->visits.items;
    while (history->has_ended && cell->observers && history->has_ended[visits[cell->observers].cluster])
        drop_visit(history, &cell->observers);
    // A thread that polls again has seen nothing new.
    const Visit *head = &visits[cell->observers];
    if (!cell->observers || head->cluster != probe->cluster || head->agent != probe->agent ||
        head->sequence != probe->sequence || head->scope < probe->site->race.scope)
        push_visit(history, &cell->observers, probe, cell->stored_at);
}

void wg_cell_history_probe(WgCellHistory *history, Cell *cell, uint64_t index, const WgCellProbe *probe) {
    const WgTracedSite *site = probe->site;
    uint32_t own = 0;
    for (uint32_t link = cell->trails; link; link = history->trails.items[link].next) {
        Trail *trail = &history->trails.items[link];
        own = trail->site == site ? link : own;
        if (wg_rivals(site->claim) >> trail->site->claim & 1)
            check_trail(history, cell, index, trail, probe);
    }
    if (!own) {
        if (!WG_PUSH(&history->trails, (Trail){.site = site, .next = cell->trails})) {
            history->failed = true;
            return;
        }
        own = cell->trails = (uint32_t)history->trails.count - 1;
    }
    add_visit(history, cell, &history->trails.items[own], probe);
    if (site->race.kind == WG_WRITE && site->takes_turns)
        cell->stored_at = probe->sequence;
    if (site->race.observes && probe->ordering)
        add_observer(history, cell, probe);
}
