// Mbarriers, bulk copies and clusters: what begins and ends when, and waits that are too weak.
#include "cases.cuh"
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/ptx>
#include <cuda_pipeline.h>
namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;
#pragma nv_diag_suppress static_var_with_dynamic_init
#define t int(threadIdx.x)
#define PTX(text) asm volatile(text ::: "memory")
#define AT(pointer) "r"(unsigned(__cvta_generic_to_shared(pointer)))
#define PEERS(pointer) cg::this_cluster().map_shared_rank(pointer, blockIdx.x % 2 ^ 1)
#define WAIT(bar, parity) while (!ptx::mbarrier_try_wait_parity(bar, parity)) {}
#define RELAXED_WAIT(bar) while (!ptx::mbarrier_try_wait_parity(ptx::sem_relaxed, ptx::scope_cta, bar, 0)) {}
#define INVAL(bar) asm volatile("mbarrier.inval.shared.b64 [%0];" ::AT(bar) : "memory")
#define EXPECT(bar, bytes) ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, bar, bytes)
#define LOAD(to, from, bar) ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, to, from, sizeof to, bar)
#define ARRIVE_AT_PEER(bar) ptx::mbarrier_arrive(ptx::sem_release, ptx::scope_cluster, ptx::space_cluster, PEERS(bar))

// ---- An mbarrier's bytes ----

CASE(initialised_for_each_round, 2, 64) {
  __shared__ uint64_t bar;
  for (int i = 0; i < n; i++) {
    if (t == 0) ptx::mbarrier_init(&bar, 64);
    __syncthreads();
    ptx::mbarrier_arrive(&bar);
    WAIT(&bar, 0);
    __syncthreads();
    if (t == 0) INVAL(&bar);
  }
}

CASE(invalidated_by_the_only_waiter, 1, 64) {
  __shared__ uint64_t bar;
  if (t == 0) ptx::mbarrier_init(&bar, 64);
  __syncthreads();
  asm volatile("mbarrier.arrive.relaxed.cta.shared.b64 _, [%0];" ::AT(&bar) : "memory");
  if (t) return;
  RELAXED_WAIT(&bar);
  INVAL(&bar);
}

CASE(invalidated_under_a_copy, 1, 32) {
  __shared__ __align__(16) int s[32];
  __shared__ uint64_t full;
  if (t) return;
  ptx::mbarrier_init(&full, 1);
  EXPECT(&full, sizeof s);
  LOAD(s, in, &full); // expect: race
  INVAL(&full); // expect: race
}

CASE(all_initialise, 1, 32) {
  __shared__ uint64_t bar;
  ptx::mbarrier_init(&bar, 32); // expect: race warning
  __syncthreads();
  ptx::mbarrier_arrive(&bar);
}

// As CUTLASS's kernels begin and end.
CASE(init_fence_and_relaxed_arrival, 4, 64, __cluster_dims__(2)) {
  __shared__ uint64_t empty;
  if (t == 0) ptx::mbarrier_init(&empty, 64);
  PTX("fence.mbarrier_init.release.cluster;");
  PTX("barrier.cluster.arrive.relaxed.aligned;");
  PTX("barrier.cluster.wait.aligned;");
  ARRIVE_AT_PEER(&empty);
  if (t == 63) WAIT(&empty, 0);
}

CASE(no_init_fence, 2, 32, __cluster_dims__(2)) {
  __shared__ uint64_t empty;
  if (t == 0) ptx::mbarrier_init(&empty, 32); // expect: race
  __syncthreads();
  PTX("barrier.cluster.arrive.relaxed.aligned;");
  PTX("barrier.cluster.wait.aligned;");
  ARRIVE_AT_PEER(&empty); // expect: race
  WAIT(&empty, 0);
}

// ---- A block's start and end ----

CASE(relaxed_barriers_keep_blocks_alive, 2, 32, __cluster_dims__(2)) {
  __shared__ int s[32];
  PTX("barrier.cluster.arrive.relaxed.aligned;");
  PTX("barrier.cluster.wait.aligned;");
  PEERS(s)[t] = in[t];
  PTX("barrier.cluster.arrive.relaxed.aligned;");
  PTX("barrier.cluster.wait.aligned;");
}

CASE(peer_leaves_before_the_barrier, 2, 32, __cluster_dims__(2)) {
  __shared__ int s[32];
  s[t] = in[t];
  cg::this_cluster().sync();
  if (blockIdx.x) return;
  out[t] = PEERS(s)[t]; // expect: race
  cg::this_cluster().sync();
}

CASE(arrival_that_nobody_awaits, 2, 32, __cluster_dims__(2)) {
  __shared__ uint64_t empty;
  if (t == 0) ptx::mbarrier_init(&empty, 32);
  cg::this_cluster().sync();
  ARRIVE_AT_PEER(&empty); // expect: race
}

CASE(load_that_nobody_awaits, 1, 32) {
  __shared__ __align__(16) int s[32];
  __shared__ uint64_t full;
  if (t) return;
  ptx::mbarrier_init(&full, 1);
  EXPECT(&full, sizeof s);
  LOAD(s, in, &full); // expect: race
}

CASE(trap_during_a_load, 1, 1) {
  __shared__ __align__(16) int s[32];
  __shared__ uint64_t full;
  ptx::mbarrier_init(&full, 1);
  EXPECT(&full, sizeof s);
  LOAD(s, in, &full);
  if (n == 4) __trap();
  WAIT(&full, 0);
}

// ---- Bulk copies over what was used ----

CASE(load_over_zeros, 1, 32) {
  __shared__ __align__(16) int s[32];
  __shared__ uint64_t full;
  if (t == 0) ptx::mbarrier_init(&full, 1);
  s[t] = 0; // expect: race
  __syncthreads();
  if (t == 0) {
    EXPECT(&full, sizeof s);
    LOAD(s, in, &full); // expect: race
  }
  WAIT(&full, 0);
  out[t] = s[t];
}

CASE(load_over_what_was_read, 1, 32) {
  __shared__ __align__(16) int s[32];
  __shared__ uint64_t full;
  if (t == 0) ptx::mbarrier_init(&full, 1);
  for (int i = 0; i < n; i++) {
    __syncthreads();
    if (t == 0) {
      EXPECT(&full, sizeof s);
      LOAD(s, in + 32 * i, &full); // expect: race warning
    }
    WAIT(&full, i % 2);
    out[32 * i + t] = s[t]; // expect: race warning
  }
}

CASE(memcpy_async_needs_no_fence, 1, 32) {
  __shared__ __align__(16) int s[32];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  auto block = cg::this_thread_block();
  if (t == 0) init(&barrier, 32);
  for (int i = 0; i < n; i++) {
    block.sync();
    cuda::memcpy_async(block, s, in + 32 * i, cuda::aligned_size_t<16>(sizeof s), barrier);
    barrier.arrive_and_wait();
    out[32 * i + t] = s[t];
  }
}

// ---- Too weak ----

CASE(wait_leaves_two_groups, 2, 64) {
  __shared__ int s[3][64];
  for (int i = 0; i < 3; i++) {
    __pipeline_memcpy_async(&s[i][t], &in[64 * i + t], sizeof(int)); // expect: race
    __pipeline_commit();
  }
  __pipeline_wait_prior(2);
  __syncthreads();
  block_out[t] = s[1][63 - t]; // expect: race
}

CASE(wait_with_no_commit, 1, 64) {
  __shared__ int s[64];
  __pipeline_memcpy_async(&s[t], &in[t], sizeof(int)); // expect: race
  __pipeline_wait_prior(0);
  __syncthreads();
  out[t] = s[63 - t]; // expect: race
}

CASE(relaxed_wait, 1, 64) {
  __shared__ int s[64];
  __shared__ uint64_t bar;
  if (t == 0) ptx::mbarrier_init(&bar, 64);
  __syncthreads();
  s[t] = in[t]; // expect: race
  ptx::mbarrier_arrive(&bar);
  RELAXED_WAIT(&bar);
  out[t] = s[63 - t]; // expect: race
}

CASE(barrier_counts_one_warp, 1, 64) {
  __shared__ int s[64];
  s[t] = 0;
  __syncthreads();
  s[t] = in[t]; // expect: race
  PTX("bar.sync 1, 32;");
  out[t] = s[63 - t]; // expect: race
}
