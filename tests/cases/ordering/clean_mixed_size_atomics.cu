// Right (PTX 8.7.2): overlapping atomics of different sizes are atomic. cuda::atomic_ref<char> is race-free C++, and
// libcu++ makes its update a 4-byte CAS and its load a narrower one.
#include <cstdio>
#include <cuda/atomic>
#include <cuda_fp16.h>
__global__ void halves(float *out) {
  __shared__ __half2 sum;
  if (threadIdx.x == 0) sum = __floats2half2_rn(0, 0);
  __syncthreads();
  if (threadIdx.x % 2) atomicAdd(&sum, __floats2half2_rn(1, 1));
  else atomicAdd(&sum.x, __float2half(1));
  __syncthreads();
  out[threadIdx.x] = sum.x;
}
__global__ void bytes(float *out) {
  __shared__ __align__(4) unsigned char counts[4];
  if (threadIdx.x < 4) counts[threadIdx.x] = 0;
  __syncthreads();
  cuda::atomic_ref<unsigned char, cuda::thread_scope_block> count(counts[threadIdx.x % 4]);
  count.fetch_add(1);
  out[threadIdx.x] = count.load();
}
int main() {
  float *out;
  cudaMallocManaged(&out, 512);
  halves<<<1, 64>>>(out);
  bytes<<<1, 64>>>(out + 64);
  cudaDeviceSynchronize();
  printf("%g\n", out[0]);
}
