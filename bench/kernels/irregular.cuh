// Kernels whose addresses or branches follow the data, or change from step to step. Blocks have 256 threads.
// GLOBAL marks pointers for OpenCL; see dialect.cl.

// Each block counts 4,096 values into 256 bins of its own.
__global__ void histogram(GLOBAL const unsigned *in, GLOBAL unsigned *out, int n) {
  __shared__ unsigned bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 4096 + threadIdx.x; i < min(n, (int)(blockIdx.x + 1) * 4096); i += 256)
    atomicAdd(&bins[in[i] & 255], 1u);
  __syncthreads();
  out[blockIdx.x * 256 + threadIdx.x] = bins[threadIdx.x];
}

// Each block sorts 512 keys.
__global__ void bitonic(GLOBAL const unsigned *in, GLOBAL unsigned *out, int n) {
  __shared__ unsigned keys[512];
  int t = threadIdx.x, first = blockIdx.x * 512;
  keys[t] = in[first + t];
  keys[t + 256] = in[first + t + 256];
  for (int size = 2; size <= 512; size *= 2) {
    for (int stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      int low = 2 * t - (t & (stride - 1));
      unsigned a = keys[low], b = keys[low + stride];
      if ((a > b) == ((low & size) == 0)) {
        keys[low] = b;
        keys[low + stride] = a;
      }
    }
  }
  __syncthreads();
  out[first + t] = keys[t];
  out[first + t + 256] = keys[t + 256];
}

// Each block takes the exclusive sums of 512 values, up a tree and down again.
__global__ void scan(GLOBAL const unsigned *in, GLOBAL unsigned *out, int n) {
  __shared__ unsigned tree[512];
  int t = threadIdx.x, first = blockIdx.x * 512, span = 1;
  tree[2 * t] = in[first + 2 * t];
  tree[2 * t + 1] = in[first + 2 * t + 1];
  for (int nodes = 256; nodes > 0; nodes /= 2, span *= 2) {
    __syncthreads();
    if (t < nodes) tree[span * (2 * t + 2) - 1] += tree[span * (2 * t + 1) - 1];
  }
  if (t == 0) tree[511] = 0;
  for (int nodes = 1; nodes <= 256; nodes *= 2) {
    span /= 2;
    __syncthreads();
    if (t < nodes) {
      int left = span * (2 * t + 1) - 1, right = left + span;
      unsigned sum = tree[left];
      tree[left] = tree[right];
      tree[right] += sum;
    }
  }
  __syncthreads();
  out[first + 2 * t] = tree[2 * t];
  out[first + 2 * t + 1] = tree[2 * t + 1];
}

// Nine points in a cross, on an n x n grid with zeros beyond its edges. Blocks are 16 x 16, with a halo of 2.
__global__ void stencil(GLOBAL const float *in, GLOBAL float *out, int n) {
  __shared__ float tile[20][20];
  int x = threadIdx.x + 2, y = threadIdx.y + 2;
  int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y, at = row * n + column;
  tile[y][x] = in[at];
  if (threadIdx.x < 2) {
    tile[y][x - 2] = column >= 2 ? in[at - 2] : 0;
    tile[y][x + 16] = column + 16 < n ? in[at + 16] : 0;
  }
  if (threadIdx.y < 2) {
    tile[y - 2][x] = row >= 2 ? in[at - 2 * n] : 0;
    tile[y + 16][x] = row + 16 < n ? in[at + 16 * n] : 0;
  }
  __syncthreads();
  float near = tile[y][x - 1] + tile[y][x + 1] + tile[y - 1][x] + tile[y + 1][x];
  float far = tile[y][x - 2] + tile[y][x + 2] + tile[y - 2][x] + tile[y + 2][x];
  out[at] = 16 * near - far - 60 * tile[y][x];
}

// A sparse matrix of n rows and 1,024 columns, in compressed rows of uneven length, times a vector that is held
// in shared memory. Each thread takes a row.
__global__ void sparse(GLOBAL const unsigned *starts, GLOBAL const unsigned *columns, GLOBAL const float *values,
                       GLOBAL const float *vector, GLOBAL float *out, int n) {
  __shared__ float cached[1024];
  for (int i = threadIdx.x; i < 1024; i += 256) cached[i] = vector[i];
  __syncthreads();
  int row = blockIdx.x * 256 + threadIdx.x;
  float sum = 0;
  for (unsigned i = starts[row]; i < starts[row + 1]; i++) sum += values[i] * cached[columns[i]];
  out[row] = sum;
}
