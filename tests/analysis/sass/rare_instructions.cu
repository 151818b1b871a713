// Never run: each form of access, branch and predicate that is read from machine code.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

extern __shared__ int4 memory[];

template <class T> __device__ __noinline__ void swap(T *anywhere, T *out) {
  T old = anywhere[threadIdx.x];
  anywhere[threadIdx.x] = *out;
  *out = old;
}

template <class T> __device__ void access(void *global, bool own) {
  T *shared = (T *)memory, *out = (T *)global;
  out[1] = shared[threadIdx.x * 3];
  shared[threadIdx.x * 5] = out[2];
  swap(own ? shared : out + 3, out);
}

__global__ void widths(int *out, bool own) {
  access<char>(out, own);
  access<short>(out, own);
  access<int>(out, own);
  access<int2>(out, own);
  access<int4>(out, own);
  out[9] = ((signed char *)memory)[out[8]] + ((short *)memory)[out[7]];
  __pipeline_memcpy_async(memory + threadIdx.x, out, 4);
  __pipeline_memcpy_async(memory + threadIdx.x, out, 8);
  __pipeline_memcpy_async(memory + threadIdx.x, out, 16);
}

__global__ void atomics(unsigned *out, bool own) {
  unsigned *words = (unsigned *)memory, *anywhere = own ? words : out, key = out[threadIdx.x];
  atomicAdd(&words[key], 1);
  atomicAdd(&words[0], key);
  if (key % 3) atomicMax(&words[1], key);
  out[1] = atomicExch(&words[key], 2) + atomicCAS(&words[key], 2, 3) + atomicInc(&words[key], 9);
  out[2] = atomicAdd(anywhere, key) + atomicCAS(anywhere, key, 2) + atomicAdd((float *)anywhere, 1);
  atomicAdd((double *)memory + key, 1);
}

__global__ void matrices(unsigned *out) {
  unsigned row = __cvta_generic_to_shared(memory + threadIdx.x);
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(out[0]) : "r"(row));
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(out[1]), "=r"(out[2]) : "r"(row));
#if __CUDA_ARCH__ >= 900
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %1, %1, %1};" ::"r"(row), "r"(out[3]));
#endif
}

__global__ void predicates(half2 *halves, double *doubles, int *out) {
  int same;
  for (int i = threadIdx.x; i < out[0] && doubles[i] < 1; i += 2) {
    if (__hlt(halves[i].x, halves[i + 1].y)) continue;
    out[i] = __shfl_up_sync(__activemask(), out[i], 1) + __match_all_sync(out[1], out[i], &same) + same;
    halves[i] = __hmax2(halves[i] * halves[i + 2], __hlt2(halves[i + 3], halves[i + 4]));
    if (__any_sync(out[2], out[i] & 8)) return;
  }
  doubles[0] = doubles[1] / doubles[2] + (float)out[3] / out[4];
}
