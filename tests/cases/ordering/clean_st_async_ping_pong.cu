// expect: clean
// Right (PTX 9.7.9.12): st.async's complete-tx is a release at cluster scope, so a thread's read of round r comes
// before its store of round r+1, the peer's wait for it, and the peer's store of round r+2.
// prints: 24 (24
#include <cooperative_groups.h>
#include <cstdint>
#include <cstdio>
__device__ unsigned own(void *pointer) { return __cvta_generic_to_shared(pointer); }
__device__ unsigned in_peer(void *pointer) {
  unsigned at;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(at) : "r"(own(pointer)), "r"(blockIdx.x ^ 1));
  return at;
}
__global__ void __cluster_dims__(2) exchange(int *out) {
  __shared__ uint64_t full[2];
  __shared__ int box[2][32];
  if (threadIdx.x < 2) asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(own(full + threadIdx.x)) : "memory");
  cooperative_groups::this_cluster().sync();
  int value = blockIdx.x + 1;
  for (int round = 0; round < 4; round++) {
    int side = round % 2;
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 4;" ::"r"(own(full + side)) : "memory");
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];"
                 ::"r"(in_peer(&box[side][threadIdx.x])), "r"(value), "r"(in_peer(full + side)) : "memory");
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], %1; @!p bra again; }"
                 ::"r"(own(full + side)), "r"(round / 2) : "memory");
    value += box[side][threadIdx.x];
  }
  cooperative_groups::this_cluster().sync();
  if (threadIdx.x + blockIdx.x == 0) *out = value;
}
int main() {
  int *out;
  cudaMallocManaged(&out, 4);
  exchange<<<2, 32>>>(out);
  cudaDeviceSynchronize();
  printf("%d (24 is right)\n", *out);
}
