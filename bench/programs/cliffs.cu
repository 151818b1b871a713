// usage: cliffs KERNEL BLOCKS
// Kernels that come in pairs: one that is correct or ordinary, and one with a fault or a rare instruction. Prints 1.
#include "../../tests/cases/harness.cuh"

#include <cooperative_groups.h>
#include <map>
#include <string>

template <bool IS_ATOMIC> __global__ void count(unsigned *out) {
  __shared__ unsigned bins[256];
  unsigned state = blockIdx.x * 256 + threadIdx.x;
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = 0; i < 64; i++) {
    state = (state ^ state >> 13) * 2654435761u + 1;
    if (IS_ATOMIC) atomicAdd(&bins[state >> 24], 1);
    else bins[state >> 24]++;
  }
  __syncthreads();
  out[blockIdx.x * 256 + threadIdx.x] = bins[threadIdx.x];
}

// A scan in lock step, for 1,000 rounds. A fence is no meeting.
template <bool MEETS> __global__ void scan(unsigned *out) {
  __shared__ int runs[8][48];
  int *run = runs[threadIdx.x / 32], at = threadIdx.x % 32 + 16, sum = 0;
  auto meet = [] { MEETS ? __syncwarp() : __threadfence_block(); };
  run[at - 16] = 0;
  __syncwarp();
  for (int round = 0; round < 1000; round++) {
    run[at] = round;
    meet();
    for (int distance = 1; distance < 32; distance *= 2) {
      int before = run[at - distance];
      meet();
      run[at] += before;
      meet();
    }
    sum += run[47];
    meet();
  }
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}

template <int COLUMNS> __global__ void product(unsigned *out) {
  __shared__ float tile[16][16];
  int x = threadIdx.x % 16, y = threadIdx.x / 16;
  float sum = 0;
  for (int step = 0; step < 32; step++) {
    if (x < COLUMNS) tile[y][x] = x + y + step;
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += tile[y][k] * tile[k][x];
    __syncthreads();
  }
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}

__noinline__ __device__ unsigned callee(unsigned x, unsigned y) { return x * 3 + y; }

enum Step { MAD, CALL, CARRY, TANH, EX2_HALVES, TO_FP8, MATCH, REDUX, TWO_FLOATS, HALF2, BFLOAT162 };

// 512 steps, each of which needs the one before.
template <Step STEP> __global__ void repeat(unsigned *out) {
  unsigned *own = out + blockIdx.x * 256 + threadIdx.x, x = 0x3c003c00 | *own * 0x10001, y = x ^ 0x4000400, z = y + 1;
#pragma unroll 8
  for (int i = 0; i < 512; i++) {
    unsigned short pair;
    if (STEP == MAD) x = x * x + y;
    if (STEP == CALL) x = callee(x, y);
    if (STEP == CARRY) asm("add.cc.u32 %0, %0, %1; addc.u32 %1, %1, %0;" : "+r"(x), "+r"(y));
    if (STEP == TANH) asm("tanh.approx.f32 %0, %0;" : "+r"(x));
    if (STEP == EX2_HALVES) asm("ex2.approx.f16x2 %0, %0;" : "+r"(x));
    if (STEP == TO_FP8) asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "r"(x), "r"(y));
    if (STEP == TO_FP8) x ^= pair;
    if (STEP == MATCH) x += __match_any_sync(~0u, x & 7);
    if (STEP == REDUX) x ^= __reduce_add_sync(~0u, x);
    if (STEP == TWO_FLOATS) asm("fma.rn.f32 %0, %0, %2, %2; fma.rn.f32 %1, %1, %2, %2;" : "+r"(x), "+r"(z) : "r"(y));
    if (STEP == HALF2) asm("fma.rn.f16x2 %0, %0, %1, %1;" : "+r"(x) : "r"(y));
    if (STEP == BFLOAT162) asm("fma.rn.bf16x2 %0, %0, %1, %1;" : "+r"(x) : "r"(y));
  }
  *own = x ^ z;
}

__global__ void cooperative(unsigned *out) {
  unsigned at = blockIdx.x * 256 + threadIdx.x, other = (at + 256) % (gridDim.x * 256);
  for (int round = 0; round < 4; round++) {
    unsigned value = out[other];
    cooperative_groups::this_grid().sync();
    out[at] = value + 1;
    cooperative_groups::this_grid().sync();
  }
}

int main(int argc, char **argv) {
  const std::map<std::string, void (*)(unsigned *)> kernels = {
      {"atomic", count<true>},     {"racy_histogram", count<false>}, {"meeting", scan<true>},
      {"racy_loop", scan<false>},  {"written", product<16>},         {"unwritten", product<15>},
      {"mad", repeat<MAD>},        {"call", repeat<CALL>},           {"add.cc+addc", repeat<CARRY>},
      {"tanh", repeat<TANH>},      {"ex2.f16x2", repeat<EX2_HALVES>}, {"cvt.e4m3x2", repeat<TO_FP8>},
      {"match", repeat<MATCH>},    {"redux", repeat<REDUX>},         {"two_floats", repeat<TWO_FLOATS>},
      {"half2", repeat<HALF2>},    {"bfloat162", repeat<BFLOAT162>}, {"cooperative", cooperative},
  };
  if (argc != 3 || !kernels.count(argv[1])) return 2;
  int blocks = atoi(argv[2]);
  unsigned *out = input<unsigned>(blocks * 256, 251);
  void *arguments[] = {&out};
  const void *kernel = (const void *)kernels.at(argv[1]);
  check(kernel == cooperative ? cudaLaunchCooperativeKernel(kernel, blocks, 256, arguments)
                              : cudaLaunchKernel(kernel, blocks, 256, arguments));
  check(cudaDeviceSynchronize());
  puts("1");
}
