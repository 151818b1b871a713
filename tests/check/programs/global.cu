// Ways in which blocks share global memory, wrong and right. Each kernel has `out`, 4096 zeros.
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/ptx>

#include "cases.cuh"
namespace cg = cooperative_groups;
#define t threadIdx.x
#define b blockIdx.x
#define me (blockIdx.x * blockDim.x + threadIdx.x)
using DeviceInt = cuda::atomic_ref<int, cuda::thread_scope_device>;

// ---- No synchronisation ----

CASE(own_cells, 8, 64) { out[me] += in[me]; }

CASE(own_cells_again_and_again, 4, 64) {
  for (int i = me; i < 1024; i += 256) out[i] = in[i];
#pragma unroll 1
  for (int round = 0; round < n; round++)
    for (int i = me; i < 1024; i += 256)
      if (in[i] % 3) out[i] += in[round];
}

CASE(neighbouring_bytes, 2, 64) { reinterpret_cast<char *>(out)[me] = (char)in[me]; }

CASE(index_without_block, 2, 64) { out[t] = in[me]; } // expect: race

CASE(every_block_writes_the_same, 2, 64) { out[t] = in[t]; } // expect: race warning

CASE(sum_without_atomics, 4, 32) { out[in[me] % 4] += 1; } // expect: race

CASE(sum_on_two_lines, 4, 1) {
  int old = out[0]; // expect: race
  out[0] = old + 1; // expect: race
}

CASE(stencil_in_place, 4, 32) {
  int left = out[me]; // expect: race
  __syncthreads();
  out[me + 1] = left + in[me]; // expect: race
}

CASE(exchange_within_a_block, 4, 64) {
  out[me] = in[me];
  __syncthreads();
  out[1024 + me] = out[me ^ 63];
}

CASE(exchange_without_barrier, 4, 64) {
  out[me] = in[me];              // expect: race
  out[1024 + me] = out[me ^ 63]; // expect: race
}

CASE(exchange_within_a_warp, 4, 64) {
  out[me] = in[me];
  __syncwarp();
  out[1024 + me] = out[me ^ 31];
}

CASE(exchange_within_a_cluster, 4, 32, __cluster_dims__(2)) {
  out[me] = in[me];
  cg::this_cluster().sync();
  out[1024 + me] = out[me ^ 32];
}

CASE(exchange_beyond_a_cluster, 4, 32, __cluster_dims__(2)) {
  out[me] = in[me]; // expect: race
  cg::this_cluster().sync();
  out[1024 + me] = out[me ^ 64]; // expect: race
}

// ---- Atomics ----

CASE(cleared_by_the_first_block, 4, 32) {
  if (me == 0) out[0] = 0; // expect: race
  __syncthreads();
  atomicAdd(out, in[me]); // expect: race
}

CASE(each_block_has_its_counter, 4, 64) { atomicAdd_block(&out[b], in[me]); }

CASE(maximum_by_compare_and_swap, 4, 32) {
  int seen = out[0], expected; // expect: race warning
  do {
    expected = seen;
    seen = atomicCAS(out, expected, max(expected, in[me])); // expect: race warning
  } while (seen != expected);
}

CASE(last_block_resets_the_counter, 8, 32) {
  if (t == 0 && atomicAdd(out, 1) == gridDim.x - 1) out[0] = 0;
}

CASE(last_block_tells_its_threads, 8, 32) {
  __shared__ bool last;
  if (t == 0) last = false;
  if (t == 0 && atomicAdd(out, 1) >= gridDim.x - 1) last = true;
  __syncthreads();
  if (last && t == 5) out[0] = 0;
}

CASE(last_ticket_resets_the_queue, 4, 1) {
  int ticket;
  while ((ticket = atomicAdd(out, 1)) < 4 * n) out[64 + ticket] = in[ticket];
  if (ticket >= 4 * n + 3) out[0] = 0;
}

// The highest thread comes last here, which need not be so on a GPU.
CASE(count_read_by_the_highest_thread, 4, 32) {
  out[64 + atomicAdd(out, 1)] = me; // expect: race
  if (me == 127) out[1] = out[0];   // expect: race
}

CASE(count_cleared_by_the_highest_thread, 4, 32) {
  int slot = atomicAdd(out, 1); // expect: race
  if (slot < 25 * n) out[64 + me] = in[slot];
  if (me == 127) out[0] = 0; // expect: race
}

// ---- Hand-offs ----

template <bool RELEASES, bool ACQUIRES> __device__ bool is_last(int *counter) {
  __shared__ bool last;
  __syncthreads();
  if (t == 0) {
    RELEASES ? __threadfence() : __threadfence_block();
    last = atomicAdd(counter, 1) == gridDim.x - 1;
    if (ACQUIRES) __threadfence();
  }
  __syncthreads();
  return last;
}

CASE(last_block_sums, 8, 32) {
  out[64 + me] = in[me];
  if (is_last<true, true>(out)) out[1024 + t] = out[64 + t];
}

CASE(last_block_does_not_acquire, 8, 32) {
  out[64 + me] = in[me];                                      // expect: race
  if (is_last<true, false>(out)) out[1024 + t] = out[64 + t] + out[96 + t]; // expect: race
}

CASE(fence_of_the_block_only, 8, 32) {
  out[64 + me] = in[me];                                      // expect: race
  if (is_last<false, false>(out)) out[1024 + t] = out[64 + t] + out[96 + t]; // expect: race
}

CASE(counted_before_the_others_have_written, 4, 64) {
  __shared__ bool last;
  out[64 + me] = in[me]; // expect: race
  __threadfence();
  if (t == 0) last = atomicAdd(out, 1) == gridDim.x - 1;
  __syncthreads();
  __threadfence();
  if (last) out[1024 + t] = out[64 + t] + out[128 + t]; // expect: race
}

CASE(turns_without_a_barrier_after_the_wait, 4, 64) {
  while (t == 0 && DeviceInt(out[0]).load(cuda::memory_order_acquire) != b) {}
  out[64 + t] += in[t]; // expect: race
  __syncthreads();
  if (t == 0) DeviceInt(out[0]).store(b + 1, cuda::memory_order_release);
}

CASE(chained_scan, 16, 32) {
  __shared__ int before;
  if (t == 0) {
    while (b && !DeviceInt(out[b - 1]).load(cuda::memory_order_acquire)) {}
    before = b ? out[64 + b - 1] + out[64] : 0;
    out[64 + b] = before + in[b];
    DeviceInt(out[b]).store(1, cuda::memory_order_release);
  }
  __syncthreads();
  out[1024 + me] = before;
}

CASE(chained_scan_with_volatile_flags, 16, 1) {
  volatile int *flags = out;
  while (b && !flags[b - 1]) {}
  __threadfence();
  out[64 + b] = (b ? out[64 + b - 1] : 0) + in[b];
  __threadfence();
  flags[b] = 1;
}

CASE(chained_scan_with_relaxed_flags, 16, 1) {
  while (b && !DeviceInt(out[b - 1]).load(cuda::memory_order_relaxed)) {}
  out[64 + b] = (b ? out[64 + b - 1] : 0) + in[b]; // expect: race
  DeviceInt(out[b]).store(1, cuda::memory_order_relaxed);
}

CASE(flag_that_nobody_reads, 2, 1) {
  if (b == 0) out[64] = in[1]; // expect: race
  __threadfence();
  atomicExch(out, 1 + b);
  __threadfence();
  if (b == 1) out[65] = out[64]; // expect: race
}

// ---- Locks ----

CASE(lock, 8, 1) {
  while (atomicCAS(out, 0, 1)) {}
  __threadfence();
  out[64] += in[b];
  __threadfence();
  atomicExch(out, 0);
}

// The block that lacks the fence comes first here, which need not be so on a GPU.
CASE(first_holder_does_not_acquire, 2, 1) {
  while (atomicCAS(out, 0, 1)) {}
  if (b) __threadfence();
  out[64] += in[b]; // expect: race
  __threadfence();
  atomicExch(out, 0);
}

// Nobody held it before, so there is nothing to acquire.
CASE(claimed_once, 4, 1) {
  if (atomicCAS(out, 0, 1) == 0) {
    out[64] = in[b];
    __threadfence();
    atomicExch(out, 2);
  }
  while (atomicAdd(out, 0) != 2) {}
  __threadfence();
  out[128 + b] = out[64];
}

// ---- Bulk copies ----

template <bool ONLY_READS> __device__ void store_in_bulk(const int *in, int *out) {
  __shared__ __align__(16) int tile[32];
  tile[t] = in[t];
  cuda::ptx::fence_proxy_async();
  __syncthreads();
  if (t == 0) {
    cuda::ptx::cp_async_bulk(cuda::ptx::space_global, cuda::ptx::space_shared, out, tile, sizeof tile); // expect: race
    cuda::ptx::cp_async_bulk_commit_group();
    ONLY_READS ? cuda::ptx::cp_async_bulk_wait_group_read(cuda::ptx::n32_t<0>()) : cuda::ptx::cp_async_bulk_wait_group(cuda::ptx::n32_t<0>());
  }
  __syncthreads();
}

CASE(bulk_store_awaited, 1, 32) {
  store_in_bulk<false>(in, out);
  out[64 + t] = out[t];
}

CASE(bulk_store_has_only_read_its_source, 1, 32) {
  store_in_bulk<true>(in, out);
  out[64 + t] = out[t]; // expect: race
}

// ---- The heap ----

// Far more allocations than are remembered once freed. No two threads ever share one.
CASE(each_thread_has_its_own_allocation, 64, 256) {
  volatile int *own = new int[n];
  own[t % n] = in[t];
  int *plain = const_cast<int *>(own);
  plain[(t + 1) % n] = b;
  atomicAdd(out, own[t % n] + own[(t + 1) % n]);
  delete[] plain;
}
