// expect: clean
// Right: clean, the spare lanes' results are dropped.
#include <cstdio>
__global__ void k(float *out, int n) {
  __shared__ float s[64];
  int t = threadIdx.x;
  if (t < n) s[t] = t;
  __syncthreads();
  float v = sinf(s[t]);
  v = __shfl_sync(~0u, v, t & 7);
  out[t] = v;
}
int main() {
  float *d, h[32];
  cudaMalloc(&d, sizeof h);
  k<<<1, 32>>>(d, 8);
  cudaMemcpy(h, d, sizeof h, cudaMemcpyDeviceToHost);
  printf("%g\n", h[31]);
}
