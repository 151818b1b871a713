// Structs that are laid over dynamic memory, in other ways than by a plain reference.
#include "../../../cases/harness.cuh"

#define TURN(tile) \
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x]; \
  __syncthreads(); \
  out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y]

template <class T, int Side> struct Generic {
  T square[Side][Side];
  int count;
};
template <class T, int Side> __global__ void in_a_template(const T *in, T *out) {
  extern __shared__ char bytes[];
  Generic<T, Side> &generic = *reinterpret_cast<Generic<T, Side> *>(bytes);
  TURN(generic.square);
}
template <class T> void launch(const T *in, T *out) {
  size_t bytes = sizeof(Generic<T, 32>);
  cudaFuncSetAttribute(in_a_template<T, 32>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  in_a_template<T, 32><<<1, dim3(32, 32), bytes>>>(in, out);
}

template <class T> struct Chosen {
  T cells[32][32];
};
__global__ void one_instance(const float *in, float *out) {
  extern __shared__ float floats[];
  auto *chosen = (Chosen<float> *)floats;
  TURN(chosen->cells);
}

struct Inner {
  float grid[32][32];
};
struct Outer {
  int count;
  Inner inner;
};
__global__ void nested(const float *in, float *out) {
  extern __shared__ char bytes[];
  Outer &outer = *reinterpret_cast<Outer *>(bytes);
  TURN(outer.inner.grid);
}

// The launch that does not run gives the size of another instance, which a pad makes too small.
template <int Rows, int Columns> struct Shaped {
  float rows[Rows][Columns];
};
template <int Rows, int Columns> __global__ void other_instance(const float *in, float *out) {
  extern __shared__ char bytes[];
  Shaped<Rows, Columns> &shaped = *reinterpret_cast<Shaped<Rows, Columns> *>(bytes);
  TURN(shaped.rows);
}

int main(int argc, char **) {
  float *in = input<float>(1024, 100), *out = input<float>(1024, 1);
  dim3 square(32, 32);
  launch(in, out), print_checksum(out, 1024);
  launch((int *)in, (int *)out), print_checksum(out, 1024);
  one_instance<<<1, square, sizeof(Chosen<float>)>>>(in, out), print_checksum(out, 1024);
  nested<<<1, square, sizeof(Outer)>>>(in, out), print_checksum(out, 1024);
  other_instance<32, 32><<<1, square, sizeof(Shaped<32, 32>)>>>(in, out), print_checksum(out, 1024);
  if (argc > 1) other_instance<32, 32><<<1, square, sizeof(Shaped<16, 64>)>>>(in, out), print_checksum(out, 1024);
}
