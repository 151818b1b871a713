// usage: hopper_gemm [fractions] N
// The product that `workloads sgemm N` computes, as on Hopper: tensor copies into two stages, mbarriers and wgmma.
#include "factors.cuh"

#include <cuda.h>
#include <cuda/ptx>
#include <cuda_fp16.h>

namespace ptx = cuda::ptx;

// Both tiles are 64 x 64, with the depth along their rows, and swizzled over 128 bytes.
struct Stage {
  __align__(1024) half a[64 * 64], b[64 * 64];
};

__device__ uint64_t descriptor(const half *tile) {
  return __cvta_generic_to_shared(tile) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62;
}

#define EIGHT(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])

__device__ void multiply(float (&d)[32], uint64_t a, uint64_t b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
               "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, %32, %33, 1, 1, 1, 0, 0;"
               : EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)
               : "l"(a), "l"(b)
               : "memory");
}

__global__ void hopper_gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float *c, int n) {
  __shared__ Stage stages[2];
  __shared__ uint64_t arrived[2];
  auto start_copy = [&](int step) {
    int a_corner[] = {64 * step, 64 * (int)blockIdx.y}, b_corner[] = {64 * step, 64 * (int)blockIdx.x};
    uint64_t *barrier = &arrived[step % 2];
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, barrier, sizeof(Stage));
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, stages[step % 2].a, &a, a_corner, barrier);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, stages[step % 2].b, &b, b_corner, barrier);
  };
  if (threadIdx.x == 0) {
    for (uint64_t &barrier : arrived) ptx::mbarrier_init(&barrier, 1);
    ptx::fence_proxy_async();
    start_copy(0);
  }
  __syncthreads();
  float sums[32] = {};
  for (int step = 0; step < n / 64; step++) {
    if (threadIdx.x == 0 && step + 1 < n / 64) start_copy(step + 1);
    while (!ptx::mbarrier_try_wait_parity(&arrived[step % 2], step / 2 % 2)) {
    }
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int k = 0; k < 64; k += 16) multiply(sums, descriptor(stages[step % 2].a + k), descriptor(stages[step % 2].b + k));
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    __syncthreads();
  }
  int lane = threadIdx.x % 32;
  c += (blockIdx.y * 64 + threadIdx.x / 32 * 16 + lane / 4) * n + blockIdx.x * 64 + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < 32; i++) c[i / 2 % 2 * 8 * n + i / 4 * 8 + i % 2] = sums[i];
}

static CUtensorMap tiles_of(half *matrix, cuuint64_t n) {
  decltype(&cuTensorMapEncodeTiled) encode;
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault));
  cuuint64_t sizes[] = {n, n}, pitch = n * sizeof(half);
  cuuint32_t box[] = {64, 64}, steps[] = {1, 1};
  CUtensorMap map;
  if (encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix, sizes, &pitch, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE))
    exit(1);
  return map;
}

static half *transposed(half *matrix, int n) {
  std::vector<half> host(n * n);
  check(cudaMemcpy(host.data(), matrix, host.size() * sizeof(half), cudaMemcpyDeviceToHost));
  for (int row = 0; row < n; row++)
    for (int column = 0; column < row; column++) std::swap(host[row * n + column], host[column * n + row]);
  check(cudaMemcpy(matrix, host.data(), host.size() * sizeof(half), cudaMemcpyHostToDevice));
  return matrix;
}

int main(int argc, char **argv) {
  auto [n, a, b] = factors(argc, argv);
  float *c = input<float>(n * n, 1);
  hopper_gemm<<<dim3(n / 64, n / 64), 128>>>(tiles_of(a, n), tiles_of(transposed(b, n), n), c, n);
  print_checksum(c, n * n);
}
