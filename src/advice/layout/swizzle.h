// Solves for a swizzle over GF(2).
//
// A swizzle sends position p to p ^ M p, where the matrix M reads high bits and writes the bits that choose
// the bank. Being linear, it puts two positions in one bank exactly when it sends their difference, d = p ^
// q, to zero in those bits. So each pair of lanes in a phase gives one inequation,
//
//     (d ^ M d) & bank bits != 0
//
// which involves only the columns of M up to d's highest bit. Once the lower columns are chosen, it rules out
// one value of that last column. The solver fixes the columns from the lowest up, and backtracks.
//
// Each diagonal of M is one term of the edit, so it looks for a solution with one diagonal, then two, and so
// on. When none exists, it breaks the inequations that stand for the fewest requests.
#pragma once

#include "advice/layout/predict.h"
#include "base/error.h"

// Sets the terms of `layout`, whose other fields say what the rows are. They move whole runs of `granule`
// bytes, or more in an instance with wider accesses, and are empty when no swizzle helps.
bool wg_swizzle_solve(WgLayout *layout, uint32_t granule, uint32_t most_terms, const WgUses *uses,
                      WgError *error);
