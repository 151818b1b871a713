// Warpgrind's own files. They are found from the command, so the build tree and a moved installation both
// work.
#pragma once

#include "base/tools.h"

// `relative` starts at the installation's prefix: "lib/warpgrind". The file need not exist.
bool wg_installed_path(const char *relative, WgPath *path, WgError *error);
