// usage: long_block barriers|warps|mbarrier TURNS
// One block that exchanges values at addresses which never repeat, so that no memo helps the checks.
// Prints 1 if no value was lost, and the most bytes that the process held.
#include <cuda/barrier>
#include <cstdio>
#include <fstream>
#include <string>
#pragma nv_diag_suppress static_var_with_dynamic_init

enum Meeting { BARRIERS, WARPS, MBARRIER };
constexpr int THREADS = 64;

template <Meeting MEETING> __global__ void exchange(int *total, int turns) {
  __shared__ int cells[THREADS];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (MEETING == MBARRIER && threadIdx.x == 0) init(&barrier, THREADS);
  __syncthreads();
  auto meet = [] {
    if (MEETING == BARRIERS) __syncthreads();
    if (MEETING == WARPS) __syncwarp();
    if (MEETING == MBARRIER) barrier.arrive_and_wait();
  };
  int value = threadIdx.x;
  for (unsigned turn = 0, random = 1; turn < turns; turn++) {
    random = random * 1664525 + 1013904223;
    cells[threadIdx.x ^ random >> 27] = value;
    meet();
    value = cells[threadIdx.x ^ (random >> 22 & 31)];
    meet();
  }
  atomicAdd(total, value);
}

static long peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return std::stol(word) * 1024;
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  std::string name = argv[1];
  auto kernel = name == "barriers" ? exchange<BARRIERS> : name == "warps" ? exchange<WARPS> : exchange<MBARRIER>;
  int *total;
  cudaMallocManaged(&total, sizeof *total);
  *total = 0;
  kernel<<<1, THREADS>>>(total, atoi(argv[2]));
  cudaDeviceSynchronize();
  printf("%d %ld\n", *total == THREADS * (THREADS - 1) / 2, peak_bytes());
}
