// Right: prints 32, as it does without -G.
// flags: -G
// prints: 32
#include <cstdio>
#include <cuda/semaphore>
using Semaphore = cuda::binary_semaphore<cuda::thread_scope_block>;
__global__ void k(int *out) {
  __shared__ long raw[2];
  __shared__ int count;
  Semaphore *s = (Semaphore *)raw;
  if (threadIdx.x == 0) new (s) Semaphore(1), count = 0;
  __syncthreads();
  s->acquire();
  count++;
  s->release();
  __syncthreads();
  if (threadIdx.x == 0) *out = count;
}
int main() {
  int *d, h = 0;
  cudaMalloc(&d, 4);
  k<<<1, 32>>>(d);
  cudaMemcpy(&h, d, 4, cudaMemcpyDeviceToHost);
  printf("%d\n", h);
}
