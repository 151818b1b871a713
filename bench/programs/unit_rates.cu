// On a GPU: prints the cycles of one multiprocessor that a warp's instruction takes, when 16 warps issue nothing else.
// These are the rates of src/banks/cards.c. The tensor cores of Hopper reach theirs only with wgmma.
#include <cstdint>
#include <cstdio>

constexpr int WARPS = 16, CHAINS = 8, REPEATS = 256;

struct Chain {
  float f[4];
  double d[2];
  uint32_t r[4];
};

#define RATE(name, ...)                                                                \
  __global__ void name(Chain *chains, int *cycles) {                                   \
    Chain all[CHAINS];                                                                 \
    for (int i = 0; i < CHAINS; i++) all[i] = chains[threadIdx.x * CHAINS + i];        \
    const Chain in = chains[threadIdx.x];                                              \
    __syncthreads();                                                                   \
    int start = clock();                                                               \
    _Pragma("unroll 4") for (int repeat = 0; repeat < REPEATS; repeat++)               \
        _Pragma("unroll") for (Chain &c : all) asm volatile(__VA_ARGS__);              \
    __syncthreads();                                                                   \
    *cycles = clock() - start;                                                         \
    for (int i = 0; i < CHAINS; i++) chains[threadIdx.x * CHAINS + i] = all[i];        \
  }
#define FLOATS "+f"(c.f[0]), "+f"(c.f[1]), "+f"(c.f[2]), "+f"(c.f[3])
#define WORDS "+r"(c.r[0]), "+r"(c.r[1]), "+r"(c.r[2]), "+r"(c.r[3])
#define INPUTS "r"(in.r[0]), "r"(in.r[1]), "r"(in.r[2]), "r"(in.r[3])
#define FRAGMENTS " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%4, %5}, {%0, %1, %2, %3};"

RATE(fma_f64, "fma.rn.f64 %0, %0, %1, %1;" : "+d"(c.d[0]) : "d"(in.d[0]))
RATE(add_f64, "add.f64 %0, %0, %1;" : "+d"(c.d[0]) : "d"(in.d[0]))
RATE(ex2_f32, "ex2.approx.ftz.f32 %0, %0;" : "+f"(c.f[0]) : "r"(in.r[0]))
RATE(cvt_s32_f32, "cvt.rzi.s32.f32 %0, %0;" : "+r"(c.r[0]) : "r"(in.r[0]))
RATE(popc_b32, "popc.b32 %0, %0;" : "+r"(c.r[0]) : "r"(in.r[0]))
RATE(mma_m16n8k16_f16, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32" FRAGMENTS : FLOATS : INPUTS)
RATE(mma_m16n8k8_tf32, "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32" FRAGMENTS : FLOATS : INPUTS)
RATE(mma_m16n8k32_s8, "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32" FRAGMENTS : WORDS : INPUTS)
RATE(mma_m8n8k4_f64, "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%2}, {%0, %1};"
     : "+d"(c.d[0]), "+d"(c.d[1]) : "d"(in.d[0]))

#define EIGHT(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])

__global__ void __launch_bounds__(32 * WARPS) wgmma_m64n64k16_f16(Chain *chains, int *cycles) {
  __shared__ __align__(1024) uint32_t tile[2048];
  for (int i = threadIdx.x; i < 2048; i += blockDim.x) tile[i] = 0;
  const Chain in = chains[threadIdx.x];
  uint64_t descriptor = __cvta_generic_to_shared(tile) >> 4 | 8ull << 16 | 16ull << 32;
  float d[32] = {};
  __syncthreads();
  int start = clock();
  asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll 8
  for (int repeat = 0; repeat < REPEATS * CHAINS; repeat++)
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, "
                 "%12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
                 "{%32, %33, %34, %35}, %36, 1, 1, 1, 0;"
                 : EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24) : INPUTS, "l"(descriptor));
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24));
  __syncthreads();
  *cycles = clock() - start;
  for (float sum : d) chains[threadIdx.x].f[0] += sum;
}

int main() {
#define NAMED(kernel) {#kernel, kernel}
  const struct {
    const char *name;
    void (*entry)(Chain *, int *);
  } kernels[] = {NAMED(fma_f64),          NAMED(add_f64),         NAMED(ex2_f32),          NAMED(cvt_s32_f32),
                 NAMED(popc_b32),         NAMED(mma_m16n8k16_f16), NAMED(mma_m16n8k8_tf32), NAMED(mma_m16n8k32_s8),
                 NAMED(mma_m8n8k4_f64),   NAMED(wgmma_m64n64k16_f16)};
  Chain *chains;
  int *cycles, taken;
  cudaMalloc(&chains, 32 * WARPS * CHAINS * sizeof *chains), cudaMalloc(&cycles, sizeof taken);
  for (auto kernel : kernels) {
    cudaMemset(chains, 0, 32 * WARPS * CHAINS * sizeof *chains);
    for (int run = 0; run < 2; run++) kernel.entry<<<1, 32 * WARPS>>>(chains, cycles);
    if (cudaMemcpy(&taken, cycles, sizeof taken, cudaMemcpyDeviceToHost)) return 1;
    printf("%-20s %6.2f\n", kernel.name, (double)taken / (WARPS * CHAINS * REPEATS));
  }
}
