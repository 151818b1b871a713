// What --gpu must cope with, one scene to a run: `scenes NAME`. Grids are larger than the replay's sample.
#include "../../../cases/harness.cuh"
#include <cooperative_groups.h>
#include <cstring>
#include <cuda_pipeline.h>
#include <mma.h>

namespace cg = cooperative_groups;

constexpr int BLOCKS = 24, THREADS = 96, COUNT = BLOCKS * THREADS;

__device__ int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// ---- Costs that depend on the data, and so differ from block to block ----

template <class T> __global__ void gather(const unsigned *in, unsigned *out) {
  __shared__ T cells[THREADS * 4];
  unsigned key = in[global_index()];
  for (int i = threadIdx.x; i < THREADS * 4; i += THREADS) {
    T value;
    memset(&value, i, sizeof value);
    cells[i] = value;
  }
  __syncthreads();
  T scattered = cells[key % (THREADS * 4)], paired = cells[in[global_index() & ~1] % 64];
  if (key % 3 == 0) paired = cells[key % 8 * 32];
  unsigned sum = 0;
  for (unsigned byte = 0; byte < sizeof(T); byte++) sum += ((char *)&scattered)[byte] * ((char *)&paired)[byte];
  out[global_index()] += sum;
}

__global__ void __launch_bounds__(THREADS) histogram(const unsigned *in, unsigned *out) {
  extern __shared__ unsigned bins[];
  __shared__ unsigned largest;
  bins[threadIdx.x] = 0;
  if (threadIdx.x == 0) largest = 0;
  __syncthreads();
  unsigned key = in[global_index()];
  atomicAdd(&bins[key % THREADS], 1);
  atomicAdd(&bins[key % 3 * 32], key);
  atomicMax(&largest, key);
  if (key % 2) atomicAdd(&bins[0], key);
  static __device__ unsigned tallies[64];
  atomicAdd(&tallies[key % 37], 1);
  if (key % 3) atomicAdd(&tallies[63], key);
  __syncthreads();
  out[global_index()] += bins[threadIdx.x] + largest;
}

__device__ __noinline__ unsigned through(const unsigned *anywhere, unsigned index) { return anywhere[index]; }

__global__ void generic(const unsigned *in, unsigned *out) {
  __shared__ unsigned first[THREADS], second[THREADS];
  unsigned key = first[threadIdx.x] = second[threadIdx.x] = in[global_index()];
  __syncthreads();
  out[global_index()] += through(first, key % THREADS) + through(key % 2 ? second : in, key % 3 * 32);
}

__global__ void aliases(const unsigned *in, unsigned *out) {
  extern __shared__ unsigned words[];
  extern __shared__ unsigned short halves[];
  words[threadIdx.x] = in[global_index()];
  __syncthreads();
  out[global_index()] += halves[words[0] % 2 + threadIdx.x % 3 * 64];
}

// The assembler takes the load out of the inner loop.
__global__ void hoisted(const unsigned *in, unsigned *out, unsigned rounds) {
  __shared__ unsigned cells[THREADS];
  cells[threadIdx.x] = in[global_index()];
  __syncthreads();
  unsigned sum = 0, value;
#pragma unroll 1
  for (unsigned outer = 0; outer < rounds; outer++) {
    unsigned address = __cvta_generic_to_shared(&cells[threadIdx.x % 3 * 32 + outer]);
#pragma unroll 1
    for (unsigned inner = 0; inner < rounds; inner++) {
      asm volatile("ld.shared.u32 %0, [%1];" : "=r"(value) : "r"(address));
      sum = sum * sum + value;
    }
  }
  out[global_index()] += sum;
}

__global__ void copy_async(const unsigned *in, unsigned *out) {
  __shared__ unsigned cells[THREADS * 2];
  __pipeline_memcpy_async(&cells[threadIdx.x * 2], &in[global_index()], sizeof *in);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[global_index()] += cells[threadIdx.x * 2];
}

#define COPY(form, bytes, target, source, rest)                                                            \
  asm volatile("cp.async." #form ".shared.global [%0], [%1], " #bytes rest ";\ncp.async.wait_all;" ::"r"( \
                   (unsigned)__cvta_generic_to_shared(cells + (target) * bytes)),                          \
               "l"((const char *)in + (source) * bytes), "r"(key % 61 ? 16 : 4))

// Odd multipliers permute a warp's lanes, in another way for each warp.
__global__ void copies(const unsigned *in, unsigned *out) {
  __shared__ __align__(16) char all[THREADS / 32][128 * 16];
  char *cells = all[threadIdx.x / 32];
  unsigned lane = threadIdx.x % 32, key = in[global_index()], shared_key = in[global_index() - lane];
  unsigned target = lane * (shared_key | 1) % 128, source = (lane * (shared_key >> 7 | 1) + blockIdx.x) % 128;
  if (key % 8) COPY(ca, 4, target, key % 256, "");
  __syncwarp();
  COPY(ca, 8, lane * 2, key % 256, "");
  __syncwarp();
  COPY(ca, 16, target, key % 256, "");
  __syncwarp();
  COPY(cg, 16, target, source, "");
  __syncwarp();
  if (key % 4) COPY(cg, 16, lane ^ shared_key % 8, lane + blockIdx.x, "");
  __syncwarp();
  COPY(cg, 16, target, key % 64, "");
  __syncwarp();
  COPY(cg, 16, target, source, ", %2");
  out[global_index()] += cells[target * 16];
}

__global__ void fragments(const unsigned *in, unsigned *out, unsigned pitch) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half tile[16 * 64];
  __shared__ __align__(32) float product[3][16 * 16];
  for (int i = threadIdx.x; i < 16 * 64; i += THREADS) tile[i] = in[i] % 4;
  __syncthreads();
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0);
  load_matrix_sync(a, tile, pitch);
  load_matrix_sync(b, tile, 16 + blockIdx.x % 4 * 8);
  mma_sync(c, a, b, c);
  store_matrix_sync(product[threadIdx.x / 32], c, 16, mem_row_major);
  __syncthreads();
  out[global_index()] += product[0][threadIdx.x];
}

__global__ void __cluster_dims__(2) neighbours(const unsigned *in, unsigned *out) {
  __shared__ unsigned cells[THREADS];
  cg::cluster_group cluster = cg::this_cluster();
  cells[threadIdx.x] = in[global_index()];
  cluster.sync();
  out[global_index()] += cluster.map_shared_rank(cells, cluster.block_rank() ^ 1)[threadIdx.x % 3 * 32];
  cluster.sync();
}

// Each product and sum rounds, so any change in how they are fused shows in the result.
__global__ void rounding(const unsigned *in, unsigned *out, int terms) {
  __shared__ float values[THREADS];
  values[threadIdx.x] = 1.0f / (in[global_index()] + 3);
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < terms; i++) sum = sum * values[i] + values[(threadIdx.x + i) % THREADS] * 0.3f;
  out[global_index()] ^= __float_as_uint(sum);
}

void costs(const unsigned *in, unsigned *out) {
  gather<char><<<BLOCKS, THREADS>>>(in, out);
  gather<short><<<BLOCKS, THREADS>>>(in, out);
  gather<int><<<BLOCKS, THREADS>>>(in, out);
  gather<int2><<<BLOCKS, THREADS>>>(in, out);
  gather<int4><<<BLOCKS, THREADS>>>(in, out);
  histogram<<<BLOCKS, THREADS, THREADS * sizeof(unsigned)>>>(in, out);
  generic<<<BLOCKS, THREADS>>>(in, out);
  aliases<<<BLOCKS, THREADS, THREADS * sizeof(unsigned)>>>(in, out);
  hoisted<<<BLOCKS, THREADS>>>(in, out, 5);
  copy_async<<<BLOCKS, THREADS>>>(in, out);
  fragments<<<BLOCKS, THREADS>>>(in, out, 64);
  neighbours<<<BLOCKS, THREADS>>>(in, out);
  rounding<<<BLOCKS, THREADS>>>(in, out, 37);
}

// Block 1 is not in the sample.
__global__ void rare_conflict(unsigned *out) {
  __shared__ unsigned cells[THREADS * 32];
  cells[threadIdx.x * (blockIdx.x == 1 ? 32 : 1)] = threadIdx.x;
  __syncthreads();
  out[global_index()] = cells[0];
}

// ---- What an instrumented kernel must share with the program ----

__constant__ unsigned factors[2];
__device__ unsigned totals[2] = {5, 6};

__global__ void accumulate(const unsigned *in, unsigned *out, bool prints) {
  static __device__ unsigned launches = 3;
  extern __shared__ unsigned large[];
  large[threadIdx.x * 160] = in[global_index()] * factors[threadIdx.x % 2];
  atomicAdd(&totals[1], large[threadIdx.x * 160]);
  if (global_index() == 0) out[0] += ++launches;
  if (global_index() == 0 && prints) printf("%u launches\n", launches);
}

// The first launch is small enough for the kernel itself to run, and most of the later ones are not replayed.
void variables(const unsigned *in, unsigned *out) {
  const int bytes = THREADS * 160 * sizeof(unsigned);
  check(cudaFuncSetAttribute(accumulate, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  for (unsigned launch = 0; launch < 20; launch++) {
    unsigned values[2] = {launch, launch + 7};
    check(cudaMemcpyToSymbol(factors, values, sizeof values));
    accumulate<<<launch ? BLOCKS : 1, THREADS, bytes>>>(in, out, launch % 9 == 0);
  }
  check(cudaMemcpyFromSymbol(out + 1, totals, sizeof totals, 0, cudaMemcpyDeviceToDevice));
}

// The replay must see the memory as it is after the earlier launch, and before this one.
__global__ void scale(unsigned *keys) {
  __shared__ unsigned cells[THREADS];
  cells[threadIdx.x] = threadIdx.x;
  __syncthreads();
  keys[global_index()] = cells[keys[global_index()]] + 1000;
}

__global__ void narrow(unsigned *keys) { keys[global_index()] %= THREADS; }

void streams(const unsigned *in, unsigned *out) {
  cudaStream_t stream;
  unsigned *managed, *pinned, *pooled;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMallocManaged(&managed, COUNT * sizeof *in));
  check(cudaMallocHost(&pinned, COUNT * sizeof *in));
  check(cudaMallocAsync(&pooled, COUNT * sizeof *in, stream));
  check(cudaDeviceSynchronize());
  for (unsigned *keys : {managed, pinned, pooled}) {
    check(cudaMemcpyAsync(keys, in, COUNT * sizeof *in, cudaMemcpyDefault, stream));
    narrow<<<BLOCKS, THREADS, 0, stream>>>(keys);
    scale<<<BLOCKS, THREADS, 0, stream>>>(keys);
    gather<int><<<BLOCKS, THREADS, 0, stream>>>(keys, out);
  }
  check(cudaStreamSynchronize(stream));
}

// ---- Faults ----

__global__ void last_block_races(unsigned *out) {
  __shared__ unsigned cells[THREADS];
  cells[threadIdx.x] = 1;
  if (blockIdx.x + 1 < gridDim.x) __syncthreads();
  out[global_index()] = cells[THREADS - 1 - threadIdx.x] > 1; // the race
}

__global__ void misaligns(unsigned *out, unsigned block) {
  __shared__ __align__(4) char bytes[THREADS * 4 + 4];
  unsigned *word = (unsigned *)(bytes + (blockIdx.x == block)) + threadIdx.x;
  *word = threadIdx.x; // the fault
  __syncthreads();
  out[global_index()] = bytes[threadIdx.x];
}

__global__ void traps() { __trap(); }

__global__ void deadlock(unsigned *out) {
  __shared__ unsigned cells[THREADS];
  cells[threadIdx.x] = 1;
  asm volatile("bar.sync %0, 96;" ::"r"(1 + threadIdx.x / 64)); // the deadlock
  atomicAdd(out, atomicAdd(out + 1, cells[0]));
}

// Busy for ever without block 1, which is not in the sample.
__global__ void race_then_work(volatile unsigned *done, unsigned *out) {
  __shared__ unsigned cells[THREADS];
  cells[threadIdx.x] = 1;
  unsigned sum = cells[THREADS - 1 - threadIdx.x] > 1;
  __syncthreads();
  if (blockIdx.x == 1) *done = 1;
  for (unsigned round = 0; !*done; round++) out[global_index()] = sum + round;
}

// ---- What cannot be replayed ----

__global__ void chain(volatile unsigned *flags, unsigned *out) {
  __shared__ unsigned carried;
  if (threadIdx.x == 0) {
    while (blockIdx.x && !flags[blockIdx.x - 1]) {}
    carried = blockIdx.x ? flags[blockIdx.x - 1] : 0;
    flags[blockIdx.x] = carried + 1;
  }
  __syncthreads();
  out[global_index()] = carried;
}

__global__ void together(const unsigned *in, unsigned *out) {
  __shared__ unsigned cells[THREADS];
  cells[threadIdx.x] = in[global_index()];
  cg::this_grid().sync();
  out[global_index()] = cells[threadIdx.x % 3 * 32];
}

__device__ unsigned *heap_cell;
__global__ void allocate() { *(heap_cell = (unsigned *)malloc(sizeof *heap_cell)) = 7; }
__global__ void read_heap(unsigned *out) { out[global_index()] = *heap_cell; }

// A launch outside the graph comes in the middle of its capture.
void graph(const unsigned *in, unsigned *out) {
  cudaStream_t captured, direct;
  cudaGraph_t recorded;
  cudaGraphExec_t ready;
  check(cudaStreamCreateWithFlags(&captured, cudaStreamNonBlocking));
  check(cudaStreamCreateWithFlags(&direct, cudaStreamNonBlocking));
  check(cudaDeviceSynchronize());
  check(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
  gather<short><<<BLOCKS, THREADS, 0, captured>>>(in, out);
  gather<int><<<BLOCKS, THREADS, 0, direct>>>(in, out);
  check(cudaStreamEndCapture(captured, &recorded));
  check(cudaGraphInstantiate(&ready, recorded));
  check(cudaStreamSynchronize(direct));
  check(cudaGraphLaunch(ready, captured));
  check(cudaStreamSynchronize(captured));
}

__global__ void dawdle(unsigned *out, unsigned rounds) {
  __shared__ volatile unsigned cells[THREADS];
  for (unsigned i = 0; i < rounds; i++) cells[threadIdx.x] = i;
  out[global_index()] = cells[THREADS - 1 - threadIdx.x] > rounds;
}

int main(int argc, char **argv) {
  auto is = [&](const char *scene) { return argc > 1 && !strcmp(argv[1], scene); };
  unsigned *in = input<unsigned>(COUNT, 1000), *out = input<unsigned>(COUNT, 1);
  void *arguments[] = {&in, &out};
  if (is("costs")) costs(in, out);
  if (is("copies")) copies<<<BLOCKS, THREADS>>>(in, out);
  if (is("variables")) variables(in, out);
  if (is("streams")) streams(in, out);
  if (is("graph")) graph(in, out);
  if (is("rare")) rare_conflict<<<BLOCKS, THREADS>>>(out);
  if (is("race")) last_block_races<<<BLOCKS, THREADS>>>(out);
  if (is("fault")) misaligns<<<BLOCKS, THREADS>>>(out, atoi(argv[2]));
  if (is("deadlock")) deadlock<<<BLOCKS, THREADS>>>(out);
  if (is("long")) race_then_work<<<BLOCKS, THREADS>>>(input<unsigned>(1, 1), out);
  if (is("chain")) chain<<<BLOCKS, THREADS>>>(input<unsigned>(BLOCKS, 1), out);
  if (is("together")) check(cudaLaunchCooperativeKernel((void *)together, BLOCKS, THREADS, arguments));
  if (is("heap")) allocate<<<1, 1>>>(), read_heap<<<BLOCKS, THREADS>>>(out);
  if (is("ignored")) {
    traps<<<1, THREADS>>>();
    cudaDeviceSynchronize();
    rare_conflict<<<BLOCKS, THREADS>>>(out);
    return 0;
  }
  if (is("unawaited")) {
    dawdle<<<BLOCKS, THREADS>>>(out, atoi(argv[2]));
    return 0;
  }
  print_checksum(out, COUNT);
}
