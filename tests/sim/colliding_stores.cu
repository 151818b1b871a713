// Lanes of one store that hit one address. Prints each pattern's offsets, and then for each kind of store
// and each width the lane whose value each lane finds at its address, as a digit in base 32.
// The argument is the number of random patterns. colliding_stores.txt is what an H100 printed with no argument
// (nvcc 13.0, -arch=sm_90, driver 580).
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>
namespace cg = cooperative_groups;

enum Kind { SHARED, GLOBAL, GENERIC_SHARED, GENERIC_GLOBAL, VOLATILE_SHARED, VOLATILE_GLOBAL, REMOTE };
constexpr unsigned BYTES = 8192, WARPS = 2;

// A lane's element is computed from its number, which gives the address a shape, or else read from a list.
struct Pattern {
  unsigned active, shift, keep, stride, listed[32];
  __host__ __device__ unsigned computed(unsigned lane) const { return (lane >> shift & keep) * stride; }
};

#define STORE_AS(opcode, data, address, letter)                                              \
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p " opcode " [%0], " data "; }" ::letter(address), \
               "r"(word), "r"(active) : "memory")
#define STORE(opcode, address, letter)                                        \
  if (width == 1) STORE_AS(opcode ".u8", "%1", address, letter);              \
  if (width == 2) STORE_AS(opcode ".u16", "%1", address, letter);             \
  if (width == 4) STORE_AS(opcode ".u32", "%1", address, letter);             \
  if (width == 8) STORE_AS(opcode ".v2.u32", "{%1, %1}", address, letter);    \
  if (width == 16) STORE_AS(opcode ".v4.u32", "{%1, %1, %1, %1}", address, letter)

template <Kind kind, int width, bool listed>
__global__ void __cluster_dims__(kind == REMOTE ? 2 : 1)
    collide(const Pattern *patterns, unsigned char *global, bool generic_is_shared, char *found) {
  __shared__ __align__(128) unsigned char shared[WARPS * BYTES];
  unsigned number = blockIdx.x / (kind == REMOTE ? 2 : 1), lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const Pattern &pattern = patterns[number];
  unsigned offset = (listed ? pattern.listed[lane] : pattern.computed(lane)) * width % BYTES + warp * BYTES;
  unsigned active = pattern.active >> lane & 1, word = lane * 0x01010101;
  unsigned char *in_global = global + number * WARPS * BYTES + offset, *in_shared = shared + offset;
  unsigned char *at = kind == GLOBAL || kind == VOLATILE_GLOBAL ? in_global
                      : kind == GENERIC_SHARED || kind == GENERIC_GLOBAL ? (generic_is_shared ? in_shared : in_global)
                      : kind == REMOTE ? cg::this_cluster().map_shared_rank(in_shared, blockIdx.x % 2 ^ 1)
                                       : in_shared;
  unsigned address = __cvta_generic_to_shared(at);
  if (kind == REMOTE) cg::this_cluster().sync();
  if (kind == SHARED) { STORE("st.shared", address, "r"); }
  if (kind == VOLATILE_SHARED) { STORE("st.volatile.shared", address, "r"); }
  if (kind == REMOTE) { STORE("st.shared::cluster", address, "r"); }
  if (kind == GLOBAL) { STORE("st.global", at, "l"); }
  if (kind == VOLATILE_GLOBAL) { STORE("st.volatile.global", at, "l"); }
  if (kind == GENERIC_SHARED || kind == GENERIC_GLOBAL) { STORE("st", at, "l"); }
  if (kind == REMOTE) cg::this_cluster().sync(), at = in_shared;
  __syncthreads();
  char digit = '.';
  if (active) {
    digit = at[0] < 10 ? '0' + at[0] : 'a' + at[0] - 10;
    for (int i = 1; i < width; i++) digit = at[i] == at[0] ? digit : '?';
  }
  if (kind != REMOTE || blockIdx.x % 2) found[number * WARPS * 32 + threadIdx.x] = digit;
}

static std::vector<Pattern> patterns;
static unsigned computed_count;
static Pattern *device_patterns;
static unsigned char *global;
static char *device_found;

template <Kind kind, int width> void run_width(const char *name) {
  unsigned blocks = kind == REMOTE ? 2 : 1;
  std::vector<char> found(patterns.size() * WARPS * 32), again(computed_count * WARPS * 32);
  collide<kind, width, true><<<blocks * patterns.size(), WARPS * 32>>>(device_patterns, global, kind == GENERIC_SHARED, device_found);
  cudaMemcpy(found.data(), device_found, found.size(), cudaMemcpyDeviceToHost);
  collide<kind, width, false><<<blocks * computed_count, WARPS * 32>>>(device_patterns, global, kind == GENERIC_SHARED, device_found);
  cudaMemcpy(again.data(), device_found, again.size(), cudaMemcpyDeviceToHost);
  for (size_t i = 0; i < patterns.size(); i++) {
    const char *first = &found[i * WARPS * 32];
    bool agree = !memcmp(first, first + 32, 32) && (i >= computed_count || !memcmp(first, &again[i * WARPS * 32], WARPS * 32));
    printf("%s %d %zu %.32s%s\n", name, width, i, first, agree ? "" : " varies");
  }
}

template <Kind kind> void run(const char *name) {
  run_width<kind, 1>(name), run_width<kind, 2>(name), run_width<kind, 4>(name);
  run_width<kind, 8>(name), run_width<kind, 16>(name);
}

static unsigned next_random() {
  static unsigned long long state = 1;
  return (state = state * 6364136223846793005 + 1442695040888963407) >> 32;
}

int main(int argc, char **argv) {
  patterns = {{~0u, 0, 0, 1},  {~0u, 1, 31, 1}, {~0u, 2, 31, 32}, {~0u, 3, 31, 1},       {~0u, 0, 1, 1},
              {~0u, 0, 7, 1},  {~0u, 0, 15, 1}, {~0u, 0, 3, 32},  {0xfffffff8, 0, 0, 1}, {0x0f0ff0e0, 0, 0, 1},
              {0x6db6db6c, 0, 3, 3}, {0x80010100, 0, 0, 1}};
  computed_count = patterns.size();
  for (Pattern &pattern : patterns)
    for (unsigned lane = 0; lane < 32; lane++) pattern.listed[lane] = pattern.computed(lane);
  for (int i = 0; i < (argc > 1 ? atoi(argv[1]) : 20); i++) {
    static const unsigned strides[] = {1, 3, 8, 32, 128};
    Pattern pattern = {~0u};
    for (int thinning = i % 4; thinning; thinning--) pattern.active &= next_random();
    unsigned elements = 2 + next_random() % (i % 3 ? 6 : 40);
    for (unsigned &element : pattern.listed) element = next_random() % elements * strides[i % 5];
    patterns.push_back(pattern);
  }
  for (size_t i = 0; i < patterns.size(); i++) {
    printf("pattern %zu %08x", i, patterns[i].active);
    for (unsigned element : patterns[i].listed) printf(" %u", element);
    printf("\n");
  }
  cudaMalloc(&device_patterns, patterns.size() * sizeof(Pattern));
  cudaMalloc(&global, patterns.size() * WARPS * BYTES);
  cudaMalloc(&device_found, patterns.size() * WARPS * 32);
  cudaMemcpy(device_patterns, patterns.data(), patterns.size() * sizeof(Pattern), cudaMemcpyHostToDevice);
  run<SHARED>("shared"), run<GLOBAL>("global");
  run<GENERIC_SHARED>("generic-shared"), run<GENERIC_GLOBAL>("generic-global");
  run<VOLATILE_SHARED>("volatile-shared"), run<VOLATILE_GLOBAL>("volatile-global"), run<REMOTE>("remote");
  return cudaDeviceSynchronize();
}
