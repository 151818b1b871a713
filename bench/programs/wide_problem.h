// The inputs and launch shape of each kernel in kernels/wide.cuh.
#pragma once

#include "problem.h"

#include <math.h>

// From -1 to 1.
static inline void add_reals(Problem *problem, size_t count, unsigned seed) {
    float *values = (float *)add_array(problem, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)next_below(65536, &seed) / 32768 - 1;
}

static inline void add_rising(Problem *problem, size_t count, unsigned longest_step) {
    unsigned *values = add_integers(problem, count, longest_step + 1, 1);
    values[0] = 0;
    for (size_t i = 1; i < count; i++)
        values[i] += values[i - 1];
}

static inline void add_graph(Problem *problem, size_t vertices) {
    add_rising(problem, vertices + 1, 15);
    add_integers(problem, ((unsigned *)problem->arrays[0])[vertices], (unsigned)vertices, 2);
}

static inline void add_roots_of_unity(Problem *problem, size_t count) {
    float *parts = (float *)add_array(problem, 2 * count);
    for (size_t i = 0; i < count; i++) {
        parts[2 * i] = (float)cos(M_PI * (double)i / (double)count);
        parts[2 * i + 1] = (float)-sin(M_PI * (double)i / (double)count);
    }
}

static inline void set_grid(Problem *problem, size_t side, size_t output_words) {
    problem->grid[0] = problem->grid[1] = side;
    problem->block[0] = problem->block[1] = 16;
    add_array(problem, output_words);
}

// Kernels whose results are the same on any machine.
static inline void make_exact_problem(Problem *problem, const char *name, size_t n) {
    if (!strcmp(name, "frontier")) {
        add_graph(problem, n);
        add_integers(problem, n, 16, 3);
        set_row(problem, n / 256, n);
    } else if (!strcmp(name, "murmur")) {
        add_integers(problem, 16 * n, 1 << 24, 1);
        set_row(problem, n / 256, n);
    } else if (!strcmp(name, "cipher")) {
        add_integers(problem, 2 * n, 1 << 24, 1);
        add_integers(problem, 4, 1 << 24, 2);
        set_row(problem, n / 256, 2 * n);
    } else if (!strcmp(name, "radix")) {
        add_integers(problem, n, 65521, 1);
        set_row(problem, n / 256, n);
    } else if (!strcmp(name, "diagonals")) {
        add_integers(problem, 64 * n, 4, 1);
        add_integers(problem, 64 * n, 4, 2);
        set_row(problem, n, 64 * n);
        problem->block[0] = 64;
    } else if (!strcmp(name, "bisect")) {
        add_rising(problem, 65536, 30);
        add_integers(problem, n, 15 * 65536, 2);
        set_row(problem, n / 256, n);
    } else if (!strcmp(name, "convolve")) {
        add_floats(problem, n * n, 9, 1);
        add_floats(problem, 25, 7, 2);
        set_grid(problem, n / 16, n * n);
    } else if (!strcmp(name, "tiled")) {
        add_floats(problem, n * n, 9, 1);
        add_floats(problem, n * n, 7, 2);
        set_grid(problem, n / 64, n * n);
    } else if (!strcmp(name, "diffuse")) {
        double *cells = (double *)add_array(problem, 64 * n * n);
        unsigned seed = 1;
        for (size_t i = 0; i < 32 * n * n; i++)
            cells[i] = next_below(1000, &seed);
        set_grid(problem, n / 16, 64 * n * n);
    } else if (!strcmp(name, "kmeans")) {
        add_floats(problem, 8 * n, 100, 1);
        add_floats(problem, 16 * 8, 100, 2);
        set_row(problem, n / 256, n);
    }
}

// Kernels whose results depend on how a compiler rounds.
static inline void make_rounded_problem(Problem *problem, const char *name, size_t n) {
    if (!strcmp(name, "pagerank")) {
        add_graph(problem, n);
        add_reals(problem, n, 3);
        set_row(problem, n / 256, n);
    } else if (!strcmp(name, "fft")) {
        add_reals(problem, 2 * n, 1);
        add_roots_of_unity(problem, 256);
        set_row(problem, n / 512, 2 * n);
    } else if (!strcmp(name, "softmax")) {
        add_reals(problem, 1024 * n, 1);
        set_row(problem, n, 1024 * n);
    } else if (!strcmp(name, "layernorm")) {
        add_reals(problem, 1024 * n, 1);
        add_reals(problem, 1024, 2);
        add_reals(problem, 1024, 3);
        set_row(problem, n, 1024 * n);
    } else if (!strcmp(name, "attention")) {
        for (unsigned seed = 1; seed <= 3; seed++)
            add_reals(problem, 16 * n, seed);
        set_row(problem, n / 128, 16 * n);
        problem->block[0] = 128;
    } else if (!strcmp(name, "gelu")) {
        add_reals(problem, n, 1);
        add_reals(problem, 1024, 2);
        set_row(problem, n / 256, n);
    } else if (!strcmp(name, "quantised")) {
        add_integers(problem, 1024 * n, 1 << 24, 1);
        add_reals(problem, 256 * n, 2);
        add_reals(problem, 8192, 3);
        set_row(problem, n, n);
    } else if (!strcmp(name, "nbody")) {
        add_reals(problem, 4 * n, 1);
        set_row(problem, n / 256, 4 * n);
    } else if (!strcmp(name, "mandelbrot")) {
        set_grid(problem, n / 16, n * n);
    }
    problem->is_rounded = problem->array_count > 0;
}

static inline bool make_any_problem(Problem *problem, const char *name, size_t n) {
    if (!make_problem(problem, name, n))
        make_exact_problem(problem, name, n);
    if (!problem->array_count)
        make_rounded_problem(problem, name, n);
    return problem->array_count > 0;
}
