// Overruns inside one variable, and kernels that reuse its bytes on purpose.
#include <cub/block/block_reduce.cuh>
#include <cuda_pipeline.h>

#include "cases.cuh"

#define T int t = threadIdx.x

struct Two {
  int a[64], b[64];
};

__device__ void fill(int *to, const int *from, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i];  // expect: out-of-bounds
}

__device__ void fill_right(int *to, const int *from, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i];
}

// ---- Members: wrong ----

CASE(member_on_a_line_with_its_neighbour, 1, 64) {
  __shared__ Two s;
  T;
  s.a[t] = in[t], s.b[t] = in[t];
  __syncthreads();
  out[t] = s.a[t + 1] + s.b[63 - t];  // expect: out-of-bounds
}

CASE(member_before_its_start, 1, 64) {
  __shared__ Two s;
  T;
  s.a[t] = in[t], s.b[t] = in[t];
  __syncthreads();
  out[t] = s.b[t - 1] + s.a[63 - t];  // expect: out-of-bounds
}

CASE(member_through_a_helper, 1, 64) {
  __shared__ Two s;
  fill(s.b, in, 64);
  fill(s.a, in, 17 * n);
  __syncthreads();
  out[threadIdx.x] = s.a[63 - threadIdx.x] + s.b[63 - threadIdx.x];
}

CASE(member_in_an_unrolled_loop, 1, 32) {
  __shared__ Two s;
  T;
  s.b[t] = 1;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 3; i++) s.a[32 * i + t] = in[i];  // expect: out-of-bounds
  __syncthreads();
  out[t] = s.a[31 - t] + s.b[31 - t];
}

CASE(member_by_an_atomic, 1, 64) {
  __shared__ struct {
    int bins[16], total;
  } s;
  T;
  if (t < 16) s.bins[t] = 0;
  if (t == 0) s.total = 0;
  __syncthreads();
  atomicAdd(&s.bins[in[t] % 17], 1);  // expect: out-of-bounds
  __syncthreads();
  out[t] = s.bins[t % 16] + s.total;
}

CASE(member_by_vectors, 1, 32) {
  __shared__ __align__(16) Two s;
  T;
  reinterpret_cast<int4 *>(s.a)[t] = reinterpret_cast<const int4 *>(in)[t];  // expect: out-of-bounds
  __syncthreads();
  out[t] = s.a[31 - t] + s.b[t];
}

CASE(member_by_an_asynchronous_copy, 1, 32) {
  __shared__ __align__(16) Two s;
  T;
  if (t < 17) __pipeline_memcpy_async(&s.a[4 * t], in + 4 * t, 16);  // expect: out-of-bounds
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[t] = s.a[31 - t];
}

CASE(member_in_an_array_of_structs, 1, 32) {
  __shared__ struct {
    int tags[4], count;
  } items[32];
  T;
  items[t].count = 0;
  for (int i = 0; i <= n; i++) items[t].tags[i] = in[i];  // expect: out-of-bounds
  __syncthreads();
  out[t] = items[31 - t].tags[t % 4] + items[31 - t].count;
}

template <int ROWS> struct Staged {
  struct {
    int tile[ROWS][32], sums[32];
  } inner;
  __device__ void put(int row, int value) { inner.tile[row][threadIdx.x] = value; }  // expect: out-of-bounds
};

DYNAMIC_CASE(member_of_a_struct_over_a_pool, 1, 32, sizeof(Staged<4>)) {
  extern __shared__ char raw[];
  Staged<4> &storage = *reinterpret_cast<Staged<4> *>(raw);
  for (int row = 0; row <= n; row++) storage.put(row, in[row]);
  __syncthreads();
  out[threadIdx.x] = storage.inner.tile[1][31 - threadIdx.x];
}

CASE(index_past_the_last_row, 1, 32) {
  __shared__ int grid[2][16];
  T;
  grid[t / 16][t % 16] = in[t];
  __syncthreads();
  out[t] = grid[t / 16][t % 16 + 1];  // expect: out-of-bounds
}

// ---- Members: right ----

CASE(member_chosen_by_a_branch, 1, 64) {
  __shared__ Two s;
  T;
  if (t & 1)
    s.a[t] = in[t];
  else
    s.b[t] = in[t];
  __syncthreads();
  int u = 63 - t;
  out[t] = u & 1 ? s.a[u] : s.b[u];
}

CASE(member_chosen_by_a_pointer, 1, 64) {
  __shared__ Two s;
  T;
  int *from = s.a, *to = s.b;
  from[t] = in[t];
  for (int i = 0; i < n; i++) {
    __syncthreads();
    to[t] = from[63 - t];
    int *other = from;
    from = to, to = other;
  }
  out[t] = from[t];
}

CASE(members_written_by_one_wide_store, 1, 32) {
  __shared__ struct __align__(16) {
    int a[2], b[2];
  } s[32];
  T;
  s[t].a[0] = in[0];
  s[t].a[1] = in[1];
  s[t].b[0] = in[2];
  s[t].b[1] = in[3];
  __syncthreads();
  out[t] = s[31 - t].a[0] * s[31 - t].a[1] +
           s[31 - t].b[0];
  out[32 + t] = s[31 - t].b[1];
}

CASE(struct_filled_as_one_run, 1, 128) {
  __shared__ Two s, cleared;
  T;
  reinterpret_cast<int *>(&s)[t] = in[t];
  reinterpret_cast<unsigned *>(cleared.a)[t] = 0;
  __syncthreads();
  out[t] = s.a[t % 64] + s.b[t % 64] + cleared.b[t % 64];
}

CASE(rows_of_a_member_as_one_run, 1, 128) {
  __shared__ Staged<4> s;
  T;
  (&s.inner.tile[0][0])[t] = in[t];
  __syncthreads();
  out[t] = s.inner.tile[0][127 - t];
}

CASE(scalars_taken_for_an_array, 1, 32) {
  __shared__ struct {
    int x, y, z, rest[4];
  } points[32];
  T;
  for (int i = 0; i < n - 1; i++) (&points[t].x)[i] = in[i];
  __syncthreads();
  out[t] = points[31 - t].z;
}

CASE(members_of_a_union, 1, 64) {
  __shared__ union {
    int few[16], many[64];
    cub::BlockReduce<int, 64>::TempStorage reduction;
  } u;
  T;
  u.few[t] = in[t];
  __syncthreads();
  int value = u.many[63 - t];
  __syncthreads();
  value = cub::BlockReduce<int, 64>(u.reduction).Sum(value);
  if (t == 0) out[0] = value;
}

DYNAMIC_CASE(last_member_goes_on, 1, 64, 65 * sizeof(int)) {
  struct List {
    int count, items[2];
  };
  extern __shared__ List lists[];
  T;
  lists->items[t] = in[t];
  __syncthreads();
  out[t] = lists->items[63 - t];
}

CASE(members_through_one_helper, 1, 64) {
  __shared__ Two s;
  fill_right(s.a, in, 64), fill_right(s.b, in, 16 * n);
  __syncthreads();
  auto sum = [&](int i) { return s.a[i] + s.b[i]; };
  int total = 0;
  for (int i = 0; i < 16 * n; i++) total += sum(i);
  out[threadIdx.x] = total;
}

__device__ __noinline__ void put_apart(int *to, int value) { to[threadIdx.x] = value; }

CASE(members_through_a_function_that_is_not_inlined, 1, 64) {
  __shared__ Two s;
  put_apart(s.b, 1);
  put_apart(s.a, 2);
  __syncthreads();
  out[threadIdx.x] = s.a[63 - threadIdx.x] + s.b[63 - threadIdx.x];
}

CASE(branches_joined_in_some_copies_of_a_loop, 1, 64) {
  __shared__ Two s;
  T;
  s.a[t] = s.b[t] = 0;
  for (int i = 0; i < 3 * n + 1; i++) {
    int value = in[t + i];
    if (value & 1) {
      s.a[t] += value;
      continue;
    }
    s.b[t] += value;
  }
  __syncthreads();
  out[t] = s.a[63 - t] + s.b[63 - t];
}

CASE(memset_has_no_line_of_its_own, 1, 1) {
  __shared__ Two s;
  s.a[n] = in[0];
  memset(s.b, 0, sizeof s.b);
  __syncthreads();
  out[0] = s.a[4] + s.b[n];
}

// In the later copies of the loop, PTX does not say which of the two calls an instruction belongs to.
__device__ void start_copies(Two &to, const int *from) {
  for (int i = threadIdx.x; i < 16; i += 2) {
    __pipeline_memcpy_async(&to.a[4 * i], from + 4 * i, 16);
    __pipeline_memcpy_async(&to.b[4 * i], from + 4 * i, 16);
  }
  __pipeline_commit();
}

CASE(members_through_one_library_call, 1, 2) {
  __shared__ __align__(16) Two stages[2];
  start_copies(stages[0], in);
  start_copies(stages[n / 4], in);
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = stages[0].a[7] + stages[1].b[7];
}

// ---- Carved arrays: wrong ----

extern __shared__ int pool[];

DYNAMIC_CASE(carved_in_the_wrong_unit, 1, 64, 128 * sizeof(int)) {
  int *keys = pool, *values = (int *)((char *)pool + blockDim.x);
  T;
  keys[t] = in[t];  // expect: out-of-bounds
  __syncthreads();
  values[t] = in[t] + 1;
  __syncthreads();
  out[t] = keys[63 - t];  // expect: out-of-bounds
  out[64 + t] = values[63 - t];
}

DYNAMIC_CASE(carved_read_one_too_far, 1, 64, 128 * sizeof(int)) {
  int *left = pool, *right = left + 16 * n;
  T;
  left[t] = in[t];
  right[t] = in[t];
  __syncthreads();
  out[t] = left[t + 1] * right[63 - t];  // expect: out-of-bounds
}

DYNAMIC_CASE(carved_by_a_moving_pointer, 1, 32, 40 * sizeof(int)) {
  char *next = reinterpret_cast<char *>(pool);
  int *list = reinterpret_cast<int *>(next);
  next += 7 * n * sizeof(int);
  int *count = reinterpret_cast<int *>(next);
  T;
  if (t == 0) *count = 5;
  __syncthreads();
  list[t] = in[t];  // expect: out-of-bounds
  __syncthreads();
  out[t] = *count;
}

DYNAMIC_CASE(carved_after_the_pool_itself, 1, 64, 128 * sizeof(int)) {
  int *second = &pool[60];
  T;
  pool[t] = in[t];  // expect: out-of-bounds
  second[t] = in[t] + 1;
  __syncthreads();
  out[t] = second[63 - t];
  out[64 + t] = pool[63 - t];  // expect: out-of-bounds
}

DYNAMIC_CASE(room_of_floats_for_doubles, 1, 32, 32 * (sizeof(double) + sizeof(float))) {
  double *sums = reinterpret_cast<double *>(pool);
  float *weights = reinterpret_cast<float *>(pool) + blockDim.x;
  T;
  sums[t] = in[t] + 0.1;  // expect: out-of-bounds
  __syncthreads();
  weights[t] = in[t];
  __syncthreads();
  double sum = sums[31 - t];  // expect: out-of-bounds
  out[t] = sum * weights[31 - t];
}

// ---- Carved arrays: right ----

DYNAMIC_CASE(halos_filled_through_their_own_pointers, 2, 64, 68 * sizeof(int)) {
  int radius = n / 2, *body = pool + radius, *right = body + blockDim.x;
  T;
  body[t] = in[radius + t];
  if (t < radius) {
    pool[t] = in[t];
    right[t] = in[radius + 64 + t];
  }
  __syncthreads();
  int sum = 0;
  for (int i = -radius; i <= radius; i++) sum += body[t + i];
  block_out[t] = sum;
}

DYNAMIC_CASE(halo_read_through_the_pool, 2, 64, 65 * sizeof(int)) {
  int *halo = pool + blockDim.x;
  T;
  pool[t] = in[t];
  if (t == 0) halo[0] = in[64];
  __syncthreads();
  int sum = pool[t];
  block_out[t] = sum + pool[t + 1];
}

DYNAMIC_CASE(arrays_copied_in_wider_words, 1, 32, 64 * sizeof(int)) {
  long long *words = reinterpret_cast<long long *>(pool);
  int *a = pool, *b = a + blockDim.x;
  T;
  words[t] = reinterpret_cast<const long long *>(in)[t];
  __syncthreads();
  b[t] += a[31 - t];
  __syncthreads();
  reinterpret_cast<long long *>(out)[t] = words[t];
}

DYNAMIC_CASE(pool_carved_anew_for_each_phase, 2, 64, 128 * sizeof(int)) {
  T;
  int total = 0;
  for (int round = 0; round < n; round++) {
    int *a = pool, *b = pool + 64;
    a[t] = in[t];
    b[t] = total;
    __syncthreads();
    total += a[63 - t] + b[63 - t];
    __syncthreads();
    int *head = pool, *rest = pool + 96;
    head[t] = total;
    if (t < 32) head[64 + t] = t, rest[t] = t;
    __syncthreads();
    total += head[95 - t] + rest[t / 2];
    __syncthreads();
  }
  block_out[t] = total;
}

DYNAMIC_CASE(arrays_filled_as_one_run, 1, 64, 128 * sizeof(int)) {
  int *a = pool, *b = a + 64;
  T;
  for (int round = 0; round < n; round++) {
    for (int i = t; i < 128; i += 64) a[i] = 0;
    __syncthreads();
    b[63 - t] += in[t];
    __syncthreads();
    for (int i = t; i < 128; i += 64) out[i] = a[i];
    __syncthreads();
  }
}

DYNAMIC_CASE(pointer_past_a_halo, 1, 64, 72 * sizeof(int)) {
  int *tile = pool, *centre = tile + n;
  T;
  for (int i = t; i < 72; i += 64) tile[i] = 0;
  __syncthreads();
  centre[t] = in[t];
  __syncthreads();
  out[t] = tile[t] + tile[t + 8] + centre[t - 1];
}

DYNAMIC_CASE(stages_that_alternate, 1, 64, 256 * sizeof(int)) {
  int *a = pool, *b = pool + 64;
  T;
  int total = 0;
  for (int round = 0; round < n; round++) {
    int stage = round % 2 * 128;
    a[stage + t] = in[t];
    b[stage + t] = round;
    __syncthreads();
    total += a[stage + 63 - t] * b[stage + 63 - t];
  }
  out[t] = total;
}

DYNAMIC_CASE(arrays_that_interleave, 1, 64, 128 * sizeof(short)) {
  short *real = reinterpret_cast<short *>(pool), *imaginary = real + 1;
  T;
  real[2 * t] = in[t];
  __syncthreads();
  imaginary[2 * t] = in[t];
  __syncthreads();
  out[t] = real[126 - 2 * t];
  out[64 + t] = imaginary[2 * (t / 2)];
}

DYNAMIC_CASE(upper_half_as_a_view, 1, 64, 64 * sizeof(int)) {
  int *sums = pool, *upper = sums + blockDim.x / 2;
  T;
  sums[t] = in[t];
  __syncthreads();
  if (t < 32) upper[t] += sums[t];
  __syncthreads();
  out[t] = sums[63 - t];
}

DYNAMIC_CASE(array_chosen_by_a_condition, 1, 64, 128 * sizeof(int)) {
  int *a = pool, *b = pool + 16 * n;
  T;
  a[t] = in[t];
  b[t] = in[t] + 1;
  __syncthreads();
  out[t] = t < 40 ? a[63 - t] : b[63 - t];
  if (t < 40)
    out[64 + t] = a[t / 2];
  else
    out[64 + t] = b[t / 2];
}

DYNAMIC_CASE(arrays_through_a_function_that_is_not_inlined, 1, 64, 192 * sizeof(int)) {
  int *a = pool, *b = pool + 16 * n;
  T;
  b[t] = b[64 + t] = in[t];
  put_apart(a, 1);
  put_apart(b, 2);
  __syncthreads();
  out[t] = a[63 - t] + b[127 - t] + b[63 - t];
}

// ---- Padding ----

struct __align__(8) Entry {
  char kind;
  int value;
};

DYNAMIC_CASE(padding_of_a_carved_struct, 1, 32, 64 * sizeof(Entry)) {
  Entry *entries = reinterpret_cast<Entry *>(pool + 2 * n);
  T;
  entries[t].kind = 1, entries[t].value = t;
  __syncthreads();
  reinterpret_cast<Entry *>(out)[t] = entries[31 - t];
}

CASE(unwritten_member_after_padding, 1, 32) {
  __shared__ Entry entries[32];
  T;
  entries[t].kind = 1;
  __syncthreads();
  reinterpret_cast<Entry *>(out)[t] = entries[31 - t];  // expect: uninitialized
}
