// Memory for machine code. A page is written once and then made executable, so none is ever both.
#pragma once

#include "base/vec.h"

#include <stdint.h>

typedef struct WgCodeMapping {
    uint8_t *start;
    size_t size, used;
} WgCodeMapping;

typedef struct WgCodePages {
    WG_VEC(WgCodeMapping) mappings;
    size_t pieces, bytes;
} WgCodePages;

// Gives where the code now lies; NULL if the system refuses, or a kernel has its fill.
const uint8_t *wg_install_code(WgCodePages *pages, const uint8_t *code, size_t size);
void wg_code_pages_free(WgCodePages *pages);
