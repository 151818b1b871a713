// A word is stored 2 bytes before the end of its allocation, so it is both misaligned and too long.
// Right: misaligned, and the wait returns cudaErrorMisalignedAddress (716), as docs/checks.md says of any such address.
// With `at` = 2, inside the allocation, it is misaligned alone.
// prints: 716
#include <cstdio>
#include <cstdlib>

__global__ void put(char *bytes, int at) {
  *(int *)(bytes + at) = 7; // expect: misaligned
}

int main(int argc, char **argv) {
  char *bytes;
  cudaMalloc(&bytes, 64);
  put<<<1, 1>>>(bytes, argc > 1 ? atoi(argv[1]) : 62);
  printf("%d\n", (int)cudaDeviceSynchronize());
}
