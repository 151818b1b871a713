// usage: races SCENE [wait]
// Operations and a host that lack an order; with `wait` they have it. A comment with a scene's name marks each line
// that its finding must name.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

const int N = 4096, BYTES = N * sizeof(int);
static bool waits;
static int *device, *other, *pinned, *managed;
static cudaStream_t a, b;
__device__ int variable;

static void order(cudaStream_t first, cudaStream_t second) {
  cudaEvent_t event;
  cudaEventCreate(&event);
  if (waits) cudaEventRecord(event, first), cudaStreamWaitEvent(second, event);
}
static void wait(cudaStream_t stream) {
  if (waits) cudaStreamSynchronize(stream);
}
static void use(int value) { printf("%d\n", value); }

// ---- Copies, fills and allocations ----

void fill_then_copy() {
  cudaMemsetAsync(device, 1, BYTES, a); // fill_then_copy
  order(a, b);
  cudaMemcpyAsync(other, device + 5, 4, cudaMemcpyDeviceToDevice, b); // fill_then_copy
}
void columns() {
  cudaMemset2DAsync(device, 256, 1, 128, 16, a); // columns
  cudaMemset2DAsync(device + (waits ? 32 : 31), 256, 2, 128, 16, b); // columns
}
void same_value() {
  cudaMemsetAsync(device, 7, BYTES, a); // same_value
  order(a, b);
  cudaMemsetAsync(device, 7, BYTES, b); // same_value
}
void pageable_copy() {
  static int source[N] = {1};
  cudaMemcpy(device, source, BYTES, cudaMemcpyHostToDevice); // pageable_copy
  wait(0);
  cudaMemcpyAsync(other, device, BYTES, cudaMemcpyDeviceToDevice, b); // pageable_copy
}
void early_use() {
  int *fresh;
  cudaMallocAsync(&fresh, BYTES, a); // early_use
  order(a, b);
  cudaMemsetAsync(fresh, 0, BYTES, b); // early_use
}
void early_free() {
  cudaMemcpyAsync(other, device, BYTES, cudaMemcpyDeviceToDevice, a); // early_free
  order(a, b);
  cudaFreeAsync(device, b); // early_free
}
void branches() {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaGraphNode_t fill, copy;
  cudaMemsetParams ones = {device, 0, 1, 4, N, 1};
  cudaGraphCreate(&graph, 0);
  cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &ones); // branches
  cudaGraphAddMemcpyNode1D(&copy, graph, &fill, waits, other, device, BYTES, cudaMemcpyDefault); // branches
  cudaGraphInstantiate(&executable, graph);
  for (int i = 0; i < 3; i++) cudaGraphLaunch(executable, a);
}
void in_a_loop() {
  for (int i = 0; i < 300; i++) {
    cudaMemsetAsync(device, i, BYTES, a); // in_a_loop
    order(a, b);
    cudaMemcpyAsync(other, device, BYTES, cudaMemcpyDeviceToDevice, b); // in_a_loop
    order(b, a);
  }
}

// ---- The host ----

void reads_target() {
  cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost, a); // reads_target
  wait(a);
  use(pinned[N - 1]); // reads_target
}
void changes_source() {
  cudaMemcpyAsync(device, pinned, BYTES, cudaMemcpyHostToDevice, a); // changes_source
  use(pinned[3]);
  wait(a);
  memset(pinned, 1, waits ? 5000 : 6000); // changes_source
}
void shared_page() {
  cudaMemcpyAsync(pinned, device, 256, cudaMemcpyDeviceToHost, a);
  cudaMemcpyAsync(pinned + 64, device, 256, cudaMemcpyDeviceToHost, b); // shared_page
  cudaStreamSynchronize(a);
  for (int i = 0; i < 64; i++) pinned[128 + i] = pinned[i] + i;
  if (write(fileno(tmpfile()), pinned, 256) != 256) abort();
  wait(b);
  use(pinned[128 + 63] + pinned[64]); // shared_page
}
void saves_target() {
  FILE *file = tmpfile();
  cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost, a); // saves_target
  wait(a);
  use(fwrite(pinned, 4, N, file)); // saves_target
}
void loads_source() {
  FILE *file = fopen("/dev/zero", "r");
  cudaMemcpyAsync(device, pinned, BYTES, cudaMemcpyHostToDevice, a); // loads_source
  wait(a);
  use(fread(pinned, 4, N, file)); // loads_source
}
void registered() {
  int *own = (int *)malloc(4 * BYTES);
  cudaHostRegister(own + 1, 3 * BYTES, 0);
  cudaMemcpyAsync(own + 1, device, BYTES, cudaMemcpyDeviceToHost, a); // registered
  own[0] = 1;
  wait(a);
  use(own[N / 2]); // registered
  cudaMemcpyAsync(own + 1, device, BYTES, cudaMemcpyDeviceToHost, a);
  cudaHostUnregister(own + 1);
  memset(own, 0, 4 * BYTES);
  free(own);
}
void other_thread() {
  cudaMemsetAsync(managed, 1, BYTES, a); // other_thread
  wait(a);
  std::thread([] {
    sigset_t all;
    sigfillset(&all), pthread_sigmask(SIG_BLOCK, &all, nullptr);
    use(managed[9]); // other_thread
  }).join();
}

// ---- Kernels ----

__global__ void produce(int *out, int value) {
  out[threadIdx.x] = value; // two_kernels, result_on_host, kernel_then_copy, captured, same_launch, repeated
}
__global__ void consume(const int *in, int *out) {
  out[threadIdx.x] = in[threadIdx.x] + 1; // two_kernels, input_changed, captured, repeated
}
__global__ void stripe(int *out, int first) {
  out[2 * threadIdx.x + first] = first; // stripes
}
__global__ void count(int *cell) {
  atomicAdd(cell, 1); // counter_cleared, sum_on_host
}
__global__ void post_unfenced(int *data, volatile int *flag) {
  *data = 5; // no_fence
  *flag = 1;
}
__global__ void post_fenced(int *data, volatile int *flag) { *data = 5, __threadfence_system(), *flag = 1; }
__global__ void collect(const int *data, volatile int *flag, int *out) {
  while (!*flag) {}
  __threadfence();
  *out = *data; // no_fence
}

void two_kernels() {
  produce<<<1, 32, 0, a>>>(device, 1); // two_kernels
  order(a, b);
  consume<<<1, 32, 0, b>>>(device, other); // two_kernels
}
void stripes() {
  stripe<<<1, 64, 0, a>>>(device, 1); // stripes
  stripe<<<1, 64, 0, b>>>(device, waits ? 0 : 127); // stripes
}
void kernel_then_copy() {
  produce<<<1, 32>>>(device, 1); // kernel_then_copy
  order(0, b);
  cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDeviceToHost, b); // kernel_then_copy
}
void counter_cleared() {
  cudaMemsetAsync(device, 0, 4, a); // counter_cleared
  order(a, b);
  count<<<1, 32, 0, b>>>(device); // counter_cleared
}
void captured() {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaEvent_t edge;
  cudaEventCreate(&edge), cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
  cudaEventRecord(edge, a), cudaStreamWaitEvent(b, edge);
  produce<<<1, 32, 0, a>>>(device, 1); // captured
  order(a, b);
  consume<<<1, 32, 0, b>>>(device, other); // captured
  cudaEventRecord(edge, b), cudaStreamWaitEvent(a, edge);
  cudaStreamEndCapture(a, &graph), cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, 0);
}
void repeated() {
  for (int i = 0; i < 6; i++) {
    produce<<<1, 32, 0, a>>>(device, 1); // repeated
    if (i < 5 || waits) cudaStreamSynchronize(a);
    consume<<<1, 32, 0, b>>>(device, other); // repeated
    cudaStreamSynchronize(b);
  }
}
void same_launch() {
  for (cudaStream_t stream : {a, b}) produce<<<1, 32, 0, stream>>>(device, 1); // same_launch
}
void result_on_host() {
  produce<<<1, 32>>>(managed, 4); // result_on_host
  use(managed[32]);
  wait(0);
  use(managed[31]); // result_on_host
}
void sum_on_host() {
  for (int i = 0; i < 3; i++) count<<<1, 32>>>(managed); // sum_on_host
  wait(0);
  use(*managed); // sum_on_host
}
void input_changed() {
  consume<<<1, 32, 0, a>>>(managed, other); // input_changed
  use(managed[0]);
  wait(a);
  managed[1] = 2; // input_changed
}
// Long enough for its launch to return first.
__global__ void delay(int rounds) {
#pragma unroll 1
  for (int i = 0; i < rounds; i++) asm volatile("");
}
void behind_long_kernel() {
  delay<<<1, 1, 0, a>>>(36 << 20);
  cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDeviceToHost, a); // behind_long_kernel
  wait(a);
  use(*pinned); // behind_long_kernel
}
void no_fence() {
  if (waits) post_fenced<<<1, 1, 0, a>>>(device, device + 1);
  else post_unfenced<<<1, 1, 0, a>>>(device, device + 1); // no_fence
  collect<<<1, 1, 0, b>>>(device, device + 1, other); // no_fence
}

// ---- Right either way ----

void atomics() {
  count<<<1, 32, 0, a>>>(device), count<<<1, 32, 0, b>>>(device);
}
__global__ void dependent(const int *in, int *out) { cudaGridDependencySynchronize(), *out = *in; }
void programmatic_event() {
  cudaLaunchAttribute attribute = {cudaLaunchAttributeProgrammaticEvent};
  cudaEventCreateWithFlags(&attribute.val.programmaticEvent.event, cudaEventDisableTiming);
  cudaLaunchConfig_t config = {1, 1, 0, a, &attribute, 1};
  cudaLaunchKernelEx(&config, produce, device, 1);
  cudaStreamWaitEvent(b, attribute.val.programmaticEvent.event);
  dependent<<<1, 1, 0, b>>>(device, other);
}
__global__ void trap() { __trap(); }
void after_failure() {
  cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost, a);
  trap<<<1, 1, 0, b>>>();
  cudaStreamSynchronize(b), cudaStreamSynchronize(a);
  use(*pinned);
}
void waiter_first() {
  collect<<<1, 1, 0, b>>>(device, device + 1, other);
  consume<<<1, 1, 0, b>>>(device + 2, other + 1);
  produce<<<1, 1, 0, a>>>(device + 2, 7);
  post_fenced<<<1, 1, 0, a>>>(device, device + 1);
}
void flag_by_copy() {
  *pinned = 1;
  produce<<<1, 1, 0, a>>>(device, 7);
  cudaMemcpyAsync(device + 1, pinned, 4, cudaMemcpyHostToDevice, a);
  collect<<<1, 1, 0, b>>>(device, device + 1, other);
}
void host_polls() {
  cudaMemcpyAsync(pinned + 2, device, 4, cudaMemcpyDeviceToHost, a);
  post_fenced<<<1, 1, 0, a>>>(pinned, pinned + 1);
  while (!((volatile int *)pinned)[1]) {}
  use(pinned[0] + pinned[2]);
}

void host_function() {
  static std::atomic<bool> arrived;
  cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost, a);
  cudaLaunchHostFunc(a, [](void *) { pinned[0]++, arrived = true; }, nullptr);
  while (!arrived) {}
  use(pinned[0]);
  cudaMemsetAsync(device, 1, BYTES, b);
}
void round_trips() {
  for (int i = 0; i < 100; i++) {
    cudaMemcpyAsync(device, pinned, BYTES, cudaMemcpyHostToDevice, a);
    cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost, a);
    while (cudaStreamQuery(a)) {}
    pinned[i]++;
  }
  use(pinned[0] + pinned[99]);
}
void own_handler() {
  static char *page = (char *)mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, [](int) { mprotect(page, 4096, PROT_READ | PROT_WRITE); });
  cudaMemcpyAsync(pinned, device, 256, cudaMemcpyDeviceToHost, a);
  use(*(volatile char *)page + pinned[64]);
}

// ---- Device pointers ----

void reads_device() {
  use(device[2]); // reads_device
}
void writes_device() {
  memset(device, 0, waits ? 5000 : 6000); // writes_device
}
void reads_variable() {
  int *address;
  cudaGetSymbolAddress((void **)&address, variable);
  use(*address); // reads_variable
}

#define SCENE(name) {#name, name}
const struct { const char *name; void (*run)(); } scenes[] = {
  SCENE(fill_then_copy), SCENE(columns), SCENE(same_value), SCENE(pageable_copy), SCENE(early_use), SCENE(early_free),
  SCENE(branches), SCENE(in_a_loop), SCENE(reads_target), SCENE(changes_source), SCENE(shared_page),
  SCENE(saves_target), SCENE(loads_source), SCENE(registered), SCENE(other_thread), SCENE(host_function),
  SCENE(round_trips), SCENE(own_handler), SCENE(reads_device), SCENE(writes_device), SCENE(reads_variable),
  SCENE(two_kernels), SCENE(stripes), SCENE(kernel_then_copy), SCENE(counter_cleared), SCENE(captured), SCENE(repeated),
  SCENE(same_launch), SCENE(result_on_host), SCENE(sum_on_host), SCENE(input_changed), SCENE(no_fence), SCENE(atomics),
  SCENE(waiter_first), SCENE(flag_by_copy), SCENE(host_polls), SCENE(behind_long_kernel),
  SCENE(programmatic_event), SCENE(after_failure),
};

int main(int argc, char **argv) {
  waits = argc > 2;
  cudaMalloc(&device, BYTES), cudaMalloc(&other, BYTES), cudaMallocHost(&pinned, BYTES), cudaMallocManaged(&managed, BYTES);
  cudaMemset(device, 0, BYTES), cudaMemset(other, 0, BYTES), cudaDeviceSynchronize();
  memset(pinned, 0, BYTES), memset(managed, 0, BYTES);
  cudaStreamCreate(&a), cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking);
  for (auto &scene : scenes)
    if (!strcmp(argv[1], scene.name)) return scene.run(), cudaDeviceSynchronize();
  return 9;
}
