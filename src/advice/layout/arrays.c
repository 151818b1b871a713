// Groups a record's variables by declaration, and turns their sites' patterns into weighted uses.
#include "advice/layout/arrays.h"

#include "base/bits.h"
#include "results/record/store.h"

#include <stdlib.h>
#include <string.h>

// The most that a block gets without opting in, and the most that static declarations may ever take.
enum { DEFAULT_BLOCK_BYTES = 48 * 1024 };

typedef WG_VEC(WgInstanceOrigin) Origins;

static uint32_t rank_of(const WgSharedVariable *variable) {
    return WG_MIN(WG_MAX(variable->declaration.rank, 1), WG_LAYOUT_MAX_RANK);
}

static int compare_declarations(const WgInstanceOrigin *a, const WgInstanceOrigin *b) {
    int order = wg_compare_places(a->variable->declaration.place, b->variable->declaration.place);
    if (!order)
        order = wg_compare_strings(a->variable->name, b->variable->name);
    if (!order)
        order = wg_compare_numbers(rank_of(a->variable), rank_of(b->variable));
    if (!order && !a->variable->declaration.place.file)
        order = wg_compare_strings(a->variable->symbol, b->variable->symbol);
    // Dynamic memory has one name, and another use in each kernel; only a template's instances share theirs.
    if (!order && a->variable->dynamic)
        order = wg_compare_places(a->kernel->place, b->kernel->place);
    if (!order && a->variable->dynamic && !a->kernel->place.line)
        order = wg_compare_strings(a->kernel->symbol, b->kernel->symbol);
    return order;
}

static int compare_origins(const void *left, const void *right) {
    const WgInstanceOrigin *a = left, *b = right;
    int order = compare_declarations(a, b);
    if (!order)
        order = wg_compare_strings(a->kernel->symbol, b->kernel->symbol);
    return order ? order : wg_compare_numbers(a->variable->offset, b->variable->offset);
}

static int compare_conflicts(const void *left, const void *right) {
    const WgRecordedArray *a = left, *b = right;
    int order = wg_compare_numbers(b->conflicts, a->conflicts);
    return order ? order : compare_origins(a->origins, b->origins);
}

static uint32_t less_or_zero(uint32_t limit, uint64_t taken) {
    return taken < limit ? limit - taken : 0;
}

static uint32_t room_of(const WgArch *arch, WgInstanceOrigin origin) {
    const WgLaunchTotals *totals = &origin.kernel->totals;
    uint64_t taken = (uint64_t)totals->static_bytes + totals->dynamic_bytes;
    uint32_t limit = arch->block_kib * 1024;
    uint32_t room =
        less_or_zero(taken > DEFAULT_BLOCK_BYTES ? limit : WG_MIN(limit, DEFAULT_BLOCK_BYTES), taken);
    return origin.variable->dynamic ? room
                                    : WG_MIN(room, less_or_zero(DEFAULT_BLOCK_BYTES, totals->static_bytes));
}

static WgArrayInstance describe_instance(const WgArch *arch, WgInstanceOrigin origin) {
    const WgSharedVariable *variable = origin.variable;
    const WgLaunchTotals *totals = &origin.kernel->totals;
    WgArrayInstance instance = {
        .address = variable->offset,
        .bytes = variable->bytes,
        .element_bytes = WG_MAX(variable->declaration.element_bytes, 1),
        .rank = rank_of(variable),
        .room = room_of(arch, origin),
        .block_threads = totals->block[0] * totals->block[1] * totals->block[2],
        .block_bytes = totals->static_bytes + totals->dynamic_bytes,
    };
    for (uint32_t i = 0; i < instance.rank; i++)
        instance.dimensions[i] = WG_MAX(variable->declaration.dimensions[i], 1);
    return instance;
}

// A site keeps only a sample of its patterns; each stands for its share of all the requests.
static void add_site(WgRecordedArray *recorded, WgArrayInstance *instance, const WgSite *site) {
    recorded->wavefronts += site->wavefronts;
    recorded->conflicts += site->conflicts;
    recorded->array.hardware_layout |= site->op == WG_SITE_BULK_COPY || site->op == WG_SITE_MMA;
    const WgPattern *patterns = site->patterns.sample.items;
    double sampled = 0;
    for (size_t i = 0; i < site->patterns.sample.count; i++)
        sampled += (double)patterns[i].count;
    for (size_t i = 0; i < site->patterns.sample.count; i++) {
        const WgWarpAccess *access = &patterns[i].access;
        bool is_whole = access->op != WG_BANK_LOAD && access->op != WG_BANK_STORE;
        if (patterns[i].count && wg_bank_cost(recorded->array.arch, access).wavefronts)
            instance->uses[instance->use_count++] = (WgArrayUse){
                .access = *access,
                .site = site,
                .site_is_free = site->conflicts == 0,
                .written_bytes = is_whole ? access->bytes : WG_MIN(site->written_bytes, access->bytes),
                .weight = (double)patterns[i].count * (double)site->requests / sampled,
            };
    }
}

// Conflicts in such a struct are within its member arrays, so it is searched as one flat array.
static bool holds_arrays(const WgDeclaration *declaration) {
    return declaration->rank == 0 && declaration->is_struct;
}

// `extern __shared__ char raw[]`, cast to what it really holds.
static bool is_raw_memory(const WgSharedVariable *variable, const WgArrayInstance *instance) {
    return variable->dynamic && instance->rank == 1 && instance->element_bytes == 1 &&
           wg_instance_narrowest_use(instance) > 1;
}

static bool add_instance(WgArena *arena, WgRecordedArray *recorded, WgInstanceOrigin origin) {
    WgArrayInstance *instance = &recorded->array.instances[recorded->array.instance_count++];
    *instance = describe_instance(recorded->array.arch, origin);
    WgSite *const *sites = origin.kernel->sites.items;
    size_t patterns = 0;
    for (size_t i = 0; i < origin.kernel->sites.count; i++)
        patterns += sites[i]->variable == origin.variable ? sites[i]->patterns.sample.count : 0;
    instance->uses = wg_arena_alloc(arena, patterns + 1, sizeof *instance->uses);
    for (size_t i = 0; instance->uses && i < origin.kernel->sites.count; i++)
        if (sites[i]->variable == origin.variable)
            add_site(recorded, instance, sites[i]);
    if (holds_arrays(&origin.variable->declaration) || is_raw_memory(origin.variable, instance)) {
        instance->rank = 1;
        instance->element_bytes = wg_instance_narrowest_use(instance);
        recorded->array.type = NULL;
        recorded->array.is_raw = true;
    }
    return instance->uses;
}

static bool add_array(WgRecordedArrays *arrays, const WgRecord *record, const WgInstanceOrigin *origins,
                      size_t count) {
    const WgDeclaration *declaration = &origins->variable->declaration;
    WgRecordedArray recorded = {
        .array = {.arch = wg_record_arch(record, origins->kernel),
                  .type = declaration->type,
                  .is_struct = declaration->rank > 0 && declaration->is_struct,
                  .instances = wg_arena_alloc(&arrays->arena, count, sizeof(WgArrayInstance))},
        .origins = wg_arena_copy(&arrays->arena, origins, count, sizeof *origins),
    };
    if (!recorded.array.instances || !recorded.origins)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!add_instance(&arrays->arena, &recorded, origins[i]))
            return false;
    return WG_PUSH(&arrays->list, recorded);
}

static bool list_origins(const WgRecord *record, Origins *origins) {
    for (size_t i = 0; i < record->kernels.count; i++) {
        WgKernelRecord *kernel = record->kernels.items[i];
        for (size_t j = 0; wg_record_arch(record, kernel) && j < kernel->variables.count; j++)
            if (!WG_PUSH(origins, (WgInstanceOrigin){kernel, kernel->variables.items[j]}))
                return false;
    }
    if (origins->count)
        qsort(origins->items, origins->count, sizeof *origins->items, compare_origins);
    return true;
}

bool wg_arrays_collect(WgRecordedArrays *arrays, const WgRecord *record, WgError *error) {
    Origins origins = {0};
    bool done = list_origins(record, &origins);
    for (size_t first = 0, end = 0; done && first < origins.count; first = end) {
        while (end < origins.count && compare_declarations(&origins.items[first], &origins.items[end]) == 0)
            end++;
        done = add_array(arrays, record, &origins.items[first], end - first);
    }
    free(origins.items);
    if (arrays->list.count)
        qsort(arrays->list.items, arrays->list.count, sizeof *arrays->list.items, compare_conflicts);
    return done || wg_out_of_memory(error);
}

void wg_arrays_free(WgRecordedArrays *arrays) {
    free(arrays->list.items);
    wg_arena_free(&arrays->arena);
    *arrays = (WgRecordedArrays){0};
}

static void *concatenate(WgArena *arena, const void *first, size_t first_size, const void *second,
                         size_t second_size) {
    char *both = wg_arena_alloc(arena, 1, first_size + second_size);
    if (both)
        memcpy(mempcpy(both, first, first_size), second, second_size);
    return both;
}

bool wg_arrays_join(WgRecordedArrays *arrays, WgRecordedArray *into, WgRecordedArray *from) {
    size_t own = into->array.instance_count, added = from->array.instance_count;
    WgArrayInstance *instances = concatenate(&arrays->arena, into->array.instances, own * sizeof *instances,
                                             from->array.instances, added * sizeof *instances);
    WgInstanceOrigin *origins = concatenate(&arrays->arena, into->origins, own * sizeof *origins,
                                            from->origins, added * sizeof *origins);
    if (!instances || !origins)
        return false;
    // Instances in one kernel grow together, so they share its room.
    for (size_t i = 0; i < own; i++)
        for (size_t j = own; j < own + added; j++)
            if (origins[i].kernel == origins[j].kernel)
                instances[i].room = instances[j].room = WG_MIN(instances[i].room, instances[j].room / 2);
    into->array.instances = instances;
    into->array.instance_count += added;
    into->array.hardware_layout |= from->array.hardware_layout;
    into->origins = origins;
    from->array.instance_count = 0;
    return true;
}

void wg_arrays_reserve(WgRecordedArrays *arrays, const WgRecordedArray *grown, const WgLayout *layout) {
    for (size_t i = 0; i < grown->array.instance_count; i++) {
        uint32_t extra_bytes = wg_layout_extra_bytes(layout, &grown->array.instances[i]);
        for (WgRecordedArray *other = arrays->list.items; other < arrays->list.items + arrays->list.count;
             other++)
            for (size_t j = 0; other != grown && j < other->array.instance_count; j++)
                if (other->origins[j].kernel == grown->origins[i].kernel) {
                    WgArrayInstance *instance = &other->array.instances[j];
                    instance->room = less_or_zero(instance->room, extra_bytes);
                    instance->block_bytes += extra_bytes;
                }
    }
}
