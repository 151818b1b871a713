// The rules of `__block_size__`, clusters, occupancy and large static arrays, through each way to launch or ask.
// flags: -arch=sm_90a
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda.h>
#include <cuda/std/cstdlib>
namespace cg = cooperative_groups;
int *out;
__device__ void count(int *out) {
  if (threadIdx.x + threadIdx.y) return;
  atomicAdd(out, 1), atomicExch(out + 1, gridDim.x * 100 + gridDim.y), atomicExch(out + 2, blockDim.x * 100 + blockDim.y);
  atomicExch(out + 3, cg::this_cluster().num_blocks());
}
__block_size__((16, 4, 1), (2, 2, 1)) __global__ void as_clusters(int *out) { count(out); }
__block_size__((64, 1, 1)) __global__ void sized(int *out) { count(out); }
__block_size__((1024, 1, 1), (2, 1, 1)) __global__ void wide(int *out) { count(out); }
__global__ void __cluster_dims__() needs_cluster(int *out) { count(out); }
__global__ void __cluster_dims__(2) pairs(int *out) { count(out); }
__global__ void __launch_bounds__(64, 1, 2) at_most_two(int *out) { count(out); }
__global__ void plain(int *out) { count(out); }
__global__ void big_static(int *out) {
  __shared__ int cells[16384];
  cells[threadIdx.x * 513] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x == 0) out[0] = cells[31 * 513];
}
template <int id> __global__ void barrier(int *) { asm volatile("bar.sync %0;" ::"n"(id)); }
__global__ void any_barrier(int *out) { asm volatile("bar.sync %0;" ::"r"(*out)); }
__global__ void __cluster_dims__(4) addresses(int *out) {
  __shared__ int cell;
  extern __shared__ int dynamic[];
  if (blockIdx.x != 2) return;
  out[0] = __cvta_generic_to_shared(&cell), out[1] = __cvta_generic_to_shared(dynamic);
  asm("mapa.shared::cluster.u32 %0, %1, 0;" : "=r"(out[2]) : "r"(out[0]));
  out[3] = (char *)cg::this_cluster().map_shared_rank(&cell, 3) - (char *)&cell;
}
// Address arithmetic reaches another block, as CUTLASS's does.
__global__ void __cluster_dims__(4) neighbours(int *out) {
  __shared__ unsigned cells[64];
  unsigned address = __cvta_generic_to_shared(&cells[threadIdx.x * 7 % 64]), value, rank;
  cells[threadIdx.x] = blockIdx.x * threadIdx.x;
  cg::this_cluster().sync();
  asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(value) : "r"(address & ~(1 << 24)) : "memory");
  asm("getctarank.shared::cluster.u32 %0, %1;" : "=r"(rank) : "r"(address));
  atomicAdd(out, value), atomicAdd(out + 1, rank), atomicAdd(out + 2, address >> 24);
  atomicAdd(out + 3, __isShared(cg::this_cluster().map_shared_rank(cells, 1)));
  cg::this_cluster().sync();
}
template <int alignment> struct alignas(alignment) Node { int value; };
template <int alignment> __device__ int misses() {
  Node<alignment> *one = new Node<alignment>{1}, *several = new Node<alignment>[3];
  int missed = !one || !several || (size_t)one % alignment || (size_t)several % alignment;
  delete one;
  delete[] several;
  return missed;
}
__global__ void aligned(int *out) {
  atomicAdd(out, misses<32>() + misses<512>() + misses<8192>());
  void *bytes = cuda::std::aligned_alloc(1 << 16, 1 << 16);
  atomicAdd(out + 1, bytes && (size_t)bytes % (1 << 16) == 0);
  free(bytes);
}

static void show(const char *kernel, const char *what, int code) {
  cudaGetLastError();
  cudaError_t wait = cudaDeviceSynchronize();
  printf("%s, %s: %d %d; %d %d %d %d\n", kernel, what, code, wait, out[0], out[1], out[2], out[3]);
  out[0] = out[1] = out[2] = out[3] = 0;
}
template <class Function> Function *driver(const char *name) {
  void *function;
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
  return (Function *)function;
}
#define DRIVER(name) driver<decltype(name)>(#name)
static cudaLaunchConfig_t config_of(dim3 grid, dim3 block, dim3 cluster) {
  static cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  return {grid, block, 0, 0, &attribute, cluster.x != 0};
}
typedef void Kernel(int *);
static void *arguments[] = {&out};

static void try_block(const char *name, Kernel *kernel, dim3 block) {
  printf("block %u,%u\n", block.x, block.y);
  show(name, "runtime", cudaLaunchKernel((void *)kernel, dim3(4, 3), block, arguments));
  show(name, "cooperative", cudaLaunchCooperativeKernel((void *)kernel, dim3(4, 3), block, arguments));
  cudaFunction_t function;
  cudaGetFuncBySymbol(&function, (void *)kernel);
  show(name, "driver", DRIVER(cuLaunchKernel)(function, 4, 3, 1, block.x, block.y, 1, 0, 0, arguments, 0));
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t exec;
  cudaKernelNodeParams node_parameters = {(void *)kernel, dim3(4, 3), block, 0, arguments};
  cudaGraphCreate(&graph, 0);
  cudaError_t code = cudaGraphAddKernelNode(&node, graph, 0, 0, &node_parameters);
  show(name, "graph node", code);
  if (code) return;
  cudaGraphKernelNodeGetParams(node, &node_parameters);
  printf("node: grid %u,%u, block %u,%u\n", node_parameters.gridDim.x, node_parameters.gridDim.y,
         node_parameters.blockDim.x, node_parameters.blockDim.y);
  show(name, "graph instance", code = cudaGraphInstantiate(&exec, graph));
  if (!code) show(name, "graph launch", cudaGraphLaunch(exec, 0));
}

static void try_clusters(const char *name, Kernel *kernel, dim3 block) {
  cudaFuncAttributes is;
  cudaFuncGetAttributes(&is, kernel);
  printf("%s: %d threads, must be set %d, cluster %d,%d,%d\n", name, is.maxThreadsPerBlock, is.clusterDimMustBeSet,
         is.requiredClusterWidth, is.requiredClusterHeight, is.requiredClusterDepth);
  for (dim3 cluster : {dim3(0), dim3(1), dim3(2), dim3(2, 2)}) {
    printf("cluster %u,%u\n", cluster.x, cluster.y);
    cudaLaunchConfig_t config = config_of(dim3(4, 2), block, cluster);
    show(name, "launch", cudaLaunchKernelEx(&config, kernel, out));
    show(name, "largest cluster", cudaOccupancyMaxPotentialClusterSize(out, kernel, &config));
    int clusters = 0, code = cudaOccupancyMaxActiveClusters(&clusters, kernel, &config);
    out[0] = clusters > 0; // how many depends on the card
    show(name, "any cluster resident", code);
  }
}

static void set_cluster(const char *name, Kernel *kernel, int width) {
  show(name, "set width", cudaFuncSetAttribute(kernel, cudaFuncAttributeRequiredClusterWidth, width));
  show(name, "launch", cudaLaunchKernel((void *)kernel, 4, 64, arguments));
  show(name, "set height", cudaFuncSetAttribute(kernel, cudaFuncAttributeRequiredClusterHeight, 1));
  show(name, "set depth", cudaFuncSetAttribute(kernel, cudaFuncAttributeRequiredClusterDepth, 1));
  show(name, "launch", cudaLaunchKernel((void *)kernel, 4, 64, arguments));
}

static void occupancy(const char *name, Kernel *kernel, int threads = 32) {
  int code = 0, sizes[] = {0, 3000, 16384, 40000};
  for (int i = 0; i < 4; i++) code |= cudaOccupancyMaxActiveBlocksPerMultiprocessor(out + i, kernel, threads, sizes[i]);
  show(name, "resident with 0, 3000, 16384 and 40000 bytes", code);
}

static void cooperate(const char *name, Kernel *kernel, int blocks_each, int bytes) {
  int multiprocessors;
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  cudaError_t code = cudaLaunchCooperativeKernel((void *)kernel, blocks_each * multiprocessors, 32, arguments, bytes);
  printf("%s, cooperative, %d blocks each: %d\n", name, blocks_each, code);
  cudaGetLastError();
}

int main() {
  cudaHostAlloc(&out, 16, cudaHostAllocMapped);
  out[0] = out[1] = out[2] = out[3] = 0;
  for (dim3 block : {dim3(1), dim3(16, 4), dim3(64), dim3(16)}) try_block("as_clusters", as_clusters, block);
  for (dim3 block : {dim3(1), dim3(32)}) try_block("sized", sized, block);
  try_block("needs_cluster", needs_cluster, 64);
  show("as_clusters", "65536 blocks high", cudaLaunchKernel((void *)as_clusters, dim3(1, 32768), 1, arguments));
  try_clusters("as_clusters", as_clusters, 1), try_clusters("sized", sized, 1);
  try_clusters("needs_cluster", needs_cluster, 64), try_clusters("pairs", pairs, 64);
  try_clusters("at_most_two", at_most_two, 64), try_clusters("plain", plain, 64);
  int clusters[2];
  for (int i = 0; i < 2; i++) {
    cudaLaunchConfig_t config = config_of(2, i ? 1024 : 1, 0);
    cudaOccupancyMaxActiveClusters(&clusters[i], wide, &config);
  }
  printf("wide: as many clusters for a block of 1 as for 1024: %d\n", clusters[0] == clusters[1]);
  for (int allowed : {0, 1}) {
    cudaFuncSetAttribute(plain, cudaFuncAttributeNonPortableClusterSizeAllowed, allowed);
    for (int blocks : {3, 16}) {
      printf("cluster %d in a grid of 16, large ones allowed: %d\n", blocks, allowed);
      cudaLaunchConfig_t config = config_of(16, 64, blocks);
      show("plain", "largest cluster", cudaOccupancyMaxPotentialClusterSize(out, plain, &config));
      show("plain", "any cluster resident", cudaOccupancyMaxActiveClusters(clusters, plain, &config));
    }
  }
  for (int threads : {1, 64, 128}) occupancy("sized", sized, threads);
  occupancy("at_most_two", at_most_two, 128);
  set_cluster("needs_cluster", needs_cluster, 2), set_cluster("pairs", pairs, 4), set_cluster("pairs", pairs, 2);
  set_cluster("at_most_two", at_most_two, 4);

  occupancy("barrier 0", barrier<0>), occupancy("barrier 1", barrier<1>), occupancy("barrier 2", barrier<2>);
  occupancy("barrier 6", barrier<6>), occupancy("barrier 15", barrier<15>), occupancy("any barrier", any_barrier);
  cooperate("barrier 15", barrier<15>, 4, 0), cooperate("barrier 15", barrier<15>, 5, 0);
  for (int percent : {0, 3, 10, 25, 50, 75, 100}) {
    printf("carve-out %d\n", percent);
    cudaFuncSetAttribute(barrier<0>, cudaFuncAttributePreferredSharedMemoryCarveout, percent);
    occupancy("barrier 0", barrier<0>);
  }
  cudaFuncSetAttribute(barrier<0>, cudaFuncAttributePreferredSharedMemoryCarveout, 25);
  cooperate("carve-out 25", barrier<0>, 3, 16384), cooperate("carve-out 25", barrier<0>, 4, 16384);
  for (cudaFuncCache cache : {cudaFuncCachePreferShared, cudaFuncCachePreferL1, cudaFuncCachePreferEqual, cudaFuncCachePreferNone}) {
    printf("cache %d\n", cache);
    cudaFuncSetCacheConfig(barrier<0>, cache), cudaFuncSetCacheConfig(barrier<1>, cache);
    occupancy("with a carve-out", barrier<0>), occupancy("without", barrier<1>);
    cudaDeviceSetCacheConfig(cache);
    occupancy("by the device", plain);
    cudaDeviceSetCacheConfig(cudaFuncCachePreferNone);
  }

  cudaFuncAttributes is;
  cudaFuncGetAttributes(&is, big_static);
  printf("big_static: %zu static, %d dynamic\n", is.sharedSizeBytes, is.maxDynamicSharedSizeBytes);
  occupancy("big_static", big_static);
  for (int bytes : {0, 16, 100000}) show("big_static", "launch", cudaLaunchKernel((void *)big_static, 1, 32, arguments, bytes));
  show("big_static", "opt in to 16", cudaFuncSetAttribute(big_static, cudaFuncAttributeMaxDynamicSharedMemorySize, 16));
  show("big_static", "launch with 32", cudaLaunchKernel((void *)big_static, 1, 32, arguments, 32));
  occupancy("big_static", big_static);
  for (int bytes : {166913, 166912})
    show("big_static", "opt in", cudaFuncSetAttribute(big_static, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  show("big_static", "launch", cudaLaunchKernel((void *)big_static, 1, 32, arguments, 166912));
  occupancy("big_static", big_static);

  show("addresses", "in rank 2", cudaLaunchKernel((void *)addresses, 4, 1, arguments, 16));
  show("neighbours", "sum", cudaLaunchKernel((void *)neighbours, 16, 64, arguments));
  show("aligned", "misses and hits", cudaLaunchKernel((void *)aligned, 1, 4, arguments));
}
