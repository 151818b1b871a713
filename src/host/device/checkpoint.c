// The device's results, and their checkpoints.
#include "base/clock.h"
#include "host/device/state.h"
#include "results/record/json.h"

#include <limits.h>
#include <stdio.h>

static const double FREE_SECONDS = 0.02, SHARE_OF_RUN = 0.02; // that launches may spend on saving

WgCheckpoint wg_checkpoint_start(const WgDevice *device, WgKernel *kernel) {
    WgCheckpoint checkpoint = {.kernel = kernel, .record.disabled_checks = device->settings.disabled_checks};
    checkpoint.record.bank_bytes = device->settings.bank_bytes;
    snprintf(checkpoint.record.arch, sizeof checkpoint.record.arch, "%s", device->arch->name);
    return checkpoint;
}

bool wg_checkpoint_touch(WgDevice *device, WgCheckpoint *checkpoint, WgError *error) {
    if (!checkpoint->number) {
        if (!WG_PUSH(&device->checkpoints, checkpoint))
            return wg_out_of_memory(error);
        checkpoint->number = device->checkpoints.count;
    }
    checkpoint->unsaved = true;
    return true;
}

bool wg_checkpoint_remark(WgDevice *device, const WgRemark *remark, WgError *error) {
    return wg_checkpoint_touch(device, &device->remarks, error) &&
           (wg_record_remark(&device->remarks.record, remark) || wg_out_of_memory(error));
}

bool wg_checkpoint_gather(WgCheckpoint *checkpoint, WgError *error) {
    WgChecker *checker = checkpoint->kernel ? checkpoint->kernel->checker : NULL;
    return !checker || wg_checker_gather(checker, &checkpoint->record, error);
}

static bool save(const WgDevice *device, WgCheckpoint *checkpoint, WgError *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s-%u.json", device->file_prefix, checkpoint->number);
    checkpoint->unsaved =
        !wg_checkpoint_gather(checkpoint, error) || !wg_record_save(&checkpoint->record, path, error);
    return !checkpoint->unsaved;
}

bool wg_checkpoints_save(WgDevice *device, WgError *error) {
    if (!device->settings.folder)
        return true;
    double start = wg_seconds();
    bool ok = true;
    for (size_t i = 0; ok && i < device->checkpoints.count; i++)
        if (device->checkpoints.items[i]->unsaved)
            ok = save(device, device->checkpoints.items[i], error);
    device->seconds_saving += wg_seconds() - start;
    return ok;
}

bool wg_checkpoints_affordable(const WgDevice *device) {
    return device->seconds_saving < FREE_SECONDS + SHARE_OF_RUN * (wg_seconds() - device->opened);
}

bool wg_device_checkpoint(WgDevice *device, bool last, WgError *error) {
    pthread_mutex_lock(&device->lock);
    bool ok = !(last || wg_checkpoints_affordable(device)) || wg_checkpoints_save(device, error);
    pthread_mutex_unlock(&device->lock);
    return ok;
}

bool wg_device_remark(WgDevice *device, const WgRemark *remark, WgError *error) {
    pthread_mutex_lock(&device->lock);
    bool ok = wg_checkpoint_remark(device, remark, error);
    pthread_mutex_unlock(&device->lock);
    return ok;
}

bool wg_device_count_operations(WgDevice *device, uint64_t count, WgError *error) {
    pthread_mutex_lock(&device->lock);
    bool ok = wg_checkpoint_touch(device, &device->remarks, error);
    device->remarks.record.operations += count;
    pthread_mutex_unlock(&device->lock);
    return ok;
}

bool wg_device_add_finding(WgDevice *device, const WgKernel *kernel, const WgFinding *finding,
                           WgError *error) {
    WgRecord *record = &device->remarks.record;
    WgFinding own = *finding;
    pthread_mutex_lock(&device->lock);
    bool ok = wg_checkpoint_touch(device, &device->remarks, error) &&
              (((!kernel || (own.kernel = wg_kernel_entry(record, kernel->function))) &&
                wg_record_finding(record, &own)) ||
               wg_out_of_memory(error));
    pthread_mutex_unlock(&device->lock);
    return ok;
}
