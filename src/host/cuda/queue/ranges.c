#include "host/cuda/queue/ranges.h"

#include "host/cuda/queue/findings.h"
#include "host/cuda/queue/races.h"
#include "host/cuda/queue/watch.h"
#include "host/cuda/runtime.h"

enum {
    MOST_RUNS = 1 << 20,       // of one range
    HARMLESS_OVERRUN = 1 << 16 // as for kernels; it stays within an allocation's margin
};

static WgAccessSite site_of(const WgStridedRange *range) {
    const char *operand = wg_keep_name(range->name);
    wg_need_memory(operand || !range->name);
    return (WgAccessSite){.operand = operand, .kind = range->use >= WG_RANGE_WRITTEN ? WG_WRITE : WG_READ};
}

static WgByteSet *bytes_for(WgDeclared *declared, uint64_t allocation, WgAccessSite site) {
    // Served work may declare thousands of ranges, mostly by turns.
    enum { LOOK_BACK = 8 };
    size_t count = declared->accesses.list.count;
    for (size_t i = count; i-- && count - i <= LOOK_BACK;) {
        WgOperationAccess *access = &declared->accesses.list.items[i];
        if (access->allocation == allocation && access->site.operand == site.operand &&
            access->site.kind == site.kind)
            return &access->bytes;
    }
    wg_need_memory(
        WG_PUSH(&declared->accesses.list, (WgOperationAccess){.allocation = allocation, .site = site}));
    return &declared->accesses.list.items[count].bytes;
}

void wg_list_range(WgDeclared *declared, const WgStridedRange *range) {
    WgByteRun hull = wg_range_hull(range);
    WgAllocation allocation;
    if (wg_byte_run_is_empty(hull) || !wg_memory_find(wg_the_memory(), hull.start, &allocation))
        return;
    if (wg_range_run_count(range) <= MOST_RUNS) {
        wg_need_memory(wg_range_add_to(range, bytes_for(declared, allocation.region.start, site_of(range))));
    } else {
        declared->accesses.is_partial = true;
        wg_need_memory(
            !wg_races_are_checked() ||
            wg_note_unchecked("races of copies and served calls with over a million separate ranges"));
    }
}

uint8_t *wg_declare_range(WgDeclared *declared, const WgStridedRange *range) {
    wg_list_range(declared, range);
    wg_watch_open(wg_range_hull(range));
    return wg_memory_bytes(wg_the_memory(), range->address);
}

// ---- Served work ----

static bool is_checked(WgFindingKind kind, uint32_t also) {
    return !(wg_device_settings(wg_the_device())->disabled_checks & (1u << kind | also));
}

// Whether it can be touched without harm.
static bool check_bounds(const WgParty *party, WgBytesAt *bytes) {
    const WgRegion *region = &bytes->allocation.region;
    WgByteRun hull = bytes->run;
    bool is_known = wg_memory_find(wg_the_memory(), hull.start, &bytes->allocation);
    if (is_known && wg_region_holds(region, hull.start, hull.end - hull.start))
        return true;
    wg_need_memory(!is_checked(WG_FINDING_OUT_OF_BOUNDS, 0) || wg_find_range_out_of_bounds(party, bytes));
    bool has_margin =
        bytes->allocation.kind != WG_MEMORY_REGISTERED && bytes->allocation.kind != WG_MEMORY_HEAP;
    return is_known && has_margin && !region->freed && hull.start >= region->start &&
           hull.end <= region->start + region->size + HARMLESS_OVERRUN;
}

static uint64_t length_within(const WgAllocation *allocation, WgByteRun run) {
    uint64_t end = WG_MIN(run.end, allocation->region.start + allocation->region.size);
    return end > run.start ? end - run.start : 0;
}

// Stops at the first unwritten byte, which it leaves in the WgBytesAt.
static bool is_written(void *context, WgByteRun run) {
    WgBytesAt *bytes = context;
    uint64_t size = length_within(&bytes->allocation, run);
    uint64_t length = wg_memory_written_length(wg_the_memory(), run.start, size);
    bytes->run = (WgByteRun){run.start + length, run.start + length + 1};
    return length == size;
}

static bool mark_written(void *allocation, WgByteRun run) {
    wg_memory_mark(wg_the_memory(), run.start, length_within(allocation, run), true);
    return true;
}

uint8_t *wg_declare_served_range(WgDeclared *declared, const WgStridedRange *range) {
    WgBytesAt bytes = {.run = wg_range_hull(range)};
    WgParty party = {declared->tag, site_of(range)};
    if (wg_byte_run_is_empty(bytes.run))
        return wg_memory_bytes(wg_the_memory(), range->address);
    if (!check_bounds(&party, &bytes)) {
        wg_fail_device(cudaErrorIllegalAddress);
        return NULL;
    }
    party.site.kind = WG_READ;
    if ((range->use == WG_RANGE_READ || range->use == WG_RANGE_UPDATED) &&
        is_checked(WG_FINDING_UNINITIALIZED, WG_GLOBAL_CHECKS) && !wg_range_visit(range, is_written, &bytes))
        wg_need_memory(wg_find_range_unwritten(&party, &bytes));
    if (range->use >= WG_RANGE_WRITTEN)
        wg_range_visit(range, mark_written, &bytes.allocation);
    return wg_declare_range(declared, range);
}

void wg_declared_sort(WgDeclared *declared) {
    for (size_t i = 0; i < declared->accesses.list.count; i++)
        wg_byte_set_sort(&declared->accesses.list.items[i].bytes);
}

static WgByteSet bytes_of_operand(const WgDeclared *declared, WgAccessSite site) {
    WgByteSet bytes = {0};
    for (size_t i = 0; i < declared->accesses.list.count; i++) {
        const WgOperationAccess *access = &declared->accesses.list.items[i];
        if (access->site.operand == site.operand && access->site.kind == site.kind)
            wg_need_memory(wg_byte_set_add_part(&bytes, &access->bytes, (WgByteRun){0, UINT64_MAX}));
    }
    wg_byte_set_sort(&bytes);
    return bytes;
}

static void find_overlap(const WgDeclared *declared, WgAccessSite result, WgAccessSite other, WgByteRun run) {
    WgOperationRace race = {{declared->tag, result}, {declared->tag, other}, .bytes.run = run};
    if (!wg_byte_run_is_empty(run) && wg_memory_find(wg_the_memory(), run.start, &race.bytes.allocation))
        wg_need_memory(wg_find_race_within_call(&race));
}

void wg_declared_require_apart(WgDeclared *declared, const WgSeparateResult *result) {
    if (!wg_races_are_checked() || declared->accesses.is_partial)
        return;
    wg_declared_sort(declared);
    WgAccessSite own = site_of(&(WgStridedRange){.name = result->name, .use = WG_RANGE_WRITTEN});
    WgByteSet written = bytes_of_operand(declared, own);
    uint64_t distinct = 0;
    for (size_t i = 0; i < written.count; i++)
        distinct += written.items[i].end - written.items[i].start;
    if (written.count && distinct < result->bytes)
        find_overlap(declared, own, own, written.items[0]);
    for (size_t i = 0; i < WG_COUNT(result->operands); i++) {
        WgAccessSite operand = site_of(&(WgStridedRange){.name = result->operands[i], .use = WG_RANGE_READ});
        WgByteSet read = bytes_of_operand(declared, operand);
        find_overlap(declared, own, operand, wg_byte_set_overlap(&written, &read));
        wg_byte_set_free(&read);
    }
    wg_byte_set_free(&written);
}

bool wg_declared_is_repeat(WgDeclared *declared, const void *description, size_t size) {
    wg_declared_sort(declared);
    declared->is_noted = true;
    return !wg_device_begin_fill(wg_the_device(), description, size, &declared->accesses);
}
