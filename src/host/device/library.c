// A kernel of Thrust, CUB or CUTLASS has no line of the user's in it. Its results are placed at the host call
// that launched it, as if the kernel had been inlined there.
#include "check/naming.h"
#include "host/device/state.h"
#include "results/record/store.h"

bool wg_kernel_is_library_code(const WgKernel *kernel) {
    return kernel->is_library_code;
}

bool wg_kernel_has_findings(WgKernel *kernel) {
    pthread_mutex_t *lock = &kernel->module->device->lock;
    WgError ignored;
    pthread_mutex_lock(lock);
    bool has = wg_checkpoint_gather(&kernel->checkpoint, &ignored) &&
               (kernel->checkpoint.record.findings.count || wg_kernel_costs(kernel->entry).conflicts);
    pthread_mutex_unlock(lock);
    return has;
}

static bool move_to(WgRecord *record, WgSourcePlace call, WgSourcePlace *place, WgInlineChain *chain) {
    if (!place->file || !wg_is_library_file(place->file))
        return true;
    WgSourcePlace *places = wg_arena_alloc(&record->arena, chain->count + 1, sizeof *places);
    if (!places)
        return false;
    for (size_t i = 0; i < chain->count; i++)
        places[i] = chain->places[i];
    places[chain->count++] = *place;
    chain->places = places;
    *place = call;
    return true;
}

// Entries that now share a line become one when the record is loaded or merged.
static bool move_all(WgKernel *kernel, WgSourcePlace call) {
    WgRecord *record = &kernel->checkpoint.record;
    bool ok = wg_store_place(record, &call);
    for (size_t i = 0; ok && i < kernel->entry->sites.count; i++) {
        WgSite *site = kernel->entry->sites.items[i];
        ok = move_to(record, call, &site->place, &site->inlined);
    }
    for (size_t i = 0; i < record->findings.count; i++) {
        WgFinding *finding = record->findings.items[i];
        for (size_t j = 0; ok && j < finding->location_count; j++)
            ok = move_to(record, call, &finding->locations[j].place, &finding->locations[j].inlined);
    }
    return ok;
}

bool wg_kernel_place_at_call(WgKernel *kernel, WgSourcePlace call, WgError *error) {
    WgDevice *device = kernel->module->device;
    pthread_mutex_lock(&device->lock);
    bool ok = wg_kernel_retire(kernel, error) && wg_checkpoint_touch(device, &kernel->checkpoint, error) &&
              (move_all(kernel, call) || wg_out_of_memory(error));
    pthread_mutex_unlock(&device->lock);
    return ok;
}
