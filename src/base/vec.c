#include "base/vec.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

bool wg_vec_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size) {
    size_t grown = WG_MAX(WG_MAX(needed, 8), 2 * *capacity);
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return true;
}
