// Questions about work that is still in its stream: `queues TOPIC`. A gate holds a stream until the host opens it.
#include "show.cuh"
#include <atomic>
#include <future>
#include <initializer_list>
#include <unistd.h>

__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// It gives up after some seconds, so that a call which blocks hangs no GPU.
__global__ void gate(volatile int *open) {
  for (unsigned long long start = nanoseconds(); !*open && nanoseconds() - start < 5000000000;) {}
}

__global__ void add(int *cell, int amount) { *cell += amount; }

static volatile int *flag;
static int *cell;
static cudaStream_t blocking, other, apart;
static cudaEvent_t before, after;

// Each kernel runs once, since loading one may wait for the device.
static void prepare() {
  cudaMallocHost((void **)&flag, 2 * sizeof(int)), cudaMalloc(&cell, 2 * sizeof(int));
  cudaStreamCreate(&blocking), cudaStreamCreate(&other), cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
  cudaEventCreate(&before), cudaEventCreate(&after);
  *flag = 1;
  cudaMemset(cell, 0, 2 * sizeof(int)), cudaMemcpy(cell + 1, cell, sizeof(int), cudaMemcpyDeviceToDevice);
  gate<<<1, 1>>>(flag), add<<<1, 1>>>(cell, 0);
  cudaDeviceSynchronize();
}

static void close_gate(cudaStream_t stream) { *flag = 0, gate<<<1, 1, 0, stream>>>(flag); }
static void open_gate() { *flag = 1, cudaDeviceSynchronize(); }

static int peek() {
  int value;
  cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

// Whether a new launch in this stream is over within a while.
static bool gets_by(cudaStream_t stream) {
  add<<<1, 1, 0, stream>>>(cell + 1, 1);
  usleep(50000);
  return cudaStreamQuery(stream) == cudaSuccess;
}

static void queries() {
  float time;
  prepare();
  cudaEventRecord(before, blocking), cudaEventSynchronize(before);
  close_gate(blocking);
  cudaEventRecord(after, blocking);
  SHOW(cudaStreamQuery(blocking));
  SHOW(cudaStreamQuery(other));
  SHOW(cudaStreamQuery(0));
  SHOW(cudaEventQuery(before));
  SHOW(cudaEventQuery(after));
  SHOW(cudaEventElapsedTime(&time, before, after));
  SHOW(cudaStreamSynchronize(other));
  cudaStreamWaitEvent(apart, after);
  SHOW(cudaStreamQuery(apart));
  SHOW(cudaStreamDestroy(blocking));
  cudaEventRecord(after, other);
  SHOW(cudaEventSynchronize(after));
  SHOW(cudaStreamQuery(apart));
  open_gate();
  SHOW(cudaStreamQuery(apart));
}

static void defaults() {
  prepare();
  close_gate(cudaStreamLegacy);
  VALUE(gets_by(apart)), VALUE(gets_by(blocking)), VALUE(gets_by(cudaStreamPerThread));
  open_gate(), close_gate(blocking);
  VALUE(gets_by(other)), VALUE(gets_by(cudaStreamPerThread)), VALUE(gets_by(0));
  open_gate(), close_gate(apart);
  VALUE(gets_by(cudaStreamLegacy));
  open_gate();
}

static void pools() {
  int *scratch;
  prepare();
  cudaMallocAsync(&scratch, sizeof(int), apart);
  close_gate(apart);
  cudaMemsetAsync(scratch, 1, sizeof(int), apart);
  cudaMemcpyAsync(cell, scratch, sizeof(int), cudaMemcpyDeviceToDevice, apart);
  SHOW(cudaFreeAsync(scratch, apart)), SHOW(cudaStreamQuery(apart));
  open_gate(), VALUE(peek());
}

static void host_functions() {
  static std::atomic<bool> released;
  prepare();
  cudaLaunchHostFunc(apart, [](void *) { for (int i = 0; i < 5000 && !released; i++) usleep(1000); }, nullptr);
  add<<<1, 1, 0, apart>>>(cell, 1);
  SHOW(cudaStreamQuery(apart)), VALUE(peek());
  released = true;
  SHOW(cudaStreamSynchronize(apart)), VALUE(peek());
  close_gate(apart);
  cudaStreamAddCallback(apart, [](cudaStream_t, cudaError_t status, void *) { VALUE(status); }, nullptr, 0);
  SHOW(cudaStreamQuery(apart));
  open_gate();
}

#define CAPTURING(...) do { \
  cudaGraph_t graph; \
  cudaStreamBeginCapture(apart, mode), add<<<1, 1, 0, apart>>>(cell, 1); \
  cudaError_t code = __VA_ARGS__; \
  printf("%s: %s, then %s\n", #__VA_ARGS__, cudaGetErrorName(code), cudaGetErrorName(cudaStreamEndCapture(apart, &graph))); \
  cudaGetLastError(); \
} while (0)

static void captures() {
  cudaEvent_t fresh;
  prepare();
  cudaEventCreate(&fresh), cudaEventRecord(before, other), cudaEventRecord(after, other), cudaDeviceSynchronize();
  for (cudaStreamCaptureMode mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed}) {
    float time;
    void *pinned, *memory;
    static int registered[1024];
    VALUE(mode);
    CAPTURING(cudaStreamQuery(other));
    CAPTURING(cudaStreamSynchronize(other));
    CAPTURING(cudaStreamSynchronize(cudaStreamLegacy));
    CAPTURING(cudaEventQuery(before));
    CAPTURING(cudaEventQuery(fresh));
    CAPTURING(cudaEventSynchronize(before));
    CAPTURING(cudaEventElapsedTime(&time, before, after));
    CAPTURING(cudaStreamWaitEvent(apart, fresh));
    CAPTURING(cudaStreamWaitEvent(apart, before));
    CAPTURING(cudaStreamWaitEvent(apart, before, cudaEventWaitExternal));
    CAPTURING(cudaMemset(cell, 0, sizeof(int)));
    CAPTURING(cudaMemcpy(registered, cell, sizeof(int), cudaMemcpyDeviceToHost));
    CAPTURING(cudaMallocAsync(&memory, 64, other));
    cudaMallocAsync(&memory, 64, other);
    CAPTURING(cudaFreeAsync(memory, other));
    cudaMallocHost(&pinned, 64);
    CAPTURING(cudaFreeHost(pinned));
    CAPTURING(cudaHostRegister(registered, sizeof registered, 0));
    cudaHostRegister(registered, sizeof registered, 0), cudaGetLastError();
    CAPTURING(cudaHostUnregister(registered));
    cudaHostUnregister(registered), cudaGetLastError();
  }
}

// Whether the call waits for a stream that is held for a while: first a blocking one, then one that is not.
#define WAITS(before, ...) do { \
  printf("%s:", #__VA_ARGS__); \
  for (cudaStream_t held : {blocking, apart}) { \
    std::promise<void> returned; \
    before, cudaDeviceSynchronize(), close_gate(held); \
    auto timer = std::async(std::launch::async, [&] { returned.get_future().wait_for(std::chrono::milliseconds(400)), *flag = 1; }); \
    cudaError_t code = __VA_ARGS__; \
    printf(" %s", code ? cudaGetErrorName(code) : *flag ? "waits" : "returns"); \
    returned.set_value(); \
  } \
  printf("\n"); \
} while (0)

__device__ int symbol;

static void implicit_waits() {
  alignas(4096) static int pageable[1024], registered[1024];
  int *managed, *pinned;
  void *memory;
  cudaStream_t stream;
  prepare();
  cudaMallocManaged(&managed, 4096), cudaMallocHost(&pinned, 4096), cudaMemcpyToSymbol(symbol, pageable, 4);
  cudaMemset(managed, 0, 8), cudaMemset(pinned, 0, 8), cudaMemcpy(managed, cell, 4, cudaMemcpyDefault);
  cudaMemcpy(cell, managed, 4, cudaMemcpyDefault), cudaMemcpy(managed, managed + 1, 4, cudaMemcpyDefault);
  void (*nothing)() = [] {};
  WAITS(nothing(), cudaMalloc(&memory, 64));
  WAITS(nothing(), cudaMallocHost(&memory, 64));
  WAITS(nothing(), cudaMallocManaged(&memory, 64));
  WAITS(cudaMalloc(&memory, 64), cudaFree(memory));
  WAITS(nothing(), cudaFree(nullptr));
  WAITS(cudaMallocAsync(&memory, 64, other), cudaFree(memory));
  WAITS(cudaMallocHost(&memory, 64), cudaFreeHost(memory));
  WAITS(cudaHostRegister(registered, 4096, 0), cudaHostUnregister(registered));
  WAITS((cudaHostUnregister(registered), cudaGetLastError()), cudaHostRegister(registered, 4096, 0));
  WAITS(cudaStreamCreate(&stream), cudaStreamDestroy(stream));
  WAITS(nothing(), cudaMemset(cell, 0, 4));
  WAITS(nothing(), cudaMemset(managed, 0, 4));
  WAITS(nothing(), cudaMemset(pinned, 0, 4));
  WAITS(nothing(), cudaMemcpy(cell, cell + 1, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaMemcpy(cell, pageable, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaMemcpy(cell, pinned, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaMemcpy(cell, managed, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaMemcpy(managed, cell, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaMemcpy(managed, managed + 1, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaMemcpy(managed, pageable, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaMemcpyToSymbol(symbol, pageable, 4));
  WAITS(nothing(), cudaMemcpyAsync(cell, pageable, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaMemcpyAsync(pageable, cell, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaMemcpyAsync(managed, pageable, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaMemcpyAsync(managed, cell, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaMemcpyAsync(pinned, pinned + 1, 4, cudaMemcpyDefault));
  WAITS(nothing(), cudaDeviceSetLimit(cudaLimitStackSize, 2048));
}

int main(int argc, char **argv) {
  static const Topic topics[] = {
      {"queries", queries}, {"defaults", defaults}, {"pools", pools}, {"host_functions", host_functions}, {"captures", captures},
      {"implicit_waits", implicit_waits}};
  return ask_topic(topics, argc, argv);
}
