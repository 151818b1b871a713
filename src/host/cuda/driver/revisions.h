// In which release of CUDA each revision of a driver call came, as cudaTypedefs.h says. The second revision's
// name ends in _v2, and so on. The build writes the table; see standins/names.py.
#pragma once

#include <stddef.h>

enum { WG_MAX_REVISIONS = 8 };

typedef struct WgRevisions {
    const char *name;
    int releases[WG_MAX_REVISIONS]; // as CUDA_VERSION gives them; 0 after the last
} WgRevisions;

extern const WgRevisions wg_revisions[]; // sorted by name
extern const size_t wg_revisions_count;
