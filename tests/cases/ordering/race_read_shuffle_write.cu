// Each lane reads its neighbour's cell, passes that value through a full-mask shuffle, then writes its own cell.
// No lane can write before every read has returned. PTX promises no order here, so a warning is fair.
// exit: 0
#include <cstdio>

__global__ void shift(int *out) {
  __shared__ int cell[32];
  int lane = threadIdx.x;
  cell[lane] = lane;
  __syncwarp();
  int v = cell[(lane + 1) % 32];  // expect: race
  v += __shfl_xor_sync(~0u, v, 1);
  cell[lane] = v;  // expect: race
  __syncwarp();
  out[lane] = cell[31 - lane];
}

int main() {
  int *out;
  cudaMallocManaged(&out, 32 * sizeof(int));
  shift<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  printf("%d\n", out[0]);
}
