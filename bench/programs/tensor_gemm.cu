// usage: tensor_gemm [fractions] N
// The product that `workloads sgemm N` computes, on tensor cores: cp.async into two stages, ldmatrix and mma.
#include "factors.cuh"

#include <cuda_fp16.h>
#include <cuda_pipeline.h>

// Four warps take a quarter each of a 64 x 64 tile, 32 deep at a time. Rows are padded by 16 bytes.
struct Stage {
  __align__(16) half a[64][32 + 8];
  __align__(16) half b[32][64 + 8];
};

__device__ void start_copy(Stage &stage, const half *a, const half *b, int n) {
  for (int i = threadIdx.x; i < 256; i += 128) {
    __pipeline_memcpy_async(&stage.a[i / 4][i % 4 * 8], a + i / 4 * n + i % 4 * 8, 16);
    __pipeline_memcpy_async(&stage.b[i / 8][i % 8 * 8], b + i / 8 * n + i % 8 * 8, 16);
  }
  __pipeline_commit();
}

__device__ void load_rows(unsigned (&to)[4], const half *row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(unsigned(__cvta_generic_to_shared(row)))
               : "memory");
}

__device__ void load_columns(unsigned (&to)[4], const half *row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(unsigned(__cvta_generic_to_shared(row)))
               : "memory");
}

__device__ void multiply(float (&sum)[4], const unsigned (&a)[4], const unsigned *b) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

__global__ void tensor_gemm(const half *a, const half *b, float *c, int n) {
  __shared__ Stage stages[2];
  int lane = threadIdx.x % 32, top = threadIdx.x / 64 * 32, left = threadIdx.x / 32 % 2 * 32;
  float sums[2][4][4] = {};
  a += blockIdx.y * 64 * n;
  b += blockIdx.x * 64;
  start_copy(stages[0], a, b, n);
  for (int depth = 0; depth < n; depth += 32) {
    __pipeline_wait_prior(0);
    __syncthreads();
    const Stage &stage = stages[depth / 32 % 2];
    if (depth + 32 < n) start_copy(stages[(depth / 32 + 1) % 2], a + depth + 32, b + (depth + 32) * n, n);
#pragma unroll
    for (int k = 0; k < 32; k += 16) {
      unsigned rows[2][4], columns[2][4];
      for (int i = 0; i < 2; i++) {
        load_rows(rows[i], &stage.a[top + 16 * i + lane % 16][k + lane / 16 * 8]);
        load_columns(columns[i], &stage.b[k + lane % 16][left + 16 * i + lane / 16 * 8]);
      }
      for (int i = 0; i < 2; i++)
        for (int j = 0; j < 4; j++) multiply(sums[i][j], rows[i], &columns[j / 2][j % 2 * 2]);
    }
  }
  c += (blockIdx.y * 64 + top + lane / 4) * n + blockIdx.x * 64 + left + lane % 4 * 2;
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 4; j++)
      for (int k = 0; k < 4; k++) c[(16 * i + k / 2 * 8) * n + 8 * j + k % 2] = sums[i][j][k];
}

int main(int argc, char **argv) {
  auto [n, a, b] = factors(argc, argv);
  float *c = input<float>(n * n, 1);
  tensor_gemm<<<dim3(n / 64, n / 64), 128>>>(a, b, c, n);
  print_checksum(c, n * n);
}
