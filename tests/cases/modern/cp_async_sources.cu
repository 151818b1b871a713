// expect: clean
// Copies with no bank conflict on their shared side, whose global addresses cost wavefronts.
#include "../harness.cuh"

#define COPY(form, bytes, target, source)                                                        \
  asm volatile("cp.async." #form ".shared.global [%0], [%1], " #bytes ";\ncp.async.wait_all;" :: \
                   "r"((unsigned)__cvta_generic_to_shared(target)), "l"(source) : "memory")

__global__ void stage(const float *in, float *out) {
  __shared__ __align__(128) float words[3][64], vectors[4][64 * 4], padded[8][36];
  int t = threadIdx.x;
  COPY(ca, 4, &words[0][t], in + t);
  COPY(ca, 4, &words[1][t], in + 4 * t);
  COPY(ca, 4, &words[2][t], in + 32 * t);
  COPY(ca, 16, &vectors[0][4 * t], in + 16 * t);
  COPY(cg, 16, &vectors[1][4 * t], in + 4 * t);
  COPY(cg, 16, &vectors[2][4 * t], in + 4 * t + 4);
  COPY(cg, 16, &vectors[3][4 * t], in + t / 2 * 64 + t % 2 * 4);
  COPY(cg, 16, &padded[t / 8][t % 8 * 4], in + 4 * t);
  __syncthreads();
  out[t] = words[t / 32][t] + words[2][t] + vectors[t / 32][t] + vectors[2 + t / 32][t] + padded[t / 32][t % 32];
}

int main() {
  float *out = input<float>(64, 1);
  stage<<<1, 64>>>(input<float>(4096, 100), out);
  print_checksum(out, 64);
}
