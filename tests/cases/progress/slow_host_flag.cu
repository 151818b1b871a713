// Right: prints "cudaSuccess 7"; a host thread sets the flag after 3 s.
// prints: cudaSuccess 7
#include <cstdio>
#include <thread>
__global__ void k(volatile int *f) { while (!f[0]) {} f[1] = 7; }
int main() {
  int *f;
  cudaHostAlloc(&f, 8, cudaHostAllocMapped);
  f[0] = f[1] = 0;
  k<<<1, 1>>>(f);
  std::thread producer([=] { std::this_thread::sleep_for(std::chrono::seconds(3)); *(volatile int *)f = 1; });
  cudaError_t e = cudaDeviceSynchronize();
  producer.join();
  printf("%s %d\n", cudaGetErrorName(e), f[1]);
}
