// Right: `fix --write a.cu` leaves pair_sum's meaning alone for b.cu.
// fix: safe
// also run: b.cu
#include "util.cuh"
__global__ void k(int *o) {
  __shared__ int s[128];
  for (int i = threadIdx.x; i < 128; i += 32) s[i] = i;
  __syncthreads();
  o[threadIdx.x] = pair_sum(s, threadIdx.x);
}
int main() { int *d; cudaMalloc(&d, 128); k<<<1, 32>>>(d); return cudaDeviceSynchronize(); }
