#include "cli/gpu.h"

#include "host/gpu/driver.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool point_to_cpu_mode(WgError *error) {
    WgError cause = *error;
    return WG_FAIL(error, "%.800s\n  help: " WG_GPU_HELP, cause.message);
}

bool wg_gpu_link_driver(const char *folder, WgError *error) {
    WgDriver driver;
    if (!wg_driver_open(WG_DRIVER_LIBRARY, &driver, error))
        return point_to_cpu_mode(error);
    char target[PATH_MAX], link[PATH_MAX];
    snprintf(link, sizeof link, "%s/" WG_REAL_DRIVER, folder);
    return (realpath(wg_driver_path(&driver), target) && !symlink(target, link)) ||
           WG_FAIL(error, "cannot link %s to NVIDIA's driver: %s", link, strerror(errno));
}

const WgArch *wg_gpu_arch(const char *asked, WgError *error) {
    WgDriver driver;
    if (!wg_driver_open(WG_DRIVER_LIBRARY, &driver, error) || !wg_driver_start(&driver, error)) {
        point_to_cpu_mode(error);
        return NULL;
    }
    const WgArch *arch = wg_driver_arch(&driver, error);
    return arch && wg_card_suits(arch, asked, error) ? arch : NULL;
}

static bool has_only_unchecked_kernels(const WgRecord *record) {
    for (size_t i = 0; !record->kernels.count && i < record->remarks.count; i++)
        if (record->remarks.items[i]->kind == WG_REMARK_UNCHECKED)
            return true;
    return false;
}

bool wg_gpu_complete_record(const char *asked, WgRecord *record, WgError *error) {
    static const WgRemark nothing = {.kind = WG_REMARK_REFUSED,
                                     .message = "none of the program's kernels could be checked"};
    record->on_gpu = true;
    if (has_only_unchecked_kernels(record) && !wg_record_remark(record, &nothing))
        return wg_out_of_memory(error);
    if (*record->arch)
        return true;
    const WgArch *arch = wg_gpu_arch(asked, error);
    if (arch)
        snprintf(record->arch, sizeof record->arch, "%s", arch->name);
    return arch;
}
