// Right: clean; every member is written.
#include <cstdio>
struct Tag { char kind; int id; };
struct __align__(16) Item { Tag tag; double weight; };
template <class K, class V> struct __align__(16) Pair { K key; V value; };
__global__ void nested(Item *out) {
  __shared__ Item s[32];
  int t = threadIdx.x;
  s[t].tag.kind = 1, s[t].tag.id = t, s[t].weight = 2;
  __syncthreads();
  out[t] = s[31 - t];
}
__global__ void pairs(Pair<int, double> *out) {
  __shared__ Pair<int, double> s[32];
  int t = threadIdx.x;
  s[t].key = t, s[t].value = 2;
  __syncthreads();
  out[t] = s[31 - t];
}
int main() {
  void *d;
  cudaMalloc(&d, 512);
  nested<<<1, 32>>>((Item *)d);
  pairs<<<1, 32>>>((Pair<int, double> *)d);
  printf("%d\n", cudaDeviceSynchronize());
}
