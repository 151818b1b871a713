// The command line and the matrices of the tensor-core products: [fractions] N.
#pragma once

#include "../../tests/cases/harness.cuh"

#include <cuda_fp16.h>

struct Factors {
  int n;
  half *a, *b;
};

// From -1 to 1, so that the tensor cores must round.
static half *fractions(size_t count, unsigned seed) {
  std::vector<half> host(count);
  for (half &value : host) value = float((seed = seed * 1664525 + 1013904223) >> 8) / (1 << 23) - 1;
  half *device;
  check(cudaMalloc(&device, count * sizeof(half)));
  check(cudaMemcpy(device, host.data(), count * sizeof(half), cudaMemcpyHostToDevice));
  return device;
}

// Without `fractions`, they are the small integers of `workloads sgemm N`.
static Factors factors(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[argc - 1]) : 128;
  if (argc > 2) return {n, fractions(n * n, 1), fractions(n * n, 2)};
  return {n, input<half>(n * n, 9), input<half>(n * n, 7, 2)};
}
