// A pointer to an array waits in shared or in global memory, and is then indexed one too far.
__global__ void through_shared(int *out, int last) {
  __shared__ int first[32], second[32];
  __shared__ int *chosen;
  int t = threadIdx.x;
  first[t] = t, second[t] = 2 * t;
  if (t == 0) chosen = last ? first : second;
  __syncthreads();
  out[t] = chosen[t + last] + second[t]; // expect: out-of-bounds
}

__global__ void through_global(int *out, int **slot, int last) {
  __shared__ int first[32], second[32];
  int t = threadIdx.x;
  first[t] = t, second[t] = 2 * t;
  if (t == 0) *slot = first;
  __syncthreads();
  out[t] = (*slot)[t + last] + second[t]; // expect: out-of-bounds
}

__global__ void through_local(int *out, int which, int last) {
  int low[4], high[4], *both[2] = {low, high};
  for (int i = 0; i < 4; i++) low[i] = out[i], high[i] = out[4 + i];
  out[8] = both[which][last]; // expect: out-of-bounds
}

int main() {
  int *out, **slot;
  cudaMalloc(&out, 128), cudaMalloc(&slot, 8);
  through_shared<<<1, 32>>>(out, 1);
  through_global<<<1, 32>>>(out, slot, 1);
  through_local<<<1, 1>>>(out, 1, -1);
  return cudaDeviceSynchronize();
}
