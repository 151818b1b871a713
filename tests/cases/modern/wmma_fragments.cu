// wmma loads and stores of each width, by row and by column, with and without a pad. The GPU makes other
// accesses of each, and others again when the address is generic.
#include "../harness.cuh"
#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda::wmma;
constexpr int WORDS = 32 * 48;

template <class T> struct Stored { using type = T; };
template <> struct Stored<precision::tf32> { using type = float; };

// `elsewhere` is null. Choosing between it and the tile makes the address generic.
template <class T, class Sum, int M, int N, int K, class Order, bool GENERIC = false>
__global__ void product(const unsigned *in, unsigned *out, int pitch, unsigned *elsewhere) {
  __shared__ __align__(32) unsigned tile[WORDS];
  for (int i = threadIdx.x; i < WORDS; i += 32) tile[i] = in[i] & 0x3f3f3f3f;
  __syncwarp();
  unsigned *words = GENERIC && elsewhere ? elsewhere : tile;
  auto *factors = (typename Stored<T>::type *)words;
  layout_t order = std::is_same_v<Order, row_major> ? mem_row_major : mem_col_major;
  fragment<matrix_a, M, N, K, T, Order> a;
  fragment<matrix_b, M, N, K, T, Order> b;
  fragment<accumulator, M, N, K, Sum> c;
  load_matrix_sync(a, factors, pitch / sizeof *factors);
  load_matrix_sync(b, factors + 32 / sizeof *factors, pitch / sizeof *factors);
  load_matrix_sync(c, (Sum *)(words + 16), pitch / sizeof(Sum), order);
  mma_sync(c, a, b, c);
  __syncwarp();
  store_matrix_sync((Sum *)words, c, pitch / sizeof(Sum), order);
  __syncwarp();
  for (int i = threadIdx.x; i < WORDS; i += 32) out[i] = tile[i];
}

template <class T, class Sum, int M, int N, int K, bool GENERIC = false> void run(unsigned *in, unsigned *out) {
  for (int pitch : {128, 144, 160}) {
    product<T, Sum, M, N, K, row_major, GENERIC><<<1, 32>>>(in, out, pitch, nullptr), print_checksum(out, WORDS);
    product<T, Sum, M, N, K, col_major, GENERIC><<<1, 32>>>(in, out, pitch, nullptr), print_checksum(out, WORDS);
  }
}

int main() {
  unsigned *in = (unsigned *)input<unsigned char>(4 * WORDS, 256), *out = input<unsigned>(WORDS, 1);
  run<half, half, 16, 16, 16>(in, out);
  run<half, float, 8, 32, 16>(in, out);
  run<__nv_bfloat16, float, 32, 8, 16>(in, out);
  run<signed char, int, 16, 16, 16>(in, out);
  run<precision::tf32, float, 16, 16, 8>(in, out);
  run<double, double, 8, 8, 4>(in, out);
  run<half, float, 16, 16, 16, true>(in, out);
}
