// The inputs and launch shape of each workload, for the CUDA and the OpenCL program alike. Floats are small
// whole numbers, so every sum is exact in any order; they are the ones that tests/cases/harness.cuh makes.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { MAX_ARRAYS = 5 };

// A kernel takes the arrays, of which the last is its output, and then n.
typedef struct Problem {
    void *(*allocate)(size_t bytes); // zeroed
    size_t grid[2], block[2];
    void *arrays[MAX_ARRAYS];
    size_t bytes[MAX_ARRAYS];
    unsigned array_count;
    bool is_rounded; // the output is floats that may differ in their last digits
} Problem;

static inline void *add_array(Problem *problem, size_t words) {
    problem->bytes[problem->array_count] = 4 * words;
    return problem->arrays[problem->array_count++] = problem->allocate(4 * words);
}

static inline unsigned next_below(unsigned range, unsigned *seed) {
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 8) % range;
}

static inline unsigned *add_integers(Problem *problem, size_t count, unsigned range, unsigned seed) {
    unsigned *values = (unsigned *)add_array(problem, count);
    for (size_t i = 0; i < count; i++)
        values[i] = next_below(range, &seed);
    return values;
}

static inline void add_floats(Problem *problem, size_t count, unsigned range, unsigned seed) {
    float *values = (float *)add_array(problem, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)next_below(range, &seed);
}

static inline void set_row(Problem *problem, size_t blocks, size_t output_words) {
    problem->grid[0] = blocks;
    problem->block[0] = 256;
    problem->grid[1] = problem->block[1] = 1;
    add_array(problem, output_words);
}

static inline void set_square(Problem *problem, size_t n, size_t tile) {
    problem->grid[0] = problem->grid[1] = n / tile;
    problem->block[0] = problem->block[1] = tile;
    add_array(problem, n * n);
}

// Rows have from 0 to 31 entries.
static inline void add_sparse_matrix(Problem *problem, size_t rows) {
    unsigned *starts = add_integers(problem, rows + 1, 32, 1);
    starts[0] = 0;
    for (size_t row = 0; row < rows; row++)
        starts[row + 1] += starts[row];
    add_integers(problem, starts[rows], 1024, 2);
    add_floats(problem, starts[rows], 9, 3);
}

static inline bool make_problem(Problem *problem, const char *name, size_t n) {
    if (!strcmp(name, "sgemm")) {
        add_floats(problem, n * n, 9, 1);
        add_floats(problem, n * n, 7, 2);
        set_square(problem, n, 32);
    } else if (!strcmp(name, "transpose") || !strcmp(name, "stencil")) {
        add_floats(problem, n * n, 9, 1);
        set_square(problem, n, !strcmp(name, "stencil") ? 16 : 32);
    } else if (!strcmp(name, "reduce")) {
        add_floats(problem, n, 9, 1);
        set_row(problem, n / 256, n);
    } else if (!strcmp(name, "histogram")) {
        add_integers(problem, n, 65521, 1);
        set_row(problem, n / 4096, n / 16);
    } else if (!strcmp(name, "bitonic") || !strcmp(name, "scan")) {
        add_integers(problem, n, 65521, 1);
        set_row(problem, n / 512, n);
    } else if (!strcmp(name, "sparse")) {
        add_sparse_matrix(problem, n);
        add_floats(problem, 1024, 7, 4);
        set_row(problem, n / 256, n);
    }
    return problem->array_count > 0;
}

// A hash of the bytes; or, where they are rounded, a sum of magnitudes that weighs each by its place and
// sign.
static inline void print_output_checksum(const Problem *problem) {
    const unsigned char *output = (const unsigned char *)problem->arrays[problem->array_count - 1];
    size_t bytes = problem->bytes[problem->array_count - 1];
    unsigned hash = 2166136261;
    double sum = 0;
    for (size_t i = 0; problem->is_rounded && i < bytes / 4; i++) {
        double value = ((const float *)output)[i];
        sum += next_below(1000, &hash) * (value < 0 ? -2 * value : value);
    }
    for (size_t i = 0; !problem->is_rounded && i < bytes; i++)
        hash = (hash ^ output[i]) * 16777619;
    if (problem->is_rounded)
        printf("%.7e", sum);
    else
        printf("%08x", hash);
}
