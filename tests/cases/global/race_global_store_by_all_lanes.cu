// Only lane 0 holds the warp's sum, but all 32 lanes store to the same global cell: a race of different values.
// Right: a race at the store.
// prints: 496
#include <cstdio>

__global__ void warp_sum(int *total) {
  int v = threadIdx.x;
  for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);
  *total = v; // expect: race
}

int main() {
  int *total;
  cudaMallocManaged(&total, sizeof *total);
  warp_sum<<<1, 32>>>(total);
  cudaDeviceSynchronize();
  printf("%d\n", *total);
}
