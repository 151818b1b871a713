// Pools that are still used when their rows have no length, or a negative one. Any argument adds such inputs.
#include "../../../cases/harness.cuh"

#define EACH(i, count) _Pragma("unroll 1") for (int i = 0; i < count; i++)

// What the launch gives beyond whole rows may be negative, and the width has no sign.
__global__ void short_last_row(const float *in, float *out, unsigned w, int shift) {
  extern __shared__ float unsigned_pool[];
  float *A = unsigned_pool, *B = unsigned_pool + 32 * w, sum = 0;
  int x = threadIdx.x;
  EACH(y, w) {
    A[x * w + y] = in[x + y];
    if (x < 31) B[x * w + y] = in[2 * x + y];
  }
  __syncthreads();
  EACH(y, w) if (x > 0 && x < 31) sum += A[x * w + y] * B[x * w + y - shift];
  out[x] = sum;
}

// The second array moves by the pads of the first, and its tail with it.
__global__ void tail(const float *in, float *out, int w, int shift) {
  extern __shared__ float tail_pool[];
  float *A = tail_pool, *B = tail_pool + 32 * w, sum = 0;
  int x = threadIdx.x;
  EACH(y, w) A[x * w + y] = in[x + y], B[x * w + y] = in[2 * x + y];
  B[32 * w + x] = in[x];
  __syncthreads();
  EACH(y, w) sum += A[x * w + y] * B[x * w + y + shift];
  out[x] = sum + B[32 * w + 31 - x];
}

// One index of the tail is whole rows.
__global__ void slot(const float *in, float *out, int w, int shift) {
  extern __shared__ float slot_pool[];
  float *bias = slot_pool, *M = slot_pool + 32;
  int x = threadIdx.x;
  bias[x] = in[x];
  M[32 * w + x] = in[x + 1];
  EACH(y, w) M[x * w + y] = in[x + y];
  __syncthreads();
  float sum = M[32 * w];
  EACH(y, w) sum += M[x * w + y + shift] * y;
  out[x] = sum + bias[x];
}

// A flat index would be divided by the width.
__global__ void reused(const float *in, float *out, int w) {
  extern __shared__ float reused_pool[];
  float *A = reused_pool, *B = reused_pool + 32 * w, sum = 0;
  int x = threadIdx.x;
  EACH(y, w) A[x * w + y] = in[x + y], B[x * w + y] = in[2 * x + y];
  __syncthreads();
  EACH(y, w) sum += A[x * w + y] * B[x * w + y];
  __syncthreads();
  A[x] = sum + x;
  __syncthreads();
  out[x] = A[31 - x];
}

// A negative width means that there is no tile.
__global__ void optional(const float *in, float *out, int w, int shift) {
  extern __shared__ float optional_pool[];
  float *bias = optional_pool, *M = optional_pool + 40, sum = 0;
  int x = threadIdx.x;
  bias[x] = in[x];
  if (x < 8) bias[32 + x] = in[x + 5];
  EACH(y, w) M[x * w + y] = in[x + y];
  __syncthreads();
  EACH(y, w) sum += M[x * w + y - shift] * y;
  out[x] = sum + bias[31 - x];
}

size_t with_tail(int w) { return (64 * w + 32) * sizeof(float); }
size_t with_bias(int w) { return (40 + (w > 0 ? 32 * w : 0)) * sizeof(float); }

void run(int w, int shift, int extra) {
  float *in = input<float>(2048, 10), *out = input<float>(32, 1);
  optional<<<1, 32, with_bias(w)>>>(in, out, w, shift), print_checksum(out, 32);
  if (w < 0) return;
  unsigned width = w;
  short_last_row<<<1, 32, (64 * width + extra) * sizeof(float)>>>(in, out, width, shift), print_checksum(out, 32);
  tail<<<1, 32, with_tail(w)>>>(in, out, w, shift), print_checksum(out, 32);
  slot<<<1, 32, (64 + 32 * w) * sizeof(float)>>>(in, out, w, shift), print_checksum(out, 32);
  reused<<<1, 32, (64 * w + 32) * sizeof(float)>>>(in, out, w), print_checksum(out, 32);
}

int main(int argc, char **) {
  run(atoi("32"), atoi("0"), atoi("0"));
  for (int w : {-2, -1, 0, 32, 45})
    if (argc > 1) run(w, 1, w > 8 ? -8 : 0);
}
