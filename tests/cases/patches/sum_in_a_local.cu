// Right: `fix` should patch this, as it does when the sum is written inside the subscript.
//
// fix: patch
#include <cstdio>
__global__ void k(const float *in, float *out) {
  __shared__ __align__(16) float b[8][128];
  int t = threadIdx.x;
  *(float4 *)&b[t / 32][t % 32 * 4] = ((const float4 *)in)[t];
  __syncthreads();
  float sum[8] = {};
#pragma unroll
  for (int row = 0; row < 8; row++)
#pragma unroll
    for (int n = 0; n < 8; n++) {
      int column = t % 16 * 8 + n;
      sum[n] += b[row][column];  // expect: bank-conflict
    }
  for (int n = 0; n < 8; n++) out[n * 256 + t] = sum[n];
}
int main() {
  float *in, *out;
  cudaMallocManaged(&in, 4096);
  cudaMallocManaged(&out, 8192);
  for (int i = 0; i < 1024; i++) in[i] = i % 11;
  k<<<1, 256>>>(in, out);
  cudaDeviceSynchronize();
  printf("%g\n", out[777]);
}
