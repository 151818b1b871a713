// Each kernel reads one element that nothing has written, so that the finding names it. n is 1.
#define KERNEL(name) extern "C" __global__ void name(int *out, int n)
#define USE(element) \
  if (element) *out = 1

constexpr int WIDTH = 4 * 8;

KERNEL(rows) {
  __shared__ int t[32][WIDTH + 1];
  t[n - 1][n] = 0;
  USE(t[n][n]);
}

KERNEL(under_an_if) {
#if 0
  __shared__ int t[16][4];
#else
  __shared__ int t[4][16];
#endif
  t[n - 1][n] = 0;
  USE(t[n][n]);
}

KERNEL(vectors) {
  __shared__ float3 t[4];
  t[n - 1].z = 0;
  USE(t[n].z);
}

struct Inner {
  char a;
  short b[2][3];
};

KERNEL(nested) {
  __shared__ struct {
    int first;
    Inner in;
  } t[2];
  t[n - 1].in.b[n][0] = 0;
  USE(t[n].in.b[n][0]);
}

struct Derived : Inner {
  int own;
};

KERNEL(with_a_base) {
  __shared__ Derived t[2];
  t[n - 1].own = 0;
  USE(t[n].own);
}

__device__ int helper(int n) {
  __shared__ int t[8][2];
  t[n][0] = 0;
  return t[4 * n][0];
}

KERNEL(same_name_twice) {
  __shared__ int t[2][8];
  t[n][n] = 0;
  USE(helper(n) + t[1][1]);
}

// clang takes this for an error, which is nothing to the other kernels.
__global__ void unread(int *out) {
  extern __shared__ Inner single;
  *out = single.a;
}

KERNEL(member) {
  __shared__ struct {
    int keys[8], values[2][4];
  } s;
  s.keys[n] = 0;
  USE(s.values[n][2]);
}

extern __shared__ int pool[];

KERNEL(carved) {
  float *weights = reinterpret_cast<float *>(pool + 100 * n);
  pool[n] = 0;
  __stcs(out + 1, n);
  USE(weights[3]);
}

KERNEL(past_a_row) {
  __shared__ int t[2][4];
  for (int i = 0; i < 4 * n; i++) t[threadIdx.x][i] = 0;
  __syncthreads();
  USE(t[threadIdx.x][4 * n]);
}

template <class T, int ROWS, unsigned COLUMNS> __global__ void templated(int *out, int n) {
  __shared__ T t[ROWS][COLUMNS + 1];
  t[n - 1][n] = 0;
  USE(t[n][n]);
}

KERNEL(strided) {
  int *first = pool, *second = first + 32 * n;
  first[threadIdx.x] = n;
  second[32 * threadIdx.x] = n;
  __syncthreads();
  out[threadIdx.x] = first[31 - threadIdx.x] + second[0];
}

int main() {
  int *out;
  cudaMalloc(&out, 128);
  void (*kernels[])(int *, int) = {rows, under_an_if, vectors, nested, with_a_base, same_name_twice, member, carved};
  for (auto kernel : kernels)
    kernel<<<1, 1, 512>>>(out, 1);
  past_a_row<<<1, 2>>>(out, 1);
  templated<short, 3, 3><<<1, 1>>>(out, 1);
  strided<<<1, 32, 8192>>>(out, 1);
  return cudaDeviceSynchronize();
}
