// The device's results, and their checkpoints.
#include "base/clock.h"
#include "host/device/state.h"
#include "results/record/json.h"

#include <limits.h>
#include <stdio.h>

static const double FREE_SECONDS = 0.02, SHARE_OF_RUN = 0.02; // that launches may spend on saving

WgLedger wg_ledger_start(const WgDevice *device, WgKernel *kernel) {
    WgLedger ledger = {.kernel = kernel, .record.disabled_checks = device->settings.disabled_checks};
    ledger.record.bank_bytes = device->settings.bank_bytes;
    snprintf(ledger.record.arch, sizeof ledger.record.arch, "%s", device->arch->name);
    return ledger;
}

bool wg_ledger_touch(WgDevice *device, WgLedger *ledger, WgError *error) {
    if (!ledger->number) {
        if (!WG_PUSH(&device->ledgers, ledger))
            return wg_out_of_memory(error);
        ledger->number = device->ledgers.count;
    }
    ledger->unsaved = true;
    return true;
}

bool wg_ledger_remark(WgDevice *device, const WgRemark *remark, WgError *error) {
    return wg_ledger_touch(device, &device->remarks, error) &&
           (wg_record_remark(&device->remarks.record, remark) || wg_out_of_memory(error));
}

bool wg_ledger_gather(WgLedger *ledger, WgError *error) {
    WgChecker *checker = ledger->kernel ? ledger->kernel->checker : NULL;
    return !checker || wg_checker_gather(checker, &ledger->record, error);
}

static bool save(const WgDevice *device, WgLedger *ledger, WgError *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s-%u.json", device->file_prefix, ledger->number);
    ledger->unsaved = !wg_ledger_gather(ledger, error) || !wg_record_save(&ledger->record, path, error);
    return !ledger->unsaved;
}

bool wg_ledgers_save(WgDevice *device, WgError *error) {
    if (!device->settings.folder)
        return true;
    double start = wg_seconds();
    bool ok = true;
    for (size_t i = 0; ok && i < device->ledgers.count; i++)
        if (device->ledgers.items[i]->unsaved)
            ok = save(device, device->ledgers.items[i], error);
    device->seconds_saving += wg_seconds() - start;
    return ok;
}

bool wg_ledgers_affordable(const WgDevice *device) {
    return device->seconds_saving < FREE_SECONDS + SHARE_OF_RUN * (wg_seconds() - device->opened);
}

bool wg_device_checkpoint(WgDevice *device, bool last, WgError *error) {
    pthread_mutex_lock(&device->lock);
    bool ok = !(last || wg_ledgers_affordable(device)) || wg_ledgers_save(device, error);
    pthread_mutex_unlock(&device->lock);
    return ok;
}

bool wg_device_remark(WgDevice *device, const WgRemark *remark, WgError *error) {
    pthread_mutex_lock(&device->lock);
    bool ok = wg_ledger_remark(device, remark, error);
    pthread_mutex_unlock(&device->lock);
    return ok;
}

bool wg_kernel_adopt(WgKernel *kernel, const WgRecord *results, WgError *error) {
    WgDevice *device = kernel->module->device;
    pthread_mutex_lock(&device->lock);
    bool ok = (kernel->ledger.number || wg_module_prepare(kernel->module, kernel->function, error)) &&
              wg_ledger_touch(device, &kernel->ledger, error) &&
              wg_record_merge(&kernel->ledger.record, results, error);
    pthread_mutex_unlock(&device->lock);
    return ok;
}

bool wg_device_collect(WgDevice *device, WgRecord *record, WgError *error) {
    wg_device_flush_output(device);
    pthread_mutex_lock(&device->lock);
    bool ok = true;
    for (size_t i = 0; ok && i < device->ledgers.count; i++) {
        WgLedger *ledger = device->ledgers.items[i];
        ok = wg_ledger_gather(ledger, error) && wg_record_merge(record, &ledger->record, error);
    }
    pthread_mutex_unlock(&device->lock);
    return ok;
}
