// Carved arrays whose indices leave their rows. With an argument they also leave their arrays, both ways.
#include "../../../cases/harness.cuh"

#define EACH(i, count) _Pragma("unroll 1") for (int i = 0; i < count; i++)

__global__ void in_the_column(const float *in, float *out, int rows, int w, int mode) {
  extern __shared__ float alike[];
  float *A = alike, *B = alike + rows * w, *C = B + rows * w;
  int x = threadIdx.x;
  EACH(y, w) A[x * w + y] = in[y], B[x * w + y] = in[x + y], C[x * w + y] = in[2 * x + y];
  __syncthreads();
  float sum = 0;
  EACH(y, w) sum += A[x * w + y] + B[x * w + y + mode] * y + C[x * w + y];
  out[x] = sum;
}

__global__ void in_the_row(const float *in, float *out, int w, int mode) {
  extern __shared__ float stacked[];
  float *D = stacked, *E = stacked + 32 * w, *F = stacked + 64 * w;
  int x = threadIdx.x;
  EACH(y, w) D[x * w + y] = in[y], E[x * w + y] = in[x + y], F[x * w + y] = in[2 * x + y];
  __syncthreads();
  float sum = 0;
  EACH(y, w) sum += E[(x + mode) * w + y] * y;
  out[x] = sum;
}

// The index of the last array is never negative, so each array keeps a pitch of its own.
__global__ void two_pitches(const float *in, float *out, int d, int n, int mode) {
  extern __shared__ float mixed[];
  float *Q = mixed, *S = mixed + n * d;
  int x = threadIdx.x;
  EACH(y, d) Q[x * d + y] = in[x + y];
  EACH(y, n) S[x * n + y] = Q[x * d] + in[y];
  __syncthreads();
  float sum = 0;
  EACH(y, n - 3) sum += S[x * n + y + (mode & 3) + (int)in[y] % 2 * (int)(Q[x * d] < 0)] * y;
  out[x] = sum;
}

// Here it may be, so all take the one pitch of which each carved offset is a multiple.
__global__ void one_for_all(const float *in, float *out, int d, int n, int mode) {
  extern __shared__ float joined[];
  float *K = joined, *P = joined + n * d, *sums = P + n * n;
  int x = threadIdx.x;
  EACH(y, d) K[x * d + y] = in[x + y];
  EACH(y, n) P[x * n + y] = in[2 * x + y];
  sums[x] = in[x];
  __syncthreads();
  float sum = 0;
  EACH(y, n) sum += P[x * n + y + mode] * y;
  out[x] = sum + sums[x];
}

// Without `wide` the first array is empty, and the second has no whole rows of it.
__global__ void may_be_empty(const float *in, float *out, int wide, int mode) {
  extern __shared__ float optional[];
  float *T = optional, *U = optional + 32 * wide;
  int x = threadIdx.x;
  EACH(y, wide) T[x * wide + y] = in[x + y];
  EACH(y, 9) U[y * 32 + x] = in[2 * x + y];
  __syncthreads();
  float sum = U[x + 224 + mode % 2];
  EACH(y, wide) sum += T[x * wide + y + mode * mode] * y;
  out[x] = sum;
}

// What lies before the matrix has no rows, and the launch leaves room after it.
__global__ void after_a_vector(const float *in, float *out, int w, int mode) {
  extern __shared__ float headed[];
  float *bias = headed, *M = headed + 40;
  int x = threadIdx.x;
  bias[x] = in[x];
  if (x < 8) bias[32 + x] = M[32 * w + x] = in[x + 5];
  EACH(y, w) M[x * w + y] = in[x + y];
  __syncthreads();
  float sum = 0;
  EACH(y, w) sum += M[x * w + y + mode] * y;
  out[x] = sum + bias[x];
}

// A static pool, with vectors that need a pad of four floats.
__global__ void fixed_rows(const float *in, float *out, int mode) {
  __shared__ __align__(16) float pool[3 * 32 * 32];
  float *G = pool, *H = pool + 32 * 32, *J = pool + 2 * 32 * 32;
  int x = threadIdx.x;
  EACH(y, 32) G[y * 32 + x] = in[y], H[y * 32 + x] = in[x + y], J[y * 32 + x] = in[2 * x + y];
  __syncthreads();
  float sum = 0;
  EACH(y, 8) {
    float4 four = *reinterpret_cast<float4 *>(&H[x * 32 + 4 * y + 4 * mode]);
    sum += four.x * y + four.y * four.z + four.w;
  }
  out[x] = sum;
}

// The launch deduces T, which an opt-in must spell out. With rows of 1 the second loop never starts.
template <class T> __global__ void deduced(const T *in, T *out, int w, int mode) {
  extern __shared__ char raw[];
  T *V = (T *)raw, *W = V + 32 * w;
  int x = threadIdx.x;
  EACH(y, w) V[x * w + y] = in[y], W[x * w + y] = in[x + y];
  __syncthreads();
  T sum = 0;
  EACH(y, w - 1) {
    int at = x * w + y - mode * mode / 8;
    sum += V[x * w + y + 1] * W[at];
  }
  out[x] = sum;
}

size_t bytes_for(int w) { return (40 + 32 * w + 8) * sizeof(float); }

void run(int w, int mode) {
  float *in = input<float>(2048, 10), *out = input<float>(32, 1);
  int n = atoi("32");
  in_the_column<<<1, n, 3 * n * w * sizeof(float)>>>(in, out, n, w, mode), print_checksum(out, 32);
  in_the_row<<<1, 32, 96 * w * sizeof(float)>>>(in, out, w, mode), print_checksum(out, 32);
  two_pitches<<<1, n, (n * w + n * n) * sizeof(float)>>>(in, out, w, n, mode), print_checksum(out, 32);
  one_for_all<<<1, n, (n * w + n * n + n) * sizeof(float)>>>(in, out, w, n, mode), print_checksum(out, 32);
  after_a_vector<<<1, 32, bytes_for(w)>>>(in, out, w, mode), print_checksum(out, 32);
  int wide = mode == 1 ? 0 : w;
  may_be_empty<<<1, 32, (32 * wide + 288) * sizeof(float)>>>(in, out, wide, mode), print_checksum(out, 32);
  deduced<<<1, 32, 64 * w * sizeof(float)>>>(in, out, w, mode), print_checksum(out, 32);
  fixed_rows<<<1, 32>>>(in, out, mode), print_checksum(out, 32);
}

int main(int argc, char **) {
  run(atoi("32"), 0);
  for (int w : {1, 3, 32, 45, 127})
    for (int mode : {-8, -1, 1, 7})
      if (argc > 1) run(w, mode);
}
