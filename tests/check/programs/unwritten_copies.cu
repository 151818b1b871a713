// The state of global memory passes from launch to launch, and through the runtime's copies and memsets.
#include <cstdio>
#include <cuda.h>
#include <cuda/ptx>
#include <cudaTypedefs.h>
namespace ptx = cuda::ptx;

#define READER(name) extern "C" __global__ void name(const int *from, int *to)
READER(all_written) { to[threadIdx.x] = from[threadIdx.x] + 1; }
READER(after_a_short_copy) { to[threadIdx.x] = from[threadIdx.x] + 1; } // expect: uninitialized
READER(after_a_memset_of_elements) { to[threadIdx.x] = from[threadIdx.x] + 1; } // expect: uninitialized
READER(after_a_copy_of_fresh_memory) { to[threadIdx.x] = from[threadIdx.x] + 1; } // expect: uninitialized
READER(between_rows) { to[threadIdx.x] = from[threadIdx.x] + 1; } // expect: uninitialized
READER(from_a_pool_again) { to[threadIdx.x] = from[threadIdx.x] + 1; } // expect: uninitialized
READER(after_a_tensor_copy) { to[threadIdx.x] = from[threadIdx.x] + 1; } // expect: uninitialized

__global__ void fill(int *to) { to[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void copy_tile(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to) {
  __shared__ __align__(1024) int tile[8 * 32];
  __shared__ uint64_t full;
  const int corner[2] = {0, 0};
  ptx::mbarrier_init(&full, 1);
  ptx::fence_proxy_async();
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, sizeof tile);
  ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &from, corner, &full);
  while (!ptx::mbarrier_try_wait_parity(&full, 0)) {}
  ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &to, corner, tile);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

constexpr int COUNT = 256, BYTES = COUNT * sizeof(int);
__device__ int variable[COUNT];

static int *fresh() {
  int *memory;
  cudaMalloc(&memory, BYTES);
  return memory;
}

static CUtensorMap map_of(int *memory) {
  PFN_cuTensorMapEncodeTiled_v12000 encode;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault);
  CUtensorMap map;
  const cuuint64_t sizes[] = {32, 8}, strides[] = {128};
  const cuuint32_t box[] = {32, 8}, steps[] = {1, 1};
  encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, memory, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
         CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

int main() {
  static int host[COUNT];
  int *out = fresh(), *a, *b;

  cudaMemcpy(a = fresh(), host, BYTES, cudaMemcpyHostToDevice);
  cudaMemcpy(b = fresh(), a, BYTES, cudaMemcpyDeviceToDevice);
  all_written<<<1, COUNT>>>(b, out);
  cudaMemset(a = fresh(), 0, BYTES);
  all_written<<<1, COUNT>>>(a, out);
  fill<<<COUNT / 8, 8>>>(a = fresh());
  all_written<<<1, COUNT>>>(a, out);
  cudaMallocManaged(&a, BYTES);
  all_written<<<1, COUNT>>>(a, out);
  cudaMallocHost(&a, BYTES);
  all_written<<<1, COUNT>>>(a, out);
  cudaGetSymbolAddress((void **)&a, variable);
  all_written<<<1, COUNT>>>(a, out);
  cudaMemcpy(host, fresh(), BYTES, cudaMemcpyDeviceToHost);

  cudaMemcpy(a = fresh(), host, BYTES - 1, cudaMemcpyHostToDevice);
  after_a_short_copy<<<1, COUNT>>>(a, out);
  cudaMemset(a = fresh(), 0, COUNT);
  after_a_memset_of_elements<<<1, COUNT>>>(a, out);
  cudaMemset(a = fresh(), 0, BYTES);
  cudaMemcpy(a + 10, fresh(), 3 * sizeof(int), cudaMemcpyDeviceToDevice);
  after_a_copy_of_fresh_memory<<<1, COUNT>>>(a, out);
  cudaMemset2D(a = fresh(), 128, 0, 120, 8);
  between_rows<<<1, COUNT>>>(a, out);
  copy_tile<<<1, 1>>>(map_of(a), map_of(b = fresh()));
  after_a_tensor_copy<<<1, COUNT>>>(b, out);

  cudaMallocAsync(&a, BYTES, 0);
  cudaMemsetAsync(a, 0, BYTES);
  cudaFreeAsync(a, 0);
  cudaMallocAsync(&a, BYTES, 0);
  from_a_pool_again<<<1, COUNT>>>(a, out);
  return cudaDeviceSynchronize();
}
