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
    use(managed[9]); // other_thread
  }).join();
}

// ---- Right either way ----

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
