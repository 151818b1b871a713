// expect: clean
// flags: -arch=sm_100a
// prints: blocks 528, clusters 528
// Blocks and clusters that take over others which have not started. Whoever does it, each piece is done once.
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda/ptx>
namespace ptx = cuda::ptx;

__global__ void blocks(int *sum) {
  __shared__ uint4 response;
  __shared__ uint64_t arrived;
  if (threadIdx.x == 0) ptx::mbarrier_init(&arrived, 1);
  for (int piece = blockIdx.x, phase = 0;; phase ^= 1) {
    __syncthreads();
    if (threadIdx.x == 0) {
      ptx::fence_proxy_async_generic_sync_restrict(ptx::sem_acquire, ptx::space_cluster, ptx::scope_cluster);
      ptx::clusterlaunchcontrol_try_cancel(&response, &arrived);
      ptx::mbarrier_arrive_expect_tx(ptx::sem_relaxed, ptx::scope_cta, ptx::space_shared, &arrived, sizeof response);
      atomicAdd(sum, piece + 1);
    }
    while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cta, &arrived, phase)) {}
    if (!ptx::clusterlaunchcontrol_query_cancel_is_canceled(response)) break;
    piece = ptx::clusterlaunchcontrol_query_cancel_get_first_ctaid_x<int>(response);
    ptx::fence_proxy_async_generic_sync_restrict(ptx::sem_release, ptx::space_shared, ptx::scope_cluster);
  }
}

__global__ void __cluster_dims__(2) clusters(int *sum) {
  __shared__ uint4 response;
  __shared__ uint64_t arrived;
  auto cluster = cooperative_groups::this_cluster();
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&arrived, 1);
    ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
  }
  for (int piece = blockIdx.x, phase = 0;; phase ^= 1) {
    cluster.sync();
    if (cluster.thread_rank() == 0) {
      ptx::fence_proxy_async_generic_sync_restrict(ptx::sem_acquire, ptx::space_cluster, ptx::scope_cluster);
      ptx::clusterlaunchcontrol_try_cancel_multicast(&response, &arrived);
    }
    if (threadIdx.x == 0) {
      ptx::mbarrier_arrive_expect_tx(ptx::sem_relaxed, ptx::scope_cluster, ptx::space_shared, &arrived, sizeof response);
      atomicAdd(sum, piece + 1);
    }
    while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &arrived, phase)) {}
    if (!ptx::clusterlaunchcontrol_query_cancel_is_canceled(response)) break;
    unsigned first[4];
    ptx::clusterlaunchcontrol_query_cancel_get_first_ctaid(first, response);
    piece = first[0] + cluster.block_rank();
    ptx::fence_proxy_async_generic_sync_restrict(ptx::sem_release, ptx::space_shared, ptx::scope_cluster);
  }
  cluster.sync();
}

int main() {
  int *sums;
  cudaMallocManaged(&sums, 8);
  sums[0] = sums[1] = 0;
  blocks<<<32, 64>>>(sums);
  clusters<<<32, 64>>>(sums + 1);
  cudaDeviceSynchronize();
  printf("blocks %d, clusters %d\n", sums[0], sums[1]);
}
