// Barriers, warps, atomics and flags, used rightly and wrongly.
#include "cases.cuh"
#define t int(threadIdx.x)

CASE(reverse_without_barrier, 3, 128) {
  __shared__ int s[128];
  s[t] = 0;
  __syncthreads();
  s[t] = in[t]; // expect: race
  block_out[t] = s[127 - t]; // expect: race
}

CASE(only_one_block_races, 6, 64) {
  __shared__ int s[64];
  s[t] = in[t]; // expect: race
  if (blockIdx.x != n) __syncthreads();
  block_out[t] = s[63 - t]; // expect: race
}

CASE(neighbouring_bytes, 2, 128) {
  __shared__ unsigned char s[128];
  s[t] = in[t];
  s[t] += in[s[t]];
  __syncthreads();
  block_out[t] = s[127 - t];
}

CASE(byte_inside_a_word, 1, 64) {
  __shared__ int s[64];
  s[t] = 0;
  __syncthreads();
  if (t == 40) ((char *)s)[n + 1] = 1; // expect: race
  if (t == 1) out[0] = s[in[1]]; // expect: race
}

CASE(scan_in_place, 1, 64) {
  __shared__ int s[64];
  s[t] = in[t];
  __syncthreads();
  for (int d = 1; d < 16 * n; d *= 2) {
    if (t >= d) s[t] += s[t - d]; // expect: race
    __syncthreads();
  }
  out[t] = s[t];
}

CASE(scan_with_two_barriers, 2, 64) {
  __shared__ int s[64];
  s[t] = in[t];
  __syncthreads();
  for (int d = 1; d < 16 * n; d *= 2) {
    int left = t >= d ? s[t - d] : 0;
    __syncthreads();
    s[t] += left;
    __syncthreads();
  }
  block_out[t] = s[t];
}

CASE(count_by_increment, 1, 64) {
  __shared__ int count;
  if (t == 0) count = 0;
  __syncthreads();
  if (in[t] % 2) count++; // expect: race
  __syncthreads();
  out[t] = count;
}

CASE(count_on_two_lines, 1, 128) {
  __shared__ int count;
  if (t == 0) count = 0;
  __syncthreads();
  int old = count; // expect: race
  count = old + 1; // expect: race
  __syncthreads();
  out[t] = count;
}

CASE(greatest_by_comparing, 1, 128) {
  __shared__ int best;
  if (t == 0) best = 0;
  __syncthreads();
  if (in[t] > best) // expect: race
    best = in[t]; // expect: race
  __syncthreads();
  out[t] = best;
}

CASE(volatile_count, 1, 128) {
  __shared__ volatile int count;
  if (t == 0) count = 0;
  __syncthreads();
  count += 1; // expect: race
  __syncthreads();
  out[t] = count;
}

CASE(last_thread_tells_the_rest, 2, 128) {
  __shared__ int news;
  if (t == 127) news = in[3]; // expect: race
  else block_out[t] = news; // expect: race
}

CASE(tile_refilled_too_early, 2, 128) {
  __shared__ int s[128];
  for (int i = 0; i < n; i++) {
    s[t] = in[t + i]; // expect: race
    __syncthreads();
    block_out[128 * i + t] = s[127 - t]; // expect: race
  }
}

__device__ int block_sum(int value) {
  __shared__ int parts[4];
  value = __reduce_add_sync(~0u, value);
  if (t % 32 == 0) parts[t / 32] = value; // expect: race
  __syncthreads();
  return parts[0] + parts[1] + parts[2] + parts[3]; // expect: race
}

CASE(helper_called_twice, 1, 128) {
  int first = block_sum(in[t]);
  int second = block_sum(in[t + 1]);
  out[t] = first + second;
}

DYNAMIC_CASE(two_dynamic_arrays, 1, 64, 512) {
  extern __shared__ int keys[];
  extern __shared__ int values[];
  keys[t] = in[t]; // expect: race
  values[63 - t] = in[t + 64]; // expect: race
  __syncthreads();
  out[t] = keys[in[t]] + values[in[t]];
}

CASE(all_store_one_value, 2, 96) {
  __shared__ int found;
  if (t == 0) found = 0;
  __syncthreads();
  for (int i = 0; i < n; i++)
    if (in[t + 96 * i] % 7 == 0) found = 1; // expect: race warning
  __syncthreads();
  block_out[t] = found;
}

CASE(all_store_their_index, 1, 96) {
  __shared__ int winner;
  if (in[t] % 7 == 0) winner = t; // expect: race
  __syncthreads();
  out[t] = winner;
}

CASE(warp_exchange, 2, 96) {
  __shared__ int s[96];
  for (int i = 0; i < n; i++) {
    s[t] = in[t + i];
    __syncwarp();
    block_out[96 * i + t] = s[t ^ in[i + 1]];
    __syncwarp();
  }
}

CASE(syncwarp_across_warps, 1, 64) {
  __shared__ int s[64];
  s[t] = 0;
  __syncthreads();
  s[t] = in[t]; // expect: race
  __syncwarp();
  out[t] = s[(t + 1) % 64]; // expect: race
}

CASE(shuffle_orders_nothing, 1, 32) {
  __shared__ int s[32];
  s[t] = in[t]; // expect: race
  int other = __shfl_xor_sync(~0u, t, 1);
  out[t] = s[other]; // expect: race
}

CASE(half_warps, 1, 32) {
  __shared__ int s[32];
  s[t] = in[t];
  __syncwarp(t < 16 ? 0xffff : 0xffff0000);
  out[t] = s[t ^ 15];
}

CASE(wrong_half_warp, 1, 32) {
  __shared__ int s[32];
  s[t] = 0;
  __syncthreads();
  s[t] = in[t]; // expect: race
  __syncwarp(t < 16 ? 0xffff : 0xffff0000);
  out[t] = s[t ^ 16]; // expect: race
}

CASE(syncwarp_in_both_branches, 1, 32) {
  __shared__ int s[32];
  if (t % 2) {
    s[t] = in[t];
    __syncwarp();
    out[t] = s[t - 1];
  } else {
    s[t] = in[t + 32] * n;
    __syncwarp();
    out[t + 32] = s[t + 1] / n;
  }
}

CASE(syncwarp_after_exits, 1, 32) {
  __shared__ int s[32];
  s[t] = in[t];
  if (t >= 4 * n) return;
  __syncwarp();
  out[t] = s[t + 16];
}

__device__ void reduce_in_lock_step(volatile int *s) {
  s[t] += s[t + 32]; // expect: race warning
  s[t] += s[t + 16]; // expect: race warning
  s[t] += s[t + 8]; // expect: race warning
  s[t] += s[t + 4]; // expect: race warning
}

CASE(lock_step_reduction, 2, 64) {
  __shared__ int s[64];
  s[t] = in[t];
  __syncthreads();
  if (t < 32) reduce_in_lock_step(s);
  if (t == 0) block_out[0] = s[0];
}

CASE(histogram, 2, 128) {
  __shared__ unsigned bins[16];
  if (t < 16) bins[t] = 0;
  __syncthreads();
  for (int i = 0; i < n; i++) atomicAdd(&bins[in[t + 128 * i] * 7 % 16], 1);
  __syncthreads();
  if (t < 16) atomicAdd(&out[t], bins[t]);
}

CASE(histogram_never_cleared, 1, 128) {
  __shared__ unsigned count, bins[16];
  if (t == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, 1);
  atomicAdd(&bins[in[t] % 16], 1); // expect: uninitialized
  __syncthreads();
  out[t] = bins[t % 16] + count;
}

CASE(histogram_read_early, 1, 128) {
  __shared__ unsigned bins[16];
  if (t < 16) bins[t] = 0;
  __syncthreads();
  atomicAdd(&bins[in[t] % 16], 1); // expect: race
  if (t >= 112) out[t] = bins[t - 112]; // expect: race
}

CASE(histogram_cleared_late, 1, 128) {
  __shared__ unsigned bins[16];
  if (t < 16) bins[t] = 1;
  __syncthreads();
  if (t < 16) bins[t] = 0; // expect: race
  atomicMax(&bins[in[t] % 16], t); // expect: race
  __syncthreads();
  out[t] = bins[t % 16];
}

CASE(atomics_of_two_sizes, 1, 64) {
  __shared__ unsigned long long wide;
  if (t == 0) wide = 0;
  __syncthreads();
  if (t == 1) atomicAdd(&wide, 1ull);
  if (t == 33) atomicAdd((unsigned *)&wide, 1u);
  __syncthreads();
  out[t] = wide;
}

CASE(greatest_float_by_swapping, 2, 128) {
  __shared__ int best;
  if (t == 0) best = 0;
  __syncthreads();
  int old = best, expected; // expect: race warning
  do {
    expected = old;
    int greater = __float_as_int(fmaxf(in[t], __int_as_float(expected)));
    old = atomicCAS(&best, expected, greater); // expect: race warning
  } while (old != expected);
  __syncthreads();
  block_out[t] = best;
}

CASE(fence_flag_fence, 2, 64) {
  __shared__ int data;
  __shared__ volatile int ready;
  if (t == 0) ready = 0;
  __syncthreads();
  if (t == 40) {
    data = in[7];
    __threadfence_block();
    ready = 1;
  } else if (t < 8) {
    while (!ready) {}
    __threadfence_block();
    block_out[t] = data;
  }
}

CASE(flag_without_fences, 1, 64) {
  __shared__ int data;
  __shared__ volatile int ready;
  if (t == 0) ready = 0;
  __syncthreads();
  if (t == 40) {
    data = in[7]; // expect: race
    ready = 1;
  } else if (t == 0) {
    while (!ready) {}
    out[t] = data; // expect: race
  }
}

CASE(data_written_after_the_fence, 1, 64) {
  __shared__ int data;
  __shared__ volatile int ready;
  if (t == 0) ready = 0;
  __syncthreads();
  if (t == 40) {
    __threadfence_block();
    data = in[7]; // expect: race
    ready = 1;
  } else if (t == 0) {
    while (!ready) {}
    __threadfence_block();
    out[t] = data; // expect: race
  }
}

CASE(spin_lock, 2, 96) {
  __shared__ int lock, total;
  if (t == 0) lock = total = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1)) {}
  __threadfence_block();
  total += in[t];
  __threadfence_block();
  atomicExch(&lock, 0);
  __syncthreads();
  block_out[t] = total;
}

CASE(spin_lock_without_fences, 1, 64) {
  __shared__ int lock, total;
  if (t == 0) lock = total = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1)) {}
  total += in[t]; // expect: race
  atomicExch(&lock, 0);
  __syncthreads();
  out[t] = total;
}

CASE(last_warp_sums, 2, 128) {
  __shared__ int parts[4];
  __shared__ unsigned done;
  if (t == 0) done = 0;
  __syncthreads();
  if (t % 32) return;
  parts[t / 32] = in[t];
  __threadfence_block();
  if (atomicAdd(&done, 1) < 3) return;
  __threadfence_block();
  done = 0;
  block_out[done] = parts[0] + parts[1] + parts[2] + parts[3];
}

__device__ void named_sync(int number, int count) { asm volatile("bar.sync %0, %1;" ::"r"(number), "r"(count) : "memory"); }
__device__ void named_arrive(int number, int count) { asm volatile("bar.arrive %0, %1;" ::"r"(number), "r"(count) : "memory"); }

CASE(producer_and_consumer, 2, 64) {
  __shared__ int s[32];
  for (int i = 0; i < n; i++) {
    if (t < 32) {
      if (i) named_sync(2, 64);
      s[t] = in[32 * i + t];
      named_arrive(1, 64);
    } else {
      named_sync(1, 64);
      block_out[32 * i + t] = s[63 - t];
      if (i + 1 < n) named_arrive(2, 64);
    }
  }
}

CASE(arriving_acquires_nothing, 1, 64) {
  __shared__ int s[64];
  s[t] = 0;
  __syncthreads();
  s[t] = in[t]; // expect: race
  if (t < 32) named_arrive(1, 64);
  else named_sync(1, 64);
  out[t] = s[63 - t]; // expect: race
}

CASE(two_teams, 1, 128) {
  __shared__ int s[128];
  s[t] = in[t];
  named_sync(1 + t / 64, 64);
  out[t] = s[t ^ 63];
}

CASE(written_before_exit, 1, 96) {
  __shared__ int s[96];
  s[t] = in[t];
  if (t >= 10 * n) return;
  __syncthreads();
  out[t] = s[95 - t];
}

CASE(counting_barriers, 1, 96) {
  __shared__ int s[96];
  s[t] = in[t];
  int odd = __syncthreads_count(s[t] % 2);
  int other = s[95 - t];
  if (__syncthreads_or(other == n)) s[t] = odd;
  out[t] = s[t];
}

CASE(volatile_count_on_two_lines, 1, 32) {
  __shared__ volatile int count;
  if (t == 0) count = 0;
  __syncthreads();
  int old = count; // expect: race
  count = old + 1; // expect: race
  __syncthreads();
  out[t] = count;
}

CASE(lock_step_across_warps, 1, 64) {
  __shared__ volatile int s[128];
  s[t] = s[t + 64] = in[t];
  __syncthreads();
  s[t] += s[t + 32]; // expect: race
  __syncthreads();
  out[t] = s[t];
}

CASE(volatile_across_warps_on_two_lines, 1, 64) {
  __shared__ volatile int s[64];
  s[t] = 0;
  __syncthreads();
  s[t] = in[t]; // expect: race warning
  out[t] = s[63 - t]; // expect: race warning
}

CASE(turns_by_a_volatile_ticket, 1, 96) {
  __shared__ volatile int turn;
  if (t == 0) turn = 0;
  __syncthreads();
  if (t % 32) return;
  while (turn != t / 32) {}
  turn = turn + 1;
}

CASE(wait_that_gives_up, 1, 64) {
  __shared__ volatile int ready;
  if (t == 0) ready = 0;
  __syncthreads();
  if (t == 0) ready = 1;
  int tries = 0;
  while (!ready && tries < 100 * n) tries++;
  out[t] = tries;
}

CASE(search_is_no_wait, 1, 64) {
  __shared__ volatile int s[64];
  s[t] = 0;
  __syncthreads();
  s[t] = in[t]; // expect: race warning
  int i = 0;
  while (i < 16 * n && s[i] != 9) i++; // expect: race warning
  out[t] = i;
}

__device__ __noinline__ int peek(volatile int *flag) { return *flag; }
__device__ __noinline__ bool is_set(volatile int *flag) { return peek(flag) != 0; }

CASE(wait_through_calls, 1, 64) {
  __shared__ volatile int ready;
  if (t == 0) ready = 0;
  __syncthreads();
  if (t == 32) ready = 1;
  while (!is_set(&ready)) {}
}

__device__ __noinline__ int element(volatile int *s, int i) { return s[i]; } // expect: race warning

CASE(search_through_a_call_is_no_wait, 1, 64) {
  __shared__ volatile int s[64];
  s[t] = 0;
  __syncthreads();
  s[t] = in[t]; // expect: race warning
  int i = 0;
  while (i < 16 * n && element(s, i) != 9) i++;
  out[t] = i;
}
