// The host refills a pinned staging buffer while an asynchronous copy may still be reading it.
#include <cstdio>

__global__ void add(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x] - in[64 + threadIdx.x]; }

int main() {
  static int h[4096];
  for (int i = 0; i < 4096; i++) h[i] = 1 + i * 29 % 101;
  int *in, *out;
  cudaMalloc(&in, sizeof h), cudaMalloc(&out, sizeof h);
  cudaMemcpy(in, h, sizeof h, cudaMemcpyHostToDevice), cudaMemset(out, 0, sizeof h);
  cudaDeviceSynchronize();
  int *staging;
  cudaStream_t s;
  cudaMallocHost(&staging, 256), cudaStreamCreate(&s);
  for (int k = 0; k < 2; k++) {
    for (int i = 0; i < 64; i++) staging[i] = i * (3 - k);
    cudaMemcpyAsync(in + 64 * k, staging, 256, cudaMemcpyHostToDevice, s); // expect: race
  }
  add<<<1, 64, 0, s>>>(in, out);
  cudaError_t e = cudaGetLastError();
  if (e == cudaSuccess) e = cudaDeviceSynchronize();
  if (e != cudaSuccess) return printf("error %s\n", cudaGetErrorName(e)), 1;
  cudaMemcpy(h, out, sizeof h, cudaMemcpyDeviceToHost);
  unsigned sum = 0;
  for (int v : h) sum = sum * 31 + v;
  printf("first %d, checksum %08x\n", h[0], sum);
}
// flags: -Xcompiler=-g1
