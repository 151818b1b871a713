// flags: -arch=sm_120
// prints: scan 20000 19997
// Recent CUB steals work for its scan, and copies ranges that start and end inside a chunk.
#include <algorithm>
#include <cstdio>
#include <cub/device/device_scan.cuh>

template <class Run> void with_scratch(Run run) {
  size_t bytes = 0;
  void *scratch = nullptr;
  run(scratch, bytes);
  cudaMalloc(&scratch, bytes);
  run(scratch, bytes);
  cudaDeviceSynchronize();
}

int main() {
  const int count = 20000;
  int *in, *out;
  cudaMallocManaged(&in, count * 4), cudaMallocManaged(&out, count * 4);
  std::fill(in, in + count, 1);
  with_scratch([&](void *scratch, size_t &bytes) { cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, count); });
  printf("scan %d", out[count - 1]);
  with_scratch([&](void *scratch, size_t &bytes) { cub::DeviceScan::InclusiveSum(scratch, bytes, in + 1, out + 3, count - 3); });
  printf(" %d\n", out[count - 1]);
}
