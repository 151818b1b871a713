// With 1 KiB that the system takes, two blocks of 113 KiB just fill the 228 of an H100's multiprocessor. A pad
// would leave one, and wmma can follow nothing else.
#include "../../../cases/harness.cuh"
#include <mma.h>
using namespace nvcuda;

__global__ void crowded(const half *in, float *out) {
  __shared__ __align__(32) half tile[16][64];
  for (int i = threadIdx.x; i < 1024; i += 32) tile[i / 64][i % 64] = in[i * 16];
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::load_matrix_sync(a, &tile[0][0], 64);
  out[threadIdx.x] = a.x[0] + a.x[3] + a.x[5] + a.x[6];
}

int main() {
  cudaFuncSetAttribute(crowded, cudaFuncAttributeMaxDynamicSharedMemorySize, 111 * 1024);
  float *out = input<float>(32, 1);
  crowded<<<1, 32, 111 * 1024>>>(input<half>(16384, 7), out);
  print_checksum(out, 32);
}
