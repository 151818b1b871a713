// The ways in which a program runs and ends: `lives TOPIC`. Tests find lines by the comments at their ends.
#include "column.cuh"
#include "show.cuh"
#include <csignal>
#include <cstdlib>
#include <dlfcn.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

__global__ void endless(volatile int *flag) {
  __shared__ int cell;
  cell = threadIdx.x;
  flag[1] = 1;
  while (!*flag) flag[2] += cell; // spins
}

__global__ void wait_for(volatile int *flag) {
  while (!*flag) {}
  flag[1] = 10;
}

__global__ void stuck() {
  if (threadIdx.x < 32) asm volatile("bar.sync 1, 64;");
  else asm volatile("bar.sync 2, 64;");
}

__global__ void textured(cudaTextureObject_t texture, float *out) { *out = tex1Dfetch<float>(texture, 0); } // fetches

// Only the last block races.
template <int> __global__ void count_blocks(int *count) {
  __shared__ int cells[32];
  cells[blockIdx.x + 1 == gridDim.x && blockIdx.y + 1 == gridDim.y ? 0 : threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (!threadIdx.x) atomicAdd(count, cells[0] >= 0);
}

static int *flags() {
  int *cells;
  cudaMallocManaged(&cells, 4096);
  return cells;
}

static void many() {
  int *out = flags();
  for (int i = 0; i < 3000; i++) column<<<1, 32>>>(out);
}

static void spin() {
  volatile int *flag = flags();
  launch_column();
  std::thread([=] {
    while (!flag[1]) usleep(1000);
    puts("spinning");
  }).detach();
  endless<<<1, 32>>>(flag);
  SHOW(cudaDeviceSynchronize());
}

static void ignore() {
  int *out = flags();
  cudaSetDevice(2); // bad device
  for (int i = 0; i < 3; i++) column<<<1, 2048>>>(out); // bad launch
  column<<<1, 32>>>(out);
}

static void notice() {
  ignore();
  SHOW(cudaGetLastError());
  SHOW(cudaSetDevice(2));
}

static void compare() {
  int *out;
  if (cudaSetDevice(2) != cudaSuccess) puts("no such device");
  printf("%d\n", cudaMalloc(&out, size_t(1) << 50));
  launch_column();
}

static void unsupported_call() {
  cudaArray_t array;
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  launch_column();
  cudaMallocArray(&array, &format, 16); // unsupported
  puts("went on");
}

static void threads() {
  std::vector<std::thread> all;
  for (int i = 0; i < 4; i++)
    all.emplace_back([] {
      for (int round = 0; round < 25; round++)
        if (launch_column(cudaStreamPerThread) != 31) puts("wrong");
    });
  for (std::thread &thread : all) thread.join();
}

static void children() {
  for (int round = 0; round < 2; round++) {
    if (!fork()) VALUE(launch_column()), exit(0);
    wait(nullptr);
    VALUE(launch_column());
  }
}

static void grid() {
  int *count = flags();
  count_blocks<0><<<dim3(10, 10), 32>>>(count);
  cudaDeviceSynchronize(), VALUE(*count);
  VALUE(launch_column());
}

static void wide_banks() {
  launch_column();
  cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte);
  cudaSharedMemConfig banks;
  cudaDeviceGetSharedMemConfig(&banks), VALUE(banks);
  launch_column();
}

static void describe() {
  cudaDeviceProp p;
  cudaGetDeviceProperties(&p, 0);
  printf("%d.%d %zu %d\n", p.major, p.minor, p.sharedMemPerBlockOptin, p.maxThreadsPerMultiProcessor);
}

// Calls as a program does that was built with CUDA 12.6, whose headers give these types and offsets.
static void cuda12() {
  void *runtime = dlopen("libcudart.so.12", RTLD_NOW);
  auto prefetch = (int (*)(void *, size_t, int, cudaStream_t))dlvsym(runtime, "cudaMemPrefetchAsync", "libcudart.so.12");
  auto properties = (int (*)(int *, int))dlsym(runtime, "cudaGetDeviceProperties_v2");
  int words[1032 / 4];
  properties(words, 0);
  printf("%d.%d %d\n", words[360 / 4], words[364 / 4], words[388 / 4]);
  printf("%d %d\n", prefetch(flags(), 64, cudaCpuDeviceId, 0), prefetch(flags(), 64, 1, 0));
}

// The second launch must see what the first left, and neither can end before the host lets it.
static void handshake() {
  volatile int *flag = flags();
  wait_for<<<2, 1>>>(flag);
  count_blocks<0><<<1, 1>>>((int *)flag + 1);
  VALUE(flag[1]);
  *flag = 1;
  SHOW(cudaDeviceSynchronize()), VALUE(flag[1]);
}

static void handshake_by_copy() {
  int *flag = flags(), one = 1;
  cudaStream_t waiting, copying;
  cudaStreamCreate(&waiting), cudaStreamCreate(&copying);
  wait_for<<<1, 1, 0, waiting>>>(flag);
  SHOW(cudaStreamSynchronize(copying));
  cudaMemcpyAsync(flag, &one, sizeof one, cudaMemcpyHostToDevice, copying);
  SHOW(cudaStreamSynchronize(waiting)), VALUE(flag[1]);
}

int main(int argc, char **argv) {
  static const Topic topics[] = {
      {"many", many},
      {"segfault", [] { many(), *(volatile int *)8 = 0; }},
      {"abort", [] { many(), abort(); }},
      {"_exit", [] { many(), _exit(0); }},
      {"kill", [] { launch_column(), raise(SIGKILL); }},
      {"fail", [] { launch_column(), exit(7); }},
      {"at_exit", [] { atexit([] { launch_column(); }); }},
      {"spin", spin},
      {"deadlock", [] { stuck<<<1, 64>>>(), SHOW(cudaDeviceSynchronize()); }},
      {"ignore", ignore},
      {"notice", notice},
      {"cuda12", cuda12},
      {"handshake", handshake},
      {"handshake_by_copy", handshake_by_copy},
      {"never_released", [] { wait_for<<<1, 1>>>(flags()); }},
      {"compare", compare},
      {"unsupported_call", unsupported_call},
      {"unsupported_instruction", [] { textured<<<1, 1>>>(0, nullptr), puts("went on"); }},
      {"threads", threads},
      {"children", children},
      {"grid", grid},
      {"wide_banks", wide_banks},
      {"describe", describe}};
  return ask_topic(topics, argc, argv);
}
