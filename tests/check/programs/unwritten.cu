// Unwritten global and local memory. A mark stands at the read.
#include <cuda_pipeline.h>
#include <cuda/barrier>
#include <cuda/ptx>
__device__ int *fresh;
#define FRESH fresh
#include "cases.cuh"
#define t threadIdx.x
namespace ptx = cuda::ptx;

// ---- Uses ----

CASE(added_to, 2, 64) {
  fresh[blockIdx.x * 64 + t] += in[t]; // expect: uninitialized
}

CASE(decides_a_branch, 1, 32) {
  if (fresh[t] > 0) out[t] = 1; // expect: uninitialized
}

CASE(decides_an_address, 1, 32) {
  out[t] = in[fresh[t] & 31]; // expect: uninitialized
}

CASE(printed, 1, 1) {
  int value = fresh[0]; // expect: uninitialized
  printf("%d\n", value);
}

CASE(counted_into, 4, 64) {
  atomicAdd(&fresh[in[t] % 8], 1); // expect: uninitialized
}

CASE(greatest_of, 1, 32) {
  atomicMax(fresh, in[t]); // expect: uninitialized
}

CASE(flag_set_in, 1, 32) {
  fresh[t] |= 1 << in[t]; // expect: uninitialized
}

CASE(masked_and_stored_elsewhere, 1, 32) {
  out[t] = fresh[t] & 1; // expect: uninitialized
}

CASE(halved, 1, 32) {
  out[t] = fresh[t] >> 1; // expect: uninitialized
}

CASE(summed_by_shuffles, 1, 32) {
  int sum = fresh[t]; // expect: uninitialized
  for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (t == 0) out[0] = sum;
}

CASE(read_only_load, 1, 32) {
  out[t] = __ldg(fresh + t) + 1; // expect: uninitialized
}

CASE(last_element_left_out, 1, 64) {
  if (t < 63) fresh[t] = in[t];
  __syncthreads();
  out[t] = fresh[63 - t] * n; // expect: uninitialized
}

CASE(one_byte_left_out, 1, 32) {
  for (int i = 0; i < n - 1; i++) ((volatile char *)(fresh + t))[i] = 1;
  out[t] = ((volatile int *)fresh)[t] + 1; // expect: uninitialized
}

CASE(one_byte_left_out_of_a_dot_product, 1, 32) {
  for (int i = 0; i < n - 1; i++) ((volatile char *)(fresh + t))[i] = 1;
  out[t] = __dp4a(((volatile int *)fresh)[t], 0x00010101, 0);
  out[32 + t] = __dp4a(((volatile int *)fresh)[t], 0x01000101, 0); // expect: uninitialized
}

CASE(from_the_heap, 1, 1) {
  volatile int *cells = (int *)malloc(n * sizeof(int));
  cells[0] = 1;
  out[0] = cells[0] + 1;
  out[1] = cells[1] + 1; // expect: uninitialized
  free((void *)cells);
}

// The last block's other line is found, although the first line has long been counted to its limit.
CASE(in_every_block, 64, 64) {
  __shared__ int s[64];
  if (t < 32) s[t] = in[t];
  __syncthreads();
  int i = blockIdx.x * 64 + t, sum = s[63 - t]; // expect: uninitialized
  out[i] = sum + 1;
  if (blockIdx.x == 63) fresh[i]++; // expect: uninitialized
}

CASE(read_before_another_block_writes, 2, 32) {
  if (blockIdx.x == 0) out[t] = fresh[t] + 1; // expect: race
  if (blockIdx.x == 1) fresh[t] = in[t]; // expect: race
}

// ---- Copies carry the state, and are no finding ----

CASE(copied, 1, 32) {
  out[t] = fresh[t];
}

CASE(copied_and_then_used, 1, 32) {
  out[t] = fresh[t];
  __syncthreads();
  out[32 + t] = out[31 - t] + 1; // expect: uninitialized
}

CASE(copied_over_and_then_used, 1, 32) {
  out[t] = fresh[t];
  __syncthreads();
  out[31 - t] = in[t];
  __syncthreads();
  out[32 + t] = out[t] + 1;
}

CASE(copied_by_way_of_shared_memory_and_a_shuffle, 1, 32) {
  __shared__ int s[32];
  s[t] = t % 2 ? fresh[t] : in[t];
  __syncthreads();
  out[t] = __shfl_xor_sync(~0u, s[t], 1);
  __syncthreads();
  if (t < 16) out[32 + t] = out[2 * t + 1] + 1;
  if (t < 16) out[64 + t] = out[2 * t] + 1; // expect: uninitialized
}

CASE(used_in_shared_memory, 1, 32) {
  __shared__ int s[32];
  s[t] = fresh[t]; // expect: uninitialized
  __syncthreads();
  out[t] = s[31 - t] + 1;
}

CASE(dropped_by_a_choice, 1, 32) {
  if (t < n) fresh[t] = in[t];
  __syncthreads();
  int value = ((volatile int *)fresh)[t];
  out[t] = t < n ? value + 1 : 0;
}

CASE(exchanged, 1, 32) {
  atomicExch(fresh + t, 1);
  atomicAnd(fresh + 32 + t, 0);
  out[t] = atomicAdd(fresh + t, 1) + atomicAdd(fresh + 32 + t, 1);
}

struct __align__(16) Padded {
  char kind;
  short size;
  double weight;
};

__device__ __noinline__ double weigh(Padded item) {
  return item.kind + item.size + item.weight;
}

CASE(structs_with_padding, 1, 32) {
  __shared__ Padded staged[32];
  Padded *items = (Padded *)fresh, own;
  items[t].kind = 1, items[t].size = 2, items[t].weight = 3;
  own.kind = 4, own.size = 5, own.weight = 6;
  items[64 + t] = own;
  __syncthreads();
  staged[t] = items[31 - t];
  __syncthreads();
  items[32 + t] = staged[31 - t];
  __syncthreads();
  out[t] = weigh(items[63 - t]) + weigh(items[95 - t]) + weigh(own);
}

struct Fields {
  unsigned low : 3, flag : 1, high : 9;
};

CASE(bit_fields, 1, 32) {
  Fields *fields = (Fields *)fresh;
  fields[t].low = in[t];
  __syncthreads();
  fields[31 - t].flag = 1;
  __syncthreads();
  fields[t].high = in[t];
  __syncthreads();
  out[t] = fields[31 - t].low + fields[31 - t].flag + fields[31 - t].high;
}

CASE(bits_cleared_and_set, 1, 32) {
  for (int i = 0; i < 8 * n; i++) {
    fresh[t] = fresh[t] & ~(1 << i) | (in[t + i] % 3 == 0) << i;
    __syncthreads();
  }
  out[t] = __popc(fresh[31 - t]);
}

CASE(bits_set_or_cleared, 1, 32) {
  unsigned char *bytes = (unsigned char *)fresh;
  for (int i = 0; i < 2 * n; i++) {
    if (in[t + i] % 3)
      bytes[t] |= 1 << i;
    else
      bytes[t] &= ~(1 << i);
    __syncthreads();
  }
  out[t] = __popc(bytes[31 - t]);
}

CASE(bits_set_or_cleared_by_atomics, 8, 32) {
  if (in[t + blockIdx.x] % 3)
    atomicOr(fresh + blockIdx.x, 1 << t);
  else
    atomicAnd(fresh + blockIdx.x, ~(1 << t));
  __syncthreads();
  out[32 * blockIdx.x + t] = __popc(fresh[blockIdx.x]);
}

CASE(bits_of_one_byte_assigned, 1, 32) {
  fresh[t] = fresh[t] & ~(1 << n) | (in[t] % 2) << n;
  __syncthreads();
  out[t] = fresh[31 - t] + 1; // expect: uninitialized
}

CASE(copied_asynchronously, 1, 32) {
  __shared__ __align__(16) int s[128];
  fresh[4 * t] = in[t];
  __pipeline_memcpy_async(s + 4 * t, fresh + 4 * t, 16); // expect: uninitialized
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[t] = s[4 * t] + 1;
  out[32 + t] = s[4 * t + 1];
  out[64 + t] = s[4 * t + 2] + 1;
}

CASE(copied_in_bulk_and_back, 1, 1) {
  __shared__ __align__(16) int s[8];
  __shared__ uint64_t full;
  fresh[5] = 1;
  ptx::mbarrier_init(&full, 1);
  asm volatile("fence.proxy.async;" ::: "memory");
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, sizeof s);
  ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, s, fresh, sizeof s, &full);
  while (!ptx::mbarrier_try_wait_parity(&full, 0)) {}
  ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out, s, sizeof s);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  out[8] = out[5] + 1;
  out[9] = out[6] + 1; // expect: uninitialized
}

CASE(reduced_in_bulk, 1, 1) {
  __shared__ __align__(16) int s[4];
  for (int i = 0; i < 4; i++) s[i] = in[i];
  asm volatile("fence.proxy.async;" ::: "memory");
  ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, out, s, sizeof s);
  ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, fresh, s, sizeof s); // expect: uninitialized
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

// ---- Local memory ----

CASE(counts_not_cleared, 2, 64) {
  int counts[16];
  for (int i = 0; i < n; i++) counts[in[t + i] % 16]++; // expect: uninitialized
  out[blockIdx.x * 64 + t] = counts[in[t] % 16];
}

CASE(counts_cleared, 2, 64) {
  int counts[16] = {0};
  for (int i = 0; i < n; i++) counts[in[t + i] % 16]++;
  out[blockIdx.x * 64 + t] = counts[in[t] % 16];
}

CASE(each_thread_writes_its_own_part, 1, 64) {
  int list[16];
  for (int i = 0; i <= t % 16; i++) list[i] = in[i];
  out[t] = list[in[t] % 16] + 1;
  out[64 + t] = list[in[t + 1] % 16] + 1; // expect: uninitialized
}

__device__ __noinline__ int pick(int filled, int index) {
  int list[16];
  for (int i = 0; i < filled; i++) list[i] = i * index;
  return list[index] + 1; // expect: uninitialized
}

CASE(left_by_an_earlier_call, 1, 32) {
  out[t] = pick(4 * n, in[t] % 16);
  out[32 + t] = pick(n, in[t] % 16);
}

__device__ __noinline__ int descend(int depth, int index) {
  int list[8];
  for (int i = 0; i <= index; i++) list[i] = i + depth;
  int below = depth ? descend(depth - 1, (index + 3) % 8) : 0;
  return below * 3 + list[index];
}

CASE(threads_at_different_depths, 1, 64) {
  out[t] = descend(in[t] % 5, in[t] % 8);
}
