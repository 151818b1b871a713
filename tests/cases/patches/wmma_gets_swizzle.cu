// Right: wmma::load_matrix_sync takes only a pointer and a stride, so the advice must be a pad (-DPAD=8 saves most).
//
// fix: pad
#include <cstdio>
#include <mma.h>
using namespace nvcuda;
#ifndef PAD
#define PAD 0
#endif
__global__ void k(const half *in, float *out) {
  __shared__ __align__(32) half b[16][32 + PAD];
  int t = threadIdx.x, warp = t / 32;
  *(half2 *)&b[t / 16][t % 16 * 2] = ((const half2 *)in)[t];
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> fa;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> fb;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> fc;
  wmma::fill_fragment(fa, 1.0f);
  wmma::fill_fragment(fc, 0.0f);
  wmma::load_matrix_sync(fb, &b[0][warp % 2 * 16], 32 + PAD);  // expect: bank-conflict
  wmma::mma_sync(fc, fa, fb, fc);
  wmma::store_matrix_sync(out + warp * 256, fc, 16, wmma::mem_row_major);
}
int main() {
  half *in;
  float *out;
  cudaMallocManaged(&in, 512 * sizeof(half));
  cudaMallocManaged(&out, 2048 * sizeof(float));
  for (int i = 0; i < 512; i++) in[i] = i % 7;
  k<<<1, 256>>>(in, out);
  cudaDeviceSynchronize();
  printf("%g\n", out[300]);
}
