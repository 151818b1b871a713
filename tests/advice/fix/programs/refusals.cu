// Each kernel but the last has conflicts that a layout would remove, and a use that no edit can be sure of.
#include "../../../cases/harness.cuh"

#define RESULT out[threadIdx.y * 32 + threadIdx.x]

__device__ __noinline__ float pick(const float *matrix, int row, int column) { return matrix[row * 32 + column]; }

__global__ void flattened(const float *in, float *out) {
  __shared__ float flat[32][32];
  flat[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  RESULT = pick(&flat[0][0], threadIdx.x, threadIdx.y);
}

struct Handle { float *first; };

__global__ void stored(const float *in, float *out) {
  __shared__ float kept[1024];
  Handle handle;
  handle.first = kept;
  kept[threadIdx.y * 32 + threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  RESULT = handle.first[threadIdx.x * 32 + threadIdx.y];
}

__device__ float column_entry(const float *matrix) { return matrix[threadIdx.x * 32 + threadIdx.y]; }

// The run never passes global memory to the function, but another input would.
__global__ void either_memory(const float *in, float *out, bool direct) {
  __shared__ float copy[1024];
  copy[threadIdx.y * 32 + threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  RESULT = column_entry(copy);
  if (direct) RESULT = column_entry(in);
}

__global__ void either_pointer(const float *in, float *out, bool direct) {
  __shared__ float cache[1024];
  cache[threadIdx.y * 32 + threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  const float *source = cache;
  if (direct) source = in;
  RESULT = source[threadIdx.x * 32 + threadIdx.y];
}

__global__ void left_out(const float *in, float *out) {
  __shared__ float hidden[1024];
  hidden[threadIdx.y * 32 + threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
#ifdef UNTRANSPOSED
  RESULT = hidden[threadIdx.y * 32 + threadIdx.x];
#else
  RESULT = hidden[threadIdx.x * 32 + threadIdx.y];
#endif
}

// The second subscript runs past its row.
__global__ void past_the_row(const float *in, float *out) {
  __shared__ float spilt[32][32];
  spilt[0][threadIdx.y * 32 + threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  RESULT = spilt[threadIdx.x][threadIdx.y];
}

// Only the accesses of a run show this one, since all elements are equal.
__global__ void equal_elements(float *out, int shift) {
  __shared__ float level[34][32];
  for (int row = threadIdx.y; row < 34; row += 32) level[row][threadIdx.x] = 1;
  __syncthreads();
  RESULT = level[threadIdx.x][threadIdx.y % 8 + shift];
}

__global__ void plain(const float *in, float *out) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  RESULT = tile[threadIdx.x][threadIdx.y];
}

int main() {
  float *in = input<float>(1024, 100), *out = input<float>(1024, 1);
  dim3 square(32, 32);
  flattened<<<1, square>>>(in, out), print_checksum(out, 1024);
  stored<<<1, square>>>(in, out), print_checksum(out, 1024);
  either_memory<<<1, square>>>(in, out, false), print_checksum(out, 1024);
  either_pointer<<<1, square>>>(in, out, false), print_checksum(out, 1024);
  left_out<<<1, square>>>(in, out), print_checksum(out, 1024);
  past_the_row<<<1, square>>>(in, out), print_checksum(out, 1024);
  equal_elements<<<1, square>>>(out, 40), print_checksum(out, 1024);
  plain<<<1, square>>>(in, out), print_checksum(out, 1024);
}
