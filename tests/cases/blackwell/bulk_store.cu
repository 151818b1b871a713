// flags: -arch=sm_100a
// prints: 0 0 7
// st.bulk clears exactly its bytes, and is ordered like any other store.
#include <cstdio>
#include <cuda/ptx>

__global__ void right(int *out) {
  __shared__ alignas(8) int cells[66];
  if (threadIdx.x == 0) cells[64] = 7;
  __syncthreads();
  if (threadIdx.x == 32) cuda::ptx::st_bulk(cells, 256, cuda::ptx::n32_t<0>());
  __syncthreads();
  if (threadIdx.x == 0) out[0] = cells[0], out[1] = cells[63], out[2] = cells[64];
}

__global__ void no_barrier(int *out) {
  __shared__ alignas(8) int cells[64];
  cells[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) asm volatile("st.bulk [%0], 256, 0;" ::"l"(cells) : "memory"); // expect: race
  if (threadIdx.x == 40) out[3] = cells[50];
}

__global__ void too_long(int *out, size_t bytes) {
  __shared__ alignas(8) int cells[64], others[64];
  others[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) asm volatile("st.bulk [%0], %1, 0;" ::"l"(cells), "l"(bytes) : "memory"); // expect: out-of-bounds
  __syncthreads();
  if (threadIdx.x == 0) out[3] = cells[bytes % 64] + others[bytes % 64];
}

int main() {
  int *out;
  cudaMallocManaged(&out, 16);
  right<<<1, 64>>>(out);
  no_barrier<<<1, 64>>>(out);
  too_long<<<1, 64>>>(out, 264);
  cudaDeviceSynchronize();
  printf("%d %d %d\n", out[0], out[1], out[2]);
}
