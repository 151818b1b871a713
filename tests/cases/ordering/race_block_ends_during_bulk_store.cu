// Right: the block must wait (cp.async.bulk.wait_group.read) before it ends, since the copy still reads its memory.
#include <cstdio>
__global__ void store_tile(int *out) {
  __shared__ __align__(128) int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    unsigned from = __cvta_generic_to_shared(tile);
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;" ::"l"(out), "r"(from) : "memory"); // expect: race
    asm volatile("cp.async.bulk.commit_group;");
  }
}
int main() {
  int *out;
  cudaMalloc(&out, 256);
  store_tile<<<1, 64>>>(out);
  puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
