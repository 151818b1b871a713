// usage: repeats seeded FIRST COUNT | benchmark LAUNCHES | effects | loop | untouched
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <sys/resource.h>
#include <vector>

const int BUFFERS = 4, PARTS = 2, PART = 64;
__constant__ int constant[4];
__device__ int variable[PART];

// With a bank conflict, so that each launch has a cost.
__global__ void turn(const int *in, int *out, int by) {
  __shared__ int cells[PART * 32];
  cells[threadIdx.x * 32] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = cells[(threadIdx.x + by) % blockDim.x * 32];
}
__global__ void add(const int *in, int *out, int by) { out[threadIdx.x] += in[threadIdx.x] % 3 * by; }
__global__ void clamp(const int *, int *out, int by) { out[threadIdx.x] = out[threadIdx.x] / 2 | by; }
__global__ void gather(const int *in, int *out, int by) { out[threadIdx.x] = variable[(unsigned)in[threadIdx.x] % PART] + by; }
__global__ void keep(const int *in, int *, int by) { variable[threadIdx.x] = in[threadIdx.x] ^ by; }
__global__ void scale(const int *in, int *out, int by) { out[threadIdx.x] = in[threadIdx.x] * constant[by]; }
__global__ void largest(const int *in, int *out, int) { atomicMax(out, in[threadIdx.x]); }
__global__ void odd_only(const int *in, int *out, int by) {
  if (in[threadIdx.x] & 1) out[threadIdx.x] = by;
}
__global__ void racy(const int *in, int *out, int) {
  __shared__ int cell;
  cell = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = cell;
}
__global__ void prints(const int *in, int *, int by) {
  if (in[threadIdx.x] % 29 == by) printf("%d.", threadIdx.x);
}

typedef void Kernel(const int *, int *, int);
static Kernel *const kernels[] = {turn, turn, add, clamp, gather, keep, scale, largest, odd_only, racy, prints};
const int KERNELS = sizeof kernels / sizeof *kernels;

struct Step { unsigned kind, from, to, by, threads, period; };

// A few steps, again and again; some come only every so often. The last buffer is managed.
static void seeded(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<int> host(PARTS * PART);
  int *buffers[BUFFERS];
  for (int i = 0; i < BUFFERS; i++) {
    for (int &value : host) value = random() % 100;
    i < BUFFERS - 1 ? cudaMalloc(&buffers[i], 4 * host.size()) : cudaMallocManaged(&buffers[i], 4 * host.size());
    if (i || seed % 4) cudaMemcpy(buffers[i], host.data(), 4 * host.size(), cudaMemcpyDefault);
  }
  auto part = [&](unsigned number) { return buffers[number / PARTS] + number % PARTS * PART; };
  std::vector<Step> steps(1 + random() % 5);
  for (Step &step : steps) {
    step = {unsigned(random() % (KERNELS + 6)), unsigned(random() % (BUFFERS * PARTS)), unsigned(random() % (BUFFERS * PARTS - 1)),
            unsigned(random() % 4), random() % 2 ? 32u : 64u, random() % 2 ? 1 : unsigned(2 + random() % 5)};
    step.to += step.to >= step.from;
  }
  for (unsigned round = 1; round <= 14; round++) {
    for (Step &step : steps) {
      int *from = part(step.from), *to = part(step.to), value = round;
      if (round % step.period) continue;
      if (step.kind < KERNELS) kernels[step.kind]<<<1, step.threads>>>(from, to, step.by);
      if (step.kind == KERNELS) cudaMemset(to, step.by, 4 * step.threads);
      if (step.kind == KERNELS + 1) cudaMemcpy(to, from, 4 * step.threads, cudaMemcpyDefault);
      if (step.kind == KERNELS + 2) cudaMemcpy(to + step.threads - 1, &value, 4, cudaMemcpyDefault);
      if (step.kind == KERNELS + 3) cudaMemcpyToSymbol(constant, &value, 4, 4 * step.by);
      if (step.kind == KERNELS + 4) cudaDeviceSynchronize(), buffers[BUFFERS - 1][step.to % PARTS * PART + step.by] = value;
      if (step.kind == KERNELS + 5) cudaMemset2D(to, 16, step.by, 4, 8);
    }
    unsigned sum = 0;
    for (int *buffer : buffers) {
      cudaMemcpy(host.data(), buffer, 4 * host.size(), cudaMemcpyDefault);
      for (int value : host) sum = sum * 31 + value;
    }
    printf(" %x", sum);
  }
  printf("\n");
  for (int *buffer : buffers) cudaFree(buffer);
}

// It reads back what it has written, as a softmax does.
__global__ void heavy(const int *in, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, value = in[i];
  for (int round = 0; round < 200; round++) value = value * value + i;
  out[i] = value;
  __syncthreads();
  out[i + gridDim.x * blockDim.x] = out[i ^ 1];
}

static void benchmark(int launches) {
  const int N = 1 << 18, FLUSH = 1 << 26;
  int *in, *out, *flush;
  cudaMalloc(&in, 4 * N), cudaMalloc(&out, 8 * N), cudaMalloc(&flush, FLUSH), cudaMemset(in, 1, 4 * N);
  for (int i = 0; i < launches; i++) cudaMemset(flush, 0, FLUSH), heavy<<<N / 256, 256>>>(in, out), cudaDeviceSynchronize();
}

__global__ void timed(unsigned long long *out) { asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(*out)); }
__global__ void allocates(unsigned long long *out) { *out = (size_t)malloc(16); }

// How many of five launches give a new value.
static void effects() {
  unsigned long long *cell;
  cudaMalloc(&cell, 8);
  for (auto kernel : {timed, allocates}) {
    unsigned long long last = 0, value, changes = 0;
    for (int i = 0; i < 5; i++, last = value) {
      kernel<<<1, 1>>>(cell), cudaMemcpy(&value, cell, 8, cudaMemcpyDefault);
      changes += value != last;
    }
    printf("%llu\n", changes);
  }
}

static void loop() {
  int *in, *out, first;
  cudaMalloc(&in, 4 * PART), cudaMalloc(&out, 4 * PART), cudaMemset(in, 1, 4 * PART);
  for (int i = 0; i < 4; i++) {
    turn<<<1, 32>>>(in, out, i), add<<<1, 32>>>(in, out, 1);
    cudaMemcpy(&first, out, 4, cudaMemcpyDefault), printf("%x\n", first);
  }
}

// Prints the megabytes that 16 GB add to the process, of which a kernel uses a few bytes.
static void untouched() {
  int *small, *large;
  rusage before, after;
  cudaMalloc(&small, 8 * PART), cudaMemset(small, 1, 4 * PART), turn<<<1, 32>>>(small, small + PART, 1);
  getrusage(RUSAGE_SELF, &before);
  for (int i = 0; i < 16; i++) cudaMalloc(&large, 1 << 30);
  turn<<<1, 32>>>(small, large + (1 << 27), 1), cudaDeviceSynchronize();
  getrusage(RUSAGE_SELF, &after);
  printf("%ld\n", (after.ru_maxrss - before.ru_maxrss) / 1024);
}

__global__ void waits(int *flag) {
  while (!atomicAdd(flag, 0)) {}
}
__global__ void signals(int *flag) { atomicExch(flag, 1); }

static void hand_off() {
  int *flag;
  cudaStream_t first, second;
  cudaMalloc(&flag, 4), cudaMemset(flag, 0, 4), cudaStreamCreate(&first), cudaStreamCreate(&second);
  waits<<<1, 1, 0, first>>>(flag), signals<<<1, 1, 0, second>>>(flag);
}

int main(int, char **argv) {
  if (!strcmp(argv[1], "hand_off")) hand_off();
  if (!strcmp(argv[1], "seeded"))
    for (int i = 0; i < atoi(argv[3]); i++) seeded(atoi(argv[2]) + i);
  if (!strcmp(argv[1], "benchmark")) benchmark(atoi(argv[2]));
  if (!strcmp(argv[1], "effects")) effects();
  if (!strcmp(argv[1], "loop")) loop();
  if (!strcmp(argv[1], "untouched")) untouched();
  return cudaDeviceSynchronize();
}
