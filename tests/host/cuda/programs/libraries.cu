// Correct uses of the toolkit's header libraries. Each topic prints how many of its results are wrong.
#include "show.cuh"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/device/device_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>
#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using BlockBarrier = cuda::barrier<cuda::thread_scope_block>;
constexpr int THREADS = 128, BLOCKS = 6, ROUNDS = 4;

__managed__ int wrong;
__device__ void expect(bool holds) {
  if (!holds) atomicAdd(&wrong, 1);
}

// ---- Cooperative groups ----

__global__ void tiles(const int *numbers) {
  __shared__ int staged[THREADS];
  cg::thread_block block = cg::this_thread_block();
  int rank = block.thread_rank();
  cg::memcpy_async(block, staged, numbers, sizeof staged);
  cg::wait(block);
  expect(staged[THREADS - 1 - rank] == THREADS - 1 - rank);

  auto eight = cg::tiled_partition<8>(block);
  expect(cg::reduce(eight, rank, cg::greater<int>()) == (rank | 7));
  expect(cg::exclusive_scan(eight, 1) == rank % 8);
  auto two_warps = cg::tiled_partition<64>(block);
  for (int round = 1; round <= ROUNDS; round++) {
    expect(cg::reduce(two_warps, round, cg::plus<int>()) == 64 * round);
    expect(cg::inclusive_scan(two_warps, round) == (rank % 64 + 1) * round);
    expect(two_warps.shfl(rank, 40) == rank / 64 * 64 + 40);
  }
  auto thirds = cg::labeled_partition(cg::tiled_partition<32>(block), rank % 32 % 3);
  expect(cg::reduce(thirds, 1, cg::plus<int>()) == (rank % 32 % 3 == 2 ? 10 : 11));
}

__global__ void whole_grid(int *totals) {
  __shared__ int total;
  if (!threadIdx.x) total = 0;
  __syncthreads();
  if (threadIdx.x % 2) {
    cg::coalesced_group active = cg::coalesced_threads();
    if (!active.thread_rank()) atomicAdd(&total, active.size());
  }
  __syncthreads();
  if (!threadIdx.x) totals[blockIdx.x] = total;
  cg::this_grid().sync();
  expect(totals[(blockIdx.x + 1) % BLOCKS] == THREADS / 2);
}

// ---- libcu++ ----

__global__ void barriers(const int *numbers) {
  __shared__ alignas(16) int staged[THREADS];
  __shared__ BlockBarrier barrier;
  if (!threadIdx.x) init(&barrier, THREADS);
  __syncthreads();
  for (int round = 0; round < ROUNDS; round++) {
    cuda::memcpy_async(cg::this_thread_block(), staged, numbers + round * THREADS,
                       cuda::aligned_size_t<16>(sizeof staged), barrier);
    barrier.arrive_and_wait();
    expect(staged[threadIdx.x ^ 33] == round * THREADS + (threadIdx.x ^ 33));
    barrier.wait(barrier.arrive());
  }
}

__global__ void pipelines(const int *numbers) {
  __shared__ int staged[2][THREADS];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  cg::thread_block block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  for (int round = 0, fetched = 0; round < ROUNDS; round++) {
    for (; fetched < ROUNDS && fetched < round + 2; fetched++) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, staged[fetched % 2], numbers + fetched * THREADS, sizeof staged[0], pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    expect(staged[round % 2][threadIdx.x ^ 65] == round * THREADS + (threadIdx.x ^ 65));
    pipeline.consumer_release();
  }
}

__global__ void atomics(const int *) {
  __shared__ int message, flag, guarded;
  __shared__ cuda::binary_semaphore<cuda::thread_scope_block> lock;
  __shared__ alignas(8) char latch_bytes[sizeof(cuda::latch<cuda::thread_scope_block>)];
  auto *done = (cuda::latch<cuda::thread_scope_block> *)latch_bytes;
  if (!threadIdx.x) {
    flag = guarded = 0;
    new (&lock) decltype(lock)(1);
    new (done) cuda::latch<cuda::thread_scope_block>(THREADS);
  }
  __syncthreads();
  cuda::atomic_ref<int, cuda::thread_scope_block> ready(flag);
  if (threadIdx.x == THREADS - 1) {
    message = 42;
    ready.store(1, cuda::memory_order_release);
    ready.notify_all();
  }
  ready.wait(0, cuda::memory_order_acquire);
  expect(message == 42);
  lock.acquire();
  guarded++;
  lock.release();
  done->arrive_and_wait();
  expect(guarded == THREADS);
}

// ---- The host ----

static int *counting(int count) {
  int *numbers;
  cudaMallocManaged(&numbers, count * sizeof(int));
  for (int i = 0; i < count; i++) numbers[i] = i;
  return numbers;
}

static void finish() { SHOW(cudaDeviceSynchronize()), VALUE(wrong); }

template <void (*kernel)(const int *)> static void launch() {
  kernel<<<BLOCKS, THREADS>>>(counting(ROUNDS * THREADS));
  finish();
}

static void launch_together() {
  int *totals = counting(BLOCKS);
  void *arguments[] = {&totals};
  cudaLaunchCooperativeKernel(whole_grid, BLOCKS, THREADS, arguments);
  finish();
}

// Each block waits for the sums of those before it.
static void device_scan() {
  constexpr int COUNT = 60000;
  int *in = counting(COUNT), *out = counting(COUNT);
  void *scratch = nullptr;
  size_t bytes;
  cub::DeviceScan::ExclusiveSum(scratch, bytes, in, out, COUNT);
  cudaMalloc(&scratch, bytes);
  cub::DeviceScan::ExclusiveSum(scratch, bytes, in, out, COUNT); // launches
  cudaDeviceSynchronize();
  for (long i = 0; i < COUNT; i++) wrong += out[i] != i * (i - 1) / 2;
  finish();
}

int main(int argc, char **argv) {
  static const Topic topics[] = {{"tiles", launch<tiles>},         {"whole_grid", launch_together},
                                 {"barriers", launch<barriers>},   {"pipelines", launch<pipelines>},
                                 {"atomics", launch<atomics>},     {"device_scan", device_scan}};
  return ask_topic(topics, argc, argv);
}
