// usage: kernels KERNEL N
// Prints the output's checksum, and the most bytes that this process and its parent held beyond the arrays.
#include "../../tests/cases/harness.cuh"
#include "../kernels/dialect.cuh"
#include "../kernels/irregular.cuh"
#include "../kernels/wide.cuh"
#include "wide_problem.h"

#include <fstream>
#include <map>
#include <string>
#include <unistd.h>

// Managed memory, so that the host keeps no second copy.
static void *allocate(size_t bytes) {
  void *memory;
  check(cudaMallocManaged(&memory, bytes));
  return memset(memory, 0, bytes);
}

static long peak_bytes(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return std::stol(word) * 1024;
}

#define KERNEL(name) {#name, (void *)name}

int main(int argc, char **argv) {
  const std::map<std::string, void *> kernels = {
      KERNEL(histogram), KERNEL(bitonic), KERNEL(scan), KERNEL(stencil), KERNEL(sparse),
      KERNEL(frontier), KERNEL(pagerank), KERNEL(murmur), KERNEL(cipher), KERNEL(radix),
      KERNEL(diagonals), KERNEL(bisect), KERNEL(fft), KERNEL(convolve), KERNEL(softmax),
      KERNEL(layernorm), KERNEL(attention), KERNEL(gelu), KERNEL(quantised), KERNEL(tiled),
      KERNEL(nbody), KERNEL(diffuse), KERNEL(mandelbrot), KERNEL(kmeans),
  };
  if (argc != 3 || !kernels.count(argv[1])) return 2;
  int n = atoi(argv[2]);
  Problem problem = {allocate};
  make_any_problem(&problem, argv[1], n);

  void *arguments[MAX_ARRAYS + 1];
  long array_bytes = 0;
  for (unsigned i = 0; i < problem.array_count; i++) {
    arguments[i] = &problem.arrays[i];
    array_bytes += problem.bytes[i];
  }
  arguments[problem.array_count] = &n;
  check(cudaLaunchKernel(kernels.at(argv[1]), dim3(problem.grid[0], problem.grid[1]),
                         dim3(problem.block[0], problem.block[1]), arguments));
  check(cudaDeviceSynchronize());
  print_output_checksum(&problem);
  printf(" %ld\n", peak_bytes(getpid()) + peak_bytes(getppid()) - array_bytes);
}
