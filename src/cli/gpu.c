#include "cli/gpu.h"

#include "gpu/driver.h"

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

bool wg_gpu_complete_record(const char *asked, WgRecord *record, WgError *error) {
    record->on_gpu = true;
    if (*record->arch)
        return true;
    const WgArch *arch = wg_gpu_arch(asked, error);
    if (arch)
        snprintf(record->arch, sizeof record->arch, "%s", arch->name);
    return arch;
}
