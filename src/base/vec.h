// A growing array of any type: `WG_VEC(int) numbers = {0};`. Release it with free(numbers.items).
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define WG_VEC(Item)             \
    struct {                     \
        __typeof__(Item) *items; \
        size_t count, capacity;  \
    }

bool wg_vec_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

// Both give false when memory runs out, and leave the array as it was.
#define WG_RESERVE(vec, needed)     \
    ((needed) <= (vec)->capacity || \
     wg_vec_grow(&(vec)->items, &(vec)->capacity, needed, sizeof *(vec)->items))
#define WG_PUSH(vec, ...) \
    (WG_RESERVE(vec, (vec)->count + 1) && ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))
