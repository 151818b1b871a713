// Everyday kernels of many kinds, written as a textbook would. Each takes its inputs, its output and a size;
// wide_problem.h has the shapes. Pointers are marked for OpenCL; see dialect.cl.

// ---- Graphs, in compressed rows ----

// One level of a breadth-first search. A sixteenth of the vertices are in the frontier.
__global__ void frontier(GLOBAL const unsigned *starts, GLOBAL const unsigned *edges, GLOBAL const unsigned *levels,
                         GLOBAL unsigned *reached, int n) {
  int vertex = blockIdx.x * 256 + threadIdx.x;
  if (vertex >= n || levels[vertex] != 3) return;
  for (unsigned edge = starts[vertex]; edge < starts[vertex + 1]; edge++) {
    unsigned neighbour = edges[edge];
    if (levels[neighbour] > 3) atomicMax(&reached[neighbour], (unsigned)vertex);
  }
}

__global__ void pagerank(GLOBAL const unsigned *starts, GLOBAL const unsigned *edges, GLOBAL const float *ranks,
                         GLOBAL float *next, int n) {
  int vertex = blockIdx.x * 256 + threadIdx.x;
  float sum = 0;
  for (unsigned edge = starts[vertex]; edge < starts[vertex + 1]; edge++) sum += ranks[edges[edge]];
  next[vertex] = 0.15f / n + 0.85f * sum;
}

// ---- Integers ----

DEVICE unsigned rotated(unsigned x, int count) { return x << count | x >> (32 - count); }

// MurmurHash3's mixing, over 16 words a thread.
__global__ void murmur(GLOBAL const unsigned *words, GLOBAL unsigned *hashes, int n) {
  int i = blockIdx.x * 256 + threadIdx.x;
  unsigned hash = 0x9747b28c;
  for (int word = 0; word < 16; word++) {
    hash ^= rotated(words[word * n + i] * 0xcc9e2d51, 15) * 0x1b873593;
    hash = rotated(hash, 13) * 5 + 0xe6546b64;
  }
  hash = (hash ^ hash >> 16) * 0x85ebca6b;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35;
  hashes[i] = hash ^ hash >> 16;
}

// The Tiny Encryption Algorithm, on a pair of words a thread.
__global__ void cipher(GLOBAL const unsigned *text, GLOBAL const unsigned *key, GLOBAL unsigned *secret, int n) {
  int i = blockIdx.x * 256 + threadIdx.x;
  unsigned left = text[2 * i], right = text[2 * i + 1], sum = 0;
  for (int round = 0; round < 32; round++) {
    sum += 0x9e3779b9;
    left += ((right << 4) + key[0]) ^ (right + sum) ^ ((right >> 5) + key[1]);
    right += ((left << 4) + key[2]) ^ (left + sum) ^ ((left >> 5) + key[3]);
  }
  secret[2 * i] = left;
  secret[2 * i + 1] = right;
}

// Each block sorts its keys by their low four bits, with a scan and a split for each bit.
__global__ void radix(GLOBAL const unsigned *in, GLOBAL unsigned *out, int n) {
  __shared__ unsigned keys[256], ones[2][256];
  int t = threadIdx.x;
  unsigned key = in[blockIdx.x * 256 + t];
  for (int bit = 0; bit < 4; bit++) {
    unsigned one = key >> bit & 1;
    int side = 0;
    ones[0][t] = one;
    __syncthreads();
    for (int distance = 1; distance < 256; distance *= 2, side ^= 1) {
      ones[side ^ 1][t] = ones[side][t] + (t >= distance ? ones[side][t - distance] : 0);
      __syncthreads();
    }
    keys[one ? 255 - ones[side][255] + ones[side][t] : t - ones[side][t]] = key;
    __syncthreads();
    key = keys[t];
  }
  out[blockIdx.x * 256 + t] = key;
}

// The Needleman-Wunsch score of two sequences of 64 letters, a diagonal at a time.
__global__ void diagonals(GLOBAL const unsigned *first, GLOBAL const unsigned *second, GLOBAL int *scores, int n) {
  __shared__ int table[65][66], letters[64];
  int t = threadIdx.x, own = first[blockIdx.x * 64 + t];
  letters[t] = second[blockIdx.x * 64 + t];
  table[0][t + 1] = table[t + 1][0] = -2 * (t + 1);
  if (t == 0) table[0][0] = 0;
  __syncthreads();
  for (int diagonal = 0; diagonal < 127; diagonal++) {
    int column = diagonal - t;
    if (column >= 0 && column < 64)
      table[t + 1][column + 1] = max(table[t][column] + (own == letters[column] ? 3 : -1),
                                     max(table[t][column + 1], table[t + 1][column]) - 2);
    __syncthreads();
  }
  scores[blockIdx.x * 64 + t] = table[t + 1][64];
}

// Where each key belongs among 65,536 sorted ones.
__global__ void bisect(GLOBAL const unsigned *sorted, GLOBAL const unsigned *keys, GLOBAL unsigned *places, int n) {
  int i = blockIdx.x * 256 + threadIdx.x, low = 0, high = 65536;
  unsigned key = keys[i];
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key) low = middle + 1;
    else high = middle;
  }
  places[i] = low;
}

// ---- Signals ----

// Stockham's transform of 512 points a block.
__global__ void fft(GLOBAL const float2 *in, GLOBAL const float2 *roots, GLOBAL float2 *out, int n) {
  __shared__ float2 points[2][512];
  int t = threadIdx.x, side = 0;
  points[0][t] = in[blockIdx.x * 512 + t];
  points[0][t + 256] = in[blockIdx.x * 512 + t + 256];
  __syncthreads();
  for (int span = 1; span < 512; span *= 2, side ^= 1) {
    int k = t & (span - 1), to = 2 * t - k;
    float2 a = points[side][t], b = points[side][t + 256], root = roots[k * (256 / span)];
    float real = b.x * root.x - b.y * root.y, imaginary = b.x * root.y + b.y * root.x;
    points[side ^ 1][to] = make_float2(a.x + real, a.y + imaginary);
    points[side ^ 1][to + span] = make_float2(a.x - real, a.y - imaginary);
    __syncthreads();
  }
  out[blockIdx.x * 512 + t] = points[side][t];
  out[blockIdx.x * 512 + t + 256] = points[side][t + 256];
}

// A 5 x 5 filter straight from global memory, with the edges clamped.
__global__ void convolve(GLOBAL const float *image, GLOBAL const float *weights, GLOBAL float *out, int n) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  float sum = 0;
  for (int dy = -2; dy <= 2; dy++)
    for (int dx = -2; dx <= 2; dx++)
      sum += weights[(dy + 2) * 5 + dx + 2] * image[min(max(y + dy, 0), n - 1) * n + min(max(x + dx, 0), n - 1)];
  out[y * n + x] = sum;
}

// ---- Neural networks; rows have 1,024 values ----

__global__ void softmax(GLOBAL const float *in, GLOBAL float *out, int n) {
  __shared__ float scratch[256];
  int first = blockIdx.x * 1024;
  float most = -1e30f, sum = 0;
  for (int i = threadIdx.x; i < 1024; i += 256) most = fmaxf(most, in[first + i]);
  most = block_max(most, scratch);
  for (int i = threadIdx.x; i < 1024; i += 256) sum += expf(in[first + i] - most);
  sum = block_sum(sum, scratch);
  for (int i = threadIdx.x; i < 1024; i += 256) out[first + i] = expf(in[first + i] - most) / sum;
}

__global__ void layernorm(GLOBAL const float *in, GLOBAL const float *gains, GLOBAL const float *biases,
                          GLOBAL float *out, int n) {
  __shared__ float scratch[256];
  int first = blockIdx.x * 1024;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < 1024; i += 256) sum += in[first + i];
  float mean = block_sum(sum, scratch) / 1024;
  for (int i = threadIdx.x; i < 1024; i += 256) squares += (in[first + i] - mean) * (in[first + i] - mean);
  float scale = rsqrtf(block_sum(squares, scratch) / 1024 + 1e-5f);
  for (int i = threadIdx.x; i < 1024; i += 256) out[first + i] = (in[first + i] - mean) * scale * gains[i] + biases[i];
}

// A query of 16 dimensions a thread, over n keys in tiles, with a running softmax. Blocks have 128 threads.
__global__ void attention(GLOBAL const float *queries, GLOBAL const float *keys, GLOBAL const float *values,
                          GLOBAL float *out, int n) {
  __shared__ float key_tile[32 * 16], value_tile[32 * 16];
  int row = blockIdx.x * 128 + threadIdx.x;
  float query[16], mix[16], most = -1e30f, total = 0;
  for (int d = 0; d < 16; d++) query[d] = queries[row * 16 + d], mix[d] = 0;
  for (int tile = 0; tile < n; tile += 32) {
    for (int i = threadIdx.x; i < 32 * 16; i += 128) {
      key_tile[i] = keys[tile * 16 + i];
      value_tile[i] = values[tile * 16 + i];
    }
    __syncthreads();
    for (int j = 0; j < 32; j++) {
      float score = 0;
      for (int d = 0; d < 16; d++) score += query[d] * key_tile[j * 16 + d];
      float new_most = fmaxf(most, score * 0.25f), fade = expf(most - new_most);
      float weight = expf(score * 0.25f - new_most);
      total = total * fade + weight;
      for (int d = 0; d < 16; d++) mix[d] = mix[d] * fade + weight * value_tile[j * 16 + d];
      most = new_most;
    }
    __syncthreads();
  }
  for (int d = 0; d < 16; d++) out[row * 16 + d] = mix[d] / total;
}

__global__ void gelu(GLOBAL const float *in, GLOBAL const float *biases, GLOBAL float *out, int n) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i >= n) return;
  float x = in[i] + biases[i % 1024];
  out[i] = 0.5f * x * (1 + tanhf(0.7978845608f * (x + 0.044715f * x * x * x)));
}

// Rows of 8,192 weights of four bits, with a scale for each 32, times a vector. A block takes a row.
__global__ void quantised(GLOBAL const unsigned *weights, GLOBAL const float *scales, GLOBAL const float *vector,
                          GLOBAL float *out, int n) {
  __shared__ float scratch[256];
  float sum = 0;
  for (int word = threadIdx.x; word < 1024; word += 256) {
    unsigned packed = weights[blockIdx.x * 1024 + word];
    float part = 0;
    for (int i = 0; i < 8; i++) part += ((int)(packed >> 4 * i & 15) - 8) * vector[word * 8 + i];
    sum += part * scales[blockIdx.x * 256 + word / 4];
  }
  sum = block_sum(sum, scratch);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

// ---- Numerics ----

// A product of n x n matrices in tiles of 64, with 4 x 4 sums in each thread's registers.
__global__ void tiled(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *c, int n) {
  __shared__ float a_tile[16][65], b_tile[16][64];
  int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 64, left = blockIdx.x * 64;
  float sums[4][4] = {{0}};
  for (int depth = 0; depth < n; depth += 16) {
    for (int i = 0; i < 64; i += 16) {
      a_tile[x][y + i] = a[(top + y + i) * n + depth + x];
      b_tile[y][x + i] = b[(depth + y) * n + left + x + i];
    }
    __syncthreads();
    for (int k = 0; k < 16; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sums[i][j] += a_tile[k][y + 16 * i] * b_tile[k][x + 16 * j];
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c[(top + y + 16 * i) * n + left + x + 16 * j] = sums[i][j];
}

// The pull on each body, whose fourth coordinate is the root of its mass.
__global__ void nbody(GLOBAL const float4 *bodies, GLOBAL float4 *pulls, int n) {
  __shared__ float4 tile[256];
  float4 own = bodies[blockIdx.x * 256 + threadIdx.x], pull = make_float4(0, 0, 0, 0);
  for (int first = 0; first < n; first += 256) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 256; j++) {
      float4 other = tile[j];
      float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
      float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
      float strength = other.w * other.w * inverse * inverse * inverse;
      pull.x += dx * strength, pull.y += dy * strength, pull.z += dz * strength;
    }
    __syncthreads();
  }
  pulls[blockIdx.x * 256 + threadIdx.x] = pull;
}

// One step of diffusion in an n x n x 32 slab of doubles. A thread walks up a column.
__global__ void diffuse(GLOBAL const double *in, GLOBAL double *out, int n) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  if (x == 0 || y == 0 || x == n - 1 || y == n - 1) return;
  for (int z = 1; z < 31; z++) {
    int at = (z * n + y) * n + x;
    out[at] = 0.25 * in[at] + 0.125 * (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] + in[at + n * n]);
  }
}

__global__ void mandelbrot(GLOBAL float *steps, int n) {
  int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y, step = 0;
  float real = 3.0f * column / n - 2, imaginary = 3.0f * row / n - 1.5f, x = 0, y = 0;
  for (; step < 256 && x * x + y * y < 4; step++) {
    float next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  steps[row * n + column] = step;
}

// The nearest of 16 centres to each point of 8 dimensions.
__global__ void kmeans(GLOBAL const float *points, GLOBAL const float *centres, GLOBAL unsigned *nearest, int n) {
  int i = blockIdx.x * 256 + threadIdx.x, best = 0;
  float least = 1e30f;
  for (int centre = 0; centre < 16; centre++) {
    float distance = 0;
    for (int d = 0; d < 8; d++) {
      float gap = points[d * n + i] - centres[centre * 8 + d];
      distance += gap * gap;
    }
    if (distance < least) least = distance, best = centre;
  }
  nearest[i] = best;
}
