// Kernels of the usual kinds, as they are first written. A layout can remove every conflict here.
#include "../../../cases/harness.cuh"

#define FFT_SIZE 256
#define FFT_BITS 8

// Radix 2, in place, after a bit-reversed load.
__global__ void fft(const float2 *in, float2 *out) {
  __shared__ float2 data[FFT_SIZE];
  for (int i = threadIdx.x; i < FFT_SIZE; i += blockDim.x)
    data[__brev(i) >> (32 - FFT_BITS)] = in[blockIdx.x * FFT_SIZE + i];
  for (int half = 1; half < FFT_SIZE; half *= 2) {
    __syncthreads();
    int k = threadIdx.x & (half - 1), top = (threadIdx.x - k) * 2 + k;
    float sine, cosine;
    sincospif(-float(k) / half, &sine, &cosine);
    float2 a = data[top], b = data[top + half];
    float2 turned = make_float2(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
    data[top] = make_float2(a.x + turned.x, a.y + turned.y);
    data[top + half] = make_float2(a.x - turned.x, a.y - turned.y);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < FFT_SIZE; i += blockDim.x) out[blockIdx.x * FFT_SIZE + i] = data[i];
}

__global__ void bit_reverse(const float *in, float *out) {
  __shared__ float line[1024];
  line[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = line[__brev(threadIdx.x) >> 22];
}

// Radix 4, out of place between two buffers.
__global__ void stockham(const float *in, float *out) {
  __shared__ float buffer[2][256];
  int t = threadIdx.x, from = 0;
  for (int r = 0; r < 4; r++) buffer[0][t + 64 * r] = in[t + 64 * r];
  for (int span = 1; span < 256; span *= 4, from ^= 1) {
    __syncthreads();
    float v[4];
    for (int r = 0; r < 4; r++) v[r] = buffer[from][t + 64 * r];
    int first = t / span * span * 4 + t % span;
    buffer[from ^ 1][first] = v[0] + v[1] + v[2] + v[3];
    buffer[from ^ 1][first + span] = v[0] - v[1] + v[2] - v[3];
    buffer[from ^ 1][first + 2 * span] = v[0] + v[1] - v[2] - v[3];
    buffer[from ^ 1][first + 3 * span] = v[0] - v[1] - v[2] + v[3];
  }
  __syncthreads();
  for (int r = 0; r < 4; r++) out[t + 64 * r] = buffer[from][t + 64 * r];
}

// A Walsh transform. The compiler joins the two neighbours of the last stage, though the program does not.
__global__ void walsh(const float *in, float *out, int size) {
  extern __shared__ float terms[];
  for (int i = threadIdx.x; i < size; i += blockDim.x) terms[i] = in[i];
  for (int stride = size / 2; stride > 1; stride /= 2) {
    __syncthreads();
    int low = threadIdx.x & (stride - 1), first = 2 * (threadIdx.x - low) + low, second = first + stride;
    float a = terms[first], b = terms[second];
    terms[first] = a + b, terms[second] = a - b;
  }
  __syncthreads();
  int even = 2 * threadIdx.x, odd = even + 1;
  out[threadIdx.x] = terms[even] * terms[odd];
}

constexpr int TILE = 32;

// C = A times the transpose of B.
__global__ void gemm_nt(const float *a, const float *b, float *c, int n) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  float sum = 0;
  for (int k0 = 0; k0 < n; k0 += TILE) {
    a_tile[ty][tx] = a[(blockIdx.y * TILE + ty) * n + k0 + tx];
    b_tile[ty][tx] = b[(blockIdx.x * TILE + ty) * n + k0 + tx];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += a_tile[ty][k] * b_tile[tx][k];
    __syncthreads();
  }
  c[(blockIdx.y * TILE + ty) * n + blockIdx.x * TILE + tx] = sum;
}

// Each thread keeps 4 x 4 results; the tile of A is stored transposed.
template <int BM, int BN, int BK> __global__ void gemm_registers(const float *a, const float *b, float *c, int n) {
  __shared__ float As[BK * BM];
  __shared__ float Bs[BK * BN];
  int row = threadIdx.x / (BN / 4) * 4, column = threadIdx.x % (BN / 4) * 4;
  float sum[4][4] = {};
  for (int k0 = 0; k0 < n; k0 += BK) {
    for (int i = threadIdx.x; i < BM * BK; i += blockDim.x) As[i % BK * BM + i / BK] = a[i / BK * n + k0 + i % BK];
    for (int i = threadIdx.x; i < BK * BN; i += blockDim.x) Bs[i] = b[(k0 + i / BN) * n + i % BN];
    __syncthreads();
    for (int k = 0; k < BK; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sum[i][j] += As[k * BM + row + i] * Bs[k * BN + column + j];
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c[(row + i) * n + column + j] = sum[i][j];
}

// With 8 x 8 results a thread and vector loads. The compiler reads the tiles 16 bytes at a time.
__global__ void gemm_vectors(const float *a, const float *b, float *c) {
  __shared__ __align__(16) float a_slab[8][128];
  __shared__ __align__(16) float b_slab[8][128];
  int t = threadIdx.x, tx = t % 16, ty = t / 16;
  float4 four = ((const float4 *)a)[t];
  a_slab[t % 2 * 4 + 0][t / 2] = four.x;
  a_slab[t % 2 * 4 + 1][t / 2] = four.y;
  a_slab[t % 2 * 4 + 2][t / 2] = four.z;
  a_slab[t % 2 * 4 + 3][t / 2] = four.w;
  reinterpret_cast<float4 *>(&b_slab[t / 32][t % 32 * 4])[0] = ((const float4 *)b)[t];
  __syncthreads();
  float sum[8][8] = {}, total = 0;
  for (int k = 0; k < 8; k++) {
    float left[8], right[8];
    for (int i = 0; i < 8; i++) left[i] = a_slab[k][ty * 8 + i];
    for (int i = 0; i < 8; i++) right[i] = b_slab[k][tx * 8 + i];
    for (int i = 0; i < 64; i++) sum[i / 8][i % 8] += left[i / 8] * right[i % 8];
  }
  for (int i = 0; i < 64; i++) total += sum[i / 8][i % 8] * i;
  c[t] = total;
}

#define RADIUS 1
#define SIDE 16

__global__ void stencil(const float *in, float *out, int width) {
  __shared__ float patch[SIDE + 2 * RADIUS][SIDE + 2 * RADIUS];
  int x = threadIdx.x + RADIUS, y = threadIdx.y + RADIUS, at = y * width + x;
  patch[y][x] = in[at];
  if (threadIdx.x < RADIUS) {
    patch[y][x - RADIUS] = in[at - RADIUS];
    patch[y][x + SIDE] = in[at + SIDE];
  }
  if (threadIdx.y < RADIUS) {
    patch[y - RADIUS][x] = in[at - RADIUS * width];
    patch[y + SIDE][x] = in[at + SIDE * width];
  }
  __syncthreads();
  out[at] = patch[y - 1][x] + patch[y + 1][x] + patch[y][x - 1] + patch[y][x + 1] - 4 * patch[y][x];
}

__device__ void order(unsigned &a, unsigned &b, bool rising) {
  if ((a > b) == rising) {
    unsigned t = a;
    a = b;
    b = t;
  }
}

__global__ void bitonic(const unsigned *in, unsigned *out) {
  __shared__ unsigned keys[512];
  keys[threadIdx.x] = in[threadIdx.x];
  keys[threadIdx.x + 256] = in[threadIdx.x + 256];
  for (unsigned size = 2; size <= 512; size *= 2)
    for (unsigned stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      unsigned at = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
      order(keys[at], keys[at + stride], !(threadIdx.x & size / 2));
    }
  __syncthreads();
  out[threadIdx.x] = keys[threadIdx.x];
  out[threadIdx.x + 256] = keys[threadIdx.x + 256];
}

// Each thread sorts a row of its own.
__global__ void insertion(const unsigned *in, unsigned *out) {
  __shared__ unsigned lists[64][8];
  for (int i = threadIdx.x; i < 512; i += 64) lists[i / 8][i % 8] = in[i];
  __syncthreads();
  unsigned *mine = lists[threadIdx.x];
  for (int i = 1; i < 8; i++)
    for (int j = i; j > 0; j--) order(mine[j - 1], mine[j], true);
  __syncthreads();
  for (int i = threadIdx.x; i < 512; i += 64) out[i] = lists[i / 8][i % 8];
}

// Each thread applies its own 4 x 4 matrix.
__global__ void small_operators(const double *matrices, const double *x, double *y) {
  __shared__ double m[64][4][4];
  for (int i = threadIdx.x; i < 64 * 16; i += 64) m[i / 16][i / 4 % 4][i % 4] = matrices[i];
  __syncthreads();
  for (int i = 0; i < 4; i++) {
    double sum = 0;
    for (int j = 0; j < 4; j++) sum += m[threadIdx.x][i][j] * x[j];
    y[threadIdx.x * 4 + i] = sum;
  }
}

// A derivative along each axis of a spectral element.
__global__ void spectral(const float *in, const float *weights, float *out) {
  __shared__ float u[8][8][8];
  int a = threadIdx.x % 8, b = threadIdx.x / 8;
  for (int k = 0; k < 8; k++) u[k][b][a] = in[k * 64 + threadIdx.x];
  __syncthreads();
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < 8; k++) sum += weights[k] * (u[k][b][a] + 2 * u[b][k][a] + 3 * u[b][a][k]);
  out[threadIdx.x] = sum;
}

int main() {
  constexpr int COUNT = 64 * 64;
  float *in = input<float>(COUNT, 10), *other = input<float>(COUNT, 10, 2), *out = input<float>(COUNT, 1);
  double *wide = input<double>(1024, 10), *wide_out = input<double>(256, 1);
  unsigned *keys = input<unsigned>(512, 1000), *sorted = input<unsigned>(512, 1);
  fft<<<2, FFT_SIZE / 2>>>((float2 *)in, (float2 *)out), print_checksum(out, 1024);
  bit_reverse<<<1, 1024>>>(in, out), print_checksum(out, 1024);
  stockham<<<1, 64>>>(in, out), print_checksum(out, 256);
  walsh<<<1, 128, 256 * sizeof(float)>>>(in, out, 256), print_checksum(out, 128);
  gemm_nt<<<dim3(2, 2), dim3(TILE, TILE)>>>(in, other, out, 64), print_checksum(out, COUNT);
  gemm_registers<64, 64, 8><<<1, 256>>>(in, other, out, 64), print_checksum(out, COUNT);
  gemm_vectors<<<1, 256>>>(in, other, out), print_checksum(out, 256);
  stencil<<<1, dim3(SIDE, SIDE)>>>(in, out, 64), print_checksum(out, COUNT);
  bitonic<<<1, 256>>>(keys, sorted), print_checksum(sorted, 512);
  insertion<<<1, 64>>>(keys, sorted), print_checksum(sorted, 512);
  small_operators<<<1, 64>>>(wide, wide, wide_out), print_checksum(wide_out, 256);
  spectral<<<1, 64>>>(in, other, out), print_checksum(out, 64);
}
