// Uses of barriers and warp instructions that PTX leaves undefined, beside right ones that look much like them.
#include "cases.cuh"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/barrier>
namespace cg = cooperative_groups;
#define PTX(text) asm volatile(text ::: "memory")
#define AT(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))

CASE(partial_warps_in_cub, 1, 52) {
  using Reduce = cub::BlockReduce<float, 52>;
  using Scan = cub::BlockScan<int, 52, cub::BLOCK_SCAN_WARP_SCANS>;
  using Eight = cub::WarpReduce<int, 8>;
  __shared__ Reduce::TempStorage reduce, partial;
  __shared__ Scan::TempStorage scan;
  __shared__ Eight::TempStorage eight[6];
  int t = threadIdx.x, before;
  float sum = Reduce(reduce).Sum(in[t]), some = Reduce(partial).Reduce(in[t], cuda::maximum<>{}, 9 * n);
  Scan(scan).ExclusiveSum(in[t], before);
  out[t] = t ? before : sum + some;
  if (t >= 48) return;
  int part = Eight(eight[t / 8]).Sum(in[t], n + 1);
  if (t % 8 == 0) out[64 + t] = part;
}

CASE(partial_warps_in_groups, 1, 64) {
  int t = threadIdx.x;
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  if (t < 10 * n) out[t] = cg::reduce(tile, float(in[t]), cg::plus<float>()) + cg::exclusive_scan(tile, in[t]);
  if (in[t] % 3 == 0) {
    auto active = cg::coalesced_threads();
    out[64 + t] = cg::reduce(active, float(in[t]), cg::greater<float>()) + cg::exclusive_scan(active, in[t]);
    out[128 + t] = active.shfl_down(in[t], 2) + active.shfl_up(in[t], 1);
    out[192 + t] = cg::reduce(cg::labeled_partition(active, t % 2), float(in[t]), cg::plus<float>());
  }
}

CASE(masks_overlap, 1, 32) {
  int t = threadIdx.x;
  out[t] = __ballot_sync(t < 16 ? ~0u : 0xffff0000, in[t] % 2); // expect: barrier
}

CASE(masks_of_peers, 1, 32) {
  int t = threadIdx.x;
  out[t] = __reduce_add_sync(__match_any_sync(~0u, in[t] % 3), in[t]);
}

CASE(product_in_half_a_warp, 1, 16) {
  int c0 = 0, c1 = 0;
  asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%2}, {%0, %1};"
               : "+r"(c0), "+r"(c1) : "r"(in[threadIdx.x])); // expect: barrier
  out[threadIdx.x] = c0 + c1;
}

// Whichever side runs first, nothing holds the producer back.
CASE(producer_runs_ahead, 1, 64) {
  if (threadIdx.x < 32) {
    for (int i = 0; i < n; i++) PTX("bar.sync 1, 64;");
  } else {
#pragma unroll 1
    for (int i = 0; i < n; i++) PTX("bar.arrive 1, 64;"); // expect: barrier
  }
}

CASE(producer_waits_for_its_consumer, 1, 96) {
  for (int i = 0; i < n; i++) {
    if (threadIdx.x < 64) {
      PTX("bar.arrive 1, 96;");
      PTX("bar.sync 2, 96;");
    } else {
      PTX("bar.sync 1, 96;");
      PTX("bar.arrive 2, 96;");
    }
  }
}

CASE(arrival_completes_the_barrier, 1, 32) {
  PTX("bar.arrive 1, 32;");
  PTX("bar.sync 1, 32;");
}

CASE(some_skip_a_barrier_with_a_count, 1, 96) {
  if (threadIdx.x < 16 * n) PTX("bar.sync 1, 64;");
  out[threadIdx.x] = 1;
}

CASE(mbarrier_initialised_again, 1, 64) {
  __shared__ unsigned long long bytes;
  auto barrier = (cuda::barrier<cuda::thread_scope_block> *)&bytes;
#pragma unroll 1
  for (int round = 0; round < n; round++) {
    if (threadIdx.x == 0) init(barrier, 64); // expect: barrier warning
    __syncthreads();
    barrier->arrive_and_wait();
    __syncthreads();
  }
}

CASE(mbarrier_destroyed_each_round, 1, 64) {
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  __shared__ unsigned long long bytes;
  for (int round = 0; round < n; round++) {
    if (threadIdx.x == 0) init((Barrier *)&bytes, 64);
    __syncthreads();
    ((Barrier *)&bytes)->arrive_and_wait();
    __syncthreads();
    if (threadIdx.x == 0) ((Barrier *)&bytes)->~Barrier();
  }
}

CASE(waits_on_a_remote_mbarrier, 2, 1, __cluster_dims__(2)) {
  __shared__ unsigned long long bar;
  auto cluster = cg::this_cluster();
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::AT(&bar) : "memory");
  cluster.sync();
  auto there = cluster.map_shared_rank(&bar, 1);
  asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.b64 p, [%0], 1; }" ::"l"(there) : "memory"); // expect: barrier
  cluster.sync();
}

CASE(misaligned_and_too_long, 1, 1) {
  *(int *)((char *)(out + ELEMENTS) - n / 2) = 1; // expect: misaligned
}
