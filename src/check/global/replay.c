#include "check/global/replay.h"

#include "base/hash.h"
#include "check/global/hand_offs.h"
#include "check/global/layout.h"
#include "check/global/packing.h"

#include <string.h>

// The first slice is one page, since the races in it often settle all the others.
enum { SLICE_CELLS = 1 << 19 };
// A launch that was stopped has mostly repeated one loop, and replaying all that takes ten times as long
// again.
enum { LANES_AFTER_A_STOP = 1 << 22 };

typedef enum Stayed { NOT_ASKED, STAYED, WAS_REPLACED } Stayed;

// A cluster under way.
typedef struct Runner {
    WgClusterOrder order;
    const WgTrace *trace;
    WgTraceSteps steps;
    size_t next;
} Runner;

// A cluster that goes on at `turn`. It has no runner until it starts.
typedef struct Waiting {
    uint64_t turn;
    uint32_t cluster;
    Runner *runner;
} Waiting;

typedef struct Replay {
    const WgTraceInput *input;
    const WgCheckContext *context;
    const WgKernelSurvey *survey;
    WgCellHistory history;
    WgHandOffs hand_offs;
    WgBitSet observed;
    WgByteRun window; // of the slice
    WgMask all_threads;
    uint32_t writes;
    uint64_t lanes;        // of all accesses so far
    WG_VEC(Waiting) queue; // a heap
    WG_VEC(Runner *) idle;
    WG_VEC(const WgTracedSite *) sites; // that touch one page
    WG_VEC(uint32_t) unpacked;          // room for one layout
    bool failed, gave_up;
} Replay;

const WgRegion *wg_region_at(const WgTraceInput *input, uint64_t address) {
    size_t low = 0;
    for (size_t high = input->region_count; high - low > 1;)
        *(input->regions[(low + high) / 2].start <= address ? &low : &high) = (low + high) / 2;
    return input->region_count && address - input->regions[low].start < input->regions[low].size
               ? &input->regions[low]
               : NULL;
}

// ---- Values ----

static const uint8_t *bytes_at(const Replay *replay, uint64_t address) {
    const WgRegion *region = wg_region_at(replay->input, address);
    return region->bytes + (address - region->start);
}

// The digest of what memory holds now tells whether that is still what the series stored.
static bool has_stayed(const Replay *replay, WgSeries *series) {
    if (series->stayed != NOT_ASKED || replay->survey->frees)
        return series->stayed == STAYED;
    const WgLaneLayout *layout = series->layout;
    const uint32_t *offsets = wg_layout_offsets(layout);
    uint16_t threads[WG_MAX_THREADS];
    wg_layout_threads(layout, threads);
    WgMask mask = wg_layout_mask(layout);
    uint32_t digest = 0, values[WG_MAX_THREADS] = {0};
    for (uint32_t index = 0; index < series->count; index++) {
        uint64_t address = wg_series_address(series, index);
        const uint8_t *bytes = bytes_at(replay, address);
        for (uint32_t word = 0; word < wg_words_of(layout->bytes); word++) {
            for (uint32_t i = 0; i < layout->threads; i++)
                memcpy(&values[threads[i]], bytes + offsets[i] + 4 * word, WG_MIN(layout->bytes, 4));
            digest = replay->survey->loops->digest(digest, address, &mask, values, layout->bytes);
        }
    }
    series->stayed = digest == series->digest ? STAYED : WAS_REPLACED;
    return series->stayed == STAYED;
}

// Where the value itself is lost, gives a number that is the same for series that stored all the same. The
// lanes of a scattered one may have collided, so each has its own.
static uint32_t stored_value(const Replay *replay, const WgLaneAccess *access, uint64_t cell) {
    const WgSeries *series = access->series;
    const WgLaneLayout *layout = series->layout;
    uint32_t cell_bytes = 1u << replay->survey->cell_shift, value = 0;
    uint64_t address = cell * cell_bytes, offset = address - access->address;
    if (!layout->value_words) {
        if (!has_stayed(replay, (WgSeries *)series))
            return (uint32_t)wg_hash_mix(wg_hash_mix(series->digest, cell),
                                         series->is_scattered ? access->lane : access->index);
        memcpy(&value, bytes_at(replay, address), cell_bytes);
        return value;
    }
    const uint32_t *words = wg_layout_values(layout) + (size_t)layout->value_words * access->lane;
    value = words[offset / 4];
    return value >> 8 * (offset % 4) & (uint32_t)wg_low_bits(8 * cell_bytes);
}

// ---- Steps ----

static void touch_cells(Replay *replay, Runner *runner, const WgLaneAccess *access, WgCellProbe *probe) {
    uint32_t shift = replay->survey->cell_shift;
    uint64_t last = (access->address + access->series->layout->bytes - 1) >> shift;
    for (uint64_t cell = access->address >> shift; cell <= last; cell++) {
        struct WgCell *entry = wg_cell_history_find(&replay->history, cell);
        if (!entry)
            continue;
        probe->value = probe->site->race.has_values ? stored_value(replay, access, cell) : 0;
        wg_cell_history_probe(&replay->history, entry, cell, probe);
        wg_hand_off_touch(&runner->order, access);
    }
}

static bool hands_off(const Replay *replay, const WgTracedSite *site) {
    return site->is_shared || (site->takes_turns && replay->survey->traits.flags);
}

static void run_access(Replay *replay, Runner *runner, const WgSeries *series, uint32_t index) {
    uint64_t address = wg_series_address(series, index);
    WgOrdering *ordering = &runner->order.ordering;
    const WgTracedSite *site = series->site;
    const uint32_t *offsets = wg_layout_offsets(series->layout);
    uint16_t threads[WG_MAX_THREADS];
    wg_layout_threads(series->layout, threads);
    const WgMbarrierOrder *mbarrier =
        site->race.async == WG_ASYNC_MBARRIER
            ? wg_ordering_mbarrier(ordering, series->mbarrier_block, series->mbarrier)
            : NULL;
    bool orders = hands_off(replay, site), writes = site->race.kind != WG_READ;
    WgCellProbe probe = {.site = site, .ordering = ordering, .cluster = runner->order.number};
    uint32_t discarding = wg_site_discarding(site);
    for (uint32_t lane = 0; lane < series->layout->threads; lane++) {
        if (discarding && threads[lane] % replay->context->block.x & discarding)
            continue;
        WgLaneAccess access = {series, index, lane, series->block * ordering->stride + threads[lane],
                               address + offsets[lane]};
        if (orders && site->race.observes)
            wg_hand_off_read(&replay->hand_offs, &runner->order, &access);
        probe.thread = access.thread;
        probe.agent =
            mbarrier ? mbarrier->agent : wg_agent(ordering, wg_part_of(site->race.async), access.thread);
        probe.sequence = replay->writes += writes && site->takes_turns;
        if (!site->is_shared)
            touch_cells(replay, runner, &access, &probe);
        if (orders && writes)
            wg_hand_off_write(&replay->hand_offs, &runner->order, &access);
    }
    wg_hand_off_flush(&replay->hand_offs, &runner->order);
}

static void run_packed_access(Replay *replay, Runner *runner, WgSeries series, uint32_t index) {
    if (!WG_RESERVE(&replay->unpacked, wg_layout_size(series.layout) / sizeof(uint32_t))) {
        replay->failed = true;
        return;
    }
    wg_layout_unpack((WgLaneLayout *)replay->unpacked.items, series.layout);
    series.layout = (const WgLaneLayout *)replay->unpacked.items;
    run_access(replay, runner, &series, index);
}

static void run_sync(Replay *replay, Runner *runner, WgSync sync) {
    if (sync.kind == WG_SYNC_BLOCK)
        sync.mask = &replay->all_threads;
    wg_cluster_order_sync(&runner->order, &sync);
}

// Gives the turn at which it goes on, or 0 at its end.
static uint64_t run_until(Replay *replay, Runner *runner, uint64_t turn) {
    for (; runner->next < runner->steps.count; runner->next++) {
        WgTraceStep step = runner->steps.items[runner->next];
        const WgSeries *series = &runner->trace->series[step.series];
        if (series->turn > turn)
            return series->turn;
        if (!series->site)
            run_sync(replay, runner, *series->sync);
        else if (series->layout->is_packed)
            run_packed_access(replay, runner, *series, step.index);
        else
            run_access(replay, runner, series, step.index);
        replay->lanes += series->site ? series->layout->threads : 0;
        replay->gave_up |= replay->context->was_stopped && replay->lanes > LANES_AFTER_A_STOP;
        const WgOrdering *ordering = &runner->order.ordering;
        replay->failed |= ordering->failed || ordering->clocks.failed;
        replay->gave_up |= ordering->now > INT32_MAX / 2;
        if (replay->failed || replay->gave_up)
            break;
    }
    return 0;
}

// ---- Clusters ----

static bool touches_slice(const Replay *replay, const WgSeries *series) {
    return wg_series_is_global(series) && wg_runs_overlap(wg_series_hull(series), replay->window);
}

// What comes after the last access matters to no one.
static bool list_steps(Replay *replay, Runner *runner) {
    const WgTrace *trace = runner->trace;
    WgTraceSteps *steps = &runner->steps;
    steps->count = runner->next = 0;
    for (size_t i = 0; i < trace->count; i++) {
        const WgSeries *series = &trace->series[i];
        bool orders = !series->site || hands_off(replay, series->site);
        if ((orders || touches_slice(replay, series)) &&
            !wg_steps_add(steps, trace, i, orders ? WG_ALL_ADDRESSES : replay->window))
            return false;
    }
    wg_steps_sort(steps);
    while (steps->count && !wg_series_is_global(&trace->series[steps->items[steps->count - 1].series]))
        steps->count--;
    return true;
}

static void free_runner(Runner *runner) {
    if (!runner)
        return;
    wg_cluster_order_free(&runner->order);
    free(runner->steps.items);
    free(runner);
}

static Runner *start_runner(Replay *replay, uint32_t cluster) {
    Runner *runner =
        replay->idle.count ? replay->idle.items[--replay->idle.count] : calloc(1, sizeof *runner);
    if (!runner)
        return NULL;
    runner->trace = &replay->input->traces[cluster];
    if (list_steps(replay, runner) && wg_cluster_order_reset(&runner->order, cluster, replay->context,
                                                             replay->survey, replay->hand_offs.views))
        return runner;
    free_runner(runner);
    return NULL;
}

static bool goes_first(Waiting a, Waiting b) {
    return a.turn != b.turn ? a.turn < b.turn : a.cluster < b.cluster;
}

static bool enqueue(Replay *replay, Waiting waiting) {
    if (!WG_PUSH(&replay->queue, waiting))
        return false;
    Waiting *heap = replay->queue.items;
    size_t at = replay->queue.count - 1;
    for (; at && goes_first(waiting, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = waiting;
    return true;
}

static Waiting dequeue(Replay *replay) {
    Waiting *heap = replay->queue.items, first = heap[0], last = heap[--replay->queue.count];
    size_t at = 0, count = replay->queue.count;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && goes_first(heap[child + 1], heap[child]);
        if (!goes_first(heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static void enqueue_clusters(Replay *replay) {
    for (uint32_t cluster = 0; cluster < replay->input->trace_count; cluster++) {
        const WgTrace *trace = &replay->input->traces[cluster];
        bool matters = false;
        uint64_t turn = 0;
        for (const WgSeries *series = trace->series; series < trace->series + trace->count; series++) {
            matters = matters || touches_slice(replay, series) || (series->turn && replay->hand_offs.views);
            turn = turn ? turn : series->turn;
        }
        replay->failed |= matters && !enqueue(replay, (Waiting){turn, cluster, NULL});
    }
}

static bool goes_on(Replay *replay) {
    const WgViewPool *views = replay->hand_offs.views;
    replay->failed |= replay->history.failed || replay->hand_offs.failed || (views && views->failed);
    replay->gave_up |= views && views->arena.size + replay->hand_offs.arena.size > WG_MAX_TRACE_BYTES;
    return !replay->failed && !replay->gave_up;
}

static void run_clusters(Replay *replay) {
    enqueue_clusters(replay);
    while (replay->queue.count && goes_on(replay)) {
        Waiting next = dequeue(replay);
        if (!next.runner)
            next.runner = start_runner(replay, next.cluster);
        if (!next.runner || !((next.turn = run_until(replay, next.runner, next.turn))
                                  ? enqueue(replay, next)
                                  : WG_PUSH(&replay->idle, next.runner))) {
            free_runner(next.runner);
            replay->failed = true;
        }
        if (replay->history.has_ended)
            replay->history.has_ended[next.cluster] = !next.turn;
    }
    for (size_t i = 0; i < replay->queue.count; i++)
        free_runner(replay->queue.items[i].runner);
    replay->queue.count = 0;
}

// ---- Slices ----

#define EACH_SITE_CELLS(cells, replay)                                                                    \
    for (size_t worker_ = 0; worker_ < (replay)->input->recordings->workers.count; worker_++)             \
        for (size_t i_ = 0; i_ < (replay)->input->recordings->workers.items[worker_]->claims.sites.count; \
             i_++)                                                                                        \
            for (const WgSiteCells *(cells) =                                                             \
                     &(replay)->input->recordings->workers.items[worker_]->claims.sites.items[i_];        \
                 (cells) && (cells)->site; (cells) = NULL)

static void probe_folded(Replay *replay, const WgTracedSite *site, const WgBitSet *folded) {
    WgCellHistory *history = &replay->history;
    for (const WgSlicePage *page = history->pages.items; page < history->pages.items + history->pages.count;
         page++) {
        const uint64_t *words = wg_bits_page(folded, page->number);
        for (size_t i = 0; words && i < WG_BIT_PAGE_WORDS; i++)
            for (uint64_t bits = words[i] & page->words[i]; bits; bits &= bits - 1) {
                uint64_t cell =
                    (page->number << WG_BIT_PAGE_SHIFT) + 64 * i + (uint64_t)__builtin_ctzll(bits);
                wg_cell_history_probe(history, wg_cell_history_find(history, cell), cell,
                                      &(WgCellProbe){.site = site, .cluster = WG_SOME_CLUSTER});
            }
    }
}

static void judge_slice(Replay *replay) {
    WgCellHistory *history = &replay->history;
    uint32_t shift = WG_BIT_PAGE_SHIFT + replay->survey->cell_shift;
    replay->window = (WgByteRun){history->pages.items[0].number << shift,
                                 (history->pages.items[history->pages.count - 1].number + 1) << shift};
    replay->writes = 0;
    if (history->has_ended)
        memset(history->has_ended, false, replay->input->trace_count);
    WgViewPool *views = replay->hand_offs.views;
    if (views &&
        !wg_view_pool_init(views, (uint32_t)replay->input->trace_count,
                           wg_ordering_width(&replay->survey->traits, replay->context->cluster_blocks,
                                             replay->context->thread_count)))
        replay->failed = true;
    EACH_SITE_CELLS(cells, replay)
    for (int before_wait = 0; before_wait < 2; before_wait++)
        probe_folded(replay, cells->site, &cells->sets[before_wait][WG_FOLDED].bits);
    run_clusters(replay);
    goes_on(replay);
    wg_cell_history_end_slice(history);
    wg_hand_offs_clear(&replay->hand_offs);
    if (views)
        wg_view_pool_free(views);
}

static bool has_page(const WgSiteCells *cells, uint64_t number) {
    for (size_t set = 0; set < 2 * WG_CELL_ROLES; set++)
        if (wg_bits_page(&cells->sets[set / WG_CELL_ROLES][set % WG_CELL_ROLES].bits, number))
            return true;
    return false;
}

static bool is_settled(Replay *replay, uint64_t page) {
    replay->sites.count = 0;
    EACH_SITE_CELLS(cells, replay)
    if (has_page(cells, page) && !WG_PUSH(&replay->sites, cells->site))
        return false;
    const WgTracedSite **sites = replay->sites.items;
    for (size_t i = 0; i < replay->sites.count; i++)
        for (size_t j = 0; j <= i; j++)
            if (wg_rivals(sites[i]->claim) >> sites[j]->claim & 1 &&
                !replay->input->is_settled(replay->input->context, &sites[i]->race, &sites[j]->race))
                return false;
    return true;
}

static int compare_pages(const void *a, const void *b) {
    uint64_t x = ((const WgBitPage *)a)->number, y = ((const WgBitPage *)b)->number;
    return (x > y) - (x < y);
}

static void judge_slices(Replay *replay, WgBitPage *pages, WgTraceVerdict *result) {
    size_t count = 0;
    WG_EACH_BIT_PAGE(page, replay->input->suspects)
    pages[count++] = *page;
    qsort(pages, count, sizeof *pages, compare_pages);
    WgCellHistory *history = &replay->history;
    for (size_t i = 0; i < count && !replay->failed && !replay->gave_up; i++) {
        if (i && is_settled(replay, pages[i].number))
            result->skipped_cells = true;
        else
            wg_cell_history_add_page(history, &pages[i]);
        replay->failed |= history->failed;
        bool is_full = history->cells.count >= SLICE_CELLS || (!i && !replay->hand_offs.views);
        if (history->pages.count && (is_full || i + 1 == count))
            judge_slice(replay);
    }
}

static void find_observed(Replay *replay) {
    EACH_SITE_CELLS(cells, replay)
    for (size_t set = 0; cells->site->race.observes && set < 2 * WG_CELL_ROLES; set++)
        wg_bits_unite(&replay->observed, &cells->sets[set / WG_CELL_ROLES][set % WG_CELL_ROLES].bits);
    replay->failed |= replay->observed.failed;
}

static void free_replay(Replay *replay) {
    for (size_t i = 0; i < replay->idle.count; i++)
        free_runner(replay->idle.items[i]);
    free((void *)replay->idle.items);
    free(replay->queue.items);
    free(replay->unpacked.items);
    free((void *)replay->sites.items);
    free(replay->hand_offs.views);
    free(replay->history.has_ended);
    wg_bits_free(&replay->observed);
    wg_cell_history_free(&replay->history);
}

bool wg_replay_traces(const WgTraceInput *input, WgTraceVerdict *result) {
    const WgCheckContext *context = input->recordings->context;
    const WgKernelSurvey *survey = &input->recordings->sites.survey;
    bool needs_views = wg_orders_clusters(survey) && !input->ignores_clusters;
    WgViewPool *views = needs_views ? malloc(sizeof *views) : NULL;
    Replay replay = {
        .input = input,
        .context = context,
        .survey = survey,
        .history = {.context = context,
                    .survey = survey,
                    .views = views,
                    .one_at_a_time = !survey->observes,
                    .ignores_clusters = input->ignores_clusters,
                    .sink = input->sink,
                    .sink_context = input->context},
        .hand_offs = {.views = views, .observed = &replay.observed, .cell_shift = survey->cell_shift},
    };
    for (uint32_t thread = 0; thread < context->thread_count; thread++)
        wg_mask_add(&replay.all_threads, thread);
    WgBitPage *pages = calloc(input->suspects->count, sizeof *pages);
    replay.failed = !pages || (needs_views && !views);
    // Without it, the history only keeps more.
    if (survey->observes && !needs_views && context->kernel.fast_paths & WG_FAST_MEMO)
        replay.history.has_ended = calloc(input->trace_count + 1, sizeof(bool));
    find_observed(&replay);
    *result = (WgTraceVerdict){0};
    if (pages && !replay.failed)
        judge_slices(&replay, pages, result);
    result->gave_up = replay.gave_up;
    free(pages);
    free_replay(&replay);
    return !replay.failed;
}
