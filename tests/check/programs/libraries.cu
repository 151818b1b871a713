// Cooperative groups, CUB, libcu++ and asynchronous copies, used rightly and wrongly.
#include "cases.cuh"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>
#include <cuda_pipeline.h>
namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;
using Barrier = cuda::barrier<cuda::thread_scope_block>;
#pragma nv_diag_suppress static_var_with_dynamic_init
#define t int(threadIdx.x)

// ---- Cooperative groups ----

CASE(tiles_of_eight, 2, 64) {
  __shared__ int s[64];
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  s[t] = in[t];
  tile.sync();
  block_out[t] = s[t ^ 7];
}

CASE(read_outside_the_tile, 1, 64) {
  __shared__ int s[64];
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  s[t] = in[t]; // expect: race
  tile.sync();
  out[t] = s[t & ~8]; // expect: race
}

CASE(tiles_of_two_warps, 2, 128) {
  __shared__ int s[128];
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  s[t] = in[t];
  tile.sync();
  block_out[t] = cg::reduce(tile, s[t ^ 63], cg::plus<int>());
}

CASE(group_copy, 2, 64) {
  __shared__ int s[256];
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, s, in, 64 * n * sizeof(int));
  cg::wait(block);
  block_out[t] = s[255 - t];
}

CASE(group_copy_without_wait, 1, 64) {
  __shared__ __align__(16) int s[256];
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, s, in, cuda::aligned_size_t<16>(sizeof s)); // expect: race
  block.sync();
  out[t] = s[255 - t]; // expect: race
}

// ---- CUB ----

CASE(reduce_then_scan, 2, 128) {
  using Reduce = cub::BlockReduce<int, 128>;
  using Scan = cub::BlockScan<int, 128>;
  __shared__ union {
    Reduce::TempStorage reduce;
    Scan::TempStorage scan;
  } storage;
  int total = Reduce(storage.reduce).Sum(in[t]), before;
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(in[t], before);
  block_out[t] = t ? before : total;
}

CASE(storage_reused_in_a_loop, 1, 128) {
  using Reduce = cub::BlockReduce<int, 128>;
  __shared__ Reduce::TempStorage storage;
  for (int i = 0; i < n; i++) {
    int total = Reduce(storage).Sum(in[128 * i + t]); // expect: race
    if (t == 0) out[i] = total;
  }
}

// ---- libcu++ ----

CASE(relaxed_flag, 1, 64) {
  __shared__ int data, ready;
  cuda::atomic_ref<int, cuda::thread_scope_block> flag(ready);
  if (t == 0) ready = 0;
  __syncthreads();
  if (t == 32) {
    data = in[3]; // expect: race
    flag.store(1, cuda::memory_order_relaxed);
  } else if (t == 0) {
    while (!flag.load(cuda::memory_order_relaxed)) {}
    out[0] = data; // expect: race
  }
}

CASE(sequentially_consistent_flag, 1, 64) {
  __shared__ int data, ready;
  cuda::atomic_ref<int, cuda::thread_scope_block> flag(ready);
  if (t == 0) ready = 0;
  __syncthreads();
  if (t == 32) {
    data = in[3];
    flag = 1;
  } else if (t == 0) {
    while (!flag) {}
    out[0] = data;
  }
}

CASE(split_barrier, 2, 64) {
  __shared__ int s[64];
  __shared__ Barrier barrier;
  if (t == 0) init(&barrier, 64);
  __syncthreads();
  for (int i = 0; i < n; i++) {
    s[t] = in[64 * i + t];
    barrier.arrive_and_wait();
    int other = s[63 - t];
    auto token = barrier.arrive();
    block_out[64 * i + t] = other;
    barrier.wait(std::move(token));
  }
}

CASE(written_after_arriving, 1, 64) {
  __shared__ int s[64];
  __shared__ Barrier barrier;
  if (t == 0) init(&barrier, 64);
  s[t] = 0;
  __syncthreads();
  auto token = barrier.arrive();
  s[t] = in[t]; // expect: race
  barrier.wait(std::move(token));
  out[t] = s[63 - t]; // expect: race
}

CASE(barrier_used_before_all_know_it, 1, 64) {
  __shared__ Barrier barrier;
  if (t == 0) init(&barrier, 64); // expect: race
  barrier.arrive_and_wait(); // expect: race
  out[t] = 1;
}

CASE(copy_on_a_barrier, 2, 64) {
  __shared__ int s[256];
  __shared__ Barrier barrier;
  auto block = cg::this_thread_block();
  if (t == 0) init(&barrier, 64);
  block.sync();
  for (int i = 0; i < n; i++) {
    cuda::memcpy_async(block, s, in + 257 * i, 64 * n * sizeof(int), barrier);
    barrier.arrive_and_wait();
    block_out[64 * i + t] = s[255 - t];
    block.sync();
  }
}

CASE(block_pipeline, 2, 64) {
  __shared__ __align__(16) int s[2][64];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  for (int used = 0, fetched = 0; used < n; used++) {
    for (; fetched < n && fetched < used + 2; fetched++) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, s[fetched % 2], in + 64 * fetched, sizeof s[0], pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    block_out[64 * used + t] = s[used % 2][63 - t];
    pipeline.consumer_release();
  }
}

// ---- cp.async ----

template <int LEFT> __device__ void three_stages(int (*s)[64], const int *in, int *out, int n) {
  for (int i = -2; i < 2 * n; i++) {
    if (i >= 0) __pipeline_wait_prior(LEFT);
    __syncthreads();
    if (i + 2 < 2 * n) __pipeline_memcpy_async(&s[(i + 2) % 3][t], &in[64 * (i + 2) + t], sizeof(int));
    __pipeline_commit();
    if (i >= 0) block_out[64 * i + t] = s[i % 3][63 - t];
  }
}

CASE(multistage, 3, 64) {
  __shared__ int s[3][64];
  three_stages<1>(s, in, out, n);
}

CASE(one_group_too_many_pending, 3, 64) {
  __shared__ int s[2][64];
  for (int i = 0; i < 2; i++) {
    __pipeline_memcpy_async(&s[i][t], &in[64 * i + t], sizeof(int)); // expect: race
    __pipeline_commit();
  }
  __pipeline_wait_prior(1);
  __syncthreads();
  block_out[t] = s[0][63 - t];
  block_out[t + 64] = s[1][63 - t]; // expect: race
  __pipeline_wait_prior(0);
}

CASE(own_copy_needs_no_barrier, 1, 64) {
  __shared__ int s[64];
  __pipeline_memcpy_async(&s[t], &in[t], sizeof(int));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[t] = s[t];
}

CASE(barrier_before_the_wait, 1, 64) {
  __shared__ int s[64];
  __pipeline_memcpy_async(&s[t], &in[t], sizeof(int)); // expect: race
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  out[t] = s[63 - t]; // expect: race
}

// ---- Bulk copies ----

CASE(bulk_stores, 2, 64) {
  __shared__ __align__(16) int s[64];
  for (int i = 0; i < n; i++) {
    s[t] = in[64 * i + t];
    ptx::fence_proxy_async(ptx::space_shared);
    __syncthreads();
    if (t == 0) {
      ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, block_out + 64 * i, s, sizeof s);
      ptx::cp_async_bulk_commit_group();
      ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
    }
    __syncthreads();
  }
}

CASE(refilled_while_a_bulk_store_reads, 1, 64) {
  __shared__ __align__(16) int s[64];
  for (int i = 0; i < n; i++) {
    s[t] = in[64 * i + t]; // expect: race
    __syncthreads();
    if (t == 0) {
      ptx::fence_proxy_async(ptx::space_shared);
      ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out + 64 * i, s, sizeof s); // expect: race
      ptx::cp_async_bulk_commit_group();
    }
    __syncthreads();
  }
}

CASE(bulk_load_that_only_some_wait_for, 1, 64) {
  __shared__ __align__(16) int s[64];
  __shared__ uint64_t full;
  if (t == 0) ptx::mbarrier_init(&full, 1);
  __syncthreads();
  if (t == 0) {
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, sizeof s);
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, s, in, sizeof s, &full); // expect: race
  }
  __syncthreads();
  if (t < 32)
    while (!ptx::mbarrier_try_wait_parity(&full, 0)) {}
  out[t] = s[t]; // expect: race
  __syncthreads();
  out[t + 64] = s[63 - t];
}

CASE(parity_never_flips, 1, 64) {
  __shared__ __align__(16) int s[64];
  __shared__ uint64_t full;
  if (t == 0) ptx::mbarrier_init(&full, 1);
  __syncthreads();
  for (int i = 0; i < 2; i++) {
    if (t == 0) {
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, sizeof s);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, s, in + 64 * i, sizeof s, &full); // expect: race
    }
    while (!ptx::mbarrier_try_wait_parity(&full, 0)) {}
    out[64 * i + t] = s[t]; // expect: race
    ptx::fence_proxy_async();
    __syncthreads();
  }
}

// ---- Clusters ----

CASE(histogram_across_a_cluster, 4, 64, __cluster_dims__(2)) {
  __shared__ int bins[8];
  auto cluster = cg::this_cluster();
  if (t < 8) bins[t] = 0;
  cluster.sync();
  atomicAdd(cluster.map_shared_rank(bins, in[t] / 8 % 2) + in[t] % 8, 1);
  cluster.sync();
  if (t < 8) out[8 * blockIdx.x + t] = bins[t];
}

CASE(block_barrier_is_not_enough, 2, 32, __cluster_dims__(2)) {
  __shared__ int s[32];
  auto cluster = cg::this_cluster();
  s[t] = 0;
  cluster.sync();
  s[t] = in[t]; // expect: race
  __syncthreads();
  out[32 * blockIdx.x + t] = cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[t]; // expect: race
  cluster.sync();
}

CASE(neighbour_may_have_ended, 2, 32, __cluster_dims__(2)) {
  __shared__ int s[32];
  auto cluster = cg::this_cluster();
  s[t] = in[t];
  cluster.sync();
  out[32 * blockIdx.x + t] = cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[t]; // expect: race
}

CASE(rank_past_the_cluster, 2, 32, __cluster_dims__(2)) {
  __shared__ int s[32];
  auto cluster = cg::this_cluster();
  s[t] = in[t];
  cluster.sync();
  out[32 * blockIdx.x + t] = cluster.map_shared_rank(s, cluster.block_rank() + 1)[t]; // expect: out-of-bounds
  cluster.sync();
}

// ---- Shuffles ----

CASE(read_then_shuffle_then_write, 1, 32) {
  __shared__ int s[32];
  for (int i = 0, value = in[t]; i < n; i++) {
    s[t] = value; // expect: race warning
    __syncwarp();
    value = s[(t + 1) % 32]; // expect: race warning
    value += __shfl_xor_sync(~0u, value, 1);
    out[t] = value;
  }
}

CASE(shuffle_of_another_value, 1, 32) {
  __shared__ int s[32];
  s[t] = in[t];
  __syncwarp();
  out[t] = s[(t + 1) % 32]; // expect: race
  s[t] = __shfl_xor_sync(~0u, in[t + 32], 1); // expect: race
  __syncwarp();
  out[t + 32] = s[31 - t];
}
