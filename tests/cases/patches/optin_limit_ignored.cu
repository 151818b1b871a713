// Right: the kernel has opted in to 96 KiB, so there is room to pad `tile` by 128 bytes, which is free to index.
//
// fix: pad
#include <cstdio>
__global__ void k(float *out) {
  __shared__ float tile[32][32];
  extern __shared__ float rest[];
  tile[threadIdx.y][threadIdx.x] = threadIdx.x;
  rest[threadIdx.y * 32 + threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y] + rest[threadIdx.x];  // expect: bank-conflict
}
int main(int argc, char **) {
  float *out;
  cudaMallocManaged(&out, 4096);
  cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 96 * 1024);
  k<<<1, dim3(32, 32), argc > 1 ? 50 * 1024 : 44 * 1024>>>(out);  // with an argument: more memory, and the pad is advised
  cudaDeviceSynchronize();
  printf("%g\n", out[100]);
}
