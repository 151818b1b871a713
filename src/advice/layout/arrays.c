// Groups a record's variables by declaration, and turns their sites' patterns into weighted uses.
#include "advice/layout/arrays.h"

#include "base/bits.h"
#include "results/record/store.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    order = order ? order : compare_origins(a->origins, b->origins);
    return order ? order : wg_compare_numbers(a->array.instances->address, b->array.instances->address);
}

static uint32_t less_or_zero(uint32_t limit, uint64_t taken) {
    return taken < limit ? limit - taken : 0;
}

// What a kernel opted in to must still fit beside its static variables, or the opt-in fails.
static uint32_t room_of(const WgArch *arch, WgInstanceOrigin origin) {
    const WgLaunchTotals *totals = &origin.kernel->totals;
    uint64_t taken = (uint64_t)totals->static_bytes + totals->dynamic_bytes,
             allowed = (uint64_t)totals->static_bytes + WG_MAX(totals->dynamic_bytes, totals->dynamic_limit);
    uint32_t most = arch->block_kib * 1024;
    if (origin.variable->dynamic)
        return less_or_zero(allowed > WG_DEFAULT_BLOCK_BYTES ? most : WG_MIN(most, WG_DEFAULT_BLOCK_BYTES),
                            taken);
    uint32_t room = allowed > WG_DEFAULT_BLOCK_BYTES
                        ? less_or_zero(most, allowed)
                        : less_or_zero(WG_MIN(most, WG_DEFAULT_BLOCK_BYTES), taken);
    return WG_MIN(room, less_or_zero(WG_DEFAULT_BLOCK_BYTES, totals->static_bytes));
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
                .is_wmma = site->is_wmma,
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

void wg_array_number_variants(WgArray *array) {
    uint32_t count = 0;
    for (WgArrayInstance *instance = array->instances; instance < array->instances + array->instance_count;
         instance++) {
        const WgArrayInstance *like = array->instances;
        while (like->element_bytes != instance->element_bytes ||
               wg_instance_columns(like) != wg_instance_columns(instance))
            like++;
        instance->variant = like == instance ? count++ : like->variant;
    }
    for (size_t i = 0; count > WG_MAX_VARIANTS && i < array->instance_count; i++)
        array->instances[i].variant = 0;
}

static bool is_array(const WgMember *member) {
    return member->length && member->declaration && member->declaration->rank;
}

// What has the members, if anything has.
static const WgSharedVariable *struct_of(const WgSharedVariable *variable) {
    return variable->overlay ? variable->overlay : variable;
}

// Members that overlap, as in a union, share their accesses.
static bool has_member_arrays(const WgRecordedArray *whole) {
    const WgDeclaration *first = &struct_of(whole->origins->variable)->declaration;
    bool has_array = false;
    for (size_t i = 0; i < whole->array.instance_count; i++) {
        const WgSharedVariable *variable = whole->origins[i].variable;
        const WgDeclaration *declaration = &struct_of(variable)->declaration;
        uint32_t end = 0;
        if ((!variable->overlay && !holds_arrays(declaration)) ||
            declaration->member_count != first->member_count)
            return false;
        for (size_t j = 0; j < declaration->member_count; j++) {
            const WgMember *member = &declaration->members[j];
            if (member->offset < end || is_array(member) != is_array(&first->members[j]))
                return false;
            end = member->offset + member->bytes * WG_MAX(member->length, 1);
            has_array |= is_array(member);
        }
    }
    return has_array;
}

static bool add_member(WgArena *arena, WgRecordedArray *parts, const WgRecordedArray *whole, size_t index,
                       size_t position) {
    enum { WIDEST_ACCESS = 16 };
    const WgSharedVariable *variable = whole->origins[index].variable;
    const WgDeclaration *declaration = &struct_of(variable)->declaration;
    const WgMember *member = &declaration->members[position];
    WgArrayInstance shape = {.address = variable->offset + member->offset,
                             .bytes = member->bytes * member->length,
                             .element_bytes = WG_MAX(member->bytes, 1),
                             .rank = WG_MIN(member->declaration->rank, WG_LAYOUT_MAX_RANK),
                             .part = wg_arena_printf(arena, "`%s%s%s`", struct_of(variable)->name,
                                                     declaration->rank ? "->" : ".", member->name)};
    for (uint32_t i = 0; i < shape.rank; i++)
        shape.dimensions[i] = WG_MAX(member->declaration->dimensions[i], 1);
    if (!shape.part || !wg_array_add_part(arena, parts, whole, index, shape))
        return false;
    parts->origins[index].member = member;
    parts->array.type = member->declaration->type;
    parts->array.growth_multiple = position + 1 < declaration->member_count ? WIDEST_ACCESS : 0;
    return true;
}

// The struct itself stays where no array in it has the conflicts.
static bool add_members(WgRecordedArrays *arrays, const WgRecordedArray *whole) {
    const WgDeclaration *declaration = &struct_of(whole->origins->variable)->declaration;
    uint64_t conflicts = 0;
    for (size_t position = 0; position < declaration->member_count; position++) {
        WgRecordedArray parts = {0};
        if (!is_array(&declaration->members[position]))
            continue;
        for (size_t i = 0; i < whole->array.instance_count; i++)
            if (!add_member(&arrays->arena, &parts, whole, i, position))
                return false;
        wg_array_number_variants(&parts.array);
        conflicts += parts.conflicts;
        if (!WG_PUSH(&arrays->list, parts))
            return false;
    }
    return conflicts || !whole->conflicts || WG_PUSH(&arrays->list, *whole);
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
    wg_array_number_variants(&recorded.array);
    return has_member_arrays(&recorded) ? add_members(arrays, &recorded) : WG_PUSH(&arrays->list, recorded);
}

static bool list_origins(const WgRecord *record, Origins *origins) {
    for (size_t i = 0; i < record->kernels.count; i++) {
        WgKernelRecord *kernel = record->kernels.items[i];
        for (size_t j = 0; wg_record_arch(record, kernel) && j < kernel->variables.count; j++)
            if (!WG_PUSH(origins, (WgInstanceOrigin){kernel, kernel->variables.items[j], NULL}))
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
        memcpy(first_size ? mempcpy(both, first, first_size) : both, second, second_size);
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
    wg_array_number_variants(&into->array);
    return true;
}

bool wg_array_add_part(WgArena *arena, WgRecordedArray *parts, const WgRecordedArray *whole, size_t index,
                       WgArrayInstance part) {
    const WgArrayInstance *instance = &whole->array.instances[index];
    part.room = part.room ? part.room : instance->room;
    part.block_threads = instance->block_threads;
    part.block_bytes = instance->block_bytes;
    part.uses = wg_arena_alloc(arena, instance->use_count + 1, sizeof *part.uses);
    if (!part.uses)
        return false;
    for (const WgArrayUse *use = instance->uses; use < instance->uses + instance->use_count; use++) {
        if (use->access.address[__builtin_ctz(use->access.active)] - part.address >= part.bytes)
            continue;
        WgBankCost cost = wg_bank_cost(whole->array.arch, &use->access);
        parts->wavefronts += llround(use->weight * cost.wavefronts);
        parts->conflicts += llround(use->weight * cost.conflicts);
        part.uses[part.use_count++] = *use;
    }
    size_t count = parts->array.instance_count++;
    parts->array.arch = whole->array.arch;
    parts->array.hardware_layout |= whole->array.hardware_layout;
    parts->array.instances =
        concatenate(arena, parts->array.instances, count * sizeof part, &part, sizeof part);
    parts->origins = concatenate(arena, parts->origins, count * sizeof *parts->origins,
                                 &whole->origins[index], sizeof *parts->origins);
    return parts->array.instances && parts->origins;
}

WgRemap wg_variable_remap(const WgRecordedArray *recorded, size_t index, const WgLayout *layout) {
    const WgArrayInstance *instance = &recorded->array.instances[index];
    const WgSharedVariable *variable = recorded->origins[index].variable;
    WgRemap remap = wg_layout_remap(layout, instance);
    if (instance->bytes < variable->bytes) {
        remap.first_byte = instance->address - variable->offset;
        remap.end_byte = remap.first_byte + instance->bytes;
    }
    return remap;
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
