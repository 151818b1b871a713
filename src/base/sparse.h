// Zeroed memory for a table that lives long, and of which little is touched. Unlike calloc's, its pages cost
// nothing until they are.
#pragma once

#include <stddef.h>

// NULL when memory runs out.
void *wg_sparse_alloc(size_t count, size_t item_size);
// `table` may be NULL.
void wg_sparse_free(void *table);
