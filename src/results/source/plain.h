// Spares the compiler for most kernels. It only decides whether to ask, and whatever is unclear counts as a
// reason to.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Whether the tokens of these files show that the shared variable has no members, and that no array is carved
// out of it: it is declared with a built-in type and, if it could be a pool, only ever subscripted.
bool wg_is_plain_variable(const char *name, bool is_dynamic, const char *const *files, size_t file_count);
