#include "cli/installation.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool wg_installed_path(const char *relative, WgPath *path, WgError *error) {
    WgPath command;
    if (!realpath("/proc/self/exe", command.text))
        return WG_FAIL(error, "cannot find Warpgrind's own files: /proc/self/exe: %s", strerror(errno));
    const char *prefix = dirname(dirname(command.text));
    return snprintf(path->text, PATH_MAX, "%s/%s", prefix, relative) < PATH_MAX ||
           WG_FAIL(error, "%s: %s", prefix, strerror(ENAMETOOLONG));
}
