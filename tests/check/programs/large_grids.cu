// Launches large enough for the check of global memory to keep less of them. The argument names one.
#include <cooperative_groups.h>
#include <cuda/atomic>

#include <cstdio>
#include <cstring>

constexpr int N = 1 << 19;

__global__ void fill(int *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.x; }

// Only the last block reads what another writes.
__global__ void gather(int *x, int *y) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  int value = x[i == N - 1 ? 5 : N / 2 + i * 2654435761u % (N / 2)]; // expect: race
  (i < N / 2 ? x : y)[i] = value;                                   // expect: race
}

__global__ void shift(int *x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = x[(i + 256) % N] + 1; // expect: race
}

// Each thread has a cell of its own, but for the last, which shares that of thread `other`.
__global__ void scatter(int *x, unsigned other, int difference) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x, key = i == N - 1 ? other : i;
  x[(key ^ key >> 7) * 2654435761u % N] = key * 2246822519u + (i == N - 1) * difference; // expect: race
}

template <bool SYNCS> __global__ void relax(int *x, int *y) {
  auto grid = cooperative_groups::this_grid();
  for (int round = 0; round < 3; round++) {
    for (int i = grid.thread_rank(); i < 1 << 14; i += grid.size()) y[i] = x[(i + 100) % (1 << 14)]; // expect: race
    if (SYNCS || round != 1) grid.sync();
    int *other = x;
    x = y, y = other;
  }
}

// Block 0 passes numbers to block 1 through a ring, and lets itself get one more ahead than the ring holds.
// Whether that is a race depends on which block is the quicker.
__global__ void ring(int *slots, int *counts, int *sum) {
  constexpr int SLOTS = 4;
  cuda::atomic_ref<int, cuda::thread_scope_device> put(counts[0]), taken(counts[1]);
  for (int i = 0; i < 2000; i++) {
    if (blockIdx.x == 0) {
      while (i - taken.load(cuda::memory_order_acquire) > SLOTS) {}
      slots[i % SLOTS] = i;
      put.store(i + 1, cuda::memory_order_release);
    } else {
      while (put.load(cuda::memory_order_acquire) <= i) {}
      *sum += slots[i % SLOTS];
      taken.store(i + 1, cuda::memory_order_release);
    }
  }
}

// What these two leave depends on the order of their blocks.
__global__ void leave(int *x) { atomicExch(&x[(blockIdx.x * blockDim.x + threadIdx.x) % 4096], blockIdx.x); }
__global__ void queue_up(int *x) {
  if (threadIdx.x == 0) x[1 + blockIdx.x] = atomicAdd(x, 1);
}

int main(int, char **argv) {
  int *x, *y;
  cudaMalloc(&x, N * sizeof(int));
  cudaMalloc(&y, N * sizeof(int));
  fill<<<N / 256, 256>>>(x);
  void *arguments[] = {&x, &y};
  if (!strcmp(argv[1], "gather")) gather<<<N / 256, 256>>>(x, y);
  unsigned other;
  int difference;
  if (sscanf(argv[1], "scatter,%u,%d", &other, &difference) == 2) scatter<<<N / 256, 256>>>(x, other, difference);
  if (!strcmp(argv[1], "ring")) ring<<<2, 1>>>(x, x + 32, x + 64);
  if (!strcmp(argv[1], "order")) {
    static int last[4096], tickets[1 + N / 256];
    leave<<<N / 256, 256>>>(y);
    queue_up<<<N / 256, 256>>>(x);
    cudaMemcpy(last, y, sizeof last, cudaMemcpyDeviceToHost);
    cudaMemcpy(tickets, x, sizeof tickets, cudaMemcpyDeviceToHost);
    int out_of_order = 0;
    for (int i = 0; i < 4096; i++) out_of_order += last[i] != (N - 4096 + i) / 256;
    for (int block = 0; block < N / 256; block++) out_of_order += tickets[1 + block] != block;
    printf("%d ", out_of_order);
  }
  if (!strcmp(argv[1], "shift")) shift<<<N / 256, 256>>>(x);
  if (!strcmp(argv[1], "grid_barrier")) cudaLaunchCooperativeKernel((void *)relax<true>, 16, 128, arguments);
  if (!strcmp(argv[1], "missing_grid_barrier")) cudaLaunchCooperativeKernel((void *)relax<false>, 16, 128, arguments);
  printf("%d\n", cudaDeviceSynchronize());
}
