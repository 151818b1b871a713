// Which code is the user's own.
#pragma once

#include <stdbool.h>

// Whether a file belongs to the system, the toolkit or a header library such as CUB or CUTLASS.
bool wg_is_library_file(const char *path);
