// usage: launches COUNT
// Launches a tiny kernel again and again, and prints how many of the launches ran.
#include "../../tests/cases/harness.cuh"

__global__ void tiny(int *counts) {
  __shared__ int passed[32];
  passed[threadIdx.x] = counts[threadIdx.x] + 1;
  __syncthreads();
  counts[threadIdx.x] = passed[31 - threadIdx.x];
}

int main(int argc, char **argv) {
  int *counts = input<int>(32, 1), ran;
  for (int left = argc > 1 ? atoi(argv[1]) : 1; left > 0; left--) tiny<<<1, 32>>>(counts);
  check(cudaMemcpy(&ran, counts, sizeof ran, cudaMemcpyDeviceToHost));
  printf("%d\n", ran);
}
