// Kernels with one mistake each. Each must get an error of the kind that is marked, on that line, and no other.
#include "instructions.cuh"
#include <mma.h>

#define TILE_AND_BARRIER()                      \
  __shared__ __align__(128) unsigned tile[256]; \
  __shared__ uint64_t barrier;                  \
  INIT(&barrier, 1)

KERNEL(too_many_arrivals) {
  __shared__ uint64_t barrier;
  if (threadIdx.x == 0) INIT(&barrier, 8);
  __syncthreads();
  ARRIVE(&barrier); // expect: barrier
  WAIT(&barrier, 0);
}

KERNEL(mbarrier_never_initialised) {
  __shared__ uint64_t barrier;
  ARRIVE(&barrier); // expect: barrier
  WAIT(&barrier, 0);
}

KERNEL(expects_more_bytes_than_come) {
  TILE_AND_BARRIER();
  EXPECT(&barrier, 1024);
  BULK_LOAD(tile, b.in, 512, &barrier);
  WAIT(&barrier, 0); // expect: barrier
}

KERNEL(bulk_size_not_whole_chunks) {
  TILE_AND_BARRIER();
  EXPECT(&barrier, 24);
  BULK_LOAD(tile, b.in, 24 + b.zero, &barrier); // expect: misaligned
  WAIT(&barrier, 0);
  b.out[0] = tile[0];
}

KERNEL(bulk_source_misaligned) {
  TILE_AND_BARRIER();
  EXPECT(&barrier, 32);
  BULK_LOAD(tile, b.in + 2, 32, &barrier); // expect: misaligned
  WAIT(&barrier, 0);
  b.out[0] = tile[0];
}

KERNEL(bulk_store_past_the_buffer) {
  __shared__ __align__(16) unsigned tile[8];
  for (int i = 0; i < 8; i++) tile[i] = i;
  PROXY_FENCE();
  BULK_STORE(b.out + WORDS - 4, tile, 32); // expect: out-of-bounds
  BULK_WAIT();
}

KERNEL(bulk_store_of_unwritten_words) {
  __shared__ __align__(16) unsigned tile[8];
  for (int i = 0; i < 7; i++) tile[i] = i;
  PROXY_FENCE();
  BULK_STORE(b.out, tile, 32); // expect: uninitialized
  BULK_WAIT();
}

KERNEL(source_reused_before_the_store_is_done) {
  __shared__ __align__(16) unsigned tile[8];
  for (int i = 0; i < 8; i++) tile[i] = i;
  PROXY_FENCE();
  BULK_STORE(b.out, tile, 32);
  tile[b.zero] = 9; // expect: race
  BULK_WAIT();
}

KERNEL(box_read_before_the_wait) {
  TILE_AND_BARRIER();
  EXPECT(&barrier, 512);
  TENSOR_LOAD(tile, &b.in_map, 0, 0, &barrier);
  b.out[0] = tile[100]; // expect: race
  WAIT(&barrier, 0);
}

KERNEL(box_misaligned_in_shared_memory) {
  TILE_AND_BARRIER();
  EXPECT(&barrier, 512);
  TENSOR_LOAD(tile + 16, &b.in_map, 0, 0, &barrier); // expect: misaligned
  WAIT(&barrier, 0);
  b.out[0] = tile[16];
}

KERNEL(box_misaligned_in_the_tensor) {
  TILE_AND_BARRIER();
  EXPECT(&barrier, 512);
  TENSOR_LOAD(tile, &b.in_map, 3, 0, &barrier); // expect: misaligned
  WAIT(&barrier, 0);
  b.out[0] = tile[0];
}

KERNEL(box_larger_than_its_array) {
  __shared__ __align__(128) unsigned tile[64], neighbour[64];
  __shared__ uint64_t barrier;
  INIT(&barrier, 1);
  EXPECT(&barrier, 512);
  TENSOR_LOAD(tile, &b.in_map, 0, 0, &barrier); // expect: out-of-bounds
  WAIT(&barrier, 0);
  neighbour[b.zero] = tile[0];
  b.out[0] = neighbour[0];
}

KERNEL(box_stored_at_a_negative_row) {
  __shared__ __align__(128) unsigned tile[128];
  for (int i = 0; i < 128; i++) tile[i] = i;
  PROXY_FENCE();
  TENSOR_STORE(&b.out_map, 0, -1, tile); // expect: out-of-bounds
  BULK_WAIT();
}

KERNEL(copy_past_the_buffer) {
  __shared__ uint4 tile[32];
  int t = threadIdx.x;
  PTX("cp.async.cg.shared.global [%0], [%1], 16;", "r"(shared(tile + t)), "l"(b.in + WORDS - 64 + 4 * t)); // expect: out-of-bounds
  PTX("cp.async.wait_all;");
  b.out[t] = tile[t].x;
}

KERNEL(ldmatrix_row_misaligned) {
  __shared__ __align__(16) half tile[32][12];
  int t = threadIdx.x;
  for (int i = 0; i < 12; i++) tile[t][i] = b.halves[i];
  __syncwarp();
  unsigned x[4];
  LDMATRIX_X4(x, "", tile[t]); // expect: misaligned
  b.out[t] = x[0] ^ x[1] ^ x[2] ^ x[3];
}

KERNEL(wmma_stride_misaligned) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half tile[16][17];
  for (int i = threadIdx.x; i < 16 * 17; i += 32) tile[i / 17][i % 17] = b.halves[i];
  __syncwarp();
  fragment<matrix_a, 16, 16, 16, half, row_major> x;
  load_matrix_sync(x, tile[0], 17); // expect: misaligned
  b.out[threadIdx.x] = x.x[0] + x.x[7];
}

// The last column of A is never written, and zero times garbage need not be zero.
KERNEL(mma_over_an_unwritten_column) {
  __shared__ __align__(16) half left[16][16];
  int t = threadIdx.x;
  for (int k = 0; t < 16 && k < 15; k++) left[t][k] = b.halves[k];
  __syncwarp();
  unsigned x[4];
  float d[4] = {};
  LDMATRIX_X4(x, "", &left[t % 16][t / 16 * 8]);
  MMA(d, x, b.zero, b.zero);
  b.out[t] = d[0]; // expect: uninitialized
}

#define FACTORS(written)                                                  \
  __shared__ __align__(128) half left[64 * 16], right[8 * 16];            \
  int t = threadIdx.x;                                                    \
  float d[4] = {};                                                        \
  for (int i = t; i < 64 * 16; i += 128) left[i] = b.halves[i];           \
  if (t < written) right[t] = b.halves[t]

KERNEL(wgmma_over_an_unwritten_element) {
  FACTORS(127);
  PROXY_FENCE();
  __syncthreads();
  WGMMA(d, left, right);
  WGMMA_WAIT(d);
  b.out[t] = d[1]; // expect: uninitialized
}

KERNEL(wgmma_without_a_proxy_fence) {
  FACTORS(128);
  __syncthreads();
  WGMMA(d, left, right); // expect: race
  WGMMA_WAIT(d);
  b.out[t] = d[0];
}

KERNEL(factor_reused_before_wgmma_is_done) {
  FACTORS(128);
  PROXY_FENCE();
  __syncthreads();
  WGMMA(d, left, right);
  __syncthreads();
  right[t] = 0; // expect: race
  WGMMA_WAIT(d);
  b.out[t] = d[0];
}

// B is halves 0 to 63 and 128 to 191. What lies between them is free for other uses.
KERNEL(far_piece_reused_before_wgmma_is_done) {
  __shared__ __align__(128) half left[64 * 16], right[3 * 64];
  int t = threadIdx.x;
  float d[4] = {};
  for (int i = t; i < 64 * 16; i += 128) left[i] = b.halves[i];
  right[t / 64 * 128 + t % 64] = b.halves[t];
  if (t == 0) INIT(&right[96], 1);
  PROXY_FENCE();
  __syncthreads();
  WGMMA(d, left, right, 256);
  __syncthreads();
  if (t < 16) right[64 + t] = right[112 + t] = 0;
  if (t == 0) right[128 + b.zero] = 0; // expect: race
  WGMMA_WAIT(d);
  b.out[t] = d[0];
}

int main(int argc, char **argv) {
  const Case cases[] = {
      CASE(too_many_arrivals, 1, 32),
      CASE(mbarrier_never_initialised, 1, 1),
      CASE(expects_more_bytes_than_come, 1, 1),
      CASE(bulk_size_not_whole_chunks, 1, 1),
      CASE(bulk_source_misaligned, 1, 1),
      CASE(bulk_store_past_the_buffer, 1, 1),
      CASE(bulk_store_of_unwritten_words, 1, 1),
      CASE(source_reused_before_the_store_is_done, 1, 1),
      CASE(box_read_before_the_wait, 1, 1),
      CASE(box_misaligned_in_shared_memory, 1, 1),
      CASE(box_misaligned_in_the_tensor, 1, 1),
      CASE(box_larger_than_its_array, 1, 1),
      CASE(box_stored_at_a_negative_row, 1, 1),
      CASE(copy_past_the_buffer, 1, 32),
      CASE(ldmatrix_row_misaligned, 1, 32),
      CASE(wmma_stride_misaligned, 1, 32),
      CASE(mma_over_an_unwritten_column, 1, 32),
      CASE(wgmma_over_an_unwritten_element, 1, 128),
      CASE(wgmma_without_a_proxy_fence, 1, 128),
      CASE(factor_reused_before_wgmma_is_done, 1, 128),
      CASE(far_piece_reused_before_wgmma_is_done, 1, 128),
  };
  return run_cases(cases, argc, argv);
}
