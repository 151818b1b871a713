#include "host/device/pending.h"

#include <stdlib.h>
#include <string.h>

enum { LAYER_LIMIT = 128 };

typedef struct Layer {
    uint64_t first, last; // the numbers of its operations; the same unless it was merged
    WgOperationTag tag;
    WgByteSet bytes;
} Layer;

typedef struct Stack {
    WgAccessSite site;
    WG_VEC(Layer) layers; // the oldest first
} Stack;

// The operations of one call on one chain.
typedef struct Series {
    const void *call;
    uint32_t chain;
    uint64_t last;
    WG_VEC(Stack) stacks;
    size_t cursor; // a kernel's accesses come in the same order each time, so the search starts here
} Series;

typedef struct WgPendingAllocation {
    uint64_t address;
    WG_VEC(Series) series;
} Allocation;

// Where it is, or belongs.
static size_t position_of(const WgPending *pending, uint64_t address) {
    size_t low = 0, high = pending->allocations.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pending->allocations.items[middle]->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Allocation *find_allocation(const WgPending *pending, uint64_t address) {
    size_t at = position_of(pending, address);
    Allocation *found = at < pending->allocations.count ? pending->allocations.items[at] : NULL;
    return found && found->address == address ? found : NULL;
}

bool wg_pending_has(const WgPending *pending, uint64_t allocation) {
    return find_allocation(pending, allocation);
}

// ---- Adding ----

static Allocation *enter_allocation(WgPending *pending, uint64_t address) {
    Allocation *allocation = find_allocation(pending, address);
    size_t count = pending->allocations.count, at = position_of(pending, address);
    if (allocation || !WG_RESERVE(&pending->allocations, count + 1) ||
        !(allocation = calloc(1, sizeof *allocation)))
        return allocation;
    allocation->address = address;
    Allocation **items = pending->allocations.items;
    memmove((void *)(items + at + 1), (void *)(items + at), (count - at) * sizeof *items);
    pending->allocations.count++;
    return items[at] = allocation;
}

static Series *enter_series(Allocation *allocation, const void *call, uint32_t chain) {
    size_t i = allocation->series.count;
    while (i--)
        if (allocation->series.items[i].call == call && allocation->series.items[i].chain == chain)
            return &allocation->series.items[i];
    if (!WG_PUSH(&allocation->series, (Series){.call = call, .chain = chain}))
        return NULL;
    return &allocation->series.items[allocation->series.count - 1];
}

static bool same_site(const WgAccessSite *a, const WgAccessSite *b) {
    return a->instruction == b->instruction && a->call == b->call && a->operand == b->operand &&
           a->kind == b->kind && a->is_strong == b->is_strong;
}

static Stack *enter_stack(Series *series, const WgAccessSite *site) {
    for (size_t tried = 0; tried < series->stacks.count; tried++) {
        series->cursor = (series->cursor + 1) % series->stacks.count;
        if (same_site(&series->stacks.items[series->cursor].site, site))
            return &series->stacks.items[series->cursor];
    }
    series->cursor = series->stacks.count;
    return WG_PUSH(&series->stacks, (Stack){.site = *site}) ? &series->stacks.items[series->cursor] : NULL;
}

static void free_layer(WgPending *pending, Layer *layer) {
    pending->run_count -= layer->bytes.count;
    wg_byte_set_free(&layer->bytes);
}

static void drop_covered(WgPending *pending, Stack *stack, const WgByteSet *bytes) {
    size_t kept = 0;
    for (size_t i = 0; i < stack->layers.count; i++) {
        if (wg_byte_set_covers(bytes, &stack->layers.items[i].bytes))
            free_layer(pending, &stack->layers.items[i]);
        else
            stack->layers.items[kept++] = stack->layers.items[i];
    }
    stack->layers.count = kept;
}

// Of the older half, it takes the neighbours with the fewest runs, so that no large layer is copied often.
static bool merge_old_layers(WgPending *pending, Stack *stack) {
    Layer *layers = stack->layers.items, *best = layers;
    for (Layer *layer = layers; layer < layers + stack->layers.count / 2; layer++)
        if (layer[0].bytes.count + layer[1].bytes.count < best[0].bytes.count + best[1].bytes.count)
            best = layer;
    size_t before = best->bytes.count;
    if (!wg_byte_set_unite(&best->bytes, &best[1].bytes))
        return false;
    pending->run_count += best->bytes.count - before;
    best->last = best[1].last;
    if (best->tag.values != best[1].tag.values)
        best->tag.values = 0;
    free_layer(pending, best + 1);
    memmove(best + 1, best + 2, (size_t)(layers + --stack->layers.count - best - 1) * sizeof *best);
    return true;
}

bool wg_pending_add(WgPending *pending, WgStamp stamp, const WgOperationTag *tag,
                    const WgOperationAccess *access) {
    if (!access->bytes.count)
        return true;
    Allocation *allocation = enter_allocation(pending, access->allocation);
    Series *series = allocation ? enter_series(allocation, tag->call, stamp.chain) : NULL;
    Stack *stack = series ? enter_stack(series, &access->site) : NULL;
    if (!stack)
        return false;
    if (stamp.number < series->last)
        return true;
    series->last = stamp.number;
    drop_covered(pending, stack, &access->bytes);
    Layer layer = {stamp.number, stamp.number, *tag, {0}};
    if (!wg_byte_set_unite(&layer.bytes, &access->bytes) || !WG_PUSH(&stack->layers, layer)) {
        wg_byte_set_free(&layer.bytes);
        return false;
    }
    pending->run_count += layer.bytes.count;
    return stack->layers.count <= (pending->layer_limit ? pending->layer_limit : LAYER_LIMIT) ||
           merge_old_layers(pending, stack);
}

// ---- Searching ----

static uint64_t held_number(const WgStamps *clock, uint32_t chain) {
    return chain < clock->count ? clock->items[chain] : 0;
}

static WgPendingAccess describe(const Series *series, const Stack *stack, const Layer *layer, uint64_t held) {
    return (WgPendingAccess){
        layer->tag, stack->site, {series->chain, layer->last}, layer->first > held, &layer->bytes};
}

void wg_pending_visit(const WgPending *pending, uint64_t allocation, const WgStamps *clock,
                      WgPendingVisitor *visit, void *context) {
    const Allocation *found = find_allocation(pending, allocation);
    for (size_t i = 0; found && i < found->series.count; i++) {
        const Series *series = &found->series.items[i];
        uint64_t held = held_number(clock, series->chain);
        for (size_t j = 0; j < series->stacks.count; j++) {
            const Stack *stack = &series->stacks.items[j];
            for (size_t k = stack->layers.count; k-- && stack->layers.items[k].last > held;) {
                WgPendingAccess earlier = describe(series, stack, &stack->layers.items[k], held);
                visit(context, &earlier);
            }
        }
    }
}

static void search_stack(const Series *series, const Stack *stack, uint64_t held, const WgByteSet *bytes,
                         WgConflictVisitor *visit, void *context) {
    for (size_t k = stack->layers.count; k-- && stack->layers.items[k].last > held;) {
        WgByteRun shared = wg_byte_set_overlap(&stack->layers.items[k].bytes, bytes);
        if (!wg_byte_run_is_empty(shared)) {
            WgPendingAccess earlier = describe(series, stack, &stack->layers.items[k], held);
            visit(context, &earlier, shared);
            return;
        }
    }
}

void wg_pending_conflicts(const WgPending *pending, const WgOperationOrder *order,
                          const WgOperationAccess *access, WgConflictVisitor *visit, void *context) {
    const Allocation *found = find_allocation(pending, access->allocation);
    const WgStamps *clock = wg_ordered_before(order, !access->site.before_wait);
    for (size_t i = 0; found && i < found->series.count; i++) {
        const Series *series = &found->series.items[i];
        uint64_t held = held_number(clock, series->chain);
        for (size_t j = 0; series->last > held && j < series->stacks.count; j++)
            if (access->site.kind != WG_READ || series->stacks.items[j].site.kind != WG_READ)
                search_stack(series, &series->stacks.items[j], held, &access->bytes, visit, context);
    }
}

// ---- Dropping ----

static void drop_layers(WgPending *pending, Stack *stack, uint64_t held, WgByteRun *hull) {
    size_t gone = 0;
    for (; gone < stack->layers.count && stack->layers.items[gone].last <= held; gone++) {
        WgByteRun own = wg_byte_set_hull(&stack->layers.items[gone].bytes);
        *hull = (WgByteRun){WG_MIN(hull->start, own.start), WG_MAX(hull->end, own.end)};
        free_layer(pending, &stack->layers.items[gone]);
    }
    stack->layers.count -= gone;
    if (gone)
        memmove(stack->layers.items, stack->layers.items + gone, stack->layers.count * sizeof(Layer));
}

// Without a clock, all of it goes. Gives the hull of what went.
static WgByteRun drop_series(WgPending *pending, Allocation *allocation, const WgStamps *clock) {
    WgByteRun hull = {UINT64_MAX, 0};
    size_t kept = 0;
    for (size_t i = 0; i < allocation->series.count; i++) {
        Series *series = &allocation->series.items[i];
        uint64_t held = clock ? held_number(clock, series->chain) : UINT64_MAX;
        for (size_t j = 0; j < series->stacks.count; j++)
            drop_layers(pending, &series->stacks.items[j], held, &hull);
        if (series->last > held) {
            allocation->series.items[kept++] = *series;
            continue;
        }
        for (size_t j = 0; j < series->stacks.count; j++)
            free(series->stacks.items[j].layers.items);
        free(series->stacks.items);
    }
    allocation->series.count = kept;
    return hull;
}

static void free_allocation(Allocation *allocation) {
    free(allocation->series.items);
    free(allocation);
}

void wg_pending_retire(WgPending *pending, const WgStamps *clock,
                       void (*dropped)(uint64_t allocation, WgByteRun hull)) {
    for (size_t i = 0; i < pending->allocations.count; i++) {
        WgByteRun hull = drop_series(pending, pending->allocations.items[i], clock);
        if (dropped && !wg_byte_run_is_empty(hull))
            dropped(pending->allocations.items[i]->address, hull);
    }
    size_t kept = 0;
    for (size_t i = 0; i < pending->allocations.count; i++) {
        Allocation *allocation = pending->allocations.items[i];
        if (allocation->series.count)
            pending->allocations.items[kept++] = allocation;
        else
            free_allocation(allocation);
    }
    pending->allocations.count = kept;
}

void wg_pending_forget(WgPending *pending, uint64_t allocation) {
    Allocation *found = find_allocation(pending, allocation), **items = pending->allocations.items;
    if (!found)
        return;
    size_t at = position_of(pending, allocation);
    memmove((void *)(items + at), (void *)(items + at + 1),
            (--pending->allocations.count - at) * sizeof *items);
    drop_series(pending, found, NULL);
    free_allocation(found);
}

void wg_pending_free(WgPending *pending) {
    wg_pending_retire(pending, NULL, NULL);
    free((void *)pending->allocations.items);
    *pending = (WgPending){0};
}
