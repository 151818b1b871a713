// Parts that wait for one another, in loops of many shapes: `waits TOPIC [SHAPES]`. Each would end on a GPU.
#include "show.cuh"
#include <cstdlib>
#include <cuda/atomic>
#include <thread>
#include <unistd.h>

enum Shape { SPIN, COUNTED, SLEEPING, LOCKED, IN_CALLEE, ATOMIC_REF, WEAK, SHAPES };

struct Cells {
  int flag, lock, tries, done;
};

__device__ __noinline__ int read(volatile int *cell) { return *cell; }

__device__ int read_locked(Cells *cells) {
  while (atomicCAS(&cells->lock, 0, 1)) {}
  int value = read(&cells->flag);
  atomicExch(&cells->lock, 0);
  return value;
}

__device__ int read_weakly(int *cell) {
  int value;
  asm volatile("ld.cg.s32 %0, [%1];" : "=r"(value) : "l"(cell) : "memory");
  return value;
}

__device__ void wait_until(Cells *cells, int value, int shape) {
  volatile int *flag = &cells->flag;
  if (shape == SPIN) while (*flag < value) {} // spins
  if (shape == COUNTED) while (*flag < value) atomicAdd(&cells->tries, 1);
  if (shape == SLEEPING) for (unsigned pause = 8; *flag < value; pause = min(2 * pause, 256)) __nanosleep(pause);
  if (shape == LOCKED) while (read_locked(cells) < value) {}
  if (shape == IN_CALLEE) while (read(flag) < value) {}
  if (shape == ATOMIC_REF) while (cuda::atomic_ref<int>(cells->flag).load() < value) {}
  if (shape == WEAK) while (read_weakly(&cells->flag) < value) {}
}

// Each block counts itself in, and waits for `total`.
__global__ void meet(Cells *cells, int total, int shape) {
  if (threadIdx.x == 0) atomicAdd(&cells->flag, 1), wait_until(cells, total, shape);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&cells->done, 1);
}

// The last lane is the one that the others wait for.
__global__ void lanes(Cells *cells, int shape) {
  if (threadIdx.x < 31) wait_until(cells, 1, shape);
  atomicAdd(&cells->flag, 1), atomicAdd(&cells->done, 1);
}

__global__ void alternate(Cells *cells, int first, int count) {
  for (int i = first; i < count; i += 2) wait_until(cells, i, SPIN), atomicAdd(&cells->flag, 1);
}

__global__ void trap() { __trap(); }

static int shapes = SHAPES;
static Cells *cells;
static cudaStream_t left, right;

static void prepare() {
  cudaMallocManaged(&cells, sizeof *cells);
  cudaStreamCreate(&left), cudaStreamCreate(&right);
}

template <class Work> static void each_shape(Work work) {
  prepare();
  for (int shape = 0; shape < shapes; shape++) {
    *cells = {};
    work(shape);
    cudaError_t code = cudaDeviceSynchronize();
    printf("%s %d\n", cudaGetErrorName(code), cells->done);
  }
}

static void two_kernels(int shape) {
  meet<<<2, 32, 0, left>>>(cells, 4, shape);
  meet<<<2, 32, 0, right>>>(cells, 4, shape);
}

static void branches(int shape) {
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaEvent_t event;
  cudaEventCreate(&event);
  cudaStreamBeginCapture(left, cudaStreamCaptureModeGlobal);
  cudaEventRecord(event, left), cudaStreamWaitEvent(right, event);
  two_kernels(shape);
  cudaEventRecord(event, right), cudaStreamWaitEvent(left, event);
  cudaStreamEndCapture(left, &graph), cudaGraphInstantiate(&runnable, graph);
  cudaGraphLaunch(runnable, left);
  cudaGraphExecDestroy(runnable), cudaGraphDestroy(graph);
}

static void host(int shape) {
  meet<<<2, 32>>>(cells, 3, shape);
  __atomic_add_fetch(&cells->flag, 1, __ATOMIC_SEQ_CST);
}

static void hand_offs() {
  prepare();
  alternate<<<1, 1, 0, left>>>(cells, 0, 200), alternate<<<1, 1, 0, right>>>(cells, 1, 200);
  SHOW(cudaDeviceSynchronize()), VALUE(cells->flag);
}

// The other kernel comes from a thread that is slow to launch it.
static void late_partner() {
  prepare();
  meet<<<1, 32, 0, left>>>(cells, 2, SPIN);
  std::thread partner([] { usleep(500000), meet<<<1, 32, 0, right>>>(cells, 2, SPIN); });
  SHOW(cudaStreamSynchronize(left));
  partner.join();
}

// None of these calls waits for the kernel, and the last is done with its source when it returns.
static void copies_behind() {
  int *cell, value = 5;
  prepare(), cudaMalloc(&cell, 2 * sizeof *cell);
  meet<<<1, 32>>>(cells, 2, SPIN);
  cudaMemset(cell, 0, sizeof *cell);
  cudaMemcpy(cell + 1, cell, sizeof *cell, cudaMemcpyDeviceToDevice);
  cudaMemcpyAsync(cell, &value, sizeof value, cudaMemcpyHostToDevice);
  value = 6;
  __atomic_add_fetch(&cells->flag, 1, __ATOMIC_SEQ_CST);
  cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost), VALUE(value);
}

// These would not end on a GPU.
static void same_stream() {
  prepare();
  meet<<<1, 32, 0, left>>>(cells, 2, SPIN), meet<<<1, 32, 0, left>>>(cells, 2, SPIN);
  SHOW(cudaDeviceSynchronize());
}

static void idle_host() {
  prepare();
  meet<<<1, 32>>>(cells, 2, SPIN);
  pause();
}

static void partner_fails() {
  prepare();
  meet<<<1, 32, 0, left>>>(cells, 2, COUNTED), trap<<<1, 1, 0, right>>>();
  SHOW(cudaDeviceSynchronize());
}

int main(int argc, char **argv) {
  if (argc > 2) shapes = atoi(argv[2]);
  static const Topic topics[] = {
      {"lanes", [] { each_shape([](int shape) { lanes<<<1, 32>>>(cells, shape); }); }},
      {"blocks", [] { each_shape([](int shape) { meet<<<20, 32>>>(cells, 20, shape); }); }},
      {"whole_card", [] { prepare(), meet<<<264, 1024>>>(cells, 264, COUNTED), SHOW(cudaDeviceSynchronize()); }},
      {"kernels", [] { each_shape(two_kernels); }},
      {"branches", [] { each_shape(branches); }},
      {"host", [] { each_shape(host); }},
      {"hand_offs", hand_offs},
      {"late_partner", late_partner},
      {"copies_behind", copies_behind},
      {"same_stream", same_stream},
      {"idle_host", idle_host},
      {"partner_fails", partner_fails}};
  return ask_topic(topics, argc, argv);
}
