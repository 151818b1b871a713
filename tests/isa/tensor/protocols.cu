// Correct kernels that use the asynchronous and matrix instructions as real code does. None may get an error.
#include "instructions.cuh"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <mma.h>
namespace cg = cooperative_groups;

// The last threads read part of their 16 bytes from the very end of the buffer, or nothing from past it.
KERNEL(copy_with_zero_fill) {
  __shared__ uint4 tile[2][64];
  int t = threadIdx.x;
  const char *from = (const char *)(b.in + WORDS) + 16 * (t - 60);
  PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;", "r"(shared(&tile[0][t])), "l"(from), "r"(t < 60 ? t % 17 : 0));
  PTX("{ .reg .pred p; setp.ge.s32 p, %2, 60; cp.async.ca.shared.global [%0], [%1], 16, p; }",
      "r"(shared(&tile[1][t])), "l"(from), "r"(t));
  PTX("cp.async.wait_all;");
  for (int i = 0; i < 2; i++) ((uint4 *)b.out)[64 * i + t] = tile[i][t];
}

KERNEL(copies_on_an_mbarrier) {
  __shared__ unsigned tile[2][64];
  __shared__ uint64_t barrier;
  int t = threadIdx.x;
  if (t == 0) INIT(&barrier, 64);
  __syncthreads();
  for (int phase = 0; phase < 2; phase++) {
    PTX("cp.async.ca.shared.global [%0], [%1], 4;", "r"(shared(&tile[phase][t])), "l"(b.in + 64 * phase + t));
    if (phase == 0)
      PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", "r"(shared(&barrier)));
    else
      PTX("cp.async.mbarrier.arrive.shared.b64 [%0]; mbarrier.arrive.shared.b64 _, [%0];", "r"(shared(&barrier)));
    WAIT(&barrier, phase);
    b.out[64 * phase + t] = tile[phase][63 - t];
  }
}

KERNEL(mbarrier_counts) {
  __shared__ uint64_t barrier;
  uint64_t token;
  unsigned *out = b.out;
  auto note_parity = [&] {
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(*out++) : "l"(&barrier) : "memory");
  };
  auto note_token = [&] {
    asm volatile("{ .reg .pred p; mbarrier.test_wait.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(*out++) : "l"(&barrier), "l"(token) : "memory");
  };
  INIT(&barrier, 5);
  asm volatile("mbarrier.arrive.noComplete.b64 %0, [%1], 2;" : "=l"(token) : "l"(&barrier) : "memory");
  asm volatile("mbarrier.pending_count.b64 %0, %1;" : "=r"(*out++) : "l"(token));
  note_token();
  PTX("mbarrier.arrive_drop.b64 _, [%0], 3;", "l"(&barrier));
  note_token(), note_parity();
  PTX("mbarrier.complete_tx.b64 [%0], 48; mbarrier.arrive.b64 _, [%0], 2;", "l"(&barrier));
  note_parity();
  PTX("mbarrier.expect_tx.b64 [%0], 48;", "l"(&barrier));
  note_parity();
  PTX("mbarrier.inval.b64 [%0];", "l"(&barrier));
  INIT(&barrier, 1);
  ARRIVE(&barrier);
  note_parity();
}

// One warp feeds a warpgroup through a ring of stages, and one thread frees a stage for the whole warpgroup.
KERNEL(producer_and_consumer) {
  __shared__ __align__(128) half left[2][64 * 16], right[2][8 * 16];
  __shared__ uint64_t full[2], empty[2];
  int t = threadIdx.x;
  if (t < 2) {
    INIT(&full[t], 1);
    INIT(&empty[t], 1);
  }
  __syncthreads();
  if (t >= 128) {
    for (int step = 0; t == 128 && step < 8; step++) {
      int stage = step % 2;
      WAIT(&empty[stage], step / 2 % 2 ^ 1);
      EXPECT(&full[stage], int(sizeof left[0] + sizeof right[0]));
      BULK_LOAD(left[stage], b.halves + 256 * step, int(sizeof left[0]), &full[stage]);
      BULK_LOAD(right[stage], b.halves + 136 * step, int(sizeof right[0]), &full[stage]);
    }
    return;
  }
  float d[4] = {};
  for (int step = 0; step < 8; step++) {
    int stage = step % 2;
    WAIT(&full[stage], step / 2 % 2);
    WGMMA(d, left[stage], right[stage]);
    WGMMA_WAIT(d);
    if (t == 0) ARRIVE(&empty[stage]);
  }
  for (int i = 0; i < 4; i++) b.out[4 * t + i] = d[i];
}

// Each block loads one box and one run for both.
__cluster_dims__(2) KERNEL(multicast) {
  __shared__ __align__(128) unsigned tile[4][128];
  __shared__ uint64_t barrier;
  unsigned t = threadIdx.x, rank = blockIdx.x;
  if (t == 0) INIT(&barrier, 1);
  CLUSTER_SYNC();
  if (t == 0) {
    EXPECT(&barrier, int(sizeof tile));
    PTX("cp.async.bulk.tensor.2d.shared::cluster.global" COUNTED ".multicast::cluster [%0], [%1, {%2, 60}], [%3], 3;",
        "r"(shared(tile[rank])), "l"(&b.in_map), "r"(56 * rank), "r"(shared(&barrier)));
    PTX("cp.async.bulk.shared::cluster.global" COUNTED ".multicast::cluster [%0], [%1], 512, [%2], 3;",
        "r"(shared(tile[2 + rank])), "l"(b.in + 512 * rank), "r"(shared(&barrier)));
  }
  WAIT(&barrier, 0);
  for (int i = 0; i < 4; i++) b.out[512 * rank + 128 * i + t] = tile[i][t];
  CLUSTER_SYNC();
}

__cluster_dims__(2) KERNEL(between_blocks) {
  __shared__ __align__(16) unsigned mine[32], copied[32], summed[32], stored[32][4], largest;
  __shared__ uint64_t barrier;
  unsigned t = threadIdx.x, other = 1 - blockIdx.x, value = b.in[32 * blockIdx.x + t];
  mine[t] = value, summed[t] = t;
  if (t == 0) {
    largest = 0;
    INIT(&barrier, 1);
    EXPECT(&barrier, 32 * (4 + 4 + 16 + 4));
  }
  PROXY_FENCE();
  CLUSTER_SYNC();
  unsigned remote = in_block(&barrier, other);
  if (t == 0) {
    PTX("cp.async.bulk.shared::cluster.shared::cta" COUNTED " [%0], [%1], 128, [%2];", "r"(in_block(copied, other)),
        "r"(shared(mine)), "r"(remote));
    PTX("cp.reduce.async.bulk.shared::cluster.shared::cta" COUNTED ".add.u32 [%0], [%1], 128, [%2];",
        "r"(in_block(summed, other)), "r"(shared(mine)), "r"(remote));
  }
  PTX("st.async.shared::cluster" COUNTED ".v4.b32 [%0], {%1, %2, %1, 7}, [%3];", "r"(in_block(stored[t], other)),
      "r"(value), "r"(t), "r"(remote));
  PTX("red.async.relaxed.cluster.shared::cluster" COUNTED ".max.u32 [%0], %1, [%2];", "r"(in_block(&largest, other)),
      "r"(value), "r"(remote));
  WAIT(&barrier, 0);
  ((uint4 *)b.out)[32 * blockIdx.x + t] = {copied[t], summed[t], stored[31 - t][t % 4], largest};
  CLUSTER_SYNC();
}

#define REPLACE(field, type, operands, ...) \
  PTX("tensormap.replace.tile." field ".shared::cta.b1024." type " [%0], " operands ";", "r"(shared(&map)), ##__VA_ARGS__)

// From zeros, as Triton does: a tensor of 50 x 20 bf16 with a swizzle and NaNs around it.
KERNEL(map_made_by_the_kernel) {
  __shared__ __align__(1024) unsigned tile[256];
  __shared__ CUtensorMap map;
  __shared__ uint64_t barrier;
  int t = threadIdx.x;
  ((unsigned *)&map)[t] = 0;
  __syncwarp();
  if (t == 0) {
    INIT(&barrier, 1);
    REPLACE("global_address", "b64", "%1", "l"(b.in));
    REPLACE("rank", "b32", "1");
    REPLACE("box_dim", "b32", "0, 32");
    REPLACE("box_dim", "b32", "1, 16");
    REPLACE("global_dim", "b32", "0, 50");
    REPLACE("global_dim", "b32", "1, 20");
    REPLACE("global_stride", "b64", "0, 272");
    REPLACE("element_stride", "b32", "0, 1");
    REPLACE("element_stride", "b32", "1, 1");
    REPLACE("elemtype", "b32", "10");
    REPLACE("interleave_layout", "b32", "0");
    REPLACE("swizzle_mode", "b32", "2");
    REPLACE("fill_mode", "b32", "1");
  }
  __syncwarp();
  PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;"
      "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;", "l"(b.spare_map), "r"(shared(&map)));
  if (t == 0) {
    EXPECT(&barrier, 1024);
    TENSOR_LOAD(tile, b.spare_map, 24, 8, &barrier);
  }
  WAIT(&barrier, 0);
  for (int i = t; i < 256; i += 32) b.out[i] = tile[i];
}

// Only five rows and three columns are written, and only their products are kept.
KERNEL(partial_tile_of_mma) {
  __shared__ __align__(16) half left[16][16], right[16][16];
  int t = threadIdx.x;
  if (t < 16) {
    for (int row = 0; row < 5; row++) left[row][t] = b.halves[16 * row + t];
    for (int column = 0; column < 3; column++) right[t][column] = b.halves[99 * column + t];
  }
  __syncwarp();
  unsigned x[4], y[4];
  float d[4] = {};
  LDMATRIX_X4(x, "", &left[t % 16][t / 16 * 8]);
  LDMATRIX_X4(y, ".trans", &right[t % 16][t / 16 * 8]);
  MMA(d, x, y[0], y[1]);
  for (int i = 0; i < 2; i++)
    if (t / 4 < 5 && t % 4 * 2 + i < 3) b.out[2 * t + i] = d[i];
}

KERNEL(partial_tile_of_wmma) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half left[16][16], right[16][16];
  __shared__ __align__(32) float result[16][16];
  int t = threadIdx.x;
  for (int line = 0; t < 16 && line < 11; line++)
    left[t][line] = b.halves[16 * line + t], right[line][t] = b.halves[99 * line + t];
  __syncwarp();
  fragment<matrix_a, 16, 16, 16, half, col_major> x;
  fragment<matrix_b, 16, 16, 16, half, col_major> y;
  fragment<accumulator, 16, 16, 16, float> d;
  fill_fragment(d, 0);
  load_matrix_sync(x, left[0], 16), load_matrix_sync(y, right[0], 16);
  mma_sync(d, x, y, d);
  store_matrix_sync(result[0], d, 16, mem_row_major);
  __syncwarp();
  for (int row = 0; t < 11 && row < 11; row++) b.out[16 * row + t] = result[row][t];
}

KERNEL(partial_tile_of_wgmma) {
  __shared__ __align__(128) half left[64 * 16], right[8 * 16];
  int t = threadIdx.x;
  for (int i = t; i < 24 * 16; i += 128) left[i] = b.halves[i];
  if (t / 8 % 8 < 6) right[t] = b.halves[1000 + t];
  PROXY_FENCE();
  __syncthreads();
  float d[4] = {};
  WGMMA(d, left, right);
  WGMMA_WAIT(d);
  for (int i = 0; i < 4; i++)
    if (t / 32 * 16 + t % 32 / 4 + i / 2 * 8 < 24 && t % 4 < 3) b.out[4 * t + i] = d[i];
}

// Rows of the box that fall outside the tensor are not stored, so they need not be written.
KERNEL(partial_tile_stored) {
  __shared__ __align__(128) unsigned tile[8][16];
  int t = threadIdx.x;
  tile[t / 8][t % 8] = b.in[t];
  PROXY_FENCE();
  __syncwarp();
  if (t == 0) {
    TENSOR_STORE(&b.out_map, SIDE - 8, SIDE - 4, tile);
    BULK_WAIT();
  }
}

#pragma nv_diag_suppress static_var_with_dynamic_init
KERNEL(library_barrier) {
  __shared__ __align__(16) unsigned tile[2][128];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  auto block = cg::this_thread_block();
  int t = threadIdx.x;
  if (t == 0) init(&barrier, 128);
  block.sync();
  for (int step = 0; step < 4; step++) {
    cuda::memcpy_async(block, tile[0], b.in + 128 * step, cuda::aligned_size_t<16>(512), barrier);
    cuda::memcpy_async(&tile[1][t], b.in + 3 * t + step, 4, barrier);
    barrier.arrive_and_wait();
    b.out[128 * step + t] = tile[0][127 - t] + tile[1][t ^ 77];
    barrier.wait(barrier.arrive());
  }
}

// Half of the block produces, and half consumes.
KERNEL(library_pipeline) {
  __shared__ __align__(16) unsigned tile[3][64];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 3> state;
  int t = threadIdx.x;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state, 64);
  for (int step = 0; step < 10; step++) {
    if (t < 64) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&tile[step % 3][t], b.in + 64 * step + t, 4, pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      b.out[64 * step + t - 64] = tile[step % 3][127 - t];
      pipeline.consumer_release();
    }
  }
}

KERNEL(library_group_copy) {
  __shared__ __align__(16) unsigned tile[2][256];
  auto block = cg::this_thread_block();
  int t = threadIdx.x;
  cg::memcpy_async(block, tile[0], b.in, sizeof tile[0]);
  for (int step = 0; step < 4; step++) {
    cg::memcpy_async(block, tile[(step + 1) % 2], b.in + 257 * (step + 1), sizeof tile[0]);
    cg::wait_prior<1>(block);
    b.out[128 * step + t] = tile[step % 2][255 - t];
    block.sync();
  }
  cg::wait(block);
}

int main(int argc, char **argv) {
  const Case cases[] = {
      CASE(copy_with_zero_fill, 1, 64),    CASE(copies_on_an_mbarrier, 1, 64), CASE(mbarrier_counts, 1, 1),
      CASE(producer_and_consumer, 1, 160), CASE(multicast, 2, 128),            CASE(between_blocks, 2, 32),
      CASE(map_made_by_the_kernel, 1, 32), CASE(partial_tile_of_mma, 1, 32),   CASE(partial_tile_of_wmma, 1, 32),
      CASE(partial_tile_of_wgmma, 1, 128), CASE(partial_tile_stored, 1, 32),   CASE(library_barrier, 1, 128),
      CASE(library_pipeline, 1, 128),      CASE(library_group_copy, 1, 128)};
  return run_cases(cases, argc, argv);
}
