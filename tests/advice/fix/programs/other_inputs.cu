// A layout would cure each of these, and pass on the input that is run, but not on another or in another program.
#include "../../../cases/harness.cuh"
#include "other_inputs.cuh"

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
  print_checksum(out, 1024);
}
