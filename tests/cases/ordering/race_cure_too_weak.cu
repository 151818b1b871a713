// Right: every warp reads cell[0] before thread 0 overwrites it, so only __syncthreads() cures this race.
#include <cstdio>
__global__ void k(float *out) {
  __shared__ float cell[4];
  if (threadIdx.x == 0) cell[0] = 3;
  __syncthreads();
  float mine = cell[0] + threadIdx.x;  // expect: race
  if (threadIdx.x % 32 == 0) cell[threadIdx.x / 32] = mine + 1;  // expect: race
  __syncthreads();
  out[threadIdx.x] = mine + cell[0];
}
int main() {
  float *out;
  cudaMallocManaged(&out, 128 * sizeof(float));
  k<<<1, 32>>>(out);  // a sweep of block sizes starts with one warp
  k<<<1, 128>>>(out);
  cudaDeviceSynchronize();
  printf("%g\n", out[127]);
}
