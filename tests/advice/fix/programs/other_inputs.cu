// A layout would cure each of these, and pass on the input that is run, but not on another or in another program.
#include "../../../cases/harness.cuh"
#include "other_inputs.cuh"
#include <mma.h>

#define RESULT out[threadIdx.y * 32 + threadIdx.x]
#define FILL(tile) tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x], __syncthreads()
#define KERNEL(name) __global__ void name(const float *in, float *out, int more)

// `unrun`: not seen to run
KERNEL(branch) {
  __shared__ float unrun[32][32];
  FILL(unrun);
  RESULT = unrun[threadIdx.x][threadIdx.y];
  if (more) RESULT += unrun[threadIdx.y / 2][threadIdx.x + more];
}

// `chosen`: not seen to run
KERNEL(choice) {
  __shared__ float chosen[32][32];
  FILL(chosen);
  RESULT = more ? chosen[threadIdx.y / 2][more] * 2 : chosen[threadIdx.x][threadIdx.y];
}

// `called`: not seen to run
__device__ float get(float (*matrix)[32], int row, int column) { return matrix[row][column]; }
KERNEL(second_call) {
  __shared__ float called[32][32];
  FILL(called);
  RESULT = get(called, threadIdx.x, threadIdx.y);
  if (more) RESULT += get(called, 1, more);
}

// `changed`: could not be shown to stay in that row
__device__ void advance(int &index, int by) { index += by; }
KERNEL(by_reference) {
  __shared__ float changed[32][32];
  FILL(changed);
  int column = threadIdx.y;
  advance(column, more);
  const float *row = changed[threadIdx.x];
  RESULT = row[column];
}

// `narrow`: could not be shown to stay in that row
KERNEL(block_from_input) {
  __shared__ float narrow[33][32];
  FILL(narrow);
  const float *row = narrow[threadIdx.y];
  RESULT = row[threadIdx.x] + narrow[threadIdx.x % 16][0];
}

// `points`: arithmetic that relies on the present layout
struct Point { float x, y, z, w, u, v, s, t; };
KERNEL(past_a_member) {
  __shared__ Point points[33];
  if (!threadIdx.y) points[threadIdx.x].x = in[threadIdx.x];
  __syncthreads();
  RESULT = (&points[threadIdx.x].x)[more * 8];
}

// `hidden`: left out
#define FLAT(i) ((float *)hidden)[i]
KERNEL(macro_left_out) {
  __shared__ float hidden[32][32];
  FILL(hidden);
  RESULT = hidden[threadIdx.x][threadIdx.y];
#ifdef MORE
  RESULT += FLAT(threadIdx.x * 7);
#endif
}

// `given`: called by code that the preprocessor or the parser left out
__device__ float turned(const float *matrix) { return matrix[threadIdx.x * 32 + threadIdx.y]; }
KERNEL(call_left_out) {
  __shared__ float given[1024];
  given[threadIdx.y * 32 + threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  RESULT = turned(given);
#ifdef MORE
  RESULT += turned(in);
#endif
}

// `passed`: a function of a header
KERNEL(header_function) {
  __shared__ float passed[32][32];
  FILL(passed);
  RESULT = entry(passed, threadIdx.x, threadIdx.y);
}

// `cells`: a macro of a header
KERNEL(header_macro) {
  __shared__ float cells[1024];
  CELL(threadIdx.y * 32 + threadIdx.x) = in[threadIdx.x];
  __syncthreads();
  RESULT = CELL(__brev(threadIdx.y * 32 + threadIdx.x) >> 22);
}

// `sized`: may be launched by code that this build does not have

// `rows`: a launch that fitted might fail
KERNEL(no_room_on_other_inputs) {
  __shared__ float rows[32][32];
  FILL(rows);
  const float *row = &rows[threadIdx.x][threadIdx.y % 16];
  RESULT = row[1];
}

// Of the templates below, the instance that a layout would break runs only with an argument.

// `vectors`: instances that ran
template <class T> __global__ void vector_rows(const T *in, T *out) {
  __shared__ __align__(16) T vectors[32][32];
  constexpr int V = 16 / sizeof(T);
  if (threadIdx.x < 32 / V) *(int4 *)&vectors[threadIdx.y][threadIdx.x * V] = ((const int4 *)in)[threadIdx.x];
  __syncthreads();
  RESULT = vectors[threadIdx.x][threadIdx.y];
}
template <class T> void launch_vector_rows(void *in, void *out) { vector_rows<<<1, dim3(32, 32)>>>((T *)in, (T *)out); }

// `raw`: elements of another size
template <class T> __global__ void typed_rows(float *out) {
  extern __shared__ __align__(16) unsigned char raw[];
  T *typed = reinterpret_cast<T *>(raw);
#pragma unroll 1
  for (int c = 0; c < 32; c++) typed[threadIdx.x * 32 + c] = c;
  out[threadIdx.x] = typed[threadIdx.x * 32 + threadIdx.x];
}
template <class T> void launch_typed_rows(float *out) { typed_rows<T><<<1, 32, 32 * 32 * sizeof(T)>>>(out); }

// A pad of 8 halves would give the chars a stride that is no multiple of 16 bytes.
// `operand`: instances that ran
template <class T, class Sum> __global__ void fragment_rows(Sum *out) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) T operand[16][64];
  for (int i = 0; i < 32; i++) operand[i / 2][i % 2 * 32 + threadIdx.x] = T(1.0f);
  __syncthreads();
  fragment<matrix_a, 16, 16, 16, T, row_major> a;
  fragment<matrix_b, 16, 16, 16, T, col_major> b;
  fragment<accumulator, 16, 16, 16, Sum> c;
  fill_fragment(c, 0);
  load_matrix_sync(a, &operand[0][0], 64);
  load_matrix_sync(b, &operand[0][32], 64);
  mma_sync(c, a, b, c);
  store_matrix_sync(out, c, 16, mem_row_major);
}

// `packs`: instances that ran
template <int N> struct alignas(4 * N) Pack { float items[N]; };
template <int N> __global__ void packed_rows(const float *in, float *out) {
  __shared__ __align__(16) float packs[32][32];
  if (threadIdx.x < 32 / N) *(Pack<N> *)&packs[threadIdx.y][threadIdx.x * N] = ((const Pack<N> *)in)[threadIdx.x];
  __syncthreads();
  RESULT = packs[threadIdx.x][threadIdx.y];
}

// `shifted`: could not be shown to stay in that row
template <int Shift> __global__ void shifted_rows(const float *in, float *out) {
  __shared__ float shifted[33][32];
  FILL(shifted);
  RESULT = (&shifted[threadIdx.x][threadIdx.y % 16])[Shift];
}

// `across`: may lie across two rows
template <int N> __global__ void filled_across(const float *in, float *out) {
  __shared__ __align__(16) float across[32][N];
  unsigned i = (threadIdx.y * 32 + threadIdx.x) * 4;
  if (i < 32 * N) *(float4 *)&across[i / N][i % N] = *(const float4 *)&in[i];
  __syncthreads();
  RESULT = across[threadIdx.x][threadIdx.y % 16];
}

// 320 rows and the dynamic memory fill 48 KiB.
// `tall`: a launch that fitted might fail
template <int Rows> __global__ void beside_dynamic(const float *in, float *out) {
  __shared__ float tall[Rows][32];
  FILL(tall);
  RESULT = tall[threadIdx.x][threadIdx.y];
}

// `over.cell`: not the `sizeof` of its struct
struct Laid { float cell[32][32]; };
KERNEL(laid_over) {
  extern __shared__ char bytes[];
  Laid &over = *reinterpret_cast<Laid *>(bytes);
  FILL(over.cell);
  RESULT = over.cell[threadIdx.x][threadIdx.y];
}

int main(int argc, char **) {
  float *in = input<float>(1024, 100), *out = input<float>(2048, 1);
  dim3 square(32, 32);
  int more = argc - 1;
  branch<<<1, square>>>(in, out, more);
  choice<<<1, square>>>(in, out, more);
  second_call<<<1, square>>>(in, out, more);
  by_reference<<<1, square>>>(in, out, more);
  block_from_input<<<1, dim3(32 + more, 16)>>>(in, out, more);
  past_a_member<<<1, square>>>(in, out, more);
  macro_left_out<<<1, square>>>(in, out, more);
  call_left_out<<<1, square>>>(in, out, more);
  header_function<<<1, square>>>(in, out, more);
  header_macro<<<1, square>>>(in, out, more);
  in_header<<<1, square, 4096>>>(in, out);
  no_room_on_other_inputs<<<1, square, more * 1024>>>(in, out, more);
  (more ? launch_vector_rows<short> : launch_vector_rows<float>)(in, out);
  (more ? launch_typed_rows<double> : launch_typed_rows<float>)(out);
  if (more) {
    fragment_rows<signed char><<<1, 32>>>((int *)out);
    packed_rows<4><<<1, square>>>(in, out);
    shifted_rows<20><<<1, square>>>(in, out);
    beside_dynamic<320><<<1, square, 8192>>>(in, out);
    filled_across<30><<<1, square>>>(in, out);
    laid_over<<<1, square, 4096>>>(in, out, more);
  } else {
    fragment_rows<half><<<1, 32>>>(out);
    packed_rows<2><<<1, square>>>(in, out);
    shifted_rows<1><<<1, square>>>(in, out);
    beside_dynamic<32><<<1, square, 8192>>>(in, out);
    filled_across<32><<<1, square>>>(in, out);
    laid_over<<<1, square, sizeof(Laid)>>>(in, out, more);
  }
  print_checksum(out, 1024);
}
