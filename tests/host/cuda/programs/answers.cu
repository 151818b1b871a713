// Questions to the CUDA runtime. `answers TOPIC` asks those of one topic; `answers` lists the topics.
#include "show.cuh"
#include <cassert>
#include <cooperative_groups.h>
#include <cstdlib>
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma nv_diag_suppress 1444

__device__ int table[4] = {1, 2, 3, 4};
__device__ int *into_table = table + 2;
__constant__ int factor = 3;
__managed__ int counter = 7;
__device__ int twice(int x) { return 2 * x; }
__device__ int (*operation)(int) = twice;

__global__ void fill(int *out, int value) { out[blockIdx.x * blockDim.x + threadIdx.x] = value; }
__global__ void add(int *out, int value) { *out += value; }
__global__ void nothing() {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void __cluster_dims__(2, 1, 1) paired() {}
__global__ void mixed(char a, double b, short c, int3 d, double *out) { *out = a + b + c + d.z; }
__global__ void use_symbols(int *out) { *out = operation(*into_table * factor) + counter++; }
__global__ void say(int n) { printf("kernel %d\n", n); }
__global__ void insist(int n) { assert(n == 1); }
__global__ void give_up() { __trap(); }
__global__ void with_static(int *out) {
  __shared__ int cells[1000];
  cells[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = cells[blockDim.x - 1 - threadIdx.x];
}
__global__ void __maxnreg__(200) hungry(float *data) {
  float kept[100];
#pragma unroll
  for (int i = 0; i < 100; i++) kept[i] = ((volatile float *)data)[i];
#pragma unroll
  for (int i = 0; i < 100; i++) ((volatile float *)data)[i] = kept[99 - i];
}
__global__ void rotate(int *cells) {
  cells[blockIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();
  cells[gridDim.x + blockIdx.x] = cells[(blockIdx.x + 1) % gridDim.x];
}
__global__ void use_heap(int *out, size_t bytes) {
  int *mine = (int *)malloc(bytes);
  *out = mine != nullptr;
  free(mine);
}

static int *cells() {
  int *device;
  cudaMalloc(&device, 4096);
  cudaMemset(device, 0, 4096);
  return device;
}

static int peek(const int *device) {
  int value = -1;
  cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

static void attributes() {
  for (int attribute = 0; attribute < 150; attribute++) {
    int value = 0;
    cudaError_t error = cudaDeviceGetAttribute(&value, cudaDeviceAttr(attribute), 0);
    if (error) printf("%d: %s\n", attribute, cudaGetErrorName(error));
    else printf("%d: %d\n", attribute, value);
  }
}

static void devices() {
  int n = -1, m = -1;
  unsigned flags;
  size_t limit;
  cudaDeviceProp p;
  SHOW(cudaGetDeviceCount(&n)), VALUE(n);
  SHOW(cudaGetDeviceCount(nullptr));
  SHOW(cudaSetDevice(2));
  SHOW(cudaSetDevice(-1));
  SHOW(cudaSetDevice(0));
  SHOW(cudaGetDevice(&n)), VALUE(n);
  SHOW(cudaGetDeviceProperties(&p, 1));
  SHOW(cudaGetDeviceProperties(&p, 0));
  VALUE(p.major), VALUE(p.minor), VALUE(p.multiProcessorCount), VALUE(p.warpSize), VALUE(p.sharedMemPerBlock);
  VALUE(p.sharedMemPerBlockOptin), VALUE(p.sharedMemPerMultiprocessor), VALUE(p.reservedSharedMemPerBlock);
  VALUE(p.maxThreadsDim[2]), VALUE(p.maxGridSize[0]), VALUE(p.totalConstMem), VALUE(p.clusterLaunch);
  VALUE(p.maxBlocksPerMultiProcessor), VALUE(p.regsPerBlock), VALUE(p.memPitch), VALUE(p.managedMemory);
  SHOW(cudaChooseDevice(&n, &p)), VALUE(n);
  SHOW(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 1));
  SHOW(cudaGetDeviceFlags(&flags)), VALUE(flags);
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  SHOW(cudaGetDeviceFlags(&flags)), VALUE(flags);
  SHOW(cudaSetDeviceFlags(0x1000));
  SHOW(cudaDeviceCanAccessPeer(&n, 0, 0)), VALUE(n);
  SHOW(cudaDeviceCanAccessPeer(&n, 0, 1));
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  SHOW(cudaDeviceDisablePeerAccess(0));
  SHOW(cudaDeviceGetStreamPriorityRange(&n, &m)), VALUE(n), VALUE(m);
  for (int which = 0; which < 8; which++) limit = 0, SHOW(cudaDeviceGetLimit(&limit, cudaLimit(which))), VALUE(limit);
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  SHOW(cudaDeviceGetLimit(&limit, cudaLimitStackSize)), VALUE(limit);
  cudaFuncCache cache;
  SHOW(cudaDeviceGetCacheConfig(&cache)), VALUE(cache);
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
  SHOW(cudaDeviceGetCacheConfig(&cache)), VALUE(cache);
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCache(9)));
  cudaSharedMemConfig banks;
  SHOW(cudaDeviceGetSharedMemConfig(&banks)), VALUE(banks);
  SHOW(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte));
  SHOW(cudaDeviceGetSharedMemConfig(&banks)), VALUE(banks);
  SHOW(cudaDeviceSetSharedMemConfig(cudaSharedMemConfig(9)));
  SHOW(cudaFuncSetSharedMemConfig(nothing, cudaSharedMemBankSizeEightByte));
  SHOW(cudaFuncSetCacheConfig(nothing, cudaFuncCachePreferL1));
  SHOW(cudaRuntimeGetVersion(&n)), VALUE(n);
  for (int code : {0, 1, 2, 9, 13, 101, 400, 700, 701, 710, 716, 719, 720, 900, 912, 12345})
    printf("%s: %s\n", cudaGetErrorName(cudaError_t(code)), cudaGetErrorString(cudaError_t(code)));
}

// CUDA 13 names a place where 12 named a device, and gives edges data.
#if CUDART_VERSION >= 13000
#define DEVICE_0 {cudaMemLocationTypeDevice, 0}
#define NO_DATA nullptr,
#else
#define DEVICE_0 0
#define NO_DATA
#endif

static void describe(const void *pointer) {
  cudaPointerAttributes a;
  SHOW(cudaPointerGetAttributes(&a, pointer));
  printf("type %d, device %d, on device %d, on host %d\n", a.type, a.device, a.devicePointer == pointer,
         a.hostPointer == pointer);
}

static void allocation() {
  int *device = cells(), *pinned, *managed, *other = device;
  int *plain = (int *)aligned_alloc(4096, 8192);
  size_t pitch;
  unsigned flags;
  VALUE((size_t)device % 256);
  SHOW(cudaMalloc(&other, 0)), VALUE(other == nullptr);
  SHOW(cudaMalloc(&other, size_t(1) << 44));
  SHOW(cudaMalloc(&other, size_t(-1)));
  SHOW(cudaMalloc(nullptr, 4));
  SHOW(cudaMallocPitch(&other, &pitch, 100, 3)), VALUE(pitch);
  SHOW(cudaMallocPitch(&other, &pitch, 513, 3)), VALUE(pitch);
  SHOW(cudaMallocHost(&pinned, 0));
  SHOW(cudaHostAlloc(&pinned, 64, 0x100));
  SHOW(cudaHostAlloc(&pinned, 64, cudaHostAllocPortable));
  SHOW(cudaHostGetFlags(&flags, pinned)), VALUE(flags);
  SHOW(cudaHostGetDevicePointer(&other, pinned + 1, 0)), VALUE(other == pinned + 1);
  SHOW(cudaHostGetDevicePointer(&other, plain, 0));
  SHOW(cudaMallocManaged(&managed, 0));
  SHOW(cudaMallocManaged(&managed, 64, 7));
  SHOW(cudaMallocManaged(&managed, 64));
  SHOW(cudaMemPrefetchAsync(managed, 64, DEVICE_0, 0));
  SHOW(cudaMemPrefetchAsync(device, 64, DEVICE_0, 0));
  SHOW(cudaMemAdvise(managed, 64, cudaMemAdviseSetReadMostly, DEVICE_0));
  SHOW(cudaStreamAttachMemAsync(0, managed, 0, cudaMemAttachGlobal));
  describe(device + 1), describe(pinned), describe(managed), describe(plain);
  SHOW(cudaHostUnregister(plain));
  SHOW(cudaHostRegister(plain, 8192, 0));
  SHOW(cudaHostRegister(plain, 4096, 0));
  describe(plain);
  *pinned = *managed = *plain = 1;
  add<<<1, 1>>>(pinned, 1), add<<<1, 1>>>(managed, 2), add<<<1, 1>>>(plain, 3);
  SHOW(cudaDeviceSynchronize()), VALUE(*pinned), VALUE(*managed), VALUE(*plain);
  SHOW(cudaHostUnregister(plain));
  SHOW(cudaFree(nullptr));
  SHOW(cudaFree(plain));
  SHOW(cudaFree(pinned));
  SHOW(cudaFree(device + 1));
  SHOW(cudaFreeHost(device));
  SHOW(cudaFreeHost(nullptr));
  SHOW(cudaFreeHost(pinned));
  SHOW(cudaFree(managed));
  SHOW(cudaFree(device));
  SHOW(cudaFree(device));
  device = cells();
  use_heap<<<1, 1>>>(device, 1 << 20), VALUE(peek(device));
  use_heap<<<1, 1>>>(device, 1 << 26), VALUE(peek(device));
  free(plain);
}

static void copies() {
  int *device = cells(), *other = cells(), host[2048] = {};
  for (int i = 0; i < 64; i++) host[i] = i;
  SHOW(cudaMemcpy(device, host, 256, cudaMemcpyDefault)), VALUE(peek(device + 9));
  SHOW(cudaMemcpy(device, host, 4097, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, device + 1, 4096, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(other, device, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(other, device, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(other, device, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(host + 100, host, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host + 100, host, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyKind(9)));
  SHOW(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, nullptr, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpyPeer(other, 0, device + 5, 0, 4)), VALUE(peek(other));
  SHOW(cudaMemset(other, 0x101, 3)), VALUE(peek(other));
  SHOW(cudaMemset(other, 0, 4097));
  SHOW(cudaMemset(host, 0, 4));
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemcpy2D(other, 64, host, 16, 8, 3, cudaMemcpyHostToDevice)), VALUE(peek(other + 33));
  SHOW(cudaMemcpy2D(other, 4, host, 16, 8, 3, cudaMemcpyHostToDevice));
  SHOW(cudaMemset2D(other, 64, 2, 4, 3)), VALUE(peek(other + 32)), VALUE(peek(other + 33));
  SHOW(cudaMemset2D(other, 2, 2, 4, 3));
  cudaMemcpy3DParms box = {};
  SHOW(cudaMalloc3D(&box.dstPtr, {16, 4, 4})), VALUE(box.dstPtr.pitch), VALUE(box.dstPtr.xsize), VALUE(box.dstPtr.ysize);
  SHOW(cudaMemset3D(box.dstPtr, 1, {16, 4, 4}));
  box.srcPtr = {host, 16, 16, 4}, box.srcPos = {4, 1, 1}, box.dstPos = {0, 0, 2};
  box.extent = {8, 2, 2}, box.kind = cudaMemcpyHostToDevice;
  SHOW(cudaMemcpy3D(&box));
  const int *corner = (int *)((char *)box.dstPtr.ptr + 13 * box.dstPtr.pitch);
  VALUE(peek(corner + 1)), VALUE(peek(corner + 2));
  cudaFree(other);
  SHOW(cudaMemcpy(host, other, 4, cudaMemcpyDeviceToHost));
}

static void symbols() {
  int *out = cells(), value = 10, *address;
  size_t size;
  use_symbols<<<1, 1>>>(out), VALUE(peek(out)), VALUE(counter);
  SHOW(cudaMemcpyToSymbol(table, &value, 4, 8));
  SHOW(cudaMemcpyToSymbolAsync(factor, &value, 4));
  counter = 100;
  use_symbols<<<1, 1>>>(out), VALUE(peek(out));
  SHOW(cudaMemcpyFromSymbol(&value, table, 4, 12)), VALUE(value);
  SHOW(cudaMemcpyFromSymbol(&value, counter, 4)), VALUE(value);
  SHOW(cudaMemcpyFromSymbol(&value, table, 4, 16));
  SHOW(cudaMemcpyToSymbol(table, &value, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyToSymbol(value, &value, 4));
  SHOW(cudaGetSymbolSize(&size, table)), VALUE(size);
  SHOW(cudaGetSymbolAddress((void **)&address, table)), VALUE(peek(address + 2));
  SHOW(cudaDeviceReset());
  SHOW(cudaMemcpyFromSymbol(&value, table, 4, 8)), VALUE(value);
  SHOW(cudaFree(out));
}

static cudaError_t in_clusters(void (*kernel)(), unsigned blocks, unsigned cluster) {
  cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {cluster, 1, 1};
  cudaLaunchConfig_t config = {blocks, 32, 0, 0, &attribute, 1};
  return cudaLaunchKernelEx(&config, kernel);
}

static void launches() {
  int *out = cells();
  LAUNCH(nothing<<<0, 1>>>());
  LAUNCH(nothing<<<1, 0>>>());
  LAUNCH(nothing<<<1, 1025>>>());
  LAUNCH(nothing<<<1, dim3(32, 33)>>>());
  LAUNCH(nothing<<<1, dim3(1, 1, 65)>>>());
  LAUNCH(nothing<<<dim3(1, 65536), 1>>>());
  LAUNCH(bounded<<<1, 129>>>());
  LAUNCH(hungry<<<1, 1024>>>((float *)out));
  LAUNCH(nothing<<<1, 1, 49152>>>());
  LAUNCH(nothing<<<1, 1, 49153>>>());
  LAUNCH(with_static<<<1, 1, 45152>>>(out));
  LAUNCH(with_static<<<1, 1, 45153>>>(out));
  SHOW(cudaFuncSetAttribute(with_static, cudaFuncAttributeMaxDynamicSharedMemorySize, 228449));
  SHOW(cudaFuncSetAttribute(with_static, cudaFuncAttributeMaxDynamicSharedMemorySize, 228448));
  LAUNCH(with_static<<<1, 1, 228448>>>(out));
  SHOW(cudaFuncSetAttribute(with_static, cudaFuncAttributeMaxDynamicSharedMemorySize, 100));
  LAUNCH(with_static<<<1, 1, 101>>>(out));
  SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttribute(3), 1));
  LAUNCH(paired<<<4, 1>>>());
  LAUNCH(paired<<<3, 1>>>());
  SHOW(in_clusters(paired, 4, 4));
  SHOW(in_clusters(nothing, 4, 3));
  SHOW(in_clusters(nothing, 4, 0));
  SHOW(in_clusters(nothing, 16, 16));
  SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  SHOW(in_clusters(nothing, 16, 16));
  SHOW(in_clusters(nothing, 32, 32));
  void *arguments[] = {&out};
  SHOW(cudaLaunchKernel((void *)peek, 1, 1, arguments, 0, 0));
  SHOW(cudaLaunchKernel((void *)nullptr, 1, 1, arguments, 0, 0));
  SHOW(cudaLaunchCooperativeKernel(rotate, 4225, 1, arguments));
  SHOW(cudaLaunchCooperativeKernel(rotate, 200, 1, arguments)), VALUE(peek(out + 205)), VALUE(peek(out + 399));
  double sum;
  mixed<<<1, 1>>>(1, 2.5, 4, {0, 0, 8}, (double *)out);
  cudaMemcpy(&sum, out, sizeof sum, cudaMemcpyDeviceToHost), VALUE(sum * 2);
  say<<<1, 1>>>(1);
  printf("host 1\n");
  SHOW(cudaDeviceSynchronize());
  say<<<1, 1>>>(2);
  printf("host 2\n");
  VALUE(peek(out + 205));
}

static void functions() {
  for (const void *kernel : {(void *)with_static, (void *)bounded, (void *)hungry, (void *)paired}) {
    cudaFuncAttributes a;
    const char *name;
    SHOW(cudaFuncGetName(&name, kernel)), puts(name);
    SHOW(cudaFuncGetAttributes(&a, kernel));
    VALUE(a.sharedSizeBytes), VALUE(a.constSizeBytes), VALUE(a.localSizeBytes), VALUE(a.maxThreadsPerBlock), VALUE(a.numRegs);
    VALUE(a.ptxVersion), VALUE(a.binaryVersion), VALUE(a.maxDynamicSharedSizeBytes), VALUE(a.preferredShmemCarveout);
    VALUE(a.clusterDimMustBeSet), VALUE(a.requiredClusterWidth), VALUE(a.requiredClusterHeight);
    for (int threads : {0, 32, 100, 256, 1024, 1025}) {
      printf("%d threads:", threads);
      for (size_t shared : {0, 6273, 20000, 49152, 60000}) {
        int blocks = -1;
        cudaError_t error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared);
        printf(" %d", error ? -int(error) : blocks);
      }
      printf("\n");
    }
    cudaGetLastError();
  }
  int grid, block;
  size_t offset, size;
  SHOW(cudaOccupancyMaxPotentialBlockSize(&grid, &block, hungry)), VALUE(grid), VALUE(block);
  SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, with_static, 8, 128)), VALUE(size);
  SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, with_static, 1, 128)), VALUE(size);
  SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, with_static, 17, 128));
  cudaLaunchConfig_t config = {16, 1024};
  SHOW(cudaOccupancyMaxPotentialClusterSize(&grid, nothing, &config)), VALUE(grid);
  SHOW(cudaOccupancyMaxActiveClusters(&grid, paired, &config)), VALUE(grid);
  SHOW(cudaOccupancyMaxActiveClusters(&grid, nothing, &config));
  SHOW(cudaFuncGetParamInfo((void *)mixed, 3, &offset, &size)), VALUE(offset), VALUE(size);
  SHOW(cudaFuncGetParamInfo((void *)mixed, 5, &offset, &size));
  cudaFuncAttributes a;
  SHOW(cudaFuncGetAttributes(&a, (void *)peek));
}

static void note(void *text) { puts((const char *)text); }

static void streams() {
  cudaStream_t stream;
  cudaEvent_t first, second, untimed;
  int n, *out;
  unsigned flags;
  float time;
  SHOW(cudaStreamCreateWithFlags(&stream, 8));
  SHOW(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
  SHOW(cudaStreamGetPriority(stream, &n)), VALUE(n);
  SHOW(cudaStreamGetFlags(stream, &flags)), VALUE(flags);
  SHOW(cudaStreamDestroy(0));
  SHOW(cudaEventCreateWithFlags(&first, 0x100));
  cudaEventCreate(&first), cudaEventCreate(&second), cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
  SHOW(cudaEventQuery(first));
  SHOW(cudaEventElapsedTime(&time, first, second));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaMallocAsync(&out, 64, stream));
  cudaEventRecord(first, stream);
  fill<<<1, 1, 0, stream>>>(out, 5);
  cudaEventRecord(second, stream), cudaEventRecord(untimed, stream);
  cudaStreamWaitEvent(cudaStreamPerThread, second);
  add<<<1, 1, 0, cudaStreamPerThread>>>(out, 1);
  cudaLaunchHostFunc(cudaStreamPerThread, note, (void *)"host function");
  SHOW(cudaStreamSynchronize(cudaStreamPerThread)), VALUE(peek(out));
  cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t status, void *) { VALUE(status); }, nullptr, 0);
  SHOW(cudaStreamSynchronize(stream));
  SHOW(cudaStreamQuery(stream));
  SHOW(cudaEventElapsedTime(&time, first, second)), VALUE(time > 0);
  SHOW(cudaEventElapsedTime(&time, first, untimed));
  cudaMemPool_t pool;
  unsigned long long threshold = 1000;
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 0));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  threshold = 0;
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold)), VALUE(threshold);
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &threshold)), VALUE(threshold);
  SHOW(cudaMemPoolDestroy(pool));
  SHOW(cudaFreeAsync(out, stream));
  SHOW(cudaEventDestroy(first));
  SHOW(cudaStreamDestroy(stream));
}

static void captures() {
  cudaStream_t main, side;
  cudaEvent_t fork, join;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamCaptureStatus status;
  int *out = cells(), *scratch, *result;
  size_t count;
  cudaMallocHost(&result, 4);
  cudaStreamCreate(&main), cudaStreamCreate(&side), cudaEventCreate(&fork), cudaEventCreate(&join);
  SHOW(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamEndCapture(main, &graph));
  SHOW(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
  cudaMallocAsync(&scratch, 4, main);
  cudaMemsetAsync(scratch, 0, 4, main);
  cudaEventRecord(fork, main), cudaStreamWaitEvent(side, fork);
  SHOW(cudaStreamIsCapturing(side, &status)), VALUE(status);
  add<<<1, 1, 0, side>>>(scratch, 4);
  add<<<1, 1, 0, main>>>(out, 1);
  cudaEventRecord(join, side), cudaStreamWaitEvent(main, join);
  cudaMemcpyAsync(result, scratch, 4, cudaMemcpyDeviceToHost, main);
  cudaFreeAsync(scratch, main);
  cudaLaunchHostFunc(main, note, (void *)"captured host function");
  SHOW(cudaStreamEndCapture(main, &graph)), VALUE(peek(out));
  SHOW(cudaGraphGetNodes(graph, nullptr, &count)), VALUE(count);
  SHOW(cudaGraphGetEdges(graph, nullptr, nullptr, NO_DATA &count)), VALUE(count);
  SHOW(cudaGraphInstantiate(&runnable, graph));
  cudaGraphLaunch(runnable, main), cudaGraphLaunch(runnable, main);
  SHOW(cudaStreamSynchronize(main)), VALUE(peek(out)), VALUE(*result);
  SHOW(cudaGraphExecDestroy(runnable));
  SHOW(cudaGraphDestroy(graph));

  cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
  SHOW(cudaStreamSynchronize(main));
  LAUNCH(nothing<<<1, 1, 0, main>>>());
  SHOW(cudaStreamEndCapture(main, &graph)), VALUE(graph == nullptr);
  cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
  LAUNCH(nothing<<<1, 1>>>());
  SHOW(cudaStreamEndCapture(main, &graph));
  cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
  SHOW(cudaMalloc(&scratch, 4));
  SHOW(cudaStreamEndCapture(main, &graph));
  cudaStreamBeginCapture(main, cudaStreamCaptureModeRelaxed);
  SHOW(cudaMalloc(&scratch, 4));
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaStreamEndCapture(main, &graph));
  cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
  cudaEventRecord(fork, main), cudaStreamWaitEvent(side, fork);
  nothing<<<1, 1, 0, side>>>();
  SHOW(cudaStreamEndCapture(side, &graph));
  SHOW(cudaStreamEndCapture(main, &graph));
  cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
  cudaEventRecord(fork, main), cudaStreamWaitEvent(side, fork);
  nothing<<<1, 1, 0, side>>>();
  SHOW(cudaStreamEndCapture(main, &graph));
}

static void graphs() {
  cudaGraph_t graph, parent, clone;
  cudaGraphNode_t later, earlier, cleared, child, copied;
  cudaGraphExec_t runnable;
  int *out = cells(), value = 5, *result;
  cudaMallocHost(&result, 4);
  void *arguments[] = {&out, &value};
  cudaKernelNodeParams adding = {(void *)add, 1, 1, 0, arguments}, filling = {(void *)fill, 1, 1, 0, arguments};
  cudaMemsetParams clearing = {out, 0, 0x0102, 2, 4, 1};
  cudaGraphCreate(&graph, 0);
  SHOW(cudaGraphAddKernelNode(&later, graph, nullptr, 0, &adding));
  value = 20;
  SHOW(cudaGraphAddMemsetNode(&cleared, graph, nullptr, 0, &clearing));
  SHOW(cudaGraphAddKernelNode(&earlier, graph, &cleared, 1, &filling));
  SHOW(cudaGraphAddDependencies(graph, &earlier, &later, NO_DATA 1));
  SHOW(cudaGraphAddDependencies(graph, &earlier, &later, NO_DATA 1));
  SHOW(cudaGraphInstantiate(&runnable, graph));
  SHOW(cudaGraphLaunch(runnable, 0)), VALUE(peek(out)), VALUE(peek(out + 1));
  SHOW(cudaGraphExecKernelNodeSetParams(runnable, later, &adding));
  SHOW(cudaGraphLaunch(runnable, 0)), VALUE(peek(out));
  value = 1;
  cudaGraphExecUpdateResultInfo update;
  SHOW(cudaGraphKernelNodeSetParams(earlier, &filling));
  SHOW(cudaGraphExecUpdate(runnable, graph, &update)), VALUE(update.result);
  SHOW(cudaGraphLaunch(runnable, 0)), VALUE(peek(out));
  SHOW(cudaGraphNodeSetEnabled(runnable, later, 0));
  SHOW(cudaGraphLaunch(runnable, 0)), VALUE(peek(out));
  cudaGraphCreate(&parent, 0);
  SHOW(cudaGraphAddChildGraphNode(&child, parent, nullptr, 0, graph));
  SHOW(cudaGraphAddMemcpyNode1D(&copied, parent, &child, 1, result, out, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaGraphExecUpdate(runnable, parent, &update)), VALUE(update.result);
  SHOW(cudaGraphClone(&clone, parent));
  cudaGraphDestroy(parent), cudaGraphExecDestroy(runnable);
  SHOW(cudaGraphInstantiate(&runnable, clone));
  cudaGraphLaunch(runnable, 0), cudaDeviceSynchronize(), VALUE(*result);
  SHOW(cudaGraphAddDependencies(graph, &later, &cleared, NO_DATA 1));
  SHOW(cudaGraphInstantiate(&runnable, graph));
  adding.blockDim = 2000;
  SHOW(cudaGraphAddKernelNode(&later, graph, nullptr, 0, &adding));
}

static void after_fault() {
  int *out, n;
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW(cudaMalloc(&out, 4));
  SHOW(cudaGetDeviceCount(&n));
  LAUNCH(nothing<<<1, 1>>>());
  SHOW(cudaDeviceReset());
}

static void overrun() {
  int *out = cells();
  fill<<<1, 32>>>(out + 1020, 1);
  SHOW(cudaDeviceSynchronize()), VALUE(peek(out + 1023));
}

static void wild() { fill<<<1, 1>>>((int *)0x1000, 1), after_fault(); }
static void misaligned() { fill<<<1, 1>>>((int *)((char *)cells() + 1), 1), after_fault(); }
static void assertion() { insist<<<1, 1>>>(2), after_fault(); }
static void trap() { give_up<<<1, 1>>>(), after_fault(); }

int main(int argc, char **argv) {
  static const Topic topics[] = {
      {"attributes", attributes}, {"devices", devices},   {"allocation", allocation}, {"copies", copies},
      {"symbols", symbols},       {"launches", launches}, {"functions", functions},   {"streams", streams},
      {"captures", captures},     {"graphs", graphs},     {"wild", wild},             {"misaligned", misaligned},
      {"assertion", assertion},   {"trap", trap},         {"overrun", overrun}};
  return ask_topic(topics, argc, argv);
}
