// Alignment, bounds, unwritten bytes and barriers, rightly and wrongly.
#include "cases.cuh"
#include <cstdint>
#define t int(threadIdx.x)

// ---- Alignment ----

CASE(odd_index_under_a_cast, 1, 32) {
  __shared__ __align__(16) int s[136];
  for (int i = t; i < 136; i += 32) s[i] = in[i];
  __syncthreads();
  ((int4 *)out)[t] = *(int4 *)&s[4 * t + in[1]]; // expect: misaligned
}

CASE(padded_row_under_a_vector, 1, 32) {
  __shared__ __align__(16) int tile[32][33];
  for (int i = 0; i < 33; i++) tile[t][i] = in[i];
  __syncthreads();
  ((int4 *)out)[t] = *(int4 *)&tile[t][8]; // expect: misaligned
  ((int4 *)out)[t + 32] = *(int4 *)&tile[t][16]; // expect: misaligned
}

CASE(pool_after_a_byte, 1, 32) {
  __shared__ char flag, pool[256];
  if (t == 0) flag = in[0];
  ((double *)pool)[t] = in[t]; // expect: misaligned
  __syncthreads();
  out[t] = ((double *)pool)[31 - t] + flag; // expect: misaligned
}

CASE(misaligned_global, 1, 32) {
  ((int2 *)out)[t] = *(const int2 *)&in[2 * t + in[1]]; // expect: misaligned
}

CASE(vectors_of_plain_floats, 1, 32) {
  __shared__ float s[128];
  ((float4 *)s)[t] = ((const float4 *)in)[t]; // expect: fragile-alignment warning
  __syncthreads();
  ((float2 *)out)[t] = ((float2 *)s)[in[t]]; // expect: fragile-alignment warning
}

CASE(vectors_of_aligned_floats, 1, 32) {
  __shared__ __align__(16) float s[128];
  ((float4 *)s)[t] = ((const float4 *)in)[t];
  __syncthreads();
  out[t] = s[in[t] * 3];
}

CASE(aligned_by_hand, 1, 32) {
  __shared__ char pool[32 * 16 + 15];
  int4 *s = (int4 *)(((uintptr_t)pool + 15) & ~(uintptr_t)15);
  s[t] = ((const int4 *)in)[t];
  __syncthreads();
  ((int4 *)out)[t] = s[31 - t];
}

DYNAMIC_CASE(vectors_of_dynamic_bytes, 1, 32, 512) {
  extern __shared__ char bytes[];
  ((int4 *)bytes)[t] = ((const int4 *)in)[t];
  __syncthreads();
  ((int4 *)out)[t] = ((int4 *)bytes)[31 - t];
}

// ---- Bounds ----

CASE(halo_at_both_ends, 1, 64) {
  __shared__ int before[64], s[64], after[64];
  before[t] = s[t] = after[t] = in[t];
  __syncthreads();
  int left = s[t - 1]; // expect: out-of-bounds
  int right = s[t + 1]; // expect: out-of-bounds
  out[t] = left + right + before[63 - t] + after[63 - t];
}

CASE(overrun_onto_a_busy_neighbour, 1, 128) {
  __shared__ int small[64], large[128];
  large[t] = in[t];
  small[t] = in[t]; // expect: out-of-bounds
  __syncthreads();
  out[t] = small[in[t] / 2] + large[127 - t];
}

CASE(overrun_onto_unwritten_bytes, 1, 100) {
  __shared__ int s[100];
  s[t] = in[t];
  __syncthreads();
  out[t] = s[t + n]; // expect: out-of-bounds
}

CASE(guarded_halo, 1, 64) {
  __shared__ int s[64];
  s[t] = in[t];
  __syncthreads();
  out[t] = (t > 0 ? s[t - 1] : 0) + (t < 63 ? s[t + 1] : 0);
}

CASE(one_of_two_arrays, 1, 64) {
  __shared__ int even[64], odd[64];
  even[t] = odd[t] = in[t];
  __syncthreads();
  const int *from = in[t] % 2 ? odd : even;
  out[t] = from[63 - t];
}

CASE(swapped_buffers, 1, 64) {
  __shared__ int ping[64], pong[64];
  int *from = ping, *to = pong;
  from[t] = in[t];
  for (int i = 0; i < n; i++) {
    __syncthreads();
    to[t] = from[63 - t];
    int *old = from;
    from = to, to = old;
  }
  out[t] = from[t];
}

CASE(backwards_from_the_end, 1, 64) {
  __shared__ int s[64], next[64];
  int *end = s + 64;
  end[-1 - t] = next[t] = in[t];
  __syncthreads();
  out[t] = s[t] + next[in[t]];
}

DYNAMIC_CASE(size_in_elements, 1, 128, 128) {
  extern __shared__ int line[];
  line[t] = in[t]; // expect: out-of-bounds
  __syncthreads();
  out[t] = line[127 - t]; // expect: out-of-bounds
}

DYNAMIC_CASE(size_one_short, 1, 128, 508) {
  extern __shared__ int line[];
  line[t] = in[t]; // expect: out-of-bounds
}

CASE(size_forgotten, 1, 128) {
  extern __shared__ int line[];
  line[t] = in[t]; // expect: out-of-bounds
}

CASE(past_a_global_allocation, 33, 128) {
  out[blockIdx.x * 128 + t] = t; // expect: out-of-bounds
}

CASE(read_after_free, 1, 32) {
  out[t] = in[t]; // expect: out-of-bounds
}

CASE(null_pointer, 1, 32) {
  out[t] = ((const int *)(size_t)in[0])[t]; // expect: out-of-bounds
}

// ---- Unwritten bytes ----

CASE(unwritten_tail_is_summed, 2, 64) {
  __shared__ int s[64];
  if (t < 10 * n) s[t] = in[t];
  __syncthreads();
  int sum = 0;
  for (int i = 0; i < 16 * n; i++) sum += s[i]; // expect: uninitialized
  block_out[t] = sum;
}

CASE(unwritten_value_decides_a_branch, 1, 64) {
  __shared__ int s[64];
  if (t < 10 * n) s[t] = in[t];
  __syncthreads();
  if (s[63 - t] > 5) atomicAdd(out, 1); // expect: uninitialized
}

CASE(atomics_decide_every_bit, 1, 32) {
  __shared__ unsigned votes;
  if (in[t] % 3) atomicOr(&votes, 1u << t);
  else atomicAnd(&votes, ~(1u << t));
  __syncthreads();
  out[t] = votes;
}

CASE(atomics_leave_a_bit_unwritten, 1, 32) {
  __shared__ unsigned votes;
  if (in[t]) atomicOr(&votes, 1u << t); // expect: uninitialized
  __syncthreads();
  out[t] = votes;
}

CASE(unwritten_value_is_an_index, 1, 64) {
  __shared__ unsigned char s[64];
  if (t < 10 * n) s[t] = in[t];
  __syncthreads();
  out[t] = in[s[63 - t]]; // expect: uninitialized
}

CASE(unwritten_value_is_copied_first, 1, 64) {
  __shared__ int s[64], copy[64];
  if (t < 10 * n) s[t] = in[t];
  __syncthreads();
  copy[t] = s[63 - t]; // expect: uninitialized
  __syncthreads();
  out[t] = copy[(t + 1) % 64];
}

CASE(unwritten_value_is_not_chosen, 1, 64) {
  __shared__ int s[64];
  if (t < 10 * n) s[t] = in[t];
  __syncthreads();
  int value = ((volatile int *)s)[63 - t];
  out[t] = 63 - t < 10 * n ? value : 0;
}

CASE(unwritten_lanes_of_a_reduction, 1, 128) {
  __shared__ int parts[32];
  if (t % 32 == 0) parts[t / 32] = in[t];
  __syncthreads();
  if (t >= 32) return;
  int sum = parts[t];
  for (int d = 2; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
  if (t == 0) out[0] = sum;
}

struct Best {
  double value;
  int index;
};

CASE(padding_is_copied_out, 1, 64) {
  __shared__ Best s[64];
  s[t].value = in[t];
  s[t].index = t;
  __syncthreads();
  ((Best *)out)[t] = s[63 - t];
}

CASE(unwritten_member_is_copied_out, 1, 64) {
  __shared__ Best s[64];
  s[t].value = in[t];
  if (t != n) s[t].index = t;
  __syncthreads();
  ((Best *)out)[t] = s[63 - t]; // expect: uninitialized
}

CASE(sums_never_cleared, 1, 64) {
  __shared__ int sums[64];
  sums[in[t]] += in[t + 1]; // expect: uninitialized
  __syncthreads();
  out[t] = sums[t];
}

CASE(written_only_by_an_earlier_block, 2, 32) {
  __shared__ int s[32];
  if (blockIdx.x == 0) s[t] = in[t];
  __syncthreads();
  out[32 * blockIdx.x + t] = s[31 - t]; // expect: uninitialized
}

// ---- Barriers ----

CASE(barrier_in_a_condition, 1, 64) {
  if (t < 8 * n) {
    out[t] = 1;
    __syncthreads(); // expect: barrier
    out[t + 64] = in[t];
  }
  out[t + 128] = 2;
  __syncthreads(); // expect: barrier
  out[t + 192] = 3;
  __syncthreads();
  out[t + 256] = 4;
}

__device__ int after_all(int value) {
  __syncthreads(); // expect: barrier
  return 3 * value;
}

CASE(barrier_in_a_helper, 1, 64) {
  if (t < 8 * n) out[t] = after_all(in[t]); // expect: barrier
  else atomicAdd(out + 64, after_all(in[t] * in[t + 1])); // expect: barrier
}

__device__ __noinline__ int after_all_in_a_call(int value) {
  __syncthreads(); // expect: barrier
  return 3 * value;
}

CASE(barrier_in_a_call, 1, 64) {
  if (t < 8 * n) out[t] = after_all_in_a_call(in[t]); // expect: barrier
  else atomicAdd(out + 64, after_all_in_a_call(in[t] * in[t + 1])); // expect: barrier
}

CASE(full_mask_in_a_condition, 1, 32) {
  int value = in[t];
  if (t < 4 * n) value += __shfl_down_sync(~0u, value, 1); // expect: barrier
  __syncthreads(); // expect: barrier
  out[t] = value;
}

CASE(barrier_in_a_uniform_condition, 2, 64) {
  if (blockIdx.x == in[1]) __syncthreads();
  block_out[t] = 1;
  __syncthreads();
}

CASE(barrier_in_a_loop_that_some_leave, 1, 64) {
  for (int i = t; i < 100 * n; i += 64) {
    out[i] = in[i];
    __syncthreads();
  }
}

CASE(unaligned_barriers_may_differ, 1, 64) {
  if (t < 8 * n) {
    out[t] = 1;
    asm volatile("barrier.sync 0; // one" ::: "memory");
  } else {
    out[t + 64] = 2;
    asm volatile("barrier.sync 0; // other" ::: "memory");
  }
}

CASE(shuffle_with_too_small_a_mask, 1, 32) {
  out[t] = __shfl_down_sync((1u << 4 * n) - 1, in[t], 1); // expect: barrier
}

CASE(teams_at_different_barriers, 1, 64) {
  if (t < 8 * n) asm volatile("bar.sync 1, 64;" ::: "memory"); // expect: barrier
  else asm volatile("bar.sync 2, 64;" ::: "memory"); // expect: barrier
}

CASE(flag_that_nobody_sets, 1, 64) {
  __shared__ volatile int ready;
  if (t == 0) ready = 0;
  __syncthreads();
  if (t == 0)
    while (!ready) {} // expect: barrier
  __syncthreads(); // expect: barrier
  out[t] = 1;
}
