// Three-way comparison, for sorting.
#pragma once

#include <stdint.h>

static inline int wg_compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}
