// Undefined values that pass through libraries and shuffles, and threads that leave early. What is dropped is no fault.
#include "cases.cuh"
#include <cuda_fp16.h>
#define t int(threadIdx.x)

// Lanes from 2 n on compute with unwritten values. The shuffle drops their results, too late for the compiler to know.
#define UNWRITTEN(type)              \
  __shared__ type s[32];             \
  if (t < 2 * n) s[t] = in[t] + 1;   \
  __syncthreads();                   \
  type x = s[t]
#define DROP(value) sum += __shfl_sync(~0u, value, t & 7)

CASE(float_functions_dropped, 1, 32) {
  UNWRITTEN(float);
  float sum = 0, sine, cosine;
  int exponent;
  DROP(sinf(x));
  DROP(cosf(x));
  DROP(tanf(x + 1));
  DROP(powf(x, 0.5f * n));
  DROP(powf(n, x));
  DROP(fmodf(100, x));
  DROP(remainderf(x, n));
  DROP(atan2f(x, n));
  DROP(log1pf(x) + tanhf(x) + asinhf(x) + erfinvf(x / 16));
  DROP(lgammaf(x));
  DROP(tgammaf(x));
  DROP(j1f(x));
  DROP(frexpf(x, &exponent) + exponent);
  DROP(roundf(x) + ldexpf(1, x));
  DROP(__half2float(hsin(__float2half(x))));
  sincosf(2 * x, &sine, &cosine);
  DROP(sine * cosine);
  out[t] = sum;
}

CASE(double_functions_dropped, 1, 32) {
  UNWRITTEN(double);
  double sum = 0;
  DROP(sin(x));
  DROP(tan(x));
  DROP(cospi(x));
  DROP(exp(x) + log(x));
  DROP(pow(x, 0.5 * n));
  DROP(fmod(100., x));
  DROP(acos(x / 16) + cbrt(x) + erfc(x));
  out[t] = sum;
}

CASE(long_division_dropped, 1, 32) {
  UNWRITTEN(long long);
  long long sum = 0;
  DROP(x / n);
  DROP(in[9] % (x + 1));
  DROP((unsigned long long)x / in[3]);
  out[t] = sum;
}

CASE(sine_kept, 1, 32) {
  UNWRITTEN(float); // expect: uninitialized
  out[t] = 9 * sinf(x);
}

// For an exponent of 0 the result is a constant, which the branch alone has chosen.
CASE(power_kept, 1, 32) {
  UNWRITTEN(float); // expect: uninitialized
  out[t] = powf(n, x);
}

CASE(quotient_kept, 1, 32) {
  UNWRITTEN(long long); // expect: uninitialized
  out[t] = x / n;
}

CASE(sine_decides_a_store, 1, 32) {
  UNWRITTEN(double); // expect: uninitialized
  if (sin(x) > 0.5) out[t] = 1;
}

CASE(own_branch_not_taken, 1, 32) {
  UNWRITTEN(int); // expect: uninitialized
  int chosen = 3;
  if (x > 0) chosen = in[t + n] / n;
  out[t] = chosen;
}

CASE(own_branch_to_a_local_store, 1, 32) {
  UNWRITTEN(int); // expect: uninitialized
  int kept[8] = {};
  if (x > 0) kept[n] = 1;
  out[t] = kept[in[4]];
}

CASE(own_loop_dropped, 1, 32) {
  UNWRITTEN(int); // expect: uninitialized
  int sum = 0, steps = 0;
  while (x > 1) {
    x = x % 2 ? 3 * x + 1 : x / 2;
    steps++;
  }
  DROP(steps);
  out[t] = sum;
}

// ---- Shuffles ----

CASE(sum_with_lanes_that_left, 1, 32) {
  if (t >= 5 * n) return;
  int sum = in[t];
  for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d); // expect: uninitialized
  if (t == 0) out[0] = sum;
}

CASE(sum_in_half_a_warp, 1, 48) {
  int sum = in[t];
  for (int d = 8; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
  if (t % 32 == 0) out[t] = sum;
}

CASE(only_the_second_shuffle_is_kept, 1, 16) {
  int first = __shfl_down_sync(0xffff, in[t], 1);
  int second = __shfl_down_sync(0xffff, in[t], 2); // expect: uninitialized
  out[t] = t < 15 ? first + second : second;
}

CASE(source_in_the_other_half, 1, 32) {
  out[t] = __shfl_sync(t < 16 ? 0xffff : 0xffff0000, in[t], 0); // expect: uninitialized
}

CASE(source_past_the_width, 1, 32) {
  if (t < 16) out[t] = __shfl_down_sync(0xffff, in[t], 4, 16);
}

// ---- Leaving before a barrier ----

CASE(early_return, 1, 64) {
  __shared__ int s[64];
  if (t >= 10 * n) return;
  s[t] = in[t];
  __syncthreads();
  out[t] = s[39 - t];
}

CASE(early_return_after_work_of_its_own, 1, 64) {
  __shared__ int s[64];
  if (t >= 10 * n) {
    atomicAdd(out, in[t]);
    out[t + 4] = in[t + 1];
    return;
  }
  s[t] = in[t];
  __syncthreads();
  atomicAdd(out, s[0]);
  out[t + 4] = s[39 - t];
}

CASE(barrier_skipped, 1, 64) {
  __shared__ int s[64];
  int value = 0;
  if (t < 8 * n) {
    s[t] = in[t];
    __syncthreads(); // expect: barrier warning
    value = s[31 - t];
  }
  out[t] = value;
}

__device__ __noinline__ int reversed(int *s, int value, int count) {
  if (t >= count) return 0;
  s[t] = value;
  __syncthreads(); // expect: barrier warning
  return s[count - 1 - t];
}

CASE(early_return_from_a_helper, 1, 64) {
  __shared__ int s[64];
  out[t] = reversed(s, in[t], 10 * n);
}
