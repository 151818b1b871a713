// Run with --timeout 1. Most warps loop at lines 9-10, as a signed index is compared with a size_t; the last warps wait.
// Right: the error names the loop.
#include <cstdio>
__global__ void k(const float *in, float *out, int n) {
  __shared__ float part[32];
  constexpr size_t width = 8;
  float sum = 0;
  long i = n / 8 + (int)threadIdx.x - (int)blockDim.x;
  for (; (i + 1) * width > n; i -= blockDim.x)
    if (i * width < n) sum += in[i * width];
  for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = sum;
  __syncthreads();
  out[threadIdx.x] = part[threadIdx.x % 32];
}
int main() {
  float *data;
  cudaMalloc(&data, 8192);
  k<<<1, 1024>>>(data, data + 1024, 1001);
  printf("%d\n", cudaDeviceSynchronize());
}
