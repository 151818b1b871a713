// Launches each of COUNT kernels once, and prints how many ran.
#include "../../tests/cases/harness.cuh"

#include <utility>

template <int NUMBER> __global__ void step(int *counts) {
  __shared__ int passed[32 + NUMBER];
  passed[threadIdx.x + NUMBER] = counts[threadIdx.x] + 1;
  __syncthreads();
  counts[threadIdx.x] = passed[31 - threadIdx.x + NUMBER];
}

template <int... NUMBERS> void launch_each(int *counts, std::integer_sequence<int, NUMBERS...>) {
  for (auto kernel : {step<NUMBERS>...}) kernel<<<1, 32>>>(counts);
}

int main() {
  int *counts = input<int>(32, 1), ran;
  launch_each(counts, std::make_integer_sequence<int, COUNT>());
  check(cudaMemcpy(&ran, counts, sizeof ran, cudaMemcpyDeviceToHost));
  printf("%d\n", ran);
}
