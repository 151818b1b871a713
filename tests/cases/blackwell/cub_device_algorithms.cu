// flags: -arch=sm_120
// prints: scan 20000 19997, sum 20000, transform 3 3, sorted 1, selected 6667
// Recent CUB steals work for its scan, and copies ranges that start and end inside a chunk.
#include <algorithm>
#include <cstdio>
#include <cub/cub.cuh>

template <class Run> void with_scratch(Run run) {
  size_t bytes = 0;
  void *scratch = nullptr;
  run(scratch, bytes);
  cudaMalloc(&scratch, bytes);
  run(scratch, bytes);
  cudaDeviceSynchronize();
}

struct Triple { __device__ int operator()(int value) const { return 3 * value; } };
struct IsThird { __device__ bool operator()(int value) const { return value % 3 == 0; } };

int main() {
  const int count = 20000;
  int *in, *out;
  cudaMallocManaged(&in, count * 4), cudaMallocManaged(&out, count * 4);
  std::fill(in, in + count, 1);
  with_scratch([&](void *scratch, size_t &bytes) { cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, count); });
  printf("scan %d", out[count - 1]);
  with_scratch([&](void *scratch, size_t &bytes) { cub::DeviceScan::InclusiveSum(scratch, bytes, in + 1, out + 3, count - 3); });
  printf(" %d", out[count - 1]);
  with_scratch([&](void *scratch, size_t &bytes) { cub::DeviceReduce::Sum(scratch, bytes, in, out, count); });
  printf(", sum %d", out[0]);
  cub::DeviceTransform::Transform(in + 1, out, count - 1, Triple());
  cudaDeviceSynchronize();
  printf(", transform %d %d", out[0], out[count - 2]);
  for (int i = 0; i < count; i++) in[i] = i * 7919 % count;
  with_scratch([&](void *scratch, size_t &bytes) { cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, count); });
  printf(", sorted %d", std::is_sorted(out, out + count) && out[count - 1] == count - 1);
  with_scratch([&](void *scratch, size_t &bytes) { cub::DeviceSelect::If(scratch, bytes, in, out + 1, out, count, IsThird()); });
  printf(", selected %d\n", out[0]);
}
