// An integer or an address that the source works out from what a launch gives, such as `pool + rows * 32`.
// It is a JSON number, or an array of an operator's name and its operands:
//
//     ["+", a, b]  likewise C's other binary operators, "min" and "max"    ["?", condition, a, b]
//     ["convert", a, bits, is_signed]           ["parameter", index, offset, bytes]
//     ["builtin", WgBuiltin]                    ["variable"]: the address of the variable in question
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

// Each stands for three: x, y and z.
typedef enum WgBuiltin {
    WG_THREAD_IDX = 0,
    WG_BLOCK_IDX = 3,
    WG_BLOCK_DIM = 6,
    WG_GRID_DIM = 9,
    WG_BUILTIN_COUNT = 12
} WgBuiltin;

typedef struct WgFormulaInputs {
    uint32_t builtins[WG_BUILTIN_COUNT];
    uint32_t variable;
    // The bytes of a kernel's parameter, or NULL if it has not that many.
    const void *(*parameter)(const void *context, uint64_t index, uint64_t offset, uint64_t bytes);
    const void *context;
} WgFormulaInputs;

// False for a NULL formula, a division by zero and the like. With NULL inputs only a constant has a value.
bool wg_formula_value(const json_t *formula, const WgFormulaInputs *inputs, int64_t *value);
// Whether there is one, and it has one value in all the threads of a launch.
bool wg_formula_is_uniform(const json_t *formula);
size_t wg_formula_size(const json_t *formula);
