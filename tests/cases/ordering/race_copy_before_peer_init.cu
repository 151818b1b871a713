// Right: block 1's multicast signals block 0's mbarrier, and only a cluster barrier orders it after that one's init.
#include <cooperative_groups.h>
#include <cstdint>
#include <cstdio>
__global__ void __cluster_dims__(2) multicast(const int *in, int *out, int sender) {
  __shared__ __align__(16) int tile[32];
  __shared__ uint64_t full;
  unsigned bar = __cvta_generic_to_shared(&full), to = __cvta_generic_to_shared(tile);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(bar) : "memory"); // expect: race
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" ::"r"(bar) : "memory");
  }
  __syncthreads(); // should be the cluster's barrier
  if (threadIdx.x == 0 && blockIdx.x == sender)
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 128, [%2], 3;" ::"r"(to), "l"(in), "r"(bar) : "memory"); // expect: race
  asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }" ::"r"(bar) : "memory");
  out[blockIdx.x * 32 + threadIdx.x] = tile[threadIdx.x];
  cooperative_groups::this_cluster().sync();
}
int main(int count, char **words) {
  int *data;
  cudaMalloc(&data, 512), cudaMemset(data, 0, 512);
  multicast<<<2, 32>>>(data, data + 32, count > 1 ? atoi(words[1]) : 1);
  puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
