// Kernels that write memory fresh from cudaMalloc. usage: fresh KERNEL SIZE
// It prints how many results are wrong.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

__global__ void copy(const int *in, int *out, int) {
  int i = blockIdx.x * 256 + threadIdx.y * 16 + threadIdx.x;
  out[i] = in[i];
}

__global__ void tiles(const int *in, int *out, int side) {
  int i = (blockIdx.x / (side / 16) * 16 + threadIdx.y) * side + blockIdx.x % (side / 16) * 16 + threadIdx.x;
  out[i] = in[i];
}

__global__ void scatter(const int *in, int *out, int side) {
  unsigned i = in[blockIdx.x * 256 + threadIdx.y * 16 + threadIdx.x] * 2654435761u % (side * side);
  out[i] = i;
}

__global__ void stack(const int *in, int *out, int) {
  int i = blockIdx.x * 256 + threadIdx.y * 16 + threadIdx.x, list[8];
  for (int k = 0; k < 8; k++) list[(in[i] + k) % 8] = in[i] + k;
  out[i] = list[in[i] % 8];
}

int main(int, char **argv) {
  const struct {
    const char *name;
    void (*kernel)(const int *, int *, int);
  } kernels[] = {{"copy", copy}, {"tiles", tiles}, {"scatter", scatter}, {"stack", stack}};
  int side = atoi(argv[2]), count = side * side, *in, *out, wrong = 0;
  std::vector<int> values(count);
  for (int i = 0; i < count; i++) values[i] = i;
  cudaMalloc(&in, count * sizeof(int));
  cudaMalloc(&out, count * sizeof(int));
  cudaMemcpy(in, values.data(), count * sizeof(int), cudaMemcpyHostToDevice);
  for (auto one : kernels)
    if (!strcmp(one.name, argv[1])) one.kernel<<<count / 256, dim3(16, 16)>>>(in, out, side);
  cudaMemcpy(values.data(), out, count * sizeof(int), cudaMemcpyDeviceToHost);
  for (int i = 0; i < count; i++) wrong += values[i] != i;
  printf("%d\n", wrong);
}
