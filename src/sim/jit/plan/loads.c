// A load whose address has lane offsets is tested once for all threads, and the loop then reads its bytes in
// place.
#include "sim/jit/plan/planner.h"
#include "sim/machine/move.h"

#include <stdlib.h>

// Only a run of words or of wide registers can be read under a mask.
WgLoadWay wg_choose_way(const WgMove *move, unsigned ways, bool is_whole) {
    WgElement element = move->elements[0];
    bool fills_lanes = wg_moves_words(move) || element.bytes == 8;
    if (ways & WG_LOAD_UNIFORM)
        return WG_LOAD_UNIFORM;
    if (ways & WG_LOAD_ADJACENT && (move->count == 1 ? fills_lanes || (is_whole && !element.wide)
                                                     : is_whole && wg_moves_words(move) && move->count <= 4))
        return WG_LOAD_ADJACENT;
    return ways & WG_LOAD_BROADCAST && is_whole && fills_lanes ? WG_LOAD_BROADCAST : WG_LOAD_STAGED;
}

typedef struct Loading {
    WgPlanner *planner;
    const WgMove *move;
    WgLoadPlace place;
    uint8_t lane_bytes; // from thread to thread, where it is direct
    WgPlanned *results;
} Loading;

// `distance` counts bytes from the address of the first thread in the part's half of its warp.
static WgNodeId read_memory(const Loading *loading, uint32_t part, uint32_t distance, WgVectorFill fill,
                            WgNodeId mask) {
    enum { HALF = WG_WARP_SIZE / 2 };
    WgDataflow *graph = loading->planner->graph;
    WgLoadPlace place = loading->place;
    bool is_uniform = place.is_direct && !loading->lane_bytes;
    return wg_make_node(
        graph, (WgVectorOperation){.op = mask ? WG_V_MASKED_MEMORY : WG_V_MEMORY,
                                   .immediate = (uint8_t)fill,
                                   .lane = (uint8_t)(is_uniform ? 0 : part * graph->lanes / HALF * HALF),
                                   .in = {mask},
                                   .lane_bytes = loading->lane_bytes,
                                   .is_direct = place.is_direct,
                                   .cell = place.memory,
                                   .table = place.table,
                                   .displacement = place.distance + (int32_t)distance});
}

// Deals `count` vectors of interleaved words out to as many registers, `step` apart.
static void deal(WgDataflow *graph, const WgNodeId *mixed, uint32_t count, WgPlanned *results, uint32_t step,
                 uint32_t part) {
    if (count == 1) {
        results->parts[part].low = mixed[0];
        return;
    }
    for (unsigned odd = 0; odd < 2; odd++) {
        WgNodeId halves[WG_MOST_ELEMENTS / 2] = {0};
        for (size_t i = 0; i < count / 2; i++)
            halves[i] = wg_alternate_words(graph, (WgVector){mixed[2 * i], mixed[2 * i + 1]}, odd);
        deal(graph, halves, count / 2, results + odd * step, 2 * step, part);
    }
}

static void read_run(Loading *loading, uint32_t part) {
    WgPlanner *planner = loading->planner;
    const WgMove *move = loading->move;
    WgElement element = move->elements[0];
    uint32_t vector_bytes = 4 * planner->graph->lanes;
    uint32_t start = part * planner->graph->lanes % (WG_WARP_SIZE / 2) * move->transfer.bytes;
    WgVector masks = {planner->has_whole_warps ? 0 : wg_active_lanes(planner, part), 0};
    if (element.bytes < 4) {
        WgVectorFill fill = (element.bytes == 1 ? WG_FILL_U8 : WG_FILL_U16) + element.is_signed;
        loading->results[0].parts[part].low = read_memory(loading, part, start, fill, 0);
    } else if (element.bytes == 8) {
        if (masks.low)
            masks = wg_widen(planner->graph, WG_V_S64_FROM_S32, masks.low);
        WgNodeId low = read_memory(loading, part, start, WG_FILL_RUN, masks.low);
        loading->results[0].parts[part] =
            (WgVector){low, read_memory(loading, part, start + vector_bytes, WG_FILL_RUN, masks.high)};
    } else {
        WgNodeId mixed[WG_MOST_ELEMENTS] = {0};
        for (uint32_t i = 0; i < move->count; i++)
            mixed[i] = read_memory(loading, part, start + i * vector_bytes, WG_FILL_RUN, masks.low);
        deal(planner->graph, mixed, move->count, loading->results, 1, part);
    }
}

static void read_broadcast(Loading *loading, uint32_t part) {
    for (uint32_t i = 0; i < loading->move->count; i++) {
        WgElement element = loading->move->elements[i];
        WgNodeId one =
            read_memory(loading, part, element.offset, element.wide ? WG_FILL_ONE_64 : WG_FILL_ONE_32, 0);
        loading->results[i].parts[part] = (WgVector){one, element.wide ? one : 0};
    }
}

void wg_read_in_place(WgPlanner *planner, const WgMove *move, WgLoadWay way, WgLoadPlace place,
                      WgPlanned *results) {
    bool is_run = way == WG_LOAD_ADJACENT;
    Loading loading = {planner, move, place, (uint8_t)(is_run && place.is_direct ? move->transfer.bytes : 0),
                       results};
    for (uint32_t part = 0; part < planner->plan->parts; part++)
        (is_run ? read_run : read_broadcast)(&loading, part);
}

static bool read_staged(WgPlanner *planner, const WgMove *move, WgPlanned *results) {
    for (uint32_t i = 0; i < move->count; i++) {
        bool is_wide = move->elements[i].wide;
        WgCell array = {WG_AREA_SCRATCH,
                        (uint32_t)offsetof(WgScratch, stagings) + planner->staging_count * WG_STAGING_BYTES};
        planner->staging_count += 1 + is_wide;
        for (uint32_t part = 0; part < planner->plan->parts; part++)
            results[i].parts[part] =
                wg_array_part(planner, array, true, is_wide ? WG_SLOT_WIDE : WG_SLOT_NARROW, part);
    }
    return planner->staging_count <= WG_MOST_STAGINGS;
}

static bool are_same_cell(WgCell a, WgCell b) {
    return a.area == b.area && a.offset == b.offset;
}

static bool can_follow(const WgLoadSite *site, const WgLoadSite *first) {
    enum { FURTHEST = 1 << 28 };
    const WgMove *own = site->op->detail, *other = first->op->detail;
    uint64_t distance = own->transfer.offset - other->transfer.offset;
    return own->transfer.space == other->transfer.space && own->transfer.bytes == other->transfer.bytes &&
           own->elements[0].bytes == other->elements[0].bytes && site->way == first->way &&
           site->provenance == first->provenance && distance % own->transfer.bytes == 0 &&
           distance + FURTHEST < 2 * FURTHEST;
}

static void append_to_bundle(WgPlan *plan, WgLoadSite *site, WgLoadSite *member) {
    const WgMove *own = site->op->detail, *first = member->op->detail;
    site->distance = (int32_t)(own->transfer.offset - first->transfer.offset);
    site->leader = member->number;
    member->least_distance = WG_MIN(member->least_distance, site->distance);
    member->greatest_distance = WG_MAX(member->greatest_distance, site->distance);
    for (;; member = &plan->loads.items[member->next]) {
        site->starts_line &= abs(site->distance - member->distance) >= WG_LINE_BYTES;
        if (!member->next)
            break;
    }
    member->next = site->number;
}

// Puts the load into a bundle, perhaps a new one, and gives the cell of that bundle's memory.
static WgCell bundle(WgPlanner *planner, WgLoadSite *site, const WgPlanned *address) {
    WgPlan *plan = planner->plan;
    for (; !planner->failed && site->bundle < plan->bundles.count; site->bundle++) {
        const WgBundlePlan *known = &plan->bundles.items[site->bundle];
        WgLoadSite *leader = &plan->loads.items[known->leader];
        if (are_same_cell(known->base, address->base) &&
            are_same_cell(known->lane_offsets, address->lane_offsets) && can_follow(site, leader)) {
            append_to_bundle(plan, site, leader);
            break;
        }
    }
    if (site->bundle == plan->bundles.count)
        planner->failed |=
            !WG_PUSH(&plan->bundles, (WgBundlePlan){address->base, address->lane_offsets, site->number});
    return (WgCell){WG_AREA_SCRATCH,
                    (uint32_t)(offsetof(WgScratch, memories) + site->bundle * sizeof(void *))};
}

bool wg_plan_load(WgPlanner *planner, const WgOp *op, const WgSeenOp *seen) {
    const WgMove *move = op->detail;
    WgPlan *plan = planner->plan;
    const WgPlanned *address = wg_read_register(planner, move->address, seen->inputs[0]);
    if (!seen->ways || address->holding == WG_HELD_AS_LANES || address->provenance == WG_MIXED_PROVENANCE ||
        plan->loads.count == WG_MOST_LOADS)
        return false;
    // All the loads of a region are tested at once.
    if (wg_follows_loads(planner, address->base) || wg_follows_loads(planner, address->lane_offsets))
        return false;
    WgLoadSite site = {
        .op = op,
        .number = (uint32_t)plan->loads.count,
        .first_staging = planner->staging_count,
        .starts_line = true,
        .leader = (uint32_t)plan->loads.count,
        .is_shared = move->transfer.space == WG_SHARED,
        .is_word = move->count == 1 && wg_moves_words(move),
        .way = wg_choose_way(move, address->holding == WG_HELD_AS_OFFSETS ? seen->ways : WG_LOAD_UNIFORM,
                             planner->has_whole_warps),
        .provenance = address->provenance};
    WgCell memory = bundle(planner, &site, address);
    WgPlanned results[WG_MOST_ELEMENTS] = {0};
    planner->failed |= !WG_PUSH(&plan->loads, site);
    if (site.way == WG_LOAD_UNIFORM) {
        for (uint32_t i = 0; i < move->count; i++) {
            WgScalarStep reading = {
                .kind = WG_S_READ, .number = i, .distance = site.distance, .op = op, .in = {memory}};
            results[i] = wg_known_uniform(planner, wg_add_step(planner, reading));
        }
    } else if (site.way == WG_LOAD_STAGED) {
        if (!read_staged(planner, move, results))
            return false;
    } else {
        plan->needs_whole_warps |= planner->has_whole_warps;
        WgLoadPlace place = {memory, wg_table_of(planner, address->lane_offsets), site.distance, false};
        wg_read_in_place(planner, move, site.way, place, results);
    }
    for (uint32_t i = 0; i < move->count; i++)
        wg_write_register(planner, move->slots[i], results[i], WG_NO_PROVENANCE);
    return true;
}
