#include "check/global/outcome.h"

#include "banks/sectors.h"

#include <string.h>

// ---- Pages ----

static bool is_write(WgClaim claim) {
    return claim == WG_PLAIN_WRITE || claim == WG_ATOMIC_WRITE;
}

static bool list_set(WgClaimedPages *pages, const WgBitSet *set, WgClaimedPage like) {
    if (set->failed || !WG_RESERVE(pages, pages->count + set->count))
        return false;
    WG_EACH_BIT_PAGE(page, set) {
        like.number = page->number;
        like.words = page->words;
        like.is_full = page->words == set->full;
        pages->items[pages->count++] = like;
    }
    return true;
}

static bool list_site(WgClaimedPages *pages, const WgSiteCells *cells) {
    const WgRaceSite *site = &cells->site->race;
    WgClaimedPage like = {.claim = cells->site->claim,
                          .is_priced =
                              wg_takes_sectors(site->call_site.instruction, !site->bytes, site->async)};
    for (size_t set = 0; set < 2 * WG_CELL_ROLES; set++) {
        like.is_covered = set % WG_CELL_ROLES == WG_COVERED;
        if (!list_set(pages, &cells->sets[set / WG_CELL_ROLES][set % WG_CELL_ROLES].bits, like))
            return false;
    }
    return true;
}

static int compare_claimed_pages(const void *left, const void *right) {
    const WgClaimedPage *a = left, *b = right;
    return a->number != b->number ? (a->number > b->number) - (a->number < b->number)
                                  : is_write(b->claim) - is_write(a->claim);
}

bool wg_list_claimed_pages(WgClaims *const *workers, size_t count, WgClaimedPages *pages) {
    bool ok = true;
    for (size_t worker = 0; worker < count; worker++) {
        const WgClaims *claims = workers[worker];
        ok &= !claims->failed;
        for (WgClaim claim = 0; claim < WG_CLAIMS; claim++)
            ok = ok && list_set(pages, &claims->unsited[claim].bits, (WgClaimedPage){.claim = claim});
        for (size_t i = 0; i < claims->sites.count; i++)
            ok = ok && (!claims->sites.items[i].site || list_site(pages, &claims->sites.items[i]));
    }
    if (pages->count)
        qsort(pages->items, pages->count, sizeof *pages->items, compare_claimed_pages);
    return ok;
}

// How many from `first` on have its number.
static size_t count_same_page(const WgClaimedPages *pages, size_t first) {
    size_t end = first + 1;
    while (end < pages->count && pages->items[end].number == pages->items[first].number)
        end++;
    return end - first;
}

static void unite_page(uint64_t *restrict words, const uint64_t *restrict others) {
    for (size_t i = 0; i < WG_BIT_PAGE_WORDS; i++)
        words[i] |= others[i];
}

// ---- Suspects ----

static void add_common(WgBitSet *suspects, const WgClaimedPage *page, const uint64_t *others) {
    uint64_t any = 0;
    for (size_t i = 0; i < WG_BIT_PAGE_WORDS; i++)
        any |= page->words[i] & others[i];
    for (size_t i = 0; any && i < WG_BIT_PAGE_WORDS; i++)
        if (page->words[i] & others[i])
            wg_bits_add_word(suspects, page->number * WG_BIT_PAGE_WORDS + i, page->words[i] & others[i]);
}

// Each claim is held against the writes before it.
static void search_page(const WgClaimedPage *pages, size_t count, WgBitSet *suspects) {
    uint64_t claimed[WG_CLAIMS][WG_BIT_PAGE_WORDS];
    unsigned seen = 0;
    for (const WgClaimedPage *page = pages; page < pages + count; page++) {
        if (page->is_covered)
            continue;
        WG_EACH_BIT (rival, wg_rivals(page->claim) & seen)
            add_common(suspects, page, claimed[rival]);
        if (!is_write(page->claim) || page + 1 == pages + count)
            continue;
        if (seen >> page->claim & 1)
            unite_page(claimed[page->claim], page->words);
        else
            memcpy(claimed[page->claim], page->words, sizeof *claimed);
        seen |= 1u << page->claim;
    }
}

bool wg_find_suspects(WgClaims *const *workers, size_t count, const WgClaimedPages *pages,
                      WgBitSet *suspects) {
    for (size_t first = 0, same; first < pages->count; first += same)
        search_page(pages->items + first, same = count_same_page(pages, first), suspects);
    for (size_t worker = 0; worker < count; worker++)
        wg_bits_unite(suspects, &workers[worker]->suspects);
    return !suspects->failed;
}

// ---- Sectors ----

static uint64_t count_page_sectors(const WgKernelSurvey *survey, const WgClaimedPage *pages, size_t count,
                                   bool writes) {
    uint64_t united[WG_BIT_PAGE_WORDS];
    const uint64_t *words = NULL;
    for (const WgClaimedPage *page = pages; page < pages + count; page++) {
        if (!page->is_priced || is_write(page->claim) != writes)
            continue;
        if (page->is_full)
            return (UINT64_C(1) << WG_BIT_PAGE_SHIFT << survey->cell_shift) / WG_SECTOR_BYTES;
        if (words && words != united)
            words = memcpy(united, words, sizeof united);
        if (words)
            unite_page(united, page->words);
        else
            words = page->words;
    }
    uint32_t shift = (uint32_t)__builtin_ctz(WG_SECTOR_BYTES) - survey->cell_shift;
    return words ? survey->loops->count_groups(words, WG_BIT_PAGE_WORDS, shift) : 0;
}

uint64_t wg_count_claimed_sectors(const WgKernelSurvey *survey, const WgClaimedPages *pages) {
    uint64_t sectors = 0;
    for (size_t first = 0, same; first < pages->count; first += same) {
        same = count_same_page(pages, first);
        sectors += count_page_sectors(survey, pages->items + first, same, false) +
                   count_page_sectors(survey, pages->items + first, same, true);
    }
    return sectors;
}

// ---- The footprint ----

static int compare_pages(const void *left, const void *right) {
    const WgBitPage *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static bool add_page_runs(WgByteSet *bytes, WgBitPage page, bool is_full, uint32_t shift) {
    uint64_t base = page.number << WG_BIT_PAGE_SHIFT;
    if (is_full)
        return wg_byte_set_add(bytes,
                               (WgByteRun){base << shift, (page.number + 1) << WG_BIT_PAGE_SHIFT << shift});
    for (uint32_t start, end = 0;
         (start = wg_bit_page_find(page.words, end, true)) >> WG_BIT_PAGE_SHIFT == 0;) {
        end = wg_bit_page_find(page.words, start, false);
        if (!wg_byte_set_add(bytes, (WgByteRun){(base + start) << shift, (base + end) << shift}))
            return false;
    }
    return true;
}

// The pages are taken in their order, as there may be very many runs to sort.
static bool add_runs(WgByteSet *bytes, const WgBitSet *set, uint32_t shift) {
    WG_VEC(WgBitPage) pages = {0};
    bool ok = !set->failed;
    WG_EACH_BIT_PAGE(page, set)
    ok = ok && WG_PUSH(&pages, *page);
    if (pages.count)
        qsort(pages.items, pages.count, sizeof *pages.items, compare_pages);
    for (size_t i = 0; i < pages.count; i++)
        ok = ok && add_page_runs(bytes, pages.items[i], pages.items[i].words == set->full, shift);
    free(pages.items);
    return ok;
}

typedef struct UseCells {
    WgGlobalUse use;
    WgBitSet cells;
    uint64_t runs;
} UseCells;

// Of the union of two sets.
static uint64_t count_runs(const WgTraceLoops *loops, const WgBitSet *a, const WgBitSet *b) {
    uint64_t runs = 0;
    WG_EACH_BIT_PAGE(page, a) {
        const uint64_t *others = wg_bits_page(b, page->number);
        runs += page->words == a->full
                    ? 1
                    : loops->count_runs(page->words, others ? others : page->words, WG_BIT_PAGE_WORDS);
    }
    WG_EACH_BIT_PAGE(page, b) {
        if (!wg_bits_page(a, page->number))
            runs += loops->count_runs(page->words, page->words, WG_BIT_PAGE_WORDS);
    }
    return runs;
}

// Leaves `from` empty. The larger of the two is not copied.
static void take_cells(WgBitSet *into, WgBitSet *from) {
    if (from->count > into->count) {
        WgBitSet smaller = *into;
        *into = *from;
        *from = smaller;
    }
    wg_bits_unite(into, from);
    wg_bits_free(from);
}

static UseCells gather_use(WgClaims *const *workers, size_t count, size_t index, bool before_wait) {
    UseCells all = {0};
    for (size_t worker = 0; worker < count; worker++) {
        const WgClaims *claims = workers[worker];
        if (index >= claims->sites.count || !claims->sites.items[index].site)
            continue;
        WgSiteCells *cells = &claims->sites.items[index];
        const WgRaceSite *site = &cells->site->race;
        all.use = (WgGlobalUse){site->call_site, site->kind, site->order, site->scope, before_wait, {0}};
        for (WgCellRole role = 0; role < WG_CELL_ROLES; role++) {
            take_cells(&all.cells, &cells->sets[before_wait][role].bits);
            wg_cell_set_free(&cells->sets[before_wait][role]);
        }
    }
    all.runs = count_runs(workers[0]->survey->loops, &all.cells, &(WgBitSet){0});
    return all;
}

static bool races_alike(const WgGlobalUse *a, const WgGlobalUse *b) {
    return a->kind == b->kind && a->order == b->order && a->scope == b->scope &&
           a->before_wait == b->before_wait;
}

// x[2 * i] and x[2 * i + 1] each have a run for every thread, and together one.
static void join_interleaved(const WgTraceLoops *loops, UseCells *uses, size_t count) {
    enum { MANY_RUNS = 1 << 14, REACH = 32 };
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i - WG_MIN(i, REACH); uses[i].runs > MANY_RUNS && j < WG_MIN(count, i + REACH); j++) {
            if (j == i || !uses[j].runs || !races_alike(&uses[i].use, &uses[j].use))
                continue;
            uint64_t together = count_runs(loops, &uses[i].cells, &uses[j].cells);
            if (together > (uses[j].runs > MANY_RUNS ? WG_MAX(uses[i].runs, uses[j].runs) : uses[i].runs / 2))
                continue;
            take_cells(&uses[j].cells, &uses[i].cells);
            uses[j].runs = together;
            uses[i].runs = 0;
        }
    }
}

static bool add_use(WgLaunchFootprint *footprint, UseCells *use, uint32_t shift) {
    WgByteSet *bytes = &use->use.bytes;
    if (WG_RESERVE(bytes, use->runs) && add_runs(bytes, &use->cells, shift) &&
        (!bytes->count || WG_PUSH(&footprint->uses, use->use)))
        return true;
    wg_byte_set_free(bytes);
    return false;
}

bool wg_take_footprint(WgClaims *const *workers, size_t count, WgLaunchFootprint *footprint) {
    size_t site_count = 0;
    for (size_t worker = 0; worker < count; worker++)
        site_count = WG_MAX(site_count, workers[worker]->sites.count);
    UseCells *uses = calloc(2 * site_count + 1, sizeof *uses);
    if (!uses)
        return false;
    size_t used = 0;
    for (size_t i = 0; i < 2 * site_count; i++) {
        uses[used] = gather_use(workers, count, i / 2, i % 2);
        if (uses[used].runs || uses[used].cells.failed)
            used++;
        else
            wg_bits_free(&uses[used].cells);
    }
    if (used)
        join_interleaved(workers[0]->survey->loops, uses, used);
    bool ok = true;
    for (size_t i = 0; i < used; i++) {
        ok = ok && add_use(footprint, &uses[i], workers[0]->survey->cell_shift);
        wg_bits_free(&uses[i].cells);
    }
    free(uses);
    return ok;
}
