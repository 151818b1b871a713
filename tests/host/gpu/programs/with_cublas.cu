// Transposes a matrix, squares it with cuBLAS, and transposes it back.
#include "../../../cases/harness.cuh"
#include <cublas_v2.h>

constexpr int N = 512, TILE = 32;

template <int PITCH> __global__ void transpose(const float *in, float *out) {
  __shared__ float tile[TILE][PITCH];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[(blockIdx.y * TILE + y) * N + blockIdx.x * TILE + x];
  __syncthreads();
  out[(blockIdx.x * TILE + y) * N + blockIdx.y * TILE + x] = tile[x][y];
}

int main() {
  float *a = input<float>(N * N, 9), *b = input<float>(N * N, 1), one = 1, zero = 0;
  dim3 grid(N / TILE, N / TILE), block(TILE, TILE);
  cublasHandle_t blas;
  transpose<TILE><<<grid, block>>>(a, b);
  if (cublasCreate(&blas) || cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, b, N, b, N, &zero, a, N))
    return 1;
  transpose<TILE + 1><<<grid, block>>>(a, b);
  print_checksum(b, N * N);
}
