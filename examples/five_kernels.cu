// Five kernels with bank conflicts, to try `warpgrind fix` on. Prints each one's checksum and least time.
//
//   five_kernels [BLOCKS [REPEATS]]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void transpose(const float *in, float *out) {
  __shared__ float tile[32][32];
  in += blockIdx.x * 1024, out += blockIdx.x * 1024;
  for (int y = threadIdx.y; y < 32; y += 8) tile[y][threadIdx.x] = in[y * 32 + threadIdx.x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) out[y * 32 + threadIdx.x] = tile[threadIdx.x][y];
}

// Radix 2 on 512 points, in place, after a bit-reversed load.
__global__ void fft(const float2 *in, float2 *out) {
  __shared__ float2 data[512];
  for (int i = threadIdx.x; i < 512; i += 256) data[__brev(i) >> 23] = in[blockIdx.x * 512 + i];
  for (int half = 1; half < 512; half *= 2) {
    __syncthreads();
    int k = threadIdx.x & (half - 1), top = (threadIdx.x - k) * 2 + k;
    float sine, cosine;
    __sincosf(-3.14159265f * k / half, &sine, &cosine);
    float2 a = data[top], b = data[top + half];
    float2 turned = make_float2(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
    data[top] = make_float2(a.x + turned.x, a.y + turned.y);
    data[top + half] = make_float2(a.x - turned.x, a.y - turned.y);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 512; i += 256) out[blockIdx.x * 512 + i] = data[i];
}

// A 64 x 32 matrix times the transpose of another; each thread keeps 4 x 4 results.
__global__ void gemm(const float *in, float *out) {
  __shared__ float a_tile[8 * 64], b_tile[8][64];
  in += blockIdx.x * 4096, out += blockIdx.x * 4096;
  int row = threadIdx.x / 16 * 4, column = threadIdx.x % 16 * 4;
  float sum[4][4] = {};
  for (int k0 = 0; k0 < 32; k0 += 8) {
    for (int i = threadIdx.x; i < 512; i += 256) {
      a_tile[i % 8 * 64 + i / 8] = in[i / 8 * 32 + k0 + i % 8];
      b_tile[i % 8][i / 8] = in[2048 + i / 8 * 32 + k0 + i % 8];
    }
    __syncthreads();
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sum[i][j] += a_tile[k * 64 + row + i] * b_tile[k][column + j];
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    *(float4 *)&out[(row + i) * 64 + column] = make_float4(sum[i][0], sum[i][1], sum[i][2], sum[i][3]);
}

__global__ void bitonic(const float *in, float *out) {
  __shared__ float keys[512];
  for (int i = threadIdx.x; i < 512; i += 256) keys[i] = in[blockIdx.x * 512 + i];
  for (unsigned size = 2; size <= 512; size *= 2)
    for (unsigned stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      unsigned at = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
      float low = fminf(keys[at], keys[at + stride]), high = fmaxf(keys[at], keys[at + stride]);
      bool rising = !(threadIdx.x & size / 2);
      keys[at] = rising ? low : high;
      keys[at + stride] = rising ? high : low;
    }
  __syncthreads();
  for (int i = threadIdx.x; i < 512; i += 256) out[blockIdx.x * 512 + i] = keys[i];
}

// The upward sweep of a scan.
__global__ void sweep(const float *in, float *out) {
  extern __shared__ float node[];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) node[i] = in[blockIdx.x * 1024 + i];
  for (int span = 1; span < 1024; span *= 2) {
    __syncthreads();
    for (int right = span * (2 * threadIdx.x + 2) - 1; right < 1024; right += 2 * span * blockDim.x)
      node[right] += node[right - span];
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) out[blockIdx.x * 1024 + i] = node[i];
}

int main(int argc, char **argv) {
  int blocks = argc > 1 ? atoi(argv[1]) : 4, repeats = argc > 2 ? atoi(argv[2]) : 1;
  std::vector<float> host(size_t(blocks) * 4096);
  size_t bytes = host.size() * sizeof(float);
  unsigned seed = 1;
  for (float &value : host) value = (seed = seed * 1664525 + 1013904223) >> 28;
  float *in, *out;
  cudaMalloc(&in, bytes), cudaMalloc(&out, bytes);
  cudaMemcpy(in, host.data(), bytes, cudaMemcpyHostToDevice), cudaMemset(out, 0, bytes);
  cudaEvent_t start, stop;
  cudaEventCreate(&start), cudaEventCreate(&stop);

  auto measure = [&](const char *name, auto launch) {
    float least = 1e9, milliseconds;
    for (int i = 0; i < repeats; i++) {
      cudaEventRecord(start), launch(), cudaEventRecord(stop);
      cudaEventSynchronize(stop), cudaEventElapsedTime(&milliseconds, start, stop);
      least = std::min(least, milliseconds);
    }
    std::vector<unsigned> result(host.size());
    cudaMemcpy(result.data(), out, bytes, cudaMemcpyDeviceToHost);
    unsigned checksum = 0;
    for (unsigned word : result) checksum = checksum * 31 + (word ^ word >> 16);
    printf("%-9s %08x %8.1f us\n", name, checksum, least * 1000);
  };
  measure("transpose", [&] { transpose<<<blocks, dim3(32, 8)>>>(in, out); });
  measure("fft", [&] { fft<<<blocks, 256>>>((float2 *)in, (float2 *)out); });
  measure("gemm", [&] { gemm<<<blocks, 256>>>(in, out); });
  measure("bitonic", [&] { bitonic<<<blocks, 256>>>(in, out); });
  measure("sweep", [&] { sweep<<<blocks, 128, 1024 * sizeof(float)>>>(in, out); });
  return cudaGetLastError() != cudaSuccess;
}
