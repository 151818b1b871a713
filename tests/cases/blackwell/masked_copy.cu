// expect: clean
// flags: -arch=sm_100a
// prints: ..cdef........op..stuv...
// A masked bulk copy writes only the chosen bytes of each chunk, so its last chunk may reach past the allocation.
#include <cstdio>
#include <cuda/ptx>
namespace ptx = cuda::ptx;

__global__ void copy(char *out) {
  __shared__ alignas(16) char letters[32];
  letters[threadIdx.x] = 'a' + threadIdx.x;
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x == 0) {
    ptx::cp_async_bulk_cp_mask(ptx::space_global, ptx::space_shared, out, letters, 32, uint16_t(0x003c));
    ptx::cp_async_bulk_cp_mask(ptx::space_global, ptx::space_shared, out, letters, 16, uint16_t(0xc000));
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  }
}

int main() {
  char *out, text[26] = {};
  cudaMalloc(&out, 25);
  cudaMemset(out, '.', 25);
  copy<<<1, 32>>>(out);
  cudaMemcpy(text, out, 25, cudaMemcpyDeviceToHost);
  puts(text);
}
