// Mistakes that show on several lines or in several kernels. The argument chooses one.
#include <cstring>

template <int N> __global__ void instances(int *out) {
  __shared__ int s[N];
  s[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = s[N - 1 - threadIdx.x];
}

__global__ void scan(int *out) {
  __shared__ int run[48];
  int at = threadIdx.x + 16;
  if (threadIdx.x < 16) run[threadIdx.x] = 0;
  run[at] = 1;
  __syncwarp();
  run[at] += run[at - 1]; __threadfence_block();
  run[at] += run[at - 2]; __threadfence_block();
  run[at] += run[at - 4]; __threadfence_block();
  out[threadIdx.x] = run[at];
}

__global__ void two_arrays(int *out) {
  __shared__ int a[64], b[64];
  a[threadIdx.x] = threadIdx.x;
  b[threadIdx.x] = 2 * threadIdx.x;
  out[threadIdx.x] = a[63 - threadIdx.x];
  out[64 + threadIdx.x] = b[63 - threadIdx.x];
}

__global__ void three_mistakes(int *out) {
  __shared__ int s[64], total;
  s[threadIdx.x] = threadIdx.x;
  int value = s[63 - threadIdx.x];
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  s[threadIdx.x] = value;
  total += s[63 - threadIdx.x] > 0 ? value : 1;
  __syncthreads();
  out[threadIdx.x] = total;
}

__global__ void too_small(int *out) {
  __shared__ int s[63], rest[64];
  rest[threadIdx.x] = 1;
  s[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = s[63 - threadIdx.x] + rest[63 - threadIdx.x];
}

template <int N> __global__ void in_global(int *out) {
  out[threadIdx.x] = N;
  __threadfence_block();
  out[64 + threadIdx.x] = out[63 - threadIdx.x];
  __threadfence_block();
  out[128 + threadIdx.x] = out[(threadIdx.x + 32) % 64];
}

__global__ void sweep(int *out) {
  __shared__ int cell[4];
  if (threadIdx.x == 0) cell[0] = 3;
  __syncthreads();
  int mine = cell[0] + threadIdx.x;
  if (threadIdx.x % 32 == 0) cell[threadIdx.x / 32] = mine + 1;
  __syncthreads();
  out[threadIdx.x] = mine + cell[0];
}

__global__ void early(int *fresh, int *out) {
  if (blockIdx.x == 0)
    *out = *fresh + 1;
  else
    *fresh = 1;
}

int main(int, char **argv) {
  int *out, *fresh;
  cudaMalloc(&fresh, 4);
  cudaMalloc(&out, 4096);
  cudaMemset(out, 0, 4096);
  auto is = [&](const char *name) { return !strcmp(argv[1], name); };
  if (is("instances") || is("small")) instances<64><<<1, 64>>>(out);
  if (is("instances") || is("large")) instances<128><<<1, 128>>>(out), instances<256><<<1, 256>>>(out);
  if (is("scan")) scan<<<1, 32>>>(out);
  if (is("two_arrays")) two_arrays<<<1, 64>>>(out);
  if (is("three_mistakes")) three_mistakes<<<1, 64>>>(out);
  if (is("too_small")) too_small<<<1, 64>>>(out);
  if (is("in_global")) in_global<1><<<1, 64>>>(out), in_global<2><<<1, 64>>>(out);
  if (is("early")) early<<<2, 1>>>(fresh, out);
  if (is("sweep")) sweep<<<1, 32>>>(out), sweep<<<1, 128>>>(out);
  return cudaDeviceSynchronize();
}
