// expect: clean
// A stored pointer is replaced by one to the next array, which has the value that the first one's end had.
// Local arrays are reached from their middle, from their end and in a recursion.
// prints: 62 15
#include <cstdio>

__global__ void replaced(int *out, int n) {
  __shared__ int first[32], second[32];
  __shared__ int *chosen;
  int t = threadIdx.x;
  first[t] = t, second[t] = 2 * t;
  if (t == 0) chosen = first + n;
  __syncthreads();
  int own = chosen[t - n];
  __syncthreads();
  if (t == 0) chosen = second;
  __syncthreads();
  out[t] = chosen[own];
}

__device__ __noinline__ int descend(const int *end, int depth) {
  int mine[2] = {depth, end[-1] + depth};
  return depth ? descend(mine + 2, depth - 1) : end[-1];
}

__global__ void locals(int *out, int n) {
  int a[4], b[4];
  for (int i = 0; i < 4; i++) a[i] = i, b[i] = 2 * i;
  out[0] = (a + 2)[n] + descend(b + 4, 3); // 3 + (6 + 3 + 2 + 1)
}

int main() {
  int *out, host[32];
  cudaMalloc(&out, sizeof host);
  replaced<<<1, 32>>>(out, 32);
  locals<<<1, 1>>>(out, 1);
  cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d %d\n", host[31], host[0]);
}
