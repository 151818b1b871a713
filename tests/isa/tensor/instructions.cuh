// Instructions for the test kernels. They are macros, so that findings name the kernels' own lines.
#pragma once
#include "../../cases/harness.cuh"
#include <cstring>
#include <cuda.h>
#include <cuda_fp16.h>

__device__ inline unsigned shared(const void *pointer) { return __cvta_generic_to_shared(pointer); }

__device__ inline unsigned in_block(const void *pointer, unsigned rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared(pointer)), "r"(rank));
  return address;
}

// A matrix of halves with no swizzle, whose 8x8 pieces lie in pairs along k, `step` bytes from one to the other.
__device__ inline uint64_t descriptor(const void *matrix, unsigned step = 128) {
  return shared(matrix) >> 4 | step >> 4 << 16 | uint64_t(2 * step >> 4) << 32;
}

#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")
#define CLUSTER_SYNC() PTX("barrier.cluster.arrive; barrier.cluster.wait;")
#define PROXY_FENCE() PTX("fence.proxy.async;")
#define INIT(barrier, count) PTX("mbarrier.init.shared.b64 [%0], %1; fence.proxy.async;", "r"(shared(barrier)), "r"(count))
#define ARRIVE(barrier) PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(shared(barrier)))
#define EXPECT(barrier, bytes) PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(shared(barrier)), "r"(bytes))
#define WAIT(barrier, parity)                                                                              \
  PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], %1; @!p bra again; }", \
      "r"(shared(barrier)), "r"(parity))
#define COUNTED ".mbarrier::complete_tx::bytes"
#define BULK_LOAD(to, from, bytes, barrier)                                                          \
  PTX("cp.async.bulk.shared::cluster.global" COUNTED " [%0], [%1], %2, [%3];", "r"(shared(to)), "l"(from), \
      "r"(bytes), "r"(shared(barrier)))
#define BULK_STORE(to, from, bytes) \
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;", "l"(to), "r"(shared(from)), "r"(bytes))
#define BULK_WAIT() PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;")
#define TENSOR_LOAD(to, map, x, y, barrier)                                                                    \
  PTX("cp.async.bulk.tensor.2d.shared::cluster.global" COUNTED " [%0], [%1, {%2, %3}], [%4];", "r"(shared(to)), \
      "l"(map), "r"(x), "r"(y), "r"(shared(barrier)))
#define TENSOR_STORE(map, x, y, from)                                                                     \
  PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];", "l"(map), "r"(x), "r"(y), \
      "r"(shared(from)))
#define LDMATRIX_X4(r, trans, row)                                                        \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" trans ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(shared(row)) : "memory")
#define MMA(d, a, b0, b1)                                                                                     \
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
#define WGMMA(d, a, ...)                                                                                       \
  asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, " \
               "%5, 1, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;"                                            \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(descriptor(a)), "l"(descriptor(__VA_ARGS__)) : "memory")
#define WGMMA_WAIT(d) \
  asm volatile("wgmma.wait_group.sync.aligned 0;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) :: "memory")

constexpr int SIDE = 64, WORDS = SIDE * SIDE;

// What every kernel gets. The maps cover `in` and `out` as SIDE x SIDE words, in boxes of 16 x 8.
struct Buffers {
  CUtensorMap in_map, out_map;
  const unsigned *in;
  const half *halves;
  unsigned *out;
  CUtensorMap *spare_map;
  int zero; // that the compiler does not know
};
#define KERNEL(name) __global__ void name(const __grid_constant__ Buffers b)

struct Case {
  const char *name;
  void (*kernel)(Buffers);
  int blocks, threads;
};
#define CASE(name, blocks, threads) {#name, name, blocks, threads}

inline CUtensorMap square_map(const unsigned *words) {
  decltype(&cuTensorMapEncodeTiled) encode;
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault));
  cuuint64_t sizes[] = {SIDE, SIDE}, strides[] = {SIDE * 4};
  cuuint32_t box[] = {16, 8}, steps[] = {1, 1};
  CUtensorMap map;
  if (encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, (void *)words, sizes, strides, box, steps, {}, {}, {}, {}))
    exit(1);
  return map;
}

// Runs the case that the argument names, or else all, and prints each one's checksum or error.
template <size_t COUNT> int run_cases(const Case (&cases)[COUNT], int argc, char **argv) {
  for (const Case &each : cases) {
    if (argc > 1 && strcmp(argv[1], each.name)) continue;
    Buffers b = {};
    b.in = input<unsigned>(WORDS, 1 << 20), b.halves = input<half>(WORDS, 9), b.out = input<unsigned>(WORDS, 1);
    b.in_map = square_map(b.in), b.out_map = square_map(b.out);
    check(cudaMalloc(&b.spare_map, sizeof(CUtensorMap)));
    each.kernel<<<each.blocks, each.threads>>>(b);
    printf("%s ", each.name);
    if (cudaError_t status = cudaDeviceSynchronize())
      return puts(cudaGetErrorName(status)), 0;
    print_checksum(b.out, WORDS);
  }
  return 0;
}
